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

/* The mixture of these ranges of tracks and seeds. Its indices count from their starts. */
SG_METHOD_INLINE Mixture lay_out_mixture(const Work *work, uint32_t first_track, uint32_t end_track,
                                         uint32_t first_seed, uint32_t end_seed)
{
    uint32_t *by_seed = work->indices[0] + first_seed;
    const size_t stride = work->seed_stride;
    Mixture mixture;
    mixture.n_tracks = end_track - first_track;
    mixture.n_seeds = end_seed - first_seed;
    mixture.n_active = 0;
    mixture.z = work->z + first_track;
    mixture.sharpness = work->values[0] + first_track;
    mixture.contrast = work->values[1] + first_track;
    mixture.inverse_density = work->values[2] + first_track;
    mixture.first_seed = work->vertex_of + first_track;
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

/* Of the tracks within reach, a share are from decays or are badly measured. Leaves their density
 * at each track in `contrast`. */
SG_METHOD_INLINE void count_strays(const Vertices *self, const Mixture *mixture)
{
    const float per_track = self->stray_share / (2.0f * self->reach);
    FOR_EACH (k, mixture->n_tracks) {
        const float z = mixture->z[k];
        const uint32_t around = count_below(mixture->z, mixture->n_tracks, z + self->reach) -
                                count_below(mixture->z, mixture->n_tracks, z - self->reach);
        mixture->contrast[k] = per_track * (float)around;
    }
}

/* A track that misses the beam line in the transverse plane probably misses its vertex in z too, so
 * it gets a wider distribution and more background. The beam's width adds to both its errors. */
SG_METHOD_INLINE void describe_each_track(const Vertices *self, EventTracks tracks,
                                          const Work *work, const Mixture *mixture,
                                          bool uses_headings)
{
    const uint32_t *n_hits = tracks.columns->n_hits + tracks.first;
    const BeamLine line = work->line;
    ErrorModel errors = error_model(self);
    const float scale = errors.scale;
    errors.scale = 1.0f;
    const float widening = self->widening;
    const float long_background = self->background;
    const float triplet_background = self->triplet_background;
    FOR_EACH_IN_LANES (k, mixture->n_tracks) {
        const VertexTrack track = read_track(tracks, work->row[k], errors);
        const Heading heading = track.heading;
        const float tip =
            uses_headings ? tip_at_line(line, heading, track.tip, mixture->z[k]) : track.tip;
        const float variance =
            uses_headings ? track.var_zip + heading.cot * heading.cot * widening : track.var_zip;
        const float tip_chi2 = sg_minf(vertexing_chi2(tip, track.var_tip + widening, 0.0f), 1e4f);
        work->variance[k] = variance * sg_maxf(tip_chi2 / self->tip_chi2_inflation, 1.0f);
        const float excess = tip_chi2 / self->tip_chi2_background;
        const float usual = n_hits[work->row[k]] > 3 ? long_background : triplet_background;
        const float background = work->is_simple ? usual : sg_maxf(usual, mixture->contrast[k]);
        mixture->sharpness[k] = mixture_sharpness(scale * work->variance[k]);
        mixture->contrast[k] =
            mixture_peak(mixture->sharpness[k]) / (background * (1.0f + excess * excess));
    }
}

/* The loop is compiled twice, since a thin beam on the axis needs no sines and cosines. */
SG_METHOD_INLINE void describe_tracks(const Vertices *self, EventTracks tracks, const Work *work,
                                      const Mixture *mixture)
{
    if (!work->is_simple) {
        count_strays(self, mixture);
    }
    if (!work->is_simple && tracks.has_headings &&
        (self->widening > 0.0f || !is_z_axis(work->line))) {
        describe_each_track(self, tracks, work, mixture, true);
    } else {
        describe_each_track(self, tracks, work, mixture, false);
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

SG_METHOD_INLINE void place_seeds(const Mixture *mixture)
{
    const uint32_t *before = mixture->first_seed;
    FOR_EACH (k, mixture->n_tracks) {
        if ((k + 1 < mixture->n_tracks ? before[k + 1] : mixture->n_seeds) > before[k]) {
            mixture->seed_z[before[k]] = mixture->z[k];
            mixture->size[before[k]] = 0.0f;
            mixture->gain[before[k]] = INFINITY;
        }
    }
    team_wait();
}

/* Gives each seed its range of tracks, and each track its first seed and no vertex around it. */
SG_METHOD_INLINE void find_reaches(const Vertices *self, const Mixture *mixture)
{
    FOR_EACH_IN_LANES (k, mixture->n_tracks) {
        mixture->inverse_density[k] = mixture->contrast[k];
    }
    FOR_EACH (seed, mixture->n_seeds) {
        const float z = mixture->seed_z[seed];
        mixture->first[seed] = count_below(mixture->z, mixture->n_tracks, z - self->reach);
        mixture->end[seed] = count_below(mixture->z, mixture->n_tracks, z + self->reach);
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
