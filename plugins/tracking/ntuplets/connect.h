/* Finds the connections between doublets on the CPU.
 *
 * A doublet's partners are those that begin where it ends, and under 2 % of them align with it. So
 * its range of slopes is compared with 31 partners' at once, in a loop without branches, and only
 * the pairs that overlap get the real tests. */
#ifndef PLUGINS_TRACKING_NTUPLETS_CONNECT_H
#define PLUGINS_TRACKING_NTUPLETS_CONNECT_H

#include "plugins/tracking/ntuplets/ntuplets.h"
#include "plugins/tracking/ntuplets/overlaps.h"

enum { STRETCH = 512, MEETINGS_ROOM = STRETCH + SG_LANES };

/* The last bit of a mask of partners says that there are more. */
#define MORE_PARTNERS (1u << (RANGES_AT_ONCE - 1))

typedef struct {
    uint32_t from, to; /* doublets */
} Connection;

/* Where a hit's doublets begin, and a mask of the first ones. */
typedef struct {
    uint32_t first, present;
} FirstPartners;

typedef struct {
    float z, r;
} Place;

typedef struct {
    /* By hit. */
    SpacePoint *points;
    Place *places;
    FirstPartners *partners;
    uint32_t *partners_end; /* set only if it has any */
    uint16_t *layers;
    SlopeRange *ranges; /* by doublet */
    Connection *list;
    uint32_t count, capacity;
} Connections;

static void describe_hits(const Ntuplets *self, const Connections work)
{
    const SgHitsIn hits = self->hits;
#pragma omp simd
    for (size_t hit = 0; hit < hits.rows.count; hit++) {
        work.points[hit].x = hits.x[hit];
        work.points[hit].y = hits.y[hit];
        work.points[hit].z = work.places[hit].z = hits.z[hit];
        work.points[hit].r = work.places[hit].r = radius_of(hits.x[hit], hits.y[hit]);
    }
#pragma GCC unroll 4
    for (size_t hit = 0; hit < hits.rows.count; hit++) {
        work.layers[hit] = (uint16_t)layer_of(self, hit);
    }
    memset(work.partners, 0, hits.rows.count * sizeof *work.partners);
}

SG_INLINE uint32_t mask_of_first(uint32_t count)
{
    return UINT32_MAX >> (RANGES_AT_ONCE - sg_minu(count, RANGES_AT_ONCE));
}

/* False if a hit's doublets are not adjacent. */
static bool list_partners(const SgDoubletsIn doublets, const Connections work)
{
    uint32_t *ends = work.ranges; /* not in use yet */
    const uint32_t n_runs = sg_find_runs(doublets.inner, doublets.rows.count, ends);
    uint32_t repeated = 0;
    for (uint32_t run = 0, first = 0; run < n_runs; run++) {
        const uint32_t hit = doublets.inner[first], end = ends[run];
        repeated |= work.partners[hit].present;
        work.partners[hit].first = first;
        work.partners[hit].present = mask_of_first(end - first);
        work.partners_end[hit] = first = end;
    }
    return !repeated;
}

SG_INLINE SlopeRange lane_range(float dr, float dz, float tolerance, float usual_step)
{
    return slope_range((Step){dr, dz}, tolerance, usual_step);
}

SG_INLINE void measure_vector(const Place *places, const uint32_t *inner, const uint32_t *outer,
                              float tolerance, float usual_step, SlopeRange *ranges)
{
    float inner_z[SG_LANES], inner_r[SG_LANES], outer_z[SG_LANES], outer_r[SG_LANES];
    sg_lanes_pairs(places, inner, inner_z, inner_r);
    sg_lanes_pairs(places, outer, outer_z, outer_r);
    SG_FOR_LANES (lane) {
        ranges[lane] = lane_range(outer_r[lane] - inner_r[lane], outer_z[lane] - inner_z[lane],
                                  tolerance, usual_step);
    }
}

