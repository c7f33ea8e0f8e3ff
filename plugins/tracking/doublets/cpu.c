/* A vector of inner hits takes the pairs of layers in turn, so that a pair's cuts stay in
 * registers. Neighbours in azimuth have nearly the same window, so they search it two together, a
 * vector of outer hits at a time. Each keeps a list of its own, which gives the output its order.
 */
#include "plugins/lib/lanes.h"
#include "plugins/tracking/doublets/sorted_hits.h"

/* For each lane, the outer hits found so far. */
typedef struct {
    uint32_t *first[SG_LANES], *end[SG_LANES];
} Lists;

/* Where a vector of inner hits has to search in one pair of layers. */
typedef struct {
    uint32_t first_bin[SG_LANES], end_bin[SG_LANES]; /* of the window's first part */
    int32_t searches[SG_LANES];                      /* the hit may begin this pair */
    int32_t wraps[SG_LANES];                         /* its window has a second part */
} Windows;

SG_INLINE void plan_window(const LayerPair *pair, const SortedHits *sorted, size_t first,
                           size_t lane, Windows *windows)
{
    const DoubletHit inner = hit_at(sorted, first + lane);
    /* A blank gets some valid window. */
    const float azimuth =
        sg_bits_float(sg_minu(sg_float_bits(inner.azimuth), sg_float_bits(AZIMUTH_TURN - 1)));
    windows->searches[lane] = SG_VERDICT(inner_hit_passes(pair, inner));
    windows->wraps[lane] = SG_VERDICT(window_wraps(pair, azimuth));
    windows->first_bin[lane] = window_first_bin(pair, azimuth);
    windows->end_bin[lane] = window_end_bin(pair, azimuth);
}

/* A bit for each of the outer hits from `at` on that makes a doublet. */
SG_INLINE uint32_t passing_lanes(const SortedHits *sorted, const LayerPair *pair,
                                 uint32_t size_cuts, DoubletHit inner, size_t at)
{
    int32_t passes[SG_LANES];
    SG_FOR_LANES (lane) {
        passes[lane] = SG_VERDICT(is_doublet(pair, size_cuts, inner, hit_at(sorted, at + lane)));
    }
    return sg_lanes_mask(passes);
}

/* An inner hit, and the end of its list. */
typedef struct {
    DoubletHit hit;
    uint32_t **end;
} Inner;

/* Lists the outer hits from `at` to `end` that pass with `a`, and those that pass with `b`. If the
 * two are the same hit, both write the same rows. */
SG_INLINE void search(const SortedHits *sorted, const LayerPair *pair, uint32_t size_cuts, Inner a,
                      Inner b, size_t at, size_t end)
{
    uint32_t *end_a = *a.end, *end_b = *b.end;
    do {
        const uint32_t with_a = passing_lanes(sorted, pair, size_cuts, a.hit, at);
        const uint32_t with_b = passing_lanes(sorted, pair, size_cuts, b.hit, at);
        uint32_t hits[SG_LANES];
        SG_FOR_LANES (lane) {
            hits[lane] = sorted->hit[at + lane];
        }
        end_a += sg_lanes_compress(end_a, hits, with_a);
        end_b += sg_lanes_compress(end_b, hits, with_b);
        at += SG_LANES;
    } while (at < end);
    *a.end = end_a;
    *b.end = end_b;
}

__attribute__((noinline)) static void search_second_parts(const SortedHits *sorted,
                                                          const LayerPair *pair, size_t first,
                                                          uint32_t lanes, Lists *lists)
{
    const LayerPair cuts = *pair;
    for (; lanes; lanes &= lanes - 1) {
        const size_t lane = (size_t)__builtin_ctz(lanes);
        Inner inner = {hit_at(sorted, first + lane), &lists->end[lane]};
        const Window window = window_part(sorted->first_in_bin, &cuts, inner.hit.azimuth, 1);
        inner.hit.azimuth = window.inner_azimuth;
        search(sorted, &cuts, CUT_ALL_SIZES, inner, inner, window.first,
               sg_minu(window.end, layer_end(sorted, cuts.outer_layer)));
    }
}

/* Adds to the lists of the inner hits from `first` on. */
SG_INLINE void search_pair(const SortedHits *all, const LayerPair *pair, uint32_t size_cuts,
                           size_t first, Lists *lists)
{
    const SortedHits sorted = *all;
    const LayerPair cuts = *pair;
    Windows windows;
    SG_FOR_LANES (lane) {
        plan_window(&cuts, &sorted, first, lane, &windows);
    }
    const uint32_t searching = sg_lanes_mask(windows.searches);
    const uint32_t wrapping = sg_lanes_mask(windows.wraps) & searching;
    uint32_t firsts[SG_LANES], ends[SG_LANES];
    sg_lanes_gather(firsts, sorted.first_in_bin, windows.first_bin, sizeof(uint32_t));
    sg_lanes_gather(ends, sorted.first_in_bin, windows.end_bin, sizeof(uint32_t));
    /* The last bin ends behind the blanks, from where a search would run into the next layer. */
    const uint32_t end = layer_end(&sorted, cuts.outer_layer);
    SG_FOR_LANES (lane) {
        ends[lane] = sg_minu(ends[lane], end);
    }
    for (uint32_t lanes = searching; lanes; lanes &= lanes - 1) {
        const size_t a = (size_t)__builtin_ctz(lanes);
        lanes &= lanes - 1;
        const size_t b = lanes ? (size_t)__builtin_ctz(lanes) : a;
        /* Opaque, or the limits pass through vector registers, which delays every search. */
        search(&sorted, &cuts, size_cuts, (Inner){hit_at(&sorted, first + a), &lists->end[a]},
               (Inner){hit_at(&sorted, first + b), &lists->end[b]},
               sg_minu(SG_OPAQUE(firsts[a]), firsts[b]), sg_maxu(SG_OPAQUE(ends[a]), ends[b]));
    }
    if (wrapping) {
        search_second_parts(all, pair, first, wrapping, lists);
    }
}

