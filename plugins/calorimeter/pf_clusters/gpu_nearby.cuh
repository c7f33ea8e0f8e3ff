/* Lists the pairs of cluster and hit that may ever matter: about a fifth of them in a usual large
 * topo. Each pair is listed twice, for the thread that sums the claims on the hit, and for the one
 * that sums that part of the cluster's energy. The lists of a warp's threads are interleaved, two
 * entries at a time. */
#ifndef PLUGINS_CALORIMETER_PF_CLUSTERS_GPU_NEARBY_CUH
#define PLUGINS_CALORIMETER_PF_CLUSTERS_GPU_NEARBY_CUH

#include "plugins/calorimeter/pf_clusters/gpu_topo.cuh"

/* Lists take what the topo's arrays leave of the block's shared memory, and then global memory.
 * Lines are numbered through both. */
typedef struct {
    Line *shared;
    uint32_t n_shared;
    Line *global;
    SgRows global_rows;
} Memory;

/* Where a thread's list has its first two entries. */
static __device__ __forceinline__ uint32_t *list_start(const Topo *topo, const Memory *memory,
                                                       Nearby list)
{
    Line *line = list.first_line < memory->n_shared
                     ? memory->shared + list.first_line
                     : memory->global + (list.first_line - memory->n_shared);
    return (uint32_t *)line + own_lane() * (topo->is_wide ? 2 : 1);
}

/* Without `start` it only counts. An odd last entry also stands in for the next. */
typedef struct {
    uint32_t *start;
    uint32_t count;
} Writer;

static __device__ __forceinline__ void add_entry(const Topo *topo, Writer *writer, uint32_t entry,
                                                 bool is_wanted)
{
    if (writer->start && is_wanted && topo->is_wide) {
        uint32_t *two = writer->start + (size_t)(writer->count / 2) * 2 * SG_WARP_SIZE;
        two[writer->count % 2] = two[1] = entry;
    } else if (writer->start && is_wanted) {
        uint16_t *two = (uint16_t *)(writer->start + writer->count / 2 * SG_WARP_SIZE);
        two[writer->count % 2] = two[1] = (uint16_t)entry;
    }
    writer->count += is_wanted;
}

/* Goes through a list two entries at a time, with the next two already on their way. */
typedef struct {
    const uint32_t *at;
    uint2 next;
    int32_t left; /* below 0 if the second entry of the latest two is only a copy */
} Reader;

static __device__ __forceinline__ void read_ahead(const Topo *topo, Reader *reader)
{
    reader->next = topo->is_wide ? *(const uint2 *)reader->at : make_uint2(*reader->at, 0);
    reader->at += topo->is_wide ? 2 * SG_WARP_SIZE : SG_WARP_SIZE;
}

static __device__ __forceinline__ Reader start_reading(const Topo *topo, const Memory *memory,
                                                       Nearby list)
{
    Reader reader = {list_start(topo, memory, list), {0, 0}, (int32_t)list.count};
    read_ahead(topo, &reader);
    return reader;
}

static __device__ __forceinline__ uint2 read_two(const Topo *topo, Reader *reader)
{
    const uint2 words = reader->next;
    reader->left -= 2;
    if (reader->left > 0) {
        read_ahead(topo, reader);
    }
    return topo->is_wide ? words : make_uint2(words.x & 0xffff, words.x >> 16);
}

/* Called by a whole warp, as are the next two. Returns the number of entries. */
static __device__ __forceinline__ uint32_t list_clusters(const Topo *topo, uint32_t other,
                                                         uint32_t *start)
{
    SgPfHit hit = topo->hits[min(other, topo->span.n_others - 1)];
    hit.reach = other < topo->span.n_others ? hit.reach : -INFINITY;
    Writer writer = {start, 0};
    FOR_PASSING (k, topo, topo->span.n_seeds, may_reach_tile(topo, k, other / SG_WARP_SIZE)) {
        add_entry(topo, &writer, k, sg_pf_may_reach(topo->bounds[k], hit));
    }
    return writer.count;
}

