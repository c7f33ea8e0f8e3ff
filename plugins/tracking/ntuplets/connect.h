/* Finds the connections between doublets on the CPU.
 *
 * A doublet's partners are the doublets that begin where it ends. Only about 2 % of them align with
 * it, so the work is done in three steps, each a loop without branches over what the last one left:
 *
 * 1. Compare each doublet's range of slopes with those of its partners.
 * 2. Make a candidate of each pair whose ranges overlap.
 * 3. Apply the cuts to the candidates. */
#ifndef PLUGINS_TRACKING_NTUPLETS_CONNECT_H
#define PLUGINS_TRACKING_NTUPLETS_CONNECT_H

#include "plugins/tracking/ntuplets/partners.h"

/* So many doublets go through the steps together, which keeps the lists in the fastest cache. */
enum { BLOCK = 512, LIST_ROOM = BLOCK + SG_LANES };

/* Doublets with partners that they have not been compared with yet: from `first` to `end`. */
typedef struct {
    uint32_t doublet[LIST_ROOM], first[LIST_ROOM], end[LIST_ROOM];
    uint32_t probe[LIST_ROOM];
    uint32_t count;
} Comparisons;

/* Doublets with a bit in `mask` for each partner from `first` on whose range overlaps. */
typedef struct {
    uint32_t doublet[LIST_ROOM], first[LIST_ROOM], mask[LIST_ROOM];
    uint32_t count;
} Matches;

/* Pairs of doublets. The first `count` are connections, and candidates follow up to `end`. */
typedef struct {
    uint32_t *from, *to;
    uint32_t count, end, capacity;
} Connections;

/* On false, return call->status. */
static bool reserve_candidates(SgCall *call, Connections *list, uint32_t more)
{
    const uint64_t needed = (uint64_t)list->end + more + SG_LANES;
    if (needed <= list->capacity) {
        return true;
    }
    const size_t capacity = needed > INT32_MAX ? SIZE_MAX : needed + list->end;
    uint32_t *from = SG_SCRATCH(call, uint32_t, capacity),
             *to = SG_SCRATCH(call, uint32_t, capacity);
    if (call->status != SG_OK) {
        return false;
    }
    if (list->end > 0) {
        memcpy(from, list->from, list->end * sizeof *from);
        memcpy(to, list->to, list->end * sizeof *to);
    }
    *list = (Connections){from, to, list->count, list->end, (uint32_t)capacity};
    return true;
}

/* Puts the lanes of `mask` at `at` in the list, and returns the next place. */
SG_INLINE size_t put_comparisons(Comparisons *list, size_t at, uint32_t mask,
                                 const uint32_t *doublet, const uint32_t *first,
                                 const uint32_t *end, const uint32_t *probe)
{
    sg_lanes_compress(list->doublet + at, doublet, mask);
    sg_lanes_compress(list->first + at, first, mask);
    sg_lanes_compress(list->end + at, end, mask);
    return at + sg_lanes_compress(list->probe + at, probe, mask);
}

SG_INLINE size_t put_matches(Matches *list, size_t at, uint32_t lanes, const uint32_t *doublet,
                             const uint32_t *first, const uint32_t *mask)
{
    sg_lanes_compress(list->doublet + at, doublet, lanes);
    sg_lanes_compress(list->first + at, first, lanes);
    return at + sg_lanes_compress(list->mask + at, mask, lanes);
}

/* Lists those of the doublets from `row` to `end` that have partners. */
__attribute__((noinline)) static void list_comparisons(const Event event, const uint32_t *outer,
                                                       size_t row, size_t end, Comparisons *list)
{
    size_t count = 0;
    for (; row < end; row += SG_LANES) {
        uint32_t padded[SG_LANES], doublet[SG_LANES], first[SG_LANES], ends[SG_LANES];
        uint32_t probe[SG_LANES];
        int32_t has_partners[SG_LANES];
        const uint32_t *hits =
            row + SG_LANES <= end ? outer + row : pad_indices(padded, outer + row, end - row);
        sg_lanes_pairs(event.partners, hits, first, ends);
        SG_FOR_LANES (lane) {
            doublet[lane] = (uint32_t)row + (uint32_t)lane;
            probe[lane] = range_probe(event.ranges[row + lane]);
            has_partners[lane] = SG_VERDICT(ends[lane] != 0);
        }
        const uint32_t mask = sg_lanes_mask(has_partners) & sg_lanes_within((uint32_t)(end - row));
        count = put_comparisons(list, count, mask, doublet, first, ends, probe);
    }
    list->count = (uint32_t)count;
}

