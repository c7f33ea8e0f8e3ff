/* Copying tables and a job's constants between the host and the GPU. */
#ifndef CORE_RUN_GPU_COPY_H
#define CORE_RUN_GPU_COPY_H

#include "device.h"
#include "graph/graph.h"

/* Enqueues copies of the arrays that side `to` needs. The host table has the offsets. */
void table_copy_arrays(const Table *host, const Table *device, Side to, Stream *stream);
/* Gives each GPU module a struct that points at device copies of its constants. */
SgStatus conditions_upload(Graph *graph, Arena *device_arena, SgError *error);

#endif
