#ifndef PLUGINS_TRACKING_TRIPLETS_TRIPLETS_H
#define PLUGINS_TRACKING_TRIPLETS_TRIPLETS_H

#include "kernels/physics/seeding/triplet.h"
#include "plugins/tracking/lib/hit_search.h"

#include <sagitta/schemas/ntuplets.h>

enum { MAX_PER_HIT = 16 };

typedef struct {
    SgInts layers;
    SgFloats material;
    float pt_min, z_sigmas, tip_sigma, chi2_max, score_min;
    int32_t per_hit, max_holes, max_depth;

    SgTracker tracker;
    SgOrigin origin;
    float tesla, beam_length;
    /* The layers on which to look for a middle hit, for each ring of cells of the outer hit: from
     * partners[partner_bounds[ring]] up to partner_bounds[ring + 1]. */
    const uint32_t *partner_bounds, *partners;

    SgHitsIn hits;
    SgHitMaskIn mask;
    SgGeometryIn geometry;
    SgBeamSpotIn beam_spot;
    SgFieldIn field;
    SgNtuplets triplets;
} Triplets;

SG_METHOD(triplets_cpu);
SG_METHOD(triplets_gpu);

#endif
