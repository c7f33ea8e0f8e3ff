#include "plugins/tracking/lib/track_fitter.h"

#include "plugins/conditions/lib/field_map.h"

const SgParam tube_fields[] = {
    SG_PARAM(Tube, radius, .required = true, .min = 0, .max = 1e4, .unit = "cm",
             .help = "From the beam line"),
    SG_PARAM(Tube, material, .required = true, .min = 0, .max = 10, .unit = "X0",
             .help = "Thickness at normal incidence"),
    {0},
};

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
    model->outlier_chi2 = self->outlier_chi2;
    return status;
}
