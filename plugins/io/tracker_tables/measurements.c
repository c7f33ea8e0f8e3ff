/* A row of ACTS's measurements: one or two local coordinates, with their variances. They are u and
 * v on a plane surface, and a radius and an angle on a disc. */
#include "plugins/io/tracker_tables/tracker_tables.h"

#include <inttypes.h>
#include <math.h>

/* How far a smeared measurement may lie from its sensor, in addition to the tolerance. */
#define MAX_SIGMAS 6.0f

MeasurementColumns find_measurement_columns(Csv *csv)
{
    return (MeasurementColumns){
        .key = csv_column(csv, "local_key"),
        .local = {csv_column(csv, "local0", "mm"), csv_column(csv, "local1", "mm")},
        .variance = {csv_column(csv, "var_local0", "mm^2"), csv_column(csv, "var_local1", "mm^2")},
        .global = {csv_column(csv, "global_x", "mm"), csv_column(csv, "global_y", "mm"),
                   csv_column(csv, "global_z", "mm")},
    };
}

/* Bit k + 1 is set if local k was measured; 0 if the table does not say. ACTS writes the key as one
 * raw byte, which a program that rewrites the table may turn into a number, or drop. */
static unsigned read_key(Csv *csv, int column)
{
    size_t length;
    const char *text = csv_text(csv, column, &length);
    return length == 0                              ? 0
           : length == 1 && !g_ascii_isdigit(*text) ? (guchar)*text
                                                    : (unsigned)csv_integer(csv, column, 0, 255);
}

/* In the table's order and units. */
typedef struct {
    double value[2], variance[2];
    bool is_measured[2];
} Coordinates;

static Coordinates read_coordinates(Csv *csv, const MeasurementColumns *columns)
{
    const unsigned key = read_key(csv, columns->key);
    Coordinates given;
    for (int k = 0; k < 2; k++) {
        given.value[k] = csv_double(csv, columns->local[k]);
        given.variance[k] = csv_double(csv, columns->variance[k]);
        given.is_measured[k] = key ? key >> (k + 1) & 1 : given.variance[k] > 0;
        if (!(given.variance[k] >= 0 && given.variance[k] <= MAX_LENGTH * MAX_LENGTH)) {
            csv_reject(csv, columns->variance[k], "%g cannot be a variance", given.variance[k]);
        } else if (fabs(given.value[k]) > MAX_LENGTH) {
            csv_reject(csv, columns->local[k], "%g is too large for a detector", given.value[k]);
        } else if (!given.is_measured[k] && given.variance[k] > 0) {
            csv_reject(csv, columns->variance[k],
                       "local_key says that local%d was not measured, so its variance must be 0",
                       k);
        } else if (!key && !given.is_measured[k] && given.value[k] != 0) {
            csv_reject(csv, columns->variance[k],
                       "local%d has a value but no variance, and no local_key says whether it was "
                       "measured",
                       k);
        }
    }
    if (!given.is_measured[0] && !given.is_measured[1]) {
        csv_reject(csv, columns->key, "the row measures neither local0 nor local1");
    }
    return given;
}

Measurement read_measurement(const HitTable *table, const Module *module)
{
    Csv *csv = table->events.csv;
    const MeasurementColumns *columns = &table->measurement;
    const Coordinates given = read_coordinates(csv, columns);
    const double area = CM_PER_MM * CM_PER_MM;
    if (!module->is_polar) {
        double at[2];
        for (int k = 0; k < 2; k++) {
            at[k] = given.is_measured[k] ? module->origin[k] + given.value[k] * CM_PER_MM : 0;
        }
        return (Measurement){{(float)at[0], (float)at[1]},
                             {given.is_measured[0], given.is_measured[1]},
                             {given.variance[0] * area, given.variance[1] * area}};
    }
    if (!given.is_measured[1]) {
        csv_reject(csv, columns->local[1],
                   "on a round sensor, a radius without an angle is a curved strip; only straight "
                   "ones are read");
    } else if (csv_has_unit(csv, columns->local[1]) || csv_has_unit(csv, columns->variance[1])) {
        csv_reject(csv, columns->local[1],
                   "on a round sensor it is an angle, so the header cannot give it a unit");
    }
    const double radius = given.is_measured[0] ? given.value[0] * CM_PER_MM : module->middle_radius;
    const double phi = given.value[1] - module->middle_phi;
    return (Measurement){{(float)(module->origin[0] - radius * sin(phi)),
                          (float)(module->origin[1] + radius * cos(phi))},
                         {true, given.is_measured[0]},
                         {radius * radius * given.variance[1], given.variance[0] * area}};
}

