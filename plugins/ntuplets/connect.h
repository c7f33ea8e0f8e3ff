/* Finds the connections between doublets on the CPU.
 *
 * A doublet has a handful of partners, those that begin where it ends, so a loop over them would
 * mostly be mispredicted. Instead, a stretch of doublets each meet their first vector of partners
 * in one flat loop, and those that have more go round again. */
#ifndef PLUGINS_NTUPLETS_CONNECT_H
#define PLUGINS_NTUPLETS_CONNECT_H

#include "ntuplets.h"
#include "plugins/common/lanes.h"

typedef struct {
    uint32_t from, to; /* doublets */
} Connection;

typedef struct {
    SpacePoint *points; /* by hit */
    Partners *partners;
    float *dr, *dz; /* by doublet */
    Connection *list;
    uint32_t count, capacity;
} Connections;

static void describe_hits(const Ntuplets *self, SpacePoint *points, Partners *partners)
{
    const SgHitsIn hits = self->hits;
#pragma omp simd
    for (size_t hit = 0; hit < hits.rows.count; hit++) {
        points[hit].x = hits.x[hit];
        points[hit].y = hits.y[hit];
        points[hit].z = hits.z[hit];
        points[hit].r = radius_of(hits.x[hit], hits.y[hit]);
    }
    memset(partners, 0, hits.rows.count * sizeof *partners);
}

/* `ends` has room for every doublet. */
static bool list_partners(const Ntuplets *self, Partners *partners, uint32_t *ends)
{
    const uint32_t *inner = self->doublets.inner;
    const uint32_t n_runs = sg_find_runs(inner, self->doublets.rows.count, ends);
    uint32_t repeated = 0;
    for (uint32_t run = 0, first = 0; run < n_runs; first = ends[run++]) {
        const uint32_t hit = inner[first];
        repeated |= partners[hit].end;
        partners[hit] = (Partners){first, ends[run], self->layers[layer_of(self, hit)]};
    }
    return !repeated;
}

/* A vector of indices. The padding behind a column is no index, so the last one is made up with 0.
 */
SG_INLINE const uint32_t *indices_at(const uint32_t *column, uint32_t row, uint32_t count,
                                     uint32_t *spare)
{
    if (__builtin_expect(count - row >= SG_LANES, true)) {
        return column + row;
    }
    memset(spare, 0, SG_LANES * sizeof *spare);
    return memcpy(spare, column + row, (count - row) * sizeof *spare);
}

static void measure_steps(const SgDoubletsIn doublets, const SpacePoint *points, float *dr,
                          float *dz)
{
    const uint32_t count = doublets.rows.count;
    for (uint32_t row = 0; row < count; row += SG_LANES) {
        uint32_t spare[SG_LANES];
        float inner_z[SG_LANES], inner_r[SG_LANES], outer_z[SG_LANES], outer_r[SG_LANES];
        sg_lanes_records(points, indices_at(doublets.inner, row, count, spare), NULL, NULL, inner_z,
                         inner_r);
        sg_lanes_records(points, indices_at(doublets.outer, row, count, spare), NULL, NULL, outer_z,
                         outer_r);
        SG_FOR_LANES (lane) {
            dr[row + lane] = outer_r[lane] - inner_r[lane];
            dz[row + lane] = outer_z[lane] - inner_z[lane];
        }
    }
}

enum { STRETCH = 256, MEETINGS_ROOM = STRETCH + 2 * SG_LANES };

/* Doublets, each with the partners that it has yet to meet. */
typedef struct {
    uint32_t doublet[MEETINGS_ROOM], first[MEETINGS_ROOM], end[MEETINGS_ROOM];
    float alignment2[MEETINGS_ROOM];
} Meetings;

/* Adds the lanes that have partners left at place `at`, and returns the place after them. */
SG_INLINE uint32_t add_meetings(Meetings *meetings, uint32_t at, uint32_t n_lanes,
                                const uint32_t *doublet, const uint32_t *first, const uint32_t *end,
                                const float *alignment2)
{
    int32_t has_partners[SG_LANES];
    SG_FOR_LANES (lane) {
        has_partners[lane] = SG_VERDICT((int32_t)(end[lane] - first[lane]) > 0);
    }
    const uint32_t mask = sg_lanes_mask(has_partners) & sg_lanes_within(n_lanes);
    sg_lanes_compress(meetings->doublet + at, doublet, mask);
    sg_lanes_compress(meetings->first + at, first, mask);
    sg_lanes_compress(meetings->end + at, end, mask);
    return at + sg_lanes_compress(meetings->alignment2 + at, alignment2, mask);
}

