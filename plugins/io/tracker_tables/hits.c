/* One event's table of hits. Of ACTS's columns, which are mostly truth, only the module and the
 * position are read. */
#include "plugins/io/tracker_tables/tracker_tables.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    Csv *csv;
    bool is_acts;
    int id, position[3], module[3];
    CsvList *keys;
    CsvIndex ids; /* of the rows so far; empty while they rise */
} HitFile;

static HitFile open_hits(const TrackerTables *self, const char *path)
{
    const bool is_acts =
        self->table.by_geometry_id.count > 0 && !csv_has_columns(path, TRACKML_HIT_COLUMNS);
    Csv *csv = csv_open(path, is_acts ? ACTS_HIT_COLUMNS : TRACKML_HIT_COLUMNS);
    if (is_acts) {
        return (HitFile){
            .csv = csv,
            .is_acts = true,
            .id = CSV_ABSENT,
            .position = {csv_column(csv, "tx"), csv_column(csv, "ty"), csv_column(csv, "tz")},
            .module = {csv_column(csv, "geometry_id")},
        };
    }
    return (HitFile){
        .csv = csv,
        .id = csv_column(csv, "hit_id"),
        .position = {csv_column(csv, "x"), csv_column(csv, "y"), csv_column(csv, "z")},
        .module = {csv_column(csv, "volume_id"), csv_column(csv, "layer_id"),
                   csv_column(csv, "module_id")},
    };
}

static const Module *find_module(const Detector *detector, const CsvIndex *index, uint64_t id)
{
    const uint32_t row = csv_index_find(index, id);
    return row == CSV_NO_ROW ? NULL : &detector->modules[row];
}

static const Module *read_module(const TrackerTables *self, const HitFile *file)
{
    const Detector *detector = &self->table;
    if (file->is_acts) {
        const uint64_t id = csv_unsigned(file->csv, file->module[0]);
        const Module *module = find_module(detector, &detector->by_geometry_id, id);
        if (!module && !self->skip_unknown_modules) {
            csv_reject(file->csv, file->module[0], "%s has no sensor %" PRIu64, detector->path, id);
        }
        return module;
    }
    int64_t ids[3];
    for (int i = 0; i < 3; i++) {
        ids[i] = csv_integer(file->csv, file->module[i], 0, MAX_TABLE_ID);
    }
    const uint64_t key = module_key(ids[0], ids[1], ids[2]);
    const Module *module = find_module(detector, &detector->by_key, key);
    if (!module && !self->skip_unknown_modules) {
        csv_reject(file->csv, file->module[2],
                   "%s has no module %" PRId64 " in volume %" PRId64 ", layer %" PRId64,
                   detector->path, ids[2], ids[0], ids[1]);
    }
    return module;
}

/* A point in a module's frame, and how far it is from the module. */
typedef struct {
    double u, v, distance;
    int worst_axis; /* of the detector's frame */
} Local;

static Local to_local(const Module *module, const double point[3], double scale)
{
    Local local = {0};
    double offset[3];
    for (int axis = 0; axis < 3; axis++) {
        offset[axis] = scale * point[axis] - module->centre[axis];
        local.u += offset[axis] * module->u[axis];
        local.v += offset[axis] * module->v[axis];
    }
    const double half_u = MAX(module->half_u_low, module->half_u_high);
    const double u = CLAMP(local.u, -half_u, half_u);
    const double v = CLAMP(local.v, -module->half_v, module->half_v);
    for (int axis = 0; axis < 3; axis++) {
        offset[axis] = fabs(offset[axis] - u * module->u[axis] - v * module->v[axis]);
        local.distance += offset[axis] * offset[axis];
        local.worst_axis = offset[axis] > offset[local.worst_axis] ? axis : local.worst_axis;
    }
    local.distance = sqrt(local.distance);
    return local;
}

static void reject_position(const TrackerTables *self, const HitFile *file, const Module *module,
                            const double point[3])
{
    const double tolerance = self->tolerance;
    const Local local = to_local(module, point, 1);
    const char *hint = to_local(module, point, 10).distance <= tolerance
                           ? "; it seems to be given in cm, and must be in mm"
                       : to_local(module, point, 0.1).distance <= tolerance
                           ? "; the detector seems to be given in cm, and must be in mm"
                           : "";
    csv_reject(file->csv, file->position[local.worst_axis],
               "the hit is %.4g mm from its module (%s, line %" PRIu64 ")%s",
               local.distance / CM_PER_MM, self->table.path, module->line, hint);
}

/* Ids that rise are distinct, so the usual file needs no set. */
static void check_last_id(HitFile *file)
{
    const HitKey *keys = file->keys->items;
    const uint32_t last = file->keys->count - 1;
    if (file->ids.count == 0 && (last == 0 || keys[last].id > keys[last - 1].id)) {
        return;
    }
    for (uint32_t i = (uint32_t)file->ids.count; i <= last && !csv_error(file->csv); i++) {
        if (csv_index_add(&file->ids, file->csv, (uint64_t)keys[i].id, i) != CSV_NO_ROW) {
            csv_reject(file->csv, file->id, "an earlier hit has the id %" PRId64 " too",
                       keys[i].id);
        }
    }
}

static void add_hit(TrackerTables *self, SgCall *call, const Module *module, const double point[3],
                    Local local, int64_t id)
{
    SgHits *hits = &self->hits;
    const uint32_t row = hits->rows.count;
    if (!sg_is_bound(hits->rows) || !sg_resize(call, &hits->rows, (uint64_t)row + 1)) {
        return;
    }
    hits->module[row] = (uint32_t)(module - self->table.modules);
    hits->x[row] = (float)(point[0] - (double)self->beam_x);
    hits->y[row] = (float)(point[1] - (double)self->beam_y);
    hits->z[row] = (float)(point[2] - (double)self->beam_z);
    hits->local_x[row] = (float)local.u;
    hits->local_y[row] = (float)local.v;
    hits->var_x[row] = (float)(module->sigma_u * module->sigma_u);
    hits->var_y[row] = (float)(module->sigma_v * module->sigma_v);
    hits->charge[row] = 0;
    hits->size_x[row] = hits->size_y[row] = 0;
    hits->id[row] = id;
}

static void read_row(TrackerTables *self, SgCall *call, HitFile *file, int64_t row)
{
    double point[3];
    for (int axis = 0; axis < 3; axis++) {
        point[axis] = csv_double(file->csv, file->position[axis]) * CM_PER_MM;
    }
    const Module *module = read_module(self, file);
    if (!module) {
        return;
    }
    const Local local = to_local(module, point, 1);
    if (!(local.distance <= (double)self->tolerance)) {
        reject_position(self, file, module, point);
        return;
    }
    const HitKey key = {file->id == CSV_ABSENT ? row
                                               : csv_integer(file->csv, file->id, 0, INT64_MAX),
                        module->layer};
    if (csv_list_append(file->keys, file->csv, &key, sizeof key, CSV_MAX_EVENT_ROWS,
                        "rows in an event")) {
        check_last_id(file);
        add_hit(self, call, module, point, local, key.id);
    }
}

SgStatus read_hits(TrackerTables *self, SgCall *call, const char *path, CsvList *keys)
{
    HitFile file = open_hits(self, path);
    g_autoptr(Csv) csv = file.csv;
    file.keys = keys;
    for (int64_t row = 0; call->status == SG_OK && csv_next(csv); row++) {
        read_row(self, call, &file, row);
    }
    csv_index_clear(&file.ids);
    return table_status(csv, call);
}
