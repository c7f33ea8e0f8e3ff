/* Finds vertices by fitting the tracks' z with a mixture: a flat background, and a peak per vertex.
 *
 * The extended log-likelihood is
 *   sum over tracks of ln(background + sum over vertices of size * density) - sum of sizes.
 * Each round starts a vertex at every seed that raises it more than the seeds around, and then
 * refits all vertices by expectation-maximisation. A few rounds serve any number of vertices. */
#ifndef PLUGINS_TRACKING_VERTICES_MIXTURE_H
#define PLUGINS_TRACKING_VERTICES_MIXTURE_H

#include "plugins/tracking/vertices/fit.h"
#include "plugins/tracking/vertices/seeds.h"

/* A vertex shrinks no further, so that it stays active and its terms stay normal numbers. */
#define LEAST_SIZE 1e-3f

/* What a vertex adds to the density at track k, in units of the track's peak. */
SG_METHOD_INLINE float density_at(const Mixture *mixture, ptrdiff_t k, float vertex_z, float size)
{
    return size * mixture_shape(mixture_falloff(mixture->z[k] - vertex_z, mixture->sharpness[k]));
}

/* The first active vertex whose range ends after track k. It is not before `from`. */
SG_METHOD_INLINE uint32_t first_reaching(const Mixture *mixture, uint32_t k, uint32_t from)
{
    if (from == mixture->n_active || mixture->end[mixture->active[from]] > k) {
        return from;
    }
    for (uint32_t left = mixture->n_active - from; left > 1; left -= left / 2) {
        from += mixture->end[mixture->active[from + left / 2]] <= k ? left / 2 : 0;
    }
    return from + 1;
}

#define FOR_REACHING(v, mixture, k, from)                                                          \
    for (uint32_t v = (from);                                                                      \
         v < (mixture)->n_active && (mixture)->first[(mixture)->active[v]] <= (k); v++)

SG_METHOD_INLINE float novelty_of(float contrast, float density)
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
        FOR_REACHING (v, mixture, k, first_reaching(mixture, k, 0)) {
            const uint32_t seed = mixture->active[v];
            density += density_at(mixture, k, mixture->vertex_z[seed], mixture->size[seed]);
        }
        mixture->novelty[k] = novelty_of(mixture->contrast[k], density);
    }
    team_wait();
}
#else
SG_METHOD_INLINE void explain_tracks(const Mixture *mixture)
{
    float *density = mixture->novelty;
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
        mixture->novelty[k] = novelty_of(mixture->contrast[k], density[k]);
    }
}
#endif

/* The maximisation step. It leaves each vertex's weight, its inverse variance, in `score`. */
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
            const float share = mixture->novelty[k] * (size * mixture_shape(falloff));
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
            mixture->score[seed] = weight;
        }
    }
    team_wait();
}

SG_METHOD_INLINE void refit_mixture(const Mixture *mixture, int32_t steps)
{
    explain_tracks(mixture);
    for (int32_t step = 0; step < steps; step++) {
        move_vertices(mixture);
        explain_tracks(mixture);
    }
}

/* How far the log-likelihood rises if a vertex is added, or with a negative size, taken away. */
SG_METHOD_INLINE float likelihood_change(const Mixture *mixture, uint32_t seed, float z, float size)
{
    SUM(logs);
    FOR_TERMS (k, mixture->first[seed], mixture->end[seed]) {
        const float ratio = 1.0f + mixture->novelty[k] * density_at(mixture, k, z, size);
        ADD_TERM(logs, k, sg_logf(sg_maxf(ratio, 1e-6f)));
    }
    return sum_total(&logs) - size;
}

/* New vertices leave ever less to explain, so a seed that has failed once is not tried again. */
SG_METHOD_INLINE void score_seeds(const Vertices *self, const Mixture *mixture)
{
    FOR_EACH_BY_WARP (seed, mixture->n_seeds) {
        const bool is_spent =
            mixture->size[seed] > 0.0f || mixture->score[seed] <= self->seed_gain_min;
        const float gain =
            is_spent ? 0.0f
                     : likelihood_change(mixture, seed, mixture->seed_z[seed], self->seed_size);
        warp_wait();
        if (leads_warp()) {
            mixture->score[seed] = gain;
        }
    }
    team_wait();
}

SG_METHOD_INLINE bool is_best_around(const Mixture *mixture, uint32_t seed, float distance)
{
    const float *z = mixture->seed_z;
    const float *gain = mixture->score;
    for (uint32_t other = seed; other-- > 0 && z[seed] - z[other] <= distance;) {
        if (gain[other] >= gain[seed]) {
            return false;
        }
    }
    for (uint32_t other = seed + 1; other < mixture->n_seeds && z[other] - z[seed] <= distance;
         other++) {
        if (gain[other] > gain[seed]) {
            return false;
        }
    }
    return true;
}

