#include "gpu_method.h"

#include "gpu_audit.h"
#include "graph/call.h"

/* Up to this size, one copy of an output with its unused room is quicker than one for each column.
 */
enum { SMALL_OUTPUT_BYTES = 512 << 10 };

typedef struct {
    Call call;
    DeviceBatch *batch;
    uint32_t n_scratch_extents;
    GArray *guards; /* Guard; NULL unless the job is audited */
    GArray *parts;  /* SgPart_, if the method has asked for its layout */
    const EventSlice *slice;
    const Gate *gate;
    uint64_t *ids; /* and then the source ids, of the gate's places, once they are known */
} GpuCall;

static SgRows scratch_rows(SgCall *public)
{
    GpuCall *call = (GpuCall *)public;
    DeviceBatch *batch = call->batch;
    const Module *module = call->call.module;
    if (call->n_scratch_extents == MAX_SCRATCH_EXTENTS) {
        sg_fail(public, "a GPU method may take only %d scratch extents", MAX_SCRATCH_EXTENTS);
        return (SgRows){0};
    }
    const uint32_t slot = scratch_slot(batch->graph, module->position, call->n_scratch_extents++);
    return gpu_counts_use(&batch->counts, slot, module, gate_slot(batch->graph, call->gate),
                          batch->arena);
}

static uint32_t gpu_error(SgCall *public, const char *message)
{
    GpuCall *call = (GpuCall *)public;
    const Refusal refusal = {call->call.module, message};
    g_array_append_val(call->batch->refusals, refusal);
    return STOP_FIRST_ERROR + call->batch->refusals->len - 1;
}

static SgStatus gpu_layout(SgCall *public, SgLayout_ *layout)
{
    GpuCall *call = (GpuCall *)public;
    DeviceBatch *batch = call->batch;
    const Module *module = call->call.module;
    /* Unlike scratch memory, it outlasts the later modules. */
    SgRefusal_ *text = arena_allocate(batch->arena, sizeof *text, false);
    if (!text) {
        return public->status = out_of_memory(batch->arena, call->call.error);
    }
    call->parts = call->parts ? call->parts : gpu_layout_parts(module);
    *layout = (SgLayout_){(const SgPart_ *)call->parts->data,
                          call->parts->len,
                          (uint32_t)module->state_size,
                          gpu_error(public, NULL),
                          text,
                          gpu_counts_zeros(&batch->counts, module)};
    g_array_index(batch->refusals, Refusal, batch->refusals->len - 1).on_device = text;
    return SG_OK;
}

static void gpu_copy(SgCall *public, void *to, const void *from, size_t size)
{
    stream_copy(((GpuCall *)public)->batch->arena->stream, to, from, size);
}

