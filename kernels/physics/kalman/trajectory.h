/* A track's flight through any field, in any direction, and how it depends on its start.
 *
 * A deviation from a trajectory has five parameters: the two angles and the two offsets along the
 * axes `left` and `up`, which are at right angles to the flight, and the change of q/p. The axes
 * turn with the track, so no direction is special. Paths are measured in space. */
#ifndef KERNELS_PHYSICS_KALMAN_TRAJECTORY_H
#define KERNELS_PHYSICS_KALMAN_TRAJECTORY_H

#include "kernels/physics/kalman/field_map.h"
#include "kernels/physics/kalman/kalman.h"

/* In place of SG_INLINE, for a long function that is called from several places. */
#ifdef __CUDACC__
#define SG_OUT_OF_LINE static inline __host__ __device__ __noinline__
#else
#define SG_OUT_OF_LINE static __attribute__((noinline, unused))
#endif

enum { SG_T_LEFT_ANGLE, SG_T_UP_ANGLE, SG_T_LEFT, SG_T_UP, SG_T_QOP, SG_T_PARAMETERS };

typedef struct {
    SgVec3 at;
    SgVec3 ahead, left, up; /* unit vectors; up = ahead x left */
    float qop;              /* e/GeV */
    SgVec3 field;           /* T, at this point */
} SgTrajectory;

/* What is left of a vector without its part along `axis`, which is a unit vector or 0. */
SG_INLINE SgVec3 sg_vec3_without(SgVec3 vector, SgVec3 axis)
{
    return sg_vec3_step(vector, axis, -sg_vec3_dot(vector, axis));
}

/* Points the trajectory along `ahead`, with its left as near as can be to `left`. */
SG_INLINE void sg_trajectory_point(SgTrajectory *track, SgVec3 ahead, SgVec3 left)
{
    track->ahead = sg_vec3_scale(ahead, sg_inverse_root(sg_vec3_dot(ahead, ahead)));
    left = sg_vec3_without(left, track->ahead);
    track->left = sg_vec3_scale(left, sg_inverse_root(sg_vec3_dot(left, left)));
    track->up = sg_vec3_cross(track->ahead, track->left);
}

/* Its left is at a right angle to the beam, so the left angle is one of azimuth. */
SG_INLINE SgTrajectory sg_trajectory(const SgMagnet *magnet, SgVec3 at, SgVec3 ahead, float qop)
{
    SgTrajectory track;
    const bool is_axial = ahead.x * ahead.x + ahead.y * ahead.y < 1e-20f * ahead.z * ahead.z;
    track.at = at;
    sg_trajectory_point(&track, ahead, is_axial ? sg_vec3(0, 1, 0) : sg_vec3(-ahead.y, ahead.x, 0));
    track.qop = qop;
    track.field = sg_magnet_at(magnet, at);
    return track;
}

SG_INLINE SgVec3 sg_trajectory_aside(const SgTrajectory *track, SgVec3 from, float left, float up)
{
    return sg_vec3_step(sg_vec3_step(from, track->left, left), track->up, up);
}

/* The change of the direction for each cm. */
SG_INLINE SgVec3 sg_bending_of(SgVec3 ahead, float qop, SgVec3 field)
{
    return sg_vec3_scale(sg_vec3_cross(ahead, field), SG_GEV_PER_TESLA_CM * qop);
}

/* Four vectors that obey the same equation, and so fill one SIMD register: the track's direction,
 * and its derivatives by the two angles and by q/p. */
typedef struct {
    float x[4], y[4], z[4];
} SgBundle;

enum { SG_BUNDLE_TRACK, SG_BUNDLE_LEFT, SG_BUNDLE_UP, SG_BUNDLE_QOP };

SG_INLINE SgVec3 sg_bundle_vector(const SgBundle *bundle, int k)
{
    return sg_vec3(bundle->x[k], bundle->y[k], bundle->z[k]);
}

SG_INLINE SgBundle sg_bundle_step(SgBundle from, SgBundle rate, float length)
{
    for (int k = 0; k < 4; k++) {
        from.x[k] += length * rate.x[k];
        from.y[k] += length * rate.y[k];
        from.z[k] += length * rate.z[k];
    }
    return from;
}

