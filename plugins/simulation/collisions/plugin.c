/* The charged particles of proton collisions at LHC energies, from a few measured distributions. */
#include "plugins/lib/row_count.h"
#include "plugins/simulation/lib/generator.h"

typedef struct {
    int32_t seed;
    float pileup, density, mean_pt, eta_max, k_shorts, lambdas;
    int32_t jets, b_jets;
    SgBeamSpotIn beam_spot;
    SgParticles particles;
    SgCollisions collisions;
} Collisions;

/* The collision that is being generated. */
typedef struct {
    Collisions *self;
    SgCall *call;
    SgRandom random;
    SgOrigin origin;
} Collision;

static void add_hadron(Collision *collision, SgOrigin origin, SgVec3 momentum)
{
    const float pions = 0.82f, kaons = 0.12f;
    const float kind = sg_random_uniform(&collision->random);
    const SgSpecies species = kind < pions ? SG_PION : kind < pions + kaons ? SG_KAON : SG_PROTON;
    sg_add_particle(collision->call, &collision->self->particles, origin, species,
                    sg_random_sign(&collision->random), momentum);
}

/* Tsallis's spectrum, pT (1 + pT / (2 mean))^-7, is a ratio of two gamma distributions. */
static SgVec3 soft_momentum(Collision *collision, float mean_pt)
{
    const float above = sg_random_gamma(&collision->random, 2);
    const float below = sg_random_gamma(&collision->random, 5);
    const float eta_max = collision->self->eta_max;
    return sg_random_momentum(&collision->random, 2 * mean_pt * above / below, -eta_max, eta_max);
}

static SgOrigin decay_point(Collision *collision, SgVec3 direction, float mean_flight)
{
    const float flight = mean_flight * sg_random_exponential(&collision->random);
    return (SgOrigin){sg_vec3_step(collision->origin.position, direction, flight),
                      collision->origin.collision, false};
}

/* A neutral particle that decays to two charged ones. */
typedef struct {
    float mass, lifetime; /* GeV; c tau in cm */
    float harder;         /* its mean pT over that of the charged particles */
    SgSpecies plus, minus;
} Decay;

#define K_SHORT ((Decay){0.497611f, 2.684f, 1.4f, SG_PION, SG_PION})
#define LAMBDA ((Decay){1.115683f, 7.89f, 2.0f, SG_PROTON, SG_PION})
#define ANTI_LAMBDA ((Decay){LAMBDA.mass, LAMBDA.lifetime, LAMBDA.harder, SG_PION, SG_PROTON})

/* It is isotropic in the rest frame. */
static void add_decay(Collision *collision, Decay decay)
{
    const float mass = decay.mass;
    const SgVec3 momentum = soft_momentum(collision, decay.harder * collision->self->mean_pt);
    const SgVec3 axis = sg_vec3_unit(momentum);
    const float beta_gamma = sg_vec3_length(momentum) / mass;
    const SgOrigin origin = decay_point(collision, axis, beta_gamma * decay.lifetime);

    /* The positive daughter's share of the energy at rest, and its momentum there. */
    const float plus2 = decay.plus.mass * decay.plus.mass;
    const float share = 0.5f + 0.5f * (plus2 - decay.minus.mass * decay.minus.mass) / (mass * mass);
    const float at_rest = sqrtf(share * share * mass * mass - plus2);
    const float cosine = sg_random_between(&collision->random, -1.0f, 1.0f);
    const SgSinCos azimuth = sg_random_azimuth(&collision->random);
    const float across = at_rest * sqrtf(1.0f - cosine * cosine);
    const float along = at_rest * cosine * sqrtf(1.0f + beta_gamma * beta_gamma);
    const SgVec3 kick =
        sg_vec3_step(sg_vec3_across(axis, across * azimuth.cos, across * azimuth.sin), axis, along);
    sg_add_particle(collision->call, &collision->self->particles, origin, decay.minus, -1,
                    sg_vec3_step(sg_vec3_scale(momentum, 1 - share), kick, -1));
    sg_add_particle(collision->call, &collision->self->particles, origin, decay.plus, 1,
                    sg_vec3_step(sg_vec3_scale(momentum, share), kick, 1));
}

/* `activity` is the expected multiplicity, over that of an average collision. */
static void add_soft_particles(Collision *collision, float activity)
{
    const Collisions *self = collision->self;
    const float mean = activity * self->density * 2 * self->eta_max;
    for (uint32_t n = sg_random_poisson(&collision->random, mean); n > 0; n--) {
        add_hadron(collision, collision->origin, soft_momentum(collision, self->mean_pt));
    }
    for (uint32_t n = sg_random_poisson(&collision->random, mean * self->k_shorts); n > 0; n--) {
        add_decay(collision, K_SHORT);
    }
    for (uint32_t n = sg_random_poisson(&collision->random, mean * self->lambdas); n > 0; n--) {
        add_decay(collision, sg_random_sign(&collision->random) > 0 ? LAMBDA : ANTI_LAMBDA);
    }
}

