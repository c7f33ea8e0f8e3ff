/* How a team finds the best triplets among its partners. It sorts the inner pairs by cot, so that
 * each outer pair meets only the few that are near. */
#ifndef PLUGINS_TRACKING_TRIPLETS_MATCHING_CUH
#define PLUGINS_TRACKING_TRIPLETS_MATCHING_CUH

#include "plugins/tracking/triplets/team.cuh"

SG_METHOD_INLINE SgPair pair_with(const Search *search, uint32_t index, Side side)
{
    const CellHit hit = search->cells.sorted[index];
    return sg_pair(&search->middle, hit.at, errors_of(hit), sign_of(side));
}

/* Ranks up to a team's worth of the queued triplets, and keeps the best. */
SG_METHOD_INLINE void rank_queue(const Search *search)
{
    Lists *lists = search->lists;
    const uint32_t n_queued = lists->n_queued;
    SgChild triplet = {};
    if (search->lane < n_queued) {
        const uint2 hits = lists->queue[n_queued - 1 - search->lane];
        const CellHit inner = search->cells.sorted[hits.x];
        triplet.rank =
            triplet_rank(search->self, &search->middle, pair_with(search, hits.x, INNER),
                         pair_with(search, hits.y, OUTER), background_of(&search->cells, inner));
        triplet.parent = inner.row;
        triplet.hit = search->cells.sorted[hits.y].row;
    }
    __syncwarp();
    if (search->lane == 0) {
        lists->n_queued = n_queued - min(n_queued, TEAM);
    }
    const uint32_t lower_lanes = ((1u << search->lane) - 1)
                                 << (threadIdx.x % SG_WARP_SIZE - search->lane);
    for (uint32_t waiting;
         (waiting = __ballot_sync(SG_WHOLE_WARP, triplet.rank.n_hits > 0)) != 0;) {
        if (triplet.rank.n_hits > 0 && (waiting & lower_lanes) == 0) {
            SgBestK best = {lists->best, lists->n_best, (uint32_t)search->self->per_hit,
                            SG_BY_SCORE};
            sg_best_k_offer(&best, triplet);
            lists->n_best = best.count;
            triplet.rank.n_hits = 0;
        }
        __syncwarp();
    }
    __syncwarp();
}

SG_METHOD_INLINE float team_max(float value)
{
    for (int step = 1; step < TEAM; step *= 2) {
        value = sg_maxf(value, __shfl_xor_sync(SG_WHOLE_WARP, value, step));
    }
    return value;
}

/* A pair in one word: its cot, its bend and its place among the partners. Above each of the angles
 * is a spare bit, so that one subtraction compares both. */
enum { PLACE_BITS = 7, BEND_BITS = 12, COT_BITS = 11, COT_SHIFT = PLACE_BITS + BEND_BITS + 1 };
#define SPARE_BITS (1u << (COT_SHIFT - 1) | 1u << (COT_SHIFT + COT_BITS))
static_assert(MAX_PARTNERS <= 1 << PLACE_BITS, "a place must fit into its bits");

/* The steps of cot span the beam spot. Rounding keeps the order, so no near pair is lost. */
SG_METHOD_INLINE uint32_t pack_pair(const Search *search, float bend, float cot, uint32_t place)
{
    const SgOrigin *origin = &search->self->origin;
    const float cot_steps = 1 << COT_BITS, bend_steps = 1 << BEND_BITS;
    const float steps_per_cm = cot_steps * sg_inverse(origin->z_high - origin->z_low);
    const float cot_step =
        (cot * search->middle.radius - search->middle.at.z + origin->z_high) * steps_per_cm;
    const float bend_step = (bend + 1.0f) * (bend_steps / 2);
    return (uint32_t)sg_clampf(cot_step, 0.0f, cot_steps - 1.0f) << COT_SHIFT |
           (uint32_t)sg_clampf(bend_step, 0.0f, bend_steps - 1.0f) << PLACE_BITS | place;
}

SG_METHOD_INLINE uint32_t bin_of(uint32_t pair)
{
    return pair / ((1u << (COT_SHIFT + COT_BITS)) / COT_BINS);
}

