/* Shares the tracks of a batch among a bounded number of threads, each with room for its nodes. */
#ifndef PLUGINS_TRACKING_LIB_COLLIDER_FIT_CUH
#define PLUGINS_TRACKING_LIB_COLLIDER_FIT_CUH

#include "plugins/tracking/lib/collider_fit.h"

enum { FIT_THREADS = 64, FIT_MAX_BLOCKS = 264, OWN_NODES = 24 };

typedef struct {
    uint32_t n_blocks;
    SgFitNode *own;   /* OWN_NODES for each thread */
    SgFitNode *spare; /* claimed by longer tracks */
    SgRows spare_rows;
} NodeMemory;

static inline NodeMemory node_memory_new(SgCall *call, SgRows tracks)
{
    const uint32_t n_blocks = sg_minu(tracks.capacity / FIT_THREADS + 1, FIT_MAX_BLOCKS);
    const SgRows spare_rows = sg_gpu_scratch_rows(call);
    const NodeMemory memory = {
        n_blocks, SG_SCRATCH(call, SgFitNode, (size_t)n_blocks * FIT_THREADS * OWN_NODES),
        SG_SCRATCH(call, SgFitNode, spare_rows.capacity), spare_rows};
    return memory;
}

/* For a row that counts from the start of the batch. */
SG_METHOD_INLINE uint32_t event_of_row(SgGpuBatch batch, SgRows rows, uint32_t row)
{
    uint32_t event = 0;
    for (uint32_t count = batch.n_events; count > 1; count -= count / 2) {
        event += rows.offsets[event + count / 2] <= row ? count / 2 : 0;
    }
    return event;
}

/* In a kernel of n_blocks blocks. NULL if the batch has to be run again, with more room. */
SG_METHOD_INLINE SgFitNode *take_nodes(SgGpuBatch batch, NodeMemory memory, uint32_t count)
{
    if (count <= OWN_NODES) {
        return memory.own + (size_t)(blockIdx.x * FIT_THREADS + threadIdx.x) * OWN_NODES;
    }
    const uint32_t first = sg_gpu_claim(batch, memory.spare_rows, count);
    return first != UINT32_MAX ? memory.spare + first : NULL;
}

#endif
