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
    SgBeamSpotIn beam_spot;
    SgFieldIn field;
    SgFieldMapIn field_map;
    SgTransport transport;

    SgHits hits;
    SgTruthLinks truth;
    SgParticleHits seen;
} SimulateHits;

typedef struct {
    uint32_t module;
    float u, v;
} LocalPoint;

static bool is_sensitive(const SimulateHits *self, LocalPoint point)
{
    return sg_is_on_sensor(&self->geometry, &self->sensors, point.module, point.u, point.v);
}

/* `particle` is SG_NONE for noise. */
static bool add_hit(SimulateHits *self, SgCall *call, LocalPoint point, uint32_t particle)
{
    SgHits *hits = &self->hits;
    SgTruthLinks *truth = &self->truth;
    const uint32_t row = hits->rows.count, link = truth->items.count;
    if (!sg_resize(call, &hits->rows, (uint64_t)row + 1) ||
        !sg_resize(call, &truth->rows, (uint64_t)row + 1) ||
        !sg_resize(call, &truth->items, (uint64_t)link + (particle != SG_NONE))) {
        return false;
    }
    const SgRectangle *module = &self->transport.tree.modules[point.module];
    const SgVec3 centre = sg_vec3_step(module->centre, self->transport.beam_spot, -1.0f);
    const SgVec3 at = sg_vec3_step(sg_vec3_step(centre, module->u, point.u), module->v, point.v);
    hits->module[row] = point.module;
    hits->x[row] = at.x;
    hits->y[row] = at.y;
    hits->z[row] = at.z;
    hits->local_x[row] = point.u;
    hits->local_y[row] = point.v;
    hits->var_x[row] = self->sensors.sigma_u[point.module] * self->sensors.sigma_u[point.module];
    hits->var_y[row] = self->sensors.sigma_v[point.module] * self->sensors.sigma_v[point.module];
    hits->charge[row] = 0;
    hits->size_x[row] = hits->size_y[row] = 0;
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
        LocalPoint point = {flight.module, local.x, local.y};
        if (!is_sensitive(self, point)) {
            continue;
        }
        const SgNormalPair error = sg_random_normal_pair(&random);
        point.u += error.first * self->sensors.sigma_u[point.module];
        point.v += error.second * self->sensors.sigma_v[point.module];
        if (sg_random_uniform(&random) < self->efficiency &&
            !add_hit(self, call, point, particle)) {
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
        LocalPoint point = {.module = (uint32_t)(sg_random_bits(&random) % n_modules)};
        point.u = self->geometry.half_u[point.module] * sg_random_between(&random, -1.0f, 1.0f);
        point.v = self->geometry.half_v[point.module] * sg_random_between(&random, -1.0f, 1.0f);
        left -= is_sensitive(self, point) && add_hit(self, call, point, SG_NONE);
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
    const SgSensorViews tracker = {&self->geometry, &self->sensors, &self->beam_spot, &self->field,
                                   &self->field_map};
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
    SG_INPUT(SimulateHits, geometry, SgGeometry, .help = "The modules"),
    SG_INPUT(SimulateHits, sensors, SgSensors, .help = "Their shapes and resolutions"),
    SG_INPUT(SimulateHits, beam_spot, SgBeamSpot, .help = "The origin of particles and hits"),
    SG_INPUT(SimulateHits, field, SgField, .help = "The field, if there is no map"),
    SG_INPUT(SimulateHits, field_map, SgFieldMap, .optional = true, .default_label = "field_map",
             .help = "The field everywhere"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(SimulateHits, hits, SgHits,
              .help = "The hits by particle, in order of flight; then the noise"),
    SG_OUTPUT(SimulateHits, truth, SgTruthLinks, .rows_of = "hits",
              .help = "The particle behind each hit"),
    SG_OUTPUT(SimulateHits, seen, SgParticleHits, .help = "The hits and layers of each particle"),
    {0},
};

SG_PLUGIN(SimulateHits, .name = "simulate_hits", .simulates = true,
          .help = "Sends particles through any detector, and smears their crossings into hits",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = produce);
