#include "scheduler.h"

#include "pace.h"

#include <inttypes.h>

typedef struct {
    Scheduler *scheduler;
    Worker worker;
    GThread *thread;
} WorkerThread;

struct Scheduler {
    Resources *shared;
    Input *input;
    WorkerThread *threads;
    uint64_t input_share; /* of the host's memory limit, for events that are read but not yet handed
                             over */

    GMutex mutex;
    GCond changed;
    uint32_t n_waiting;
    GQueue queue; /* Batch, in event order */
    Pace pace;
    uint32_t n_running;
    bool is_reading, is_input_over, is_paused, is_stopping;
};

static void wait_for_change(Scheduler *scheduler)
{
    scheduler->n_waiting++;
    g_cond_wait(&scheduler->changed, &scheduler->mutex);
    scheduler->n_waiting--;
}

/* A broadcast is a system call even if nobody waits. */
static void announce_change(Scheduler *scheduler)
{
    if (scheduler->n_waiting > 0) {
        g_cond_broadcast(&scheduler->changed);
    }
}

/* Half of the share, since tables and arenas grow in steps when a larger event comes. */
static uint64_t planned_input(const Scheduler *scheduler)
{
    return scheduler->input_share / 2;
}

static bool can_start(const Scheduler *scheduler, const Worker *worker)
{
    return !scheduler->is_reading && !scheduler->is_input_over && !scheduler->is_paused &&
           worker->index < scheduler->pace.n_active &&
           scheduler->queue.length < pace_window(&scheduler->pace) &&
           (scheduler->queue.length == 0 || scheduler->input_share == 0 ||
            budget_affords_arena(&scheduler->shared->input_budget, planned_input(scheduler)));
}

/* These take and return the mutex locked, and release it while they work. */

static void run_batch(Scheduler *scheduler, Worker *worker, Batch *batch, bool exact)
{
    scheduler->n_running++;
    g_mutex_unlock(&scheduler->mutex);
    const BatchState state = worker_run(worker, batch, exact);
    g_mutex_lock(&scheduler->mutex);
    batch->state = state;
    if (state == BATCH_DONE) {
        pace_learn(&scheduler->pace, batch);
    }
    scheduler->n_running--;
    announce_change(scheduler);
}

static void start_batch(Scheduler *scheduler, Worker *worker)
{
    Resources *shared = scheduler->shared;
    const uint32_t size = pace_batch_size(&scheduler->pace);
    const size_t max_bytes = planned_input(scheduler) / pace_window(&scheduler->pace);
    scheduler->is_reading = true;
    g_mutex_unlock(&scheduler->mutex);
    EventSlice slice = input_read(scheduler->input, size, max_bytes, &shared->input_budget);
    g_mutex_lock(&scheduler->mutex);
    scheduler->is_reading = false;
    scheduler->is_input_over = !slice.events;
    announce_change(scheduler);
    Batch *skipped = batch_take_skipped(shared->graph, &slice);
    Batch *batch = slice.events ? batch_new(shared->graph) : NULL;
    if (batch) {
        batch->slice = slice;
        g_queue_push_tail(&scheduler->queue, batch);
    }
    if (skipped) {
        g_queue_push_tail(&scheduler->queue, skipped);
    }
    if (batch) {
        run_batch(scheduler, worker, batch, false);
    }
}

static void *work(void *data)
{
    WorkerThread *self = data;
    Scheduler *scheduler = self->scheduler;
    g_mutex_lock(&scheduler->mutex);
    while (!scheduler->is_stopping) {
        if (can_start(scheduler, &self->worker)) {
            start_batch(scheduler, &self->worker);
        } else {
            wait_for_change(scheduler);
        }
    }
    g_mutex_unlock(&scheduler->mutex);
    return NULL;
}