/* A gamma distribution of mean 1 and shape 3/2, which makes the multiplicity negative binomial. */
static float random_activity(SgRandom *random)
{
    const float normal = sg_random_normal(random);
    return (sg_random_exponential(random) + 0.5f * normal * normal) / 1.5f;
}

static void add_jet(Collision *collision, bool from_b_quark)
{
    const float pt_min = 25.0f, pt_slope = 40.0f, kick = 0.5f; /* GeV */
    const float mean_hadrons = 11.0f, charged_share = 0.6f;
    const float b_flight = 0.2f; /* cm, on average */
    const uint32_t b_daughters = 4;
    SgRandom *random = &collision->random;
    const float pt = pt_min + pt_slope * sg_random_exponential(random);
    const float eta_max = sg_minf(collision->self->eta_max, 2.2f);
    const SgVec3 jet = sg_random_momentum(random, pt, -eta_max, eta_max);
    const SgVec3 axis = sg_vec3_unit(jet);
    const SgOrigin decay = decay_point(collision, axis, b_flight);
    const uint32_t count = sg_random_poisson(random, mean_hadrons);
    for (uint32_t i = 0; i < count; i++) {
        const float share = charged_share / mean_hadrons * sg_random_exponential(random);
        const SgNormalPair across = sg_random_normal_pair(random);
        const SgVec3 spread = sg_vec3_across(axis, kick * across.first, kick * across.second);
        add_hadron(collision, from_b_quark && i < b_daughters ? decay : collision->origin,
                   sg_vec3_step(spread, jet, share));
    }
}

static void add_hard_particles(Collision *collision)
{
    const float underlying_activity = 2.5f;
    for (int32_t jet = 0; jet < collision->self->jets; jet++) {
        add_jet(collision, jet < collision->self->b_jets);
    }
    add_soft_particles(collision, underlying_activity);
}

static SgStatus prepare(void *module, SgCall *call)
{
    const Collisions *self = module;
    return check_row_count(call, "beam_spot", self->beam_spot.rows, 1);
}

/* Each collision has its own stream, so more pileup leaves the earlier collisions as they were. */
static SgStatus produce(void *module, SgCall *call)
{
    Collisions *self = module;
    SgRandom event = sg_random_for_event("collisions", (uint64_t)self->seed, call->source_id);
    const uint32_t count = 1 + sg_random_poisson(&event, self->pileup);
    if (!sg_resize(call, &self->collisions.rows, count)) {
        return call->status;
    }
    for (uint32_t c = 0; c < count && call->status == SG_OK; c++) {
        Collision collision = {.self = self, .call = call, .random = sg_random_branch(event, c)};
        collision.origin =
            sg_place_collision(&self->collisions, c, &self->beam_spot, &collision.random);
        if (c == 0) {
            add_hard_particles(&collision);
        } else {
            add_soft_particles(&collision, random_activity(&collision.random));
        }
    }
    return call->status;
}

static const SgParam params[] = {
    SG_PARAM(Collisions, seed, .value = 1, .help = "Another seed gives other events"),
    SG_PARAM(Collisions, pileup, .value = 50, .max = 10000,
             .help = "Mean number of soft collisions beside the hard one"),
    SG_PARAM(Collisions, density, .value = 6, .max = 2000,
             .help = "Mean charged particles per soft collision and unit of pseudorapidity"),
    SG_PARAM(Collisions, mean_pt, .value = 0.53, .min = 0.01, .max = 100, .unit = "GeV",
             .help = "Mean pT of soft particles"),
    SG_PARAM(Collisions, eta_max, .value = 3, .min = 0.1, .max = 6,
             .help = "Soft particles are spread evenly up to this |pseudorapidity|"),
    SG_PARAM(Collisions, k_shorts, .value = 0.05, .max = 1,
             .help = "Decays of a K-short to two pions, per soft charged particle"),
    SG_PARAM(Collisions, lambdas, .max = 1,
             .help = "Decays of a Lambda or anti-Lambda to a proton and a pion, likewise"),
    SG_PARAM(Collisions, jets, .value = 5, .max = 1000, .help = "Jets in the hard collision"),
    SG_PARAM(Collisions, b_jets, .value = 2, .max = 1000,
             .help = "How many of the jets have a decay, a few mm from the collision"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Collisions, beam_spot, SgBeamSpot, .optional_columns = SG_BEAM_SPOT_OPTIONAL,
             .help = "Where the collisions happen"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Collisions, particles, SgParticles, .columns = SG_NAMES("collision"),
              .help = "The charged particles, by collision"),
    SG_OUTPUT(Collisions, collisions, SgCollisions, .help = "The collisions"),
    {0},
};

SG_PLUGIN(Collisions, .name = "collisions", .simulates = true,
          .help = "Generates one hard proton collision with jets, and soft ones around it",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = produce);
