#include "pace.h"

enum { BATCHES_BEFORE_REGROWTH = 64 };
/* The rest of a memory limit is for the arenas' spare room, and for larger events. */
#define USABLE_SHARE 0.55
/* A batch with more work than this for CPU modules would only leave the cache, and let the other
 * cores idle at the job's end. */
#define CPU_SECONDS_PER_BATCH 0.02
/* A batch doubles while a GPU module gets less than this share of a plain batch's events. It is no
 * simple fraction, at which a prescale would make the size flicker. */
#define THIN_SHARE 0.45

void pace_init(Pace *pace, const Resources *shared)
{
    *pace = (Pace){shared, shared->n_workers, shared->batch, shared->first_batch};
    /* So that the first few events do not decide alone. */
    pace->n_recent = pace->n_recent_passed = 32;
}

uint32_t pace_batch_size(const Pace *pace)
{
    return MIN(pace->most, pace->suitable);
}

/* Enough slack that one slow batch does not idle the other workers. Single events vary the most. */
uint32_t pace_window(const Pace *pace)
{
    const uint32_t n_active = pace->n_active;
    if (pace->shared->threads_take_turns) {
        /* The first batch is repeated until every output has room. Others would only do the same.
         */
        return pace->bytes_per_event[DEVICE] > 0 ? n_active + n_active / 4 : 1;
    }
    return n_active == 1 ? 1 : n_active * (pace_batch_size(pace) == 1 ? 4 : 2);
}

/* An estimate rises at once, and falls over some batches. */
static double follow(double estimate, double latest)
{
    return MAX(0.9 * estimate, latest);
}

void pace_predict(Pace *pace, Batch *batch)
{
    batch->is_untypical = batch->slice.is_cut_short && batch->slice.count < pace->usual_count / 2;
    pace->usual_count = follow(pace->usual_count, batch->slice.count);
    for (Side side = HOST; side < N_SIDES; side++) {
        batch->likely_bytes[side] = (size_t)(pace->bytes_per_event[side] * batch->slice.count);
    }
}

/* A GPU takes nearly as long for a few events as for a full batch. Returns how many times larger
 * batches should be, for the sake of the module that gets the fewest. */
static uint32_t learn_growth(Pace *pace, const Batch *batch)
{
    const GPtrArray *modules = batch->graph->event_modules;
    uint32_t fewest = batch->slice.count;
    for (guint i = 0; i < modules->len; i++) {
        if (((const Module *)modules->pdata[i])->side == DEVICE) {
            fewest = MIN(fewest, batch->runs[i].events);
        }
    }
    pace->n_recent = 0.9 * pace->n_recent + batch->slice.count;
    pace->n_recent_passed = 0.9 * pace->n_recent_passed + fewest;
    uint32_t growth = 1;
    while (growth < MAX_BATCH_GROWTH &&
           growth * pace->n_recent_passed < THIN_SHARE * pace->n_recent) {
        growth *= 2;
    }
    return growth;
}

/* With a GPU, running out of memory is slow to recover from, so batches are kept small enough. */
void pace_learn(Pace *pace, const Batch *batch)
{
    const Resources *shared = pace->shared;
    if (!shared->uses_gpu || batch->is_untypical) {
        return;
    }
    const double n_events = batch->slice.count;
    pace->bytes_per_event[DEVICE] =
        follow(pace->bytes_per_event[DEVICE], (double)batch->device_bytes / n_events);
    pace->bytes_per_event[HOST] =
        follow(pace->bytes_per_event[HOST], (double)batch->arena->peak_live / n_events);
    pace->cpu_seconds_per_event =
        follow(pace->cpu_seconds_per_event, batch->cpu_seconds / n_events);
    const uint32_t n_at_once[N_SIDES] = {
        [HOST] = pace_window(pace), [DEVICE] = MIN(pace->n_active, shared->n_streams)};
    double suitable = shared->batch;
    for (Side side = HOST; side < N_SIDES; side++) {
        const double room = USABLE_SHARE * (double)budget_room(&shared->budgets[side]);
        suitable = MIN(suitable, room / n_at_once[side] / MAX(pace->bytes_per_event[side], 1));
    }
    if (!shared->is_batch_fixed && pace->cpu_seconds_per_event > 0) {
        suitable = MIN(suitable, CPU_SECONDS_PER_BATCH / pace->cpu_seconds_per_event);
    }
    const Events *events = batch->slice.events;
    const uint32_t most = resources_most_events(
        shared, (double)events_bytes(events) / events->n_events, learn_growth(pace, batch));
    pace->suitable = (uint32_t)CLAMP(suitable, 1, most);
}

void pace_slow_down(Pace *pace, const Batch *too_large)
{
    pace->most = MIN(pace->most, MAX(too_large->slice.count / 2, 1));
    if (too_large->slice.count == 1) {
        pace->n_active = MAX(pace->n_active / 2, 1);
    }
    pace->n_fitted = 0;
}

void pace_recover(Pace *pace)
{
    const Resources *shared = pace->shared;
    if (++pace->n_fitted % BATCHES_BEFORE_REGROWTH != 0) {
        return;
    }
    if (pace->n_active == shared->n_workers) {
        pace->most = MIN(2 * pace->most, shared->batch);
        return;
    }
    /* As many more workers as the memory in use suggests will fit. */
    double factor = 2;
    for (Side side = HOST; side < N_SIDES; side++) {
        const Budget *budget = &shared->budgets[side];
        factor = MIN(factor, 0.8 * (double)budget_room(budget) / (double)(budget->used + 1));
    }
    pace->n_active = MIN((uint32_t)(MAX(factor, 1) * pace->n_active), shared->n_workers);
}