Scheduler *scheduler_new(Resources *shared, Input *input)
{
    Scheduler *scheduler = g_new0(Scheduler, 1);
    Budget *host = &shared->budgets[HOST];
    scheduler->shared = shared;
    scheduler->input = input;
    pace_init(&scheduler->pace, shared);
    input->helpers = shared->read_helpers;
    if (input->cycle && shared->uses_gpu) {
        arena_pin(input->cycle->arena);
    }
    scheduler->input_share = input->cycle ? 0 : host->limit / 4 + 1;
    /* Each later input brings its conditions again, as it did when the job checked it. */
    const Budget *constants = shared->constant_budgets;
    const bool has_later_input = g_strv_length(input->paths) > 1 && !input->cycle;
    host->reserved =
        scheduler->input_share + (has_later_input ? constants[HOST].peak : constants[HOST].used);
    shared->budgets[DEVICE].reserved = constants[DEVICE].used;
    g_mutex_init(&scheduler->mutex);
    g_cond_init(&scheduler->changed);
    scheduler->threads = g_new0(WorkerThread, shared->n_workers);
    for (uint32_t i = 0; i < shared->n_workers; i++) {
        scheduler->threads[i].scheduler = scheduler;
        worker_init(&scheduler->threads[i].worker, shared, i);
    }
    for (uint32_t i = 1; i < shared->n_workers; i++) {
        scheduler->threads[i].thread =
            g_thread_try_new("sagitta", work, &scheduler->threads[i], NULL);
    }
    return scheduler;
}

void scheduler_free(Scheduler *scheduler)
{
    if (!scheduler) {
        return;
    }
    g_mutex_lock(&scheduler->mutex);
    scheduler->is_stopping = true;
    announce_change(scheduler);
    g_mutex_unlock(&scheduler->mutex);
    for (uint32_t i = 0; i < scheduler->shared->n_workers; i++) {
        if (scheduler->threads[i].thread) {
            g_thread_join(scheduler->threads[i].thread);
        }
        worker_clear(&scheduler->threads[i].worker);
    }
    if (scheduler->shared->streams) {
        gpu_streams_trim(scheduler->shared->streams);
    }
    g_queue_clear_full(&scheduler->queue, (GDestroyNotify)batch_free);
    g_cond_clear(&scheduler->changed);
    g_mutex_clear(&scheduler->mutex);
    g_free(scheduler->threads);
    g_free(scheduler);
}

/* Stops the other workers, and takes back all memory that can be had again by repeating work. */
static void pause_and_trim(Scheduler *scheduler)
{
    Resources *shared = scheduler->shared;
    scheduler->is_paused = true;
    while (scheduler->n_running > 0 || scheduler->is_reading) {
        wait_for_change(scheduler);
    }
    for (GList *link = scheduler->queue.head; link; link = link->next) {
        Batch *batch = link->data;
        if (batch->state == BATCH_DONE && !batch->public.skip_reason) {
            batch_drop_results(batch);
            batch->state = BATCH_NOT_RUN;
        } else if (batch->state == BATCH_TOO_LARGE) {
            /* It ran short at the same time, which is no reason to slow down twice. */
            batch->state = BATCH_NOT_RUN;
        }
    }
    for (uint32_t i = 0; i < scheduler->shared->n_workers; i++) {
        arena_trim(scheduler->threads[i].worker.arena);
    }
    budget_trim(&shared->budgets[HOST]);
    budget_trim(&scheduler->shared->input_budget);
    if (shared->streams) {
        gpu_streams_trim(shared->streams);
    }
}

static void run_with_all_memory(Scheduler *scheduler, Batch *batch)
{
    pause_and_trim(scheduler);
    /* Neither what the caller holds nor other events' input may decide whether an event fits. */
    Budget *host = &scheduler->shared->budgets[HOST];
    const bool is_alone = batch->slice.count == 1;
    host->exempt = host->used + (is_alone ? scheduler->input_share : 0);
    batch->repeats++;
    batch->had_all_memory = true;
    run_batch(scheduler, &scheduler->threads[0].worker, batch, is_alone);
    host->exempt = 0;
    scheduler->is_paused = false;
    announce_change(scheduler);
}

