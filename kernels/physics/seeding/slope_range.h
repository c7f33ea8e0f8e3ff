/* A quick test of whether two segments may align. It passes every pair that segments_align() does,
 * and few more.
 *
 * If the segments' radial lengths are a and b, that cut lets their slopes dz / dr differ by
 *
 *     tolerance * sqrt(1 + mean slope^2) * (2 + a / b + b / a).
 *
 * For any length s, the last factor is at most spread(a) + spread(b), with spread(a) = 1 + (a^2 /
 * s^2
 * + s^2 / a^2) / 2. So each segment gets a range of slopes that does not depend on the other, and
 * the two ranges must overlap. The ranges are narrowest for radial lengths near s, called
 * `usual_dr`. */
#ifndef KERNELS_PHYSICS_SEEDING_SLOPE_RANGE_H
#define KERNELS_PHYSICS_SEEDING_SLOPE_RANGE_H

#include "kernels/physics/seeding/triplet_cuts.h"

/* Two halves of 15 bits: how far the range's low end is from the bottom, and its high end from the
 * top. Slopes beyond 16 are clamped, which keeps every overlap. */
typedef uint32_t SlopeRange;

#define TOP_SLOPE 0x7ffe
#define UNITS_PER_SLOPE 1024

/* Clamps to 0 and TOP_SLOPE; a NaN gives either. It compares the float's bits as an integer, which
 * is quicker and, for floats that are not negative, gives the same order. */
SG_INLINE uint32_t clamp_slope(float units)
{
    const int32_t bits = (int32_t)sg_float_bits(units), top = (int32_t)sg_float_bits(TOP_SLOPE);
    const int32_t positive = bits > 0 ? bits : 0;
    return (uint32_t)(int32_t)sg_bits_float((uint32_t)(positive < top ? positive : top));
}

/* At least sqrt(1 + x^2), and within 9 % of it, for x >= 0. */
SG_INLINE float root_bound(float x)
{
    return sg_maxf(1 + 0.4143f * x, x + 0.4143f);
}

SG_INLINE SlopeRange slope_range(Segment segment, float tolerance, float usual_dr)
{
    const float inverse = rough_inverse(segment.dr);
    const float up = segment.dr * (1 / usual_dr), down = usual_dr * inverse;
    const float kink = tolerance + 0.5f * tolerance * (up * up + down * down);
    const float slope = segment.dz * inverse;
    /* Up to this kink, the segment's own slope may replace the mean slope if the margin grows by
     * 8 / 7. Beyond it, the range holds all slopes. */
    const bool is_bounded = (kink <= 1.0f / 16) & (segment.dr > 0) & (fabsf(slope) < 1e9f);
    const float margin = 1.15f * UNITS_PER_SLOPE * kink * root_bound(fabsf(slope));
    const float middle = 0.5f * TOP_SLOPE - 1 - margin;
    const SlopeRange range = clamp_slope(middle + UNITS_PER_SLOPE * slope) |
                             clamp_slope(middle - UNITS_PER_SLOPE * slope) << 16;
    return range & -(uint32_t)is_bounded;
}

#define EXCESS_BITS 0x80008000u

/* What to add to another range so that the top bit of a half is set if the two do not overlap. */
SG_INLINE uint32_t range_probe(SlopeRange range)
{
    return (range << 16 | range >> 16) + (EXCESS_BITS - (TOP_SLOPE + 1) * 0x00010001u);
}

/* 0 if the range overlaps that of the probe. */
SG_INLINE uint32_t range_excess(SlopeRange range, uint32_t probe)
{
    return (range + probe) & EXCESS_BITS;
}

/* A bit for each of the bins of slope that the range touches. They repeat after 32, so any range
 * fits. Ranges that overlap share a bit. */
SG_INLINE uint32_t slope_bins(SlopeRange range)
{
    enum { BIN_UNITS = UNITS_PER_SLOPE / 16 };
    const uint32_t first = (range & 0xffff) / BIN_UNITS;
    const uint32_t more = (TOP_SLOPE - (range >> 16)) / BIN_UNITS - first;
    const uint32_t bits = (2u << sg_minu(more, 31)) - 1;
    return bits << first % 32 | bits >> -first % 32;
}

#endif
