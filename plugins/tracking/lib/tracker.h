/* A tracker as a Kalman filter sees it: cylinders and disks with material, and modules' axes. */
#ifndef PLUGINS_TRACKING_LIB_TRACKER_H
#define PLUGINS_TRACKING_LIB_TRACKER_H

#include "kernels/physics/kalman/layer_walk.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/geometry.h>

typedef struct __attribute__((aligned(16))) {
    SgVec3 u, v;
    uint32_t layer;
    float centre_u, centre_v, half_u, half_v; /* along the axes, from the beam spot */
} SgTrackerModule;

/* How far a module extends from a point on it, either way along a unit vector. */
SG_INLINE float sg_module_reach(const SgTrackerModule *module, SgVec3 from, SgVec3 along)
{
    const float in_u = module->half_u + fabsf(sg_vec3_dot(from, module->u) - module->centre_u);
    const float in_v = module->half_v + fabsf(sg_vec3_dot(from, module->v) - module->centre_v);
    return in_u * fabsf(sg_vec3_dot(along, module->u)) +
           in_v * fabsf(sg_vec3_dot(along, module->v));
}

typedef struct {
    SgLayers layers; /* its sorted lists have only the layers in use */
    uint32_t n_layers;
    const SgTrackerModule *modules;
} SgTracker;

typedef struct {
    const SgGeometryIn *geometry; /* with SG_TRACKER_COLUMNS */
    const SgBeamSpotIn *beam_spot;
    SgFloats material; /* the parameter of that name: in X0, by layer */
    float energy_loss; /* GeV per X0 */
    SgInts layers;     /* the parameter of that name: those to use, or none for all */
} SgTrackerRequest;

#define SG_TRACKER_COLUMNS                                                                         \
    SG_NAMES("layer", "in_barrel", "x", "y", "z", "u_x", "u_y", "u_z", "v_x", "v_y", "v_z",        \
             "half_u", "half_v")

/* In prepare(), for a `tracker` inside the module. It also checks that the beam spot has a row. */
SgStatus sg_tracker_prepare(SgTracker *tracker, SgCall *call, const SgTrackerRequest *request);

#endif
