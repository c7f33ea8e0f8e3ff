/* Inverses and square roots without a branch, with the same bits on every device.
 *
 * A GPU has no instruction for them. Its compiler refines an estimate, and branches to a slow
 * routine for extreme numbers, which stalls a long calculation even if it is never taken. These
 * clamp their argument to the range in which the refinement is exact, and so round as IEEE 754
 * does. A NaN counts as the lower limit. */
#ifndef KERNELS_PHYSICS_INVERSE_H
#define KERNELS_PHYSICS_INVERSE_H

#include "kernels/maths.h"

#define SG_LEAST_POSITIVE 1e-30f
#define SG_MOST_POSITIVE 1e30f

#ifndef __cplusplus
/* Weak, so that GCC does not know them: it would branch to the results at the limits. */
__attribute__((weak)) const float sg_positive_range_[] = {SG_LEAST_POSITIVE, SG_MOST_POSITIVE};
#endif

SG_INLINE float sg_into_range_(float value)
{
#ifdef __cplusplus
    return sg_clampf(value, SG_LEAST_POSITIVE, SG_MOST_POSITIVE);
#else
    return sg_clampf(value, sg_positive_range_[0], sg_positive_range_[1]);
#endif
}

SG_INLINE float sg_inverse_in_range_(float value)
{
#ifdef __CUDA_ARCH__
    float estimate;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(value));
    return fmaf(estimate, fmaf(-value, estimate, 1.0f), estimate);
#else
    return 1.0f / value;
#endif
}

/* Of a positive number. */
SG_INLINE float sg_inverse(float value)
{
    return sg_inverse_in_range_(sg_into_range_(value));
}

SG_INLINE float sg_signed_inverse(float value)
{
    const float inverse = sg_inverse(fabsf(value));
    return value < 0.0f ? -inverse : inverse;
}

SG_INLINE float sg_root(float value)
{
    const float square = sg_into_range_(value);
#ifdef __CUDA_ARCH__
    float inverse;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(square));
    const float estimate = square * inverse;
    return fmaf(fmaf(-estimate, estimate, square), 0.5f * inverse, estimate);
#else
    return sqrtf(square);
#endif
}

SG_INLINE float sg_inverse_root(float value)
{
    return sg_inverse_in_range_(sg_root(value));
}

#endif
