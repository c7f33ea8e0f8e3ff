#include "gpu_pass.h"

#include "device.h"
#include "gpu_copy.h"

/* Launches are recorded after so many batches of one size. A recording keeps the capacities that it
 * was made with, so it is renewed now and then. */
enum { BATCHES_BEFORE_RECORDING = 4, BATCHES_PER_RECORDING = 2048 };

struct GpuStreams {
    GAsyncQueue *idle; /* GpuPass */
    _Atomic float *usual_rows;
    uint32_t n_slots;
};

struct GpuPass {
    GpuStreams *streams;
    Stream *stream;
    DeviceBatch device;
    bool may_record;
    bool has_recording;   /* `device` then stays as it is from batch to batch */
    uint32_t n_alike;     /* batches in a row of one size */
    uint64_t gpu_version; /* of the latest batch's interval */

    Batch *batch;
    Arena *host_arena;
    uint32_t n_done, n_enqueued; /* modules, by position */
    double start;                /* of the latest enqueuing */
    bool has_method_failed;
};

/* ---- Streams ---- */

GpuStreams *gpu_streams_new(const Graph *graph, Budget *device_budget, uint32_t n_streams,
                            bool may_record)
{
    GpuGates *plan = gpu_gates_new(graph);
    const uint32_t n_slots = gpu_gates_count_slots(plan);
    gpu_gates_free(plan);
    GpuStreams *streams = g_new(GpuStreams, 1);
    *streams =
        (GpuStreams){g_async_queue_new(), g_malloc0_n(n_slots, sizeof(_Atomic float)), n_slots};
    device_use(device_budget->driver.gpu);
    for (uint32_t i = 0; i < n_streams; i++) {
        GpuPass *pass = g_new(GpuPass, 1);
        /* A mark at the start, and one after each module. */
        *pass = (GpuPass){
            streams,
            stream_new(graph->event_modules->len + 1),
            {graph,
             arena_take(device_budget),
             g_new0(Table *, graph->products->len),
             {n_slots, 0, 0, g_new0(Slot, n_slots), streams->usual_rows, graph->event_modules->len},
             g_array_new(FALSE, FALSE, sizeof(Refusal)),
             gpu_gates_new(graph)},
            may_record};
        pass->device.arena->stream = pass->stream;
        g_async_queue_push(streams->idle, pass);
    }
    return streams;
}

static void clear_device(GpuPass *pass)
{
    DeviceBatch *device = &pass->device;
    for (guint i = 0; i < device->graph->products->len; i++) {
        g_clear_pointer(&device->tables[i], table_free);
    }
    gpu_gates_free_finished(device->gates, UINT32_MAX);
    for (uint32_t s = 0; s < device->counts.n_slots; s++) {
        device->counts.slots[s].is_used = false;
    }
    g_array_set_size(device->refusals, 0);
    arena_reset(device->arena);
    pass->n_alike = pass->has_recording ? 0 : pass->n_alike;
    pass->has_recording = false;
}

void gpu_streams_free(GpuStreams *streams)
{
    for (GpuPass *pass; (pass = g_async_queue_try_pop(streams->idle));) {
        device_use(pass->device.arena->budget->driver.gpu);
        arena_give_back(pass->device.arena);
        stream_free(pass->stream);
        g_free(pass->device.tables);
        g_free(pass->device.counts.slots);
        g_array_unref(pass->device.refusals);
        gpu_gates_free(pass->device.gates);
        g_free(pass);
    }
    g_async_queue_unref(streams->idle);
    g_free((void *)streams->usual_rows);
    g_free(streams);
}

void gpu_streams_trim(GpuStreams *streams)
{
    for (int n = g_async_queue_length(streams->idle); n > 0; n--) {
        GpuPass *pass = g_async_queue_pop(streams->idle);
        clear_device(pass);
        arena_trim(pass->device.arena);
        g_async_queue_push(streams->idle, pass);
    }
    for (uint32_t s = 0; s < streams->n_slots; s++) {
        streams->usual_rows[s] = 0;
    }
}

/* ---- One batch ---- */

