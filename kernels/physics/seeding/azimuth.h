/* Azimuth as a whole number, so that windows and bins wrap around exactly. */
#ifndef KERNELS_PHYSICS_SEEDING_AZIMUTH_H
#define KERNELS_PHYSICS_SEEDING_AZIMUTH_H

#include "kernels/maths.h"

#define AZIMUTH_TURN 65536
#define RADIANS_PER_AZIMUTH (2 * SG_PI / AZIMUTH_TURN)

/* From 0 to AZIMUTH_TURN - 1, good to 2 units. The polynomial is that of CMS's reconstruction, so
 * the same hits fall inside a window. */
SG_INLINE int32_t azimuth_of(float x, float y)
{
    const float sum = fabsf(x) + fabsf(y);
    const float ratio = sg_clampf((fabsf(x) - fabsf(y)) / (sum > 0 ? sum : 1), -1, 1);
    const float w = x < 0 ? -ratio : ratio;
    const float w2 = w * w;
    const float from_diagonal =
        w * (-10422.177734375f +
             w2 * (3349.97412109375f + w2 * (-1525.589599609375f + w2 * 406.64190673828125f)));
    const int32_t upper =
        (x < 0 ? 3 * AZIMUTH_TURN / 8 : AZIMUTH_TURN / 8) + (int32_t)from_diagonal;
    return (y < 0 ? -upper : upper) & (AZIMUTH_TURN - 1);
}

SG_INLINE float radius_of(float x, float y)
{
    return sqrtf(x * x + y * y);
}

/* 1 / x, good to 1e-6. Devices differ in its last bits, so use it only to narrow a search, with a
 * margin, and never for a result. */
SG_INLINE float rough_inverse(float x)
{
#ifdef __CUDA_ARCH__
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
    return inverse;
#else
    return 1 / x;
#endif
}

#endif
