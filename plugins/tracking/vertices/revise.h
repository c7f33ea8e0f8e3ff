/* Revises the vertices of a fitted mixture: drops those that are no collision, and splits those
 * that are two. */
#ifndef PLUGINS_TRACKING_VERTICES_REVISE_H
#define PLUGINS_TRACKING_VERTICES_REVISE_H

#include "plugins/tracking/vertices/likelihood.h"

/* Whether a vertex close to a larger one is a collision of its own. A few tracks may be the decay
 * of a heavy quark, and two peaks within the width of their tracks may be one of another shape. */
SG_METHOD_INLINE bool is_resolved(const Vertices *self, const Mixture *mixture, uint32_t seed,
                                  uint32_t larger, float gap)
{
    const float track_variance = (mixture->size[seed] + mixture->size[larger]) /
                                 (mixture->weight[seed] + mixture->weight[larger]);
    return mixture->size[seed] >= self->resolved_size_min &&
           gap * gap >= self->resolved_widths_min * self->resolved_widths_min * track_variance;
}

typedef enum { ALONE, RESOLVED, UNRESOLVED } Proximity;

/* Whether a vertex has larger ones within separation_min, and is resolved from them. */
SG_METHOD_INLINE uint32_t proximity_of(const Vertices *self, const Mixture *mixture, uint32_t v)
{
    const uint32_t seed = mixture->active[v];
    const float size = mixture->size[seed];
    uint32_t proximity = ALONE;
    FOR_REACHING (u, mixture, mixture->first[seed], mixture->end[seed]) {
        const uint32_t other = mixture->active[u];
        const bool is_larger = u < v ? mixture->size[other] >= size : mixture->size[other] > size;
        const float gap = fabsf(mixture->vertex_z[other] - mixture->vertex_z[seed]);
        if (is_larger && gap < self->separation_min) {
            proximity = sg_maxu(
                proximity, is_resolved(self, mixture, seed, other, gap) ? RESOLVED : UNRESOLVED);
        }
    }
    return proximity;
}

/* The tracks of a very large collision, such as one of heavy ions, include hundreds of fake and
 * misplaced ones, which thin out slowly with the distance. This adds them to the background, so
 * that their clumps find no support. The next expectation step undoes it. */
SG_METHOD_INLINE void add_halos(const Vertices *self, const Mixture *mixture)
{
    const float core = 0.4f; /* cm; keeps the density finite at the vertex */
    bool has_halo = false;
    FOR_EACH (v, mixture->n_active) {
        has_halo |= mixture->size[mixture->active[v]] > self->halo_size_min;
    }
    if (!team_any(has_halo)) {
        return;
    }
    /* The seeds of those vertices, ended by SG_NONE unless all are among them. */
    uint32_t *large = (uint32_t *)mixture->gain;
    FOR_EACH_BY_WARP (once, 1) {
        uint32_t count = 0;
        FOR_EACH_IN_WARP (v, mixture->n_active) {
            const bool is_large =
                v < mixture->n_active && mixture->size[mixture->active[v]] > self->halo_size_min;
            const uint32_t place = warp_append(&count, is_large);
            if (is_large) {
                large[place] = mixture->active[v];
            }
        }
        if (leads_warp() && count < mixture->n_active) {
            large[count] = SG_NONE;
        }
    }
    team_wait();
    FOR_EACH (k, mixture->n_tracks) {
        float halo = 0.0f;
        for (uint32_t v = 0; v < mixture->n_active && large[v] != SG_NONE; v++) {
            const float excess = mixture->size[large[v]] - self->halo_size_min;
            halo += excess / (fabsf(mixture->z[k] - mixture->vertex_z[large[v]]) + core);
        }
        const float peak = mixture_peak(mixture->sharpness[k]);
        mixture->inverse_density[k] =
            inverse_density_of(mixture->inverse_density[k], self->halo_share * halo / peak);
    }
    team_wait();
}

