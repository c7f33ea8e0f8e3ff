/* Labels each module's pixels, orders its clusters, and stores those of several modules together.
 */
#include "plugins/pixel/clusters/labels.h"

#include <assert.h>
#include <stdlib.h>

/* Labels run on through the modules, until there are enough to store their clusters by vectors. */
enum { PENDING_LABELS = 192 };

typedef struct {
    uint32_t end_label;
    uint32_t count;             /* of clusters */
    uint32_t *labels, *modules; /* by cluster */
} Pending;

static int compare_keys(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* A module has few clusters, nearly in order, and there insertion is quicker than qsort(). */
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

/* Sums the parts into their roots, and lists those that pass the cut, in order, before `end`. */
SG_INLINE uint32_t select_clusters(const Labels *labels, size_t first_label, size_t end_label,
                                   uint32_t charge_cut, uint64_t *end)
{
    /* A parent has a lower label, so going down it gets all its parts before its own turn. */
    uint64_t *order = end;
    for (size_t label = end_label - 1; label >= first_label; label--) {
        const Cluster *part = &labels->parts[label];
        if (__builtin_expect(labels->parents[label] != label, false)) {
            cluster_join(&labels->parts[labels->parents[label]], part);
        } else {
            order[-1] = (uint64_t)part->lowest_key << 32 | label;
            order -= part->charge > charge_cut;
        }
    }
    const uint32_t count = (uint32_t)(end - order);
    sort_keys(order, count);
    return count;
}

static void store_members(const Clusters *self, const Labels *labels, const Pixels *pixels,
                          uint32_t module, const uint64_t *order, uint32_t count,
                          uint32_t first_cluster)
{
    for (uint32_t k = 0; k < pixels->count[module]; k++) {
        const uint32_t pixel = pixels->first[module] + k;
        const uint32_t root = sg_root_of(labels->parents, labels->own_labels[k]);
        const uint64_t key = (uint64_t)labels->parts[root].lowest_key << 32 | root;
        const uint64_t *found = bsearch(&key, order, count, sizeof key, compare_keys);
        self->members.cluster[pixels->origin ? pixels->origin[pixel] : pixel] =
            found ? (int32_t)(first_cluster + (found - order)) : -1;
    }
}

/* As store_cluster(), for a vector of labels. A part is three records of four words. */
SG_INLINE void store_vector(const SgClusters *out, size_t row, const Cluster *parts,
                            const uint32_t *labels)
{
    static_assert(sizeof(Cluster) == 48 && offsetof(Cluster, n_pixels) == 40, "the records");
    uint32_t records[SG_LANES], edges[N_EDGES][SG_LANES], charge[2][SG_LANES];
    SG_FOR_LANES (lane) {
        records[lane] = 3 * labels[lane];
    }
    sg_lanes_records(parts->edges, records, edges[0], edges[1], edges[2], edges[3]);
    sg_lanes_records(parts->edge_charges, records, out->charge_row_min + row,
                     out->charge_column_min + row, out->charge_row_max + row,
                     out->charge_column_max + row);
    sg_lanes_records(&parts->charge, records, charge[0], charge[1], out->n_pixels + row, NULL);
    SG_FOR_LANES (lane) {
        edges[ROW_MAX][lane] ^= 0xffff;
        edges[COLUMN_MAX][lane] ^= 0xffff;
        out->charge[row + lane] = charge[0][lane] | -(uint32_t)(charge[1][lane] != 0);
    }
    sg_lanes_narrow(out->row_min + row, edges[ROW_MIN]);
    sg_lanes_narrow(out->row_max + row, edges[ROW_MAX]);
    sg_lanes_narrow(out->column_min + row, edges[COLUMN_MIN]);
    sg_lanes_narrow(out->column_max + row, edges[COLUMN_MAX]);
}

/* Stores the pending clusters, and frees their labels. On false, return call->status. */
__attribute__((noinline)) static bool store_pending(Clusters *self, SgCall *call,
                                                    const Labels *labels, Pending *pending)
{
    const size_t first = self->clusters.rows.count, count = pending->count;
    if (!sg_resize(call, &self->clusters.rows, first + count)) {
        return false;
    }
    const SgClusters out = self->clusters;
    memset(pending->labels + count, 0, SG_LANES * sizeof *pending->labels);
    for (size_t k = 0; k < count; k += SG_LANES) {
        store_vector(&out, first + k, labels->parts, pending->labels + k);
        memcpy(out.module + first + k, pending->modules + k, SG_LANES * sizeof *out.module);
    }
    reset_labels(labels, pending->end_label);
    pending->end_label = 1;
    pending->count = 0;
    return true;
}

SG_INLINE SgStatus cluster_module(Clusters *self, SgCall *call, const Labels *labels,
                                  const Pixels *pixels, uint32_t module, Pending *pending)
{
    const uint32_t first = pixels->first[module], n_pixels = pixels->count[module];
    if (!locate_pixels(labels, pixels, first, n_pixels, self->modules[module])) {
        return sg_fail(call, PIXEL_OUTSIDE);
    }
    const uint32_t end_label = label_pixels(labels, n_pixels, pending->end_label);
    sum_pixels(labels, n_pixels);
    const uint32_t count =
        select_clusters(labels, pending->end_label, end_label, self->modules[module].charge_cut,
                        labels->order + end_label);
    const uint64_t *order = labels->order + end_label - count;
    if (sg_is_bound(self->members.rows)) {
        store_members(self, labels, pixels, module, order, count,
                      self->clusters.rows.count + pending->count);
    }
    uint32_t *own_labels = pending->labels + pending->count;
    uint32_t *modules = pending->modules + pending->count;
    for (size_t k = 0; k < count; k += SG_PADDING_ROWS) {
#pragma omp simd
        for (size_t lane = 0; lane < SG_PADDING_ROWS; lane++) {
            own_labels[k + lane] = (uint32_t)order[k + lane];
            modules[k + lane] = module;
        }
    }
    pending->count += count;
    pending->end_label = end_label;
    return end_label < PENDING_LABELS || store_pending(self, call, labels, pending) ? SG_OK
                                                                                    : call->status;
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
    const uint32_t n_labels = sg_minu(pixels.most, MAX_MODULE_PIXELS) + PENDING_LABELS;
    const Labels labels = {
        .map = map + stride + 1,
        .stride = stride,
        .parts = SG_SCRATCH(call, Cluster, n_labels),
        .parents = SG_SCRATCH(call, uint32_t, n_labels),
        .codes = list_codes(call, n_labels),
        .cells = SG_SCRATCH(call, uint32_t, pixels.most),
        .keys = (void *)SG_SCRATCH(call, uint64_t, pixels.most),
        .charges = SG_SCRATCH(call, int32_t, pixels.most),
        .own_labels = SG_SCRATCH(call, uint32_t, pixels.most),
        .order = SG_SCRATCH(call, uint64_t, n_labels),
    };
    Pending pending = {1, 0, SG_SCRATCH(call, uint32_t, n_labels),
                       SG_SCRATCH(call, uint32_t, n_labels)};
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
        if (pixels.count[m] > 0 && cluster_module(self, call, &labels, &pixels, m, &pending)) {
            return call->status;
        }
    }
    return store_pending(self, call, &labels, &pending) ? SG_OK : call->status;
}
