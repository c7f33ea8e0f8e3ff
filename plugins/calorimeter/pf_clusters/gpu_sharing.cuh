/* The sharing of energy on the GPU, by one block of any number of warps for each topo. A thread
 * first sums the claims on a hit, and then a part of a cluster's energy. Claims are computed twice
 * rather than stored. */
#ifndef PLUGINS_CALORIMETER_PF_CLUSTERS_GPU_SHARING_CUH
#define PLUGINS_CALORIMETER_PF_CLUSTERS_GPU_SHARING_CUH

#include "plugins/calorimeter/pf_clusters/gpu_nearby.cuh"

static __device__ __forceinline__ void sum_claims(const Topo *topo, const Memory *memory,
                                                  uint32_t other)
{
    const SgPfHit hit = topo->hits[other];
    SgPfClaims claims = {0.0f, 0.0f};
#pragma unroll 1
    for (Reader reader = start_reading(topo, memory, topo->clusters_near[other]);
         reader.left > 0;) {
        const uint2 k = read_two(topo, &reader);
        const float first = sg_pf_claim(topo->centres[k.x], hit).strength;
        const float second = sg_pf_claim(topo->centres[k.y], hit).strength;
        claims =
            sg_pf_claims_with(sg_pf_claims_with(claims, first), reader.left < 0 ? 0.0f : second);
    }
    topo->shares[other].claims = claims;
    topo->shares[other].normaliser = sg_pf_normaliser(claims, topo->thresholds[other]);
}

/* Valid once the pass has summed the claims, as are the functions below. */
static __device__ __forceinline__ float fraction_of(const Topo *topo, SgPfCentre centre,
                                                    uint32_t other)
{
    return sg_pf_fraction(sg_pf_claim(centre, topo->hits[other]), topo->shares[other].normaliser);
}

/* The final sum takes only the fractions that are kept, and counts them in `n_cells`. */
static __device__ __forceinline__ void sum_energies(const Topo *topo, const Memory *memory,
                                                    bool is_final, uint32_t *n_cells)
{
    FOR_WHOLE_WARPS (index, topo->span.n_seeds * PF_PARTS) {
        const uint32_t k = min(index / PF_PARTS, topo->span.n_seeds - 1), row = topo->first_row + k;
        const bool exists = k == index / PF_PARTS;
        const SgPfCentre centre = topo->centres[k];
        const float own_energy = topo->seeds[row / PF_SEEDS].energy[row % PF_SEEDS];
        float energy = 0.0f;
        uint32_t count = 0;
#pragma unroll 1
        for (Reader reader =
                 start_reading(topo, memory, topo->hits_near[k * PF_PARTS + index % PF_PARTS]);
             exists && reader.left > 0;) {
            const uint2 other = read_two(topo, &reader);
            const float first = fraction_of(topo, centre, other.x),
                        second = fraction_of(topo, centre, other.y);
            const bool has_first = !is_final || first > SG_PF_LEAST_FINAL_FRACTION;
            const bool has_second =
                (reader.left >= 0) & (!is_final || second > SG_PF_LEAST_FINAL_FRACTION);
            energy += (has_first ? first : 0.0f) * topo->shares[other.x].energy;
            energy += (has_second ? second : 0.0f) * topo->shares[other.y].energy;
            count += has_first + has_second;
        }
        energy = total_of(energy);
        for (int half = PF_PARTS / 2; is_final && half > 0; half /= 2) {
            count += __shfl_xor_sync(SG_WHOLE_WARP, count, half);
        }
        if (exists && index % PF_PARTS == 0) {
            topo->energies[k] = own_energy + energy;
            if (is_final) {
                n_cells[k] = 1 + count;
            }
        }
    }
}

/* Returns whether it has moved far enough to ask for another pass. */
static __device__ __forceinline__ bool move_cluster(const PfClusters *self, const Topo *topo,
                                                    uint32_t k, float least)
{
    PfSeeds *seeds = &topo->seeds[(topo->first_row + k) / PF_SEEDS];
    const uint32_t slot = (topo->first_row + k) % PF_SEEDS;
    SgPfMean mean = {{0.0, 0.0, 0.0}, (double)seeds->weight[slot]};
    for (uint32_t side = 0; side < SG_CALO_MAX_SIDES; side++) {
        const PfSides *sides = &seeds->sides[side];
        const HitShares shares = topo->shares[sides->other[slot]];
        const SgPfClaim claim = sg_pf_claim(topo->centres[k], topo->hits[sides->other[slot]]);
        sg_pf_mean_add(
            &mean, pf_point(&sides->from_seed, slot),
            pf_side_weight(sides->weight[slot], claim, shares.claims, shares.normaliser, least));
    }
    return pf_move(seeds, slot, mean, sg_pf_tolerance(self->tolerance, topo->span.n_seeds));
}

/* Returns whether another is needed. */
static __device__ __forceinline__ bool run_pass(const PfClusters *self, const Topo *topo,
                                                const Memory *memory)
{
    FOR_EACH (k, topo->span.n_seeds) {
        const uint32_t row = topo->first_row + k;
        topo->centres[k] = {
            pf_cluster_at(self->per_cm, topo->origin, &topo->seeds[row / PF_SEEDS], row % PF_SEEDS),
            topo->energies[k]};
    }
    __syncthreads();
    FOR_EACH (other, topo->span.n_others) {
        sum_claims(topo, memory, other);
    }
    __syncthreads();
    sum_energies(topo, memory, false, NULL);
    bool has_moved = false;
    FOR_EACH (k, topo->span.n_seeds) {
        has_moved |= move_cluster(self, topo, k, SG_PF_LEAST_WEIGHTED_FRACTION);
    }
    return __syncthreads_or(has_moved) != 0;
}

/* Called by a whole warp. Lists the cluster's cells after its seed. */
static __device__ __forceinline__ void list_fractions(const Topo *topo, uint32_t k, uint32_t *cells,
                                                      float *fractions)
{
    const SgPfCentre centre = topo->centres[k];
    uint32_t n_cells = 1;
    FOR_PASSING (tile, topo, tile_count(topo->span), may_reach_tile(topo, k, tile)) {
        const uint32_t other = tile * SG_WARP_SIZE + own_lane();
        const float fraction = fraction_of(topo, centre, min(other, topo->span.n_others - 1));
        const bool is_kept = other < topo->span.n_others && fraction > SG_PF_LEAST_FINAL_FRACTION;
        const uint32_t place = warp_append(&n_cells, is_kept);
        if (is_kept) {
            cells[place] = topo->cells[other];
            fractions[place] = fraction;
        }
    }
}

#endif
