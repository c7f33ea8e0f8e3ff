#include "plugins/lib/layer_params.h"
#include "plugins/tracking/lib/bending_field.h"
#include "plugins/tracking/ntuplets/ntuplets.h"

typedef struct {
    int32_t inner, outer, hole;
} StartSettings;

typedef struct {
    int32_t inner, outer;
    float alignment, tip_max, combined_max;
} TighterSettings;

static SgStatus prepare_cuts(Ntuplets *self, SgCall *call)
{
    const uint32_t n_layers = self->n_layers;
    ConnectionCuts *cuts = sg_table(call, &self->cuts, N_ROLES * n_layers * n_layers, sizeof *cuts);
    float *alignments = sg_table(call, &self->alignments, n_layers, sizeof *alignments);
    if (call->status != SG_OK) {
        return call->status;
    }
    for (uint32_t outer = 0; outer < n_layers; outer++) {
        alignments[outer] = value_for_layer(self->alignment, outer) / self->alignment_pt;
        for (uint32_t inner = 0; inner < n_layers; inner++) {
            cuts[cuts_index(self, inner, outer, AS_FIRST)] = (ConnectionCuts){
                alignments[outer], value_for_layer(self->tip_max, inner), INFINITY};
            cuts[cuts_index(self, inner, outer, AS_SECOND)] =
                (ConnectionCuts){INFINITY, INFINITY, INFINITY};
        }
    }
    for (uint32_t i = 0; i < self->tighter.count; i++) {
        const TighterSettings *own = (const TighterSettings *)self->tighter.values + i;
        if (check_layer(call, "tighter", i, own->inner, n_layers) ||
            check_layer(call, "tighter", i, own->outer, n_layers)) {
            return call->status;
        }
        for (Role role = AS_FIRST; role < N_ROLES; role++) {
            ConnectionCuts *pair =
                &cuts[cuts_index(self, (uint32_t)own->inner, (uint32_t)own->outer, role)];
            *pair = tighter_of(
                *pair, (ConnectionCuts){own->alignment / self->alignment_pt, own->tip_max,
                                        own->combined_max < 2 ? own->combined_max : INFINITY});
        }
    }
    return call->status;
}

static SgStatus prepare_starts(Ntuplets *self, SgCall *call)
{
    const uint32_t n_layers = self->n_layers;
    int16_t *rules = sg_table(call, &self->start_rules, n_layers * n_layers, sizeof *rules);
    for (uint32_t i = 0; rules && i < n_layers * n_layers; i++) {
        rules[i] = self->starts.count > 0 ? STARTS_NOTHING : STARTS_ANYTHING;
    }
    for (uint32_t i = 0; rules && i < self->starts.count; i++) {
        const StartSettings *start = (const StartSettings *)self->starts.values + i;
        const bool needs_hole = self->hole_test && start->hole >= 0;
        if (check_layer(call, "starts", i, start->inner, n_layers) ||
            check_layer(call, "starts", i, start->outer, n_layers) ||
            (start->hole >= 0 && check_layer(call, "starts", i, start->hole, n_layers))) {
            return call->status;
        }
        if (needs_hole && self->hole_layers[start->hole].n_ladders == 0) {
            return sg_fail_param(call, "starts", (int32_t)i,
                                 "the hole test needs a barrel layer, but layer %d is not one",
                                 start->hole);
        }
        rules[(uint32_t)start->inner * n_layers + (uint32_t)start->outer] =
            (int16_t)(needs_hole ? start->hole : STARTS_ANYTHING);
    }
    return call->status;
}

static bool is_in_a_start(const Ntuplets *self, uint32_t layer)
{
    const StartSettings *starts = self->starts.values;
    bool is_named = self->starts.count == 0;
    for (uint32_t i = 0; i < self->starts.count; i++) {
        is_named |= (uint32_t)starts[i].inner == layer || (uint32_t)starts[i].outer == layer;
    }
    return is_named;
}

/* A typical radial length of a doublet, from how far the layers in use are from the beam. */
static float usual_dr(const Ntuplets *self)
{
    const SgGeometryIn *geometry = &self->geometry;
    float sum = 0, count = 0;
    for (uint32_t m = 0; m < geometry->rows.count; m++) {
        if (is_in_a_start(self, geometry->layer[m])) {
            sum += radius_of(geometry->x[m], geometry->y[m]);
            count++;
        }
    }
    return sg_clampf(0.36f * sum / count, 0.1f, 1e3f);
}

static SgStatus prepare(void *module, SgCall *call)
{
    Ntuplets *self = module;
    self->n_layers = count_layers(call, &self->geometry);
    if (call->status != SG_OK || check_bending_field(call, &self->field) ||
        check_per_layer(call, "alignment", self->alignment, self->n_layers) ||
        check_per_layer(call, "tip_max", self->tip_max, self->n_layers) ||
        prepare_cuts(self, call) || (self->hole_test && prepare_ladders(self, call))) {
        return call->status;
    }
    const float curvature = SG_GEV_PER_TESLA_CM * self->field.tesla[0] / self->pt_min;
    self->curvature2_max = curvature * curvature;
    self->usual_dr = usual_dr(self);
    return prepare_starts(self, call);
}

