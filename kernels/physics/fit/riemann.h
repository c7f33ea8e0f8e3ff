/* The Riemann fit: hits are lifted to the paraboloid (x, y, x^2 + y^2), where a circle is a plane.
 *
 * The plane is fitted by generalised least squares, with the full covariance of measurement and
 * scattering. Two things keep that well conditioned in float32, and linear in the number of hits:
 *
 * - Heights are taken above the fast fit's plane. The plane's normal then differs from the smallest
 *   eigenvector of the hits' moments only by terms of order (error / length)^2.
 * - The covariance matrix is never formed. Going outwards, the scattering that the earlier
 *   hits predict is subtracted from each hit, and the rest is rotated into a triangular system.
 *
 * Call sg_riemann_start() with the first hit, sg_riemann_add() with each of the others from the
 * inside out, and sg_riemann_circle(). The line is then fitted over the arcs of that circle; its
 * generalised least squares are those of the broken line's SgRiseSweep. */
#ifndef KERNELS_PHYSICS_FIT_RIEMANN_H
#define KERNELS_PHYSICS_FIT_RIEMANN_H

#include "kernels/physics/fit/broken_line.h"

/* The weight of an unknown before any hit: negligible, but not 0 / 0. */
#define SG_RIEMANN_NO_WEIGHT 1e-12f

/* A lifted hit. The plane is height = a * unit + b * ahead + c * square. */
typedef struct {
    float unit, ahead, square, height;
} SgLiftedHit;

/* The least-squares system as D and U of its U'DU factors; U has ones on its diagonal. */
typedef struct {
    float unit_weight, ahead_weight, square_weight;
    float unit_ahead, unit_square, unit_height;
    float ahead_square, ahead_height;
    float square_height;
    float chi2;
} SgPlaneFit;

typedef struct {
    SgPlaneFit plane;
    /* The scattering that each coordinate of the earlier hits predicts, and its covariance. */
    SgLineState unit, ahead, square, height;
    SgLineCovariance covariance;
    /* Of the latest hit. */
    SgFramePoint point;
    float path, module_material;
    float scattering; /* of the segment that ends there */
} SgRiemann;

/* One Givens rotation without a square root (Gentleman): row = kept * row + taken * new row. */
typedef struct {
    float kept, taken;
    float row_weight, leftover_weight;
} SgGivens;

SG_INLINE SgGivens sg_givens(float row_weight, float weight, float pivot)
{
    const float sum = row_weight + weight * pivot * pivot;
    const float scale = 1.0f / sum;
    const float kept = row_weight * scale;
    const SgGivens rotation = {kept, weight * pivot * scale, sum, weight * kept};
    return rotation;
}

SG_INLINE SgPlaneFit sg_plane_add(SgPlaneFit plane, SgLiftedHit hit, float weight)
{
    const SgGivens first = sg_givens(plane.unit_weight, weight, hit.unit);
    const float ahead = hit.ahead - hit.unit * plane.unit_ahead;
    const float square = hit.square - hit.unit * plane.unit_square;
    const float height = hit.height - hit.unit * plane.unit_height;
    const SgGivens second = sg_givens(plane.ahead_weight, first.leftover_weight, ahead);
    const float square_left = square - ahead * plane.ahead_square;
    const float height_left = height - ahead * plane.ahead_height;
    const SgGivens third = sg_givens(plane.square_weight, second.leftover_weight, square_left);
    const float residual = height_left - square_left * plane.square_height;
    const SgPlaneFit next = {first.row_weight,
                             second.row_weight,
                             third.row_weight,
                             first.kept * plane.unit_ahead + first.taken * hit.ahead,
                             first.kept * plane.unit_square + first.taken * hit.square,
                             first.kept * plane.unit_height + first.taken * hit.height,
                             second.kept * plane.ahead_square + second.taken * square,
                             second.kept * plane.ahead_height + second.taken * height,
                             third.kept * plane.square_height + third.taken * height_left,
                             plane.chi2 + third.leftover_weight * residual * residual};
    return next;
}

/* How a small deviation from a circle evolves along an arc. */
typedef struct {
    float cos;   /* of the turn */
    float lever; /* sin / curvature: offset per slope */
    float focus; /* -sin * curvature: slope per offset */
} SgArcTransport;

SG_INLINE SgArcTransport sg_arc_transport(float curvature, SgFramePoint from, SgFramePoint to)
{
    const float from_cos = 1.0f + curvature * from.left, to_cos = 1.0f + curvature * to.left;
    const float curvature2 = curvature * curvature;
    const float lever = to.ahead * from_cos - from.ahead * to_cos;
    const SgArcTransport arc = {from_cos * to_cos + curvature2 * from.ahead * to.ahead, lever,
                                -curvature2 * lever};
    return arc;
}

