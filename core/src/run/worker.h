/* Taking a batch through the whole graph. */
#ifndef CORE_RUN_WORKER_H
#define CORE_RUN_WORKER_H

#include "resources.h"

/* The memory and the state for one batch at a time. */
typedef struct {
    Resources *shared;
    uint32_t index;
    Arena *arena;      /* for scratch memory, and the products that are not delivered */
    void **heads;      /* by product: room for the head of a table in that arena */
    uint32_t position; /* of the module that it has reached */
    double clock; /* one module's end is the next one's start, since reading the time is not free */
    GpuPass *gpu; /* while it holds a stream */
    bool has_batch;    /* one that it has begun */
    bool has_checksum; /* of that batch's input */
    bool is_on_gpu;    /* it has left a batch there */
    bool is_busy;      /* the scheduler's */
} Worker;

typedef enum {
    RUN_WHOLE,
    RUN_INPUT,     /* returns BATCH_READY once the input is checked */
    RUN_UNTIL_GPU, /* returns BATCH_ON_GPU instead of waiting */
    RUN_EXACT,     /* takes as little memory as it can, and is the only one at its time */
} RunKind;

void worker_init(Worker *worker, Resources *shared, uint32_t index);
void worker_clear(Worker *worker);
/* Runs the batch, and returns its new state. Any thread may go on with one that is left unfinished.
 */
BatchState worker_run(Worker *worker, Batch *batch, RunKind kind);

#endif
