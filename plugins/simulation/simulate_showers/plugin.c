/* A parametrised response of any calorimeter, which is taken to fill the space within reach of its
 * cells' positions. A particle flies there on its helix, and leaves its energy in equal spots. */
#include "kernels/physics/simulation/flight.h"
#include "plugins/lib/row_count.h"
#include "plugins/simulation/simulate_showers/cell_grid.h"

#include <sagitta/kernels/random.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/truth.h>

typedef struct {
    int32_t seed;
    float reach, max_path, max_turns;
    float interaction_length, radiation_length, ionisation;
    float stochastic, constant, noise, threshold;
    CellGrid grid;
    SgParticlesIn particles;
    SgCaloCellsIn calo_cells;
    SgBeamSpotIn beam_spot;
    SgFieldIn field;
    SgCaloHits calo_hits;
} SimulateShowers;

/* One particle on its way. */
typedef struct {
    const SimulateShowers *self;
    float *deposits; /* GeV, by cell */
    SgRandom random;
    SgRay ray;
    float energy; /* GeV that it will deposit */
} Shower;

typedef enum { HADRON, ELECTROMAGNETIC, MUON, NEUTRINO } Kind;

static Kind kind_of(int32_t pdg)
{
    switch (pdg < 0 ? -(int64_t)pdg : pdg) {
    case 11:
    case 22:
    case 111:
        return ELECTROMAGNETIC;
    case 13:
        return MUON;
    case 12:
    case 14:
    case 16:
        return NEUTRINO;
    default:
        return HADRON;
    }
}

/* False if the particle never gets there. */
static bool fly_to_calorimeter(Shower *shower, float turn_rate)
{
    const SimulateShowers *self = shower->self;
    const float step = sg_minf(SG_MAX_STEP_TURN / fabsf(turn_rate), self->reach / 3);
    const float path = sg_minf(2 * SG_PI * self->max_turns / fabsf(turn_rate), self->max_path);
    for (uint32_t n_steps = (uint32_t)(path / step); n_steps > 0; n_steps--) {
        if (cell_grid_nearest(&self->grid, shower->ray.position) != SG_NONE) {
            return true;
        }
        shower->ray = sg_ray_after(shower->ray, turn_rate, step);
    }
    return false;
}

/* Returns false, and loses the energy, outside the calorimeter. */
static bool deposit(const Shower *shower, SgVec3 point, float energy)
{
    const uint32_t cell = cell_grid_nearest(&shower->self->grid, point);
    if (cell != SG_NONE) {
        shower->deposits[cell] += energy;
    }
    return cell != SG_NONE;
}

static void ionise(Shower *shower)
{
    const float step = shower->self->reach / 10;
    SgRay *ray = &shower->ray;
    for (bool is_inside = true; is_inside && shower->energy > 0.0f;) {
        const float loss = sg_minf(shower->self->ionisation * step, shower->energy);
        is_inside = deposit(shower, ray->position, loss);
        shower->energy -= loss;
        ray->position = sg_vec3_step(ray->position, ray->direction, step);
    }
}

/* The shower begins after an exponential flight of mean `length`. Its depth from there follows a
 * gamma distribution that grows with ln E, and its width a steep core with a halo. */
static void develop(Shower *shower, float length)
{
    const float spots_per_gev = 5, least_spots = 6, most_spots = 400;
    const float halo_share = 0.3f, core_width = 0.25f, halo_width = 0.7f; /* in `length` */
    const SimulateShowers *self = shower->self;
    SgRandom *random = &shower->random;
    const SgNormalPair smear = sg_random_normal_pair(random);
    const float energy = shower->energy + self->stochastic * sqrtf(shower->energy) * smear.first +
                         self->constant * shower->energy * smear.second;
    const float start = length * sg_random_exponential(random);
    const float depth_scale = length * (0.4f + 0.12f * sg_logf(1.0f + shower->energy));
    const uint32_t n_spots =
        (uint32_t)sg_minf(least_spots + spots_per_gev * shower->energy, most_spots);
    const SgVec3 axis = shower->ray.direction;
    for (uint32_t spot = 0; energy > 0.0f && spot < n_spots; spot++) {
        const float depth = start + depth_scale * sg_random_gamma(random, 2);
        const float width =
            length * (sg_random_uniform(random) < halo_share ? halo_width : core_width);
        const SgNormalPair across = sg_random_normal_pair(random);
        const SgVec3 on_axis = sg_vec3_step(shower->ray.position, axis, depth);
        deposit(shower,
                sg_vec3_step(on_axis, sg_vec3_across(axis, across.first, across.second), width),
                energy / (float)n_spots);
    }
}

