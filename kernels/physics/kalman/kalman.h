/* A Kalman filter for a charged particle in a solenoid's field.
 *
 * The state is a point with a direction. Its errors are those of (phi, qpt, cot, d, z) on the plane
 * through that point that faces the transverse direction of flight, with d to the left. So no
 * surface enters the transport, and every number in the covariance is small and of one scale.
 * Paths are measured in the transverse plane. Nothing branches, so loops over states vectorise. */
#ifndef KERNELS_PHYSICS_KALMAN_KALMAN_H
#define KERNELS_PHYSICS_KALMAN_KALMAN_H

#include "kernels/physics/inverse.h"
#include "kernels/vec3.h"

#ifdef __CUDACC__
#define SG_KALMAN_UNROLL _Pragma("unroll")
#else
#define SG_KALMAN_UNROLL _Pragma("GCC unroll 32")
#endif

/* The two parameters that a hit measures come last. */
enum { SG_K_PHI, SG_K_QPT, SG_K_COT, SG_K_D, SG_K_Z, SG_K_PARAMETERS };

typedef struct {
    SgVec3 at;
    float cos, sin; /* of the azimuth of flight */
    float cot, qpt;
    SgVec3 field; /* T, at this point */
} SgHelix;

typedef struct __attribute__((aligned(16))) {
    SgHelix helix;
    float cov[15]; /* see SG_COV */
    float chi2;    /* summed over the updates */
    float area2;   /* the determinant of the last hit's residual covariance in (d, z), cm^4 */
    float facing;  /* the last hit's normal times (cos, sin, cot), without sign */
} SgKalman;

SG_INLINE int sg_triangle_index(int i, int j)
{
    return i > j ? i * (i + 1) / 2 + j : j * (j + 1) / 2 + i;
}

#define SG_COV(state, i, j) ((state)->cov[sg_triangle_index(i, j)])

/* A point with independent errors along two unit vectors. */
typedef struct {
    SgVec3 at, u, v;
    float var_u, var_v;
} SgMeasurement;

typedef struct {
    float scattering;  /* (angle * beta * p)^2 at normal incidence, GeV^2 */
    float energy_loss; /* GeV at normal incidence and beta = 1; negative to go backwards */
    /* Scatters as if |qpt| were at least this. Two hits can make a soft track look stiff. */
    float min_qpt;
} SgMaterial;

#define SG_PION_MASS 0.13957f
#define SG_STRAGGLING 0.3f /* the spread of the energy loss, as a share of its mean */

/* Highland's formula, with the logarithm taken at normal incidence. The loss is in GeV per X0. */
SG_INLINE SgMaterial sg_material(float radiation_lengths, float energy_loss)
{
    const float scale = 0.0136f * (1.0f + 0.038f * sg_logf(sg_maxf(radiation_lengths, 1e-6f)));
    const SgMaterial material = {scale * scale * radiation_lengths, energy_loss * radiation_lengths,
                                 0.0f};
    return material;
}

SG_INLINE float sg_square(float value)
{
    return value * value;
}

SG_INLINE float sg_helix_along(const SgHelix *helix, SgVec3 vector)
{
    return vector.x * helix->cos + vector.y * helix->sin;
}

SG_INLINE float sg_helix_across(const SgHelix *helix, SgVec3 vector)
{
    return vector.y * helix->cos - vector.x * helix->sin;
}

SG_INLINE SgVec3 sg_helix_offset(const SgHelix *helix, SgVec3 point)
{
    const SgVec3 offset = {point.x - helix->at.x, point.y - helix->at.y, point.z - helix->at.z};
    return offset;
}

/* The curvature, positive to the left, for a qpt of 1. */
SG_INLINE float sg_helix_bending(const SgHelix *helix)
{
    return SG_GEV_PER_TESLA_CM *
           (helix->cot * sg_helix_along(helix, helix->field) - helix->field.z);
}

SG_INLINE float sg_helix_curvature(const SgHelix *helix)
{
    return helix->qpt * sg_helix_bending(helix);
}

/* Turns left by 2 atan(half_tangent). */
SG_INLINE void sg_helix_turn(SgHelix *helix, float half_tangent)
{
    const float c = 1.0f - half_tangent * half_tangent;
    const float s = 2.0f * half_tangent;
    const float x = helix->cos * c - helix->sin * s;
    const float y = helix->sin * c + helix->cos * s;
    const float scale = sg_inverse_root(x * x + y * y);
    helix->cos = x * scale;
    helix->sin = y * scale;
}

