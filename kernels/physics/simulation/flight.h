/* A simulated particle's helix in a field along z, and where it meets a flat module. */
#ifndef KERNELS_PHYSICS_SIMULATION_FLIGHT_H
#define KERNELS_PHYSICS_SIMULATION_FLIGHT_H

#include "kernels/vec3.h"

/* The angle, in rad, that a helix may turn in one step. The series below are exact in float32 up to
 * here, and the distance to a plane has at most one extremum worth finding. */
#define SG_MAX_STEP_TURN 0.4f

typedef struct {
    SgVec3 position, direction;
} SgRay;

/* Turn about +z per cm of path: a positive particle in a positive field goes clockwise. */
SG_INLINE float sg_turn_rate(float charge, float momentum, float tesla)
{
    return -charge * SG_GEV_PER_TESLA_CM * tesla / momentum;
}

/* Where the helix is after `path` cm, for a turn of at most SG_MAX_STEP_TURN. Nothing is divided by
 * the curvature, so straight flights lose no precision. */
SG_INLINE SgRay sg_ray_after(SgRay ray, float turn_rate, float path)
{
    const float turn = turn_rate * path;
    const float s = turn * turn;
    /* sin(turn) / turn and (1 - cos(turn)) / turn */
    const float ahead = 1.0f - s * (1.0f / 6 - s * (1.0f / 120 - s * (1.0f / 5040)));
    const float aside = turn * (0.5f - s * (1.0f / 24 - s * (1.0f / 720 - s * (1.0f / 40320))));
    const float sine = turn * ahead;
    const float cosine = 1.0f - turn * aside;
    const SgVec3 d = ray.direction;
    const SgVec3 chord = {ahead * d.x - aside * d.y, ahead * d.y + aside * d.x, d.z};
    const SgRay after = {sg_vec3_step(ray.position, chord, path),
                         {cosine * d.x - sine * d.y, cosine * d.y + sine * d.x, d.z}};
    return after;
}

/* One step of a helix. */
typedef struct {
    SgRay start, end;
    float turn_rate, length;
    float sagitta; /* no point of the arc is farther than this from the chord */
} SgArc;

SG_INLINE SgArc sg_arc(SgRay start, float turn_rate, float length)
{
    const SgVec3 d = start.direction;
    const float curvature = fabsf(turn_rate) * sqrtf(d.x * d.x + d.y * d.y);
    const SgArc arc = {start, sg_ray_after(start, turn_rate, length), turn_rate, length,
                       curvature * length * length / 8};
    return arc;
}

/* A rectangle in space; normal = u x v. */
typedef struct {
    SgVec3 centre, u, v, normal;
    float half_u, half_v;
} SgRectangle;

SG_INLINE float sg_rectangle_along(const SgRectangle *rectangle, SgVec3 axis, SgVec3 point)
{
    return sg_vec3_dot(sg_vec3_step(point, rectangle->centre, -1.0f), axis);
}

/* A place on an arc, and its signed distance from a plane. */
typedef struct {
    float path, height;
} SgArcHeight;

/* Where the arc passes through the rectangle between `near` and `far`, or -1. Newton's method,
 * which bisects whenever it would leave the bracket. */
SG_INLINE float sg_arc_root(const SgArc *arc, const SgRectangle *rectangle, SgArcHeight near,
                            SgArcHeight far)
{
    const float tolerance = 1e-5f; /* cm */
    const int max_iterations = 24;
    if ((near.height > 0.0f) == (far.height > 0.0f)) {
        return -1.0f;
    }
    float path = near.path + (far.path - near.path) * near.height / (near.height - far.height);
    SgRay at = sg_ray_after(arc->start, arc->turn_rate, path);
    for (int i = 0; i < max_iterations; i++) {
        const float height = sg_rectangle_along(rectangle, rectangle->normal, at.position);
        const float slope = sg_vec3_dot(at.direction, rectangle->normal);
        if (fabsf(height) <= tolerance * fabsf(slope)) {
            break;
        }
        if ((height > 0.0f) == (near.height > 0.0f)) {
            near.path = path;
        } else {
            far.path = path;
        }
        const float next = path - height / slope;
        path = next > near.path && next < far.path ? next : 0.5f * (near.path + far.path);
        at = sg_ray_after(arc->start, arc->turn_rate, path);
    }
    const bool inside =
        fabsf(sg_rectangle_along(rectangle, rectangle->u, at.position)) <= rectangle->half_u &&
        fabsf(sg_rectangle_along(rectangle, rectangle->v, at.position)) <= rectangle->half_v;
    return inside ? path : -1.0f;
}

/* Whether the whole arc stays on one side of the slab of half-width `half` across `axis`. */
SG_INLINE bool sg_arc_misses(const SgArc *arc, const SgRectangle *rectangle, SgVec3 axis,
                             float half)
{
    const float start = sg_rectangle_along(rectangle, axis, arc->start.position);
    const float end = sg_rectangle_along(rectangle, axis, arc->end.position);
    return sg_maxf(sg_minf(start, end), -sg_maxf(start, end)) > half + arc->sagitta;
}

/* The path at which the arc first passes through the rectangle, or -1. */
SG_INLINE float sg_arc_crossing(const SgArc *arc, const SgRectangle *rectangle)
{
    const SgVec3 normal = rectangle->normal;
    if (sg_arc_misses(arc, rectangle, normal, 0.0f) ||
        sg_arc_misses(arc, rectangle, rectangle->u, rectangle->half_u)) {
        return -1.0f;
    }
    const SgArcHeight start = {0.0f, sg_rectangle_along(rectangle, normal, arc->start.position)};
    const SgArcHeight end = {arc->length, sg_rectangle_along(rectangle, normal, arc->end.position)};
    const float slope_in = sg_vec3_dot(arc->start.direction, normal);
    const float slope_out = sg_vec3_dot(arc->end.direction, normal);
    if (slope_in * slope_out >= 0.0f) {
        return sg_arc_root(arc, rectangle, start, end);
    }
    /* The arc turns back, and may cross the plane on either side of its apex. */
    const float path = arc->length * slope_in / (slope_in - slope_out);
    const SgVec3 top = sg_ray_after(arc->start, arc->turn_rate, path).position;
    const SgArcHeight apex = {path, sg_rectangle_along(rectangle, normal, top)};
    const float first = sg_arc_root(arc, rectangle, start, apex);
    return first >= 0.0f ? first : sg_arc_root(arc, rectangle, apex, end);
}

#endif
