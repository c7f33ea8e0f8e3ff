/* The GPU's sort of a batch's hits into cells. */
#ifndef PLUGINS_TRACKING_LIB_HIT_CELLS_CUH
#define PLUGINS_TRACKING_LIB_HIT_CELLS_CUH

#include "plugins/tracking/lib/hit_cells.h"

typedef struct {
    HitCells first; /* those of the first event */
    SgRows hits, mask;
    uint32_t *cell_of; /* a word for each hit, which is free for other uses after the sort */
} BatchCells;

SG_METHOD_INLINE HitCells cells_of_event(const BatchCells *batch, uint32_t event)
{
    const uint32_t first = batch->hits.offsets[event];
    HitCells cells = batch->first;
    cells.module += first;
    cells.x += first;
    cells.y += first;
    cells.z += first;
    cells.var_x += first;
    cells.var_y += first;
    cells.used = cells.used != NULL ? cells.used + batch->mask.offsets[event] : NULL;
    cells.bounds += (size_t)event * (count_cells(&cells) + 1);
    cells.sorted += first;
    cells.errors += (size_t)event * 2 * cells.n_layers;
    return cells;
}

static __global__ void count_hits(SgGpuBatch batch, BatchCells all, uint32_t wrong_mask)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    if (sg_is_bound(all.mask) && sg_gpu_count(all.mask) != sg_gpu_count(all.hits)) {
        sg_gpu_fail(batch, wrong_mask);
        return;
    }
    const HitCells cells = cells_of_event(&all, sg_gpu_event());
    SG_GPU_FOR_ROWS (hit, sg_gpu_count(all.hits)) {
        all.cell_of[sg_gpu_first(all.hits) + hit] = count_hit(&cells, hit);
    }
}

static __global__ void __launch_bounds__(1024) sum_cells(SgGpuBatch batch, BatchCells all)
{
    if (!sg_gpu_stopped(batch)) {
        const HitCells cells = cells_of_event(&all, sg_gpu_event());
        sg_block_scan_array(cells.bounds + 1, count_cells(&cells));
    }
}

static __global__ void place_hits(SgGpuBatch batch, BatchCells all)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const HitCells cells = cells_of_event(&all, sg_gpu_event());
    SG_GPU_FOR_ROWS (hit, sg_gpu_count(all.hits)) {
        place_hit(&cells, hit, all.cell_of[sg_gpu_first(all.hits) + hit]);
    }
}

/* Enqueues the sort, unless call->status is bad afterwards. */
static inline BatchCells sort_batch_into_cells(SgCall *call, const SgTracker *tracker,
                                               const SgHitsIn *hits, const SgHitMaskIn *mask)
{
    enum { THREADS = 256 };
    const size_t n_events = call->gpu.n_events;
    const BatchCells all = {hit_cells_new(call, tracker, hits, mask, n_events, hits->rows.capacity),
                            hits->rows, mask->rows,
                            SG_SCRATCH(call, uint32_t, hits->rows.capacity)};
    if (call->status == SG_OK) {
        const size_t word_per_event = sizeof(uint32_t) * n_events;
        const dim3 grid = sg_gpu_row_grid(call, hits->rows, THREADS);
        sg_gpu_fill_bytes(call, all.first.bounds, 0,
                          word_per_event * (count_cells(&all.first) + 1));
        sg_gpu_fill_bytes(call, all.first.errors, 0, word_per_event * 2 * tracker->n_layers);
        SG_LAUNCH(count_hits, grid, THREADS, call, all, sg_gpu_error(call, HIT_CELLS_WRONG_MASK));
        SG_LAUNCH(sum_cells, sg_gpu_event_grid(call), 1024, call, all);
        SG_LAUNCH(place_hits, grid, THREADS, call, all);
    }
    return all;
}

#endif
