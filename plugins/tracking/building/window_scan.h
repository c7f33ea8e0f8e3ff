/* Goes through the hits in each lane's search window. Most hits of its cells lie outside it, and
 * each device has its own quickest way to pass over those. */
#ifndef PLUGINS_TRACKING_BUILDING_WINDOW_SCAN_H
#define PLUGINS_TRACKING_BUILDING_WINDOW_SCAN_H

#include "plugins/tracking/building/filter.h"

/* Each ring of a window is one span of cells, or two where the azimuth wraps. Span 2 r is that of
 * ring r, and span 2 r + 1 the part that has wrapped. */
typedef struct {
    float curvature, half_d, half_z;
    CellRange cells;
    uint32_t end_span;
} SearchWindow;

typedef struct {
    uint32_t next_span;
    HitRange left; /* of the current span */
} SearchCursor;

typedef struct {
    IN_LANES(SearchWindow, window);
    IN_LANES(SearchCursor, cursor);
    uint32_t index[LANES]; /* of the current hit */
    /* Indices of hits whose modules are to be left out. */
    const uint32_t *taken[LANES];
    uint32_t n_taken[LANES];
#ifndef __cplusplus
    /* A vector of hits for each lane, as twice their indices, and a bit for each that is to come.
     */
    uint32_t listed[LANES][2 * SG_LANES], waiting[LANES];
    LaneSet unlisted; /* the lanes whose cursors have not reached the end */
#endif
} WindowScans;

LANE_FUNCTION bool has_ended(SearchCursor cursor, SearchWindow window)
{
    return (int)(cursor.left.first == cursor.left.end) & (cursor.next_span >= window.end_span);
}

LANE_FUNCTION void open_next_span(const HitCells *cells, SearchCursor *cursor, SearchWindow window)
{
    cursor->left = hits_in(cells, cursor->next_span / 2, window.cells, cursor->next_span % 2 != 0);
    cursor->next_span += window.cells.end > RING_CELLS ? 1 : 2;
}

LANE_FUNCTION int is_in_window(const SgHelix *helix, const SearchWindow *window, SgVec3 at)
{
    const SgApproach approach = sg_helix_approach(helix, window->curvature, at);
    return (int)(fabsf(approach.d) < window->half_d) & (fabsf(approach.z) < window->half_z);
}

LANE_FUNCTION bool is_on_new_module(const HitCells *cells, const WindowScans *scans, int lane,
                                    uint32_t index)
{
    bool is_new = true;
    for (uint32_t k = 0; k < scans->n_taken[lane]; k++) {
        is_new &= hit_at(cells, scans->taken[lane][k]).module != cells->sorted[index].module;
    }
    return is_new;
}

/* start_scans() follows the setting of `window` and `cursor`. scan_on() moves each lane of the set
 * to its next hit, and returns the lanes that have one. */

#ifdef __cplusplus

LANE_FUNCTION void start_scans(WindowScans *, LaneSet)
{
}

LANE_FUNCTION LaneSet scan_on(const HitCells *cells, const Filter *filter, WindowScans *scans,
                              LaneSet set)
{
    SearchCursor *cursor = &scans->cursor;
    /* The hit that was taken first is always in the window, and is told by its index alone. */
    const uint32_t own = set != 0 && scans->n_taken[0] > 0 ? scans->taken[0][0] : SG_NONE;
    bool found = false;
    while (set != 0 && !found && !has_ended(*cursor, scans->window)) {
        if (cursor->left.first == cursor->left.end) {
            open_next_span(cells, cursor, scans->window);
        }
        /* Several hits at a time, so that their loads overlap. */
        enum { AT_ONCE = 4 };
        const uint32_t first = cursor->left.first, count = min(cursor->left.end - first, AT_ONCE);
        uint32_t inside = 0;
        if (count > 0) {
#pragma unroll
            for (uint32_t k = 0; k < AT_ONCE; k++) {
                const uint32_t index = first + min(k, count - 1);
                const float4 at = *(const float4 *)&cells->sorted[index];
                inside |=
                    (is_in_window(&filter->state.helix, &scans->window, sg_vec3(at.x, at.y, at.z)) &
                     (index != own))
                    << k;
            }
        }
        cursor->left.first += inside != 0 ? __ffs(inside) : count;
        scans->index[0] = cursor->left.first - 1;
        found = inside != 0 && is_on_new_module(cells, scans, 0, scans->index[0]);
    }
    return found;
}

#else

LANE_FUNCTION void start_scans(WindowScans *scans, LaneSet set)
{
    scans->unlisted = set;
    memset(scans->waiting, 0, sizeof scans->waiting);
}

/* Lists the next vector of hits of the window's cells. */
LANE_FUNCTION void list_hits(const HitCells *cells, WindowScans *scans, int lane)
{
    const SearchWindow window = GET(scans->window, lane);
    SearchCursor cursor = GET(scans->cursor, lane);
    uint32_t *listed = scans->listed[lane], count = 0;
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
    PUT(scans->cursor, lane, cursor);
    scans->waiting[lane] = sg_lanes_within(count);
    scans->unlisted &= ~lane_if(has_ended(cursor, window), lane);
}

LANE_FUNCTION void test_listed_hits(const HitCells *cells, const Filter *filter, WindowScans *scans,
                                    int lane)
{
    const SgHelix helix = GET(filter->state, lane).helix;
    const SearchWindow window = GET(scans->window, lane);
    /* The hit that was taken first is always in the window, and is told by its index alone. */
    const uint32_t own =
        scans->n_taken[lane] > 0 ? 2 * sg_minu(scans->taken[lane][0], MASKED_HIT - 1) : 1;
    const uint32_t *listed = scans->listed[lane];
    float x[SG_LANES], y[SG_LANES], z[SG_LANES];
    int32_t verdicts[SG_LANES];
    sg_lanes_records(cells->sorted, listed, x, y, z, NULL);
    SG_FOR_LANES (k) {
        verdicts[k] =
            -(is_in_window(&helix, &window, (SgVec3){x[k], y[k], z[k]}) & (listed[k] != own));
    }
    scans->waiting[lane] &= sg_lanes_mask(verdicts);
}

LANE_FUNCTION LaneSet lanes_waiting(const WindowScans *scans)
{
    int32_t flags[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        flags[lane] = SG_VERDICT(scans->waiting[lane] != 0);
    }
    return lanes_with(ALL_LANES, flags);
}

/* The loops have few branches, so that the lanes' cache misses and long sums overlap. */
SG_METHOD_INLINE LaneSet scan_on(const HitCells *cells, const Filter *filter, WindowScans *scans,
                                 LaneSet set)
{
    LaneSet found = 0;
    while (set != 0) {
        const LaneSet empty = set & scans->unlisted & ~lanes_waiting(scans);
        FOR_LANES_IN (lane, empty) {
            list_hits(cells, scans, lane);
        }
        FOR_LANES_IN (lane, empty & lanes_waiting(scans)) {
            test_listed_hits(cells, filter, scans, lane);
        }
        const LaneSet waiting = set & lanes_waiting(scans);
        FOR_LANES_IN (lane, waiting) {
            const uint32_t index = scans->index[lane] =
                scans->listed[lane][__builtin_ctz(scans->waiting[lane])] / 2;
            scans->waiting[lane] &= scans->waiting[lane] - 1;
            __builtin_prefetch(&cells->modules[cells->sorted[index].module]);
            found |= lane_if(is_on_new_module(cells, scans, lane, index), lane);
        }
        set &= ~found & (waiting | scans->unlisted);
    }
    return found;
}

#endif

#endif