SG_INLINE SgLineState sg_arc_state(SgArcTransport arc, float offset, float slope)
{
    const SgLineState moved = {arc.cos * offset + arc.lever * slope,
                               arc.focus * offset + arc.cos * slope};
    return moved;
}

SG_INLINE SgLineCovariance sg_arc_covariance(SgArcTransport arc, SgLineCovariance covariance)
{
    const SgLineState left = sg_arc_state(arc, covariance.offset, covariance.cross);
    const SgLineState right = sg_arc_state(arc, covariance.cross, covariance.slope);
    const SgLineState top = sg_arc_state(arc, left.offset, right.offset);
    const SgLineCovariance moved = {top.offset, top.slope,
                                    sg_arc_state(arc, left.slope, right.slope).slope,
                                    covariance.determinant};
    return moved;
}

/* The first hit is the origin of the frame, and nothing has scattered yet. */
SG_INLINE SgRiemann sg_riemann_start(SgFrameHit hit)
{
    SgRiemann fit = {{1.0f / hit.var_offset, SG_RIEMANN_NO_WEIGHT, SG_RIEMANN_NO_WEIGHT}};
    fit.module_material = hit.module_material;
    return fit;
}

SG_INLINE SgRiemann sg_riemann_add(SgFitModel model, SgHelixFrame frame, SgRiemann fit,
                                   SgFrameHit hit)
{
    const SgFramePoint point = hit.point;
    const float scattering =
        sg_segment_scattering(model, frame, fit.module_material, hit.path - fit.path);
    const float kink = scattering + model.previous_share * fit.scattering;
    const SgArcTransport arc = sg_arc_transport(frame.circle.curvature, fit.point, point);
    const SgLineCovariance covariance =
        sg_arc_covariance(arc, sg_line_kinked(fit.covariance, kink));
    const SgLineGain gain = sg_line_gain(covariance, hit.var_offset);

    const SgLineState unit = sg_arc_state(arc, fit.unit.offset, fit.unit.slope);
    const SgLineState ahead = sg_arc_state(arc, fit.ahead.offset, fit.ahead.slope);
    const SgLineState square = sg_arc_state(arc, fit.square.offset, fit.square.slope);
    const SgLineState height = sg_arc_state(arc, fit.height.offset, fit.height.slope);
    const SgLiftedHit rest = {1.0f - unit.offset, point.ahead - ahead.offset,
                              point.ahead * point.ahead + point.left * point.left - square.offset,
                              hit.power - height.offset};
    const SgRiemann next = {sg_plane_add(fit.plane, rest, gain.weight),
                            sg_line_updated(unit, gain, rest.unit),
                            sg_line_updated(ahead, gain, rest.ahead),
                            sg_line_updated(square, gain, rest.square),
                            sg_line_updated(height, gain, rest.height),
                            sg_line_measured(covariance, gain, hit.var_offset),
                            point,
                            hit.path,
                            hit.module_material,
                            scattering};
    return next;
}

/* What a change (a, b, c) of the plane does to the circle. */
SG_INLINE SgCircleError sg_plane_error(float curvature, float a, float b, float c, float weight)
{
    const SgCircleError error = {a, b, -2.0f * c - curvature * curvature * a, 1.0f / weight};
    return error;
}

/* The circle in which the fitted plane cuts the paraboloid. */
SG_INLINE SgCircleFit sg_riemann_circle(SgHelixFrame frame, SgPlaneFit plane)
{
    const float c = plane.square_height;
    const float b = plane.ahead_height - plane.ahead_square * c;
    const float a = plane.unit_height - plane.unit_ahead * b - plane.unit_square * c;
    const float unscaled = frame.circle.curvature - 2.0f * c;
    const float curvature = unscaled / sqrtf(1.0f + b * b + 2.0f * unscaled * a);
    /* The errors are the columns of the inverse of U. */
    const float a_by_c = plane.unit_ahead * plane.ahead_square - plane.unit_square;
    const SgCircleFit fit = {
        sg_corrected_circle(frame.circle, a, b, curvature),
        {sg_plane_error(curvature, 1.0f, 0.0f, 0.0f, plane.unit_weight),
         sg_plane_error(curvature, -plane.unit_ahead, 1.0f, 0.0f, plane.ahead_weight),
         sg_plane_error(curvature, a_by_c, -plane.ahead_square, 1.0f, plane.square_weight)},
        plane.chi2};
    return fit;
}

#endif
