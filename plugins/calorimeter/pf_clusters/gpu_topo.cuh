/* A topo's arrays for the block that works on it, and how they are loaded. */
#ifndef PLUGINS_CALORIMETER_PF_CLUSTERS_GPU_TOPO_CUH
#define PLUGINS_CALORIMETER_PF_CLUSTERS_GPU_TOPO_CUH

#include "plugins/calorimeter/pf_clusters/topo.h"
#include "plugins/lib/warp.cuh"

/* A topo's memory is counted in these. */
typedef struct __align__(16)
{
    uint32_t words[SG_WARP_SIZE];
}
Line;

/* Around a tile: 32 hits that follow each other. */
typedef struct {
    SgVec3 low, high;
    float reach; /* none of theirs is larger */
} Box;

typedef struct __align__(16)
{
    float normaliser, energy;
    SgPfClaims claims;
}
HitShares;

/* A thread's list; see gpu_nearby.cuh. */
typedef struct __align__(8)
{
    uint32_t first_line, count;
}
Nearby;

typedef struct {
    PfSpan span;
    SgVec3 origin;
    uint32_t first_row; /* of its clusters in the batch, which also places them in `seeds` */
    PfSeeds *seeds;
    /* It is in global memory, its lists' entries have 32 bits instead of 16, and so few of its
     * tiles are near any one cluster that it pays to test their boxes. */
    bool is_wide;

    /* By cluster. The centres are those at the start of the latest pass. */
    SgPfCentre *centres;
    SgPfBounds *bounds;
    float *energies;
    Nearby *hits_near; /* PF_PARTS for each */
    /* By other hit. */
    SgPfHit *hits;
    HitShares *shares;
    float *thresholds;
    uint32_t *cells;
    Nearby *clusters_near;
    Box *boxes; /* by tile, if it is wide */
} Topo;

static __device__ __forceinline__ uint32_t tile_count(PfSpan span)
{
    return (span.n_others + SG_WARP_SIZE - 1) / SG_WARP_SIZE;
}

/* What lay_out() takes. */
static __device__ __forceinline__ uint32_t lines_for(PfSpan span)
{
    const size_t per_seed =
        sizeof(SgPfCentre) + PF_PARTS * sizeof(Nearby) + sizeof(SgPfBounds) + sizeof(float);
    const size_t per_other =
        sizeof(SgPfHit) + sizeof(HitShares) + sizeof(Nearby) + sizeof(float) + sizeof(uint32_t);
    return (uint32_t)((span.n_seeds * per_seed + span.n_others * per_other +
                       tile_count(span) * sizeof(Box)) /
                          sizeof(Line) +
                      1);
}

/* The arrays follow each other by falling alignment. */
static __device__ __forceinline__ void lay_out(Topo *topo, Line *memory)
{
    const size_t n_seeds = topo->span.n_seeds, n_others = topo->span.n_others;
    topo->centres = (SgPfCentre *)memory;
    topo->hits = (SgPfHit *)(topo->centres + n_seeds);
    topo->shares = (HitShares *)(topo->hits + n_others);
    topo->clusters_near = (Nearby *)(topo->shares + n_others);
    topo->hits_near = topo->clusters_near + n_others;
    topo->bounds = (SgPfBounds *)(topo->hits_near + n_seeds * PF_PARTS);
    topo->energies = (float *)(topo->bounds + n_seeds);
    topo->thresholds = topo->energies + n_seeds;
    topo->cells = (uint32_t *)(topo->thresholds + n_others);
    topo->boxes = (Box *)(topo->cells + n_others);
}

/* As FOR_EACH, but on to the end of the last warp. */
#define FOR_WHOLE_WARPS(index, count)                                                              \
    FOR_EACH (index, ((count) + SG_WARP_SIZE - 1) / SG_WARP_SIZE * SG_WARP_SIZE)

/* Runs a warp over the items below `count`. In a wide topo it skips those that fail `test`, which
 * its lanes make for 32 items at once. */
