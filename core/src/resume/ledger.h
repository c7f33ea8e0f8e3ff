/* Keeps a job's record up to date in its output, and takes up the work of an earlier job. */
#ifndef CORE_RESUME_LEDGER_H
#define CORE_RESUME_LEDGER_H

#include "io/sinks.h"
#include "record.h"
#include "report.h"

typedef struct {
    Input *input;
    Sinks *sinks;
    Report *report;
    Record record; /* in a merge, parts_check() fills it */
    bool is_merge;
    bool is_resumed;
    bool has_nothing_to_do; /* the output is there and complete */
    SgProvenance provenance;
    char *record_text;
    double interval, next_checkpoint; /* in seconds; the latter is on the monotonic clock */
    double longest_interval;
} Ledger;

/* Brings the input to the job's first event, and opens the sinks. */
SgStatus ledger_open(Ledger *ledger, Input *input, Sinks *sinks, Report *report,
                     const SgOptions *options, SgError *error);
/* After the sinks and the report took the batch. */
void ledger_add_batch(Ledger *ledger, const Batch *batch);
SgStatus ledger_checkpoint_if_due(Ledger *ledger, SgError *error);
/* Closes the sinks, if they are open. A job whose input grew or shrank fails to complete. */
SgStatus ledger_close(Ledger *ledger, bool complete, SgError *error);
void ledger_clear(Ledger *ledger);

#endif
