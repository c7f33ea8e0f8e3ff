/* Goes through the hits in a window of a layer, and through those that match a state there. */
#ifndef PLUGINS_TRACKING_LIB_LOOKOUT_H
#define PLUGINS_TRACKING_LIB_LOOKOUT_H

#include "kernels/physics/kalman/best_k.h"
#include "plugins/tracking/lib/hit_cells.h"

/* Each ring of a window is one span of cells, or two where the azimuth wraps. */
typedef struct {
    const uint32_t *rings;
    bool is_barrel;
    float low, high;             /* the window in z, or in r^2 */
    uint32_t first_phi, end_phi; /* the second may exceed PHI_BINS */
    uint32_t span, end_span;     /* twice the ring, plus 1 for the part that has wrapped */
    uint32_t place, end_place;
} Sweep;

/* From `low` to `high` in u, and at least `half_phi` to each side of the azimuth of `centre`. */
STEP Sweep sweep_over(const HitCells *cells, uint32_t index, float low, float high, SgSpace centre,
                      float half_phi)
{
    const SgLayer *layer = &cells->layers[index];
    const float turn = turn_of(centre);
    const float half_turn = sg_clampf(half_phi, 0.0f, 1.5f);
    const uint32_t first_phi = phi_bin(turn - half_turn);
    const Sweep sweep = {
        .rings = ring_of(cells, index, 0),
        .is_barrel = layer->is_barrel,
        .low = layer->is_barrel ? low : low * fabsf(low),
        .high = layer->is_barrel ? high : high * fabsf(high),
        .first_phi = first_phi % PHI_BINS,
        .end_phi = first_phi % PHI_BINS + (phi_bin(turn + half_turn) + 1 - first_phi),
        .span = 2 * u_bin(layer, low),
        .end_span = 2 * u_bin(layer, high) + 2,
    };
    return sweep;
}

/* Makes sure that `place` is a hit of the window's cells, or returns false at their end. */
STEP bool sweep_has_more(Sweep *sweep)
{
    while (sweep->place == sweep->end_place) {
        if (sweep->span >= sweep->end_span) {
            return false;
        }
        const uint32_t *ring = sweep->rings + sweep->span / 2 * PHI_BINS;
        const bool wrapped = sweep->span % 2 != 0;
        sweep->place = ring[wrapped ? 0 : sweep->first_phi];
        sweep->end_place =
            ring[wrapped ? sweep->end_phi - PHI_BINS : sg_minu(sweep->end_phi, PHI_BINS)];
        sweep->span += sweep->end_phi > PHI_BINS ? 1 : 2;
    }
    return true;
}

STEP bool sweep_holds(const Sweep *sweep, SgSpace at)
{
    const float u = sweep->is_barrel ? at.z : at.x * at.x + at.y * at.y;
    return (int)(u > sweep->low) & (u < sweep->high);
}

typedef struct {
    Sweep sweep;
    const SgKalman *state;
    uint32_t layer;
    float curvature, half_d, chi2_max;
} Lookout;

STEP Lookout lookout_on(const HitCells *cells, const SgKalman *state, uint32_t layer,
                        float chi2_max)
{
    const SgLayerErrors errors = {sg_bits_float(cells->errors[2 * layer]),
                                  sg_bits_float(cells->errors[2 * layer + 1])};
    const SgWindow window = sg_window(&cells->layers[layer], state, errors, sqrtf(chi2_max));
    const Lookout lookout = {sweep_over(cells, layer, window.u - window.half_u,
                                        window.u + window.half_u, state->helix.at, window.half_phi),
                             state,
                             layer,
                             sg_helix_curvature(&state->helix),
                             window.half_d,
                             chi2_max};
    return lookout;
}

/* The next hit in the window, or SG_NONE. */
STEP uint32_t lookout_next(const HitCells *cells, Lookout *lookout)
{
    const SgHelix *helix = &lookout->state->helix;
    while (sweep_has_more(&lookout->sweep)) {
        const CellHit hit = cells->sorted[lookout->sweep.place++];
        const SgSpace offset = sg_helix_offset(helix, hit.at);
        const float d = sg_helix_across(helix, offset) -
                        0.5f * lookout->curvature * (offset.x * offset.x + offset.y * offset.y);
        if ((int)sweep_holds(&lookout->sweep, hit.at) & (fabsf(d) < lookout->half_d)) {
            return hit.row;
        }
    }
    return SG_NONE;
}

/* Gives what a hit would add to a candidate's merit, and returns false if it does not match. */
STEP bool lookout_judge(const HitCells *cells, const Lookout *lookout, uint32_t hit, SgMerit *gain)
{
    const SgMeasurement measurement = measurement_of(cells, hit);
    const SgMatch match = sg_kalman_match(lookout->state, lookout->curvature, &measurement);
    if (!(match.chi2 < lookout->chi2_max && match.area2 > 0.0f)) {
        return false;
    }
    gain->n_hits = 1;
    gain->chi2 = match.chi2;
    gain->score = sg_match_score(match, density_at(cells, lookout->layer, measurement.at));
    return sg_is_finite(gain->score);
}

#endif
