/* A plugin that takes the place of `fit`: its tables, and its CPU method. */
#include "simple_fit.h"

#include <string.h>

static SgStatus prepare(void *module, SgCall *call)
{
    SimpleFit *self = module;
    if (self->field.rows.count != 1 || self->field.tesla[0] == 0) {
        return sg_fail(call, "the field must have one row, and not be 0");
    }
    self->gev_per_cm = SG_GEV_PER_TESLA_CM * self->field.tesla[0];
    return SG_OK;
}

static SgStatus simple_fit_cpu(void *module, SgCall *call)
{
    SimpleFit *self = module;
    const SgNtupletsIn *ntuplets = &self->ntuplets;
    SgTracks *tracks = &self->tracks;
    for (uint32_t ntuplet = 0; ntuplet < ntuplets->rows.count; ntuplet++) {
        if (ntuplets->duplicate[ntuplet]) {
            continue;
        }
        const uint32_t *hits = ntuplets->hits + ntuplets->first_item[ntuplet];
        const uint32_t n_hits = ntuplets->n_hits[ntuplet];
        if (n_hits < 3) {
            return sg_fail(call, "an ntuplet has fewer than 3 hits");
        }
        const uint32_t row = tracks->rows.count, item = tracks->items.count;
        if (!sg_resize(call, &tracks->rows, row + 1) ||
            !sg_resize(call, &tracks->items, item + n_hits)) {
            return call->status;
        }
        memcpy(tracks->hits + item, hits, n_hits * sizeof *hits);
        fit_track(self, row, hits, n_hits, 0);
    }
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(SimpleFit, resolution, .value = 0.0015, .min = 1e-5, .max = 10, .unit = "cm",
             .help = "Error of a hit, across the track"),
    SG_PARAM(SimpleFit, scattering, .value = 0.0025, .min = 0, .max = 1, .unit = "GeV",
             .help = "Momentum times the scattering angle in a layer"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(SimpleFit, ntuplets, SgNtuplets, .help = "The candidates; duplicates are left out"),
    SG_INPUT(SimpleFit, hits, SgHits, .columns = SG_NAMES("x", "y", "z"), .help = "Their hits"),
    SG_INPUT(SimpleFit, field, SgField, .help = "The field, taken as uniform"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(SimpleFit, tracks, SgTracks, .help = "The tracks, in the order of their ntuplets"),
    {0},
};

SG_PLUGIN(SimpleFit, .name = "simple_fit",
          .help = "Puts a helix through the first, middle and last hits of each ntuplet",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = simple_fit_cpu, .produce_gpu = SG_IF_GPU(simple_fit_gpu));
