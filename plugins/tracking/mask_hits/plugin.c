#include "plugins/tracking/mask_hits/mask_hits.h"

#include <string.h>

static SgStatus mask_hits_cpu(void *module, SgCall *call)
{
    MaskHits *self = module;
    if (self->hits.rows.count == 0 || !sg_resize(call, &self->mask.rows, self->hits.rows.count)) {
        return call->status;
    }
    memset(self->mask.used, 0, self->hits.rows.count);
    for (uint32_t pass = 0; pass < self->tracks.count; pass++) {
        const SgTracksIn *tracks = &self->tracks.views[pass];
        for (uint32_t item = 0; item < tracks->items.count; item++) {
            self->mask.used[tracks->hits[item]] = 1;
        }
    }
    return SG_OK;
}

static const SgPort inputs[] = {
    SG_INPUT(MaskHits, tracks, SgTracks, .columns = SG_NAMES("n_hits", "hits"),
             .help = "The tracks of the earlier passes"),
    SG_INPUT(MaskHits, hits, SgHits, .columns = SG_NAMES("module"), .help = "Their hits"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(MaskHits, mask, SgHitMask, .help = "Row for row with the hits"),
    {0},
};

SG_PLUGIN(MaskHits, .name = "mask_hits",
          .help = "Marks the hits that are on tracks, for a later pass to leave out",
          .inputs = inputs, .outputs = outputs, .produce_cpu = mask_hits_cpu,
          .produce_gpu = SG_IF_GPU(mask_hits_gpu));
