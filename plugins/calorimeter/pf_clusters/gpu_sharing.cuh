/* The sharing of energy on the GPU, by one block of any number of warps for each topo.
 *
 * A warp first takes a tile of hits and sums the claims on them, then a cluster and sums its
 * energy. Claims are computed twice rather than stored. In a wide topo its lanes test 32 pairs of
 * cluster and tile at once, and it visits only those within reach. In one that fits in shared
 * memory nearly all are, so plain loops are faster there. Both give the same bits. */
#ifndef PLUGINS_CALORIMETER_PF_CLUSTERS_GPU_SHARING_CUH
#define PLUGINS_CALORIMETER_PF_CLUSTERS_GPU_SHARING_CUH

#include "plugins/calorimeter/pf_clusters/topo.h"

#include <sagitta/gpu.cuh>

static_assert(PF_TILE == SG_WARP_SIZE, "a warp has a lane for each hit of a tile");

static __device__ __forceinline__ uint32_t own_lane(void)
{
    return threadIdx.x % SG_WARP_SIZE;
}

/* Removes the lowest bit, and returns its place. */
static __device__ __forceinline__ uint32_t take_lowest(uint32_t *bits)
{
    const uint32_t place = __ffs((int)*bits) - 1;
    *bits &= *bits - 1;
    return place;
}

static __device__ __forceinline__ float warp_total(float part)
{
    for (int half = PF_TILE / 2; half > 0; half /= 2) {
        part += __shfl_xor_sync(SG_WHOLE_WARP, part, half);
    }
    return part;
}

static __device__ __forceinline__ SgPfClaims claims_of_all(const PfTopo *topo, SgVec3 hit)
{
    SgPfClaims claims = {0.0f, 0.0f};
#pragma unroll 4
    for (uint32_t k = 0; k < topo->n_seeds; k++) {
        claims = sg_pf_claims_with(claims, sg_pf_claim(topo->centres[k], hit).strength);
    }
    return claims;
}

static __device__ __forceinline__ SgPfClaims claims_within_reach(const PfTopo *topo, SgVec3 hit,
                                                                 SgPfBox box)
{
    SgPfClaims claims = {0.0f, 0.0f};
    for (uint32_t first = 0; first < topo->n_seeds; first += SG_WARP_SIZE) {
        const uint32_t k = first + own_lane();
        uint32_t reaching = __ballot_sync(
            SG_WHOLE_WARP, k < topo->n_seeds && sg_pf_reaches(topo->centres[k].at, box));
        while (reaching) {
            const SgPfCentre centre = topo->centres[first + take_lowest(&reaching)];
            claims = sg_pf_claims_with(claims, sg_pf_claim(centre, hit).strength);
        }
    }
    return claims;
}

static __device__ __forceinline__ void sum_claims(const PfTopo *topo, uint32_t tile, bool is_wide)
{
    const uint32_t other = tile * PF_TILE + own_lane();
    const SgVec3 hit = pf_other_position(topo, min(other, topo->n_others - 1));
    const SgPfClaims claims =
        is_wide ? claims_within_reach(topo, hit, topo->boxes[tile]) : claims_of_all(topo, hit);
    if (other < topo->n_others) {
        pf_store_claims(topo, other, claims);
    }
}

/* A warp's walk over the tiles that a cluster reaches, in order. */
typedef struct {
    SgPfCentre centre;
    uint32_t n_tested, pending; /* tiles; a bit for each of the last 32 that is yet to come */
    /* This lane's hit in the present tile. Past the last hit, the fraction is 0. */
    uint32_t other;
    float fraction;
} Walk;

static __device__ __forceinline__ Walk walk_from(const PfTopo *topo, uint32_t k)
{
    const Walk walk = {topo->centres[k], 0, 0, 0, 0.0f};
    return walk;
}

static __device__ __forceinline__ bool walk_on(const PfTopo *topo, Walk *walk)
{
    while (!walk->pending) {
        if (walk->n_tested >= pf_tile_count(topo)) {
            return false;
        }
        const uint32_t tile = walk->n_tested + own_lane();
        walk->pending =
            __ballot_sync(SG_WHOLE_WARP, tile < pf_tile_count(topo) &&
                                             sg_pf_reaches(walk->centre.at, topo->boxes[tile]));
        walk->n_tested += SG_WARP_SIZE;
    }
    const uint32_t tile = walk->n_tested - SG_WARP_SIZE + take_lowest(&walk->pending);
    const uint32_t other = tile * PF_TILE + own_lane();
    walk->other = min(other, topo->n_others - 1);
    const float fraction = pf_fraction(topo, walk->centre, walk->other);
    walk->fraction = other < topo->n_others ? fraction : 0.0f;
    return true;
}

