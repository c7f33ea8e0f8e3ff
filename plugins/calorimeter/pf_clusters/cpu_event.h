/* Thresholds, seeds and topological clusters on the CPU. */
#ifndef PLUGINS_CALORIMETER_PF_CLUSTERS_CPU_EVENT_H
#define PLUGINS_CALORIMETER_PF_CLUSTERS_CPU_EVENT_H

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

static void group_hits(const PfEvent *event, uint32_t n_hits)
{
    memset(event->first_seed, 0, (n_hits + 1) * sizeof *event->first_seed);
    memset(event->first_other, 0, (n_hits + 1) * sizeof *event->first_other);
    for (uint32_t hit = 0; hit < n_hits; hit++) {
        const uint32_t root = event->root[hit];
        event->rank[hit] = (event->is_seed[hit] ? event->first_seed : event->first_other)[root]++;
    }
    team_scan(event->first_seed, n_hits + 1);
    team_scan(event->first_other, n_hits + 1);
    for (uint32_t hit = 0; hit < n_hits; hit++) {
        pf_list_hit(event, hit);
    }
}

/* Fills `event`, in scratch memory. */
__attribute__((noinline)) static SgStatus build_event(const PfClusters *self, SgCall *call,
                                                      PfEvent *event, uint32_t *n_hits)
{
    *event = pf_event_allocate(call, pf_word_count(self), (size_t)self->calo_hits.rows.count + 1);
    if (call->status != SG_OK || keep_hits(self, call, event, n_hits) != SG_OK) {
        return call->status;
    }
    const PfClusters module = *self;
    const PfEvent arrays = *event;
    pf_find_topos(&module, &arrays, *n_hits);
    group_hits(&arrays, *n_hits);
    return SG_OK;
}

#endif
