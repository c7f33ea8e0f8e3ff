/* A bitonic sort by vectors. It has no branch that depends on the values, which makes it several
 * times quicker than other sorts for the tens or hundreds of pixels of a module. */
#ifndef PLUGINS_PIXEL_CLUSTERS_VECTOR_SORT_H
#define PLUGINS_PIXEL_CLUSTERS_VECTOR_SORT_H

#include "plugins/lib/lanes.h"

/* Gives each lane the value of the lane whose number differs in the bits of `flip`. */
SG_INLINE void flip_lanes(uint32_t *out, const uint32_t *values, uint32_t flip)
{
    uint32_t partners[SG_LANES];
    SG_FOR_LANES (lane) {
        partners[lane] = (uint32_t)lane ^ flip;
    }
    sg_lanes_permute(out, values, partners);
}

/* Puts each such pair of lanes in order. */
SG_INLINE void order_lanes(uint32_t *values, uint32_t flip)
{
    uint32_t others[SG_LANES];
    flip_lanes(others, values, flip);
    SG_FOR_LANES (lane) {
        const uint32_t low = sg_minu(values[lane], others[lane]),
                       high = sg_maxu(values[lane], others[lane]);
        values[lane] = (uint32_t)lane < ((uint32_t)lane ^ flip) ? low : high;
    }
}

/* Puts the lanes of each stretch of `size` in order, if they rise and then fall, or the reverse. */
SG_INLINE void finish_lanes(uint32_t *values, uint32_t size)
{
#pragma GCC unroll 4
    for (int bit = 3; bit >= 0; bit--) {
        if (1u << bit < size) {
            order_lanes(values, 1u << bit);
        }
    }
}

/* Puts the lower value of each lane in `low`, and the other in `high`. */
SG_INLINE void order_vectors(uint32_t *low, uint32_t *high)
{
    SG_FOR_LANES (lane) {
        const uint32_t a = low[lane], b = high[lane];
        low[lane] = sg_minu(a, b);
        high[lane] = sg_maxu(a, b);
    }
}

SG_INLINE void sort_lanes(uint32_t *values)
{
#pragma GCC unroll 4
    for (uint32_t size = 2; size <= SG_LANES; size *= 2) {
        order_lanes(values, size - 1);
        finish_lanes(values, size / 2);
    }
}

/* Sorts `count` vectors, each of which is in order. Any missing from a power of 2 count as high. */
SG_INLINE void merge_vectors(uint32_t (*vectors)[SG_LANES], size_t count)
{
    for (size_t size = 2; size / 2 < count; size *= 2) {
        /* The higher of each pair has the bit of `half` set. */
        for (size_t high = size / 2; high < count; high = (high + 1) | size / 2) {
            uint32_t reversed[SG_LANES];
            flip_lanes(reversed, vectors[high], SG_LANES - 1);
            order_vectors(vectors[high ^ (size - 1)], reversed);
            flip_lanes(vectors[high], reversed, SG_LANES - 1);
        }
        for (size_t half = size / 4; half > 0; half /= 2) {
            for (size_t high = half; high < count; high = (high + 1) | half) {
                order_vectors(vectors[high - half], vectors[high]);
            }
        }
        for (size_t k = 0; k < count; k++) {
            finish_lanes(vectors[k], SG_LANES);
        }
    }
}

#endif
