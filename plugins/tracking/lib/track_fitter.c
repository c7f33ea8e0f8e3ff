#include "plugins/tracking/lib/track_fitter.h"

#include "plugins/conditions/lib/field_map.h"

SgStatus track_fitter_prepare(void *module, SgCall *call)
{
    TrackFitter *self = module;
    SgFitModel *model = &self->model;
    const SgTrackerRequest request = {
        .geometry = &self->geometry, .beam_spot = &self->beam_spot, .material = self->material};
    SgStatus status = sg_tracker_prepare(&self->tracker, call, &request);
    if (status == SG_OK) {
        status = sg_magnet_prepare(&model->magnet, call, &self->field_map, &self->field,
                                   &self->beam_spot);
    }
    model->mass = self->mass;
    model->momentum = self->momentum;
    model->energy_loss = self->energy_loss;
    model->field_error = model->magnet.is_uniform ? self->uniform_field_error : 0.0f;
    model->outlier_chi2 = self->outlier_chi2;
    return status;
}
