#include "plugins/conditions/lib/field_map.h"
#include "plugins/tracking/building/building.h"
#include "plugins/tracking/lib/hit_cells.h"

static SgStatus prepare_field(Building *self, SgCall *call)
{
    const SgStatus status =
        sg_magnet_prepare(&self->magnet, call, &self->field_map, &self->field, &self->beam_spot);
    if (status != SG_OK) {
        return status;
    }
    self->field_error = self->magnet.is_uniform ? self->uniform_field_error : 0.0f;
    return self->magnet.centre.z != 0.0f
               ? SG_OK
               : sg_fail(call, "the field at the beam spot has no component along the beam");
}

static SgStatus prepare(void *module, SgCall *call)
{
    Building *self = module;
    const SgBeamSpotIn *beam = &self->beam_spot;
    const SgTrackerRequest request = {.geometry = &self->geometry,
                                      .beam_spot = beam,
                                      .material = self->material,
                                      .energy_loss = self->energy_loss};
    const SgStatus status = sg_tracker_prepare(&self->tracker, call, &request);
    if (status != SG_OK) {
        return status;
    }
    self->var_tip = sg_square(sg_beam_width(beam)) + sg_square(self->tip_sigma);
    const uint32_t n_layers = self->tracker.n_layers;
    self->max_generations =
        n_layers + (self->kink > 0.0f ? sg_minu((uint32_t)self->max_holes, n_layers) : 0);
    self->n_sigmas = sqrtf(self->chi2_max);
    self->pipe = (SgBeamPipe){self->beam_pipe_radius,
                              sg_material(self->beam_pipe_material, 0.0f).scattering};
    return prepare_field(self, call);
}