__attribute__((noinline)) static void measure_slopes(const Ntuplets *self, const Place *places,
                                                     SlopeRange *ranges)
{
    const SgDoubletsIn doublets = self->doublets;
    const size_t count = doublets.rows.count;
    const float tolerance = self->widest_alignment, usual_step = self->usual_step;
    size_t row = 0;
    for (; row + SG_LANES <= count; row += SG_LANES) {
        measure_vector(places, doublets.inner + row, doublets.outer + row, tolerance, usual_step,
                       ranges + row);
    }
    for (; row < count; row++) {
        const Place inner = places[doublets.inner[row]], outer = places[doublets.outer[row]];
        ranges[row] = lane_range(outer.r - inner.r, outer.z - inner.z, tolerance, usual_step);
    }
    memset(ranges + count, 0, RANGES_AT_ONCE * sizeof *ranges);
}

static bool reserve_connections(SgCall *call, Connections *found, uint32_t more)
{
    if (found->list && found->count + more <= found->capacity) {
        return true;
    }
    const uint64_t capacity = 2 * (uint64_t)found->count + more;
    Connection *larger = SG_SCRATCH(call, Connection, capacity > INT32_MAX ? SIZE_MAX : capacity);
    if (larger && found->count > 0) {
        memcpy(larger, found->list, found->count * sizeof *larger);
    }
    found->list = larger;
    found->capacity = (uint32_t)capacity;
    return larger != NULL;
}

/* Doublets that have partners, and the first of those. */
typedef struct {
    uint32_t doublet[MEETINGS_ROOM], first[MEETINGS_ROOM], limits[MEETINGS_ROOM];
    uint32_t overlaps[MEETINGS_ROOM];
    uint32_t masks[MEETINGS_ROOM]; /* of the partners; later of those that overlap */
    uint32_t busy[MEETINGS_ROOM];  /* the meetings that have a bit left */
} Meetings;

/* Adds those of `n_lanes` doublets from `row` on that have partners, and returns the next place. */
SG_INLINE size_t add_meetings(const Connections *work, const uint32_t *outer, size_t row,
                              uint32_t n_lanes, Meetings *restrict meetings, size_t at)
{
    uint32_t rows[SG_LANES], first[SG_LANES], present[SG_LANES], limits[SG_LANES];
    int32_t has_partners[SG_LANES];
    sg_lanes_pairs(work->partners, outer, first, present);
    SG_FOR_LANES (lane) {
        rows[lane] = (uint32_t)row + (uint32_t)lane;
        limits[lane] = overlap_limits(work->ranges[row + lane]);
        has_partners[lane] = SG_VERDICT((int32_t)(present[lane] << 31) < 0);
    }
    const uint32_t mask = sg_lanes_mask(has_partners) & sg_lanes_within(n_lanes);
    sg_lanes_compress(meetings->doublet + at, rows, mask);
    sg_lanes_compress(meetings->first + at, first, mask);
    sg_lanes_compress(meetings->limits + at, limits, mask);
    return at + sg_lanes_compress(meetings->masks + at, present, mask);
}