/* The usual choices of cuts on size each have a loop of their own, without the other cuts. */
__attribute__((noinline)) static void
search_with_own_cuts(const SortedHits *sorted, const LayerPair *pair, size_t first, Lists *lists)
{
    if (pair->size_cuts == (CUT_INNER_SIZE | CUT_OUTER_SIZE)) {
        search_pair(sorted, pair, CUT_INNER_SIZE | CUT_OUTER_SIZE, first, lists);
    } else if (pair->size_cuts == 0) {
        search_pair(sorted, pair, 0, first, lists);
    } else if (pair->size_cuts == CUT_INNER_SIZE) {
        search_pair(sorted, pair, CUT_INNER_SIZE, first, lists);
    } else if (pair->size_cuts == CUT_SIZE_DIFFERENCE) {
        search_pair(sorted, pair, CUT_SIZE_DIFFERENCE, first, lists);
    } else {
        search_pair(sorted, pair, CUT_ALL_SIZES, first, lists);
    }
}

/* Moves the lists to the output, and leaves them empty. On false, return call->status. */
SG_INLINE bool write_lists(SgCall *call, const uint32_t *inner_hits, Lists *lists,
                           SgDoublets *doublets)
{
    enum { STEP = 16 }; /* rows copied at once, which few lists exceed */
    size_t row = doublets->rows.count, n_found = 0;
    for (size_t lane = 0; lane < SG_LANES; lane++) {
        n_found += (size_t)(lists->end[lane] - lists->first[lane]);
    }
    if (!sg_reserve(call, &doublets->rows, row + n_found + STEP)) {
        return false;
    }
    uint32_t *inner = doublets->inner, *outer = doublets->outer;
    for (size_t lane = 0; lane < SG_LANES; lane++) {
        const uint32_t hit = inner_hits[lane], *list = lists->first[lane];
        const size_t length = (size_t)(lists->end[lane] - list);
        size_t done = 0;
        do {
#pragma omp simd
            for (size_t k = 0; k < STEP; k++) {
                inner[row + done + k] = hit;
                outer[row + done + k] = list[done + k];
            }
            done += STEP;
        } while (done < length);
        row += length;
    }
    memcpy(lists->end, lists->first, sizeof lists->end);
    doublets->rows.count = (uint32_t)row;
    return true;
}

/* On false, return call->status. */
static bool search_layer(Doublets *self, SgCall *call, const SortedHits *sorted, uint32_t layer,
                         Lists *lists)
{
    const uint32_t first_pair = self->first_pair[layer], end_pair = self->first_pair[layer + 1];
    const size_t end = first_pair < end_pair ? layer_end(sorted, layer) : 0;
    for (size_t first = sorted->first_in_bin[layer * LAYER_BINS]; first < end; first += SG_LANES) {
        for (uint32_t pair = first_pair; pair < end_pair; pair++) {
            search_with_own_cuts(sorted, &self->layer_pairs[pair], first, lists);
        }
        if (!write_lists(call, sorted->hit + first, lists, &self->doublets)) {
            return false;
        }
    }
    return true;
}

SG_VECTOR_METHOD(doublets_cpu)
{
    enum { USUAL_DOUBLETS_PER_HIT = 10 };
    Doublets *self = module;
    const uint32_t n_hits = self->hits.rows.count;
    if (sg_is_bound(self->mask.rows) && self->mask.rows.count != n_hits) {
        return sg_fail(call, MASK_MISMATCH);
    }
    if (n_hits > MAX_HITS) {
        return sg_fail(call, TOO_MANY_HITS);
    }
    /* No hit has more doublets than there are hits. The lists begin in different cache sets. */
    const size_t room = ((size_t)n_hits / 1024 + 1) * 1024 + 48;
    uint32_t *memory = SG_SCRATCH(call, uint32_t, SG_LANES * room);
    SortedHits sorted;
    if (!sort_hits(self, call, &sorted) ||
        !sg_reserve(call, &self->doublets.rows, (uint64_t)USUAL_DOUBLETS_PER_HIT * n_hits)) {
        return call->status;
    }
    Lists lists;
    for (size_t lane = 0; lane < SG_LANES; lane++) {
        lists.first[lane] = lists.end[lane] = memory + lane * room;
    }
    for (uint32_t layer = 0; layer < self->n_layers; layer++) {
        if (!search_layer(self, call, &sorted, layer, &lists)) {
            return call->status;
        }
    }
    return SG_OK;
}
