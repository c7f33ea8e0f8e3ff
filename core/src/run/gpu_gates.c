#include "gpu_gates.h"

#include "gate_kernels.h"
#include "graph/call.h"

#include <string.h>

/* A copy of a product for the modules behind one gate. */
typedef struct {
    const Product *product;
    const Gate *gate;
    bool *is_read;     /* by array */
    uint32_t last_use; /* a position */
    Table *table;      /* between its first and last use in a batch */
} Packing;

typedef struct {
    uint32_t first_step;  /* in the list of all gates' steps */
    uint64_t *source_ids; /* in device memory, and followed by the events */
    uint32_t *events;
} GateState;

struct GpuGates {
    const Graph *graph;
    GArray *packings;
    GateState *states; /* by gate */
    GArray *steps;     /* uint32_t: those of each gate that a GPU module has */
};

static Packing *packing_at(const GpuGates *gates, guint index)
{
    return &g_array_index(gates->packings, Packing, index);
}

static Packing *find_packing(const GpuGates *gates, const Product *product, const Gate *gate)
{
    for (guint i = 0; gate && i < gates->packings->len; i++) {
        if (packing_at(gates, i)->product == product && packing_at(gates, i)->gate == gate) {
            return packing_at(gates, i);
        }
    }
    return NULL;
}

static uint32_t packing_slot(const GpuGates *gates, guint index, Extent extent)
{
    const Graph *graph = gates->graph;
    return scratch_slot(graph, graph->event_modules->len, 0) + graph->menu->gates->len +
           N_EXTENTS * index + extent;
}

/* ---- Planning ---- */

static void plan_packings(GpuGates *gates, const Module *module, const Gate *gate)
{
    for (guint i = 0; i < module->inputs->len; i++) {
        const Binding *binding = wire_at(module->inputs, i)->binding;
        const Product *product = binding ? binding->product : NULL;
        if (!product || product_is_condition(product) ||
            gate_on_gpu(gates->graph, product) == gate) {
            continue;
        }
        if (!find_packing(gates, product, gate)) {
            const Packing fresh = {product, gate, g_new0(bool, product->n_arrays + 1)};
            g_array_append_val(gates->packings, fresh);
        }
        Packing *packing = find_packing(gates, product, gate);
        packing->last_use = module->position;
        for (uint32_t m = 0; m < binding->n_members; m++) {
            packing->is_read[binding->members[m].array] = true;
        }
    }
}

