/* The rounds of a calibration: find tracks, fit the detector to them, and write that into the
 * chain. */
#include "cli/adapt/adapt.h"
#include "cli/adapt/detector_fit.h"
#include "cli/adapt/products.h"

#include <sagitta/schemas/field_map.h>

/* The fit's time grows as the cube of the layers. */
enum { MAX_LAYERS = 300, MAX_ROUNDS = 5 };

typedef struct {
    const AdaptSetup *setup;
    const SgReport *survey;
    Calibration *calibration;
    StatedField field;
} Rounds;

/* ---- First guesses ---- */

static void forget_fit(Calibration *calibration, const AdaptSetup *setup)
{
    for (uint32_t k = 0; k < calibration->n_parameters; k++) {
        calibration->parameters[k] = (Parameter){first_guess(k), INFINITY, false};
    }
    calibration->beam_z = calibration->hole_rate = 0;
    calibration->beam_length = setup->beam_length;
    calibration->field_change_error = INFINITY;
    calibration->hits_are_unsmeared = calibration->map_is_doubtful = false;
}

void calibration_init(Calibration *calibration, const AdaptSetup *setup, const SgReport *survey)
{
    const uint32_t n_layers = surveyed_rows(survey, "survey.layers");
    *calibration = (Calibration){
        .n_layers = n_layers,
        .n_parameters = parameter_of(n_layers, 0),
        .parameters = g_new(Parameter, parameter_of(n_layers, 0)),
        .layers = g_new0(LayerFacts, n_layers),
        .has_beam_length = setup->has_beam_length,
        .has_field_map = setup->map != NULL,
    };
    forget_fit(calibration, setup);
    measure_layout(calibration, survey);
}

void calibration_clear(Calibration *calibration)
{
    g_clear_pointer(&calibration->parameters, g_free);
    g_clear_pointer(&calibration->layers, g_free);
    g_clear_pointer(&calibration->obstacle, g_free);
    g_clear_pointer(&calibration->first_fault, g_free);
}

/* Returns the nodes, to be freed. */
static SgFieldNode *read_stated_field(StatedField *stated, const SgReport *survey)
{
    SgFieldIn field;
    SgFieldMapIn map;
    view_condition(survey, "field", &SgField_schema, &field);
    *stated = (StatedField){field.tesla[0]};
    if (!view_condition(survey, "field_map", &SgFieldMap_schema, &map)) {
        return NULL;
    }
    SgFieldNode *nodes = g_new0(SgFieldNode, map.items.count / 3);
    for (uint32_t k = 0; k < map.items.count; k++) {
        nodes[k / 3].tesla[k % 3] = map.tesla[k];
    }
    stated->grid = (SgFieldGrid){
        .nodes = nodes,
        .x = {map.x[0], 1 / map.step_x[0], (float)(map.n_x[0] - 1)},
        .y = {map.y[0], 1 / map.step_y[0], (float)(map.n_y[0] - 1)},
        .z = {map.z[0], 1 / map.step_z[0], (float)(map.n_z[0] - 1)},
        .stride_y = (int32_t)map.n_x[0],
        .stride_z = (int32_t)(map.n_x[0] * map.n_y[0]),
    };
    return nodes;
}

/* ---- Rounds ---- */

/* Runs the chain's first pass alone, with cuts that ask for long tracks and assume little else.
 * False, with an obstacle, if there are no hits to run on. */
static bool find_tracks(const Rounds *rounds, TrackSample *sample, SampleLimits limits,
                        double pt_min)
{
    Calibration *calibration = rounds->calibration;
    const double layers = surveyed(rounds->survey, "survey.limits", "layers_per_particle", 0);
    g_autofree char *joined = g_strdup_printf(
        "triplets.pt_min=%g triplets.z_sigmas=4 triplets.quadruplets=false triplets.max_depth=4 "
        "triplets.max_reached=0 building.kink=0 building.score_floor=-1000 "
        "building.overlap_score_max=100 building.track_chi2_max=0 "
        "triplets.per_hit=1 triplets.score_min=-2 building.seed_score_min=-4 building.hits_min=%d "
        "building.score_min=10 building.hole_penalty=2 building.max_holes=4 "
        "building.max_holes_in_row=2 building.uniform_field_error=0.15",
        pt_min, (int)CLAMP(0.7 * layers, 4, 8));
    g_auto(GStrv) settings = g_strsplit(joined, " ", 0);
    SgError error;
    g_autoptr(SgJob) job =
        adapt_open_chain(rounds->setup, rounds->survey, calibration, (const char *const *)settings,
                         SG_NAMES("hits", "hits.errors", "building"), limits.events, &error);
    if (!job || !reads_hits(job)) {
        calibration->obstacle = g_strdup(job ? "the input has no hits" : error.message);
        return false;
    }
    track_sample_gather(sample, job, calibration, rounds->field.tesla, limits);
    sample->pt_min = pt_min;
    if (!calibration->first_fault) {
        calibration->first_fault = g_steal_pointer(&sample->first_fault);
    }
    return true;
}

