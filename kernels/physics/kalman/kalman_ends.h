/* Where a Kalman filter begins and ends: a state from three points, and one at the beam line. */
#ifndef KERNELS_PHYSICS_KALMAN_KALMAN_ENDS_H
#define KERNELS_PHYSICS_KALMAN_KALMAN_ENDS_H

#include "kernels/physics/kalman/kalman.h"

typedef struct {
    float radius;
    float scattering; /* as in SgMaterial */
} SgBeamPipe;

/* Adds the scattering in the beam pipe to a state at the beam line. */
SG_INLINE void sg_kalman_add_pipe(SgKalman *state, SgBeamPipe pipe)
{
    const float qpt = state->helix.qpt, cot = state->helix.cot;
    const float secant2 = 1.0f + cot * cot;
    const float var_phi = pipe.scattering * sqrtf(secant2) * qpt * qpt *
                          (1.0f + sg_square(SG_PION_MASS * qpt) / secant2);
    const float var_cot = var_phi * secant2;
    SG_COV(state, SG_K_PHI, SG_K_PHI) += var_phi;
    SG_COV(state, SG_K_PHI, SG_K_D) -= var_phi * pipe.radius;
    SG_COV(state, SG_K_D, SG_K_D) += var_phi * pipe.radius * pipe.radius;
    SG_COV(state, SG_K_COT, SG_K_COT) += var_cot;
    SG_COV(state, SG_K_COT, SG_K_Z) -= var_cot * pipe.radius;
    SG_COV(state, SG_K_Z, SG_K_Z) += var_cot * pipe.radius * pipe.radius;
}

/* The helix at `start` that passes over `middle` and `end`, with no slope yet. */
SG_INLINE SgHelix sg_helix_through(SgVec3 start, SgVec3 middle, SgVec3 end, SgVec3 field)
{
    const float ax = middle.x - start.x, ay = middle.y - start.y;
    const float bx = end.x - start.x, by = end.y - start.y;
    const float a2 = ax * ax + ay * ay, b2 = bx * bx + by * by;
    /* Inverting about the start maps the circle to a line parallel to its tangent there. */
    const float x = ax * b2 - bx * a2, y = ay * b2 - by * a2;
    const float scale = 1.0f / sqrtf(x * x + y * y);
    const float curvature = 2.0f * (ax * by - ay * bx) * scale;
    const SgHelix helix = {
        start, x * scale, y * scale, 0.0f, -curvature / (SG_GEV_PER_TESLA_CM * field.z), field};
    return helix;
}

/* A state from which to filter a seed: on the circle of `helix`, with the slope of the seed's first
 * and last hits, and with errors so wide that they add almost nothing, except `var_d`. They are no
 * wider than that, for the sake of rounding. */
SG_INLINE SgKalman sg_kalman_start(SgHelix helix, const SgMeasurement *first,
                                   const SgMeasurement *last, float var_d)
{
    const float to_first = sg_helix_path_to(&helix, first->at);
    const float to_last = sg_helix_path_to(&helix, last->at);
    const float span = to_last - to_first;
    helix.cot = (last->at.z - first->at.z) / span;
    helix.at.z = first->at.z - helix.cot * to_first;

    const float widening = 100.0f;
    const float secant2 = 1.0f + helix.cot * helix.cot;
    const float var_kink = 1e-4f * (1.0f + 0.25f * helix.qpt * helix.qpt);
    const float var_fine = sg_minf(first->var_u, first->var_v) + sg_minf(last->var_u, last->var_v);
    const float var_coarse = (first->var_u + first->var_v) + (last->var_u + last->var_v);
    const float var_angle = var_kink + widening * (var_d + var_fine) * 4.0f / (span * span);
    const float var_slope = secant2 * (var_kink + widening * var_coarse / (span * span));
    SgKalman state = {helix, {0.0f}, 0.0f, 0.0f, 0.0f};
    SG_COV(&state, SG_K_PHI, SG_K_PHI) = var_angle;
    SG_COV(&state, SG_K_QPT, SG_K_QPT) =
        4.0f * var_angle / sg_square(to_last * SG_GEV_PER_TESLA_CM * helix.field.z);
    SG_COV(&state, SG_K_COT, SG_K_COT) = var_slope;
    SG_COV(&state, SG_K_D, SG_K_D) = var_d;
    SG_COV(&state, SG_K_Z, SG_K_Z) = var_slope * to_last * to_last;
    return state;
}

