#include "tests/toys/toys.h"

#include <sagitta/gpu.cuh>

static __global__ void count(SgGpuBatch batch, Expand self, uint32_t *places, uint32_t refusal)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.numbers.rows);
    SG_GPU_FOR_ROWS (row, sg_gpu_count(self.numbers.rows)) {
        places[first + row] = self.numbers.value[first + row];
        if (places[first + row] == (uint32_t)self.refuse) {
            sg_gpu_fail(batch, refusal);
        }
    }
}

static __global__ void fill(SgGpuBatch batch, Expand self, const uint32_t *places)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const bool has_offset = sg_is_bound(self.offset.rows) && sg_gpu_count(self.offset.rows) > 0;
    const uint32_t start =
        self.start + (has_offset ? self.offset.value[sg_gpu_first(self.offset.rows)] : 0);
    const uint32_t first = sg_gpu_first(self.numbers.rows);
    uint32_t *out = self.expanded.value + sg_gpu_first(self.expanded.rows);
    SG_GPU_FOR_ROWS (row, sg_gpu_count(self.numbers.rows)) {
        for (uint32_t k = 0; k < self.numbers.value[first + row]; k++) {
            out[places[first + row] + k] = start + k * self.step.values[0];
        }
    }
}

SG_METHOD(expand_gpu)
{
    const Expand *self = (const Expand *)module;
    uint32_t *places = SG_SCRATCH(call, uint32_t, self->numbers.rows.capacity);
    if (!places) {
        return call->status;
    }
    const dim3 grid = sg_gpu_row_grid(call, self->numbers.rows, 64);
    SG_LAUNCH(count, grid, 64, call, *self, places, sg_gpu_error(call, "a number is refused"));
    sg_gpu_place_rows(call, places, self->numbers.rows, self->expanded.rows);
    SG_LAUNCH(fill, grid, 64, call, *self, places);
    return sg_gpu_enqueued(call);
}
