/* Splits a table into events, by a column whose equal values are adjacent. In a source's read():
 *
 *     if (!csv_events_begin(events)) {
 *         return SG_END;
 *     }
 *     for (; csv_events_has_row(events); csv_events_next_row(events)) {
 *         ... read the row's fields ...
 *     }
 *     return csv_events_end(events, call);
 *
 * A bad field fails just its event, so that a job can skip that and go on. Anything that leaves the
 * events' borders in doubt fails the table. */
#ifndef PLUGINS_IO_LIB_CSV_EVENTS_H
#define PLUGINS_IO_LIB_CSV_EVENTS_H

#include "plugins/io/lib/csv_store.h"

#include <sagitta/plugin.h>

typedef struct {
    Csv *csv;
    int column;      /* CSV_ABSENT if the table is one event */
    uint64_t number; /* of the present event */
    uint32_t row;    /* within it */

    bool has_row; /* the table is at a row that has not been passed */
    char *fault;  /* the event's first */
    /* The events so far: a run of consecutive numbers, which takes no memory, and the others. */
    uint64_t run_start, run_length;
    CsvIndex others;
} CsvEvents;

/* Takes `csv`, whose other columns have been asked for, and moves to its first row. `column` is
 * that of csv_event_column(), or CSV_ABSENT. */
void csv_events_open(CsvEvents *events, Csv *csv, int column);
void csv_events_clear(CsvEvents *events);

bool csv_events_begin(CsvEvents *events);
bool csv_events_has_row(CsvEvents *events);
void csv_events_next_row(CsvEvents *events);
/* Fails the call if the event or the table had a fault. */
SgStatus csv_events_end(CsvEvents *events, SgCall *call);

#endif
