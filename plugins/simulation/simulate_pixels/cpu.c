/* Follows each particle of an event through the detector. */
#include "plugins/simulation/simulate_pixels/simulate_pixels.h"

typedef struct {
    SimulatePixels *self;
    SgCall *call;
    Deposits deposits;
} Event;

/* Separate streams, so that a change to the sensors or the background moves no particle. */
typedef struct {
    SgRandom matter, charge, secondaries;
} Streams;

static Streams make_streams(SgRandom parent)
{
    return (Streams){sg_random_branch(parent, 0), sg_random_branch(parent, 1),
                     sg_random_branch(parent, 2)};
}

static bool record_crossing(Event *event, const SgFlight *flight, uint32_t particle)
{
    SgCrossings *crossings = &event->self->crossings;
    if (!sg_is_bound(crossings->rows)) {
        return true;
    }
    const uint32_t row = crossings->rows.count;
    if (!sg_resize(event->call, &crossings->rows, (uint64_t)row + 1)) {
        return false;
    }
    const SgVec3 local = sg_transport_local(&event->self->transport, flight).position;
    const SgVec3 momentum = sg_vec3_scale(flight->ray.direction, flight->projectile.momentum);
    crossings->particle[row] = particle;
    crossings->module[row] = flight->module;
    crossings->local_x[row] = local.x;
    crossings->local_y[row] = local.y;
    crossings->px[row] = momentum.x;
    crossings->py[row] = momentum.y;
    crossings->pz[row] = momentum.z;
    return true;
}

/* A soft electron, which stands for delta rays, photon conversions and nuclear fragments alike. It
 * belongs to no particle, takes nothing from its parent, and makes no secondaries of its own. */
static bool follow_secondary(Event *event, const SgFlight *parent, SgRandom *random)
{
    const float mass = 0.000511f, least = 0.01f, most = 0.3f; /* GeV */
    const float opening_angle = 0.3f;
    const SgTransport *transport = &event->self->transport;
    Streams streams = make_streams(sg_random_branch(*random, random->counter));
    const float momentum = least * sg_expf(sg_random_uniform(random) * sg_logf(most / least));
    SgFlight flight = {.ray.position = parent->ray.position, .module = parent->module};
    flight.ray.direction = sg_scattered(parent->ray.direction, opening_angle, random);
    flight.projectile = (SgProjectile){momentum, mass, (float)sg_random_sign(random)};
    while (sg_transport_next(transport, &flight)) {
        if (!deposit_charge(event->self, event->call, &flight, SG_NONE, &streams.charge,
                            &event->deposits)) {
            return false;
        }
        sg_transport_interact(transport, &flight, &streams.matter);
    }
    return true;
}

static SgStatus follow_particle(Event *event, uint32_t particle, Streams streams)
{
    const SimulatePixels *self = event->self;
    SgFlight flight;
    const SgStatus status =
        sg_transport_launch(&self->transport, event->call, &self->particles, particle, &flight);
    if (status != SG_OK) {
        return status;
    }
    while (sg_transport_next(&self->transport, &flight)) {
        if (!record_crossing(event, &flight, particle) ||
            !deposit_charge(self, event->call, &flight, particle, &streams.charge,
                            &event->deposits)) {
            return event->call->status;
        }
        const float mean = self->secondaries * sg_transport_material(&self->transport, &flight);
        for (uint32_t n = sg_random_poisson(&streams.secondaries, mean); n > 0; n--) {
            if (!follow_secondary(event, &flight, &streams.secondaries)) {
                return event->call->status;
            }
        }
        sg_transport_interact(&self->transport, &flight, &streams.matter);
    }
    return SG_OK;
}

SgStatus simulate_pixels_cpu(void *module, SgCall *call)
{
    SimulatePixels *self = module;
    SgRandom random = sg_random_for_event("simulate_pixels", (uint64_t)self->seed, call->source_id);
    Event event = {.self = self, .call = call};
    for (uint32_t particle = 0; particle < self->particles.rows.count; particle++) {
        const SgStatus status =
            follow_particle(&event, particle, make_streams(sg_random_branch(random, particle)));
        if (status != SG_OK) {
            return status;
        }
    }
    return read_out(self, call, &event.deposits, &random);
}
