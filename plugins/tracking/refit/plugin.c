#include "plugins/tracking/refit/refit.h"

static const SgParam params[] = {
    TRACK_FITTER_PARAMS,
    TRACK_FITTER_COLLIDER_PARAMS,
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Refit, tracks, SgTracks, .help = "The tracks, whose parameters may be rough"),
    TRACK_FITTER_INPUTS,
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Refit, fitted, SgTracks, .help = "The same tracks, with the same hits and quality"),
    SG_OUTPUT(Refit, counts, RefitCounts, .help = "Where the plain model did not fit"),
    {0},
};

SG_PLUGIN(
    Refit, .name = "refit",
    .help = "Fits whole tracks as well as their hits allow, with outliers, kinks and radiation",
    .params = params, .inputs = inputs, .outputs = outputs, .prepare = track_fitter_prepare,
    .produce_cpu = refit_cpu, .produce_gpu = SG_IF_GPU(refit_gpu));
