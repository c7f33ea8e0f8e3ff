/* A thread fits one track. An event's ntuplets are cut into tiles of one block each: the first
 * kernel fits and counts them, the second sums the counts, and the third writes the output. */
#include "plugins/tracking/fit/fit.h"

#include <sagitta/gpu.cuh>

#define TILE 256u

typedef struct __attribute__((aligned(16))) {
    SgFittedTrack track;
} StoredTrack;

typedef struct {
    StoredTrack *fits; /* by ntuplet; duplicates have none */
    /* By tile: counts, and then their sums over the event's earlier tiles. */
    uint32_t *tile_tracks, *tile_items, *tile_failures;
    uint32_t *event_failures;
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

static __device__ uint32_t count_tiles(SgRows ntuplets)
{
    return (sg_gpu_count(ntuplets) + TILE - 1) / TILE;
}

/* Where the event's tiles begin in arrays by tile. Each event may end on a partial one. */
static __device__ uint32_t first_tile(SgRows ntuplets)
{
    return sg_gpu_first(ntuplets) / TILE + sg_gpu_event();
}

/* The number of hits of the event's ntuplet `index`, or 0 if there is none to fit. */
static __device__ uint32_t hits_to_fit(const SgNtupletsIn *ntuplets, uint32_t index)
{
    const uint32_t row = sg_gpu_first(ntuplets->rows) + index;
    return index < sg_gpu_count(ntuplets->rows) && !ntuplets->duplicate[row] ? ntuplets->n_hits[row]
                                                                             : 0;
}

static __device__ const uint32_t *hit_indices(const SgNtupletsIn *ntuplets, uint32_t row)
{
    return ntuplets->hits + sg_gpu_first(ntuplets->items) + ntuplets->first_item[row];
}

/* Deals a tile's ntuplets out to the lowest threads, triplets first, so that warps are full and
 * their loops equally long. Returns the thread's place in the tile, or SG_NONE. */
static __device__ uint32_t deal(uint32_t n_hits)
{
    __shared__ uint8_t places[TILE];
    const uint32_t triplet = 1, longer = 1u << 16;
    const uint32_t kind = n_hits > FIT_MIN_HITS ? longer : n_hits == FIT_MIN_HITS ? triplet : 0;
    uint32_t totals;
    const uint32_t before = sg_block_scan(kind, &totals);
    const uint32_t n_triplets = totals % longer;
    if (kind != 0) {
        places[kind == triplet ? before % longer : n_triplets + before / longer] =
            (uint8_t)threadIdx.x;
    }
    __syncthreads();
    return threadIdx.x < n_triplets + totals / longer ? places[threadIdx.x] : SG_NONE;
}

static __device__ __forceinline__ void fit_tile(SgGpuBatch batch, const Fit *self, Work work,
                                                FitMethod method, uint32_t tile)
{
    const SgNtupletsIn *ntuplets = &self->ntuplets;
    const uint32_t index = tile * TILE + threadIdx.x;
    const uint32_t first_row = sg_gpu_first(ntuplets->rows);
    if (index < sg_gpu_count(ntuplets->rows) && !ntuplets->duplicate[first_row + index] &&
        ntuplets->n_hits[first_row + index] < FIT_MIN_HITS) {
        sg_gpu_fail(batch, work.too_short);
    }
    const uint32_t place = deal(hits_to_fit(ntuplets, index));
    uint32_t n_items = 0;
    if (place != SG_NONE) {
        const uint32_t row = first_row + tile * TILE + place;
        const uint32_t n_hits = ntuplets->n_hits[row];
        const HitList hits = {self, hit_indices(ntuplets, row), sg_gpu_first(self->hits.rows),
                              sg_minu(n_hits, self->hit_limit)};
        const StoredTrack fit = {method == FIT_RIEMANN ? fit_riemann(self->model, hits)
                                                       : fit_broken_line(self->model, hits)};
        work.fits[row] = fit;
        n_items = fit.track.charge != 0.0f ? n_hits : 0;
    }
    const uint32_t n_tracks = __syncthreads_count(n_items != 0);
    const uint32_t n_failures = __syncthreads_count(place != SG_NONE && n_items == 0);
    sg_block_scan(n_items, &n_items);
    if (threadIdx.x == 0) {
        const uint32_t slot = first_tile(ntuplets->rows) + tile;
        work.tile_tracks[slot] = n_tracks;
        work.tile_items[slot] = n_items;
        work.tile_failures[slot] = n_failures;
    }
}

static __device__ __forceinline__ void fit_tiles(SgGpuBatch batch, const Fit *self, Work work,
                                                 FitMethod method)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    for (uint32_t tile = blockIdx.x; tile < count_tiles(self->ntuplets.rows); tile += gridDim.x) {
        fit_tile(batch, self, work, method, tile);
    }
}

