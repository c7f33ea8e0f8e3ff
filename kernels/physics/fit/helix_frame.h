/* The helix about which a track is fitted, and its hits as seen from there.
 *
 * Residuals from this helix are small, which is what lets the fits work in float32. Circles are
 * held as a point, a direction and a curvature, so a straight track is nothing special. Lengths are
 * in cm. Curvature is positive for clockwise motion seen from +z, and offsets are positive to the
 * left of the direction of flight. */
#ifndef KERNELS_PHYSICS_FIT_HELIX_FRAME_H
#define KERNELS_PHYSICS_FIT_HELIX_FRAME_H

#include "kernels/maths.h"

#define SG_FIT_MIN_CURVATURE 1e-9f /* 1/cm; of the frame only, not of the result */
#define SG_FIT_MIN_VARIANCE 1e-12f /* cm^2; keeps the weight of a hit without errors finite */
#define SG_FIT_MIN_INCIDENCE 0.05f /* cosine; a grazing track leaves through a module's edge */

typedef struct {
    float gev_per_cm;          /* pT times curvature of a positive particle; has the field's sign */
    float material_per_cm;     /* radiation lengths */
    float material_per_module; /* radiation lengths, at normal incidence */
    float scattering;          /* GeV^2: (angle * momentum)^2 per radiation length */
    float previous_share;      /* of the previous segment's scattering, added to a hit's own */
    float min_inverse_pt;      /* 1/GeV; stiffer tracks scatter as if they had this */
} SgFitModel;

/* The covariance of the position is var_u * u u' + var_v * v v'. */
typedef struct {
    float x, y, z;
    float var_u, var_v;
    float u_x, u_y, u_z;
    float v_x, v_y, v_z;
} SgFitHit;

/* A circle, from its point at the first hit. */
typedef struct {
    float x, y;
    float cos_phi, sin_phi;
    float curvature;
} SgFitCircle;

typedef struct {
    SgFitCircle circle;
    float radius; /* 1 / curvature */
    float z;
    float cos_dip, sin_dip;
    float scattering; /* variance of the azimuth per radiation length */
    float tilt_sign;  /* 1; -1 mirrors the modules' tilt in the hits' errors */
} SgHelixFrame;

/* A point in a circle's axes: ahead along its first tangent, and to the left of that. */
typedef struct {
    float ahead, left;
} SgFramePoint;

/* A hit in the frame. The transverse view has (arc, offset). The view along the track has (path,
 * rise), with the rise at right angles to the helix. */
typedef struct {
    SgFramePoint point;
    float power; /* the offset to first order: left + curvature / 2 * (ahead^2 + left^2) */
    float arc, offset, var_offset;
    float path, rise, var_rise;
    float module_material; /* radiation lengths crossed in the hit's module */
} SgFrameHit;

/* Which hit, besides the first and the last, the fast fit goes through. */
SG_INLINE uint32_t sg_fast_fit_middle(uint32_t n_hits)
{
    return n_hits / 2;
}

/* The circle through three hits, in their order. It is NaN if two of them coincide. */
SG_INLINE SgFitCircle sg_fast_fit(SgFitHit first, SgFitHit middle, SgFitHit last)
{
    const float a_x = middle.x - first.x, a_y = middle.y - first.y;
    const float b_x = last.x - first.x, b_y = last.y - first.y;
    const float c_x = last.x - middle.x, c_y = last.y - middle.y;
    /* The tangent is turned from the first chord by the angle between the other two. */
    const float dot = b_x * c_x + b_y * c_y;
    const float cross = c_x * b_y - c_y * b_x;
    const float t_x = a_x * dot - a_y * cross, t_y = a_y * dot + a_x * cross;
    const float scale = 1.0f / sqrtf(t_x * t_x + t_y * t_y);
    const SgFitCircle circle = {first.x, first.y, t_x * scale, t_y * scale, 2.0f * cross * scale};
    return circle;
}

SG_INLINE SgFramePoint sg_frame_point(SgFitCircle circle, float x, float y)
{
    const float d_x = x - circle.x, d_y = y - circle.y;
    const SgFramePoint point = {d_x * circle.cos_phi + d_y * circle.sin_phi,
                                d_y * circle.cos_phi - d_x * circle.sin_phi};
    return point;
}

/* The arc to where the circle is closest to the point, within half a turn either way. */
SG_INLINE float sg_frame_arc(SgHelixFrame frame, SgFramePoint point)
{
    const float bend = fabsf(frame.circle.curvature);
    return fabsf(frame.radius) *
           sg_atan2f(bend * point.ahead, 1.0f + frame.circle.curvature * point.left);
}

