/* A table of hits or of measurements. Of ACTS's true hits, only the module and the position are
 * read. */
#include "plugins/io/tracker_tables/tracker_tables.h"

#include <inttypes.h>
#include <math.h>

/* The hits of one event so far. */
typedef struct {
    CsvList *keys;
    CsvIndex ids; /* empty while they rise */
} EventHits;

void hit_table_open(HitTable *table, const Detector *detector, const char *path)
{
    const bool has_measurements = is_measurement_table(path);
    const bool is_acts =
        detector->by_geometry_id.count > 0 && !csv_has_columns(path, TRACKML_HIT_COLUMNS);
    Csv *csv = csv_open(path, has_measurements ? MEASUREMENT_COLUMNS
                              : is_acts        ? ACTS_HIT_COLUMNS
                                               : TRACKML_HIT_COLUMNS);
    if (has_measurements) {
        *table = (HitTable){
            .is_acts = true,
            .has_measurements = true,
            .id = csv_column(csv, "measurement_id", .like = "(hit|meas)?id"),
            .module = {csv_column(csv, "geometry_id")},
            .measurement = find_measurement_columns(csv),
        };
        if (detector->by_geometry_id.count == 0) {
            csv_fail(csv, table->module[0], "%s has no such column to find the sensors by",
                     detector->path);
        }
    } else if (is_acts) {
        *table = (HitTable){
            .is_acts = true,
            .id = CSV_ABSENT,
            .position = {csv_column(csv, "tx", "mm"), csv_column(csv, "ty", "mm"),
                         csv_column(csv, "tz", "mm")},
            .module = {csv_column(csv, "geometry_id")},
        };
    } else {
        *table = (HitTable){
            .id = csv_column(csv, "hit_id", .like = "id|hit(no|nr|num|number|index)"),
            .position = {csv_column(csv, "x", "mm"), csv_column(csv, "y", "mm"),
                         csv_column(csv, "z", "mm")},
            .module = {csv_column(csv, "volume_id"), csv_column(csv, "layer_id"),
                       csv_column(csv, "module_id")},
        };
    }
    csv_events_open(&table->events, csv, csv_event_column(csv));
}

static const Module *find_module(const Detector *detector, const CsvIndex *index, uint64_t id)
{
    const uint32_t row = csv_index_find(index, id);
    return row == CSV_NO_ROW ? NULL : &detector->modules[row];
}

const Module *read_hit_module(const TrackerTables *self, const HitTable *table)
{
    Csv *csv = table->events.csv;
    const Detector *detector = &self->table;
    if (table->is_acts) {
        const uint64_t id = csv_unsigned(csv, table->module[0]);
        const Module *module = find_module(detector, &detector->by_geometry_id, id);
        if (!module && !self->skip_unknown_modules) {
            csv_reject(csv, table->module[0], "%s has no sensor %" PRIu64, detector->path, id);
        }
        return module;
    }
    int64_t ids[3];
    for (int i = 0; i < 3; i++) {
        ids[i] = csv_integer(csv, table->module[i], 0, MAX_TABLE_ID);
    }
    const uint64_t key = module_key(ids[0], ids[1], ids[2]);
    const Module *module = find_module(detector, &detector->by_key, key);
    if (!module && !self->skip_unknown_modules) {
        csv_reject(csv, table->module[2],
                   "%s has no module %" PRId64 " in volume %" PRId64 ", layer %" PRId64,
                   detector->path, ids[2], ids[0], ids[1]);
    }
    return module;
}

/* A table gives a strip's hit at any point of its line, so for strips the rectangle counts. */
static SgModulePoint locate(const TrackerTables *self, const Module *module, const double point[3],
                            double scale)
{
    SgModulePoint found = sg_module_point(&self->modules, row_of_module(&self->table, module),
                                          (float)(scale * point[0]), (float)(scale * point[1]),
                                          (float)(scale * point[2]));
    if (module->n_corners > 0 || (module->half_u_low != module->half_u_high && !module->is_strip)) {
        const SgSensor sensor = sensor_of(self, module);
        found.distance_squared =
            sg_maxf(found.distance_squared,
                    sg_sensor_distance_squared(&sensor, (SgLocal){found.u, found.v}));
    }
    return found;
}

static bool is_near(const TrackerTables *self, const Module *module, const double point[3],
                    double scale)
{
    return locate(self, module, point, scale).distance_squared <= self->tolerance * self->tolerance;
}

static void reject_position(const TrackerTables *self, const HitTable *table, const Module *module,
                            const double point[3])
{
    const SgModulePoint found = locate(self, module, point, 1);
    const char *hint =
        is_near(self, module, point, 10)     ? "; it seems to be given in cm, and must be in mm"
        : is_near(self, module, point, 1000) ? "; it seems to be given in m, and must be in mm"
        : is_near(self, module, point, 0.1)
            ? "; the detector seems to be given in cm, and must be in mm"
            : "";
    csv_reject(table->events.csv, table->position[sg_worst_axis(&found)],
               "the hit is %.4g mm from its module (%s, line %" PRIu64 ")%s",
               sqrt((double)found.distance_squared) / CM_PER_MM, self->table.path, module->line,
               hint);
}

