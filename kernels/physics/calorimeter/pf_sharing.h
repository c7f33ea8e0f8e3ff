/* Particle-flow clustering: how clusters share a hit, and where they then lie.
 *
 * A cluster claims a hit with its energy times a Gaussian of their distance, and its fraction is
 * its part of all claims. The passes stop when no cluster moves by a tolerance as small as 1e-8
 * rad, often before the energies settle, so rounding must not decide when. Claims, which are most
 * of the work, are therefore float32 in a frame that begins at a seed, but weights keep the small
 * difference of a fraction from 1, and positions are float64 offsets from the seed. */
#ifndef KERNELS_PHYSICS_CALORIMETER_PF_SHARING_H
#define KERNELS_PHYSICS_CALORIMETER_PF_SHARING_H

#include "kernels/vec3.h"

/* Distances are in units in which the Gaussian is 2^-(distance^2). This is a sigma in them. */
#define SG_PF_SIGMA 0.849321800f
/* Squared distances. Beyond 10 sigma, a cluster keeps only a hit that is almost wholly its own. */
#define SG_PF_NEAR 72.1347520f
#define SG_PF_ALMOST_WHOLE 0.9999f
/* Beyond 12.5 sigma a claim is 2e-34 of the energy, and always counts as 0. */
#define SG_PF_REACH 112.0f
/* A nearer one does so if in every pass it is below 2^-26 of the largest claim on its hit. */
#define SG_PF_NEGLIGIBLE 26.0f
/* A hit whose claims sum to no more than this times its threshold is left unassigned. */
#define SG_PF_LEAST_CLAIMS 1e-20f
#define SG_PF_LEAST_WEIGHTED_FRACTION 1e-9f
#define SG_PF_LEAST_FINAL_FRACTION 1e-7f

/* A cluster during a pass, in one load. */
typedef struct __attribute__((aligned(16))) {
    SgVec3 at;
    float energy;
} SgPfCentre;

/* Likewise a hit. */
typedef struct __attribute__((aligned(16))) {
    SgVec3 at;
    float reach; /* claims from this squared distance on count as 0; at most SG_PF_REACH */
} SgPfHit;

SG_INLINE SgVec3 sg_pf_minus(SgVec3 a, SgVec3 b)
{
    return sg_vec3(a.x - b.x, a.y - b.y, a.z - b.z);
}

SG_INLINE float sg_pf_square(SgVec3 a)
{
    return sg_vec3_dot(a, a);
}

/* What holds for a cluster in every pass. Few clusters are ever within a hit's reach, and these
 * bounds tell beforehand which may be. Skipping the others changes no bit. */
typedef struct {
    SgVec3 seed;
    float drift;         /* its centre stays this near the seed */
    float reach_at_seed; /* of a hit there, if no other cluster made it smaller */
} SgPfBounds;

/* The cluster has at least its seed's energy, and no cluster has more than `topo_energy`. */
SG_INLINE SgPfBounds sg_pf_bounds(SgVec3 seed, float drift, float seed_energy, float topo_energy)
{
    const float rounding = 1e-3f * (1.0f + drift) + 1e-6f * sg_vec3_length(seed);
    const float most = drift + rounding, per_ln2 = 1.44269504f;
    const SgPfBounds bounds = {seed, most,
                               SG_PF_NEGLIGIBLE + per_ln2 * sg_logf(topo_energy / seed_energy) +
                                   3.5f * most * most};
    return bounds;
}

/* The squared distance from which any claim on a hit is negligible beside this cluster's.
 * It uses (d + drift)^2 <= 1.4 d^2 + 3.5 drift^2. */
SG_INLINE float sg_pf_reach(SgPfBounds bounds, SgVec3 hit)
{
    return bounds.reach_at_seed + 1.4f * sg_pf_square(sg_pf_minus(bounds.seed, hit));
}

/* False only if the cluster never reaches the hit. It uses 2 sqrt(reach) <= reach / 6.25 + 6.25. */
SG_INLINE bool sg_pf_may_reach(SgPfBounds bounds, SgPfHit hit)
{
    return sg_pf_square(sg_pf_minus(bounds.seed, hit.at)) <
           hit.reach * (1.0f + 0.16f * bounds.drift) + bounds.drift * (6.25f + bounds.drift);
}

/* 2^-square to 3e-7, and 0 out of reach. A minimax fit, with half the operations of sg_expf(). */
SG_INLINE float sg_pf_gaussian(float square, float reach)
{
    const float no_fraction_bits = 12582912.0f; /* 1.5 * 2^23 */
    const float rounded = no_fraction_bits - square;
    const float r = (no_fraction_bits - rounded) - square;
    float series = 0.00132647274f;
    series = series * r + 0.00967151297f;
    series = series * r + 0.0555073375f;
    series = series * r + 0.240222421f;
    series = series * r + 0.693146978f;
    series = series * r + 1.0f;
    const uint32_t bits = sg_float_bits(series) + (sg_float_bits(rounded) << 23);
    return sg_bits_float(square < reach ? bits : 0);
}

