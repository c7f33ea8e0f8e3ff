#include "plugins/lib/row_count.h"
#include "plugins/simulation/simulate_pixels/simulate_pixels.h"

static bool is_grid(uint32_t n_pixels, uint32_t per_chip, float pitch)
{
    return per_chip >= 2 && n_pixels >= per_chip && n_pixels % per_chip == 0 && pitch > 0.0f;
}

static SgStatus check_sensor(const SimulatePixels *self, SgCall *call, uint32_t m)
{
    const SgPixelSensorsIn *sensors = &self->pixel_sensors;
    if (!is_grid(sensors->n_rows[m], sensors->chip_rows[m], sensors->pitch_x[m]) ||
        !is_grid(sensors->n_columns[m], sensors->chip_columns[m], sensors->pitch_y[m]) ||
        self->geometry.thickness[m] <= 0.0f) {
        return sg_fail(call, "module %u needs whole chips, and a positive pitch and thickness", m);
    }
    const float pitch = sg_minf(sensors->pitch_x[m], sensors->pitch_y[m]);
    if (self->diffusion > pitch / 4) {
        return sg_fail_param(call, "diffusion", -1,
                             "%g cm is over a quarter of the pitch of module %u, %g cm",
                             (double)self->diffusion, m, (double)pitch);
    }
    return SG_OK;
}

static SgStatus prepare(void *module, SgCall *call)
{
    SimulatePixels *self = module;
    const SgPixelSensorsIn *sensors = &self->pixel_sensors;
    if (check_row_count(call, "pixel_sensors", sensors->rows, self->geometry.rows.count)) {
        return call->status;
    }
    self->sort_keys = sensors->rows.count;
    for (uint32_t m = 0; m < sensors->rows.count; m++) {
        const SgStatus status = check_sensor(self, call, m);
        if (status != SG_OK) {
            return status;
        }
        self->sort_keys =
            sg_maxu(self->sort_keys, sg_maxu(sensors->n_rows[m], sensors->n_columns[m]));
    }
    self->transport.material = self->material;
    self->transport.max_turns = self->max_turns;
    self->transport.max_radius = self->max_radius;
    return sg_transport_prepare(&self->transport, call, &self->geometry, &self->beam_spot,
                                &self->field);
}

static const SgParam params[] = {
    SG_PARAM(SimulatePixels, seed, .value = 1,
             .help = "Another seed gives other scattering, charges and noise"),
    SG_PARAM(SimulatePixels, material, .text = "[0.013]", .max = 1,
             .help = "Radiation lengths per module, for each layer; further layers use the last"),
    SG_PARAM(SimulatePixels, max_turns, .value = 3, .min = 0.01, .max = 1000,
             .help = "A particle is lost after this many turns of its helix"),
    SG_PARAM(SimulatePixels, max_radius, .value = 50, .max = 1e4, .unit = "cm",
             .help = "A particle is lost beyond both this radius and the outermost module"),
    SG_PARAM(SimulatePixels, secondaries, .value = 5, .max = 1000,
             .help = "Soft background electrons per radiation length that a particle crosses"),
    SG_PARAM(SimulatePixels, diffusion, .value = 4.5e-4, .max = 1, .unit = "cm",
             .help = "Width of a cloud of charge that drifts through the whole sensor"),
    SG_PARAM(SimulatePixels, noise, .value = 300, .max = 1e5, .unit = "e",
             .help = "Gaussian noise on each pixel that collects charge"),
    SG_PARAM(SimulatePixels, threshold, .value = 2000, .min = 1, .max = UINT16_MAX, .unit = "e",
             .help = "Least charge, with noise, that fires a pixel"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(SimulatePixels, particles, SgParticles,
             .columns = SG_NAMES("charge", "mass", "px", "py", "pz", "vx", "vy", "vz"),
             .help = "The particles to send through the detector"),
    SG_INPUT(SimulatePixels, geometry, SgGeometry, .help = "The modules"),
    SG_INPUT(SimulatePixels, pixel_sensors, SgPixelSensors, .help = "Their pixels"),
    SG_INPUT(SimulatePixels, beam_spot, SgBeamSpot, .help = "The origin of the particles' frame"),
    SG_INPUT(SimulatePixels, field, SgField, .help = "The field, taken as uniform"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(SimulatePixels, digis, SgDigis,
              .help = "The pixels that fired, each once, by module, column and row"),
    SG_OUTPUT(SimulatePixels, truth, SgTruthLinks, .rows_of = "digis",
              .help = "The particles behind each digi"),
    SG_OUTPUT(SimulatePixels, crossings, SgCrossings, .optional = true,
              .help = "Where the particles really went"),
    {0},
};

SG_PLUGIN(SimulatePixels, .name = "simulate_pixels", .simulates = true,
          .help = "Sends particles through a pixel detector, down to the pixels that fire",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = simulate_pixels_cpu);
