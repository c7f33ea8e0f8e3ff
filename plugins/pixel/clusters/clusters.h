#ifndef PLUGINS_PIXEL_CLUSTERS_CLUSTERS_H
#define PLUGINS_PIXEL_CLUSTERS_CLUSTERS_H

#include <sagitta/kernels/maths.h>
#include <sagitta/plugin.h>
#include <sagitta/schemas/clusters.h>
#include <sagitta/schemas/digis.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/pixel_sensors.h>

#define PIXEL_OUTSIDE "a digi lies outside the pixels of its module"

enum { MAX_PIXEL_MODULES = 1 << 16, MAX_MODULE_PIXELS = 1 << 24 };

typedef struct {
    uint16_t n_rows, n_columns;
    uint32_t charge_cut; /* a cluster needs more */
} ClusterModule;

typedef struct {
    SgFloats charge_cut;

    SgDigisIn digis;
    SgGeometryIn geometry;
    SgPixelSensorsIn pixel_sensors;
    SgClusters clusters;
    SgClusterMembers members;

    const ClusterModule *modules;
    uint32_t n_modules;
    uint32_t most_rows, most_columns;
} Clusters;

/* Orders pixels by column, then row. */
SG_INLINE uint32_t pixel_key(uint32_t row, uint32_t column)
{
    return column << 16 | row;
}

/* The four edges of a cluster. A highest row or column is kept inverted, so that each edge is a
 * minimum. */
enum { ROW_MIN, COLUMN_MIN, ROW_MAX, COLUMN_MAX, N_EDGES };

typedef struct {
    int32_t edges[N_EDGES];
    uint32_t edge_charges[N_EDGES];
    uint64_t charge;
    uint32_t n_pixels;
    uint32_t lowest_key;
} Cluster;

SG_INLINE void store_cluster(const SgClusters *out, size_t row, uint32_t module,
                             const Cluster *cluster)
{
    out->module[row] = module;
    out->n_pixels[row] = cluster->n_pixels;
    out->charge[row] = cluster->charge < UINT32_MAX ? (uint32_t)cluster->charge : UINT32_MAX;
    out->row_min[row] = (uint16_t)cluster->edges[ROW_MIN];
    out->row_max[row] = (uint16_t)~cluster->edges[ROW_MAX];
    out->column_min[row] = (uint16_t)cluster->edges[COLUMN_MIN];
    out->column_max[row] = (uint16_t)~cluster->edges[COLUMN_MAX];
    out->charge_row_min[row] = cluster->edge_charges[ROW_MIN];
    out->charge_row_max[row] = cluster->edge_charges[ROW_MAX];
    out->charge_column_min[row] = cluster->edge_charges[COLUMN_MIN];
    out->charge_column_max[row] = cluster->edge_charges[COLUMN_MAX];
}

SG_INLINE Cluster empty_cluster(void)
{
    const Cluster cluster = {{INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX}, {0}, 0, 0, UINT32_MAX};
    return cluster;
}

SG_INLINE Cluster cluster_of_pixel(uint32_t key, uint32_t charge)
{
    Cluster cluster = {{0}, {charge, charge, charge, charge}, charge, 1, key};
#ifndef __cplusplus
#pragma omp simd
#endif
    for (int side = 0; side < N_EDGES; side++) {
        cluster.edges[side] = (int32_t)((key >> side % 2 * 16 & 0xffff) ^ (side / 2 * 0xffff));
    }
    return cluster;
}

/* The result does not depend on the order in which parts are joined. */
SG_INLINE void cluster_join(Cluster *whole, const Cluster *part)
{
#ifndef __cplusplus
#pragma omp simd
#endif
    for (int side = 0; side < N_EDGES; side++) {
        const int32_t ours = whole->edges[side], theirs = part->edges[side];
        whole->edge_charges[side] = (whole->edge_charges[side] & -(uint32_t)(ours <= theirs)) +
                                    (part->edge_charges[side] & -(uint32_t)(theirs <= ours));
        whole->edges[side] = ours < theirs ? ours : theirs;
    }
    whole->charge += part->charge;
    whole->n_pixels += part->n_pixels;
    whole->lowest_key = sg_minu(whole->lowest_key, part->lowest_key);
}

SG_METHOD(clusters_cpu);
SG_METHOD(clusters_gpu);

#endif
