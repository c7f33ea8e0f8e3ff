/* The window in which a state looks for hits on its layer, and what a hit there is worth. */
#ifndef PLUGINS_TRACKING_BUILDING_SEARCH_WINDOW_H
#define PLUGINS_TRACKING_BUILDING_SEARCH_WINDOW_H

#include "plugins/tracking/building/filter.h"

/* Each ring of a window is one span of cells, or two where the azimuth wraps. Span 2 r is that of
 * ring r, and span 2 r + 1 the part that has wrapped. */
typedef struct {
    float curvature, half_d, half_z;
    CellRange cells;
    uint32_t first_span, end_span;
} SearchWindow;

/* What both devices keep of each lane's search. */
typedef struct {
    IN_LANES(SgLayerShape, shape);
    IN_LANES(SgLayerErrors, errors);
    IN_LANES(SearchWindow, window);
    uint32_t layer[LANES];
    /* Indices of hits whose modules are to be left out. */
    const uint32_t *taken[LANES];
    uint32_t n_taken[LANES], first_taken[LANES]; /* the latter is SG_NONE if there is none */
    /* The hit that was found last, and what it would add to a track's rank. */
    uint32_t index[LANES], row[LANES];
    IN_LANES(SgRank, gain);
} Windows;

LANE_FUNCTION void choose_layer(const HitCells *cells, Windows *windows, int lane, uint32_t layer,
                                const uint32_t *taken, uint32_t n_taken)
{
    const uint32_t *bits = layer_errors_of(cells, layer);
    const SgLayerErrors errors = {sg_bits_float(bits[0]), sg_bits_float(bits[1])};
    PUT(windows->shape, lane, cells->layers[layer].shape);
    PUT(windows->errors, lane, errors);
    windows->layer[lane] = layer;
    windows->taken[lane] = taken;
    windows->n_taken[lane] = n_taken;
    windows->first_taken[lane] = n_taken > 0 ? taken[0] : SG_NONE;
}

LANE_FUNCTION void open_window(const Filter *filter, Windows *windows, int lane, float n_sigmas)
{
    const SgKalman state = GET(filter->state, lane);
    const SgLayerShape shape = GET(windows->shape, lane);
    const SgWindow size = sg_window(&shape, &state, GET(windows->errors, lane), n_sigmas);
    const SearchWindow window = {
        sg_helix_curvature(&state.helix),
        size.half_d,
        size.half_z,
        cells_around(azimuth_of(state.helix.at.x, state.helix.at.y), half_width_of(size.half_phi)),
        2 * ring_at(windows->layer[lane], &shape, size.u - size.half_u),
        2 * ring_at(windows->layer[lane], &shape, size.u + size.half_u) + 2};
    PUT(windows->window, lane, window);
}

LANE_FUNCTION int is_in_window(const SgHelix *helix, const SearchWindow *window, SgVec3 at)
{
    const SgApproach approach = sg_helix_approach(helix, window->curvature, at);
    return (int)(fabsf(approach.d) < window->half_d) & (fabsf(approach.z) < window->half_z);
}

LANE_FUNCTION bool is_on_new_module(const HitCells *cells, const Windows *windows, int lane,
                                    uint32_t index)
{
    bool is_new = true;
    NO_UNROLLING
    for (uint32_t k = 0; k < windows->n_taken[lane]; k++) {
        const uint32_t taken = k == 0 ? windows->first_taken[lane] : windows->taken[lane][k];
        is_new &=
            (taken < MASKED_HIT ? cells->sorted[taken].module
                                : cells->module[taken - MASKED_HIT]) != cells->sorted[index].module;
    }
    return is_new;
}

/* What a hit would add to a track's rank. It has no hits if the hit does not match. */
LANE_FUNCTION SgRank gain_of(const SgKalman *state, float curvature, const SgMeasurement *hit,
                             float density, float chi2_max)
{
    const SgMatch match = sg_kalman_match(state, curvature, hit);
    const float score = sg_match_score(match, density);
    const int matches = (int)(match.chi2 < chi2_max) & (match.area2 > 0.0f) & sg_is_finite(score);
    const SgRank gain = {matches ? 1u : 0u, match.chi2, score};
    return gain;
}

#endif
