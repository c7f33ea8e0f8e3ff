#include "plugins/tracking/lib/track_subset.cuh"
#include "plugins/tracking/merge_tracks/merge_tracks.h"

enum { THREADS = 256 };

/* For one event. */
typedef struct {
    uint32_t rows, items;
} Size;

/* `after` gets the size of the merged tracks up to and with this pass. */
static __global__ void add_pass(SgGpuBatch batch, SgRows rows, SgRows items, const Size *before,
                                Size *after)
{
    if (!sg_gpu_stopped(batch) && threadIdx.x == 0) {
        const uint32_t event = sg_gpu_event();
        after[event].rows = sg_add_saturating(before[event].rows, sg_gpu_count(rows));
        after[event].items = sg_add_saturating(before[event].items, sg_gpu_count(items));
    }
}

static __global__ void size_output(SgGpuBatch batch, SgRows rows, SgRows items, const Size *totals)
{
    if (!sg_gpu_stopped(batch)) {
        sg_gpu_set_count(batch, rows, totals[sg_gpu_event()].rows);
        sg_gpu_set_count(batch, items, totals[sg_gpu_event()].items);
    }
}

static __global__ void copy_pass(SgGpuBatch batch, SgTracks to, SgTracksIn pass, const Size *before)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const SgTracksIn from = sg_gpu_tracks_of_event(pass);
    const Size first = before[sg_gpu_event()];
    SG_GPU_FOR_ROWS (row, from.rows.count) {
        const uint32_t to_row = sg_gpu_first(to.rows) + first.rows + row;
        to.first_item[to_row] = first.items + from.first_item[row];
        sg_copy_track(&to, to_row, sg_gpu_first(to.items) + to.first_item[to_row], &from, row);
    }
}

SG_METHOD(merge_tracks_gpu)
{
    const MergeTracks *self = (const MergeTracks *)module;
    const SgTracksIn *passes = self->passes.views;
    const size_t n_events = call->gpu.n_events, n_passes = self->passes.count;
    Size *sizes = SG_SCRATCH(call, Size, (n_passes + 1) * n_events);
    if (sizes == NULL) {
        return call->status;
    }
    const dim3 events = sg_gpu_event_grid(call);
    sg_gpu_fill_bytes(call, sizes, 0, n_events * sizeof *sizes);
    for (size_t k = 0; k < n_passes; k++) {
        SG_LAUNCH(add_pass, events, SG_WARP_SIZE, call, passes[k].rows, passes[k].items,
                  sizes + k * n_events, sizes + (k + 1) * n_events);
    }
    SG_LAUNCH(size_output, events, SG_WARP_SIZE, call, self->tracks.rows, self->tracks.items,
              sizes + n_passes * n_events);
    for (size_t k = 0; k < n_passes; k++) {
        SG_LAUNCH(copy_pass, sg_gpu_row_grid(call, passes[k].rows, THREADS), THREADS, call,
                  self->tracks, passes[k], sizes + k * n_events);
    }
    return sg_gpu_enqueued(call);
}
