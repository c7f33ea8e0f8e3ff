/* Keeps several batches in flight, and hands them over in event order.
 *
 * Each worker has a thread; the first worker's is the caller's, which works whenever the next batch
 * is not ready. A batch that fails is dealt with by the caller once it is next: it is run again
 * with all the memory, then in halves, until the event at fault stands alone. */
#ifndef CORE_RUN_SCHEDULER_H
#define CORE_RUN_SCHEDULER_H

#include "worker.h"

typedef struct Scheduler Scheduler;

Scheduler *scheduler_new(Resources *shared, Input *input);
/* Waits for the batches that are running, and drops all that were not handed over. */
void scheduler_free(Scheduler *scheduler);
/* Gives the caller the next batch. Anything but SG_OK is final. */
SgStatus scheduler_next(Scheduler *scheduler, Batch **batch, SgError *error);

#endif
