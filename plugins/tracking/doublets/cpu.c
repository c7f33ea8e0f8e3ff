/* A vector of inner hits finds its windows in every pair of layers together. Each hit then searches
 * its own, a vector of outer hits at a time. */
#include "plugins/lib/lanes.h"
#include "plugins/tracking/doublets/sorted_hits.h"

/* What a vector of inner hits has to search in one pair of layers. */
typedef struct {
    uint32_t first[SG_LANES], end[SG_LANES]; /* of the window's first part */
    const LayerPair *cuts;
    uint32_t searching; /* a bit for each lane whose hit may begin this pair */
    uint32_t wrapping;  /* and for each whose window has a second part */
} Windows;

SG_INLINE void plan_lane(const SortedHits *sorted, const LayerPair *pair, size_t at,
                         int32_t *searches, int32_t *wraps, uint32_t *first_bin, uint32_t *end_bin)
{
    const DoubletHit inner = hit_at(sorted, at);
    /* A blank gets some valid window. */
    const float azimuth =
        sg_bits_float(sg_minu(sg_float_bits(inner.azimuth), sg_float_bits(AZIMUTH_TURN - 1)));
    *searches = SG_VERDICT(inner_hit_passes(pair, inner));
    *wraps = SG_VERDICT(window_wraps(pair, azimuth));
    *first_bin = window_first_bin(pair, azimuth);
    *end_bin = window_end_bin(pair, azimuth);
}

SG_INLINE void plan_windows(const SortedHits *sorted, size_t first, Windows *restrict windows)
{
    const LayerPair pair = *windows->cuts;
    int32_t searches[SG_LANES], wraps[SG_LANES];
    uint32_t first_bins[SG_LANES], end_bins[SG_LANES];
    SG_FOR_LANES (lane) {
        plan_lane(sorted, &pair, first + lane, &searches[lane], &wraps[lane], &first_bins[lane],
                  &end_bins[lane]);
    }
    windows->searching = sg_lanes_mask(searches);
    windows->wrapping = sg_lanes_mask(wraps) & windows->searching;
    sg_lanes_gather(windows->first, sorted->first_in_bin, first_bins, sizeof(uint32_t));
    sg_lanes_gather(windows->end, sorted->first_in_bin, end_bins, sizeof(uint32_t));
    /* The last bin ends behind the blanks, from where a search would run into the next layer. */
    const uint32_t end = layer_end(sorted, pair.outer_layer);
    SG_FOR_LANES (lane) {
        windows->end[lane] = sg_minu(windows->end[lane], end);
    }
}

/* Appends the hits from `at` to `end` that pass at `out`, and returns their end. */
SG_INLINE uint32_t *search(const SortedHits *sorted, const LayerPair *restrict pair,
                           DoubletHit inner, size_t at, size_t end, uint32_t size_cuts,
                           uint32_t *out)
{
    const LayerPair cuts = *SG_OPAQUE(pair);
    do {
        int32_t passes[SG_LANES];
        SG_FOR_LANES (lane) {
            passes[lane] =
                SG_VERDICT(is_doublet(&cuts, size_cuts, inner, hit_at(sorted, at + lane)));
        }
        out += sg_lanes_compress(out, sorted->hit + at, sg_lanes_mask(passes));
        at += SG_LANES;
    } while (at < end);
    return out;
}

/* The usual choices of cuts on size each have a loop of their own, without the other cuts. */
SG_INLINE uint32_t *search_with_own_cuts(const SortedHits *sorted, const LayerPair *pair,
                                         DoubletHit inner, size_t at, size_t end, uint32_t *out)
{
    const uint32_t cuts = pair->size_cuts, both_sizes = CUT_INNER_SIZE | CUT_OUTER_SIZE;
    return cuts == both_sizes       ? search(sorted, pair, inner, at, end, both_sizes, out)
           : cuts == 0              ? search(sorted, pair, inner, at, end, 0, out)
           : cuts == CUT_INNER_SIZE ? search(sorted, pair, inner, at, end, CUT_INNER_SIZE, out)
           : cuts == CUT_SIZE_DIFFERENCE
               ? search(sorted, pair, inner, at, end, CUT_SIZE_DIFFERENCE, out)
               : search(sorted, pair, inner, at, end, CUT_ALL_SIZES, out);
}

