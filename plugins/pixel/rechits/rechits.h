#ifndef PLUGINS_PIXEL_RECHITS_RECHITS_H
#define PLUGINS_PIXEL_RECHITS_RECHITS_H

#include "kernels/physics/pixel/cluster_position.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/clusters.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/pixel_sensors.h>

typedef struct __attribute__((aligned(16))) {
    PixelAxis x, y;
    float centre[3]; /* relative to the beam spot */
    float u[3], v[3];
} HitModule;

enum { MODULE_WORDS = sizeof(HitModule) / sizeof(uint32_t), GROUP_MODULES = 16 };

/* For the CPU: several HitModules, word by word. */
typedef struct {
    uint32_t words[MODULE_WORDS][GROUP_MODULES];
} ModuleGroup;

typedef struct {
    float border_error_x, border_error_y;

    SgClustersIn clusters;
    SgGeometryIn geometry;
    SgPixelSensorsIn pixel_sensors;
    SgBeamSpotIn beam_spot;
    SgHits hits;

    const HitModule *modules;
    const ModuleGroup *groups;
} Rechits;

/* No real edge comes near 2^31 electrons, and signed numbers convert faster. */
SG_INLINE float edge_charge(uint32_t charge)
{
    return (float)(int32_t)sg_minu(charge, INT32_MAX);
}

typedef struct {
    int32_t x, y;
} HitSizes;

/* Stores the hit of a cluster that spans the given pixels, except for its sizes. Those are of
 * another width, as the spans are, which vector code handles apart. */
SG_INLINE HitSizes make_hit(const SgClustersIn *clusters, const SgHits *hits,
                            const HitModule *module, size_t row, int32_t row_min, int32_t row_max,
                            int32_t column_min, int32_t column_max)
{
    /* A GPU does not start a load early if a division comes between. */
    const uint32_t module_number = clusters->module[row], charge = clusters->charge[row];
    const float low_x = edge_charge(clusters->charge_row_min[row]),
                high_x = edge_charge(clusters->charge_row_max[row]);
    const float low_y = edge_charge(clusters->charge_column_min[row]),
                high_y = edge_charge(clusters->charge_column_max[row]);
    const AxisMeasurement x = measure_axis(&module->x, row_min, row_max, low_x, high_x);
    const AxisMeasurement y = measure_axis(&module->y, column_min, column_max, low_y, high_y);
    hits->module[row] = module_number;
    hits->charge[row] = charge;
    hits->x[row] = module->centre[0] + (x.position * module->u[0] + y.position * module->v[0]);
    hits->y[row] = module->centre[1] + (x.position * module->u[1] + y.position * module->v[1]);
    hits->z[row] = module->centre[2] + (x.position * module->u[2] + y.position * module->v[2]);
    hits->local_x[row] = x.position;
    hits->local_y[row] = y.position;
    hits->var_x[row] = x.variance;
    hits->var_y[row] = y.variance;
    const HitSizes sizes = {x.size, y.size};
    return sizes;
}

SG_METHOD(rechits_cpu);
SG_METHOD(rechits_gpu);

#endif
