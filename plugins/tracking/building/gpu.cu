/* A thread is one lane. In the two long steps, lanes take tracks from the whole batch as they
 * become free, so that warps stay full, and the lanes' memory does not grow with the batch. A round
 * has more code than the instruction cache holds, so the warps of a block go through it together.
 */
#include "plugins/tracking/building/backward.h"
#include "plugins/tracking/building/forward.h"
#include "plugins/tracking/building/tracks.h"
#include "plugins/tracking/lib/hit_cells.cuh"

enum {
    THREADS = 128,
    EVENT_THREADS = 1024,
    BLOCKS_PER_SM = 384 / SEARCH_THREADS, /* so that a lane fits in registers */
    MAX_BLOCKS = 132 * BLOCKS_PER_SM,     /* about as many as the largest devices run at once */
    /* A round lasts as long as its slowest lane, so few tracks are spread over more warps. */
    MIN_LANES = 8,
    /* In a batch of several events, speed counts for more than delay. Lanes then get this many
     * tracks, so that few idle at the end, and other streams have room on the device. */
    TRACKS_PER_LANE = 4,
    FEW_CANDIDATES = 3,
};

typedef struct {
    HitCells cells;
    uint32_t *tallies; /* by event: rejected tracks, and duplicates */
    /* By hit, in one piece of memory. */
    uint32_t *seed_owners;
    Claims claims;
    /* By seed. */
    SeedResults seed_results;
    uint32_t *seed_rows;
    /* By track. */
    SgRows followed, track_hits;
    Tracks tracks;
    uint32_t *rows, *items; /* in the output */
    /* By lane. */
    SearchMemory search_memory;
    uint32_t *lane_hits;
    uint32_t *n_taken; /* the tracks that each of the two long steps has begun */
} Work;

/* The rest are its launch bounds. */
#define BUILDING_KERNEL(name, ...)                                                                 \
    static __global__ void __launch_bounds__(__VA_ARGS__)                                          \
        name(SgGpuBatch batch, const __grid_constant__ Building self,                              \
             const __grid_constant__ Work work)

/* Runs `track` over the tracks of this block's event, as numbered in the batch. */
#define FOR_TRACKS(track)                                                                          \
    for (uint32_t track = sg_gpu_first(work.followed) + blockIdx.x * blockDim.x + threadIdx.x,     \
                  end = work.followed.offsets[sg_gpu_event() + 1];                                 \
         track < end; track += gridDim.x * blockDim.x)

BUILDING_KERNEL(judge_seeds, THREADS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const Event event = event_of(&self, &work.cells, sg_gpu_event());
    SG_GPU_FOR_ROWS (seed, sg_gpu_count(self.seeds.rows)) {
        Filter filter = {};
        SeedFits fits = {};
        fit_seeds(&event, &filter, &fits, load_seed(&event, &fits, 0, seed));
        store_result(&filter, &fits, 0, work.seed_results, sg_gpu_first(self.seeds.rows) + seed);
    }
}

BUILDING_KERNEL(claim_for_seeds, THREADS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const Event event = event_of(&self, &work.cells, sg_gpu_event());
    SG_GPU_FOR_ROWS (seed, sg_gpu_count(self.seeds.rows)) {
        claim_hits(&self, work.seed_results.ranks + sg_gpu_first(self.seeds.rows), seed,
                   seed_hits(&event, seed), 0, 1, work.seed_owners + sg_gpu_first(self.hits.rows));
    }
}

BUILDING_KERNEL(clean_seeds, THREADS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const Event event = event_of(&self, &work.cells, sg_gpu_event());
    const uint32_t first = sg_gpu_first(self.seeds.rows);
    const SeedResults all = work.seed_results;
    const SeedResults results = {all.ranks + first,
                                 all.momenta != NULL ? all.momenta + first : NULL};
    SG_GPU_FOR_ROWS (seed, sg_gpu_count(self.seeds.rows)) {
        work.seed_rows[first + seed] =
            seed_is_needed(&self, results, seed, seed_hits(&event, seed),
                           work.seed_owners + sg_gpu_first(self.hits.rows));
    }
}

BUILDING_KERNEL(list_seeds, THREADS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t *rows = work.seed_rows + sg_gpu_first(self.seeds.rows);
    const uint32_t n_seeds = sg_gpu_count(self.seeds.rows);
    SG_GPU_FOR_ROWS (seed, n_seeds) {
        if (rows[seed] != (seed + 1 < n_seeds ? rows[seed + 1] : sg_gpu_count(work.followed))) {
            Track *track = &work.tracks.rows[sg_gpu_first(work.followed) + rows[seed]];
            track->event = sg_gpu_event();
            track->seed = seed;
        }
    }
}

