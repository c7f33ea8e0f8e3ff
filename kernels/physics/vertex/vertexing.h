/* Tracks and vertices as points on the beam line. Lengths are in cm. */
#ifndef KERNELS_PHYSICS_VERTEX_VERTEXING_H
#define KERNELS_PHYSICS_VERTEX_VERTEXING_H

#include "kernels/maths.h"

/* Bounds that no real track comes near, and within which no sum over tracks can overflow. */
#define VERTEXING_Z_LIMIT 1e6f
#define VERTEXING_VARIANCE_LIMIT 1e6f

/* Whether two measurements, `gap` apart, can be of the same point. */
SG_INLINE bool vertexing_compatible(float gap, float variance_a, float variance_b, float chi2_max)
{
    return gap * gap <= chi2_max * (variance_a + variance_b);
}

SG_INLINE float vertexing_chi2(float z, float variance, float vertex_z)
{
    return (z - vertex_z) * (z - vertex_z) / variance;
}

/* The error of a weighted mean, scaled to the scatter of its tracks if they show any. */
SG_INLINE float vertexing_scaled_error(float weight, float chi2, uint32_t n_tracks)
{
    const float scale = n_tracks > 1 && chi2 > 0.0f ? chi2 / (float)(n_tracks - 1) : 1.0f;
    return sqrtf(scale) / sqrtf(weight);
}

/* The pT with which a track counts when vertices are ranked. One nearly straight track must not
 * outweigh a hard collision, so pT is capped, and falls to `unmeasured_pt` as its relative error
 * nears 1. */
SG_INLINE float vertexing_counted_pt(float pt, float var_qpt, float pt_max, float unmeasured_pt)
{
    const float capped = sg_clampf(pt, 0.0f, pt_max);
    const float relative_variance = sg_clampf(var_qpt * pt * pt, 0.0f, 1.0f);
    return sg_maxf(capped * (1.0f - relative_variance), sg_minf(capped, unmeasured_pt));
}

/* Of the two halves of a vertex, the upper takes a track unless the lower is nearer. */
SG_INLINE bool vertexing_joins_upper(float z, float lower_z, float upper_z)
{
    return fabsf(z - upper_z) <= fabsf(z - lower_z);
}

/* In a mixture, a track's z scatters about its vertex as Student's t with 7 degrees of freedom: the
 * tails allow for scattering and decays, and the density needs no exponential. It is
 *   peak * falloff^4, with falloff = 1 / (1 + sharpness * gap^2). */

SG_INLINE float mixture_sharpness(float variance)
{
    return 1.0f / (7.0f * variance);
}

SG_INLINE float mixture_peak(float sharpness)
{
    return 1.0185916f * sqrtf(sharpness); /* 16 / (5 pi) */
}

/* The negligible floor keeps its powers from becoming subnormal and slow. */
SG_INLINE float mixture_falloff(float gap, float sharpness)
{
    return 1.0f / (1.0f + sharpness * (gap * gap)) + 1e-5f;
}

SG_INLINE float mixture_shape(float falloff)
{
    return (falloff * falloff) * (falloff * falloff);
}

/* ln(value) to 2e-5, which is plenty for a likelihood, at half the cost of sg_logf(). The value is
 * (1 + x) * 2^exponent, and the polynomial is a fit to ln(1 + x) for 1 + x from 0.71 to 1.41. */
SG_INLINE float mixture_log(float value)
{
    const uint32_t sqrt_half = 0x3f3504f3u;
    const uint32_t shifted = sg_float_bits(value) - sqrt_half;
    const float x = sg_bits_float((shifted & 0x007fffffu) + sqrt_half) - 1.0f;
    const float series =
        1.0f + x * (-0.499193f + x * (0.335735f + x * (-0.273860f + x * 0.182285f)));
    return (float)((int32_t)shifted >> 23) * 0.69314718f + x * series;
}

/* The weight of a track in the position of a vertex to which `share` of it belongs. */
SG_INLINE float mixture_weight(float share, float falloff, float sharpness)
{
    return share * (8.0f * sharpness * falloff);
}

#endif
