/* Products held in memory, and a source that plays them again, in any order of events. */
#ifndef CLI_DEEP_RECORDING_H
#define CLI_DEEP_RECORDING_H

#include "cli/cli.h"

enum { FROM_INPUT = -1 };

typedef struct {
    SgProduct product; /* all its events so far; it points into the members below */
    int32_t maker;     /* the position of its module, or FROM_INPUT */
    SgSchema schema;
    GArray *row_offsets, *item_offsets; /* uint32_t */
    GString **bytes;                    /* by column */
} Recorded;

typedef struct {
    GPtrArray *products; /* Recorded, in the order of their makers */
    GArray *source_ids;  /* uint64_t, for each event of the input */

    /* The next job reads the products made before this module, for these events. The number after
     * the input's last event stands for an empty event. */
    int32_t first_module;
    GArray *playlist; /* uint32_t */
} Recording;

void recording_init(Recording *recording);
void recording_clear(Recording *recording);

/* Adds the product, without events. */
Recorded *recording_add(Recording *recording, const SgProduct *product, int32_t maker);
void recorded_append(Recorded *recorded, const SgProduct *from, uint32_t event);
/* The product that has this label once all modules before `module` have run, or NULL. */
Recorded *recording_find(const Recording *recording, const char *label, int32_t module);

/* Makes the recording the chain's input. It must outlast the chain's jobs. */
SgStatus recording_connect(Recording *recording, SgChain *chain, SgError *error);

#endif
