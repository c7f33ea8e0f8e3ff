#include "plugins/tracking/lib/collider_fit.cuh"
#include "plugins/tracking/residuals/residuals.h"

static __global__ void size_output(SgGpuBatch batch, SgRows residuals, SgRows track_hits)
{
    if (!sg_gpu_stopped(batch)) {
        sg_gpu_set_count(batch, residuals, sg_gpu_count(track_hits));
    }
}

static __global__ void __launch_bounds__(FIT_THREADS)
    fit_tracks(SgGpuBatch batch, const __grid_constant__ Residuals self, NodeMemory memory)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    SG_GPU_FOR_ROWS (row, self.tracks.rows.offsets[batch.n_events]) {
        SgFitNode *nodes = take_nodes(batch, memory, self.tracks.n_hits[row]);
        if (nodes != NULL) {
            find_residuals(&self, event_of_row(batch, self.tracks.rows, row), row, nodes);
        }
    }
}

SG_METHOD(residuals_gpu)
{
    const Residuals *self = (const Residuals *)module;
    const NodeMemory memory = node_memory_new(call, self->tracks.rows);
    if (call->status != SG_OK) {
        return call->status;
    }
    SG_LAUNCH(size_output, sg_gpu_event_grid(call), SG_WARP_SIZE, call, self->residuals.rows,
              self->tracks.items);
    SG_LAUNCH(fit_tracks, dim3(memory.n_blocks), FIT_THREADS, call, *self, memory);
    return sg_gpu_enqueued(call);
}
