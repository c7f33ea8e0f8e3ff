/* The tightest cuts that pass the wanted share of true doublets and triplets. Each is found by
 * bisection on the seeding's own test, so the two cannot drift apart. */
#include "kernels/physics/seeding/doublet_cuts.h"
#include "plugins/simulation/survey/survey.h"

#define ANY_LAYER SG_NONE
#define NO_CUT 1e4f

/* Whether consecutive hits pass. A larger `limit` passes more. */
typedef bool (*Test)(const SpacePoint *points, float limit);

typedef struct {
    Test passes;
    uint32_t n_hits;
    uint32_t keyed_hit; /* the one whose layer selects the limit */
    float widest;
} Cut;

static bool doublet_within(const SpacePoint *points, float z0_max, float curvature_max)
{
    const float diameter = 2 * RADIANS_PER_AZIMUTH / curvature_max;
    const LayerPair pair = {.azimuth_max2 = INFINITY,
                            .dr_max = NO_CUT,
                            .z0_max = z0_max,
                            .diameter2 = diameter * diameter};
    DoubletHit inner = doublet_hit(points[0].x, points[0].y, points[0].z, 0);
    const DoubletHit outer = doublet_hit(points[1].x, points[1].y, points[1].z, 0);
    inner.azimuth += AZIMUTH_TURN * sg_roundf((outer.azimuth - inner.azimuth) / AZIMUTH_TURN);
    return doublet_passes(&pair, inner, outer);
}

static bool doublet_is_from_beam(const SpacePoint *points, float z0_max)
{
    return doublet_within(points, z0_max, NO_CUT);
}

static bool doublet_is_stiff(const SpacePoint *points, float curvature_max)
{
    return doublet_within(points, NO_CUT, curvature_max);
}

static bool triplet_is_aligned(const SpacePoint *points, float tolerance)
{
    return segments_align(segment_between(points[0], points[1]),
                          segment_between(points[1], points[2]), tolerance * tolerance);
}

static bool triplet_is_from_beam(const SpacePoint *points, float tip_max)
{
    return circle_passes(points[0], points[1], points[2], NO_CUT, tip_max);
}

static bool triplet_is_stiff(const SpacePoint *points, float curvature_max)
{
    /* The test also cuts on tip, and needs that limit to be below the circle's diameter. */
    return circle_passes(points[0], points[1], points[2], curvature_max * curvature_max,
                         points[0].r);
}

/* `cases` has room for every hit of the sample. Returns 0 if no seed meets the cut there. */
static float tightest_limit(const Survey *self, const Sample *sample, Cut cut, uint32_t layer,
                            const SpacePoint **cases)
{
    uint32_t n_cases = 0;
    for (const TrueSeed *shot = sample->shots; shot < sample->shots + sample->n_shots; shot++) {
        for (uint32_t k = 0; k + cut.n_hits <= shot->n_hits; k++) {
            if (layer == ANY_LAYER || shot->layers[k + cut.keyed_hit] == layer) {
                cases[n_cases++] = &shot->points[k];
            }
        }
    }
    float low = 1e-6f, high = cut.widest;
    while (n_cases > 0 && high > 1.01f * low) {
        const float middle = sqrtf(low * high);
        uint32_t n_passed = 0;
        for (uint32_t i = 0; i < n_cases; i++) {
            n_passed += cut.passes(cases[i], middle);
        }
        *((float)n_passed >= self->coverage * (float)n_cases ? &high : &low) = middle;
    }
    return n_cases > 0 ? high : 0.0f;
}

SgStatus survey_cuts(Survey *self, SgCall *call, const Sample *sample)
{
    const SpacePoint **cases =
        SG_SCRATCH(call, const SpacePoint *, (size_t)sample->n_shots *MAX_SEED_HITS);
    if (!cases || !sg_resize(call, &self->limits.rows, 1)) {
        return call->status;
    }
    uint32_t n_visits = 0;
    for (uint32_t layer = 0; layer < self->n_layers; layer++) {
        self->layers.alignment[layer] =
            tightest_limit(self, sample, (Cut){triplet_is_aligned, 3, 1, 1.0f}, layer, cases);
        self->layers.tip_max[layer] =
            tightest_limit(self, sample, (Cut){triplet_is_from_beam, 3, 0, 100.0f}, layer, cases);
        n_visits += sample->crossings[layer].count;
    }
    const float gev_per_cm = SG_GEV_PER_TESLA_CM * fabsf(self->field.tesla[0]);
    SgSeedLimits *limits = &self->limits;
    limits->z0_max[0] =
        tightest_limit(self, sample, (Cut){doublet_is_from_beam, 2, 0, NO_CUT}, ANY_LAYER, cases);
    limits->doublet_pt_min[0] =
        gev_per_cm /
        tightest_limit(self, sample, (Cut){doublet_is_stiff, 2, 0, 1.0f}, ANY_LAYER, cases);
    limits->triplet_pt_min[0] =
        gev_per_cm /
        tightest_limit(self, sample, (Cut){triplet_is_stiff, 3, 0, 1.0f}, ANY_LAYER, cases);
    limits->eta_max[0] = sample->eta_max;
    limits->layers_per_particle[0] = (float)n_visits / (float)sample->n_shots;
    return SG_OK;
}
