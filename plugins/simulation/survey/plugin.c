#include "plugins/lib/layer_params.h"
#include "plugins/simulation/survey/survey.h"

static SgStatus prepare(void *module, SgCall *call)
{
    Survey *self = module;
    self->n_layers = count_layers(call, &self->geometry);
    self->transport.max_turns = 0.5f;
    const SgSensorViews tracker = {&self->geometry,  &self->sensors, &self->corners,
                                   &self->beam_spot, &self->field,   &self->field_map};
    if (call->status != SG_OK || sg_check_sensors(call, tracker) != SG_OK ||
        survey_estimate_material(self, call) != SG_OK || self->shots == 0) {
        return call->status;
    }
    return sg_sensor_transport_prepare(&self->transport, call, tracker);
}

enum { MIN_SHOTS = 100 };

/* Tables in cm or um make a detector that is smaller or larger than any. */
static const char *hint_at_unit(const SgGeometryIn *geometry)
{
    float size = 0.0f;
    for (uint32_t m = 0; m < geometry->rows.count; m++) {
        size =
            sg_maxf(size, sg_vec3_length(sg_vec3(geometry->x[m], geometry->y[m], geometry->z[m])));
    }
    return size < 2.0f || size > 5000.0f ? ". Is its table in mm?" : "";
}

static SgStatus check_sample(const Survey *self, SgCall *call, const Sample *sample)
{
    if (sample->n_shots >= MIN_SHOTS) {
        return SG_OK;
    }
    if (sample->n_with_strips >= MIN_SHOTS) {
        return sg_fail(call,
                       "a seed needs %d layers that measure two coordinates, and only %u of %d "
                       "particles cross so many; the others cross strips, which measure one "
                       "coordinate and cannot seed a track",
                       MIN_SEED_HITS, sample->n_shots, self->shots);
    }
    return sg_fail(call,
                   "of %d particles from the beam spot, with pT above %g GeV and |eta| below %g, "
                   "only %u cross %d of the detector's %u layers on their way out, which a seed "
                   "needs%s",
                   self->shots, (double)self->pt_min, (double)self->eta_max, sample->n_shots,
                   MIN_SEED_HITS, self->n_layers, hint_at_unit(&self->geometry));
}

static SgStatus produce(void *module, SgCall *call)
{
    Survey *self = module;
    Sample sample;
    if (survey_shoot(self, call, &sample) == SG_OK && survey_layers(self, call, &sample) == SG_OK &&
        self->shots > 0 && check_sample(self, call, &sample) == SG_OK &&
        survey_pairs(self, call, &sample) == SG_OK) {
        survey_cuts(self, call, &sample);
    }
    return call->status;
}

static const SgParam params[] = {
    SG_PARAM(Survey, seed, .value = 1, .help = "Another seed gives other particles"),
    SG_PARAM(Survey, shots, .value = 40000, .min = 0, .max = 1e7,
             .help = "Particles to send; with 0, only the layers are listed"),
    SG_PARAM(Survey, pt_min, .value = 0.5, .min = 0.01, .max = 1e3, .unit = "GeV",
             .help = "Their lowest pT; the spectrum is flat in 1 / pT"),
    SG_PARAM(Survey, eta_max, .value = 4.5, .min = 0.1, .max = 8,
             .help = "Their largest |pseudorapidity|"),
    SG_PARAM(Survey, z_sigmas, .value = 3.5, .max = 100,
             .help = "They start within this many sigma_z of the beam spot's centre"),
    SG_PARAM(Survey, tip_max, .value = 0.02, .max = 100, .unit = "cm",
             .help = "They pass within this distance of the beam"),
    SG_PARAM(Survey, depth, .value = 4, .min = MIN_SEED_HITS, .max = MAX_SEED_HITS,
             .help = "A seed uses at most this many of a particle's first layers"),
    SG_PARAM(Survey, starts, .value = 2, .min = 1, .max = MAX_SEED_HITS,
             .help = "A seed begins within this many of a particle's first layers"),
    SG_PARAM(Survey, supports, .value = 4, .max = 1000,
             .help = "Material of supports and services, as a multiple of the sensors' own"),
    SG_PARAM(Survey, share_min, .value = 0.001, .max = 1,
             .help = "Keep a pair of layers only if more than this share of the particles uses it"),
    SG_PARAM(Survey, coverage, .value = 0.99, .min = 0.5, .max = 1,
             .help = "The share of true doublets or triplets that each cut passes"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Survey, geometry, SgGeometry, .help = "The modules"),
    SG_INPUT(Survey, sensors, SgSensors, .optional_columns = SG_SENSORS_OPTIONAL,
             .help = "Their shapes and resolutions"),
    SG_INPUT(Survey, beam_spot, SgBeamSpot, .help = "Where the particles start"),
    SG_INPUT(Survey, field, SgField, .help = "The field that the seeding assumes"),
    SG_INPUT(Survey, field_map, SgFieldMap, .optional = true, .default_label = "field_map",
             .help = "The true field, if it is not uniform"),
    SG_INPUT(Survey, corners, SgSensorCorners, .optional = true, .default_label = "sensors.corners",
             .help = "The outlines of sensors that are not trapezoids"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Survey, pairs, SgSeedPairs, .help = "For the plugin doublets, by inner layer"),
    SG_OUTPUT(Survey, layers, SgSurveyedLayers, .columns = SG_NAMES("has_strips"),
              .help = "The layers, with cuts for ntuplets"),
    SG_OUTPUT(Survey, limits, SgSeedLimits, .help = "The other cuts for doublets and ntuplets"),
    {0},
};

SG_PLUGIN(Survey, .name = "survey",
          .help = "Derives a detector's seeding from simulated particles, for `sagitta adapt`",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = produce);
