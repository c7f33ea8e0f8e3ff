#include "gpu_pass.h"

#include "gpu_audit.h"
#include "gpu_copy.h"

#include <string.h>

/* Values of the stop flag, as in <sagitta/gpu.cuh>. */
enum { STOP_OVERFLOW = 1, STOP_FIRST_ERROR };
/* The control block: the stop flag, the events' ids, and then a slot for each extent. A slot has
 * the offsets, of which the last is the number of rows needed, and a count of events reported. */
enum { IDS_WORD = 2, SLOT_EXTRA_WORDS = 2, MIN_CAPACITY = 256 };

typedef struct {
    Module *module; /* NULL for an upload */
    _Atomic float *rows_per_event;
    uint32_t capacity;
} Slot;

typedef struct {
    const Module *module;
    const char *message;
} Refusal;

struct GpuPass {
    const Graph *graph;
    Stream *stream;
    Arena *arena;
    Table **tables; /* by product index */
    uint32_t max_slots;
    Slot *slots;
    uint64_t *least_capacity; /* by slot: what earlier attempts at the batch needed */
    GArray *refusals;

    /* The attempt. */
    Batch *batch;
    Arena *staging;
    uint32_t *control[N_SIDES];
    uint32_t n_slots;
    uint32_t n_passed, n_fetched; /* modules, by position */
    double start;
    bool has_failed_audit;
};

typedef struct {
    Call call;
    GpuPass *pass;
    uint32_t n_extents, n_scratch_rows;
    GArray *guards; /* Guard; NULL unless the job is audited */
} GpuCall;

GpuPass *gpu_pass_new(const Graph *graph, Budget *device_budget)
{
    GpuPass *pass = g_new0(GpuPass, 1);
    pass->graph = graph;
    /* A mark before and after each module, and one at the start. */
    pass->stream = stream_new(2 * graph->event_modules->len + 1);
    pass->arena = arena_take(device_budget);
    pass->arena->stream = pass->stream;
    pass->tables = g_new0(Table *, graph->products->len);
    pass->max_slots = N_EXTENTS * graph->products->len;
    for (guint i = 0; i < graph->event_modules->len; i++) {
        const Module *module = graph->event_modules->pdata[i];
        pass->max_slots += module->side == DEVICE ? MAX_SCRATCH_ROWS : 0;
    }
    pass->slots = g_new0(Slot, pass->max_slots);
    pass->least_capacity = g_new0(uint64_t, pass->max_slots);
    pass->refusals = g_array_new(FALSE, FALSE, sizeof(Refusal));
    return pass;
}

void gpu_pass_free(GpuPass *pass)
{
    if (!pass) {
        return;
    }
    arena_give_back(pass->arena);
    stream_free(pass->stream);
    g_free(pass->tables);
    g_free(pass->slots);
    g_free(pass->least_capacity);
    g_array_unref(pass->refusals);
    g_free(pass);
}

void gpu_pass_trim(GpuPass *pass)
{
    arena_trim(pass->arena);
}

static uint32_t n_events_of(const GpuPass *pass)
{
    return pass->batch->slice.count;
}

static size_t slot_word(const GpuPass *pass, uint32_t slot)
{
    const size_t n_events = n_events_of(pass);
    return IDS_WORD + 2 * n_events + slot * (n_events + SLOT_EXTRA_WORDS);
}

static uint32_t *host_offsets(const GpuPass *pass, const uint32_t *device_offsets)
{
    return pass->control[HOST] + (device_offsets - pass->control[DEVICE]);
}

SgStatus gpu_pass_begin(GpuPass *pass, Batch *batch, Arena *staging, bool is_first_attempt,
                        bool exact, SgError *error)
{
    pass->batch = batch;
    pass->staging = staging;
    pass->arena->exact = exact;
    pass->n_slots = pass->n_passed = pass->n_fetched = 0;
    g_array_set_size(pass->refusals, 0);
    if (is_first_attempt) {
        memset(pass->least_capacity, 0, pass->max_slots * sizeof *pass->least_capacity);
    }
    const size_t size = slot_word(pass, pass->max_slots) * sizeof(uint32_t);
    for (Side side = HOST; side < N_SIDES; side++) {
        Arena *arena = side == HOST ? staging : pass->arena;
        pass->control[side] = arena_allocate(arena, size, false);
        if (!pass->control[side]) {
            return out_of_memory(arena, error);
        }
    }
    memset(pass->control[HOST], 0, size);
    memcpy(pass->control[HOST] + IDS_WORD, batch->slice.events->source_ids + batch->slice.first,
           n_events_of(pass) * sizeof(uint64_t));
    pass->start = monotonic_seconds();
    stream_mark(pass->stream, 0);
    stream_upload(pass->stream, pass->control[DEVICE], pass->control[HOST], size);
    return SG_OK;
}

