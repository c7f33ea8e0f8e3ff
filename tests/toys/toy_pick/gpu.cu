#include "tests/toys/toys.h"

#include <sagitta/gpu.cuh>

static __global__ void count(SgGpuBatch batch, Pick self, uint32_t *places)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.numbers.rows);
    SG_GPU_FOR_ROWS (row, sg_gpu_count(self.numbers.rows)) {
        places[first + row] = self.numbers.value[first + row] >= (uint32_t)self.least;
    }
    sg_gpu_set_count(batch, self.picks.rows,
                     sg_block_scan_array(places + first, sg_gpu_count(self.numbers.rows)));
    sg_gpu_set_count(batch, self.counts.rows, 1);
}

static __global__ void fill(SgGpuBatch batch, Pick self, const uint32_t *places)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.numbers.rows);
    SG_GPU_FOR_ROWS (row, sg_gpu_count(self.numbers.rows)) {
        if (self.numbers.value[first + row] >= (uint32_t)self.least) {
            self.picks.row[sg_gpu_first(self.picks.rows) + places[first + row]] = row;
        }
    }
    SG_GPU_FOR_ROWS (row, 1) {
        self.counts.seen[sg_gpu_event()] = sg_gpu_count(self.numbers.rows);
        self.counts.picked[sg_gpu_event()] = sg_gpu_count(self.picks.rows);
    }
}

SG_METHOD(pick_gpu)
{
    const Pick *self = (const Pick *)module;
    uint32_t *places = SG_SCRATCH(call, uint32_t, self->numbers.rows.capacity);
    if (!places) {
        return call->status;
    }
    SG_LAUNCH(count, sg_gpu_event_grid(call), 64, call, *self, places);
    SG_LAUNCH(fill, sg_gpu_event_grid(call), 64, call, *self, places);
    return sg_gpu_enqueued(call);
}
