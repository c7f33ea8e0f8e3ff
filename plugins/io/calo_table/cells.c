/* cells.csv. Cells are put in the order of their ids, so the order of the file changes nothing. */
#include "plugins/io/calo_table/calo_table.h"

#include <inttypes.h>

enum { N_SLOTS = 8, MAX_CELLS = 20000000 };

#define NO_CELL UINT64_MAX /* written as -1 */

typedef struct {
    int cell, subdetector, depth, position[3], threshold, seed_threshold, slots[N_SLOTS];
} Columns;

typedef struct {
    uint64_t id, line;
    uint32_t subdetector, depth;
    float position[3], threshold, seed_threshold;
    uint64_t slots[N_SLOTS]; /* ids, or NO_CELL */
} CellRow;

#define LIKE_NEIGHBOUR                                                                             \
    "(neighbou?rs?|neigh|nei|nbr?s?|ngb|nn|adj|adjacent|side|corner)(cell|id)*[0-9]*(cell|id)*|n[" \
    "0-9]+|"                                                                                       \
    ".*(left|right|above|below|north|south|east|west)|up|down|neighbou?r[a-z]+|[a-z]{2,}neighbou?" \
    "r[0-9]*"

static Columns find_columns(const CaloTable *self, Csv *csv)
{
    static const char *const axis_names[] = {"x", "y", "z"};
    static const char *const slot_names[] = {"n0", "n1", "n2", "n3", "n4", "n5", "n6", "n7"};
    Columns columns = {
        .cell = csv_column(csv, "cell"),
        .subdetector = csv_column(csv, "subdetector",
                                  .like = "subd.*|det|detector|sub?system|system|partition"),
        .depth = csv_column(csv, "depth", .like = "i?(layer|segment|sampling)(id)?"),
        .threshold =
            csv_column(csv, "threshold", "GeV",
                       .like = "(hit|cell|noise|e|energy)?(thr|thres|thresh|cut)|emin|minenergy"),
        .seed_threshold = csv_column(csv, "seed_threshold", "GeV", .like = ".*seed.*"),
    };
    for (int axis = 0; axis < 3; axis++) {
        columns.position[axis] = csv_column(csv, axis_names[axis], LENGTH_UNITS[self->length_unit]);
    }
    for (int slot = 0; slot < N_SLOTS; slot++) {
        columns.slots[slot] = csv_column(csv, slot_names[slot], .like = LIKE_NEIGHBOUR);
    }
    const int extra = csv_column(csv, "n8", .like = "n[0-9]+");
    if (extra != CSV_ABSENT) {
        csv_reject(csv, extra, "neighbours are n0 to n3 at the sides, and n4 to n7 at the corners");
    }
    return columns;
}

static float read_coordinate(const CaloTable *self, Csv *csv, int column)
{
    static const double units_per_cm[] = {1, 10, 0.01};
    const double cm = csv_double(csv, column) / units_per_cm[self->length_unit];
    if (fabs(cm) > (double)self->max_distance) {
        csv_reject(csv, column,
                   "%g cm is beyond input.max_distance, %g cm; for a table in mm, set "
                   "input.length_unit=mm",
                   cm, (double)self->max_distance);
        return 0.0f;
    }
    return (float)cm;
}

static float read_threshold(Csv *csv, int column, bool may_be_zero)
{
    if (csv_is_blank(csv, column)) {
        return SG_CALO_DEFAULT_THRESHOLD;
    }
    const float threshold = csv_float(csv, column);
    if (threshold < 0.0f || (threshold == 0.0f && !may_be_zero)) {
        csv_reject(csv, column, "%g GeV is not positive; leave it empty for the chain's default",
                   (double)threshold);
    }
    return threshold;
}

/* 1 in a table without the column. */
static uint32_t read_part(Csv *csv, int column)
{
    return column == CSV_ABSENT ? 1 : (uint32_t)csv_integer(csv, column, 0, INT32_MAX);
}

static CellRow read_row(const CaloTable *self, Csv *csv, const Columns *columns)
{
    CellRow row = {.line = csv_line(csv), .id = csv_bits(csv, columns->cell)};
    if (row.id == NO_CELL) {
        csv_reject(csv, columns->cell, "this id is -1, which stands for no cell");
    }
    row.subdetector = read_part(csv, columns->subdetector);
    row.depth = read_part(csv, columns->depth);
    for (int axis = 0; axis < 3; axis++) {
        row.position[axis] = read_coordinate(self, csv, columns->position[axis]);
    }
    row.threshold = read_threshold(csv, columns->threshold, false);
    row.seed_threshold = read_threshold(csv, columns->seed_threshold, true);
    for (int slot = 0; slot < N_SLOTS; slot++) {
        const int column = columns->slots[slot];
        row.slots[slot] = csv_is_blank(csv, column) ? NO_CELL : csv_bits(csv, column);
    }
    return row;
}

