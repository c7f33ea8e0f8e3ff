/* What run, bench and merge share: a job with its signals, progress bar, report and timeline. */
#ifndef CLI_EXECUTION_H
#define CLI_EXECUTION_H

#include "cli/run/summary.h"

typedef struct {
    const Options *options;
    SgJob *job;
    const SgReport *report;
    Measurement measurement;
    SgError error;                  /* why there are no more batches */
    FILE *report_file, *trace_file; /* the job's */
    double start, last_drawn;
    bool is_terminal;
} Execution;

/* Opens the job and the outputs, and returns an exit status. Clear it either way. */
int execution_open(Execution *execution, const Options *options);
/* The next batch, to be released; NULL at the end, on a failure, or after a signal. */
const SgBatch *execution_next(Execution *execution);
/* Draws the bar if the run is long and standard error is a terminal. `share` < 0 if unknown. */
void execution_show_progress(Execution *execution, double share);
void execution_hide_progress(Execution *execution);
/* Says why the job stopped, if it was early, and returns the exit status. */
int execution_status(const Execution *execution);
/* Prints and writes the measurement, which is stopped, and returns the exit status. */
int execution_finish(Execution *execution);
void execution_clear(Execution *execution);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Execution, execution_clear)

#endif
