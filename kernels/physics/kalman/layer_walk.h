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
    int32_t is_barrel; /* flags are words, since loops that mix sizes vectorise badly */
} SgLayerShape;

typedef struct __attribute__((aligned(16))) {
    SgLayerShape shape;
    SgMaterial material;
    int32_t index; /* in the sorted list of barrels, or of disks */
    bool is_used;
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
    float facing;    /* the layer's normal times (cos, sin, cot), without sign */
    int32_t on_edge; /* the track may well pass beside the layer */
    SgVec3 at;       /* if the field stays as it is */
} SgCrossing;

#define SG_OUT_OF_REACH 1e30f

/* How many layers of a sorted list lie below `position`. */
SG_INLINE int32_t sg_layers_below(const SgLayer *layers, const uint32_t *list, int32_t count,
                                  float position)
{
    int32_t below = 0;
    for (; count > 0; count /= 2) {
        below += layers[list[below + count / 2]].shape.position < position ? count - count / 2 : 0;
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
    if (own->shape.is_barrel) {
        walk.disk =
            sg_layers_below(all->layers, all->disks, all->n_disks, at.z) - (walk.disk_step < 0);
    } else {
        const float radius = sg_root(at.x * at.x + at.y * at.y);
        walk.barrel =
            sg_layers_below(all->layers, all->barrels, all->n_barrels, radius) - (way < 0);
        walk.disk = own->index + walk.disk_step;
    }
    return walk;
}

/* A helix seen from the beam line. With t = 2 tan(turn / 2) / curvature in place of the path, its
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
    const float t = gap * sg_signed_inverse(orbit.outward + sg_root(discriminant));
    const float x2 = quarter * t * t;
    const float path = t * (15.0f + 4.0f * x2) * sg_inverse(15.0f + 9.0f * x2);
    const int in_reach = (int)(discriminant > 0.0f) & (x2 < SG_LONGEST_TURN);
    const SgArc arc = {in_reach ? path : SG_OUT_OF_REACH, t};
    return arc;
}

SG_INLINE SgArc sg_arc_to_z(SgOrbit orbit, const SgHelix *helix, float z)
{
    const float path = (z - helix->at.z) * sg_signed_inverse(helix->cot);
    const float x2 = sg_square(0.5f * orbit.curvature * path);
    const int in_reach =
        (int)(x2 < 0.25f * SG_LONGEST_TURN * SG_LONGEST_TURN) & (fabsf(path) < 1e4f);
    const SgArc arc = {in_reach ? path : SG_OUT_OF_REACH,
                       path * (15.0f - x2) * sg_inverse(15.0f - 6.0f * x2)};
    return arc;
}

/* An entry of the list of barrels or of disks. */
typedef struct {
    uint32_t layer; /* SG_NONE past the end of the list */
    SgLayerShape shape;
} SgNextLayer;

SG_INLINE SgNextLayer sg_next_layer(const SgLayer *layers, const uint32_t *list, int32_t count,
                                    int32_t index)
{
    const bool exists = (uint32_t)index < (uint32_t)count;
    const uint32_t layer = exists ? list[index] : 0;
    const SgNextLayer next = {exists ? layer : SG_NONE, layers[layer].shape};
    return next;
}

/* Fills `crossing` and returns true if the arc ends on the layer or near it, moving outwards. */
SG_INLINE int sg_arc_lands(const SgLayerShape *layer, const SgHelix *helix, SgOrbit orbit,
                           SgArc arc, SgCrossing *crossing)
{
    const float x = 0.5f * orbit.curvature * arc.t;
    const float shrink = sg_inverse(1.0f + x * x);
    const float along = arc.t * shrink, across = along * x;
    const SgVec3 at = {helix->at.x + along * helix->cos - across * helix->sin,
                       helix->at.y + along * helix->sin + across * helix->cos,
                       helix->at.z + arc.path * helix->cot};
    const float radius = sg_root(at.x * at.x + at.y * at.y);
    const float radial =
        (orbit.outward * (1.0f - x * x) + orbit.spread * arc.t) * shrink * sg_inverse(radius);
    const float slope = fabsf(helix->cot);
    const float u = layer->is_barrel ? at.z : radius;
    const float u_per_depth =
        (layer->is_barrel ? slope : radial) * sg_inverse(layer->is_barrel ? radial : slope);
    /* The track's own error is not known yet: allow for a wide scattering angle. */
    const float margin = layer->half_thickness * u_per_depth +
                         0.005f * fabsf(arc.path) * (layer->is_barrel ? 1.0f + slope : 1.0f);
    const float depth = sg_minf(u - layer->u_min, layer->u_max - u);
    crossing->path = arc.path;
    crossing->facing = layer->is_barrel ? radial : slope;
    crossing->on_edge = depth < margin;
    crossing->at = at;
    return sg_minf(radial - 0.15f, depth + margin) > 0.0f;
}

/* Advances a walk outwards past the layers that the track clearly cannot meet. Most layers are
 * such, and this test is much cheaper than sg_walk_step(). It allows for scattering by 20 mrad. */
SG_INLINE void sg_walk_skip_outwards(const SgLayers *all, const SgHelix *helix, SgWalk *walk)
{
    const float radius = sg_root(helix->at.x * helix->at.x + helix->at.y * helix->at.y);
    const float slope = fabsf(helix->cot), sign = helix->cot < 0.0f ? -1.0f : 1.0f;
    const float kink = 0.02f * (1.0f + slope);
    /* Bending only makes the path to a radius longer, and the radius after a path smaller. */
    for (; walk->barrel < all->n_barrels; walk->barrel++) {
        const SgLayerShape *barrel = &all->layers[all->barrels[walk->barrel]].shape;
        const float path = barrel->position - barrel->half_thickness - radius;
        const float end = helix->cot < 0.0f ? -barrel->u_min : barrel->u_max;
        if (!(slope > kink &&
              sign * helix->at.z + slope * path - kink * (fabsf(path) + barrel->half_thickness) >
                  end)) {
            break;
        }
    }
    for (; (uint32_t)walk->disk < (uint32_t)all->n_disks; walk->disk += walk->disk_step) {
        const SgLayerShape *disk = &all->layers[all->disks[walk->disk]].shape;
        const float rise = fabsf(disk->position - helix->at.z) + disk->half_thickness;
        const bool passes_outside = (radius - disk->u_max) * slope > 2.0f * disk->half_thickness;
        const bool passes_inside = (disk->u_min - radius) * (slope - kink) > rise && slope > kink;
        if (!passes_outside && !passes_inside) {
            break;
        }
    }
}

/* The same for a walk inwards, and for barrels that the track passes beyond their ends. */
SG_INLINE void sg_walk_skip_inwards(const SgLayers *all, const SgHelix *helix, SgWalk *walk)
{
    const float radius2 = helix->at.x * helix->at.x + helix->at.y * helix->at.y;
    const float radius = sg_root(radius2), outward = sg_helix_along(helix, helix->at);
    const float slope = fabsf(helix->cot), sign = helix->cot < 0.0f ? -1.0f : 1.0f;
    /* The path for each cm of radius, times `outward`, with a margin for tracks that miss the beam.
     */
    const float drop = 1.1f * slope * radius;
    for (; walk->barrel >= 0 && outward > 0.9f * radius; walk->barrel--) {
        const SgLayerShape *barrel = &all->layers[all->barrels[walk->barrel]].shape;
        const float end = helix->cot < 0.0f ? -barrel->u_min : barrel->u_max;
        if (!((sign * helix->at.z - end) * outward >
              drop * (fabsf(radius - barrel->position) + barrel->half_thickness))) {
            break;
        }
    }
}

/* Makes sure that a walk inwards has left behind the layer on which its track stands. */
SG_INLINE void sg_walk_leave(const SgLayer *layer, SgWalk *walk)
{
    if (layer->shape.is_barrel) {
        walk->barrel = walk->barrel < layer->index ? walk->barrel : layer->index - 1;
    } else if ((layer->index - walk->disk) * walk->disk_step >= 0) {
        walk->disk = layer->index + walk->disk_step;
    }
}

/* Makes a layer that a walk has just passed its next one again. */
SG_INLINE void sg_walk_return(const SgLayer *layer, SgWalk *walk)
{
    walk->barrel = layer->shape.is_barrel ? layer->index : walk->barrel;
    walk->disk = layer->shape.is_barrel ? walk->disk : layer->index;
}

SG_INLINE float sg_pick_(int32_t mask, float if_set, float otherwise)
{
    return sg_bits_float((sg_float_bits(if_set) & (uint32_t)mask) |
                         (sg_float_bits(otherwise) & ~(uint32_t)mask));
}

/* Tries the nearer of the next barrel and the next disk, and advances the walk past it. Returns
 * -1 if the helix misses that layer, so that the walk must go on, and else 0. */
SG_INLINE int sg_walk_step(const SgHelix *helix, SgNextLayer barrel, SgNextLayer disk, SgWalk *walk,
                           int32_t way, float limit, SgCrossing *crossing)
{
    const float curvature = sg_helix_curvature(helix);
    const SgOrbit orbit = {helix->at.x * helix->at.x + helix->at.y * helix->at.y,
                           sg_helix_along(helix, helix->at),
                           1.0f + curvature * sg_helix_across(helix, helix->at), curvature};
    const SgArc to_barrel = sg_arc_to_radius(orbit, barrel.shape.position);
    const SgArc to_disk = sg_arc_to_z(orbit, helix, disk.shape.position);
    const float barrel_path = barrel.layer == SG_NONE ? SG_OUT_OF_REACH : fabsf(to_barrel.path);
    const float disk_path = disk.layer == SG_NONE ? SG_OUT_OF_REACH : fabsf(to_disk.path);
    /* Masks of all bits or none. GCC would turn conditions into branches that it cannot vectorise.
     */
    const int32_t is_disk = -(int32_t)(disk_path < barrel_path);
    const int32_t in_reach = -(int32_t)(sg_minf(disk_path, barrel_path) < limit);
    const SgLayerShape shape = {
        sg_pick_(is_disk, disk.shape.position, barrel.shape.position),
        sg_pick_(is_disk, disk.shape.half_thickness, barrel.shape.half_thickness),
        sg_pick_(is_disk, disk.shape.u_min, barrel.shape.u_min),
        sg_pick_(is_disk, disk.shape.u_max, barrel.shape.u_max), ~is_disk};
    /* An arc that is out of reach is given a length of 1, to keep its numbers finite. */
    const SgArc arc = {sg_pick_(in_reach, sg_pick_(is_disk, to_disk.path, to_barrel.path), 1.0f),
                       sg_pick_(in_reach, sg_pick_(is_disk, to_disk.t, to_barrel.t), 1.0f)};
    const int32_t lands = in_reach & -sg_arc_lands(&shape, helix, orbit, arc, crossing);
    crossing->layer =
        (disk.layer & (uint32_t)is_disk) | (barrel.layer & (uint32_t)~is_disk) | (uint32_t)~lands;
    walk->barrel += in_reach & ~is_disk & way;
    walk->disk += in_reach & is_disk & walk->disk_step;
    return in_reach & ~lands;
}

/* The next layer within a path of `limit`, with `way` as in sg_walk_from(). Advances the walk past
 * it. A track that curls is followed for as long as it moves away from the beam. */
SG_INLINE SgCrossing sg_walk_on(const SgLayers *all, const SgHelix *helix, SgWalk *walk,
                                int32_t way, float limit)
{
    SgCrossing crossing;
    while (sg_walk_step(helix,
                        sg_next_layer(all->layers, all->barrels, all->n_barrels, walk->barrel),
                        sg_next_layer(all->layers, all->disks, all->n_disks, walk->disk), walk, way,
                        limit, &crossing)) {
    }
    return crossing;
}

/* The largest variances among a layer's hits: along u, and in the other directions together. */
typedef struct {
    float along, across;
} SgLayerErrors;

/* Holds the hits of a layer that may match a state on it. Its size is limited for a track that
 * grazes the layer, since sg_helix_approach() holds only nearby. */
typedef struct {
    float u, half_u;
    float half_phi;
    float half_d, half_z; /* of the SgApproach to a hit */
} SgWindow;

SG_INLINE SgWindow sg_window(const SgLayerShape *layer, const SgKalman *state, SgLayerErrors errors,
                             float n_sigmas)
{
    const SgHelix *helix = &state->helix;
    const float radius = sg_root(helix->at.x * helix->at.x + helix->at.y * helix->at.y);
    const float per_radius = sg_inverse(radius);
    const float radial = sg_maxf(sg_helix_along(helix, helix->at) * per_radius, 0.25f);
    const float sideways = fabsf(sg_helix_across(helix, helix->at)) * per_radius;
    const float slope = fabsf(helix->cot);
    const float depth =
        layer->half_thickness + fabsf((layer->is_barrel ? radius : helix->at.z) - layer->position);
    const float per_facing = sg_inverse(layer->is_barrel ? radial : slope);
    const float reach = depth * per_facing; /* the path within the layer */
    const float var_d =
        SG_COV(state, SG_K_D, SG_K_D) + reach * (2.0f * fabsf(SG_COV(state, SG_K_D, SG_K_PHI)) +
                                                 reach * SG_COV(state, SG_K_PHI, SG_K_PHI));
    const float var_z =
        SG_COV(state, SG_K_Z, SG_K_Z) + reach * (2.0f * fabsf(SG_COV(state, SG_K_Z, SG_K_COT)) +
                                                 reach * SG_COV(state, SG_K_COT, SG_K_COT));
    const float sagitta = 0.5f * fabsf(sg_helix_curvature(helix)) * reach * reach;
    const int32_t is_barrel = layer->is_barrel;
    const float half_d =
        n_sigmas *
        sg_root(var_d + errors.across + (is_barrel ? 0.0f : errors.along * sg_square(sideways)));
    const float u_error =
        n_sigmas * sg_root((is_barrel ? var_z : var_z * per_facing * per_facing) + errors.along);
    const float lateral = (half_d + sagitta) * (is_barrel ? per_facing : 1.0f);
    const float along = reach + (is_barrel ? 0.0f : u_error);
    /* An error along the track's transverse direction shows in z through the slope. */
    const float var_hit_z =
        is_barrel ? 2.0f * (errors.along + slope * slope * errors.across)
                  : (1.0f + slope * slope) * errors.across + 2.0f * slope * slope * errors.along;
    const float max_phi = 0.25f + n_sigmas * sg_root(errors.across) * per_radius;
    const SgWindow window = {is_barrel ? helix->at.z : radius,
                             is_barrel ? slope * (reach + lateral * sideways) + u_error
                                       : along * radial + lateral * sideways,
                             sg_minf((along * sideways + lateral) * per_radius, max_phi), half_d,
                             n_sigmas * sg_root(var_z + var_hit_z)};
    return window;
}

#endif