/* Also tells the method which events it has. A spare place has the ids of the batch's first. */
static SgStatus gpu_wait(SgCall *public)
{
    GpuCall *call = (GpuCall *)public;
    Stream *stream = call->batch->arena->stream;
    const uint32_t n_places = public->n_events;
    g_autofree uint32_t *events = g_new0(uint32_t, n_places);
    if (call->gate) {
        stream_download(stream, events, gpu_gates_events(call->batch->gates, call->gate),
                        n_places * sizeof *events);
    }
    SgError fault;
    if (stream_wait(stream, &fault)) {
        return sg_fail(public, "%s", fault.message);
    }
    const EventSlice *slice = call->slice;
    call->ids = call->ids ? call->ids : g_new(uint64_t, 2 * (size_t)n_places);
    for (uint32_t place = 0; place < n_places; place++) {
        const uint32_t event = !call->gate                    ? place
                               : events[place] < slice->count ? events[place]
                                                              : 0;
        call->ids[place] = slice->events->ids[slice->first + event];
        call->ids[n_places + place] = slice->events->source_ids[slice->first + event];
    }
    public->ids = call->ids;
    public->source_ids = call->ids + n_places;
    return public->status;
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

static void bind_inputs(const DeviceBatch *batch, const Module *module, void *state)
{
    for (guint i = 0; i < module->inputs->len; i++) {
        const Wire *wire = wire_at(module->inputs, i);
        if (wire->binding && !product_is_condition(wire->binding->product)) {
            table_bind_device(
                gpu_gates_input(batch->gates, module, wire->binding->product, batch->tables),
                wire->binding, wire_view(wire, state));
        }
    }
}

static bool allocate_output(const GpuCall *call, Table *table, Extent extent, uint32_t capacity)
{
    if (call->guards) {
        return audit_allocate(table, extent, capacity, call->guards);
    }
    return product_has_copied_arrays(table->product) && !table->arena->budget->poison &&
                   table_block_size(table, extent, capacity) <= SMALL_OUTPUT_BYTES
               ? table_allocate_block(table, extent, capacity)
               : table_allocate(table, extent, capacity, false);
}

static SgStatus bind_outputs(const GpuCall *call, void *state, SgError *error)
{
    DeviceBatch *batch = call->batch;
    const Module *module = call->call.module;
    for (guint i = 0; i < module->outputs->len; i++) {
        const Wire *wire = wire_at(module->outputs, i);
        if (!wire->binding) {
            continue;
        }
        const Product *product = wire->binding->product;
        Table *table = batch->tables[product->index] = table_new(product, batch->arena, 0);
        for (Extent extent = ROWS; extent < product->n_extents; extent++) {
            const SgRows rows =
                gpu_counts_use(&batch->counts, product_slot(product, extent), module,
                               gate_slot(batch->graph, call->gate), batch->arena);
            table->device_offsets[extent] = rows.offsets;
            if (!allocate_output(call, table, extent, rows.capacity)) {
                return out_of_memory(batch->arena, error);
            }
        }
        table_bind_device(table, wire->binding, wire_view(wire, state));
    }
    return SG_OK;
}

SgStatus gpu_method_enqueue(Module *module, DeviceBatch *batch, const EventSlice *slice,
                            SgError *error)
{
    void *state = g_alloca(module->state_size + 1);
    module_instantiate(module, state);
    g_autoptr(GArray) guards =
        is_audited(batch->arena) ? g_array_new(FALSE, FALSE, sizeof(Guard)) : NULL;
    GpuCall call = {.batch = batch,
                    .guards = guards,
                    .slice = slice,
                    .gate = menu_gate(batch->graph->menu, module)};
    SgCall *public = &call.call.public;
    call_init(&call.call, module, batch->arena, error);
    SgHost services = call_services;
    services.scratch_rows = scratch_rows;
    services.gpu_error = gpu_error;
    services.gpu_layout = gpu_layout;
    services.gpu_copy = gpu_copy;
    services.gpu_wait = gpu_wait;
    services.scratch = guards ? guarded_scratch : services.scratch;
    public->host = &services;
    public->stream = stream_handle(batch->arena->stream);
    public->gpu = gpu_counts_batch(&batch->counts);
    public->gpu_number = batch->arena->budget->driver.gpu;
    if (call_find_worker(&call.call)) {
        return error->status;
    }
    if (gpu_gates_enter(batch->gates, module, batch->tables, &batch->counts, batch->arena, public,
                        error) ||
        bind_outputs(&call, state, error)) {
        return module_blame(module, error);
    }
    public->n_events = public->gpu.n_events;
    if (public->n_events == 0) {
        return SG_OK; /* its outputs' offsets are zero already */
    }
    bind_inputs(batch, module, state);
    device_begin_range(module->label);
    SgStatus status = module->plugin->table.produce_gpu(state, public);
    device_end_range();
    g_clear_pointer(&call.parts, g_array_unref);
    g_free(call.ids);
    if (guards && !status && !public->status) {
        status = public->status = audit_guards(guards, batch->arena, error);
    }
    return call_finish(&call.call, status);
}
