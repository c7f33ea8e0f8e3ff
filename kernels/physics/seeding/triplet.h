/* What two hits and the beam line say about a third hit, further in. */
#ifndef KERNELS_PHYSICS_SEEDING_TRIPLET_H
#define KERNELS_PHYSICS_SEEDING_TRIPLET_H

#include "kernels/physics/kalman/layer_walk.h"

/* The tracks that are looked for. */
typedef struct {
    float max_curvature; /* 1/cm */
    float z_low, z_high; /* of their origin */
    float tip_sigma;
} SgOrigin;

/* asin(x) / x, to 1e-5 up to x = 0.4, and to 1 % up to 0.8. */
SG_INLINE float sg_arc_per_chord(float x2)
{
    return (60.0f - 17.0f * x2) / (60.0f - 27.0f * x2);
}

typedef struct {
    float low, high; /* in u */
    float half_phi;
} SgPairWindow;

/* The part of a layer through which such tracks can reach the point `outer`. */
SG_INLINE SgPairWindow sg_pair_window(const SgLayer *layer, SgVec3 outer, SgOrigin origin)
{
    const float radius = sqrtf(outer.x * outer.x + outer.y * outer.y);
    const float sine = sg_minf(0.5f * origin.max_curvature * radius, 0.95f);
    const float stretch = sg_arc_per_chord(sine * sine);
    const float near = layer->position - layer->half_thickness;
    const float far = layer->position + layer->half_thickness;
    SgPairWindow window = {SG_OUT_OF_REACH, -SG_OUT_OF_REACH, 0.0f};
    for (int corner = 0; corner < 4; corner++) {
        const float z = corner & 1 ? origin.z_high : origin.z_low;
        /* The share of the way at which the layer is met; bending makes that radius larger. */
        const float u =
            layer->is_barrel
                ? z + (outer.z - z) * (corner & 2 ? far : near / stretch) / radius
                : sg_clampf(((corner & 2 ? far : near) - z) / (outer.z - z), 0.0f, 1.0f) * radius;
        window.low = sg_minf(window.low, u);
        window.high = sg_maxf(window.high, u);
    }
    window.high = layer->is_barrel ? window.high : sg_minf(window.high * stretch, radius);
    const float least =
        sg_minf(layer->is_barrel ? near : sg_maxf(window.low, sg_maxf(layer->u_min, 0.1f)), radius);
    const float least_sine = sine * least / radius;
    window.half_phi = sine * stretch - least_sine * sg_arc_per_chord(least_sine * least_sine) +
                      3.0f * origin.tip_sigma * (1.0f / least - 1.0f / radius);
    return window;
}

/* The helix from the beam line through two hits. */
typedef struct {
    SgHelix helix;   /* at the middle hit */
    float to_middle; /* the path from the beam line */
    float between;   /* and on to the outer hit */
    float z;         /* on the beam line */
} SgPair;

/* A test without roots, which most pairs of a window fail: whether their circle is wide enough. An
 * origin beside the beam is allowed for as an error of curvature. */
SG_INLINE bool sg_pair_is_stiff(SgVec3 middle, SgVec3 outer, float outer2, SgOrigin origin)
{
    const float dx = outer.x - middle.x, dy = outer.y - middle.y;
    const float middle2 = middle.x * middle.x + middle.y * middle.y;
    const float limit2 =
        sg_square(origin.max_curvature) * middle2 * outer2 + sg_square(6.0f * origin.tip_sigma);
    return (int)(middle.x * dx + middle.y * dy > 0.0f) &
           (4.0f * sg_square(middle.x * dy - middle.y * dx) < limit2 * (dx * dx + dy * dy));
}

