/* What matter does to a simulated particle, and the charge that it frees in silicon. The formulas
 * are those of the Particle Data Group's review "Passage of particles through matter". */
#ifndef KERNELS_PHYSICS_SIMULATION_MATTER_H
#define KERNELS_PHYSICS_SIMULATION_MATTER_H

#include "kernels/random.h"
#include "kernels/vec3.h"

/* In GeV, with the charge in units of e. */
typedef struct {
    float momentum, mass, charge;
} SgProjectile;

/* Slower particles than this stop within a sensor, and the formulas fail for them. */
#define SG_MIN_BETA_SQUARED 0.01f

SG_INLINE float sg_beta_squared(SgProjectile projectile)
{
    const float ratio = projectile.mass / projectile.momentum;
    return sg_maxf(1.0f / (1.0f + ratio * ratio), SG_MIN_BETA_SQUARED);
}

/* Highland's width of the angle in one plane, after `material` > 0 radiation lengths. */
SG_INLINE float sg_highland_angle(SgProjectile projectile, float material)
{
    const float beta2 = sg_beta_squared(projectile);
    const float strength = material * projectile.charge * projectile.charge / beta2;
    return 0.0136f / projectile.momentum * sqrtf(strength) * (1.0f + 0.038f * sg_logf(strength));
}

SG_INLINE SgVec3 sg_scattered(SgVec3 direction, float angle, SgRandom *random)
{
    const SgNormalPair kick = sg_random_normal_pair(random);
    const SgVec3 across = sg_vec3_across(direction, kick.first, kick.second);
    return sg_vec3_unit(sg_vec3_step(direction, across, angle));
}

/* The momentum left after the mean ionisation loss in `material` radiation lengths, or 0. */
SG_INLINE float sg_momentum_after(SgProjectile projectile, float material)
{
    const float minimum_loss = 0.0363f; /* GeV per radiation length of silicon */
    const float p = projectile.momentum;
    const float energy = sqrtf(p * p + projectile.mass * projectile.mass);
    const float loss = minimum_loss * material * projectile.charge * projectile.charge /
                       sg_beta_squared(projectile);
    if (loss >= energy - projectile.mass) {
        return 0.0f;
    }
    return sqrtf(sg_maxf(p * p - loss * (2.0f * energy - loss), 0.0f));
}

/* Ionisation along a path in silicon, in freed electrons. Soft collisions are many and nearly
 * Gaussian. Hard ones are drawn one by one from Rutherford's 1/E^2, and give the Landau tail. */
typedef struct {
    float soft_mean, soft_variance; /* per cm */
    float hard_spacing;             /* cm, on average */
    float to_next_hard;             /* cm */
} SgIonisation;

#define SG_EV_PER_PAIR 3.62f
#define SG_HARD_MIN_EV 2e3f
#define SG_HARD_MAX_EV 2e5f /* a faster electron takes its energy out of the pixel */

SG_INLINE SgIonisation sg_ionisation(SgProjectile projectile, SgRandom *random)
{
    const float electron_mass = 511e3f, excitation = 173.0f, plasma = 31.05f; /* eV */
    const float binding = 4e3f; /* eV: the inner shells widen the peak as collisions this hard do */
    const float beta2 = sg_beta_squared(projectile);
    const float xi = 178e3f * projectile.charge * projectile.charge / beta2; /* eV per cm */
    /* Bethe's logarithm, with a density effect that is exact for slow and for fast particles. */
    const float screening = plasma * plasma / (excitation * excitation * 2.71828f);
    const float reach = 1.0f / ((1.0f - beta2) / beta2 + screening);
    const float logarithm =
        sg_logf(2.0f * electron_mass * SG_HARD_MIN_EV / (excitation * excitation) * reach);
    const float spacing = 1.0f / (xi * (1.0f / SG_HARD_MIN_EV - 1.0f / SG_HARD_MAX_EV));
    const SgIonisation ionisation = {xi * (logarithm - beta2) / SG_EV_PER_PAIR,
                                     xi * (SG_HARD_MIN_EV + binding) /
                                         (SG_EV_PER_PAIR * SG_EV_PER_PAIR),
                                     spacing, spacing * sg_random_exponential(random)};
    return ionisation;
}

/* The electrons freed in the next `path` cm. The soft part is drawn flat, with the right variance:
 * a sensor takes enough steps to make the sum Gaussian. */
SG_INLINE float sg_ionise(SgIonisation *ionisation, float path, SgRandom *random)
{
    const float spread = sqrtf(3.0f * ionisation->soft_variance * path);
    float electrons =
        sg_maxf(ionisation->soft_mean * path + sg_random_between(random, -spread, spread), 0.0f);
    ionisation->to_next_hard -= path;
    while (ionisation->to_next_hard < 0.0f) {
        electrons += 1.0f / sg_random_between(random, SG_EV_PER_PAIR / SG_HARD_MAX_EV,
                                              SG_EV_PER_PAIR / SG_HARD_MIN_EV);
        ionisation->to_next_hard += ionisation->hard_spacing * sg_random_exponential(random);
    }
    return electrons;
}

#endif
