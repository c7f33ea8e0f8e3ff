/* The kernels that search around every hit, and write the seeds in the order of their hits. */
#include "plugins/tracking/lib/hit_cells.cuh"
#include "plugins/tracking/triplets/matching.cuh"
#include "plugins/tracking/triplets/partners.cuh"

enum {
    THREADS = 128,
    TEAMS = THREADS / TEAM,
    ROW_TILE = 256, /* hits whose seeds a block writes at a time */
};

typedef struct {
    uint32_t crowded, narrowed;
} Tally;

typedef struct {
    HitCells cells;
    Found found;
    Tally *tallies; /* by event */
    float *shares;  /* by event and ring: searched_share() */
    uint32_t
        *tile_seeds; /* by tile of hits: the number of its seeds, and then the first one's row */
} Work;

/* Fills the team's list of the best triplets, and returns true if the hit is crowded. */
SG_METHOD_INLINE bool search_around(const Search *search, bool has_hit, float share)
{
    Lists *lists = search->lists;
    const uint32_t most = search->self->max_partners;
    __syncwarp();
    if (search->lane == 0) {
        lists->n_queued = lists->n_best = 0;
        lists->share = share;
    }
    __syncwarp();
    const uint32_t n_outer = scan_partners(search, OUTER, LIST_ALL, KeyRange{}, has_hit);
    const uint32_t n_inner = scan_partners(search, INNER, LIST_ALL, KeyRange{}, n_outer > 0);
    if (!any_team(n_inner > 0)) {
        return false;
    }
    const bool is_crowded = n_inner > 0 && max(n_inner, n_outer) > most;
#pragma unroll 1
    for (uint32_t side = 0; side < N_SIDES && any_team(is_crowded); side++) {
        keep_stiffest(search, (Side)side, is_crowded && (side == INNER ? n_inner : n_outer) > most);
    }
    match_pairs(search, min(n_inner, most), n_inner > 0 ? min(n_outer, most) : 0);
    return is_crowded;
}

SG_METHOD_INLINE Found found_of_event(const Triplets *self, const Work *work)
{
    const size_t first = sg_gpu_first(self->hits.rows);
    const Found found = {work->found.counts + first, work->found.triplets + first * self->per_hit};
    return found;
}

/* The rest are its launch bounds. */
#define TRIPLETS_KERNEL(name, ...)                                                                 \
    static __global__ void __launch_bounds__(__VA_ARGS__)                                          \
        name(SgGpuBatch batch, const __grid_constant__ Triplets self,                              \
             const __grid_constant__ Work work)

SG_METHOD_INLINE float *shares_of_event(const Work *work)
{
    return work->shares + (size_t)sg_gpu_event() * count_rings(&work->cells);
}

TRIPLETS_KERNEL(describe_hits, ROW_TILE)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const HitCells cells = cells_of_event(&work.cells, sg_gpu_event());
    SG_GPU_FOR_ROWS (ring, count_rings(&cells)) {
        const float share = shares_of_event(&work)[ring] = searched_share(&self, &cells, ring);
        if (share < 1.0f) {
            atomicAdd(&work.tallies[sg_gpu_event()].narrowed, hits_in_ring(&cells, ring));
        }
    }
    SG_GPU_FOR_ROWS (index, *n_sorted_of(&cells)) {
        describe_hit(&cells, &cells.sorted[index]);
    }
}

TRIPLETS_KERNEL(find_triplets, THREADS, 6)
{
    __shared__ Lists lists[TEAMS];
    if (sg_gpu_stopped(batch)) {
        return;
    }
    Search search = {&self, cells_of_event(&work.cells, sg_gpu_event()), &lists[threadIdx.x / TEAM],
                     threadIdx.x % TEAM};
    const Found found = found_of_event(&self, &work);
    const uint32_t n_sorted = *n_sorted_of(&search.cells);
    for (uint32_t index = blockIdx.x * TEAMS + threadIdx.x / TEAM; any_team(index < n_sorted);
         index += gridDim.x * TEAMS) {
        const CellHit hit = search.cells.sorted[min(index, n_sorted - 1)];
        const bool has_hit = index < n_sorted && has_reaches(&self, hit.ring);
        if (!any_team(has_hit)) {
            continue;
        }
        search.middle = middle_hit(&search.cells, hit);
        search.ring = hit.ring;
        search.azimuth = azimuth_of(hit.at.x, hit.at.y);
        if (search_around(&search, has_hit, shares_of_event(&work)[hit.ring]) && search.lane == 0) {
            atomicAdd(&work.tallies[sg_gpu_event()].crowded, 1);
        }
        const uint32_t n_best = search.lists->n_best;
        for (uint32_t k = search.lane; k < n_best; k += TEAM) {
            const Triplet triplet = {search.lists->best[k].parent, search.lists->best[k].hit};
            found.triplets[(size_t)hit.row * self.per_hit + k] = triplet;
        }
        if (n_best > 0 && search.lane == 0) {
            found.counts[hit.row] = n_best;
        }
    }
}

