/* Loads a topo for a block, and lists the pairs of cluster and hit that may ever matter: about a
 * fifth of them in a usual large topo. Each pair is listed twice, for the thread that sums the
 * claims on the hit, and for the one that sums that part of the cluster's energy. */
#ifndef PLUGINS_CALORIMETER_PF_CLUSTERS_GPU_TOPO_CUH
#define PLUGINS_CALORIMETER_PF_CLUSTERS_GPU_TOPO_CUH

#include "plugins/calorimeter/pf_clusters/topo.h"
#include "plugins/lib/warp.cuh"

/* Around a tile: 32 hits that follow each other. */
typedef struct {
    SgVec3 low, high;
} Box;

typedef struct __align__(16)
{
    float normaliser, energy;
    SgPfClaims claims;
}
HitShares;

/* A thread's list. The lists of a warp are interleaved, two entries at a time. */
typedef struct __align__(8)
{
    uint32_t first_row, count; /* a row has a word for each lane */
}
Nearby;

typedef struct {
    /* By cluster. The centres are those at the start of the latest pass. */
    SgPfCentre *centres;
    SgPfBounds *bounds;
    float *energies;
    Nearby *hits_near; /* PF_PARTS for each */
    /* By other hit. */
    SgPfHit *hits;
    HitShares *shares;
    float *thresholds;
    Nearby *clusters_near;
    Box *boxes;   /* by tile */
    bool is_wide; /* the lists' entries have 32 bits instead of 16 */

    PfSpan span;
    SgVec3 origin;
    uint32_t first_row; /* of its clusters in the batch, which also places them in `seeds` */
    PfSeeds *seeds;
    uint32_t *nearby;
} Topo;

/* As FOR_EACH, but on to the end of the last warp. */
#define FOR_WHOLE_WARPS(index, count)                                                              \
    FOR_EACH (index, ((count) + SG_WARP_SIZE - 1) / SG_WARP_SIZE * SG_WARP_SIZE)

