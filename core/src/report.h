/* The public report of a job: its plan, and its totals. */
#ifndef CORE_REPORT_H
#define CORE_REPORT_H

#include "run/batch.h"

typedef struct {
    SgReport public;
    const Graph *graph;
    GPtrArray *memory;
    SgModuleReport *event_modules; /* by position */
    GArray *tallies;               /* Tally */
    SgPathReport *paths;
    SgStreamReport *streams; /* by the menu's index; the first is not listed */
    GPtrArray *totals;       /* uint64_t: the counts of tallies, paths, streams and joins */
    GPtrArray *histograms;   /* Histogram, in the order of their modules */
} Report;

/* Describes a graph that is placed and prepared.  */
void report_init(Report *report, const Input *input, const Module *writer, bool prefers_gpu);
/* Starts from the totals and the histograms of earlier jobs. */
void report_resume(Report *report, uint64_t events, uint64_t kept, uint64_t skipped,
                   const GArray *totals, const GPtrArray *histograms);
/* For a merge, whose histograms come from no module. */
void report_take_histograms(Report *report, GPtrArray *histograms);
void report_add_batch(Report *report, Batch *batch);
void report_clear(Report *report);

#endif
