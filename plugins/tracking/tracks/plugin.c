#include "plugins/tracking/tracks/tracks.h"

#define LARGE 1e30

static SgStatus prepare(void *module, SgCall *call)
{
    Tracks *self = module;
    if (self->chi2_coefficients.count != 4) {
        return sg_fail_param(call, "chi2_coefficients", -1, "a cubic has 4 coefficients, not %u",
                             self->chi2_coefficients.count);
    }
    if (self->log2_steps.count != 4) {
        return sg_fail_param(call, "log2_steps", -1, "there are 4 steps, not %u",
                             self->log2_steps.count);
    }
    self->lowest_quality = (uint8_t)(SG_QUALITY_LOOSE + self->quality_min);
    if (self->method == METHOD_GRADED && self->chi2_pt_max <= 1.0f) {
        return sg_fail_param(call, "chi2_pt_max", -1,
                             "the graded limit rises from 1 GeV to here, so it must be above 1");
    }
    self->tight_chi2_slope = self->chi2_pt_max > 1.0f ? self->tight_chi2_rise * sg_logf(2.0f) /
                                                            sg_logf(self->chi2_pt_max)
                                                      : 0.0f;
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(Tracks, method, .choices = SG_NAMES("basic", "graded"),
             .help = "Of tracks that share hits, basic keeps one; graded keeps more, as loose"),
    SG_PARAM(Tracks, quality_min, .choices = SG_NAMES("loose", "strict", "tight", "high_purity"),
             .help = "Lowest quality to keep"),
    SG_PARAM(Tracks, pt_min, .value = 0.3, .max = LARGE, .unit = "GeV",
             .help = "With 4 or more hits, pT must be above this"),
    SG_PARAM(Tracks, tip_max, .value = 0.5, .max = LARGE, .unit = "cm",
             .help = "With 4 or more hits, |tip| must be below this"),
    SG_PARAM(Tracks, zip_max, .value = 12, .max = LARGE, .unit = "cm",
             .help = "With 4 or more hits, |zip| must be below this"),
    SG_PARAM(Tracks, triplet_pt_min, .value = 0.5, .max = LARGE, .unit = "GeV",
             .help = "With 3 hits, pT must be above this"),
    SG_PARAM(Tracks, triplet_tip_max, .value = 0.3, .max = LARGE, .unit = "cm",
             .help = "With 3 hits, |tip| must be below this"),
    SG_PARAM(Tracks, triplet_zip_max, .value = 12, .max = LARGE, .unit = "cm",
             .help = "With 3 hits, |zip| must be below this"),
    SG_PARAM(Tracks, chi2_pt_max, .value = 10, .min = 1e-3, .max = 1e6, .unit = "GeV",
             .help = "Above this pT, the limits on chi2 stay as they are"),
    SG_PARAM(Tracks, score_min, .value = -LARGE,
             .help = "With scores: a candidate below this is dropped before the cleaning"),
    SG_PARAM(Tracks, tip_penalty, .max = 1e6, .unit = "1/cm",
             .help = "With scores: tracks that share hits are ranked by score - this * |tip|"),

    SG_PARAM(Tracks, chi2_scale, .value = 30, .max = LARGE,
             .help = "Basic: chi2_dof * chi2 must be below this times the cubic in pT"),
    SG_PARAM(Tracks, chi2_dof, .value = 3, .max = LARGE,
             .help = "Basic: the degrees of freedom that the limit is meant for"),
    SG_PARAM(Tracks, chi2_coefficients, .text = "[0.68177776, 0.74609577, -0.08035491, 0.00315399]",
             .help = "Basic: the coefficients of that cubic in pT / GeV, the constant first"),

    SG_PARAM(Tracks, tight_chi2_scale, .value = 8, .max = LARGE,
             .help = "A good fit has chi2 < scale * (offset + rise * log pT / log chi2_pt_max)"),
    SG_PARAM(Tracks, tight_chi2_offset, .value = 0.9, .help = "See tight_chi2_scale"),
    SG_PARAM(Tracks, tight_chi2_rise, .value = 0.9, .help = "See tight_chi2_scale"),
    SG_PARAM(Tracks, log2_steps, .text = "[0.160497, 0.452172, 0.694562, 0.901964]", .max = 1,
             .help = "For the limit on chi2: log2 pT in each quarter of the range from 1 to 2 GeV"),
    SG_PARAM(Tracks, pt_error_max, .value = 0.5, .max = 1e6,
             .help = "A good fit has a relative error of pT below this"),
    SG_PARAM(Tracks, stiff_pt, .value = 30, .max = 1e6, .unit = "GeV",
             .help = "Above this pT, the limit on the error of q/pT stays as it is"),
    SG_PARAM(Tracks, tight_score_min, .value = 1,
             .help = "With scores: lowest score of a tight track, up to 2 GeV"),
    SG_PARAM(Tracks, high_purity_score_min, .value = 3,
             .help = "Basic, with scores: lowest score of a high-purity track, up to 2 GeV"),
    SG_PARAM(Tracks, score_rise, .value = 1, .max = 1e6,
             .help = "A quality's lowest score rises by this * ln(pT / 2 GeV), up to 100 GeV"),
    SG_PARAM(Tracks, high_purity_tip_sigmas, .value = 3, .max = 1e6,
             .help = "Basic, without scores: high purity needs |tip| below this many errors"),

    SG_PARAM(Tracks, compatible_sigmas, .value = 5, .max = 1e6,
             .help = "Graded: twins agree in q/pT and in cot(theta) within this many errors"),
    SG_PARAM(Tracks, dominant_layers, .value = 4, .max = INT32_MAX,
             .help = "Graded: a high-purity track with this many layers removes shorter ones"),
    SG_PARAM(Tracks, exempt_above_layers, .value = 10, .max = INT32_MAX,
             .help = "Graded: a track with more layers than this may share its hit in layer 0"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Tracks, candidates, SgTracks, .default_label = "fit", .help = "The fitted candidates"),
    SG_INPUT(Tracks, hits, SgHits, .columns = SG_NAMES("module"), .help = "Their hits"),
    SG_INPUT(Tracks, geometry, SgGeometry, .columns = SG_NAMES("layer"), .help = "The layers"),
    SG_INPUT(Tracks, scores, SgTrackScores, .optional = true,
             .help = "A score for each candidate; without it the smaller |tip| wins"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Tracks, tracks, SgTracks, .help = "The accepted tracks, in the candidates' order"),
    {0},
};

SG_PLUGIN(Tracks, .name = "tracks",
          .help = "Judges fitted candidates, and removes those that duplicate a better one",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = tracks_cpu, .produce_gpu = SG_IF_GPU(tracks_gpu));
