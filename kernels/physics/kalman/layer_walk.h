/* The layers that a helix crosses, in order, and where to look for its hits on them.
 *
 * Barrels are sorted by radius and disks by z. A track meets each list in its order, so finding
 * the next layer is one step of merging the two, and no order of layers needs to be given. */
#ifndef KERNELS_PHYSICS_KALMAN_LAYER_WALK_H
#define KERNELS_PHYSICS_KALMAN_LAYER_WALK_H

#include "kernels/physics/kalman/kalman.h"

/* A cylinder or a disk around the beam. Its coordinate u is z on a barrel, and r on a disk. */
typedef struct {
    float position;       /* of its middle: a barrel's radius, or a disk's z */
    float half_thickness; /* holds every module */
    float u_min, u_max;
    SgMaterial material;
    int32_t index; /* in the sorted list of barrels, or of disks */
    bool is_barrel, is_used;
} SgLayer;

typedef struct {
    const SgLayer *layers;
    const uint32_t *barrels, *disks; /* indices of layers, by rising position */
    int32_t n_barrels, n_disks;
} SgLayers;

/* The index of the next barrel and of the next disk, and whether z rises (1) or falls (-1). */
typedef struct {
    int32_t barrel, disk, disk_step;
} SgWalk;

typedef struct {
    uint32_t layer; /* SG_NONE if there is none left */
    float path;
    float facing;       /* the layer's normal times (cos, sin, cot), without sign */
    float half_tangent; /* of the turn */
    bool on_edge;       /* the track may well pass beside the layer */
    SgVec3 at;          /* if the field stays as it is */
} SgCrossing;

#define SG_OUT_OF_REACH 1e30f

/* How many layers of a sorted list lie below `position`. */
SG_INLINE int32_t sg_layers_below(const SgLayer *layers, const uint32_t *list, int32_t count,
                                  float position)
{
    int32_t below = 0;
    for (; count > 0; count /= 2) {
        below += layers[list[below + count / 2]].position < position ? count - count / 2 : 0;
    }
    return below;
}

/* A walk that starts at a hit on layer `current`: outwards if `way` is 1, inwards if it is -1. */
SG_INLINE SgWalk sg_walk_from(const SgLayers *all, const SgHelix *helix, uint32_t current,
                              int32_t way)
{
    const SgLayer *own = &all->layers[current];
    const SgVec3 at = helix->at;
    SgWalk walk = {own->index + way, 0, helix->cot < 0.0f ? -way : way};
    if (own->is_barrel) {
        walk.disk =
            sg_layers_below(all->layers, all->disks, all->n_disks, at.z) - (walk.disk_step < 0);
    } else {
        const float radius = sqrtf(at.x * at.x + at.y * at.y);
        walk.barrel =
            sg_layers_below(all->layers, all->barrels, all->n_barrels, radius) - (way < 0);
        walk.disk = own->index + walk.disk_step;
    }
    return walk;
}

/* A helix seen from the beam line. With t = 2 tan(turn / 2) / curvature in index of the path, its
 * radius is rational: r^2 = radius2 + (2 outward t + spread t^2) / (1 + (curvature t / 2)^2). */
typedef struct {
    float radius2, outward, spread, curvature;
} SgOrbit;

/* A path length and its t. Padé approximants convert them, to 1 % for the longest arc. */
typedef struct {
    float path, t;
} SgArc;

#define SG_LONGEST_TURN 2.0f

SG_INLINE SgArc sg_arc_to_radius(SgOrbit orbit, float radius)
{
    const float gap = radius * radius - orbit.radius2;
    const float quarter = 0.25f * orbit.curvature * orbit.curvature;
    const float discriminant = orbit.outward * orbit.outward + (orbit.spread - gap * quarter) * gap;
    SgArc arc = {SG_OUT_OF_REACH, 0.0f};
    if (discriminant > 0.0f) {
        arc.t = gap / (orbit.outward + sqrtf(discriminant));
        const float x2 = quarter * arc.t * arc.t;
        if (x2 < SG_LONGEST_TURN) {
            arc.path = arc.t * (15.0f + 4.0f * x2) / (15.0f + 9.0f * x2);
        }
    }
    return arc;
}

