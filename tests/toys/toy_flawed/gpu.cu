#include "flawed.h"

#include <sagitta/gpu.cuh>

static __global__ void count(SgGpuBatch batch, Flawed self, uint64_t *scratch)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    uint32_t rows = sg_is_bound(self.samples.rows)
                        ? sg_gpu_count(self.samples.rows)
                        : 10 + (uint32_t)batch.source_ids[sg_gpu_event()];
    if (self.fault == FAULT_gpu_overruns_scratch && self.made.rows.capacity == 0) {
        scratch[4 + SG_PADDING_ROWS] = 1;
    }
    if (self.fault == FAULT_gpu_truncates) {
        rows = min(rows, self.made.rows.capacity / batch.n_events);
    }
    if (rows > 0 || self.fault != FAULT_gpu_skips_empty) {
        sg_gpu_set_count(batch, self.made.rows, rows);
        sg_gpu_set_count(batch, self.made.items, rows);
    }
    if (sg_is_bound(self.spare.rows)) {
        sg_gpu_set_count(batch, self.spare.rows, 0);
        sg_gpu_set_count(batch, self.spare.items, 0);
    }
}

static __global__ void fill(SgGpuBatch batch, Flawed self, const uint64_t *scratch)
{
    if (self.fault != FAULT_gpu_ignores_stop && sg_gpu_stopped(batch)) {
        return;
    }
    const bool has_input = sg_is_bound(self.samples.rows);
    const uint32_t first = sg_gpu_first(self.made.rows), rows = sg_gpu_count(self.made.rows);
    const uint32_t error = self.fault == FAULT_gpu_unwritten_scratch && scratch[3] == UINT64_MAX;
    SG_GPU_FOR_ROWS (row, rows) {
        const uint32_t parent = self.fault == FAULT_gpu_batch_rows ? first + row : row;
        self.made.value[first + row] =
            error + (has_input ? self.samples.value[sg_gpu_first(self.samples.rows) + row]
                               : 1000 * rows + row);
        self.made.n_marks[first + row] = 1;
        self.made.marks[first + row] = 0;
        self.made.first_item[first + row] = self.fault == FAULT_gpu_first_item ? first + row : row;
        self.made.parent[first + row] = has_input ? (int32_t)parent : -1;
        self.made.weight[first + row] =
            self.fault == FAULT_gpu_rounds ? (float)row * (1.0f / 3) : (float)row / 3;
    }
}

SG_METHOD(flawed_gpu)
{
    const Flawed *self = (const Flawed *)module;
    uint64_t *scratch = SG_SCRATCH(call, uint64_t, 4);
    if (!scratch) {
        return call->status;
    }
    SG_LAUNCH(count, sg_gpu_event_grid(call), 32, call, *self, scratch);
    SG_LAUNCH(fill, sg_gpu_event_grid(call), 32, call, *self, scratch);
    return sg_gpu_enqueued(call);
}
