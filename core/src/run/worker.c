#include "worker.h"

void worker_init(Worker *worker, Resources *shared, uint32_t index)
{
    if (shared->uses_gpu) {
        device_use(shared->gpu);
    }
    *worker =
        (Worker){shared, index, arena_take(&shared->budgets[HOST]),
                 shared->uses_gpu ? gpu_pass_new(shared->graph, &shared->budgets[DEVICE]) : NULL};
    const GPtrArray *products = shared->graph->products;
    worker->heads = g_new0(void *, products->len + 1);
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
    if (worker->gpu) {
        device_use(worker->shared->gpu);
    }
    gpu_pass_free(worker->gpu);
    arena_give_back(worker->arena);
}

void worker_trim(Worker *worker)
{
    arena_trim(worker->arena);
    if (worker->gpu) {
        gpu_pass_trim(worker->gpu);
    }
}

static SgStatus take_input(Batch *batch, SgError *error)
{
    const EventSlice *slice = &batch->slice;
    for (uint32_t i = 0; i < slice->events->n_tables; i++) {
        if (slice->events->tables[i]) {
            batch->tables[i] = table_slice(slice->events->tables[i], slice->first, slice->count);
        }
    }
    for (uint32_t event = 0; event < slice->count; event++) {
        if (events_check(batch->graph, slice->events, slice->first + event, error)) {
            return error->status;
        }
    }
    return SG_OK;
}

static bool reads_from_gpu(const Module *module)
{
    for (guint i = 0; i < module->inputs->len; i++) {
        const Binding *binding = wire_at(module->inputs, i)->binding;
        if (binding && binding->product->side == DEVICE) {
            return true;
        }
    }
    return false;
}

static SgStatus run_on_cpu(Worker *worker, Batch *batch, Module *module, SgError *error)
{
    Resources *shared = worker->shared;
    const EventSlice *slice = &batch->slice;
    for (guint i = 0; i < module->made->len; i++) {
        const Product *product = module->made->pdata[i];
        batch->tables[product->index] =
            product->is_delivered
                ? table_new(product, batch->arena, slice->count)
                : table_init(worker->heads[product->index], product, worker->arena, slice->count);
    }
    const CpuMethod method = {module, batch->tables, slice->events->source_ids + slice->first,
                              shared->vector_bits, &shared->is_cancelled};
    const double start = worker->clock;
    if (shared->helpers && slice->count > 1
            ? helpers_run(shared->helpers, &method, slice->count, batch->graph->products->len,
                          batch->tables, error)
            : cpu_method_run(&method, 0, slice->count, batch->tables, worker->arena, error)) {
        return error->status;
    }
    const Table *first_output = batch->tables[((const Product *)module->made->pdata[0])->index];
    worker->clock = monotonic_seconds();
    batch->runs[module->position] =
        (ModuleRun){start, worker->clock - start, table_rows(first_output, ROWS)};
    for (guint i = 0; i < module->finished->len; i++) {
        g_clear_pointer(&batch->tables[((const Product *)module->finished->pdata[i])->index],
                        table_free);
    }
    return SG_OK;
}

static SgStatus run_on_gpu(Worker *worker, Module *module, SgError *error)
{
    const SgStatus status = gpu_pass_enqueue(worker->gpu, module, error);
    worker->end_in_flight = module->position + 1;
    /* A GPU method sees no event's data, so no event is to blame if it fails. */
    worker->has_launch_failed = status != SG_OK && status != SG_OUT_OF_MEMORY;
    return status;
}

static SgStatus fetch(Worker *worker, bool *must_repeat, SgError *error)
{
    if (gpu_pass_fetch(worker->gpu, must_repeat, error)) {
        return error->status;
    }
    worker->first_in_flight = worker->end_in_flight;
    return SG_OK;
}