/* The fit is repeated, since to keep every seed's state would take too much memory. */
BUILDING_KERNEL(start_tracks, THREADS, 5)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const Event event = event_of(&self, &work.cells, sg_gpu_event());
    FOR_TRACKS (track) {
        Filter filter = {};
        SeedFits fits = {};
        fit_seeds(&event, &filter, &fits,
                  load_seed(&event, &fits, 0, work.tracks.rows[track].seed));
        store_seed(&event, &filter, &fits, 0, &work.tracks, track);
        work.tracks.statuses[track] = TRACK_POOR;
    }
}

/* A lane's part in sharing out the tracks of the batch. */
typedef struct {
    uint32_t count;
    uint32_t n_lanes; /* that each warp uses */
    uint32_t event;   /* of the lane's track */
    bool has_track;   /* which may have ended, but has not been stored */
    bool has_more;    /* the same in the whole warp */
} Feeder;

SG_METHOD_INLINE Feeder feeder_new(SgGpuBatch batch, const Work *work)
{
    const uint32_t count = work->followed.offsets[batch.n_events];
    const uint32_t n_warps = gridDim.x * (SEARCH_THREADS / SG_WARP_SIZE);
    const Feeder feeder = {count, min(max(count / n_warps + 1, MIN_LANES), SG_WARP_SIZE), 0, false,
                           true};
    return feeder;
}

/* Storing and loading tracks holds up the whole warp, so it waits until a quarter of its lanes are
 * idle. */
SG_METHOD_INLINE bool is_time_to_feed(const Feeder *feeder, LaneSet busy)
{
    const uint32_t n_busy = __popc(__ballot_sync(SG_WHOLE_WARP, busy != 0));
    return n_busy == 0 || (feeder->has_more && (feeder->n_lanes - n_busy) * 4 >= feeder->n_lanes);
}

/* Called by the whole warp. Gives an idle lane its next track, or SG_NONE. */
SG_METHOD_INLINE uint32_t take_track(Feeder *feeder, uint32_t *n_taken, LaneSet busy)
{
    const uint32_t lane = threadIdx.x % SG_WARP_SIZE;
    const bool wants = busy == 0 && lane < feeder->n_lanes;
    const uint32_t wanting = __ballot_sync(SG_WHOLE_WARP, wants), n_wanting = __popc(wanting);
    const uint32_t first =
        __shfl_sync(SG_WHOLE_WARP, lane == 0 ? atomicAdd(n_taken, n_wanting) : 0, 0);
    const uint32_t track = first + __popc(wanting & ((1u << lane) - 1));
    feeder->has_more = first + n_wanting < feeder->count;
    return wants && track < feeder->count ? track : SG_NONE;
}

BUILDING_KERNEL(search_all, SEARCH_THREADS, BLOCKS_PER_SM)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    Feeder feeder = feeder_new(batch, &work);
    Forward forward = {};
    /* Each round reads the children several times, so with few candidates they are kept nearby. */
    __shared__ SgChild near_children[SEARCH_THREADS * 2 * FEW_CANDIDATES];
    SearchMemory memory =
        search_memory_from(&self, work.search_memory, blockIdx.x * SEARCH_THREADS);
    memory.children = self.candidates <= FEW_CANDIDATES ? near_children : memory.children;
    while (__syncthreads_or(feeder.has_more || feeder.has_track)) {
        if (is_time_to_feed(&feeder, forward.busy)) {
            if (feeder.has_track && !forward.busy) {
                finish_search(&self, &work.tracks, memory, &forward.searches[0]);
            }
            const uint32_t track = take_track(&feeder, &work.n_taken[0], forward.busy);
            if (track != SG_NONE) {
                feeder.event = work.tracks.rows[track].event;
                start_search(&self, &work.tracks, &forward, 0, threadIdx.x, track);
            }
            feeder.has_track = forward.busy;
        }
        const Event event = event_of(&self, &work.cells, feeder.event);
        search_outwards(&event, &work.tracks, memory, &forward);
    }
}

BUILDING_KERNEL(complete_tracks, THREADS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const Event event = event_of(&self, &work.cells, sg_gpu_event());
    FOR_TRACKS (track) {
        add_seed_hits(&event, &work.tracks, track);
    }
}