/* Inflates the errors, so that the same hits can be filtered again, from `first` on. Strips pin a
 * track down only after several layers, and by then very wide errors have let it stray too far for
 * a linear filter. */
SG_INLINE void sg_kalman_restart(SgKalman *state, const SgMeasurement *first)
{
    const float factor = sg_is_long_strip(first) ? 16.0f : 256.0f;
    SG_KALMAN_UNROLL
    for (int k = 0; k < 15; k++) {
        state->cov[k] *= factor;
    }
    state->chi2 = 0.0f;
}

/* A track at its closest approach to the beam line, by the conventions of schemas/tracks.h. */
typedef struct {
    float pt, eta, phi, tip, zip, qpt;
    float var_phi, cov_phi_tip, cov_phi_qpt, var_tip, cov_tip_qpt, var_qpt;
    float var_cot, cov_cot_zip, var_zip;
} SgPerigee;

/* Takes a state back to the beam line, where the field is `field`. */
SG_INLINE SgPerigee sg_kalman_perigee(SgKalman *state, SgVec3 field, SgBeamPipe pipe)
{
    const SgVec3 beam = {0.0f, 0.0f, 0.0f};
    const SgHelix *helix = &state->helix;
    sg_kalman_move(state, sg_helix_path_to(helix, beam), field);
    sg_kalman_add_pipe(state, pipe);
    const SgPerigee perigee = {
        .pt = 1.0f / sg_maxf(fabsf(helix->qpt), 1e-6f),
        .eta = sg_asinhf(helix->cot),
        .phi = sg_atan2f(helix->sin, helix->cos),
        .tip = -sg_helix_across(helix, helix->at),
        .zip = helix->at.z - helix->cot * sg_helix_along(helix, helix->at),
        .qpt = helix->qpt,
        .var_phi = SG_COV(state, SG_K_PHI, SG_K_PHI),
        .cov_phi_tip = -SG_COV(state, SG_K_PHI, SG_K_D),
        .cov_phi_qpt = SG_COV(state, SG_K_PHI, SG_K_QPT),
        .var_tip = SG_COV(state, SG_K_D, SG_K_D),
        .cov_tip_qpt = -SG_COV(state, SG_K_D, SG_K_QPT),
        .var_qpt = SG_COV(state, SG_K_QPT, SG_K_QPT),
        .var_cot = SG_COV(state, SG_K_COT, SG_K_COT),
        .cov_cot_zip = SG_COV(state, SG_K_COT, SG_K_Z),
        .var_zip = SG_COV(state, SG_K_Z, SG_K_Z),
    };
    return perigee;
}

/* Whether everything is finite, and both blocks of the covariance are positive definite. */
SG_INLINE bool sg_perigee_is_valid(const SgPerigee *p)
{
    const float tip_left = p->var_tip - p->cov_phi_tip * p->cov_phi_tip / p->var_phi;
    const float both_left = p->cov_tip_qpt - p->cov_phi_tip * p->cov_phi_qpt / p->var_phi;
    const float qpt_left = p->var_qpt - p->cov_phi_qpt * p->cov_phi_qpt / p->var_phi -
                           both_left * both_left / tip_left;
    const float zip_left = p->var_zip - p->cov_cot_zip * p->cov_cot_zip / p->var_cot;
    return p->var_phi > 0.0f && tip_left > 0.0f && qpt_left > 0.0f && p->var_cot > 0.0f &&
           zip_left > 0.0f &&
           sg_is_finite(p->phi + p->tip + p->zip + p->qpt + p->var_phi + p->var_cot + tip_left +
                        qpt_left + zip_left);
}

#endif
