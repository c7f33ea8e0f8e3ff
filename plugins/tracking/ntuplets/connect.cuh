/* Finds the connections between doublets on the GPU, as an unordered list.
 *
 * A lane compares one doublet's range of slopes with those of its partners. Few overlap, so the
 * warp collects those pairs until it can apply the cuts with all its lanes, and likewise those that
 * pass until it can store them. */
#ifndef PLUGINS_TRACKING_NTUPLETS_CONNECT_CUH
#define PLUGINS_TRACKING_NTUPLETS_CONNECT_CUH

#include "plugins/lib/warps.cuh"
#include "plugins/tracking/ntuplets/ntuplets.h"

enum { THREADS = 256, CONNECT_THREADS = 128 };

typedef struct {
    uint32_t event, from, to;
} Connection;

typedef struct {
    /* By hit. */
    SpacePoint *points;
    DoubletEnd *ends;
    Partners *partners; /* counted through the batch */
    uint16_t *layers;
    uint32_t *first_on_hit;
    /* By doublet. */
    SlopeRange *ranges;
    uint32_t *is_linked; /* a bit for each, from the event's first_word() */
    SgRows connection_rows;
    Connection *connections;
} Connecting;

/* Each event begins a new word. */
static __device__ uint32_t first_word(const Ntuplets *self, uint32_t event)
{
    return self->doublets.rows.offsets[event] / 32 + event;
}

static __device__ uint32_t count_words(const Ntuplets *self)
{
    return (sg_gpu_count(self->doublets.rows) + 31) / 32;
}

static __global__ void describe_hits(SgGpuBatch batch, const __grid_constant__ Ntuplets self,
                                     Connecting work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.hits.rows);
    SG_GPU_FOR_ROWS (row, sg_gpu_count(self.hits.rows)) {
        const uint32_t hit = first + row, layer = layer_of(&self, hit);
        const SpacePoint point = point_of(&self, hit);
        const Partners none = {0, 0};
        work.points[hit] = point;
        work.ends[hit] = doublet_end(&self, point, layer);
        work.partners[hit] = none;
        work.layers[hit] = (uint16_t)layer;
        work.first_on_hit[hit] = SG_NONE;
    }
    SG_GPU_FOR_ROWS (word, count_words(&self)) {
        work.is_linked[first_word(&self, sg_gpu_event()) + word] = 0;
    }
}

/* A thread takes four consecutive doublets, which it loads and stores together. They are aligned
 * within the batch, so the first and last four may reach into other events. */
static __global__ void __launch_bounds__(THREADS)
    describe_doublets(SgGpuBatch batch, const __grid_constant__ Ntuplets self, Connecting work,
                      uint32_t scattered)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.doublets.rows);
    const uint32_t count = sg_gpu_count(self.doublets.rows), end = first + count;
    const DoubletEnd *ends = work.ends + sg_gpu_first(self.hits.rows);
    Partners *partners = work.partners + sg_gpu_first(self.hits.rows);
    SG_GPU_FOR_ROWS (four, count > 0 ? (end + 3) / 4 - first / 4 : 0) {
        const uint32_t start = 4 * (first / 4 + four);
        const uint4 inners = *(const uint4 *)(self.doublets.inner + start);
        const uint4 outers = *(const uint4 *)(self.doublets.outer + start);
        /* With the hits of the doublets before and after. */
        uint32_t inner[6] = {start > first ? self.doublets.inner[start - 1] : SG_NONE,
                             inners.x,
                             inners.y,
                             inners.z,
                             inners.w,
                             start + 4 < end ? self.doublets.inner[start + 4] : SG_NONE};
        const uint32_t outer[4] = {outers.x, outers.y, outers.z, outers.w};
        bool is_own[4];
        SlopeRange ranges[4];
        for (uint32_t k = 0; k < 4; k++) {
            is_own[k] = start + k - first < count;
            ranges[k] = doublet_range(ends[is_own[k] ? inner[k + 1] : 0],
                                      ends[is_own[k] ? outer[k] : 0], self.usual_dr);
            inner[k + 1] = is_own[k] ? inner[k + 1] : SG_NONE;
        }
        uint32_t earlier_ends = 0;
        for (uint32_t k = 0; k < 4; k++) {
            if (is_own[k] & (inner[k + 1] != inner[k])) {
                partners[inner[k + 1]].first = start + k;
            }
            if (is_own[k] & (inner[k + 1] != inner[k + 2])) {
                earlier_ends |= atomicExch(&partners[inner[k + 1]].end, start + k + 1);
            }
        }
        if (is_own[0] & is_own[3]) {
            *(uint4 *)(work.ranges + start) =
                make_uint4(ranges[0], ranges[1], ranges[2], ranges[3]);
        } else {
            for (uint32_t k = 0; k < 4; k++) {
                if (is_own[k]) {
                    work.ranges[start + k] = ranges[k];
                }
            }
        }
        if (earlier_ends != 0) {
            sg_gpu_fail(batch, scattered);
        }
    }
}