static uint32_t *take_slot(GpuPass *pass, Slot slot)
{
    pass->slots[pass->n_slots] = slot;
    return pass->control[DEVICE] + slot_word(pass, pass->n_slots++);
}

/* The module's next extent, with the room that it has needed lately, and a margin. */
static SgRows next_extent(GpuCall *call)
{
    GpuPass *pass = call->pass;
    Module *module = call->call.module;
    _Atomic float *rows_per_event = &module->rows_per_event[call->n_extents++];
    const double usual = pass->arena->exact ? 0 : (double)*rows_per_event * n_events_of(pass);
    const uint64_t guess = pass->arena->budget->starve ? 0 : (uint64_t)(1.2 * usual) + MIN_CAPACITY;
    const uint64_t rows = MAX(guess, pass->least_capacity[pass->n_slots]);
    const uint32_t capacity = (uint32_t)MIN(rows, TABLE_MAX_ROWS);
    return (SgRows){0, capacity, take_slot(pass, (Slot){module, rows_per_event, capacity})};
}

static SgRows scratch_rows(SgCall *public)
{
    GpuCall *call = (GpuCall *)public;
    if (call->n_scratch_rows++ >= MAX_SCRATCH_ROWS) {
        sg_fail(public, "a GPU method may take only %d scratch extents", MAX_SCRATCH_ROWS);
        return (SgRows){0};
    }
    return next_extent(call);
}

static uint32_t gpu_error(SgCall *public, const char *message)
{
    GpuCall *call = (GpuCall *)public;
    const Refusal refusal = {call->call.module, message};
    g_array_append_val(call->pass->refusals, refusal);
    return STOP_FIRST_ERROR + call->pass->refusals->len - 1;
}

static void *guarded_scratch(SgCall *public, size_t count, size_t element_size)
{
    char *memory = call_services.scratch(public, MAX(count, count + GUARD_ROWS), element_size);
    if (memory) {
        const Guard guard = {memory + (count + SG_PADDING_ROWS) * element_size,
                             GUARD_ROWS * element_size};
        g_array_append_val(((GpuCall *)public)->guards, guard);
    }
    return memory;
}

static SgStatus upload(GpuPass *pass, const Product *product, SgError *error)
{
    const Table *host = pass->batch->tables[product->index];
    Table *device = pass->tables[product->index] = table_new(product, pass->arena, 0);
    for (Extent extent = ROWS; extent < product->n_extents; extent++) {
        const size_t size = (n_events_of(pass) + 1) * sizeof(uint32_t);
        uint32_t *offsets = device->device_offsets[extent] = take_slot(pass, (Slot){0});
        memcpy(host_offsets(pass, offsets), host->offsets[extent], size);
        stream_upload(pass->stream, offsets, host_offsets(pass, offsets), size);
        if (!table_allocate(device, extent, table_rows(host, extent), true)) {
            return out_of_memory(pass->arena, error);
        }
    }
    table_copy_arrays(host, device, DEVICE, pass->stream);
    return SG_OK;
}

static SgStatus bind_inputs(GpuPass *pass, const Module *module, void *state, SgError *error)
{
    for (guint i = 0; i < module->inputs->len; i++) {
        const Wire *wire = wire_at(module->inputs, i);
        const Product *product = wire->binding ? wire->binding->product : NULL;
        if (!product || product_is_condition(product)) {
            continue;
        }
        if (!pass->tables[product->index] && upload(pass, product, error)) {
            return error->status;
        }
        table_bind_device(pass->tables[product->index], wire->binding, wire_view(wire, state));
    }
    return SG_OK;
}

