/* Both methods sort the hits by layer, azimuth bin and falling row, and take inner hits in that
 * order. An inner hit's doublets follow the order of the pairs, and then that of the outer hits.
 * With falling rows, ties between equally good tracks end as they do in pixeltrack-standalone. */
#ifndef PLUGINS_TRACKING_DOUBLETS_DOUBLETS_H
#define PLUGINS_TRACKING_DOUBLETS_DOUBLETS_H

#include "kernels/physics/seeding/doublet_cuts.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/doublets.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/hits.h>

#define MASK_MISMATCH "the mask does not have a row for each hit"
#define TOO_MANY_HITS "the event has more than 2^26 hits"

enum { MAX_HITS = 1 << 26, LAYER_BINS = 512, BIN_WIDTH = AZIMUTH_TURN / LAYER_BINS };

typedef struct {
    SgRecords pairs;
    bool jumping_pairs;
    float pt_min, z0_max, size_per_slope;

    SgHitsIn hits;
    SgHitMaskIn mask;
    SgGeometryIn geometry;
    SgFieldIn field;
    SgDoublets doublets;

    uint32_t n_layers;
    LayerPair common_cuts;        /* only those that are the same for all pairs */
    const LayerPair *layer_pairs; /* by inner layer */
    const uint32_t *first_pair;   /* for each layer, and the end */
} Doublets;

/* The azimuth bins of all layers, and one more for the masked hits. */
SG_INLINE uint32_t count_bins(const Doublets *self)
{
    return self->n_layers * LAYER_BINS + 1;
}

/* The layer and the azimuth in one number. Divided by BIN_WIDTH, it is the hit's bin. */
SG_INLINE uint32_t sort_key(const Doublets *self, size_t hit, int32_t azimuth)
{
    if (sg_is_bound(self->mask.rows) && self->mask.used[hit]) {
        return self->n_layers * AZIMUTH_TURN;
    }
    return self->geometry.layer[self->hits.module[hit]] * AZIMUTH_TURN + (uint32_t)azimuth;
}

/* Sorted hits that may be within a pair's azimuth window, and the inner hit's azimuth as seen from
 * there. */
typedef struct {
    uint32_t first, end;
    float inner_azimuth;
} Window;

/* A window that crosses azimuth 0 has a second part. */
SG_INLINE bool window_wraps(const LayerPair *pair, float azimuth)
{
    return (azimuth < pair->azimuth_max) | (azimuth + pair->azimuth_max >= AZIMUTH_TURN);
}

SG_INLINE uint32_t window_first_bin(const LayerPair *pair, float azimuth)
{
    const int32_t low = (int32_t)azimuth - (int32_t)pair->azimuth_max;
    return pair->outer_layer * LAYER_BINS + (uint32_t)(low < 0 ? 0 : low) / BIN_WIDTH;
}

SG_INLINE uint32_t window_end_bin(const LayerPair *pair, float azimuth)
{
    const int32_t high = (int32_t)azimuth + (int32_t)pair->azimuth_max;
    return pair->outer_layer * LAYER_BINS + sg_minu((uint32_t)high, AZIMUTH_TURN - 1) / BIN_WIDTH +
           1;
}

/* `first_in_bin` has the first sorted hit of each bin. */
SG_INLINE Window window_part(const uint32_t *first_in_bin, const LayerPair *pair, float azimuth,
                             uint32_t part)
{
    if (part > 0) {
        azimuth += azimuth < pair->azimuth_max ? AZIMUTH_TURN : -AZIMUTH_TURN;
    }
    const Window window = {first_in_bin[window_first_bin(pair, azimuth)],
                           first_in_bin[window_end_bin(pair, azimuth)], azimuth};
    return window;
}

SG_METHOD(doublets_cpu);
SG_METHOD(doublets_gpu);

#endif
