/* Finds vertices by fitting the tracks' z with a mixture: a flat background, and a peak per vertex.
 *
 * The extended log-likelihood is
 *   sum over tracks of ln(background + sum over vertices of size * density) - sum of sizes.
 * Each round starts a vertex at every seed that raises it more than the seeds around, and then
 * refits all vertices by expectation-maximisation. A few rounds serve any number of vertices. */
#ifndef PLUGINS_TRACKING_VERTICES_MIXTURE_H
#define PLUGINS_TRACKING_VERTICES_MIXTURE_H

#include "plugins/tracking/vertices/fit.h"
#include "plugins/tracking/vertices/revise.h"
#include "plugins/tracking/vertices/sections.h"

/* A seed's gain only falls as vertices are added, so one that failed is not tried again. */
SG_METHOD_INLINE void score_seeds(const Vertices *self, const Mixture *mixture)
{
    FOR_EACH_BY_WARP (seed, mixture->n_seeds) {
        const bool is_done =
            mixture->size[seed] > 0.0f || mixture->gain[seed] <= self->seed_gain_min;
        const float gain =
            is_done ? 0.0f
                    : likelihood_change(mixture, seed, mixture->seed_z[seed], self->seed_size);
        warp_wait();
        if (leads_warp()) {
            mixture->gain[seed] = gain;
        }
    }
    team_wait();
}

SG_METHOD_INLINE bool is_best_around(const Mixture *mixture, uint32_t seed, float distance)
{
    const float *z = mixture->seed_z;
    const float *gain = mixture->gain;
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

/* False if no seed is good enough. */
SG_METHOD_INLINE bool start_vertices(const Vertices *self, Mixture *mixture)
{
    const uint32_t n_before = mixture->n_active;
    score_seeds(self, mixture);
    FOR_EACH (seed, mixture->n_seeds) {
        if (mixture->gain[seed] > self->seed_gain_min &&
            is_best_around(mixture, seed, self->seed_distance)) {
            mixture->size[seed] = self->seed_size;
            mixture->vertex_z[seed] = mixture->seed_z[seed];
        }
    }
    list_active(mixture);
    return mixture->n_active > n_before;
}

/* Each track goes to its likeliest vertex, unless the background is as likely. `vertex_of`
 * may be the memory of `first_seed`. */
SG_METHOD_INLINE void assign_tracks(const Mixture *mixture, uint32_t *vertex_of)
{
    FOR_EACH (k, mixture->n_tracks) {
        uint32_t best = SG_NONE;
        float best_odds = 1.0f;
        FOR_REACHING (v, mixture, k, k) {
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
        vertex.z_error = 1.0f / sqrtf(mixture->weight[seed]);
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

/* Returns the mixture of the whole line. Unless there is room for its seeds, it lacks them. */
SG_METHOD_INLINE Mixture seed_mixture(const Vertices *self, EventTracks tracks, Work *work)
{
    Mixture mixture = lay_out_mixture(work, 0, work->n.tracks, 0, 0);
    describe_tracks(self, tracks, work, &mixture);
    choose_seeds(self, &mixture);
    work->n.seeds = mixture.n_seeds;
    if (mixture.n_seeds <= work->seed_stride) {
        place_seeds(&mixture);
        cut_line(self, work, &mixture);
    }
    return mixture;
}

SG_METHOD_INLINE void fit_section(const Vertices *self, Mixture *mixture)
{
    find_reaches(self, mixture);
    for (int32_t round = 0; round < self->rounds && start_vertices(self, mixture); round++) {
        refit_mixture(mixture, self->steps);
    }
    for (bool is_final = false;; is_final = true) {
        const bool has_close_pair = drop_weak_vertices(self, mixture);
        step_mixture(mixture, 1);
        if (is_final) {
            break;
        }
        explain_tracks(mixture);
        if (!(split_broad_vertices(self, mixture) || has_close_pair)) {
            break;
        }
        /* Vertices that share most of their tracks converge slowly. */
        refit_mixture(mixture, 3 * self->steps);
    }
}

SG_METHOD_INLINE void fit_sections(const Vertices *self, const Work *work)
{
    const uint32_t n_sections = sections_of(self, work);
    FOR_SECTIONS (section, n_sections) {
        Mixture mixture = section_of(work, section, n_sections);
        if (mixture.n_seeds > 0) {
            fit_section(self, &mixture);
        }
    }
}

/* Lets tracks and halos reach across the cuts, revises the vertices once more, and reports them. */
SG_METHOD_INLINE void join_sections(const Vertices *self, Work *work)
{
    if (work->n.seeds == 0) {
        return;
    }
    Mixture mixture = lay_out_mixture(work, 0, work->n.tracks, 0, work->n.seeds);
    if (sections_of(self, work) == 1) {
        mixture.n_active = mixture.active_before[mixture.n_seeds];
    } else {
        find_reaches(self, &mixture);
        list_active(&mixture);
        explain_tracks(&mixture);
        drop_weak_vertices(self, &mixture);
        step_mixture(&mixture, 1);
    }
    report_vertices(self, &mixture, work);
}

/* False if there is no room for the seeds. */
SG_METHOD_INLINE bool fit_mixture(const Vertices *self, EventTracks tracks, Work *work)
{
    Mixture mixture = seed_mixture(self, tracks, work);
    if (mixture.n_seeds == 0 || mixture.n_seeds > work->seed_stride) {
        return mixture.n_seeds == 0;
    }
    if (sections_of(self, work) == 1) {
        fit_section(self, &mixture);
        report_vertices(self, &mixture, work);
    } else {
        fit_sections(self, work);
        join_sections(self, work);
    }
    return true;
}

#endif