/* The path to the closest approach to a point in the transverse plane, within half a turn. */
SG_INLINE float sg_helix_path_to(const SgHelix *helix, SgVec3 point)
{
    const SgVec3 offset = sg_helix_offset(helix, point);
    const float along = sg_helix_along(helix, offset);
    const float curvature = sg_helix_curvature(helix);
    const float turn =
        sg_atan2f(curvature * along, 1.0f - curvature * sg_helix_across(helix, offset));
    return fabsf(curvature) > 1e-12f ? turn * sg_signed_inverse(curvature) : along;
}

/* The derivatives of a step that are neither 0 nor 1. */
typedef struct {
    float cos, phi_qpt, phi_d, d_phi, d_qpt, z_phi, z_qpt, z_cot, z_d;
} SgJacobian;

SG_INLINE void sg_jacobian_apply(const SgJacobian *j, float v[SG_K_PARAMETERS])
{
    const float phi = v[SG_K_PHI], qpt = v[SG_K_QPT], d = v[SG_K_D];
    v[SG_K_PHI] = j->cos * phi + j->phi_qpt * qpt + j->phi_d * d;
    v[SG_K_D] = j->d_phi * phi + j->d_qpt * qpt + j->cos * d;
    v[SG_K_Z] += j->z_phi * phi + j->z_qpt * qpt + j->z_cot * v[SG_K_COT] + j->z_d * d;
}

SG_INLINE void sg_kalman_transport(SgKalman *state, const SgJacobian *jacobian)
{
    float half[SG_K_PARAMETERS][SG_K_PARAMETERS];
    SG_KALMAN_UNROLL
    for (int i = 0; i < SG_K_PARAMETERS; i++) {
        SG_KALMAN_UNROLL
        for (int k = 0; k < SG_K_PARAMETERS; k++) {
            half[i][k] = SG_COV(state, i, k);
        }
        sg_jacobian_apply(jacobian, half[i]);
    }
    SG_KALMAN_UNROLL
    for (int k = 0; k < SG_K_PARAMETERS; k++) {
        float column[SG_K_PARAMETERS] = {half[0][k], half[1][k], half[2][k], half[3][k],
                                         half[4][k]};
        sg_jacobian_apply(jacobian, column);
        SG_KALMAN_UNROLL
        for (int i = k; i < SG_K_PARAMETERS; i++) {
            SG_COV(state, i, k) = column[i];
        }
    }
}

/* Follows the track for `path`, of either sign, while the field changes linearly to `field`. */
SG_INLINE void sg_kalman_move(SgKalman *state, float path, SgVec3 field)
{
    SgHelix *helix = &state->helix;
    const float qpt = helix->qpt, cot = helix->cot;
    const float first_bending = sg_helix_bending(helix);
    SgHelix end = *helix;
    end.field = field;
    sg_helix_turn(&end, 0.5f * qpt * first_bending * path);
    const float last_bending = sg_helix_bending(&end);
    const float bending = 0.5f * (first_bending + last_bending);
    const float curvature = qpt * bending;
    const float turn = curvature * path;
    const SgSinCos half = sg_sincosf(0.5f * turn);
    const float chord = fabsf(turn) > 1e-4f ? 2.0f * half.sin * sg_signed_inverse(curvature) : path;
    const float drift = chord * path * qpt * (first_bending - last_bending) * (1.0f / 12);

    /* A field across the track tilts it towards the beam's axis, or away. */
    const float first_tilt = sg_helix_across(helix, helix->field);
    const float last_tilt = sg_helix_across(&end, field);
    const float tilt = SG_GEV_PER_TESLA_CM * qpt * path;
    const float mean_tilt = tilt * 0.5f * (first_tilt + last_tilt);
    const float secant2 = 1.0f + cot * cot;

    const float chord_cos = helix->cos * half.cos - helix->sin * half.sin;
    const float chord_sin = helix->sin * half.cos + helix->cos * half.sin;
    helix->at.x += chord * chord_cos - drift * chord_sin;
    helix->at.y += chord * chord_sin + drift * chord_cos;
    helix->at.z += path * (cot + secant2 * tilt * (2.0f * first_tilt + last_tilt) * (1.0f / 6));
    helix->cos = chord_cos * half.cos - chord_sin * half.sin;
    helix->sin = chord_sin * half.cos + chord_cos * half.sin;
    helix->cot = cot + secant2 * mean_tilt;
    helix->qpt = qpt + qpt * cot * mean_tilt;
    helix->field = field;

    /* The first three integrals of cos(turn) over the path. */
    const float once = chord * half.cos;
    const float twice = 0.5f * chord * chord;
    const float turn2 = turn * turn;
    const float thrice =
        path * path * path * (1.0f / 6 - turn2 * (1.0f / 120 - turn2 * (1.0f / 5040)));
    const float climb = -cot * curvature;
    const SgJacobian jacobian = {.cos = 1.0f - 2.0f * half.sin * half.sin,
                                 .phi_qpt = bending * once,
                                 .phi_d = -curvature * curvature * once,
                                 .d_phi = once,
                                 .d_qpt = bending * twice,
                                 .z_phi = climb * twice,
                                 .z_qpt = climb * bending * thrice,
                                 .z_cot = path,
                                 .z_d = climb * once};
    sg_kalman_transport(state, &jacobian);
}

