/* Sorts and joins the pixels of each chunk, and sums its clusters. A cluster's root is its lowest
 * pixel, so numbering the roots puts the clusters in the product's order. */
#include "plugins/pixel/clusters/neighbours.h"

#include <assert.h>

/* An edge of a cluster holds its row or column in the high bits, inverted for the lowest ones so
 * that each edge is a maximum, and the charge there in the others. */
enum { EDGE_SHIFT = 47 };

/* It starts as zeros. */
typedef struct {
    int64_t edges[N_EDGES];
    uint64_t charge;
    uint32_t n_pixels;
    uint32_t module;
} Sums;

typedef struct {
    /* By pixel. */
    uint32_t *parents, *labels;
    uint32_t (*places)[2]; /* row and column inverted, and as they are; 16 bits each */
    /* By label, which numbers the chunk's clusters. */
    Sums *sums;
    uint32_t *modules;
    uint32_t *kept; /* the labels that pass the cut */
} Work;

/* Returns the number of clusters. */
__attribute__((noinline)) static uint32_t label_pixels(const Chunk *given, Work work)
{
    const Chunk chunk = *given;
    size_t n_roots = 0;
    for (size_t first = 0; first < chunk.count; first += SG_LANES) {
        int32_t is_root[SG_LANES];
        uint32_t modules[SG_LANES];
        SG_FOR_LANES (lane) {
            const uint32_t key = (uint32_t)chunk.keys[first + lane];
            const uint32_t place = key_column(&chunk, key) << 16 | key_row(&chunk, key);
            work.places[first + lane][0] = ~place;
            work.places[first + lane][1] = place;
            modules[lane] = chunk.first_module + (key >> chunk.module_shift);
            is_root[lane] =
                SG_VERDICT(work.parents[first + lane] == (uint32_t)first + (uint32_t)lane);
        }
        n_roots += sg_lanes_compress(work.modules + n_roots, modules,
                                     sg_lanes_mask(is_root) &
                                         sg_lanes_within(chunk.count - (uint32_t)first));
    }
    uint32_t next = 0;
#pragma GCC unroll 4
    for (size_t pixel = 0; pixel < chunk.count; pixel++) {
        /* Without a branch: a root reads back the new label, any other pixel its parent's. */
        const size_t parent = work.parents[pixel];
        work.labels[pixel] = next;
        work.labels[pixel] = work.labels[parent];
        next += parent >= pixel;
    }
    return next;
}

SG_INLINE void sum_pixel(const Work *work, const uint32_t *charges, size_t pixel)
{
    Sums *sums = SG_OPAQUE(&work->sums[work->labels[pixel]]);
    const int64_t charge = charges[pixel];
    int64_t places[N_EDGES];
    sg_widen_four(places, work->places[pixel]);
#pragma omp simd
    for (int side = 0; side < N_EDGES; side++) {
        const int64_t own = places[side] << EDGE_SHIFT, edge = sums->edges[side];
        const int64_t outermost = edge > own ? edge : own;
        sums->edges[side] =
            outermost + ((uint64_t)outermost >> EDGE_SHIFT == (uint64_t)places[side] ? charge : 0);
    }
    sums->charge += (uint64_t)charge;
    sums->n_pixels++;
}

__attribute__((noinline)) static void sum_pixels(const Chunk *chunk, Work work, uint32_t n_labels)
{
    const uint32_t *charges = chunk->charges;
    const size_t count = chunk->count, third = count / 3;
    memset(work.sums, 0, n_labels * sizeof *work.sums);
    /* Neighbours mostly add to the same sums, and would wait for each other. */
    for (size_t pixel = 0; pixel < third; pixel++) {
        sum_pixel(&work, charges, pixel);
        sum_pixel(&work, charges, third + pixel);
        sum_pixel(&work, charges, 2 * third + pixel);
    }
    for (size_t pixel = 3 * third; pixel < count; pixel++) {
        sum_pixel(&work, charges, pixel);
    }
}

/* Lists the labels that pass the cut, and returns their number. */
SG_INLINE uint32_t cut_clusters(const ClusterModule *modules, Work work, uint32_t n_labels)
{
    size_t count = 0;
#pragma GCC unroll 4
    for (size_t label = 0; label < n_labels; label++) {
        const uint32_t module = work.sums[label].module = work.modules[label];
        work.kept[count] = (uint32_t)label;
        count += work.sums[label].charge > modules[module].charge_cut;
    }
    memset(work.kept + count, 0, SG_LANES * sizeof *work.kept);
    return (uint32_t)count;
}

