/* A thread follows one seed at a time, and a block removes the duplicates of one event. */
#include "plugins/tracking/building/building.h"
#include "plugins/tracking/lib/hit_cells.cuh"

/* A thread is one lane of its warp already, so nothing waits. */
typedef void Queue;

SG_METHOD_INLINE void queue_move(Queue *, SgKalman *state, float path, SgVec3 field)
{
    SgKalman moved = *state;
    sg_kalman_move(&moved, path, field);
    *state = moved;
}

SG_METHOD_INLINE void queue_hit(Queue *, SgKalman *state, const SgMeasurement *hit, SgVec3 field,
                                SgMaterial material)
{
    SgKalman updated = *state;
    sg_kalman_add_hit(&updated, hit, field, material);
    *state = updated;
}

SG_METHOD_INLINE void queue_flush(Queue *)
{
}

#include "plugins/tracking/building/tracks.h"

enum { THREADS = 128, EVENT_THREADS = 1024 };
/* Threads that have a workspace: about as many as the largest devices run at once. */
#define MAX_FOLLOWERS 65536u

typedef struct {
    uint32_t event, seed;
} SeedIndex;

typedef struct {
    BatchCells cells;
    uint32_t *tallies; /* by event: rejected tracks, and duplicates */
    /* By hit. */
    uint32_t *seed_owners;
    Claims claims;
    /* By seed. */
    SgRank *seed_ranks;
    uint32_t *seed_rows;
    /* By followed seed, in the seeds' order. The hits of `built` are in no order. */
    SgRows followed, built_hits;
    SeedIndex *starts;
    TrackList built;
    uint32_t *rows, *items; /* in the output */
    Workspace workspace;
    uint32_t *n_taken; /* by build_tracks() so far */
} Work;

/* The rest are its launch bounds. */
#define BUILDING_KERNEL(name, ...)                                                                 \
    static __global__ void __launch_bounds__(__VA_ARGS__)                                          \
        name(SgGpuBatch batch, const __grid_constant__ Building self,                              \
             const __grid_constant__ Work work)

SG_METHOD_INLINE Event event_of(const Building *self, const Work *work, uint32_t index)
{
    const Event event = {self, cells_of_event(&work->cells, index), self->seeds.rows.offsets[index],
                         self->seeds.items.offsets[index]};
    return event;
}

SG_METHOD_INLINE TrackList built_of_event(const Work *work)
{
    const uint32_t first = sg_gpu_first(work->followed);
    const TrackList *all = &work->built;
    const TrackList built = {all->statuses + first, all->ranks + first, all->perigees + first,
                             all->first_hits + first, all->hits};
    return built;
}

BUILDING_KERNEL(judge_seeds, THREADS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const Event event = event_of(&self, &work, sg_gpu_event());
    SG_GPU_FOR_ROWS (seed, sg_gpu_count(self.seeds.rows)) {
        SeedFit fit = {.seed = seed};
        fit_seeds(&event, NULL, &fit, 1);
        work.seed_ranks[sg_gpu_first(self.seeds.rows) + seed] = fit.rank;
    }
}

BUILDING_KERNEL(claim_for_seeds, THREADS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const Event event = event_of(&self, &work, sg_gpu_event());
    SG_GPU_FOR_ROWS (seed, sg_gpu_count(self.seeds.rows)) {
        claim_seed_hits(&event, work.seed_ranks + sg_gpu_first(self.seeds.rows), seed,
                        work.seed_owners + sg_gpu_first(self.hits.rows));
    }
}

BUILDING_KERNEL(clean_seeds, THREADS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const Event event = event_of(&self, &work, sg_gpu_event());
    const uint32_t first = sg_gpu_first(self.seeds.rows);
    SG_GPU_FOR_ROWS (seed, sg_gpu_count(self.seeds.rows)) {
        work.seed_rows[first + seed] = seed_is_needed(
            &event, work.seed_ranks + first, seed, work.seed_owners + sg_gpu_first(self.hits.rows));
    }
}

