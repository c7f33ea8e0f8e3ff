/* hits.csv. It is streamed if its events are in order, and otherwise held in memory and sorted. */
#include "plugins/calo_table/calo_table.h"

#include <inttypes.h>

static uint64_t event_of_row(Csv *csv, int column)
{
    return column == CSV_ABSENT ? 0 : (uint64_t)csv_integer(csv, column, 0, INT64_MAX);
}

/* A fault ends the check; it is reported when its row is read. */
static bool is_in_order(const char *path)
{
    g_autoptr(Csv) csv = csv_open(path, HIT_COLUMNS);
    const int column = csv_column(csv, "event");
    for (uint64_t latest = 0; column != CSV_ABSENT && csv_next(csv);) {
        const uint64_t event = event_of_row(csv, column);
        if (event < latest && !csv_error(csv)) {
            return false;
        }
        latest = event;
    }
    return true;
}

static HitRow *row_at(const CaloTable *self, guint index)
{
    return &g_array_index(self->rows, HitRow, index);
}

/* Appends the file's next row. A faulty one is appended too if its event is known, which shows
 * that the event before it is complete. */
static bool read_row(CaloTable *self)
{
    Csv *csv = self->csv;
    if (!csv_next(csv)) {
        return false;
    }
    HitRow row = {.event = event_of_row(csv, self->event_column), .line = csv_line(csv)};
    if (csv_error(csv)) {
        return false;
    }
    const int64_t id = csv_integer(csv, self->cell_column, 0, INT64_MAX);
    row.cell = calo_table_find_cell(self, id);
    if (row.cell == SG_NONE) {
        csv_reject(csv, self->cell_column, "%s has no cell %" PRId64, self->cells_path, id);
    }
    row.energy = csv_float(csv, self->energy_column);
    g_array_append_val(self->rows, row);
    return !csv_error(csv);
}

/* Repeats of a cell are ordered by energy, so that their sum is the same for any order of rows. */
static int compare_rows(const void *left, const void *right)
{
    const HitRow *a = left, *b = right;
    return a->event != b->event ? calo_table_compare(a->event, b->event)
           : a->cell != b->cell ? calo_table_compare(a->cell, b->cell)
                                : (a->energy > b->energy) - (a->energy < b->energy);
}

static SgStatus table_status(const CaloTable *self, SgCall *call)
{
    return csv_error(self->csv) ? sg_fail(call, "%s", csv_error(self->csv)) : SG_OK;
}

SgStatus calo_table_open_hits(CaloTable *self, SgCall *call)
{
    self->rows = g_array_new(FALSE, FALSE, sizeof(HitRow));
    self->csv = csv_open(self->hits_path, HIT_COLUMNS);
    self->event_column = csv_column(self->csv, "event");
    self->cell_column = csv_column(self->csv, "cell");
    self->energy_column = csv_column(self->csv, "energy");
    self->is_in_order = is_in_order(self->hits_path);
    if (!self->is_in_order) {
        while (read_row(self)) {
        }
        g_array_sort(self->rows, compare_rows);
    }
    return table_status(self, call);
}

/* Makes `rows` hold all of the next event that has any, unless the file has a fault in it. */
static void read_ahead(CaloTable *self)
{
    g_array_remove_range(self->rows, 0, self->next_row);
    self->next_row = 0;
    while ((self->rows->len == 0 ||
            row_at(self, self->rows->len - 1)->event == row_at(self, 0)->event) &&
           read_row(self)) {
    }
}

static SgStatus refuse_repeat(const CaloTable *self, SgCall *call, const HitRow *a, const HitRow *b)
{
    return sg_fail(call,
                   "%s, line %" PRIu64 ", column cell: cell %" PRId64 " of event %" PRIu64
                   " is on line %" PRIu64 " too; to add such energies, set input.repeats=add",
                   self->hits_path, MAX(a->line, b->line),
                   g_array_index(self->ids, int64_t, a->cell), a->event, MIN(a->line, b->line));
}

static SgStatus fill_hits(CaloTable *self, SgCall *call, HitRow *rows, guint count)
{
    SgCaloHits *hits = &self->hits;
    if (!sg_resize(call, &hits->rows, count)) {
        return call->status;
    }
    qsort(rows, count, sizeof *rows, compare_rows);
    uint32_t n_hits = 0;
    for (guint i = 0; i < count; i++) {
        if (i == 0 || rows[i].cell != rows[i - 1].cell) {
            hits->cell[n_hits] = rows[i].cell;
            hits->energy[n_hits++] = rows[i].energy;
        } else if (self->repeats == REPEATS_ADD) {
            hits->energy[n_hits - 1] += rows[i].energy;
        } else {
            return refuse_repeat(self, call, &rows[i - 1], &rows[i]);
        }
    }
    return sg_resize(call, &hits->rows, n_hits) ? SG_OK : call->status;
}

SG_METHOD(calo_table_read_event)
{
    CaloTable *self = module;
    if (self->is_in_order) {
        read_ahead(self);
    }
    const guint first = self->next_row, n_rows = self->rows->len;
    if (first == n_rows) {
        return csv_error(self->csv) ? table_status(self, call) : SG_END;
    }
    if (row_at(self, first)->event - self->next_event > (uint64_t)self->max_gap) {
        self->next_event = row_at(self, first)->event;
    }
    call->source_id = self->next_event++;
    while (self->next_row < n_rows && row_at(self, self->next_row)->event == call->source_id) {
        self->next_row++;
    }
    call->progress = self->is_in_order ? csv_progress(self->csv) : (double)self->next_row / n_rows;
    if (self->next_row == n_rows && csv_error(self->csv)) {
        return table_status(self, call);
    }
    return sg_is_bound(self->hits.rows)
               ? fill_hits(self, call, row_at(self, first), self->next_row - first)
               : SG_OK;
}
