/* Elementary functions that give the same bits on every device.
 *
 * libm and CUDA round differently, so these use only +, -, *, / and sqrtf, which IEEE 754 fixes.
 * They are Taylor series after range reduction, good to 3 units in the last place, and have no
 * branches, so that loops over them vectorise. Build with the flags from `pkg-config sagitta`,
 * which forbid fused multiply-adds. */
#ifndef SAGITTA_KERNELS_MATHS_H
#define SAGITTA_KERNELS_MATHS_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A function for both devices. */
#ifdef __CUDACC__
#define SG_INLINE static __host__ __device__ __forceinline__
#else
#define SG_INLINE static inline __attribute__((always_inline))
#endif

#define SG_PI 3.14159265358979323846f
#define SG_NONE UINT32_MAX                 /* no such index */
#define SG_GEV_PER_TESLA_CM 0.00299792458f /* pT = this * field * radius */

SG_INLINE uint32_t sg_float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SG_INLINE float sg_bits_float(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Unlike fminf and fmaxf, these treat NaN and -0 alike everywhere: a NaN in `a` gives `b`. */
SG_INLINE float sg_minf(float a, float b)
{
    return a < b ? a : b;
}

SG_INLINE float sg_maxf(float a, float b)
{
    return a > b ? a : b;
}

/* A NaN gives `low`. Clamp before casting to an integer: devices differ on overflow. */
SG_INLINE float sg_clampf(float value, float low, float high)
{
    return sg_minf(sg_maxf(value, low), high);
}

SG_INLINE uint32_t sg_minu(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

SG_INLINE uint32_t sg_maxu(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

SG_INLINE bool sg_is_finite(float value)
{
    return (sg_float_bits(value) & 0x7f800000u) != 0x7f800000u;
}

/* The nearest whole number, for |value| < 2^22. */
SG_INLINE float sg_roundf(float value)
{
    const float no_fraction_bits = 12582912.0f; /* 1.5 * 2^23 */
    return (value + no_fraction_bits) - no_fraction_bits;
}

/* For |x| and |y| up to 1e38. In [-pi, pi]; 0 at the origin. */
SG_INLINE float sg_atan2f(float y, float x)
{
    const float small = sg_minf(fabsf(x), fabsf(y));
    const float large = sg_maxf(fabsf(x), fabsf(y));
    /* Above tan(pi/8), measure from the diagonal. */
    const bool from_diagonal = small > 0.41421356f * large;
    const float top = from_diagonal ? small - large : small;
    const float bottom = from_diagonal ? small + large : large;
    const float t = top / (bottom == 0.0f ? 1.0f : bottom);
    const float s = t * t;
    float series = 1.0f / 17;
    series = series * s - 1.0f / 15;
    series = series * s + 1.0f / 13;
    series = series * s - 1.0f / 11;
    series = series * s + 1.0f / 9;
    series = series * s - 1.0f / 7;
    series = series * s + 1.0f / 5;
    series = series * s - 1.0f / 3;
    float angle = (t + t * s * series) + (from_diagonal ? SG_PI / 4 : 0.0f);
    angle = fabsf(y) > fabsf(x) ? SG_PI / 2 - angle : angle;
    angle = x < 0.0f ? SG_PI - angle : angle;
    return y < 0.0f ? -angle : angle;
}

/* ln 2 in two parts; the first has so few bits that its product with an exponent is exact. */
#define SG_LN2_HIGH_ (45426.0f / 65536)
#define SG_LN2_LOW_ 1.42860682e-6f

/* For finite values of at least FLT_MIN. Any other value gives a finite, meaningless result. */
SG_INLINE float sg_logf(float value)
{
    /* value = mantissa * 2^exponent, with the mantissa between sqrt(1/2) and sqrt(2). */
    const uint32_t sqrt_half = 0x3f3504f3u;
    const uint32_t shifted = sg_float_bits(value) - sqrt_half;
    const float exponent = (float)((int32_t)shifted >> 23);
    const float excess = sg_bits_float((shifted & 0x007fffffu) + sqrt_half) - 1.0f;
    const float t = excess / (2.0f + excess);
    const float s = t * t;
    const float series = s * (2.0f / 3 + s * (2.0f / 5 + s * (2.0f / 7 + s * (2.0f / 9))));
    /* ln(mantissa) = 2 atanh(t), and 2t = excess - t * excess. */
    return exponent * SG_LN2_HIGH_ + (excess - (t * (excess - series) - exponent * SG_LN2_LOW_));
}

/* 0 below -87; above 88 it stays at exp(88). */
SG_INLINE float sg_expf(float value)
{
    const float x = sg_clampf(value, -87.0f, 88.0f);
    const float exponent = sg_roundf(x * 1.44269504f);
    const float r = (x - exponent * SG_LN2_HIGH_) - exponent * SG_LN2_LOW_;
    float series = 1.0f / 5040;
    series = series * r + 1.0f / 720;
    series = series * r + 1.0f / 120;
    series = series * r + 1.0f / 24;
    series = series * r + 1.0f / 6;
    series = series * r + 0.5f;
    const float scale = sg_bits_float((uint32_t)((int32_t)exponent + 127) << 23);
    const float result = (1.0f + (r + r * r * series)) * scale;
    return value < -87.0f ? 0.0f : result;
}

/* For |value| up to 87. Turns eta into cot(theta). */
SG_INLINE float sg_sinhf(float value)
{
    const float e = sg_expf(fabsf(value)), s = value * value;
    const float series =
        s * (1.0f / 6 + s * (1.0f / 120 + s * (1.0f / 5040 + s * (1.0f / 362880))));
    const float large = (e - 1.0f / e) / 2;
    return s < 1.0f ? value + value * series : value < 0.0f ? -large : large;
}

SG_INLINE float sg_coshf(float value)
{
    const float e = sg_expf(fabsf(value));
    return (e + 1.0f / e) / 2;
}

typedef struct {
    float sin, cos;
} SgSinCos;

/* For |angle| up to 1000, with an absolute error below 2e-7. */
SG_INLINE SgSinCos sg_sincosf(float angle)
{
    const float quarters = sg_roundf(sg_clampf(angle * (2 / SG_PI), -1e6f, 1e6f));
    const float half_pi_high = 12868.0f / 8192;
    const float half_pi_low = -4.45445510e-6f;
    const float r = (angle - quarters * half_pi_high) - quarters * half_pi_low;
    const float s = r * r;
    const float sine =
        r + r * s * (-1.0f / 6 + s * (1.0f / 120 + s * (-1.0f / 5040 + s * (1.0f / 362880))));
    const float tail = 1.0f / 24 + s * (-1.0f / 720 + s * (1.0f / 40320 - s * (1.0f / 3628800)));
    const float cosine = 1.0f + s * (s * tail - 0.5f);
    const int32_t quadrant = (int32_t)quarters;
    const float along_y = (quadrant & 1) ? cosine : sine;
    const float along_x = (quadrant & 1) ? sine : cosine;
    const SgSinCos result = {(quadrant & 2) ? -along_y : along_y,
                             ((quadrant + 1) & 2) ? -along_x : along_x};
    return result;
}

/* For |value| < 1e18, with an absolute or relative error below 2e-7. Turns cot(theta) into eta. */
SG_INLINE float sg_asinhf(float value)
{
    const float magnitude = sg_logf(fabsf(value) + sqrtf(value * value + 1.0f));
    return value < 0.0f ? -magnitude : magnitude;
}

#endif