GpuPass *gpu_pass_begin(GpuStreams *streams, Batch *batch, Arena *host_arena)
{
    GpuPass *pass = g_async_queue_pop(streams->idle);
    GpuCounts *counts = &pass->device.counts;
    pass->batch = batch;
    pass->host_arena = host_arena;
    pass->n_done = pass->n_enqueued = 0;
    pass->has_method_failed = false;
    const uint64_t version = batch->slice.interval->gpu_version;
    const bool is_alike = counts->n_events == batch->slice.count && pass->gpu_version == version;
    pass->n_alike = is_alike ? pass->n_alike + 1 : 0;
    pass->gpu_version = version;
    if (pass->has_recording && (pass->n_alike == 0 || pass->n_alike > BATCHES_PER_RECORDING ||
                                !inputs_fit(batch, &pass->device))) {
        clear_device(pass);
    }
    pass->device.arena->exact = host_arena->exact;
    counts->n_events = batch->slice.count;
    counts->menu_words = gpu_gates_menu_words(pass->device.gates, counts->n_events);
    counts->block[HOST] = NULL;
    for (uint32_t s = 0; s < counts->n_slots; s++) {
        counts->slots[s].least_capacity = 0;
        counts->slots[s].is_tight = false;
    }
    return pass;
}

static SgStatus zero_counts(GpuPass *pass, SgError *error)
{
    GpuCounts *counts = &pass->device.counts;
    const size_t size = gpu_counts_block_size(counts);
    if (!counts->block[HOST] &&
        !(counts->block[HOST] = arena_allocate(pass->host_arena, size, false))) {
        return out_of_memory(pass->host_arena, error);
    }
    if (!pass->has_recording) {
        arena_expect(pass->device.arena, pass->batch->likely_bytes[DEVICE]);
        if (!(counts->block[DEVICE] = arena_allocate(pass->device.arena, size, false))) {
            return out_of_memory(pass->device.arena, error);
        }
    }
    arena_pin(pass->host_arena);
    gpu_counts_zero(counts, pass->batch->slice.events->source_ids + pass->batch->slice.first);
    gpu_gates_write_menu(pass->device.gates, counts, &pass->batch->decisions);
    return SG_OK;
}

/* Frees what no later GPU module reads, unless it has yet to go to the host. A recording needs the
 * place of its uploads again. */
static void free_finished(GpuPass *pass)
{
    const GPtrArray *products = pass->device.graph->products;
    for (guint i = 0; i < products->len; i++) {
        const Product *product = products->pdata[i];
        Table *table = pass->device.tables[i];
        if (table && product->last_use[DEVICE] < pass->n_enqueued &&
            !(product->is_copied && (pass->has_recording || !pass->batch->tables[i]) &&
              product_has_copied_arrays(product))) {
            table_free_rows(table);
        }
    }
    gpu_gates_free_finished(pass->device.gates, pass->n_enqueued);
}

static SgStatus enqueue_modules(GpuPass *pass, uint32_t end, SgError *error)
{
    const EventSlice *slice = &pass->batch->slice;
    stream_mark(pass->stream, 0);
    for (uint32_t position = pass->n_done; position < end; position++) {
        Module *module = slice->interval->event_modules[position];
        if (module->side == HOST) {
            continue;
        }
        NOTE_CALLBACK(module, .ids = slice->events->ids + slice->first, .n_events = slice->count);
        pass->n_enqueued = position + 1;
        if (gpu_method_enqueue(module, &pass->device, slice, error)) {
            pass->has_method_failed = error->status != SG_OUT_OF_MEMORY;
            return error->status;
        }
        stream_mark(pass->stream, position + 1);
        free_finished(pass);
    }
    return SG_OK;
}

/* Enqueues the uploads and the modules. They are launched one by one, or as a recording. */
static SgStatus enqueue(GpuPass *pass, uint32_t end, SgError *error)
{
    pass->start = monotonic_seconds();
    if ((pass->n_done == 0 && zero_counts(pass, error)) ||
        upload_inputs(pass->batch, &pass->device, pass->n_done, end, error)) {
        return error->status;
    }
    if (!pass->has_recording) {
        if (!pass->may_record || pass->n_alike < BATCHES_BEFORE_RECORDING ||
            pass->device.arena->exact) {
            return enqueue_modules(pass, end, error);
        }
        pass->has_recording = true;
        stream_begin_recording(pass->stream);
        const SgStatus status = enqueue_modules(pass, end, error);
        if (!stream_end_recording(pass->stream) || status != SG_OK) {
            pass->may_record = pass->has_method_failed = false;
            (void)stream_wait(pass->stream, error); /* for the uploads */
            clear_device(pass);
            return enqueue(pass, end, error);
        }
    }
    pass->n_enqueued = end;
    stream_replay(pass->stream);
    return SG_OK;
}

