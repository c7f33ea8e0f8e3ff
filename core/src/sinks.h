/* A job's sinks: the writer of its output, and those that the chain names. */
#ifndef CORE_SINKS_H
#define CORE_SINKS_H

#include "graph.h"

typedef struct {
    Module *writer; /* NULL without an output */
    char *path;
    bool overwrite;
    SgProvenance provenance;
    GPtrArray *open; /* Module */
    SgSinkRequest *requests;
} Sinks;

/* Chooses the writer by the output's name, unless the chain's `output` module does. */
SgStatus sinks_init(Sinks *sinks, const Graph *graph, SgCatalogue *catalogue,
                    const SgOptions *options, SgError *error);
/* The report must outlast the sinks. */
SgStatus sinks_open(Sinks *sinks, const Graph *graph, const SgReport *report, SgError *error);
SgStatus sinks_write(Sinks *sinks, const SgBatch *batch, SgError *error);
/* Closes those that are open, and returns the first failure. */
SgStatus sinks_close(Sinks *sinks, bool complete, SgError *error);
void sinks_clear(Sinks *sinks);

#endif
