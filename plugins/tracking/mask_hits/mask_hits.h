#ifndef PLUGINS_TRACKING_MASK_HITS_MASK_HITS_H
#define PLUGINS_TRACKING_MASK_HITS_MASK_HITS_H

#include <sagitta/plugin.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/tracks.h>

typedef struct {
    SgTracksList tracks;
    SgHitsIn hits;
    SgHitMask mask;
} MaskHits;

SG_METHOD(mask_hits_gpu);

#endif