/* Before a step to `z` in a solenoid that is taken as uniform: its field may have changed by a
 * share `error` for each m^2 of z^2, which the track shows as a change of qpt. */
SG_INLINE void sg_kalman_add_field_error(SgKalman *state, float z, float error)
{
    const float change = 1e-4f * error * (z * z - state->helix.at.z * state->helix.at.z);
    SG_COV(state, SG_K_QPT, SG_K_QPT) += sg_square(change * state->helix.qpt);
}

/* Crosses a thin sheet as a pion. `facing` is the sheet's normal times (cos, sin, cot). */
SG_INLINE void sg_kalman_cross(SgKalman *state, SgMaterial material, float facing)
{
    const float qpt = state->helix.qpt, cot = state->helix.cot;
    const float secant2 = 1.0f + cot * cot;
    const float secant = sg_root(secant2);
    const float thicknesses = secant * sg_inverse(sg_maxf(facing, 0.02f * secant));
    const float qpt2 = sg_square(sg_maxf(fabsf(qpt), material.min_qpt));
    const float inverse_p2 = qpt2 * sg_inverse(secant2);
    const float inverse_beta2 = 1.0f + SG_PION_MASS * SG_PION_MASS * inverse_p2;
    const float var_phi = material.scattering * thicknesses * inverse_beta2 * qpt2;
    const float loss = sg_clampf(material.energy_loss * thicknesses * inverse_beta2 *
                                     sg_root(inverse_beta2 * inverse_p2),
                                 -0.3f, 0.3f);
    SG_COV(state, SG_K_PHI, SG_K_PHI) += var_phi;
    SG_COV(state, SG_K_COT, SG_K_COT) += var_phi * secant2;
    SG_COV(state, SG_K_QPT, SG_K_COT) += var_phi * qpt * cot;
    SG_COV(state, SG_K_QPT, SG_K_QPT) +=
        var_phi * inverse_p2 * cot * cot + sg_square(SG_STRAGGLING * loss * qpt);
    state->helix.qpt = qpt + qpt * loss;
}

/* A hit as two independent measurements: of_d[k] * d + of_z[k] * z, with variance var[k]. In one
 * 2 x 2 matrix, a strip's large error along its length would round away the small one across. */
typedef struct {
    float of_d[2], of_z[2], var[2];
    float facing;
} SgProjection;

/* Projects a hit's errors along the track. */
SG_INLINE SgProjection sg_project(const SgHelix *helix, const SgMeasurement *hit)
{
    const float u_d = sg_helix_across(helix, hit->u);
    const float v_d = sg_helix_across(helix, hit->v);
    const float u_z = hit->u.z - helix->cot * sg_helix_along(helix, hit->u);
    const float v_z = hit->v.z - helix->cot * sg_helix_along(helix, hit->v);
    const float facing = sg_maxf(fabsf(u_d * v_z - u_z * v_d), 1e-3f);
    const SgProjection projection = {{v_z, -u_z},
                                     {-v_d, u_d},
                                     {hit->var_u * facing * facing, hit->var_v * facing * facing},
                                     facing};
    return projection;
}