__attribute__((noinline)) static uint32_t *
search_second_part(const SortedHits *sorted, const LayerPair *pair, size_t at, uint32_t *out)
{
    DoubletHit inner = hit_at(sorted, at);
    const Window window = window_part(sorted->first_in_bin, pair, inner.azimuth, 1);
    inner.azimuth = window.inner_azimuth;
    return search_with_own_cuts(sorted, pair, inner, window.first,
                                sg_minu(window.end, layer_end(sorted, pair->outer_layer)), out);
}

/* Appends the doublets of inner hit `at`, which is `lane` of the windows, from `row` on. Returns
 * their end. */
SG_INLINE size_t search_hit(const SortedHits *sorted, const Windows *windows, const Windows *last,
                            size_t at, size_t lane, bool may_wrap, const SgDoublets *doublets,
                            size_t row)
{
    const DoubletHit inner = hit_at(sorted, at);
    uint32_t *out = doublets->outer + row;
    for (; windows < last; windows++) {
        if (windows->searching >> lane & 1) {
            const size_t first = windows->first[lane], end = windows->end[lane];
            out = search_with_own_cuts(sorted, windows->cuts, inner, first, end, out);
            if (may_wrap && windows->wrapping >> lane & 1) {
                out = search_second_part(sorted, windows->cuts, at, out);
            }
        }
    }
    const size_t end = (size_t)(out - doublets->outer);
    uint32_t *inners = doublets->inner;
    const uint32_t hit = sorted->hit[at];
    do {
#pragma omp simd
        for (size_t k = 0; k < 2 * SG_PADDING_ROWS; k++) {
            inners[row + k] = hit;
        }
        row += 2 * SG_PADDING_ROWS;
    } while (row < end);
    return end;
}

/* `windows` has room for the layer's pairs. On false, return call->status. */
__attribute__((noinline)) static bool search_layer(Doublets *self, SgCall *call,
                                                   const SortedHits sorted, uint32_t layer,
                                                   Windows *windows)
{
    Windows *last = windows;
    for (uint32_t pair = self->first_pair[layer]; pair < self->first_pair[layer + 1]; pair++) {
        (last++)->cuts = &self->layer_pairs[pair];
    }
    SgDoublets *doublets = &self->doublets;
    const size_t end = last > windows ? layer_end(&sorted, layer) : 0;
    for (size_t first = sorted.first_in_bin[layer * LAYER_BINS]; first < end; first += SG_LANES) {
        uint32_t searching = 0, wrapping = 0;
        for (Windows *own = windows; own < last; own++) {
            plan_windows(&sorted, first, own);
            searching |= own->searching;
            wrapping |= own->wrapping;
        }
        /* No hit has more doublets than there are hits. */
        const uint64_t room = SG_LANES * (uint64_t)self->hits.rows.count + 2 * SG_PADDING_ROWS;
        if (!sg_reserve(call, &doublets->rows, doublets->rows.count + room)) {
            return false;
        }
        const SgDoublets out = *doublets;
        size_t row = out.rows.count;
        for (; searching; searching &= searching - 1) {
            const size_t lane = (size_t)__builtin_ctz(searching);
            row = __builtin_expect(wrapping, 0)
                      ? search_hit(&sorted, windows, last, first + lane, lane, true, &out, row)
                      : search_hit(&sorted, windows, last, first + lane, lane, false, &out, row);
        }
        doublets->rows.count = (uint32_t)row;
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
    Windows *windows = SG_SCRATCH(call, Windows, self->pairs.count);
    SortedHits sorted;
    if (!sort_hits(self, call, &sorted) ||
        !sg_reserve(call, &self->doublets.rows,
                    (uint64_t)(USUAL_DOUBLETS_PER_HIT + SG_LANES) * n_hits)) {
        return call->status;
    }
    for (uint32_t layer = 0; layer < self->n_layers; layer++) {
        if (!search_layer(self, call, sorted, layer, windows)) {
            return call->status;
        }
    }
    return SG_OK;
}
