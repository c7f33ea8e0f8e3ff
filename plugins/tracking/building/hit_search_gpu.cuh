/* hit_search.h on the GPU. A warp pools the work of all its lanes, and shares it out evenly in
 * three steps: to look up the spans of the windows, to test their hits against the windows, and to
 * judge those that are inside. A lane borrows the window and the state of the lane that owns its
 * work. */
#ifndef PLUGINS_TRACKING_BUILDING_HIT_SEARCH_GPU_CUH
#define PLUGINS_TRACKING_BUILDING_HIT_SEARCH_GPU_CUH

#include "plugins/lib/warp.cuh"
#include "plugins/tracking/building/search_window.h"

#define SEARCH_THREADS 192u /* in a block */

typedef struct __align__(16)
{
    uint32_t index, row;
    float chi2, score;
}
PooledMatch;

typedef struct {
    PooledEntry inside[2 * SG_WARP_SIZE]; /* hits that wait to be judged */
    PooledMatch matches[SG_WARP_SIZE];    /* by the lane that has judged the hit */
    uint32_t owned[SG_WARP_SIZE];         /* by owner: a bit for each of those that it has */
} Pool;

typedef struct {
    Windows windows;
    PooledRanges spans, hits; /* the latter of one span in each lane */
    uint32_t span_owner;
    uint32_t n_opened, n_tested, n_inside; /* the same in all lanes */
    uint32_t waiting;                      /* what is left of the lane's `owned` */
} HitSearch;

SG_METHOD_INLINE Pool *pool_of_warp(void)
{
    __shared__ Pool pools[SEARCH_THREADS / SG_WARP_SIZE];
    return &pools[threadIdx.x / SG_WARP_SIZE];
}

/* A window that does not wrap has only the even spans, and so pools half their numbers. */
SG_METHOD_INLINE uint32_t span_shift(CellRange cells)
{
    return cells.end <= RING_CELLS;
}

SG_METHOD_INLINE void start_hit_search(const Event *event, const Filter *filter, HitSearch *search,
                                       LaneSet set)
{
    COMPUTE(lane, set, open_window(filter, &search->windows, lane, event->self->n_sigmas));
    const SearchWindow *window = &search->windows.window;
    const uint32_t shift = span_shift(window->cells);
    search->spans = pool_ranges(set ? window->first_span >> shift : 0,
                                set ? window->end_span >> shift : 0, SG_WARP_SIZE);
    search->hits.total = search->n_opened = search->n_tested = search->n_inside = search->waiting =
        0;
}

#define OF_OWNER(value) __shfl_sync(SG_WHOLE_WARP, value, owner)
/* The owner may have another event, which lies in the same array. */
#define POINTER_OF_OWNER(Type, pointer)                                                            \
    ((Type *)((char *)(pointer) + (OF_OWNER((long long)(pointer)) - (long long)(pointer))))

/* All that sg_helix_approach() reads. */
SG_METHOD_INLINE SgHelix helix_of_owner(const SgHelix *own, uint32_t owner)
{
    const SgHelix helix = {{OF_OWNER(own->at.x), OF_OWNER(own->at.y), OF_OWNER(own->at.z)},
                           OF_OWNER(own->cos),
                           OF_OWNER(own->sin),
                           OF_OWNER(own->cot)};
    return helix;
}

/* Gives each lane the next span, and pools their hits. */
SG_METHOD_INLINE void open_spans(HitCells cells, HitSearch *search)
{
    const uint32_t place = search->n_opened + own_lane();
    const PooledEntry entry = pooled_entry(search->spans, place, SG_WARP_SIZE);
    const uint32_t owner = search->span_owner = entry.owner;
    const CellRange own = search->windows.window.cells;
    const CellRange range = {OF_OWNER(own.first), OF_OWNER(own.end)};
    const uint32_t span = entry.value << span_shift(range);
    cells.words = POINTER_OF_OWNER(uint32_t, cells.words);
    const HitRange hits =
        place < search->spans.total ? hits_in(&cells, span / 2, range, span % 2 != 0) : HitRange{};
    search->hits = pool_ranges(hits.first, hits.end, SG_WARP_SIZE);
    search->n_opened += SG_WARP_SIZE;
    search->n_tested = 0;
}