typedef struct {
    float square; /* of the distance */
    float strength;
} SgPfClaim;

SG_INLINE SgPfClaim sg_pf_claim(SgPfCentre centre, SgPfHit hit)
{
    const float square = sg_pf_square(sg_pf_minus(centre.at, hit.at));
    const SgPfClaim claim = {square, centre.energy * sg_pf_gaussian(square, hit.reach)};
    return claim;
}

/* The claims on a hit. The largest is kept apart, so that rounding does not lose the others. */
typedef struct {
    float largest, rest;
} SgPfClaims;

SG_INLINE SgPfClaims sg_pf_claims_with(SgPfClaims claims, float strength)
{
    const SgPfClaims more = {sg_maxf(claims.largest, strength),
                             claims.rest + sg_minf(strength, claims.largest)};
    return more;
}

/* What turns a claim into a fraction: 0 for a hit that is left unassigned. */
SG_INLINE float sg_pf_normaliser(SgPfClaims claims, float threshold)
{
    const float sum = claims.largest + claims.rest;
    const bool is_assigned = sum > SG_PF_LEAST_CLAIMS * threshold;
    return (is_assigned ? 1.0f : 0.0f) / (is_assigned ? sum : 1.0f);
}

SG_INLINE float sg_pf_fraction(SgPfClaim claim, float normaliser)
{
    const float fraction = claim.strength * normaliser;
    return ((claim.square < SG_PF_NEAR) | (fraction > SG_PF_ALMOST_WHOLE)) ? fraction : 0.0f;
}

/* The weight in a position of a whole hit, which is at or above its threshold. */
SG_INLINE float sg_pf_weight(float energy, float threshold)
{
    return sg_logf(energy / threshold);
}

/* The weight of a share of it, which is less by ln(1 + the other claims / this one). */
SG_INLINE double sg_pf_shared_weight(float whole_weight, float strength, SgPfClaims claims)
{
    /* A GPU is many times slower to divide 0, so a sole claim gets rivals too small to matter. */
    const float others =
        sg_maxf(claims.rest + (claims.largest - strength), 1e-20f * strength) / strength;
    /* What rounding takes from the sum matters only near 1, where 1 / sum is about 2 - sum. */
    const float sum = 1.0f + others;
    const float loss = sg_logf(sum) + (others - (sum - 1.0f)) * sg_maxf(2.0f - sum, 0.0f);
    return (double)whole_weight - (double)sg_minf(loss, whole_weight);
}

/* From a cluster's seed, in cm. */
typedef struct {
    double x, y, z;
} SgPfOffset;

typedef struct {
    SgPfOffset moment;
    double weight;
} SgPfMean;

SG_INLINE void sg_pf_mean_add(SgPfMean *mean, SgVec3 from_seed, double weight)
{
    mean->moment.x += weight * (double)from_seed.x;
    mean->moment.y += weight * (double)from_seed.y;
    mean->moment.z += weight * (double)from_seed.z;
    mean->weight += weight;
}

/* A cluster without weight stays at its seed. */
SG_INLINE SgPfOffset sg_pf_mean_offset(SgPfMean mean)
{
    const bool has_weight = mean.weight >= 1e-9;
    const double factor = (has_weight ? 1.0 : 0.0) / (has_weight ? mean.weight : 1.0);
    const SgPfOffset offset = {mean.moment.x * factor, mean.moment.y * factor,
                               mean.moment.z * factor};
    return offset;
}

SG_INLINE SgVec3 sg_pf_displaced(SgVec3 seed, SgPfOffset offset)
{
    return sg_vec3((float)((double)seed.x + offset.x), (float)((double)seed.y + offset.y),
                   (float)((double)seed.z + offset.z));
}

/* The move in (eta, phi) that ends the passes over a topological cluster. */
SG_INLINE float sg_pf_tolerance(float least, uint32_t n_seeds)
{
    const float others = (float)sg_maxu(n_seeds - 1, 1);
    return least * others * others;
}

/* Whether a cluster has moved by more. Eta and phi are differentiated halfway along the step:
 * subtracting their values would lose it. */
SG_INLINE bool sg_pf_has_moved(SgVec3 seed, SgPfOffset from, SgPfOffset to, float tolerance)
{
    const float least_square = 1e-6f; /* cm^2, for a cluster on the beam line */
    const SgVec3 step = {(float)(to.x - from.x), (float)(to.y - from.y), (float)(to.z - from.z)};
    const SgVec3 at = sg_pf_minus(sg_pf_displaced(seed, to), sg_vec3_scale(step, 0.5f));
    const float rho_square = sg_maxf(at.x * at.x + at.y * at.y, least_square);
    const float per_rho_square = 1.0f / rho_square;
    const float phi = (at.x * step.y - at.y * step.x) * per_rho_square;
    const float r_eta = step.z - at.z * (at.x * step.x + at.y * step.y) * per_rho_square;
    return r_eta * r_eta > (tolerance * tolerance - phi * phi) * (rho_square + at.z * at.z);
}

#endif