SG_INLINE SgArc sg_arc_to_z(SgOrbit orbit, const SgHelix *helix, float z)
{
    const float path = (z - helix->at.z) / helix->cot;
    const float x2 = sg_square(0.5f * orbit.curvature * path);
    SgArc arc = {SG_OUT_OF_REACH, 0.0f};
    if (x2 < 0.25f * SG_LONGEST_TURN * SG_LONGEST_TURN && fabsf(path) < 1e4f) {
        arc.path = path;
        arc.t = path * (15.0f - x2) / (15.0f - 6.0f * x2);
    }
    return arc;
}

typedef struct {
    uint32_t layer; /* SG_NONE past the end of its list */
    SgArc arc;
} SgNextLayer;

SG_INLINE SgNextLayer sg_next_barrel(const SgLayers *all, int32_t index, SgOrbit orbit)
{
    SgNextLayer ahead = {SG_NONE, {SG_OUT_OF_REACH, 0.0f}};
    if (index >= 0 && index < all->n_barrels) {
        ahead.layer = all->barrels[index];
        ahead.arc = sg_arc_to_radius(orbit, all->layers[ahead.layer].position);
    }
    return ahead;
}

SG_INLINE SgNextLayer sg_next_disk(const SgLayers *all, int32_t index, SgOrbit orbit,
                                   const SgHelix *helix)
{
    SgNextLayer ahead = {SG_NONE, {SG_OUT_OF_REACH, 0.0f}};
    if (index >= 0 && index < all->n_disks) {
        ahead.layer = all->disks[index];
        ahead.arc = sg_arc_to_z(orbit, helix, all->layers[ahead.layer].position);
    }
    return ahead;
}

/* Fills `crossing` and returns true if the arc ends on the layer or near it, moving outwards. */
SG_INLINE bool sg_arc_lands(const SgLayer *layer, const SgHelix *helix, SgOrbit orbit, SgArc arc,
                            SgCrossing *crossing)
{
    const float x = 0.5f * orbit.curvature * arc.t;
    const float shrink = 1.0f / (1.0f + x * x);
    const float along = arc.t * shrink, across = along * x;
    const SgVec3 at = {helix->at.x + along * helix->cos - across * helix->sin,
                       helix->at.y + along * helix->sin + across * helix->cos,
                       helix->at.z + arc.path * helix->cot};
    const float radius = sqrtf(at.x * at.x + at.y * at.y);
    const float radial = (orbit.outward * (1.0f - x * x) + orbit.spread * arc.t) * shrink / radius;
    const float slope = fabsf(helix->cot);
    const float u = layer->is_barrel ? at.z : radius;
    const float u_per_depth = layer->is_barrel ? slope / radial : radial / slope;
    /* The track's own error is not known yet: allow for a wide scattering angle. */
    const float margin = layer->half_thickness * u_per_depth +
                         0.005f * fabsf(arc.path) * (layer->is_barrel ? 1.0f + slope : 1.0f);
    const float depth = sg_minf(u - layer->u_min, layer->u_max - u);
    crossing->path = arc.path;
    crossing->facing = layer->is_barrel ? radial : slope;
    crossing->on_edge = depth < margin;
    crossing->at = at;
    crossing->half_tangent = x;
    return radial > 0.15f && depth > -margin;
}

/* The next layer within a path of `limit`, with `way` as in sg_walk_from(). Advances the walk past
 * it. A track that curls is followed for as long as it moves away from the beam. */
