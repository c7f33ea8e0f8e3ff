/* The broken-line fit: least squares on the hits' residuals and on the kinks between them.
 *
 * In each of the frame's two views the track has a free offset at every hit, and the normal
 * equations are banded. They are eliminated one hit at a time from the outside in, which ends on
 * the wanted parameters at the first hit and needs no memory for the others. The elimination
 * carries covariances rather than weights, so it holds with no scattering at all.
 *
 * Call sg_broken_line_start() with the last two hits, sg_broken_line_add() with each of the others
 * from the outside in, and then sg_broken_line_finish(). */
#ifndef KERNELS_PHYSICS_FIT_BROKEN_LINE_H
#define KERNELS_PHYSICS_FIT_BROKEN_LINE_H

#include "kernels/physics/fit/helix_result.h"

/* ---- One view ---- */

typedef struct {
    float offset, slope;
} SgLineState;

/* The covariance of an SgLineState. With the determinant carried along, no step subtracts. */
typedef struct {
    float offset, cross, slope, determinant;
} SgLineCovariance;

/* The Kalman gain: how a hit's residual moves a state. */
typedef struct {
    float offset, slope; /* per unit of residual */
    float weight;        /* 1 / variance of the residual */
} SgLineGain;

/* Of the line through two hits, at the second, which lies `step` from the first. */
SG_INLINE SgLineCovariance sg_line_covariance(float first_variance, float variance, float step)
{
    const float scale = 1.0f / step;
    const SgLineCovariance covariance = {variance, variance * scale,
                                         (first_variance + variance) * scale * scale,
                                         first_variance * scale * variance * scale};
    return covariance;
}

SG_INLINE SgLineCovariance sg_line_kinked(SgLineCovariance covariance, float variance)
{
    covariance.slope += variance;
    covariance.determinant += variance * covariance.offset;
    return covariance;
}

SG_INLINE SgLineCovariance sg_line_moved(SgLineCovariance covariance, float step)
{
    const float cross = covariance.cross + step * covariance.slope;
    covariance.offset += step * (covariance.cross + cross);
    covariance.cross = cross;
    return covariance;
}

SG_INLINE SgLineGain sg_line_gain(SgLineCovariance covariance, float hit_variance)
{
    const float weight = 1.0f / (covariance.offset + hit_variance);
    const SgLineGain gain = {covariance.offset * weight, covariance.cross * weight, weight};
    return gain;
}

SG_INLINE SgLineCovariance sg_line_measured(SgLineCovariance covariance, SgLineGain gain,
                                            float hit_variance)
{
    const float kept = hit_variance * gain.weight;
    const SgLineCovariance measured = {covariance.offset * kept, covariance.cross * kept,
                                       covariance.slope * kept +
                                           covariance.determinant * gain.weight,
                                       covariance.determinant * kept};
    return measured;
}

SG_INLINE SgLineState sg_line_updated(SgLineState state, SgLineGain gain, float residual)
{
    const SgLineState updated = {state.offset + gain.offset * residual,
                                 state.slope + gain.slope * residual};
    return updated;
}

/* The fit of the hits so far, at the latest. */
typedef struct {
    SgLineState state;
    SgLineCovariance covariance;
    float chi2;
} SgLineSweep;

/* The state and covariance as a fit, with the first hit's kink added. */
SG_INLINE SgLineFit sg_line_sweep_result(SgLineSweep sweep, float kink_variance)
{
    const SgLineCovariance covariance = sg_line_kinked(sweep.covariance, kink_variance);
    const float scale = 1.0f / covariance.slope;
    const SgLineFit fit = {sweep.state.offset,
                           sweep.state.slope,
                           {{covariance.cross * scale, 1.0f, covariance.slope},
                            {1.0f, 0.0f, covariance.determinant * scale}},
                           sweep.chi2};
    return fit;
}

/* ---- The view along the track ---- */

typedef struct {
    SgLineSweep line;
    float path;       /* of the latest hit */
    float scattering; /* of the segment that starts there, in azimuth */
} SgRiseSweep;

SG_INLINE SgRiseSweep sg_rise_sweep_start(SgFitModel model, SgHelixFrame frame, SgFrameHit last,
                                          SgFrameHit hit)
{
    const float step = hit.path - last.path;
    const SgRiseSweep sweep = {{{hit.rise, (hit.rise - last.rise) * (1.0f / step)},
                                sg_line_covariance(last.var_rise, hit.var_rise, step),
                                0.0f},
                               hit.path,
                               sg_segment_scattering(model, frame, hit.module_material, step)};
    return sweep;
}

SG_INLINE SgRiseSweep sg_rise_sweep_add(SgFitModel model, SgHelixFrame frame, SgRiseSweep sweep,
                                        SgFrameHit hit)
{
    const float step = hit.path - sweep.path;
    const float scattering = sg_segment_scattering(model, frame, hit.module_material, step);
    const float kink =
        (sweep.scattering + model.previous_share * scattering) * (frame.cos_dip * frame.cos_dip);
    const SgLineCovariance covariance =
        sg_line_moved(sg_line_kinked(sweep.line.covariance, kink), step);
    const SgLineGain gain = sg_line_gain(covariance, hit.var_rise);
    SgLineState state = sweep.line.state;
    state.offset += step * state.slope;
    const float residual = hit.rise - state.offset;
    const SgRiseSweep next = {{sg_line_updated(state, gain, residual),
                               sg_line_measured(covariance, gain, hit.var_rise),
                               sweep.line.chi2 + residual * residual * gain.weight},
                              hit.path,
                              scattering};
    return next;
}