static __device__ __forceinline__ void sum_energy(const PfTopo *topo, uint32_t k, bool is_wide)
{
    float part = 0.0f;
    if (is_wide) {
        for (Walk walk = walk_from(topo, k); walk_on(topo, &walk);) {
            part += walk.fraction * topo->others.energy[walk.other];
        }
    } else {
        const SgPfCentre centre = topo->centres[k];
#pragma unroll 1
        for (uint32_t other = own_lane(); other < topo->n_others; other += PF_TILE) {
            part += pf_fraction(topo, centre, other) * topo->others.energy[other];
        }
    }
    const float energy = topo->seeds[k].own_energy + warp_total(part);
    if (own_lane() == 0) {
        topo->seeds[k].energy = energy;
    }
}

/* Ends with the block synchronised, as does the next function. */
static __device__ __forceinline__ void load_topo(const PfClusters *self, const PfEvent *event,
                                                 PfSpan span, PfTopo *topo)
{
    pf_topo_begin(self, event, span, topo);
    FOR_EACH (k, span.n_seeds) {
        pf_load_seed(self, event, event->seeds[span.first_seed + k], &topo->seeds[k]);
    }
    FOR_EACH (other, span.n_others) {
        pf_load_other(self, event, span, topo, other);
    }
    __syncthreads();
    FOR_EACH (tile, pf_tile_count(topo)) {
        pf_bound_tile(topo, tile);
    }
    __syncthreads();
}

/* Returns whether another is needed. */
static __device__ __forceinline__ bool run_pass(const PfClusters *self, const PfTopo *topo,
                                                bool is_wide)
{
    FOR_EACH (k, topo->n_seeds) {
        pf_place_centre(self, topo, k);
    }
    __syncthreads();
    FOR_EACH_BY_WARP (tile, pf_tile_count(topo)) {
        sum_claims(topo, tile, is_wide);
    }
    __syncthreads();
    FOR_EACH_BY_WARP (k, topo->n_seeds) {
        sum_energy(topo, k, is_wide);
    }
    bool has_moved = false;
    FOR_EACH (k, topo->n_seeds) {
        has_moved |= pf_move(self, topo, k);
    }
    return __syncthreads_or(has_moved) != 0;
}

/* Sets cluster k's energy from the fractions that are kept, and returns how many cells it has. */
static __device__ __forceinline__ uint32_t sum_final_energy(const PfTopo *topo, uint32_t k)
{
    uint32_t n_cells = 1;
    float part = 0.0f;
    for (Walk walk = walk_from(topo, k); walk_on(topo, &walk);) {
        const bool is_kept = walk.fraction > SG_PF_LEAST_FINAL_FRACTION;
        part += is_kept ? walk.fraction * topo->others.energy[walk.other] : 0.0f;
        n_cells += __popc(__ballot_sync(SG_WHOLE_WARP, is_kept));
    }
    const float energy = topo->seeds[k].own_energy + warp_total(part);
    if (own_lane() == 0) {
        topo->seeds[k].energy = energy;
    }
    return n_cells;
}

static __device__ __forceinline__ void list_shared(const PfClusters *self, const PfEvent *event,
                                                   PfSpan span, const PfTopo *topo, uint32_t k,
                                                   int64_t *cells, float *fractions)
{
    if (own_lane() == 0) {
        cells[0] = self->calo_cells.id[topo->seeds[k].cell];
        fractions[0] = 1.0f;
    }
    uint32_t n_cells = 1;
    for (Walk walk = walk_from(topo, k); walk_on(topo, &walk);) {
        const bool is_kept = walk.fraction > SG_PF_LEAST_FINAL_FRACTION;
        const uint32_t kept = __ballot_sync(SG_WHOLE_WARP, is_kept);
        if (is_kept) {
            const uint32_t item = n_cells + __popc(kept & ((1u << own_lane()) - 1));
            cells[item] = self->calo_cells.id[pf_other_cell(event, span, walk.other)];
            fractions[item] = walk.fraction;
        }
        n_cells += __popc(kept);
    }
}

#endif
