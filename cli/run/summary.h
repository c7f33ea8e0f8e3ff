/* Telling the user about a job: before it, in a table after it, and as JSON. */
#ifndef CLI_SUMMARY_H
#define CLI_SUMMARY_H

#include "cli/common/options.h"

/* The part of a job that was timed. */
typedef struct {
    uint64_t events;
    double seconds;
    GArray *modules;                    /* SgModuleReport, with the totals of that part */
    double latency_median, latency_p99; /* of a batch, in seconds; 0 if not measured */
} Measurement;

void measurement_start(Measurement *measurement, const SgReport *report);
void measurement_stop(Measurement *measurement, const SgReport *report);
void measurement_clear(Measurement *measurement);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Measurement, measurement_clear)

/* What is read, and where the modules run. */
void say_plan(const Options *options, const SgReport *report);
void print_summary(const SgReport *report, const Measurement *measurement);

/* An output that is opened before the work, so that a bad path costs none. `path` may be NULL.
 * These return an exit status. */
int json_open(FILE **file, const char *path);
int json_close(FILE **file, const char *path);
void json_write_report(FILE *file, const Options *options, const SgReport *report,
                       const Measurement *measurement);
/* A timeline in the Trace Event format, to which each batch is added once it is delivered. */
void json_trace_begin(FILE *file);
void json_trace_batch(FILE *file, const SgReport *report, double origin);
void json_trace_end(FILE *file);

#endif
