/* Whether two hits may lie on one track from the beam. Equality passes. */
#ifndef KERNELS_PHYSICS_DOUBLET_CUTS_H
#define KERNELS_PHYSICS_DOUBLET_CUTS_H

#include "azimuth.h"

typedef struct __attribute__((aligned(16))) {
    float z, r;
    float azimuth;
    float size; /* along the beam, in eighths of a pitch; NaN if unknown, which passes any cut */
} DoubletHit;

SG_INLINE DoubletHit doublet_hit(float x, float y, float z, int32_t size)
{
    const DoubletHit hit = {z, radius_of(x, y), (float)azimuth_of(x, y),
                            size > 0 ? (float)size : NAN};
    return hit;
}

/* The cuts for one pair of layers. */
typedef struct __attribute__((aligned(16))) {
    float z_min, z_max; /* of the inner hit */
    float size_min;     /* likewise */
    uint32_t outer_layer;
    float azimuth_max; /* a whole number */
    float dr_max;
    float z0_max;
    float diameter2; /* (2 R * RADIANS_PER_AZIMUTH)^2, for the smallest radius R */
    float size_difference_max;
    float size_per_slope;    /* the size that a track leaves per |dz / dr| */
    float size_mismatch_max; /* from that; infinite for no such cut */
} LayerPair;

SG_INLINE bool inner_hit_passes(const LayerPair *pair, DoubletHit inner)
{
    return (inner.z >= pair->z_min) & (inner.z <= pair->z_max) & !(inner.size < pair->size_min);
}

/* The inner azimuth must be within half a turn of the outer one. */
SG_INLINE bool doublet_passes(const LayerPair *pair, DoubletHit inner, DoubletHit outer)
{
    const float dr = outer.r - inner.r;
    const float turn = outer.azimuth - inner.azimuth;
    /* A circle through the beam and both hits has turn^2 (4 R^2 - r r') = dr^2, for small turns. */
    const float scaled_r = inner.r * (RADIANS_PER_AZIMUTH * RADIANS_PER_AZIMUTH);
    const bool is_stiff = turn * turn * (pair->diameter2 - scaled_r * outer.r) <= dr * dr;
    /* This also refuses a negative dr. */
    const bool is_from_beam = fabsf(inner.z * outer.r - inner.r * outer.z) <= pair->z0_max * dr;
    return (dr <= pair->dr_max) & is_from_beam & (fabsf(turn) <= pair->azimuth_max) & is_stiff &
           !(fabsf(outer.size - inner.size) > pair->size_difference_max);
}

SG_INLINE bool has_size_match(const LayerPair *pair, DoubletHit inner)
{
    return inner.size + pair->size_mismatch_max < INFINITY;
}

/* If it has that cut: whether the inner size agrees with the whole number nearest to what the
 * doublet's slope predicts. */
SG_INLINE bool size_matches_slope(const LayerPair *pair, DoubletHit inner, DoubletHit outer)
{
    const float dr = outer.r - inner.r;
    const float predicted = pair->size_per_slope * fabsf(outer.z - inner.z);
    const float slack = pair->size_mismatch_max + 0.5f;
    return (predicted >= (inner.size - slack) * dr) & (predicted < (inner.size + slack) * dr);
}

#endif
