/* Fits a track of a telescope, and writes it down. */
#ifndef PLUGINS_TRACKING_TELESCOPE_RESULT_H
#define PLUGINS_TRACKING_TELESCOPE_RESULT_H

#include "plugins/tracking/telescope/search.h"

/* The air between two hits, and the planes that the line between them crosses. */
SG_INLINE void add_passive(const Telescope *self, uint32_t from_hit, uint32_t to_hit, SgVec3 from,
                           SgFitNode *node)
{
    const SgVec3 chord = sg_vec3_step(node->hit.at, from, -1.0f);
    const float length = sg_vec3_length(chord);
    add_air(self, &node->passive, length);
    for (uint32_t k = plane_of_hit(self, from_hit) + 1; k < plane_of_hit(self, to_hit); k++) {
        const Plane *plane = &self->planes[k];
        const float depth = sg_vec3_dot(chord, plane->normal);
        const float share =
            sg_vec3_dot(sg_vec3_step(plane->centre, from, -1.0f), plane->normal) / depth;
        if (share > 0.0f && share < 1.0f && is_within(plane, sg_vec3_step(from, chord, share))) {
            sg_scatterers_add(&node->passive,
                              plane->material * sg_minf(length / fabsf(depth), 50.0f),
                              share * length);
        }
    }
}

typedef struct {
    SgTrackFit fit;
    SgPerigee perigee;
} Result;

/* Returns false if the fit fails, or if the hits are too few to test it. */
SG_OUT_OF_LINE bool fit_candidate(const Telescope *self, const Candidate *candidate,
                                  const uint32_t *hits, SgFitNode *nodes, Result *result)
{
    const SgFitModel *model = &self->fitter.model;
    for (uint32_t k = 0; k < candidate->n_hits; k++) {
        load_node(&self->fitter, hits[k], &nodes[k]);
        if (k > 0) {
            add_passive(self, hits[k - 1], hits[k], nodes[k - 1].hit.at, &nodes[k]);
        }
    }
    result->fit.start = candidate->start;
    const SgPerigee *p = &result->perigee;
    return sg_fit_track(model, &result->fit, nodes, candidate->n_hits, SG_FIT_RESIDUALS) &&
           result->fit.ndf > 0 &&
           sg_fit_perigee(model, result->fit, sg_vec3(0, 0, 0), &result->perigee) &&
           sg_is_finite((p->eta + p->phi + p->tip + p->zip) +
                        (p->var_phi + p->var_tip + p->var_qpt + p->var_cot + p->var_zip) +
                        (p->cov_phi_tip + p->cov_phi_qpt + p->cov_tip_qpt + p->cov_cot_zip));
}

/* The covariance of two pairs of parameters, along the axis that has these shares of left and up.
 */
SG_INLINE float projected(const SgDeviation *errors, int a, int b, float left, float up)
{
    const double l = (double)left, u = (double)up;
    return (float)(l * l * errors->cov[a][b] + u * u * errors->cov[a + 1][b + 1] +
                   l * u * (errors->cov[a][b + 1] + errors->cov[a + 1][b]));
}

SG_INLINE void store_state(const Telescope *self, uint32_t row, const SgTrackFit *fit)
{
    const SgTrackStates *out = &self->states;
    const SgTrajectory track = sg_fit_trajectory(&self->fitter.model, fit);
    const SgVec3 left = fit->start.left, up = fit->start.up;
    const SgDeviation *errors = &fit->deviation;
#define STORE_AXIS(x)                                                                              \
    out->x[row] = track.at.x;                                                                      \
    out->d##x[row] = track.ahead.x;                                                                \
    out->var_##x[row] = projected(errors, SG_T_LEFT, SG_T_LEFT, left.x, up.x);                     \
    out->var_d##x[row] = projected(errors, SG_T_LEFT_ANGLE, SG_T_LEFT_ANGLE, left.x, up.x);        \
    out->cov_##x##_d##x[row] = projected(errors, SG_T_LEFT, SG_T_LEFT_ANGLE, left.x, up.x)
    STORE_AXIS(x);
    STORE_AXIS(y);
    STORE_AXIS(z);
#undef STORE_AXIS
    out->qop[row] = track.qop;
    out->var_qop[row] = (float)errors->cov[SG_T_QOP][SG_T_QOP];
}

SG_OUT_OF_LINE void store_track(const Telescope *self, uint32_t row, uint32_t item,
                                const uint32_t *hits, uint32_t n_hits, const SgFitNode *nodes,
                                const Result *result)
{
    const SgTracks *out = &self->tracks;
    const float chi2 = result->fit.chi2 / (float)result->fit.ndf;
    out->n_hits[row] = n_hits;
    out->chi2[row] = chi2;
    out->quality[row] = chi2 < 5.0f ? SG_QUALITY_HIGH_PURITY : SG_QUALITY_LOOSE;
    store_perigee(out, row, &result->perigee);
    store_state(self, row, &result->fit);
    for (uint32_t k = 0; k < n_hits; k++) {
        out->hits[item + k] = self->residuals.hit[item + k] = hits[k];
        self->residuals.track[item + k] = row;
        self->residuals.layer[item + k] = layer_of_hit(&self->fitter, hits[k]);
        store_residual(&self->residuals, item + k, &nodes[k], true);
    }
}

#endif
