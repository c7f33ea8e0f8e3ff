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
#include "plugins/tracking/ntuplets/partners.cuh"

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
    const uint32_t first = sg_gpu_first(self->doublets.rows);
    Connection connection = {
        {pair.x - first, pair.y - first},
        {self->doublets.inner[pair.x], self->doublets.outer[pair.x], self->doublets.outer[pair.y]},
        (uint16_t)sg_gpu_event()};
    uint32_t *is_linked = scratch->is_linked + first_word(self, sg_gpu_event()), marked[2] = {0};
    for (int k = 0; k < 2 && own_lane() < count; k++) {
        marked[k] =
            atomicOr(&is_linked[connection.doublets[k] / 32], 1u << connection.doublets[k] % 32);
    }
    const uint32_t start = warp_claim(batch, scratch->connection_rows, count);
    for (int k = 0; k < 2; k++) {
        connection.makes_node[k] = !(marked[k] >> connection.doublets[k] % 32 & 1);
    }
    if (start != SG_NONE && own_lane() < count) {
        scratch->connections[start + own_lane()] = connection;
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
    const ConnectionCuts cuts = tighter_of(
        self->cuts[cuts_index(self, scratch->layers[inner], scratch->layers[middle], AS_FIRST)],
        self->cuts[cuts_index(self, scratch->layers[middle], scratch->layers[outer], AS_SECOND)]);
    const bool connects = hits_connect(scratch->points[inner], scratch->points[middle],
                                       scratch->points[outer], cuts, self->curvature2_max);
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

/* A bit for each of the first `count` ranges that overlaps, up to 16 of them. `most` is the largest
 * count in the warp. */
static __device__ __forceinline__ uint32_t ranges_overlap(const uint4 *ranges, uint32_t count,
                                                          uint32_t most, uint32_t probe)
{
    uint4 fours[4] = {};
    for (uint32_t k = 0; k < 4; k++) {
        if (4 * k < count) {
            fours[k] = ranges[k];
        }
    }
    uint32_t excess = add_excess(add_excess(0, fours[0], probe), fours[1], probe);
    excess =
        most > 8 ? add_excess(add_excess(excess, fours[2], probe), fours[3], probe) : excess >> 8;
    return ~(excess | excess >> 16) & ((1u << sg_minu(count, 16)) - 1);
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
        const uint4 *ranges = (const uint4 *)&scratch->ranges[first];
        uint32_t mask = ranges_overlap(ranges, count, most, probe);
        if (most > 16) {
            mask |= ranges_overlap(ranges + 4, count - sg_minu(count, 16), most - 16, probe) << 16;
        }
        mask &= wanted;
        for (; __any_sync(SG_WHOLE_WARP, mask); mask &= mask - 1) {
            if (queue_add(candidates, mask, make_uint2(own.x, first + __ffs(mask) - 1))) {
                test_candidates(batch, self, scratch, candidates, passed);
            }
        }
        first += 32;
        count -= sg_minu(count, 32);
        wanted = UINT32_MAX;
    }
}

static __global__ void AT_ONCE(THREADS, 8)
    connect(SgGpuBatch batch, const __grid_constant__ Ntuplets self,
            const __grid_constant__ Connecting scratch)
{
    /* A queue has up to a warp's pairs left, and gains one for each lane; the first gains four. */
    __shared__ uint2 rooms[THREADS / SG_WARP_SIZE][(5 + 2 + 2) * SG_WARP_SIZE];
    if (sg_gpu_stopped(batch)) {
        return;
    }
    uint2 *room = rooms[threadIdx.x / SG_WARP_SIZE];
    Queue promising = {room, 0}, candidates = {room + 5 * SG_WARP_SIZE, 0},
          passed = {room + 7 * SG_WARP_SIZE, 0};
    const uint32_t first = sg_gpu_first(self.doublets.rows),
                   count = sg_gpu_count(self.doublets.rows);
    const uint32_t first_hit = sg_gpu_first(self.hits.rows);
    const BlockFours fours = block_fours(first, count);
    for (uint32_t index = fours.first + threadIdx.x; index - own_lane() < fours.end;) {
        const Four four = four_at(index, first, count);
        uint32_t outer[4] = {0}, ranges[4] = {0};
        if (index < fours.end) {
            load_four(self.doublets.outer, four, 0, outer);
            load_four(scratch.ranges, four, 0, ranges);
        }
        if (index + THREADS < fours.end) {
            prefetch(&self.doublets.outer[four.first] + 4 * THREADS);
            prefetch(&scratch.ranges[four.first] + 4 * THREADS);
        }
        bool is_promising[4];
        for (int k = 0; k < 4; k++) {
            const uint32_t bins = scratch.partner_bins[first_hit + outer[k]];
            is_promising[k] = four.is_own[k] & ((bins & slope_bins(ranges[k])) != 0);
        }
        for (int k = 0; k < 4; k++) {
            queue_add(&promising, is_promising[k],
                      make_uint2(four.first + k, first_hit + outer[k]));
        }
        index += THREADS;
        while (promising.count >= (index - own_lane() < fours.end ? SG_WARP_SIZE : 1)) {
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
