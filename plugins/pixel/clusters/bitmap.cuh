/* A block's bitmap that can tell how many bits are set before any one. Setting a bit for each item,
 * and asking that, sorts the items without comparing them. */
#ifndef PLUGINS_PIXEL_CLUSTERS_BITMAP_CUH
#define PLUGINS_PIXEL_CLUSTERS_BITMAP_CUH

#include "plugins/lib/warp.cuh"

#define TILE_WARPS 8u
#define TILE_THREADS (TILE_WARPS * SG_WARP_SIZE)

#define FOR_TILE(index, count)                                                                     \
    _Pragma("unroll 1") for (uint32_t index = threadIdx.x; index < (count); index += TILE_THREADS)

/* Both arrays are aligned for loads of four words, and have room for a multiple of four. */
typedef struct {
    uint32_t *bits;
    uint32_t *before; /* by word: the bits set in earlier words */
} Bitmap;

/* The sum over the lower warps of the value in their last lane, and in `total` over all. The block
 * must synchronise between two calls. */
static __device__ __forceinline__ uint32_t scan_warps(uint32_t value, uint32_t *total)
{
    __shared__ uint32_t values[TILE_WARPS];
    const uint32_t warp = threadIdx.x / SG_WARP_SIZE;
    if (own_lane() == SG_WARP_SIZE - 1) {
        values[warp] = value;
    }
    __syncthreads();
    const uint32_t own = own_lane() < TILE_WARPS ? values[own_lane()] : 0;
    *total = warp_sum(own);
    return warp_sum(own_lane() < warp ? own : 0);
}

/* As sg_block_scan() in a third of the instructions, for sums that cannot overflow. */
static __device__ __forceinline__ uint32_t tile_scan(uint32_t value, uint32_t *total)
{
    uint32_t in_warp;
    const uint32_t before = warp_sum_before(value, &in_warp);
    return scan_warps(in_warp, total) + before;
}

/* Synchronises the block before and after. */
static __device__ __forceinline__ void clear_words(uint32_t *words, uint32_t count)
{
    __syncthreads();
    FOR_TILE (four, (count + 3) / 4) {
        ((uint4 *)words)[four] = make_uint4(0, 0, 0, 0);
    }
    __syncthreads();
}

static __device__ __forceinline__ void bitmap_set(Bitmap map, uint32_t bit)
{
    atomicOr(&map.bits[bit / 32], 1u << bit % 32);
}

/* Fills `before`, and returns the number of bits set. Synchronises the block before and after. */
static __device__ __forceinline__ uint32_t bitmap_count(Bitmap map, uint32_t n_words)
{
    /* An odd share keeps the threads on different banks of shared memory. */
    const uint32_t n_fours = (n_words + 3) / 4;
    const uint32_t share = (n_fours + TILE_THREADS - 1) / TILE_THREADS | 1;
    const uint32_t first = threadIdx.x * share, end = min(first + share, n_fours);
    __syncthreads();
    uint32_t count = 0, total;
#pragma unroll 1
    for (uint32_t four = first; four < end; four++) {
        const uint4 bits = ((const uint4 *)map.bits)[four];
        count += __popc(bits.x) + __popc(bits.y) + __popc(bits.z) + __popc(bits.w);
    }
    count = tile_scan(count, &total);
#pragma unroll 1
    for (uint32_t four = first; four < end; four++) {
        const uint4 bits = ((const uint4 *)map.bits)[four];
        const uint32_t y = count + __popc(bits.x), z = y + __popc(bits.y), w = z + __popc(bits.z);
        ((uint4 *)map.before)[four] = make_uint4(count, y, z, w);
        count = w + __popc(bits.w);
    }
    __syncthreads();
    return total;
}

/* The number of bits set before this one. */
static __device__ __forceinline__ uint32_t bitmap_rank(Bitmap map, uint32_t bit)
{
    return map.before[bit / 32] + __popc(map.bits[bit / 32] & ~(UINT32_MAX << bit % 32));
}

#endif
