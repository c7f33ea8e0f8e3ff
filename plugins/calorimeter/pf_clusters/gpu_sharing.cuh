/* The sharing of energy on the GPU, by one block of any number of warps for each topo. A thread
 * first sums the claims on a hit, and then a part of a cluster's energy. Claims are computed twice
 * rather than stored. */
#ifndef PLUGINS_CALORIMETER_PF_CLUSTERS_GPU_SHARING_CUH
#define PLUGINS_CALORIMETER_PF_CLUSTERS_GPU_SHARING_CUH

#include "plugins/calorimeter/pf_clusters/gpu_topo.cuh"

/* Goes through a list two entries at a time, with the next two already on their way. */
typedef struct {
    const uint32_t *at;
    uint2 next;
    int32_t left; /* below 0 if the second entry of the latest two is only a copy */
} Reader;

static __device__ __forceinline__ void read_ahead(const Topo *topo, Reader *reader)
{
    reader->next = topo->is_wide ? *(const uint2 *)reader->at : make_uint2(*reader->at, 0);
    reader->at += topo->is_wide ? 2 * SG_WARP_SIZE : SG_WARP_SIZE;
}

static __device__ __forceinline__ Reader start_reading(const Topo *topo, Nearby list)
{
    Reader reader = {pair_of(topo, list, 0), {0, 0}, (int32_t)list.count};
    read_ahead(topo, &reader);
    return reader;
}

static __device__ __forceinline__ uint2 read_two(const Topo *topo, Reader *reader)
{
    const uint2 words = reader->next;
    read_ahead(topo, reader);
    reader->left -= 2;
    return topo->is_wide ? words : make_uint2(words.x & 0xffff, words.x >> 16);
}

static __device__ __forceinline__ void sum_claims(const Topo *topo, uint32_t other)
{
    const SgPfHit hit = topo->hits[other];
    SgPfClaims claims = {0.0f, 0.0f};
#pragma unroll 1
    for (Reader reader = start_reading(topo, topo->clusters_near[other]); reader.left > 0;) {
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
static __device__ __forceinline__ void sum_energies(const Topo *topo, bool is_final,
                                                    uint32_t *n_cells)
{
    FOR_WHOLE_WARPS (index, topo->span.n_seeds * PF_PARTS) {
        const uint32_t k = min(index / PF_PARTS, topo->span.n_seeds - 1), row = topo->first_row + k;
        const bool exists = k == index / PF_PARTS;
        const SgPfCentre centre = topo->centres[k];
        const float own_energy = topo->seeds[row / PF_SEEDS].energy[row % PF_SEEDS];
        float energy = 0.0f;
        uint32_t count = 0;
#pragma unroll 1
        for (Reader reader = start_reading(topo, topo->hits_near[k * PF_PARTS + index % PF_PARTS]);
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
        for (int half = PF_PARTS / 2; half > 0; half /= 2) {
            energy += __shfl_xor_sync(SG_WHOLE_WARP, energy, half);
            count += is_final ? __shfl_xor_sync(SG_WHOLE_WARP, count, half) : 0;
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
static __device__ __forceinline__ bool run_pass(const PfClusters *self, const Topo *topo)
{
    FOR_EACH (k, topo->span.n_seeds) {
        const uint32_t row = topo->first_row + k;
        topo->centres[k] = {
            pf_cluster_at(self->per_cm, topo->origin, &topo->seeds[row / PF_SEEDS], row % PF_SEEDS),
            topo->energies[k]};
    }
    __syncthreads();
    FOR_EACH (other, topo->span.n_others) {
        sum_claims(topo, other);
    }
    __syncthreads();
    sum_energies(topo, false, NULL);
    bool has_moved = false;
    FOR_EACH (k, topo->span.n_seeds) {
        has_moved |= move_cluster(self, topo, k, SG_PF_LEAST_WEIGHTED_FRACTION);
    }
    return __syncthreads_or(has_moved) != 0;
}

/* Called by a whole warp. */
static __device__ __forceinline__ void list_fractions(const PfClusters *self, const PfEvent *event,
                                                      const Topo *topo, uint32_t k, int64_t *cells,
                                                      float *fractions)
{
    const PfSpan span = topo->span;
    if (own_lane() == 0) {
        cells[0] = self->calo_cells.id[event->cell[event->seeds[span.first_seed + k]]];
        fractions[0] = 1.0f;
    }
    uint32_t n_cells = 1;
    FOR_PASSING (tile, tile_count(topo), may_reach_tile(topo, k, tile)) {
        const uint32_t other = tile * SG_WARP_SIZE + own_lane();
        const float fraction = fraction_of(topo, topo->centres[k], min(other, span.n_others - 1));
        const bool is_kept = other < span.n_others && fraction > SG_PF_LEAST_FINAL_FRACTION;
        const uint32_t kept = __ballot_sync(SG_WHOLE_WARP, is_kept);
        if (is_kept) {
            cells[n_cells + lanes_before(kept)] =
                self->calo_cells.id[pf_other_cell(event, span, other)];
            fractions[n_cells + lanes_before(kept)] = fraction;
        }
        n_cells += __popc(kept);
    }
}

#endif