/* `flags` must say which seeds have a vertex. */
SG_METHOD_INLINE void list_active(Mixture *mixture)
{
    mixture->n_active = team_scan(mixture->flags, mixture->n_seeds);
    FOR_EACH (seed, mixture->n_seeds) {
        if (mixture->size[seed] > 0.0f) {
            mixture->active[mixture->flags[seed]] = seed;
        }
    }
    team_wait();
}

/* False if no seed is good enough. */
SG_METHOD_INLINE bool start_vertices(const Vertices *self, Mixture *mixture)
{
    const uint32_t n_before = mixture->n_active;
    score_seeds(self, mixture);
    FOR_EACH (seed, mixture->n_seeds) {
        if (mixture->score[seed] > self->seed_gain_min &&
            is_best_around(mixture, seed, self->seed_distance)) {
            mixture->size[seed] = self->seed_size;
            mixture->vertex_z[seed] = mixture->seed_z[seed];
        }
        mixture->flags[seed] = mixture->size[seed] > 0.0f;
    }
    list_active(mixture);
    return mixture->n_active > n_before;
}

/* Beside a large vertex, a few tracks from the decay of a heavy quark can pass for a collision. */
SG_METHOD_INLINE bool is_overshadowed(const Vertices *self, const Mixture *mixture, uint32_t v)
{
    const uint32_t seed = mixture->active[v];
    const float size = mixture->size[seed];
    bool found = false;
    FOR_REACHING (u, mixture, mixture->end[seed],
                  first_reaching(mixture, mixture->first[seed], 0)) {
        const uint32_t other = mixture->active[u];
        const bool is_larger = u < v ? mixture->size[other] >= size : mixture->size[other] > size;
        found |= is_larger &&
                 fabsf(mixture->vertex_z[other] - mixture->vertex_z[seed]) < self->separation_min;
    }
    return found;
}

SG_METHOD_INLINE void drop_weak_vertices(const Vertices *self, Mixture *mixture)
{
    FOR_EACH (v, mixture->n_active) {
        mixture->flags[v] = is_overshadowed(self, mixture, v);
    }
    team_wait();
    FOR_EACH_BY_WARP (v, mixture->n_active) {
        const uint32_t seed = mixture->active[v];
        const float support =
            -likelihood_change(mixture, seed, mixture->vertex_z[seed], -mixture->size[seed]);
        warp_wait();
        if (leads_warp() && (support < self->support_min || mixture->flags[v])) {
            mixture->size[seed] = 0.0f;
        }
    }
    team_wait();
    FOR_EACH (seed, mixture->n_seeds) {
        mixture->flags[seed] = mixture->size[seed] > 0.0f;
    }
    list_active(mixture);
}

/* Each track goes to its likeliest vertex, unless the background is as likely. */
SG_METHOD_INLINE void assign_tracks(const Mixture *mixture, uint32_t *vertex_of)
{
    uint32_t from = 0;
    FOR_EACH (k, mixture->n_tracks) {
        uint32_t best = SG_NONE;
        float best_odds = 1.0f;
        from = first_reaching(mixture, k, from);
        FOR_REACHING (v, mixture, k, from) {
            const uint32_t seed = mixture->active[v];
            const float odds = mixture->contrast[k] *
                               density_at(mixture, k, mixture->vertex_z[seed], mixture->size[seed]);
            best = odds > best_odds ? v : best;
            best_odds = sg_maxf(odds, best_odds);
        }
        vertex_of[k] = best;
    }
}

SG_METHOD_INLINE void report_vertices(const Vertices *self, const Mixture *mixture, Work *work)
{
    work->n.vertices = mixture->n_active;
    assign_tracks(mixture, work->vertex_of);
    find_ranges(work);
    FOR_EACH_BY_WARP (v, work->n.vertices) {
        const uint32_t seed = mixture->active[v];
        Vertex vertex = {0, 0, 0, 0, 0, work->vertices[v].first, work->vertices[v].end};
        vertex.z = mixture->vertex_z[seed];
        vertex.z_error = 1.0f / sqrtf(mixture->score[seed]);
        sum_up_vertex(work, v, INFINITY, &vertex);
        if (vertex.n_tracks < (uint32_t)self->tracks_min || vertex.z_error > self->z_error_max) {
            vertex.n_tracks = 0;
        }
        warp_wait();
        if (leads_warp()) {
            work->vertices[v] = vertex;
        }
    }
    team_wait();
}

SG_METHOD_INLINE void fit_mixture(const Vertices *self, EventTracks tracks, Work *work)
{
    Mixture mixture = lay_out_mixture(work);
    describe_tracks(self, tracks, work, &mixture);
    choose_seeds(self, &mixture);
    for (int32_t round = 0; round < self->rounds && start_vertices(self, &mixture); round++) {
        refit_mixture(&mixture, self->steps);
    }
    drop_weak_vertices(self, &mixture);
    explain_tracks(&mixture);
    move_vertices(&mixture);
    report_vertices(self, &mixture, work);
}

#endif
