#include "plugins/io/event_file_writer/events_writer.h"

#include "plugins/io/lib/event_format.h"

#define REASON_CHUNK_ROWS 256

static const SgColumn columns[N_EVENT_COLUMNS] = {
    [EVENT_ID] = {"id", SG_UINT64, .description = "Position in the whole input, from 0"},
    [EVENT_SOURCE_ID] = {"source_id", SG_UINT64, .description = "The input's own number"},
    [EVENT_STATUS] = {"status", SG_UINT8,
                      .description = "0 done; 1 skipped, as it failed; 2 skipped, as too large"},
};

static const SgColumn reason_column = {
    REASONS_DATASET, .description = "One row for each event whose status is not 0, in their order"};

static const SgColumn interval_column = {
    INTERVALS_DATASET, SG_UINT32, .description = "Whose rows of the conditions hold, from 0"};

static bool create_reasons(EventsWriter *self)
{
    g_auto(Hdf5Id) type = hdf5_text_type();
    self->reasons =
        hdf5_create_dataset(self->group, reason_column.name, type, REASON_CHUNK_ROWS, false);
    return event_format_write_column(self->reasons, &reason_column, N_EVENT_COLUMNS);
}

static bool append_reason(EventsWriter *self, const char *reason)
{
    g_auto(Hdf5Id) type = hdf5_text_type();
    g_autofree char *text = g_utf8_make_valid(reason, -1);
    return hdf5_append_rows(self->reasons, type, (const void *)&text, self->n_reasons++, 1);
}

static void init(EventsWriter *self, hid_t group)
{
    *self = (EventsWriter){.group = group};
    for (uint32_t k = 0; k < N_EVENT_COLUMNS; k++) {
        self->columns[k] = (ColumnWriter){self->group, &columns[k], k};
    }
}

static void init_intervals(EventsWriter *self)
{
    self->intervals = (ColumnWriter){self->group, &interval_column, N_EVENT_COLUMNS + 1};
}

bool events_writer_open(EventsWriter *self, hid_t file)
{
    init(self, hdf5_create_group(file, EVENTS_GROUP));
    return create_reasons(self);
}

bool events_writer_reopen(EventsWriter *self, hid_t file)
{
    init(self, H5Gopen2(file, EVENTS_GROUP, H5P_DEFAULT));
    self->reasons = H5Dopen2(self->group, reason_column.name, H5P_DEFAULT);
    g_auto(Hdf5Id) space = H5Dget_space(self->reasons);
    const hssize_t n_reasons = H5Sget_simple_extent_npoints(space);
    self->n_reasons = (uint64_t)n_reasons;
    bool is_open = n_reasons >= 0;
    for (uint32_t k = 0; k < N_EVENT_COLUMNS && is_open; k++) {
        is_open = column_writer_reopen(&self->columns[k]);
    }
    if (is_open && H5Lexists(self->group, INTERVALS_DATASET, H5P_DEFAULT) > 0) {
        init_intervals(self);
        is_open = column_writer_reopen(&self->intervals);
    }
    return is_open;
}

uint64_t events_writer_count(const EventsWriter *self)
{
    const ColumnWriter *statuses = &self->columns[EVENT_STATUS];
    return statuses->n_stored + statuses->n_buffered;
}

static bool append_intervals(EventsWriter *self, uint32_t interval, uint64_t count)
{
    bool is_written = true;
    for (uint64_t event = 0; event < count && is_written; event++) {
        is_written = column_writer_append(&self->intervals, &interval, 1);
    }
    return is_written;
}

bool events_writer_append(EventsWriter *self, const SgBatch *batch, uint32_t interval)
{
    if (interval > 0 && !self->intervals.column) {
        init_intervals(self);
        if (!append_intervals(self, 0, events_writer_count(self))) {
            return false;
        }
    }
    if ((interval > 0 && !append_intervals(self, interval, batch->n_events)) ||
        (batch->skip_reason && !append_reason(self, batch->skip_reason))) {
        return false;
    }
    const uint32_t count = batch->n_events;
    return column_writer_append(&self->columns[EVENT_ID], batch->ids, count) &&
           column_writer_append(&self->columns[EVENT_SOURCE_ID], batch->source_ids, count) &&
           column_writer_append(&self->columns[EVENT_STATUS], batch->statuses, count);
}

uint64_t events_writer_demand(const EventsWriter *self, const SgBatch *batch, uint32_t interval)
{
    /* A reason is its text, which may triple as UTF-8, and some bookkeeping. */
    uint64_t demand = 128 * (uint64_t)batch->n_events;
    demand += batch->skip_reason ? 3 * strlen(batch->skip_reason) : 0;
    for (uint32_t k = 0; k < N_EVENT_COLUMNS; k++) {
        demand += column_writer_demand(&self->columns[k], batch->n_events);
    }
    if (self->intervals.column) {
        demand += column_writer_demand(&self->intervals, batch->n_events);
    } else if (interval > 0) {
        demand += column_writer_demand(&(ColumnWriter){.column = &interval_column},
                                       events_writer_count(self) + batch->n_events);
    }
    return demand;
}

bool events_writer_close(EventsWriter *self, bool is_final)
{
    if (!self->group) {
        return true;
    }
    bool is_stored = hdf5_close(&self->reasons);
    is_stored &= !self->intervals.column || column_writer_close(&self->intervals, is_final);
    for (uint32_t k = 0; k < N_EVENT_COLUMNS; k++) {
        is_stored &= column_writer_close(&self->columns[k], is_final);
    }
    return hdf5_close(&self->group) && is_stored;
}
