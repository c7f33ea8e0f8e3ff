#include <sagitta/plugin.h>
#include <sagitta/schemas/geometry.h>

typedef struct {
    float x, y, z;
    float sigma_x, sigma_y, sigma_z;
    SgBeamSpot beam_spot;
} BeamSpot;

static SgStatus produce(void *module, SgCall *call)
{
    BeamSpot *self = module;
    SgBeamSpot *spot = &self->beam_spot;
    if (!sg_resize(call, &spot->rows, 1)) {
        return call->status;
    }
    spot->x[0] = self->x;
    spot->y[0] = self->y;
    spot->z[0] = self->z;
    spot->sigma_x[0] = self->sigma_x;
    spot->sigma_y[0] = self->sigma_y;
    spot->sigma_z[0] = self->sigma_z;
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(BeamSpot, x, .min = -1000, .max = 1000, .unit = "cm", .help = "Centre"),
    SG_PARAM(BeamSpot, y, .min = -1000, .max = 1000, .unit = "cm", .help = "Centre"),
    SG_PARAM(BeamSpot, z, .min = -1000, .max = 1000, .unit = "cm", .help = "Centre"),
    SG_PARAM(BeamSpot, sigma_x, .value = 0.0015, .max = 100, .unit = "cm",
             .help = "Gaussian width"),
    SG_PARAM(BeamSpot, sigma_y, .value = 0.0015, .max = 100, .unit = "cm",
             .help = "Gaussian width"),
    SG_PARAM(BeamSpot, sigma_z, .value = 4, .max = 100, .unit = "cm", .help = "Gaussian length"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(BeamSpot, beam_spot, SgBeamSpot, .help = "The beam spot"),
    {0},
};

SG_PLUGIN(BeamSpot, .name = "beam_spot", .help = "A Gaussian beam spot, from parameters",
          .params = params, .outputs = outputs, .produce_cpu = produce);