SG_INLINE SgLineFit sg_rise_sweep_result(SgHelixFrame frame, SgRiseSweep sweep)
{
    return sg_line_sweep_result(sweep.line, sweep.scattering * (frame.cos_dip * frame.cos_dip));
}

/* ---- The transverse view ---- */

/* The line is the fit at the frame's curvature; each unit of extra curvature adds `bend` to it. */
typedef struct {
    SgLineSweep line;
    SgLineState bend;
    float extra_curvature, curvature_weight;
    float arc, step; /* of the latest hit, and from the one before */
} SgOffsetSweep;

SG_INLINE SgOffsetSweep sg_offset_sweep_start(SgFrameHit last, SgFrameHit hit)
{
    const float step = hit.arc - last.arc;
    const SgOffsetSweep sweep = {{{hit.offset, (hit.offset - last.offset) * (1.0f / step)},
                                  sg_line_covariance(last.var_offset, hit.var_offset, step),
                                  0.0f},
                                 {0.0f, -0.5f * step},
                                 0.0f,
                                 0.0f,
                                 hit.arc,
                                 step};
    return sweep;
}

SG_INLINE SgOffsetSweep sg_offset_sweep_add(SgOffsetSweep sweep, SgFrameHit hit, float kink)
{
    const float step = hit.arc - sweep.arc;
    const SgLineCovariance covariance =
        sg_line_moved(sg_line_kinked(sweep.line.covariance, kink), step);
    const SgLineGain gain = sg_line_gain(covariance, hit.var_offset);
    SgLineState state = sweep.line.state, bend = sweep.bend;
    state.offset += step * state.slope;
    bend.offset += step * (bend.slope - 0.5f * step);
    bend.slope -= step;

    const float residual = hit.offset - state.offset;
    const float unexplained = residual - sweep.extra_curvature * bend.offset;
    const float curvature_weight = sweep.curvature_weight + bend.offset * bend.offset * gain.weight;
    const float pull = unexplained * gain.weight / curvature_weight;
    const SgOffsetSweep next = {{sg_line_updated(state, gain, residual),
                                 sg_line_measured(covariance, gain, hit.var_offset),
                                 sweep.line.chi2 + unexplained * pull * sweep.curvature_weight},
                                sg_line_updated(bend, gain, -bend.offset),
                                sweep.extra_curvature + bend.offset * pull,
                                curvature_weight,
                                hit.arc,
                                step};
    return next;
}

SG_INLINE SgCircleFit sg_offset_sweep_result(SgHelixFrame frame, SgOffsetSweep sweep,
                                             float kink_variance)
{
    const SgLineFit line = sg_line_sweep_result(sweep.line, kink_variance);
    const float extra = sweep.extra_curvature;
    const SgCircleFit fit = {
        sg_corrected_circle(frame.circle, line.rise + extra * sweep.bend.offset,
                            line.slope + extra * sweep.bend.slope, frame.circle.curvature + extra),
        {{line.errors[0].rise, line.errors[0].slope, 0.0f, line.errors[0].variance},
         {line.errors[1].rise, line.errors[1].slope, 0.0f, line.errors[1].variance},
         {sweep.bend.offset, sweep.bend.slope, 1.0f, 1.0f / sweep.curvature_weight}},
        line.chi2};
    return fit;
}

/* ---- Both views ---- */

typedef struct {
    SgOffsetSweep offset;
    SgRiseSweep rise;
} SgBrokenLine;

SG_INLINE SgBrokenLine sg_broken_line_start(SgFitModel model, SgHelixFrame frame, SgFrameHit last,
                                            SgFrameHit last_but_one)
{
    const SgBrokenLine fit = {sg_offset_sweep_start(last, last_but_one),
                              sg_rise_sweep_start(model, frame, last, last_but_one)};
    return fit;
}

SG_INLINE SgBrokenLine sg_broken_line_add(SgFitModel model, SgHelixFrame frame, SgBrokenLine fit,
                                          SgFrameHit hit)
{
    const SgRiseSweep rise = sg_rise_sweep_add(model, frame, fit.rise, hit);
    const float kink = fit.rise.scattering + model.previous_share * rise.scattering;
    const SgBrokenLine next = {sg_offset_sweep_add(fit.offset, hit, kink), rise};
    return next;
}

SG_INLINE SgFittedTrack sg_broken_line_finish(SgFitModel model, SgHelixFrame frame,
                                              SgBrokenLine fit, uint32_t n_hits)
{
    const SgCircleFit circle = sg_offset_sweep_result(frame, fit.offset, fit.rise.scattering);
    return sg_fitted_track(model, sg_frame_over(frame, circle.circle), circle,
                           sg_rise_sweep_result(frame, fit.rise), n_hits);
}

#endif
