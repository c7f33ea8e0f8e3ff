#include "worker.h"

#include "checks.h"
#include "graph/cpu_method.h"

void worker_init(Worker *worker, Resources *shared, uint32_t index)
{
    const GPtrArray *products = shared->graph->products;
    *worker = (Worker){shared, index, arena_take(&shared->budgets[HOST]),
                       g_new0(void *, products->len + 1)};
    for (guint i = 0; i < products->len; i++) {
        worker->heads[i] = g_malloc(table_head_size(products->pdata[i], shared->batch));
    }
}

void worker_clear(Worker *worker)
{
    for (void **head = worker->heads; *head; head++) {
        g_free(*head);
    }
    g_free(worker->heads);
    arena_give_back(worker->arena);
}

/* The steps below return BATCH_RUNNING if the batch can go on. */

static BatchState take_input(Worker *worker, Batch *batch, bool exact, SgError *error)
{
    batch_drop_results(batch);
    batch->worker = worker->index;
    batch->cpu_seconds = 0;
    batch->arena = arena_take(&worker->shared->budgets[HOST]);
    batch->arena->exact = worker->arena->exact = exact;
    arena_expect(batch->arena, batch->likely_bytes[HOST]);
    worker->position = 0;
    worker->has_checksum = false;
    batch_begin(batch);
    if (resources_upload(worker->shared, batch->slice.interval, error)) {
        return BATCH_FATAL;
    }
    return checks_run(batch->graph->read, batch, error) ? BATCH_FAILED : BATCH_RUNNING;
}

/* Gives the module the flagged events as a batch of their own. */
static SgStatus run_on_some(CpuMethod method, Batch *batch, const uint8_t *flags, Arena *arena,
                            SgError *error)
{
    const GArray *wires = method.module->inputs;
    const uint32_t n_events = batch->slice.count;
    g_autofree uint64_t *ids = g_new(uint64_t, 2 * (size_t)n_events);
    uint64_t *source_ids = ids + n_events;
    uint32_t count = 0;
    for (uint32_t event = 0; event < n_events; count += flags[event++]) {
        ids[count] = method.ids[event];
        source_ids[count] = method.source_ids[event];
    }
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func((GDestroyNotify)table_free);
    g_ptr_array_set_size(inputs, (int)batch->graph->products->len);
    for (guint i = 0; i < wires->len; i++) {
        const Binding *binding = wire_at(wires, i)->binding;
        const Table *all = binding ? batch->tables[binding->product->index] : NULL;
        if (all && !inputs->pdata[all->product->index] &&
            !(inputs->pdata[all->product->index] = table_select(all, flags, arena))) {
            out_of_memory(arena, error);
            return module_blame(method.module, error);
        }
    }
    method.inputs = (Table *const *)inputs->pdata;
    method.ids = ids;
    method.source_ids = source_ids;
    return cpu_method_run(&method, count, batch->tables, arena, error);
}

static BatchState run_on_cpu(Worker *worker, Batch *batch, Module *module, SgError *error)
{
    const EventSlice *slice = &batch->slice;
    for (guint i = 0; i < module->made->len; i++) {
        const Product *product = module->made->pdata[i];
        batch->tables[product->index] =
            product->is_delivered
                ? table_new(product, batch->arena, slice->count)
                : table_init(worker->heads[product->index], product, worker->arena, slice->count);
    }
    const CpuMethod method = {module,
                              batch->tables,
                              slice->events->source_ids + slice->first,
                              worker->shared->vector_bits,
                              &worker->shared->is_cancelled,
                              slice->events->ids + slice->first,
                              worker->shared->team};
    const uint8_t *flags = batch_runs_on(batch, module);
    const uint32_t count = count_flags(flags, slice->count);
    if (count == slice->count
            ? cpu_method_run(&method, count, batch->tables, worker->arena, error)
            : count > 0 && run_on_some(method, batch, flags, worker->arena, error)) {
        return batch_state_after(error->status);
    }
    for (guint i = 0; count < slice->count && i < module->made->len; i++) {
        table_spread(batch->tables[((const Product *)module->made->pdata[i])->index], flags,
                     slice->count);
    }
    const Table *first_output = batch->tables[((const Product *)module->made->pdata[0])->index];
    const double start = worker->clock;
    worker->clock = monotonic_seconds();
    batch->runs[module->position] =
        (ModuleRun){start, worker->clock - start, table_rows(first_output, ROWS), count};
    batch->cpu_seconds += worker->clock - start;
    return BATCH_RUNNING;
}

