#include "plugins/io/hit_table/hit_table.h"

#include <math.h>

/* Where a point is in its module's frame. */
typedef struct {
    float u, v;
    float distance; /* from the sensor, taken as a rectangle */
} Placement;

void hit_table_find_columns(HitTable *self)
{
    Csv *csv = self->table.csv;
    self->columns = (HitColumns){
        .id = csv_column(csv, "hit_id"),
        .module = csv_column(csv, "module"),
        .position = {csv_column(csv, "x"), csv_column(csv, "y"), csv_column(csv, "z")},
        .local = {csv_column(csv, "local_x"), csv_column(csv, "local_y")},
        .variance = {csv_column(csv, "var_x"), csv_column(csv, "var_y")},
        .charge = csv_column(csv, "charge"),
        .size = {csv_column(csv, "size_x"), csv_column(csv, "size_y")},
    };
}

/* Places `scale` * `position`, which is relative to `origin`. */
static Placement place(const PixelDetector *detector, uint32_t module, const float position[3],
                       float scale, int32_t origin)
{
    const SgGeometry *geometry = &detector->geometry;
    const SgBeamSpot *beam = &detector->beam_spot;
    const float shift = origin == ORIGIN_BEAM_SPOT ? 1.0f : 0.0f;
    const float x = scale * position[0] + shift * beam->x[0] - geometry->x[module];
    const float y = scale * position[1] + shift * beam->y[0] - geometry->y[module];
    const float z = scale * position[2] + shift * beam->z[0] - geometry->z[module];
    const float u[] = {geometry->u_x[module], geometry->u_y[module], geometry->u_z[module]};
    const float v[] = {geometry->v_x[module], geometry->v_y[module], geometry->v_z[module]};
    Placement placement = {.u = x * u[0] + y * u[1] + z * u[2],
                           .v = x * v[0] + y * v[1] + z * v[2]};
    const float height = x * (u[1] * v[2] - u[2] * v[1]) + y * (u[2] * v[0] - u[0] * v[2]) +
                         z * (u[0] * v[1] - u[1] * v[0]);
    const float beyond_u = MAX(fabsf(placement.u) - geometry->half_u[module], 0.0f);
    const float beyond_v = MAX(fabsf(placement.v) - geometry->half_v[module], 0.0f);
    placement.distance = sqrtf(beyond_u * beyond_u + beyond_v * beyond_v + height * height);
    return placement;
}

static const char *likely_mistake(const HitTable *self, uint32_t module, const float position[3])
{
    const struct {
        float scale;
        int32_t origin;
        const char *advice;
    } mistakes[] = {
        {0.1f, self->origin, "the position seems to be in mm, and must be in cm"},
        {10.0f, self->origin, "the position seems ten times too small, and must be in cm"},
        {100.0f, self->origin, "the position seems to be in m, and must be in cm"},
        {1.0f, ORIGIN_DETECTOR, "if the beam spot was not subtracted, set input.origin=detector"},
        {1.0f, ORIGIN_BEAM_SPOT, "if the beam spot was subtracted, set input.origin=beam_spot"},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(mistakes); k++) {
        if (place(&self->detector, module, position, mistakes[k].scale, mistakes[k].origin)
                .distance <= self->tolerance) {
            return mistakes[k].advice;
        }
    }
    return "check the module number, and that x, y and z are in cm";
}

/* Blames the coordinate that is farthest from the nearest point of the module. */
static void reject_position(HitTable *self, uint32_t module, const float position[3],
                            Placement placement)
{
    const SgGeometry *geometry = &self->detector.geometry;
    const float u = CLAMP(placement.u, -geometry->half_u[module], geometry->half_u[module]);
    const float v = CLAMP(placement.v, -geometry->half_v[module], geometry->half_v[module]);
    const float nearest[] = {
        geometry->x[module] + u * geometry->u_x[module] + v * geometry->v_x[module],
        geometry->y[module] + u * geometry->u_y[module] + v * geometry->v_y[module],
        geometry->z[module] + u * geometry->u_z[module] + v * geometry->v_z[module],
    };
    int worst = 0;
    for (int axis = 1; axis < 3; axis++) {
        if (fabsf(position[axis] - nearest[axis]) > fabsf(position[worst] - nearest[worst])) {
            worst = axis;
        }
    }
    csv_reject(self->table.csv, self->columns.position[worst],
               "the hit at (%g, %g, %g) is %.3g cm away from module %u; %s", (double)position[0],
               (double)position[1], (double)position[2], (double)placement.distance, module,
               likely_mistake(self, module, position));
}

