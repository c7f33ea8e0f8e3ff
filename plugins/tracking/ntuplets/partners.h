/* What the CPU works out for each hit and doublet before it looks for connections. */
#ifndef PLUGINS_TRACKING_NTUPLETS_PARTNERS_H
#define PLUGINS_TRACKING_NTUPLETS_PARTNERS_H

#include "plugins/tracking/ntuplets/ntuplets.h"
#include "plugins/tracking/ntuplets/overlaps.h"

typedef struct {
    /* By hit. */
    SpacePoint *points;
    DoubletEnd *ends;
    Partners *partners;
    uint16_t *layers;
    /* By doublet. */
    SlopeRange *ranges;
} Event;

static void describe_hits(const Ntuplets *self, const Event event)
{
    const SgHitsIn hits = self->hits;
#pragma omp simd
    for (size_t hit = 0; hit < hits.rows.count; hit++) {
        event.points[hit].x = hits.x[hit];
        event.points[hit].y = hits.y[hit];
        event.points[hit].z = hits.z[hit];
        event.points[hit].r = radius_of(hits.x[hit], hits.y[hit]);
    }
#pragma GCC unroll 4
    for (size_t hit = 0; hit < hits.rows.count; hit++) {
        const uint32_t layer = layer_of(self, hit);
        event.layers[hit] = (uint16_t)layer;
        event.ends[hit] = doublet_end(self, event.points[hit], layer);
    }
}

/* False if a hit's doublets are not adjacent. */
static bool list_partners(const Ntuplets *self, const Event event)
{
    const SgDoubletsIn doublets = self->doublets;
    memset(event.partners, 0, self->hits.rows.count * sizeof *event.partners);
    uint32_t *run_ends = event.ranges; /* not in use yet */
    const uint32_t n_runs = sg_find_runs(doublets.inner, doublets.rows.count, run_ends);
    uint32_t is_repeated = 0;
    for (uint32_t run = 0, first = 0; run < n_runs; first = run_ends[run++]) {
        Partners *partners = &event.partners[doublets.inner[first]];
        is_repeated |= partners->end;
        *partners = (Partners){first, run_ends[run]};
    }
    return !is_repeated;
}

/* Copies the last `count` indices of a column, which are fewer than a vector. The padding after
 * them holds no valid index, so zeros take its place. */
SG_INLINE const uint32_t *pad_indices(uint32_t padded[SG_LANES], const uint32_t *indices,
                                      size_t count)
{
    memset(padded, 0, SG_LANES * sizeof *padded);
    return memcpy(padded, indices, count * sizeof *padded);
}

typedef struct {
    float z[SG_LANES], r[SG_LANES], alignment[SG_LANES];
} EndLanes;

SG_INLINE SlopeRange lane_range(const EndLanes *inner, const EndLanes *outer, size_t lane,
                                float usual_dr)
{
    return doublet_range((DoubletEnd){inner->z[lane], inner->r[lane], inner->alignment[lane]},
                         (DoubletEnd){outer->z[lane], outer->r[lane], outer->alignment[lane]},
                         usual_dr);
}

SG_INLINE void measure_vector(const DoubletEnd *ends, const uint32_t *inner_hits,
                              const uint32_t *outer_hits, float usual_dr, SlopeRange *ranges)
{
    EndLanes inner, outer;
    sg_lanes_records(ends, inner_hits, inner.z, inner.r, inner.alignment, NULL);
    sg_lanes_records(ends, outer_hits, outer.z, outer.r, outer.alignment, NULL);
    SG_FOR_LANES (lane) {
        ranges[lane] = lane_range(&inner, &outer, lane, usual_dr);
    }
}

__attribute__((noinline)) static void measure_slopes(const Ntuplets *self, const Event event)
{
    const SgDoubletsIn doublets = self->doublets;
    const size_t count = doublets.rows.count;
    const float usual_dr = self->usual_dr;
    size_t row = 0;
    for (; row + SG_LANES <= count; row += SG_LANES) {
        measure_vector(event.ends, doublets.inner + row, doublets.outer + row, usual_dr,
                       event.ranges + row);
    }
    if (row < count) {
        uint32_t inner[SG_LANES], outer[SG_LANES];
        measure_vector(event.ends, pad_indices(inner, doublets.inner + row, count - row),
                       pad_indices(outer, doublets.outer + row, count - row), usual_dr,
                       event.ranges + row);
    }
    memset(event.ranges + count, 0, RANGES_AT_ONCE * sizeof *event.ranges);
}

static SgStatus describe_event(const Ntuplets *self, SgCall *call, Event *event)
{
    const size_t n_hits = self->hits.rows.count, n_doublets = self->doublets.rows.count;
    *event = (Event){SG_SCRATCH(call, SpacePoint, n_hits), SG_SCRATCH(call, DoubletEnd, n_hits),
                     SG_SCRATCH(call, Partners, n_hits), SG_SCRATCH(call, uint16_t, n_hits),
                     SG_SCRATCH(call, SlopeRange, n_doublets + RANGES_AT_ONCE)};
    if (call->status != SG_OK) {
        return call->status;
    }
    describe_hits(self, *event);
    if (!list_partners(self, *event)) {
        return sg_fail(call, DOUBLETS_SCATTERED);
    }
    measure_slopes(self, *event);
    return SG_OK;
}

#endif