/* Holds the meetings of the doublets from `row` to `end`, and returns how many are busy. */
__attribute__((noinline)) static uint32_t meet_first_partners(const Connections work,
                                                              const uint32_t *outer, size_t row,
                                                              size_t end, Meetings *meetings)
{
    size_t count = 0;
    for (; row + SG_LANES <= end; row += SG_LANES) {
        count = add_meetings(&work, outer + row, row, SG_LANES, meetings, count);
    }
    if (row < end) {
        uint32_t last[SG_LANES] = {0}; /* the padding behind a column is no index */
        memcpy(last, outer + row, (end - row) * sizeof *last);
        count = add_meetings(&work, last, row, (uint32_t)(end - row), meetings, count);
    }
#pragma GCC unroll 4
    for (size_t m = 0; m < count; m++) {
        meetings->overlaps[m] =
            ranges_overlap(work.ranges + meetings->first[m], meetings->limits[m]);
    }
    memset(meetings->masks + count, 0, SG_LANES * sizeof *meetings->masks);
    size_t n_busy = 0;
    for (size_t m = 0; m < count; m += SG_LANES) {
        uint32_t places[SG_LANES];
        int32_t is_busy[SG_LANES];
        SG_FOR_LANES (lane) {
            meetings->masks[m + lane] &= meetings->overlaps[m + lane] | MORE_PARTNERS;
            is_busy[lane] = SG_VERDICT(meetings->masks[m + lane] != 0);
            places[lane] = (uint32_t)m + (uint32_t)lane;
        }
        n_busy += sg_lanes_compress(meetings->busy + n_busy, places, sg_lanes_mask(is_busy));
    }
    return (uint32_t)n_busy;
}

/* Lists a pair for each bit of the mask, and returns their end. Most masks have one or two, which
 * are listed without a branch. */
SG_INLINE Connection *list_pairs(Connection *next, uint32_t doublet, uint32_t first, uint32_t mask)
{
    Connection *end = next + __builtin_popcount(mask);
    do {
        for (int k = 0; k < 2; k++, next++, mask &= mask - 1) {
            next->from = doublet;
            next->to = first + (uint32_t)__builtin_ctz(mask | MORE_PARTNERS);
        }
    } while (mask);
    return end;
}

/* For the partners that a mask had no room for. On false, return call->status. */
static bool meet_other_partners(SgCall *call, Connections *work, uint32_t doublet, uint32_t hit)
{
    const uint32_t limits = overlap_limits(work->ranges[doublet]), end = work->partners_end[hit];
    for (uint32_t first = work->partners[hit].first + RANGES_AT_ONCE - 1; first < end;
         first += RANGES_AT_ONCE) {
        if (!reserve_connections(call, work, RANGES_AT_ONCE + SG_LANES)) {
            return false;
        }
        const uint32_t mask =
            ranges_overlap(work->ranges + first, limits) & mask_of_first(end - first);
        work->count =
            (uint32_t)(list_pairs(work->list + work->count, doublet, first, mask) - work->list);
    }
    return true;
}

/* Lists the overlapping pairs of a stretch of doublets. On false, return call->status. */
static bool list_overlaps(const Ntuplets *self, SgCall *call, Connections *work, uint32_t start)
{
    const uint32_t *outer = self->doublets.outer;
    Meetings meetings;
    const uint32_t n_busy = meet_first_partners(
        *work, outer, start, sg_minu(self->doublets.rows.count, start + STRETCH), &meetings);
    if (!reserve_connections(call, work, n_busy * RANGES_AT_ONCE + SG_LANES)) {
        return false;
    }
    Connection *next = work->list + work->count;
    size_t n_unfinished = 0;
    for (size_t k = 0; k < n_busy; k++) {
        const size_t m = meetings.busy[k];
        const uint32_t doublet = meetings.doublet[m], mask = meetings.masks[m];
        next = list_pairs(next, doublet, meetings.first[m], mask & ~MORE_PARTNERS);
        meetings.busy[n_unfinished] = doublet;
        n_unfinished += mask / MORE_PARTNERS;
    }
    work->count = (uint32_t)(next - work->list);
    for (size_t k = 0; k < n_unfinished; k++) {
        if (!meet_other_partners(call, work, meetings.busy[k], outer[meetings.busy[k]])) {
            return false;
        }
    }
    return true;
}

typedef struct {
    float x[SG_LANES], y[SG_LANES], z[SG_LANES], r[SG_LANES];
} PointLanes;

SG_INLINE SpacePoint point_in(const PointLanes *points, size_t lane)
{
    return (SpacePoint){points->x[lane], points->y[lane], points->z[lane], points->r[lane]};
}