static SgStatus simulate_particle(Shower *shower, SgCall *call, uint32_t row)
{
    const float least_momentum = 1e-3f, limit = 1e9f; /* GeV */
    const SimulateShowers *self = shower->self;
    const SgParticlesIn *particles = &self->particles;
    const SgVec3 p = {particles->px[row], particles->py[row], particles->pz[row]};
    const float momentum = sg_vec3_length(p), mass = particles->mass[row];
    if (!(momentum < limit && fabsf(mass) < limit)) {
        return sg_fail(call, "particle %u has over %g GeV", row, (double)limit);
    }
    const Kind kind = kind_of(particles->pdg[row]);
    if (kind == NEUTRINO || momentum < least_momentum) {
        return SG_OK;
    }
    shower->ray = (SgRay){{self->beam_spot.x[0] + particles->vx[row],
                           self->beam_spot.y[0] + particles->vy[row],
                           self->beam_spot.z[0] + particles->vz[row]},
                          sg_vec3_unit(p)};
    /* The kinetic energy, in a form that keeps its digits for a slow particle. */
    shower->energy = momentum * momentum / (sqrtf(momentum * momentum + mass * mass) + fabsf(mass));
    const float turn_rate = sg_turn_rate(particles->charge[row], momentum, self->field.tesla[0]);
    if (!fly_to_calorimeter(shower, turn_rate)) {
        return SG_OK;
    }
    if (kind == MUON) {
        ionise(shower);
    } else {
        develop(shower, kind == HADRON ? self->interaction_length : 3 * self->radiation_length);
    }
    return SG_OK;
}

static SgStatus read_out(SimulateShowers *self, SgCall *call, const float *deposits,
                         SgRandom random)
{
    SgCaloHits *hits = &self->calo_hits;
    for (uint32_t cell = 0; cell < self->calo_cells.rows.count; cell++) {
        const float energy = deposits[cell] + self->noise * sg_random_normal(&random);
        if (energy > self->threshold) {
            const uint32_t row = hits->rows.count;
            if (!sg_resize(call, &hits->rows, (uint64_t)row + 1)) {
                return call->status;
            }
            hits->cell[row] = cell;
            hits->energy[row] = energy;
        }
    }
    return SG_OK;
}

static SgStatus produce(void *module, SgCall *call)
{
    SimulateShowers *self = module;
    Shower shower = {self, SG_SCRATCH(call, float, self->calo_cells.rows.count)};
    if (!shower.deposits) {
        return call->status;
    }
    memset(shower.deposits, 0, self->calo_cells.rows.count * sizeof *shower.deposits);
    const SgRandom event =
        sg_random_for_event("simulate_showers", (uint64_t)self->seed, call->source_id);
    for (uint32_t row = 0; row < self->particles.rows.count; row++) {
        shower.random = sg_random_branch(event, row);
        if (simulate_particle(&shower, call, row) != SG_OK) {
            return call->status;
        }
    }
    return read_out(self, call, shower.deposits, event);
}

static SgStatus prepare(void *module, SgCall *call)
{
    SimulateShowers *self = module;
    if (check_row_count(call, "beam_spot", self->beam_spot.rows, 1) ||
        check_row_count(call, "field", self->field.rows, 1)) {
        return call->status;
    }
    return cell_grid_build(&self->grid, call, &self->calo_cells, self->reach);
}

static const SgParam params[] = {
    SG_PARAM(SimulateShowers, seed, .value = 1,
             .help = "Another seed gives other showers and noise"),
    SG_PARAM(SimulateShowers, reach, .value = 35, .min = 0.1, .max = 1000, .unit = "cm",
             .help = "Energy goes to the nearest cell within this distance, or is lost"),
    SG_PARAM(SimulateShowers, max_path, .value = 1200, .min = 1, .max = 1e5, .unit = "cm",
             .help = "A particle that has not reached the calorimeter after this path is lost"),
    SG_PARAM(SimulateShowers, max_turns, .value = 3, .min = 0.01, .max = 1000,
             .help = "A particle is also lost after this many turns of its helix"),
    SG_PARAM(SimulateShowers, interaction_length, .value = 18, .min = 0.1, .max = 1000,
             .unit = "cm", .help = "Sets the depth and width of a hadron's shower"),
    SG_PARAM(SimulateShowers, radiation_length, .value = 1.6, .min = 0.01, .max = 100, .unit = "cm",
             .help = "Sets the depth and width of an electron's or photon's shower"),
    SG_PARAM(SimulateShowers, ionisation, .value = 0.012, .max = 1, .unit = "GeV/cm",
             .help = "The energy that a muon deposits"),
    SG_PARAM(SimulateShowers, stochastic, .value = 0.85, .max = 10, .unit = "sqrt(GeV)",
             .help = "A shower's energy fluctuates by this times its square root"),
    SG_PARAM(SimulateShowers, constant, .value = 0.07, .max = 1,
             .help = "A shower's energy also fluctuates, independently, by this fraction"),
    SG_PARAM(SimulateShowers, noise, .value = 0.03, .max = 100, .unit = "GeV",
             .help = "Gaussian noise on every cell"),
    SG_PARAM(SimulateShowers, threshold, .value = 0.08, .max = 1e4, .unit = "GeV",
             .help = "A cell is read out above this energy"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(SimulateShowers, particles, SgParticles,
             .columns = SG_NAMES("pdg", "charge", "mass", "px", "py", "pz", "vx", "vy", "vz"),
             .help = "The particles; they meet nothing before the calorimeter"),
    SG_INPUT(SimulateShowers, calo_cells, SgCaloCells, .columns = SG_NAMES("x", "y", "z"),
             .help = "The cells"),
    SG_INPUT(SimulateShowers, beam_spot, SgBeamSpot, .help = "The origin of the particles' frame"),
    SG_INPUT(SimulateShowers, field, SgField, .help = "The field, taken as uniform"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(SimulateShowers, calo_hits, SgCaloHits, .help = "The cells read out, in their order"),
    {0},
};

SG_PLUGIN(SimulateShowers, .name = "simulate_showers", .simulates = true,
          .help = "Sends particles into a calorimeter, down to the energies of its cells",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = produce);
