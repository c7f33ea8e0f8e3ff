/* A warp takes a group of 32 inner hits. Hits differ in their number of windows, and windows in
 * their number of hits, so the warp hands out its work afresh for each of three steps:
 *
 * 1. A lane takes an inner hit, and lists its windows.
 * 2. A lane takes a window, and lists as candidates the outer hits that the cot index leaves.
 * 3. A lane takes a candidate, and applies the cuts.
 *
 * The doublets wait in a scratch list until all groups are counted, and are then copied in order.
 */
#include "plugins/tracking/doublets/sorted_hits.cuh"

enum { WARPS = 4, THREADS = WARPS * SG_WARP_SIZE, WINDOW_ROOM = 192, CANDIDATE_ROOM = 480 };

/* The entries of these lists have a lane in their lowest bits. Above it stands
 * - for a window: the pair of layers and the window's part; the lane is its inner hit's;
 * - for a candidate: the sorted outer hit; the lane is its window's;
 * - for a doublet: the sorted outer hit; the lane is its inner hit's. */
enum { LANE_BITS = 5, LANE_MASK = (1 << LANE_BITS) - 1 };

/* A warp's lists, in shared memory. Longer ones are made and used piece by piece. */
typedef struct {
    DoubletHit inner[SG_WARP_SIZE]; /* of the windows in work */
    uint32_t windows[WINDOW_ROOM];
    uint32_t candidates[CANDIDATE_ROOM + 32];
} WarpLists;

/* The doublets of 32 windows form a chunk of the scratch list. It begins with these words. */
enum { CHUNK_LENGTH, NEXT_CHUNK, CHUNK_HEADER };

typedef struct {
    SortedHits sorted;
    SgRows chunk_rows;
    uint32_t *chunks;
    /* By group. */
    uint32_t *first_chunk;
    uint32_t *places; /* the number of doublets, and then the row of the first */
} Search;

/* The part of the sorted hits that belongs to this block's event. */
static __device__ __forceinline__ SortedHits sorted_event(const Doublets *self, SortedHits sorted)
{
    const uint32_t first = sg_gpu_first(self->hits.rows);
    const SortedHits event = {
        bins_of_event(self, sorted), sorted.extents + (size_t)sg_gpu_event() * self->n_layers,
        sorted.hits + first,         sorted.row + first,
        sorted.layer + first,        sorted.up_to_cot + (size_t)first_group(self) * COT_BINS};
    return event;
}

/* Step 1: counts the windows of sorted hit `at`, and if there is a `list`, puts them there from
 * `place` on, as far as they fit. */
static __device__ __forceinline__ uint32_t list_windows(const Doublets *self, SortedHits event,
                                                        uint32_t at, uint32_t *list, uint32_t place)
{
    const DoubletHit inner = event.hits[at];
    const uint32_t *first_pair = self->first_pair + event.layer[at], end = first_pair[1];
    uint32_t count = 0;
#pragma unroll 1
    for (uint32_t p = first_pair[0]; p < end; p++) {
        const LayerPair pair = self->layer_pairs[p];
        const uint32_t n_parts =
            inner_hit_passes(&pair, inner) ? count_window_parts(&pair, inner.azimuth) : 0;
        for (uint32_t part = 0; list && part < 2; part++) {
            if ((part < n_parts) & (place + count + part < WINDOW_ROOM)) {
                list[place + count + part] = (2 * p + part) << LANE_BITS | sg_warp_lane();
            }
        }
        count += n_parts;
    }
    return count;
}

static __device__ __forceinline__ const LayerPair *pair_of(const Doublets *self, uint32_t window)
{
    return &self->layer_pairs[window >> (LANE_BITS + 1)];
}

