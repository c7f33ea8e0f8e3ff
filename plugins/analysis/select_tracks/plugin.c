#include "plugins/analysis/select_tracks/select_tracks.h"

#define NO_LIMIT 1e30

static SgStatus prepare(void *module, SgCall *call)
{
    SelectTracks *self = module;
    if (self->pt_max < self->pt_min) {
        return sg_fail_param(call, "pt_max", -1, "it is below pt_min, so no track can pass");
    }
    if (self->eta_max < self->eta_min) {
        return sg_fail_param(call, "eta_max", -1, "it is below eta_min, so no track can pass");
    }
    if (self->hits_max < self->hits_min) {
        return sg_fail_param(call, "hits_max", -1, "it is below hits_min, so no track can pass");
    }
    static const uint8_t qualities[] = {SG_QUALITY_BAD, SG_QUALITY_LOOSE, SG_QUALITY_STRICT,
                                        SG_QUALITY_TIGHT, SG_QUALITY_HIGH_PURITY};
    self->lowest_quality = qualities[self->quality_min];
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(SelectTracks, pt_min, .max = NO_LIMIT, .unit = "GeV", .help = "Lowest pT"),
    SG_PARAM(SelectTracks, pt_max, .value = NO_LIMIT, .max = NO_LIMIT, .unit = "GeV",
             .help = "Highest pT"),
    SG_PARAM(SelectTracks, eta_min, .value = -NO_LIMIT, .help = "Lowest eta, with its sign"),
    SG_PARAM(SelectTracks, eta_max, .value = NO_LIMIT, .help = "Highest eta, with its sign"),
    SG_PARAM(SelectTracks, tip_max, .value = NO_LIMIT, .max = NO_LIMIT, .unit = "cm",
             .help = "Largest |tip|"),
    SG_PARAM(SelectTracks, zip_max, .value = NO_LIMIT, .max = NO_LIMIT, .unit = "cm",
             .help = "Largest |zip|"),
    SG_PARAM(SelectTracks, chi2_max, .value = NO_LIMIT, .max = NO_LIMIT,
             .help = "Largest chi-square per degree of freedom"),
    SG_PARAM(SelectTracks, hits_min, .value = 3, .max = INT32_MAX, .help = "Fewest hits"),
    SG_PARAM(SelectTracks, hits_max, .value = INT32_MAX, .min = 3, .max = INT32_MAX,
             .help = "Most hits"),
    SG_PARAM(SelectTracks, charge, .min = -1, .max = 1, .unit = "e",
             .help = "The charge to keep, or 0 for both"),
    SG_PARAM(SelectTracks, quality_min,
             .choices = SG_NAMES("any", "loose", "strict", "tight", "high_purity"),
             .help = "Lowest quality"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(SelectTracks, tracks, SgTracks, .help = "The tracks to choose from"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(SelectTracks, selected, SgTracks, .help = "Those that pass, in their order"),
    {0},
};

SG_PLUGIN(SelectTracks, .name = "select_tracks",
          .help = "Keeps the tracks within limits; a value on a limit passes", .params = params,
          .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = select_tracks_cpu, .produce_gpu = SG_IF_GPU(select_tracks_gpu));
