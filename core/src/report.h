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
} Report;

/* Describes a graph that is placed and prepared. `source` may be NULL. */
void report_init(Report *report, const Graph *graph, const Source *source, const Module *writer,
                 bool prefers_gpu);
/* Starts from the totals of earlier jobs, with a sum for each tally. */
void report_resume(Report *report, uint64_t events, uint64_t kept, uint64_t skipped,
                   const uint64_t *sums);
void report_add_batch(Report *report, const Batch *batch);
void report_clear(Report *report);

#endif
