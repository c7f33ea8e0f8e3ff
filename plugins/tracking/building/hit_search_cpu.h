/* hit_search.h on the CPU. The hits of one lane's cells are tested as a vector, and then the lanes
 * judge one hit each. The loops have few branches, so that the lanes' cache misses overlap. */
#ifndef PLUGINS_TRACKING_BUILDING_HIT_SEARCH_CPU_H
#define PLUGINS_TRACKING_BUILDING_HIT_SEARCH_CPU_H

#include "plugins/tracking/building/search_window.h"

typedef struct {
    uint32_t next_span;
    HitRange left; /* of the current span */
} SearchCursor;

typedef struct {
    Windows windows;
    SearchCursor cursors[LANES];
    /* A vector of hits for each lane, as twice their indices, and a bit for each that is to come.
     */
    uint32_t listed[LANES][2 * SG_LANES], waiting[LANES];
    LaneSet unlisted; /* the lanes whose cursors have not reached the end */
    uint32_t hits_in_ring[LANES];
} HitSearch;

LANE_FUNCTION bool has_ended(SearchCursor cursor, SearchWindow window)
{
    return (int)(cursor.left.first == cursor.left.end) & (cursor.next_span >= window.end_span);
}

LANE_FUNCTION void open_next_span(const HitCells *cells, SearchCursor *cursor, SearchWindow window)
{
    cursor->left = hits_in(cells, cursor->next_span / 2, window.cells, cursor->next_span % 2 != 0);
    cursor->next_span += window.cells.end > RING_CELLS ? 1 : 2;
}

static inline void start_hit_search(const Event *event, const Filter *filter, HitSearch *search,
                                    LaneSet set)
{
    const float n_sigmas = event->self->n_sigmas;
    COMPUTE(lane, set, open_window(filter, &search->windows, lane, n_sigmas));
    FOR_LANES_IN (lane, set) {
        search->cursors[lane] = (SearchCursor){GET(search->windows.window, lane).first_span};
    }
    search->unlisted = set;
    memset(search->waiting, 0, sizeof search->waiting);
}

/* Lists the next vector of hits of the window's cells. */
LANE_FUNCTION void list_hits(const HitCells *cells, HitSearch *search, int lane)
{
    const SearchWindow window = GET(search->windows.window, lane);
    SearchCursor cursor = search->cursors[lane];
    uint32_t *listed = search->listed[lane], count = 0;
    while (count < SG_LANES && !has_ended(cursor, window)) {
        if (cursor.left.first == cursor.left.end) {
            open_next_span(cells, &cursor, window);
        }
        const uint32_t first = cursor.left.first,
                       more = sg_minu(cursor.left.end - first, SG_LANES - count);
        const uint32_t last =
            sg_maxu(first + more, 1) - 1; /* idle lanes repeat a hit that exists */
        uint32_t *next = listed + count;
        SG_FOR_LANES (k) {
            next[k] = 2 * sg_minu(first + (uint32_t)k, last);
        }
        __builtin_prefetch(&cells->sorted[first]);
        __builtin_prefetch(&cells->sorted[last]);
        cursor.left.first += more;
        count += more;
    }
    search->cursors[lane] = cursor;
    search->waiting[lane] = sg_lanes_within(count);
    search->unlisted &= ~lane_if(has_ended(cursor, window), lane);
}

LANE_FUNCTION void test_listed_hits(const HitCells *cells, const Filter *filter, HitSearch *search,
                                    int lane)
{
    const SgHelix helix = GET(filter->state, lane).helix;
    const SearchWindow window = GET(search->windows.window, lane);
    /* The hit that was taken first is always in the window, and is told by its index alone. */
    const uint32_t own = 2 * sg_minu(search->windows.first_taken[lane], MASKED_HIT - 1);
    const uint32_t *listed = search->listed[lane];
    float x[SG_LANES], y[SG_LANES], z[SG_LANES];
    int32_t verdicts[SG_LANES];
    sg_lanes_records(cells->sorted, listed, x, y, z, NULL);
    SG_FOR_LANES (k) {
        verdicts[k] =
            -(is_in_window(&helix, &window, (SgVec3){x[k], y[k], z[k]}) & (listed[k] != own));
    }
    search->waiting[lane] &= sg_lanes_mask(verdicts);
}

LANE_FUNCTION LaneSet lanes_waiting(const HitSearch *search)
{
    int32_t flags[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        flags[lane] = SG_VERDICT(search->waiting[lane] != 0);
    }
    return lanes_with(ALL_LANES, flags);
}

/* Moves each lane of the set to the next hit in its window, and returns the lanes that have one. */
SG_METHOD_INLINE LaneSet scan_on(const HitCells *cells, const Filter *filter, HitSearch *search,
                                 LaneSet set)
{
    LaneSet found = 0;
    while (set != 0) {
        const LaneSet empty = set & search->unlisted & ~lanes_waiting(search);
        FOR_LANES_IN (lane, empty) {
            list_hits(cells, search, lane);
        }
        FOR_LANES_IN (lane, empty & lanes_waiting(search)) {
            test_listed_hits(cells, filter, search, lane);
        }
        const LaneSet waiting = set & lanes_waiting(search);
        FOR_LANES_IN (lane, waiting) {
            const uint32_t index = search->windows.index[lane] =
                search->listed[lane][__builtin_ctz(search->waiting[lane])] / 2;
            search->waiting[lane] &= search->waiting[lane] - 1;
            __builtin_prefetch(&cells->modules[cells->sorted[index].module]);
            found |= lane_if(is_on_new_module(cells, &search->windows, lane, index), lane);
        }
        set &= ~found & (waiting | search->unlisted);
    }
    return found;
}

LANE_FUNCTION void judge_hit(Filter *filter, HitSearch *search, int lane, float chi2_max)
{
    const SgKalman state = GET(filter->state, lane);
    const SgMeasurement hit = GET(filter->hit, lane);
    const SgLayerShape shape = GET(search->windows.shape, lane);
    const SgRank gain = gain_of(&state, GET(search->windows.window, lane).curvature, &hit,
                                density_around(&shape, &hit, search->hits_in_ring[lane]), chi2_max);
    PUT(search->windows.gain, lane, gain);
    filter->flags[lane] = -(int32_t)gain.n_hits;
}

static inline LaneSet match_next_hits(const Event *event, Filter *filter, HitSearch *search,
                                      LaneSet *searching)
{
    const float chi2_max = event->self->chi2_max;
    const LaneSet found = *searching = scan_on(&event->cells, filter, search, *searching);
    FOR_LANES_IN (lane, found) {
        const CellHit hit = event->cells.sorted[search->windows.index[lane]];
        search->windows.row[lane] = hit.row;
        PUT(filter->hit, lane, measurement_of(&event->cells, hit));
        search->hits_in_ring[lane] = hits_in_ring(&event->cells, hit.ring);
    }
    COMPUTE(lane, found, judge_hit(filter, search, lane, chi2_max));
    return lanes_with(found, filter->flags);
}

#endif
