/* The magnetic field at a point, from a regular grid. */
#ifndef KERNELS_PHYSICS_KALMAN_FIELD_MAP_H
#define KERNELS_PHYSICS_KALMAN_FIELD_MAP_H

#include "kernels/vec3.h"

typedef struct {
    float x, y, z; /* T */
} SgFieldVector;

typedef struct {
    float first;  /* cm */
    float per_cm; /* 1 / step */
    float last;   /* the number of nodes - 1, at least 1 */
} SgFieldAxis;

/* Bx, By, Bz and a 0, so that a node is one load on either device. */
typedef struct __attribute__((aligned(16))) {
    float tesla[4];
} SgFieldNode;

/* Made by sg_field_grid_prepare() of plugins/conditions/lib/field_map.h. */
typedef struct {
    const SgFieldNode *nodes;
    SgFieldAxis x, y, z;
    int32_t stride_y, stride_z; /* in nodes; that of x is 1 */
} SgFieldGrid;

typedef struct {
    int32_t node;
    float share; /* of the next node */
} SgFieldCell;

SG_INLINE SgFieldCell sg_field_cell(SgFieldAxis axis, float position)
{
    const float place = sg_clampf((position - axis.first) * axis.per_cm, 0.0f, axis.last);
    const int32_t node = (int32_t)sg_minf(place, axis.last - 1.0f);
    const SgFieldCell cell = {node, place - (float)node};
    return cell;
}

SG_INLINE SgFieldNode sg_field_mix_(SgFieldNode low, SgFieldNode high, float share)
{
    for (int k = 0; k < 4; k++) {
        low.tesla[k] += share * (high.tesla[k] - low.tesla[k]);
    }
    return low;
}

SG_INLINE SgFieldNode sg_field_in_plane_(const SgFieldNode *at, int32_t stride, float x, float y)
{
    return sg_field_mix_(sg_field_mix_(at[0], at[1], x),
                         sg_field_mix_(at[stride], at[stride + 1], x), y);
}

/* Trilinear. The point is relative to the beam spot, as hits are. Outside the grid, and for a NaN,
 * the field is that at its border. */
SG_INLINE SgFieldVector sg_field_at(const SgFieldGrid *grid, float x, float y, float z)
{
    const SgFieldCell i = sg_field_cell(grid->x, x);
    const SgFieldCell j = sg_field_cell(grid->y, y);
    const SgFieldCell k = sg_field_cell(grid->z, z);
    const SgFieldNode *at =
        grid->nodes + (i.node + grid->stride_y * j.node + grid->stride_z * k.node);
    const SgFieldNode mixed = sg_field_mix_(
        sg_field_in_plane_(at, grid->stride_y, i.share, j.share),
        sg_field_in_plane_(at + grid->stride_z, grid->stride_y, i.share, j.share), k.share);
    const SgFieldVector field = {mixed.tesla[0], mixed.tesla[1], mixed.tesla[2]};
    return field;
}

/* In cm. A magnet's edge may be this sharp. */
SG_INLINE float sg_field_finest_step(const SgFieldGrid *grid)
{
    return 1.0f / sg_maxf(grid->x.per_cm, sg_maxf(grid->y.per_cm, grid->z.per_cm));
}

/* A map or a uniform field. Made by sg_magnet_prepare(). */
typedef struct {
    SgFieldGrid grid;
    int32_t is_uniform; /* the grid need then not be read */
    SgVec3 centre;      /* T, at the beam spot */
    float max_step;     /* cm: the longest that may be integrated at once */
} SgMagnet;

SG_INLINE bool sg_magnet_is_off(const SgMagnet *magnet)
{
    return magnet->is_uniform && magnet->centre.z == 0.0f;
}

SG_INLINE SgVec3 sg_magnet_at(const SgMagnet *magnet, SgVec3 at)
{
    if (magnet->is_uniform) {
        return magnet->centre;
    }
    const SgFieldVector field = sg_field_at(&magnet->grid, at.x, at.y, at.z);
    return sg_vec3(field.x, field.y, field.z);
}

#endif
