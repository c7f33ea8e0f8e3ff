/* The CPU's sort of one event's hits into cells. */
#ifndef PLUGINS_TRACKING_LIB_HIT_CELLS_CPU_H
#define PLUGINS_TRACKING_LIB_HIT_CELLS_CPU_H

#include "plugins/tracking/lib/hit_cells.h"
#include "plugins/tracking/lib/lockstep.h"

typedef struct {
    IN_LANES(SgMeasurement, hit);
    IN_LANES(SgLayerShape, shape);
    IN_LANES(HitAddress, address);
    uint32_t layer[LANES];
} AddressLanes;

SG_INLINE void find_address(AddressLanes *lanes, int lane)
{
    const SgMeasurement hit = GET(lanes->hit, lane);
    const SgLayerShape shape = GET(lanes->shape, lane);
    PUT(lanes->address, lane, address_of(lanes->layer[lane], &shape, &hit));
}

static inline void count_hits(const HitCells *cells, const uint32_t *hits, uint32_t n_hits)
{
    AddressLanes lanes = {0};
    for (uint32_t first = 0; first < n_hits; first += LANES) {
        const int count = (int)sg_minu(LANES, n_hits - first);
        for (int lane = 0; lane < count; lane++) {
            lanes.layer[lane] = layer_of(cells, hits[first + lane]);
            PUT(lanes.hit, lane, bounded_hit(cells, hits[first + lane]));
            PUT(lanes.shape, lane, cells->layers[lanes.layer[lane]].shape);
        }
        COMPUTE(lane, ALL_LANES, find_address(&lanes, lane));
        for (int lane = 0; lane < count; lane++) {
            count_hit(cells, hits[first + lane], GET(lanes.address, lane));
        }
    }
}

static inline SgStatus sort_into_cells(HitCells *result, SgCall *call, const SgTracker *tracker,
                                       const SgHitsIn *hits, const SgHitErrorsIn *errors,
                                       const SgHitMaskIn *mask, float n_sigmas)
{
    const uint32_t n_hits = hits->rows.count;
    uint32_t *free_hits = SG_SCRATCH(call, uint32_t, n_hits);
    const HitCells cells = *result =
        hit_cells_new(call, tracker, hits, errors, mask, n_sigmas, 1, n_hits);
    if (call->status != SG_OK) {
        return call->status;
    }
    if ((sg_is_bound(mask->rows) && mask->rows.count != n_hits) ||
        (sg_is_bound(errors->rows) && errors->rows.count != n_hits)) {
        return sg_fail(call, HIT_CELLS_WRONG_ROWS);
    }
    uint32_t n_free = 0, total = 0;
    for (uint32_t hit = 0; hit < n_hits; hit++) {
        cells.indices[hit] = SG_NONE;
        free_hits[n_free] = hit;
        n_free += is_free(&cells, hit);
    }
    memset(cells.words, 0, words_per_event(&cells) * sizeof(uint32_t));
    count_hits(&cells, free_hits, n_free);
    for (uint32_t ring = 0; ring < count_rings(&cells); ring++) {
        uint32_t *bounds = bounds_of(&cells, ring);
        const uint32_t end = cells.layers[ring / LAYER_RINGS].is_used ? RING_CELLS + 1 : 0;
        merge_errors(&cells, ring);
        for (uint32_t k = 0; k < end; k++) {
            bounds[k] = sg_atomic_add(&total, bounds[k]);
        }
    }
    *n_sorted_of(&cells) = n_free;
    for (uint32_t k = 0; k < n_free; k++) {
        place_hit(&cells, free_hits[k]);
    }
    return SG_OK;
}

#endif
