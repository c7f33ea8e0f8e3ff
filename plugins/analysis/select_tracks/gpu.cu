#include "plugins/analysis/select_tracks/select_tracks.h"
#include "plugins/tracking/lib/track_subset.cuh"

enum { THREADS = 512 };

static __global__ void __launch_bounds__(THREADS, 1)
    choose(SgGpuBatch batch, const __grid_constant__ SelectTracks self, SgTrackSubset subset,
           uint8_t *all_marks)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const SgTracksIn tracks = sg_gpu_tracks_of_event(self.tracks);
    uint8_t *marks = all_marks + sg_gpu_first(tracks.rows);
    SG_GPU_FOR_ROWS (row, tracks.rows.count) {
        marks[row] = is_selected(&self, &tracks, row);
    }
    __syncthreads();
    sg_gpu_list_tracks(batch, subset, &self.selected, &tracks, marks, 1);
}

SG_METHOD(select_tracks_gpu)
{
    const SelectTracks *self = (const SelectTracks *)module;
    const SgTrackSubset subset = sg_gpu_track_subset(call, self->tracks.rows);
    uint8_t *marks = SG_SCRATCH(call, uint8_t, self->tracks.rows.capacity);
    if (call->status != SG_OK) {
        return call->status;
    }
    SG_LAUNCH(choose, sg_gpu_event_grid(call), THREADS, call, *self, subset, marks);
    sg_gpu_copy_tracks(call, subset, &self->selected, &self->tracks, self->tracks.quality);
    return sg_gpu_enqueued(call);
}
