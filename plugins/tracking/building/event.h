/* One event as the steps see it, and the list of tracks that they share. */
#ifndef PLUGINS_TRACKING_BUILDING_EVENT_H
#define PLUGINS_TRACKING_BUILDING_EVENT_H

#include "plugins/tracking/building/building.h"
#include "plugins/tracking/lib/hit_cells.h"
#include "plugins/tracking/lib/lockstep.h"

typedef struct {
    const Building *self;
    HitCells cells;
    uint32_t index; /* in the batch */
} Event;

SG_METHOD_INLINE Event event_of(const Building *self, const HitCells *batch, uint32_t index)
{
    const Event event = {self, cells_of_event(batch, index), index};
    return event;
}

/* The steps know a hit by its index among the sorted ones. A seed may also have masked hits, which
 * are not among those, and get their row plus this. */
#define MASKED_HIT 0x80000000u

SG_METHOD_INLINE uint32_t index_of(const HitCells *cells, uint32_t row)
{
    const uint32_t index = cells->indices[row];
    return index != SG_NONE ? index : MASKED_HIT + row;
}

SG_METHOD_INLINE uint32_t row_at(const HitCells *cells, uint32_t index)
{
    return index < MASKED_HIT ? cells->sorted[index].row : index - MASKED_HIT;
}

SG_METHOD_INLINE CellHit hit_at(const HitCells *cells, uint32_t index)
{
    if (index < MASKED_HIT) {
        return cells->sorted[index];
    }
    CellHit hit = read_hit(cells, index - MASKED_HIT, 0);
    const uint32_t layer = layer_of(cells, hit.row);
    hit.ring =
        ring_at(layer, &cells->layers[layer].shape, u_of(&cells->layers[layer].shape, hit.at));
    return hit;
}

/* The material of a layer, on the way out (1) or back (-1). */
SG_METHOD_INLINE SgMaterial material_of(const Building *self, uint32_t layer, int32_t way)
{
    SgMaterial material = self->tracker.layers.layers[layer].material;
    material.energy_loss *= (float)way;
    return material;
}

typedef enum {
    TRACK_POOR,      /* too few hits, too low a score, or too high a chi-square */
    TRACK_REJECTED,  /* its fit failed */
    TRACK_CONTESTED, /* not yet compared with all better ones */
    TRACK_KEPT,
    TRACK_DUPLICATE,
} TrackStatus;

typedef struct __attribute__((aligned(8))) {
    uint32_t layer : 31;
    uint32_t follows_kink : 1;
    uint32_t hit;
} KnownHit;

/* A seed that is followed, as one step hands it to the next. */
typedef struct {
    SgKalman state; /* at the hit that was filtered last */
    uint32_t event, seed;
    uint32_t last_layer;      /* of the seed */
    SgWalk inwards;           /* from there */
    uint32_t n_known, n_seed; /* its known hits, and how many of them are the seed's */
} Track;

/* The followed seeds of a batch, in the seeds' order. */
typedef struct {
    Track *rows;
    SgRank *ranks;
    uint8_t *statuses;
    KnownHit *known; /* n_layers for each track: at most one hit on a layer, from the outside in */
    SgPerigee *perigees;
    uint32_t *first_hits;
    uint32_t
        *hits; /* the rows of each track's hits, from the inside out; the tracks are in no order */
} Tracks;

/* `rows` and `known` get room for the `n_unfinished` tracks that are worked on at a time. */
static inline Tracks tracks_new(const Building *self, SgCall *call, size_t count,
                                size_t n_unfinished, size_t n_hits)
{
    const Tracks tracks = {SG_SCRATCH(call, Track, n_unfinished),
                           SG_SCRATCH(call, SgRank, count),
                           SG_SCRATCH(call, uint8_t, count),
                           SG_SCRATCH(call, KnownHit, n_unfinished * self->tracker.n_layers),
                           SG_SCRATCH(call, SgPerigee, count),
                           SG_SCRATCH(call, uint32_t, count),
                           SG_SCRATCH(call, uint32_t, n_hits)};
    return tracks;
}

SG_METHOD_INLINE KnownHit *known_hits(const Building *self, const Tracks *tracks, uint32_t track)
{
    return tracks->known + (size_t)track * self->tracker.n_layers;
}

SG_METHOD_INLINE bool has_hit_on(const KnownHit *known, uint32_t count, uint32_t layer)
{
    bool found = false;
    NO_UNROLLING
    for (uint32_t k = 0; k < count; k++) {
        found |= known[k].layer == layer;
    }
    return found;
}

#endif
