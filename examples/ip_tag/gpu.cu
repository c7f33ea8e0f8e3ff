/* The GPU method. A block takes an event, since the decision needs the count of all its tracks. */
#include "plugin.h"

#include <sagitta/gpu.cuh>

enum { THREADS = 128 };

static __global__ void count(SgGpuBatch batch, Module self, uint8_t *marks, uint32_t *places)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.tracks.rows), n = sg_gpu_count(self.tracks.rows);
    SG_GPU_FOR_ROWS (track, n) {
        marks[first + track] = is_displaced(&self, first + track, sg_gpu_first(self.vertices.rows),
                                            sg_gpu_count(self.vertices.rows));
        places[first + track] = marks[first + track];
    }
    const uint32_t total = sg_block_scan_array(places + first, n);
    sg_gpu_set_count(batch, self.tags.rows, total >= (uint32_t)self.tracks_min ? total : 0);
}

static __global__ void fill(SgGpuBatch batch, Module self, const uint8_t *marks,
                            const uint32_t *places)
{
    if (sg_gpu_stopped(batch) || sg_gpu_count(self.tags.rows) == 0) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.tracks.rows);
    const uint32_t leading = sg_gpu_first(self.vertices.rows);
    SG_GPU_FOR_ROWS (track, sg_gpu_count(self.tracks.rows)) {
        if (marks[first + track]) {
            const uint32_t row = sg_gpu_first(self.tags.rows) + places[first + track];
            self.tags.track[row] = track;
            self.tags.significance[row] = significance(&self, first + track, leading);
        }
    }
}

SG_METHOD(produce_gpu)
{
    const Module *self = (const Module *)module;
    uint8_t *marks = SG_SCRATCH(call, uint8_t, self->tracks.rows.capacity);
    uint32_t *places = SG_SCRATCH(call, uint32_t, self->tracks.rows.capacity);
    if (!marks || !places) {
        return call->status;
    }
    SG_LAUNCH(count, sg_gpu_event_grid(call), THREADS, call, *self, marks, places);
    SG_LAUNCH(fill, sg_gpu_event_grid(call), THREADS, call, *self, marks, places);
    return sg_gpu_enqueued(call);
}
