/* `sagitta check --deep`. Each module runs alone, on a recording of its inputs, so whatever goes
 * wrong is its own fault. A first, plain run adds its outputs to the recording, and every further
 * trial must give the same bits. Then the modules run together. */
#ifndef CLI_DEEP_H
#define CLI_DEEP_H

#include "cli/check/deep_recording.h"
#include "cli/lib/options.h"

/* What is being tried. It lies in memory that is shared with the process that reports a crash. */
typedef struct {
    char subject[512];
    const char *trial, *hint; /* literals; NULL outside the trials */
    bool has_finished;
} Progress;

/* For the floats of a module whose bits may vary, as a share of the largest in their column. */
#define DEEP_TOLERANCE 1e-4

typedef struct {
    const Options *options;
    Progress *progress;
    SgCatalogue *catalogue;
    GPtrArray *muted_sinks; /* SgPlugin */
    Recording recording;
    SgChain *chain; /* reads the recording */
    SgJob *job;     /* never runs; its report is the plan */
    const SgReport *plan;
    bool is_simulated; /* the demo stands in for a missing input */
    SgJob *full_plan;  /* if so: the plan for an input that has every product */
} DeepCheck;

/* These return an exit status. */
int deep_check(const Options *options);
/* Records the input, and makes the plan. */
int deep_prepare(DeepCheck *check);
/* Each of the plan's modules in turn, and then all together. */
int deep_try_module(DeepCheck *check, uint32_t position);
int deep_try_chain(DeepCheck *check);
/* Prints what went wrong in the present trial. */
int deep_fault(const Progress *progress, const char *what);

#endif
