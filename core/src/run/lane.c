#include "lane.h"

void lane_init(Lane *lane, const Workshop *workshop, uint32_t index)
{
    Budget *device = workshop->budgets[DEVICE];
    *lane = (Lane){workshop, index, arena_take(workshop->budgets[HOST]),
                   device ? gpu_pass_new(workshop->graph, device) : NULL};
    const GPtrArray *products = workshop->graph->products;
    lane->heads = g_new0(void *, products->len + 1);
    for (guint i = 0; i < products->len; i++) {
        lane->heads[i] = g_malloc(table_head_size(products->pdata[i], workshop->max_batch));
    }
}

void lane_clear(Lane *lane)
{
    for (void **head = lane->heads; *head; head++) {
        g_free(*head);
    }
    g_free(lane->heads);
    gpu_pass_free(lane->gpu);
    arena_give_back(lane->arena);
}

void lane_trim(Lane *lane)
{
    arena_trim(lane->arena);
    if (lane->gpu) {
        gpu_pass_trim(lane->gpu);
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

static SgStatus run_on_cpu(Lane *lane, Batch *batch, Module *module, SgError *error)
{
    const Workshop *workshop = lane->workshop;
    const EventSlice *slice = &batch->slice;
    for (guint i = 0; i < module->made->len; i++) {
        const Product *product = module->made->pdata[i];
        batch->tables[product->index] =
            product->is_delivered
                ? table_new(product, batch->arena, slice->count)
                : table_init(lane->heads[product->index], product, lane->arena, slice->count);
    }
    const CpuStep step = {module, batch->tables, slice->events->source_ids + slice->first,
                          workshop->vector_bits, workshop->is_cancelled};
    const double start = lane->clock;
    if (workshop->helpers && slice->count > 1
            ? helpers_run(workshop->helpers, &step, slice->count, batch->graph->products->len,
                          batch->tables, error)
            : cpu_step_run(&step, 0, slice->count, batch->tables, lane->arena, error)) {
        return error->status;
    }
    const Table *first_output = batch->tables[((const Product *)module->made->pdata[0])->index];
    lane->clock = monotonic_seconds();
    batch->runs[module->position] =
        (ModuleRun){start, lane->clock - start, table_rows(first_output, ROWS)};
    for (guint i = 0; i < module->finished->len; i++) {
        g_clear_pointer(&batch->tables[((const Product *)module->finished->pdata[i])->index],
                        table_free);
    }
    return SG_OK;
}

static SgStatus run_on_gpu(Lane *lane, Module *module, SgError *error)
{
    const SgStatus status = gpu_pass_enqueue(lane->gpu, module, error);
    lane->end_in_flight = module->position + 1;
    /* A GPU method sees no event's data, so no event is to blame if it fails. */
    lane->has_launch_failed = status != SG_OK && status != SG_OUT_OF_MEMORY;
    return status;
}

static SgStatus fetch(Lane *lane, bool *must_repeat, SgError *error)
{
    if (gpu_pass_fetch(lane->gpu, must_repeat, error)) {
        return error->status;
    }
    lane->first_in_flight = lane->end_in_flight;
    return SG_OK;
}

static SgStatus run_modules(Lane *lane, Batch *batch, bool *must_repeat, SgError *error)
{
    const GPtrArray *modules = batch->graph->event_modules;
    SgStatus status = SG_OK;
    for (guint i = 0; i < modules->len && status == SG_OK && !*must_repeat; i++) {
        Module *module = modules->pdata[i];
        if (module->side == DEVICE) {
            status = run_on_gpu(lane, module, error);
            continue;
        }
        if (lane->gpu && reads_from_gpu(module)) {
            status = fetch(lane, must_repeat, error);
        }
        if (lane->gpu || i == 0) {
            lane->clock = monotonic_seconds();
        }
        if (status == SG_OK && !*must_repeat) {
            status = run_on_cpu(lane, batch, module, error);
        }
    }
    if (lane->gpu && status == SG_OK && !*must_repeat) {
        status = fetch(lane, must_repeat, error);
    }
    return status;
}

/* A kernel's fault shows in whichever CUDA call comes next, on any stream. */
static void name_suspects(const Lane *lane, SgError *error)
{
    const GPtrArray *modules = lane->workshop->graph->event_modules;
    const char *separator = "; in flight: ";
    for (uint32_t i = lane->first_in_flight; i < lane->end_in_flight; i++) {
        const Module *module = modules->pdata[i];
        if (module->side == DEVICE) {
            error_append(error, "%s'%s'", separator, module->label);
            separator = ", ";
        }
    }
    error_append(error, "; --streams 1 with CUDA_LAUNCH_BLOCKING=1 finds a faulty module");
}

/* Returns false, with the reason in `error`, if the GPU cannot go on. */
static bool end_gpu_pass(Lane *lane, SgError *error)
{
    SgError fault;
    if (gpu_pass_end(lane->gpu, &fault) == SG_OK) {
        return !lane->has_launch_failed && !gpu_pass_failed_audit(lane->gpu);
    }
    if (!lane->has_launch_failed || !device_launches_block()) {
        *error = fault;
        name_suspects(lane, error);
    }
    return false;
}

/* Returns BATCH_RUNNING if the GPU needs another attempt, with more room. */
static BatchState attempt(Lane *lane, Batch *batch, bool is_first, bool exact, SgError *error)
{
    batch_drop_results(batch);
    batch->arena = arena_take(lane->workshop->budgets[HOST]);
    batch->arena->exact = lane->arena->exact = exact;
    lane->first_in_flight = lane->end_in_flight = 0;
    lane->has_launch_failed = false;
    bool must_repeat = false;
    SgStatus status = take_input(batch, error);
    const bool has_begun = status == SG_OK && lane->gpu;
    if (has_begun) {
        status = gpu_pass_begin(lane->gpu, batch, lane->arena, is_first, exact, error);
    }
    if (status == SG_OK) {
        status = run_modules(lane, batch, &must_repeat, error);
    }
    const bool is_fatal = has_begun && !end_gpu_pass(lane, error);
    for (guint i = 0; i < batch->graph->products->len; i++) {
        if (batch->tables[i] && batch->tables[i]->arena == lane->arena) {
            g_clear_pointer(&batch->tables[i], table_free);
        }
    }
    arena_reset(lane->arena);
    lane->arena->exact = false;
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
static bool take_exhaustion(const Workshop *workshop)
{
    bool is_exhausted = false;
    for (Side side = HOST; side < N_SIDES; side++) {
        Budget *budget = workshop->budgets[side];
        is_exhausted |= budget && atomic_exchange(&budget->is_exhausted, false);
    }
    return is_exhausted;
}

BatchState lane_run(Lane *lane, Batch *batch, bool exact)
{
    SgError error;
    batch->lane = lane->index;
    if (exact) {
        take_exhaustion(lane->workshop);
    }
    BatchState state = attempt(lane, batch, true, exact, &error);
    while (state == BATCH_RUNNING) {
        batch->repeats++;
        state = attempt(lane, batch, false, exact, &error);
    }
    /* Skipping an event that is within the limit would make results depend on the machine. */
    if (exact && state == BATCH_TOO_LARGE && take_exhaustion(lane->workshop)) {
        state = BATCH_FATAL;
    }
    if (state != BATCH_DONE) {
        batch_record_failure(batch, &error);
    }
    return state;
}
