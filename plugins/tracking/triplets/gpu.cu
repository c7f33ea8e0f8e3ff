/* A team of a few lanes searches around one middle hit, with its lists in shared memory. The teams
 * of a warp have neighbouring hits, and keep step: each loop with a barrier runs for the whole
 * warp. */
#include "plugins/tracking/lib/hit_cells.cuh"
#include "plugins/tracking/triplets/search.h"

enum {
    THREADS = 128,
    TEAM = 8,
    TEAMS = THREADS / TEAM,
    INNER_TILE = 32, /* inner pairs that are compared at a time: a bit for each in a word */
    KEY_BITS = 6,    /* that a round of the selection decides */
    ROW_TILE = 256,  /* hits whose seeds a block writes at a time */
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

/* A team's shared memory. Hits are indices into the sorted ones. */
typedef struct {
    uint32_t partners[N_SIDES][MAX_PARTNERS];
    union {
        float2 angles[INNER_TILE]; /* bend and cot */
        uint32_t histogram[1 << KEY_BITS];
    };
    uint2 queue[2 * TEAM]; /* inner and outer hits that are within the tolerances */
    SgChild best[MAX_PER_HIT];
    uint32_t n_queued, n_best;
    float share;         /* of the middle hit's ring */
    uint32_t padding[3]; /* puts the teams of a warp in different banks */
} Lists;

typedef struct {
    const Triplets *self;
    HitCells cells;
    Lists *lists;
    uint32_t lane; /* within the team */
    SgMiddleHit middle;
    uint32_t ring;
    int32_t azimuth;
} Search;

SG_METHOD_INLINE bool any_team(bool condition)
{
    return __any_sync(SG_WHOLE_WARP, condition);
}

/* The partners whose keys are below `limit`, and a histogram of those from there on. */
typedef struct {
    uint64_t limit;
    uint32_t shift; /* the logarithm of a bin's width */
} KeyRange;

typedef enum { LIST_ALL, COUNT_KEYS, LIST_LOW_KEYS } ScanMode;

SG_METHOD_INLINE uint32_t team_ballot(const Search *search, bool condition)
{
    return __ballot_sync(SG_WHOLE_WARP, condition) >> (threadIdx.x % SG_WARP_SIZE - search->lane) &
           ((1u << TEAM) - 1);
}

/* Goes through the partners among the hits of the lanes' ranges, which it shares out evenly. */
SG_METHOD_INLINE void scan_ranges(const Search *search, Side side, ScanMode mode, KeyRange keys,
                                  HitRange range, uint32_t *count)
{
    const SgPartnerCuts cuts = sg_partner_cuts(&search->middle, &search->self->origin,
                                               sign_of(side), search->lists->share);
    uint32_t through = range.end - range.first; /* the hits of this lane and the lower ones */
    for (uint32_t step = 1; step < TEAM; step *= 2) {
        const uint32_t lower = __shfl_up_sync(SG_WHOLE_WARP, through, step, TEAM);
        through += search->lane >= step ? lower : 0;
    }
    const uint32_t total = __shfl_sync(SG_WHOLE_WARP, through, TEAM - 1, TEAM);
    for (uint32_t k = search->lane; any_team(k < total); k += TEAM) {
        uint32_t owner = 0;
        for (uint32_t step = TEAM / 2; step > 0; step /= 2) {
            owner += __shfl_sync(SG_WHOLE_WARP, through, owner + step - 1, TEAM) <= k ? step : 0;
        }
        const uint32_t index = k + __shfl_sync(SG_WHOLE_WARP, range.end - through, owner, TEAM);
        const float4 hit = *(const float4 *)&search->cells.sorted[k < total ? index : 0];
        const SgVec3 at = {hit.x, hit.y, hit.z};
        bool is_partner = (int)(k < total) & sg_is_partner(&cuts, at);
        if (mode != LIST_ALL) {
            const uint64_t key =
                partner_key(sg_curvature_key(cuts.middle, at), sg_float_bits(hit.w));
            const uint64_t bin = (key - keys.limit) >> keys.shift;
            if (mode == COUNT_KEYS && is_partner && key >= keys.limit && bin < (1 << KEY_BITS)) {
                atomicAdd(&search->lists->histogram[bin], 1);
            }
            is_partner = is_partner && mode == LIST_LOW_KEYS && key < keys.limit;
        }
        const uint32_t lanes = team_ballot(search, is_partner);
        const uint32_t to = *count + __popc(lanes & ((1u << search->lane) - 1));
        if (is_partner && to < MAX_PARTNERS) {
            search->lists->partners[side][to] = index;
        }
        *count += __popc(lanes);
    }
}

/* Goes through the partners on one side, in the teams that are `active`. Returns how many it would
 * list if there were room. */
SG_METHOD_INLINE uint32_t scan_partners(const Search *search, Side side, ScanMode mode,
                                        KeyRange keys, bool active)
{
    const uint32_t *bounds = search->self->reach_bounds + N_SIDES * search->ring + side;
    uint32_t count = 0;
    for (uint32_t k = bounds[0] + search->lane, end = active ? bounds[1] : 0; any_team(k < end);
         k += TEAM) {
        const Reach reach = k < end ? search->self->reaches[k] : Reach{};
        const CellRange cells = cells_in_reach(search->azimuth, reach, search->lists->share);
        bool has_range = k < end;
#pragma unroll 1
        for (bool wrapped = false; any_team(has_range); wrapped = true) {
            scan_ranges(search, side, mode, keys,
                        has_range ? hits_in(&search->cells, reach.ring, cells, wrapped)
                                  : HitRange{},
                        &count);
            has_range = has_range && !wrapped && cells.end > RING_CELLS;
        }
    }
    return count;
}

/* Lists the max_partners with the lowest keys. Their limit is found digit by digit. */
SG_METHOD_INLINE void keep_stiffest(const Search *search, Side side, bool is_crowded)
{
    Lists *lists = search->lists;
    KeyRange keys = {0, 62 - KEY_BITS};
    for (uint32_t room = is_crowded ? search->self->max_partners : 0; any_team(room > 0);) {
        __syncwarp();
        for (uint32_t bin = search->lane; bin < (1 << KEY_BITS); bin += TEAM) {
            lists->histogram[bin] = 0;
        }
        __syncwarp();
        scan_partners(search, side, COUNT_KEYS, keys, room > 0);
        __syncwarp();
        /* More keys are left than there is room for, so some bin does not fit. */
        for (uint32_t bin = 0; room > 0 && lists->histogram[bin] <= room; bin++) {
            room -= lists->histogram[bin];
            keys.limit += (uint64_t)1 << keys.shift;
        }
        keys.shift -= min(keys.shift, KEY_BITS);
    }
    __syncwarp();
    scan_partners(search, side, LIST_LOW_KEYS, keys, is_crowded);
}

SG_METHOD_INLINE SgPair pair_with(const Search *search, uint32_t index, Side side)
{
    const CellHit hit = search->cells.sorted[index];
    return sg_pair(&search->middle, hit.at, errors_of(hit), sign_of(side));
}

/* Ranks up to a team's worth of the queued triplets, and keeps the best. */
SG_METHOD_INLINE void rank_queue(const Search *search)
{
    Lists *lists = search->lists;
    const uint32_t n_queued = lists->n_queued;
    SgChild triplet = {};
    if (search->lane < n_queued) {
        const uint2 hits = lists->queue[n_queued - 1 - search->lane];
        const CellHit inner = search->cells.sorted[hits.x];
        triplet.rank =
            triplet_rank(search->self, &search->middle, pair_with(search, hits.x, INNER),
                         pair_with(search, hits.y, OUTER), background_of(&search->cells, inner));
        triplet.parent = inner.row;
        triplet.hit = search->cells.sorted[hits.y].row;
    }
    __syncwarp();
    if (search->lane == 0) {
        lists->n_queued = n_queued - min(n_queued, TEAM);
    }
    const uint32_t lower_lanes = ((1u << search->lane) - 1)
                                 << (threadIdx.x % SG_WARP_SIZE - search->lane);
    for (uint32_t waiting;
         (waiting = __ballot_sync(SG_WHOLE_WARP, triplet.rank.n_hits > 0)) != 0;) {
        if (triplet.rank.n_hits > 0 && (waiting & lower_lanes) == 0) {
            SgBestK best = {lists->best, lists->n_best, (uint32_t)search->self->per_hit,
                            SG_BY_SCORE};
            sg_best_k_offer(&best, triplet);
            lists->n_best = best.count;
            triplet.rank.n_hits = 0;
        }
        __syncwarp();
    }
    __syncwarp();
}

SG_METHOD_INLINE float team_max(float value)
{
    for (int step = 1; step < TEAM; step *= 2) {
        value = sg_maxf(value, __shfl_xor_sync(SG_WHOLE_WARP, value, step));
    }
    return value;
}

/* Puts the angles of `count` inner pairs into shared memory, and returns their worst errors. */
SG_METHOD_INLINE SgPair describe_inner_pairs(const Search *search, const uint32_t *partners,
                                             uint32_t count)
{
    SgPair worst = {};
    __syncwarp();
    for (uint32_t k = search->lane; k < count; k += TEAM) {
        const SgPair pair = pair_with(search, partners[k], INNER);
        search->lists->angles[k] = make_float2(pair.bend, pair.cot);
        worst = sg_worse_pair(pair, worst);
    }
    __syncwarp();
    worst.per_arc = team_max(worst.per_arc);
    worst.per_radius = team_max(worst.per_radius);
    worst.var_angle = team_max(worst.var_angle);
    worst.var_cot = team_max(worst.var_cot);
    return worst;
}

/* A bit for each of the `count` described inner pairs that is within the tolerances of an outer
 * one. */
SG_METHOD_INLINE uint32_t near_pairs(const Search *search, uint32_t outer, SgPair worst,
                                     uint32_t count)
{
    const SgPair pair = pair_with(search, outer, OUTER);
    const SgTolerance tolerance =
        sg_tolerance(&search->middle, &search->self->origin, worst, pair, search->self->chi2_max);
    uint32_t near = 0;
    for (uint32_t first = 0; first < count; first += 8) {
        uint32_t eight = 0;
#pragma unroll
        for (uint32_t k = 0; k < 8; k++) {
            const float2 angles = search->lists->angles[first + k];
            eight |= (int)(fabsf(angles.x - pair.bend) < tolerance.bend) &
                             (fabsf(angles.y - pair.cot) < tolerance.cot)
                         ? 1u << k
                         : 0;
        }
        near |= eight << first;
    }
    /* NOLINTNEXTLINE(clang-analyzer-core.*): no tile is empty */
    return near & (~0u >> (INNER_TILE - count));
}

SG_METHOD_INLINE void match_pairs(const Search *search, uint32_t n_inner, uint32_t n_outer)
{
    Lists *lists = search->lists;
    for (uint32_t first = 0; any_team(first < n_inner); first += INNER_TILE) {
        const uint32_t count = min(n_inner - min(first, n_inner), INNER_TILE);
        const uint32_t *inner = lists->partners[INNER] + first;
        const SgPair worst = describe_inner_pairs(search, inner, count);
        for (uint32_t k = search->lane; any_team(count > 0 && k < n_outer); k += TEAM) {
            const bool has_outer = count > 0 && k < n_outer;
            const uint32_t outer = has_outer ? lists->partners[OUTER][k] : 0;
            for (uint32_t near = has_outer ? near_pairs(search, outer, worst, count) : 0;
                 any_team(near != 0); near &= near - 1) {
                __syncwarp();
                if (near != 0) {
                    lists->queue[atomicAdd(&lists->n_queued, 1)] =
                        make_uint2(inner[__ffs(near) - 1], outer);
                }
                __syncwarp();
                if (any_team(lists->n_queued > TEAM)) {
                    rank_queue(search);
                }
            }
        }
    }
    if (any_team(lists->n_queued > 0)) {
        rank_queue(search);
    }
}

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
    const bool is_crowded = n_inner > 0 && max(n_inner, n_outer) > most;
#pragma unroll 1
    for (uint32_t side = 0; side < N_SIDES && any_team(is_crowded); side++) {
        keep_stiffest(search, (Side)side, is_crowded && (side == INNER ? n_inner : n_outer) > most);
    }
    match_pairs(search, min(n_inner, most), min(n_outer, most));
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
        sort_batch_into_cells(call, &self->tracker, &self->hits, &self->errors, &self->mask, false);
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
    SG_LAUNCH(find_triplets, sg_gpu_row_grid(call, hits, 8 * TEAMS), THREADS, call, *self, work);
    SG_LAUNCH(count_seeds, tiles, ROW_TILE, call, *self, work);
    SG_LAUNCH(place_seeds, sg_gpu_event_grid(call), ROW_TILE, call, *self, work);
    SG_LAUNCH(write_seeds, tiles, ROW_TILE, call, *self, work);
    return sg_gpu_enqueued(call);
}
