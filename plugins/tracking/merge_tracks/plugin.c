#include "plugins/tracking/merge_tracks/twins.h"

#include <string.h>

static SgStatus merge_tracks_cpu(void *module, SgCall *call)
{
    MergeTracks *self = module;
    const SgTracksIn *passes = self->passes.views, *end = passes + self->passes.count;
    uint64_t n_rows = 0, n_items = 0;
    for (const SgTracksIn *pass = passes; pass < end; pass++) {
        n_rows += pass->rows.count;
        n_items += pass->items.count;
    }
    SgTracks *to = &self->tracks;
    const Directions all = {SG_SCRATCH(call, Listed, n_rows),
                            SG_SCRATCH(call, uint32_t, TWIN_CELLS)};
    if (call->status != SG_OK || !sg_reserve(call, &to->rows, n_rows) ||
        !sg_reserve(call, &to->items, n_items)) {
        return call->status;
    }
    memset(all.cells, 0xff, TWIN_CELLS * sizeof *all.cells);
    uint32_t index = 0;
    for (const SgTracksIn *pass = passes; pass < end; pass++) {
        for (uint32_t row = 0; row < pass->rows.count; row++) {
            list_track(all, index++, pass, row);
        }
    }
    index = 0;
    for (const SgTracksIn *pass = passes; pass < end; pass++) {
        for (uint32_t row = 0; row < pass->rows.count; row++) {
            if (!has_better_twin(all, index++, self->twin_chi2)) {
                sg_copy_track(to, to->rows.count++, to->items.count, pass, row);
                to->items.count += pass->n_hits[row];
            }
        }
    }
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(MergeTracks, twin_chi2, .value = 10, .min = 0, .max = 1e4,
             .help = "Drop a track whose parameters agree so well with those of a longer one"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(MergeTracks, passes, SgTracks, .help = "The tracks of each pass, on the same hits"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(MergeTracks, tracks, SgTracks, .help = "All but the twins, pass after pass"),
    {0},
};

SG_PLUGIN(MergeTracks, .name = "merge_tracks",
          .help = "Joins the tracks of several passes, and keeps each particle once",
          .params = params, .inputs = inputs, .outputs = outputs, .produce_cpu = merge_tracks_cpu,
          .produce_gpu = SG_IF_GPU(merge_tracks_gpu));
