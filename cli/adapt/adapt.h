/* `sagitta adapt`: the plugin `survey` measures a detector, and this writes the chain down. */
#ifndef CLI_ADAPT_H
#define CLI_ADAPT_H

#include "cli/cli.h"

/* One round of seeding and building, on the hits that earlier ones left. */
typedef struct {
    const char *suffix; /* of its modules' labels */
    const char *purpose;
    /* Settings of these plugins, in chain syntax. A pass has one of the first two: it is seeded by
     * doublets whose cuts come from a survey, or by triplets, which need none. */
    const char *survey, *triplets, *building;
} AdaptPass;

enum { N_ADAPT_PASSES = 4 };
extern const AdaptPass adapt_passes[N_ADAPT_PASSES];

/* The detector and its field, as pieces of chain text. */
typedef struct {
    char *input;      /* settings of the module `input` */
    char *fields;     /* whole modules */
    const char *name; /* of the chain file, for its examples */
} AdaptSetup;

/* A number in the condition "survey" + suffix + port. */
double surveyed(const SgReport *report, const AdaptPass *pass, const char *port, const char *column,
                uint32_t row);
uint32_t surveyed_rows(const SgReport *report, const AdaptPass *pass, const char *port);

/* The text of the chain, to be freed. */
char *adapt_format_chain(const AdaptSetup *setup, const SgReport *report);

#endif
