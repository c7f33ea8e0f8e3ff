/* A field map from a table on a regular grid, in any order of rows. */
#include "plugins/conditions/lib/field_map.h"
#include "plugins/io/lib/csv_store.h"

#include <inttypes.h>

typedef struct {
    const char *path;
    int32_t unit;
    float step;
    SgGeometryIn geometry;
    SgFieldMap field_map;
} FieldTable;

/* A table in r and z is held as one in x and z, with a single plane of y. */
typedef struct {
    double at[3]; /* cm */
    float tesla[3];
    uint64_t line;
} Node;

typedef struct {
    double first, step;
    uint32_t count;
} Axis;

typedef struct {
    bool is_cylindrical;
    Node *nodes; /* by z, y and x, once sorted */
    uint32_t n_nodes;
    Axis axes[3];
} Table;

/* By how much of a step a printed position may be off. */
#define GRID_TOLERANCE 0.01
#define MAX_LENGTH 1e6 /* cm */
#define NEGLIGIBLE_TESLA 1e-3

#define LENGTH_UNITS SG_NAMES("mm", "cm", "m")

static const double cm_per_unit[] = {0.1, 1, 100};
static const char *const cartesian_names[] = {"x", "y", "z", "bx", "by", "bz"};
static const char *const cylindrical_names[] = {"r", NULL, "z", "br", NULL, "bz"};

static const char *axis_name(const Table *table, int axis)
{
    return (table->is_cylindrical ? cylindrical_names : cartesian_names)[axis];
}

static SgStatus read_nodes(const FieldTable *self, SgCall *call, Table *table, CsvList *list)
{
    table->is_cylindrical =
        csv_has_columns(self->path, SG_NAMES("r")) && !csv_has_columns(self->path, SG_NAMES("bx"));
    g_autoptr(Csv) csv =
        csv_open(self->path, table->is_cylindrical ? SG_NAMES("r", "z", "br", "bz")
                                                   : SG_NAMES("x", "y", "z", "bx", "by", "bz"));
    int columns[6];
    for (int i = 0; i < 6; i++) {
        const char *unit = i < 3 ? LENGTH_UNITS[self->unit] : "T";
        columns[i] = axis_name(table, i) ? csv_column(csv, axis_name(table, i), unit) : CSV_ABSENT;
    }
    const int bphi =
        table->is_cylindrical ? csv_column(csv, "b_phi", "T", .also = "btheta") : CSV_ABSENT;
    while (csv_next(csv)) {
        Node node = {.line = csv_line(csv)};
        for (int axis = 0; axis < 3; axis++) {
            if (columns[axis] != CSV_ABSENT) {
                node.at[axis] = csv_double(csv, columns[axis]) * cm_per_unit[self->unit];
                if (!(fabs(node.at[axis]) <= MAX_LENGTH)) {
                    csv_reject(csv, columns[axis], "%g cm is too large for a detector",
                               node.at[axis]);
                }
                node.tesla[axis] = csv_float(csv, columns[axis + 3]);
            }
        }
        if (table->is_cylindrical && node.at[0] < 0) {
            csv_reject(csv, columns[0], "a radius cannot be negative");
        }
        if (!csv_is_blank(csv, bphi) && fabs(csv_double(csv, bphi)) > NEGLIGIBLE_TESLA) {
            csv_reject(
                csv, bphi,
                "a table in r and z cannot have a field along phi; give x, y, z, bx, by and bz");
        }
        csv_list_append(list, csv, &node, sizeof node, CSV_MAX_TABLE_ROWS, "rows");
    }
    if (list->count == 0) {
        csv_fail(csv, CSV_ABSENT, "the table has no rows; a grid needs two or more values of %s",
                 axis_name(table, 0));
    }
    table->nodes = list->items;
    table->n_nodes = list->count;
    return csv_status(csv, call);
}

static int compare_doubles(const void *a, const void *b)
{
    return CSV_COMPARE(*(const double *)a, *(const double *)b);
}

/* Values that are much nearer than the widest gap belong to one plane. `values` is room for a
 * value of each node. */
static Axis find_axis(const Table *table, int axis, double *values)
{
    for (guint i = 0; i < table->n_nodes; i++) {
        values[i] = table->nodes[i].at[axis];
    }
    qsort(values, table->n_nodes, sizeof *values, compare_doubles);
    double widest = 0;
    for (guint i = 1; i < table->n_nodes; i++) {
        widest = MAX(widest, values[i] - values[i - 1]);
    }
    Axis found = {.first = values[0], .step = 1, .count = 1};
    for (guint i = 1; i < table->n_nodes; i++) {
        found.count += values[i] - values[i - 1] > GRID_TOLERANCE * widest;
    }
    if (found.count > 1) {
        found.step = (values[table->n_nodes - 1] - values[0]) / (found.count - 1);
    }
    return found;
}

/* Moves the nodes on one axis to their plane's exact position. */
static SgStatus snap_to_axis(const FieldTable *self, SgCall *call, Table *table, int index)
{
    g_autofree double *values = g_try_new(double, table->n_nodes);
    if (!values) {
        return sg_fail(call, "%s: there is not enough memory for the table", self->path);
    }
    const Axis axis = table->axes[index] = find_axis(table, index, values);
    const char *name = axis_name(table, index);
    if (name && axis.count < 2) {
        return sg_fail(call, "%s: a grid needs two or more values of %s", self->path, name);
    }
    for (guint i = 0; i < table->n_nodes; i++) {
        Node *node = &table->nodes[i];
        const double steps = (node->at[index] - axis.first) / axis.step;
        if (!(fabs(steps - round(steps)) <= GRID_TOLERANCE)) {
            return sg_fail(call,
                           "%s, line %" PRIu64 ", column %s: the table's %u values of %s are not "
                           "evenly spaced",
                           self->path, node->line, name, axis.count, name);
        }
        node->at[index] = axis.first + round(steps) * axis.step;
    }
    return SG_OK;
}