/* Pairs of doublets, counted through the batch, that wait in shared memory for a full warp. */
typedef struct {
    uint2 *pairs; /* room for two warps' */
    uint32_t count;
} Queue;

/* Adds the pairs of the lanes that have one, and returns whether all lanes can now take one. */
static __device__ __forceinline__ bool queue_add(Queue *queue, bool has_pair, uint2 pair)
{
    const uint32_t place = sg_warp_append(&queue->count, has_pair);
    if (has_pair) {
        queue->pairs[place] = pair;
    }
    return queue->count >= SG_WARP_SIZE;
}

/* Gives a pair to each of the first lanes, and returns how many they are. The rest get a copy. */
static __device__ __forceinline__ uint32_t queue_take(Queue *queue, uint2 *pair)
{
    const uint32_t taken = sg_minu(queue->count, SG_WARP_SIZE);
    queue->count -= taken;
    __syncwarp();
    *pair = queue->pairs[queue->count + sg_minu(sg_warp_lane(), taken - 1)];
    __syncwarp();
    return taken;
}

static __device__ __forceinline__ void store_connections(SgGpuBatch batch, const Ntuplets *self,
                                                         const Connecting *work, Queue *passed)
{
    uint2 pair;
    const uint32_t count = queue_take(passed, &pair);
    const uint32_t start = sg_warp_claim(batch, work->connection_rows, count);
    if (start != SG_NONE && sg_warp_lane() < count) {
        const uint32_t first = sg_gpu_first(self->doublets.rows);
        const Connection connection = {sg_gpu_event(), pair.x - first, pair.y - first};
        uint32_t *is_linked = work->is_linked + first_word(self, sg_gpu_event());
        work->connections[start + sg_warp_lane()] = connection;
        atomicOr(&is_linked[connection.from / 32], 1u << connection.from % 32);
        atomicOr(&is_linked[connection.to / 32], 1u << connection.to % 32);
    }
}

static __device__ __forceinline__ void test_candidates(SgGpuBatch batch, const Ntuplets *self,
                                                       const Connecting *work, Queue *candidates,
                                                       Queue *passed)
{
    uint2 pair;
    const uint32_t count = queue_take(candidates, &pair), first = sg_gpu_first(self->hits.rows);
    const uint32_t inner = first + self->doublets.inner[pair.x];
    const uint32_t middle = first + self->doublets.outer[pair.x];
    const uint32_t outer = first + self->doublets.outer[pair.y];
    const Cuts cuts = tighter_of(
        self->cuts[cuts_index(self, work->layers[inner], work->layers[middle], AS_FIRST)],
        self->cuts[cuts_index(self, work->layers[middle], work->layers[outer], AS_SECOND)]);
    const bool connects =
        hits_connect(work->points[inner], work->points[middle], work->points[outer], cuts.alignment,
                     self->curvature2_max, cuts.tip_max);
    if (queue_add(passed, connects & (sg_warp_lane() < count), pair)) {
        store_connections(batch, self, work, passed);
    }
}

/* Shifts a bit for each of four ranges into both halves of `excess`. */
static __device__ __forceinline__ uint32_t add_excess(uint32_t excess, uint4 ranges, uint32_t probe)
{
    excess = excess >> 1 | range_excess(ranges.x, probe);
    excess = excess >> 1 | range_excess(ranges.y, probe);
    excess = excess >> 1 | range_excess(ranges.z, probe);
    return excess >> 1 | range_excess(ranges.w, probe);
}