static const SgParam start_fields[] = {
    SG_PARAM(StartSettings, inner, .required = true, .help = "Layer of the first hit"),
    SG_PARAM(StartSettings, outer, .required = true, .help = "Layer of the second hit"),
    SG_PARAM(StartSettings, hole, .value = -1, .min = -1, .max = MAX_LAYERS,
             .help = "The hole test keeps a triplet with this start only if it points at a gap in "
                     "this barrel layer; -1 for no test"),
    {0},
};

static const SgParam tighter_fields[] = {
    SG_PARAM(TighterSettings, inner, .required = true, .help = "Layer of the doublet's inner hit"),
    SG_PARAM(TighterSettings, outer, .required = true, .help = "Layer of its outer hit"),
    SG_PARAM(TighterSettings, alignment, .value = 100, .min = 0, .max = 100,
             .help = "Replaces the module's alignment, if it is smaller"),
    SG_PARAM(TighterSettings, tip_max, .value = 1e3, .min = 0, .max = 1e3, .unit = "cm",
             .help = "Replaces the module's tip_max, if it is smaller"),
    SG_PARAM(TighterSettings, combined_max, .value = 2, .min = 0, .max = 2,
             .help = "Largest sum of the squares of the kink and of the distance from the beam, "
                     "each divided by its own limit. 2 cuts nothing"),
    {0},
};

static const SgParam params[] = {
    SG_PARAM(Ntuplets, starts, .fields = start_fields, .record_size = sizeof(StartSettings),
             .help = "The pairs of layers with which an ntuplet may begin; if empty, all"),
    SG_PARAM(Ntuplets, hits_min, .value = 3, .min = 3, .max = MAX_PATH_HITS,
             .help = "Fewest hits of an ntuplet"),
    SG_PARAM(Ntuplets, alignment, .text = "[0.002]", .min = 0, .max = 100,
             .help =
                 "Tolerance for a kink in r-z at the middle of three hits. Two central doublets of "
                 "equal length may differ in dz/dr by 4 * alignment / alignment_pt. One value for "
                 "each layer of that hit; further layers use the last"),
    SG_PARAM(Ntuplets, alignment_pt, .value = 0.9, .min = 1e-3, .max = 1e4, .unit = "GeV",
             .help = "The alignment tolerances are divided by this"),
    SG_PARAM(Ntuplets, pt_min, .value = 0.35, .min = 1e-3, .max = 1e4, .unit = "GeV",
             .help = "Lowest pT of the circle through three consecutive hits"),
    SG_PARAM(Ntuplets, tip_max, .text = "[0.15]", .min = 0, .max = 1e3, .unit = "cm",
             .help = "Largest distance of that circle from the beam. One value for each layer of "
                     "the first hit; further layers use the last"),
    SG_PARAM(Ntuplets, tighter, .fields = tighter_fields, .record_size = sizeof(TighterSettings),
             .help = "Tighter cuts for every connection of the doublets between two layers"),
    SG_PARAM(Ntuplets, early_fishbone, .value = true,
             .help = "Before the search, drop a doublet that has a shorter parallel one"),
    SG_PARAM(Ntuplets, late_fishbone,
             .help = "After the search, mark the ntuplets through such a doublet as duplicates"),
    SG_PARAM(
        Ntuplets, fishbone_cosine2, .value = 0.99999, .min = 0, .max = 1,
        .help =
            "Two doublets count as parallel if the squared cosine of their angle is at least this"),
    SG_PARAM(Ntuplets, hole_test,
             .help = "Keep a triplet only if it points at a gap in the layer that it lacks"),
    SG_PARAM(Ntuplets, hole_tolerance, .text = "[0.4, 0.2]", .min = 0, .max = 1e3, .unit = "cm",
             .help = "Half the width of a gap between modules. One value for each layer; further "
                     "layers use the last"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Ntuplets, doublets, SgDoublets, .help = "The doublets to connect"),
    SG_INPUT(Ntuplets, hits, SgHits, .columns = SG_NAMES("module", "x", "y", "z"),
             .help = "The hits of those doublets"),
    SG_INPUT(Ntuplets, geometry, SgGeometry,
             .help = "Gives the layers, and the ladders for the hole test",
             .columns = SG_NAMES("layer", "in_barrel", "ladder", "x", "y", "z", "half_v")),
    SG_INPUT(Ntuplets, beam_spot, SgBeamSpot, .optional = true, .default_label = "beam_spot",
             .help = "Places the ladders for the hole test"),
    SG_INPUT(Ntuplets, field, SgField, .help = "Turns pt_min into a curvature"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Ntuplets, ntuplets, SgNtuplets,
              .help = "Every chain of doublets that cannot be extended outwards, in the order of "
                      "their first doublets"),
    {0},
};

SG_PLUGIN(Ntuplets, .name = "ntuplets",
          .help = "Connects doublets into track candidates, with a cellular automaton",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = ntuplets_cpu, .produce_gpu = SG_IF_GPU(ntuplets_gpu));
