/* Each layer's position, material and resolution, and the path after which particles reach it. */
#include "plugins/simulation/survey/survey.h"

#define SILICON_RADIATION_LENGTH 9.37 /* cm */

typedef struct {
    uint32_t n_modules, any_module;
    double position, thickness; /* means */
    float sigma_u, sigma_v;     /* 0 unless all modules agree */
    bool has_strips;
} Summary;

static Summary summarise(const Survey *self, uint32_t layer)
{
    const SgGeometryIn *geometry = &self->geometry;
    Summary all = {0};
    for (uint32_t m = 0; m < geometry->rows.count; m++) {
        if (geometry->layer[m] != layer) {
            continue;
        }
        const bool is_first = all.n_modules++ == 0;
        /* On a wedge of fanning strips, the error along u differs from strip to strip. */
        const SgSensor sensor = sg_sensor(geometry, &self->sensors, &self->corners, m);
        const bool is_fan = sensor.axis == SG_FROM_FOCUS && sensor.n_corners == 0;
        const float sigma_u = is_fan ? 0.0f : self->sensors.sigma_u[m],
                    sigma_v = self->sensors.sigma_v[m];
        const float radius = radius_of(geometry->x[m], geometry->y[m]);
        all.any_module = m;
        all.has_strips |= sensor.is_strip;
        all.position += (double)(geometry->in_barrel[m] ? radius : geometry->z[m]);
        all.thickness += (double)geometry->thickness[m];
        all.sigma_u = is_first || sigma_u == all.sigma_u ? sigma_u : 0.0f;
        all.sigma_v = is_first || sigma_v == all.sigma_v ? sigma_v : 0.0f;
    }
    all.position /= sg_maxu(all.n_modules, 1);
    all.thickness /= sg_maxu(all.n_modules, 1);
    return all;
}

SgStatus survey_estimate_material(Survey *self, SgCall *call)
{
    SgFloats *list = &self->transport.material;
    float *material = sg_table(call, (void *)&list->values, self->n_layers, sizeof *material);
    list->count = self->n_layers;
    for (uint32_t layer = 0; material && layer < self->n_layers; layer++) {
        const double silicon = summarise(self, layer).thickness / SILICON_RADIATION_LENGTH;
        material[layer] = sg_minf((1.0f + self->supports) * (float)silicon, 1.0f);
    }
    return call->status;
}

static double mean_path(LayerCrossings crossings)
{
    return crossings.count > 0 ? crossings.path / crossings.count : (double)INFINITY;
}

static uint32_t rank_by_path(const Sample *sample, uint32_t n_layers, uint32_t layer)
{
    const double own = mean_path(sample->crossings[layer]);
    uint32_t rank = 0;
    for (uint32_t other = 0; other < n_layers; other++) {
        const double path = mean_path(sample->crossings[other]);
        rank += path < own || (path == own && other < layer);
    }
    return rank;
}

SgStatus survey_layers(Survey *self, SgCall *call, const Sample *sample)
{
    SgSurveyedLayers *layers = &self->layers;
    if (!sg_resize(call, &layers->rows, self->n_layers)) {
        return call->status;
    }
    for (uint32_t layer = 0; layer < self->n_layers; layer++) {
        const Summary summary = summarise(self, layer);
        layers->volume_id[layer] = self->sensors.volume_id[summary.any_module];
        layers->layer_id[layer] = self->sensors.layer_id[summary.any_module];
        layers->n_modules[layer] = summary.n_modules;
        layers->in_barrel[layer] = self->geometry.in_barrel[summary.any_module];
        layers->position[layer] = (float)summary.position;
        layers->order[layer] = rank_by_path(sample, self->n_layers, layer);
        layers->share[layer] =
            (float)sample->crossings[layer].count / (float)sg_maxu(sample->n_shots, 1);
        layers->sigma_u[layer] = summary.sigma_u;
        layers->sigma_v[layer] = summary.sigma_v;
        layers->has_strips[layer] = summary.has_strips;
        layers->material[layer] = self->transport.material.values[layer];
        layers->alignment[layer] = layers->tip_max[layer] = 0; /* until survey_cuts() */
    }
    return SG_OK;
}
