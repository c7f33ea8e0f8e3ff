/* The command line of the commands that take a chain. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/lib/arguments.h"

/* The commands that take an option. submit takes those of run. */
typedef enum {
    FOR_PLAN = 1,
    FOR_BENCH = 2,
    FOR_SUBMIT = 4,
    FOR_RUN = FOR_SUBMIT | 8,
    FOR_CHECK = 16,
} OptionUse;

typedef struct {
    char *chain_name;
    SgChain *chain; /* with the overrides applied */
    SgOptions job;
    char *report_path, *trace_path;
    double seconds;
    GArray *event_ids; /* uint64_t */
    char *conditions;
    GPtrArray *inputs, *joined, *keep, *reuse, *mended, *overrides;
    GPtrArray *given; /* all options, as words for another command line */
    char *output;
    bool names_gpu, is_shard_auto;
} Options;

/* Returns EXIT_DONE, or the exit status after saying what is wrong. Clear `options` either way.
 * `own` lists further options of this command alone, and may be NULL. */
int options_parse(Options *options, char **arguments, OptionUse use, const Option *own,
                  const char *summary);
void options_clear(Options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

#endif
