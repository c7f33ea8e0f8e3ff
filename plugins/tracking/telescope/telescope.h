/* Tracks through a row of planes. They may come from anywhere, and need no field. */
#ifndef PLUGINS_TRACKING_TELESCOPE_TELESCOPE_H
#define PLUGINS_TRACKING_TELESCOPE_TELESCOPE_H

#include "plugins/tracking/lib/track_fitter.h"

#include <sagitta/schemas/track_states.h>

/* The box around a layer's modules, along the axes of the first of them. */
typedef struct {
    SgVec3 centre, u, v, normal;
    float half_u, half_v, half_depth;
    float material;
    int32_t is_used;
} Plane;

typedef struct {
    TrackFitter fitter;
    float material_per_cm, momentum_min, slope_max, chi2_max;
    int32_t hits_min, max_holes, max_tries;

    SgVec3 axis;         /* the direction of flight, roughly */
    const Plane *planes; /* in that order */
    uint32_t n_planes;
    const uint32_t *plane_of_layer;

    SgTracks tracks;
    SgTrackStates states;
    SgResiduals residuals;
} Telescope;

SgStatus telescope_prepare(void *module, SgCall *call);

SG_INLINE uint32_t plane_of_hit(const Telescope *self, uint32_t hit)
{
    return self->plane_of_layer[layer_of_hit(&self->fitter, hit)];
}

/* Adds the material that is spread along a path. */
SG_INLINE void add_air(const Telescope *self, SgScatterers *sum, float path)
{
    const float thickness = self->material_per_cm * fabsf(path);
    sum->thickness += thickness;
    sum->first_moment += thickness * path * 0.5f;
    sum->second_moment += thickness * path * path * (1.0f / 3);
}

SG_INLINE bool is_within(const Plane *plane, SgVec3 point)
{
    const SgVec3 offset = sg_vec3_step(point, plane->centre, -1.0f);
    return fabsf(sg_vec3_dot(offset, plane->u)) <= plane->half_u &&
           fabsf(sg_vec3_dot(offset, plane->v)) <= plane->half_v;
}

#endif
