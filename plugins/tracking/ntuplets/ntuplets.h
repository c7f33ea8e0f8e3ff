#ifndef PLUGINS_TRACKING_NTUPLETS_NTUPLETS_H
#define PLUGINS_TRACKING_NTUPLETS_NTUPLETS_H

#include "kernels/physics/seeding/slope_range.h"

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
    float alignment, tip_max;
} Cuts;

/* What a doublet between two layers asks of its connections. */
typedef struct __attribute__((aligned(16))) {
    Cuts as_first, as_second;
} PairCuts;

typedef struct {
    SgRecords starts;
    int32_t hits_min;
    SgFloats alignment, tip_max;
    SgRecords tighter;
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
    const PairCuts *pair_cuts; /* these two are by inner, then outer layer */
    const int16_t *start_rules;
    const HoleLayer *hole_layers;
    const Ladder *ladders;
    /* For ranges of slopes, so these change only the speed. */
    float widest_alignment, usual_step;
} Ntuplets;

SG_INLINE Cuts tighter_of(Cuts a, Cuts b)
{
    const Cuts both = {sg_minf(a.alignment, b.alignment), sg_minf(a.tip_max, b.tip_max)};
    return both;
}

SG_INLINE Cuts connection_cuts(const Ntuplets *self, uint32_t first_layer, uint32_t middle_layer,
                               uint32_t last_layer)
{
    return tighter_of(self->pair_cuts[first_layer * self->n_layers + middle_layer].as_first,
                      self->pair_cuts[middle_layer * self->n_layers + last_layer].as_second);
}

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
