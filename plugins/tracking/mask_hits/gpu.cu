#include "plugins/tracking/mask_hits/mask_hits.h"

#include <sagitta/gpu.cuh>

enum { THREADS = 256 };

static __global__ void size_mask(SgGpuBatch batch, SgRows mask, SgRows hits)
{
    if (!sg_gpu_stopped(batch)) {
        sg_gpu_set_count(batch, mask, sg_gpu_count(hits));
    }
}

static __global__ void mark(SgGpuBatch batch, SgHitMask mask, SgRows items, const uint32_t *hits)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    SG_GPU_FOR_ROWS (item, sg_gpu_count(items)) {
        mask.used[sg_gpu_first(mask.rows) + hits[sg_gpu_first(items) + item]] = 1;
    }
}

SG_METHOD(mask_hits_gpu)
{
    const MaskHits *self = (const MaskHits *)module;
    sg_gpu_fill_bytes(call, self->mask.used, 0, self->mask.rows.capacity);
    SG_LAUNCH(size_mask, sg_gpu_event_grid(call), SG_WARP_SIZE, call, self->mask.rows,
              self->hits.rows);
    for (uint32_t pass = 0; pass < self->tracks.count; pass++) {
        const SgTracksIn *tracks = &self->tracks.views[pass];
        SG_LAUNCH(mark, sg_gpu_row_grid(call, tracks->items, THREADS), THREADS, call, self->mask,
                  tracks->items, tracks->hits);
    }
    return sg_gpu_enqueued(call);
}
