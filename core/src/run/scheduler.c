#include "scheduler.h"

#include "pace.h"

struct Scheduler {
    Resources *shared;
    Input *input;
    Worker *workers;
    GPtrArray *threads;   /* GThread; the caller's is not among them */
    uint64_t input_share; /* of the host's memory limit: for events that are not yet handed over */

    GMutex mutex;
    GCond changed;
    uint32_t n_started, n_waiting; /* threads */
    GQueue queue;                  /* Batch, in event order */
    Pace pace;
    uint32_t n_busy, n_on_streams; /* workers */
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

static bool can_start(const Scheduler *scheduler)
{
    return !scheduler->is_reading && !scheduler->is_input_over && !scheduler->is_paused &&
           scheduler->queue.length < pace_window(&scheduler->pace) &&
           (scheduler->queue.length == 0 || scheduler->input_share == 0 ||
            budget_affords_arena(&scheduler->shared->input_budget, planned_input(scheduler)));
}

/* A worker that the thread may use, or NULL. Where there are CPU modules it keeps to its own, whose
 * memory is in its cache. */
static Worker *idle_worker(const Scheduler *scheduler, uint32_t thread)
{
    const bool any = scheduler->shared->threads_take_turns;
    const uint32_t end = MIN(any ? UINT32_MAX : thread + 1, scheduler->pace.n_active);
    for (uint32_t i = any ? 0 : thread; i < end; i++) {
        if (!scheduler->workers[i].is_busy) {
            return &scheduler->workers[i];
        }
    }
    return NULL;
}

/* Threads that take turns may not wait for a stream, since it is they who free the streams. */
static bool may_take_stream(const Scheduler *scheduler)
{
    return !scheduler->shared->threads_take_turns ||
           scheduler->n_on_streams < scheduler->shared->n_streams;
}

static void set_busy(Scheduler *scheduler, Worker *worker, bool is_busy)
{
    scheduler->n_busy += (uint32_t)(is_busy - worker->is_busy);
    worker->is_busy = is_busy;
}

/* The functions below take and return the mutex locked, and release it while they work. */

static void run_batch(Scheduler *scheduler, Worker *worker, Batch *batch, RunKind kind)
{
    const bool uses_stream = kind != RUN_INPUT;
    scheduler->n_on_streams += uses_stream && batch->state != BATCH_ON_GPU;
    set_busy(scheduler, worker, true);
    batch->state = BATCH_RUNNING;
    g_mutex_unlock(&scheduler->mutex);
    const BatchState state = worker_run(worker, batch, kind);
    g_mutex_lock(&scheduler->mutex);
    batch->state = state;
    if (state == BATCH_DONE) {
        pace_learn(&scheduler->pace, batch);
    }
    scheduler->n_on_streams -= uses_stream && state != BATCH_ON_GPU;
    set_busy(scheduler, worker, worker->has_batch);
    announce_change(scheduler);
}

/* Returns false if the input had no events. */
static bool start_batch(Scheduler *scheduler, Worker *worker)
{
    Resources *shared = scheduler->shared;
    const uint32_t size = pace_batch_size(&scheduler->pace);
    const size_t max_bytes = planned_input(scheduler) / pace_window(&scheduler->pace);
    scheduler->is_reading = true;
    scheduler->input->patience = scheduler->queue.length > 0 ? BUSY_PATIENCE : IDLE_PATIENCE;
    set_busy(scheduler, worker, true);
    g_mutex_unlock(&scheduler->mutex);
    EventSlice slice = input_read(scheduler->input, size, max_bytes, &shared->input_budget);
    g_mutex_lock(&scheduler->mutex);
    scheduler->is_reading = false;
    scheduler->is_input_over = !slice.events && scheduler->input->end.status != SG_OK;
    announce_change(scheduler);
    Batch *skipped = batch_take_skipped(shared->graph, &slice);
    Batch *batch = slice.events ? batch_new(shared->graph) : NULL;
    if (batch) {
        batch->slice = slice;
        pace_predict(&scheduler->pace, batch);
        g_queue_push_tail(&scheduler->queue, batch);
    }
    if (skipped) {
        g_queue_push_tail(&scheduler->queue, skipped);
    }
    if (batch) {
        run_batch(scheduler, worker, batch, shared->threads_take_turns ? RUN_INPUT : RUN_WHOLE);
    } else {
        set_busy(scheduler, worker, false);
    }
    return batch || skipped;
}

/* Goes on with the oldest batch in that state. Returns false if there is none. */
static bool continue_batch(Scheduler *scheduler, BatchState state)
{
    GList *link = scheduler->shared->threads_take_turns ? scheduler->queue.head : NULL;
    for (; link; link = link->next) {
        Batch *batch = link->data;
        if (batch->state == state) {
            run_batch(scheduler, &scheduler->workers[batch->worker], batch, RUN_UNTIL_GPU);
            return true;
        }
    }
    return false;
}

/* So that the GPU always has work, a thread first feeds it, then prepares a batch, and only then
 * waits for one. */
static void work_or_wait(Scheduler *scheduler, uint32_t thread)
{
    if (may_take_stream(scheduler) && continue_batch(scheduler, BATCH_READY)) {
        return;
    }
    Worker *worker = idle_worker(scheduler, thread);
    if (worker && can_start(scheduler)) {
        if (!start_batch(scheduler, worker)) {
            continue_batch(scheduler, BATCH_ON_GPU);
        }
    } else if (!continue_batch(scheduler, BATCH_ON_GPU)) {
        wait_for_change(scheduler);
    }
}

static void *run_thread(void *data)
{
    Scheduler *scheduler = data;
    g_mutex_lock(&scheduler->mutex);
    const uint32_t thread = ++scheduler->n_started;
    while (!scheduler->is_stopping) {
        work_or_wait(scheduler, thread);
    }
    g_mutex_unlock(&scheduler->mutex);
    return NULL;
}

/* Starts no more batches, and finishes those that are under way. */
static void drain(Scheduler *scheduler)
{
    scheduler->is_paused = true;
    while (scheduler->n_busy > 0) {
        work_or_wait(scheduler, 0);
    }
}

Scheduler *scheduler_new(Resources *shared, Input *input)
{
    Scheduler *scheduler = g_new0(Scheduler, 1);
    Budget *host = &shared->budgets[HOST];
    scheduler->shared = shared;
    scheduler->input = input;
    pace_init(&scheduler->pace, shared);
    input->helpers = shared->read_helpers;
    scheduler->input_share = input->cycle ? 0 : host->limit / 4 + 1;
    /* Each later input brings its conditions again, as it did when the job checked it. */
    const Budget *constants = shared->constant_budgets;
    const bool has_later_input = g_strv_length(input->paths) > 1 && !input->cycle;
    host->reserved =
        scheduler->input_share + (has_later_input ? constants[HOST].peak : constants[HOST].used);
    shared->budgets[DEVICE].reserved = constants[DEVICE].used;
    g_mutex_init(&scheduler->mutex);
    g_cond_init(&scheduler->changed);
    scheduler->workers = g_new(Worker, shared->n_workers);
    for (uint32_t i = 0; i < shared->n_workers; i++) {
        worker_init(&scheduler->workers[i], shared, i);
    }
    scheduler->threads = g_ptr_array_new();
    for (GThread *thread; scheduler->threads->len + 1 < shared->n_threads &&
                          (thread = g_thread_try_new("sagitta", run_thread, scheduler, NULL));) {
        g_ptr_array_add(scheduler->threads, thread);
    }
    return scheduler;
}

void scheduler_free(Scheduler *scheduler)
{
    if (!scheduler) {
        return;
    }
    scheduler->input->is_ending = true; /* a thread may be waiting for it */
    g_mutex_lock(&scheduler->mutex);
    drain(scheduler);
    scheduler->is_stopping = true;
    announce_change(scheduler);
    g_mutex_unlock(&scheduler->mutex);
    for (guint i = 0; i < scheduler->threads->len; i++) {
        g_thread_join(scheduler->threads->pdata[i]);
    }
    g_ptr_array_unref(scheduler->threads);
    for (uint32_t i = 0; i < scheduler->shared->n_workers; i++) {
        worker_clear(&scheduler->workers[i]);
    }
    if (scheduler->shared->streams) {
        gpu_streams_trim(scheduler->shared->streams);
    }
    g_queue_clear_full(&scheduler->queue, (GDestroyNotify)batch_free);
    g_cond_clear(&scheduler->changed);
    g_mutex_clear(&scheduler->mutex);
    g_free(scheduler->workers);
    g_free(scheduler);
}

/* ---- A batch that failed ---- */

/* Stops the other workers, and takes back all memory that can be had again by repeating work. */
static void pause_and_trim(Scheduler *scheduler)
{
    Resources *shared = scheduler->shared;
    drain(scheduler);
    for (GList *link = scheduler->queue.head; link; link = link->next) {
        Batch *batch = link->data;
        if (batch->state == BATCH_DONE && !batch->public.skip_reason) {
            batch_drop_results(batch);
            batch->state = BATCH_NOT_RUN;
        } else if (batch->state == BATCH_TOO_LARGE) {
            /* It hit the same shortage, for which the job has already slowed down. */
            batch->state = BATCH_NOT_RUN;
        }
    }
    for (uint32_t i = 0; i < scheduler->shared->n_workers; i++) {
        arena_trim(scheduler->workers[i].arena);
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
    run_batch(scheduler, &scheduler->workers[0], batch, is_alone ? RUN_EXACT : RUN_WHOLE);
    host->exempt = 0;
    scheduler->is_paused = false;
    announce_change(scheduler);
}

/* Takes one step towards finishing the first batch, which is neither running nor done. */
static SgStatus recover(Scheduler *scheduler, Worker *worker, Batch *batch, SgError *error)
{
    if (batch->state == BATCH_FATAL) {
        return batch_give_up_job(batch, error);
    }
    if (batch->state == BATCH_NOT_RUN) {
        run_batch(scheduler, worker, batch, RUN_WHOLE);
    } else if (batch->state == BATCH_NEEDS_MEMORY) {
        run_with_all_memory(scheduler, batch);
    } else if (batch->state == BATCH_TOO_LARGE && !batch->had_all_memory) {
        pace_slow_down(&scheduler->pace, batch);
        batch->state = BATCH_NEEDS_MEMORY;
    } else if (batch->slice.count > 1) {
        batch->state = batch->state == BATCH_TOO_LARGE ? BATCH_NEEDS_MEMORY : BATCH_NOT_RUN;
        g_queue_push_nth(&scheduler->queue, batch_split(batch), 1);
    } else {
        return batch_give_up_event(batch, scheduler->shared->skip_failed_events,
                                   scheduler->shared->budgets[HOST].limit, error);
    }
    return SG_OK;
}

SgStatus scheduler_next(Scheduler *scheduler, Batch **batch, SgError *error)
{
    SgStatus status = SG_OK;
    Worker *worker;
    *batch = NULL;
    g_mutex_lock(&scheduler->mutex);
    while (status == SG_OK && !*batch) {
        Batch *next = g_queue_peek_head(&scheduler->queue);
        if (next && next->state == BATCH_DONE) {
            *batch = g_queue_pop_head(&scheduler->queue);
            pace_recover(&scheduler->pace);
            announce_change(scheduler);
        } else if (next && next->state > BATCH_DONE && may_take_stream(scheduler) &&
                   (worker = idle_worker(scheduler, 0))) {
            status = recover(scheduler, worker, next, error);
        } else if (!next && scheduler->is_input_over) {
            *error = scheduler->input->end;
            status = error->status;
        } else {
            work_or_wait(scheduler, 0);
            const bool is_idle = scheduler->queue.length == 0 && !scheduler->is_input_over;
            status = is_idle && input_is_live(scheduler->input) ? SG_WAITING : SG_OK;
        }
    }
    g_mutex_unlock(&scheduler->mutex);
    return status;
}
