/* Enqueuing a module's GPU method for a batch. */
#ifndef CORE_RUN_GPU_METHOD_H
#define CORE_RUN_GPU_METHOD_H

#include "gpu_gates.h"
#include "gpu_layout.h"
#include "io/input.h"

/* A reason that a kernel may give for refusing an event. */
typedef struct {
    const Module *module;
    const char *message;
    const SgRefusal_ *on_device; /* instead of a message, for one that a team writes */
} Refusal;

/* A batch as it lies on the GPU. */
typedef struct {
    const Graph *graph;
    Arena *arena;   /* with the stream */
    Table **tables; /* by product index */
    GpuCounts counts;
    GArray *refusals; /* by the value of the stop flag, from STOP_FIRST_ERROR */
    GpuGates *gates;
} DeviceBatch;

/* Adds the module's outputs to the tables, in which its inputs must be. */
SgStatus gpu_method_enqueue(Module *module, DeviceBatch *batch, const EventSlice *slice,
                            SgError *error);

#endif