/* False if the row has none: ACTS then writes nan, or zeros. */
static bool read_global(Csv *csv, const int columns[3], double point[3])
{
    for (int axis = 0; axis < 3; axis++) {
        size_t length;
        const char *text = csv_text(csv, columns[axis], &length);
        if (length == 0 || (length >= 3 && !g_ascii_strncasecmp(text + length - 3, "nan", 3))) {
            return false;
        }
        point[axis] = read_length(csv, columns[axis]);
    }
    return point[0] != 0 || point[1] != 0 || point[2] != 0;
}

/* The global position shows whether the measurements were made with this detector table. */
static void check_position(const TrackerTables *self, const Module *module, const SgSensor *sensor,
                           SgLocalHit hit)
{
    Csv *csv = self->hit_table.events.csv;
    const MeasurementColumns *columns = &self->hit_table.measurement;
    const float variance = hit.var_across + (hit.is_strip ? 0.0f : hit.var_along);
    const float limit = self->tolerance * self->tolerance + MAX_SIGMAS * MAX_SIGMAS * variance;
    const float beside = sg_sensor_distance_squared(sensor, hit.at);
    if (!(beside <= limit)) {
        csv_reject(csv, columns->local[0],
                   "the measurement is %.4g mm from its sensor (%s, line %" PRIu64 ")",
                   sqrt((double)beside) / CM_PER_MM, self->table.path, module->line);
    }
    double global[3], own[3], along = 0, apart = 0;
    if (!read_global(csv, columns->global, global)) {
        return;
    }
    point_on_module(module, hit.at.u, hit.at.v, own);
    for (int axis = 0; axis < 3; axis++) {
        const double off = global[axis] - own[axis];
        apart += off * off;
        along +=
            off * ((double)hit.along.u * module->u[axis] + (double)hit.along.v * module->v[axis]);
    }
    apart -= hit.is_strip ? along * along : 0;
    if (apart > (double)limit) {
        csv_reject(
            csv, columns->global[0],
            "the global position is %.4g mm from where the local one lies on its sensor (%s, "
            "line %" PRIu64 "); the two tables must be of one detector, and in mm",
            sqrt(apart) / CM_PER_MM, self->table.path, module->line);
    }
}

/* A variance of 0 is that of an unsmeared coordinate, for which the sensor's resolution stands. */
SgLocalHit place_measurement(const TrackerTables *self, const Module *module, Measurement measured)
{
    const int across = measured.is_measured[0] ? 0 : 1;
    const bool is_strip = measured.is_measured[0] != measured.is_measured[1];
    const double sigmas[] = {module->sigma_u, module->sigma_v};
    SgSensor sensor = sensor_of(self, module);
    sensor.axis = module->is_polar ? SG_FROM_FOCUS : across == 0 ? SG_ALONG_V : SG_ALONG_U;
    SgLocalHit hit = (is_strip ? sg_strip_hit : sg_sensor_hit)(&sensor, measured.at);
    if (is_strip && module->is_polar) { /* the angle's error counts at this strip's own middle */
        const SgLocal out = sg_local_between(sensor.focus, hit.at);
        measured.variance[0] *=
            (double)sg_local_dot(out, out) / (module->middle_radius * module->middle_radius);
    }
    float variance[2];
    for (int k = 0; k < 2; k++) {
        variance[k] = (float)measured.variance[k];
        variance[k] = variance[k] > 0.0f ? variance[k] : (float)(sigmas[k] * sigmas[k]);
    }
    hit.is_strip = is_strip;
    hit.var_across = variance[across];
    hit.var_along = is_strip ? hit.var_along : variance[1];
    check_position(self, module, &sensor, hit);
    return hit;
}