/* A kernel stopped the batch. Fails unless more room, or fewer spare places, may help. */
static SgStatus prepare_repeat(GpuPass *pass, uint32_t stop, SgError *error)
{
    DeviceBatch *device = &pass->device;
    if (stop >= STOP_FIRST_ERROR && stop - STOP_FIRST_ERROR < device->refusals->len) {
        const Refusal *refusal = &g_array_index(device->refusals, Refusal, stop - STOP_FIRST_ERROR);
        const Gate *gate = menu_gate(device->graph->menu, refusal->module);
        if (!gpu_counts_tighten(&device->counts, gate_slot(device->graph, gate))) {
            if (refusal->on_device) {
                gpu_layout_refusal(refusal->on_device, pass->stream, error);
            } else {
                error_set(error, SG_FAILED, "%s", refusal->message);
            }
            return module_blame(refusal->module, error);
        }
    } else if (gpu_counts_make_room(&device->counts, error)) {
        return error->status;
    }
    drop_downloads(pass->batch);
    clear_device(pass);
    pass->n_done = 0;
    pass->batch->repeats++;
    return SG_OK;
}

static void note_times(GpuPass *pass)
{
    double start = pass->start;
    for (uint32_t position = pass->n_done, mark = 0; position < pass->n_enqueued; position++) {
        const Module *module = pass->device.graph->event_modules->pdata[position];
        if (module->side == DEVICE) {
            const double seconds = stream_seconds_between(pass->stream, mark, position + 1);
            const Graph *graph = pass->device.graph;
            const Table *made =
                pass->batch->tables[((const Product *)module->made->pdata[0])->index];
            const uint32_t gate = gate_slot(graph, menu_gate(graph->menu, module));
            pass->batch->runs[position] =
                (ModuleRun){start, seconds, table_rows(made, ROWS),
                            gpu_counts_events(&pass->device.counts, gate)};
            start += seconds;
            mark = position + 1;
        }
    }
}

/* What CPU modules have made stays valid, so after an overflow only the GPU's work is repeated. */
static SgStatus wait_until_it_fits(GpuPass *pass, SgError *error)
{
    DeviceBatch *device = &pass->device;
    const uint32_t end = pass->n_enqueued;
    while (download_counts(pass->batch, device, pass->host_arena, error) == SG_OK) {
        const uint32_t stop = device->counts.block[HOST][0];
        if (stop <= STOP_OVERFLOW && !device->arena->exact && !pass->batch->is_untypical) {
            gpu_counts_learn(&device->counts);
        }
        if (stop == 0) {
            const SgStatus status = download_rows(pass->batch, device, error);
            note_times(pass);
            pass->has_method_failed = status == SG_FAILED;
            return status;
        }
        if (prepare_repeat(pass, stop, error) || enqueue(pass, end, error)) {
            break;
        }
    }
    return error->status;
}

/* A kernel's fault shows in whichever CUDA call comes next, on any stream. */
static void name_suspects(const GpuPass *pass, SgError *error)
{
    const char *separator = "; in flight: ";
    for (uint32_t position = pass->n_done; position < pass->n_enqueued; position++) {
        const Module *module = pass->device.graph->event_modules->pdata[position];
        if (module->side == DEVICE) {
            error_append(error, "%s'%s'", separator, module->label);
            separator = ", ";
        }
    }
    error_append(error, "; --streams 1 with CUDA_LAUNCH_BLOCKING=1 finds a faulty module");
}

static BatchState give_up(GpuPass *pass, SgError *error)
{
    /* Copies may still be using host memory that is about to be freed. */
    SgError fault;
    const bool is_spoilt = stream_wait(pass->stream, &fault) != SG_OK;
    if (is_spoilt && !(pass->has_method_failed && device_launches_block())) {
        *error = fault;
        name_suspects(pass, error);
    }
    clear_device(pass);
    /* No event is to blame if a GPU method itself fails, and smaller batches might hide the fault.
     */
    return is_spoilt || pass->has_method_failed ? BATCH_FATAL : batch_state_after(error->status);
}

BatchState gpu_pass_enqueue(GpuPass *pass, uint32_t end, SgError *error)
{
    device_use(pass->device.arena->budget->driver.gpu);
    return enqueue(pass, end, error) ? give_up(pass, error) : BATCH_ON_GPU;
}

BatchState gpu_pass_wait(GpuPass *pass, SgError *error)
{
    device_use(pass->device.arena->budget->driver.gpu);
    if (wait_until_it_fits(pass, error)) {
        return give_up(pass, error);
    }
    pass->n_done = pass->n_enqueued;
    return BATCH_RUNNING;
}

void gpu_pass_end(GpuPass *pass)
{
    pass->batch->device_bytes = pass->device.arena->peak_live;
    if (!pass->has_recording) {
        clear_device(pass);
    }
    /* To the front, so that streams which are never needed take no memory. */
    g_async_queue_push_front(pass->streams->idle, pass);
}