static const SgParam params[] = {
    SG_PARAM(Building, material, .text = "[0.02]", .min = 0, .max = 10, .unit = "X0",
             .help = "Thickness of a module, for each layer; further layers use the last value"),
    SG_PARAM(Building, energy_loss, .value = 0.03, .min = 0, .max = 10, .unit = "GeV/X0",
             .help = "Mean energy loss of a fast particle"),
    SG_PARAM(Building, beam_pipe_radius, .value = 2.4, .min = 0, .max = 1000, .unit = "cm",
             .help = "Where tracks scatter before the first layer"),
    SG_PARAM(Building, beam_pipe_material, .value = 0.0025, .min = 0, .max = 10, .unit = "X0",
             .help = "Thickness of the beam pipe"),
    SG_PARAM(Building, uniform_field_error, .min = 0, .max = 10, .unit = "1/m^2",
             .help = "Without a field map, the field at z may be weaker by this share times z^2"),

    SG_PARAM(Building, beam_constraint, .value = true,
             .help = "Search as if tracks came from the beam line; the final fit never does"),
    SG_PARAM(Building, tip_sigma, .value = 0.003, .min = 0, .max = 10, .unit = "cm",
             .help = "Added in quadrature to the width of the beam in that constraint"),
    SG_PARAM(Building, seed_score_min, .value = -1, .help = "Least score of a seed"),
    SG_PARAM(Building, seed_max_shared, .value = 1, .min = 0, .max = INT32_MAX,
             .help = "Drop a seed that shares more than this many hits with one better seed"),
    SG_PARAM(
        Building, seed_twin_chi2, .min = 0, .max = 1e4,
        .help =
            "Also if it shares any, and their q/pT and cot(theta) agree within this chi-square"),

    SG_PARAM(Building, ranking, .choices = SG_NAMES("score", "hits_then_chi2"),
             .value = SG_BY_SCORE,
             .help = "How to tell the better of two seeds, candidates or tracks"),
    SG_PARAM(Building, candidates, .value = 3, .min = 1, .max = 64,
             .help = "How many candidates of a seed are kept after each layer"),
    SG_PARAM(Building, score_window, .value = 5, .min = 0, .max = 1e30,
             .help = "Drop a candidate whose score is this far below the best of its seed"),
    SG_PARAM(Building, score_floor, .value = -1000,
             .help = "Drop a candidate whose score falls below this, as most false ones soon do"),
    SG_PARAM(Building, chi2_max, .value = 20, .min = 0, .max = 1e4,
             .help = "Largest chi-square of one hit; it also sets the search window"),
    SG_PARAM(Building, pt_min, .value = 0.08, .min = 1e-3, .max = 1e4, .unit = "GeV",
             .help = "Drop seeds and candidates with a lower pT"),
    SG_PARAM(Building, hole_penalty, .value = 3, .min = 0, .max = 1e4,
             .help = "Score lost for a layer crossed without a hit, and for ending early"),
    SG_PARAM(Building, max_holes, .value = 3, .min = 0, .max = INT32_MAX,
             .help = "Layers that the search outwards may cross without a hit"),
    SG_PARAM(Building, max_holes_in_row, .value = 2, .min = 0, .max = INT32_MAX,
             .help = "Consecutive layers that it may cross without a hit"),
    SG_PARAM(Building, max_overlaps, .value = 3, .min = 0, .max = 64,
             .help = "Further hits that a track may have in a layer, each on another module"),
    SG_PARAM(Building, overlap_score_max, .value = 100, .min = 0, .max = 1e4,
             .help = "Most that such a hit adds to the score; other particles' hits pair up too"),
    SG_PARAM(Building, kink, .min = 0, .max = 10, .unit = "GeV",
             .help = "Sideways kick after which a candidate may try a layer again; 0 for never"),
    SG_PARAM(Building, kink_penalty, .value = 4, .min = 0, .max = 1e4,
             .help = "Score lost for such a kink, which also counts towards max_holes"),
    SG_PARAM(Building, kink_score_min, .value = 5, .help = "Least score of a candidate that kinks"),

    SG_PARAM(Building, hits_min, .value = 4, .min = 3, .max = INT32_MAX,
             .help = "Fewest hits of a track"),
    SG_PARAM(Building, score_min, .value = 5,
             .help = "Least score of a track, before and after its final fit"),
    SG_PARAM(Building, score_slack, .min = 0, .max = 1e30,
             .help = "Lowers that limit before the final fit, which may still add hits"),
    SG_PARAM(Building, track_chi2_max, .min = 0, .max = 1e30,
             .help = "Largest chi-square per degree of freedom in the final fit; 0 for any"),
    SG_PARAM(Building, tight_score, .value = 10,
             .help = "Least score of a tight track of up to 2 GeV; it must also have a good fit"),
    SG_PARAM(Building, high_purity_score, .value = 15, .help = "The same for high purity"),
    SG_PARAM(Building, max_shared, .value = 0.25, .min = 0, .max = 1,
             .help = "Drop a track if more than this share of its hits are on better tracks"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Building, seeds, SgNtuplets, .default_label = "ntuplets",
             .help = "Where tracks begin; duplicates are left out"),
    SG_INPUT(Building, hits, SgHits, .columns = HIT_CELLS_COLUMNS,
             .help = "The hits of all layers"),
    SG_INPUT(Building, errors, SgHitErrors, .optional = true, .default_label = "hits.errors",
             .columns = HIT_ERRORS_COLUMNS,
             .help = "The directions of strips that are not along their modules' axes"),
    SG_INPUT(Building, mask, SgHitMask, .optional = true, .help = "Hits not to add to a seed"),
    SG_INPUT(Building, geometry, SgGeometry, .columns = SG_TRACKER_COLUMNS,
             .help = "Gives the layers and their extents"),
    SG_INPUT(Building, beam_spot, SgBeamSpot, .optional_columns = SG_BEAM_SPOT_OPTIONAL,
             .help = "The origin of the hits' positions"),
    SG_INPUT(Building, field_map, SgFieldMap, .optional = true, .default_label = "field_map",
             .help = "The field"),
    SG_INPUT(Building, field, SgField, .optional = true, .default_label = "field",
             .help = "A uniform field, used if there is no map"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Building, tracks, SgTracks, .help = "The tracks, in the order of their seeds"),
    SG_OUTPUT(Building, counts, BuildingCounts, .help = "What became of the seeds"),
    {0},
};

SG_PLUGIN(Building, .name = "building",
          .help = "Follows seeds through the whole tracker with a combinatorial Kalman filter",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = building_cpu, .produce_gpu = SG_IF_GPU(building_gpu));
