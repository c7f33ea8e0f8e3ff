/* Finds the connections between doublets on the GPU, as an unordered list.
 *
 * A doublet's partners are the doublets that begin where it ends. Few of them connect with it, so
 * there are four steps. Between them the warp queues what is left, until all lanes have work again.
 *
 * 1. Look whether any partner has a slope in the doublet's bins.
 * 2. Compare its range of slopes with those of all its partners.
 * 3. Apply the cuts to the pairs that overlap.
 * 4. Store the pairs that pass. */
#ifndef PLUGINS_TRACKING_NTUPLETS_CONNECT_CUH
#define PLUGINS_TRACKING_NTUPLETS_CONNECT_CUH

#include "plugins/lib/warp.cuh"
#include "plugins/tracking/ntuplets/ntuplets.h"

enum { THREADS = 256, CONNECT_THREADS = 128 };

typedef struct {
    uint32_t event, from, to;
} Connection;

typedef struct {
    /* By hit. */
    SpacePoint *points;
    DoubletEnd *ends;
    Partners *partners;     /* counted through the batch */
    uint32_t *partner_bins; /* the slope_bins() of all those */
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
                                     Connecting scratch)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.hits.rows);
    SG_GPU_FOR_ROWS (row, sg_gpu_count(self.hits.rows)) {
        const uint32_t hit = first + row, layer = layer_of(&self, hit);
        const SpacePoint point = point_of(&self, hit);
        const Partners none = {0, 0};
        scratch.points[hit] = point;
        scratch.ends[hit] = doublet_end(&self, point, layer);
        scratch.partners[hit] = none;
        scratch.partner_bins[hit] = 0;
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

static __device__ __forceinline__ uint32_t count_fours(uint32_t first, uint32_t count)
{
    return count > 0 ? (first + count + 3) / 4 - first / 4 : 0;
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

static __global__ void __launch_bounds__(THREADS)
    describe_doublets(SgGpuBatch batch, const __grid_constant__ Ntuplets self, Connecting scratch,
                      uint32_t scattered)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.doublets.rows),
                   count = sg_gpu_count(self.doublets.rows);
    const uint32_t first_hit = sg_gpu_first(self.hits.rows);
    SG_GPU_FOR_ROWS (index, count_fours(first, count)) {
        const Four four = four_at(index, first, count);
        uint32_t around[6], *inner = around + 1, outer[4]; /* with the hits before and after */
        load_four(self.doublets.inner, four, SG_NONE, inner);
        load_four(self.doublets.outer, four, 0, outer);
        inner[-1] = four.first > first ? self.doublets.inner[four.first - 1] : SG_NONE;
        inner[4] = four.first + 4 < first + count ? self.doublets.inner[four.first + 4] : SG_NONE;
        SlopeRange ranges[4];
        for (int k = 0; k < 4; k++) {
            ranges[k] = doublet_range(scratch.ends[first_hit + (four.is_own[k] ? inner[k] : 0)],
                                      scratch.ends[first_hit + outer[k]], self.usual_dr);
        }
        uint32_t earlier_ends = 0;
        uint32_t bins = 0;
        for (int k = 0; k < 4; k++) {
            const uint32_t hit = first_hit + inner[k];
            const bool begins_run = inner[k] != inner[k - 1], ends_run = inner[k] != inner[k + 1];
            bins = (begins_run ? 0 : bins) | slope_bins(ranges[k]);
            if (four.is_own[k] & begins_run) {
                scratch.partners[hit].first = four.first + k;
            }
            if (four.is_own[k] & ends_run) {
                earlier_ends |= atomicExch(&scratch.partners[hit].end, four.first + k + 1);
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
        if (earlier_ends != 0) {
            sg_gpu_fail(batch, scattered);
        }
    }
}

/* Pairs of rows, counted through the batch, that wait in shared memory for a full warp. */
typedef struct {
    uint2 *pairs;
    uint32_t count;
} Queue;

/* Adds the pairs of the lanes that have one, and returns whether all lanes can now take one. */
static __device__ __forceinline__ bool queue_add(Queue *queue, bool has_pair, uint2 pair)
{
    const uint32_t place = warp_append(&queue->count, has_pair);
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
    *pair = queue->pairs[queue->count + sg_minu(own_lane(), taken - 1)];
    __syncwarp();
    return taken;
}

/* Step 4. */
static __device__ __forceinline__ void store_connections(SgGpuBatch batch, const Ntuplets *self,
                                                         const Connecting *scratch, Queue *passed)
{
    uint2 pair;
    const uint32_t count = queue_take(passed, &pair);
    const uint32_t start = warp_claim(batch, scratch->connection_rows, count);
    if (start != SG_NONE && own_lane() < count) {
        const uint32_t first = sg_gpu_first(self->doublets.rows);
        const Connection connection = {sg_gpu_event(), pair.x - first, pair.y - first};
        uint32_t *is_linked = scratch->is_linked + first_word(self, sg_gpu_event());
        scratch->connections[start + own_lane()] = connection;
        atomicOr(&is_linked[connection.from / 32], 1u << connection.from % 32);
        atomicOr(&is_linked[connection.to / 32], 1u << connection.to % 32);
    }
}

/* Step 3. */
static __device__ __forceinline__ void test_candidates(SgGpuBatch batch, const Ntuplets *self,
                                                       const Connecting *scratch, Queue *candidates,
                                                       Queue *passed)
{
    uint2 pair;
    const uint32_t count = queue_take(candidates, &pair), first = sg_gpu_first(self->hits.rows);
    const uint32_t inner = first + self->doublets.inner[pair.x];
    const uint32_t middle = first + self->doublets.outer[pair.x];
    const uint32_t outer = first + self->doublets.outer[pair.y];
    const Cuts cuts = tighter_of(
        self->cuts[cuts_index(self, scratch->layers[inner], scratch->layers[middle], AS_FIRST)],
        self->cuts[cuts_index(self, scratch->layers[middle], scratch->layers[outer], AS_SECOND)]);
    const bool connects =
        hits_connect(scratch->points[inner], scratch->points[middle], scratch->points[outer],
                     cuts.alignment, self->curvature2_max, cuts.tip_max);
    if (queue_add(passed, connects & (own_lane() < count), pair)) {
        store_connections(batch, self, scratch, passed);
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
 * count in the warp. Up to 8 ranges past the last are read, which the padding allows. */
static __device__ __forceinline__ uint32_t ranges_overlap(const uint4 *ranges, uint32_t count,
                                                          uint32_t most, uint32_t probe)
{
    uint32_t missed = 0;
#pragma unroll
    for (uint32_t first = 0; first < 32; first += 16) {
        const uint4 *own = first < count ? ranges + first / 4 : ranges;
        uint32_t excess = add_excess(add_excess(0, own[0], probe), own[1], probe);
        if (most <= first + 8) {
            missed |= ((excess | excess >> 16) >> 8 & 0xff) << first;
            break;
        }
        if (first + 8 < count) {
            excess = add_excess(add_excess(excess, own[2], probe), own[3], probe);
        } else {
            excess >>= 8;
        }
        missed |= ((excess | excess >> 16) & 0xffff) << first;
        if (most <= first + 16) {
            break;
        }
    }
    return ~missed & (uint32_t)((UINT64_C(1) << sg_minu(count, 32)) - 1);
}

/* Step 2. Each pair of `promising` is a doublet and its outer hit. */
static __device__ __forceinline__ void compare_slopes(SgGpuBatch batch, const Ntuplets *self,
                                                      const Connecting *scratch, Queue *promising,
                                                      Queue *candidates, Queue *passed)
{
    uint2 own;
    const bool is_taken = own_lane() < queue_take(promising, &own);
    const Partners partners = scratch->partners[own.y];
    const uint32_t probe = range_probe(scratch->ranges[own.x]);
    /* Loads are aligned, so the first may begin with another hit's ranges. */
    uint32_t first = partners.first / 4 * 4, wanted = UINT32_MAX << partners.first % 4;
    uint32_t count = is_taken ? partners.end - first : 0;
    for (uint32_t most = warp_max(count); most > 0; most -= sg_minu(most, 32)) {
        uint32_t mask =
            wanted & ranges_overlap((const uint4 *)&scratch->ranges[first], count, most, probe);
        for (; __any_sync(SG_WHOLE_WARP, mask); mask &= mask - 1) {
            if (queue_add(candidates, mask, make_uint2(own.x, first + __ffs(mask) - 1))) {
                test_candidates(batch, self, scratch, candidates, passed);
            }
        }
        first += count > 32 ? 32 : 0;
        count -= sg_minu(count, 32);
        wanted = UINT32_MAX;
    }
}

static __global__ void __launch_bounds__(CONNECT_THREADS, 8)
    connect(SgGpuBatch batch, const __grid_constant__ Ntuplets self,
            const __grid_constant__ Connecting scratch)
{
    /* A queue has up to a warp's pairs left, and gains one for each lane; the first gains four. */
    __shared__ uint2 rooms[CONNECT_THREADS / SG_WARP_SIZE][(5 + 2 + 2) * SG_WARP_SIZE];
    if (sg_gpu_stopped(batch)) {
        return;
    }
    uint2 *room = rooms[threadIdx.x / SG_WARP_SIZE];
    Queue promising = {room, 0}, candidates = {room + 5 * SG_WARP_SIZE, 0},
          passed = {room + 7 * SG_WARP_SIZE, 0};
    const uint32_t first = sg_gpu_first(self.doublets.rows),
                   count = sg_gpu_count(self.doublets.rows);
    const uint32_t first_hit = sg_gpu_first(self.hits.rows), n_fours = count_fours(first, count);
    for (uint32_t start = warp_in_event() * SG_WARP_SIZE; start < n_fours;) {
        const Four four = four_at(start + own_lane(), first, count);
        uint32_t outer[4] = {0}, ranges[4] = {0};
        if (start + own_lane() < n_fours) {
            load_four(self.doublets.outer, four, 0, outer);
            load_four(scratch.ranges, four, 0, ranges);
        }
        bool is_promising[4];
        for (int k = 0; k < 4; k++) {
            is_promising[k] =
                four.is_own[k] &
                ((scratch.partner_bins[first_hit + outer[k]] & slope_bins(ranges[k])) != 0);
        }
        for (int k = 0; k < 4; k++) {
            queue_add(&promising, is_promising[k],
                      make_uint2(four.first + k, first_hit + outer[k]));
        }
        start += warps_of_event() * SG_WARP_SIZE;
        while (promising.count >= (start < n_fours ? SG_WARP_SIZE : 1)) {
            compare_slopes(batch, &self, &scratch, &promising, &candidates, &passed);
        }
    }
    if (candidates.count > 0) {
        test_candidates(batch, &self, &scratch, &candidates, &passed);
    }
    if (passed.count > 0) {
        store_connections(batch, &self, &scratch, &passed);
    }
}

#endif