/* The same for a hit, which may lie up to three quarters of a turn ahead. */
SG_INLINE float sg_frame_arc_ahead(SgHelixFrame frame, SgFramePoint point)
{
    const float arc = sg_frame_arc(frame, point);
    const float turn = 2 * SG_PI * fabsf(frame.radius);
    return arc < -0.25f * turn ? arc + turn : arc;
}

/* `frame`, with another circle. */
SG_INLINE SgHelixFrame sg_frame_over(SgHelixFrame frame, SgFitCircle circle)
{
    frame.circle = circle;
    frame.circle.curvature =
        fabsf(circle.curvature) < SG_FIT_MIN_CURVATURE ? SG_FIT_MIN_CURVATURE : circle.curvature;
    frame.radius = 1.0f / frame.circle.curvature;
    return frame;
}

/* The helix over `circle` that climbs from height `first_z` to that of the last hit. */
SG_INLINE SgHelixFrame sg_helix_frame(SgFitModel model, SgFitCircle circle, float first_z,
                                      SgFitHit last)
{
    SgHelixFrame frame = {circle, 0.0f, first_z, 0.0f, 0.0f, 0.0f, 1.0f};
    frame = sg_frame_over(frame, circle);
    const float arc = sg_frame_arc_ahead(frame, sg_frame_point(circle, last.x, last.y));
    const float climb = last.z - first_z;
    const float scale = 1.0f / sqrtf(arc * arc + climb * climb);
    frame.cos_dip = arc * scale;
    frame.sin_dip = climb * scale;
    const float inverse_pt =
        sg_maxf(fabsf(circle.curvature * (1.0f / model.gev_per_cm)), model.min_inverse_pt);
    frame.scattering = model.scattering * inverse_pt * inverse_pt;
    return frame;
}

/* The variance of a hit along a direction that has these components along its u and v. */
SG_INLINE float sg_fit_hit_variance(SgFitHit hit, float along_u, float along_v)
{
    return sg_maxf(hit.var_u * along_u * along_u + hit.var_v * along_v * along_v,
                   SG_FIT_MIN_VARIANCE);
}

SG_INLINE SgFrameHit sg_frame_hit(SgFitModel model, SgHelixFrame frame, SgFitHit hit)
{
    const SgFitCircle circle = frame.circle;
    SgFrameHit seen;
    const SgFramePoint point = sg_frame_point(circle, hit.x, hit.y);
    seen.point = point;
    seen.power = point.left +
                 0.5f * circle.curvature * (point.ahead * point.ahead + point.left * point.left);
    /* The hit is 1 + stretch radii from the centre, and the stretch is tiny. */
    const float stretch = circle.curvature * seen.power;
    seen.offset = seen.power * (1.0f - 0.5f * stretch);
    seen.arc = sg_frame_arc_ahead(frame, point);
    const float climb = hit.z - frame.z;
    seen.path = seen.arc * frame.cos_dip + climb * frame.sin_dip;
    seen.rise = climb * frame.cos_dip - seen.arc * frame.sin_dip;

    /* The transverse direction of flight at the hit. */
    const float t_x = circle.cos_phi + circle.curvature * (hit.y - circle.y);
    const float t_y = circle.sin_phi - circle.curvature * (hit.x - circle.x);
    const float offset_u = t_x * hit.u_y - t_y * hit.u_x;
    const float offset_v = t_x * hit.v_y - t_y * hit.v_x;
    const float lean = frame.sin_dip * frame.tilt_sign;
    const float rise_u = frame.cos_dip * hit.u_z - lean * (t_x * hit.u_x + t_y * hit.u_y);
    const float rise_v = frame.cos_dip * hit.v_z - lean * (t_x * hit.v_x + t_y * hit.v_y);
    seen.var_offset = sg_fit_hit_variance(hit, offset_u, offset_v);
    seen.var_rise = sg_fit_hit_variance(hit, rise_u, rise_v);
    const float incidence = fabsf(offset_u * rise_v - offset_v * rise_u);
    seen.module_material = model.material_per_module / sg_maxf(incidence, SG_FIT_MIN_INCIDENCE);
    return seen;
}

/* Highland's variance of the azimuth, for a module and the path from there to the next hit. That of
 * the dip is cos_dip^2 times as large. */
SG_INLINE float sg_segment_scattering(SgFitModel model, SgHelixFrame frame, float module_material,
                                      float path)
{
    const float material = module_material + model.material_per_cm * fabsf(path);
    const float correction = 1.0f + 0.038f * sg_logf(material);
    return frame.scattering * material * correction * correction;
}

#endif
