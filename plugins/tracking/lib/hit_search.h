/* Goes through the hits in a window of a layer, and through those that match a state there. */
#ifndef PLUGINS_TRACKING_LIB_HIT_SEARCH_H
#define PLUGINS_TRACKING_LIB_HIT_SEARCH_H

#include "kernels/physics/kalman/best_k.h"
#include "plugins/tracking/lib/hit_cells.h"

/* Each ring of a window is one span of cells, or two where the azimuth wraps. */
typedef struct {
    const uint32_t *rings;
    bool is_barrel;
    float low, high;             /* the window in z, or in r^2 */
    uint32_t first_phi, end_phi; /* the second may exceed PHI_BINS */
    uint32_t span, end_span;     /* twice the ring, plus 1 for the part that has wrapped */
    uint32_t next, end;
} CellScan;

/* From `low` to `high` in u, and at least `half_phi` to each side of the azimuth of `centre`. */
SG_METHOD_INLINE CellScan cell_scan_over(const HitCells *cells, uint32_t index, float low,
                                         float high, SgVec3 centre, float half_phi)
{
    const SgLayer *layer = &cells->layers[index];
    const float turn = pseudo_azimuth(centre);
    const float half_turn = sg_clampf(half_phi, 0.0f, 1.5f);
    const uint32_t first_phi = phi_bin(turn - half_turn);
    const CellScan scan = {
        .rings = ring_of(cells, index, 0),
        .is_barrel = layer->is_barrel,
        .low = layer->is_barrel ? low : low * fabsf(low),
        .high = layer->is_barrel ? high : high * fabsf(high),
        .first_phi = first_phi % PHI_BINS,
        .end_phi = first_phi % PHI_BINS + (phi_bin(turn + half_turn) + 1 - first_phi),
        .span = 2 * u_bin(layer, low),
        .end_span = 2 * u_bin(layer, high) + 2,
    };
    return scan;
}

/* Makes sure that `next` is a hit of the window's cells, or returns false at their end. */
SG_METHOD_INLINE bool cell_scan_has_more(CellScan *scan)
{
    while (scan->next == scan->end) {
        if (scan->span >= scan->end_span) {
            return false;
        }
        const uint32_t *ring = scan->rings + scan->span / 2 * PHI_BINS;
        const bool wrapped = scan->span % 2 != 0;
        scan->next = ring[wrapped ? 0 : scan->first_phi];
        scan->end = ring[wrapped ? scan->end_phi - PHI_BINS : sg_minu(scan->end_phi, PHI_BINS)];
        scan->span += scan->end_phi > PHI_BINS ? 1 : 2;
    }
    return true;
}

SG_METHOD_INLINE bool cell_scan_holds(const CellScan *scan, SgVec3 at)
{
    const float u = scan->is_barrel ? at.z : at.x * at.x + at.y * at.y;
    return (int)(u > scan->low) & (u < scan->high);
}

typedef struct {
    CellScan scan;
    const SgKalman *state;
    uint32_t layer;
    float curvature, half_d, chi2_max;
} HitSearch;

SG_METHOD_INLINE HitSearch hit_search_on(const HitCells *cells, const SgKalman *state,
                                         uint32_t layer, float chi2_max)
{
    const SgLayerErrors errors = {sg_bits_float(cells->errors[2 * layer]),
                                  sg_bits_float(cells->errors[2 * layer + 1])};
    const SgWindow window = sg_window(&cells->layers[layer], state, errors, sqrtf(chi2_max));
    const HitSearch hit_search = {cell_scan_over(cells, layer, window.u - window.half_u,
                                                 window.u + window.half_u, state->helix.at,
                                                 window.half_phi),
                                  state,
                                  layer,
                                  sg_helix_curvature(&state->helix),
                                  window.half_d,
                                  chi2_max};
    return hit_search;
}

/* The next hit in the window, or SG_NONE. */
SG_METHOD_INLINE uint32_t hit_search_next(const HitCells *cells, HitSearch *hit_search)
{
    const SgHelix *helix = &hit_search->state->helix;
    while (cell_scan_has_more(&hit_search->scan)) {
        const CellHit hit = cells->sorted[hit_search->scan.next++];
        const SgVec3 offset = sg_helix_offset(helix, hit.at);
        const float d = sg_helix_across(helix, offset) -
                        0.5f * hit_search->curvature * (offset.x * offset.x + offset.y * offset.y);
        if ((int)cell_scan_holds(&hit_search->scan, hit.at) & (fabsf(d) < hit_search->half_d)) {
            return hit.row;
        }
    }
    return SG_NONE;
}

/* Gives what a hit would add to a candidate's rank, and returns false if it does not match. */
SG_METHOD_INLINE bool hit_search_judge(const HitCells *cells, const HitSearch *hit_search,
                                       uint32_t hit, SgRank *gain)
{
    const SgMeasurement measurement = measurement_of(cells, hit);
    const SgMatch match = sg_kalman_match(hit_search->state, hit_search->curvature, &measurement);
    if (!(match.chi2 < hit_search->chi2_max && match.area2 > 0.0f)) {
        return false;
    }
    gain->n_hits = 1;
    gain->chi2 = match.chi2;
    gain->score = sg_match_score(match, density_at(cells, hit_search->layer, measurement.at));
    return sg_is_finite(gain->score);
}

#endif