static int compare_nodes(const void *a, const void *b)
{
    int order = 0;
    for (int axis = 2; axis >= 0 && order == 0; axis--) {
        order = compare_doubles(&((const Node *)a)->at[axis], &((const Node *)b)->at[axis]);
    }
    return order;
}

static SgStatus sort_into_grid(const FieldTable *self, SgCall *call, Table *table)
{
    for (int axis = 0; axis < 3; axis++) {
        if (snap_to_axis(self, call, table, axis) != SG_OK) {
            return call->status;
        }
    }
    qsort(table->nodes, table->n_nodes, sizeof(Node), compare_nodes);
    const Node *nodes = table->nodes;
    for (guint i = 1; i < table->n_nodes; i++) {
        if (compare_nodes(&nodes[i - 1], &nodes[i]) == 0) {
            return sg_fail(call, "%s, line %" PRIu64 ": line %" PRIu64 " has the same position",
                           self->path, MAX(nodes[i].line, nodes[i - 1].line),
                           MIN(nodes[i].line, nodes[i - 1].line));
        }
    }
    const double whole = (double)table->axes[0].count * table->axes[1].count * table->axes[2].count;
    if (whole != table->n_nodes) {
        return sg_fail(call, "%s: the table has %u rows, but its grid has %.0f nodes", self->path,
                       table->n_nodes, whole);
    }
    return SG_OK;
}

/* Beyond the table the field is that at its border, which serves only near it. */
static SgStatus check_reach(const FieldTable *self, SgCall *call, const Table *table,
                            SgFieldRegion region)
{
    const double least_share = 0.5;
    for (int index = 0; index < 3; index++) {
        const Axis axis = table->axes[index];
        const double last = axis.first + axis.step * (axis.count - 1);
        const double low = table->is_cylindrical && index == 0 ? 0 : (double)region.low[index];
        const double high = region.high[index];
        const double slack = (1 - least_share) * MAX(high, -low);
        if (axis_name(table, index) && (axis.first > low + slack || last < high - slack)) {
            return sg_fail(call,
                           "%s: the table covers %s from %g to %g cm, but the detector %g to %g "
                           "cm; if its lengths are in another unit, set `unit`",
                           self->path, axis_name(table, index), axis.first, last, low, high);
        }
    }
    return SG_OK;
}

static SgFieldVector interpolate(const Table *table, const double point[3])
{
    double sum[3] = {0};
    for (int corner = 0; corner < 8; corner++) {
        size_t index = 0;
        double weight = 1;
        for (int a = 2; a >= 0; a--) {
            const Axis axis = table->axes[a];
            const double steps = CLAMP((point[a] - axis.first) / axis.step, 0, axis.count - 1);
            const bool is_upper = (corner >> a & 1) != 0;
            index = index * axis.count + MIN((uint32_t)steps + is_upper, axis.count - 1);
            weight *= is_upper ? steps - floor(steps) : 1 - (steps - floor(steps));
        }
        for (int a = 0; a < 3; a++) {
            sum[a] += weight * (double)table->nodes[index].tesla[a];
        }
    }
    return (SgFieldVector){(float)sum[0], (float)sum[1], (float)sum[2]};
}

static SgFieldVector field_at(const void *context, const double point[3])
{
    const Table *table = context;
    if (!table->is_cylindrical) {
        return interpolate(table, point);
    }
    const double r = sqrt(point[0] * point[0] + point[1] * point[1]);
    const SgFieldVector field = interpolate(table, (double[]){r, 0, point[2]});
    const double br_over_r = r > 0 ? (double)field.x / r : 0;
    return (SgFieldVector){(float)(br_over_r * point[0]), (float)(br_over_r * point[1]), field.z};
}

static SgStatus produce(void *module, SgCall *call)
{
    FieldTable *self = module;
    g_auto(CsvList) nodes = {0};
    Table table = {0};
    const SgFieldRegion region = sg_field_region(&self->geometry);
    if (read_nodes(self, call, &table, &nodes) != SG_OK ||
        sort_into_grid(self, call, &table) != SG_OK ||
        check_reach(self, call, &table, region) != SG_OK) {
        return call->status;
    }
    double origin[3], step[3];
    for (int axis = 0; axis < 3; axis++) {
        const bool is_across = table.is_cylindrical && axis < 2;
        origin[axis] = is_across ? 0 : table.axes[axis].first;
        step[axis] =
            is_across ? MAX(table.axes[0].step, (double)self->step) : table.axes[axis].step;
    }
    return sg_field_map_sample(&self->field_map, call, region, origin, step, field_at, &table);
}

static const SgParam params[] = {
    SG_PARAM(FieldTable, path, .required = true, .is_path = true,
             .help =
                 "A CSV table of x, y, z, bx, by, bz or of r, z, br, bz; the field is in tesla"),
    SG_PARAM(FieldTable, unit, .choices = LENGTH_UNITS,
             .help = "The unit of the table's lengths, unless its header gives one"),
    SG_PARAM(FieldTable, step, .value = 5, .min = 0.01, .max = 1e4, .unit = "cm",
             .help = "The least step in x and y of the grid made from a table in r and z"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(FieldTable, geometry, SgGeometry, .help = "The modules that the map must cover"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(FieldTable, field_map, SgFieldMap, .help = "The field"),
    {0},
};

SG_PLUGIN(FieldTable, .name = "field_table", .help = "A field map from a CSV table",
          .params = params, .inputs = inputs, .outputs = outputs, .produce_cpu = produce);
