/* Sends simulated particles through the flat modules of any detector, in a uniform field or a map:
 *
 *   SgFlight flight;
 *   status = sg_transport_launch(transport, call, &particles, row, &flight);
 *   while (sg_transport_next(transport, &flight)) {
 *       ... the response of flight.module ...
 *       sg_transport_interact(transport, &flight, &random);
 *   }
 */
#ifndef PLUGINS_SIMULATION_LIB_TRANSPORT_H
#define PLUGINS_SIMULATION_LIB_TRANSPORT_H

#include "kernels/physics/kalman/field_map.h"
#include "kernels/physics/simulation/matter.h"
#include "plugins/lib/layer_params.h"
#include "plugins/lib/row_count.h"
#include "plugins/simulation/lib/module_tree.h"

#include <sagitta/schemas/truth.h>

typedef struct {
    /* The plugin sets these before sg_transport_prepare(). */
    SgFloats material; /* radiation lengths of a module, by layer; further layers use the last */
    float max_turns;
    float max_radius;      /* cm; raised to hold every module */
    SgFieldGrid field_map; /* optional; replaces the uniform field */

    SgModuleTree tree;
    const float *module_material;
    SgVec3 beam_spot;
    float tesla;
    float max_step, max_path; /* cm */
} SgTransport;

typedef struct {
    SgRay ray;               /* in the detector's frame */
    SgProjectile projectile; /* without momentum once it has stopped */
    float path, turn;        /* so far, in cm and rad */
    uint32_t module;         /* the one that it is in, or SG_NONE */
} SgFlight;

#define SG_MIN_MOMENTUM 1e-3f /* GeV; a slower particle has stopped */
/* Limits the path through a sensor, which curvature and scattering keep finite in reality. */
#define SG_MIN_INCIDENCE_COSINE 0.02f

/* In prepare(), for a `transport` inside the module. */
static inline SgStatus sg_transport_prepare(SgTransport *transport, SgCall *call,
                                            const SgGeometryIn *geometry,
                                            const SgBeamSpotIn *beam_spot, const SgFieldIn *field)
{
    if (check_row_count(call, "beam_spot", beam_spot->rows, 1) ||
        check_row_count(call, "field", field->rows, 1)) {
        return call->status;
    }
    if (transport->material.count == 0) {
        return sg_fail_param(call, "material", -1, "needs at least one value");
    }
    const uint32_t count = geometry->rows.count;
    const SgStatus status = sg_module_tree_build(&transport->tree, call, geometry);
    if (status != SG_OK) {
        return status;
    }
    float *material = sg_table(call, &transport->module_material, count, sizeof *material);
    if (!material) {
        return call->status;
    }
    float largest = 0.0f;
    for (uint32_t m = 0; m < count; m++) {
        const SgVec3 centre = {geometry->x[m], geometry->y[m], 0.0f};
        const float reach = geometry->half_u[m] + geometry->half_v[m];
        transport->max_radius = sg_maxf(transport->max_radius, sg_vec3_length(centre) + reach);
        largest = sg_maxf(largest, reach);
        material[m] = value_for_layer(transport->material, geometry->layer[m]);
    }
    const SgBox *bounds = &transport->tree.bounds;
    const float size = transport->max_radius + sg_maxf(bounds->high[2], -bounds->low[2]);
    /* Longer steps meet many boxes behind the first module; shorter ones need more searches. */
    transport->max_step = sg_maxf(2.0f * largest, size / 64);
    transport->max_path = 8.0f * size * (transport->max_turns + 1.0f);
    transport->beam_spot = sg_vec3(beam_spot->x[0], beam_spot->y[0], beam_spot->z[0]);
    transport->tesla = field->tesla[0];
    return SG_OK;
}

/* The flight of a particle from its birth. A neutral one leaves no trace, and goes nowhere. */
static inline SgStatus sg_transport_launch(const SgTransport *transport, SgCall *call,
                                           const SgParticlesIn *particles, uint32_t row,
                                           SgFlight *flight)
{
    const float limit = 1e9f; /* GeV; squares of squares stay finite */
    const SgVec3 birth = {particles->vx[row], particles->vy[row], particles->vz[row]};
    const SgVec3 p = {particles->px[row], particles->py[row], particles->pz[row]};
    const float momentum = sg_vec3_length(p);
    const float mass = particles->mass[row];
    *flight = (SgFlight){.module = SG_NONE};
    if (!(momentum < limit && mass >= 0.0f && mass < limit)) {
        return sg_fail(call, "particle %u has an impossible momentum (%g GeV) or mass (%g GeV)",
                       row, (double)momentum, (double)mass);
    }
    if (particles->charge[row] != 0 && momentum >= SG_MIN_MOMENTUM) {
        flight->ray = (SgRay){sg_vec3_step(transport->beam_spot, birth, 1.0f), sg_vec3_unit(p)};
        flight->projectile = (SgProjectile){momentum, mass, particles->charge[row]};
    }
    return SG_OK;
}

static inline bool sg_transport_is_over_(const SgTransport *transport, const SgFlight *flight)
{
    const SgBox *bounds = &transport->tree.bounds;
    const SgVec3 at = flight->ray.position;
    const float dz = flight->ray.direction.z;
    return (at.z > bounds->high[2] && dz >= 0.0f) || (at.z < bounds->low[2] && dz <= 0.0f) ||
           at.x * at.x + at.y * at.y > transport->max_radius * transport->max_radius ||
           flight->turn > 2 * SG_PI * transport->max_turns || flight->path > transport->max_path;
}

