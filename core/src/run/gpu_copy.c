#include "gpu_copy.h"

#include "device.h"

#include <string.h>

/* Enqueues copies of the arrays that side `to` needs. The host table has the offsets. */
static void copy_arrays(const Table *host, const Table *device, Side to)
{
    const Product *product = host->product;
    for (uint32_t a = 0; a < product->n_arrays; a++) {
        const Array *layout = &product->arrays[a];
        const size_t size = (size_t)table_rows(host, layout->extent) * layout->element_size;
        if (layout->is_copied && to == DEVICE) {
            stream_upload(device->arena->stream, device->arrays[a], host->arrays[a], size);
        } else if (layout->is_copied) {
            stream_download(device->arena->stream, host->arrays[a], device->arrays[a], size);
        }
    }
}

/* ---- A job's constants ---- */

static bool upload_condition(Condition *condition, SharedArena *memory)
{
    const Table *host = condition->table[HOST];
    const Product *product = host->product;
    Table *device = condition->table[DEVICE] = table_new(product, memory->arena, 0);
    condition->memory[DEVICE] = shared_arena_ref(memory);
    for (Extent extent = ROWS; extent < product->n_extents; extent++) {
        if (!table_allocate(device, extent, table_rows(host, extent), true)) {
            return false;
        }
    }
    copy_arrays(host, device, DEVICE);
    return true;
}

static bool upload_module(const Interval *interval, Module *module, SharedArena *memory)
{
    Arena *arena = memory->arena;
    module->device_memory = shared_arena_ref(memory);
    char *state = module->state[DEVICE] = g_memdup2(module->state[HOST], module->state_size + 1);
    for (guint i = 0; i < module->inputs->len; i++) {
        const Wire *wire = wire_at(module->inputs, i);
        Condition *condition =
            interval_condition(interval, wire->binding ? wire->binding->product : NULL);
        if (condition && !condition->table[DEVICE] && !upload_condition(condition, memory)) {
            return false;
        }
        if (condition) {
            table_bind_device(condition->table[DEVICE], wire->binding, wire_view(wire, state));
        }
    }
    for (guint i = 0; i < module->constants->len; i++) {
        const Constant *constant = &g_array_index(module->constants, Constant, i);
        const void *host;
        memcpy(&host, module->state[HOST] + constant->offset, sizeof host);
        void *device = arena_allocate(arena, constant->size, false);
        if (!device) {
            return false;
        }
        stream_upload(arena->stream, device, host, constant->size);
        memcpy(state + constant->offset, &device, sizeof device);
    }
    return true;
}

SgStatus interval_upload(const Interval *interval, SharedArena *memory, SgError *error)
{
    bool has_room = true;
    for (guint i = 0; has_room && i < interval->graph->event_modules->len; i++) {
        Module *module = interval->event_modules[i];
        has_room = module->side == HOST || module->state[DEVICE] ||
                   upload_module(interval, module, memory);
    }
    SgStatus status = stream_wait(memory->arena->stream, error);
    if (status == SG_OK && !has_room) {
        out_of_memory(memory->arena, error);
        status = error_prefix(error, "the GPU has no room for the conditions: ");
    }
    return status;
}

/* ---- A batch's inputs ---- */

bool inputs_fit(const Batch *batch, const DeviceBatch *device)
{
    bool fit = true;
    for (guint i = 0; i < batch->graph->products->len; i++) {
        const Table *table = device->tables[i];
        for (Extent extent = ROWS; table && table->product->side == HOST && extent < N_EXTENTS;
             extent++) {
            fit &= table_rows(batch->tables[i], extent) <= table->capacity[extent];
        }
    }
    return fit;
}

static SgStatus upload(const Batch *batch, DeviceBatch *device, const Product *product,
                       SgError *error)
{
    GpuCounts *counts = &device->counts;
    const Table *host = batch->tables[product->index];
    const bool is_new = !device->tables[product->index];
    if (is_new) {
        device->tables[product->index] = table_new(product, device->arena, 0);
    }
    Table *table = device->tables[product->index];
    for (Extent extent = ROWS; extent < product->n_extents; extent++) {
        const uint32_t slot = product_slot(product, extent);
        memcpy(gpu_counts_offsets(counts, HOST, slot), host->offsets[extent],
               (host->n_events + 1) * sizeof(uint32_t));
        if (is_new) {
            counts->slots[slot].least_capacity = table_rows(host, extent);
            const SgRows rows = gpu_counts_use(counts, slot, NULL, 0, device->arena);
            table->device_offsets[extent] = rows.offsets;
            if (!table_allocate(table, extent, rows.capacity, true)) {
                return out_of_memory(device->arena, error);
            }
        }
    }
    if (product->producer) {
        arena_pin(host->arena);
    } else {
        events_pin(batch->slice.events);
    }
    copy_arrays(host, table, DEVICE);
    return SG_OK;
}

