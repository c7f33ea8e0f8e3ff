/* Telling the user about a job: before it, in a table after it, and as JSON. */
#ifndef CLI_SUMMARY_H
#define CLI_SUMMARY_H

#include "cli/lib/options.h"

/* The part of a job that was timed. */
typedef struct {
    uint64_t events;
    double seconds;
    GArray *modules;                    /* SgModuleReport, with the totals of that part */
    GArray *paths;                      /* SgPathReport; in a benchmark, likewise */
    double latency_median, latency_p99; /* of a batch, in seconds; 0 if not measured */
} Measurement;

void measurement_start(Measurement *measurement, const SgReport *report);
void measurement_stop(Measurement *measurement, const SgReport *report);
void measurement_clear(Measurement *measurement);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Measurement, measurement_clear)

static inline const void *histogram_column(const SgProduct *histogram, const char *name)
{
    return histogram->columns[sg_schema_find(histogram->schema, name)];
}

/* What is read, and where the modules run. */
void say_plan(const Options *options, const SgReport *report);
void print_summary(const SgReport *report, const Measurement *measurement);

/* The report and then the timeline, as far as the user asked for them, ended by {0}. */
void json_list_outputs(const Options *options, SgSideOutput outputs[3]);
void json_write_report(FILE *file, const Options *options, const SgReport *report,
                       const Measurement *measurement, bool has_ended_well);
/* A timeline in the Trace Event format, to which each batch is added once it is delivered. */
void json_trace_begin(FILE *file);
void json_trace_batch(FILE *file, const SgReport *report, double origin);
void json_trace_end(FILE *file);

#endif