/* True if two vertices remain that are closer than separation_min. */
SG_METHOD_INLINE bool drop_weak_vertices(const Vertices *self, Mixture *mixture)
{
    bool has_close_pair = false;
    FOR_EACH (v, mixture->n_active) {
        mixture->flags[v] = proximity_of(self, mixture, v);
        has_close_pair |= mixture->flags[v] == RESOLVED;
    }
    has_close_pair = team_any(has_close_pair);
    add_halos(self, mixture);
    FOR_EACH_BY_WARP (v, mixture->n_active) {
        const uint32_t seed = mixture->active[v];
        const float support =
            -likelihood_change(mixture, seed, mixture->vertex_z[seed], -mixture->size[seed]);
        warp_wait();
        if (leads_warp() && (support < self->support_min || mixture->flags[v] == UNRESOLVED)) {
            mixture->size[seed] = 0.0f;
        }
    }
    list_active(mixture);
    return has_close_pair;
}

/* The tracks' weighted root mean square about a vertex, if it is too large for one collision; else
 * 0. For one collision each track adds 1 +- 1.25 to the sum of squares, if its error is right. */
SG_METHOD_INLINE float excessive_spread(const Mixture *mixture, uint32_t seed)
{
    const float z = mixture->vertex_z[seed];
    const float size = mixture->size[seed];
    SUM(squares);
    FOR_TERMS (k, mixture->first[seed], mixture->end[seed]) {
        const float gap = mixture->z[k] - z;
        const float falloff = mixture_falloff(gap, mixture->sharpness[k]);
        const float share = mixture->inverse_density[k] * (size * mixture_shape(falloff));
        ADD_TERM(squares, k, mixture_weight(share, falloff, mixture->sharpness[k]) * (gap * gap));
    }
    const float total = sum_total(&squares);
    return total > 1.1f * size + 3.0f * sqrtf(size) ? sqrtf(total / mixture->weight[seed]) : 0.0f;
}

/* A seed that has no vertex yet and lies next to this vertex's seed, or SG_NONE. */
SG_METHOD_INLINE uint32_t free_seed_beside(const Vertices *self, const Mixture *mixture,
                                           uint32_t seed)
{
    for (uint32_t other = seed - (seed > 0); other <= seed + 1 && other < mixture->n_seeds;
         other++) {
        if (mixture->size[other] == 0.0f &&
            fabsf(mixture->seed_z[other] - mixture->vertex_z[seed]) <= self->seed_distance) {
            return other;
        }
    }
    return SG_NONE;
}

/* A vertex that has settled between two large collisions stays there, since a new one starts small
 * and grows too slowly. This divides such vertices in halves. False if there is none. */
SG_METHOD_INLINE bool split_broad_vertices(const Vertices *self, Mixture *mixture)
{
    float *spread = mixture->gain;
    uint32_t *claimed_by = mixture->flags;
    FOR_EACH (seed, mixture->n_seeds) {
        claimed_by[seed] = SG_NONE;
    }
    team_wait();
    bool found = false;
    FOR_EACH_BY_WARP (v, mixture->n_active) {
        const uint32_t seed = mixture->active[v];
        const float rms = mixture->size[seed] >= 2.0f * self->resolved_size_min
                              ? excessive_spread(mixture, seed)
                              : 0.0f;
        const uint32_t other = rms > 0.0f ? free_seed_beside(self, mixture, seed) : SG_NONE;
        if (leads_warp() && other != SG_NONE) {
            spread[seed] = rms;
            sg_atomic_min(&claimed_by[other], seed);
            found = true;
        }
    }
    if (!team_any(found)) {
        return false;
    }
    FOR_EACH (other, mixture->n_seeds) {
        const uint32_t seed = claimed_by[other];
        if (seed != SG_NONE) {
            const float step = other > seed ? spread[seed] : -spread[seed];
            mixture->vertex_z[other] = mixture->vertex_z[seed] + step;
            mixture->vertex_z[seed] -= step;
            mixture->size[seed] *= 0.5f;
            mixture->size[other] = mixture->size[seed];
        }
    }
    list_active(mixture);
    return true;
}

#endif
