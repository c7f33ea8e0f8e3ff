/* Counts the hits and layers of each particle. */
#ifndef PLUGINS_SIMULATION_LIB_PARTICLE_HITS_H
#define PLUGINS_SIMULATION_LIB_PARTICLE_HITS_H

#include <sagitta/plugin.h>
#include <sagitta/schemas/truth.h>

#include <stdlib.h>

/* One hit, as a key that sorts by particle and then by layer. */
static inline uint64_t sg_particle_and_layer(uint32_t particle, uint32_t layer)
{
    return (uint64_t)particle << 32 | layer;
}

static inline int sg_compare_uint64(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Sorts those keys, and fills `seen` if that is bound. */
static inline SgStatus sg_count_particle_hits(SgCall *call, SgParticleHits *seen,
                                              uint32_t n_particles, uint64_t *crossed,
                                              uint32_t n_crossed)
{
    if (!sg_is_bound(seen->rows) || !sg_resize(call, &seen->rows, n_particles)) {
        return call->status;
    }
    for (uint32_t particle = 0; particle < n_particles; particle++) {
        seen->n_hits[particle] = seen->n_layers[particle] = 0;
    }
    qsort(crossed, n_crossed, sizeof *crossed, sg_compare_uint64);
    for (uint32_t i = 0; i < n_crossed; i++) {
        seen->n_hits[crossed[i] >> 32]++;
        seen->n_layers[crossed[i] >> 32] += i == 0 || crossed[i] != crossed[i - 1];
    }
    return SG_OK;
}

#endif
