/* The rules for every file that a job writes, whether by a sink or by the program:
 *
 * - It never replaces what the job reads, under whatever name.
 * - It replaces another file only if the user forces it.
 * - No two outputs share a name.
 * - It appears whole or not at all. */
#ifndef CORE_IO_OUTPUTS_H
#define CORE_IO_OUTPUTS_H

#include "graph/module.h"
#include "partial_file.h"

typedef enum {
    OUTPUT_OF_SINK,
    OUTPUT_RESUMABLE, /* of a sink that decides itself whether to replace a partial file */
    OUTPUT_RESUMED,   /* with --resume: it also decides about a complete file */
    OUTPUT_OF_PROGRAM,
    OUTPUT_RENEWED, /* of the program, which may replace its own earlier file without force */
} OutputKind;

typedef struct {
    PartialFile file;
    OutputKind kind;
    const Module *sink; /* NULL for the program's */
    char *signature;    /* see SgPlugin; may be NULL */
    bool is_device;     /* such as /dev/stdout or a pipe, which the program writes directly */
} Output;

typedef struct {
    bool overwrite;
    GPtrArray *read;    /* the paths of files, and of folders whose files count as read too */
    GHashTable *names;  /* of the outputs and their partial files, with links resolved */
    GPtrArray *claimed; /* Output */
} Outputs;

void outputs_init(Outputs *outputs, bool overwrite);
void outputs_clear(Outputs *outputs);

/* Call this for every path that the job reads, before the first claim. */
void outputs_protect(Outputs *outputs, const char *path);
/* These two apply the rules, and change nothing on the disk. They return NULL if one is broken. */
Output *outputs_claim_for_sink(Outputs *outputs, const char *path, OutputKind kind,
                               const Module *sink, SgError *error);
Output *outputs_claim_for_program(Outputs *outputs, const SgSideOutput *side, SgError *error);
Output *outputs_find(const Outputs *outputs, const char *path);

/* Opens `file.stream`, unless it is open. */
SgStatus output_open(const Outputs *outputs, Output *output, bool keeps_content, SgError *error);
SgStatus outputs_open_for_program(const Outputs *outputs, SgError *error);
/* By the order of the program's claims. NULL if it is not open. */
FILE *outputs_stream_for_program(const Outputs *outputs, uint32_t index);
/* Hands the sinks' buffered bytes to the system. A forked child would write them again. */
SgStatus outputs_flush(const Outputs *outputs, SgError *error);
/* Closes the open files of the program, or else those of the sinks. They get their names if they
 * are `complete`. Returns the first failure. */
SgStatus outputs_close(Outputs *outputs, bool of_program, bool complete, SgError *error);

#endif
