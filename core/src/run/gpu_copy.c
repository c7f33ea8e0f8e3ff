#include "gpu_copy.h"

#include "graph/call.h"

#include <string.h>

void table_copy_arrays(const Table *host, const Table *device, Side to, Stream *stream)
{
    const Product *product = host->product;
    for (uint32_t a = 0; a < product->n_arrays; a++) {
        const Array *layout = &product->arrays[a];
        const size_t size = (size_t)table_rows(host, layout->extent) * layout->element_size;
        if (layout->is_copied && to == DEVICE) {
            stream_upload(stream, device->arrays[a], host->arrays[a], size);
        } else if (layout->is_copied) {
            stream_download(stream, host->arrays[a], device->arrays[a], size);
        }
    }
}

static bool upload_condition(Product *product, Arena *arena)
{
    const Table *host = product->condition[HOST];
    Table *device = product->condition[DEVICE] = table_new(product, arena, 0);
    for (Extent extent = ROWS; extent < product->n_extents; extent++) {
        if (!table_allocate(device, extent, table_rows(host, extent), true)) {
            return false;
        }
    }
    table_copy_arrays(host, device, DEVICE, arena->stream);
    return true;
}

static bool upload_module(Module *module, Arena *arena)
{
    char *state = module->state[DEVICE] = g_memdup2(module->state[HOST], module->state_size + 1);
    for (guint i = 0; i < module->inputs->len; i++) {
        const Wire *wire = wire_at(module->inputs, i);
        Product *product = wire->binding ? wire->binding->product : NULL;
        Product *condition = product && product_is_condition(product) ? product : NULL;
        if (condition && !condition->condition[DEVICE] && !upload_condition(condition, arena)) {
            return false;
        }
        if (condition) {
            table_bind_device(condition->condition[DEVICE], wire->binding, wire_view(wire, state));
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

SgStatus conditions_upload(Graph *graph, Arena *device_arena, SgError *error)
{
    device_arena->stream = stream_new(0);
    bool has_room = true;
    for (guint i = 0; has_room && i < graph->event_modules->len; i++) {
        Module *module = graph->event_modules->pdata[i];
        has_room = module->side == HOST || upload_module(module, device_arena);
    }
    SgStatus status = stream_wait(device_arena->stream, error);
    g_clear_pointer(&device_arena->stream, stream_free);
    if (status == SG_OK && !has_room) {
        out_of_memory(device_arena, error);
        status = error_prefix(error, "the GPU has no room for the conditions: ");
    }
    return status;
}