static SgStatus bind_outputs(GpuCall *call, void *state, SgError *error)
{
    GpuPass *pass = call->pass;
    const GArray *outputs = call->call.module->outputs;
    for (guint i = 0; i < outputs->len; i++) {
        const Wire *wire = wire_at(outputs, i);
        if (!wire->binding) {
            continue;
        }
        const Product *product = wire->binding->product;
        Table *table = pass->tables[product->index] = table_new(product, pass->arena, 0);
        for (Extent extent = ROWS; extent < product->n_extents; extent++) {
            const SgRows rows = next_extent(call);
            table->device_offsets[extent] = rows.offsets;
            if (call->guards ? !audit_allocate(table, extent, rows.capacity, call->guards)
                             : !table_allocate(table, extent, rows.capacity, false)) {
                return out_of_memory(pass->arena, error);
            }
        }
        table_bind_device(table, wire->binding, wire_view(wire, state));
    }
    return SG_OK;
}

/* Frees what no later GPU module reads, unless it has yet to go to the host. */
static void free_finished(GpuPass *pass)
{
    for (guint i = 0; i < pass->graph->products->len; i++) {
        const Product *product = pass->graph->products->pdata[i];
        const bool is_awaited = product->is_copied && !pass->batch->tables[i];
        if (pass->tables[i] && product->last_use[DEVICE] < pass->n_passed && !is_awaited) {
            g_clear_pointer(&pass->tables[i], table_free);
        }
    }
}

SgStatus gpu_pass_enqueue(GpuPass *pass, Module *module, SgError *error)
{
    void *state = g_alloca(module->state_size + 1);
    module_instantiate(module, state);
    g_autoptr(GArray) guards =
        is_audited(pass->arena) ? g_array_new(FALSE, FALSE, sizeof(Guard)) : NULL;
    GpuCall call = {.pass = pass, .guards = guards};
    call_init(&call.call, module, pass->arena, error);
    SgHost services = call_services;
    services.scratch_rows = scratch_rows;
    services.gpu_error = gpu_error;
    services.scratch = guards ? guarded_scratch : services.scratch;
    call.call.public.host = &services;
    call.call.public.stream = stream_handle(pass->stream);
    call.call.public.gpu = (SgGpuBatch){n_events_of(pass), pass->control[DEVICE],
                                        (const uint64_t *)(pass->control[DEVICE] + IDS_WORD)};
    if (bind_inputs(pass, module, state, error) || bind_outputs(&call, state, error)) {
        return module_blame(module, error);
    }
    device_begin_range(module->label);
    stream_mark(pass->stream, 2 * module->position + 1);
    SgStatus status = module->plugin->table.produce_gpu(state, &call.call.public);
    if (guards && !status && !call.call.public.status) {
        status = call.call.public.status = audit_guards(guards, pass->arena, error);
        pass->has_failed_audit = status != SG_OK;
    }
    status = call_finish(&call.call, status);
    stream_mark(pass->stream, 2 * module->position + 2);
    device_end_range();
    pass->n_passed = module->position + 1;
    free_finished(pass);
    return status;
}

static uint32_t rows_needed(const GpuPass *pass, uint32_t slot)
{
    return pass->control[HOST][slot_word(pass, slot) + n_events_of(pass)];
}

/* Room rises at once with the need, and falls slowly. */
static void learn_sizes(const GpuPass *pass)
{
    const float n_events = (float)n_events_of(pass);
    const float decay = 1 - MIN(0.05f, 2e-4f * n_events);
    for (uint32_t s = 0; s < pass->n_slots && !pass->arena->exact; s++) {
        _Atomic float *usual = pass->slots[s].rows_per_event;
        if (usual) {
            const float before = decay * *usual;
            *usual = MAX(before, (float)rows_needed(pass, s) / n_events);
        }
    }
}

