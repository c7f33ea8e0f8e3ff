/* Writes the group /conditions, in which each interval has its own rows. Calls need an Hdf5Guard.
 */
#ifndef PLUGINS_IO_EVENT_FILE_WRITER_CONDITIONS_WRITER_H
#define PLUGINS_IO_EVENT_FILE_WRITER_CONDITIONS_WRITER_H

#include "plugins/io/event_file_writer/output_file.h"
#include "plugins/io/event_file_writer/product_writer.h"

typedef struct {
    OutputFile *output;
    const SgSinkRequest *request;
    uint64_t n_intervals, checksum; /* the latter is of the last */
    bool is_changed;                /* since the file was last committed */
    Hdf5Id group;
    ProductWriter *tables; /* open from a further interval until the next commit; else NULL */
} ConditionsWriter;

/* Writes the request's conditions, or finds out where a resumed file stands. */
SgStatus conditions_writer_open(ConditionsWriter *self, SgCall *call, OutputFile *output,
                                const SgSinkRequest *request);
/* Makes the batch's conditions those of the last interval. If the file has no events yet, they
 * replace the ones that it has. */
SgStatus conditions_writer_follow(ConditionsWriter *self, SgCall *call, const SgBatch *batch,
                                  bool has_events);
/* The most bytes that the file grows by in the next function. */
uint64_t conditions_writer_demand(const ConditionsWriter *self);
/* Before each commit. `is_final` if the file is complete. */
bool conditions_writer_flush(ConditionsWriter *self, bool is_final);
/* Follows every open, even a failed one. */
bool conditions_writer_close(ConditionsWriter *self);

#endif
