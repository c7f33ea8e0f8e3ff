/* What the plugins that generate particles share. */
#ifndef PLUGINS_SIMULATION_LIB_GENERATOR_H
#define PLUGINS_SIMULATION_LIB_GENERATOR_H

#include "kernels/vec3.h"

#include <sagitta/kernels/random.h>
#include <sagitta/plugin.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/truth.h>

typedef struct {
    int32_t pdg; /* of the positive particle */
    float mass;  /* GeV */
} SgSpecies;

#define SG_ELECTRON ((SgSpecies){-11, 0.000511f})
#define SG_MUON ((SgSpecies){-13, 0.105658f})
#define SG_PION ((SgSpecies){211, 0.139570f})
#define SG_KAON ((SgSpecies){321, 0.493677f})
#define SG_PROTON ((SgSpecies){2212, 0.938272f})

/* For a plugin that shoots particles of one kind. */
#define SG_GUN_PARAMS(Module)                                                                      \
    SG_PARAM(Module, seed, .value = 1, .help = "Another seed gives other events"),                 \
        SG_PARAM(Module, count, .value = 10, .min = 0, .max = INT32_MAX,                           \
                 .help = "Particles per event"),                                                   \
        SG_PARAM(Module, species,                                                                  \
                 .choices = SG_NAMES("muon", "electron", "pion", "kaon", "proton"),                \
                 .help = "The kind of particle"),                                                  \
        SG_PARAM(Module, charge, .min = -1, .max = 1, .unit = "e",                                 \
                 .help = "The particles' charge, or 0 for either sign at random")

/* For that parameter `species`. */
static inline SgSpecies sg_species(int32_t choice)
{
    const SgSpecies species[] = {SG_MUON, SG_ELECTRON, SG_PION, SG_KAON, SG_PROTON};
    return species[choice];
}

/* Where particles are born, relative to the beam spot. */
typedef struct {
    SgVec3 position;
    uint32_t collision;
    bool is_primary;
} SgOrigin;

/* Draws collision `row` from the beam spot. */
static inline SgOrigin sg_place_collision(SgCollisions *collisions, uint32_t row,
                                          const SgBeamSpotIn *beam_spot, SgRandom *random)
{
    collisions->x[row] = beam_spot->sigma_x[0] * sg_random_normal(random);
    collisions->y[row] = beam_spot->sigma_y[0] * sg_random_normal(random);
    collisions->z[row] = beam_spot->sigma_z[0] * sg_random_normal(random);
    if (beam_spot->slope_x && beam_spot->slope_y) {
        collisions->x[row] += beam_spot->slope_x[0] * collisions->z[row];
        collisions->y[row] += beam_spot->slope_y[0] * collisions->z[row];
    }
    return (SgOrigin){{collisions->x[row], collisions->y[row], collisions->z[row]}, row, true};
}

/* A momentum at any azimuth, and with a flat pseudorapidity. */
static inline SgVec3 sg_random_momentum(SgRandom *random, float pt, float eta_min, float eta_max)
{
    const float growth = sg_expf(sg_random_between(random, eta_min, eta_max));
    const SgSinCos phi = sg_random_azimuth(random);
    return sg_vec3(pt * phi.cos, pt * phi.sin, 0.5f * pt * (growth - 1.0f / growth));
}

/* Appends a particle of charge +1 or -1. A failure is left in call->status. */
static inline void sg_add_particle(SgCall *call, SgParticles *particles, SgOrigin origin,
                                   SgSpecies species, int32_t charge, SgVec3 momentum)
{
    const uint32_t row = particles->rows.count;
    if (call->status != SG_OK || !sg_resize(call, &particles->rows, (uint64_t)row + 1)) {
        return;
    }
    particles->pdg[row] = charge * species.pdg;
    particles->charge[row] = (int8_t)charge;
    particles->mass[row] = species.mass;
    particles->px[row] = momentum.x;
    particles->py[row] = momentum.y;
    particles->pz[row] = momentum.z;
    particles->vx[row] = origin.position.x;
    particles->vy[row] = origin.position.y;
    particles->vz[row] = origin.position.z;
    particles->is_primary[row] = origin.is_primary;
    particles->collision[row] = origin.collision;
}

#endif
