/* Finds the connections between doublets on the GPU, as an unordered list. */
#ifndef PLUGINS_NTUPLETS_CONNECT_CUH
#define PLUGINS_NTUPLETS_CONNECT_CUH

#include "ntuplets.h"

#include <sagitta/gpu.cuh>

enum { THREADS = 256, CONNECT_ROUNDS = 4, QUEUE_SIZE = 2 * THREADS };

/* The doublets that begin on a hit. */
typedef struct __align__(16)
{
    uint32_t first, end;
    float alignment2;
    float tip_max; /* for a triplet that begins here */
}
Partners;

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
        const LayerCuts cuts = self.layers[layer_of(&self, hit)];
        const Partners none = {0, 0, cuts.alignment2, cuts.tip_max};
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
                         self->curvature2_max, work.partners[inner].tip_max);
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

/* Under 2 % of the pairs align in r-z. They are queued, so that the circle test has full warps. */
static __global__ void __launch_bounds__(THREADS)
    connect(SgGpuBatch batch, const __grid_constant__ Ntuplets self,
            const __grid_constant__ Connecting work)
{
    enum { STRETCH = CONNECT_ROUNDS * THREADS };
    __shared__ uint2 queue[QUEUE_SIZE];
    __shared__ uint32_t n_queued;
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.doublets.rows),
                   count = sg_gpu_count(self.doublets.rows);
    const Step *steps = work.steps + first;
    const Partners *partners_of = work.partners + sg_gpu_first(self.hits.rows);
    for (uint32_t start = blockIdx.x * STRETCH; start < count; start += gridDim.x * STRETCH) {
        if (threadIdx.x == 0) {
            n_queued = 0;
        }
        __syncthreads();
        for (uint32_t doublet = start + threadIdx.x; doublet < sg_minu(start + STRETCH, count);
             doublet += THREADS) {
            const Partners partners = partners_of[self.doublets.outer[first + doublet]];
            const Step own = steps[doublet];
            for (uint32_t base = partners.first; base < partners.end; base += 32) {
                const uint32_t n_partners = sg_minu(partners.end - base, 32);
                uint32_t aligned = 0;
#pragma unroll 4
                for (uint32_t k = 0; k < n_partners; k++) {
                    aligned |= (uint32_t)steps_align(own, steps[base + k], partners.alignment2)
                               << k;
                }
                for (; aligned; aligned &= aligned - 1) {
                    const uint2 pair = make_uint2(doublet, base + __ffs(aligned) - 1);
                    const uint32_t place = atomicAdd(&n_queued, 1u);
                    if (place < QUEUE_SIZE) {
                        queue[place] = pair;
                    } else {
                        connect_at_once(batch, &self, &work, pair);
                    }
                }
            }
        }
        __syncthreads();
        empty_queue(batch, &self, work, queue, sg_minu(n_queued, QUEUE_SIZE));
        __syncthreads();
    }
}

#endif
