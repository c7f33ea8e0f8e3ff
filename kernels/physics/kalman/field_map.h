/* The magnetic field at a point, from a regular grid. There is no branch, so loops vectorise. */
#ifndef KERNELS_PHYSICS_KALMAN_FIELD_MAP_H
#define KERNELS_PHYSICS_KALMAN_FIELD_MAP_H

#include "kernels/maths.h"

typedef struct {
    float x, y, z; /* T */
} SgFieldVector;

typedef struct {
    float first;  /* cm */
    float per_cm; /* 1 / step */
    float last;   /* the number of nodes - 1, at least 1 */
} SgFieldAxis;

/* Made by sg_field_grid_prepare() of plugins/conditions/lib/field_map.h. */
typedef struct {
    const float *tesla; /* Bx, By and Bz of each node */
    SgFieldAxis x, y, z;
    int32_t stride_y, stride_z; /* in floats; that of x is 3 */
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

SG_INLINE float sg_field_mix_(float low, float high, float share)
{
    return low + share * (high - low);
}

SG_INLINE float sg_field_in_plane_(const SgFieldGrid *grid, int32_t at, float x, float y)
{
    const float *tesla = grid->tesla;
    const int32_t next = at + grid->stride_y;
    return sg_field_mix_(sg_field_mix_(tesla[at], tesla[at + 3], x),
                         sg_field_mix_(tesla[next], tesla[next + 3], x), y);
}

SG_INLINE float sg_field_component_(const SgFieldGrid *grid, int32_t at, float x, float y, float z)
{
    return sg_field_mix_(sg_field_in_plane_(grid, at, x, y),
                         sg_field_in_plane_(grid, at + grid->stride_z, x, y), z);
}

/* Trilinear. The point is relative to the beam spot, as hits are. Outside the grid, and for a NaN,
 * the field is that at its border. */
SG_INLINE SgFieldVector sg_field_at(const SgFieldGrid *grid, float x, float y, float z)
{
    const SgFieldCell i = sg_field_cell(grid->x, x);
    const SgFieldCell j = sg_field_cell(grid->y, y);
    const SgFieldCell k = sg_field_cell(grid->z, z);
    const int32_t at = 3 * i.node + grid->stride_y * j.node + grid->stride_z * k.node;
    const SgFieldVector field = {sg_field_component_(grid, at, i.share, j.share, k.share),
                                 sg_field_component_(grid, at + 1, i.share, j.share, k.share),
                                 sg_field_component_(grid, at + 2, i.share, j.share, k.share)};
    return field;
}

#endif
