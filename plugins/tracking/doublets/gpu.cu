/* The number of doublets is known only after the search. So they wait in a scratch list until all
 * groups of inner hits are counted, and are then copied to their rows. */
#include "plugins/tracking/doublets/search.cuh"

enum { WARPS = 4, THREADS = WARPS * SG_WARP_SIZE };

/* The doublets of 32 windows form a chunk of the scratch list. The two words before them are the
 * Chunk that their group had before, so the chunks are linked from the last to the first. */
typedef struct __attribute__((aligned(8))) {
    uint32_t first, length; /* a length of 0 ends the links */
} Chunk;

enum { CHUNK_LINK = 2 };

typedef struct {
    SortedHits sorted;
    SgRows chunk_rows;
    uint32_t *chunks;
    /* By group. */
    Chunk *last_chunk;
    uint32_t *places; /* the number of doublets, and then the row of the first */
} Search;

/* Steps 2 and 3 for the first `n_windows` of `windows`, up to 32. Returns how many doublets they
 * have. If there are any, their chunk becomes the `last`. */
static __device__ __forceinline__ uint32_t search_windows(SgGpuBatch batch, const Doublets *self,
                                                          const Search *search, Event event,
                                                          uint32_t group, WarpLists *lists,
                                                          const uint32_t *windows,
                                                          uint32_t n_windows, Chunk *last)
{
    const uint32_t lane = own_lane();
    const OpenWindow open = open_window(self, event, group, windows[lane < n_windows ? lane : 0],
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

static __global__ void __launch_bounds__(THREADS, 8)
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
    for (uint32_t group = warp_in_event(); group * GROUP_HITS < n_hits; group += warps_of_event()) {
        const uint32_t at = group * GROUP_HITS + own_lane();
        const uint32_t hit = event.first_hit + sg_minu(at, n_hits - 1);
        const uint32_t *first_pair = &self.first_pair[search.sorted.layer[hit]];
        const uint32_t n_own =
            at < n_hits ? list_windows(&self, search.sorted.hits[hit], first_pair, false, lists, 0)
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
                search_windows(batch, &self, &search, event, group, lists,
                               lists->windows + done % WINDOW_ROOM, n_windows - done, &last);
        }
        if (own_lane() == 0) {
            search.last_chunk[event.first_group + group] = last;
            search.places[event.first_group + group] = n_doublets;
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
    for (uint32_t group = warp_in_event(); group * GROUP_HITS < n_hits; group += warps_of_event()) {
        const uint32_t in_batch = first_group(&self) + group;
        const uint32_t hit =
            sg_gpu_first(self.hits.rows) + sg_minu(group * GROUP_HITS + own_lane(), n_hits - 1);
        const uint32_t inner_row = search.sorted.row[hit];
        uint32_t end = sg_gpu_first(self.doublets.rows) + ((group + 1) * GROUP_HITS < n_hits
                                                               ? search.places[in_batch + 1]
                                                               : sg_gpu_count(self.doublets.rows));
        for (Chunk chunk = search.last_chunk[in_batch]; chunk.length > 0;) {
            const uint32_t *doublets = &search.chunks[chunk.first];
            const Chunk before = {doublets[-2], doublets[-1]};
            end -= chunk.length;
            store_chunk(doublets, chunk.length, inner_row, self.doublets.inner + end,
                        self.doublets.outer + end);
            chunk = before;
        }
    }
}

SG_METHOD(doublets_gpu)
{
    const Doublets *self = (const Doublets *)module;
    Search search;
    search.chunk_rows = sg_gpu_scratch_rows(call);
    search.chunks = SG_SCRATCH(call, uint32_t, search.chunk_rows.capacity);
    search.last_chunk = SG_SCRATCH(call, Chunk, room_for_groups(self, call));
    search.places = SG_SCRATCH(call, uint32_t, room_for_groups(self, call));
    if (!sort_hits(self, call, &search.sorted)) {
        return call->status;
    }
    const dim3 grid = sg_gpu_row_grid(call, self->hits.rows, THREADS);
    SG_LAUNCH(find_doublets, grid, THREADS, call, *self, search);
    SG_LAUNCH(place_groups, sg_gpu_event_grid(call), 256, call, *self, search);
    SG_LAUNCH(store_doublets, looping_grid(call, self->hits.rows, THREADS, 2), THREADS, call, *self,
              search);
    return sg_gpu_enqueued(call);
}
