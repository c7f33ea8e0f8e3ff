#include "plugins/tracking/lib/track_subset.cuh"
#include "plugins/tracking/merge_tracks/twins.h"

enum { THREADS = 256, EVENT_THREADS = 1024 };

/* Of the merged tracks of one event, or of those before a track. */
typedef struct {
    uint32_t rows, items;
} Size;

/* The numbers of one event's tracks in one pass. */
typedef struct {
    uint32_t first, count;
} Range;

typedef struct {
    Directions all; /* with the cells of every event */
    Size *places;   /* by track; `rows` is SG_NONE for a twin */
    Range *ranges;  /* by event and pass */
    uint32_t n_passes;
} Work;

SG_METHOD_INLINE Directions directions_of_event(const Work *work)
{
    const Directions all = {work->all.tracks,
                            work->all.cells + (size_t)sg_gpu_event() * TWIN_CELLS};
    return all;
}

SG_METHOD_INLINE Range *ranges_of_event(const Work *work)
{
    return work->ranges + (size_t)sg_gpu_event() * work->n_passes;
}

/* `first` is the number of the pass's first track in the batch. */
static __global__ void list_pass(SgGpuBatch batch, SgTracksIn tracks, uint32_t pass, uint32_t first,
                                 Work work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const Range range = {first + sg_gpu_first(tracks.rows), sg_gpu_count(tracks.rows)};
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        ranges_of_event(&work)[pass] = range;
    }
    SG_GPU_FOR_ROWS (row, range.count) {
        list_track(directions_of_event(&work), range.first + row, &tracks,
                   sg_gpu_first(tracks.rows) + row);
    }
}

static __global__ void mark_twins(SgGpuBatch batch, float twin_chi2, Work work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    for (uint32_t pass = 0; pass < work.n_passes; pass++) {
        const Range range = ranges_of_event(&work)[pass];
        SG_GPU_FOR_ROWS (row, range.count) {
            const uint32_t index = range.first + row;
            const bool is_twin = has_better_twin(directions_of_event(&work), index, twin_chi2);
            work.places[index] = {is_twin ? SG_NONE : 0,
                                  is_twin ? 0 : work.all.tracks[index].n_hits};
        }
    }
}

/* Until here, a place has its own track's number of hits as `items`. */
static __global__ void __launch_bounds__(EVENT_THREADS)
    place_tracks(SgGpuBatch batch, SgRows rows, SgRows items, Work work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    Size total = {0, 0};
    for (uint32_t pass = 0; pass < work.n_passes; pass++) {
        const Range range = ranges_of_event(&work)[pass];
        for (uint32_t first = 0; first < range.count; first += EVENT_THREADS) {
            const uint32_t row = first + threadIdx.x;
            const Size own = row < range.count ? work.places[range.first + row] : Size{SG_NONE, 0};
            Size sum;
            const uint32_t to_row = total.rows + sg_block_scan(own.rows != SG_NONE, &sum.rows);
            const uint32_t to_item = total.items + sg_block_scan(own.items, &sum.items);
            if (own.rows != SG_NONE) {
                work.places[range.first + row] = {to_row, to_item};
            }
            total = {sg_add_saturating(total.rows, sum.rows),
                     sg_add_saturating(total.items, sum.items)};
        }
    }
    sg_gpu_set_count(batch, rows, total.rows);
    sg_gpu_set_count(batch, items, total.items);
}

static __global__ void copy_pass(SgGpuBatch batch, SgTracks to, SgTracksIn tracks, uint32_t pass,
                                 Work work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const SgTracksIn from = sg_gpu_tracks_of_event(tracks);
    SG_GPU_FOR_ROWS (row, from.rows.count) {
        const Size place = work.places[ranges_of_event(&work)[pass].first + row];
        if (place.rows != SG_NONE) {
            const uint32_t to_row = sg_gpu_first(to.rows) + place.rows;
            to.first_item[to_row] = place.items;
            sg_copy_track(&to, to_row, sg_gpu_first(to.items) + place.items, &from, row);
        }
    }
}

SG_METHOD(merge_tracks_gpu)
{
    const MergeTracks *self = (const MergeTracks *)module;
    const SgTracksIn *passes = self->passes.views;
    const uint32_t n_passes = self->passes.count;
    const size_t n_events = call->gpu.n_events;
    size_t capacity = 0;
    for (uint32_t k = 0; k < n_passes; k++) {
        capacity += passes[k].rows.capacity;
    }
    const Work work = {
        {SG_SCRATCH(call, Listed, capacity), SG_SCRATCH(call, uint32_t, n_events * TWIN_CELLS)},
        SG_SCRATCH(call, Size, capacity),
        SG_SCRATCH(call, Range, n_events * n_passes),
        n_passes};
    if (call->status != SG_OK) {
        return call->status;
    }
    sg_gpu_fill_bytes(call, work.all.cells, 0xff, n_events * TWIN_CELLS * sizeof(uint32_t));
    for (uint32_t k = 0, first = 0; k < n_passes; first += passes[k++].rows.capacity) {
        SG_LAUNCH(list_pass, sg_gpu_row_grid(call, passes[k].rows, THREADS), THREADS, call,
                  passes[k], k, first, work);
    }
    SG_LAUNCH(mark_twins, sg_gpu_row_grid(call, self->tracks.rows, THREADS), THREADS, call,
              self->twin_chi2, work);
    SG_LAUNCH(place_tracks, sg_gpu_event_grid(call), EVENT_THREADS, call, self->tracks.rows,
              self->tracks.items, work);
    for (uint32_t k = 0; k < n_passes; k++) {
        SG_LAUNCH(copy_pass, sg_gpu_row_grid(call, passes[k].rows, THREADS), THREADS, call,
                  self->tracks, passes[k], k, work);
    }
    return sg_gpu_enqueued(call);
}