/* A bit for each of the 64 sorted hits from `first` on that is before `end`, and in `bins`. */
static __device__ __forceinline__ uint2 find_candidates(SortedHits event, CotWindow bins,
                                                        uint32_t first, uint32_t end)
{
    const uint32_t *up_to = event.up_to_cot + first / GROUP_HITS * COT_BINS;
    uint32_t masks[1 + SPARE_GROUPS];
    for (uint32_t k = 0; k <= SPARE_GROUPS; k++, up_to += COT_BINS) {
        masks[k] = (up_to[bins.last[0]] & ~up_to[bins.before[0]]) |
                   (up_to[bins.last[1]] & ~up_to[bins.before[1]]);
    }
    const uint64_t within = end - first < 64 ? (UINT64_C(1) << (end - first)) - 1 : UINT64_MAX;
    const uint32_t skipped = first % GROUP_HITS;
    return make_uint2(
        (uint32_t)((((uint64_t)masks[1] << 32 | masks[0]) >> skipped) & within),
        (uint32_t)((((uint64_t)masks[2] << 32 | masks[1]) >> skipped) & within >> 32));
}

/* A lane's window, and what the index says of it. */
typedef struct {
    uint32_t first, end; /* sorted hits */
    CotWindow bins;
    uint2 first_candidates; /* most windows have no others */
    uint32_t n_candidates;
} OpenWindow;

static __device__ __forceinline__ OpenWindow open_window(const Doublets *self, SortedHits event,
                                                         uint32_t group, uint32_t entry,
                                                         bool exists, DoubletHit *inner)
{
    const LayerPair pair = *pair_of(self, entry);
    DoubletHit own = event.hits[group * GROUP_HITS + (entry & LANE_MASK)];
    const Window window =
        window_part(event.first_in_bin, &pair, own.azimuth, entry >> LANE_BITS & 1);
    own.azimuth = window.inner_azimuth;
    *inner = own;
    const LayerExtent extent = event.extents[pair.outer_layer];
    OpenWindow open = {window.first, exists ? window.end : window.first,
                       cot_window(&pair, own, &extent)};
    open.first_candidates = find_candidates(event, open.bins, open.first, open.end);
    open.n_candidates = __popc(open.first_candidates.x) + __popc(open.first_candidates.y);
#pragma unroll 1
    for (uint32_t first = open.first + 64; first < open.end; first += 64) {
        const uint2 masks = find_candidates(event, open.bins, first, open.end);
        open.n_candidates += __popc(masks.x) + __popc(masks.y);
    }
    return open;
}

/* Lists the candidates among 32 sorted hits, if they begin within the room. Moves `place` past
 * them, and `filled` too if they were listed. */
static __device__ __forceinline__ void list_masked(uint32_t *list, uint32_t first, uint32_t mask,
                                                   uint32_t *place, uint32_t *filled)
{
    const bool fits = *place < CANDIDATE_ROOM;
    *place += __popc(mask);
    if (fits) {
        *filled = *place;
        const uint32_t entry = first << LANE_BITS | sg_warp_lane();
#pragma unroll 1
        for (uint32_t *next = list + *place; mask;) {
            const uint32_t last = 31 - __clz(mask);
            *--next = entry + (last << LANE_BITS);
            mask ^= 1u << last;
        }
    }
}

/* Step 2: lists the next piece of the warp's candidates, and returns its length. This lane's begin
 * at `place` in it, which is negative if an earlier piece had some. */
static __device__ __forceinline__ uint32_t list_candidates(SortedHits event, const OpenWindow *open,
                                                           uint32_t *list, uint32_t place)
{
    uint32_t filled = 0;
    uint2 masks = open->first_candidates;
    const bool has_any = place + open->n_candidates < CANDIDATE_ROOM + open->n_candidates;
#pragma unroll 1
    for (uint32_t first = open->first; has_any;) {
        list_masked(list, first, masks.x, &place, &filled);
        list_masked(list, first + 32, masks.y, &place, &filled);
        first += 64;
        if (first >= open->end) {
            break;
        }
        masks = find_candidates(event, open->bins, first, open->end);
    }
    return sg_warp_max(filled);
}

