#include "plugins/simulation/lib/generator.h"
#include "plugins/simulation/survey/survey.h"

/* One passage of a particle through a layer. */
typedef struct {
    uint32_t layer;
    float path;
    bool is_strip;
} Crossing;

/* Flat in curvature, z, tip and pseudorapidity, so that the extremes are well sampled. */
static SgFlight launch(const Survey *self, SgRandom *random)
{
    const float pt = self->pt_min / sg_random_between(random, 0.01f, 1.0f);
    const SgVec3 momentum = sg_random_momentum(random, pt, -self->eta_max, self->eta_max);
    const float beam_width = sg_maxf(self->beam_spot.sigma_x[0], self->beam_spot.sigma_y[0]);
    const float tip = self->tip_max * sg_random_between(random, -1.0f, 1.0f) +
                      beam_width * sg_random_normal(random);
    const float z =
        self->z_sigmas * self->beam_spot.sigma_z[0] * sg_random_between(random, -1.0f, 1.0f);
    const SgVec3 birth = {tip * momentum.y / pt, -tip * momentum.x / pt, z};
    return (SgFlight){
        .ray = {sg_vec3_step(self->transport.beam_spot, birth, 1.0f), sg_vec3_unit(momentum)},
        .projectile = {sg_vec3_length(momentum), SG_PION.mass, (float)sg_random_sign(random)},
        .module = SG_NONE,
    };
}

static SpacePoint measure(const Survey *self, const SgFlight *flight, const SgSensor *sensor,
                          SgLocal crossing, SgRandom *random)
{
    const SgRectangle *module = &self->transport.tree.modules[flight->module];
    const SgNormalPair error = sg_random_normal_pair(random);
    const SgLocal along = sg_sensor_axis_at(sensor, crossing);
    SgLocal off = sg_local_step((SgLocal){0, 0}, along, error.second * sensor->sigma_along);
    off = sg_local_step(off, sg_local_across(along), error.first * sensor->sigma_across);
    SgVec3 at = sg_vec3_step(flight->ray.position, self->transport.beam_spot, -1.0f);
    at = sg_vec3_step(sg_vec3_step(at, module->u, off.u), module->v, off.v);
    return (SpacePoint){at.x, at.y, at.z, radius_of(at.x, at.y)};
}

/* A track that has curled far is a poor seed and needs wide windows, so beyond the fewest hits a
 * seed ends where the track is 30 degrees off the radial direction. */
static void extend_seed(const Survey *self, const SgFlight *flight, TrueSeed *shot,
                        SpacePoint point)
{
    const SgVec3 d = flight->ray.direction;
    const float radial = (point.x * d.x + point.y * d.y) / (point.r * radius_of(d.x, d.y));
    const bool is_outwards = shot->n_hits == 0 || point.r > shot->points[shot->n_hits - 1].r;
    if (shot->n_hits < (uint32_t)self->depth && is_outwards &&
        radial > (shot->n_hits < MIN_SEED_HITS ? 0.5f : 0.866f)) {
        shot->layers[shot->n_hits] = self->geometry.layer[flight->module];
        shot->points[shot->n_hits++] = point;
    }
}

static bool has_crossed(const Crossing *visits, uint32_t count, uint32_t layer)
{
    while (count > 0 && visits[count - 1].layer != layer) {
        count--;
    }
    return count > 0;
}

/* Returns the number of visits. */
static uint32_t follow(const Survey *self, SgFlight flight, SgRandom *random, TrueSeed *shot,
                       Crossing *visits)
{
    uint32_t n_visits = 0;
    shot->n_hits = 0;
    while (sg_transport_next(&self->transport, &flight)) {
        const SgVec3 local = sg_transport_local(&self->transport, &flight).position;
        const SgLocal crossing = {local.x, local.y};
        const SgSensor sensor =
            sg_sensor(&self->geometry, &self->sensors, &self->corners, flight.module);
        if (!sg_is_on_sensor(&sensor, crossing)) {
            continue;
        }
        const uint32_t layer = self->geometry.layer[flight.module];
        if (!has_crossed(visits, n_visits, layer)) {
            visits[n_visits++] = (Crossing){layer, flight.path, sensor.is_strip};
            if (!sensor.is_strip) {
                extend_seed(self, &flight, shot, measure(self, &flight, &sensor, crossing, random));
            }
        } else if (!sensor.is_strip && shot->n_hits > 0 &&
                   shot->layers[shot->n_hits - 1] == layer && sg_random_sign(random) > 0) {
            shot->n_hits--; /* a seed may have either of two overlapping modules */
            extend_seed(self, &flight, shot, measure(self, &flight, &sensor, crossing, random));
        }
        sg_transport_interact(&self->transport, &flight, random);
    }
    return n_visits;
}

SgStatus survey_shoot(const Survey *self, SgCall *call, Sample *sample)
{
    *sample = (Sample){.shots = SG_SCRATCH(call, TrueSeed, (size_t)self->shots),
                       .crossings = SG_SCRATCH(call, LayerCrossings, self->n_layers)};
    Crossing *visits = SG_SCRATCH(call, Crossing, self->n_layers);
    if (call->status != SG_OK) {
        return call->status;
    }
    memset(sample->crossings, 0, self->n_layers * sizeof *sample->crossings);
    const SgRandom all = sg_random_for_event("survey", (uint64_t)self->seed, 0);
    for (int32_t number = 0; number < self->shots; number++) {
        SgRandom random = sg_random_branch(all, (uint64_t)number);
        const SgFlight flight = launch(self, &random);
        TrueSeed *shot = &sample->shots[sample->n_shots];
        const uint32_t n_visits = follow(self, flight, &random, shot, visits);
        if (shot->n_hits < MIN_SEED_HITS) {
            uint32_t n_hits = shot->n_hits;
            for (const Crossing *visit = visits; visit < visits + n_visits; visit++) {
                n_hits += visit->is_strip;
            }
            sample->n_with_strips += n_hits >= MIN_SEED_HITS;
            continue;
        }
        sample->n_shots++;
        const SgVec3 d = flight.ray.direction;
        sample->eta_max = sg_maxf(sample->eta_max, sg_asinhf(fabsf(d.z) / radius_of(d.x, d.y)));
        for (const Crossing *visit = visits; visit < visits + n_visits; visit++) {
            sample->crossings[visit->layer].count++;
            sample->crossings[visit->layer].path += (double)visit->path;
        }
    }
    return SG_OK;
}
