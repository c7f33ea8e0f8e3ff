/* A pixel cluster's position, error and size along one axis of its module. */
#ifndef KERNELS_PHYSICS_PIXEL_CLUSTER_POSITION_H
#define KERNELS_PHYSICS_PIXEL_CLUSTER_POSITION_H

#include "kernels/maths.h"

/* Lengths are in cm. A track from the collision point through local position u spreads its charge
 * over |spread_at_0 + spread_per_cm * u|: its path across the sensor, less the Lorentz drift. */
typedef struct {
    int32_t n_pixels, chip_pixels;
    float chips_per_pixel;
    int32_t narrow_border; /* 1 if the outermost pixels are not big */
    float pitch;
    float first_edge; /* the local position of edge 0, with the Lorentz shift */
    float spread_at_0, spread_per_cm;
    float variance, variance_single, variance_big, variance_border;
} PixelAxis;

/* The lower edge of a pixel, in pitches. Each chip begins and ends with a big one. */
SG_INLINE int32_t pixel_edge(const PixelAxis *axis, int32_t pixel)
{
    const int32_t chips = (int32_t)(((float)pixel + 0.5f) * axis->chips_per_pixel);
    const int32_t borders = (pixel > 0) + (pixel >= axis->n_pixels);
    return pixel + 2 * chips + (pixel != chips * axis->chip_pixels) - axis->narrow_border * borders;
}

typedef struct {
    float position, variance;
    int32_t size; /* in eighths of a pitch; negative at the module's border */
} AxisMeasurement;

/* The cluster spans pixels `low` to `high`, which hold these charges. */
SG_INLINE AxisMeasurement measure_axis(const PixelAxis *axis, int32_t low, int32_t high,
                                       float low_charge, float high_charge)
{
    const int32_t outer_low = pixel_edge(axis, low), inner_low = pixel_edge(axis, low + 1);
    const int32_t inner_high = pixel_edge(axis, high), outer_high = pixel_edge(axis, high + 1);
    const float centre = axis->first_edge + 0.5f * axis->pitch * (float)(inner_low + inner_high);

    /* The charges tell how the track's extent is shared between the two end pixels. That extent is
     * known from its angle if it is short and they are all there is; otherwise take their mean. */
    const float spread = fabsf(axis->spread_at_0 + axis->spread_per_cm * centre);
    const int32_t end_widths = (inner_low - outer_low) + (outer_high - inner_high);
    const bool is_spread_known = (high == low + 1) & (spread <= axis->pitch);
    const float extent = is_spread_known ? spread : 0.5f * axis->pitch * (float)end_widths;
    const float imbalance = (high_charge - low_charge) / sg_maxf(high_charge + low_charge, 1.0f);

    const bool is_at_border = (low == 0) | (high == axis->n_pixels - 1);
    const float variance_of_one = end_widths > 2 ? axis->variance_big : axis->variance_single;
    const float variance_inside = high > low ? axis->variance : variance_of_one;
    const int32_t eighths = 8 * (outer_high - outer_low) - (int32_t)(8 * fabsf(imbalance));
    const int32_t size = eighths < 1023 ? eighths : 1023;
    const AxisMeasurement measurement = {centre + 0.5f * extent * imbalance,
                                         is_at_border ? axis->variance_border : variance_inside,
                                         is_at_border ? -size : size};
    return measurement;
}

#endif
