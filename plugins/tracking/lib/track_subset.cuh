/* The GPU's way to copy chosen tracks: one kernel of the plugin lists them, another copies. */
#ifndef PLUGINS_TRACKING_LIB_TRACK_SUBSET_CUH
#define PLUGINS_TRACKING_LIB_TRACK_SUBSET_CUH

#include "plugins/tracking/lib/track_subset.h"

#include <sagitta/gpu.cuh>

/* Scratch memory with an element for each input row. An event's chosen tracks come first. */
typedef struct {
    uint32_t *rows;       /* in the input */
    uint32_t *first_item; /* in the output */
} SgTrackSubset;

static inline SgTrackSubset sg_gpu_track_subset(SgCall *call, SgRows from)
{
    const SgTrackSubset subset = {SG_SCRATCH(call, uint32_t, from.capacity),
                                  SG_SCRATCH(call, uint32_t, from.capacity)};
    return subset;
}

/* This block's event, as CPU code would see it. */
static inline __device__ SgTracksIn sg_gpu_tracks_of_event(SgTracksIn tracks)
{
    const uint32_t first = sg_gpu_first(tracks.rows);
#define SG_ADVANCE_(View, Type, column, ...)                                                       \
    tracks.column += SG_IS_PER_TRACK(column) ? first : sg_gpu_first(tracks.items);
    SG_TRACKS_COLUMNS(SG_ADVANCE_, )
#undef SG_ADVANCE_
    tracks.first_item += first;
    tracks.rows.count = sg_gpu_count(tracks.rows);
    tracks.items.count = sg_gpu_count(tracks.items);
    return tracks;
}

/* Lists the tracks whose mark is at least `mark_min`, and sizes `to`. Called by one whole block for
 * each event, with that event's tracks and marks, after a barrier. */
static inline __device__ void sg_gpu_list_tracks(SgGpuBatch batch, SgTrackSubset subset,
                                                 const SgTracks *to, const SgTracksIn *from,
                                                 const uint8_t *marks, uint8_t mark_min)
{
    /* Each thread takes a stretch of rows, so two scans do for any number. */
    const uint32_t stretch = from->rows.count / blockDim.x + 1;
    const uint32_t begin = min(threadIdx.x * stretch, from->rows.count);
    const uint32_t end = min(begin + stretch, from->rows.count);
    uint32_t n_rows = 0;
    uint32_t n_items = 0;
    for (uint32_t row = begin; row < end; row++) {
        const bool is_chosen = marks[row] >= mark_min;
        n_rows += is_chosen;
        n_items += is_chosen ? from->n_hits[row] : 0;
    }
    uint32_t place = sg_gpu_first(from->rows) + sg_block_scan(n_rows, &n_rows);
    uint32_t item = sg_block_scan(n_items, &n_items);
    for (uint32_t row = begin; row < end; row++) {
        if (marks[row] >= mark_min) {
            subset.rows[place] = row;
            subset.first_item[place++] = item;
            item += from->n_hits[row];
        }
    }
    sg_gpu_set_count(batch, to->rows, n_rows);
    sg_gpu_set_count(batch, to->items, n_items);
}

static __global__ void sg_gpu_copy_tracks_(SgGpuBatch batch, SgTrackSubset subset, SgTracks to,
                                           SgTracksIn all, const uint8_t *qualities)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const SgTracksIn from = sg_gpu_tracks_of_event(all);
    const uint32_t first = sg_gpu_first(all.rows);
    SG_GPU_FOR_ROWS (k, sg_gpu_count(to.rows)) {
        const uint32_t row = subset.rows[first + k];
        const uint32_t item = subset.first_item[first + k];
        const uint32_t to_row = sg_gpu_first(to.rows) + k;
        sg_copy_track(&to, to_row, sg_gpu_first(to.items) + item, &from, row);
        to.first_item[to_row] = item;
        to.quality[to_row] = qualities[first + row];
    }
}

/* Enqueues the copy of the listed tracks. `qualities`, row for row with `from`, replaces theirs. */
static inline void sg_gpu_copy_tracks(SgCall *call, SgTrackSubset subset, const SgTracks *to,
                                      const SgTracksIn *from, const uint8_t *qualities)
{
    enum { THREADS = 256 };
    SG_LAUNCH(sg_gpu_copy_tracks_, sg_gpu_row_grid(call, to->rows, THREADS), THREADS, call, subset,
              *to, *from, qualities);
}

#endif
