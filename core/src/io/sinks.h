/* A job's sinks: a writer for each stream, and those that the chain names. */
#ifndef CORE_IO_SINKS_H
#define CORE_IO_SINKS_H

#include "input.h"
#include "outputs.h"

typedef struct {
    Module *module;
    char *path;   /* NULL for one that the chain names */
    guint stream; /* in the menu */
    SgSinkRequest request;
    bool is_open;
} Sink;

typedef struct {
    /* The chain's own, then the streams' writers, and last that of the output itself. So once the
     * output has its name, the streams have theirs. */
    Sink *all;
    guint count, first_writer;
    bool may_exist; /* a writer's complete file may be there, and then stays as it is */
    Outputs *outputs;
    const char *working_folder;
    const Intervals *intervals;
} Sinks;

/* Chooses the writer by the output's name, unless the chain's `output` module does. */
SgStatus sinks_init(Sinks *sinks, Outputs *outputs, const Input *input, const char *output,
                    bool may_exist, SgError *error);
/* That of the output itself; NULL without an output. */
Module *sinks_writer(const Sinks *sinks);
bool sinks_can_resume(const Sinks *sinks);
bool sinks_are_open(const Sinks *sinks);
/* A writer's recall(). The provenance is to be freed, and NULL if there is no such output. */
SgStatus sink_recall(Sinks *sinks, Sink *writer, bool complete, SgProvenance **provenance,
                     SgError *error);
/* For a writer that will not be opened: lets go of the unfinished file that recall() looked at. */
void sink_forget(Sinks *sinks, const Sink *writer);
/* The report and the provenance must last until the sink is closed. */
SgStatus sink_open(Sinks *sinks, Sink *sink, const SgReport *report, const SgProvenance *provenance,
                   bool resume, SgError *error);
SgStatus sink_checkpoint(Sink *writer, SgError *error);
SgStatus sinks_write(Sinks *sinks, const SgBatch *whole, SgError *error);
/* Closes those that are open, and returns the first failure. */
SgStatus sinks_close(Sinks *sinks, bool complete, SgError *error);
/* They must be closed. */
void sinks_clear(Sinks *sinks);

#endif
