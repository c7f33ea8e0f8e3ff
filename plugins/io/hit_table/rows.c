#include "plugins/io/hit_table/hit_table.h"

#include <math.h>

/* Errors and variances in place of var_x, under their usual names. */
#define LIKE_VARIANCE(x, u)                                                                        \
    "(sigma|sig|std|err|error|res|var|variance|cov)2?(local)?(" x "+|" u "+)2?|[ed]" x "2?|s" x    \
    "2|" x x "|(local)?" x "(sigma|err|error|variance)"

void hit_table_find_columns(HitTable *self)
{
    Csv *csv = self->table.csv;
    self->columns = (HitColumns){
        .id = csv_column(csv, "hit_id", .like = "id|hit(no|nr|num|number|index)"),
        .module = csv_column(csv, "module"),
        .position = {csv_column(csv, "x", "cm"), csv_column(csv, "y", "cm"),
                     csv_column(csv, "z", "cm")},
        .local = {csv_column(csv, "local_x", "cm", .like = "u|l(oc)?x|xl(oc)?|loc(al)?[0u]"),
                  csv_column(csv, "local_y", "cm", .like = "v|l(oc)?y|yl(oc)?|loc(al)?[1v]")},
        .variance = {csv_column(csv, "var_x", "cm^2", .like = LIKE_VARIANCE("x", "[u0]")),
                     csv_column(csv, "var_y", "cm^2", .like = LIKE_VARIANCE("y", "[v1]"))},
        .charge = csv_column(csv, "charge", "e", .like = "q|adc|electrons|signal"),
        .size = {csv_column(csv, "size_x", .like = "(cluster|cl)?(size|width)[xu]?|sx|n?rows"),
                 csv_column(csv, "size_y",
                            .like = "(cluster|cl)?(size|width)[yv]|sy|n?col(umn)?s")},
    };
}

/* Where `scale` * `position` is on the module, if it is relative to `origin`. */
static SgModulePoint locate(const PixelDetector *detector, uint32_t module, const float position[3],
                            float scale, int32_t origin)
{
    const SgBeamSpot *beam = &detector->beam_spot;
    const float shift = origin == ORIGIN_BEAM_SPOT ? 1.0f : 0.0f;
    return sg_module_point(&detector->modules, module, scale * position[0] + shift * beam->x[0],
                           scale * position[1] + shift * beam->y[0],
                           scale * position[2] + shift * beam->z[0]);
}

static bool is_near(const HitTable *self, SgModulePoint point)
{
    return point.distance_squared <= self->tolerance * self->tolerance;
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
        if (is_near(self, locate(&self->detector, module, position, mistakes[k].scale,
                                 mistakes[k].origin))) {
            return mistakes[k].advice;
        }
    }
    return "check the module number, and that x, y and z are in cm";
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
    const SgModulePoint point = locate(&self->detector, module, position, 1.0f, self->origin);
    if (!is_near(self, point)) {
        csv_reject(self->table.csv, self->columns.position[sg_worst_axis(&point)],
                   "the hit at (%g, %g, %g) is %.3g cm away from module %u; %s",
                   (double)position[0], (double)position[1], (double)position[2],
                   sqrt((double)point.distance_squared), module,
                   likely_mistake(self, module, position));
    }
    if (self->origin == ORIGIN_DETECTOR) {
        position[0] -= self->detector.beam_spot.x[0];
        position[1] -= self->detector.beam_spot.y[0];
        position[2] -= self->detector.beam_spot.z[0];
    }
    self->hits.x[row] = position[0];
    self->hits.y[row] = position[1];
    self->hits.z[row] = position[2];
    self->hits.local_x[row] = read_local(self, 0, point.u);
    self->hits.local_y[row] = read_local(self, 1, point.v);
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
    if (row > 0 && hits->id[row] == hits->id[0]) {
        csv_reject(csv, columns->id,
                   "the event's first hit has this id too; if another event begins here, number "
                   "the events in a column named event");
    }
}
