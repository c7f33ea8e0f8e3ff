/* A job's sinks: the writer of its output, and those that the chain names. */
#ifndef CORE_IO_SINKS_H
#define CORE_IO_SINKS_H

#include "input.h"
#include "outputs.h"

typedef struct {
    Module *writer; /* NULL without an output */
    char *path;
    Outputs *outputs;
    const char *working_folder;
    GPtrArray *open; /* Module */
    SgSinkRequest *requests;
} Sinks;

/* Chooses the writer by the output's name, unless the chain's `output` module does. */
SgStatus sinks_init(Sinks *sinks, Outputs *outputs, const Input *input, const SgOptions *options,
                    SgError *error);
bool sinks_can_resume(const Sinks *sinks);
/* The writer's recall(). The provenance is to be freed, and NULL if there is no such output. */
SgStatus sinks_recall(Sinks *sinks, bool complete, SgProvenance **provenance, SgError *error);
/* The report and the provenance must last until the sinks are closed. */
SgStatus sinks_open(Sinks *sinks, const Graph *graph, const SgReport *report,
                    const SgProvenance *provenance, bool resume, SgError *error);
SgStatus sinks_checkpoint(Sinks *sinks, SgError *error);
SgStatus sinks_write(Sinks *sinks, const SgBatch *batch, SgError *error);
/* Closes those that are open, and returns the first failure. */
SgStatus sinks_close(Sinks *sinks, bool complete, SgError *error);
/* They must be closed. */
void sinks_clear(Sinks *sinks);

#endif