static float read_local(HitTable *self, int axis, float projected)
{
    const int column = self->columns.local[axis];
    if (column == CSV_ABSENT) {
        return projected;
    }
    const float local = csv_float(self->table.csv, column);
    if (fabsf(local - projected) > self->tolerance) {
        csv_reject(self->table.csv, column, "%g disagrees with x, y and z, which give %g cm",
                   (double)local, (double)projected);
    }
    return local;
}

static float read_variance(HitTable *self, int axis, float usual_error)
{
    const int column = self->columns.variance[axis];
    if (column == CSV_ABSENT) {
        return usual_error * usual_error;
    }
    const float variance = csv_float(self->table.csv, column);
    if (variance <= 0.0f) {
        csv_reject(self->table.csv, column, "a variance must be above 0, not %g", (double)variance);
    }
    return variance;
}

static int64_t integer_or(Csv *csv, int column, int64_t min, int64_t max, int64_t fallback)
{
    return column == CSV_ABSENT ? fallback : csv_integer(csv, column, min, max);
}

static void read_position(HitTable *self, uint32_t row, uint32_t module)
{
    float position[3];
    for (int axis = 0; axis < 3; axis++) {
        position[axis] = csv_float(self->table.csv, self->columns.position[axis]);
    }
    const Placement placement = place(&self->detector, module, position, 1.0f, self->origin);
    if (!(placement.distance <= self->tolerance)) {
        reject_position(self, module, position, placement);
    }
    if (self->origin == ORIGIN_DETECTOR) {
        position[0] -= self->detector.beam_spot.x[0];
        position[1] -= self->detector.beam_spot.y[0];
        position[2] -= self->detector.beam_spot.z[0];
    }
    self->hits.x[row] = position[0];
    self->hits.y[row] = position[1];
    self->hits.z[row] = position[2];
    self->hits.local_x[row] = read_local(self, 0, placement.u);
    self->hits.local_y[row] = read_local(self, 1, placement.v);
}

void hit_table_read_row(HitTable *self, uint32_t row)
{
    Csv *csv = self->table.csv;
    const HitColumns *columns = &self->columns;
    const SgPixelSensors *sensors = &self->detector.sensors;
    SgHits *hits = &self->hits;
    const int64_t module = csv_integer(csv, columns->module, INT64_MIN, INT64_MAX);
    if (module < 0 || module >= sensors->rows.count) {
        csv_reject(csv, columns->module,
                   "unknown module %" G_GINT64_FORMAT "; the detector has modules 0 to %u", module,
                   sensors->rows.count - 1);
        return;
    }
    hits->module[row] = (uint32_t)module;
    read_position(self, row, (uint32_t)module);
    hits->var_x[row] = read_variance(self, 0, sensors->error_x[module]);
    hits->var_y[row] = read_variance(self, 1, sensors->error_y[module]);
    hits->charge[row] = (uint32_t)integer_or(csv, columns->charge, 0, UINT32_MAX, 0);
    hits->size_x[row] = (int16_t)integer_or(csv, columns->size[0], -INT16_MAX, INT16_MAX, 0);
    hits->size_y[row] = (int16_t)integer_or(csv, columns->size[1], -INT16_MAX, INT16_MAX, 0);
    hits->id[row] = integer_or(csv, columns->id, INT64_MIN, INT64_MAX, (int64_t)self->n_rows);
}
