/* Thresholds, seeds and topological clusters on the CPU. */
#ifndef PLUGINS_CALORIMETER_PF_CLUSTERS_CPU_EVENT_H
#define PLUGINS_CALORIMETER_PF_CLUSTERS_CPU_EVENT_H

#include "plugins/calorimeter/pf_clusters/event.h"
#include "plugins/lib/lanes.h"

static SgStatus keep_hits(const PfClusters *self, SgCall *call, const PfEvent *event,
                          uint32_t *n_hits)
{
    const SgCaloHitsIn *input = &self->calo_hits;
    uint32_t *seen = event->lit_before; /* a bit for each cell, until it is needed */
    memset(event->lit, 0, pf_word_count(self) * sizeof *event->lit);
    memset(seen, 0, pf_word_count(self) * sizeof *seen);
    for (uint32_t row = 0; row < input->rows.count; row++) {
        const uint32_t cell = input->cell[row], word = cell / PF_CELLS_PER_WORD,
                       bit = pf_cell_bit(cell);
        if ((seen[word] & bit) || !(input->energy[row] <= PF_MOST_ENERGY)) {
            return sg_fail(call, "%s: cell %lld",
                           (seen[word] & bit) ? PF_REPEATED_CELL : PF_ABSURD_ENERGY,
                           (long long)self->calo_cells.id[cell]);
        }
        seen[word] |= bit;
        event->lit[word] |= input->energy[row] >= self->threshold[cell] ? bit : 0;
    }
    *n_hits = 0;
    for (uint32_t word = 0; word < pf_word_count(self); word++) {
        event->lit_before[word] = *n_hits;
        *n_hits += pf_count_bits(event->lit[word]);
    }
    for (uint32_t row = 0; row < input->rows.count; row++) {
        pf_keep_hit(self, event, input->cell[row], input->energy[row]);
    }
    event->energy[*n_hits] = 0.0f;
    return SG_OK;
}

/* Fills `is_seed` and `root`, as parents. A parent is lower than its child, so one step up finds
 * the root if the hits take turns from the lowest. On false, return call->status. */
static bool link_hits(const PfClusters *self, SgCall *call, const PfEvent *event, uint32_t n_hits)
{
    size_t room = 0, n_links = 0, n_pairs = 0;
    for (uint32_t hit = 0; hit < n_hits; hit++) {
        room += self->calo_cells.n_neighbours[event->cell[hit]];
    }
    uint32_t *others = SG_SCRATCH(call, uint32_t, room), *owners = SG_SCRATCH(call, uint32_t, room);
    if (call->status != SG_OK) {
        return false;
    }
    for (uint32_t hit = 0; hit < n_hits; hit++) {
        const uint32_t count = self->calo_cells.n_neighbours[event->cell[hit]];
        __builtin_prefetch(pf_neighbours(self, event->cell[sg_minu(hit + 8, n_hits - 1)]));
        pf_link_hit(self, event, n_hits, hit, others + n_links);
        event->root[hit] = event->root[event->root[hit]];
        for (size_t k = 0; k <= count; k += SG_PADDING_ROWS) {
#pragma omp simd
            for (size_t lane = 0; lane < SG_PADDING_ROWS; lane++) {
                owners[n_links + k + lane] = hit;
            }
        }
        n_links += count;
    }
    /* The first links leave few trees to be joined. */
    uint32_t *root = event->root;
    for (size_t first = 0; first < n_links; first += SG_LANES) {
        int32_t is_hit[SG_LANES];
        SG_FOR_LANES (lane) {
            is_hit[lane] = SG_VERDICT(others[first + lane] != SG_NONE);
        }
        const uint32_t mask =
            sg_lanes_mask(is_hit) &
            sg_lanes_within(n_links - first < SG_LANES ? (uint32_t)(n_links - first) : SG_LANES);
        sg_lanes_compress(owners + n_pairs, owners + first, mask);
        n_pairs += sg_lanes_compress(others + n_pairs, others + first, mask);
    }
    for (size_t pair = 0; pair < n_pairs; pair++) {
        sg_join(root, root[root[owners[pair]]], root[root[others[pair]]]);
    }
    return true;
}

static void group_hits(const PfEvent *event, uint32_t n_hits)
{
    memset(event->first_seed, 0, (n_hits + 1) * sizeof *event->first_seed);
    memset(event->first_other, 0, (n_hits + 1) * sizeof *event->first_other);
    for (uint32_t hit = 0; hit < n_hits; hit++) {
        const uint32_t root = event->root[hit] = event->root[event->root[hit]];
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
    if (!link_hits(&module, call, &arrays, *n_hits)) {
        return call->status;
    }
    group_hits(&arrays, *n_hits);
    return SG_OK;
}

#endif
