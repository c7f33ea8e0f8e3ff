/* Thresholds, seeds and topological clusters on the CPU. */
#include "plugins/calorimeter/pf_clusters/event.h"

static SgStatus keep_hits(const PfClusters *self, SgCall *call, const PfEvent *event,
                          uint32_t *n_hits)
{
    const SgCaloHitsIn *input = &self->calo_hits;
    memset(event->lit, 0, pf_word_count(self) * sizeof *event->lit);
    for (uint32_t row = 0; row < input->rows.count; row++) {
        const uint32_t cell = input->cell[row];
        const uint32_t bit = input->energy[row] >= self->threshold[cell] ? pf_cell_bit(cell) : 0;
        uint32_t *word = &event->lit[cell / PF_CELLS_PER_WORD];
        if ((*word & bit) || input->energy[row] > PF_MOST_ENERGY) {
            return sg_fail(call, "%s: cell %lld",
                           (*word & bit) ? PF_REPEATED_CELL : PF_ABSURD_ENERGY,
                           (long long)self->calo_cells.id[cell]);
        }
        *word |= bit;
    }
    *n_hits = 0;
    for (uint32_t word = 0; word < pf_word_count(self); word++) {
        event->lit_before[word] = *n_hits;
        *n_hits += pf_count_bits(event->lit[word]);
    }
    for (uint32_t row = 0; row < input->rows.count; row++) {
        pf_keep_hit(self, event, input->cell[row], input->energy[row]);
    }
    return SG_OK;
}

static uint32_t find_root(uint32_t *parent, uint32_t hit)
{
    while (parent[hit] != hit) {
        hit = parent[hit] = parent[parent[hit]];
    }
    return hit;
}

static void join_neighbours(const PfClusters *self, const PfEvent *event, uint32_t hit)
{
    const uint32_t cell = event->cell[hit];
    const uint32_t *neighbours = pf_neighbours(self, cell);
    uint32_t own = find_root(event->root, hit);
    for (uint32_t n = 0; n < self->calo_cells.n_neighbours[cell]; n++) {
        const uint32_t other = pf_hit_in(event, neighbours[n]);
        if (other != SG_NONE) {
            const uint32_t theirs = find_root(event->root, other);
            event->root[sg_maxu(own, theirs)] = sg_minu(own, theirs);
            own = sg_minu(own, theirs);
        }
    }
}

static void scan(uint32_t *values, uint32_t count)
{
    for (uint32_t i = 0, sum = 0; i < count; i++) {
        const uint32_t value = values[i];
        values[i] = sum;
        sum += value;
    }
}

static void group_hits(const PfEvent *event, uint32_t n_hits)
{
    memset(event->first_seed, 0, (n_hits + 1) * sizeof *event->first_seed);
    memset(event->first_other, 0, (n_hits + 1) * sizeof *event->first_other);
    for (uint32_t hit = 0; hit < n_hits; hit++) {
        /* A parent is lower than its child, so it has its root already. */
        const uint32_t root = event->root[hit] = event->root[event->root[hit]];
        event->rank[hit] = (event->is_seed[hit] ? event->first_seed : event->first_other)[root]++;
    }
    scan(event->first_seed, n_hits + 1);
    scan(event->first_other, n_hits + 1);
    for (uint32_t hit = 0; hit < n_hits; hit++) {
        pf_list_hit(event, hit);
    }
}

SgStatus pf_event_build(const PfClusters *self, SgCall *call, PfEvent *event, uint32_t *n_hits)
{
    *event = pf_event_allocate(call, pf_word_count(self), (size_t)self->calo_hits.rows.count + 1);
    if (call->status != SG_OK || keep_hits(self, call, event, n_hits) != SG_OK) {
        return call->status;
    }
    for (uint32_t hit = 0; hit < *n_hits; hit++) {
        event->is_seed[hit] = pf_is_seed(self, event, hit);
        join_neighbours(self, event, hit);
    }
    group_hits(event, *n_hits);
    return SG_OK;
}