BUILDING_KERNEL(refit_all, SEARCH_THREADS, BLOCKS_PER_SM)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    uint32_t *lane_hits = work.lane_hits + (size_t)(blockIdx.x * SEARCH_THREADS + threadIdx.x) *
                                               max_track_hits(&self);
    Feeder feeder = feeder_new(batch, &work);
    Backward backward = {};
    while (__syncthreads_or(feeder.has_more || feeder.has_track)) {
        if (is_time_to_feed(&feeder, backward.busy)) {
            const uint32_t size =
                feeder.has_track && !backward.busy ? hits_to_store(&self, &backward.refits[0]) : 0;
            const uint32_t first_hit =
                size > 0 ? sg_gpu_claim(batch, work.track_hits, size) : SG_NONE;
            if (first_hit != SG_NONE) {
                const HitCells cells = cells_of_event(&work.cells, feeder.event);
                finish_refit(&cells, &work.tracks, &backward, 0, first_hit);
            }
            const uint32_t track = take_track(&feeder, &work.n_taken[1], backward.busy);
            if (track != SG_NONE && work.tracks.rows[track].n_known > 0) {
                feeder.event = work.tracks.rows[track].event;
                const Event event = event_of(&self, &work.cells, feeder.event);
                start_refit(&event, &work.tracks, &backward, 0, lane_hits, track);
            }
            feeder.has_track = backward.busy;
        }
        const Event event = event_of(&self, &work.cells, feeder.event);
        fit_inwards(&event, &work.tracks, &backward);
    }
}

SG_METHOD_INLINE Claims claims_of_event(const Work *work)
{
    const uint32_t first = sg_gpu_first(work->cells.rows);
    const Claims claims = {work->claims.claimants + first, work->claims.keepers + first};
    return claims;
}

BUILDING_KERNEL(find_perigees, THREADS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    FOR_TRACKS (track) {
        find_perigee(&self, &work.tracks, track);
    }
}

/* The first round of the removal of duplicates decides most tracks, so it has two whole grids. */
BUILDING_KERNEL(claim_for_tracks, THREADS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    SG_GPU_FOR_ROWS (member, CLAIM_TEAM * sg_gpu_count(work.followed)) {
        make_claims(&self, &work.tracks, sg_gpu_first(work.followed) + member / CLAIM_TEAM,
                    claims_of_event(&work));
    }
}

BUILDING_KERNEL(settle_tracks, THREADS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    SG_GPU_FOR_ROWS (member, CLAIM_TEAM * sg_gpu_count(work.followed)) {
        settle_claims(&self, &work.tracks, sg_gpu_first(work.followed) + member / CLAIM_TEAM,
                      claims_of_event(&work));
    }
}

BUILDING_KERNEL(remove_duplicates, EVENT_THREADS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const Claims claims = claims_of_event(&work);
    uint32_t *contested = work.rows + sg_gpu_first(work.followed);
    __shared__ uint32_t n_contested;
    if (threadIdx.x == 0) {
        n_contested = 0;
    }
    __syncthreads();
    FOR_TRACKS (track) {
        if (work.tracks.statuses[track] == TRACK_CONTESTED) {
            contested[atomicAdd(&n_contested, 1)] = track;
        }
    }
    for (bool is_busy = true; __syncthreads_or(is_busy);) {
        SG_GPU_FOR_ROWS (member, CLAIM_TEAM * n_contested) {
            withdraw_claims(&work.tracks, contested[member / CLAIM_TEAM], claims);
        }
        __syncthreads();
        SG_GPU_FOR_ROWS (member, CLAIM_TEAM * n_contested) {
            make_claims(&self, &work.tracks, contested[member / CLAIM_TEAM], claims);
        }
        __syncthreads();
        is_busy = false;
        SG_GPU_FOR_ROWS (member, CLAIM_TEAM * n_contested) {
            is_busy |= settle_claims(&self, &work.tracks, contested[member / CLAIM_TEAM], claims);
        }
    }
}

BUILDING_KERNEL(place_tracks, EVENT_THREADS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(work.followed), count = sg_gpu_count(work.followed);
    uint32_t n_rejected = 0, n_duplicates = 0;
    FOR_TRACKS (track) {
        const uint8_t status = work.tracks.statuses[track];
        work.rows[track] = status == TRACK_KEPT;
        work.items[track] = status == TRACK_KEPT ? work.tracks.ranks[track].n_hits : 0;
        n_rejected += status == TRACK_REJECTED;
        n_duplicates += status == TRACK_DUPLICATE;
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
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        const uint32_t row = sg_gpu_first(self.counts.rows);
        self.counts.seeds[row] = sg_gpu_count(work.followed);
        self.counts.rejected[row] = work.tallies[2 * sg_gpu_event()];
        self.counts.duplicates[row] = work.tallies[2 * sg_gpu_event() + 1];
    }
    FOR_TRACKS (track) {
        if (work.tracks.statuses[track] == TRACK_KEPT) {
            const uint32_t row = sg_gpu_first(self.tracks.rows) + work.rows[track];
            write_track(&self, &work.tracks, track, row,
                        sg_gpu_first(self.tracks.items) + work.items[track]);
            self.tracks.first_item[row] = work.items[track];
        }
    }
}

