/* One block lists an event's ntuplets. Then a thread fits each, and a third kernel writes the
 * tracks, whose rows are known only once every fit has succeeded or failed. */
#include "plugins/lib/warp.cuh"
#include "plugins/tracking/fit/fit.h"

#include <sagitta/gpu.cuh>

enum { LISTING_THREADS = 512, THREADS = 128 };

typedef struct __attribute__((aligned(16))) {
    SgFittedTrack track;
} StoredTrack;

/* A track's ntuplet, and the place of its hits in the output. Both count within the event. */
typedef struct __attribute__((aligned(8))) {
    uint32_t ntuplet, first_item;
} Candidate;

typedef struct {
    uint32_t tracks, items;
    uint32_t failures, blocks_done;
} EventCounts;

typedef struct {
    Candidate *candidates; /* by row of the output */
    uint32_t *to_fit;  /* their ntuplets, triplets first, so that a warp's loops are equally long */
    StoredTrack *fits; /* by ntuplet; duplicates have none */
    EventCounts *counts;
    uint32_t too_short; /* an error code */
} Work;

/* The hits of an ntuplet, as rows of the batch. */
typedef struct {
    const Fit *fit;
    const uint32_t *indices;
    uint32_t first_row;
    uint32_t count;
} HitList;

static __device__ __forceinline__ SgFitHit hit_of(HitList hits, uint32_t k)
{
    return fit_read_hit(hits.fit, hits.first_row + hits.indices[k]);
}

static __device__ __forceinline__ SgHelixFrame fast_fit(SgFitModel model, HitList hits)
{
    const SgFitHit first = hit_of(hits, 0);
    const SgFitHit middle = hit_of(hits, sg_fast_fit_middle(hits.count));
    const SgFitHit last = hit_of(hits, hits.count - 1);
    return sg_helix_frame(model, sg_fast_fit(first, middle, last), first.z, last);
}

static __device__ __forceinline__ SgFrameHit frame_hit_of(SgHelixFrame frame, HitList hits,
                                                          uint32_t k)
{
    return sg_frame_hit(hits.fit->model, frame, hit_of(hits, k));
}

static __device__ __forceinline__ SgFittedTrack fit_broken_line(SgFitModel model, HitList hits)
{
    const bool with_faults = hits.fit->patatrack_faults;
    SgHelixFrame frame = fast_fit(model, hits);
    if (with_faults) {
        frame.tilt_sign =
            sg_patatrack_sign(hit_of(hits, 0), hit_of(hits, 1), hit_of(hits, hits.count - 2),
                              hit_of(hits, hits.count - 1));
    }
    SgBrokenLine fit = sg_broken_line_start(model, frame, frame_hit_of(frame, hits, hits.count - 1),
                                            frame_hit_of(frame, hits, hits.count - 2));
    for (uint32_t k = hits.count - 2; k-- > 0;) {
        fit = sg_broken_line_add(model, frame, fit, frame_hit_of(frame, hits, k));
    }
    return with_faults ? sg_patatrack_finish(model, frame, fit, hits.count)
                       : sg_broken_line_finish(model, frame, fit, hits.count);
}

static __device__ __forceinline__ SgFittedTrack fit_riemann(SgFitModel model, HitList hits)
{
    const SgHelixFrame fast = fast_fit(model, hits);
    SgRiemann fit = sg_riemann_start(frame_hit_of(fast, hits, 0));
    for (uint32_t k = 1; k < hits.count; k++) {
        fit = sg_riemann_add(model, fast, fit, frame_hit_of(fast, hits, k));
    }
    const SgCircleFit circle = sg_riemann_circle(fast, fit.plane);

    const SgHelixFrame frame =
        sg_helix_frame(model, circle.circle, fast.z, hit_of(hits, hits.count - 1));
    SgRiseSweep rise = sg_rise_sweep_start(model, frame, frame_hit_of(frame, hits, hits.count - 1),
                                           frame_hit_of(frame, hits, hits.count - 2));
    for (uint32_t k = hits.count - 2; k-- > 0;) {
        rise = sg_rise_sweep_add(model, frame, rise, frame_hit_of(frame, hits, k));
    }
    return sg_fitted_track(model, frame, circle, sg_rise_sweep_result(frame, rise), hits.count);
}

