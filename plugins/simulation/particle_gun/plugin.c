#include "plugins/lib/row_count.h"
#include "plugins/simulation/lib/generator.h"

typedef struct {
    int32_t seed, count, species, charge;
    float pt_min, pt_max, eta_min, eta_max;
    SgBeamSpotIn beam_spot;
    SgParticles particles;
    SgCollisions collisions;
} ParticleGun;

static SgStatus prepare(void *module, SgCall *call)
{
    const ParticleGun *self = module;
    if (self->pt_max < self->pt_min) {
        return sg_fail_param(call, "pt_max", -1, "%g is below pt_min, %g", (double)self->pt_max,
                             (double)self->pt_min);
    }
    if (self->eta_max < self->eta_min) {
        return sg_fail_param(call, "eta_max", -1, "%g is below eta_min, %g", (double)self->eta_max,
                             (double)self->eta_min);
    }
    return check_row_count(call, "beam_spot", self->beam_spot.rows, 1);
}

static SgStatus produce(void *module, SgCall *call)
{
    ParticleGun *self = module;
    SgRandom random = sg_random_for_event("particle_gun", (uint64_t)self->seed, call->source_id);
    if (!sg_resize(call, &self->collisions.rows, 1)) {
        return call->status;
    }
    const SgOrigin origin = sg_place_collision(&self->collisions, 0, &self->beam_spot, &random);
    const float log_range = sg_logf(self->pt_max / self->pt_min);
    for (int32_t i = 0; i < self->count && call->status == SG_OK; i++) {
        const float pt = self->pt_min * sg_expf(log_range * sg_random_uniform(&random));
        const SgVec3 momentum = sg_random_momentum(&random, pt, self->eta_min, self->eta_max);
        const int32_t sign = sg_random_sign(&random);
        sg_add_particle(call, &self->particles, origin, sg_species(self->species),
                        self->charge ? self->charge : sign, momentum);
    }
    return call->status;
}

static const SgParam params[] = {
    SG_GUN_PARAMS(ParticleGun),
    SG_PARAM(ParticleGun, pt_min, .value = 1, .min = 1e-3, .max = 1e5, .unit = "GeV",
             .help = "Lowest pT; the spectrum is flat in log(pT)"),
    SG_PARAM(ParticleGun, pt_max, .value = 100, .min = 1e-3, .max = 1e5, .unit = "GeV",
             .help = "Highest pT"),
    SG_PARAM(ParticleGun, eta_min, .value = -2.5, .min = -8, .max = 8,
             .help = "Lowest pseudorapidity; the spectrum is flat"),
    SG_PARAM(ParticleGun, eta_max, .value = 2.5, .min = -8, .max = 8,
             .help = "Highest pseudorapidity"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(ParticleGun, beam_spot, SgBeamSpot, .optional_columns = SG_BEAM_SPOT_OPTIONAL,
             .help = "The region from which their origin is drawn"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(ParticleGun, particles, SgParticles, .columns = SG_NAMES("collision"),
              .help = "The particles"),
    SG_OUTPUT(ParticleGun, collisions, SgCollisions, .help = "The one point that they come from"),
    {0},
};

SG_PLUGIN(ParticleGun, .name = "particle_gun", .simulates = true,
          .help = "Shoots charged particles from one point of the beam spot", .params = params,
          .inputs = inputs, .outputs = outputs, .prepare = prepare, .produce_cpu = produce);