/* For the two long steps. Many candidates or layers make do with fewer lanes, to bound their
 * memory. */
static uint32_t count_lane_blocks(const Building *self, SgRows followed, size_t n_events)
{
    const uint32_t lane_nodes = (uint32_t)self->candidates * (self->max_generations + 2);
    const uint32_t most = sg_minu(MAX_BLOCKS, (1u << 24) / SEARCH_THREADS / lane_nodes + 1);
    const uint32_t per_block =
        n_events < 4 ? SEARCH_THREADS / SG_WARP_SIZE * MIN_LANES : SEARCH_THREADS * TRACKS_PER_LANE;
    return sg_minu(followed.capacity / per_block + 1, most);
}

/* Also enqueues the sort of the hits. */
static Work work_for(const Building *self, SgCall *call)
{
    const size_t n_events = call->gpu.n_events;
    const size_t n_hits = self->hits.rows.capacity, n_seeds = self->seeds.rows.capacity;
    const SgRows followed = sg_gpu_scratch_rows(call);
    const SgRows track_hits = sg_gpu_scratch_rows(call);
    const size_t n_lanes = (size_t)count_lane_blocks(self, followed, n_events) * SEARCH_THREADS;
    const HitCells cells = sort_batch_into_cells(call, &self->tracker, &self->hits, &self->errors,
                                                 &self->mask, self->n_sigmas);
    uint32_t *owners = SG_SCRATCH(call, uint32_t, 3 * n_hits);
    const Work work = {
        .cells = cells,
        .tallies = SG_SCRATCH(call, uint32_t, 2 * n_events),
        .seed_owners = owners,
        .claims = {owners + n_hits, owners + 2 * n_hits},
        .seed_results = seed_results_new(self, call, n_seeds),
        .seed_rows = SG_SCRATCH(call, uint32_t, n_seeds),
        .followed = followed,
        .track_hits = track_hits,
        .tracks = tracks_new(self, call, followed.capacity, followed.capacity, track_hits.capacity),
        .rows = SG_SCRATCH(call, uint32_t, followed.capacity),
        .items = SG_SCRATCH(call, uint32_t, followed.capacity),
        .search_memory = search_memory_new(self, call, n_lanes),
        .lane_hits = SG_SCRATCH(call, uint32_t, n_lanes * max_track_hits(self)),
        .n_taken = SG_SCRATCH(call, uint32_t, 2),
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
    const dim3 tracks = sg_gpu_row_grid(call, work.followed, THREADS);
    const dim3 teams = sg_gpu_row_grid(call, work.followed, THREADS / CLAIM_TEAM);
    const dim3 lanes = count_lane_blocks(self, work.followed, call->gpu.n_events);
    sg_gpu_fill_bytes(call, work.n_taken, 0, 2 * sizeof(uint32_t));
    sg_gpu_fill_bytes(call, work.seed_owners, 0xff,
                      3 * sizeof(uint32_t) * self->hits.rows.capacity);

    SG_LAUNCH(judge_seeds, seeds, THREADS, call, *self, work);
    SG_LAUNCH(claim_for_seeds, seeds, THREADS, call, *self, work);
    SG_LAUNCH(clean_seeds, seeds, THREADS, call, *self, work);
    sg_gpu_place_rows(call, work.seed_rows, self->seeds.rows, work.followed);
    SG_LAUNCH(list_seeds, seeds, THREADS, call, *self, work);

    SG_LAUNCH(start_tracks, tracks, THREADS, call, *self, work);
    SG_LAUNCH(search_all, lanes, SEARCH_THREADS, call, *self, work);
    SG_LAUNCH(complete_tracks, tracks, THREADS, call, *self, work);
    SG_LAUNCH(refit_all, lanes, SEARCH_THREADS, call, *self, work);

    SG_LAUNCH(find_perigees, tracks, THREADS, call, *self, work);
    SG_LAUNCH(claim_for_tracks, teams, THREADS, call, *self, work);
    SG_LAUNCH(settle_tracks, teams, THREADS, call, *self, work);
    SG_LAUNCH(remove_duplicates, events, EVENT_THREADS, call, *self, work);
    SG_LAUNCH(place_tracks, events, EVENT_THREADS, call, *self, work);
    SG_LAUNCH(write_outputs, tracks, THREADS, call, *self, work);
    return sg_gpu_enqueued(call);
}