/* Adds one number of a projection to `shift`, and returns the variance of its residual. */
SG_INLINE float sg_kalman_measure(SgKalman *state, float shift[SG_K_PARAMETERS], float d, float z,
                                  float of_d, float of_z, float var)
{
    float joint[SG_K_PARAMETERS], gain[SG_K_PARAMETERS], rounding[SG_K_PARAMETERS];
    SG_KALMAN_UNROLL
    for (int i = 0; i < SG_K_PARAMETERS; i++) {
        joint[i] = SG_COV(state, i, SG_K_D) * of_d + SG_COV(state, i, SG_K_Z) * of_z;
    }
    const float total = joint[SG_K_D] * of_d + joint[SG_K_Z] * of_z + var;
    const float weight = sg_inverse(total);
    const float residual = (d - shift[SG_K_D]) * of_d + (z - shift[SG_K_Z]) * of_z;
    state->chi2 += residual * residual * weight;
    /* Joseph's form: the usual update, plus a term that cancels its rounding errors. */
    SG_KALMAN_UNROLL
    for (int i = 0; i < SG_K_PARAMETERS; i++) {
        gain[i] = joint[i] * weight;
        shift[i] += gain[i] * residual;
        rounding[i] = (SG_COV(state, i, SG_K_D) - gain[i] * joint[SG_K_D]) * of_d +
                      (SG_COV(state, i, SG_K_Z) - gain[i] * joint[SG_K_Z]) * of_z - gain[i] * var;
    }
    SG_KALMAN_UNROLL
    for (int i = 0; i < SG_K_PARAMETERS; i++) {
        SG_KALMAN_UNROLL
        for (int k = i; k < SG_K_PARAMETERS; k++) {
            SG_COV(state, i, k) =
                (SG_COV(state, i, k) - gain[i] * joint[k]) - rounding[i] * gain[k];
        }
    }
    return total;
}

/* Whether a track may cross the hit's module so far from the hit that its bending in between
 * matters. */
SG_INLINE int sg_is_long_strip(const SgMeasurement *hit)
{
    return sg_maxf(hit->var_u, hit->var_v) > 0.25f; /* cm^2 */
}

/* The path to the plane of a hit's module, for a helix that is near it. */
SG_INLINE float sg_helix_path_to_module(const SgHelix *helix, const SgMeasurement *hit)
{
    const SgVec3 normal = sg_vec3_cross(hit->u, hit->v);
    const float facing = sg_helix_along(helix, normal) + helix->cot * normal.z;
    const float least = 0.02f; /* keeps the path short for a track along the module */
    return sg_vec3_dot(normal, sg_helix_offset(helix, hit->at)) * facing *
           sg_inverse(sg_maxf(facing * facing, least * least));
}

/* Updates a state with a hit, and crosses the hit's module. The track is taken as straight, so the
 * state must be at its closest approach to the hit or, for a long strip, on the module. */
SG_INLINE void sg_kalman_update(SgKalman *state, const SgMeasurement *hit, SgMaterial material)
{
    SgHelix *helix = &state->helix;
    const SgVec3 offset = sg_helix_offset(helix, hit->at);
    const float d = sg_helix_across(helix, offset);
    const float z = offset.z - helix->cot * sg_helix_along(helix, offset);
    const SgProjection p = sg_project(helix, hit);
    float shift[SG_K_PARAMETERS] = {0.0f, 0.0f, 0.0f, 0.0f, 0.0f};
    const float first = sg_kalman_measure(state, shift, d, z, p.of_d[0], p.of_z[0], p.var[0]);
    const float second = sg_kalman_measure(state, shift, d, z, p.of_d[1], p.of_z[1], p.var[1]);
    state->area2 = first * second * sg_square(sg_inverse(p.facing));
    state->facing = p.facing;
    helix->at.x -= shift[SG_K_D] * helix->sin;
    helix->at.y += shift[SG_K_D] * helix->cos;
    helix->at.z += shift[SG_K_Z];
    helix->cot += shift[SG_K_COT];
    helix->qpt += shift[SG_K_QPT];
    sg_helix_turn(helix, 0.5f * shift[SG_K_PHI]);
    sg_kalman_cross(state, material, p.facing);
}

/* What adding a hit would give; the members are SgKalman's. */
typedef struct {
    float chi2, area2, facing;
} SgMatch;

/* Where a helix passes a point: after which path and turn, and how far from it. */
typedef struct {
    float path, turn, d, z;
} SgApproach;