static __device__ const uint32_t *hit_indices(const SgNtupletsIn *ntuplets, uint32_t row)
{
    return ntuplets->hits + sg_gpu_first(ntuplets->items) + ntuplets->first_item[row];
}

/* Lists the ntuplets that are no duplicates, and if `after_fit`, whose fit did not fail. Called by
 * one whole block, in which each thread takes a stretch of rows. */
static __device__ __forceinline__ void list_candidates(SgGpuBatch batch, const Fit *self, Work work,
                                                       bool after_fit)
{
    const SgNtupletsIn *ntuplets = &self->ntuplets;
    const uint32_t first = sg_gpu_first(ntuplets->rows);
    const uint32_t count = sg_gpu_count(ntuplets->rows);
    const uint32_t stretch = count / blockDim.x + 1;
    const uint32_t begin = min(threadIdx.x * stretch, count);
    const uint32_t end = min(begin + stretch, count);
    const uint8_t *duplicate = ntuplets->duplicate + first;
    const uint32_t *lengths = ntuplets->n_hits + first;
    const volatile StoredTrack *fits = work.fits + first;
    uint32_t n_tracks = 0, n_triplets = 0, n_items = 0;
    bool is_too_short = false;
    for (uint32_t k = begin; k < end; k++) {
        const uint32_t n_hits = lengths[k];
        const bool is_listed = !duplicate[k] && (!after_fit || fits[k].track.charge != 0.0f);
        is_too_short |= is_listed & (n_hits < FIT_MIN_HITS);
        n_tracks += is_listed;
        n_triplets += is_listed & (n_hits == FIT_MIN_HITS);
        n_items += is_listed ? n_hits : 0;
    }
    if (is_too_short) {
        sg_gpu_fail(batch, work.too_short);
    }
    uint32_t row = sg_block_scan(n_tracks, &n_tracks);
    uint32_t triplet = sg_block_scan(n_triplets, &n_triplets);
    uint32_t item = sg_block_scan(n_items, &n_items);
    for (uint32_t k = begin; k < end; k++) {
        const uint32_t n_hits = __ldg(&lengths[k]);
        if (!__ldg(&duplicate[k]) && (!after_fit || fits[k].track.charge != 0.0f)) {
            const uint32_t place = n_hits == FIT_MIN_HITS ? triplet++ : n_triplets + row - triplet;
            work.to_fit[first + place] = k;
            work.candidates[first + row++] = {k, item};
            item += n_hits;
        }
    }
    if (threadIdx.x == 0) {
        work.counts[sg_gpu_event()].tracks = n_tracks;
        work.counts[sg_gpu_event()].items = n_items;
    }
}

static __global__ void __launch_bounds__(LISTING_THREADS)
    list_ntuplets(SgGpuBatch batch, const __grid_constant__ Fit self, Work work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    if (threadIdx.x == 0) {
        work.counts[sg_gpu_event()] = {};
    }
    list_candidates(batch, &self, work, false);
    sg_gpu_set_count(batch, self.counts.rows, 1);
}

/* The event's last block to finish takes the failed fits off the list, and sizes the output. */
static __device__ __forceinline__ void finish_event(SgGpuBatch batch, const Fit *self, Work work)
{
    EventCounts *counts = &work.counts[sg_gpu_event()];
    __threadfence();
    __syncthreads();
    if (!__syncthreads_or(threadIdx.x == 0 &&
                          atomicAdd(&counts->blocks_done, 1u) == gridDim.x - 1)) {
        return;
    }
    __threadfence();
    if (*(volatile uint32_t *)&counts->failures > 0) {
        list_candidates(batch, self, work, true);
        __syncthreads();
    }
    sg_gpu_set_count(batch, self->tracks.rows, counts->tracks);
    sg_gpu_set_count(batch, self->tracks.items, counts->items);
}

