/* Keeps several batches in flight, and hands them over in event order.
 *
 * Each thread reads a batch when its turn comes, and has a worker run it. The caller's thread joins
 * in whenever the next batch is not ready. It also deals with a batch that failed, once that is
 * next: it runs it again with all the memory, then in halves, until the event at fault is alone. */
#ifndef CORE_RUN_SCHEDULER_H
#define CORE_RUN_SCHEDULER_H

#include "worker.h"

typedef struct Scheduler Scheduler;

Scheduler *scheduler_new(Resources *shared, Input *input);
/* Waits for the batches that are running, and drops all that were not handed over. */
void scheduler_free(Scheduler *scheduler);
/* Gives the caller the next batch. Returns SG_WAITING now and then while a live input is idle;
 * anything else but SG_OK is final. */
SgStatus scheduler_next(Scheduler *scheduler, Batch **batch, SgError *error);

#endif