/* Where the beam is and how well hits are measured is not known at first. */
static void widen(Calibration *calibration, double beam_width)
{
    calibration->parameters[BEAM_WIDTH].value = 2 * log(beam_width / USUAL_BEAM_WIDTH);
    for (uint32_t layer = 0; layer < calibration->n_layers; layer++) {
        calibration->parameters[parameter_of(layer, ACROSS)].value = 2 * log(2);
        calibration->parameters[parameter_of(layer, ALONG)].value = 2 * log(2);
    }
}

/* Whether a search with `before` in place of the present values has found much the same tracks. */
static bool has_settled(const Calibration *calibration, const Parameter *before)
{
    bool has_moved = calibration->parameters[FIELD_Z2].is_free != before[FIELD_Z2].is_free;
    for (uint32_t k = FIRST_OF_LAYERS; k < calibration->n_parameters; k++) {
        const Parameter *now = &calibration->parameters[k];
        has_moved |= now->value - before[k].value > log(1.5) + 2 * now->error;
    }
    return !has_moved;
}

/* The wide search is slow, so it gets few hits if those suffice. */
static bool fit_roughly(Rounds *rounds)
{
    static const struct {
        double beam_width, pt_min;
        uint64_t hits;
    } tries[] = {{0.1, 0.9, 40000}, {0.1, 0.3, 100000}, {0.5, 0.9, 40000}};
    for (size_t k = 0; k < G_N_ELEMENTS(tries); k++) {
        forget_fit(rounds->calibration, rounds->setup);
        widen(rounds->calibration, tries[k].beam_width);
        g_auto(TrackSample) sample = {0};
        const SampleLimits limits = {rounds->setup->max_events, 500, tries[k].hits};
        if (!find_tracks(rounds, &sample, limits, tries[k].pt_min)) {
            return false;
        }
        if (fit_detector(rounds->calibration, &sample, &rounds->field)) {
            return true;
        }
    }
    return false;
}

static bool fit_finely(Rounds *rounds)
{
    Calibration *calibration = rounds->calibration;
    for (int round = 1; round < MAX_ROUNDS; round++) {
        g_autofree Parameter *before =
            g_memdup2(calibration->parameters, calibration->n_parameters * sizeof *before);
        g_auto(TrackSample) sample = {0};
        const SampleLimits limits = {rounds->setup->max_events, 3000, 250000};
        if (!find_tracks(rounds, &sample, limits, 0.5) ||
            !fit_detector(calibration, &sample, &rounds->field)) {
            return false;
        }
        if (has_settled(calibration, before) || round + 1 == MAX_ROUNDS) {
            refine_energy_loss(calibration, &sample, &rounds->field);
            break;
        }
    }
    return true;
}

void calibrate(Calibration *calibration, const AdaptSetup *setup, const SgReport *survey)
{
    calibration->obstacle = calibration->is_telescope
                                ? g_strdup("the calibration needs tracks from a beam line")
                            : setup->max_events == 0 ? g_strdup("--events is 0")
                            : calibration->n_layers > MAX_LAYERS
                                ? g_strdup_printf("the detector has over %d layers", MAX_LAYERS)
                                : NULL;
    if (calibration->obstacle) {
        return;
    }
    Rounds rounds = {setup, survey, calibration};
    g_autofree SgFieldNode *nodes = read_stated_field(&rounds.field, survey);
    if (fit_roughly(&rounds) && fit_finely(&rounds)) {
        return;
    }
    forget_fit(calibration, setup);
    if (!calibration->obstacle) {
        calibration->obstacle = g_strdup_printf(
            "%u long tracks from the beam were found in %u event%s, and %d are needed",
            calibration->n_tracks, calibration->n_events, calibration->n_events == 1 ? "" : "s",
            MIN_TRACKS);
    }
}
