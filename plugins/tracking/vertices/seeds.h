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
    float *contrast; /* its peak density over the background */
    float *novelty;  /* its peak density over that of the background and all vertices together */
    /* By seed. */
    uint32_t *first, *end;
    float *seed_z, *vertex_z;
    float *size;   /* the tracks expected of its vertex; 0 without one */
    float *gain;   /* in log-likelihood, if it got a vertex */
    float *weight; /* the inverse variance of its vertex */
    uint32_t *flags;
    /* The seeds that have a vertex, in rising order. */
    uint32_t *active;
} Mixture;

SG_METHOD_INLINE Mixture lay_out_mixture(const Work *work)
{
    Mixture mixture;
    mixture.n_tracks = work->n.tracks;
    mixture.n_seeds = 0;
    mixture.n_active = 0;
    mixture.z = work->z;
    mixture.sharpness = work->values[0];
    mixture.novelty = work->values[1];
    mixture.vertex_z = work->values[2];
    mixture.size = work->values[3];
    mixture.contrast = work->values[4];
    mixture.gain = work->values[5];
    mixture.seed_z = work->values[6];
    mixture.weight = work->values[7];
    mixture.first = work->indices[0];
    mixture.end = work->indices[1];
    mixture.active = work->indices[2];
    mixture.flags = work->vertex_of;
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
    FOR_EACH (k, mixture->n_tracks) {
        const uint32_t at = tracks.first + work->row[k];
        const float var_tip = sg_maxf(in->var_tip[at], least_variance) + variance_floor;
        const float tip_chi2 = sg_minf(vertexing_chi2(in->tip[at], var_tip, 0.0f), 1e4f);
        const float inflation = sg_maxf(tip_chi2 / self->tip_chi2_inflation, 1.0f);
        work->variance[k] = (work->variance[k] + variance_floor) * inflation;
        const float width2 = self->error_scale * self->error_scale * work->variance[k];
        const float excess = tip_chi2 / self->tip_chi2_background;
        const float background = in->n_hits[at] > 3 ? long_background : triplet_background;
        mixture->sharpness[k] = mixture_sharpness(width2);
        mixture->contrast[k] = mixture_peak(width2) / (background * (1.0f + excess * excess));
        mixture->novelty[k] = mixture->contrast[k];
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

SG_METHOD_INLINE void choose_seeds(const Vertices *self, Mixture *mixture)
{
    float *cell = mixture->gain;
    uint32_t *is_seed = mixture->flags;
    uint32_t *number = mixture->active;
    const float least_sharpness =
        mixture_sharpness(self->seed_z_error_max * self->seed_z_error_max);
    FOR_EACH (k, mixture->n_tracks) {
        cell[k] = floorf(mixture->z[k] / self->seed_cell);
    }
    team_wait();
    FOR_EACH (k, mixture->n_tracks) {
        is_seed[k] = mixture->sharpness[k] >= least_sharpness && is_best_in_cell(mixture, cell, k);
        number[k] = is_seed[k];
    }
    mixture->n_seeds = team_scan(number, mixture->n_tracks);
    FOR_EACH (k, mixture->n_tracks) {
        if (is_seed[k]) {
            mixture->seed_z[number[k]] = mixture->z[k];
        }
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
}

#endif
