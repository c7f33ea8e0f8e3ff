/* --shard auto: a process finds its place among those that a launcher started. */
#ifndef CLI_RANK_H
#define CLI_RANK_H

#include "options.h"

/* Sets the shard, and the GPU and threads unless the user did, and gives the output, report and
 * trace names of their own. Returns an exit status. */
int rank_apply(Options *options);

/* A shard's file for `path`, to be freed: "events.h5" gives "events.part-3-of-8.h5". */
char *part_path(const char *path, const char *shard, uint32_t n_shards);
/* The same for a shell, in which `shard` is left to be expanded: a variable, or a star. */
char *part_word(const char *path, const char *shard, uint32_t n_shards);
/* Quoted for a shell if it needs to be; to be freed. */
char *shell_word(const char *text);

#endif
