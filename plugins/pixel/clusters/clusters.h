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

enum { ROW_MIN, COLUMN_MIN, ROW_MAX, COLUMN_MAX, N_EDGES };

SG_METHOD(clusters_cpu);
SG_METHOD(clusters_gpu);

#endif
