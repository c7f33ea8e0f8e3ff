/* A fast simulation of any tracker: a hit is the true crossing, smeared by the resolution. */
#include "plugins/simulation/lib/particle_hits.h"
#include "plugins/simulation/lib/sensor_transport.h"

#include <sagitta/schemas/hits.h>

typedef struct {
    int32_t seed;
    SgFloats material;
    float efficiency, noise, max_turns;

    SgParticlesIn particles;
    SgGeometryIn geometry;
    SgSensorsIn sensors;
    SgSensorCornersIn corners;
    SgBeamSpotIn beam_spot;
    SgFieldIn field;
    SgFieldMapIn field_map;
    SgTransport transport;

    SgHits hits;
    SgHitErrors errors;
    SgTruthLinks truth;
    SgParticleHits seen;
} SimulateHits;

static SgSensor sensor_of(const SimulateHits *self, uint32_t module)
{
    return sg_sensor(&self->geometry, &self->sensors, &self->corners, module);
}

/* A strip's resolution holds at its middle, and it tells nothing of the position along it. */
static SgLocalHit measure(const SgSensor *sensor, SgLocal crossing, SgNormalPair error)
{
    const SgLocalHit exact = (sensor->is_strip ? sg_strip_hit : sg_sensor_hit)(sensor, crossing);
    const SgLocal at =
        sg_local_step(exact.at, sg_local_across(exact.along), error.first * sensor->sigma_across);
    return sensor->is_strip
               ? sg_strip_hit(sensor, at)
               : sg_sensor_hit(sensor,
                               sg_local_step(at, exact.along, error.second * sensor->sigma_along));
}

/* `particle` is SG_NONE for noise. */
static bool add_hit(SimulateHits *self, SgCall *call, uint32_t m, SgLocalHit hit, uint32_t particle)
{
    if (self->geometry.is_off && self->geometry.is_off[m]) {
        return true;
    }
    SgHits *hits = &self->hits;
    SgTruthLinks *truth = &self->truth;
    const uint32_t row = hits->rows.count, link = truth->items.count;
    if (!sg_resize(call, &hits->rows, (uint64_t)row + 1) ||
        !sg_resize(call, &truth->rows, (uint64_t)row + 1) ||
        !sg_resize(call, &truth->items, (uint64_t)link + (particle != SG_NONE))) {
        return false;
    }
    const SgRectangle *module = &self->transport.tree.modules[m];
    const SgVec3 centre = sg_vec3_step(module->centre, self->transport.beam_spot, -1.0f);
    const SgVec3 at = sg_vec3_step(sg_vec3_step(centre, module->u, hit.at.u), module->v, hit.at.v);
    hits->module[row] = m;
    hits->x[row] = at.x;
    hits->y[row] = at.y;
    hits->z[row] = at.z;
    sg_store_local_hit(hits, row, hit);
    sg_append_hit_errors(call, &self->errors, hit);
    truth->n_particles[row] = particle != SG_NONE;
    if (particle != SG_NONE) {
        truth->particles[link] = particle;
        truth->charges[link] = 0;
    }
    return true;
}

static void follow_particle(SimulateHits *self, SgCall *call, uint32_t particle, SgRandom random)
{
    SgFlight flight;
    if (sg_transport_launch(&self->transport, call, &self->particles, particle, &flight) != SG_OK) {
        return;
    }
    while (sg_transport_next(&self->transport, &flight)) {
        const SgVec3 local = sg_transport_local(&self->transport, &flight).position;
        const SgSensor sensor = sensor_of(self, flight.module);
        const SgLocal crossing = {local.x, local.y};
        if (!sg_is_on_sensor(&sensor, crossing)) {
            continue;
        }
        const SgLocalHit hit = measure(&sensor, crossing, sg_random_normal_pair(&random));
        if (sg_random_uniform(&random) < self->efficiency &&
            !add_hit(self, call, flight.module, hit, particle)) {
            return;
        }
        sg_transport_interact(&self->transport, &flight, &random);
    }
}