/* A kernel for each method, so that the lighter one is not given the other's registers. */
static __global__ void __launch_bounds__(TILE, 3)
    fit_by_broken_line(SgGpuBatch batch, const __grid_constant__ Fit self, Work work)
{
    fit_tiles(batch, &self, work, FIT_BROKEN_LINE);
}

static __global__ void __launch_bounds__(TILE)
    fit_by_riemann(SgGpuBatch batch, const __grid_constant__ Fit self, Work work)
{
    fit_tiles(batch, &self, work, FIT_RIEMANN);
}

static __global__ void place_tracks(SgGpuBatch batch, const __grid_constant__ Fit self, Work work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = first_tile(self.ntuplets.rows);
    const uint32_t n_tiles = count_tiles(self.ntuplets.rows);
    const uint32_t n_failures = sg_block_scan_array(work.tile_failures + first, n_tiles);
    if (threadIdx.x == 0) {
        work.event_failures[sg_gpu_event()] = n_failures;
    }
    sg_gpu_set_count(batch, self.tracks.rows,
                     sg_block_scan_array(work.tile_tracks + first, n_tiles));
    sg_gpu_set_count(batch, self.tracks.items,
                     sg_block_scan_array(work.tile_items + first, n_tiles));
    sg_gpu_set_count(batch, self.counts.rows, 1);
}

static __device__ void write_tile(const Fit *self, Work work, uint32_t tile)
{
    const SgNtupletsIn *ntuplets = &self->ntuplets;
    const SgTracks *tracks = &self->tracks;
    const uint32_t index = tile * TILE + threadIdx.x;
    const uint32_t ntuplet = sg_gpu_first(ntuplets->rows) + index;
    uint32_t n_hits = hits_to_fit(ntuplets, index);
    StoredTrack fit = {};
    if (n_hits != 0) {
        fit = work.fits[ntuplet];
        n_hits = fit.track.charge != 0.0f ? n_hits : 0;
    }
    const uint32_t slot = first_tile(ntuplets->rows) + tile;
    uint32_t total;
    const uint32_t track = work.tile_tracks[slot] + sg_block_scan(n_hits != 0, &total);
    const uint32_t first_item = work.tile_items[slot] + sg_block_scan(n_hits, &total);
    if (n_hits == 0) {
        return;
    }
    const uint32_t row = sg_gpu_first(tracks->rows) + track;
    fit_write_track(tracks, row, fit.track);
    tracks->n_hits[row] = n_hits;
    tracks->first_item[row] = first_item;
    const uint32_t *from = hit_indices(ntuplets, ntuplet);
    uint32_t *to = tracks->hits + sg_gpu_first(tracks->items) + first_item;
    for (uint32_t k = 0; k < n_hits; k++) {
        to[k] = __ldg(&from[k]);
    }
}

static __global__ void __launch_bounds__(TILE)
    write_tracks(SgGpuBatch batch, const __grid_constant__ Fit self, Work work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        self.counts.rejected[sg_gpu_first(self.counts.rows)] = work.event_failures[sg_gpu_event()];
    }
    for (uint32_t tile = blockIdx.x; tile < count_tiles(self.ntuplets.rows); tile += gridDim.x) {
        write_tile(&self, work, tile);
    }
}

SG_METHOD(fit_gpu)
{
    const Fit *self = (const Fit *)module;
    const SgRows ntuplets = self->ntuplets.rows;
    const size_t n_tiles = (size_t)ntuplets.capacity / TILE + call->gpu.n_events;
    const Work work = {SG_SCRATCH(call, StoredTrack, ntuplets.capacity),
                       SG_SCRATCH(call, uint32_t, n_tiles),
                       SG_SCRATCH(call, uint32_t, n_tiles),
                       SG_SCRATCH(call, uint32_t, n_tiles),
                       SG_SCRATCH(call, uint32_t, call->gpu.n_events),
                       sg_gpu_error(call, "an ntuplet has fewer than 3 hits")};
    if (call->status != SG_OK) {
        return call->status;
    }
    const dim3 tiles = sg_gpu_row_grid(call, ntuplets, TILE);
    if (self->method == FIT_RIEMANN) {
        SG_LAUNCH(fit_by_riemann, tiles, TILE, call, *self, work);
    } else {
        SG_LAUNCH(fit_by_broken_line, tiles, TILE, call, *self, work);
    }
    SG_LAUNCH(place_tracks, sg_gpu_event_grid(call), 64, call, *self, work);
    SG_LAUNCH(write_tracks, tiles, TILE, call, *self, work);
    return sg_gpu_enqueued(call);
}