/* Ids that rise are distinct, so the usual file needs no set. */
static void check_last_id(const HitTable *table, EventHits *hits)
{
    Csv *csv = table->events.csv;
    const HitKey *keys = hits->keys->items;
    const uint32_t last = hits->keys->count - 1;
    if (hits->ids.count == 0 && (last == 0 || keys[last].id > keys[last - 1].id)) {
        return;
    }
    for (uint32_t i = (uint32_t)hits->ids.count; i <= last && !csv_error(csv); i++) {
        if (csv_index_add(&hits->ids, csv, (uint64_t)keys[i].id, i) != CSV_NO_ROW) {
            csv_reject(csv, table->id, "an earlier hit has the id %" PRId64 " too", keys[i].id);
        }
    }
}

static void add_hit(TrackerTables *self, SgCall *call, HitKey key, const double point[3],
                    SgLocalHit hit)
{
    SgHits *hits = &self->hits;
    const uint32_t row = hits->rows.count;
    sg_append_hit_errors(call, &self->errors, hit);
    if (!sg_is_bound(hits->rows) || !sg_resize(call, &hits->rows, (uint64_t)row + 1)) {
        return;
    }
    hits->module[row] = key.module;
    hits->x[row] = (float)(point[0] - (double)self->beam_x);
    hits->y[row] = (float)(point[1] - (double)self->beam_y);
    hits->z[row] = (float)(point[2] - (double)self->beam_z);
    hits->id[row] = key.id;
    const Module *module = &self->table.modules[key.module];
    /* A chain's sigma_u for a wedge is the whole error along u, with its share of the strip's
     * length. */
    if (module->n_corners == 0 && module->axis == SG_FROM_FOCUS &&
        module->layer < self->sigma_u.count && self->sigma_u.values[module->layer] > 0.0f) {
        hit.along = (SgLocal){0, 1};
    }
    sg_store_local_hit(hits, row, hit);
}

/* Reads a hit that is given as a point in space, and has its sensor's resolutions. */
static SgLocalHit read_point(const TrackerTables *self, const Module *module, double point[3])
{
    const HitTable *table = &self->hit_table;
    double u = 0, v = 0;
    for (int axis = 0; axis < 3; axis++) {
        point[axis] = csv_double(table->events.csv, table->position[axis]) * CM_PER_MM;
        u += (point[axis] - module->centre[axis]) * module->u[axis];
        v += (point[axis] - module->centre[axis]) * module->v[axis];
    }
    if (!is_near(self, module, point, 1)) {
        reject_position(self, table, module, point);
    }
    const SgSensor sensor = sensor_of(self, module);
    SgLocalHit hit = sg_sensor_hit(&sensor, (SgLocal){(float)u, (float)v});
    const double sigmas[] = {module->sigma_u, module->sigma_v}; /* before rounding */
    const bool is_along_u = module->axis == SG_ALONG_U;
    hit.var_across = (float)(sigmas[is_along_u] * sigmas[is_along_u]);
    hit.var_along = (float)(sigmas[!is_along_u] * sigmas[!is_along_u]);
    return hit;
}

static void read_row(TrackerTables *self, SgCall *call, EventHits *hits)
{
    const HitTable *table = &self->hit_table;
    Csv *csv = table->events.csv;
    const Module *module = read_hit_module(self, table);
    if (!module) {
        return;
    }
    double point[3];
    SgLocalHit hit;
    if (table->has_measurements) {
        hit = place_measurement(self, module, read_measurement(table, module));
        point_on_module(module, hit.at.u, hit.at.v, point);
    } else {
        hit = read_point(self, module, point);
    }
    const float across = error_scale(self->error_scale_u, module);
    const float along = hit.is_strip ? 1.0f : error_scale(self->error_scale_v, module);
    hit.var_across *= across * across;
    hit.var_along *= along * along;
    const HitKey key = {table->id == CSV_ABSENT ? table->events.row
                                                : csv_integer(csv, table->id, 0, INT64_MAX),
                        row_of_module(&self->table, module)};
    if (!csv_error(csv) && csv_list_append(hits->keys, csv, &key, sizeof key, CSV_MAX_EVENT_ROWS,
                                           "rows in an event")) {
        check_last_id(table, hits);
        add_hit(self, call, key, point, hit);
    }
}

SgStatus hit_table_read(TrackerTables *self, SgCall *call, CsvList *keys)
{
    CsvEvents *events = &self->hit_table.events;
    if (!csv_events_begin(events)) {
        return SG_END;
    }
    EventHits hits = {keys};
    for (; csv_events_has_row(events); csv_events_next_row(events)) {
        if (call->status == SG_OK && !events->fault) {
            read_row(self, call, &hits);
        }
    }
    csv_index_clear(&hits.ids);
    return csv_events_end(events, call);
}
