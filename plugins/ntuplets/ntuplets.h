#ifndef PLUGINS_NTUPLETS_NTUPLETS_H
#define PLUGINS_NTUPLETS_NTUPLETS_H

#include "kernels/physics/triplet_cuts.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/doublets.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/ntuplets.h>

#define DOUBLETS_SCATTERED "the doublets of one inner hit are not adjacent"
#define PATH_TOO_LONG "the doublets form a loop, or a chain of more than 64 hits"

enum { MAX_PATH_HITS = 64 };

/* What a pair of layers may begin; otherwise the layer that its triplets must have a hole in. */
enum { STARTS_NOTHING = -2, STARTS_ANYTHING = -1 };

typedef struct {
    float alignment2; /* for a middle hit here */
    float tip_max;    /* for a first hit here */
} LayerCuts;

typedef struct {
    SgRecords starts;
    int32_t min_hits;
    SgFloats alignment, tip_max;
    float alignment_pt, pt_min;
    bool early_fishbone, late_fishbone;
    float fishbone_cosine2;
    bool hole_test;
    SgFloats hole_tolerance;

    SgDoubletsIn doublets;
    SgHitsIn hits;
    SgGeometryIn geometry;
    SgBeamSpotIn beam_spot;
    SgFieldIn field;
    SgNtuplets ntuplets;

    uint32_t n_layers;
    float curvature2_max;
    const LayerCuts *layers;
    const int16_t *start_rules; /* by inner, then outer layer */
    const HoleLayer *hole_layers;
    const Ladder *ladders;
} Ntuplets;

/* The doublets that begin on a hit, and the cuts that depend on its layer. */
typedef struct __attribute__((aligned(16))) {
    uint32_t first, end;
    LayerCuts cuts;
} Partners;

/* `hit` is a row of the view. */
SG_INLINE uint32_t layer_of(const Ntuplets *self, size_t hit)
{
    return self->geometry.layer[self->hits.module[hit]];
}

SG_INLINE SpacePoint point_of(const Ntuplets *self, size_t hit)
{
    const float x = self->hits.x[hit], y = self->hits.y[hit];
    const SpacePoint point = {x, y, self->hits.z[hit], radius_of(x, y)};
    return point;
}

/* In prepare(): fills hole_layers and ladders. */
SgStatus prepare_ladders(Ntuplets *self, SgCall *call);

SG_METHOD(ntuplets_cpu);
SG_METHOD(ntuplets_gpu);

#endif
