/* For modules that read the condition `field_map`, and for those that make it. */
#ifndef PLUGINS_CONDITIONS_LIB_FIELD_MAP_H
#define PLUGINS_CONDITIONS_LIB_FIELD_MAP_H

#include "kernels/physics/kalman/field_map.h"
#include "plugins/lib/row_count.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/field_map.h>
#include <sagitta/schemas/geometry.h>

/* ---- Reading ---- */

static inline bool sg_field_map_is_sound_(const SgFieldMapIn *map)
{
    const uint32_t max_nodes = 1 << 20; /* on an axis: exact as a float, and no product wraps */
    if (map->rows.count != 1) {
        return false;
    }
    const uint32_t n_x = map->n_x[0], n_y = map->n_y[0], n_z = map->n_z[0];
    return sg_minu(n_x, sg_minu(n_y, n_z)) >= 2 && sg_maxu(n_x, sg_maxu(n_y, n_z)) <= max_nodes &&
           3 * (uint64_t)n_x * n_y * n_z == map->items.count && map->items.count <= INT32_MAX &&
           sg_minf(map->step_x[0], sg_minf(map->step_y[0], map->step_z[0])) > 0.0f;
}

static inline SgFieldAxis sg_field_axis_(float first, float step, uint32_t n_nodes)
{
    const SgFieldAxis axis = {first, 1.0f / step, (float)(n_nodes - 1)};
    return axis;
}

/* In prepare(), for a `grid` inside the module, which then serves both devices. */
static inline SgStatus sg_field_grid_prepare(SgFieldGrid *grid, SgCall *call,
                                             const SgFieldMapIn *map, const SgBeamSpotIn *beam_spot)
{
    if (!sg_field_map_is_sound_(map)) {
        return sg_fail(call, "the field map needs one row, positive steps, two or more nodes on "
                             "each axis, and three values for each node");
    }
    if (check_row_count(call, "beam_spot", beam_spot->rows, 1)) {
        return call->status;
    }
    SgFieldNode *nodes = sg_table(call, &grid->nodes, map->items.count / 3, sizeof *nodes);
    if (!nodes) {
        return call->status;
    }
    for (uint32_t k = 0; k < map->items.count; k++) {
        nodes[k / 3].tesla[k % 3] = map->tesla[k];
    }
    grid->x = sg_field_axis_(map->x[0] - beam_spot->x[0], map->step_x[0], map->n_x[0]);
    grid->y = sg_field_axis_(map->y[0] - beam_spot->y[0], map->step_y[0], map->n_y[0]);
    grid->z = sg_field_axis_(map->z[0] - beam_spot->z[0], map->step_z[0], map->n_z[0]);
    grid->stride_y = (int32_t)map->n_x[0];
    grid->stride_z = grid->stride_y * (int32_t)map->n_y[0];
    return SG_OK;
}

/* Likewise, for a uniform field along z: the grid has one cell, and gives `tesla` exactly. */
static inline SgStatus sg_field_grid_prepare_uniform(SgFieldGrid *grid, SgCall *call, float tesla)
{
    SgFieldNode *nodes = sg_table(call, &grid->nodes, 8, sizeof *nodes);
    if (!nodes) {
        return call->status;
    }
    for (int k = 0; k < 8; k++) {
        nodes[k].tesla[2] = tesla;
    }
    grid->x = grid->y = grid->z = sg_field_axis_(0.0f, 1.0f, 2);
    grid->stride_y = 2;
    grid->stride_z = 4;
    return SG_OK;
}

/* Likewise, from the map if that is bound, and else from the uniform field. */
static inline SgStatus sg_magnet_prepare(SgMagnet *magnet, SgCall *call, const SgFieldMapIn *map,
                                         const SgFieldIn *field, const SgBeamSpotIn *beam_spot)
{
    const bool has_field = sg_is_bound(field->rows) && field->rows.count == 1;
    magnet->is_uniform = !sg_is_bound(map->rows);
    if (magnet->is_uniform && !has_field) {
        return sg_fail(call, "there is neither a `field_map` nor a `field` with one row");
    }
    const SgStatus status =
        magnet->is_uniform ? sg_field_grid_prepare_uniform(&magnet->grid, call, field->tesla[0])
                           : sg_field_grid_prepare(&magnet->grid, call, map, beam_spot);
    if (status != SG_OK) {
        return status;
    }
    const SgFieldVector centre = sg_field_at(&magnet->grid, 0.0f, 0.0f, 0.0f);
    magnet->centre = sg_vec3(centre.x, centre.y, centre.z);
    /* A map's step is taken to be well below the scale on which its field changes. */
    magnet->max_step =
        magnet->is_uniform ? 1e4f : sg_clampf(8.0f / magnet->grid.z.per_cm, 2.0f, 40.0f);
    /* Seeds are found in `field`, which may be a round value. */
    if (has_field && fabsf(field->tesla[0] - centre.z) > 0.2f * fabsf(centre.z)) {
        return sg_fail(call,
                       "the `field` is %g T, but the `field_map` has %g T at the beam spot; make "
                       "them agree, or set this module's field_map to \"\" to do without the map",
                       (double)field->tesla[0], (double)centre.z);
    }
    return SG_OK;
}