SG_INLINE bool lane_connects(const PointLanes points[3], size_t lane, float alignment,
                             float curvature2_max, float tip_max)
{
    return hits_connect(point_in(&points[0], lane), point_in(&points[1], lane),
                        point_in(&points[2], lane), alignment, curvature2_max, tip_max);
}

/* Keeps those of the pairs from `first` on that connect. */
SG_INLINE void test_pairs(const Ntuplets *self, Connections *found, uint32_t first)
{
    const uint32_t *inner = self->doublets.inner, *outer = self->doublets.outer;
    const uint16_t *layers = found->layers;
    Connection *list = found->list;
    const uint32_t end = found->count;
    uint32_t count = first;
    memset(list + end, 0, SG_LANES * sizeof *list);
    for (; first < end; first += SG_LANES) {
        uint32_t hits[3][SG_LANES];
        for (size_t lane = 0; lane < SG_LANES; lane++) {
            const Connection pair = (list + first)[lane];
            hits[0][lane] = inner[pair.from];
            hits[1][lane] = outer[pair.from];
            hits[2][lane] = outer[pair.to];
        }
        PointLanes points[3];
        for (int k = 0; k < 3; k++) {
            sg_lanes_records(found->points, hits[k], points[k].x, points[k].y, points[k].z,
                             points[k].r);
        }
        float alignment[SG_LANES], tip_max[SG_LANES];
        for (size_t lane = 0; lane < SG_LANES; lane++) {
            const Cuts cuts = connection_cuts(self, layers[hits[0][lane]], layers[hits[1][lane]],
                                              layers[hits[2][lane]]);
            alignment[lane] = cuts.alignment;
            tip_max[lane] = cuts.tip_max;
        }
        int32_t connects[SG_LANES];
        SG_FOR_LANES (lane) {
            connects[lane] = SG_VERDICT(
                lane_connects(points, lane, alignment[lane], self->curvature2_max, tip_max[lane]));
        }
        const uint32_t mask = sg_lanes_mask(connects) & sg_lanes_within(end - first);
        uint32_t from[SG_LANES], to[SG_LANES];
        SG_FOR_LANES (lane) {
            from[lane] = (list + first)[lane].from;
            to[lane] = (list + first)[lane].to;
        }
        sg_lanes_compress(from, from, mask);
        const uint32_t n_kept = sg_lanes_compress(to, to, mask);
        SG_FOR_LANES (lane) {
            (list + count)[lane].from = from[lane];
            (list + count)[lane].to = to[lane];
        }
        count += n_kept;
    }
    found->count = count;
}

static SgStatus find_connections(const Ntuplets *self, SgCall *call, Connections *work)
{
    const uint32_t n_hits = self->hits.rows.count, n_doublets = self->doublets.rows.count;
    *work = (Connections){
        .points = SG_SCRATCH(call, SpacePoint, n_hits),
        .places = SG_SCRATCH(call, Place, n_hits),
        .partners = SG_SCRATCH(call, FirstPartners, n_hits),
        .partners_end = SG_SCRATCH(call, uint32_t, n_hits),
        .layers = SG_SCRATCH(call, uint16_t, n_hits),
        .ranges = SG_SCRATCH(call, SlopeRange, (size_t)n_doublets + RANGES_AT_ONCE),
    };
    if (call->status != SG_OK ||
        !reserve_connections(call, work, n_doublets / 4 + STRETCH * RANGES_AT_ONCE)) {
        return call->status;
    }
    describe_hits(self, *work);
    if (!list_partners(self->doublets, *work)) {
        return sg_fail(call, DOUBLETS_SCATTERED);
    }
    measure_slopes(self, work->places, work->ranges);
    for (uint32_t start = 0; start < n_doublets; start += STRETCH) {
        const uint32_t n_before = work->count;
        if (!list_overlaps(self, call, work, start)) {
            return call->status;
        }
        test_pairs(self, work, n_before);
    }
    return SG_OK;
}

#endif
