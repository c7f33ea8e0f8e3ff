/* Running a GPU module on just the events that need it, without asking the host.
 *
 * A kernel lists the events that pass the module's gate. The module gets them as a smaller batch,
 * whose number of places the core has learnt like the capacity of an output. Places that are left
 * over hold empty events. Its inputs are packed to match, unless they were made behind the same
 * gate. Its outputs stay packed on the GPU, and the host spreads their offsets over the batch. */
#ifndef CORE_RUN_GPU_GATES_H
#define CORE_RUN_GPU_GATES_H

#include "decisions.h"
#include "gpu_counts.h"

/* One stream's gates and packed copies. */
typedef struct GpuGates GpuGates;

GpuGates *gpu_gates_new(const Graph *graph);
void gpu_gates_free(GpuGates *gates);
/* The slots of the job's counts, with those of the gates and the packed copies. */
uint32_t gpu_gates_count_slots(const GpuGates *gates);

/* The room that the menu takes in the block of counts; 0 if no GPU module has a gate. */
size_t gpu_gates_menu_words(const GpuGates *gates, uint32_t n_events);
/* Puts the menu, its prescales and the events' ids into the host's block. */
void gpu_gates_write_menu(const GpuGates *gates, const GpuCounts *counts,
                          const Decisions *decisions);

/* Enqueues what a module needs of its gate and its packed inputs, and narrows call->gpu. */
SgStatus gpu_gates_enter(GpuGates *gates, const Module *module, Table *const *tables,
                         GpuCounts *counts, Arena *arena, SgCall *call, SgError *error);
/* The table that the module reads for a product. */
const Table *gpu_gates_input(const GpuGates *gates, const Module *module, const Product *product,
                             Table *const *tables);
/* For each of the gate's places, the event's index in the batch, or NO_EVENT; in device memory. */
const uint32_t *gpu_gates_events(const GpuGates *gates, const Gate *gate);
/* Frees the packed copies that no module from `position` on reads. */
void gpu_gates_free_finished(GpuGates *gates, uint32_t position);

#endif
