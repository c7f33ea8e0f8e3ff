/* The position of a collision in space, from straight tracks and the beam's width. */
#ifndef KERNELS_PHYSICS_VERTEX_VERTEX_FIT_H
#define KERNELS_PHYSICS_VERTEX_VERTEX_FIT_H

#include "kernels/physics/vertex/beam_line.h"

typedef struct {
    float x, y, z;
    float var_x, cov_xy, var_y, var_z;
} VertexPoint;

/* The normal equations for a step from a point: their matrix, and then their right-hand side. */
typedef struct {
    float xx, xy, yy, xz, yz, zz;
    float x, y, z;
} VertexEquations;

typedef struct {
    Heading heading;
    float tip, zip, var_tip, var_zip;
} VertexTrack;

/* One track's part of the equations. Its weight is that of Student's t with 7 degrees of freedom.
 * `doubt` is the variance of the point's x and y, within which a miss does not lower that weight.
 */
SG_INLINE VertexEquations track_equations(VertexTrack track, VertexPoint at, float doubt)
{
    const Heading h = track.heading;
    const float across = track.tip - tip_through(h, at.x, at.y);
    const float along = (track.zip - at.z) + rise_to(h, at.x, at.y);
    const float chi2 = across * across / (track.var_tip + doubt) +
                       along * along / (track.var_zip + h.cot * h.cot * doubt);
    const float trust = 9.0f / (7.0f + sg_minf(chi2, 1e12f));
    const float by_tip = trust / track.var_tip, by_zip = trust / track.var_zip;
    const float zip_by_x = -h.cot * h.cos, zip_by_y = -h.cot * h.sin;
    const VertexEquations part = {
        by_tip * h.sin * h.sin + by_zip * zip_by_x * zip_by_x,
        by_zip * zip_by_x * zip_by_y - by_tip * h.sin * h.cos,
        by_tip * h.cos * h.cos + by_zip * zip_by_y * zip_by_y,
        by_zip * zip_by_x,
        by_zip * zip_by_y,
        by_zip,
        by_zip * zip_by_x * along + by_tip * h.sin * across,
        by_zip * zip_by_y * along - by_tip * h.cos * across,
        by_zip * along,
    };
    return part;
}

/* Solves equations without z, about the centre of a prior with these variances. */
SG_INLINE VertexPoint solve_across(VertexEquations e, float var_x, float var_y)
{
    const float inverse_xx = 1.0f / (e.xx + 1.0f / var_x);
    const float ratio = e.xy * inverse_xx;
    VertexPoint point = {0, 0, 0, 0, 0, 0, 0};
    point.var_y = 1.0f / ((e.yy + 1.0f / var_y) - ratio * e.xy);
    point.cov_xy = -ratio * point.var_y;
    point.var_x = inverse_xx - ratio * point.cov_xy;
    point.y = (e.y - ratio * e.x) * point.var_y;
    point.x = e.x * inverse_xx - ratio * point.y;
    return point;
}

/* The best point, from equations made at `at`. `beam` has the beam's position and variances there.
 * They count as a measurement, unless the tracks contradict it. */
SG_INLINE VertexPoint solve_vertex(VertexEquations e, VertexPoint at, VertexPoint beam)
{
    const float contradiction = 20.0f; /* chi-square of two degrees of freedom */
    const float loose = 1.0f;          /* cm^2 */
    const float inverse_zz = 1.0f / e.zz;
    const float z_by_x = -e.xz * inverse_zz, z_by_y = -e.yz * inverse_zz;
    /* The factors keep the matrix positive despite rounding. */
    e.xx = 1.0001f * e.xx + z_by_x * e.xz;
    e.yy = 1.0001f * e.yy + z_by_y * e.yz;
    e.xy += z_by_x * e.yz;
    e.x += z_by_x * e.z + e.xx * (at.x - beam.x) + e.xy * (at.y - beam.y);
    e.y += z_by_y * e.z + e.xy * (at.x - beam.x) + e.yy * (at.y - beam.y);

    const VertexPoint held = solve_across(e, beam.var_x, beam.var_y);
    const VertexPoint freed = solve_across(e, beam.var_x + loose, beam.var_y + loose);
    const bool is_elsewhere = e.x * (freed.x - held.x) + e.y * (freed.y - held.y) > contradiction;
    VertexPoint point = is_elsewhere ? freed : held;
    point.x += beam.x;
    point.y += beam.y;
    point.z = at.z + (e.z * inverse_zz + z_by_x * (point.x - at.x) + z_by_y * (point.y - at.y));
    const float through_xy = z_by_x * z_by_x * point.var_x + z_by_y * z_by_y * point.var_y +
                             2.0f * z_by_x * z_by_y * point.cov_xy;
    point.var_z = inverse_zz + sg_maxf(through_xy, 0.0f);
    return point;
}

#endif
