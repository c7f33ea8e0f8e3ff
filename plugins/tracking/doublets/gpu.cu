/* The number of doublets is known only after the search. So they wait in a scratch list until all
 * groups of inner hits are counted, and are then copied to their rows. */
#include "plugins/tracking/doublets/search.cuh"

enum { WARPS = 4, THREADS = WARPS * SG_WARP_SIZE };

/* The doublets of 32 windows form a chunk of the scratch list. It begins with these words. */
enum { CHUNK_LENGTH, CHUNK_BEFORE, CHUNK_HEADER };

/* A group's chunks are linked from the last to the first. */
typedef struct __attribute__((aligned(8))) {
    uint32_t last, n_doublets;
} Chunks;

typedef struct {
    SortedHits sorted;
    SgRows chunk_rows;
    uint32_t *chunks;
    /* By group. */
    Chunks *chunks_of;
    uint32_t *places; /* the number of doublets, and then the row of the first */
} Search;

/* Steps 2 and 3 for the first `n_windows` of `windows`, up to 32. */
static __device__ __forceinline__ void search_windows(SgGpuBatch batch, const Doublets *self,
                                                      const Search *search, Event event,
                                                      uint32_t group, WarpLists *lists,
                                                      const uint32_t *windows, uint32_t n_windows,
                                                      Chunks *chunks)
{
    const uint32_t lane = own_lane();
    const OpenWindow open = open_window(self, event, group, windows[lane < n_windows ? lane : 0],
                                        lane < n_windows, &lists->cuts[lane]);
    uint32_t total;
    const uint32_t place = warp_sum_before(open.n_candidates, &total);
    const uint32_t chunk =
        total > 0 ? warp_claim(batch, search->chunk_rows, total + CHUNK_HEADER) : SG_NONE;
    if (chunk == SG_NONE) {
        return;
    }
    uint32_t end = chunk + CHUNK_HEADER;
    for (uint32_t done = 0; done < total;) {
        const uint32_t length = list_candidates(event, &open, lists->candidates, place - done);
        __syncwarp();
        end = test_candidates(self, event, lists, length, search->chunks, end);
        __syncwarp();
        done += length;
    }
    const uint32_t count = end - (chunk + CHUNK_HEADER);
    if (lane < CHUNK_HEADER) {
        search->chunks[chunk + lane] = lane == CHUNK_LENGTH ? count : chunks->last;
    }
    chunks->last = chunk;
    chunks->n_doublets += count;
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
        Chunks chunks = {SG_NONE, 0};
        for (uint32_t done = 0; done < n_windows; done += SG_WARP_SIZE) {
            if (done % WINDOW_ROOM == 0) {
                __syncwarp();
                if (n_own > 0) {
                    list_windows(&self, search.sorted.hits[hit], first_pair, true, lists,
                                 place - done);
                }
                __syncwarp();
            }
            search_windows(batch, &self, &search, event, group, lists,
                           lists->windows + done % WINDOW_ROOM, n_windows - done, &chunks);
        }
        if (own_lane() == 0) {
            search.chunks_of[event.first_group + group] = chunks;
            search.places[event.first_group + group] = chunks.n_doublets;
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
    const uint32_t first_hit = sg_gpu_first(self.hits.rows), lane = own_lane();
    const uint32_t n_groups = count_groups(&self, search.sorted);
    for (uint32_t group = warp_in_event(); group < n_groups; group += warps_of_event()) {
        const Chunks chunks = search.chunks_of[first_group(&self) + group];
        const uint32_t first_inner = first_hit + group * GROUP_HITS;
        uint32_t row = sg_gpu_first(self.doublets.rows) +
                       search.places[first_group(&self) + group] + chunks.n_doublets;
        for (uint32_t chunk = chunks.last; chunk != SG_NONE;) {
            const uint32_t length = search.chunks[chunk + CHUNK_LENGTH];
            const uint32_t *doublets = &search.chunks[chunk + CHUNK_HEADER + lane];
            chunk = search.chunks[chunk + CHUNK_BEFORE];
            row -= length;
            /* Two doublets' loads are under way at once. */
#pragma unroll 1
            for (uint32_t k = lane; k < length;
                 k += 2 * SG_WARP_SIZE, doublets += 2 * SG_WARP_SIZE) {
                const bool has_second = k + SG_WARP_SIZE < length;
                const uint32_t two[2] = {doublets[0], has_second ? doublets[SG_WARP_SIZE] : 0};
                uint32_t inner[2], outer[2];
                for (int i = 0; i < 2; i++) {
                    inner[i] = search.sorted.row[first_inner + (two[i] & LANE_MASK)];
                    outer[i] = search.sorted.row[first_hit + (two[i] >> LANE_BITS)];
                }
                uint32_t *inners = &self.doublets.inner[row + k],
                         *outers = &self.doublets.outer[row + k];
                inners[0] = inner[0];
                outers[0] = outer[0];
                if (has_second) {
                    inners[SG_WARP_SIZE] = inner[1];
                    outers[SG_WARP_SIZE] = outer[1];
                }
            }
        }
    }
}

SG_METHOD(doublets_gpu)
{
    const Doublets *self = (const Doublets *)module;
    Search search;
    search.chunk_rows = sg_gpu_scratch_rows(call);
    search.chunks = SG_SCRATCH(call, uint32_t, search.chunk_rows.capacity);
    search.chunks_of = SG_SCRATCH(call, Chunks, room_for_groups(self, call));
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
