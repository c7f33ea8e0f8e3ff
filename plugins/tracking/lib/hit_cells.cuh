/* The GPU's sort of a batch's hits into cells. */
#ifndef PLUGINS_TRACKING_LIB_HIT_CELLS_CUH
#define PLUGINS_TRACKING_LIB_HIT_CELLS_CUH

#include "plugins/tracking/lib/hit_cells.h"

static __global__ void count_hits(SgGpuBatch batch, HitCells all, uint32_t wrong_rows)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    if ((sg_is_bound(all.mask_rows) && sg_gpu_count(all.mask_rows) != sg_gpu_count(all.rows)) ||
        (sg_is_bound(all.error_rows) && sg_gpu_count(all.error_rows) != sg_gpu_count(all.rows))) {
        sg_gpu_fail(batch, wrong_rows);
        return;
    }
    const HitCells cells = cells_of_event(&all, sg_gpu_event());
    SG_GPU_FOR_ROWS (hit, sg_gpu_count(all.rows)) {
        if (is_free(&cells, hit)) {
            const uint32_t layer = layer_of(&cells, hit);
            const SgMeasurement measurement = bounded_hit(&cells, hit);
            count_hit(&cells, hit, address_of(layer, &cells.layers[layer].shape, &measurement));
        } else {
            cells.indices[hit] = SG_NONE;
        }
    }
}

/* A block takes a layer. Rings take their room in `sorted` in any order, so that none has to wait.
 */
static __global__ void sum_cells(SgGpuBatch batch, HitCells all)
{
    enum { PER_LANE = RING_CELLS / SG_WARP_SIZE };
    if (sg_gpu_stopped(batch) || !all.layers[blockIdx.x].is_used) {
        return;
    }
    const HitCells cells = cells_of_event(&all, sg_gpu_event());
    const uint32_t lane = threadIdx.x % SG_WARP_SIZE, last = SG_WARP_SIZE - 1;
    if (threadIdx.x < LAYER_RINGS) {
        merge_errors(&cells, blockIdx.x * LAYER_RINGS + threadIdx.x);
    }
    for (uint32_t ring = threadIdx.x / SG_WARP_SIZE; ring < LAYER_RINGS;
         ring += blockDim.x / SG_WARP_SIZE) {
        uint32_t *bounds = bounds_of(&cells, blockIdx.x * LAYER_RINGS + ring);
        uint32_t before[PER_LANE], sum = 0;
        for (uint32_t k = 0; k < PER_LANE; k++) {
            before[k] = sum;
            sum += bounds[1 + PER_LANE * lane + k];
        }
        const uint32_t through = sg_warp_scan(sum);
        uint32_t first = 0;
        if (lane == last) {
            bounds[0] = first = atomicAdd(n_sorted_of(&cells), through);
        }
        first = __shfl_sync(SG_WHOLE_WARP, first, last) + (through - sum);
        for (uint32_t k = 0; k < PER_LANE; k++) {
            bounds[1 + PER_LANE * lane + k] = first + before[k];
        }
    }
}

static __global__ void place_hits(SgGpuBatch batch, HitCells all)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const HitCells cells = cells_of_event(&all, sg_gpu_event());
    SG_GPU_FOR_ROWS (hit, sg_gpu_count(all.rows)) {
        if (cells.indices[hit] != SG_NONE) {
            place_hit(&cells, hit);
        }
    }
}

/* Enqueues the sort, unless call->status is bad afterwards. */
static inline HitCells sort_batch_into_cells(SgCall *call, const SgTracker *tracker,
                                             const SgHitsIn *hits, const SgHitErrorsIn *errors,
                                             const SgHitMaskIn *mask, float n_sigmas)
{
    enum { THREADS = 256 };
    const uint32_t n_events = call->gpu.n_events;
    const HitCells all =
        hit_cells_new(call, tracker, hits, errors, mask, n_sigmas, n_events, hits->rows.capacity);
    if (call->status == SG_OK) {
        const dim3 grid = sg_gpu_row_grid(call, hits->rows, 2 * THREADS);
        sg_gpu_fill_bytes(call, all.words, 0, sizeof(uint32_t) * words_per_event(&all) * n_events);
        SG_LAUNCH(count_hits, grid, THREADS, call, all, sg_gpu_error(call, HIT_CELLS_WRONG_ROWS));
        SG_LAUNCH(sum_cells, dim3(tracker->n_layers, n_events), THREADS, call, all);
        SG_LAUNCH(place_hits, grid, THREADS, call, all);
    }
    return all;
}

#endif
