#ifndef SAGITTA_SCHEMAS_FIELD_MAP_H
#define SAGITTA_SCHEMAS_FIELD_MAP_H

#include <sagitta/schemas/geometry.h>

static inline SgCheck sg_check_field_map_;

/* Node (i, j, k) lies at (x + i * step_x, y + j * step_y, z + k * step_z). Its Bx, By and Bz begin
 * at item 3 * ((k * n_y + j) * n_x + i). */
#define SG_FIELD_MAP_COLUMNS(X, View)                                                              \
    X(View, uint32_t, n_x, .description = "Nodes along x, 2 or more")                              \
    X(View, uint32_t, n_y, .description = "Nodes along y, 2 or more")                              \
    X(View, uint32_t, n_z, .description = "Nodes along z, 2 or more")                              \
    X(View, float, x, .unit = "cm", .description = "First node, not relative to the beam spot")    \
    X(View, float, y, .unit = "cm", .description = "First node, not relative to the beam spot")    \
    X(View, float, z, .unit = "cm", .description = "First node, not relative to the beam spot")    \
    X(View, float, step_x, .unit = "cm", .description = "Distance between nodes")                  \
    X(View, float, step_y, .unit = "cm", .description = "Distance between nodes")                  \
    X(View, float, step_z, .unit = "cm", .description = "Distance between nodes")                  \
    X(View, uint32_t, n_values, .description = "3 * n_x * n_y * n_z")                              \
    X(View, float, tesla, .counted_by = "n_values", .unit = "T",                                   \
      .description = "Bx, By and Bz of each node; x runs fastest, then y")
SG_SCHEMA(SgFieldMap, SG_FIELD_MAP_COLUMNS, .name = "field_map", .kind = SG_CONDITION,
          .check = sg_check_field_map_,
          .description = "One row: the magnetic field on a regular grid");

/* The mean of dB[axis] / d(axis) in the box from node `low` to node `high`, times the step. */
static inline double sg_field_slope_(const SgFieldMapIn *map, const uint32_t low[3],
                                     const uint32_t high[3], int axis)
{
    const size_t stride[] = {3, 3 * (size_t)map->n_x[0], 3 * (size_t)map->n_x[0] * map->n_y[0]};
    const int a = (axis + 1) % 3, b = (axis + 2) % 3;
    double sum = 0;
    for (uint32_t i = low[a]; i <= high[a]; i++) {
        for (uint32_t j = low[b]; j <= high[b]; j++) {
            const float *line = map->tesla + i * stride[a] + j * stride[b] + axis;
            const double weight =
                (i == low[a] || i == high[a] ? 0.5 : 1) * (j == low[b] || j == high[b] ? 0.5 : 1);
            sum +=
                weight * (double)(line[high[axis] * stride[axis]] - line[low[axis] * stride[axis]]);
        }
    }
    return sum / (high[0] - low[0]) / (high[1] - low[1]) / (high[2] - low[2]);
}

/* As much flux must leave a box as enters it. The boxes are the eight corners of the map's middle
 * half, which are large enough to average out rounding, and far from a coil or a table's border. */
static inline bool sg_field_is_free_of_sources_(const SgFieldMapIn *map, double strongest)
{
    const uint32_t n[] = {map->n_x[0], map->n_y[0], map->n_z[0]};
    const float step[] = {map->step_x[0], map->step_y[0], map->step_z[0]};
    double divergence = 0, slopes = 0, length = 0;
    for (int box = 0; box < 8; box++) {
        uint32_t low[3], high[3];
        for (int axis = 0; axis < 3; axis++) {
            const uint32_t quarter = (n[axis] - 1) / 4, upper = box >> axis & 1;
            low[axis] = upper ? (n[axis] - 1) / 2 : quarter;
            high[axis] = upper ? n[axis] - 1 - quarter : n[axis] / 2;
        }
        double sum = 0;
        for (int axis = 0; axis < 3; axis++) {
            const double slope = sg_field_slope_(map, low, high, axis) / (double)step[axis];
            sum += slope;
            slopes += __builtin_fabs(slope) / 8;
        }
        divergence += __builtin_fabs(sum) / 8;
        length = (high[2] - low[2]) * (double)step[2];
    }
    /* A Br without its sign gives half of the slopes. A change by under 0.5 % does no harm. */
    return divergence <= 0.3 * slopes || divergence * length <= 0.005 * strongest;
}

static inline bool sg_check_field_map_(const void *const *views, char *problem, size_t size)
{
    const SgFieldMapIn *map = (const SgFieldMapIn *)views[0];
    if (!map->n_x || !map->n_y || !map->n_z || !map->step_x || !map->step_y || !map->step_z ||
        !map->tesla || map->rows.count != 1 || map->n_x[0] < 2 || map->n_y[0] < 2 ||
        map->n_z[0] < 2 || 3.0 * map->n_x[0] * map->n_y[0] * map->n_z[0] != map->items.count) {
        return true; /* a module that reads the map refuses such a shape */
    }
    float strongest = 0;
    for (uint32_t i = 0; i < map->items.count; i++) {
        const float tesla = __builtin_fabsf(map->tesla[i]);
        strongest = tesla > strongest ? tesla : strongest;
    }
    if (strongest > SG_MAX_TESLA) {
        (void)snprintf(problem, size,
                       "the map reaches %g T, which is more than a tracker's magnet has; the field "
                       "must be in tesla, not in kilogauss or gauss",
                       (double)strongest);
        return false;
    }
    if (!sg_field_is_free_of_sources_(map, (double)strongest)) {
        (void)snprintf(problem, size,
                       "the map is far from div B = 0, so no magnet has this field; check that "
                       "Br, or Bx and By, are given with their signs, which in a solenoid change "
                       "with the sign of z");
        return false;
    }
    return true;
}

#endif
