/* The state of a mixture fit, and how it starts: each track's distribution, and the seeds. */
#ifndef PLUGINS_TRACKING_VERTICES_SEEDS_H
#define PLUGINS_TRACKING_VERTICES_SEEDS_H

#include "plugins/tracking/vertices/select.h"

/* A seed is a place where a vertex may start. A vertex keeps its seed's index and range of tracks
 * as it moves, so both ends of the ranges rise with the index. */
typedef struct {
    uint32_t n_tracks, n_seeds, n_active;
    /* By track. */
    const float *z;
    float *sharpness;
    float *contrast;        /* its peak density over the background */
    float *inverse_density; /* its peak density over that of the background and all vertices
                               together */
    uint32_t *first_seed;   /* the first whose range ends after it */
    /* By seed. */
    uint32_t *first, *end;
    float *seed_z, *vertex_z;
    float *size;   /* the tracks expected of its vertex; 0 without one */
    float *gain;   /* in log-likelihood, if it got a vertex */
    float *weight; /* the inverse variance of its vertex */
    uint32_t *flags;
    /* The seeds that have a vertex, in rising order; and how many of them are before each seed. */
    uint32_t *active, *active_before;
} Mixture;

SG_METHOD_INLINE Mixture lay_out_mixture(const Work *work)
{
    uint32_t *by_seed = work->indices[0];
    const size_t stride = work->seed_stride;
    Mixture mixture;
    mixture.n_tracks = work->n.tracks;
    mixture.n_seeds = 0;
    mixture.n_active = 0;
    mixture.z = work->z;
    mixture.sharpness = work->values[0];
    mixture.contrast = work->values[1];
    mixture.inverse_density = work->values[2];
    mixture.first_seed = work->vertex_of;
    mixture.first = by_seed;
    mixture.end = by_seed + stride;
    mixture.flags = by_seed + 2 * stride;
    mixture.seed_z = (float *)by_seed + 3 * stride;
    mixture.vertex_z = (float *)by_seed + 4 * stride;
    mixture.size = (float *)by_seed + 5 * stride;
    mixture.gain = (float *)by_seed + 6 * stride;
    mixture.weight = (float *)by_seed + 7 * stride;
    mixture.active = by_seed + 8 * stride;
    mixture.active_before = by_seed + 9 * stride;
    return mixture;
}

/* A track that misses the beam line in the transverse plane probably misses its vertex in z too, so
 * it gets a wider distribution and more background. */
SG_METHOD_INLINE void describe_tracks(const Vertices *self, EventTracks tracks, const Work *work,
                                      const Mixture *mixture)
{
    const SgTracksIn *in = tracks.columns;
    const float least_variance = self->z_error_min * self->z_error_min;
    const float variance_floor = self->error_floor * self->error_floor;
    const float long_background = self->background;
    const float triplet_background = self->triplet_background;
    FOR_EACH_IN_LANES (k, mixture->n_tracks) {
        const size_t at = tracks.first + work->row[k];
        const float var_tip = sg_maxf(in->var_tip[at], least_variance) + variance_floor;
        const float tip_chi2 = sg_minf(vertexing_chi2(in->tip[at], var_tip, 0.0f), 1e4f);
        const float inflation = sg_maxf(tip_chi2 / self->tip_chi2_inflation, 1.0f);
        work->variance[k] = (work->variance[k] + variance_floor) * inflation;
        const float width2 = self->error_scale * self->error_scale * work->variance[k];
        const float excess = tip_chi2 / self->tip_chi2_background;
        const float background = in->n_hits[at] > 3 ? long_background : triplet_background;
        mixture->sharpness[k] = mixture_sharpness(width2);
        mixture->contrast[k] =
            mixture_peak(mixture->sharpness[k]) / (background * (1.0f + excess * excess));
    }
}

SG_METHOD_INLINE bool is_best_in_cell(const Mixture *mixture, const float *cell, uint32_t k)
{
    const float *sharpness = mixture->sharpness;
    for (uint32_t other = k; other-- > 0 && cell[other] == cell[k];) {
        if (sharpness[other] >= sharpness[k]) {
            return false;
        }
    }
    for (uint32_t other = k + 1; other < mixture->n_tracks && cell[other] == cell[k]; other++) {
        if (sharpness[other] > sharpness[k]) {
            return false;
        }
    }
    return true;
}

/* Counts the seeds, and leaves in `first_seed` how many come before each track. */
SG_METHOD_INLINE void choose_seeds(const Vertices *self, Mixture *mixture)
{
    float *cell = mixture->inverse_density;
    const float least_sharpness =
        mixture_sharpness(self->seed_z_error_max * self->seed_z_error_max);
    FOR_EACH_IN_LANES (k, mixture->n_tracks) {
        cell[k] = floorf(mixture->z[k] / self->seed_cell);
    }
    team_wait();
    FOR_EACH (k, mixture->n_tracks) {
        mixture->first_seed[k] =
            mixture->sharpness[k] >= least_sharpness && is_best_in_cell(mixture, cell, k);
    }
    mixture->n_seeds = team_scan(mixture->first_seed, mixture->n_tracks);
}

/* Gives each seed its place and its range of tracks, and each track its first seed. */
SG_METHOD_INLINE void place_seeds(const Vertices *self, const Mixture *mixture)
{
    const uint32_t *before = mixture->first_seed;
    FOR_EACH (k, mixture->n_tracks) {
        if ((k + 1 < mixture->n_tracks ? before[k + 1] : mixture->n_seeds) > before[k]) {
            mixture->seed_z[before[k]] = mixture->z[k];
        }
        mixture->inverse_density[k] = mixture->contrast[k];
    }
    team_wait();
    FOR_EACH (seed, mixture->n_seeds) {
        const float z = mixture->seed_z[seed];
        mixture->first[seed] = count_below(mixture->z, mixture->n_tracks, z - self->reach);
        mixture->end[seed] = count_below(mixture->z, mixture->n_tracks, z + self->reach);
        mixture->size[seed] = 0.0f;
        mixture->gain[seed] = INFINITY;
    }
    team_wait();
    FOR_EACH (seed, mixture->n_seeds + 1) {
        const uint32_t end = seed < mixture->n_seeds ? mixture->end[seed] : mixture->n_tracks;
        for (uint32_t k = seed > 0 ? mixture->end[seed - 1] : 0; k < end; k++) {
            mixture->first_seed[k] = seed;
        }
    }
    team_wait();
}

#endif