/* `index` counts the parts of all clusters. Those of one cluster test as many tiles at once. */
static __device__ __forceinline__ uint32_t list_hits(const Topo *topo, uint32_t index,
                                                     uint32_t *start)
{
    const uint32_t k = min(index / PF_PARTS, topo->span.n_seeds - 1), part = index % PF_PARTS;
    const uint32_t n_tiles = tile_count(topo->span),
                   n_others = k == index / PF_PARTS ? topo->span.n_others : 0;
    const SgPfBounds bounds = topo->bounds[k];
    Writer writer = {start, 0};
    for (uint32_t other = part; !topo->is_wide && other < n_others; other += PF_PARTS) {
        add_entry(topo, &writer, other, sg_pf_may_reach(bounds, topo->hits[other]));
    }
    for (uint32_t first = 0; topo->is_wide && first < n_tiles; first += PF_PARTS) {
        const bool is_near = first + part < n_tiles && may_reach_tile(topo, k, first + part);
        uint32_t tiles =
            __ballot_sync(SG_WHOLE_WARP, is_near) >> (own_lane() - part) & ((1u << PF_PARTS) - 1);
        for (; tiles; tiles &= tiles - 1) {
            for (uint32_t step = 0; step < SG_WARP_SIZE; step += PF_PARTS) {
                const uint32_t other = (first + __ffs((int)tiles) - 1) * SG_WARP_SIZE + step + part;
                add_entry(
                    topo, &writer, other,
                    (other < n_others) &
                        sg_pf_may_reach(bounds, topo->hits[min(other, topo->span.n_others - 1)]));
            }
        }
    }
    return writer.count;
}

/* Finds room for the warp's lists. The first line is SG_NONE on overflow. */
static __device__ __forceinline__ Nearby place_list(SgGpuBatch batch, const Topo *topo,
                                                    const Memory *memory, uint32_t *n_lines_taken,
                                                    uint32_t count)
{
    const uint32_t n_lines = (max(warp_max(count), 1u) + 1) / 2 * (topo->is_wide ? 2 : 1);
    uint32_t first = 0;
    if (own_lane() == 0 && (topo->is_wide || (first = atomicAdd(n_lines_taken, n_lines)) + n_lines >
                                                 memory->n_shared)) {
        first =
            sg_add_saturating(sg_gpu_claim(batch, memory->global_rows, n_lines), memory->n_shared);
    }
    const Nearby list = {__shfl_sync(SG_WHOLE_WARP, first, 0), count};
    return list;
}

/* Called by the whole block. Returns false on overflow. */
static __device__ __forceinline__ bool list_nearby(SgGpuBatch batch, const Topo *topo,
                                                   const Memory *memory)
{
    __shared__ uint32_t n_lines_taken;
    if (threadIdx.x == 0) {
        n_lines_taken = lines_for(topo->span);
    }
    __syncthreads();
    bool has_room = true;
    FOR_WHOLE_WARPS (other, topo->span.n_others) {
        const Nearby list =
            place_list(batch, topo, memory, &n_lines_taken, list_clusters(topo, other, NULL));
        if ((has_room &= list.first_line != SG_NONE)) {
            list_clusters(topo, other, list_start(topo, memory, list));
        }
        if (other < topo->span.n_others) {
            topo->clusters_near[other] = list;
        }
    }
    FOR_WHOLE_WARPS (index, topo->span.n_seeds * PF_PARTS) {
        const Nearby list =
            place_list(batch, topo, memory, &n_lines_taken, list_hits(topo, index, NULL));
        if ((has_room &= list.first_line != SG_NONE)) {
            list_hits(topo, index, list_start(topo, memory, list));
        }
        if (index < topo->span.n_seeds * PF_PARTS) {
            topo->hits_near[index] = list;
        }
    }
    return __syncthreads_and(has_room);
}

#endif