/* A bit for each of the first `count` ranges that overlaps, up to 32 of them. `most` is the largest
 * count in the warp. Ranges are loaded four at a time, and only by the lanes that need them. */
static __device__ __forceinline__ uint32_t ranges_overlap(const uint4 *ranges, uint32_t count,
                                                          uint32_t most, uint32_t probe)
{
    uint4 fours[4] = {};
    uint32_t missed = 0;
#pragma unroll
    for (uint32_t first = 0; first < 32; first += 16) {
        for (uint32_t k = 0; k < 4; k++) {
            if (first + 4 * k < count) {
                fours[k] = ranges[first / 4 + k];
            }
        }
        uint32_t excess = add_excess(add_excess(0, fours[0], probe), fours[1], probe);
        if (most <= first + 8) {
            missed |= ((excess | excess >> 16) >> 8 & 0xff) << first;
            break;
        }
        excess = add_excess(add_excess(excess, fours[2], probe), fours[3], probe);
        missed |= ((excess | excess >> 16) & 0xffff) << first;
        if (most <= first + 16) {
            break;
        }
    }
    return ~missed & (uint32_t)((UINT64_C(1) << sg_minu(count, 32)) - 1);
}

static __global__ void __launch_bounds__(CONNECT_THREADS, 8)
    connect(SgGpuBatch batch, const __grid_constant__ Ntuplets self,
            const __grid_constant__ Connecting work)
{
    __shared__ uint2 rooms[CONNECT_THREADS / SG_WARP_SIZE][2][2 * SG_WARP_SIZE];
    if (sg_gpu_stopped(batch)) {
        return;
    }
    Queue candidates = {rooms[threadIdx.x / SG_WARP_SIZE][0], 0};
    Queue passed = {rooms[threadIdx.x / SG_WARP_SIZE][1], 0};
    const uint32_t end = sg_gpu_first(self.doublets.rows) + sg_gpu_count(self.doublets.rows);
    const uint32_t stride = gridDim.x * CONNECT_THREADS;
    const Partners *partners_of = work.partners + sg_gpu_first(self.hits.rows);
    const Partners none = {0, 0};
    /* Each round loads the hit for the round after the next, and the partners for the next. */
    uint32_t doublet =
        sg_gpu_first(self.doublets.rows) + blockIdx.x * CONNECT_THREADS + threadIdx.x;
    Partners next = doublet < end ? partners_of[self.doublets.outer[doublet]] : none;
    uint32_t next_hit = doublet + stride < end ? self.doublets.outer[doublet + stride] : 0;
    for (; doublet - sg_warp_lane() < end; doublet += stride) {
        const Partners partners = next;
        const uint32_t probe = doublet < end ? range_probe(work.ranges[doublet]) : 0;
        next = doublet + stride < end ? partners_of[next_hit] : none;
        next_hit = doublet + 2 * stride < end ? self.doublets.outer[doublet + 2 * stride] : 0;
        /* Loads are aligned, so the first may begin with another hit's ranges. */
        uint32_t first = partners.first / 4 * 4, own = UINT32_MAX << partners.first % 4;
        uint32_t count = partners.end - first;
        for (uint32_t most = sg_warp_max(count); most > 0; most -= sg_minu(most, 32)) {
            uint32_t mask =
                own & ranges_overlap((const uint4 *)(work.ranges + first), count, most, probe);
            for (; __any_sync(SG_WHOLE_WARP, mask); mask &= mask - 1) {
                if (queue_add(&candidates, mask, make_uint2(doublet, first + __ffs(mask) - 1))) {
                    test_candidates(batch, &self, &work, &candidates, &passed);
                }
            }
            first += 32;
            count -= sg_minu(count, 32);
            own = UINT32_MAX;
        }
    }
    if (candidates.count > 0) {
        test_candidates(batch, &self, &work, &candidates, &passed);
    }
    if (passed.count > 0) {
        store_connections(batch, &self, &work, &passed);
    }
}

#endif
