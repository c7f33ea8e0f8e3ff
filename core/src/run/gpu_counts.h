/* Row counts on the GPU, and the room that is given for them.
 *
 * Each extent of a product, and each scratch extent of a module, has a slot with its offsets. All
 * slots lie in one block with the stop flag, so a single copy tells the host every count, and
 * whether it fitted. A gate has a slot too, whose rows are the events that pass it. */
#ifndef CORE_RUN_GPU_COUNTS_H
#define CORE_RUN_GPU_COUNTS_H

#include "graph/graph.h"

enum { MAX_SCRATCH_EXTENTS = 8 };
/* Values of the stop flag, as in <sagitta/gpu.cuh>. */
enum { STOP_OVERFLOW = 1, STOP_FIRST_ERROR };

typedef struct {
    bool is_used;
    const Module *module; /* NULL for an upload */
    uint32_t capacity;
    uint64_t least_capacity; /* what the present batch is known to need */
    uint32_t gate;           /* the slot of the gate whose places its offsets are for; else 0 */
    bool is_tight;           /* a gate that gets no spare places in this batch */
} Slot;

typedef struct {
    uint32_t n_slots, n_events;
    size_t menu_words; /* see gpu_gates.h */
    Slot *slots;
    _Atomic float *usual_rows; /* by slot, for an event; all streams share these */
    uint32_t n_modules;
    uint32_t *block[N_SIDES]; /* the stop flag comes first */
} GpuCounts;

static inline uint32_t product_slot(const Product *product, Extent extent)
{
    return N_EXTENTS * product->index + extent;
}

static inline uint32_t scratch_slot(const Graph *graph, uint32_t module_position, uint32_t index)
{
    return N_EXTENTS * graph->products->len + MAX_SCRATCH_EXTENTS * module_position + index;
}

/* 0 for no gate. */
static inline uint32_t gate_slot(const Graph *graph, const Gate *gate)
{
    return gate ? scratch_slot(graph, graph->event_modules->len, 0) + gate->index : 0;
}

/* The gate whose events a product has on the GPU. An upload has them all. */
static inline const Gate *gate_on_gpu(const Graph *graph, const Product *product)
{
    return product->side == DEVICE ? menu_gate(graph->menu, product->producer) : NULL;
}

size_t gpu_counts_block_size(const GpuCounts *counts);
/* Zeroes the host's block, and puts the events' source ids in it. */
void gpu_counts_zero(GpuCounts *counts, const uint64_t *source_ids);
SgGpuBatch gpu_counts_batch(const GpuCounts *counts);
/* In device memory, for SgLayout_.zeros. They arrive with the block, and so cost no launch. */
void *gpu_counts_zeros(const GpuCounts *counts, const Module *module);
uint32_t *gpu_counts_menu(const GpuCounts *counts, Side side);
uint32_t *gpu_counts_offsets(const GpuCounts *counts, Side side, uint32_t slot);
/* Gives a slot the room that it has needed lately, with a margin; or if `arena` must not waste any,
 * just what the batch is known to need. */
SgRows gpu_counts_use(GpuCounts *counts, uint32_t slot, const Module *module, uint32_t gate,
                      const Arena *arena);
SgRows gpu_counts_use_gate(GpuCounts *counts, uint32_t slot, const Arena *arena);

/* These read the host's block, once it has been downloaded. */

uint32_t gpu_counts_rows(const GpuCounts *counts, uint32_t slot);
/* The events that passed a gate, or all if its slot is 0. */
uint32_t gpu_counts_events(const GpuCounts *counts, uint32_t gate);
/* After a refusal: if the gate had spare places, whose empty events may be to blame, notes that the
 * next attempt gets none, and returns true. */
bool gpu_counts_tighten(GpuCounts *counts, uint32_t gate);
void gpu_counts_learn(GpuCounts *counts);
/* After an overflow: notes how much room the next attempt needs. */
SgStatus gpu_counts_make_room(GpuCounts *counts, SgError *error);

#endif
