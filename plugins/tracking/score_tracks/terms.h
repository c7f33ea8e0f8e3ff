/* The terms of one candidate, and their weighted sum. On the GPU, rows count through the batch. */
#ifndef PLUGINS_TRACKING_SCORE_TRACKS_TERMS_H
#define PLUGINS_TRACKING_SCORE_TRACKS_TERMS_H

#include "kernels/physics/fit/track_quality.h"
#include "plugins/tracking/score_tracks/score_tracks.h"

/* Anchors are long, well-fitted tracks from the beam line: they mark where collisions were. They
 * are counted in bins of z, and `anchors_below`[b] is the number in the bins before b. */
#define N_BINS 4096u

SG_INLINE bool is_anchor(const ScoreTracks *self, size_t row)
{
    const SgTracksIn *all = &self->candidates;
    return (all->n_hits[row] > 3) & (all->chi2[row] < self->anchor_chi2_max) &
           (fabsf(all->tip[row]) < self->anchor_tip_max);
}

SG_INLINE int32_t bin_of(const ScoreTracks *self, float z)
{
    return (int32_t)sg_clampf(z * self->bins_per_cm + 0.5f * N_BINS, 0.0f, N_BINS - 1.0f);
}

/* What follows from a candidate's fit, before its hits are looked at. */
typedef struct {
    float x, y, z;               /* its direction at the beam; bending hardly changes a length */
    int32_t first_bin, last_bin; /* where its neighbours are */
} Course;

SG_INLINE Course course_of(const ScoreTracks *self, size_t row)
{
    const SgTracksIn *all = &self->candidates;
    const SgSinCos azimuth = sg_sincosf(all->phi[row]);
    const float variance = sg_clampf(all->var_zip[row], 0.0f, 1e20f);
    const float reach = self->near_sigmas * sqrtf(variance + self->near_error * self->near_error);
    const Course course = {azimuth.cos, azimuth.sin, sg_cot_of_eta(all->eta[row]),
                           bin_of(self, all->zip[row] - reach),
                           bin_of(self, all->zip[row] + reach)};
    return course;
}

/* What its hits and the other candidates say about it. */
typedef struct {
    float lengths, long_clusters, wide_clusters, layer_weight;
    int32_t anchors; /* itself included */
} Evidence;

/* The event's part of the columns that are reached through indices. */
typedef struct {
    const uint32_t *track_hits, *modules;
    const int16_t *widths, *lengths;
    const uint32_t *anchors_below;
} Event;

/* Before any hit. */
SG_INLINE Evidence first_evidence(Event event, int32_t first_bin, int32_t last_bin)
{
    const Evidence evidence = {
        0.0f, 0.0f, 0.0f, 0.0f,
        (int32_t)(event.anchors_below[last_bin + 1] - event.anchors_below[first_bin])};
    return evidence;
}

SG_INLINE Evidence with_hit(const ScoreTracks *self, Evidence evidence, Course course,
                            uint32_t n_hits, Sensor sensor, int32_t length, int32_t width)
{
    const float expected =
        sg_pixels_crossed(&sensor.axes, course.x, course.y, course.z) + self->length_offset;
    const float excess = sg_excess_length(length, expected, self->mismatch_limit);
    evidence.lengths += excess * excess;
    evidence.long_clusters += 0.5f * (excess + fabsf(excess)) * excess;
    evidence.wide_clusters += sg_excess_width(width, self->length_limit);
    evidence.layer_weight +=
        n_hits > 3 ? sensor.layer_weights[LONGER] : sensor.layer_weights[TRIPLET];
    return evidence;
}

SG_INLINE float occupancy_term(uint32_t n_hits)
{
    return sg_bounded_log(1e-4f * (float)n_hits);
}

SG_INLINE Terms terms_of(const ScoreTracks *self, size_t row, Evidence evidence,
                         int32_t layers_crossed, float occupancy)
{
    const SgTracksIn *all = &self->candidates;
    Terms terms;
    terms.constant = 1.0f;
    terms.extra_hits = (float)(int32_t)all->n_hits[row] - 3.0f;
    terms.chi2 = sg_bounded_log(1.0f + all->chi2[row]);
    terms.tip = sg_tip_term(all->tip[row], all->var_tip[row]);
    terms.tip_error = sg_bounded_log(1e4f * all->var_tip[row]);
    const float log_pt = sg_logf(sg_clampf(all->pt[row], 1e-3f, 100.0f));
    terms.pt = sg_minf(log_pt, 2.3025851f /* ln 10 */);
    terms.high_pt = sg_maxf(log_pt - 0.6931472f /* ln 2 */, 0.0f);
    terms.eta = sg_minf(all->eta[row] * all->eta[row], 9.0f);
    terms.occupancy = occupancy;
    terms.neighbours = sg_logf((float)(evidence.anchors - is_anchor(self, row)) + 0.5f);
    terms.lengths = evidence.lengths;
    terms.long_clusters = evidence.long_clusters;
    terms.wide_clusters = evidence.wide_clusters;
    terms.holes = sg_maxf((float)(layers_crossed - (int32_t)all->n_hits[row]), 0.0f);
    return terms;
}

SG_INLINE float score_of(const ScoreTracks *self, Terms terms, float layer_weight)
{
    float as_triplet = layer_weight;
    float as_longer = layer_weight;
#define ADD_TERM(name, ...)                                                                        \
    as_triplet += self->weights[TRIPLET].name * terms.name;                                        \
    as_longer += self->weights[LONGER].name * terms.name;
    FOR_TERMS(ADD_TERM, )
#undef ADD_TERM
    return terms.extra_hits > 0.0f ? as_longer : as_triplet;
}

SG_INLINE void store_terms(const TermColumns *columns, size_t row, Terms terms)
{
#define STORE_TERM(name, ...) columns->name[row] = terms.name;
    FOR_TERMS(STORE_TERM, )
#undef STORE_TERM
}

#endif
