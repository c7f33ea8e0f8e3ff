/* Whether two hits may lie on one track from the beam. Equality passes. */
#ifndef KERNELS_PHYSICS_SEEDING_DOUBLET_CUTS_H
#define KERNELS_PHYSICS_SEEDING_DOUBLET_CUTS_H

#include "kernels/physics/seeding/azimuth.h"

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

enum { CUTS_SIZE_DIFFERENCE = 1, CUTS_SIZE_MISMATCH = 2 };

/* The cuts for one pair of layers. */
typedef struct __attribute__((aligned(16))) {
    float z_min, z_max; /* of the inner hit */
    float size_min;     /* likewise */
    uint32_t outer_layer;
    float azimuth_max;  /* a whole number */
    float azimuth_max2; /* its square */
    uint32_t size_cuts; /* CUTS_SIZE_*, for the limits below that are finite */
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
    const bool is_in_window = turn * turn <= pair->azimuth_max2;
    return (dr <= pair->dr_max) & is_from_beam & is_in_window & is_stiff;
}

SG_INLINE bool sizes_agree(const LayerPair *pair, DoubletHit inner, DoubletHit outer)
{
    return !(fabsf(outer.size - inner.size) > pair->size_difference_max);
}

/* Whether the inner size agrees with the whole number nearest to what the doublet's slope predicts.
 * An unknown size passes, as does any for a pair without this cut. */
SG_INLINE bool size_matches_slope(const LayerPair *pair, DoubletHit inner, DoubletHit outer)
{
    const float dr = outer.r - inner.r;
    const float predicted = pair->size_per_slope * fabsf(outer.z - inner.z);
    const float slack = pair->size_mismatch_max + 0.5f;
    return !(predicted < (inner.size - slack) * dr) & !(predicted >= (inner.size + slack) * dr);
}

#endif
