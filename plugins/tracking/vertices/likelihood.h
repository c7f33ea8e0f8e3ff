/* The mixture's likelihood, and the steps of expectation-maximisation that raise it. */
#ifndef PLUGINS_TRACKING_VERTICES_LIKELIHOOD_H
#define PLUGINS_TRACKING_VERTICES_LIKELIHOOD_H

#include "plugins/tracking/vertices/seeds.h"

/* A vertex shrinks no further, so that it stays active and its terms stay normal numbers. */
#define LEAST_SIZE 1e-3f

/* What a vertex adds to the density at track k, in units of the track's peak. */
SG_METHOD_INLINE float density_at(const Mixture *mixture, ptrdiff_t k, float vertex_z, float size)
{
    return size * mixture_shape(mixture_falloff(mixture->z[k] - vertex_z, mixture->sharpness[k]));
}

/* The active vertices whose ranges end after track `low` and begin no later than track `high`. */
#define FOR_REACHING(v, mixture, low, high)                                                        \
    for (uint32_t v = (mixture)->active_before[(mixture)->first_seed[low]];                        \
         v < (mixture)->n_active && (mixture)->first[(mixture)->active[v]] <= (high); v++)

SG_METHOD_INLINE float inverse_density_of(float contrast, float density)
{
    return contrast / (1.0f + contrast * density);
}

/* The expectation step. Each track adds up its vertices in rising order: on a GPU in a thread of
 * its own, on a CPU side by side with its neighbours. */
#ifdef __cplusplus
SG_METHOD_INLINE void explain_tracks(const Mixture *mixture)
{
    FOR_EACH (k, mixture->n_tracks) {
        float density = 0.0f;
        FOR_REACHING (v, mixture, k, k) {
            const uint32_t seed = mixture->active[v];
            density += density_at(mixture, k, mixture->vertex_z[seed], mixture->size[seed]);
        }
        mixture->inverse_density[k] = inverse_density_of(mixture->contrast[k], density);
    }
    team_wait();
}
#else
SG_METHOD_INLINE void explain_tracks(const Mixture *mixture)
{
    float *density = mixture->inverse_density;
    FOR_TERMS (k, 0, mixture->n_tracks) {
        density[k] = 0.0f;
    }
    FOR_EACH (v, mixture->n_active) {
        const uint32_t seed = mixture->active[v];
        const float z = mixture->vertex_z[seed];
        const float size = mixture->size[seed];
        FOR_TERMS (k, mixture->first[seed], mixture->end[seed]) {
            density[k] += only_if(IS_TERM(k), density_at(mixture, k, z, size));
        }
    }
    FOR_TERMS (k, 0, mixture->n_tracks) {
        mixture->inverse_density[k] = inverse_density_of(mixture->contrast[k], density[k]);
    }
}
#endif

/* The maximisation step. */
SG_METHOD_INLINE void move_vertices(const Mixture *mixture)
{
    FOR_EACH_BY_WARP (v, mixture->n_active) {
        const uint32_t seed = mixture->active[v];
        const float z = mixture->vertex_z[seed];
        const float size = mixture->size[seed];
        SUM(shares);
        SUM(weights);
        SUM(offsets);
        FOR_TERMS (k, mixture->first[seed], mixture->end[seed]) {
            const float gap = mixture->z[k] - z;
            const float falloff = mixture_falloff(gap, mixture->sharpness[k]);
            const float share = mixture->inverse_density[k] * (size * mixture_shape(falloff));
            const float weight = mixture_weight(share, falloff, mixture->sharpness[k]);
            ADD_TERM(shares, k, share);
            ADD_TERM(weights, k, weight);
            ADD_TERM(offsets, k, weight * gap);
        }
        const float new_size = sg_maxf(sum_total(&shares), LEAST_SIZE);
        const float weight = sg_maxf(sum_total(&weights), 1.0f / VERTEXING_VARIANCE_LIMIT);
        const float new_z = z + sum_total(&offsets) / weight;
        warp_wait();
        if (leads_warp()) {
            mixture->size[seed] = new_size;
            mixture->vertex_z[seed] = new_z;
            mixture->weight[seed] = weight;
        }
    }
    team_wait();
}

/* After vertices have come, gone or moved. */
SG_METHOD_INLINE void step_mixture(const Mixture *mixture, int32_t steps)
{
    for (int32_t step = 0; step < steps; step++) {
        explain_tracks(mixture);
        move_vertices(mixture);
    }
}

/* The same, and leaves the densities up to date. */
SG_METHOD_INLINE void refit_mixture(const Mixture *mixture, int32_t steps)
{
    step_mixture(mixture, steps);
    explain_tracks(mixture);
}

/* How far the log-likelihood rises if a vertex is added, or with a negative size, taken away. */
SG_METHOD_INLINE float likelihood_change(const Mixture *mixture, uint32_t seed, float z, float size)
{
    SUM(logs);
    FOR_TERMS (k, mixture->first[seed], mixture->end[seed]) {
        const float ratio = 1.0f + mixture->inverse_density[k] * density_at(mixture, k, z, size);
        ADD_TERM(logs, k, mixture_log(sg_maxf(ratio, 1e-6f)));
    }
    return sum_total(&logs) - size;
}

/* Lists the seeds that have a vertex. Waits on both sides. They are few, so one warp does it. */
SG_METHOD_INLINE void list_active(Mixture *mixture)
{
    team_wait();
    FOR_EACH_BY_WARP (once, 1) {
        uint32_t count = 0;
        FOR_EACH_IN_WARP (seed, mixture->n_seeds + 1) {
            const bool is_active = seed < mixture->n_seeds && mixture->size[seed] > 0.0f;
            const uint32_t place = warp_append(&count, is_active);
            if (seed <= mixture->n_seeds) {
                mixture->active_before[seed] = place;
            }
            if (is_active) {
                mixture->active[place] = seed;
            }
        }
    }
    team_wait();
    mixture->n_active = mixture->active_before[mixture->n_seeds];
}

#endif