/* GPU modules are put off until the host needs their results, and then run together. The worker
 * holds a stream from the first of them to the last. */
static BatchState run_on_gpu(Worker *worker, Batch *batch, RunKind kind, SgError *error)
{
    const uint32_t end = worker->position + 1;
    if (!worker->gpu) {
        worker->gpu = gpu_pass_begin(worker->shared->streams, batch, worker->arena);
    }
    if (!worker->is_on_gpu) {
        const BatchState state = gpu_pass_enqueue(worker->gpu, end, error);
        worker->is_on_gpu = state == BATCH_ON_GPU && kind == RUN_UNTIL_GPU;
        if (state != BATCH_ON_GPU || worker->is_on_gpu) {
            return state;
        }
    }
    worker->is_on_gpu = false;
    const BatchState state = gpu_pass_wait(worker->gpu, error);
    if (end == worker->shared->last_gpu_end) {
        g_clear_pointer(&worker->gpu, gpu_pass_end);
    }
    worker->clock = monotonic_seconds();
    return state;
}

static BatchState run_modules(Worker *worker, Batch *batch, RunKind kind, SgError *error)
{
    const Resources *shared = worker->shared;
    const GPtrArray *modules = shared->graph->event_modules;
    worker->clock = monotonic_seconds();
    for (; worker->position < modules->len; worker->position++) {
        const Module *module = modules->pdata[worker->position];
        Module *prepared = batch->slice.interval->event_modules[worker->position];
        const BatchState state = module->side == HOST ? run_on_cpu(worker, batch, prepared, error)
                                 : shared->waits_for_gpu[module->position]
                                     ? run_on_gpu(worker, batch, kind, error)
                                     : BATCH_RUNNING;
        if (state != BATCH_RUNNING) {
            return state;
        }
        if (checks_run(shared->output_checks->pdata[module->position], batch, error)) {
            return BATCH_FAILED;
        }
        for (guint i = 0; i < module->finished->len; i++) {
            table_free_rows(batch->tables[((const Product *)module->finished->pdata[i])->index]);
        }
    }
    decisions_finish(&batch->decisions);
    return BATCH_RUNNING;
}

/* Frees what only the modules needed. */
static void clean_up(Worker *worker, Batch *batch)
{
    g_clear_pointer(&worker->gpu, gpu_pass_end);
    for (guint i = 0; i < batch->graph->products->len; i++) {
        if (batch->tables[i] && batch->tables[i]->arena == worker->arena) {
            g_clear_pointer(&batch->tables[i], table_free);
        }
    }
    arena_reset(worker->arena);
}

static BatchState publish(Batch *batch, SgError *error)
{
    if (batch->bad_event) {
        *error = *batch->error;
        error_append(error, "; among fewer events it passed, so the module's results depend on "
                            "the batch or on chance");
        return BATCH_FATAL;
    }
    return batch_publish(batch) ? BATCH_DONE
                                : batch_state_after(out_of_memory(batch->arena, error));
}

/* Whether the system refused memory since the last call. */
static bool take_exhaustion(Resources *shared)
{
    bool is_exhausted = false;
    for (Side side = HOST; side < N_SIDES; side++) {
        is_exhausted |= atomic_exchange(&shared->budgets[side].is_exhausted, false);
    }
    return is_exhausted;
}

BatchState worker_run(Worker *worker, Batch *batch, RunKind kind)
{
    SgError error;
    const bool exact = kind == RUN_EXACT;
    if (exact) {
        take_exhaustion(worker->shared);
    }
    BatchState state = worker->has_batch ? BATCH_RUNNING : take_input(worker, batch, exact, &error);
    if (state == BATCH_RUNNING) {
        state = kind == RUN_INPUT ? BATCH_READY : run_modules(worker, batch, kind, &error);
    }
    if (state != BATCH_READY && !worker->has_checksum) {
        batch_sum_input(batch); /* as late as this, so that the GPU works meanwhile */
        worker->has_checksum = true;
    }
    worker->has_batch = state == BATCH_READY || state == BATCH_ON_GPU;
    if (worker->has_batch) {
        return state;
    }
    clean_up(worker, batch);
    state = state == BATCH_RUNNING ? publish(batch, &error) : state;
    /* Skipping an event that is within the limit would make results depend on the machine. */
    if (exact && state == BATCH_TOO_LARGE && take_exhaustion(worker->shared)) {
        state = BATCH_FATAL;
    }
    if (state != BATCH_DONE) {
        batch_record_failure(batch, &error);
    }
    return state;
}
