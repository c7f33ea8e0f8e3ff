/* `sagitta adapt`: the plugin `survey` measures a detector, and this writes the chain down. */
#ifndef CLI_ADAPT_H
#define CLI_ADAPT_H

#include "cli/cli.h"

/* The detector and its field, as pieces of chain text. */
typedef struct {
    char *input;      /* settings of the module `input` */
    char *fields;     /* whole modules */
    const char *name; /* of the chain file, for its examples */
} AdaptSetup;

/* A number in an output of the module `survey`, such as "survey.layers". */
double surveyed(const SgReport *report, const char *label, const char *column, uint32_t row);
uint32_t surveyed_rows(const SgReport *report, const char *label);

/* The text of the chain, to be freed. */
char *adapt_format_chain(const AdaptSetup *setup, const SgReport *report);

#endif
