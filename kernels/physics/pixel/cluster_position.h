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

/* In pitches, from edge 0. */
typedef struct {
    int32_t lower_edge, width;
} PixelPlace;

/* Each chip begins and ends with a big pixel. */
SG_INLINE PixelPlace pixel_place(const PixelAxis *axis, int32_t pixel)
{
    const int32_t chips = (int32_t)(((float)pixel + 0.5f) * axis->chips_per_pixel);
    const int32_t in_chip = pixel - chips * axis->chip_pixels;
    const bool is_big = (in_chip == 0) | (in_chip == axis->chip_pixels - 1);
    const bool is_outermost = (pixel == 0) | (pixel == axis->n_pixels - 1);
    const int32_t borders_before = (pixel > 0) + (pixel >= axis->n_pixels);
    const PixelPlace place = {pixel + 2 * chips + (in_chip != 0) -
                                  (axis->narrow_border ? borders_before : 0),
                              (is_big ? 2 : 1) - (is_outermost ? axis->narrow_border : 0)};
    return place;
}

typedef struct {
    float position, variance;
    int32_t size; /* in eighths of a pitch; negative at the module's border */
} AxisMeasurement;

/* The cluster spans pixels `low` to `high`, which hold these charges. */
SG_INLINE AxisMeasurement measure_axis(const PixelAxis *axis, int32_t low, int32_t high,
                                       float low_charge, float high_charge)
{
    const PixelPlace first = pixel_place(axis, low), last = pixel_place(axis, high);
    const int32_t inner_edges = first.lower_edge + first.width + last.lower_edge;
    const float centre = axis->first_edge + 0.5f * axis->pitch * (float)inner_edges;

    /* The charges tell how the track's extent is shared between the two end pixels. That extent is
     * known from its angle if it is short and they are all there is; otherwise take their mean. */
    const float spread = fabsf(axis->spread_at_0 + axis->spread_per_cm * centre);
    const int32_t end_widths = first.width + last.width;
    const bool is_spread_known = (high == low + 1) & (spread <= axis->pitch);
    const float extent = is_spread_known ? spread : 0.5f * axis->pitch * (float)end_widths;
    /* A GPU is many times slower to divide 0, and one pixel is often both ends. */
    const bool is_even = high_charge == low_charge;
    const float imbalance = (is_even ? 1.0f : high_charge - low_charge) /
                            sg_maxf(high_charge + low_charge, 1.0f) * (float)!is_even;

    const bool is_at_border = (low == 0) | (high == axis->n_pixels - 1);
    const float variance_of_one = end_widths > 2 ? axis->variance_big : axis->variance_single;
    const float variance_inside = high > low ? axis->variance : variance_of_one;
    const int32_t eighths =
        8 * (last.lower_edge + last.width - first.lower_edge) - (int32_t)(8 * fabsf(imbalance));
    const int32_t size = eighths < 1023 ? eighths : 1023;
    const AxisMeasurement measurement = {centre + 0.5f * extent * imbalance,
                                         is_at_border ? axis->variance_border : variance_inside,
                                         is_at_border ? -size : size};
    return measurement;
}

#endif