/* Step 1, for the next RANGES_AT_ONCE partners. Doublets that have no more leave the list. */
__attribute__((noinline)) static void
compare_slopes(const SlopeRange *ranges, Comparisons *restrict list, Matches *restrict matches)
{
    const uint32_t count = list->count;
    uint16_t overlaps[LIST_ROOM];
#pragma GCC unroll 4
    for (size_t k = 0; k < count; k++) {
        overlaps[k] = ranges_overlap(ranges + list->first[k], list->probe[k]);
    }
    size_t n_matches = 0, n_left = 0;
    for (size_t k = 0; k < count; k += SG_LANES) {
        uint32_t mask[SG_LANES], next[SG_LANES];
        int32_t bits[SG_LANES], has_match[SG_LANES], has_more[SG_LANES];
        sg_lanes_widen(bits, overlaps + k);
        SG_FOR_LANES (lane) {
            const uint32_t n_partners = list->end[k + lane] - list->first[k + lane];
            mask[lane] =
                (uint32_t)bits[lane] & ~(UINT32_MAX << sg_minu(n_partners, RANGES_AT_ONCE));
            next[lane] = list->first[k + lane] + RANGES_AT_ONCE;
            has_match[lane] = SG_VERDICT(mask[lane] != 0);
            has_more[lane] = SG_VERDICT(n_partners > RANGES_AT_ONCE);
        }
        const uint32_t within = sg_lanes_within(count - (uint32_t)k);
        n_matches = put_matches(matches, n_matches, sg_lanes_mask(has_match) & within,
                                list->doublet + k, list->first + k, mask);
        n_left = put_comparisons(list, n_left, sg_lanes_mask(has_more) & within, list->doublet + k,
                                 next, list->end + k, list->probe + k);
    }
    matches->count = (uint32_t)n_matches;
    list->count = (uint32_t)n_left;
}

/* Step 2, for the lowest bit of each match. Matches that have no other leave the list. */
SG_INLINE void take_candidates(Matches *restrict matches, Connections *list)
{
    const uint32_t count = matches->count;
    uint32_t *restrict from = list->from + list->end, *restrict to = list->to + list->end;
    size_t n_left = 0;
    for (size_t k = 0; k < count; k += SG_LANES) {
        uint32_t others[SG_LANES];
        int32_t has_others[SG_LANES];
        SG_FOR_LANES (lane) {
            const uint32_t mask = matches->mask[k + lane];
            others[lane] = mask & (mask - 1);
            has_others[lane] = SG_VERDICT(others[lane] != 0);
            /* As a float, a single bit has its position as the exponent. */
            const uint32_t bit = (sg_float_bits((float)(int32_t)(mask ^ others[lane])) >> 23) - 127;
            from[k + lane] = matches->doublet[k + lane];
            to[k + lane] = matches->first[k + lane] + bit;
        }
        n_left = put_matches(matches, n_left,
                             sg_lanes_mask(has_others) & sg_lanes_within(count - (uint32_t)k),
                             matches->doublet + k, matches->first + k, others);
    }
    list->end += count;
    matches->count = (uint32_t)n_left;
}

/* A vector of candidates: their three hits, and the cuts for their layers. */
typedef struct {
    float x[3][SG_LANES], y[3][SG_LANES], z[3][SG_LANES], r[3][SG_LANES];
    float alignment[2][SG_LANES], tip_max[2][SG_LANES], combined_max[2][SG_LANES]; /* by doublet */
} TripletLanes;

