/* The GPU method, which sees a batch of events: count, scan and fill, with one thread per track. */
#include "plugin.h"

#include <sagitta/gpu.cuh>

enum { THREADS = 128 };

/* How many rows each track makes. */
static __global__ void count(SgGpuBatch batch, Module self, uint32_t *places)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.tracks.rows);
    SG_GPU_FOR_ROWS (track, sg_gpu_count(self.tracks.rows)) {
        places[first + track] = self.tracks.pt[first + track] >= self.pt_min;
    }
}

/* `places` now holds each track's output row, counted within its event. */
static __global__ void fill(SgGpuBatch batch, Module self, const uint32_t *places)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.tracks.rows);
    SG_GPU_FOR_ROWS (track, sg_gpu_count(self.tracks.rows)) {
        if (self.tracks.pt[first + track] >= self.pt_min) {
            const uint32_t row = sg_gpu_first(self.momenta.rows) + places[first + track];
            self.momenta.track[row] = track;
            self.momenta.p[row] = momentum(&self.tracks, first + track);
        }
    }
}

SG_METHOD(produce_gpu)
{
    const Module *self = (const Module *)module;
    uint32_t *places = SG_SCRATCH(call, uint32_t, self->tracks.rows.capacity);
    if (!places) {
        return call->status;
    }
    const dim3 grid = sg_gpu_row_grid(call, self->tracks.rows, THREADS);
    SG_LAUNCH(count, grid, THREADS, call, *self, places);
    sg_gpu_place_rows(call, places, self->tracks.rows, self->momenta.rows);
    SG_LAUNCH(fill, grid, THREADS, call, *self, places);
    return sg_gpu_enqueued(call);
}
