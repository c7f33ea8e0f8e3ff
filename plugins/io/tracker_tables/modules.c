/* The rows of a detector table. */
#include "plugins/io/tracker_tables/tracker_tables.h"

#include <inttypes.h>
#include <math.h>

#define MAX_MODULES 1000000

typedef struct {
    int geometry_id, volume_id, layer_id, module_id;
    int centre[3], u[3], v[3];
    ShapeColumns shape;
    int thickness, pitch_u, pitch_v;
    bool is_acts;
} Columns;

#define PLACEMENT_NAMES                                                                            \
    "volume_id", "layer_id", "module_id", "cx", "cy", "cz", "rot_xu", "rot_yu", "rot_zu",          \
        "rot_xv", "rot_yv", "rot_zv"
#define ACTS_SHAPE_NAMES "bound_param0", "bound_param1", "bound_param2", "bound_param3"
#define TRACKML_SHAPE_NAMES "module_minhu", "module_maxhu", "module_hv"

static Csv *open_table(const char *path)
{
    return csv_open(path,
                    csv_has_columns(path, SG_NAMES("bounds_type"))
                        ? SG_NAMES(PLACEMENT_NAMES, ACTS_SHAPE_NAMES)
                        : SG_NAMES(PLACEMENT_NAMES, TRACKML_SHAPE_NAMES, "pitch_u", "pitch_v"));
}

static void find_each(Csv *csv, const char *const *names, const char *unit, int *columns)
{
    while (*names) {
        *columns++ = csv_column(csv, *names++, unit);
    }
}

static Columns find_columns(Csv *csv)
{
    Columns columns = {
        .geometry_id = csv_column(csv, "geometry_id"),
        .volume_id = csv_column(csv, "volume_id"),
        .layer_id = csv_column(csv, "layer_id"),
        .module_id = csv_column(csv, "module_id"),
        .shape.type = csv_column(csv, "bounds_type"),
        .thickness = csv_column(csv, "module_t", "mm", .like = ".*thick.*|t|(module|sensor)h?[tw]"),
        .pitch_u =
            csv_column(csv, "pitch_u", "mm", .like = "pitch[x0]|(sigma|res|resolution)[ux0]?"),
        .pitch_v =
            csv_column(csv, "pitch_v", "mm", .like = "pitch[y1]|(sigma|res|resolution)[vy1]"),
    };
    find_each(csv, SG_NAMES("cx", "cy", "cz"), "mm", columns.centre);
    find_each(csv, SG_NAMES("rot_xu", "rot_yu", "rot_zu"), NULL, columns.u);
    find_each(csv, SG_NAMES("rot_xv", "rot_yv", "rot_zv"), NULL, columns.v);
    const bool has_acts_shapes = columns.shape.type != CSV_ABSENT;
    find_each(csv,
              has_acts_shapes
                  ? SG_NAMES(ACTS_SHAPE_NAMES, "bound_param4", "bound_param5", "bound_param6")
                  : SG_NAMES(TRACKML_SHAPE_NAMES),
              "mm", columns.shape.parameters);
    /* Older releases of ACTS write TrackML's shapes, but with this column. */
    columns.is_acts = has_acts_shapes || csv_column(csv, "boundary_id") != CSV_ABSENT;
    csv_ignore(csv, "module|module(type|name)|module(min|max)hu|modulehv|geometry|bounds?(param[0-"
                    "9])?|boundary");
    return columns;
}

/* 0 if the table does not say, which ACTS writes as -1. */
static double read_optional_size(Csv *csv, int column)
{
    return column == CSV_ABSENT ? 0 : fmax(read_length(csv, column), 0);
}

static void read_placement(Csv *csv, const Columns *columns, Module *module)
{
    const double tolerance = 2e-3;
    double uu = 0, vv = 0, uv = 0;
    for (int axis = 0; axis < 3; axis++) {
        module->centre[axis] = read_length(csv, columns->centre[axis]);
        const double u = module->u[axis] = csv_double(csv, columns->u[axis]);
        const double v = module->v[axis] = csv_double(csv, columns->v[axis]);
        uu += u * u;
        vv += v * v;
        uv += u * v;
    }
    if (!(fabs(uu - 1) < tolerance && fabs(vv - 1) < tolerance && fabs(uv) < tolerance)) {
        csv_reject(csv, CSV_ABSENT, "rot_*u and rot_*v are not unit vectors at a right angle");
    }
}