static bool reserve_connections(SgCall *call, Connections *found, uint32_t more)
{
    if (found->count + more <= found->capacity) {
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

/* Lists the pairs that align among each doublet's next vector of partners. */
SG_INLINE void test_alignment(const Meetings *meetings, uint32_t count, Connections *found)
{
    const float *dr = found->dr, *dz = found->dz;
    uint32_t masks[MEETINGS_ROOM], aligned[MEETINGS_ROOM];
#pragma GCC unroll 2
    for (size_t m = 0; m < count; m++) {
        const Step own = {dr[meetings->doublet[m]], dz[meetings->doublet[m]]};
        const size_t first = meetings->first[m];
        int32_t aligns[SG_LANES];
        SG_FOR_LANES (lane) {
            const Step partner = {dr[first + lane], dz[first + lane]};
            aligns[lane] = SG_VERDICT(steps_align(own, partner, meetings->alignment2[m]));
        }
        masks[m] = sg_lanes_mask(aligns);
    }
    uint32_t n_aligned = 0;
    for (uint32_t m = 0; m < count; m += SG_LANES) {
        uint32_t places[SG_LANES];
        int32_t has_pair[SG_LANES];
        SG_FOR_LANES (lane) {
            masks[m + lane] &= sg_lanes_within(meetings->end[m + lane] - meetings->first[m + lane]);
            has_pair[lane] = SG_VERDICT(masks[m + lane] != 0);
            places[lane] = m + (uint32_t)lane;
        }
        n_aligned += sg_lanes_compress(aligned + n_aligned, places,
                                       sg_lanes_mask(has_pair) & sg_lanes_within(count - m));
    }
    Connection *next = found->list + found->count;
    for (uint32_t a = 0; a < n_aligned; a++) {
        const uint32_t m = aligned[a];
        uint32_t mask = masks[m];
        do {
            *next++ = (Connection){meetings->doublet[m],
                                   meetings->first[m] + (uint32_t)__builtin_ctz(mask)};
            mask &= mask - 1;
        } while (mask);
    }
    found->count = (uint32_t)(next - found->list);
}

/* Keeps those of the connections from `first` on that pass the circle test. */
SG_INLINE void test_circles(const Ntuplets *self, Connections *found, uint32_t first)
{
    const uint32_t *inner = self->doublets.inner, *outer = self->doublets.outer;
    Connection *list = found->list;
    const uint32_t end = found->count;
    uint32_t count = first;
    for (; first < end; first += SG_LANES) {
        const uint32_t n_lanes = sg_minu(end - first, SG_LANES);
        uint32_t hits[3][SG_LANES];
        for (uint32_t lane = 0; lane < SG_LANES; lane++) {
            const Connection pair = list[first + sg_minu(lane, n_lanes - 1)];
            hits[0][lane] = inner[pair.from];
            hits[1][lane] = outer[pair.from];
            hits[2][lane] = outer[pair.to];
        }
        float x[3][SG_LANES], y[3][SG_LANES], middle_r[SG_LANES], tip_max[SG_LANES];
        sg_lanes_records(found->points, hits[0], x[0], y[0], NULL, NULL);
        sg_lanes_records(found->points, hits[1], x[1], y[1], NULL, middle_r);
        sg_lanes_records(found->points, hits[2], x[2], y[2], NULL, NULL);
        sg_lanes_records(found->partners, hits[0], NULL, NULL, NULL, tip_max);
        uint32_t passes[SG_LANES];
        SG_FOR_LANES (lane) {
            passes[lane] = circle_passes((SpacePoint){x[0][lane], y[0][lane]},
                                         (SpacePoint){x[1][lane], y[1][lane], 0, middle_r[lane]},
                                         (SpacePoint){x[2][lane], y[2][lane]}, self->curvature2_max,
                                         tip_max[lane]);
        }
        for (uint32_t lane = 0; lane < n_lanes; lane++) {
            list[count] = list[first + lane];
            count += passes[lane];
        }
    }
    found->count = count;
}

/* Returns how many of the doublets have further partners; those stay. */
static uint32_t hold_meetings(const Ntuplets *self, Meetings *meetings, uint32_t count,
                              Connections *found)
{
    const uint32_t n_before = found->count;
    test_alignment(meetings, count, found);
    test_circles(self, found, n_before);
    uint32_t n_staying = 0;
    for (uint32_t m = 0; m < count; m += SG_LANES) {
        uint32_t next[SG_LANES];
        SG_FOR_LANES (lane) {
            next[lane] = meetings->first[m + lane] + SG_LANES;
        }
        n_staying = add_meetings(meetings, n_staying, count - m, meetings->doublet + m, next,
                                 meetings->end + m, meetings->alignment2 + m);
    }
    return n_staying;
}

static SgStatus find_connections(const Ntuplets *self, SgCall *call, Connections *found)
{
    const SgDoubletsIn doublets = self->doublets;
    const uint32_t n_hits = self->hits.rows.count, n_doublets = doublets.rows.count;
    *found =
        (Connections){SG_SCRATCH(call, SpacePoint, n_hits), SG_SCRATCH(call, Partners, n_hits),
                      SG_SCRATCH(call, float, n_doublets), SG_SCRATCH(call, float, n_doublets)};
    uint32_t *ends = SG_SCRATCH(call, uint32_t, n_doublets);
    if (call->status != SG_OK || !reserve_connections(call, found, n_doublets / 4 + 1)) {
        return call->status;
    }
    describe_hits(self, found->points, found->partners);
    if (!list_partners(self, found->partners, ends)) {
        return sg_fail(call, DOUBLETS_SCATTERED);
    }
    measure_steps(doublets, found->points, found->dr, found->dz);
    Meetings meetings = {0};
    for (uint32_t row = 0, count = 0; row < n_doublets || count > 0;) {
        for (; row < n_doublets && count < STRETCH; row += SG_LANES) {
            uint32_t spare[SG_LANES], rows[SG_LANES], first[SG_LANES], end[SG_LANES];
            float alignment2[SG_LANES];
            sg_lanes_records(found->partners, indices_at(doublets.outer, row, n_doublets, spare),
                             first, end, alignment2, NULL);
            SG_FOR_LANES (lane) {
                rows[lane] = row + (uint32_t)lane;
            }
            count = add_meetings(&meetings, count, n_doublets - row, rows, first, end, alignment2);
        }
        if (!reserve_connections(call, found, count * SG_LANES)) {
            return call->status;
        }
        count = hold_meetings(self, &meetings, count, found);
    }
    return SG_OK;
}

#endif