SG_INLINE SgCrossing sg_walk_on(const SgLayers *layers, const SgHelix *helix, SgWalk *walk,
                                int32_t way, float limit)
{
    const float curvature = sg_helix_curvature(helix);
    const SgOrbit orbit = {helix->at.x * helix->at.x + helix->at.y * helix->at.y,
                           sg_helix_along(helix, helix->at),
                           1.0f + curvature * sg_helix_across(helix, helix->at), curvature};
    SgNextLayer barrel = sg_next_barrel(layers, walk->barrel, orbit);
    SgNextLayer disk = sg_next_disk(layers, walk->disk, orbit, helix);
    SgCrossing crossing = {.layer = SG_NONE};
    for (;;) {
        const bool disk_first = fabsf(disk.arc.path) < fabsf(barrel.arc.path);
        const SgNextLayer next = disk_first ? disk : barrel;
        if (next.layer == SG_NONE || !(fabsf(next.arc.path) < limit)) {
            return crossing;
        }
        walk->barrel += disk_first ? 0 : way;
        walk->disk += disk_first ? walk->disk_step : 0;
        if (sg_arc_lands(&layers->layers[next.layer], helix, orbit, next.arc, &crossing)) {
            crossing.layer = next.layer;
            return crossing;
        }
        if (disk_first) {
            disk = sg_next_disk(layers, walk->disk, orbit, helix);
        } else {
            barrel = sg_next_barrel(layers, walk->barrel, orbit);
        }
    }
}

/* The largest variances among a layer's hits: along u, and in the other directions together. */
typedef struct {
    float along, across;
} SgLayerErrors;

/* Holds the hits of a layer that may match a state on it. */
typedef struct {
    float u, half_u;
    float half_phi;
    float half_d; /* distance from the track's circle */
} SgWindow;

SG_INLINE SgWindow sg_window(const SgLayer *layer, const SgKalman *state, SgLayerErrors errors,
                             float n_sigmas)
{
    const SgHelix *helix = &state->helix;
    const float radius = sqrtf(helix->at.x * helix->at.x + helix->at.y * helix->at.y);
    const float per_radius = 1.0f / radius;
    const float radial = sg_maxf(sg_helix_along(helix, helix->at) * per_radius, 0.1f);
    const float sideways = fabsf(sg_helix_across(helix, helix->at)) * per_radius;
    const float slope = fabsf(helix->cot);
    const float depth =
        layer->half_thickness + fabsf((layer->is_barrel ? radius : helix->at.z) - layer->position);
    const float per_facing = 1.0f / (layer->is_barrel ? radial : slope);
    const float reach = depth * per_facing; /* the path within the layer */
    const float var_d =
        SG_COV(state, SG_K_D, SG_K_D) + reach * (2.0f * fabsf(SG_COV(state, SG_K_D, SG_K_PHI)) +
                                                 reach * SG_COV(state, SG_K_PHI, SG_K_PHI));
    const float var_z =
        SG_COV(state, SG_K_Z, SG_K_Z) + reach * (2.0f * fabsf(SG_COV(state, SG_K_Z, SG_K_COT)) +
                                                 reach * SG_COV(state, SG_K_COT, SG_K_COT));
    const float sagitta = 0.5f * fabsf(sg_helix_curvature(helix)) * reach * reach;
    SgWindow window;
    if (layer->is_barrel) {
        window.half_d = n_sigmas * sqrtf(var_d + errors.across);
        const float lateral = (window.half_d + sagitta) * per_facing;
        window.u = helix->at.z;
        window.half_u =
            slope * (reach + lateral * sideways) + n_sigmas * sqrtf(var_z + errors.along);
        window.half_phi = (reach * sideways + lateral) * per_radius;
    } else {
        window.half_d =
            n_sigmas * sqrtf(var_d + errors.across + errors.along * sg_square(sideways));
        const float along =
            reach + n_sigmas * sqrtf(var_z * per_facing * per_facing + errors.along);
        window.u = radius;
        window.half_u = along * radial + (window.half_d + sagitta) * sideways;
        window.half_phi = (along * sideways + window.half_d + sagitta) * per_radius;
    }
    return window;
}

#endif