/* Gives each lane the next hit, and lists those that are inside their windows. */
SG_METHOD_INLINE void test_hits(const HitCells *cells, const Filter *filter, HitSearch *search,
                                Pool *pool)
{
    const Windows *windows = &search->windows;
    const uint32_t place = search->n_tested + own_lane(), total = search->hits.total;
    const PooledEntry entry = pooled_entry(search->hits, min(place, total - 1), SG_WARP_SIZE);
    const uint32_t index = entry.value,
                   owner = __shfl_sync(SG_WHOLE_WARP, search->span_owner, entry.owner);
    const float4 at = *(const float4 *)(POINTER_OF_OWNER(CellHit, cells->sorted) + index);
    const SgHelix helix = helix_of_owner(&filter->state.helix, owner);
    const SearchWindow window = {OF_OWNER(windows->window.curvature),
                                 OF_OWNER(windows->window.half_d),
                                 OF_OWNER(windows->window.half_z)};
    /* The hit that was taken first is always in the window, and is told by its index alone. */
    const bool is_inside = (int)(index != OF_OWNER(windows->first_taken[0])) & (place < total) &
                           is_in_window(&helix, &window, sg_vec3(at.x, at.y, at.z));
    const uint32_t to = warp_append(&search->n_inside, is_inside);
    if (is_inside) {
        pool->inside[to] = {owner, index};
    }
    search->n_tested += SG_WARP_SIZE;
}

/* Judges one listed hit in each lane, and tells the owners of those that match. */
SG_METHOD_INLINE void judge_hits(const Event *event, const Filter *filter, HitSearch *search,
                                 Pool *pool)
{
    const uint32_t lane = own_lane(), count = min(search->n_inside, SG_WARP_SIZE);
    search->n_inside -= count;
    __syncwarp();
    pool->owned[lane] = 0;
    __syncwarp();
    const PooledEntry entry = pool->inside[search->n_inside + min(lane, count - 1)];
    const uint32_t index = entry.value, owner = entry.owner;
    HitCells cells = event->cells;
    cells.words = POINTER_OF_OWNER(uint32_t, cells.words);
    if (cells.along_u != NULL) { /* in all lanes or in none */
        cells.along_u = POINTER_OF_OWNER(const float, cells.along_u);
        cells.along_v = POINTER_OF_OWNER(const float, cells.along_v);
    }
    const CellHit hit = POINTER_OF_OWNER(CellHit, cells.sorted)[index];
    SgKalman state = {helix_of_owner(&filter->state.helix, owner)};
#pragma unroll
    for (int i = 0; i < SG_K_PARAMETERS; i++) {
#pragma unroll
        for (int j = 0; j <= i; j++) {
            /* A match does not depend on the error of the curvature. */
            SG_COV(&state, i, j) =
                i == SG_K_QPT || j == SG_K_QPT ? 0.0f : OF_OWNER(SG_COV(&filter->state, i, j));
        }
    }
    const SgMeasurement measurement = measurement_of(&cells, hit);
    const float density = density_around(&cells.layers[hit.ring / LAYER_RINGS].shape, &measurement,
                                         hits_in_ring(&cells, hit.ring));
    const SgRank gain = gain_of(&state, OF_OWNER(search->windows.window.curvature), &measurement,
                                density, event->self->chi2_max);
    if (gain.n_hits > 0 && lane < count) {
        pool->matches[lane] = {index, hit.row, gain.chi2, gain.score};
        atomicOr(&pool->owned[owner], 1u << lane);
    }
    __syncwarp();
    search->waiting = pool->owned[lane];
}

SG_METHOD_INLINE LaneSet match_next_hits(const Event *event, const Filter *filter,
                                         HitSearch *search, LaneSet *searching)
{
    Pool *pool = pool_of_warp();
    Windows *windows = &search->windows;
    while (!any_lane(search->waiting)) {
        const bool has_room = search->n_inside < SG_WARP_SIZE;
        if (has_room && search->n_tested < search->hits.total) {
            test_hits(&event->cells, filter, search, pool);
        } else if (has_room && search->n_opened < search->spans.total) {
            open_spans(event->cells, search);
        } else if (search->n_inside > 0) {
            judge_hits(event, filter, search, pool);
        } else {
            return *searching = 0;
        }
    }
    if (search->waiting == 0) {
        return 0;
    }
    const PooledMatch match = pool->matches[__ffs(search->waiting) - 1];
    search->waiting &= search->waiting - 1;
    windows->index[0] = match.index;
    windows->row[0] = match.row;
    windows->gain = {1, match.chi2, match.score};
    return is_on_new_module(&event->cells, windows, 0, match.index);
}

#endif
