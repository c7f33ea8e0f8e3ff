/* How a team lists a middle hit's partners. */
#ifndef PLUGINS_TRACKING_TRIPLETS_PARTNERS_CUH
#define PLUGINS_TRACKING_TRIPLETS_PARTNERS_CUH

#include "plugins/tracking/triplets/team.cuh"

/* The partners whose keys are below `limit`, and a histogram of those from there on. */
typedef struct {
    uint64_t limit;
    uint32_t shift; /* the logarithm of a bin's width */
} KeyRange;

typedef enum { LIST_ALL, COUNT_KEYS, LIST_LOW_KEYS } ScanMode;

SG_METHOD_INLINE uint32_t team_ballot(const Search *search, bool condition)
{
    return __ballot_sync(SG_WHOLE_WARP, condition) >> (threadIdx.x % SG_WARP_SIZE - search->lane) &
           ((1u << TEAM) - 1);
}

typedef struct {
    float4 hit; /* its position and row */
    uint32_t index;
} Reached;

SG_METHOD_INLINE Reached reached_at(const Search *search, PooledRanges pool, uint32_t place)
{
    const uint32_t index = pooled_entry(pool, place, TEAM).value;
    const Reached reached = {*(const float4 *)&search->cells.sorted[place < pool.total ? index : 0],
                             index};
    return reached;
}

/* Goes through the partners among the hits of the lanes' ranges, which it shares out evenly. */
SG_METHOD_INLINE void scan_ranges(const Search *search, Side side, ScanMode mode, KeyRange keys,
                                  HitRange range, uint32_t *count)
{
    const SgPartnerCuts cuts = sg_partner_cuts(&search->middle, &search->self->origin,
                                               sign_of(side), search->lists->share);
    const PooledRanges pool = pool_ranges(range.first, range.end, TEAM);
    Reached next = reached_at(search, pool, search->lane);
    for (uint32_t k = search->lane; any_team(k < pool.total); k += TEAM) {
        const uint32_t index = next.index;
        const float4 hit = next.hit;
        next = reached_at(search, pool, k + TEAM); /* arrives while this one is tested */
        const SgVec3 at = {hit.x, hit.y, hit.z};
        bool is_partner = (int)(k < pool.total) & sg_is_partner(&cuts, at);
        if (mode != LIST_ALL) {
            const uint64_t key =
                partner_key(sg_curvature_key(cuts.middle, at), sg_float_bits(hit.w));
            const uint64_t bin = (key - keys.limit) >> keys.shift;
            if (mode == COUNT_KEYS && is_partner && key >= keys.limit && bin < (1 << KEY_BITS)) {
                atomicAdd(&search->lists->histogram[bin], 1);
            }
            is_partner = is_partner && mode == LIST_LOW_KEYS && key < keys.limit;
        }
        const uint32_t lanes = team_ballot(search, is_partner);
        const uint32_t to = *count + __popc(lanes & ((1u << search->lane) - 1));
        if (is_partner && to < MAX_PARTNERS) {
            search->lists->partners[side][to] = index;
        }
        *count += __popc(lanes);
    }
}

/* Goes through the partners on one side, in the teams that are `active`. Returns how many it would
 * list if there were room. */
SG_METHOD_INLINE uint32_t scan_partners(const Search *search, Side side, ScanMode mode,
                                        KeyRange keys, bool active)
{
    const uint32_t *bounds = search->self->reach_bounds + N_SIDES * search->ring + side;
    uint32_t count = 0;
    for (uint32_t k = bounds[0] + search->lane, end = active ? bounds[1] : 0; any_team(k < end);
         k += TEAM) {
        const Reach reach = k < end ? search->self->reaches[k] : Reach{};
        const CellRange cells = cells_in_reach(search->azimuth, reach, search->lists->share);
        bool has_range = k < end;
#pragma unroll 1
        for (bool wrapped = false; any_team(has_range); wrapped = true) {
            scan_ranges(search, side, mode, keys,
                        has_range ? hits_in(&search->cells, reach.ring, cells, wrapped)
                                  : HitRange{},
                        &count);
            has_range = has_range && !wrapped && cells.end > RING_CELLS;
        }
    }
    return count;
}

/* Lists the max_partners with the lowest keys. Their limit is found digit by digit. */
SG_METHOD_INLINE void keep_stiffest(const Search *search, Side side, bool is_crowded)
{
    Lists *lists = search->lists;
    KeyRange keys = {0, 62 - KEY_BITS};
    for (uint32_t room = is_crowded ? search->self->max_partners : 0; any_team(room > 0);) {
        __syncwarp();
        for (uint32_t bin = search->lane; bin < (1 << KEY_BITS); bin += TEAM) {
            lists->histogram[bin] = 0;
        }
        __syncwarp();
        scan_partners(search, side, COUNT_KEYS, keys, room > 0);
        __syncwarp();
        /* More keys are left than there is room for, so some bin does not fit. */
        for (uint32_t bin = 0; room > 0 && lists->histogram[bin] <= room; bin++) {
            room -= lists->histogram[bin];
            keys.limit += (uint64_t)1 << keys.shift;
        }
        keys.shift -= min(keys.shift, KEY_BITS);
    }
    __syncwarp();
    scan_partners(search, side, LIST_LOW_KEYS, keys, is_crowded);
}

#endif