BUILDING_KERNEL(list_seeds, THREADS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t *places = work.seed_rows + sg_gpu_first(self.seeds.rows);
    const uint32_t n_seeds = sg_gpu_count(self.seeds.rows);
    SG_GPU_FOR_ROWS (seed, n_seeds) {
        if (places[seed] != (seed + 1 < n_seeds ? places[seed + 1] : sg_gpu_count(work.followed))) {
            const SeedIndex start = {sg_gpu_event(), seed};
            work.starts[sg_gpu_first(work.followed) + places[seed]] = start;
        }
    }
}

SG_METHOD_INLINE void build_track(SgGpuBatch batch, const Building *self, const Work *work,
                                  uint32_t track)
{
    const Event event = event_of(self, work, work->starts[track].event);
    SeedFit fit = {.seed = work->starts[track].seed};
    Search search;
    Refit refit = {};
    use_workspace(self, work->workspace, blockIdx.x * blockDim.x + threadIdx.x, &search, &refit);
    follow_seeds(&event, NULL, &fit, &search, &refit, 1);
    const uint32_t size = finish_track(&event, &refit, &work->built, track);
    const uint32_t first = size > 0 ? sg_gpu_claim(batch, work->built_hits, size) : SG_NONE;
    if (first != SG_NONE) {
        store_hits(&refit, &work->built, track, first);
    }
}

/* Warps take seeds from the whole batch as they become free, so the number of workspaces does not
 * grow with the batch. */
BUILDING_KERNEL(build_tracks, THREADS, 3)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t count = work.followed.offsets[batch.n_events];
    const uint32_t lane = threadIdx.x % SG_WARP_SIZE;
    for (;;) {
        const uint32_t first =
            __shfl_sync(SG_WHOLE_WARP, lane == 0 ? atomicAdd(work.n_taken, SG_WARP_SIZE) : 0, 0);
        if (first >= count) {
            return;
        }
        if (first + lane < count) {
            build_track(batch, &self, &work, first + lane);
        }
    }
}

BUILDING_KERNEL(remove_duplicates, EVENT_THREADS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const Event event = event_of(&self, &work, sg_gpu_event());
    const TrackList built = built_of_event(&work);
    const uint32_t first_hit = sg_gpu_first(self.hits.rows), count = sg_gpu_count(work.followed);
    const Claims claims = {work.claims.claimants + first_hit, work.claims.keepers + first_hit};
    bool is_busy;
    do {
        SG_GPU_FOR_ROWS (track, count) {
            withdraw_claims(&built, track, claims);
        }
        __syncthreads();
        SG_GPU_FOR_ROWS (track, count) {
            make_claims(&event, &built, track, claims);
        }
        __syncthreads();
        is_busy = false;
        SG_GPU_FOR_ROWS (track, count) {
            is_busy |= settle_claims(&event, &built, track, claims);
        }
    } while (__syncthreads_or(is_busy));
}

BUILDING_KERNEL(place_tracks, EVENT_THREADS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const TrackList built = built_of_event(&work);
    const uint32_t first = sg_gpu_first(work.followed), count = sg_gpu_count(work.followed);
    uint32_t n_rejected = 0, n_duplicates = 0;
    SG_GPU_FOR_ROWS (track, count) {
        const bool is_kept = built.statuses[track] == TRACK_KEPT;
        work.rows[first + track] = is_kept;
        work.items[first + track] = is_kept ? built.ranks[track].n_hits : 0;
        n_rejected += built.statuses[track] == TRACK_REJECTED;
        n_duplicates += built.statuses[track] == TRACK_DUPLICATE;
    }
    sg_block_scan(n_rejected, &n_rejected);
    sg_block_scan(n_duplicates, &n_duplicates);
    if (threadIdx.x == 0) {
        work.tallies[2 * sg_gpu_event()] = n_rejected;
        work.tallies[2 * sg_gpu_event() + 1] = n_duplicates;
    }
    sg_gpu_set_count(batch, self.tracks.rows, sg_block_scan_array(work.rows + first, count));
    sg_gpu_set_count(batch, self.tracks.items, sg_block_scan_array(work.items + first, count));
    sg_gpu_set_count(batch, self.counts.rows, 1);
}

