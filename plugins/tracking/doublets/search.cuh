/* The GPU's search for doublets. A warp takes up to 32 inner hits. Hits differ in their number
 * of windows, and windows in their number of hits, so the warp shares out its work afresh for each
 * of three steps:
 *
 * 1. A lane takes an inner hit, and lists its windows.
 * 2. A lane takes a window, and lists as candidates the outer hits that the cot index leaves.
 * 3. A lane takes a candidate, and applies the cuts. */
#ifndef PLUGINS_TRACKING_DOUBLETS_SEARCH_CUH
#define PLUGINS_TRACKING_DOUBLETS_SEARCH_CUH

#include "plugins/tracking/doublets/sorted_hits.cuh"

/* The entries of the lists have a lane in their lowest bits. Above it stands
 * - for a window: the pair of layers and the window's part; the lane is its inner hit's;
 * - for a candidate: the sorted outer hit; the lane is its window's;
 * - for a doublet: the outer hit's row; the lane is its inner hit's. */
enum { LANE_BITS = 5, LANE_MASK = (1 << LANE_BITS) - 1 };

/* What step 3 needs of a window: its inner hit, and the cuts that differ between pairs. */
typedef struct {
    DoubletHit inner;
    float azimuth_max2, dr_max, size_difference_max, inner_excess_max;
    float inner_shortfall_max, outer_shortfall_max;
    uint32_t inner_lane, unused;
} WindowCuts;

enum { WINDOW_ROOM = 128, CANDIDATE_ROOM = 736 };

/* A warp's lists, in shared memory. Longer ones are made and used piece by piece. */
typedef struct {
    WindowCuts cuts[SG_WARP_SIZE];
    uint32_t windows[WINDOW_ROOM];
    uint32_t candidates[CANDIDATE_ROOM + 32];
} WarpLists;

/* The sorted hits, and where this block's event begins in them. */
typedef struct {
    SortedHits sorted;
    uint32_t first_hit, first_group;
} Event;

/* Step 1: counts the windows of `inner`, whose pairs of layers begin at `first_pair[0]` and end at
 * `first_pair[1]`. If it `is_listing`, it puts those that fit in the list, from `place` on. */
static __device__ __forceinline__ uint32_t list_windows(const Doublets *self, DoubletHit inner,
                                                        const uint32_t *first_pair, bool is_listing,
                                                        WarpLists *lists, uint32_t place)
{
    uint32_t count = 0;
#pragma unroll 1
    for (uint32_t p = first_pair[0], end = first_pair[1]; p < end; p++) {
        const LayerPair pair = self->layer_pairs[p];
        const bool has_first = inner_hit_passes(&pair, inner);
        const bool has_second = has_first & window_wraps(&pair, inner.azimuth);
        const uint32_t entry = 2 * p << LANE_BITS | own_lane();
        if (is_listing & has_first & (place + count < WINDOW_ROOM)) {
            lists->windows[place + count] = entry;
        }
        count += has_first;
        if (is_listing & has_second & (place + count < WINDOW_ROOM)) {
            lists->windows[place + count] = entry + (1 << LANE_BITS);
        }
        count += has_second;
    }
    return count;
}

/* A bit for each of the 64 sorted hits from `first` on that is before `end`, and in `bins`. */
static __device__ __forceinline__ uint2 find_candidates(Event event, CotWindow bins, uint32_t first,
                                                        uint32_t end)
{
    const uint32_t group = (event.first_group + first / GROUP_HITS) * COT_BINS;
    uint32_t masks[1 + SPARE_GROUPS] = {0};
    for (int range = 0; range < 2; range++) {
        const uint32_t *last = &event.sorted.up_to_cot[group + bins.last[range]];
        const uint32_t *before = &event.sorted.up_to_cot[group + bins.before[range]];
        for (uint32_t k = 0; k <= SPARE_GROUPS; k++) {
            masks[k] |= last[k * COT_BINS] & ~before[k * COT_BINS];
        }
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

/* Also fills the lane's `cuts`. A window that does not exist is empty. */
static __device__ __forceinline__ OpenWindow open_window(const Doublets *self, Event event,
                                                         uint32_t first_inner, uint32_t entry,
                                                         bool exists, WindowCuts *cuts)
{
    const uint32_t inner_lane = entry & LANE_MASK, part = entry >> LANE_BITS & 1;
    const LayerPair pair = self->layer_pairs[entry >> (LANE_BITS + 1)];
    DoubletHit inner = event.sorted.hits[event.first_hit + first_inner + inner_lane];
    const Window window =
        window_part(bins_of_event(self, event.sorted), &pair, inner.azimuth, part);
    inner.azimuth = window.inner_azimuth;
    const WindowCuts own = {inner,
                            pair.azimuth_max2,
                            pair.dr_max,
                            pair.size_difference_max,
                            pair.inner_excess_max,
                            pair.inner_shortfall_max,
                            pair.outer_shortfall_max,
                            inner_lane,
                            0};
    *cuts = own;

    const LayerExtent extent = event.sorted.extents[layer_in_batch(self, pair.outer_layer)];
    OpenWindow open = {window.first, exists ? window.end : window.first,
                       cot_window(&pair, inner, &extent)};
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
    *filled = fits ? *place : *filled;
    const uint32_t entry = first << LANE_BITS | own_lane();
    mask = fits ? mask : 0;
#pragma unroll 1
    for (uint32_t *next = list + *place; mask;) {
        const uint32_t last = 31 - __clz(mask);
        *--next = entry + (last << LANE_BITS);
        mask ^= 1u << last;
    }
}

/* Step 2: lists the next piece of the warp's candidates, and returns its length. Those of this lane
 * begin at `place` in it, which is negative if an earlier piece had some. */
static __device__ __forceinline__ uint32_t list_candidates(Event event, const OpenWindow *open,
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
    return warp_max(filled);
}

/* Step 3: puts the candidates that pass in `doublets` from `end` on, and returns their new end. */
static __device__ __forceinline__ uint32_t test_candidates(const Doublets *self, Event event,
                                                           const WarpLists *lists, uint32_t length,
                                                           uint32_t *doublets, uint32_t end)
{
#pragma unroll 1
    for (uint32_t k = own_lane(), k_end = length + k; k < k_end; k += SG_WARP_SIZE) {
        const uint32_t candidate = lists->candidates[sg_minu(k, length - 1)];
        const uint32_t hit = event.first_hit + (candidate >> LANE_BITS),
                       row = event.sorted.row[hit];
        const DoubletHit outer = event.sorted.hits[hit];
        const WindowCuts window = lists->cuts[candidate & LANE_MASK];
        LayerPair pair = self->common_cuts;
        pair.azimuth_max2 = window.azimuth_max2;
        pair.dr_max = window.dr_max;
        pair.size_difference_max = window.size_difference_max;
        pair.inner_excess_max = window.inner_excess_max;
        pair.inner_shortfall_max = window.inner_shortfall_max;
        pair.outer_shortfall_max = window.outer_shortfall_max;
        const bool passes = (k < length) & is_doublet(&pair, CUT_ALL_SIZES, window.inner, outer);
        const uint32_t place = warp_append(&end, passes);
        if (passes) {
            doublets[place] = row << LANE_BITS | window.inner_lane;
        }
    }
    return end;
}

#endif
