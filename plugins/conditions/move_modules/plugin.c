#include "kernels/maths.h"
#include "plugins/io/lib/csv.h"

#include <sagitta/schemas/geometry.h>

#include <inttypes.h>
#include <math.h>

typedef struct {
    const char *table;
    float scale;
    SgGeometryIn geometry;
    SgGeometry moved;
} MoveModules;

typedef struct {
    int module, shift[3], turn[3], off;
} Columns;

/* Rodrigues' formula. `turn` is the axis, and its length the angle. */
static void rotate(const float turn[3], float *x, float *y, float *z)
{
    const float angle = sqrtf(turn[0] * turn[0] + turn[1] * turn[1] + turn[2] * turn[2]);
    if (angle == 0) {
        return;
    }
    const float a = turn[0] / angle, b = turn[1] / angle, c = turn[2] / angle;
    const SgSinCos half = sg_sincosf(0.5f * angle);
    const float sine = 2 * half.sin * half.cos, versine = 2 * half.sin * half.sin;
    const float across[3] = {b * *z - c * *y, c * *x - a * *z, a * *y - b * *x};
    *x += sine * across[0] + versine * (b * across[2] - c * across[1]);
    *y += sine * across[1] + versine * (c * across[0] - a * across[2]);
    *z += sine * across[2] + versine * (a * across[1] - b * across[0]);
}

static void copy_geometry(const SgGeometryIn *from, SgGeometry *to)
{
    for (uint32_t c = 0; c < SgGeometry_schema.n_columns; c++) {
        const SgColumn *column = &SgGeometry_schema.columns[c];
        const void *values = G_STRUCT_MEMBER(const void *, from, column->offset);
        void *copy = G_STRUCT_MEMBER(void *, to, column->offset);
        const size_t size = from->rows.count * sg_type_size(column->type);
        if (values) {
            memcpy(copy, values, size);
        } else {
            memset(copy, 0, size);
        }
    }
}

/* An empty field is 0. */
static float read_amount(const MoveModules *self, Csv *csv, int column, float limit)
{
    const float amount = csv_is_blank(csv, column) ? 0 : self->scale * csv_float(csv, column);
    if (fabsf(amount) > limit) {
        csv_fail(csv, column, "%g is more than %g; give the unit in the header, as in dx [um]",
                 (double)amount, (double)limit);
    }
    return amount;
}

static void move_module(MoveModules *self, Csv *csv, const Columns *columns, uint32_t m)
{
    const float most_shift = 100, most_turn = 3.1416f; /* cm, rad */
    SgGeometry *g = &self->moved;
    float *const centre[] = {g->x, g->y, g->z};
    float turn[3];
    for (int axis = 0; axis < 3; axis++) {
        const float shift = read_amount(self, csv, columns->shift[axis], most_shift);
        centre[axis][m] += shift;
        turn[axis] = read_amount(self, csv, columns->turn[axis], most_turn);
    }
    rotate(turn, &g->u_x[m], &g->u_y[m], &g->u_z[m]);
    rotate(turn, &g->v_x[m], &g->v_y[m], &g->v_z[m]);
    if (!csv_is_blank(csv, columns->off)) {
        g->is_off[m] = (uint8_t)csv_integer(csv, columns->off, 0, 1);
    }
}

static Columns find_columns(Csv *csv)
{
    const Columns columns = {
        csv_column(csv, "module"),
        {csv_column(csv, "dx", "cm"), csv_column(csv, "dy", "cm"), csv_column(csv, "dz", "cm")},
        {csv_column(csv, "rx", "rad"), csv_column(csv, "ry", "rad"), csv_column(csv, "rz", "rad")},
        csv_column(csv, "off", .also = "isoff", .like = "dead|disabled|masked|on|active"),
    };
    csv_ignore(csv, "(comment|note|remark|reason|description)s?|name|label|layer|(det)?id");
    csv_expect_no_others(csv);
    bool has_any = columns.off != CSV_ABSENT;
    for (int axis = 0; axis < 3; axis++) {
        has_any |= columns.shift[axis] != CSV_ABSENT || columns.turn[axis] != CSV_ABSENT;
    }
    if (!has_any) {
        csv_fail(csv, CSV_ABSENT, "the header has none of dx, dy, dz, rx, ry, rz and off");
    }
    return columns;
}

static SgStatus produce(void *module, SgCall *call)
{
    MoveModules *self = module;
    const uint32_t n_modules = self->geometry.rows.count;
    uint64_t *lines = SG_SCRATCH(call, uint64_t, n_modules);
    if (!lines || !sg_resize(call, &self->moved.rows, n_modules)) {
        return call->status;
    }
    memset(lines, 0, n_modules * sizeof *lines);
    copy_geometry(&self->geometry, &self->moved);
    if (!*self->table) {
        return SG_OK;
    }
    g_autoptr(Csv) csv = csv_open(self->table, SG_NAMES("module"));
    const Columns columns = find_columns(csv);
    while (csv_next(csv)) {
        const uint32_t m = (uint32_t)csv_integer(csv, columns.module, 0, (int64_t)n_modules - 1);
        if (csv_error(csv)) {
            break;
        }
        if (lines[m]) {
            csv_fail(csv, columns.module, "module %u is on line %" PRIu64 " too", m, lines[m]);
        }
        lines[m] = csv_line(csv);
        move_module(self, csv, &columns, m);
    }
    return csv_error(csv) ? sg_fail_param(call, "table", -1, "%s", csv_error(csv)) : SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(MoveModules, table, .is_path = true,
             .help = "A CSV table with the column module, and any of dx, dy, dz, rx, ry, rz and "
                     "off; without one, nothing changes"),
    SG_PARAM(MoveModules, scale, .value = 1, .min = -1e6, .max = 1e6,
             .help = "A factor on every shift and angle"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(MoveModules, geometry, SgGeometry, .optional_columns = SG_NAMES("is_off"),
             .help = "The modules as they were; the input's, if this module has that label"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(MoveModules, moved, SgGeometry, .columns = SG_NAMES("is_off"),
              .help = "The same modules, in their new places"),
    {0},
};

SG_PLUGIN(MoveModules, .name = "move_modules",
          .help = "Moves, turns or switches off a tracker's modules, from a table",
          .params = params, .inputs = inputs, .outputs = outputs, .produce_cpu = produce);
