#include "plugins/tracking/triplets/triplets.h"

static SgStatus prepare(void *module, SgCall *call)
{
    Triplets *self = module;
    const SgBeamSpotIn *beam = &self->beam_spot;
    const SgTrackerRequest request = {&self->geometry, beam, self->material, 0.0f, self->layers};
    const SgStatus status = sg_tracker_prepare(&self->tracker, call, &request);
    if (status != SG_OK) {
        return status;
    }
    if (self->field.rows.count != 1 || self->field.tesla[0] == 0.0f) {
        return sg_fail(call, "the field must have one row, and not be 0");
    }
    const float min_length = 0.5f; /* cm: a pair of hits does not point better than this */
    const float width = sg_beam_width(beam);
    const float length = sg_maxf(beam->sigma_z[0], min_length);
    const float bending = SG_GEV_PER_TESLA_CM * fabsf(self->field.tesla[0]);
    self->origin = (SgOrigin){.max_curvature = bending / self->pt_min,
                              .z_low = -self->z_sigmas * length,
                              .z_high = self->z_sigmas * length,
                              .tip_sigma = sqrtf(width * width + self->tip_sigma * self->tip_sigma),
                              .beam_length = length,
                              .qpt_per_curvature = 1.0f / bending};
    return triplets_find_reaches(self, call);
}

static const SgParam params[] = {
    SG_PARAM(Triplets, layers, .min = 0, .max = INT32_MAX,
             .help = "The layers whose hits are used, in any order; all if there are none"),
    SG_PARAM(Triplets, material, .text = "[0.02]", .min = 0, .max = 10, .unit = "X0",
             .help = "Thickness of a module, for each layer; further layers use the last value"),
    SG_PARAM(Triplets, pt_min, .value = 0.5, .min = 1e-3, .max = 1e4, .unit = "GeV",
             .help = "Lowest pT of the tracks to look for"),
    SG_PARAM(Triplets, z_sigmas, .value = 4, .min = 0.1, .max = 1000,
             .help = "How far along the beam they may begin, in Gaussian lengths of the beam spot"),
    SG_PARAM(Triplets, tip_sigma, .value = 0.003, .min = 0, .max = 100, .unit = "cm",
             .help = "How far beside the beam they may begin, as a Gaussian width"),
    SG_PARAM(Triplets, max_holes, .min = 0, .max = 100,
             .help = "Layers that may be skipped between two hits"),
    SG_PARAM(Triplets, max_depth, .value = 4, .min = 3, .max = INT32_MAX,
             .help = "A triplet lies within so many of the first layers that its track crosses"),
    SG_PARAM(Triplets, chi2_max, .value = 16, .min = 0, .max = 1e4,
             .help = "Largest chi-square of the three hits and the beam line"),
    SG_PARAM(Triplets, score_min, .value = -2,
             .help = "Least logarithm of the odds that the inner hit is not there by chance"),
    SG_PARAM(Triplets, per_hit, .value = 2, .min = 1, .max = MAX_PER_HIT,
             .help = "Of the triplets around a middle hit, keep this many with the highest scores"),
    SG_PARAM(Triplets, max_reached, .min = 0, .max = INT32_MAX,
             .help =
                 "Raise pt_min where a middle hit would expect more hits in reach; 0 for never"),
    SG_PARAM(Triplets, max_partners, .value = MAX_PARTNERS, .min = 1, .max = MAX_PARTNERS,
             .help = "A middle hit with more partners on one side keeps those of the highest pT"),
    SG_PARAM(
        Triplets, quadruplets,
        .help =
            "Add a fourth hit from the best triplet that continues a seed, or else drop the seed"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Triplets, hits, SgHits, .columns = HIT_CELLS_COLUMNS, .help = "The hits"),
    SG_INPUT(Triplets, errors, SgHitErrors, .optional = true, .default_label = "hits.errors",
             .columns = HIT_ERRORS_COLUMNS,
             .help = "The directions of strips that are not along their modules' axes"),
    SG_INPUT(Triplets, mask, SgHitMask, .optional = true, .help = "Hits to leave out"),
    SG_INPUT(Triplets, geometry, SgGeometry, .columns = SG_TRACKER_COLUMNS,
             .help = "Gives the layers, and which follows which"),
    SG_INPUT(Triplets, beam_spot, SgBeamSpot, .optional_columns = SG_BEAM_SPOT_OPTIONAL,
             .help = "Where tracks begin"),
    SG_INPUT(Triplets, field, SgField, .help = "The field, taken as uniform"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Triplets, triplets, SgNtuplets,
              .help = "The seeds, by their second hit, and then by falling score"),
    SG_OUTPUT(Triplets, counts, TripletCounts,
              .help = "How often max_reached and max_partners narrowed the search"),
    {0},
};

SG_PLUGIN(Triplets, .name = "triplets",
          .help = "Finds seeds of three or four hits in any detector, with no table of layer pairs",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = triplets_cpu, .produce_gpu = SG_IF_GPU(triplets_gpu));