static __device__ __forceinline__ void fit_candidates(SgGpuBatch batch, const Fit *self, Work work,
                                                      FitMethod method)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self->ntuplets.rows);
    EventCounts *counts = &work.counts[sg_gpu_event()];
    SG_GPU_FOR_ROWS (k, counts->tracks) {
        const uint32_t ntuplet = first + work.to_fit[first + k];
        const HitList hits = {self, hit_indices(&self->ntuplets, ntuplet),
                              sg_gpu_first(self->hits.rows),
                              sg_minu(self->ntuplets.n_hits[ntuplet], self->hit_limit)};
        const StoredTrack fit = {method == FIT_RIEMANN ? fit_riemann(self->model, hits)
                                                       : fit_broken_line(self->model, hits)};
        work.fits[ntuplet] = fit;
        if (fit.track.charge == 0.0f) {
            atomicAdd(&counts->failures, 1u);
        }
    }
    finish_event(batch, self, work);
}

/* A kernel for each method, so that the lighter one is not given the other's registers. */
static __global__ void AT_ONCE(THREADS, 6)
    fit_by_broken_line(SgGpuBatch batch, const __grid_constant__ Fit self, Work work)
{
    fit_candidates(batch, &self, work, FIT_BROKEN_LINE);
}

static __global__ void __launch_bounds__(THREADS)
    fit_by_riemann(SgGpuBatch batch, const __grid_constant__ Fit self, Work work)
{
    fit_candidates(batch, &self, work, FIT_RIEMANN);
}

static __global__ void __launch_bounds__(THREADS)
    write_tracks(SgGpuBatch batch, const __grid_constant__ Fit self, Work work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const SgTracks *tracks = &self.tracks;
    const uint32_t first = sg_gpu_first(self.ntuplets.rows);
    const EventCounts counts = work.counts[sg_gpu_event()];
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        self.counts.rejected[sg_gpu_first(self.counts.rows)] = counts.failures;
    }
    SG_GPU_FOR_ROWS (k, counts.tracks) {
        const Candidate candidate = work.candidates[first + k];
        const StoredTrack fit = work.fits[first + candidate.ntuplet];
        const uint32_t *from = hit_indices(&self.ntuplets, first + candidate.ntuplet);
        uint32_t *to = tracks->hits + sg_gpu_first(tracks->items) + candidate.first_item;
        const uint32_t n_hits = self.ntuplets.n_hits[first + candidate.ntuplet];
        const uint32_t row = sg_gpu_first(tracks->rows) + k;
        fit_write_track(tracks, row, fit.track);
        tracks->n_hits[row] = n_hits;
        tracks->first_item[row] = candidate.first_item;
        for (uint32_t hit = 0; hit < n_hits; hit++) {
            to[hit] = __ldg(&from[hit]);
        }
    }
}

SG_METHOD(fit_gpu)
{
    const Fit *self = (const Fit *)module;
    const size_t capacity = self->ntuplets.rows.capacity;
    const Work work = {SG_SCRATCH(call, Candidate, capacity), SG_SCRATCH(call, uint32_t, capacity),
                       SG_SCRATCH(call, StoredTrack, capacity),
                       SG_SCRATCH(call, EventCounts, call->gpu.n_events),
                       sg_gpu_error(call, "an ntuplet has fewer than 3 hits")};
    if (call->status != SG_OK) {
        return call->status;
    }
    /* Many ntuplets are duplicates, so a third fewer blocks do. */
    const dim3 grid = sg_gpu_row_grid(call, self->ntuplets.rows, THREADS * 3 / 2);
    SG_LAUNCH(list_ntuplets, sg_gpu_event_grid(call), LISTING_THREADS, call, *self, work);
    if (self->method == FIT_RIEMANN) {
        SG_LAUNCH(fit_by_riemann, grid, THREADS, call, *self, work);
    } else {
        SG_LAUNCH(fit_by_broken_line, grid, THREADS, call, *self, work);
    }
    SG_LAUNCH(write_tracks, grid, THREADS, call, *self, work);
    return sg_gpu_enqueued(call);
}
