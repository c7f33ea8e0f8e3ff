/* Whether three hits lie on one helix from the beam line.
 *
 * The middle hit forms a pair with each of the others. With the beam line, a pair fixes a helix,
 * and so two angles at the middle hit. The triplet's chi-square compares the angles of its two
 * pairs. */
#ifndef KERNELS_PHYSICS_SEEDING_TRIPLET_H
#define KERNELS_PHYSICS_SEEDING_TRIPLET_H

#include "kernels/physics/kalman/kalman.h"

/* The tracks that are looked for. */
typedef struct {
    float max_curvature; /* 1/cm */
    float z_low, z_high; /* of their origin */
    float tip_sigma;
    float beam_length;       /* Gaussian */
    float qpt_per_curvature; /* without sign */
} SgOrigin;

/* asin(x) / x, to 1e-5 up to x = 0.4, and to 1 % up to 0.8. */
SG_INLINE float sg_arc_per_chord(float x2)
{
    return (60.0f - 17.0f * x2) * sg_inverse(60.0f - 27.0f * x2);
}

/* A hit's errors around the beam, away from it, and along it. A strip has one that is large. */
typedef struct {
    float var_phi, sigma_r, sigma_z;
} SgPolarErrors;

SG_INLINE SgPolarErrors sg_polar_errors(const SgMeasurement *hit)
{
    const SgVec3 at = hit->at, u = hit->u, v = hit->v;
    const float least = 1e-14f; /* keeps products from being denormal, which is slow */
    const float per_radius2 = sg_inverse(at.x * at.x + at.y * at.y);
    const SgPolarErrors errors = {
        per_radius2 * (hit->var_u * sg_square(u.y * at.x - u.x * at.y) +
                       hit->var_v * sg_square(v.y * at.x - v.x * at.y)),
        sg_root(least + per_radius2 * (hit->var_u * sg_square(u.x * at.x + u.y * at.y) +
                                       hit->var_v * sg_square(v.x * at.x + v.y * at.y))),
        sg_root(least + hit->var_u * u.z * u.z + hit->var_v * v.z * v.z)};
    return errors;
}

/* Variances across a track, in the transverse plane and in z. */
typedef struct {
    float d, z;
} SgTrackErrors;

/* `sine2` is the squared sine of the angle between the track and the radial direction. */
SG_INLINE SgTrackErrors sg_errors_across(SgPolarErrors hit, float sine2, float cot)
{
    const SgTrackErrors errors = {hit.var_phi * (1.0f - sine2) + hit.sigma_r * hit.sigma_r * sine2,
                                  sg_square(hit.sigma_z + fabsf(cot) * hit.sigma_r) +
                                      cot * cot * sine2 * hit.var_phi};
    return errors;
}

typedef struct {
    SgVec3 at;
    float radius2, radius, per_radius;
    SgPolarErrors errors;
    float scattering; /* of its layer, as in SgMaterial */
    float in_barrel;  /* 1 or 0; GCC does not vectorise a choice that all lanes share */
} SgMiddleHit;

/* What a partner of the middle hit must satisfy. `side` is 1 further out, and -1 further in. */
typedef struct {
    SgVec3 middle;
    float side, radius2;
    float max_bend2, tip2;
    float low, high; /* signed squares of the middle hit's z, seen from the ends of the beam spot */
} SgPartnerCuts;

SG_INLINE float sg_signed_square(float value)
{
    return value * fabsf(value);
}

/* `share` scales the range of curvatures, and of distances from the beam. */
SG_INLINE SgPartnerCuts sg_partner_cuts(const SgMiddleHit *middle, const SgOrigin *origin,
                                        float side, float share)
{
    const SgPartnerCuts cuts = {middle->at,
                                side,
                                middle->radius2,
                                0.25f * sg_square(share * origin->max_curvature) * middle->radius2,
                                sg_square(3.0f * share * origin->tip_sigma),
                                sg_signed_square(middle->at.z - origin->z_high),
                                sg_signed_square(middle->at.z - origin->z_low)};
    return cuts;
}

/* Whether the circle through the beam line and both hits is wide enough, and their line points at
 * the beam spot. It needs no root or division. An origin beside the beam counts as curvature. */
SG_INLINE int sg_is_partner(const SgPartnerCuts *cuts, SgVec3 at)
{
    const SgVec3 middle = cuts->middle;
    const float dx = at.x - middle.x, dy = at.y - middle.y;
    const float chord2 = dx * dx + dy * dy, radius2 = at.x * at.x + at.y * at.y;
    const float cross = middle.x * dy - middle.y * dx;
    const float rise2 = cuts->side * cuts->radius2 * sg_signed_square(at.z - middle.z);
    return (int)(cuts->side * (radius2 - cuts->radius2) > chord2) &
           (cross * cross < (cuts->max_bend2 * radius2 + cuts->tip2) * chord2) &
           (rise2 > cuts->low * chord2) & (rise2 < cuts->high * chord2);
}

/* Rises with the curvature of a partner's circle: the bits of the square of SgPair.bend. */
SG_INLINE uint32_t sg_curvature_key(SgVec3 middle, SgVec3 at)
{
    const float dx = at.x - middle.x, dy = at.y - middle.y;
    const float bend2 = sg_square(middle.x * dy - middle.y * dx) *
                        sg_inverse((at.x * at.x + at.y * at.y) * (dx * dx + dy * dy));
    return sg_float_bits(sg_minf(bend2, 1.0f));
}

/* The helix from the beam line through the middle hit and a partner. */
typedef struct {
    float bend; /* the sine of its angle to the radial direction, at the middle hit */
    float cot;
    float per_arc, per_radius; /* 1 / the path between the hits, and 1 / the partner's radius */
    float var_angle, var_cot;  /* from the partner's errors alone */
} SgPair;

