#include "plugins/io/lib/csv_events.h"

#include <inttypes.h>

void csv_events_open(CsvEvents *events, Csv *csv, int column)
{
    *events = (CsvEvents){.csv = csv, .column = column, .has_row = csv_next(csv)};
}

void csv_events_clear(CsvEvents *events)
{
    csv_close(events->csv);
    g_free(events->fault);
    csv_index_clear(&events->others);
    *events = (CsvEvents){0};
}

static uint64_t number_of_row(const CsvEvents *events)
{
    return events->column == CSV_ABSENT ? 0 : csv_unsigned(events->csv, events->column);
}

/* False if the number was met before. */
static bool note_number(CsvEvents *events, uint64_t number)
{
    if (events->run_length == 0) {
        events->run_start = number;
    }
    const uint64_t since_start = number - events->run_start;
    if (since_start == events->run_length && events->others.count == 0) {
        events->run_length++;
        return true;
    }
    return since_start >= events->run_length &&
           csv_index_add(&events->others, events->csv, number, 0) == CSV_NO_ROW;
}

bool csv_events_begin(CsvEvents *events)
{
    const bool is_only_event = events->column == CSV_ABSENT && events->run_length == 0;
    if (!events->has_row && !is_only_event && !csv_error(events->csv)) {
        return false;
    }
    events->number = number_of_row(events);
    events->row = 0;
    if (!note_number(events, events->number)) {
        csv_fail(events->csv, events->column,
                 "event %" PRIu64 " began earlier; sort the table by event", events->number);
    }
    return true;
}

bool csv_events_has_row(CsvEvents *events)
{
    return events->has_row && number_of_row(events) == events->number && !csv_error(events->csv) &&
           csv_check_count(events->csv, events->row + 1, CSV_MAX_EVENT_ROWS, "rows in an event");
}

void csv_events_next_row(CsvEvents *events)
{
    char *fault = csv_take_row_error(events->csv);
    if (events->fault) {
        g_free(fault);
    } else {
        events->fault = fault;
    }
    events->row++;
    events->has_row = csv_next(events->csv);
}

SgStatus csv_events_end(CsvEvents *events, SgCall *call)
{
    g_autofree char *fault = g_steal_pointer(&events->fault);
    if (events->column != CSV_ABSENT) {
        call->source_id = events->number;
    }
    if (csv_error(events->csv)) {
        return csv_status(events->csv, call);
    }
    if (call->status == SG_OUT_OF_MEMORY) {
        call->event_status = SG_EVENT_TOO_LARGE;
    } else if (fault) {
        call->event_status = SG_EVENT_FAILED;
        sg_fail(call, "%s", fault);
    }
    return call->status;
}
