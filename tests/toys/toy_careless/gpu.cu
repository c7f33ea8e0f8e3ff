#include "toy.h"

#include <sagitta/gpu.cuh>

static __global__ void count(SgGpuBatch batch, Careless self)
{
    if (!sg_gpu_stopped(batch)) {
        sg_gpu_set_count(batch, self.choices.rows, N_CHOICES);
        sg_gpu_set_count(batch, self.choices.items, N_CHOICES);
    }
}

static __global__ void fill(SgGpuBatch batch, Careless self)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const bool is_at_fault = batch.source_ids[sg_gpu_event()] == (uint64_t)self.at;
    const uint32_t first = sg_gpu_first(self.choices.rows);
    const bool has_numbers = sg_is_bound(self.numbers.rows);
    SG_GPU_FOR_ROWS (k, N_CHOICES) {
        choose(&self.choices, first, k, is_at_fault ? (Slip)self.slip : SLIP_NONE,
               has_numbers ? sg_gpu_count(self.numbers.rows) : 0);
        self.choices.first_item[first + k] = k;
        self.choices.row[first + k] +=
            self.slip == SLIP_BATCH ? sg_gpu_first(self.numbers.rows) : 0;
    }
}

static __global__ void miscount(SgGpuBatch batch, Careless self)
{
    if (!sg_gpu_stopped(batch) && batch.source_ids[sg_gpu_event()] == (uint64_t)self.at) {
        self.choices.rows.offsets[sg_gpu_event() + 1] = 1000000;
    }
}

SG_METHOD(careless_gpu)
{
    const Careless *self = (const Careless *)module;
    SG_LAUNCH(count, sg_gpu_event_grid(call), 32, call, *self);
    SG_LAUNCH(fill, sg_gpu_event_grid(call), 32, call, *self);
    if (self->slip == SLIP_SIZE) {
        SG_LAUNCH(miscount, sg_gpu_event_grid(call), 32, call, *self);
    }
    return sg_gpu_enqueued(call);
}