BUILDING_KERNEL(write_outputs, THREADS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const TrackList built = built_of_event(&work);
    const uint32_t first = sg_gpu_first(work.followed), count = sg_gpu_count(work.followed);
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        const uint32_t row = sg_gpu_first(self.counts.rows);
        self.counts.seeds[row] = count;
        self.counts.rejected[row] = work.tallies[2 * sg_gpu_event()];
        self.counts.duplicates[row] = work.tallies[2 * sg_gpu_event() + 1];
    }
    SG_GPU_FOR_ROWS (track, count) {
        if (built.statuses[track] == TRACK_KEPT) {
            const uint32_t row = sg_gpu_first(self.tracks.rows) + work.rows[first + track];
            const uint32_t item = work.items[first + track];
            write_track(&self, &built, track, row, sg_gpu_first(self.tracks.items) + item);
            self.tracks.first_item[row] = item;
        }
    }
}

static uint32_t count_follower_blocks(SgRows followed)
{
    return sg_minu(followed.capacity / THREADS + 1, MAX_FOLLOWERS / THREADS);
}

/* Also enqueues the sort of the hits. */
static Work work_for(const Building *self, SgCall *call)
{
    const size_t n_events = call->gpu.n_events;
    const uint32_t n_hits = self->hits.rows.capacity, n_seeds = self->seeds.rows.capacity;
    const SgRows followed = sg_gpu_scratch_rows(call);
    const SgRows built_hits = sg_gpu_scratch_rows(call);
    const uint32_t n_tracks = followed.capacity;
    const BatchCells cells = sort_batch_into_cells(call, &self->tracker, &self->hits, &self->mask);
    const Work work = {
        .cells = cells,
        .tallies = SG_SCRATCH(call, uint32_t, 2 * n_events),
        .seed_owners = SG_SCRATCH(call, uint32_t, n_hits),
        .claims = {cells.cell_of, SG_SCRATCH(call, uint32_t, n_hits)},
        .seed_ranks = SG_SCRATCH(call, SgRank, n_seeds),
        .seed_rows = SG_SCRATCH(call, uint32_t, n_seeds),
        .followed = followed,
        .built_hits = built_hits,
        .starts = SG_SCRATCH(call, SeedIndex, n_tracks),
        .built = {SG_SCRATCH(call, uint8_t, n_tracks), SG_SCRATCH(call, SgRank, n_tracks),
                  SG_SCRATCH(call, SgPerigee, n_tracks), SG_SCRATCH(call, uint32_t, n_tracks),
                  SG_SCRATCH(call, uint32_t, built_hits.capacity)},
        .rows = SG_SCRATCH(call, uint32_t, n_tracks),
        .items = SG_SCRATCH(call, uint32_t, n_tracks),
        .workspace = workspace_for(self, call, (size_t)count_follower_blocks(followed) * THREADS),
        .n_taken = SG_SCRATCH(call, uint32_t, 1),
    };
    return work;
}

SG_METHOD(building_gpu)
{
    const Building *self = (const Building *)module;
    const Work work = work_for(self, call);
    if (call->status != SG_OK) {
        return call->status;
    }
    const dim3 events = sg_gpu_event_grid(call);
    const dim3 seeds = sg_gpu_row_grid(call, self->seeds.rows, THREADS);
    const size_t word_per_hit = sizeof(uint32_t) * self->hits.rows.capacity;
    sg_gpu_fill_bytes(call, work.n_taken, 0, sizeof(uint32_t));
    sg_gpu_fill_bytes(call, work.seed_owners, 0xff, word_per_hit);
    sg_gpu_fill_bytes(call, work.claims.keepers, 0xff, word_per_hit);

    SG_LAUNCH(judge_seeds, seeds, THREADS, call, *self, work);
    SG_LAUNCH(claim_for_seeds, seeds, THREADS, call, *self, work);
    SG_LAUNCH(clean_seeds, seeds, THREADS, call, *self, work);
    sg_gpu_place_rows(call, work.seed_rows, self->seeds.rows, work.followed);
    SG_LAUNCH(list_seeds, seeds, THREADS, call, *self, work);

    SG_LAUNCH(build_tracks, count_follower_blocks(work.followed), THREADS, call, *self, work);
    SG_LAUNCH(remove_duplicates, events, EVENT_THREADS, call, *self, work);
    SG_LAUNCH(place_tracks, events, EVENT_THREADS, call, *self, work);
    SG_LAUNCH(write_outputs, sg_gpu_row_grid(call, work.followed, THREADS), THREADS, call, *self,
              work);
    return sg_gpu_enqueued(call);
}
