/* The CPU's sort of an event's hits by layer and azimuth. */
#ifndef PLUGINS_TRACKING_DOUBLETS_SORTED_HITS_H
#define PLUGINS_TRACKING_DOUBLETS_SORTED_HITS_H

#include "plugins/lib/vector.h"
#include "plugins/tracking/doublets/doublets.h"

/* Each layer ends with a vector of blanks, which pass no cut. So a search may run past its window:
 * whatever lies there is either a blank or too far in azimuth. */
typedef struct {
    float *z, *r, *azimuth, *size;
    uint32_t *hit;
    uint32_t *first_in_bin;
} SortedHits;

__attribute__((noinline)) static bool sort_hits(const Doublets *self, SgCall *call,
                                                SortedHits *sorted)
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
    const SortedHits out = *sorted;
    uint32_t *place = memset(out.first_in_bin, 0, n_bins * sizeof *place);
    for (uint32_t hit = 0; hit < count; hit++) {
        bins[hit] = sort_key(self, hit, (int32_t)azimuth[hit]) / BIN_WIDTH;
        place[bins[hit]]++;
    }
    uint32_t end = 0;
    for (uint32_t *layer = place; layer < place + n_bins - 1; layer += LAYER_BINS) {
#pragma GCC unroll 8
        for (size_t bin = 0; bin < LAYER_BINS; bin++) {
            layer[bin] = end += layer[bin];
        }
        for (size_t blank = end; blank < end + SG_LANES; blank++) {
            out.z[blank] = out.r[blank] = out.azimuth[blank] = out.size[blank] = NAN;
        }
        end += SG_LANES;
    }
    place[n_bins - 1] += end;
    for (uint32_t hit = 0; hit < count; hit++) {
        const uint32_t at = --place[bins[hit]];
        out.z[at] = hits.z[hit];
        out.r[at] = r[hit];
        out.azimuth[at] = azimuth[hit];
        out.size[at] = size[hit];
        out.hit[at] = hit;
    }
    return true;
}

SG_INLINE DoubletHit hit_at(const SortedHits *sorted, size_t at)
{
    return (DoubletHit){sorted->z[at], sorted->r[at], sorted->azimuth[at], sorted->size[at]};
}

/* Where the layer's blanks begin. */
SG_INLINE uint32_t layer_end(const SortedHits *sorted, uint32_t layer)
{
    return sorted->first_in_bin[(layer + 1) * LAYER_BINS] - SG_LANES;
}

#endif
