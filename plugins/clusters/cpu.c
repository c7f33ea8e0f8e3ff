/* Module by module, each pixel takes the label of its neighbours in a map of the module, or a new
 * one. Labels that meet are joined. The order of the pixels does not matter. */
#include "clusters.h"
#include "plugins/common/lanes.h"

#include <stdlib.h>

/* The digis, with each module's side by side. */
typedef struct {
    const uint16_t *row, *column, *charge;
    const uint32_t *origin;  /* each one's row in the input; NULL if that is unchanged */
    uint32_t *first, *count; /* by module */
    uint32_t most;           /* in one module */
} Pixels;

typedef struct {
    uint32_t *map; /* by column, then row, with an empty border; 0 or a label's code */
    size_t stride;
    /* By label, from 1. Between modules the parts are empty, and each label is its own parent. */
    Cluster *parts;
    uint32_t *parents;
    const uint32_t *codes;
    /* By pixel of the module: its place in the map, its key, and its label. */
    uint32_t *cells, *keys, *own_labels;
    uint64_t *order; /* of the clusters that pass: lowest key, and label */
} Labels;

static bool gather_modules(const Clusters *self, SgCall *call, Pixels *pixels)
{
    const SgDigisIn *digis = &self->digis;
    const uint32_t n_digis = digis->rows.count;
    uint16_t *row = SG_SCRATCH(call, uint16_t, n_digis);
    uint16_t *column = SG_SCRATCH(call, uint16_t, n_digis);
    uint16_t *charge = SG_SCRATCH(call, uint16_t, n_digis);
    uint32_t *origin = SG_SCRATCH(call, uint32_t, n_digis);
    if (call->status != SG_OK) {
        return false;
    }
    for (uint32_t m = 0, end = 0; m < self->n_modules; m++) {
        pixels->first[m] = end += pixels->count[m];
    }
    for (uint32_t digi = n_digis; digi-- > 0;) {
        const uint32_t at = --pixels->first[digis->module[digi]];
        row[at] = digis->row[digi];
        column[at] = digis->column[digi];
        charge[at] = digis->charge[digi];
        origin[at] = digi;
    }
    *pixels = (Pixels){row, column, charge, origin, pixels->first, pixels->count, pixels->most};
    return true;
}

/* A detector sends each module's pixels together, and then nothing has to be moved. */
static bool group_by_module(const Clusters *self, SgCall *call, Pixels *pixels)
{
    const SgDigisIn *digis = &self->digis;
    *pixels = (Pixels){digis->row, digis->column, digis->charge};
    pixels->first = SG_SCRATCH(call, uint32_t, self->n_modules);
    pixels->count = SG_SCRATCH(call, uint32_t, self->n_modules);
    uint32_t *ends = SG_SCRATCH(call, uint32_t, digis->rows.count);
    if (call->status != SG_OK) {
        return false;
    }
    memset(pixels->count, 0, self->n_modules * sizeof *pixels->count);
    const uint32_t n_runs = sg_find_runs(digis->module, digis->rows.count, ends);
    bool is_scattered = false;
    for (uint32_t run = 0, first = 0; run < n_runs; first = ends[run++]) {
        const uint32_t module = digis->module[first];
        is_scattered |= pixels->count[module] > 0;
        pixels->first[module] = first;
        pixels->count[module] += ends[run] - first;
        pixels->most = sg_maxu(pixels->most, pixels->count[module]);
    }
    return !is_scattered || gather_modules(self, call, pixels);
}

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

static uint32_t root_of(uint32_t *parents, uint32_t label)
{
    while (parents[label] != label) {
        label = parents[label] = parents[parents[label]];
    }
    return label;
}

