/* Finds the hits that match each lane's state, on the layer where it stands. */
#ifndef PLUGINS_TRACKING_BUILDING_HIT_SEARCH_H
#define PLUGINS_TRACKING_BUILDING_HIT_SEARCH_H

#include "plugins/tracking/building/window_scan.h"

typedef struct {
    IN_LANES(SgLayerShape, shape);
    IN_LANES(SgLayerErrors, errors);
    WindowScans scans;
    IN_LANES(SgRank, gain); /* what the current hit would add to a track's rank */
    uint32_t layer[LANES], row[LANES], hits_in_ring[LANES];
} HitSearch;

LANE_FUNCTION void choose_layer(const HitCells *cells, HitSearch *search, int lane, uint32_t layer,
                                const uint32_t *taken, uint32_t n_taken)
{
    const uint32_t *bits = layer_errors_of(cells, layer);
    const SgLayerErrors errors = {sg_bits_float(bits[0]), sg_bits_float(bits[1])};
    PUT(search->shape, lane, cells->layers[layer].shape);
    PUT(search->errors, lane, errors);
    search->layer[lane] = layer;
    search->scans.taken[lane] = taken;
    search->scans.n_taken[lane] = n_taken;
}

LANE_FUNCTION void open_window(const Filter *filter, HitSearch *search, int lane, float n_sigmas)
{
    const SgKalman state = GET(filter->state, lane);
    const SgLayerShape shape = GET(search->shape, lane);
    const SgWindow size = sg_window(&shape, &state, GET(search->errors, lane), n_sigmas);
    const SearchWindow window = {
        sg_helix_curvature(&state.helix), size.half_d, size.half_z,
        cells_around(azimuth_of(state.helix.at.x, state.helix.at.y), half_width_of(size.half_phi)),
        2 * ring_at(search->layer[lane], &shape, size.u + size.half_u) + 2};
    const SearchCursor cursor = {2 * ring_at(search->layer[lane], &shape, size.u - size.half_u),
                                 {0, 0}};
    PUT(search->scans.window, lane, window);
    PUT(search->scans.cursor, lane, cursor);
}

/* After choose_layer() for each lane of the set. */
SG_METHOD_INLINE void open_windows(const Event *event, const Filter *filter, HitSearch *search,
                                   LaneSet set)
{
    const float n_sigmas = event->self->n_sigmas;
    COMPUTE(lane, set, open_window(filter, search, lane, n_sigmas));
    start_scans(&search->scans, set);
}

LANE_FUNCTION void judge_hit(Filter *filter, HitSearch *search, int lane, float chi2_max)
{
    const SgKalman state = GET(filter->state, lane);
    const SgMeasurement hit = GET(filter->hit, lane);
    const SgLayerShape shape = GET(search->shape, lane);
    const SgMatch match = sg_kalman_match(&state, GET(search->scans.window, lane).curvature, &hit);
    const SgRank gain = {
        1, match.chi2,
        sg_match_score(match, density_at(&shape, hit.at, search->hits_in_ring[lane]))};
    PUT(search->gain, lane, gain);
    filter->flags[lane] =
        -((int)(match.chi2 < chi2_max) & (match.area2 > 0.0f) & sg_is_finite(gain.score));
}

/* Judges one more hit for each lane that is `searching`, and removes the lanes that have none left.
 * Returns those whose hit matches, with its `scans.index`, `row` and `gain`. */
SG_METHOD_INLINE LaneSet match_next_hits(const Event *event, Filter *filter, HitSearch *search,
                                         LaneSet *searching)
{
    const float chi2_max = event->self->chi2_max;
    const LaneSet found = *searching = scan_on(&event->cells, filter, &search->scans, *searching);
    if (!any_lane(found)) {
        return 0;
    }
    FOR_LANES_IN (lane, found) {
        const CellHit hit = event->cells.sorted[search->scans.index[lane]];
        search->row[lane] = hit.row;
        PUT(filter->hit, lane, measurement_of(&event->cells, hit));
        search->hits_in_ring[lane] = hits_in_ring(&event->cells, hit.ring);
    }
    COMPUTE(lane, found, judge_hit(filter, search, lane, chi2_max));
    return lanes_with(found, filter->flags);
}

#endif
