/* Copies the chosen rows of a track product into another, in their order. */
#ifndef PLUGINS_TRACKING_LIB_TRACK_SUBSET_H
#define PLUGINS_TRACKING_LIB_TRACK_SUBSET_H

#include <sagitta/kernels/maths.h>
#include <sagitta/plugin.h>
#include <sagitta/schemas/tracks.h>

/* All columns but `hits` have one value for each track. */
#define SG_IS_PER_TRACK(column) (offsetof(SgTracks, column) != offsetof(SgTracks, hits))

SG_INLINE const uint32_t *sg_track_hits(const SgTracksIn *tracks, uint32_t track)
{
    return tracks->hits + tracks->first_item[track];
}

SG_INLINE void sg_copy_track(const SgTracks *to, uint32_t to_row, uint32_t to_item,
                             const SgTracksIn *from, uint32_t from_row)
{
    /* All loads come before the stores, so that a GPU waits for them together. */
#define SG_LOAD_(View, Type, column, ...)                                                          \
    const Type column##_value = SG_IS_PER_TRACK(column) ? from->column[from_row] : 0;
#define SG_STORE_(View, Type, column, ...)                                                         \
    if (SG_IS_PER_TRACK(column)) {                                                                 \
        to->column[to_row] = column##_value;                                                       \
    }
    SG_TRACKS_COLUMNS(SG_LOAD_, )
    SG_TRACKS_COLUMNS(SG_STORE_, )
#undef SG_LOAD_
#undef SG_STORE_
    const uint32_t *hits = sg_track_hits(from, from_row);
    const uint32_t n_hits = from->n_hits[from_row];
    for (uint32_t k = 0; k < n_hits; k++) {
        to->hits[to_item + k] = hits[k];
    }
}

/* CPU code: makes `to` the listed rows of `from`. On false, return call->status. */
static inline bool sg_copy_tracks(SgCall *call, SgTracks *to, const SgTracksIn *from,
                                  const uint32_t *rows, uint32_t count)
{
    uint32_t n_items = 0;
    for (uint32_t k = 0; k < count; k++) {
        n_items += from->n_hits[rows[k]];
    }
    if (!sg_resize(call, &to->rows, count) || !sg_resize(call, &to->items, n_items)) {
        return false;
    }
    /* Column by column, so that memory is read and written in order. */
#define SG_COPY_(View, Type, column, ...)                                                          \
    if (SG_IS_PER_TRACK(column)) {                                                                 \
        Type *target = to->column;                                                                 \
        const Type *source = from->column;                                                         \
        for (size_t k = 0; k < count; k++) {                                                       \
            target[k] = source[rows[k]];                                                           \
        }                                                                                          \
    }
    SG_TRACKS_COLUMNS(SG_COPY_, )
#undef SG_COPY_
    /* Columns are padded, so a short list can be copied without a branch on its length. */
    enum { SHORT_LIST = 8 };
    uint32_t *hits = to->hits;
    for (uint32_t k = 0; n_items > 0 && k < count; hits += to->n_hits[k++]) {
        memcpy(hits, sg_track_hits(from, rows[k]), SHORT_LIST * sizeof *hits);
        if (to->n_hits[k] > SHORT_LIST) {
            memcpy(hits, sg_track_hits(from, rows[k]), to->n_hits[k] * sizeof *hits);
        }
    }
    return true;
}

#endif
