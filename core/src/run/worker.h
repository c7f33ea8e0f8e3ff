/* What one thread needs to take a batch through the whole graph. */
#ifndef CORE_RUN_WORKER_H
#define CORE_RUN_WORKER_H

#include "gpu_pass.h"
#include "resources.h"

typedef struct {
    Resources *shared;
    uint32_t index;
    Arena *arena;
    GpuPass *gpu;
    void **heads; /* by product: room for the head of a table that does not outlive the batch */
    double clock; /* one module's end is the next one's start, since reading the time is not free */
    /* Of the attempt: the positions of the modules that the GPU may still be working on. */
    uint32_t first_in_flight, end_in_flight;
    bool has_launch_failed;
} Worker;

void worker_init(Worker *worker, Resources *shared, uint32_t index);
void worker_clear(Worker *worker);
/* Gives the worker's memory back to the system. */
void worker_trim(Worker *worker);
/* Runs the batch, and returns its new state. An `exact` run takes as little memory as it can, and
 * is the only one at its time. */
BatchState worker_run(Worker *worker, Batch *batch, bool exact);

#endif
