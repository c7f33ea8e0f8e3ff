/* The cuts that judge a fitted track, and the test of whether two could be one particle. */
#ifndef KERNELS_PHYSICS_FIT_TRACK_QUALITY_H
#define KERNELS_PHYSICS_FIT_TRACK_QUALITY_H

#include "kernels/maths.h"

/* Where a track must come from. A value on a limit fails. */
typedef struct {
    float pt_min, tip_max, zip_max;
} SgTrackRegion;

SG_INLINE bool sg_in_region(SgTrackRegion region, float pt, float tip, float zip)
{
    return (pt > region.pt_min) & (fabsf(tip) < region.tip_max) & (fabsf(zip) < region.zip_max);
}

/* The coefficients begin with the constant. */
SG_INLINE float sg_cubic(const float coefficients[4], float x)
{
    return coefficients[0] + x * (coefficients[1] + x * (coefficients[2] + x * coefficients[3]));
}

/* log2 of a positive value as a staircase: its binary exponent, plus the step for the quarter of
 * [1, 2) in which its mantissa lies. */
SG_INLINE float sg_stepped_log2(float value, const float steps[4])
{
    const uint32_t bits = sg_float_bits(value);
    return (float)((int32_t)(bits >> 23 & 0xffu) - 127) + steps[bits >> 21 & 3u];
}

/* What tells the tracks of different particles apart, where they share hits. */
typedef struct {
    float qpt, var_qpt, cot, var_cot;
} SgTrackDirection;

SG_INLINE float sg_cot_of_eta(float eta)
{
    const float rising = sg_expf(sg_clampf(eta, -40.0f, 40.0f));
    return 0.5f * (rising - 1.0f / rising);
}

/* Both q/pT and cot(theta) agree within `sigmas` standard deviations of their difference. */
SG_INLINE bool sg_are_compatible(SgTrackDirection a, SgTrackDirection b, float sigmas)
{
    const float limit = sigmas * sigmas;
    return (a.qpt - b.qpt) * (a.qpt - b.qpt) <= limit * (a.var_qpt + b.var_qpt) &&
           (a.cot - b.cot) * (a.cot - b.cot) <= limit * (a.var_cot + b.var_cot);
}

#endif
