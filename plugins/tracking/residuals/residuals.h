/* How far each hit is from the track that is fitted without it. */
#ifndef PLUGINS_TRACKING_RESIDUALS_RESIDUALS_H
#define PLUGINS_TRACKING_RESIDUALS_RESIDUALS_H

#include "plugins/tracking/lib/track_fitter.h"

#include <sagitta/schemas/residuals.h>

typedef struct {
    TrackFitter fitter;
    SgTracksIn tracks;
    SgResiduals residuals;
} Residuals;

/* Writes the rows of one track. */
SG_METHOD_INLINE void find_residuals(const Residuals *self, uint32_t event, uint32_t track,
                                     SgFitNode *nodes)
{
    const SgResiduals *out = &self->residuals;
    const HitList hits = hits_of(&self->fitter, &self->tracks, event, track);
    SgTrackFit fit;
    const bool is_fitted = fit_again(&self->fitter, &self->tracks, track, hits, nodes, true, &fit);
    for (uint32_t k = 0; k < hits.count; k++) {
        const uint32_t row = event_start(out->rows, event) + self->tracks.first_item[track] + k;
        const SgFitNode *node = &nodes[k];
        const SgUnbiased *r = &node->residual;
        const bool is_known =
            is_fitted && sg_is_finite((r->value[0] + r->value[1]) + (r->var[0] + r->var[1]));
        out->track[row] = track - event_start(self->tracks.rows, event);
        out->hit[row] = hits.rows[k];
        out->layer[row] = layer_of_hit(&self->fitter, hits.first + hits.rows[k]);
        out->measured[row] =
            is_known ? (uint8_t)(sg_node_measures(node, 0) | sg_node_measures(node, 1) << 1) : 0;
        out->residual_u[row] = is_known ? r->value[0] : 0.0f;
        out->residual_v[row] = is_known ? r->value[1] : 0.0f;
        out->var_u[row] =
            is_known ? sg_maxf(r->var[0], 0.0f) + node->hit.var_u : SG_UNKNOWN_VARIANCE;
        out->var_v[row] =
            is_known ? sg_maxf(r->var[1], 0.0f) + node->hit.var_v : SG_UNKNOWN_VARIANCE;
    }
}

SG_METHOD(residuals_gpu);

#endif
