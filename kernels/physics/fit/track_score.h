/* The terms of a track's score: what real tracks and chance alignments of hits differ in.
 *
 * Each is finite for any input, and the logarithms keep one bad value from outweighing the rest. */
#ifndef KERNELS_PHYSICS_FIT_TRACK_SCORE_H
#define KERNELS_PHYSICS_FIT_TRACK_SCORE_H

#include "kernels/maths.h"

SG_INLINE float sg_bounded_log(float value)
{
    return sg_logf(sg_clampf(value, 1e-20f, 1e20f));
}

/* How far a track passes from the beam, in errors: the negative logarithm of a bell with tails. */
SG_INLINE float sg_tip_term(float tip, float var_tip)
{
    return sg_bounded_log(1.0f + 0.5f * tip * tip / var_tip);
}

/* A sensor, for predicting how long a cluster is. */
typedef struct {
    float along[3];  /* its v axis, times thickness over pitch */
    float normal[3]; /* a unit vector */
} SgSensorAxes;

/* The pixels along v that a track crosses between the sensor's faces. */
SG_INLINE float sg_pixels_crossed(const SgSensorAxes *sensor, float x, float y, float z)
{
    return fabsf((x * sensor->along[0] + y * sensor->along[1] + z * sensor->along[2]) /
                 (x * sensor->normal[0] + y * sensor->normal[1] + z * sensor->normal[2]));
}

/* The pixels by which a cluster is longer than expected, up to +-`limit`. `size` is in eighths of a
 * pixel. It is negative where the border may have cut the cluster short, and 0 if unknown; in both
 * cases only an excess counts. */
SG_INLINE float sg_excess_length(int32_t size, float expected, float limit)
{
    /* Multiplies, since an `if` would become a branch that cannot be predicted. */
    return sg_clampf(0.125f * fabsf((float)size) - expected, -limit * (float)(size > 0), limit);
}

/* The pixels by which a cluster is wider than the two that a track from the beam shares its charge
 * between, up to `limit`. */
SG_INLINE float sg_excess_width(int32_t size, float limit)
{
    return sg_clampf(0.125f * fabsf((float)size) - 2.0f, 0.0f, limit);
}

/* A barrel layer or a disk, as a line segment in the plane of r and z. */
typedef struct __attribute__((aligned(16))) {
    float r[2], z[2];
} SgLayerOutline;

/* Takes the track as straight in that plane. It crosses a layer whose ends lie on either side. */
SG_INLINE bool sg_crosses_layer(const SgLayerOutline *layer, float zip, float cot_theta)
{
    return (layer->z[0] < zip + cot_theta * layer->r[0]) !=
           (layer->z[1] < zip + cot_theta * layer->r[1]);
}

#endif