/* Lorentz's force. */
SG_INLINE SgBundle sg_bundle_rate(SgBundle of, float qop, SgVec3 field)
{
    const SgVec3 b = sg_vec3_scale(field, SG_GEV_PER_TESLA_CM);
    const float is_qop[4] = {0.0f, 0.0f, 0.0f, 1.0f};
    SgBundle rate;
    for (int k = 0; k < 4; k++) {
        const float x = qop * of.x[k] + is_qop[k] * of.x[SG_BUNDLE_TRACK];
        const float y = qop * of.y[k] + is_qop[k] * of.y[SG_BUNDLE_TRACK];
        const float z = qop * of.z[k] + is_qop[k] * of.z[SG_BUNDLE_TRACK];
        rate.x[k] = y * b.z - z * b.y;
        rate.y[k] = z * b.x - x * b.z;
        rate.z[k] = x * b.y - y * b.x;
    }
    return rate;
}

/* A flight from a trajectory's point. `moved` is the integral of `directions`. */
typedef struct {
    SgBundle directions, moved;
    SgVec3 field;
} SgLeg;

/* One step by Runge, Kutta and Nyström. The derivatives leave out the field's gradient. */
SG_INLINE void sg_leg_step(SgLeg *leg, const SgTrajectory *from, const SgMagnet *magnet, float path)
{
    const SgBundle start = leg->directions;
    const SgVec3 at = sg_vec3_step(from->at, sg_bundle_vector(&leg->moved, SG_BUNDLE_TRACK), 1.0f);
    const SgVec3 ahead = sg_bundle_vector(&start, SG_BUNDLE_TRACK);
    const float qop = from->qop, half = 0.5f * path;
    const SgBundle k1 = sg_bundle_rate(start, qop, leg->field);
    const SgVec3 middle = sg_magnet_at(magnet, sg_vec3_step(sg_vec3_step(at, ahead, half),
                                                            sg_bundle_vector(&k1, SG_BUNDLE_TRACK),
                                                            0.5f * half * half));
    const SgBundle k2 = sg_bundle_rate(sg_bundle_step(start, k1, half), qop, middle);
    const SgBundle k3 = sg_bundle_rate(sg_bundle_step(start, k2, half), qop, middle);
    leg->field =
        sg_magnet_at(magnet, sg_vec3_step(sg_vec3_step(at, ahead, path),
                                          sg_bundle_vector(&k3, SG_BUNDLE_TRACK), half * path));
    const SgBundle k4 = sg_bundle_rate(sg_bundle_step(start, k3, path), qop, leg->field);
    const SgBundle inner = sg_bundle_step(k2, k3, 1.0f), first = sg_bundle_step(k1, inner, 1.0f);
    const float sixth = path * (1.0f / 6);
    leg->moved = sg_bundle_step(leg->moved, sg_bundle_step(start, first, sixth), path);
    leg->directions =
        sg_bundle_step(start, sg_bundle_step(sg_bundle_step(first, inner, 1.0f), k4, 1.0f), sixth);
}

/* The same for a step so short that the force stays as it is. */
SG_INLINE void sg_leg_nudge(SgLeg *leg, float qop, float path)
{
    const SgBundle rate = sg_bundle_rate(leg->directions, qop, leg->field);
    leg->moved =
        sg_bundle_step(leg->moved, sg_bundle_step(leg->directions, rate, 0.5f * path), path);
    leg->directions = sg_bundle_step(leg->directions, rate, path);
}

/* The derivatives of the angles and offsets after a flight by all five parameters before it. */
typedef struct {
    float of[SG_T_QOP][SG_T_PARAMETERS];
} SgTransfer;