/* Runs a warp over the items below `count` for which `test` holds. Its lanes test 32 at once. */
#define FOR_PASSING(item, count, test)                                                             \
    for (uint32_t item##_first = 0, item, item##_left; item##_first < (count);                     \
         item##_first += SG_WARP_SIZE)                                                             \
        for (item = item##_first + own_lane(),                                                     \
            item##_left = __ballot_sync(SG_WHOLE_WARP, item < (count) && (test));                  \
             item = item##_first + __ffs((int)item##_left) - 1, item##_left;                       \
             item##_left &= item##_left - 1)

/* False only if the cluster reaches no hit of the tile. Rounding is monotonic, so it is exact. */
static __device__ __forceinline__ bool may_reach_tile(const Topo *topo, uint32_t k, uint32_t tile)
{
    const SgPfBounds bounds = topo->bounds[k];
    const Box box = topo->boxes[tile];
    const SgPfHit nearest = {{sg_clampf(bounds.seed.x, box.low.x, box.high.x),
                              sg_clampf(bounds.seed.y, box.low.y, box.high.y),
                              sg_clampf(bounds.seed.z, box.low.z, box.high.z)},
                             SG_PF_REACH};
    return sg_pf_may_reach(bounds, nearest);
}

static __device__ __forceinline__ uint32_t tile_count(const Topo *topo)
{
    return (topo->span.n_others + SG_WARP_SIZE - 1) / SG_WARP_SIZE;
}

static __device__ __forceinline__ float warp_largest(float value)
{
    for (int half = SG_WARP_SIZE / 2; half > 0; half /= 2) {
        value = sg_maxf(value, __shfl_xor_sync(SG_WHOLE_WARP, value, half));
    }
    return value;
}

/* Ends with the block synchronised, as does list_nearby(). */
static __device__ __forceinline__ void load_topo(const PfClusters *self, const PfEvent *event,
                                                 Topo *topo)
{
    __shared__ uint32_t most_energy; /* positive floats have the order of their bits */
    const PfSpan span = topo->span;
    topo->origin = pf_origin(self, event, span);
    if (threadIdx.x == 0) {
        most_energy = 0;
    }
    __syncthreads();
    float most = 0.0f;
    FOR_WHOLE_WARPS (index, span.n_others) {
        const uint32_t hit = event->others[span.first_other + min(index, span.n_others - 1)];
        const SgVec3 at = pf_cell_at(self, topo->origin, event->cell[hit]);
        const Box box = {{-warp_largest(-at.x), -warp_largest(-at.y), -warp_largest(-at.z)},
                         {warp_largest(at.x), warp_largest(at.y), warp_largest(at.z)}};
        if (own_lane() == 0) {
            topo->boxes[index / SG_WARP_SIZE] = box;
        }
        if (index < span.n_others) {
            topo->hits[index].at = at;
            topo->shares[index].energy = event->energy[hit];
            topo->thresholds[index] = self->threshold[event->cell[hit]];
        }
        most = sg_maxf(most, event->energy[hit]);
    }
    FOR_EACH (k, span.n_seeds) {
        topo->energies[k] = event->energy[event->seeds[span.first_seed + k]];
        most = sg_maxf(most, topo->energies[k]);
    }
    atomicMax(&most_energy, sg_float_bits(most));
    __syncthreads();
    FOR_EACH (k, span.n_seeds) {
        const uint32_t row = topo->first_row + k;
        topo->bounds[k] = pf_load_seed(self, event, span, k, sg_bits_float(most_energy),
                                       &topo->seeds[row / PF_SEEDS], row % PF_SEEDS);
    }
    __syncthreads();
    FOR_WHOLE_WARPS (other, span.n_others) {
        const SgVec3 at = topo->hits[min(other, span.n_others - 1)].at;
        float reach = SG_PF_REACH;
        FOR_PASSING (k, span.n_seeds, may_reach_tile(topo, k, other / SG_WARP_SIZE)) {
            reach = sg_minf(reach, sg_pf_reach(topo->bounds[k], at));
        }
        __syncwarp();
        if (other < span.n_others) {
            topo->hits[other].reach = reach;
        }
    }
    __syncthreads();
}

/* Where a list has entries 2 * pair and 2 * pair + 1. */
static __device__ __forceinline__ uint32_t *pair_of(const Topo *topo, Nearby list, uint32_t pair)
{
    const uint32_t words = topo->is_wide ? 2 : 1;
    return topo->nearby + (size_t)list.first_row * SG_WARP_SIZE + own_lane() * words +
           (size_t)pair * (SG_WARP_SIZE * words);
}

/* Only counts until the list has its place. An odd last entry also stands in for the next. */
static __device__ __forceinline__ void add_entry(const Topo *topo, Nearby *list, uint32_t entry)
{
    if (list->first_row != SG_NONE) {
        uint32_t *pair = pair_of(topo, *list, list->count / 2);
        if (topo->is_wide) {
            pair[list->count % 2] = pair[1] = entry;
        } else {
            ((uint16_t *)pair)[list->count % 2] = ((uint16_t *)pair)[1] = (uint16_t)entry;
        }
    }
    list->count++;
}

static __device__ __forceinline__ void add_clusters(const Topo *topo, Nearby *list, uint32_t other)
{
    const SgPfHit hit = topo->hits[min(other, topo->span.n_others - 1)];
    FOR_PASSING (k, topo->span.n_seeds, may_reach_tile(topo, k, other / SG_WARP_SIZE)) {
        if (other < topo->span.n_others && sg_pf_may_reach(topo->bounds[k], hit)) {
            add_entry(topo, list, k);
        }
    }
}

/* The lanes of a cluster's parts test as many tiles at once. */
static __device__ __forceinline__ void add_hits(const Topo *topo, Nearby *list, uint32_t index)
{
    const uint32_t k = min(index / PF_PARTS, topo->span.n_seeds - 1), part = index % PF_PARTS;
    const SgPfBounds bounds = topo->bounds[k];
    for (uint32_t first = 0; first < tile_count(topo); first += PF_PARTS) {
        const bool is_near = k == index / PF_PARTS && first + part < tile_count(topo) &&
                             may_reach_tile(topo, k, first + part);
        uint32_t tiles =
            __ballot_sync(SG_WHOLE_WARP, is_near) >> (own_lane() - part) & ((1u << PF_PARTS) - 1);
        for (; tiles; tiles &= tiles - 1) {
            const uint32_t start = (first + __ffs((int)tiles) - 1) * SG_WARP_SIZE;
            for (uint32_t other = start + part;
                 other < min(start + SG_WARP_SIZE, topo->span.n_others); other += PF_PARTS) {
                if (sg_pf_may_reach(bounds, topo->hits[other])) {
                    add_entry(topo, list, other);
                }
            }
        }
    }
}

/* Makes a warp's lists, of clusters or of hits: counts, claims rows, and fills. False on overflow.
 */
static __device__ __forceinline__ bool make_list(SgGpuBatch batch, SgRows rows, const Topo *topo,
                                                 bool of_clusters, uint32_t index, Nearby *list)
{
    *list = {SG_NONE, 0};
#pragma unroll 1
    for (bool is_counting = true;; is_counting = false) {
        if (of_clusters) {
            add_clusters(topo, list, index);
        } else {
            add_hits(topo, list, index);
        }
        if (!is_counting) {
            return true;
        }
        /* One spare pair allows reading ahead. */
        uint32_t longest = list->count;
        for (int half = SG_WARP_SIZE / 2; half > 0; half /= 2) {
            longest = max(longest, __shfl_xor_sync(SG_WHOLE_WARP, longest, half));
        }
        const uint32_t n_rows = (longest + 3) / 2 * (topo->is_wide ? 2 : 1);
        *list = {
            __shfl_sync(SG_WHOLE_WARP, own_lane() == 0 ? sg_gpu_claim(batch, rows, n_rows) : 0, 0),
            0};
        if (list->first_row == SG_NONE) {
            return false;
        }
    }
}

/* Returns false on overflow. */
static __device__ __forceinline__ bool list_nearby(SgGpuBatch batch, SgRows rows, const Topo *topo)
{
    bool has_room = true;
    Nearby list;
    FOR_WHOLE_WARPS (other, topo->span.n_others) {
        has_room &= make_list(batch, rows, topo, true, other, &list);
        if (other < topo->span.n_others) {
            topo->clusters_near[other] = list;
        }
    }
    FOR_WHOLE_WARPS (index, topo->span.n_seeds * PF_PARTS) {
        has_room &= make_list(batch, rows, topo, false, index, &list);
        if (index < topo->span.n_seeds * PF_PARTS) {
            topo->hits_near[index] = list;
        }
    }
    return __syncthreads_and(has_room);
}

#endif