/* For a stiff pair; false if it points beside the beam spot. `tesla` is the field along z. */
SG_INLINE bool sg_pair_up(SgVec3 middle, SgVec3 outer, SgOrigin origin, float tesla, SgPair *pair)
{
    const float dx = outer.x - middle.x, dy = outer.y - middle.y;
    const float middle2 = middle.x * middle.x + middle.y * middle.y;
    const float outer2 = outer.x * outer.x + outer.y * outer.y;
    const float chord2 = dx * dx + dy * dy;
    const float scale = 1.0f / sqrtf(middle2 * outer2 * chord2);
    const float curvature = 2.0f * (middle.x * dy - middle.y * dx) * scale;
    const float radius = sqrtf(middle2), chord = sqrtf(chord2);
    const float quarter = 0.25f * curvature * curvature;
    pair->to_middle = radius * sg_arc_per_chord(quarter * middle2);
    pair->between = chord * sg_arc_per_chord(quarter * chord2);
    const float cot = (outer.z - middle.z) / pair->between;
    pair->z = middle.z - cot * pair->to_middle;
    /* The tangent at the middle point, by inversion about it. */
    const SgHelix helix = {middle,
                           (dx * middle2 + middle.x * chord2) * scale,
                           (dy * middle2 + middle.y * chord2) * scale,
                           cot,
                           -curvature / (SG_GEV_PER_TESLA_CM * tesla),
                           {0.0f, 0.0f, tesla}};
    pair->helix = helix;
    return pair->z > origin.z_low && pair->z < origin.z_high;
}

/* The variances of a hit in d and z, and of the angle by which its module scatters in azimuth. */
typedef struct {
    float d, z, kink;
} SgPointErrors;

SG_INLINE float sg_kink_variance(const SgHelix *helix, SgMaterial material, float facing)
{
    const float secant2 = 1.0f + helix->cot * helix->cot;
    const float qpt2 = helix->qpt * helix->qpt;
    return material.scattering * qpt2 * (secant2 + SG_PION_MASS * SG_PION_MASS * qpt2) /
           (sqrtf(secant2) * facing);
}

SG_INLINE SgPointErrors sg_point_errors(const SgHelix *helix, const SgMeasurement *hit,
                                        SgMaterial material)
{
    const SgProjection p = sg_project(helix, hit);
    const SgPointErrors errors = {
        hit->var_u * p.of_z[1] * p.of_z[1] + hit->var_v * p.of_z[0] * p.of_z[0],
        hit->var_u * p.of_d[1] * p.of_d[1] + hit->var_v * p.of_d[0] * p.of_d[0],
        sg_kink_variance(helix, material, p.facing)};
    return errors;
}

/* The state where the pair's helix crosses a layer further in, with errors in d and z only. The
 * azimuth is interpolated between the beam line and the two hits, and z extrapolated from them. */
SG_INLINE SgKalman sg_pair_predict(const SgPair *pair, SgPointErrors middle, SgPointErrors outer,
                                   float tip_sigma, const SgCrossing *crossing, SgMaterial material)
{
    SgKalman state = {pair->helix, {0.0f}, 0.0f, 0.0f, 0.0f};
    state.helix.at = crossing->at;
    sg_helix_turn(&state.helix, crossing->half_tangent);
    const float back = -crossing->path, inner = pair->to_middle - back;
    const float per_outer = 1.0f / (pair->to_middle + pair->between);
    const float lever = back / pair->between;
    const float share = inner / pair->to_middle;
    const float of_beam = (1.0f - share) * (back + pair->between) * per_outer;
    /* The layers further in scatter about as much again as the one that is crossed. */
    const float inner_kinks = 2.0f * sg_kink_variance(&pair->helix, material, crossing->facing);
    SG_COV(&state, SG_K_D, SG_K_D) =
        sg_square(of_beam) * (tip_sigma * tip_sigma + inner_kinks * inner * inner) +
        sg_square(share * (1.0f + lever)) * middle.d +
        sg_square(inner * per_outer) * (lever * lever * outer.d + back * back * middle.kink);
    SG_COV(&state, SG_K_Z, SG_K_Z) =
        sg_square(1.0f + lever) * middle.z + lever * lever * outer.z +
        back * back * middle.kink * (1.0f + pair->helix.cot * pair->helix.cot);
    return state;
}

#endif
