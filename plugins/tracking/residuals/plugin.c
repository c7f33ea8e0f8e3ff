#include "plugins/tracking/residuals/residuals.h"

static SgStatus residuals_cpu(void *module, SgCall *call)
{
    Residuals *self = module;
    SgFitNode *nodes = nodes_new(call, &self->tracks);
    if (nodes == NULL || !sg_resize(call, &self->residuals.rows, self->tracks.items.count)) {
        return call->status;
    }
    for (uint32_t track = 0; track < self->tracks.rows.count; track++) {
        find_residuals(self, 0, track, nodes);
    }
    return SG_OK;
}

static const SgParam params[] = {
    TRACK_FITTER_PARAMS,
    TRACK_FITTER_COLLIDER_PARAMS,
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Residuals, tracks, SgTracks,
             .columns = SG_NAMES("n_hits", "hits", "pt", "eta", "phi", "tip", "zip", "charge"),
             .help = "The tracks, which are fitted again as by `refit`"),
    TRACK_FITTER_INPUTS,
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Residuals, residuals, SgResiduals, .help = "A row for each hit of each track"),
    {0},
};

SG_PLUGIN(Residuals, .name = "residuals",
          .help = "Compares each hit with its track, fitted without that hit", .params = params,
          .inputs = inputs, .outputs = outputs, .prepare = track_fitter_prepare,
          .produce_cpu = residuals_cpu, .produce_gpu = SG_IF_GPU(residuals_gpu));