SG_INLINE SpacePoint point_in(const TripletLanes *triplets, int hit, size_t lane)
{
    return (SpacePoint){triplets->x[hit][lane], triplets->y[hit][lane], triplets->z[hit][lane],
                        triplets->r[hit][lane]};
}

SG_INLINE ConnectionCuts cuts_in(const TripletLanes *triplets, int doublet, size_t lane)
{
    return (ConnectionCuts){triplets->alignment[doublet][lane], triplets->tip_max[doublet][lane],
                            triplets->combined_max[doublet][lane]};
}

SG_INLINE bool lane_connects(const TripletLanes *triplets, size_t lane, float curvature2_max)
{
    return hits_connect(
        point_in(triplets, 0, lane), point_in(triplets, 1, lane), point_in(triplets, 2, lane),
        tighter_of(cuts_in(triplets, 0, lane), cuts_in(triplets, 1, lane)), curvature2_max);
}

/* Step 3: the candidates that pass become connections. */
__attribute__((noinline)) static void test_candidates(const Ntuplets *self, const Event event,
                                                      Connections *list)
{
    const uint32_t *inner = self->doublets.inner, *outer = self->doublets.outer;
    uint32_t *from = list->from, *to = list->to;
    const size_t end = list->end;
    size_t count = list->count;
    memset(from + end, 0, SG_LANES * sizeof *from);
    memset(to + end, 0, SG_LANES * sizeof *to);
    for (size_t first = count; first < end; first += SG_LANES) {
        uint32_t hits[3][SG_LANES], cuts[2][SG_LANES];
#pragma GCC unroll 1
        for (size_t lane = 0; lane < SG_LANES; lane++) {
            const uint32_t a = hits[0][lane] = SG_OPAQUE(inner[from[first + lane]]);
            const uint32_t b = hits[1][lane] = outer[from[first + lane]];
            const uint32_t c = hits[2][lane] = outer[to[first + lane]];
            cuts[0][lane] = cuts_index(self, event.layers[a], event.layers[b], AS_FIRST);
            cuts[1][lane] = cuts_index(self, event.layers[b], event.layers[c], AS_SECOND);
        }
        TripletLanes triplets;
        for (int k = 0; k < 3; k++) {
            sg_lanes_records(event.points, hits[k], triplets.x[k], triplets.y[k], triplets.z[k],
                             triplets.r[k]);
        }
        for (int k = 0; k < 2; k++) {
            sg_lanes_records(self->cuts, cuts[k], triplets.alignment[k], triplets.tip_max[k],
                             triplets.combined_max[k], NULL);
        }
        int32_t connects[SG_LANES];
        SG_FOR_LANES (lane) {
            connects[lane] = SG_VERDICT(lane_connects(&triplets, lane, self->curvature2_max));
        }
        const uint32_t mask = sg_lanes_mask(connects) & sg_lanes_within((uint32_t)(end - first));
        sg_lanes_compress(from + count, from + first, mask);
        count += sg_lanes_compress(to + count, to + first, mask);
    }
    list->count = list->end = (uint32_t)count;
}

/* A doublet's connections come in the order of their rows. */
static SgStatus find_connections(const Ntuplets *self, SgCall *call, const Event event,
                                 Connections *list)
{
    const uint32_t n_doublets = self->doublets.rows.count;
    *list = (Connections){0};
    if (!reserve_candidates(call, list, n_doublets / 8 + 4 * BLOCK)) {
        return call->status;
    }
    Comparisons comparisons = {0};
    Matches matches = {0};
    for (uint32_t row = 0; row < n_doublets; row += BLOCK) {
        list_comparisons(event, self->doublets.outer, row, sg_minu(row + BLOCK, n_doublets),
                         &comparisons);
        while (comparisons.count > 0) {
            compare_slopes(event.ranges, &comparisons, &matches);
            while (matches.count > 0) {
                if (!reserve_candidates(call, list, matches.count)) {
                    return call->status;
                }
                take_candidates(&matches, list);
            }
            if (list->end - list->count >= BLOCK) {
                test_candidates(self, event, list);
            }
        }
    }
    test_candidates(self, event, list);
    return SG_OK;
}

#endif