/* The position of the first GPU module that reads a product, or whose gate tests it. */
static uint32_t first_gpu_reader(const Graph *graph, const Product *product)
{
    for (uint32_t position = 0; position < product->last_use[DEVICE]; position++) {
        const Module *module = graph->event_modules->pdata[position];
        const Gate *gate = module->side == DEVICE ? menu_gate(graph->menu, module) : NULL;
        if (gate && g_ptr_array_find(gate->tested, product, NULL)) {
            return position;
        }
        for (guint i = 0; module->side == DEVICE && i < module->inputs->len; i++) {
            const Binding *binding = wire_at(module->inputs, i)->binding;
            if (binding && binding->product == product) {
                return position;
            }
        }
    }
    return product->last_use[DEVICE];
}

SgStatus upload_inputs(const Batch *batch, DeviceBatch *device, uint32_t first, uint32_t end,
                       SgError *error)
{
    for (guint i = 0; i < batch->graph->products->len; i++) {
        const Product *product = batch->graph->products->pdata[i];
        if (product->side == DEVICE || !product->is_copied || product_is_condition(product)) {
            continue;
        }
        const uint32_t reader = first_gpu_reader(batch->graph, product);
        if (reader >= first && reader < end && upload(batch, device, product, error)) {
            return error->status;
        }
    }
    stream_upload(device->arena->stream, device->counts.block[DEVICE], device->counts.block[HOST],
                  gpu_counts_block_size(&device->counts));
    return SG_OK;
}

/* ---- A batch's results ---- */

/* A host table of a GPU product has no events until the counts have shown that the product fits. */
static bool is_downloading(const Table *host)
{
    return host && host->product->side == DEVICE && host->n_events == 0;
}

static SgStatus refuse_download(const Table *host, SgError *error)
{
    out_of_memory(host->arena, error);
    return module_blame(host->product->producer, error);
}

static bool lies_in_blocks(const Table *table)
{
    return table->block[ROWS] && (table->product->n_extents == 1 || table->block[ITEMS]);
}

SgStatus download_counts(Batch *batch, const DeviceBatch *device, Arena *host_arena, SgError *error)
{
    Stream *stream = device->arena->stream;
    for (guint i = 0; i < batch->graph->products->len; i++) {
        const Table *table = device->tables[i];
        if (!table || batch->tables[i]) {
            continue;
        }
        const Product *product = table->product;
        Table *host = batch->tables[i] = table_new(
            product, product->is_delivered ? batch->arena : host_arena, batch->slice.count);
        for (Extent extent = ROWS; lies_in_blocks(table) && extent < product->n_extents; extent++) {
            if (!table_allocate_block(host, extent, table->capacity[extent])) {
                return refuse_download(host, error);
            }
            arena_pin(host->arena);
            stream_download(stream, host->block[extent], table->block[extent],
                            table_block_size(table, extent, table->capacity[extent]));
        }
    }
    stream_download(stream, device->counts.block[HOST], device->counts.block[DEVICE],
                    gpu_counts_block_size(&device->counts));
    return stream_wait(stream, error);
}

void drop_downloads(Batch *batch)
{
    for (guint i = 0; i < batch->graph->products->len; i++) {
        if (is_downloading(batch->tables[i])) {
            g_clear_pointer(&batch->tables[i], table_free);
        }
    }
}

/* Spreads them over the batch if they are behind a gate. Returns false unless they rise from 0 and
 * stay within the capacity. */
static bool take_offsets(Table *host, const DeviceBatch *device)
{
    const Product *product = host->product;
    const uint32_t n_events = host->n_events = device->counts.n_events;
    const size_t size = (n_events + 1) * sizeof(uint32_t);
    const uint32_t gate = gate_slot(device->graph, gate_on_gpu(device->graph, product));
    const uint32_t *places = gpu_counts_offsets(&device->counts, HOST, gate);
    bool are_sound = true;
    memset(host->offsets[ITEMS], 0, size);
    for (Extent extent = ROWS; extent < product->n_extents; extent++) {
        const uint32_t slot = product_slot(product, extent);
        const uint32_t *packed = gpu_counts_offsets(&device->counts, HOST, slot);
        uint32_t *offsets = memcpy(host->offsets[extent], packed, size);
        for (uint32_t event = 0; gate && event <= n_events; event++) {
            offsets[event] = packed[MIN(places[event], n_events)];
        }
        are_sound &= offsets[0] == 0 && offsets[n_events] <= device->counts.slots[slot].capacity;
        for (uint32_t event = 0; event < n_events; event++) {
            are_sound &= offsets[event] <= offsets[event + 1];
        }
    }
    return are_sound;
}

SgStatus download_rows(Batch *batch, const DeviceBatch *device, SgError *error)
{
    for (guint i = 0; i < batch->graph->products->len; i++) {
        Table *host = batch->tables[i];
        if (!is_downloading(host)) {
            continue;
        }
        const Product *product = host->product;
        if (!take_offsets(host, device) && product->is_copied) {
            error_set(
                error, SG_FAILED,
                "the rows of '%s' were not counted with sg_gpu_set_count(), once for each event",
                product->label);
            return module_blame(product->producer, error);
        }
        if (!product_has_copied_arrays(product) || lies_in_blocks(host)) {
            continue;
        }
        for (Extent extent = ROWS; extent < product->n_extents; extent++) {
            if (!table_allocate(host, extent, table_rows(host, extent), true)) {
                return refuse_download(host, error);
            }
        }
        arena_pin(host->arena);
        copy_arrays(host, device->tables[i], HOST);
    }
    return stream_wait(device->arena->stream, error);
}