static void read_row(Csv *csv, const Columns *columns, CsvList *modules, CsvList *corners)
{
    Module module = {.line = csv_line(csv)};
    module.module_id = (uint32_t)csv_integer(csv, columns->module_id, 0, MAX_TABLE_ID);
    /* ACTS lists its passive surfaces as module 0. */
    if (module.module_id == 0 && columns->geometry_id != CSV_ABSENT) {
        return;
    }
    module.volume_id = (uint32_t)csv_integer(csv, columns->volume_id, 0, MAX_TABLE_ID);
    module.layer_id = (uint32_t)csv_integer(csv, columns->layer_id, 0, MAX_TABLE_ID);
    module.key = module_key(module.volume_id, module.layer_id, module.module_id);
    if (columns->geometry_id != CSV_ABSENT) {
        module.geometry_id = csv_unsigned(csv, columns->geometry_id);
    }
    read_placement(csv, columns, &module);
    read_shape(csv, &columns->shape, &module, corners);
    /* ACTS gives the whole thickness, and TrackML half of it. */
    module.thickness = (columns->is_acts ? 1 : 2) * read_optional_size(csv, columns->thickness);
    module.sigma_u = read_optional_size(csv, columns->pitch_u) / sqrt(12.0);
    module.sigma_v = read_optional_size(csv, columns->pitch_v) / sqrt(12.0);
    csv_list_append(modules, csv, &module, sizeof module, MAX_MODULES, "sensors");
}

static int compare_modules(const void *a, const void *b)
{
    const Module *first = a, *second = b;
    return first->key != second->key ? CSV_COMPARE(first->key, second->key)
                                     : CSV_COMPARE(first->line, second->line);
}

static SgStatus index_modules(Detector *detector, SgCall *call, Csv *csv, bool has_geometry_ids)
{
    for (uint32_t row = 0; row < detector->n_modules && !csv_error(csv); row++) {
        const Module *module = &detector->modules[row];
        uint32_t twin_row = csv_index_add(&detector->by_key, csv, module->key, row);
        if (twin_row == CSV_NO_ROW && has_geometry_ids) {
            twin_row = csv_index_add(&detector->by_geometry_id, csv, module->geometry_id, row);
        }
        if (twin_row != CSV_NO_ROW) {
            const Module *twin = &detector->modules[twin_row];
            return sg_fail(call, "%s, line %" PRIu64 ": line %" PRIu64 " has the same %s",
                           detector->path, module->line, twin->line,
                           twin->key == module->key ? "volume, layer and module" : "geometry_id");
        }
    }
    return csv_status(csv, call);
}

SgStatus detector_read(Detector *detector, SgCall *call)
{
    g_autoptr(Csv) csv = open_table(detector->path);
    const Columns columns = find_columns(csv);
    g_auto(CsvList) modules = {0};
    while (csv_next(csv)) {
        read_row(csv, &columns, &modules, &detector->corners);
    }
    if (csv_status(csv, call) != SG_OK) {
        return call->status;
    }
    if (modules.count == 0) {
        return sg_fail(call, "%s: the table has no sensors", detector->path);
    }
    csv_list_sort(&modules, sizeof(Module), compare_modules);
    detector->n_modules = modules.count;
    detector->modules = g_steal_pointer(&modules.items);
    for (uint32_t row = 0, layer = 0; row < detector->n_modules; row++) {
        Module *module = &detector->modules[row];
        layer += row > 0 && (module->volume_id != module[-1].volume_id ||
                             module->layer_id != module[-1].layer_id);
        module->layer = layer;
    }
    return index_modules(detector, call, csv, columns.geometry_id != CSV_ABSENT);
}

void detector_clear(Detector *detector)
{
    csv_list_clear(&detector->corners);
    csv_index_clear(&detector->by_key);
    csv_index_clear(&detector->by_geometry_id);
    g_clear_pointer(&detector->modules, g_free);
    g_clear_pointer(&detector->path, g_free);
}