static int compare_rows(const void *left, const void *right)
{
    const CellRow *a = left, *b = right;
    return a->id != b->id ? CSV_COMPARE(a->id, b->id) : CSV_COMPARE(a->line, b->line);
}

static SgStatus add_neighbours(CaloTable *self, SgCall *call, uint32_t cell, const CellRow *row)
{
    SgCaloCells *cells = &self->cells;
    cells->n_sides[cell] = cells->n_neighbours[cell] = 0;
    for (uint32_t slot = 0; slot < N_SLOTS; slot++) {
        if (row->slots[slot] == NO_CELL) {
            continue;
        }
        const uint32_t neighbour = csv_index_find(&self->cell_rows, row->slots[slot]);
        if (neighbour == CSV_NO_ROW) {
            return sg_fail(call,
                           "%s, line %" PRIu64 ", column n%u: the table has no cell %" PRIu64
                           "; write -1 for no neighbour",
                           self->cells_path, row->line, slot, row->slots[slot]);
        }
        const uint32_t item = cells->items.count;
        if (!sg_resize(call, &cells->items, (uint64_t)item + 1)) {
            return call->status;
        }
        cells->neighbours[item] = neighbour;
        cells->n_neighbours[cell]++;
        cells->n_sides[cell] += slot < SG_CALO_MAX_SIDES;
    }
    return SG_OK;
}

static SgStatus fill_cells(CaloTable *self, SgCall *call, const CellRow *rows, uint32_t count)
{
    SgCaloCells *cells = &self->cells;
    if (!sg_resize(call, &cells->rows, count)) {
        return call->status;
    }
    for (uint32_t cell = 0; cell < count; cell++) {
        const CellRow *row = &rows[cell];
        if (cell > 0 && row->id == row[-1].id) {
            return sg_fail(call,
                           "%s, line %" PRIu64 ", column cell: cell %" PRIu64 " is on line %" PRIu64
                           " too",
                           self->cells_path, row->line, row->id, row[-1].line);
        }
        cells->id[cell] = (int64_t)row->id;
        cells->subdetector[cell] = row->subdetector;
        cells->depth[cell] = row->depth;
        cells->x[cell] = row->position[0];
        cells->y[cell] = row->position[1];
        cells->z[cell] = row->position[2];
        cells->threshold[cell] = row->threshold;
        cells->seed_threshold[cell] = row->seed_threshold;
    }
    SgStatus status = SG_OK;
    for (uint32_t cell = 0; status == SG_OK && cell < count; cell++) {
        status = add_neighbours(self, call, cell, &rows[cell]);
    }
    return status;
}

SgStatus calo_table_read_cells(CaloTable *self, SgCall *call)
{
    g_auto(CsvList) list = {0};
    g_autoptr(Csv) csv = csv_open(self->cells_path, CELL_COLUMNS);
    const Columns columns = find_columns(self, csv);
    while (csv_next(csv)) {
        const CellRow row = read_row(self, csv, &columns);
        csv_list_append(&list, csv, &row, sizeof row, MAX_CELLS, "cells");
    }
    if (!csv_error(csv)) {
        csv_list_sort(&list, sizeof(CellRow), compare_rows);
    }
    const CellRow *rows = list.items;
    for (uint32_t cell = 0; cell < list.count && !csv_error(csv); cell++) {
        csv_list_append(&self->ids, csv, &rows[cell].id, sizeof(uint64_t), MAX_CELLS, "cells");
        csv_index_add(&self->cell_rows, csv, rows[cell].id, cell);
    }
    if (csv_status(csv, call) != SG_OK || fill_cells(self, call, rows, list.count) != SG_OK) {
        return call->status;
    }
    if (!csv_has_unit(csv, columns.position[0]) && sg_calo_seems_in_metres(&self->cells_read)) {
        return sg_fail(
            call,
            "%s: all cells are within %.3g cm of the origin, so the table seems to be in "
            "metres; give the unit in the header, as \"x (m)\" or \"x (cm)\", and likewise for y "
            "and z",
            self->cells_path, (double)sg_calo_reach(&self->cells_read));
    }
    return SG_OK;
}
