/* The paths among a job's options and parameters. */
#ifndef CORE_GRAPH_FILE_PATHS_H
#define CORE_GRAPH_FILE_PATHS_H

#include "module.h"

/* A copy of the path that starts from `folder`, if that is not NULL and the path is relative. */
char *path_from(const char *folder, const char *path);
/* FILE.NAME.h5 for FILE.h5, to be freed. */
char *path_of_stream(const char *output, const char *name);
/* The path parameters that are set, also inside records, as the addresses of their members in the
 * module's struct. The caller frees the array. */
GPtrArray *module_paths(const Module *module);
/* Applies path_from() to those. The resolved chain keeps them as the user wrote them. */
void module_start_paths_from(Module *module, const char *folder);

#endif
