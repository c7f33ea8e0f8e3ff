/* A warp is as slow as its longest track, so tracks are listed by their length. Few need more than
 * one round of the fit, but nearly every warp would have one that does. So those are listed again,
 * for a kernel of their own. */
#include "plugins/tracking/lib/collider_fit.cuh"
#include "plugins/tracking/lib/track_subset.cuh"
#include "plugins/tracking/refit/refit.h"

enum { COPY_THREADS = 256, N_LENGTHS = 8, HITS_PER_LENGTH = 2, LONG_TRACK_HITS = 18 };

/* Rows of the batch, in a list for each range of lengths, from the longest down. */
typedef struct {
    uint32_t *rows;   /* each list has room for all */
    uint32_t *counts; /* of each list, and then of the rows that have been taken */
} Queue;

SG_METHOD_INLINE void add_row(const Refit *self, Queue queue, uint32_t row)
{
    const uint32_t shorter = LONG_TRACK_HITS - min(self->tracks.n_hits[row], LONG_TRACK_HITS);
    const uint32_t list = min(shorter / HITS_PER_LENGTH, N_LENGTHS - 1);
    queue.rows[(size_t)list * self->tracks.rows.capacity + atomicAdd(&queue.counts[list], 1)] = row;
}

/* SG_NONE if none is left. */
SG_METHOD_INLINE uint32_t take_row(const Refit *self, Queue queue)
{
    uint32_t place = atomicAdd(&queue.counts[N_LENGTHS], 1);
    for (uint32_t list = 0; list < N_LENGTHS; place -= queue.counts[list++]) {
        if (place < queue.counts[list]) {
            return queue.rows[(size_t)list * self->tracks.rows.capacity + place];
        }
    }
    return SG_NONE;
}

static __global__ void size_outputs(SgGpuBatch batch, const __grid_constant__ Refit self)
{
    if (!sg_gpu_stopped(batch)) {
        sg_gpu_set_count(batch, self.fitted.rows, sg_gpu_count(self.tracks.rows));
        sg_gpu_set_count(batch, self.fitted.items, sg_gpu_count(self.tracks.items));
        sg_gpu_set_count(batch, self.counts.rows, 1);
    }
}

static __global__ void copy_tracks(SgGpuBatch batch, const __grid_constant__ Refit self, Queue all)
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
        add_row(&self, all, sg_gpu_first(self.tracks.rows) + row);
    }
}

/* In each round of the warp, lanes whose fits have ended take new tracks. A plain fit that fails
 * goes to `hard`. */
SG_METHOD_INLINE void fit_queue(SgGpuBatch batch, const Refit *self, NodeMemory memory, Queue queue,
                                SgFitGoal goal, Queue hard)
{
    const TrackFitter *fitter = &self->fitter;
    SgTrackFit fit;
    SgFitNode *nodes = NULL;
    SgFitOutcome outcome = SG_FIT_DONE;
    for (uint32_t row = 0, event = 0; __any_sync(SG_WHOLE_WARP, row != SG_NONE);) {
        if (row != SG_NONE && outcome != SG_FIT_GOES_ON &&
            (row = take_row(self, queue)) != SG_NONE) {
            event = event_of_row(batch, self->tracks.rows, row);
            const HitList hits = hits_of(fitter, &self->tracks, event, row);
            nodes = take_nodes(batch, memory, hits.count);
            outcome = SG_FIT_FAILED;
            if (nodes != NULL && load_track(fitter, &self->tracks, row, hits, nodes, &fit)) {
                sg_fit_begin(&fitter->model, &fit, nodes, hits.count);
                outcome = SG_FIT_GOES_ON;
            }
        }
        __syncwarp();
        fit.deviation = {}; /* no round reads the last one's, so it need not stay in registers */
        if (outcome == SG_FIT_GOES_ON) {
            outcome = sg_fit_round(&fitter->model, &fit, nodes, self->tracks.n_hits[row], goal);
        }
        __syncwarp();
        if (row != SG_NONE && outcome != SG_FIT_GOES_ON &&
            !(outcome == SG_FIT_DONE && store_fit(self, event, row, &fit))) {
            if (goal == SG_FIT_IF_PLAIN) {
                add_row(self, hard, row);
            } else {
                count_up(&self->counts.failed[event_start(self->counts.rows, event)], 1);
            }
        }
    }
}

static __global__ void __launch_bounds__(FIT_THREADS)
    fit_plain_tracks(SgGpuBatch batch, const __grid_constant__ Refit self, NodeMemory memory,
                     Queue all, Queue hard)
{
    if (!sg_gpu_stopped(batch)) {
        fit_queue(batch, &self, memory, all, SG_FIT_IF_PLAIN, hard);
    }
}

static __global__ void __launch_bounds__(FIT_THREADS)
    fit_hard_tracks(SgGpuBatch batch, const __grid_constant__ Refit self, NodeMemory memory,
                    Queue hard)
{
    if (!sg_gpu_stopped(batch)) {
        fit_queue(batch, &self, memory, hard, SG_FIT_PARAMETERS, hard);
    }
}

static Queue queue_new(SgCall *call, SgRows tracks)
{
    const Queue queue = {SG_SCRATCH(call, uint32_t, (size_t)N_LENGTHS * tracks.capacity),
                         SG_SCRATCH(call, uint32_t, N_LENGTHS + 1)};
    if (call->status == SG_OK) {
        sg_gpu_fill_bytes(call, queue.counts, 0, (N_LENGTHS + 1) * sizeof(uint32_t));
    }
    return queue;
}

SG_METHOD(refit_gpu)
{
    const Refit *self = (const Refit *)module;
    const NodeMemory memory = node_memory_new(call, self->tracks.rows);
    const Queue all = queue_new(call, self->tracks.rows), hard = queue_new(call, self->tracks.rows);
    if (call->status != SG_OK) {
        return call->status;
    }
    SG_LAUNCH(size_outputs, sg_gpu_event_grid(call), SG_WARP_SIZE, call, *self);
    SG_LAUNCH(copy_tracks, sg_gpu_row_grid(call, self->tracks.rows, COPY_THREADS), COPY_THREADS,
              call, *self, all);
    SG_LAUNCH(fit_plain_tracks, dim3(memory.n_blocks), FIT_THREADS, call, *self, memory, all, hard);
    SG_LAUNCH(fit_hard_tracks, dim3(memory.n_blocks), FIT_THREADS, call, *self, memory, hard);
    return sg_gpu_enqueued(call);
}
