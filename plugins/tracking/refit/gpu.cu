/* Few tracks need more than one round of the fit, but nearly every warp would have one that does.
 * So those are listed, and fitted by a kernel of their own. */
#include "plugins/tracking/lib/collider_fit.cuh"
#include "plugins/tracking/lib/track_subset.cuh"
#include "plugins/tracking/refit/refit.h"

enum { COPY_THREADS = 256 };

static __global__ void size_outputs(SgGpuBatch batch, const __grid_constant__ Refit self)
{
    if (!sg_gpu_stopped(batch)) {
        sg_gpu_set_count(batch, self.fitted.rows, sg_gpu_count(self.tracks.rows));
        sg_gpu_set_count(batch, self.fitted.items, sg_gpu_count(self.tracks.items));
        sg_gpu_set_count(batch, self.counts.rows, 1);
    }
}

static __global__ void copy_tracks(SgGpuBatch batch, const __grid_constant__ Refit self)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        const RefitCounts *counts = &self.counts;
        const uint32_t row = sg_gpu_first(counts->rows);
        counts->failed[row] = counts->outliers[row] = counts->kinks[row] = counts->losses[row] = 0;
    }
    const SgTracks *to = &self.fitted;
    const SgTracksIn from = sg_gpu_tracks_of_event(self.tracks);
    SG_GPU_FOR_ROWS (row, from.rows.count) {
        const uint32_t to_row = sg_gpu_first(to->rows) + row;
        to->first_item[to_row] = from.first_item[row];
        sg_copy_track(to, to_row, sg_gpu_first(to->items) + from.first_item[row], &from, row);
    }
}

/* The rows that are left for the second kernel, in no order. */
typedef struct {
    uint32_t *rows, *count;
} Hard;

SG_METHOD_INLINE bool fit_row(SgGpuBatch batch, const Refit *self, NodeMemory memory, uint32_t row,
                              SgFitGoal goal)
{
    SgFitNode *nodes = take_nodes(batch, memory, self->tracks.n_hits[row]);
    return nodes == NULL ||
           refit_track(self, event_of_row(batch, self->tracks.rows, row), row, nodes, goal);
}

static __global__ void __launch_bounds__(FIT_THREADS)
    fit_plain_tracks(SgGpuBatch batch, const __grid_constant__ Refit self, NodeMemory memory,
                     Hard hard)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    SG_GPU_FOR_ROWS (row, self.tracks.rows.offsets[batch.n_events]) {
        if (!fit_row(batch, &self, memory, row, SG_FIT_IF_PLAIN)) {
            hard.rows[atomicAdd(hard.count, 1)] = row;
        }
    }
}

static __global__ void __launch_bounds__(FIT_THREADS)
    fit_hard_tracks(SgGpuBatch batch, const __grid_constant__ Refit self, NodeMemory memory,
                    Hard hard)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    SG_GPU_FOR_ROWS (k, *hard.count) {
        fit_row(batch, &self, memory, hard.rows[k], SG_FIT_PARAMETERS);
    }
}

SG_METHOD(refit_gpu)
{
    const Refit *self = (const Refit *)module;
    const NodeMemory memory = node_memory_new(call, self->tracks.rows);
    const Hard hard = {SG_SCRATCH(call, uint32_t, self->tracks.rows.capacity),
                       SG_SCRATCH(call, uint32_t, 1)};
    if (call->status != SG_OK) {
        return call->status;
    }
    sg_gpu_fill_bytes(call, hard.count, 0, sizeof(uint32_t));
    SG_LAUNCH(size_outputs, sg_gpu_event_grid(call), SG_WARP_SIZE, call, *self);
    SG_LAUNCH(copy_tracks, sg_gpu_row_grid(call, self->tracks.rows, COPY_THREADS), COPY_THREADS,
              call, *self);
    SG_LAUNCH(fit_plain_tracks, dim3(memory.n_blocks), FIT_THREADS, call, *self, memory, hard);
    SG_LAUNCH(fit_hard_tracks, dim3(memory.n_blocks), FIT_THREADS, call, *self, memory, hard);
    return sg_gpu_enqueued(call);
}