SG_METHOD_INLINE uint32_t count_tiles(SgRows hits)
{
    return (sg_gpu_count(hits) + ROW_TILE - 1) / ROW_TILE;
}

SG_METHOD_INLINE uint32_t *tiles_of_event(const Work *work)
{
    return work->tile_seeds + sg_gpu_first(work->cells.rows) / ROW_TILE + sg_gpu_event();
}

/* Counts the seeds of each tile, or writes them once the tiles have their rows. */
SG_METHOD_INLINE void list_tiles(const Triplets *self, const Work *work, bool writes)
{
    const Found found = found_of_event(self, work);
    for (uint32_t tile = blockIdx.x; tile < count_tiles(self->hits.rows); tile += gridDim.x) {
        const uint32_t hit = tile * ROW_TILE + threadIdx.x;
        const uint32_t count =
            hit < sg_gpu_count(self->hits.rows) ? list_seeds(self, found, hit, NULL, 0) : 0;
        uint32_t total = 0; /* most tiles have no seeds */
        const uint32_t before = __syncthreads_or(count > 0) ? sg_block_scan(count, &total) : 0;
        if (!writes && threadIdx.x == 0) {
            tiles_of_event(work)[tile] = total;
        }
        if (writes && count > 0) {
            const SgNtuplets *out = &self->triplets;
            const uint32_t first = tiles_of_event(work)[tile] + before;
            list_seeds(self, found, hit, out, sg_gpu_first(out->rows) + first);
            for (uint32_t seed = first; seed < first + count; seed++) {
                out->first_item[sg_gpu_first(out->rows) + seed] = seed_size(self) * seed;
            }
        }
    }
}

TRIPLETS_KERNEL(count_seeds, ROW_TILE)
{
    if (!sg_gpu_stopped(batch)) {
        list_tiles(&self, &work, false);
    }
}

TRIPLETS_KERNEL(place_seeds, ROW_TILE)
{
    if (!sg_gpu_stopped(batch)) {
        const uint32_t count =
            sg_block_scan_array(tiles_of_event(&work), count_tiles(self.hits.rows));
        sg_gpu_set_count(batch, self.triplets.rows, count);
        sg_gpu_set_count(batch, self.triplets.items,
                         count > UINT32_MAX / 4 ? UINT32_MAX : seed_size(&self) * count);
        sg_gpu_set_count(batch, self.counts.rows, 1);
    }
}

TRIPLETS_KERNEL(write_seeds, ROW_TILE)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        const Tally tally = work.tallies[sg_gpu_event()];
        self.counts.crowded[sg_gpu_first(self.counts.rows)] = tally.crowded;
        self.counts.narrowed[sg_gpu_first(self.counts.rows)] = tally.narrowed;
    }
    list_tiles(&self, &work, true);
}

SG_METHOD(triplets_gpu)
{
    const Triplets *self = (const Triplets *)module;
    const SgRows hits = self->hits.rows;
    const size_t n_events = call->gpu.n_events;
    const HitCells cells =
        sort_batch_into_cells(call, &self->tracker, &self->hits, &self->errors, &self->mask, 0.0f);
    const Work work = {
        cells,
        {cells.indices, SG_SCRATCH(call, Triplet, (size_t)hits.capacity * self->per_hit)},
        SG_SCRATCH(call, Tally, n_events),
        SG_SCRATCH(call, float, n_events *count_rings(&cells)),
        SG_SCRATCH(call, uint32_t, hits.capacity / ROW_TILE + n_events)};
    if (call->status != SG_OK) {
        return call->status;
    }
    const dim3 tiles = sg_gpu_row_grid(call, hits, 2 * ROW_TILE);
    sg_gpu_fill_bytes(call, work.found.counts, 0, sizeof(uint32_t) * hits.capacity);
    sg_gpu_fill_bytes(call, work.tallies, 0, sizeof(Tally) * n_events);
    SG_LAUNCH(describe_hits, tiles, ROW_TILE, call, *self, work);
    SG_LAUNCH(find_triplets, looping_grid(call, hits, 2 * TEAMS, 8), THREADS, call, *self, work);
    SG_LAUNCH(count_seeds, tiles, ROW_TILE, call, *self, work);
    SG_LAUNCH(place_seeds, sg_gpu_event_grid(call), ROW_TILE, call, *self, work);
    SG_LAUNCH(write_seeds, tiles, ROW_TILE, call, *self, work);
    return sg_gpu_enqueued(call);
}