/* For a point that is only a layer's thickness ahead of the helix's own, or behind it. */
SG_INLINE SgApproach sg_helix_approach(const SgHelix *helix, float curvature, SgVec3 point)
{
    const SgVec3 offset = sg_helix_offset(helix, point);
    const float along = sg_helix_along(helix, offset);
    const float across = sg_helix_across(helix, offset);
    const float turn = curvature * along;
    const float path = along * (1.0f + curvature * across - turn * turn * (1.0f / 3));
    const SgApproach approach = {path, turn,
                                 across - 0.5f * curvature * (along * along + across * across),
                                 offset.z - helix->cot * path};
    return approach;
}

/* For a hit that is as near as sg_helix_approach() needs. */
SG_INLINE SgMatch sg_kalman_match(const SgKalman *state, float curvature, const SgMeasurement *hit)
{
    SgHelix helix = state->helix;
    /* The helix is followed to where it crosses a long strip, which is `slide` from the hit. */
    const int along_v = hit->var_v > hit->var_u;
    const SgVec3 strip = {along_v ? hit->v.x : hit->u.x, along_v ? hit->v.y : hit->u.y,
                          along_v ? hit->v.z : hit->u.z};
    const int is_long = sg_is_long_strip(hit);
    const float to_module = is_long ? sg_helix_path_to_module(&helix, hit) : 0.0f;
    const SgVec3 beside = sg_vec3_step(sg_helix_offset(&helix, hit->at),
                                       sg_vec3(helix.cos, helix.sin, helix.cot), -to_module);
    const float slide = is_long ? sg_vec3_dot(strip, beside) : 0.0f;
    const SgApproach approach =
        sg_helix_approach(&helix, curvature, sg_vec3_step(hit->at, strip, -slide));
    const float path = is_long ? to_module : approach.path;
    helix.cos -= approach.turn * state->helix.sin;
    helix.sin += approach.turn * state->helix.cos;
    const float d = approach.d + slide * sg_helix_across(&helix, strip);
    const float z = approach.z + slide * (strip.z - helix.cot * sg_helix_along(&helix, strip));
    const SgProjection p = sg_project(&helix, hit);

    const float d_phi = SG_COV(state, SG_K_D, SG_K_PHI) + path * SG_COV(state, SG_K_PHI, SG_K_PHI);
    const float z_cot = SG_COV(state, SG_K_Z, SG_K_COT) + path * SG_COV(state, SG_K_COT, SG_K_COT);
    const float d_cot = SG_COV(state, SG_K_D, SG_K_COT) + path * SG_COV(state, SG_K_PHI, SG_K_COT);
    const float dd =
        SG_COV(state, SG_K_D, SG_K_D) + path * (SG_COV(state, SG_K_D, SG_K_PHI) + d_phi);
    const float zz =
        SG_COV(state, SG_K_Z, SG_K_Z) + path * (SG_COV(state, SG_K_Z, SG_K_COT) + z_cot);
    const float dz =
        SG_COV(state, SG_K_D, SG_K_Z) + path * (SG_COV(state, SG_K_Z, SG_K_PHI) + d_cot);

    const float joint_d = dd * p.of_d[0] + dz * p.of_z[0];
    const float joint_z = dz * p.of_d[0] + zz * p.of_z[0];
    const float first = joint_d * p.of_d[0] + joint_z * p.of_z[0] + p.var[0];
    const float both = joint_d * p.of_d[1] + joint_z * p.of_z[1];
    const float weight = sg_inverse(first);
    const float second = (dd * p.of_d[1] + 2.0f * dz * p.of_z[1]) * p.of_d[1] +
                         zz * p.of_z[1] * p.of_z[1] + p.var[1] - both * both * weight;
    const float first_residual = d * p.of_d[0] + z * p.of_z[0];
    const float second_residual = d * p.of_d[1] + z * p.of_z[1] - both * weight * first_residual;
    const SgMatch match = {first_residual * first_residual * weight +
                               second_residual * second_residual * sg_inverse(second),
                           first * second * sg_square(sg_inverse(p.facing)), p.facing};
    return match;
}

/* The logarithm of the odds that a hit belongs to the track rather than to a background of
 * `density` hits per cm^2 of its layer. */
SG_INLINE float sg_match_score(SgMatch match, float density)
{
    const float background = 2.0f * SG_PI * density * sg_inverse(match.facing);
    return -0.5f * (match.chi2 + sg_logf(sg_maxf(match.area2 * background * background, 1e-30f)));
}

#endif
