/* The CPU works on a chunk of whole modules at a time, which stays in its cache. Loops then run
 * over hundreds of pixels, where one module has only tens. */
#ifndef PLUGINS_PIXEL_CLUSTERS_CHUNK_H
#define PLUGINS_PIXEL_CLUSTERS_CHUNK_H

#include "plugins/pixel/clusters/by_module.h"
#include "plugins/pixel/clusters/vector_sort.h"

#include <stdlib.h>

/* A chunk ends with the module that brings it to this many pixels. */
enum { CHUNK_PIXELS = 768 };

/* A key has the bits of the row, then of the column, then of the module counted from the chunk's
 * first. Row and column never have all bits set, so keys touch only where pixels do. */
typedef struct {
    uint32_t column_shift, module_shift;
    uint32_t first_module, count;
    /* By pixel. `origins` are rows of the Pixels. */
    int32_t *keys;
    uint32_t *charges, *origins;
    void *spare; /* 8 bytes a pixel */
} Chunk;

SG_INLINE uint32_t key_row(const Chunk *chunk, uint32_t key)
{
    return key & ((1u << chunk->column_shift) - 1);
}

SG_INLINE uint32_t key_column(const Chunk *chunk, uint32_t key)
{
    return (key & ((1u << chunk->module_shift) - 1)) >> chunk->column_shift;
}

SG_INLINE void fetch_pixels(const Pixels *pixels, size_t first)
{
    for (size_t pixel = first; pixel <= first + SG_PADDING_ROWS; pixel += SG_PADDING_ROWS) {
        __builtin_prefetch(pixels->row + pixel);
        __builtin_prefetch(pixels->column + pixel);
        __builtin_prefetch(pixels->charge + pixel);
    }
}

static int compare_pixels(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Sorts the keys of the chunk's next `count` pixels, and their origins. Where there is room, the
 * place of each pixel in its module stands below its row and column, so that it moves with them. */
SG_INLINE void sort_module(const Chunk *chunk, uint32_t module_bits, uint32_t count)
{
    uint32_t *keys = (uint32_t *)chunk->keys + chunk->count,
             *origins = chunk->origins + chunk->count;
    const uint32_t place_bits = 32 - chunk->module_shift, first = origins[0];
    if (count >> place_bits) {
        uint64_t *pixels = chunk->spare;
        for (size_t k = 0; k < count; k++) {
            pixels[k] = (uint64_t)keys[k] << 32 | origins[k];
        }
        qsort(pixels, count, sizeof *pixels, compare_pixels);
        for (size_t k = 0; k < count; k++) {
            keys[k] = (uint32_t)(pixels[k] >> 32);
            origins[k] = (uint32_t)pixels[k];
        }
        return;
    }
    uint32_t *packed = chunk->spare;
    for (size_t k = 0; k < count; k += SG_LANES) {
        uint32_t *values = packed + k;
        SG_FOR_LANES (lane) {
            const uint32_t place = (uint32_t)k + (uint32_t)lane;
            values[lane] = keys[k + lane] << place_bits | place | -(uint32_t)(place >= count);
        }
        sort_lanes(values);
    }
    merge_vectors(chunk->spare, (count + SG_LANES - 1) / SG_LANES);
    for (size_t k = 0; k < count; k += SG_LANES) {
        SG_FOR_LANES (lane) {
            keys[k + lane] = module_bits | packed[k + lane] >> place_bits;
            origins[k + lane] = first + (packed[k + lane] & ((1u << place_bits) - 1));
        }
    }
}

/* Returns false if a pixel is outside the module. */
SG_INLINE bool add_module(Chunk *chunk, const Pixels *pixels, uint32_t module, ClusterModule sensor,
                          bool sorts)
{
    const size_t first = pixels->first[module], count = pixels->count[module], at = chunk->count;
    const uint32_t module_bits = (module - chunk->first_module) << chunk->module_shift;
    uint32_t outside = 0;
    for (size_t k = 0; k < count; k += SG_LANES) {
        int32_t rows[SG_LANES], columns[SG_LANES], is_outside[SG_LANES];
        sg_lanes_widen(rows, pixels->row + first + k);
        sg_lanes_widen(columns, pixels->column + first + k);
        sg_lanes_widen((int32_t *)chunk->charges + at + k, pixels->charge + first + k);
        SG_FOR_LANES (lane) {
            /* NOLINTNEXTLINE(clang-analyzer-core.*): a failed allocation has ended the call */
            chunk->keys[at + k + lane] =
                (int32_t)(module_bits | (uint32_t)columns[lane] << chunk->column_shift) |
                rows[lane];
            chunk->origins[at + k + lane] = (uint32_t)(first + k) + (uint32_t)lane;
            is_outside[lane] =
                SG_VERDICT((rows[lane] >= sensor.n_rows) | (columns[lane] >= sensor.n_columns));
        }
        outside |= sg_lanes_mask(is_outside) & sg_lanes_within((uint32_t)(count - k));
    }
    if (sorts && count > 0) {
        sort_module(chunk, module_bits, (uint32_t)count);
    }
    chunk->count += (uint32_t)count;
    return !outside;
}

/* Takes modules from `*next` on, and moves that past them. False as above. */
__attribute__((noinline)) static bool fill_chunk(const Clusters *self, const Pixels *all,
                                                 bool sorts, uint32_t *next, Chunk *out)
{
    enum { MODULES_AHEAD = 6 };
    const Pixels pixels = *all;
    Chunk chunk = *out;
    uint32_t module = chunk.first_module = *next;
    const uint32_t end = sg_minu(self->n_modules, module + (1u << (30 - chunk.module_shift)));
    bool is_inside = true;
    for (chunk.count = 0; module < end && chunk.count < CHUNK_PIXELS; module++) {
        /* The modules lie in the order of their cables, which no hardware prefetcher foresees. */
        fetch_pixels(&pixels, pixels.first[sg_minu(module + MODULES_AHEAD, end - 1)]);
        is_inside &= add_module(&chunk, &pixels, module, self->modules[module], sorts);
    }
    if (sorts) {
#pragma GCC unroll 4
        for (size_t k = 0; k < chunk.count; k++) {
            chunk.charges[k] = pixels.charge[chunk.origins[k]];
        }
    }
    /* The last vector is filled up with keys that are in order, and far from each other. */
    SG_FOR_LANES (lane) {
        /* NOLINTNEXTLINE(clang-analyzer-core.*): a failed allocation has ended the call */
        chunk.keys[chunk.count + lane] =
            (1 << 30) + (((int32_t)lane + 1) << (chunk.column_shift + 1));
    }
    *next = module;
    *out = chunk;
    return is_inside;
}

SG_INLINE bool is_sorted(const Chunk *chunk)
{
    int32_t falls = 0;
    for (size_t k = 0; k < chunk->count; k += SG_LANES) {
        int32_t is_lower[SG_LANES];
        const int32_t *before = chunk->keys + k - 1;
        SG_FOR_LANES (lane) {
            is_lower[lane] = SG_VERDICT(before[lane + 1] < before[lane]);
        }
        falls |= (int32_t)sg_lanes_mask(is_lower);
    }
    return !falls;
}

#endif
