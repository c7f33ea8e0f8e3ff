/* hit_search.h on the GPU. A warp pools the hits of all its lanes' cells in one list, and shares
 * them out evenly: first to test them against their windows, and then to judge those that are
 * inside. The lane that works on a hit borrows the state of the lane that owns it. */
#ifndef PLUGINS_TRACKING_BUILDING_HIT_SEARCH_GPU_CUH
#define PLUGINS_TRACKING_BUILDING_HIT_SEARCH_GPU_CUH

#include "plugins/tracking/building/search_window.h"

#define SEARCH_THREADS 64u /* in a block, which leaves the device only when all have ended */
#define POOL_SIZE 256u
#define WARP_LANE (threadIdx.x % SG_WARP_SIZE)

typedef struct __align__(16)
{
    uint32_t index, row;
    float chi2, score;
}
PooledMatch;

typedef struct {
    uint32_t indices[POOL_SIZE];
    uint8_t owners[POOL_SIZE];
    uint32_t count;
    PooledMatch matches[SG_WARP_SIZE]; /* by the lane that has judged the hit */
    uint32_t owned[SG_WARP_SIZE];      /* by owner: a bit for each of those that it has */
} Pool;

typedef struct {
    Windows windows;
    uint32_t n_inside, n_judged; /* in the pool; the same in all lanes */
    uint32_t waiting;            /* what is left of the lane's `owned` */
    bool has_more;               /* its cursor has not reached the end */
} HitSearch;

SG_METHOD_INLINE Pool *pool_of_warp(void)
{
    __shared__ Pool pools[SEARCH_THREADS / SG_WARP_SIZE];
    return &pools[threadIdx.x / SG_WARP_SIZE];
}

SG_METHOD_INLINE void start_hit_search(const Event *event, const Filter *filter, HitSearch *search,
                                       LaneSet set)
{
    COMPUTE(lane, set, open_window(filter, &search->windows, lane, event->self->n_sigmas));
    search->n_inside = search->n_judged = search->waiting = 0;
    search->has_more = set != 0;
}

/* Fills the pool from the lanes' cursors, and returns the number of its hits. */
SG_METHOD_INLINE uint32_t pool_hits(const HitCells *cells, HitSearch *search, Pool *pool)
{
    SearchCursor *cursor = &search->windows.cursor;
    __syncwarp();
    if (WARP_LANE == 0) {
        pool->count = 0;
    }
    __syncwarp();
    for (bool has_room = true; search->has_more && has_room;) {
        if (cursor->left.first == cursor->left.end) {
            open_next_span(cells, cursor, search->windows.window);
        }
        const uint32_t size = min(cursor->left.end - cursor->left.first, POOL_SIZE);
        const uint32_t first = atomicAdd(&pool->count, size);
#pragma unroll 1
        for (uint32_t k = first; k < min(first + size, POOL_SIZE); k++) {
            pool->indices[k] = cursor->left.first++;
            pool->owners[k] = (uint8_t)WARP_LANE;
        }
        has_room = first + size < POOL_SIZE;
        search->has_more = !has_ended(*cursor, search->windows.window);
    }
    __syncwarp();
    return min(pool->count, POOL_SIZE);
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

/* Moves the hits that are inside their windows to the front of the pool, and returns their number.
 */
SG_METHOD_INLINE uint32_t keep_inside(const HitCells *cells, const Filter *filter,
                                      const Windows *windows, Pool *pool, uint32_t count)
{
    /* The hit that was taken first is always in the window, and is told by its index alone. */
    const uint32_t taken = windows->n_taken[0] > 0 ? windows->taken[0][0] : SG_NONE;
    uint32_t n_inside = 0;
    for (uint32_t first = 0; first < count; first += SG_WARP_SIZE) {
        const uint32_t k = min(first + WARP_LANE, count - 1);
        const uint32_t index = pool->indices[k], owner = pool->owners[k];
        const float4 at = *(const float4 *)(POINTER_OF_OWNER(CellHit, cells->sorted) + index);
        const SgHelix helix = helix_of_owner(&filter->state.helix, owner);
        const SearchWindow window = {OF_OWNER(windows->window.curvature),
                                     OF_OWNER(windows->window.half_d),
                                     OF_OWNER(windows->window.half_z)};
        const bool is_inside = (int)(index != OF_OWNER(taken)) & (first + WARP_LANE < count) &
                               is_in_window(&helix, &window, sg_vec3(at.x, at.y, at.z));
        __syncwarp();
        const uint32_t inside = __ballot_sync(SG_WHOLE_WARP, is_inside);
        const uint32_t to = n_inside + __popc(inside & ((1u << WARP_LANE) - 1));
        n_inside += __popc(inside);
        if (is_inside) {
            pool->indices[to] = index;
            pool->owners[to] = (uint8_t)owner;
        }
    }
    return n_inside;
}

/* Judges the next hit of the pool in each lane, and tells the owners of those that match. */
SG_METHOD_INLINE void judge_hits(const Event *event, const Filter *filter, HitSearch *search,
                                 Pool *pool)
{
    const uint32_t lane = WARP_LANE, k = min(search->n_judged + lane, search->n_inside - 1);
    __syncwarp();
    pool->owned[lane] = 0;
    __syncwarp();
    const uint32_t index = pool->indices[k], owner = pool->owners[k];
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
    if (gain.n_hits > 0 && search->n_judged + lane < search->n_inside) {
        pool->matches[lane] = {index, hit.row, gain.chi2, gain.score};
        atomicOr(&pool->owned[owner], 1u << lane);
    }
    __syncwarp();
    search->waiting = pool->owned[lane];
    search->n_judged = min(search->n_judged + SG_WARP_SIZE, search->n_inside);
}

SG_METHOD_INLINE LaneSet match_next_hits(const Event *event, const Filter *filter,
                                         HitSearch *search, LaneSet *searching)
{
    Pool *pool = pool_of_warp();
    Windows *windows = &search->windows;
    while (!any_lane(search->waiting)) {
        if (search->n_judged < search->n_inside) {
            judge_hits(event, filter, search, pool);
        } else if (any_lane(search->has_more)) {
            search->n_judged = 0;
            search->n_inside = keep_inside(&event->cells, filter, windows, pool,
                                           pool_hits(&event->cells, search, pool));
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