static void add_noise(SimulateHits *self, SgCall *call, SgRandom random)
{
    const uint32_t n_modules = self->geometry.rows.count;
    uint32_t left = n_modules > 0 ? sg_random_poisson(&random, self->noise) : 0;
    while (left > 0 && call->status == SG_OK) {
        const uint32_t m = (uint32_t)(sg_random_bits(&random) % n_modules);
        const SgSensor sensor = sensor_of(self, m);
        SgLocal at;
        at.u = self->geometry.half_u[m] * sg_random_between(&random, -1.0f, 1.0f);
        at.v = self->geometry.half_v[m] * sg_random_between(&random, -1.0f, 1.0f);
        left -= sg_is_on_sensor(&sensor, at) &&
                add_hit(self, call, m, measure(&sensor, at, (SgNormalPair){0, 0}), SG_NONE);
    }
}

/* The noise is last, so hit k has link k. */
static SgStatus count_hits(SimulateHits *self, SgCall *call)
{
    const uint32_t count = self->truth.items.count;
    uint64_t *crossed = SG_SCRATCH(call, uint64_t, count);
    if (!crossed) {
        return call->status;
    }
    for (uint32_t hit = 0; hit < count; hit++) {
        crossed[hit] = sg_particle_and_layer(self->truth.particles[hit],
                                             self->geometry.layer[self->hits.module[hit]]);
    }
    return sg_count_particle_hits(call, &self->seen, self->particles.rows.count, crossed, count);
}

static SgStatus produce(void *module, SgCall *call)
{
    SimulateHits *self = module;
    const SgRandom random =
        sg_random_for_event("simulate_hits", (uint64_t)self->seed, call->source_id);
    for (uint32_t row = 0; row < self->particles.rows.count && call->status == SG_OK; row++) {
        follow_particle(self, call, row, sg_random_branch(random, row));
    }
    add_noise(self, call, sg_random_branch(random, SG_NONE));
    return call->status != SG_OK ? call->status : count_hits(self, call);
}

static SgStatus prepare(void *module, SgCall *call)
{
    SimulateHits *self = module;
    self->transport.material = self->material;
    self->transport.max_turns = self->max_turns;
    const SgSensorViews tracker = {&self->geometry,  &self->sensors, &self->corners,
                                   &self->beam_spot, &self->field,   &self->field_map};
    return sg_sensor_transport_prepare(&self->transport, call, tracker);
}

static const SgParam params[] = {
    SG_PARAM(SimulateHits, seed, .value = 1, .help = "Another seed gives other errors"),
    SG_PARAM(SimulateHits, material, .text = "[0.013]", .max = 1, .unit = "X0",
             .help =
                 "A module with its supports: one value per layer; further layers use the last"),
    SG_PARAM(SimulateHits, efficiency, .value = 1, .max = 1,
             .help = "Share of the crossings that leave a hit"),
    SG_PARAM(SimulateHits, noise, .max = 900000, .help = "Mean number of random hits in an event"),
    SG_PARAM(SimulateHits, max_turns, .value = 0.5, .min = 0.01, .max = 1000,
             .help = "A particle is lost after this many turns of its helix"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(SimulateHits, particles, SgParticles, .help = "The particles to follow"),
    SG_INPUT(SimulateHits, geometry, SgGeometry, .optional_columns = SG_NAMES("is_off"),
             .help = "The modules"),
    SG_INPUT(SimulateHits, sensors, SgSensors, .optional_columns = SG_SENSORS_OPTIONAL,
             .help = "Their shapes and resolutions"),
    SG_INPUT(SimulateHits, beam_spot, SgBeamSpot, .help = "The origin of particles and hits"),
    SG_INPUT(SimulateHits, field, SgField, .help = "The field, if there is no map"),
    SG_INPUT(SimulateHits, field_map, SgFieldMap, .optional = true, .default_label = "field_map",
             .help = "The field everywhere"),
    SG_INPUT(SimulateHits, corners, SgSensorCorners, .optional = true,
             .default_label = "sensors.corners",
             .help = "The outlines of sensors that are not trapezoids"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(SimulateHits, hits, SgHits,
              .help = "The hits by particle, in order of flight; then the noise"),
    SG_OUTPUT(SimulateHits, truth, SgTruthLinks, .rows_of = "hits",
              .help = "The particle behind each hit"),
    SG_OUTPUT(SimulateHits, seen, SgParticleHits, .help = "The hits and layers of each particle"),
    SG_OUTPUT(SimulateHits, errors, SgHitErrors, .optional = true,
              .help = "The direction of each hit's strip, and its errors"),
    {0},
};

SG_PLUGIN(SimulateHits, .name = "simulate_hits", .simulates = true,
          .help = "Sends particles through any detector, and smears their crossings into hits",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = produce);
