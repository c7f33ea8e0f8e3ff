/* On the CPU, each pixel of a module takes the label of its neighbours in a map, or a new one.
 * Labels that meet are joined. The order of the pixels does not matter. */
#ifndef PLUGINS_PIXEL_CLUSTERS_LABELS_H
#define PLUGINS_PIXEL_CLUSTERS_LABELS_H

#include "plugins/lib/union_find.h"
#include "plugins/pixel/clusters/by_module.h"

typedef struct {
    uint32_t *map; /* by column, then row, with an empty border; 0 or a label's code */
    size_t stride;
    /* By label, from 1. An unused label has an empty part, and is its own parent. */
    Cluster *parts;
    uint32_t *parents;
    const uint32_t *codes;
    /* By pixel of the module: its place in the map, its key and the inverse, and its label. */
    uint32_t *cells, *own_labels;
    uint32_t (*keys)[2];
    int32_t *charges;
    uint64_t *order; /* of the module's clusters that pass: lowest key, and label */
} Labels;

/* The map holds a label together with the number of its zero bits (a Berger code). The bitwise or
 * of different codes is never a code, so one test tells whether nine cells agree. */
enum { LABEL_BITS = 27, LABEL_MASK = (1 << LABEL_BITS) - 1 };

/* The codes of all labels up to `most`, and of their bitwise ors. */
static uint32_t *list_codes(SgCall *call, uint32_t most)
{
    const uint32_t count = 2u << (31 - __builtin_clz(most));
    uint32_t *codes = SG_SCRATCH(call, uint32_t, count);
    for (uint32_t label = 0; codes && label < count; label++) {
        codes[label] = label | (uint32_t)(LABEL_BITS - __builtin_popcount(label)) << LABEL_BITS;
    }
    return codes;
}

/* Joins the labels around a cell, and returns one of them. */
__attribute__((noinline)) static uint32_t join_neighbours(const Labels *labels,
                                                          const uint32_t *cell)
{
    uint32_t joined = 0;
    for (const uint32_t *column = cell - labels->stride; column <= cell + labels->stride;
         column += labels->stride) {
        for (int step = -1; step <= 1; step++) {
            if (column[step] != 0) {
                joined = joined ? joined : column[step] & LABEL_MASK;
                sg_join(labels->parents, joined, column[step] & LABEL_MASK);
            }
        }
    }
    return joined;
}

/* Returns false if a pixel is outside the module. */
SG_INLINE bool locate_pixels(const Labels *labels, const Pixels *pixels, size_t first,
                             uint32_t count, ClusterModule sensor)
{
    uint32_t outside = 0;
    for (size_t k = 0; k < count; k += SG_LANES) {
        int32_t rows[SG_LANES], columns[SG_LANES], is_outside[SG_LANES];
        sg_lanes_widen(rows, pixels->row + first + k);
        sg_lanes_widen(columns, pixels->column + first + k);
        sg_lanes_widen(labels->charges + k, pixels->charge + first + k);
        SG_FOR_LANES (lane) {
            const uint32_t row = (uint32_t)rows[lane], column = (uint32_t)columns[lane];
            labels->cells[k + lane] = column * (uint32_t)labels->stride + row;
            labels->keys[k + lane][0] = pixel_key(row, column);
            labels->keys[k + lane][1] = ~pixel_key(row, column);
            is_outside[lane] =
                SG_VERDICT((rows[lane] >= sensor.n_rows) | (columns[lane] >= sensor.n_columns));
        }
        outside |= sg_lanes_mask(is_outside) & sg_lanes_within(count - (uint32_t)k);
    }
    return !outside;
}

/* Labels pixels from `k` on, and returns the first that lies between different labels, or `count`.
 * Leaving those to the caller keeps everything here in registers. */
SG_INLINE size_t label_plain_pixels(const Labels *labels, size_t k, size_t count,
                                    size_t *next_label)
{
    const uint32_t *codes = labels->codes, *cells = labels->cells;
    uint32_t *map = labels->map, *own_labels = labels->own_labels;
    const size_t stride = labels->stride;
    size_t next = *next_label;
    for (; k < count; k++) {
        uint32_t *cell = SG_OPAQUE(map + cells[k]);
        const uint32_t *before = SG_OPAQUE(cell - stride), *after = SG_OPAQUE(cell + stride);
        /* The pixel before this one is most likely below it, so that cell is waited for last. */
        const uint32_t ahead = SG_OPAQUE(after[-1] | after[0] | after[1] | cell[0] | cell[1]);
        const uint32_t around = SG_OPAQUE(ahead | before[-1] | before[0] | before[1]) | cell[-1];
        const uint32_t fresh = SG_OPAQUE(codes[next]);
        const uint32_t code = around ? around : fresh;
        next += SG_OPAQUE(around) == 0;
        const size_t label = code & LABEL_MASK;
        if (__builtin_expect(code != codes[label], false)) {
            break;
        }
        *cell = code;
        own_labels[k] = (uint32_t)label;
    }
    *next_label = next;
    return k;
}

/* Takes labels from `next` on, and returns one more than the last used. */
__attribute__((noinline)) static uint32_t label_pixels(const Labels *labels, size_t count,
                                                       size_t next)
{
    for (size_t k = 0; (k = label_plain_pixels(labels, k, count, &next)) < count; k++) {
        uint32_t *cell = labels->map + labels->cells[k];
        labels->own_labels[k] = join_neighbours(labels, cell);
        *cell = labels->codes[labels->own_labels[k]];
    }
    return (uint32_t)next;
}

/* Adds a pixel to its label's part, and takes it off the map. */
SG_INLINE void sum_pixel(const Labels *labels, size_t k)
{
    Cluster own = cluster_of_pixel(labels->keys[k][0], (uint32_t)labels->charges[k]);
    sg_widen_four(own.edges, labels->keys[k]);
    cluster_join(SG_OPAQUE(&labels->parts[labels->own_labels[k]]), &own);
    labels->map[labels->cells[k]] = 0;
}

__attribute__((noinline)) static void sum_pixels(const Labels *labels, size_t count)
{
    const Labels in = *labels;
    const size_t half = count / 2;
    /* Neighbours mostly share a part, and would wait for each other. */
    for (size_t k = 0; k < half; k++) {
        sum_pixel(&in, k);
        sum_pixel(&in, half + k);
    }
    if (count % 2) {
        sum_pixel(&in, count - 1);
    }
}

SG_INLINE void reset_labels(const Labels *labels, size_t end_label)
{
    Cluster *parts = labels->parts;
    uint32_t *parents = labels->parents;
    const Cluster empty = empty_cluster();
#pragma GCC unroll 4
    for (size_t label = 1; label < end_label; label++) {
        parts[label] = empty;
    }
#pragma omp simd
    for (uint32_t label = 0; label < (uint32_t)end_label; label++) {
        parents[label] = label;
    }
}

#endif
