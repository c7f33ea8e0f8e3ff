/* A quick way to the hits of a layer that may form a doublet with a given inner hit. It finds every
 * hit that passes the cuts of doublet_cuts.h, and few more, in a barrel or a disk.
 *
 * A layer's hits are binned in cot = z / r. A doublet of slope s = dz / dr has
 *
 *     outer cot = inner cot + (s - inner cot) * dr / outer r.
 *
 * The cuts on z0 and on the cluster's size limit s, and the layer's extent limits dr / outer r. */
#ifndef KERNELS_PHYSICS_SEEDING_COT_BINS_H
#define KERNELS_PHYSICS_SEEDING_COT_BINS_H

#include "kernels/physics/seeding/doublet_cuts.h"

/* Bin 0 stays empty, so that every hit's bin has one before it. */
enum { COT_BINS = 32 };

/* Where a layer's hits lie in one event. */
typedef struct __attribute__((aligned(16))) {
    float cot_low, bins_per_cot;
    float inverse_r_low, r_high;
    /* dr / outer r is at most (z_far - inner z) * z_scale. That is tighter for a disk. */
    float z_far, z_scale;
} LayerExtent;

SG_INLINE LayerExtent layer_extent(float r_low, float r_high, float z_low, float z_high,
                                   float z0_max)
{
    const float near = rough_inverse(r_low), far = rough_inverse(r_high);
    const float cot_low = sg_minf(z_low * near, z_low * far);
    const float cot_high = sg_maxf(z_high * near, z_high * far);
    LayerExtent extent = {
        cot_low, (COT_BINS - 1) * rough_inverse(sg_maxf(cot_high - cot_low, 1e-6f)),
        near,    r_high,
        1e30f,   1};
    if (z_low > 1.5f * z0_max || z_high < -1.5f * z0_max) {
        extent.z_far = z_low > 0 ? z_high : z_low;
        extent.z_scale = 1.01f * rough_inverse(extent.z_far - (z_low > 0 ? z0_max : -z0_max));
    }
    return extent;
}

/* Clamped to the layer's bins. A NaN gives the first. */
SG_INLINE uint32_t cot_bin(const LayerExtent *extent, float cot)
{
    return 1 + (uint32_t)sg_clampf((cot - extent->cot_low) * extent->bins_per_cot, 0, COT_BINS - 2);
}

/* The same, but a NaN gives the last. */
SG_INLINE uint32_t last_cot_bin(const LayerExtent *extent, float cot)
{
    const float bins = sg_minf((cot - extent->cot_low) * extent->bins_per_cot, COT_BINS - 2);
    return 1 + (uint32_t)sg_maxf(bins, 0);
}

SG_INLINE uint32_t cot_bin_of_hit(const LayerExtent *extent, DoubletHit hit)
{
    return cot_bin(extent, hit.z * rough_inverse(hit.r));
}

/* The bins after `before`, up to and including `last`. A cluster's size tells how steep its track
 * is, but not whether it rises or falls, so there are two such ranges. */
typedef struct {
    uint32_t before[2], last[2];
} CotWindow;

SG_INLINE CotWindow cot_window(const LayerPair *pair, DoubletHit inner, const LayerExtent *outer)
{
    const float inverse_r = rough_inverse(inner.r);
    const float cot = inner.z * inverse_r;
    const float lean_max = pair->z0_max * inverse_r;      /* of |s - cot| */
    const float margin = 1e-4f * (fabsf(cot) + lean_max); /* covers all rounding */

    /* The limits of dr / outer r. */
    const float step_low = fmaxf(1 - inner.r * outer->inverse_r_low, 0);
    const float step_high =
        fminf(1 - inner.r * rough_inverse(fminf(outer->r_high, inner.r + pair->dr_max)),
              fmaxf((outer->z_far - inner.z) * outer->z_scale, 0) + 2e-3f);

    const float slope_per_size = rough_inverse(pair->size_per_slope);
    const float flattest = fmaxf((inner.size - pair->inner_excess_max) * slope_per_size, 0);
    const float steepest = fminf((inner.size + pair->inner_shortfall_max) * slope_per_size, 1e30f);
    CotWindow window;
    for (int falls = 0; falls < 2; falls++) {
        const float lean_low = fmaxf((falls ? -steepest : flattest) - cot, -lean_max);
        const float lean_high = fminf((falls ? -flattest : steepest) - cot, lean_max);
        const float low = fminf(lean_low * step_low, lean_low * step_high);
        const float high = fmaxf(lean_high * step_low, lean_high * step_high);
        window.before[falls] = cot_bin(outer, cot - margin + low) - 1;
        window.last[falls] =
            lean_low > lean_high + margin ? 0 : last_cot_bin(outer, cot + margin + high);
    }
    return window;
}

#endif