GpuGates *gpu_gates_new(const Graph *graph)
{
    GpuGates *gates = g_new(GpuGates, 1);
    *gates = (GpuGates){graph, g_array_new(FALSE, FALSE, sizeof(Packing)),
                        g_new0(GateState, graph->menu->gates->len + 1),
                        g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (guint m = 0; m < graph->event_modules->len; m++) {
        const Module *module = graph->event_modules->pdata[m];
        const Gate *gate = module->side == DEVICE ? menu_gate(graph->menu, module) : NULL;
        if (gate && g_hash_table_add(listed, (void *)gate)) {
            gates->states[gate->index].first_step = gates->steps->len;
            g_array_append_vals(gates->steps, gate->steps->data, gate->steps->len);
        }
        if (gate) {
            plan_packings(gates, module, gate);
        }
    }
    return gates;
}

void gpu_gates_free(GpuGates *gates)
{
    for (guint i = 0; i < gates->packings->len; i++) {
        g_free(packing_at(gates, i)->is_read);
    }
    g_array_unref(gates->packings);
    g_array_unref(gates->steps);
    g_free(gates->states);
    g_free(gates);
}

uint32_t gpu_gates_count_slots(const GpuGates *gates)
{
    return packing_slot(gates, gates->packings->len, ROWS);
}

/* ---- The menu on the GPU: the events' ids, all steps, and the gates' lists of them ---- */

static size_t first_listed_word(const GpuGates *gates, uint32_t n_events)
{
    return 2 * (size_t)n_events +
           gates->graph->menu->steps->len * sizeof(GpuStep) / sizeof(uint32_t);
}

size_t gpu_gates_menu_words(const GpuGates *gates, uint32_t n_events)
{
    return gates->steps->len ? first_listed_word(gates, n_events) + gates->steps->len : 0;
}

static uint32_t word_of_slot(const GpuCounts *counts, uint32_t slot)
{
    return (uint32_t)(gpu_counts_offsets(counts, HOST, slot) - counts->block[HOST]);
}

void gpu_gates_write_menu(const GpuGates *gates, const GpuCounts *counts,
                          const Decisions *decisions)
{
    if (gates->steps->len == 0) {
        return;
    }
    const Graph *graph = gates->graph;
    uint32_t *words = gpu_counts_menu(counts, HOST);
    memcpy(words, decisions->ids, counts->n_events * sizeof(uint64_t));
    GpuStep *steps = (GpuStep *)(words + 2 * (size_t)counts->n_events);
    for (guint s = 1; s < graph->menu->steps->len; s++) {
        const PathStep *step = menu_step(graph->menu, s);
        if (step->prescales) {
            const Prescale prescale = step_prescale(step, decisions->n_changes);
            steps[s] = (GpuStep){.every = prescale.every, .offset = prescale.offset};
            continue;
        }
        const Gate *gate = gate_on_gpu(graph, step->product);
        steps[s] = (GpuStep){
            step->previous, word_of_slot(counts, product_slot(step->product, ROWS)),
            gate ? word_of_slot(counts, gate_slot(graph, gate)) : 0, step->least, step->most};
    }
    memcpy(words + first_listed_word(gates, counts->n_events), gates->steps->data,
           gates->steps->len * sizeof(uint32_t));
}

/* ---- One batch ---- */

static SgStatus check_launch(const char *problem, SgError *error)
{
    return problem ? error_set(error, SG_FAILED, "CUDA error: %s", problem) : SG_OK;
}

static SgStatus open_gate(GpuGates *gates, const Gate *gate, GpuCounts *counts, Arena *arena,
                          const SgCall *call, SgError *error)
{
    GateState *state = &gates->states[gate->index];
    const SgRows places = gpu_counts_use_gate(counts, gate_slot(gates->graph, gate), arena);
    state->source_ids =
        arena_allocate(arena, places.capacity * (sizeof(uint64_t) + sizeof(uint32_t)), false);
    if (!state->source_ids) {
        return out_of_memory(arena, error);
    }
    state->events = (uint32_t *)(state->source_ids + places.capacity);
    const uint32_t *words = gpu_counts_menu(counts, DEVICE);
    const GateLaunch launch = {
        .all_steps = (const GpuStep *)(words + 2 * (size_t)counts->n_events),
        .ids = (const uint64_t *)words,
        .steps = words + first_listed_word(gates, counts->n_events) + state->first_step,
        .n_steps = gate->steps->len,
        .places = places,
        .events = state->events,
        .source_ids = state->source_ids,
    };
    return check_launch(launch_gate(call, &launch), error);
}

static SgStatus pack(GpuGates *gates, Packing *packing, const Module *module, const Table *from,
                     GpuCounts *counts, Arena *arena, const SgCall *call, SgError *error)
{
    const Graph *graph = gates->graph;
    const Product *product = packing->product;
    const Gate *from_gate = gate_on_gpu(graph, product);
    Table *table = packing->table = table_new(product, arena, 0);
    PackLaunch launch = {gates->states[packing->gate->index].events,
                         from_gate ? gpu_counts_offsets(counts, DEVICE, gate_slot(graph, from_gate))
                                   : NULL,
                         product->n_extents};
    for (Extent extent = ROWS; extent < product->n_extents; extent++) {
        const uint32_t slot = packing_slot(gates, (guint)(packing - packing_at(gates, 0)), extent);
        launch.from[extent].offsets = from->device_offsets[extent];
        launch.to[extent] =
            gpu_counts_use(counts, slot, module, gate_slot(graph, packing->gate), arena);
        table->device_offsets[extent] = launch.to[extent].offsets;
        table->capacity[extent] = launch.to[extent].capacity;
    }
    for (uint32_t a = 0; a < product->n_arrays; a++) {
        const Array *layout = &product->arrays[a];
        if (!packing->is_read[a]) {
            continue;
        }
        void *memory = arena_allocate(
            arena, (size_t)table->capacity[layout->extent] * layout->element_size, false);
        if (!memory) {
            return out_of_memory(arena, error);
        }
        if (launch.n_arrays == MAX_PACKED_ARRAYS) {
            if (check_launch(launch_packing(call, &launch), error)) {
                return error->status;
            }
            launch.n_arrays = 0;
        }
        launch.arrays[launch.n_arrays++] = (PackedArray){from->arrays[a], table->arrays[a] = memory,
                                                         layout->element_size, layout->extent};
    }
    return check_launch(launch_packing(call, &launch), error);
}

SgStatus gpu_gates_enter(GpuGates *gates, const Module *module, Table *const *tables,
                         GpuCounts *counts, Arena *arena, SgCall *call, SgError *error)
{
    const Gate *gate = menu_gate(gates->graph->menu, module);
    if (!gate) {
        return SG_OK;
    }
    const Slot *slot = &counts->slots[gate_slot(gates->graph, gate)];
    if (!slot->is_used && open_gate(gates, gate, counts, arena, call, error)) {
        return error->status;
    }
    call->gpu.n_events = slot->capacity;
    call->gpu.source_ids = gates->states[gate->index].source_ids;
    for (guint i = 0; slot->capacity > 0 && i < module->inputs->len; i++) {
        const Binding *binding = wire_at(module->inputs, i)->binding;
        Packing *packing = binding ? find_packing(gates, binding->product, gate) : NULL;
        if (packing && !packing->table &&
            pack(gates, packing, module, tables[binding->product->index], counts, arena, call,
                 error)) {
            return error->status;
        }
    }
    return SG_OK;
}

const Table *gpu_gates_input(const GpuGates *gates, const Module *module, const Product *product,
                             Table *const *tables)
{
    const Packing *packing = find_packing(gates, product, menu_gate(gates->graph->menu, module));
    return packing ? packing->table : tables[product->index];
}

const uint32_t *gpu_gates_events(const GpuGates *gates, const Gate *gate)
{
    return gates->states[gate->index].events;
}

void gpu_gates_free_finished(GpuGates *gates, uint32_t position)
{
    for (guint i = 0; i < gates->packings->len; i++) {
        if (packing_at(gates, i)->last_use < position) {
            g_clear_pointer(&packing_at(gates, i)->table, table_free);
        }
    }
}
