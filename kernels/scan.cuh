/* Prefix sums over a block whose size is any multiple of 32.
 *
 * Sums saturate at UINT32_MAX instead of wrapping, so a huge count is seen as an overflow. CUB is
 * not used since its block scans fix the size of the block when they are compiled. */
#ifndef SAGITTA_KERNELS_SCAN_CUH
#define SAGITTA_KERNELS_SCAN_CUH

#include <stdint.h>

#define SG_WARP_SIZE 32u
#define SG_WHOLE_WARP 0xffffffffu

static inline __device__ uint32_t sg_add_saturating(uint32_t a, uint32_t b)
{
    return a + min(b, ~a);
}

/* The sum over this lane and the lower ones. Called by the whole warp. */
static inline __device__ uint32_t sg_warp_scan(uint32_t value)
{
    for (uint32_t step = 1; step < SG_WARP_SIZE; step *= 2) {
        const uint32_t lower = __shfl_up_sync(SG_WHOLE_WARP, value, step);
        if (threadIdx.x % SG_WARP_SIZE >= step) {
            value = sg_add_saturating(value, lower);
        }
    }
    return value;
}

/* The sum over the lower threads, and in `total` over all. Called by the whole block. */
static inline __device__ uint32_t sg_block_scan(uint32_t value, uint32_t *total)
{
    __shared__ uint32_t warp_sums[SG_WARP_SIZE];
    const uint32_t lane = threadIdx.x % SG_WARP_SIZE;
    const uint32_t warp = threadIdx.x / SG_WARP_SIZE;
    const uint32_t within_warp = sg_warp_scan(value);
    if (lane == SG_WARP_SIZE - 1) {
        warp_sums[warp] = within_warp;
    }
    __syncthreads();
    const uint32_t own_sum = lane < blockDim.x / SG_WARP_SIZE ? warp_sums[lane] : 0;
    __syncthreads();
    const uint32_t over_warps = sg_warp_scan(own_sum);
    *total = __shfl_sync(SG_WHOLE_WARP, over_warps, SG_WARP_SIZE - 1);
    return __shfl_sync(SG_WHOLE_WARP, over_warps - own_sum, warp) + (within_warp - value);
}

/* Replaces each value by the sum of those before it, and returns the total. Called by the whole
 * block, which need not synchronise before or after. If the total saturates, the values are wrong.
 */
static inline __device__ uint32_t sg_block_scan_array(uint32_t *values, uint32_t count)
{
    enum { PER_THREAD = 4 };
    uint32_t total = 0;
    __syncthreads();
    for (uint32_t start = 0; start < count; start += PER_THREAD * blockDim.x) {
        const uint32_t first = start + PER_THREAD * threadIdx.x;
        uint32_t before[PER_THREAD];
        uint32_t sum = 0;
        for (uint32_t k = 0; k < PER_THREAD; k++) {
            before[k] = sum;
            sum = sg_add_saturating(sum, first + k < count ? values[first + k] : 0);
        }
        uint32_t round_total;
        const uint32_t base = total + sg_block_scan(sum, &round_total);
        for (uint32_t k = 0; k < PER_THREAD && first + k < count; k++) {
            values[first + k] = base + before[k];
        }
        total = sg_add_saturating(total, round_total);
    }
    __syncthreads();
    return total;
}

#endif
