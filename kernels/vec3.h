/* Points and directions in three dimensions. */
#ifndef SAGITTA_KERNELS_VEC3_H
#define SAGITTA_KERNELS_VEC3_H

#include <sagitta/kernels/maths.h>

typedef struct {
    float x, y, z;
} SgVec3;

SG_INLINE SgVec3 sg_vec3(float x, float y, float z)
{
    const SgVec3 vector = {x, y, z};
    return vector;
}

SG_INLINE float sg_vec3_dot(SgVec3 a, SgVec3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

SG_INLINE SgVec3 sg_vec3_cross(SgVec3 a, SgVec3 b)
{
    return sg_vec3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

SG_INLINE SgVec3 sg_vec3_scale(SgVec3 a, float factor)
{
    return sg_vec3(a.x * factor, a.y * factor, a.z * factor);
}

/* from + length * direction */
SG_INLINE SgVec3 sg_vec3_step(SgVec3 from, SgVec3 direction, float length)
{
    return sg_vec3(from.x + length * direction.x, from.y + length * direction.y,
                   from.z + length * direction.z);
}

SG_INLINE float sg_vec3_length(SgVec3 a)
{
    return sqrtf(sg_vec3_dot(a, a));
}

SG_INLINE SgVec3 sg_vec3_unit(SgVec3 a)
{
    return sg_vec3_scale(a, 1.0f / sg_vec3_length(a));
}

/* A vector with the components `first` and `second` across the unit vector `axis`. */
SG_INLINE SgVec3 sg_vec3_across(SgVec3 axis, float first, float second)
{
    const SgVec3 other = fabsf(axis.z) < 0.9f ? sg_vec3(0, 0, 1) : sg_vec3(1, 0, 0);
    const SgVec3 side = sg_vec3_unit(sg_vec3_cross(other, axis));
    return sg_vec3_step(sg_vec3_scale(side, first), sg_vec3_cross(axis, side), second);
}

#endif
