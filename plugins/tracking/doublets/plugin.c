#include "plugins/lib/layer_params.h"
#include "plugins/tracking/doublets/doublets.h"
#include "plugins/tracking/lib/bending_field.h"

typedef struct {
    int32_t inner, outer;
    float dphi_max, z_min, z_max, dr_max;
    int32_t size_min, size_difference_max, size_mismatch_max;
    int32_t inner_shortfall_max, outer_shortfall_max;
    bool jumping;
} PairSettings;

static float size_limit(int32_t setting)
{
    return setting < 0 ? INFINITY : (float)setting;
}

static LayerPair layer_pair(const Doublets *self, const PairSettings *settings)
{
    const float azimuth_max = sg_roundf(settings->dphi_max / RADIANS_PER_AZIMUTH);
    const float mismatch_max = size_limit(settings->size_mismatch_max);
    const float shortfall_max = sg_minf(mismatch_max, size_limit(settings->inner_shortfall_max));
    const float rounding = 0.5f; /* limits apply to the predicted size as a whole number */
    return (LayerPair){
        .z_min = settings->z_min,
        .z_max = settings->z_max,
        .size_min = (float)settings->size_min,
        .outer_layer = (uint32_t)settings->outer,
        .azimuth_max = azimuth_max,
        .azimuth_max2 = azimuth_max * azimuth_max,
        .size_cuts = (settings->size_difference_max >= 0 ? CUT_SIZE_DIFFERENCE : 0) |
                     (sg_is_finite(shortfall_max) ? CUT_INNER_SIZE : 0) |
                     (settings->outer_shortfall_max >= 0 ? CUT_OUTER_SIZE : 0),
        .dr_max = settings->dr_max,
        .z0_max = self->z0_max,
        .diameter2 = self->common_cuts.diameter2,
        .size_difference_max = size_limit(settings->size_difference_max),
        .size_per_slope = self->size_per_slope,
        .inner_excess_max = mismatch_max + rounding,
        .inner_shortfall_max = shortfall_max + rounding,
        .outer_shortfall_max = size_limit(settings->outer_shortfall_max) + rounding,
    };
}

static SgStatus check_pair(const Doublets *self, SgCall *call, uint32_t index)
{
    const PairSettings *pairs = self->pairs.values;
    const PairSettings *pair = &pairs[index];
    if (check_layer(call, "pairs", index, pair->inner, self->n_layers) ||
        check_layer(call, "pairs", index, pair->outer, self->n_layers)) {
        return call->status;
    }
    if (pair->inner == pair->outer || pair->z_min > pair->z_max) {
        return sg_fail_param(call, "pairs", (int32_t)index,
                             "the layers must differ, and z_min may not exceed z_max");
    }
    for (uint32_t other = 0; other < index; other++) {
        if (pairs[other].inner == pair->inner && pairs[other].outer == pair->outer) {
            return sg_fail_param(call, "pairs", (int32_t)index, "layers %d and %d are paired twice",
                                 pair->inner, pair->outer);
        }
    }
    return SG_OK;
}

static SgStatus prepare(void *module, SgCall *call)
{
    Doublets *self = module;
    const PairSettings *settings = self->pairs.values;
    self->n_layers = count_layers(call, &self->geometry);
    LayerPair *pairs = sg_table(call, &self->layer_pairs, self->pairs.count, sizeof *pairs);
    uint32_t *first = sg_table(call, &self->first_pair, self->n_layers + 1, sizeof *first);
    if (call->status != SG_OK || check_bending_field(call, &self->field)) {
        return call->status;
    }
    for (uint32_t i = 0; i < self->pairs.count; i++) {
        if (check_pair(self, call, i)) {
            return call->status;
        }
    }
    const float radius = self->pt_min / (SG_GEV_PER_TESLA_CM * self->field.tesla[0]);
    const float diameter = 2 * radius * RADIANS_PER_AZIMUTH;
    self->common_cuts = (LayerPair){.z0_max = self->z0_max,
                                    .diameter2 = diameter * diameter,
                                    .size_per_slope = self->size_per_slope};
    uint32_t count = 0;
    for (uint32_t layer = 0; layer < self->n_layers; layer++) {
        for (uint32_t i = 0; i < self->pairs.count; i++) {
            if ((uint32_t)settings[i].inner == layer &&
                (self->jumping_pairs || !settings[i].jumping)) {
                pairs[count++] = layer_pair(self, &settings[i]);
            }
        }
        first[layer + 1] = count;
    }
    return SG_OK;
}