SG_INLINE void store_vector(const SgClusters *out, size_t row, const Sums *sums,
                            const uint32_t *labels)
{
    static_assert(sizeof(Sums) == 48, "three records of four words");
    uint32_t records[SG_LANES], edges[N_EDGES][SG_LANES], charge[2][SG_LANES];
    SG_FOR_LANES (lane) {
        records[lane] = 3 * labels[lane];
    }
    sg_lanes_records(&sums->edges[ROW_MIN], records, out->charge_row_min + row, edges[ROW_MIN],
                     out->charge_column_min + row, edges[COLUMN_MIN]);
    sg_lanes_records(&sums->edges[ROW_MAX], records, out->charge_row_max + row, edges[ROW_MAX],
                     out->charge_column_max + row, edges[COLUMN_MAX]);
    sg_lanes_records(&sums->charge, records, charge[0], charge[1], out->n_pixels + row,
                     out->module + row);
    for (int side = 0; side < N_EDGES; side++) {
        SG_FOR_LANES (lane) {
            edges[side][lane] =
                edges[side][lane] >> (EDGE_SHIFT - 32) ^ (side < ROW_MAX ? 0xffff : 0);
        }
    }
    SG_FOR_LANES (lane) {
        out->charge[row + lane] = charge[0][lane] | -(uint32_t)(charge[1][lane] != 0);
    }
    sg_lanes_narrow(out->row_min + row, edges[ROW_MIN]);
    sg_lanes_narrow(out->row_max + row, edges[ROW_MAX]);
    sg_lanes_narrow(out->column_min + row, edges[COLUMN_MIN]);
    sg_lanes_narrow(out->column_max + row, edges[COLUMN_MAX]);
}

static void store_members(const Clusters *self, const Pixels *pixels, const Chunk *chunk, Work work,
                          uint32_t n_labels, uint32_t count)
{
    int32_t *rows = (int32_t *)work.modules;
    memset(rows, 0xff, n_labels * sizeof *rows);
    for (uint32_t k = 0; k < count; k++) {
        rows[work.kept[k]] = (int32_t)(self->clusters.rows.count - count + k);
    }
    for (uint32_t pixel = 0; pixel < chunk->count; pixel++) {
        const uint32_t origin = chunk->origins[pixel];
        self->members.cluster[pixels->origin ? pixels->origin[origin] : origin] =
            rows[work.labels[pixel]];
    }
}

/* On false, return call->status. */
__attribute__((noinline)) static bool
cluster_chunk(Clusters *self, SgCall *call, const Pixels *pixels, const Chunk *chunk, Work work)
{
    join_pixels(chunk, work.parents, work.labels);
    const uint32_t n_labels = label_pixels(chunk, work);
    sum_pixels(chunk, work, n_labels);
    const uint32_t count = cut_clusters(self->modules, work, n_labels);
    const size_t first = self->clusters.rows.count;
    if (!sg_resize(call, &self->clusters.rows, first + count)) {
        return false;
    }
    const SgClusters out = self->clusters;
    for (size_t k = 0; k < count; k += SG_LANES) {
        store_vector(&out, first + k, work.sums, work.kept + k);
    }
    if (sg_is_bound(self->members.rows)) {
        store_members(self, pixels, chunk, work, n_labels, count);
    }
    return true;
}

/* A failure is left in call->status. */
static Chunk allocate_chunk(const Clusters *self, SgCall *call, size_t room)
{
    const uint32_t row_bits = 32 - (uint32_t)__builtin_clz(self->most_rows | 2);
    const uint32_t column_bits = 32 - (uint32_t)__builtin_clz(self->most_columns | 2);
    int32_t *keys = SG_SCRATCH(call, int32_t, LOOK_BACK_LIMIT + SG_LANES + room);
    for (size_t k = 0; keys && k < LOOK_BACK_LIMIT + SG_LANES; k++) {
        keys[k] = KEY_BEFORE;
    }
    return (Chunk){
        .column_shift = row_bits,
        .module_shift = row_bits + column_bits,
        .keys = keys ? keys + LOOK_BACK_LIMIT + SG_LANES : NULL,
        .charges = SG_SCRATCH(call, uint32_t, room),
        .origins = SG_SCRATCH(call, uint32_t, room),
        .spare = SG_SCRATCH(call, uint64_t, room),
    };
}

SG_VECTOR_METHOD(clusters_cpu)
{
    Clusters *self = module;
    const uint32_t n_digis = self->digis.rows.count;
    Pixels pixels;
    if (n_digis == 0 || !group_by_module(self, call, &pixels)) {
        return call->status;
    }
    const size_t room = (size_t)CHUNK_PIXELS + pixels.most;
    Chunk chunk = allocate_chunk(self, call, room);
    const Work work = {
        .parents = SG_SCRATCH(call, uint32_t, room),
        .labels = SG_SCRATCH(call, uint32_t, room),
        .places = (void *)SG_SCRATCH(call, uint64_t, room),
        .sums = SG_SCRATCH(call, Sums, room),
        .modules = SG_SCRATCH(call, uint32_t, room),
        .kept = SG_SCRATCH(call, uint32_t, room),
    };
    /* Room for the usual four pixels a cluster saves growing. */
    if (call->status != SG_OK || !sg_reserve(call, &self->clusters.rows, n_digis / 3) ||
        (sg_is_bound(self->members.rows) && !sg_resize(call, &self->members.rows, n_digis))) {
        return call->status;
    }
    /* Simulations give pixels in order. A detector does not, and from then on all are sorted. */
    bool sorts = false;
    for (uint32_t next = 0; next < self->n_modules;) {
        if (!fill_chunk(self, &pixels, sorts, &next, &chunk)) {
            return sg_fail(call, PIXEL_OUTSIDE);
        }
        if (!sorts && !is_sorted(&chunk)) {
            sorts = true;
            next = chunk.first_module;
        } else if (!cluster_chunk(self, call, &pixels, &chunk, work)) {
            return call->status;
        }
    }
    return SG_OK;
}