static SgStatus make_room(GpuPass *pass, SgError *error)
{
    bool is_explained = false;
    for (uint32_t s = 0; s < pass->n_slots; s++) {
        const uint64_t needed = rows_needed(pass, s);
        if (!pass->slots[s].module || needed <= pass->slots[s].capacity) {
            continue;
        }
        if (needed > TABLE_MAX_ROWS) {
            pass->arena->refused = SIZE_MAX;
            out_of_memory(pass->arena, error);
            return module_blame(pass->slots[s].module, error);
        }
        /* A list of claimed places stops being counted when it overflows. */
        const bool is_whole_count = pass->control[HOST][slot_word(pass, s + 1) - 1] != 0;
        pass->least_capacity[s] = is_whole_count ? needed : 2 * needed;
        is_explained = true;
    }
    return is_explained ? SG_OK
                        : error_set(error, SG_FAILED, "a kernel reported an overflow of nothing");
}

static SgStatus download(GpuPass *pass, const Table *device, SgError *error)
{
    const Product *product = device->product;
    Arena *arena = product->is_delivered ? pass->batch->arena : pass->staging;
    Table *host = pass->batch->tables[product->index] =
        table_new(product, arena, n_events_of(pass));
    host->n_events = n_events_of(pass);
    const size_t size = (host->n_events + 1) * sizeof(uint32_t);
    memset(host->offsets[ITEMS], 0, size);
    for (Extent extent = ROWS; extent < product->n_extents; extent++) {
        memcpy(host->offsets[extent], host_offsets(pass, device->device_offsets[extent]), size);
        if (!table_allocate(host, extent, table_rows(host, extent), true)) {
            out_of_memory(arena, error);
            return module_blame(product->producer, error);
        }
    }
    table_copy_arrays(host, device, HOST, pass->stream);
    pass->has_failed_audit =
        is_audited(pass->arena) && audit_first_items(host, pass->stream, error);
    return pass->has_failed_audit ? error->status : SG_OK;
}

/* A module's first slot is that of its first output's rows. */
static void record_runs(GpuPass *pass)
{
    const Module *previous = NULL;
    for (uint32_t s = 0; s < pass->n_slots; s++) {
        const Module *module = pass->slots[s].module;
        if (module && module != previous && module->position >= pass->n_fetched) {
            const uint32_t mark = 2 * module->position + 1;
            pass->batch->runs[module->position] = (ModuleRun){
                pass->start + stream_seconds_between(pass->stream, 0, mark),
                stream_seconds_between(pass->stream, mark, mark + 1), rows_needed(pass, s)};
        }
        previous = module;
    }
    pass->n_fetched = pass->n_passed;
}

SgStatus gpu_pass_fetch(GpuPass *pass, bool *must_repeat, SgError *error)
{
    if (pass->n_fetched == pass->n_passed) {
        return SG_OK;
    }
    stream_download(pass->stream, pass->control[HOST], pass->control[DEVICE],
                    slot_word(pass, pass->n_slots) * sizeof(uint32_t));
    if (stream_wait(pass->stream, error)) {
        return error->status;
    }
    const uint32_t stop = pass->control[HOST][0];
    if (stop >= STOP_FIRST_ERROR && stop - STOP_FIRST_ERROR < pass->refusals->len) {
        const Refusal *refusal = &g_array_index(pass->refusals, Refusal, stop - STOP_FIRST_ERROR);
        error_set(error, SG_FAILED, "%s", refusal->message);
        return module_blame(refusal->module, error);
    }
    learn_sizes(pass);
    *must_repeat = stop != 0;
    if (*must_repeat) {
        return make_room(pass, error);
    }
    for (guint i = 0; i < pass->graph->products->len; i++) {
        const Table *device = pass->tables[i];
        if (device && device->product->is_copied && !pass->batch->tables[i] &&
            download(pass, device, error)) {
            return error->status;
        }
    }
    record_runs(pass);
    free_finished(pass);
    return stream_wait(pass->stream, error);
}

SgStatus gpu_pass_end(GpuPass *pass, SgError *error)
{
    /* After a failure, copies may still be reading host memory that is about to be reused. */
    const SgStatus status = stream_wait(pass->stream, error);
    for (guint i = 0; i < pass->graph->products->len; i++) {
        g_clear_pointer(&pass->tables[i], table_free);
    }
    pass->batch->device_bytes = pass->arena->peak_live;
    arena_reset(pass->arena);
    pass->arena->exact = false;
    return status;
}

bool gpu_pass_failed_audit(const GpuPass *pass)
{
    return pass->has_failed_audit;
}