SG_METHOD_INLINE bool is_between(uint32_t pair, uint32_t low, uint32_t high)
{
    return ((pair + SPARE_BITS - low) & (high + SPARE_BITS - pair) & SPARE_BITS) == SPARE_BITS;
}

/* Sorts the inner pairs into their bins, and returns their worst errors. */
SG_METHOD_INLINE SgPair sort_inner_pairs(const Search *search, uint32_t count)
{
    Lists *lists = search->lists;
    uint4 *own_ends = (uint4 *)lists->ends + search->lane;
    SgPair worst = {};
    *own_ends = {};
    __syncwarp();
    for (uint32_t k = search->lane; any_team(k < count); k += TEAM) {
        if (k < count) {
            const SgPair pair = pair_with(search, lists->partners[INNER][k], INNER);
            const uint32_t word = lists->unsorted[k] = pack_pair(search, pair.bend, pair.cot, k);
            atomicAdd(&lists->ends[bin_of(word)], 1);
            worst = sg_worse_pair(pair, worst);
        }
    }
    __syncwarp();
    const uint4 sizes = *own_ends;
    const uint32_t sum = sizes.x + sizes.y + sizes.z + sizes.w;
    const uint32_t first = pool_ranges(0, sum, TEAM).through - sum;
    *own_ends = {first, first + sizes.x, first + sizes.x + sizes.y, first + sum - sizes.w};
    __syncwarp();
    for (uint32_t k = search->lane; any_team(k < count); k += TEAM) {
        if (k < count) {
            const uint32_t word = lists->unsorted[k];
            lists->sorted[atomicAdd(&lists->ends[bin_of(word)], 1)] = word;
        }
    }
    __syncwarp();
    worst.per_arc = team_max(worst.per_arc);
    worst.per_radius = team_max(worst.per_radius);
    worst.var_angle = team_max(worst.var_angle);
    worst.var_cot = team_max(worst.var_cot);
    return worst;
}

/* The tolerances around an outer pair, and the sorted inner pairs that may be within them. */
typedef struct {
    uint32_t outer, low, high, next, end;
} Surroundings;

SG_METHOD_INLINE Surroundings surroundings_of(const Search *search, uint32_t outer, SgPair worst)
{
    const SgPair pair = pair_with(search, outer, OUTER);
    const SgTolerance tolerance =
        sg_tolerance(&search->middle, &search->self->origin, worst, pair, search->self->chi2_max);
    const uint32_t low = pack_pair(search, pair.bend - tolerance.bend, pair.cot - tolerance.cot, 0);
    const uint32_t high =
        pack_pair(search, pair.bend + tolerance.bend, pair.cot + tolerance.cot, MAX_PARTNERS - 1);
    const uint32_t *ends = search->lists->ends;
    const Surroundings around = {outer, low, high, bin_of(low) > 0 ? ends[bin_of(low) - 1] : 0,
                                 ends[bin_of(high)]};
    return around;
}

/* A last round without outer pairs empties the queue. */
SG_METHOD_INLINE void match_pairs(const Search *search, uint32_t n_inner, uint32_t n_outer)
{
    Lists *lists = search->lists;
    const SgPair worst = sort_inner_pairs(search, n_inner);
    for (uint32_t k = search->lane, may_wait = TEAM; may_wait > 0; k += TEAM) {
        may_wait = any_team(k < n_outer) ? TEAM : 0;
        Surroundings around = k < n_outer
                                  ? surroundings_of(search, lists->partners[OUTER][k], worst)
                                  : Surroundings{};
        do {
#pragma unroll 1
            while (around.next < around.end &&
                   !is_between(lists->sorted[around.next], around.low, around.high)) {
                around.next++;
            }
            __syncwarp();
            if (around.next < around.end) {
                const uint32_t place = lists->sorted[around.next++] % (1 << PLACE_BITS);
                lists->queue[atomicAdd(&lists->n_queued, 1)] =
                    make_uint2(lists->partners[INNER][place], around.outer);
            }
            __syncwarp();
            if (any_team(lists->n_queued > may_wait)) {
                rank_queue(search);
            }
        } while (any_team(around.next < around.end));
    }
}

#endif
