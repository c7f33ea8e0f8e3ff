/* Takes a fit's result from the first hit to the closest approach to the beam line. */
#ifndef KERNELS_PHYSICS_FIT_HELIX_RESULT_H
#define KERNELS_PHYSICS_FIT_HELIX_RESULT_H

#include "kernels/physics/fit/helix_frame.h"

#define SG_FIT_MAX_PT 1e6f /* GeV; the pT of a perfectly straight track */
/* Widens the variances by more than rounding can move the matrix, so that a covariance with
 * correlations close to 1 is still positive definite in float32. */
#define SG_FIT_ROUNDING_MARGIN (1.0f + 0x1p-19f)

/* One independent source of error: how it moves the circle at the first hit, and its variance. */
typedef struct {
    float offset, slope, curvature;
    float variance;
} SgCircleError;

/* Covariances are held as sums over independent errors, which cannot cancel. */
typedef struct {
    SgFitCircle circle;
    SgCircleError errors[3];
    float chi2;
} SgCircleFit;

typedef struct {
    float rise, slope;
    float variance;
} SgLineError;

/* The rise over the frame's helix, and its slope against the path, at the first hit. */
typedef struct {
    float rise, slope;
    SgLineError errors[2];
    float chi2;
} SgLineFit;

typedef struct {
    float charge; /* 0 if the fit failed; the rest then means nothing */
    float pt, eta, phi, tip, zip;
    float chi2; /* per degree of freedom */
    float var_phi, cov_phi_tip, cov_phi_qpt, var_tip, cov_tip_qpt, var_qpt;
    float var_cot, cov_cot_zip, var_zip;
} SgFittedTrack;

/* `circle`, moved to its left by `offset` and turned to its left by atan(slope). */
SG_INLINE SgFitCircle sg_corrected_circle(SgFitCircle circle, float offset, float slope,
                                          float curvature)
{
    const float scale = 1.0f / sqrtf(1.0f + slope * slope);
    const SgFitCircle corrected = {circle.x - offset * circle.sin_phi,
                                   circle.y + offset * circle.cos_phi,
                                   (circle.cos_phi - slope * circle.sin_phi) * scale,
                                   (circle.sin_phi + slope * circle.cos_phi) * scale, curvature};
    return corrected;
}

/* The derivatives of (phi, tip, q/pT) by a circle's offset, slope and curvature. */
typedef struct {
    float phi_offset, phi_slope, phi_curvature;
    float tip_offset, tip_slope, tip_curvature;
    float qpt_curvature;
} SgPerigeeJacobian;

SG_INLINE SgFittedTrack sg_add_circle_error(SgFittedTrack track, SgPerigeeJacobian by,
                                            SgCircleError error)
{
    const float phi = by.phi_offset * error.offset + by.phi_slope * error.slope +
                      by.phi_curvature * error.curvature;
    const float tip = by.tip_offset * error.offset + by.tip_slope * error.slope +
                      by.tip_curvature * error.curvature;
    const float qpt = by.qpt_curvature * error.curvature;
    track.var_phi += error.variance * phi * phi;
    track.cov_phi_tip += error.variance * phi * tip;
    track.cov_phi_qpt += error.variance * phi * qpt;
    track.var_tip += error.variance * tip * tip;
    track.cov_tip_qpt += error.variance * tip * qpt;
    track.var_qpt += error.variance * qpt * qpt;
    return track;
}

/* Karimaki's change of the reference point, to the beam line. */
SG_INLINE SgFittedTrack sg_set_perigee_circle(SgFittedTrack track, SgFitModel model,
                                              SgCircleFit fit)
{
    const SgFitCircle circle = fit.circle;
    const float curvature = circle.curvature;
    const SgFramePoint beam = sg_frame_point(circle, 0.0f, 0.0f);
    const float distance2 = circle.x * circle.x + circle.y * circle.y;
    const float t_x = circle.cos_phi - curvature * circle.y;
    const float t_y = circle.sin_phi + curvature * circle.x;
    const float norm = sqrtf(t_x * t_x + t_y * t_y);
    track.phi = sg_atan2f(t_y, t_x);
    track.tip = (2.0f * beam.left + curvature * distance2) / (1.0f + norm);

    const float per_gev = 1.0f / model.gev_per_cm;
    const float qpt = curvature * per_gev;
    track.charge = qpt < 0.0f ? -1.0f : 1.0f;
    track.pt = 1.0f / sg_maxf(fabsf(qpt), 1.0f / SG_FIT_MAX_PT);

    const float scale = 1.0f / norm;
    const float lever = -beam.ahead * scale;
    const float cos_turn = (1.0f + curvature * beam.left) * scale;
    const SgPerigeeJacobian by = {curvature * curvature * lever * scale,
                                  cos_turn * scale,
                                  lever * scale,
                                  -cos_turn,
                                  lever,
                                  0.5f * (distance2 - track.tip * track.tip) * scale,
                                  per_gev};
    track = sg_add_circle_error(track, by, fit.errors[0]);
    track = sg_add_circle_error(track, by, fit.errors[1]);
    return sg_add_circle_error(track, by, fit.errors[2]);
}

