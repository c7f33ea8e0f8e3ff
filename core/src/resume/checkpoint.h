/* Keeps a job's record up to date in its output, and continues the output of an earlier job. */
#ifndef CORE_RESUME_CHECKPOINT_H
#define CORE_RESUME_CHECKPOINT_H

#include "io/sinks.h"
#include "record.h"
#include "report.h"

typedef struct {
    Input *input;
    Sinks *sinks;
    Report *report;
    Record record;        /* in a merge, parts_check() fills this and the accounts */
    uint64_t input_times; /* a checksum, from when the record was made */
    bool is_merge;
    bool is_resumed;
    bool has_nothing_to_do; /* the output is there and complete */
    SgProvenance provenance;
    char *record_text, *accounts_text;
    double interval, next_checkpoint; /* in seconds; the latter is on the monotonic clock */
    double longest_interval;
} Checkpoint;

/* Brings the input to the job's first event, and opens the sinks. */
SgStatus checkpoint_open(Checkpoint *checkpoint, Input *input, Sinks *sinks, Report *report,
                         const SgOptions *options, SgError *error);
/* After the sinks and the report took the batch. */
void checkpoint_add_batch(Checkpoint *checkpoint, const Batch *batch);
SgStatus checkpoint_store_if_due(Checkpoint *checkpoint, SgError *error);
/* Closes the sinks, if they are open. A job whose input changed fails to complete. */
SgStatus checkpoint_close(Checkpoint *checkpoint, bool complete, SgError *error);
void checkpoint_clear(Checkpoint *checkpoint);

#endif
