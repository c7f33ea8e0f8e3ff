/* Writes the group /events. Calls need an Hdf5Guard. */
#ifndef PLUGINS_IO_EVENT_FILE_WRITER_EVENTS_WRITER_H
#define PLUGINS_IO_EVENT_FILE_WRITER_EVENTS_WRITER_H

#include "plugins/io/event_file_writer/column_writer.h"

enum { EVENT_ID, EVENT_SOURCE_ID, EVENT_STATUS, N_EVENT_COLUMNS };

typedef struct {
    Hdf5Id group;
    ColumnWriter columns[N_EVENT_COLUMNS];
    Hdf5Id reasons;
    uint64_t n_reasons;
    ColumnWriter intervals; /* has a column only in a file with several */
} EventsWriter;

bool events_writer_open(EventsWriter *self, hid_t file);
/* Instead: continues the group that the file has. */
bool events_writer_reopen(EventsWriter *self, hid_t file);
uint64_t events_writer_count(const EventsWriter *self);
bool events_writer_append(EventsWriter *self, const SgBatch *batch, uint32_t interval);
/* Like column_writer_demand(). */
uint64_t events_writer_demand(const EventsWriter *self, const SgBatch *batch, uint32_t interval);
/* Follows every open, even a failed one. */
bool events_writer_close(EventsWriter *self, bool is_final);

#endif
