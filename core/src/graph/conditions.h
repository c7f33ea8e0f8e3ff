/* Setting a job's constants up: conditions, the tables derived from them, and their GPU copies. */
#ifndef CORE_GRAPH_CONDITIONS_H
#define CORE_GRAPH_CONDITIONS_H

#include "graph.h"

/* Checks the input's conditions, runs the modules that make others, and prepares every module. In
 * a plan without input, what depends on the input's conditions is left out. */
SgStatus conditions_prepare(Graph *graph, Arena *arena, SgError *error);
/* Gives each GPU module a struct that points at device copies of its constants. */
SgStatus conditions_upload(Graph *graph, Arena *device_arena, SgError *error);
/* Frees the tables that these made. */
void conditions_clear(Graph *graph);

#endif
