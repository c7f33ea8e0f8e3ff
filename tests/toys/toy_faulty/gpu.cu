#include "toy.h"

#include <sagitta/gpu.cuh>

static __global__ void count(SgGpuBatch batch, Faulty self)
{
    if (!sg_gpu_stopped(batch)) {
        sg_gpu_set_count(batch, self.numbers.rows, self.rows);
    }
}

static __global__ void fill(SgGpuBatch batch, Faulty self, uint32_t *nowhere)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint64_t event = batch.source_ids[sg_gpu_event()];
    const bool is_at_fault = event >= (uint64_t)self.from;
    if (is_at_fault && self.fault == FAULT_TRAP) {
        __trap();
    }
    uint32_t *values = is_at_fault && self.fault == FAULT_ADDRESS
                           ? nowhere
                           : self.numbers.value + sg_gpu_first(self.numbers.rows);
    for (uint32_t row = threadIdx.x; row < (uint32_t)self.rows; row += blockDim.x) {
        values[row] = (uint32_t)event + row;
    }
}

/* What it takes stays taken until the process ends. */
SG_METHOD(hog_gpu)
{
    static void *blocks[1024];
    static size_t n_blocks;
    (void)module;
    for (size_t size = (size_t)1 << 30; size >= 256 && n_blocks < 1024;) {
        if (cudaMalloc(&blocks[n_blocks], size) == cudaSuccess) {
            n_blocks++;
        } else {
            size /= 2;
        }
    }
    (void)cudaGetLastError();
    return call->status;
}

SG_METHOD(faulty_gpu)
{
    const Faulty *self = (const Faulty *)module;
    /* The host does not see the events' numbers; on one stream, without repeats, this is exact. */
    static uint32_t n_events;
    const bool is_at_fault =
        self->fault != FAULT_NONE &&
        __atomic_add_fetch(&n_events, call->gpu.n_events, __ATOMIC_RELAXED) > (uint32_t)self->from;
    const Fault fault = is_at_fault ? (Fault)self->fault : FAULT_NONE;
    if (fault == FAULT_HOG) {
        hog_gpu(module, call);
    }
    const size_t scratch = fault == FAULT_GREED ? GREED_BYTES : fault == FAULT_HOG ? 1 << 30 : 0;
    if (scratch > 0 && !SG_SCRATCH(call, char, scratch)) {
        return call->status;
    }
    SG_LAUNCH(count, sg_gpu_event_grid(call), 32, call, *self);
    SG_LAUNCH(fill, sg_gpu_event_grid(call), fault == FAULT_LAUNCH ? 2048 : 32, call, *self,
              (uint32_t *)NULL);
    return sg_gpu_enqueued(call);
}
