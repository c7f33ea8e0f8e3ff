/* Thresholds, seeds and topological clusters on the GPU, with a block for each event. */
#ifndef PLUGINS_CALORIMETER_PF_CLUSTERS_GPU_EVENT_CUH
#define PLUGINS_CALORIMETER_PF_CLUSTERS_GPU_EVENT_CUH

#include "plugins/calorimeter/pf_clusters/event.h"

#include <sagitta/gpu.cuh>

/* One event's part of the batch's arrays, in which each event has a spare entry. */
static __device__ __forceinline__ PfEvent event_in(const PfClusters *self, PfEvent all,
                                                   uint32_t event)
{
    const size_t word = (size_t)event * pf_word_count(self);
    const size_t hit = (size_t)self->calo_hits.rows.offsets[event] + event;
    const PfEvent part = {all.lit + word,   all.lit_before + word, all.cell + hit,
                          all.energy + hit, all.is_seed + hit,     all.root + hit,
                          all.rank + hit,   all.first_seed + hit,  all.first_other + hit,
                          all.seeds + hit,  all.others + hit};
    return part;
}

/* Codes from sg_gpu_error(). */
typedef struct {
    uint32_t repeated_cell, absurd_energy;
} Refusals;

/* Returns the number of hits above threshold. */
static __device__ __forceinline__ uint32_t keep_hits(SgGpuBatch batch, const PfClusters *self,
                                                     const PfEvent *event, Refusals refusals)
{
    const uint32_t n_rows = sg_gpu_count(self->calo_hits.rows);
    const uint32_t *cells = self->calo_hits.cell + sg_gpu_first(self->calo_hits.rows);
    const float *energies = self->calo_hits.energy + sg_gpu_first(self->calo_hits.rows);
    uint32_t *seen = event->lit_before; /* a bit for each cell, until it is needed */
    FOR_EACH (word, pf_word_count(self)) {
        event->lit[word] = seen[word] = 0;
    }
    __syncthreads();
    FOR_EACH (row, n_rows) {
        const uint32_t cell = cells[row], word = cell / PF_CELLS_PER_WORD, bit = pf_cell_bit(cell);
        if (atomicOr(&seen[word], bit) & bit) {
            sg_gpu_fail(batch, refusals.repeated_cell);
        } else if (!(energies[row] <= PF_MOST_ENERGY)) {
            sg_gpu_fail(batch, refusals.absurd_energy);
        }
        if (energies[row] >= self->threshold[cell]) {
            atomicOr(&event->lit[word], bit);
        }
    }
    __syncthreads();
    FOR_EACH (word, pf_word_count(self)) {
        event->lit_before[word] = pf_count_bits(event->lit[word]);
    }
    const uint32_t n_hits = sg_block_scan_array(event->lit_before, pf_word_count(self));
    FOR_EACH (row, n_rows) {
        pf_keep_hit(self, event, cells[row], energies[row]);
    }
    if (threadIdx.x == 0) {
        event->energy[n_hits] = 0.0f;
    }
    __syncthreads();
    return n_hits;
}

/* Whether another thread reads a hit's old parent or its root, it reaches the same root. */
static __device__ __forceinline__ void point_at_roots(const PfEvent *event, uint32_t n_hits)
{
    __syncthreads();
    FOR_EACH (hit, n_hits) {
        event->root[hit] = sg_root_of(event->root, hit);
    }
    __syncthreads();
}

/* Fills `is_seed` and `root`. The first links leave few trees to be joined. */
static __device__ __forceinline__ void link_hits(const PfClusters *self, const PfEvent *event,
                                                 uint32_t n_hits)
{
    FOR_EACH (hit, n_hits) {
        pf_link_hit(self, event, n_hits, hit, NULL);
    }
    point_at_roots(event, n_hits);
    FOR_EACH (hit, n_hits) {
        const uint32_t cell = event->cell[hit], *neighbours = pf_neighbours(self, cell);
        for (uint32_t n = 0, count = self->calo_cells.n_neighbours[cell]; n < count; n++) {
            const uint32_t other = pf_hit_in(event, neighbours[n]);
            sg_join(event->root, event->root[hit], event->root[other == SG_NONE ? hit : other]);
        }
    }
    point_at_roots(event, n_hits);
}

/* One warp counts the hits of each topo in their order, which gives each its rank. */
static __device__ __forceinline__ void rank_hits(const PfEvent *event, uint32_t n_hits)
{
    const uint32_t lane = threadIdx.x;
    for (uint32_t first = 0; first < n_hits; first += SG_WARP_SIZE) {
        const uint32_t hit = first + lane;
        const bool exists = hit < n_hits;
        const uint32_t root = exists ? event->root[hit] : 0;
        const bool is_seed = exists && event->is_seed[hit];
        const uint32_t peers =
            __match_any_sync(SG_WHOLE_WARP, exists ? 2 * root + is_seed : SG_NONE);
        const uint32_t leader = __ffs((int)peers) - 1;
        uint32_t before = 0;
        if (exists && lane == leader) {
            before = atomicAdd((is_seed ? event->first_seed : event->first_other) + root,
                               (uint32_t)__popc(peers));
        }
        before = __shfl_sync(SG_WHOLE_WARP, before, (int)leader);
        if (exists) {
            event->rank[hit] = before + __popc(peers & ((1u << lane) - 1));
        }
        __syncwarp();
    }
}

/* Returns the number of seeds. */
static __device__ __forceinline__ uint32_t group_hits(const PfEvent *event, uint32_t n_hits)
{
    FOR_EACH (root, n_hits + 1) {
        event->first_seed[root] = event->first_other[root] = 0;
    }
    __syncthreads();
    if (threadIdx.x < SG_WARP_SIZE) {
        rank_hits(event, n_hits);
    }
    const uint32_t n_seeds = sg_block_scan_array(event->first_seed, n_hits + 1);
    sg_block_scan_array(event->first_other, n_hits + 1);
    FOR_EACH (hit, n_hits) {
        pf_list_hit(event, hit);
    }
    return n_seeds;
}

#endif
