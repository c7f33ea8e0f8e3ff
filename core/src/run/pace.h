/* How large a job's batches are, and how many are under way. Both follow what recent events needed.
 */
#ifndef CORE_RUN_PACE_H
#define CORE_RUN_PACE_H

#include "resources.h"

typedef struct {
    const Resources *shared;
    uint32_t n_active; /* workers that may start batches; halved after running out of memory */
    uint32_t most;     /* events in a batch; likewise */
    uint32_t suitable; /* events in a batch, going by the latest ones */
    uint32_t n_fitted; /* batches since memory last ran out */
    double bytes_per_event[N_SIDES]; /* of the delivered products, and on the GPU */
    double cpu_seconds_per_event;
    double usual_count; /* of events in the latest batches */
    /* Fading sums: of events, and of those that the GPU module with the fewest was given. */
    double n_recent, n_recent_passed;
} Pace;

void pace_init(Pace *pace, const Resources *shared);
uint32_t pace_batch_size(const Pace *pace);
/* How many batches may be running, or waiting to be handed over. */
uint32_t pace_window(const Pace *pace);
/* Tells a new batch how much memory it is likely to need, so that its arenas grow in one step. */
void pace_predict(Pace *pace, Batch *batch);
/* Learns from a batch that is done. */
void pace_learn(Pace *pace, const Batch *batch);
/* After memory ran out: smaller batches, and once they are single events, fewer at a time. */
void pace_slow_down(Pace *pace, const Batch *too_large);
/* For each batch that is handed over. Now and then it undoes a step of pace_slow_down(). */
void pace_recover(Pace *pace);

#endif
