/* Threads that share the tasks of one callback: sg_run_tasks(). */
#ifndef CORE_GRAPH_HELPERS_H
#define CORE_GRAPH_HELPERS_H

#include "activity.h"

typedef struct Helpers Helpers;

/* Its threads start when they are first needed. */
Helpers *helpers_new(uint32_t max_threads);
void helpers_free(Helpers *helpers);
/* For one thread at a time, which joins in. `helpers` may be NULL. */
void helpers_run(Helpers *helpers, uint32_t n_tasks, SgTask *task, void *data);

#endif
