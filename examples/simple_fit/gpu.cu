/* The GPU method: count, scan and fill, over a whole batch, with a thread for each ntuplet. */
#include "simple_fit.h"

#include <sagitta/gpu.cuh>

enum { THREADS = 128 };

/* How many rows and items each ntuplet makes. */
static __global__ void count(SgGpuBatch batch, SimpleFit self, uint32_t *rows, uint32_t *items,
                             uint32_t too_short)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    SG_GPU_FOR_ROWS (k, sg_gpu_count(self.ntuplets.rows)) {
        const uint32_t ntuplet = sg_gpu_first(self.ntuplets.rows) + k;
        const bool is_fitted = !self.ntuplets.duplicate[ntuplet];
        if (is_fitted && self.ntuplets.n_hits[ntuplet] < 3) {
            sg_gpu_fail(batch, too_short);
        }
        rows[ntuplet] = is_fitted;
        items[ntuplet] = is_fitted ? self.ntuplets.n_hits[ntuplet] : 0;
    }
}

/* `rows` and `items` now hold each ntuplet's output row and first item, within its event. */
static __global__ void fill(SgGpuBatch batch, SimpleFit self, const uint32_t *rows,
                            const uint32_t *items)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    SG_GPU_FOR_ROWS (k, sg_gpu_count(self.ntuplets.rows)) {
        const uint32_t ntuplet = sg_gpu_first(self.ntuplets.rows) + k;
        if (self.ntuplets.duplicate[ntuplet]) {
            continue;
        }
        const uint32_t *hits = self.ntuplets.hits + sg_gpu_first(self.ntuplets.items) +
                               self.ntuplets.first_item[ntuplet];
        const uint32_t n_hits = self.ntuplets.n_hits[ntuplet];
        const uint32_t row = sg_gpu_first(self.tracks.rows) + rows[ntuplet];
        self.tracks.first_item[row] = items[ntuplet];
        for (uint32_t i = 0; i < n_hits; i++) {
            self.tracks.hits[sg_gpu_first(self.tracks.items) + items[ntuplet] + i] = hits[i];
        }
        fit_track(&self, row, hits, n_hits, sg_gpu_first(self.hits.rows));
    }
}

SG_METHOD(simple_fit_gpu)
{
    const SimpleFit *self = (const SimpleFit *)module;
    uint32_t *rows = SG_SCRATCH(call, uint32_t, self->ntuplets.rows.capacity);
    uint32_t *items = SG_SCRATCH(call, uint32_t, self->ntuplets.rows.capacity);
    if (!rows || !items) {
        return call->status;
    }
    const uint32_t too_short = sg_gpu_error(call, "an ntuplet has fewer than 3 hits");
    const dim3 grid = sg_gpu_row_grid(call, self->ntuplets.rows, THREADS);
    SG_LAUNCH(count, grid, THREADS, call, *self, rows, items, too_short);
    sg_gpu_place_rows(call, rows, self->ntuplets.rows, self->tracks.rows);
    sg_gpu_place_rows(call, items, self->ntuplets.rows, self->tracks.items);
    SG_LAUNCH(fill, grid, THREADS, call, *self, rows, items);
    return sg_gpu_enqueued(call);
}