/* Moves the track to the end of a leg. */
SG_INLINE void sg_leg_finish(const SgLeg *leg, SgTrajectory *track, SgTransfer *transfer)
{
    const SgVec3 shifts[SG_T_PARAMETERS] = {
        sg_bundle_vector(&leg->moved, SG_BUNDLE_LEFT), sg_bundle_vector(&leg->moved, SG_BUNDLE_UP),
        track->left, track->up, sg_bundle_vector(&leg->moved, SG_BUNDLE_QOP)};
    track->at = sg_vec3_step(track->at, sg_bundle_vector(&leg->moved, SG_BUNDLE_TRACK), 1.0f);
    track->field = leg->field;
    sg_trajectory_point(track, sg_bundle_vector(&leg->directions, SG_BUNDLE_TRACK),
                        sg_bundle_vector(&leg->directions, SG_BUNDLE_LEFT));
    /* A neighbour that has got ahead is taken back, along its curve. */
    const SgVec3 bending = sg_bending_of(track->ahead, track->qop, track->field);
    const float to_left = sg_vec3_dot(bending, track->left),
                to_up = sg_vec3_dot(bending, track->up);
    SG_KALMAN_UNROLL
    for (int k = 0; k < SG_T_PARAMETERS; k++) {
        const float lead = sg_vec3_dot(shifts[k], track->ahead);
        transfer->of[SG_T_LEFT_ANGLE][k] = (float)(k == SG_T_LEFT_ANGLE) - lead * to_left;
        transfer->of[SG_T_UP_ANGLE][k] = (float)(k == SG_T_UP_ANGLE) - lead * to_up;
        transfer->of[SG_T_LEFT][k] = sg_vec3_dot(shifts[k], track->left);
        transfer->of[SG_T_UP][k] = sg_vec3_dot(shifts[k], track->up);
    }
    const SgVec3 by_qop = sg_bundle_vector(&leg->directions, SG_BUNDLE_QOP);
    transfer->of[SG_T_LEFT_ANGLE][SG_T_QOP] += sg_vec3_dot(by_qop, track->left);
    transfer->of[SG_T_UP_ANGLE][SG_T_QOP] += sg_vec3_dot(by_qop, track->up);
}

/* Flies, forwards or backwards, to the closest approach to the line through `goal` along `line`,
 * or to the point `goal` if `line` is 0. Unlike a module's plane, these cannot be missed. Returns
 * false if it does not get there. */
SG_INLINE bool sg_trajectory_fly(SgTrajectory *track, const SgMagnet *magnet, SgVec3 goal,
                                 SgVec3 line, SgTransfer *transfer)
{
    const float max_turn = 0.3f; /* rad; a step's error then stays far below the scattering */
    const int max_steps = 1000;
    const SgVec3 a = track->ahead, l = track->left, u = track->up;
    const SgVec3 to_goal = sg_vec3_step(goal, track->at, -1.0f);
    SgLeg leg = {{{a.x, l.x, u.x, 0.0f}, {a.y, l.y, u.y, 0.0f}, {a.z, l.z, u.z, 0.0f}},
                 {{0.0f}, {0.0f}, {0.0f}},
                 track->field};
    float path = 0.0f;
    int step = 0;
    for (; step < max_steps; step++) {
        const SgVec3 ahead = sg_bundle_vector(&leg.directions, SG_BUNDLE_TRACK);
        const SgVec3 gap = sg_vec3_without(
            sg_vec3_step(to_goal, sg_bundle_vector(&leg.moved, SG_BUNDLE_TRACK), -1.0f), line);
        const SgVec3 bending = sg_bending_of(ahead, track->qop, leg.field);
        const float closing = sg_maxf(1.0f - sg_square(sg_vec3_dot(ahead, line)), 1e-4f);
        /* Newton's step, which on a circle is the tangent of the turn. */
        path = sg_vec3_dot(ahead, gap) *
               sg_inverse(sg_maxf(closing - sg_vec3_dot(bending, gap), 0.25f * closing));
        const float rate =
            fabsf(SG_GEV_PER_TESLA_CM * track->qop) * sg_root(sg_vec3_dot(leg.field, leg.field));
        if (!(fabsf(path) > 1.0f || fabsf(path) * rate > 2e-3f)) {
            break;
        }
        const float turn2 = sg_minf(sg_vec3_dot(bending, bending) * path * path, 1.0f);
        const float limit = sg_minf(magnet->max_step, max_turn * sg_inverse(rate));
        sg_leg_step(&leg, track, magnet,
                    sg_clampf(path * sg_inverse(1.0f + turn2 * (1.0f / 3)), -limit, limit));
    }
    sg_leg_nudge(&leg, track->qop, path);
    sg_leg_finish(&leg, track, transfer);
    return (int)(step < max_steps) & sg_is_finite(path);
}

#endif