SG_INLINE SgPair sg_pair(const SgMiddleHit *middle, SgVec3 at, SgPolarErrors errors, float side)
{
    const float dx = at.x - middle->at.x, dy = at.y - middle->at.y;
    const float chord2 = dx * dx + dy * dy, radius2 = at.x * at.x + at.y * at.y;
    const float per_chord = sg_inverse_root(chord2), per_radius = sg_inverse_root(radius2);
    const float bend = side * (middle->at.x * dy - middle->at.y * dx) * per_radius * per_chord;
    const float quarter_curvature2 = sg_square(bend * middle->per_radius);
    const float x2 = quarter_curvature2 * chord2;
    const float per_arc = per_chord * (60.0f - 27.0f * x2) * sg_inverse(60.0f - 17.0f * x2);
    const float cot = side * (at.z - middle->at.z) * per_arc;
    const SgTrackErrors across =
        sg_errors_across(errors, sg_minf(quarter_curvature2 * radius2, 1.0f), cot);
    const SgPair pair = {bend,
                         cot,
                         per_arc,
                         per_radius,
                         across.d * sg_square(middle->radius * per_radius * per_arc),
                         across.z * per_arc * per_arc};
    return pair;
}

/* With this as the inner pair, sg_angle_errors() is at least that of either. */
SG_INLINE SgPair sg_worse_pair(SgPair a, SgPair b)
{
    const SgPair pair = {0.0f,
                         0.0f,
                         sg_maxf(a.per_arc, b.per_arc),
                         sg_maxf(a.per_radius, b.per_radius),
                         sg_maxf(a.var_angle, b.var_angle),
                         sg_maxf(a.var_cot, b.var_cot)};
    return pair;
}

/* The variances of the differences between the two pairs: in azimuth, in bend and in cot. */
typedef struct {
    float angle, bend, cot;
} SgAngleErrors;

SG_INLINE SgAngleErrors sg_angle_errors(const SgMiddleHit *middle, const SgOrigin *origin,
                                        SgPair inner, SgPair outer)
{
    const float sine2 = outer.bend * outer.bend, cosine2 = sg_maxf(1.0f - sine2, 0.01f);
    const float secant2 = 1.0f + outer.cot * outer.cot;
    const float qpt2 = sine2 * sg_square(2.0f * middle->per_radius * origin->qpt_per_curvature);
    const float facing2 = middle->in_barrel * cosine2 +
                          (1.0f - middle->in_barrel) * sg_maxf(outer.cot * outer.cot, 1e-4f);
    const float kink = middle->scattering * qpt2 * (secant2 + SG_PION_MASS * SG_PION_MASS * qpt2) *
                       sg_inverse_root(secant2 * facing2);
    const SgTrackErrors own = sg_errors_across(middle->errors, sine2, outer.cot);
    const float lever2 = sg_square(inner.per_arc + outer.per_arc);
    /* Scattering further in makes the track miss the beam line. The inner hit's layer is taken to
     * be like the middle one, and all before it to scatter as much again. */
    const float var_tip = origin->tip_sigma * origin->tip_sigma +
                          2.0f * kink * sg_inverse(sg_square(inner.per_radius));
    const float angle = inner.var_angle + outer.var_angle + own.d * lever2 +
                        kink * sg_square(middle->radius * outer.per_radius) +
                        var_tip * sg_square(inner.per_radius - outer.per_radius);
    const SgAngleErrors errors = {angle, angle * cosine2,
                                  inner.var_cot + outer.var_cot + own.z * lever2 + kink * secant2};
    return errors;
}

/* An inner pair can match an outer one only if their bends and cots differ by less than this. */
typedef struct {
    float bend, cot;
} SgTolerance;

/* `worst` comes from sg_worse_pair() over the inner pairs. The margin covers rounding. */
SG_INLINE SgTolerance sg_tolerance(const SgMiddleHit *middle, const SgOrigin *origin, SgPair worst,
                                   SgPair outer, float chi2_max)
{
    const SgAngleErrors errors = sg_angle_errors(middle, origin, worst, outer);
    const SgTolerance tolerance = {1.001f * sg_root(chi2_max * errors.bend),
                                   1.001f * sg_root(chi2_max * errors.cot)};
    return tolerance;
}

/* The inner hit against the helix of the outer pair. */
SG_INLINE SgMatch sg_triplet_match(const SgMiddleHit *middle, const SgOrigin *origin, SgPair inner,
                                   SgPair outer, int32_t inner_is_barrel)
{
    const SgAngleErrors errors = sg_angle_errors(middle, origin, inner, outer);
    const float radii = middle->radius * inner.per_radius;
    const float radial = sg_root(sg_maxf(1.0f - sg_square(outer.bend * sg_inverse(radii)), 0.01f));
    const SgMatch match = {sg_square(inner.bend - outer.bend) * sg_inverse(errors.bend) +
                               sg_square(inner.cot - outer.cot) * sg_inverse(errors.cot),
                           errors.angle * errors.cot *
                               sg_inverse(sg_square(radii * inner.per_arc * inner.per_arc)),
                           inner_is_barrel ? radial : sg_maxf(fabsf(outer.cot), 1e-2f)};
    return match;
}

/* The logarithm of the beam spot's density where the pair's helix begins, over that at its centre.
 * The floor stands for the decays of forward particles, which are spread far along the beam. */
SG_INLINE float sg_origin_score(const SgMiddleHit *middle, const SgOrigin *origin, SgPair pair)
{
    const float z =
        middle->at.z - pair.cot * middle->radius * sg_arc_per_chord(pair.bend * pair.bend);
    return sg_maxf(-0.5f * sg_square(z * sg_inverse(origin->beam_length)), -3.0f);
}

#endif