/* ---- Making ---- */

/* The box around every module, in cm. */
typedef struct {
    float low[3], high[3];
} SgFieldRegion;

static inline SgFieldRegion sg_field_region(const SgGeometryIn *geometry)
{
    const float *const centre[] = {geometry->x, geometry->y, geometry->z};
    const float *const u[] = {geometry->u_x, geometry->u_y, geometry->u_z};
    const float *const v[] = {geometry->v_x, geometry->v_y, geometry->v_z};
    SgFieldRegion region = {{0, 0, 0}, {0, 0, 0}};
    for (int axis = 0; axis < 3; axis++) {
        for (uint32_t m = 0; m < geometry->rows.count; m++) {
            const float reach =
                fabsf(u[axis][m]) * geometry->half_u[m] + fabsf(v[axis][m]) * geometry->half_v[m];
            region.low[axis] = sg_minf(region.low[axis], centre[axis][m] - reach);
            region.high[axis] = sg_maxf(region.high[axis], centre[axis][m] + reach);
        }
    }
    return region;
}

/* The field at a point of the detector's frame. */
typedef SgFieldVector (*SgFieldFunction)(const void *context, const double point[3]);

/* Fills the map with the nodes origin + n * step that just cover the region. */
static inline SgStatus sg_field_map_sample(SgFieldMap *map, SgCall *call, SgFieldRegion region,
                                           const double origin[3], const double step[3],
                                           SgFieldFunction field_at, const void *context)
{
    double first[3], count[3];
    for (int axis = 0; axis < 3; axis++) {
        const double low = floor(((double)region.low[axis] - origin[axis]) / step[axis]);
        const double high = ceil(((double)region.high[axis] - origin[axis]) / step[axis]);
        first[axis] = origin[axis] + low * step[axis];
        count[axis] = fmax(high - low + 1, 2);
    }
    const double n_values = 3 * count[0] * count[1] * count[2];
    const int max_nodes = 50000000;
    if (!(n_values <= 3.0 * max_nodes)) {
        return sg_fail(
            call, "a grid of %g x %g x %g nodes is too large, as the limit is %d; use longer steps",
            count[0], count[1], count[2], max_nodes);
    }
    if (!sg_resize(call, &map->rows, 1) || !sg_resize(call, &map->items, (uint64_t)n_values)) {
        return call->status;
    }
    const uint32_t n_x = map->n_x[0] = (uint32_t)count[0];
    const uint32_t n_y = map->n_y[0] = (uint32_t)count[1];
    map->n_z[0] = (uint32_t)count[2];
    map->n_values[0] = map->items.count;
    float *const firsts[] = {map->x, map->y, map->z};
    float *const steps[] = {map->step_x, map->step_y, map->step_z};
    for (int axis = 0; axis < 3; axis++) {
        *firsts[axis] = (float)first[axis];
        *steps[axis] = (float)step[axis];
    }
    for (uint32_t node = 0; node < map->items.count / 3; node++) {
        const uint32_t i = node % n_x, j = node / n_x % n_y, k = node / n_x / n_y;
        const double point[] = {first[0] + i * step[0], first[1] + j * step[1],
                                first[2] + k * step[2]};
        const SgFieldVector field = field_at(context, point);
        if (!sg_is_finite(field.x + field.y + field.z)) {
            return sg_fail(call, "the field at (%g, %g, %g) cm is not finite", point[0], point[1],
                           point[2]);
        }
        memcpy(map->tesla + 3 * (size_t)node, &field, sizeof field);
    }
    return SG_OK;
}

#endif