/* Step 3: appends the candidates that pass to the `count` doublets, and returns the new count. */
static __device__ __forceinline__ uint32_t test_candidates(const Doublets *self, SortedHits event,
                                                           const WarpLists *lists,
                                                           const uint32_t *windows, uint32_t length,
                                                           uint32_t *doublets, uint32_t count)
{
#pragma unroll 1
    for (uint32_t k = sg_warp_lane(); k - sg_warp_lane() < length; k += SG_WARP_SIZE) {
        const uint32_t candidate = lists->candidates[sg_minu(k, length - 1)];
        const uint32_t window = windows[candidate & LANE_MASK];
        const DoubletHit inner = lists->inner[candidate & LANE_MASK];
        const DoubletHit outer = event.hits[candidate >> LANE_BITS];
        const LayerPair pair = *pair_of(self, window);
        const bool passes = (k < length) & is_doublet(&pair, CUT_ALL_SIZES, inner, outer);
        const uint32_t place = sg_warp_append(&count, passes);
        if (passes) {
            doublets[place] = (candidate & ~LANE_MASK) | (window & LANE_MASK);
        }
    }
    return count;
}

/* Steps 2 and 3 for up to 32 windows. Returns the number of their doublets. If there are any, it
 * puts their chunk's place in `*link`, and points `link` at that chunk's NEXT_CHUNK. */
static __device__ __forceinline__ uint32_t search_windows(SgGpuBatch batch, const Doublets *self,
                                                          const Search *search, SortedHits event,
                                                          uint32_t group, WarpLists *lists,
                                                          const uint32_t *windows,
                                                          uint32_t n_windows, uint32_t **link)
{
    const uint32_t lane = sg_warp_lane();
    const OpenWindow open = open_window(self, event, group, windows[lane < n_windows ? lane : 0],
                                        lane < n_windows, &lists->inner[lane]);
    const uint32_t end = sg_warp_scan(open.n_candidates);
    const uint32_t total = __shfl_sync(SG_WHOLE_WARP, end, SG_WARP_SIZE - 1);
    if (total == 0) {
        return 0;
    }
    const uint32_t start =
        sg_warp_claim(batch, search->chunk_rows, sg_add_saturating(total, CHUNK_HEADER));
    if (start == SG_NONE) {
        return 0;
    }
    uint32_t *chunk = search->chunks + start, count = 0;
    for (uint32_t done = 0; done < total;) {
        const uint32_t length =
            list_candidates(event, &open, lists->candidates, end - open.n_candidates - done);
        __syncwarp();
        count = test_candidates(self, event, lists, windows, length, chunk + CHUNK_HEADER, count);
        __syncwarp();
        done += length;
    }
    if (lane == 0 && count > 0) {
        chunk[CHUNK_LENGTH] = count;
        **link = start;
    }
    *link = count > 0 ? &chunk[NEXT_CHUNK] : *link;
    return count;
}

static __global__ void __launch_bounds__(THREADS, 8)
    find_doublets(SgGpuBatch batch, const __grid_constant__ Doublets self,
                  const __grid_constant__ Search search)
{
    __shared__ WarpLists all_lists[WARPS];
    if (sg_gpu_stopped(batch)) {
        return;
    }
    WarpLists *lists = &all_lists[threadIdx.x / SG_WARP_SIZE];
    const SortedHits event = sorted_event(&self, search.sorted);
    const uint32_t n_groups = count_groups(&self, search.sorted);
    for (uint32_t group = sg_warp_in_event(); group < n_groups; group += sg_warps_of_event()) {
        const uint32_t at = group * GROUP_HITS + sg_warp_lane();
        const uint32_t n_own =
            at < count_unmasked(&self, search.sorted) ? list_windows(&self, event, at, NULL, 0) : 0;
        const uint32_t end = sg_warp_scan(n_own);
        const uint32_t n_windows = __shfl_sync(SG_WHOLE_WARP, end, SG_WARP_SIZE - 1);
        uint32_t *link = &search.first_chunk[first_group(&self) + group], n_doublets = 0;
        for (uint32_t done = 0; done < n_windows; done += SG_WARP_SIZE) {
            if (done % WINDOW_ROOM == 0) {
                __syncwarp();
                if (n_own > 0) {
                    list_windows(&self, event, at, lists->windows, end - n_own - done);
                }
                __syncwarp();
            }
            n_doublets +=
                search_windows(batch, &self, &search, event, group, lists,
                               lists->windows + done % WINDOW_ROOM, n_windows - done, &link);
        }
        if (sg_warp_lane() == 0) {
            *link = SG_NONE;
            search.places[first_group(&self) + group] = n_doublets;
        }
    }
}

