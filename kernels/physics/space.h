/* Points and directions in three dimensions. */
#ifndef KERNELS_PHYSICS_SPACE_H
#define KERNELS_PHYSICS_SPACE_H

#include "kernels/maths.h"

typedef struct {
    float x, y, z;
} SgSpace;

SG_INLINE SgSpace sg_space(float x, float y, float z)
{
    const SgSpace vector = {x, y, z};
    return vector;
}

SG_INLINE float sg_space_dot(SgSpace a, SgSpace b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

SG_INLINE SgSpace sg_space_cross(SgSpace a, SgSpace b)
{
    return sg_space(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

SG_INLINE SgSpace sg_space_scale(SgSpace a, float factor)
{
    return sg_space(a.x * factor, a.y * factor, a.z * factor);
}

/* from + length * direction */
SG_INLINE SgSpace sg_space_step(SgSpace from, SgSpace direction, float length)
{
    return sg_space(from.x + length * direction.x, from.y + length * direction.y,
                    from.z + length * direction.z);
}

SG_INLINE float sg_space_length(SgSpace a)
{
    return sqrtf(sg_space_dot(a, a));
}

SG_INLINE SgSpace sg_space_unit(SgSpace a)
{
    return sg_space_scale(a, 1.0f / sg_space_length(a));
}

/* A vector with the components `first` and `second` across the unit vector `axis`. */
SG_INLINE SgSpace sg_space_across(SgSpace axis, float first, float second)
{
    const SgSpace other = fabsf(axis.z) < 0.9f ? sg_space(0, 0, 1) : sg_space(1, 0, 0);
    const SgSpace side = sg_space_unit(sg_space_cross(other, axis));
    return sg_space_step(sg_space_scale(side, first), sg_space_cross(axis, side), second);
}

#endif