#define FOR_PASSING(item, topo, count, test)                                                       \
    for (uint32_t item##_first = 0, item, item##_left; item##_first < (count);                     \
         item##_first += (topo)->is_wide ? SG_WARP_SIZE : 1)                                       \
        for (item = item##_first + own_lane(),                                                     \
            item##_left = (topo)->is_wide ? __ballot_sync(SG_WHOLE_WARP, item < (count) && (test)) \
                                          : 1;                                                     \
             item = item##_first + ((topo)->is_wide ? __ffs((int)item##_left) - 1 : 0),            \
            item##_left;                                                                           \
             item##_left &= item##_left - 1)

/* False only if the cluster reaches no hit of the tile. Rounding is monotonic, so it is exact. */
static __device__ __forceinline__ bool may_reach_tile(const Topo *topo, uint32_t k, uint32_t tile)
{
    const SgPfBounds bounds = topo->bounds[k];
    const Box box = topo->boxes[tile];
    const SgPfHit nearest = {{sg_clampf(bounds.seed.x, box.low.x, box.high.x),
                              sg_clampf(bounds.seed.y, box.low.y, box.high.y),
                              sg_clampf(bounds.seed.z, box.low.z, box.high.z)},
                             box.reach};
    return sg_pf_may_reach(bounds, nearest);
}

static __device__ __forceinline__ float warp_largest(float value)
{
    for (int half = SG_WARP_SIZE / 2; half > 0; half /= 2) {
        value = sg_maxf(value, __shfl_xor_sync(SG_WHOLE_WARP, value, half));
    }
    return value;
}

/* Gives the lanes of each PF_PARTS the sum of their parts. */
static __device__ __forceinline__ float total_of(float part)
{
    for (int half = PF_PARTS / 2; half > 0; half /= 2) {
        part += __shfl_xor_sync(SG_WHOLE_WARP, part, half);
    }
    return part;
}

/* Called by a whole warp, for the hits of a tile. */
static __device__ __forceinline__ void find_reach(const Topo *topo, uint32_t other)
{
    const uint32_t tile = other / SG_WARP_SIZE;
    const SgVec3 at = topo->hits[min(other, topo->span.n_others - 1)].at;
    if (topo->is_wide) {
        topo->boxes[tile] = {{-warp_largest(-at.x), -warp_largest(-at.y), -warp_largest(-at.z)},
                             {warp_largest(at.x), warp_largest(at.y), warp_largest(at.z)},
                             SG_PF_REACH};
    }
    float reach = SG_PF_REACH;
    FOR_PASSING (k, topo, topo->span.n_seeds, may_reach_tile(topo, k, tile)) {
        reach = sg_minf(reach, sg_pf_reach(topo->bounds[k], at));
    }
    __syncwarp();
    if (topo->is_wide) {
        topo->boxes[tile].reach = warp_largest(reach);
    }
    if (other < topo->span.n_others) {
        topo->hits[other].reach = reach;
    }
}

/* Ends with the block synchronised. */
static __device__ __forceinline__ void load_topo(const PfClusters *self, const PfEvent *event,
                                                 Topo *topo)
{
    const PfSpan span = topo->span;
    const float energy = total_of(pf_energy_part(event, span, threadIdx.x % PF_PARTS));
    topo->origin = pf_origin(self, event, span);
    FOR_EACH (other, span.n_others) {
        const uint32_t hit = event->others[span.first_other + other], cell = event->cell[hit];
        topo->hits[other].at = pf_cell_at(self, topo->origin, cell);
        topo->shares[other].energy = event->energy[hit];
        topo->thresholds[other] = self->threshold[cell];
        topo->cells[other] = cell;
    }
    FOR_EACH (k, span.n_seeds) {
        const uint32_t row = topo->first_row + k;
        topo->energies[k] = event->energy[event->seeds[span.first_seed + k]];
        topo->bounds[k] = pf_load_seed(self, event, span, k, energy, &topo->seeds[row / PF_SEEDS],
                                       row % PF_SEEDS);
    }
    __syncthreads();
    FOR_WHOLE_WARPS (other, topo->span.n_others) {
        find_reach(topo, other);
    }
    __syncthreads();
}

#endif
