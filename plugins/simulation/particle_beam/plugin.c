/* A test beam: particles of one momentum, which fly side by side. */
#include "plugins/simulation/lib/generator.h"

typedef struct {
    int32_t seed, count, species, charge;
    float momentum, width, divergence;
    SgFloats start, direction;
    SgParticles particles;
} ParticleBeam;

static SgVec3 vector_of(SgFloats list)
{
    return sg_vec3(list.values[0], list.values[1], list.values[2]);
}

static SgStatus prepare(void *module, SgCall *call)
{
    const ParticleBeam *self = module;
    if (self->direction.count != 3 || !(sg_vec3_length(vector_of(self->direction)) > 1e-6f)) {
        return sg_fail_param(call, "direction", -1, "give x, y and z, which may not all be 0");
    }
    return self->start.count == 3 ? SG_OK : sg_fail_param(call, "start", -1, "give x, y and z");
}

static SgVec3 spread(SgVec3 axis, float sigma, SgRandom *random)
{
    const SgNormalPair offset = sg_random_normal_pair(random);
    return sg_vec3_across(axis, sigma * offset.first, sigma * offset.second);
}

static SgStatus produce(void *module, SgCall *call)
{
    ParticleBeam *self = module;
    const SgVec3 axis = sg_vec3_unit(vector_of(self->direction));
    SgRandom random = sg_random_for_event("particle_beam", (uint64_t)self->seed, call->source_id);
    for (int32_t i = 0; i < self->count && call->status == SG_OK; i++) {
        const SgOrigin origin = {
            sg_vec3_step(spread(axis, self->width, &random), vector_of(self->start), 1.0f), 0,
            true};
        const SgVec3 ahead = sg_vec3_step(spread(axis, self->divergence, &random), axis, 1.0f);
        const int32_t sign = sg_random_sign(&random);
        sg_add_particle(call, &self->particles, origin, sg_species(self->species),
                        self->charge ? self->charge : sign,
                        sg_vec3_scale(sg_vec3_unit(ahead), self->momentum));
    }
    return call->status;
}

static const SgParam params[] = {
    SG_GUN_PARAMS(ParticleBeam),
    SG_PARAM(ParticleBeam, momentum, .value = 5, .min = 1e-3, .max = 1e5, .unit = "GeV",
             .help = "The momentum of every particle"),
    SG_PARAM(ParticleBeam, start, .text = "[0.0, 0.0, 0.0]", .min = -1e5, .max = 1e5, .unit = "cm",
             .help = "Where the beam begins, as x, y and z from the beam spot"),
    SG_PARAM(ParticleBeam, direction, .text = "[0.0, 0.0, 1.0]", .min = -1e6, .max = 1e6,
             .help = "The beam's axis, as x, y and z"),
    SG_PARAM(ParticleBeam, width, .value = 0.2, .min = 0, .max = 1e4, .unit = "cm",
             .help = "Gaussian width across the axis, at the start"),
    SG_PARAM(ParticleBeam, divergence, .value = 0.001, .min = 0, .max = 10, .unit = "rad",
             .help = "Gaussian width of the slopes to the axis"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(ParticleBeam, particles, SgParticles, .columns = SG_NAMES("collision"),
              .help = "The particles"),
    {0},
};

SG_PLUGIN(ParticleBeam, .name = "particle_beam", .simulates = true,
          .help = "Shoots a test beam of charged particles", .params = params, .outputs = outputs,
          .prepare = prepare, .produce_cpu = produce);
