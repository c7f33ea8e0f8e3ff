/* The names of shards' files, and paths as words for a shell. */
#ifndef CLI_PATHS_H
#define CLI_PATHS_H

#include "cli/cli.h"

/* A shard's file for `path`, to be freed: "events.h5" gives "events.part-3-of-8.h5". */
char *part_path(const char *path, const char *shard, uint32_t n_shards);
/* The same for a shell, in which `shard` is left to be expanded: a variable, or a star. */
char *part_word(const char *path, const char *shard, uint32_t n_shards);
/* A stream's file, to be freed: "events.h5" gives "events.NAME.h5". */
char *stream_path(const char *path, const char *name);
/* Quoted for a shell if it needs to be; to be freed. */
char *shell_word(const char *text);

#endif