/* Joins the labels around a cell under the lowest, and returns that. */
__attribute__((noinline)) static uint32_t join_neighbours(const Labels *labels,
                                                          const uint32_t *cell)
{
    uint32_t joined = 0;
    for (const uint32_t *column = cell - labels->stride; column <= cell + labels->stride;
         column += labels->stride) {
        for (int step = -1; step <= 1; step++) {
            if (column[step] != 0) {
                const uint32_t root = root_of(labels->parents, column[step] & LABEL_MASK);
                const uint32_t lowest = joined ? sg_minu(joined, root) : root;
                labels->parents[root] = labels->parents[joined ? joined : root] = lowest;
                joined = lowest;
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
    for (uint32_t k = 0; k < count; k += SG_LANES) {
        int32_t rows[SG_LANES], columns[SG_LANES], is_outside[SG_LANES];
        sg_lanes_widen(rows, pixels->row + first + k);
        sg_lanes_widen(columns, pixels->column + first + k);
        SG_FOR_LANES (lane) {
            const uint32_t row = (uint32_t)rows[lane], column = (uint32_t)columns[lane];
            labels->cells[k + lane] = column * (uint32_t)labels->stride + row;
            labels->keys[k + lane] = pixel_key(row, column);
            is_outside[lane] =
                SG_VERDICT((rows[lane] >= sensor.n_rows) | (columns[lane] >= sensor.n_columns));
        }
        outside |= sg_lanes_mask(is_outside) & sg_lanes_within(count - k);
    }
    return !outside;
}

/* Keeps the compiler from merging this value's operations into one long chain, or a branch. */
SG_INLINE uint32_t unreordered(uint32_t value)
{
    __asm__("" : "+r"(value));
    return value;
}

/* Returns one more than the last label used. */
SG_INLINE uint32_t label_pixels(const Labels *labels, uint32_t count)
{
    const uint32_t *codes = labels->codes, *cells = labels->cells;
    uint32_t *map = labels->map, *own_labels = labels->own_labels;
    const uint32_t *before = map - labels->stride, *after = map + labels->stride;
    size_t next = 1;
    for (size_t k = 0; k < count; k++) {
        const ptrdiff_t at = cells[k];
        /* The pixel before this one is most likely below it, so that cell is waited for last. */
        const uint32_t beside = unreordered(before[at - 1] | before[at] | before[at + 1]) |
                                unreordered(after[at - 1] | after[at] | after[at + 1]);
        const uint32_t around =
            unreordered(beside | unreordered(map[at] | map[at + 1])) | map[at - 1];
        const uint32_t fresh = unreordered(codes[next]);
        uint32_t code = around ? around : fresh;
        next += around == 0;
        if (__builtin_expect(code != codes[code & LABEL_MASK], false)) {
            code = codes[join_neighbours(labels, map + at)];
        }
        map[at] = code;
        own_labels[k] = code & LABEL_MASK;
    }
    return (uint32_t)next;
}

/* Adds each pixel to its label's part, and takes it off the map. */
SG_INLINE void sum_pixels(const Labels *labels, const uint16_t *charges, uint32_t count)
{
    const Labels in = *labels;
    for (size_t k = 0; k < count; k++) {
        const Cluster own = cluster_of_pixel(in.keys[k], charges[k]);
        cluster_join(&in.parts[in.own_labels[k]], &own);
        in.map[in.cells[k]] = 0;
    }
}

static int compare_keys(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void sort_keys(uint64_t *keys, uint32_t count)
{
    if (count > 128) {
        qsort(keys, count, sizeof *keys, compare_keys);
        return;
    }
    for (uint32_t i = 1; i < count; i++) {
        const uint64_t key = keys[i];
        uint32_t at = i;
        for (; at > 0 && keys[at - 1] > key; at--) {
            keys[at] = keys[at - 1];
        }
        keys[at] = key;
    }
}

/* Sums the parts into their roots, and lists those that pass the cut, in order. */
SG_INLINE uint32_t select_clusters(const Labels *labels, uint32_t end_label, uint32_t charge_cut)
{
    /* A parent has a lower label, so going down it gets all its parts before its own turn. */
    uint64_t *order = labels->order + end_label;
    for (uint32_t label = end_label - 1; label > 0; label--) {
        const Cluster *part = &labels->parts[label];
        if (labels->parents[label] != label) {
            cluster_join(&labels->parts[labels->parents[label]], part);
        } else {
            order[-1] = (uint64_t)part->lowest_key << 32 | label;
            order -= part->charge > charge_cut;
        }
    }
    const uint32_t count = (uint32_t)(labels->order + end_label - order);
    sort_keys(order, count);
    return count;
}

static void store_members(const Clusters *self, const Labels *labels, const Pixels *pixels,
                          uint32_t module, const uint64_t *order, uint32_t count)
{
    const uint32_t first_cluster = self->clusters.rows.count - count;
    for (uint32_t k = 0; k < pixels->count[module]; k++) {
        const uint32_t pixel = pixels->first[module] + k;
        const uint32_t root = root_of(labels->parents, labels->own_labels[k]);
        const uint64_t key = (uint64_t)labels->parts[root].lowest_key << 32 | root;
        const uint64_t *found = bsearch(&key, order, count, sizeof key, compare_keys);
        self->members.cluster[pixels->origin ? pixels->origin[pixel] : pixel] =
            found ? (int32_t)(first_cluster + (found - order)) : -1;
    }
}

SG_INLINE void reset_labels(const Labels *labels, uint32_t end_label)
{
    for (uint32_t label = 1; label < end_label; label++) {
        labels->parts[label] = labels->parts[0];
        labels->parents[label] = label;
    }
}

SG_INLINE SgStatus cluster_module(Clusters *self, SgCall *call, const Labels *labels,
                                  const Pixels *pixels, uint32_t module)
{
    const uint32_t first = pixels->first[module], n_pixels = pixels->count[module];
    if (!locate_pixels(labels, pixels, first, n_pixels, self->modules[module])) {
        return sg_fail(call, PIXEL_OUTSIDE);
    }
    const uint32_t end_label = label_pixels(labels, n_pixels);
    sum_pixels(labels, pixels->charge + first, n_pixels);
    const uint32_t count = select_clusters(labels, end_label, self->modules[module].charge_cut);
    const uint64_t *order = labels->order + end_label - count;
    const uint32_t first_cluster = self->clusters.rows.count;
    if (!sg_resize(call, &self->clusters.rows, first_cluster + count)) {
        return call->status;
    }
    for (uint32_t k = 0; k < count; k++) {
        store_cluster(&self->clusters, first_cluster + k, module,
                      &labels->parts[(uint32_t)order[k]]);
    }
    if (sg_is_bound(self->members.rows)) {
        store_members(self, labels, pixels, module, order, count);
    }
    reset_labels(labels, end_label);
    return SG_OK;
}

SG_INLINE void fetch_pixels(const Pixels *pixels, uint32_t first)
{
    for (size_t pixel = first; pixel <= first + SG_PADDING_ROWS; pixel += SG_PADDING_ROWS) {
        __builtin_prefetch(pixels->row + pixel);
        __builtin_prefetch(pixels->column + pixel);
        __builtin_prefetch(pixels->charge + pixel);
    }
}

SG_VECTOR_METHOD(clusters_cpu)
{
    Clusters *self = module;
    const uint32_t n_digis = self->digis.rows.count;
    Pixels grouped;
    if (n_digis == 0 || !group_by_module(self, call, &grouped)) {
        return call->status;
    }
    const Pixels pixels = grouped;
    const size_t stride = self->most_rows + 2, map_size = stride * (self->most_columns + 2);
    uint32_t *map = SG_SCRATCH(call, uint32_t, map_size);
    const uint32_t n_labels = sg_minu(pixels.most, MAX_MODULE_PIXELS) + 1;
    const Labels labels = {
        .map = map + stride + 1,
        .stride = stride,
        .parts = SG_SCRATCH(call, Cluster, n_labels),
        .parents = SG_SCRATCH(call, uint32_t, n_labels),
        .codes = list_codes(call, n_labels),
        .cells = SG_SCRATCH(call, uint32_t, pixels.most),
        .keys = SG_SCRATCH(call, uint32_t, pixels.most),
        .own_labels = SG_SCRATCH(call, uint32_t, pixels.most),
        .order = SG_SCRATCH(call, uint64_t, n_labels),
    };
    /* Room for the usual four pixels a cluster saves growing. */
    if (call->status != SG_OK || !labels.codes ||
        !sg_reserve(call, &self->clusters.rows, n_digis / 3) ||
        (sg_is_bound(self->members.rows) && !sg_resize(call, &self->members.rows, n_digis))) {
        return call->status;
    }
    memset(map, 0, map_size * sizeof *map);
    labels.parts[0] = empty_cluster();
    reset_labels(&labels, n_labels);
    for (uint32_t m = 0; m < self->n_modules; m++) {
        /* The modules lie in the order of their cables, which no hardware prefetcher foresees. */
        if (m + 2 < self->n_modules && pixels.count[m + 2] > 0) {
            fetch_pixels(&pixels, pixels.first[m + 2]);
        }
        if (pixels.count[m] > 0 && cluster_module(self, call, &labels, &pixels, m)) {
            return call->status;
        }
    }
    return SG_OK;
}
