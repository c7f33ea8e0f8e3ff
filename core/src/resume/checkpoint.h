/* Keeps a job's record up to date in its output, and continues the output of an earlier job. */
#ifndef CORE_RESUME_CHECKPOINT_H
#define CORE_RESUME_CHECKPOINT_H

#include "io/sinks.h"
#include "record.h"
#include "report.h"

/* What a sink's file says of itself. The files of a job are stored one after the other, so a kill
 * can leave some further than others. The job then resumes where the least advanced one stopped,
 * and the others take no events until it has caught up with them. */
typedef struct {
    SgProvenance provenance;
    char *record_text;
    Record earlier;    /* of the job that it continues, if any */
    bool is_published; /* it is complete and has its name, so it is not opened */
} FileState;

typedef struct {
    Input *input;
    Sinks *sinks;
    Report *report;
    Record record;        /* in a merge, parts_check() fills this and the accounts */
    uint64_t input_times; /* a checksum, from when the record was made */
    bool is_merge;
    bool has_nothing_to_do; /* the outputs are there and complete */
    SgProvenance provenance;
    char *accounts_text;
    uint64_t conditions_checksum;     /* of the latest batch */
    GHashTable *varying;              /* the labels of the conditions that were seen to vary */
    FileState *files;                 /* by sink */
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
