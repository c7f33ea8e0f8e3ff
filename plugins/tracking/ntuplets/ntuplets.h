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

/* Which ntuplets may begin with a pair of layers. A rule of 0 or more allows all, but a triplet
 * must then point at a gap in that layer. */
enum { STARTS_NOTHING = -2, STARTS_ANYTHING = -1 };

/* What a doublet asks of a connection depends on its layers, and on its role in it. */
typedef enum { AS_FIRST, AS_SECOND, N_ROLES } Role;

/* The rows of the doublets that begin on a hit; both 0 if there are none. */
typedef struct __attribute__((aligned(8))) {
    uint32_t first, end;
} Partners;

/* What a doublet's range of slopes needs of each of its hits. */
typedef struct __attribute__((aligned(16))) {
    float z, r;
    float alignment; /* the tolerance for a kink at this hit */
    float unused;
} DoubletEnd;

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
    const ConnectionCuts *cuts; /* see cuts_index() */
    const float *alignments;    /* by the middle hit's layer, without the `tighter` cuts */
    const int16_t *start_rules; /* by inner, then outer layer */
    const HoleLayer *hole_layers;
    const Ladder *ladders;
    float usual_dr; /* for the ranges of slopes, so it changes only the speed */
} Ntuplets;

SG_INLINE ConnectionCuts tighter_of(ConnectionCuts a, ConnectionCuts b)
{
    const ConnectionCuts both = {sg_minf(a.alignment, b.alignment), sg_minf(a.tip_max, b.tip_max),
                                 sg_minf(a.combined_max, b.combined_max)};
    return both;
}

SG_INLINE uint32_t cuts_index(const Ntuplets *self, uint32_t inner_layer, uint32_t outer_layer,
                              Role role)
{
    return (inner_layer * self->n_layers + outer_layer) * N_ROLES + role;
}

SG_INLINE DoubletEnd doublet_end(const Ntuplets *self, SpacePoint point, uint32_t layer)
{
    const DoubletEnd end = {point.z, point.r, self->alignments[layer], 0};
    return end;
}

/* One range serves the connections at both ends. */
SG_INLINE SlopeRange doublet_range(DoubletEnd inner, DoubletEnd outer, float usual_dr)
{
    const Segment segment = {outer.r - inner.r, outer.z - inner.z};
    return slope_range(segment, sg_maxf(inner.alignment, outer.alignment), usual_dr);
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
