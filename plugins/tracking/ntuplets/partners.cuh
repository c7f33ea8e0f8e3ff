/* What the GPU works out for each hit and doublet before it looks for connections. */
#ifndef PLUGINS_TRACKING_NTUPLETS_PARTNERS_CUH
#define PLUGINS_TRACKING_NTUPLETS_PARTNERS_CUH

#include "plugins/lib/warp.cuh"
#include "plugins/tracking/ntuplets/ntuplets.h"

enum { THREADS = 128 };

/* A connection marks its two doublets in `is_linked`. The first to mark one also makes its node. */
typedef struct __attribute__((aligned(8))) {
    uint32_t doublets[2];
    uint32_t hits[3];
    uint16_t event;
    bool makes_node[2];
} Connection;

typedef struct {
    /* By hit. */
    SpacePoint *points;
    Partners *partners;     /* counted through the batch; set only if there are any */
    uint32_t *has_partners; /* a bit for each hit of the batch */
    uint32_t *partner_bins; /* the slope_bins() of all its partners */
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

static __global__ void AT_ONCE(THREADS, 16)
    describe_hits(SgGpuBatch batch, const __grid_constant__ Ntuplets self, Connecting scratch)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.hits.rows);
    SG_GPU_FOR_ROWS (row, sg_gpu_count(self.hits.rows)) {
        const uint32_t hit = first + row, layer = layer_of(&self, hit);
        const SpacePoint point = point_of(&self, hit);
        scratch.points[hit] = point;
        scratch.partner_bins[hit] = 0;
        if (hit % 32 == 0) {
            scratch.has_partners[hit / 32] = 0;
        }
        scratch.layers[hit] = (uint16_t)layer;
        scratch.first_on_hit[hit] = SG_NONE;
    }
    SG_GPU_FOR_ROWS (word, count_words(&self)) {
        scratch.is_linked[first_word(&self, sg_gpu_event()) + word] = 0;
    }
}

/* Four consecutive doublets, which a thread loads together. They are aligned within the batch, so
 * an event's first and last four may reach into other events. */
typedef struct {
    uint32_t first; /* row in the batch */
    bool is_own[4];
} Four;

/* The fours that a block takes. They are consecutive, so that its cache sees the same hits again.
 */
typedef struct {
    uint32_t first, end;
} BlockFours;

static __device__ __forceinline__ BlockFours block_fours(uint32_t first, uint32_t count)
{
    const uint32_t n_fours = count > 0 ? (first + count + 3) / 4 - first / 4 : 0;
    const uint32_t per_block = (n_fours / THREADS / gridDim.x + 1) * THREADS;
    const BlockFours own = {blockIdx.x * per_block, sg_minu((blockIdx.x + 1) * per_block, n_fours)};
    return own;
}

static __device__ __forceinline__ Four four_at(uint32_t index, uint32_t first, uint32_t count)
{
    Four four = {4 * (first / 4 + index)};
    for (uint32_t k = 0; k < 4; k++) {
        four.is_own[k] = four.first + k - first < count;
    }
    return four;
}

/* Those of other events get `otherwise`. */
static __device__ __forceinline__ void load_four(const uint32_t *column, Four four,
                                                 uint32_t otherwise, uint32_t values[4])
{
    const uint4 all = *(const uint4 *)&column[four.first];
    values[0] = four.is_own[0] ? all.x : otherwise;
    values[1] = four.is_own[1] ? all.y : otherwise;
    values[2] = four.is_own[2] ? all.z : otherwise;
    values[3] = four.is_own[3] ? all.w : otherwise;
}

static __device__ __forceinline__ DoubletEnd end_at(const Ntuplets *self, Connecting scratch,
                                                    uint32_t hit)
{
    return doublet_end(self, scratch.points[hit], scratch.layers[hit]);
}

static __global__ void AT_ONCE(THREADS, 12)
    describe_doublets(SgGpuBatch batch, const __grid_constant__ Ntuplets self, Connecting scratch,
                      uint32_t scattered)
{
    const uint32_t first = sg_gpu_first(self.doublets.rows),
                   count = sg_gpu_count(self.doublets.rows);
    const uint32_t first_hit = sg_gpu_first(self.hits.rows);
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const BlockFours fours = block_fours(first, count);
    for (uint32_t index = fours.first + threadIdx.x; index < fours.end; index += THREADS) {
        const Four four = four_at(index, first, count);
        uint32_t around[6], *inner = around + 1, outer[4]; /* with the hits before and after */
        load_four(self.doublets.inner, four, SG_NONE, inner);
        load_four(self.doublets.outer, four, 0, outer);
        inner[-1] = four.first > first ? self.doublets.inner[four.first - 1] : SG_NONE;
        inner[4] = four.first + 4 < first + count ? self.doublets.inner[four.first + 4] : SG_NONE;
        SlopeRange ranges[4];
        for (int k = 0; k < 4; k++) {
            ranges[k] =
                doublet_range(end_at(&self, scratch, first_hit + (four.is_own[k] ? inner[k] : 0)),
                              end_at(&self, scratch, first_hit + outer[k]), self.usual_dr);
        }
        uint32_t repeated = 0; /* not 0 if a hit begins a second run of doublets */
        uint32_t bins = 0;
        for (int k = 0; k < 4; k++) {
            const uint32_t hit = first_hit + inner[k];
            const bool begins_run = inner[k] != inner[k - 1], ends_run = inner[k] != inner[k + 1];
            bins = (begins_run ? 0 : bins) | slope_bins(ranges[k]);
            if (four.is_own[k] & begins_run) {
                scratch.partners[hit].first = four.first + k;
                repeated |=
                    atomicOr(&scratch.has_partners[hit / 32], 1u << hit % 32) & 1u << hit % 32;
            }
            if (four.is_own[k] & ends_run) {
                scratch.partners[hit].end = four.first + k + 1;
            }
            if (four.is_own[k] & (ends_run | (k == 3))) {
                atomicOr(&scratch.partner_bins[hit], bins);
            }
        }
        if (four.is_own[0] & four.is_own[3]) {
            *(uint4 *)&scratch.ranges[four.first] =
                make_uint4(ranges[0], ranges[1], ranges[2], ranges[3]);
        } else {
            for (int k = 0; k < 4; k++) {
                if (four.is_own[k]) {
                    scratch.ranges[four.first + k] = ranges[k];
                }
            }
        }
        if (repeated) {
            sg_gpu_fail(batch, scattered);
        }
    }
}

#endif
