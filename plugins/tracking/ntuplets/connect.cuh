/* Finds the connections between doublets on the GPU, as an unordered list. */
#ifndef PLUGINS_TRACKING_NTUPLETS_CONNECT_CUH
#define PLUGINS_TRACKING_NTUPLETS_CONNECT_CUH

#include "plugins/tracking/ntuplets/ntuplets.h"

#include <sagitta/gpu.cuh>

enum { THREADS = 256, ROUNDS = 4, STRETCH = ROUNDS * THREADS, QUEUE_SIZE = 6 * THREADS };

typedef struct {
    uint32_t event, from, to;
} Connection;

typedef struct {
    SpacePoint *points; /* by hit */
    uint2 *partners;    /* the first of the doublets that begin there, and their end */
    uint16_t *layers;
    uint32_t *first_on_hit;
    SlopeRange *ranges;  /* by doublet */
    uint32_t *is_linked; /* a bit for each doublet, from the event's first_word() */
    SgRows connection_rows;
    Connection *connections;
} Connecting;

/* Each event begins a new word. */
static __device__ uint32_t first_word(const Ntuplets *self, uint32_t event)
{
    return self->doublets.rows.offsets[event] / 32 + event;
}

static __global__ void describe_hits(SgGpuBatch batch, const __grid_constant__ Ntuplets self,
                                     Connecting work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    SG_GPU_FOR_ROWS (row, sg_gpu_count(self.hits.rows)) {
        const uint32_t hit = sg_gpu_first(self.hits.rows) + row;
        work.points[hit] = point_of(&self, hit);
        work.partners[hit] = make_uint2(0, 0);
        work.layers[hit] = (uint16_t)layer_of(&self, hit);
        work.first_on_hit[hit] = SG_NONE;
    }
}

static __global__ void describe_doublets(SgGpuBatch batch, const __grid_constant__ Ntuplets self,
                                         Connecting work, uint32_t scattered)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.doublets.rows),
                   count = sg_gpu_count(self.doublets.rows);
    const uint32_t *inner = self.doublets.inner + first, *outer = self.doublets.outer + first;
    const SpacePoint *points = work.points + sg_gpu_first(self.hits.rows);
    uint2 *partners = work.partners + sg_gpu_first(self.hits.rows);
    for (uint32_t start = blockIdx.x * STRETCH; start < count; start += gridDim.x * STRETCH) {
        /* All rounds' loads are under way together, and then all their atomics. */
        uint32_t hits[ROUNDS], earlier_ends[ROUNDS] = {0};
        Step steps[ROUNDS];
        bool is_first[ROUNDS], is_last[ROUNDS];
        for (uint32_t round = 0; round < ROUNDS; round++) {
            const uint32_t doublet = sg_minu(start + round * THREADS + threadIdx.x, count - 1);
            hits[round] = inner[doublet];
            steps[round] = step_between(points[hits[round]], points[outer[doublet]]);
            is_first[round] = doublet == 0 || inner[doublet - 1] != hits[round];
            is_last[round] = doublet + 1 == count || inner[doublet + 1] != hits[round];
        }
#pragma unroll
        for (uint32_t round = 0; round < ROUNDS; round++) {
            const uint32_t doublet = start + round * THREADS + threadIdx.x;
            if (doublet >= count) {
                continue;
            }
            if (is_last[round]) {
                earlier_ends[round] = atomicExch(&partners[hits[round]].y, doublet + 1);
            }
            if (is_first[round]) {
                partners[hits[round]].x = doublet;
            }
            work.ranges[first + doublet] =
                slope_range(steps[round], self.widest_alignment, self.usual_step);
            if (doublet % 32 == 0) {
                work.is_linked[first_word(&self, sg_gpu_event()) + doublet / 32] = 0;
            }
        }
        for (uint32_t round = 0; round < ROUNDS; round++) {
            if (earlier_ends[round] != 0) {
                sg_gpu_fail(batch, scattered);
            }
        }
    }
}

static __device__ __forceinline__ bool test_pair(const Ntuplets *self, Connecting work, uint2 pair)
{
    const uint32_t first = sg_gpu_first(self->doublets.rows),
                   first_hit = sg_gpu_first(self->hits.rows);
    const uint32_t inner = first_hit + self->doublets.inner[first + pair.x];
    const uint32_t middle = first_hit + self->doublets.outer[first + pair.x];
    const uint32_t outer = first_hit + self->doublets.outer[first + pair.y];
    const Cuts cuts =
        connection_cuts(self, work.layers[inner], work.layers[middle], work.layers[outer]);
    return hits_connect(work.points[inner], work.points[middle], work.points[outer], cuts.alignment,
                        self->curvature2_max, cuts.tip_max);
}

static __device__ __forceinline__ void store_connection(const Ntuplets *self, Connecting work,
                                                        uint2 pair, uint32_t at)
{
    uint32_t *is_linked = work.is_linked + first_word(self, sg_gpu_event());
    const Connection connection = {sg_gpu_event(), pair.x, pair.y};
    work.connections[at] = connection;
    atomicOr(&is_linked[pair.x / 32], 1u << pair.x % 32);
    atomicOr(&is_linked[pair.y / 32], 1u << pair.y % 32);
}

