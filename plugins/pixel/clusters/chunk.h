/* The CPU works on a chunk of whole modules at a time, which stays in its cache. Loops then run
 * over hundreds of pixels, where one module has only tens. */
#ifndef PLUGINS_PIXEL_CLUSTERS_CHUNK_H
#define PLUGINS_PIXEL_CLUSTERS_CHUNK_H

#include "plugins/lib/team.h"
#include "plugins/pixel/clusters/by_module.h"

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
    /* For sorting. */
    uint32_t *by_row, *by_column, *by_module;
    uint64_t *spare[2];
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

/* Returns false if a pixel is outside the module. */
SG_INLINE bool add_module(Chunk *chunk, const Pixels *pixels, uint32_t module, ClusterModule sensor)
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
            chunk->keys[at + k + lane] =
                (int32_t)(module_bits | (uint32_t)columns[lane] << chunk->column_shift) |
                rows[lane];
            chunk->origins[at + k + lane] = (uint32_t)(first + k) + (uint32_t)lane;
            is_outside[lane] =
                SG_VERDICT((rows[lane] >= sensor.n_rows) | (columns[lane] >= sensor.n_columns));
        }
        outside |= sg_lanes_mask(is_outside) & sg_lanes_within((uint32_t)(count - k));
    }
    chunk->by_module[module] = chunk->count;
    chunk->count += (uint32_t)count;
    return !outside;
}

/* Takes modules from `*next` on, and moves that past them. False as above. */
__attribute__((noinline)) static bool fill_chunk(const Clusters *self, const Pixels *all,
                                                 uint32_t *next, Chunk *out)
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
        is_inside &= add_module(&chunk, &pixels, module, self->modules[module]);
    }
    /* The last vector is filled up with keys that are in order, and far from each other. */
    SG_FOR_LANES (lane) {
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
        SG_FOR_LANES (lane) {
            is_lower[lane] = SG_VERDICT(chunk->keys[k + lane] < chunk->keys[k + lane - 1]);
        }
        falls |= (int32_t)sg_lanes_mask(is_lower);
    }
    return !falls;
}

/* A radix sort of the keys, by row, column and module. */
__attribute__((noinline)) static void sort_chunk(const Clusters *self, const Pixels *pixels,
                                                 const Chunk *given)
{
    const Chunk chunk = *given;
    memset(chunk.by_row, 0, self->most_rows * sizeof *chunk.by_row);
    memset(chunk.by_column, 0, self->most_columns * sizeof *chunk.by_column);
#pragma GCC unroll 4
    for (size_t k = 0; k < chunk.count; k++) {
        const uint32_t key = (uint32_t)chunk.keys[k];
        chunk.by_row[key_row(&chunk, key)]++;
        chunk.by_column[key_column(&chunk, key)]++;
    }
    team_scan(chunk.by_row, self->most_rows);
    team_scan(chunk.by_column, self->most_columns);
#pragma GCC unroll 4
    for (size_t k = 0; k < chunk.count; k++) {
        const uint32_t key = (uint32_t)chunk.keys[k];
        chunk.spare[0][chunk.by_row[key_row(&chunk, key)]++] =
            (uint64_t)chunk.origins[k] << 32 | key;
    }
#pragma GCC unroll 4
    for (size_t k = 0; k < chunk.count; k++) {
        const uint64_t pixel = chunk.spare[0][k];
        chunk.spare[1][chunk.by_column[key_column(&chunk, (uint32_t)pixel)]++] = pixel;
    }
    uint32_t *by_module = chunk.by_module + chunk.first_module;
#pragma GCC unroll 4
    for (size_t k = 0; k < chunk.count; k++) {
        const uint64_t pixel = chunk.spare[1][k];
        const size_t at = by_module[(uint32_t)pixel >> chunk.module_shift]++;
        chunk.keys[at] = (int32_t)pixel;
        chunk.origins[at] = (uint32_t)(pixel >> 32);
        chunk.charges[at] = pixels->charge[pixel >> 32];
    }
}

#endif
