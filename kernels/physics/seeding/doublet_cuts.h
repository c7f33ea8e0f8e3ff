/* Whether two hits may lie on one track from the beam. Equality passes. */
#ifndef KERNELS_PHYSICS_SEEDING_DOUBLET_CUTS_H
#define KERNELS_PHYSICS_SEEDING_DOUBLET_CUTS_H

#include "kernels/physics/seeding/azimuth.h"

typedef struct __attribute__((aligned(16))) {
    float z, r;
    float azimuth;
    float size; /* along the beam, in eighths of a pitch; NaN if unknown, which passes any cut */
} DoubletHit;

SG_INLINE float doublet_size(int32_t size_y)
{
    return size_y > 0 ? (float)size_y : NAN;
}

SG_INLINE DoubletHit doublet_hit(float x, float y, float z, int32_t size_y)
{
    const DoubletHit hit = {z, radius_of(x, y), (float)azimuth_of(x, y), doublet_size(size_y)};
    return hit;
}

enum { CUT_SIZE_DIFFERENCE = 1, CUT_INNER_SIZE = 2, CUT_OUTER_SIZE = 4, CUT_ALL_SIZES = 7 };

/* The cuts for one pair of layers. One that is not wanted is infinite. */
typedef struct __attribute__((aligned(16))) {
    float z_min, z_max; /* of the inner hit */
    float size_min;     /* likewise */
    float azimuth_max;  /* a whole number */
    float azimuth_max2; /* its square */
    float dr_max;
    float z0_max;
    float diameter2; /* (2 R * RADIANS_PER_AZIMUTH)^2, for the smallest radius R */
    float size_difference_max;
    float size_per_slope;                        /* the size that a track leaves per |dz / dr| */
    float inner_excess_max, inner_shortfall_max; /* how far the size may be above that, and below */
    float outer_shortfall_max;
    uint32_t size_cuts; /* the CUT_* whose limits are finite */
    uint32_t outer_layer;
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

/* The size that the doublet's slope predicts, times dr. */
SG_INLINE float predicted_size(const LayerPair *pair, DoubletHit inner, DoubletHit outer)
{
    return pair->size_per_slope * fabsf(outer.z - inner.z);
}

SG_INLINE bool inner_size_fits(const LayerPair *pair, DoubletHit inner, DoubletHit outer)
{
    const float dr = outer.r - inner.r, predicted = predicted_size(pair, inner, outer);
    return !(predicted < (inner.size - pair->inner_excess_max) * dr) &
           !(predicted >= (inner.size + pair->inner_shortfall_max) * dr);
}

SG_INLINE bool outer_size_fits(const LayerPair *pair, DoubletHit inner, DoubletHit outer)
{
    const float dr = outer.r - inner.r, predicted = predicted_size(pair, inner, outer);
    return !(predicted >= (outer.size + pair->outer_shortfall_max) * dr);
}

/* All cuts but those of inner_hit_passes(). `size_cuts` must include the pair's own. */
SG_INLINE bool is_doublet(const LayerPair *pair, uint32_t size_cuts, DoubletHit inner,
                          DoubletHit outer)
{
    return doublet_passes(pair, inner, outer) &
           (!(size_cuts & CUT_SIZE_DIFFERENCE) || sizes_agree(pair, inner, outer)) &
           (!(size_cuts & CUT_INNER_SIZE) || inner_size_fits(pair, inner, outer)) &
           (!(size_cuts & CUT_OUTER_SIZE) || outer_size_fits(pair, inner, outer));
}

#endif
