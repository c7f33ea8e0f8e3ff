#include "plugins/tracking/merge_tracks/merge_tracks.h"

static SgStatus merge_tracks_cpu(void *module, SgCall *call)
{
    MergeTracks *self = module;
    SgTracks *to = &self->tracks;
    for (uint32_t pass = 0; pass < self->passes.count; pass++) {
        const SgTracksIn *from = &self->passes.views[pass];
        const uint32_t first_row = to->rows.count, first_item = to->items.count;
        if (!sg_resize(call, &to->rows, (uint64_t)first_row + from->rows.count) ||
            !sg_resize(call, &to->items, (uint64_t)first_item + from->items.count)) {
            return call->status;
        }
        for (uint32_t row = 0; row < from->rows.count; row++) {
            sg_copy_track(to, first_row + row, first_item + from->first_item[row], from, row);
        }
    }
    return SG_OK;
}

static const SgPort inputs[] = {
    SG_INPUT(MergeTracks, passes, SgTracks, .help = "The tracks of each pass, on the same hits"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(MergeTracks, tracks, SgTracks, .help = "All of them, pass after pass"),
    {0},
};

SG_PLUGIN(MergeTracks, .name = "merge_tracks", .help = "Joins the tracks of several passes",
          .inputs = inputs, .outputs = outputs, .produce_cpu = merge_tracks_cpu,
          .produce_gpu = SG_IF_GPU(merge_tracks_gpu));
