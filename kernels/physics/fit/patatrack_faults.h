/* The faults of pixeltrack-standalone's broken-line fit, for chains that must give its answer.
 *
 * - The sign of the curvature is guessed from the first and last chords. Where the fast fit bends
 *   the other way, which happens at high pT, the track gets the opposite charge and eta.
 * - For tracks guessed to be anticlockwise, the modules' tilt is mirrored in the hits' errors.
 * - The sagitta over the first chord, and the arc from there to the beam, stay those of the fast
 *   fit, which moves tip and zip by some microns.
 */
#ifndef KERNELS_PHYSICS_FIT_PATATRACK_FAULTS_H
#define KERNELS_PHYSICS_FIT_PATATRACK_FAULTS_H

#include "kernels/physics/fit/broken_line.h"

/* The frame's `tilt_sign`: the guessed sign of the curvature. */
SG_INLINE float sg_patatrack_sign(SgFitHit first, SgFitHit second, SgFitHit last_but_one,
                                  SgFitHit last)
{
    const float turn = (second.x - first.x) * (last.y - last_but_one.y) -
                       (second.y - first.y) * (last.x - last_but_one.x);
    return turn > 0.0f ? -1.0f : 1.0f;
}

/* In place of sg_broken_line_finish(). */
SG_INLINE SgFittedTrack sg_patatrack_finish(SgFitModel model, SgHelixFrame frame, SgBrokenLine fit,
                                            uint32_t n_hits)
{
    const bool is_mirrored = frame.tilt_sign * frame.circle.curvature < 0.0f;
    const float mirror = is_mirrored ? -1.0f : 1.0f;
    SgCircleFit circle = sg_offset_sweep_result(frame, fit.offset, fit.rise.scattering);
    const float curvature = circle.circle.curvature;
    const float chord = -fit.offset.step;
    circle.circle = sg_corrected_circle(
        circle.circle, -0.125f * mirror * fit.offset.extra_curvature * chord * chord,
        is_mirrored ? -curvature * chord : 0.0f, mirror * curvature);
    SgFittedTrack track =
        sg_fitted_track(model, frame, circle, sg_rise_sweep_result(frame, fit.rise), n_hits);
    track.eta *= mirror;
    track.cov_cot_zip *= mirror;
    return track;
}

#endif
