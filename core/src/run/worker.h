/* Taking a batch through the whole graph, on one thread. */
#ifndef CORE_RUN_WORKER_H
#define CORE_RUN_WORKER_H

#include "resources.h"

typedef struct {
    Resources *shared;
    uint32_t index;
    Arena *arena; /* for scratch memory, and the products that are not delivered */
    void **heads; /* by product: room for the head of a table in that arena */
    double clock; /* one module's end is the next one's start, since reading the time is not free */
    GpuPass *gpu; /* while it holds a stream */
} Worker;

void worker_init(Worker *worker, Resources *shared, uint32_t index);
void worker_clear(Worker *worker);
/* Runs the batch, and returns its new state. An `exact` run takes as little memory as it can, and
 * is the only one at its time. */
BatchState worker_run(Worker *worker, Batch *batch, bool exact);

#endif
