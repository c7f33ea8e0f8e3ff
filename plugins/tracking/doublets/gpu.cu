/* The number of doublets is known only after the search. So they wait in a scratch list until all
 * warps have counted theirs, and are then copied to their rows. */
#include "plugins/lib/warp.cuh"
#include "plugins/tracking/doublets/search.cuh"

enum { WARPS = 4, THREADS = WARPS * SG_WARP_SIZE, SMALL_SHARE = 8, FULL_SHARE = SG_WARP_SIZE };

/* The doublets of 32 windows form a chunk of the scratch list. The two words before them are the
 * Chunk that their warp made before, so the chunks are linked from the last to the first. */
typedef struct __attribute__((aligned(8))) {
    uint32_t first, length; /* a length of 0 ends the links */
} Chunk;

enum { CHUNK_LINK = 2 };

typedef struct {
    SortedHits sorted;
    SgRows chunk_rows;
    uint32_t *chunks;
    uint32_t share_hits; /* a share is the consecutive inner hits that one warp takes */
    /* By share. */
    Chunk *last_chunk;
    uint32_t *places; /* the number of doublets, and then the row of the first */
} Search;

/* Each event has room for shares of the smaller size. */
static __device__ uint32_t first_share(const Doublets *self)
{
    return sg_gpu_first(self->hits.rows) / SMALL_SHARE + sg_gpu_event();
}

/* Steps 2 and 3 for the first `n_windows` of `windows`, up to 32. Returns how many doublets they
 * have. If there are any, their chunk becomes the `last`. */
static __device__ __forceinline__ uint32_t search_windows(SgGpuBatch batch, const Doublets *self,
                                                          const Search *search, Event event,
                                                          uint32_t first_inner, WarpLists *lists,
                                                          const uint32_t *windows,
                                                          uint32_t n_windows, Chunk *last)
{
    const uint32_t lane = own_lane();
    const OpenWindow open =
        open_window(self, event, first_inner, windows[lane < n_windows ? lane : 0],
                    lane < n_windows, &lists->cuts[lane]);
    uint32_t total;
    const uint32_t place = warp_sum_before(open.n_candidates, &total);
    const uint32_t link =
        total > 0 ? warp_claim(batch, search->chunk_rows, CHUNK_LINK + total) : SG_NONE;
    if (link == SG_NONE) {
        return 0;
    }
    uint32_t end = link + CHUNK_LINK;
    for (uint32_t done = 0; done < total;) {
        const uint32_t length = list_candidates(event, &open, lists->candidates, place - done);
        __syncwarp();
        end = test_candidates(self, event, lists, length, search->chunks, end);
        __syncwarp();
        done += length;
    }
    if (lane < CHUNK_LINK) {
        search->chunks[link + lane] = lane == 0 ? last->first : last->length;
    }
    const Chunk own = {link + CHUNK_LINK, end - (link + CHUNK_LINK)};
    *last = own.length > 0 ? own : *last;
    return own.length;
}

static __global__ void AT_ONCE(THREADS, 8)
    find_doublets(SgGpuBatch batch, const __grid_constant__ Doublets self,
                  const __grid_constant__ Search search)
{
    __shared__ WarpLists all_lists[WARPS];
    if (sg_gpu_stopped(batch)) {
        return;
    }
    WarpLists *lists = &all_lists[threadIdx.x / SG_WARP_SIZE];
    const Event event = {search.sorted, sg_gpu_first(self.hits.rows), first_group(&self)};
    const uint32_t n_hits = count_unmasked(&self, search.sorted);
    for (uint32_t share = warp_in_event(); share * search.share_hits < n_hits;
         share += warps_of_event()) {
        const uint32_t first = share * search.share_hits,
                       end = sg_minu(first + search.share_hits, n_hits);
        const uint32_t at = first + own_lane();
        const uint32_t hit = event.first_hit + sg_minu(at, end - 1);
        const uint32_t *first_pair = &self.first_pair[search.sorted.layer[hit]];
        const uint32_t n_own =
            at < end ? list_windows(&self, search.sorted.hits[hit], first_pair, false, lists, 0)
                     : 0;
        uint32_t n_windows;
        const uint32_t place = warp_sum_before(n_own, &n_windows);
        Chunk last = {0, 0};
        uint32_t n_doublets = 0;
        for (uint32_t done = 0; done < n_windows; done += SG_WARP_SIZE) {
            if (done % WINDOW_ROOM == 0) {
                __syncwarp();
                if (n_own > 0) {
                    list_windows(&self, search.sorted.hits[hit], first_pair, true, lists,
                                 place - done);
                }
                __syncwarp();
            }
            n_doublets +=
                search_windows(batch, &self, &search, event, first, lists,
                               lists->windows + done % WINDOW_ROOM, n_windows - done, &last);
        }
        if (own_lane() == 0) {
            search.last_chunk[first_share(&self) + share] = last;
            search.places[first_share(&self) + share] = n_doublets;
        }
    }
}

