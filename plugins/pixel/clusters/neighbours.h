/* Joins the pixels of a sorted chunk. A pixel's neighbours in the column before lie a few places
 * back, so a vector of pixels finds them by comparing its keys with those 1, 2, ... places back. */
#ifndef PLUGINS_PIXEL_CLUSTERS_NEIGHBOURS_H
#define PLUGINS_PIXEL_CLUSTERS_NEIGHBOURS_H

#include "plugins/lib/union_find.h"
#include "plugins/pixel/clusters/chunk.h"

/* Vectors look back in steps, and no farther than the limit. That many keys, and one more, stand
 * before the chunk's first, with the value KEY_BEFORE. */
enum { LOOK_BACK_STEP = 4, LOOK_BACK_LIMIT = 48, KEY_BEFORE = -(1 << 29) };

/* The first pixel from `first` to `last` whose key is at least `key`, as that of `last` is. */
SG_INLINE uint32_t first_from_key(const int32_t *keys, uint32_t first, uint32_t last, int32_t key)
{
    for (uint32_t left = last - first + 1; left > 1; left -= left / 2) {
        first += keys[first + left / 2 - 1] < key ? left / 2 : 0;
    }
    return first;
}

/* The key a column and a row before. Counted from there, keys 0 to 2 touch the pixel. */
SG_INLINE int32_t corner_key(const Chunk *chunk, int32_t key)
{
    return key - (1 << chunk->column_shift) - 1;
}

/* For a pixel that is joined to its first neighbour in the column before. That may not touch the
 * last one there, or the pixel below. */
SG_INLINE void join_other_neighbours(const Chunk *chunk, uint32_t *parents, uint32_t pixel)
{
    const int32_t *key = chunk->keys + pixel, last_key = corner_key(chunk, *key) + 2;
    const uint32_t last = first_from_key(chunk->keys, parents[pixel], pixel, last_key);
    sg_join(parents, pixel, key[0] - key[-1] <= 1 ? pixel - 1 : pixel);
    sg_join(parents, pixel, chunk->keys[last] == last_key ? last : pixel);
}

/* For a vector whose columns hold too many pixels to look back through. */
__attribute__((noinline)) static void join_by_searching(const Chunk *chunk, uint32_t *parents,
                                                        uint32_t first)
{
    for (uint32_t pixel = first; pixel < first + SG_LANES; pixel++) {
        const int32_t corner = corner_key(chunk, chunk->keys[pixel]);
        const uint32_t found = first_from_key(chunk->keys, 0, pixel, corner);
        parents[pixel] = chunk->keys[found] <= corner + 2 ? found : pixel;
        join_other_neighbours(chunk, parents, pixel);
    }
}

/* Gives each pixel of a vector a neighbour as its parent. Lists in `unsure` those with further
 * neighbours that may not be joined to that one, and returns their number. */
SG_INLINE uint32_t link_vector(const Chunk *chunk, uint32_t *parents, uint32_t first,
                               uint32_t *unsure)
{
    const int32_t *keys = chunk->keys + first;
    /* Of the neighbours: how far back the first is, its offset from the corner, and the bitwise or
     * of all their offsets. */
    uint32_t distance[SG_LANES] = {0}, lowest[SG_LANES] = {0}, all[SG_LANES] = {0};
    int32_t verdicts[SG_LANES];
    uint32_t back = 0;
    do {
        if (back == LOOK_BACK_LIMIT) {
            join_by_searching(chunk, parents, first);
            return 0;
        }
        const int32_t *earlier = keys - back - LOOK_BACK_STEP - 1;
        SG_FOR_LANES (lane) {
            const int32_t corner = corner_key(chunk, keys[lane]);
#pragma GCC unroll 4
            for (uint32_t step = 1; step <= LOOK_BACK_STEP; step++) {
                const uint32_t offset =
                    (uint32_t)(earlier[lane + LOOK_BACK_STEP + 1 - step] - corner);
                distance[lane] = offset <= 2 ? back + step : distance[lane];
                lowest[lane] = offset <= 2 ? offset : lowest[lane];
                all[lane] |= offset <= 2 ? offset : 0;
            }
            verdicts[lane] = SG_VERDICT(earlier[lane] >= corner);
        }
        back += LOOK_BACK_STEP;
    } while (sg_lanes_mask(verdicts));
    uint32_t pixels[SG_LANES];
    const int32_t *previous = keys - 1;
    SG_FOR_LANES (lane) {
        const uint32_t has_below = keys[lane] - previous[lane] <= 1;
        pixels[lane] = first + (uint32_t)lane;
        parents[first + lane] = pixels[lane] - sg_maxu(distance[lane], has_below);
        verdicts[lane] = SG_VERDICT(all[lane] == 2) & SG_VERDICT((lowest[lane] == 0) | has_below);
    }
    return sg_lanes_compress(unsure, pixels, sg_lanes_mask(verdicts));
}

/* Fills `parents` as union_find.h describes. `unsure` is scratch memory by pixel. */
__attribute__((noinline)) static void join_pixels(const Chunk *given, uint32_t *parents,
                                                  uint32_t *unsure)
{
    const Chunk chunk = *given;
    size_t n_unsure = 0;
    for (uint32_t first = 0; first < chunk.count; first += SG_LANES) {
        n_unsure += link_vector(&chunk, parents, first, unsure + n_unsure);
    }
    for (size_t k = 0; k < n_unsure; k++) {
        join_other_neighbours(&chunk, parents, unsure[k]);
    }
}

#endif