static inline void sg_flight_advance_(SgFlight *flight, float turn_rate, float path)
{
    flight->ray = sg_ray_after(flight->ray, turn_rate, path);
    flight->path += path;
    flight->turn += fabsf(turn_rate * path);
}

/* Turns the flight as the field's components across z do over `path` cm. */
static inline void sg_flight_kick_(SgFlight *flight, SgFieldVector field, float path)
{
    const float rate = -sg_turn_rate(flight->projectile.charge, flight->projectile.momentum, 1.0f);
    const SgVec3 d = flight->ray.direction;
    const SgVec3 force = sg_vec3_cross(d, sg_vec3(field.x, field.y, 0.0f));
    flight->ray.direction = sg_vec3_unit(sg_vec3_step(d, force, rate * path));
}

static inline SgFieldVector sg_transport_field_ahead_(const SgTransport *transport,
                                                      const SgFlight *flight, float path)
{
    const SgVec3 start = sg_vec3_step(flight->ray.position, transport->beam_spot, -1.0f);
    const SgVec3 at = sg_vec3_step(start, flight->ray.direction, path);
    return sg_field_at(&transport->field_map, at.x, at.y, at.z);
}

/* A helix about z, between two half kicks from the transverse field. A trial step first finds the
 * distance to the next module, which sets the size of the kicks. */
static inline void sg_transport_step_in_map_(const SgTransport *transport, SgFlight *flight)
{
    const SgProjectile projectile = flight->projectile;
    const SgFieldVector here = sg_transport_field_ahead_(transport, flight, 0.0f);
    const float strength = sg_vec3_length(sg_vec3(here.x, here.y, here.z));
    const float per_tesla = sg_turn_rate(projectile.charge, projectile.momentum, 1.0f);
    const float step = sg_minf(
        0.25f * sg_minf(SG_MAX_STEP_TURN / fabsf(per_tesla * strength), transport->max_step),
        sg_maxf(sg_field_finest_step(&transport->field_map), 1.0f));
    const SgArc trial = sg_arc(flight->ray, per_tesla * here.z, step);
    float expected, path;
    sg_module_tree_first(&transport->tree, &trial, &expected);

    const SgFieldVector field = sg_transport_field_ahead_(transport, flight, 0.5f * expected);
    sg_flight_kick_(flight, field, 0.5f * expected);
    const SgArc arc = sg_arc(flight->ray, per_tesla * field.z, 1.01f * expected + 0.01f * step);
    flight->module = sg_module_tree_first(&transport->tree, &arc, &path);
    sg_flight_advance_(flight, arc.turn_rate, path);
    sg_flight_kick_(flight, field, path - 0.5f * expected);
}

/* Moves the flight to the middle plane of its next module. False once it has stopped or left. */
static inline bool sg_transport_next(const SgTransport *transport, SgFlight *flight)
{
    const float clearance = 2e-3f; /* cm; enough to leave the last module despite rounding */
    if (flight->projectile.momentum < SG_MIN_MOMENTUM) {
        return false;
    }
    const float turn_rate =
        sg_turn_rate(flight->projectile.charge, flight->projectile.momentum, transport->tesla);
    const float step = sg_minf(SG_MAX_STEP_TURN / fabsf(turn_rate), transport->max_step);
    if (flight->module != SG_NONE) {
        sg_flight_advance_(flight, turn_rate, sg_minf(clearance, step));
        flight->module = SG_NONE;
    }
    while (flight->module == SG_NONE && !sg_transport_is_over_(transport, flight)) {
        if (transport->field_map.nodes) {
            sg_transport_step_in_map_(transport, flight);
            continue;
        }
        const SgArc arc = sg_arc(flight->ray, turn_rate, step);
        float path;
        flight->module = sg_module_tree_first(&transport->tree, &arc, &path);
        sg_flight_advance_(flight, turn_rate, path);
    }
    return flight->module != SG_NONE;
}

/* The flight in the frame (u, v, normal) of its module. */
static inline SgRay sg_transport_local(const SgTransport *transport, const SgFlight *flight)
{
    const SgRectangle *module = &transport->tree.modules[flight->module];
    const SgVec3 at = flight->ray.position;
    const SgVec3 d = flight->ray.direction;
    return (SgRay){
        {sg_rectangle_along(module, module->u, at), sg_rectangle_along(module, module->v, at), 0},
        {sg_vec3_dot(d, module->u), sg_vec3_dot(d, module->v), sg_vec3_dot(d, module->normal)}};
}

/* The radiation lengths that the flight meets in its module. */
static inline float sg_transport_material(const SgTransport *transport, const SgFlight *flight)
{
    const SgVec3 normal = transport->tree.modules[flight->module].normal;
    const float cosine = fabsf(sg_vec3_dot(flight->ray.direction, normal));
    return transport->module_material[flight->module] / sg_maxf(cosine, SG_MIN_INCIDENCE_COSINE);
}

/* Scatters and slows the flight in its module. */
static inline void sg_transport_interact(const SgTransport *transport, SgFlight *flight,
                                         SgRandom *random)
{
    const float material = sg_transport_material(transport, flight);
    if (material > 0.0f) {
        const float angle = sg_highland_angle(flight->projectile, material);
        flight->ray.direction = sg_scattered(flight->ray.direction, angle, random);
        flight->projectile.momentum = sg_momentum_after(flight->projectile, material);
    }
}

#endif