static __global__ void place_shares(SgGpuBatch batch, const __grid_constant__ Doublets self,
                                    Search search)
{
    if (!sg_gpu_stopped(batch)) {
        const uint32_t n_shares =
            (count_unmasked(&self, search.sorted) + search.share_hits - 1) / search.share_hits;
        sg_gpu_set_count(batch, self.doublets.rows,
                         sg_block_scan_array(search.places + first_share(&self), n_shares));
    }
}

/* Called by a whole warp, whose lanes have the rows of their inner hits. */
static __device__ __forceinline__ void store_chunk(const uint32_t *doublets, uint32_t length,
                                                   uint32_t inner_row, uint32_t *inners,
                                                   uint32_t *outers)
{
    enum { AT_ONCE = 4 }; /* loads that are under way together */
#pragma unroll 1
    for (uint32_t first = own_lane(); first - own_lane() < length;
         first += AT_ONCE * SG_WARP_SIZE) {
        uint32_t own[AT_ONCE];
        for (uint32_t k = 0; k < AT_ONCE; k++) {
            own[k] = first + k * SG_WARP_SIZE < length ? (doublets + first)[k * SG_WARP_SIZE] : 0;
        }
        for (uint32_t k = 0; k < AT_ONCE; k++) {
            const uint32_t inner = __shfl_sync(SG_WHOLE_WARP, inner_row, own[k] & LANE_MASK);
            if (first + k * SG_WARP_SIZE < length) {
                (inners + first)[k * SG_WARP_SIZE] = inner;
                (outers + first)[k * SG_WARP_SIZE] = own[k] >> LANE_BITS;
            }
        }
    }
}

static __global__ void __launch_bounds__(THREADS)
    store_doublets(SgGpuBatch batch, const __grid_constant__ Doublets self, Search search)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t n_hits = count_unmasked(&self, search.sorted);
    for (uint32_t share = warp_in_event(); share * search.share_hits < n_hits;
         share += warps_of_event()) {
        const uint32_t first = share * search.share_hits,
                       end = sg_minu(first + search.share_hits, n_hits);
        const uint32_t in_batch = first_share(&self) + share;
        const uint32_t inner_row =
            search.sorted.row[sg_gpu_first(self.hits.rows) + sg_minu(first + own_lane(), end - 1)];
        uint32_t row =
            sg_gpu_first(self.doublets.rows) +
            (end < n_hits ? search.places[in_batch + 1] : sg_gpu_count(self.doublets.rows));
        for (Chunk chunk = search.last_chunk[in_batch]; chunk.length > 0;) {
            const uint32_t *doublets = &search.chunks[chunk.first];
            const Chunk before = {doublets[-2], doublets[-1]};
            row -= chunk.length;
            store_chunk(doublets, chunk.length, inner_row, self.doublets.inner + row,
                        self.doublets.outer + row);
            chunk = before;
        }
    }
}

/* The search needs little bandwidth. In a long batch it takes only about half of a large GPU, so
 * that the kernels of other streams, which mostly wait for memory, can run beside it. */
static dim3 search_grid(const SgCall *call, SgRows hits, uint32_t block_hits)
{
    enum { LONG_BATCH = 32, MOST_BLOCKS = 640 };
    dim3 grid = sg_gpu_row_grid(call, hits, block_hits);
    /* NOLINTNEXTLINE(clang-analyzer-core.*): a grid has all its sizes */
    if (grid.y >= LONG_BATCH) {
        grid.x = sg_minu(grid.x, (MOST_BLOCKS + grid.y - 1) / grid.y);
    }
    return grid;
}

SG_METHOD(doublets_gpu)
{
    const Doublets *self = (const Doublets *)module;
    Search search;
    search.chunk_rows = sg_gpu_scratch_rows(call);
    search.chunks = SG_SCRATCH(call, uint32_t, search.chunk_rows.capacity);
    /* A batch too small to fill the GPU is done sooner with more warps, although lanes then idle.
     */
    search.share_hits = self->hits.rows.capacity < 1u << 16 ? SMALL_SHARE : FULL_SHARE;
    const size_t n_shares = self->hits.rows.capacity / SMALL_SHARE + call->gpu.n_events;
    search.last_chunk = SG_SCRATCH(call, Chunk, n_shares);
    search.places = SG_SCRATCH(call, uint32_t, n_shares);
    if (!sort_hits(self, call, &search.sorted)) {
        return call->status;
    }
    const uint32_t block_hits = WARPS * search.share_hits;
    SG_LAUNCH(find_doublets, search_grid(call, self->hits.rows, block_hits), THREADS, call, *self,
              search);
    SG_LAUNCH(place_shares, sg_gpu_event_grid(call), 512, call, *self, search);
    SG_LAUNCH(store_doublets, looping_grid(call, self->hits.rows, block_hits, 2), THREADS, call,
              *self, search);
    return sg_gpu_enqueued(call);
}
