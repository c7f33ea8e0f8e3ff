/* Events of `candidates`, for the tests of the plugins that take any particles. */
#ifndef TESTS_PLUGINS_ANALYSIS_PARTICLES_H
#define TESTS_PLUGINS_ANALYSIS_PARTICLES_H

#include "tests/support/property.h"

#include <sagitta/schemas/candidates.h>

typedef struct {
    float pt, eta, phi, mass;
} Particle;

static inline void add_particles(TestEvents *events, const Particle *particles, uint32_t count)
{
    SgCandidates view;
    test_events_next(events);
    test_events_add(events, "candidates", &SgCandidates_schema, count, 0, &view);
    for (uint32_t i = 0; i < count; i++) {
        view.pt[i] = particles[i].pt;
        view.eta[i] = particles[i].eta;
        view.phi[i] = particles[i].phi;
        view.mass[i] = particles[i].mass;
    }
}

/* Soft particles everywhere, a few far forward, and a spray across the seam at phi = pi. */
static inline void add_random_particles(TestEvents *events, uint32_t count)
{
    g_autofree Particle *particles = g_new(Particle, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        const bool in_spray = i % 3 == 0;
        const double eta_max = in_spray ? 0.3 : i % 25 == 1 ? 10 : 2.5;
        particles[i] = (Particle){
            (float)exp(g_test_rand_double_range(-2, in_spray ? 4 : 1)),
            (float)g_test_rand_double_range(-eta_max, eta_max),
            (float)(G_PI + g_test_rand_double_range(-1, 1) * (in_spray ? 0.3 : G_PI)),
            i % 4 ? 0.14f * (float)(i % 4) : -0.01f,
        };
    }
    add_particles(events, particles, count);
}

#endif
