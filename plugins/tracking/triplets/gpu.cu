/* A thread finds the triplets that end on one hit, and keeps them until their rows are known. */
#include "plugins/tracking/lib/hit_cells.cuh"
#include "plugins/tracking/triplets/search.h"

enum { THREADS = 128 };

typedef struct {
    BatchCells cells;
    uint32_t *places; /* by hit: the number of its triplets, and then the first one's row */
    uint2 *others;    /* per_hit for each hit: the inner and the middle hit */
} Work;

static __global__ void __launch_bounds__(THREADS)
    find(SgGpuBatch batch, const __grid_constant__ Triplets self, const __grid_constant__ Work work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const HitCells cells = cells_of_event(&work.cells, sg_gpu_event());
    SG_GPU_FOR_ROWS (hit, sg_gpu_count(self.hits.rows)) {
        const size_t row = sg_gpu_first(self.hits.rows) + hit;
        SgChild found[MAX_PER_HIT];
        const uint32_t count = work.places[row] = find_triplets(&self, &cells, hit, found);
        for (uint32_t k = 0; k < count; k++) {
            work.others[row * self.per_hit + k] = make_uint2(found[k].hit, found[k].parent);
        }
    }
}

static __global__ void place(SgGpuBatch batch, SgRows hits, SgNtuplets out, uint32_t *places)
{
    if (!sg_gpu_stopped(batch)) {
        const uint32_t count = sg_block_scan_array(places + sg_gpu_first(hits), sg_gpu_count(hits));
        sg_gpu_set_count(batch, out.rows, count);
        sg_gpu_set_count(batch, out.items,
                         sg_add_saturating(count, sg_add_saturating(count, count)));
    }
}

static __global__ void fill(SgGpuBatch batch, const __grid_constant__ Triplets self,
                            const __grid_constant__ Work work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const SgNtuplets *out = &self.triplets;
    const uint32_t n_hits = sg_gpu_count(self.hits.rows);
    SG_GPU_FOR_ROWS (hit, n_hits) {
        const size_t row = sg_gpu_first(self.hits.rows) + hit;
        const uint32_t first = work.places[row];
        const uint32_t end = hit + 1 < n_hits ? work.places[row + 1] : sg_gpu_count(out->rows);
        for (uint32_t triplet = first; triplet < end; triplet++) {
            const uint2 others = work.others[row * self.per_hit + (triplet - first)];
            write_triplet(out, sg_gpu_first(out->rows) + triplet, others.x, others.y, hit);
            out->first_item[sg_gpu_first(out->rows) + triplet] = 3 * triplet;
        }
    }
}

SG_METHOD(triplets_gpu)
{
    const Triplets *self = (const Triplets *)module;
    const SgRows hits = self->hits.rows;
    const BatchCells cells = sort_batch_into_cells(call, &self->tracker, &self->hits, &self->mask);
    const Work work = {cells, cells.cell_of,
                       SG_SCRATCH(call, uint2, (size_t)hits.capacity * self->per_hit)};
    if (call->status != SG_OK) {
        return call->status;
    }
    const dim3 grid = sg_gpu_row_grid(call, hits, THREADS);
    SG_LAUNCH(find, grid, THREADS, call, *self, work);
    SG_LAUNCH(place, sg_gpu_event_grid(call), 512, call, hits, self->triplets, work.places);
    SG_LAUNCH(fill, grid, THREADS, call, *self, work);
    return sg_gpu_enqueued(call);
}