static SgStatus run_modules(Worker *worker, Batch *batch, bool *must_repeat, SgError *error)
{
    const GPtrArray *modules = batch->graph->event_modules;
    SgStatus status = SG_OK;
    for (guint i = 0; i < modules->len && status == SG_OK && !*must_repeat; i++) {
        Module *module = modules->pdata[i];
        if (module->side == DEVICE) {
            status = run_on_gpu(worker, module, error);
            continue;
        }
        if (worker->gpu && reads_from_gpu(module)) {
            status = fetch(worker, must_repeat, error);
        }
        if (worker->gpu || i == 0) {
            worker->clock = monotonic_seconds();
        }
        if (status == SG_OK && !*must_repeat) {
            status = run_on_cpu(worker, batch, module, error);
        }
    }
    if (worker->gpu && status == SG_OK && !*must_repeat) {
        status = fetch(worker, must_repeat, error);
    }
    return status;
}

/* A kernel's fault shows in whichever CUDA call comes next, on any stream. */
static void name_suspects(const Worker *worker, SgError *error)
{
    const GPtrArray *modules = worker->shared->graph->event_modules;
    const char *separator = "; in flight: ";
    for (uint32_t i = worker->first_in_flight; i < worker->end_in_flight; i++) {
        const Module *module = modules->pdata[i];
        if (module->side == DEVICE) {
            error_append(error, "%s'%s'", separator, module->label);
            separator = ", ";
        }
    }
    error_append(error, "; --streams 1 with CUDA_LAUNCH_BLOCKING=1 finds a faulty module");
}

/* Returns false, with the reason in `error`, if the GPU cannot go on. */
static bool end_gpu_pass(Worker *worker, SgError *error)
{
    SgError fault;
    if (gpu_pass_end(worker->gpu, &fault) == SG_OK) {
        return !worker->has_launch_failed && !gpu_pass_failed_audit(worker->gpu);
    }
    if (!worker->has_launch_failed || !device_launches_block()) {
        *error = fault;
        name_suspects(worker, error);
    }
    return false;
}

/* Returns BATCH_RUNNING if the GPU needs another attempt, with more room. */
static BatchState attempt(Worker *worker, Batch *batch, bool is_first, bool exact, SgError *error)
{
    batch_drop_results(batch);
    batch->arena = arena_take(&worker->shared->budgets[HOST]);
    batch->arena->exact = worker->arena->exact = exact;
    worker->first_in_flight = worker->end_in_flight = 0;
    worker->has_launch_failed = false;
    bool must_repeat = false;
    SgStatus status = take_input(batch, error);
    const bool has_begun = status == SG_OK && worker->gpu;
    if (has_begun) {
        status = gpu_pass_begin(worker->gpu, batch, worker->arena, is_first, exact, error);
    }
    if (status == SG_OK) {
        status = run_modules(worker, batch, &must_repeat, error);
    }
    const bool is_fatal = has_begun && !end_gpu_pass(worker, error);
    for (guint i = 0; i < batch->graph->products->len; i++) {
        if (batch->tables[i] && batch->tables[i]->arena == worker->arena) {
            g_clear_pointer(&batch->tables[i], table_free);
        }
    }
    arena_reset(worker->arena);
    worker->arena->exact = false;
    if (status == SG_OK && !is_fatal && !must_repeat && !batch_publish(batch)) {
        status = out_of_memory(batch->arena, error);
    }
    return is_fatal || status == SG_CANCELLED ? BATCH_FATAL
           : status == SG_OUT_OF_MEMORY       ? BATCH_TOO_LARGE
           : status != SG_OK                  ? BATCH_FAILED
           : must_repeat                      ? BATCH_RUNNING
                                              : BATCH_DONE;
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

BatchState worker_run(Worker *worker, Batch *batch, bool exact)
{
    SgError error;
    batch->worker = worker->index;
    if (worker->gpu) {
        device_use(worker->shared->gpu);
    }
    if (exact) {
        take_exhaustion(worker->shared);
    }
    BatchState state = attempt(worker, batch, true, exact, &error);
    while (state == BATCH_RUNNING) {
        batch->repeats++;
        state = attempt(worker, batch, false, exact, &error);
    }
    /* Skipping an event that is within the limit would make results depend on the machine. */
    if (exact && state == BATCH_TOO_LARGE && take_exhaustion(worker->shared)) {
        state = BATCH_FATAL;
    }
    if (state != BATCH_DONE) {
        batch_record_failure(batch, &error);
    }
    return state;
}