/* For a pair that finds the queue full. */
static __device__ __noinline__ void connect_at_once(SgGpuBatch batch, const Ntuplets *self,
                                                    const Connecting *work, uint2 pair)
{
    const uint32_t at =
        test_pair(self, *work, pair) ? sg_gpu_claim(batch, work->connection_rows, 1) : SG_NONE;
    if (at != SG_NONE) {
        store_connection(self, *work, pair, at);
    }
}

typedef struct {
    uint2 pairs[QUEUE_SIZE];
    uint32_t count, n_passing;
} Queue;

/* Gives the queued pairs the real tests. The block stores those that pass with one claim. */
static __device__ __forceinline__ void empty_queue(SgGpuBatch batch, const Ntuplets *self,
                                                   Connecting work, Queue *queue)
{
    __shared__ uint16_t passing[QUEUE_SIZE];
    __shared__ uint32_t first_claimed;
    for (uint32_t k = threadIdx.x; k < sg_minu(queue->count, QUEUE_SIZE); k += THREADS) {
        if (test_pair(self, work, queue->pairs[k])) {
            passing[atomicAdd(&queue->n_passing, 1u)] = (uint16_t)k;
        }
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        first_claimed = sg_gpu_claim(batch, work.connection_rows, queue->n_passing);
    }
    __syncthreads();
    for (uint32_t k = threadIdx.x; k < queue->n_passing && first_claimed != SG_NONE; k += THREADS) {
        store_connection(self, work, queue->pairs[passing[k]], first_claimed + k);
    }
}

/* A bit for each of 16 ranges that overlaps. Only the first `count` are read, four at a time. */
static __device__ __forceinline__ uint32_t ranges_overlap(const uint4 *ranges, uint32_t count,
                                                          uint32_t limits)
{
    uint4 fours[4];
    for (uint32_t k = 0; k < 4; k++) {
        fours[k] = ranges[4 * k < count ? k : 0];
    }
    uint32_t excess = 0;
    for (uint32_t k = 0; k < 4; k++) {
        excess = excess >> 1 | range_excess(fours[k].x, limits);
        excess = excess >> 1 | range_excess(fours[k].y, limits);
        excess = excess >> 1 | range_excess(fours[k].z, limits);
        excess = excess >> 1 | range_excess(fours[k].w, limits);
    }
    return ~(excess | excess >> 16) & ((1u << sg_minu(count, 16)) - 1);
}

/* Queues the partners whose ranges overlap the doublet's. Called by the whole warp, which the vote
 * keeps together. */
static __device__ __forceinline__ void meet_partners(SgGpuBatch batch, const Ntuplets *self,
                                                     const Connecting *work, Queue *queue,
                                                     uint32_t doublet, uint2 partners,
                                                     uint32_t limits)
{
    /* Loads are aligned within the batch, so the first may begin with another hit's ranges. */
    const uint32_t base = sg_gpu_first(self->doublets.rows);
    const uint32_t end = partners.y > 0 ? base + partners.y : 0;
    uint32_t own = UINT32_MAX << (base + partners.x) % 4;
    for (uint32_t first = (base + partners.x) / 4 * 4; __any_sync(SG_WHOLE_WARP, first < end);
         first += 16, own = UINT32_MAX) {
        const uint4 *ranges = (const uint4 *)(work->ranges + first);
        for (uint32_t mask = first < end ? ranges_overlap(ranges, end - first, limits) & own : 0;
             mask; mask &= mask - 1) {
            const uint2 pair = make_uint2(doublet, first - base + __ffs(mask) - 1);
            const uint32_t place = atomicAdd(&queue->count, 1u);
            if (place < QUEUE_SIZE) {
                queue->pairs[place] = pair;
            } else {
                connect_at_once(batch, self, work, pair);
            }
        }
    }
}

/* Few pairs overlap. They are queued, so that the real tests have full warps. */
static __global__ void __launch_bounds__(THREADS)
    connect(SgGpuBatch batch, const __grid_constant__ Ntuplets self,
            const __grid_constant__ Connecting work)
{
    __shared__ Queue queue;
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t count = sg_gpu_count(self.doublets.rows);
    const uint32_t *outer = self.doublets.outer + sg_gpu_first(self.doublets.rows);
    const SlopeRange *ranges = work.ranges + sg_gpu_first(self.doublets.rows);
    const uint2 *partners_of = work.partners + sg_gpu_first(self.hits.rows);
    for (uint32_t start = blockIdx.x * STRETCH; start < count; start += gridDim.x * STRETCH) {
        if (threadIdx.x == 0) {
            queue.count = queue.n_passing = 0;
        }
        /* All rounds' loads are under way together. */
        uint2 partners[ROUNDS];
        uint32_t limits[ROUNDS];
        for (uint32_t round = 0; round < ROUNDS; round++) {
            const uint32_t doublet = sg_minu(start + round * THREADS + threadIdx.x, count - 1);
            partners[round] = partners_of[outer[doublet]];
            limits[round] = overlap_limits(ranges[doublet]);
        }
        __syncthreads();
#pragma unroll
        for (uint32_t round = 0; round < ROUNDS; round++) {
            const uint32_t doublet = start + round * THREADS + threadIdx.x;
            meet_partners(batch, &self, &work, &queue, doublet,
                          doublet < count ? partners[round] : make_uint2(0, 0), limits[round]);
        }
        __syncthreads();
        empty_queue(batch, &self, work, &queue);
        __syncthreads();
    }
}

#endif
