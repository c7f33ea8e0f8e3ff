/* hits.csv. It is streamed if its events are in order, and otherwise held in memory and sorted. */
#include "plugins/io/calo_table/calo_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* With more bad events than this, an unsorted table is refused as a whole. */
#define MAX_FAULTS 1000

#define USUAL_LONGEST_GAP 1000

/* GeV. No beam has more, so a cell with more is in MeV or in ADC counts. */
#define USUAL_MAX_ENERGY 7000.0f

/* The distinct event numbers of a table, met in rising order. */
typedef struct {
    uint64_t first, last, count;
} Numbering;

static void add_number(Numbering *numbering, uint64_t event)
{
    numbering->first = numbering->count == 0 ? event : numbering->first;
    numbering->count += numbering->count == 0 || event != numbering->last;
    numbering->last = event;
}

/* Whether the table numbers its events from 0, so that a missing number is an empty event. A
 * detector's own numbers are either sparse or without gaps. */
static bool counts_from_zero(Numbering numbering)
{
    const bool has_gaps = numbering.last - numbering.first >= numbering.count;
    return has_gaps && numbering.first <= 1 && numbering.last / 2 < numbering.count;
}

static uint64_t event_of_row(Csv *csv, int column)
{
    return column == CSV_ABSENT ? 0 : csv_unsigned(csv, column);
}

/* A fault ends the check; it is reported when its row is read. */
static bool is_in_order(const char *path, Numbering *numbering)
{
    g_autoptr(Csv) csv = csv_open(path, HIT_COLUMNS);
    const int column = csv_event_column(csv);
    while (column != CSV_ABSENT && csv_next(csv)) {
        const uint64_t event = event_of_row(csv, column);
        if (csv_error(csv)) {
            break;
        }
        if (event < numbering->last) {
            return false;
        }
        add_number(numbering, event);
    }
    return true;
}

static HitRow *row_at(const CaloTable *self, uint32_t index)
{
    return (HitRow *)self->rows.items + index;
}

static HitFault *find_fault(const CaloTable *self, uint64_t event)
{
    for (guint k = 0; k < self->faults->len; k++) {
        if (g_array_index(self->faults, HitFault, k).event == event) {
            return &g_array_index(self->faults, HitFault, k);
        }
    }
    return NULL;
}

static void clear_fault(void *fault)
{
    g_free(((HitFault *)fault)->message);
}

/* Puts the present row's error aside until its event is due. */
static void defer_error(CaloTable *self, uint64_t event)
{
    const bool is_first = !find_fault(self, event);
    if (is_first && self->faults->len == MAX_FAULTS) {
        return;
    }
    HitFault fault = {event, csv_take_row_error(self->csv)};
    if (is_first && fault.message) {
        g_array_append_val(self->faults, fault);
    } else {
        clear_fault(&fault);
    }
}

/* Appends the file's next row, if its event is known. */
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
    const uint64_t id = csv_bits(csv, self->cell_column);
    row.cell = csv_index_find(&self->cell_rows, id);
    if (row.cell == CSV_NO_ROW) {
        csv_reject(csv, self->cell_column, "%s has no cell %" PRIu64, self->cells_path, id);
    }
    row.energy = csv_float(csv, self->energy_column);
    if (row.energy > USUAL_MAX_ENERGY && !csv_has_unit(csv, self->energy_column)) {
        csv_reject(csv, self->energy_column,
                   "%g GeV is more than a beam has; give the unit in the header, as "
                   "\"energy (MeV)\" or \"energy (GeV)\"",
                   (double)row.energy);
    }
    if (csv_error(csv)) {
        defer_error(self, row.event);
    }
    if (self->is_in_order) {
        /* One more row shows that the event is complete. */
        const bool is_same = self->rows.count == 0 || row_at(self, 0)->event == row.event;
        csv_check_count(csv, self->rows.count + is_same, CSV_MAX_EVENT_ROWS, "rows in an event");
    }
    return csv_list_append(&self->rows, csv, &row, sizeof row, CSV_MAX_TABLE_ROWS,
                           "rows in a table that is not sorted by event") &&
           !csv_error(csv);
}

