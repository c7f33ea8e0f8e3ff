#include "plugins/tracking/lib/track_fitter.h"

#include "plugins/conditions/lib/field_map.h"

const SgParam tube_fields[] = {
    SG_PARAM(Tube, radius, .required = true, .min = 0, .max = 1e4, .unit = "cm",
             .help = "From the beam line"),
    SG_PARAM(Tube, material, .required = true, .min = 0, .max = 10, .unit = "X0",
             .help = "Thickness at normal incidence"),
    {0},
};

static SgStatus find_foci(TrackFitter *self, SgCall *call)
{
    const SgSensorsIn *sensors = &self->sensors;
    const SgGeometryIn *geometry = &self->geometry;
    const SgBeamSpotIn *beam = &self->beam_spot;
    self->foci = NULL;
    if (!sensors->axis || !sensors->focus_u || !sensors->focus_v ||
        !memchr(sensors->axis, SG_FROM_FOCUS, sensors->rows.count) ||
        check_row_count(call, "sensors", sensors->rows, geometry->rows.count)) {
        return call->status;
    }
    Focus *foci = sg_table(call, (void *)&self->foci, geometry->rows.count, sizeof *foci);
    for (uint32_t m = 0; foci != NULL && m < geometry->rows.count; m++) {
        const SgTrackerModule *module = &self->tracker.modules[m];
        const SgVec3 centre = {geometry->x[m] - beam->x[0], geometry->y[m] - beam->y[0],
                               geometry->z[m] - beam->z[0]};
        foci[m] = (Focus){sg_vec3_step(sg_vec3_step(centre, module->u, sensors->focus_u[m]),
                                       module->v, sensors->focus_v[m]),
                          sensors->axis[m] == SG_FROM_FOCUS};
    }
    return call->status;
}

SgStatus track_fitter_prepare(void *module, SgCall *call)
{
    TrackFitter *self = module;
    SgFitModel *model = &self->model;
    const SgTrackerRequest request = {.geometry = &self->geometry,
                                      .beam_spot = &self->beam_spot,
                                      .material = self->material,
                                      .layers = self->layers};
    SgStatus status = sg_tracker_prepare(&self->tracker, call, &request);
    if (status == SG_OK) {
        status = sg_magnet_prepare(&model->magnet, call, &self->field_map, &self->field,
                                   &self->beam_spot);
    }
    model->mass = self->mass;
    model->momentum = self->momentum;
    model->energy_loss = self->energy_loss;
    model->outlier_chi2 = self->outlier_chi2;
    return status == SG_OK ? find_foci(self, call) : status;
}