static const SgParam pair_fields[] = {
    SG_PARAM(PairSettings, inner, .required = true, .help = "Layer of the inner hit"),
    SG_PARAM(PairSettings, outer, .required = true, .help = "Layer of the outer hit"),
    SG_PARAM(PairSettings, dphi_max, .required = true, .min = 0, .max = 3, .unit = "rad",
             .help = "Largest difference in azimuth"),
    SG_PARAM(PairSettings, z_min, .value = -1e6, .unit = "cm", .help = "Lowest z of the inner hit"),
    SG_PARAM(PairSettings, z_max, .value = 1e6, .unit = "cm", .help = "Highest z of the inner hit"),
    SG_PARAM(PairSettings, dr_max, .value = 1e6, .min = 0, .max = 1e6, .unit = "cm",
             .help = "Largest difference in radius"),
    SG_PARAM(PairSettings, size_min, .unit = "pitch/8", .help = "Smallest size_y of the inner hit"),
    SG_PARAM(PairSettings, size_difference_max, .value = -1, .unit = "pitch/8",
             .help = "Largest difference between the two size_y; -1 for no cut"),
    SG_PARAM(PairSettings, size_mismatch_max, .value = -1, .unit = "pitch/8",
             .help = "Largest difference between the inner size_y and what the doublet's slope "
                     "predicts; -1 for no cut"),
    SG_PARAM(PairSettings, inner_shortfall_max, .value = -1, .unit = "pitch/8",
             .help = "How far the inner size_y may fall short of that prediction; -1 for no cut"),
    SG_PARAM(PairSettings, outer_shortfall_max, .value = -1, .unit = "pitch/8",
             .help = "The same for the outer size_y"),
    SG_PARAM(PairSettings, jumping, .help = "The pair skips a layer"),
    {0},
};

static const SgParam params[] = {
    SG_PARAM(Doublets, pairs, .required = true, .fields = pair_fields,
             .record_size = sizeof(PairSettings),
             .help = "The pairs of layers to search, with their cuts. A hit whose size_y is not "
                     "positive passes all cuts on size"),
    SG_PARAM(Doublets, jumping_pairs, .value = true, .help = "Use the pairs that skip a layer"),
    SG_PARAM(Doublets, pt_min, .value = 0.5, .min = 0, .max = 1e4, .unit = "GeV",
             .help = "Lowest pT of a track from the beam line through both hits"),
    SG_PARAM(Doublets, z0_max, .value = 12, .min = 1e-3, .max = 1e6, .unit = "cm",
             .help = "Largest |z| at which the line through both hits, in r-z, may meet the beam"),
    SG_PARAM(Doublets, size_per_slope, .value = 15.2, .min = 0, .max = 1e6, .unit = "pitch/8",
             .help = "A barrel hit's size_y is predicted as this times |dz/dr|. It is 8 times the "
                     "sensor's thickness over its pitch"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Doublets, hits, SgHits, .columns = SG_NAMES("module", "x", "y", "z", "size_y"),
             .help = "The hits to pair, in any order"),
    SG_INPUT(Doublets, mask, SgHitMask, .optional = true, .help = "Hits to leave out"),
    SG_INPUT(Doublets, geometry, SgGeometry, .columns = SG_NAMES("layer"),
             .help = "Gives each hit its layer"),
    SG_INPUT(Doublets, field, SgField, .help = "Turns pt_min into a radius"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Doublets, doublets, SgDoublets, .help = "The pairs of hits that pass all cuts"),
    {0},
};

SG_PLUGIN(Doublets, .name = "doublets", .help = "Pairs hits of two layers that point at the beam",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = doublets_cpu, .produce_gpu = SG_IF_GPU(doublets_gpu));
