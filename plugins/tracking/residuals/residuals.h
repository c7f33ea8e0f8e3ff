/* How far each hit is from the track that is fitted without it. */
#ifndef PLUGINS_TRACKING_RESIDUALS_RESIDUALS_H
#define PLUGINS_TRACKING_RESIDUALS_RESIDUALS_H

#include "plugins/tracking/lib/collider_fit.h"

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
    const bool is_fitted =
        load_track(&self->fitter, &self->tracks, track, hits, nodes, &fit) &&
        sg_fit_track(&self->fitter.model, &fit, nodes, hits.count, SG_FIT_RESIDUALS);
    for (uint32_t k = 0; k < hits.count; k++) {
        const uint32_t row = event_start(out->rows, event) + self->tracks.first_item[track] + k;
        out->track[row] = track - event_start(self->tracks.rows, event);
        out->hit[row] = hits.rows[k];
        out->layer[row] = layer_of_hit(&self->fitter, hits.first + hits.rows[k]);
        store_residual(out, row, &nodes[k], is_fitted);
    }
}

SG_METHOD(residuals_gpu);

#endif
