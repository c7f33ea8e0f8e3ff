/* Finds the connections between doublets on the GPU, as an unordered list. */
#ifndef PLUGINS_NTUPLETS_CONNECT_CUH
#define PLUGINS_NTUPLETS_CONNECT_CUH

#include "ntuplets.h"

#include <sagitta/gpu.cuh>

enum { THREADS = 256, CONNECT_ROUNDS = 4, QUEUE_SIZE = 6 * THREADS };

typedef struct {
    uint32_t event, from, to;
} Connection;

typedef struct {
    SpacePoint *points; /* by hit */
    Partners *partners;
    uint32_t *first_on_hit;
    Step *steps;         /* by doublet */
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
        const Partners none = {0, 0, self.layers[layer_of(&self, hit)]};
        work.points[hit] = point_of(&self, hit);
        work.partners[hit] = none;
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
    Partners *partners = work.partners + sg_gpu_first(self.hits.rows);
    SG_GPU_FOR_ROWS (doublet, count) {
        const uint32_t hit = inner[doublet];
        const SpacePoint from = points[hit], to = points[outer[doublet]];
        const Step step = {to.r - from.r, to.z - from.z};
        work.steps[first + doublet] = step;
        if (doublet == 0 || inner[doublet - 1] != hit) {
            partners[hit].first = doublet;
        }
        if ((doublet + 1 == count || inner[doublet + 1] != hit) &&
            atomicExch(&partners[hit].end, doublet + 1) != 0) {
            sg_gpu_fail(batch, scattered);
        }
        if (doublet % 32 == 0) {
            work.is_linked[first_word(&self, sg_gpu_event()) + doublet / 32] = 0;
        }
    }
}

static __device__ __forceinline__ bool test_circle(const Ntuplets *self, Connecting work,
                                                   uint2 pair)
{
    const uint32_t first = sg_gpu_first(self->doublets.rows),
                   first_hit = sg_gpu_first(self->hits.rows);
    const uint32_t inner = first_hit + self->doublets.inner[first + pair.x];
    return circle_passes(work.points[inner],
                         work.points[first_hit + self->doublets.outer[first + pair.x]],
                         work.points[first_hit + self->doublets.outer[first + pair.y]],
                         self->curvature2_max, work.partners[inner].cuts.tip_max);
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
        test_circle(self, *work, pair) ? sg_gpu_claim(batch, work->connection_rows, 1) : SG_NONE;
    if (at != SG_NONE) {
        store_connection(self, *work, pair, at);
    }
}

/* Gives the queued pairs their circle test, with one claim for the block in each round. */
static __device__ __forceinline__ void empty_queue(SgGpuBatch batch, const Ntuplets *self,
                                                   Connecting work, const uint2 *queue,
                                                   uint32_t count)
{
    __shared__ uint32_t first_claimed;
    for (uint32_t start = 0; start < count; start += THREADS) {
        const uint32_t k = start + threadIdx.x;
        const bool passes = k < count && test_circle(self, work, queue[k]);
        uint32_t total;
        const uint32_t rank = sg_block_scan(passes, &total);
        if (threadIdx.x == 0) {
            first_claimed = sg_gpu_claim(batch, work.connection_rows, total);
        }
        __syncthreads();
        if (passes && first_claimed != SG_NONE) {
            store_connection(self, work, queue[k], first_claimed + rank);
        }
    }
}

typedef struct {
    uint2 pairs[QUEUE_SIZE];
    uint32_t count;
} Queue;

/* The lowest lane whose `ends` is above `index`; the values rise with the lane. */
static __device__ __forceinline__ uint32_t find_lane(uint32_t ends, uint32_t index)
{
    uint32_t lane = 0;
    for (uint32_t step = SG_WARP_SIZE / 2; step > 0; step /= 2) {
        lane += __shfl_sync(SG_WHOLE_WARP, ends, lane + step - 1) <= index ? step : 0;
    }
    return lane;
}

/* Queues the aligned pairs of the warp's doublets, from `first_doublet` on. They have very
 * different numbers of partners, so those are cut into pieces, which the lanes share evenly. */
static __device__ __forceinline__ void align_warp(SgGpuBatch batch, const Ntuplets *self,
                                                  const Connecting *work, Queue *queue,
                                                  uint32_t first_doublet, Partners own)
{
    enum { PIECE = 4 };
    const Step *steps = work->steps + sg_gpu_first(self->doublets.rows);
    const uint32_t n_pieces = (own.end - own.first + PIECE - 1) / PIECE;
    const uint32_t ends = sg_warp_scan(n_pieces);
    const uint32_t total = __shfl_sync(SG_WHOLE_WARP, ends, SG_WARP_SIZE - 1);
    const uint32_t origin = own.first - PIECE * (ends - n_pieces);
    for (uint32_t start = 0; start < total; start += SG_WARP_SIZE) {
        const uint32_t piece = start + threadIdx.x % SG_WARP_SIZE;
        const uint32_t owner = find_lane(ends, piece);
        const uint32_t first = __shfl_sync(SG_WHOLE_WARP, origin, owner) + PIECE * piece;
        const uint32_t end = __shfl_sync(SG_WHOLE_WARP, own.end, owner);
        const float alignment2 = __shfl_sync(SG_WHOLE_WARP, own.cuts.alignment2, owner);
        uint32_t aligned = 0;
        if (piece < total) {
            /* The last piece may read into the next hit's steps, or the padding. */
            const Step step = steps[first_doublet + owner];
            for (uint32_t k = 0; k < PIECE; k++) {
                aligned |= (uint32_t)steps_align(step, (steps + first)[k], alignment2) << k;
            }
            aligned &= (1u << sg_minu(end - first, PIECE)) - 1;
        }
        for (; aligned; aligned &= aligned - 1) {
            const uint2 pair = make_uint2(first_doublet + owner, first + __ffs(aligned) - 1);
            const uint32_t place = atomicAdd(&queue->count, 1u);
            if (place < QUEUE_SIZE) {
                queue->pairs[place] = pair;
            } else {
                connect_at_once(batch, self, work, pair);
            }
        }
    }
}

/* Under 2 % of the pairs align in r-z. They are queued, so that the circle test has full warps. */
static __global__ void __launch_bounds__(THREADS)
    connect(SgGpuBatch batch, const __grid_constant__ Ntuplets self,
            const __grid_constant__ Connecting work)
{
    enum { STRETCH = CONNECT_ROUNDS * THREADS };
    __shared__ Queue queue;
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t count = sg_gpu_count(self.doublets.rows), lane = threadIdx.x % SG_WARP_SIZE;
    const uint32_t *outer = self.doublets.outer + sg_gpu_first(self.doublets.rows);
    const Partners *partners_of = work.partners + sg_gpu_first(self.hits.rows);
    for (uint32_t start = blockIdx.x * STRETCH; start < count; start += gridDim.x * STRETCH) {
        if (threadIdx.x == 0) {
            queue.count = 0;
        }
        __syncthreads();
        for (uint32_t doublet = start + threadIdx.x;
             doublet - lane < sg_minu(start + STRETCH, count); doublet += THREADS) {
            const Partners none = {0, 0, {0, 0}};
            align_warp(batch, &self, &work, &queue, doublet - lane,
                       doublet < count ? partners_of[outer[doublet]] : none);
        }
        __syncthreads();
        empty_queue(batch, &self, work, queue.pairs, sg_minu(queue.count, QUEUE_SIZE));
        __syncthreads();
    }
}

#endif