/* Repeats of a cell are ordered by energy, so that their sum is the same for any order of rows. */
static int compare_rows(const void *left, const void *right)
{
    const HitRow *a = left, *b = right;
    return a->event != b->event ? CSV_COMPARE(a->event, b->event)
           : a->cell != b->cell ? CSV_COMPARE(a->cell, b->cell)
                                : CSV_COMPARE(a->energy, b->energy);
}

SgStatus calo_table_open_hits(CaloTable *self, SgCall *call)
{
    self->faults = g_array_new(FALSE, FALSE, sizeof(HitFault));
    g_array_set_clear_func(self->faults, clear_fault);
    self->csv = csv_open(self->hits_path, HIT_COLUMNS);
    self->event_column = csv_event_column(self->csv);
    self->cell_column = csv_column(self->csv, "cell");
    self->energy_column = csv_column(self->csv, "energy", "GeV");
    Numbering numbering = {0};
    self->is_in_order = is_in_order(self->hits_path, &numbering);
    if (!self->is_in_order) {
        while (read_row(self)) {
        }
        csv_list_sort(&self->rows, sizeof(HitRow), compare_rows);
        numbering = (Numbering){0};
        for (uint32_t row = 0; row < self->rows.count; row++) {
            add_number(&numbering, row_at(self, row)->event);
        }
    }
    self->longest_gap = self->max_gap >= 0            ? (uint64_t)self->max_gap
                        : counts_from_zero(numbering) ? USUAL_LONGEST_GAP
                                                      : 0;
    return csv_status(self->csv, call);
}

/* Makes `rows` hold all of the next event that has any, unless the file has a fault in it. */
static void read_ahead(CaloTable *self)
{
    if (self->next_row > 0) {
        self->rows.count -= self->next_row;
        memmove(row_at(self, 0), row_at(self, self->next_row), self->rows.count * sizeof(HitRow));
    }
    self->next_row = 0;
    while ((self->rows.count == 0 ||
            row_at(self, self->rows.count - 1)->event == row_at(self, 0)->event) &&
           read_row(self)) {
    }
}

static SgStatus refuse_repeat(const CaloTable *self, SgCall *call, const HitRow *a, const HitRow *b)
{
    return sg_fail(call,
                   "%s, line %" PRIu64 ", column cell: cell %" PRIu64 " of event %" PRIu64
                   " is on line %" PRIu64 " too; to add such energies, set input.repeats=add",
                   self->hits_path, MAX(a->line, b->line),
                   ((const uint64_t *)self->ids.items)[a->cell], a->event, MIN(a->line, b->line));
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

/* A failure here loses only this event: the table is already at the next. */
static SgStatus deliver(CaloTable *self, SgCall *call, HitRow *rows, guint count)
{
    const HitFault *fault = find_fault(self, call->source_id);
    if (sg_is_bound(self->hits.rows)) {
        const SgStatus status =
            fault ? sg_fail(call, "%s", fault->message) : fill_hits(self, call, rows, count);
        call->event_status = status == SG_OK              ? SG_EVENT_OK
                             : status == SG_OUT_OF_MEMORY ? SG_EVENT_TOO_LARGE
                                                          : SG_EVENT_FAILED;
    }
    if (fault) {
        g_array_remove_index_fast(self->faults, (guint)(fault - (HitFault *)self->faults->data));
    }
    return call->status;
}

SG_METHOD(calo_table_read_event)
{
    CaloTable *self = module;
    if (self->is_in_order) {
        read_ahead(self);
    }
    const guint first = self->next_row, n_rows = self->rows.count;
    if (first == n_rows) {
        return csv_error(self->csv) ? csv_status(self->csv, call) : SG_END;
    }
    if (row_at(self, first)->event - self->next_event > self->longest_gap) {
        self->next_event = row_at(self, first)->event;
    }
    call->source_id = self->next_event++;
    while (self->next_row < n_rows && row_at(self, self->next_row)->event == call->source_id) {
        self->next_row++;
    }
    call->progress = self->is_in_order ? csv_progress(self->csv) : (double)self->next_row / n_rows;
    if (self->next_row == n_rows && csv_error(self->csv)) {
        return csv_status(self->csv, call);
    }
    return deliver(self, call, row_at(self, first), self->next_row - first);
}
