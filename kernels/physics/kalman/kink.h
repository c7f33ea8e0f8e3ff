/* What Gaussian scattering leaves out: a single hard scatter, or the radiation of a photon. */
#ifndef KERNELS_PHYSICS_KALMAN_KINK_H
#define KERNELS_PHYSICS_KALMAN_KINK_H

#include "kernels/physics/kalman/kalman.h"

/* Widens a state's errors for a kink anywhere between its point and one that is `path` ahead, or
 * behind if that is negative. `kick` is the Gaussian width of the momentum across the track, in
 * GeV. The width in qpt lets a stiff electron lose most of its energy, and still leaves a soft
 * track a window that is small enough to search. */
SG_INLINE void sg_kalman_add_kink(SgKalman *state, float path, float kick)
{
    const SgHelix *helix = &state->helix;
    const float var_phi = sg_square(kick * helix->qpt);
    const float var_cot = var_phi * (1.0f + helix->cot * helix->cot);
    const float var_qpt = sg_square(sg_minf(3.0f * fabsf(helix->qpt), 0.3f));
    const float mean = 0.5f * path, mean_square = path * path * (1.0f / 3);
    const float phi_qpt = -sg_helix_bending(helix) * mean, d_qpt = -0.5f * phi_qpt * path;
    SG_COV(state, SG_K_PHI, SG_K_PHI) += var_phi + var_qpt * phi_qpt * phi_qpt;
    SG_COV(state, SG_K_PHI, SG_K_D) += var_qpt * phi_qpt * d_qpt - var_phi * mean;
    SG_COV(state, SG_K_D, SG_K_D) += var_phi * mean_square + var_qpt * d_qpt * d_qpt;
    SG_COV(state, SG_K_QPT, SG_K_QPT) += var_qpt;
    SG_COV(state, SG_K_QPT, SG_K_PHI) += var_qpt * phi_qpt;
    SG_COV(state, SG_K_QPT, SG_K_D) += var_qpt * d_qpt;
    SG_COV(state, SG_K_COT, SG_K_COT) += var_cot;
    SG_COV(state, SG_K_COT, SG_K_Z) -= var_cot * mean;
    SG_COV(state, SG_K_Z, SG_K_Z) += var_cot * mean_square;
}

#endif