/* Replaces the first batch by its halves. */
static void split(Scheduler *scheduler, BatchState state)
{
    Batch *first = g_queue_pop_head(&scheduler->queue);
    Batch *second = batch_new(first->graph);
    const EventSlice whole = first->slice;
    first->slice.count = whole.count / 2;
    second->slice = (EventSlice){events_ref(whole.events), whole.first + first->slice.count,
                                 whole.count - first->slice.count};
    if (first->bad_event && first->bad_event >= &whole.events->ids[second->slice.first]) {
        second->bad_event = g_steal_pointer(&first->bad_event);
        second->error = g_steal_pointer(&first->error);
    }
    first->state = second->state = state;
    first->had_all_memory = false;
    first->repeats++;
    g_queue_push_head(&scheduler->queue, second);
    g_queue_push_head(&scheduler->queue, first);
}

static SgStatus give_up_event(const Scheduler *scheduler, Batch *batch, SgError *error)
{
    const bool is_too_large = batch->state == BATCH_TOO_LARGE;
    if (is_too_large) {
        g_autofree char *limit =
            g_format_size_full(scheduler->shared->budgets[HOST].limit, G_FORMAT_SIZE_IEC_UNITS);
        error_append(batch->error, ", with --memory at %s", limit);
    }
    error_prefix(batch->error, "event %" PRIu64 ": ", batch->slice.events->ids[batch->slice.first]);
    if (scheduler->shared->skip_failed_events) {
        batch_publish_skipped(batch, is_too_large ? SG_EVENT_TOO_LARGE : SG_EVENT_FAILED,
                              batch->error->message);
        return SG_OK;
    }
    *error = *batch->error;
    return error->status = is_too_large ? SG_OUT_OF_MEMORY : SG_FAILED;
}

static SgStatus give_up_job(const Batch *batch, SgError *error)
{
    const uint64_t *ids = batch->slice.events->ids + batch->slice.first;
    *error = *batch->error;
    if (error->status == SG_CANCELLED) {
        return error->status;
    }
    return batch->slice.count == 1
               ? error_prefix(error, "event %" PRIu64 ": ", ids[0])
               : error_prefix(error, "in the batch of events %" PRIu64 " to %" PRIu64 ": ", ids[0],
                              ids[batch->slice.count - 1]);
}

/* Takes one step towards finishing the first batch, which is neither running nor done. */
static SgStatus recover(Scheduler *scheduler, Batch *batch, SgError *error)
{
    if (batch->state == BATCH_FATAL) {
        return give_up_job(batch, error);
    }
    if (batch->state == BATCH_NOT_RUN) {
        run_batch(scheduler, &scheduler->threads[0].worker, batch, false);
    } else if (batch->state == BATCH_NEEDS_MEMORY) {
        run_with_all_memory(scheduler, batch);
    } else if (batch->state == BATCH_TOO_LARGE && !batch->had_all_memory) {
        pace_slow_down(&scheduler->pace, batch);
        batch->state = BATCH_NEEDS_MEMORY;
    } else if (batch->slice.count > 1) {
        split(scheduler, batch->state == BATCH_TOO_LARGE ? BATCH_NEEDS_MEMORY : BATCH_NOT_RUN);
    } else {
        return give_up_event(scheduler, batch, error);
    }
    return SG_OK;
}

SgStatus scheduler_next(Scheduler *scheduler, Batch **batch, SgError *error)
{
    SgStatus status = SG_OK;
    *batch = NULL;
    g_mutex_lock(&scheduler->mutex);
    while (status == SG_OK && !*batch) {
        Batch *next = g_queue_peek_head(&scheduler->queue);
        if (next && next->state == BATCH_DONE) {
            *batch = g_queue_pop_head(&scheduler->queue);
            pace_recover(&scheduler->pace);
            announce_change(scheduler);
        } else if (next && next->state != BATCH_RUNNING) {
            status = recover(scheduler, next, error);
        } else if (!next && scheduler->is_input_over) {
            *error = scheduler->input->end;
            status = error->status;
        } else if (can_start(scheduler, &scheduler->threads[0].worker)) {
            start_batch(scheduler, &scheduler->threads[0].worker);
        } else {
            wait_for_change(scheduler);
        }
    }
    g_mutex_unlock(&scheduler->mutex);
    return status;
}
