#include "plugins/lib/vector.h"
#include "plugins/tracking/refit/refit.h"

SG_VECTOR_METHOD(refit_cpu)
{
    Refit *self = module;
    const TrackFitter *fitter = &self->fitter;
    const SgTracksIn *tracks = &self->tracks;
    RefitCounts *counts = &self->counts;
    SgFitNode *nodes = nodes_new(call, tracks);
    if (nodes == NULL || !sg_resize(call, &self->fitted.rows, tracks->rows.count) ||
        !sg_resize(call, &self->fitted.items, tracks->items.count) ||
        !sg_resize(call, &counts->rows, 1)) {
        return call->status;
    }
    counts->failed[0] = counts->outliers[0] = counts->kinks[0] = counts->losses[0] = 0;
    for (uint32_t row = 0; row < tracks->rows.count; row++) {
        sg_copy_track(&self->fitted, row, tracks->first_item[row], tracks, row);
        const HitList hits = hits_of(fitter, tracks, 0, row);
        SgTrackFit fit;
        counts->failed[0] +=
            !(load_track(fitter, tracks, row, hits, nodes, &fit) &&
              sg_fit_track(&fitter->model, &fit, nodes, hits.count, SG_FIT_PARAMETERS) &&
              store_fit(self, 0, row, &fit));
    }
    return SG_OK;
}