SG_INLINE SgFittedTrack sg_add_line_error(SgFittedTrack track, float cot, float zip, float variance)
{
    track.var_cot += variance * cot * cot;
    track.cov_cot_zip += variance * cot * zip;
    track.var_zip += variance * zip * zip;
    return track;
}

/* Turns the line back from the frame's (path, rise) to (arc, z), and follows it to the beam. */
SG_INLINE SgFittedTrack sg_set_perigee_line(SgFittedTrack track, SgHelixFrame frame, SgLineFit fit)
{
    const float beam_arc = sg_frame_arc(frame, sg_frame_point(frame.circle, 0.0f, 0.0f));
    const float scale = 1.0f / (frame.cos_dip - fit.slope * frame.sin_dip);
    const float cot = (frame.sin_dip + fit.slope * frame.cos_dip) * scale;
    track.eta = sg_asinhf(cot);
    track.zip = frame.z + (fit.rise * scale + cot * beam_arc);

    const float lever = beam_arc + fit.rise * frame.sin_dip;
    const SgLineError first = fit.errors[0], second = fit.errors[1];
    const float first_cot = first.slope * scale * scale, second_cot = second.slope * scale * scale;
    track =
        sg_add_line_error(track, first_cot, first.rise * scale + first_cot * lever, first.variance);
    return sg_add_line_error(track, second_cot, second.rise * scale + second_cot * lever,
                             second.variance);
}

/* Whether everything is finite, and every pivot of the covariance positive. */
SG_INLINE bool sg_is_sound_track(SgFittedTrack track)
{
    const float per_var_qpt = 1.0f / track.var_qpt;
    const float var_phi = track.var_phi - track.cov_phi_qpt * per_var_qpt * track.cov_phi_qpt;
    const float var_tip = track.var_tip - track.cov_tip_qpt * per_var_qpt * track.cov_tip_qpt;
    const float cov = track.cov_phi_tip - track.cov_phi_qpt * per_var_qpt * track.cov_tip_qpt;
    const float circle_minor = var_phi * var_tip - cov * cov;
    const float line_minor = track.var_cot * track.var_zip - track.cov_cot_zip * track.cov_cot_zip;
    /* A sum is finite only if all its terms are, and the minors take in the whole covariance. */
    const float sum = track.eta + track.phi + track.tip + track.zip + track.chi2 + track.var_qpt +
                      circle_minor + line_minor;
    const float least = sg_minf(sg_minf(sg_minf(track.var_qpt, var_phi), track.var_cot),
                                sg_minf(circle_minor, line_minor));
    return (sg_is_finite(sum) ? least : 0.0f) > 0.0f;
}

/* The line is relative to `frame`, and runs to the beam over that frame's circle. `n_hits` counts
 * the hits fitted. */
SG_INLINE SgFittedTrack sg_fitted_track(SgFitModel model, SgHelixFrame frame, SgCircleFit circle,
                                        SgLineFit line, uint32_t n_hits)
{
    SgFittedTrack track = {0.0f};
    track = sg_set_perigee_circle(track, model, circle);
    track = sg_set_perigee_line(track, frame, line);
    track.chi2 = (circle.chi2 + line.chi2) / (2.0f * (float)n_hits - 5.0f);
    track.var_phi *= SG_FIT_ROUNDING_MARGIN;
    track.var_tip *= SG_FIT_ROUNDING_MARGIN;
    track.var_qpt *= SG_FIT_ROUNDING_MARGIN;
    track.var_cot *= SG_FIT_ROUNDING_MARGIN;
    track.var_zip *= SG_FIT_ROUNDING_MARGIN;
    track.charge = sg_is_sound_track(track) ? track.charge : 0.0f;
    return track;
}

#endif
