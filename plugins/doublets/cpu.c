#include "doublets.h"
#include "plugins/common/lanes.h"

/* Each layer ends with a vector of blanks, which pass no cut. So a search may run past its window:
 * whatever lies there is either a blank or too far in azimuth. */
typedef struct {
    float *z, *r, *azimuth, *size;
    uint32_t *hit;
    uint32_t *first_in_bin;
} SortedHits;

static bool sort_hits(const Doublets *self, SgCall *call, SortedHits *sorted)
{
    const SgHitsIn hits = self->hits;
    const uint32_t count = hits.rows.count, n_bins = count_bins(self);
    const size_t room = count + (size_t)self->n_layers * SG_LANES;
    *sorted = (SortedHits){SG_SCRATCH(call, float, room),    SG_SCRATCH(call, float, room),
                           SG_SCRATCH(call, float, room),    SG_SCRATCH(call, float, room),
                           SG_SCRATCH(call, uint32_t, room), SG_SCRATCH(call, uint32_t, n_bins)};
    float *r = SG_SCRATCH(call, float, count);
    float *azimuth = SG_SCRATCH(call, float, count);
    float *size = SG_SCRATCH(call, float, count);
    uint32_t *bins = SG_SCRATCH(call, uint32_t, count);
    if (call->status != SG_OK) {
        return false;
    }
#pragma omp simd
    for (size_t hit = 0; hit < count; hit++) {
        const DoubletHit own = doublet_hit(hits.x[hit], hits.y[hit], 0, hits.size_y[hit]);
        r[hit] = own.r;
        azimuth[hit] = own.azimuth;
        size[hit] = own.size;
    }
    uint32_t *place = memset(sorted->first_in_bin, 0, n_bins * sizeof *place);
    for (uint32_t hit = 0; hit < count; hit++) {
        bins[hit] = bin_of(self, hit, azimuth[hit]);
        place[bins[hit]]++;
    }
    for (uint32_t bin = 0, end = 0; bin < n_bins; bin++) {
        place[bin] = end += place[bin];
        if (bin % LAYER_BINS == LAYER_BINS - 1) {
            SG_FOR_LANES (lane) {
                sorted->z[end + lane] = sorted->r[end + lane] = NAN;
                sorted->azimuth[end + lane] = sorted->size[end + lane] = NAN;
            }
            end += SG_LANES;
        }
    }
    for (uint32_t hit = 0; hit < count; hit++) {
        const uint32_t at = --place[bins[hit]];
        sorted->z[at] = hits.z[hit];
        sorted->r[at] = r[hit];
        sorted->azimuth[at] = azimuth[hit];
        sorted->size[at] = size[hit];
        sorted->hit[at] = hit;
    }
    return true;
}

SG_INLINE DoubletHit hit_at(const SortedHits *sorted, size_t at)
{
    return (DoubletHit){sorted->z[at], sorted->r[at], sorted->azimuth[at], sorted->size[at]};
}

/* Appends the window's hits that pass at `out`, which has room for all, and returns their end. */
SG_INLINE uint32_t *search(const SortedHits *sorted, const LayerPair *restrict pair,
                           DoubletHit inner, Window window, bool matches_size, uint32_t *out)
{
    const LayerPair cuts = *pair;
    inner.azimuth = window.inner_azimuth;
    for (size_t at = window.first; at < window.end; at += SG_LANES) {
        int32_t passes[SG_LANES];
        SG_FOR_LANES (lane) {
            const DoubletHit outer = hit_at(sorted, at + lane);
            passes[lane] = SG_VERDICT(doublet_passes(&cuts, inner, outer) &
                                      (!matches_size || size_matches_slope(&cuts, inner, outer)));
        }
        out += sg_lanes_compress(out, sorted->hit + at, sg_lanes_mask(passes));
    }
    return out;
}

/* Lists the pairs that the inner hit may begin, and returns their end. Listing first turns a
 * mispredicted branch for each pair into one for each hit. */
SG_INLINE const LayerPair **list_pairs(const LayerPair *pair, const LayerPair *end,
                                       DoubletHit inner, const LayerPair **active)
{
    for (; pair < end; pair++) {
        *active = pair;
        active += inner_hit_passes(pair, inner);
    }
    return active;
}

SG_INLINE uint32_t *search_pair(const SortedHits *sorted, const LayerPair *pair, DoubletHit inner,
                                uint32_t *out)
{
    /* The last bin ends behind the blanks, from where a search would run into the next layer. */
    const uint32_t end = sorted->first_in_bin[(pair->outer_layer + 1) * LAYER_BINS] - SG_LANES;
    for (uint32_t part = 0;; part++) {
        Window window = window_part(sorted->first_in_bin, pair, inner.azimuth, part);
        window.end = sg_minu(window.end, end);
        out = has_size_match(pair, inner) ? search(sorted, pair, inner, window, true, out)
                                          : search(sorted, pair, inner, window, false, out);
        if (__builtin_expect(part + 1 == count_window_parts(pair, inner.azimuth), true)) {
            return out;
        }
    }
}

/* `active` has room for the layer's pairs. */
static bool search_layer(Doublets *self, SgCall *call, const SortedHits sorted, uint32_t layer,
                         const LayerPair **active)
{
    const LayerPair *first_pair = self->layer_pairs + self->first_pair[layer];
    const LayerPair *end_pair = self->layer_pairs + self->first_pair[layer + 1];
    const uint32_t end = sorted.first_in_bin[(layer + 1) * LAYER_BINS] - SG_LANES;
    SgDoublets *doublets = &self->doublets;
    for (uint32_t at = sorted.first_in_bin[layer * LAYER_BINS]; at < end; at++) {
        /* No hit has more doublets than there are hits. */
        const uint32_t first = doublets->rows.count;
        if (!sg_reserve(call, &doublets->rows, (uint64_t)first + self->hits.rows.count)) {
            return false;
        }
        const DoubletHit inner = hit_at(&sorted, at);
        const LayerPair **end_active = list_pairs(first_pair, end_pair, inner, active);
        uint32_t *out = doublets->outer + first;
        for (const LayerPair **pair = active; pair < end_active; pair++) {
            out = search_pair(&sorted, *pair, inner, out);
        }
        const size_t count = doublets->rows.count = (uint32_t)(out - doublets->outer);
        uint32_t *inners = doublets->inner;
        const uint32_t hit = sorted.hit[at];
        size_t row = first;
        do {
#pragma omp simd
            for (size_t k = 0; k < SG_PADDING_ROWS; k++) {
                inners[row + k] = hit;
            }
            row += SG_PADDING_ROWS;
        } while (row < count);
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
    const LayerPair **active = SG_SCRATCH(call, const LayerPair *, self->pairs.count);
    SortedHits sorted;
    if (!sort_hits(self, call, &sorted) ||
        !sg_reserve(call, &self->doublets.rows, (uint64_t)USUAL_DOUBLETS_PER_HIT * n_hits)) {
        return call->status;
    }
    for (uint32_t layer = 0; layer < self->n_layers; layer++) {
        if (self->first_pair[layer] < self->first_pair[layer + 1] &&
            !search_layer(self, call, sorted, layer, active)) {
            return call->status;
        }
    }
    return SG_OK;
}
