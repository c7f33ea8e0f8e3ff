/* Making a job's conditions, and letting each module derive its tables from them. */
#ifndef CORE_GRAPH_CONDITIONS_H
#define CORE_GRAPH_CONDITIONS_H

#include "graph.h"

/* Checks the input's conditions, runs the modules that make others, and prepares every module. In
 * a plan without input, what depends on the input's conditions is left out. */
SgStatus conditions_prepare(Graph *graph, Arena *arena, SgError *error);
/* Frees the tables that this made, and their copies on the GPU. */
void conditions_clear(Graph *graph);

#endif