static __global__ void place_groups(SgGpuBatch batch, const __grid_constant__ Doublets self,
                                    Search search)
{
    if (!sg_gpu_stopped(batch)) {
        sg_gpu_set_count(batch, self.doublets.rows,
                         sg_block_scan_array(search.places + first_group(&self),
                                             count_groups(&self, search.sorted)));
    }
}

static __global__ void __launch_bounds__(THREADS)
    store_doublets(SgGpuBatch batch, const __grid_constant__ Doublets self, Search search)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t *rows = sorted_event(&self, search.sorted).row;
    const uint32_t n_groups = count_groups(&self, search.sorted);
    for (uint32_t group = sg_warp_in_event(); group < n_groups; group += sg_warps_of_event()) {
        uint32_t row = sg_gpu_first(self.doublets.rows) + search.places[first_group(&self) + group];
        for (uint32_t start = search.first_chunk[first_group(&self) + group]; start != SG_NONE;) {
            const uint32_t *chunk = search.chunks + start, length = chunk[CHUNK_LENGTH];
            start = chunk[NEXT_CHUNK];
            /* Four loads are under way at once. */
#pragma unroll 1
            for (uint32_t first = sg_warp_lane(); first < length; first += 4 * SG_WARP_SIZE) {
                uint32_t inner[4], outer[4];
                for (uint32_t k = 0; k < 4; k++) {
                    const uint32_t at = first + k * SG_WARP_SIZE;
                    const uint32_t doublet = at < length ? chunk[CHUNK_HEADER + at] : 0;
                    inner[k] = rows[group * GROUP_HITS + (doublet & LANE_MASK)];
                    outer[k] = rows[doublet >> LANE_BITS];
                }
                for (uint32_t k = 0; k < 4; k++) {
                    if (first + k * SG_WARP_SIZE < length) {
                        (self.doublets.inner + row + first)[k * SG_WARP_SIZE] = inner[k];
                        (self.doublets.outer + row + first)[k * SG_WARP_SIZE] = outer[k];
                    }
                }
            }
            row += length;
        }
    }
}

SG_METHOD(doublets_gpu)
{
    const Doublets *self = (const Doublets *)module;
    Search search;
    search.chunk_rows = sg_gpu_scratch_rows(call);
    search.chunks = SG_SCRATCH(call, uint32_t, search.chunk_rows.capacity);
    search.first_chunk = SG_SCRATCH(call, uint32_t, room_for_groups(self, call));
    search.places = SG_SCRATCH(call, uint32_t, room_for_groups(self, call));
    if (!sort_hits(self, call, &search.sorted)) {
        return call->status;
    }
    const dim3 grid = sg_gpu_row_grid(call, self->hits.rows, THREADS);
    SG_LAUNCH(find_doublets, grid, THREADS, call, *self, search);
    SG_LAUNCH(place_groups, sg_gpu_event_grid(call), 256, call, *self, search);
    SG_LAUNCH(store_doublets, grid, THREADS, call, *self, search);
    return sg_gpu_enqueued(call);
}
