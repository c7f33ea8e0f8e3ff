#include "doublets.h"
#include "plugins/common/lanes.h"

typedef struct {
    float *z, *r, *azimuth, *size;
    uint32_t *hit;
    uint32_t *first_in_bin;
} SortedHits;

static bool sort_hits(const Doublets *self, SgCall *call, SortedHits *sorted)
{
    const SgHitsIn hits = self->hits;
    const uint32_t count = hits.rows.count, n_bins = count_bins(self);
    *sorted = (SortedHits){SG_SCRATCH(call, float, count),    SG_SCRATCH(call, float, count),
                           SG_SCRATCH(call, float, count),    SG_SCRATCH(call, float, count),
                           SG_SCRATCH(call, uint32_t, count), SG_SCRATCH(call, uint32_t, n_bins)};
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

/* Appends the window's hits that pass to `out`, which has room for all, and returns how many. */
SG_INLINE uint32_t search(const SortedHits *sorted, const LayerPair *pair, DoubletHit inner,
                          Window window, bool matches_size, uint32_t *out)
{
    uint32_t count = 0;
    inner.azimuth = window.inner_azimuth;
    for (uint32_t at = window.first; at < window.end; at += SG_LANES) {
        int32_t passes[SG_LANES];
        SG_FOR_LANES (lane) {
            passes[lane] = SG_VERDICT(
                doublet_passes(pair, inner, hit_at(sorted, at + lane)) &
                (!matches_size || size_matches_slope(pair, inner, hit_at(sorted, at + lane))));
        }
        const uint32_t mask = sg_lanes_mask(passes) & sg_lanes_within(window.end - at);
        count += sg_lanes_compress(out + count, sorted->hit + at, mask);
    }
    return count;
}

SG_INLINE bool search_pair(SgDoublets *doublets, SgCall *call, const SortedHits *sorted,
                           const LayerPair *given, DoubletHit inner)
{
    const LayerPair pair = *given;
    for (uint32_t part = 0; part < count_window_parts(&pair, inner.azimuth); part++) {
        const Window window = window_part(sorted->first_in_bin, &pair, inner.azimuth, part);
        if (!sg_reserve(call, &doublets->rows,
                        doublets->rows.count + (window.end - window.first))) {
            return false;
        }
        uint32_t *out = doublets->outer + doublets->rows.count;
        doublets->rows.count += has_size_match(&pair, inner)
                                    ? search(sorted, &pair, inner, window, true, out)
                                    : search(sorted, &pair, inner, window, false, out);
    }
    return true;
}

/* `active` has room for the layer's pairs. */
static bool search_layer(Doublets *self, SgCall *call, SortedHits sorted, uint32_t layer,
                         const LayerPair **active)
{
    const LayerPair *first_pair = self->layer_pairs + self->first_pair[layer];
    const LayerPair *end_pair = self->layer_pairs + self->first_pair[layer + 1];
    const uint32_t end = sorted.first_in_bin[(layer + 1) * LAYER_BINS];
    for (uint32_t at = sorted.first_in_bin[layer * LAYER_BINS]; at < end; at++) {
        const DoubletHit inner = hit_at(&sorted, at);
        /* Listing first turns a mispredicted branch for each pair into one for each hit. */
        uint32_t n_active = 0;
        for (const LayerPair *pair = first_pair; pair < end_pair; pair++) {
            active[n_active] = pair;
            n_active += inner_hit_passes(pair, inner);
        }
        uint32_t row = self->doublets.rows.count;
        for (uint32_t i = 0; i < n_active; i++) {
            if (!search_pair(&self->doublets, call, &sorted, active[i], inner)) {
                return false;
            }
        }
        const uint32_t hit = sorted.hit[at];
        for (uint32_t *out = self->doublets.inner; row < self->doublets.rows.count;
             row += SG_PADDING_ROWS) {
#pragma omp simd
            for (size_t k = 0; k < SG_PADDING_ROWS; k++) {
                out[row + k] = hit;
            }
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
