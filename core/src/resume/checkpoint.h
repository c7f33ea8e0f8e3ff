/* Keeps a job's record up to date in its output. */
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

static inline bool file_is_continued(const FileState *file)
{
    return file->earlier.tallies != NULL;
}

/* The position in the input before which a file has all its events. */
static inline uint64_t file_reach(const FileState *file)
{
    return file->earlier.is_complete ? UINT64_MAX : file->earlier.place.position;
}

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

static inline FileState *checkpoint_file(const Checkpoint *checkpoint, const Sink *sink)
{
    return &checkpoint->files[sink - checkpoint->sinks->all];
}

/* Makes the record of a job that has no events yet. */
SgStatus checkpoint_init(Checkpoint *checkpoint, Input *input, Sinks *sinks, Report *report,
                         const SgOptions *options, SgError *error);
/* A shard takes a checksum of every byte, so that `merge` can tell if the parts' inputs differ.
 * `earlier`, which may be NULL, can save reading them again. */
SgStatus checkpoint_sum_whole_input(Checkpoint *checkpoint, const Record *earlier, SgError *error);
/* The job's record as the sink's file has it. It borrows all that it points to. */
Record checkpoint_record_for(const Checkpoint *checkpoint, const Sink *sink);
/* Opens the sinks, once the input is at the job's first event. */
SgStatus checkpoint_open(Checkpoint *checkpoint, const SgOptions *options, SgError *error);
/* After the sinks and the report took the batch. */
void checkpoint_add_batch(Checkpoint *checkpoint, const Batch *batch);
SgStatus checkpoint_store_if_due(Checkpoint *checkpoint, SgError *error);
/* Closes the sinks, if they are open. A job whose input changed fails to complete. */
SgStatus checkpoint_close(Checkpoint *checkpoint, bool complete, SgError *error);
void checkpoint_clear(Checkpoint *checkpoint);

#endif
