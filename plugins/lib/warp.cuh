/* Steps that a whole warp takes together. */
#ifndef PLUGINS_LIB_WARP_CUH
#define PLUGINS_LIB_WARP_CUH

#include <sagitta/gpu.cuh>

static __device__ __forceinline__ uint32_t own_lane(void)
{
    return threadIdx.x % SG_WARP_SIZE;
}

/* How many of the lanes in a ballot are lower than this one. */
static __device__ __forceinline__ uint32_t lanes_before(uint32_t ballot)
{
    return __popc(ballot & ((1u << own_lane()) - 1));
}

static __device__ __forceinline__ uint32_t warp_sum(uint32_t value)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    return __reduce_add_sync(SG_WHOLE_WARP, value);
#else
    for (int half = SG_WARP_SIZE / 2; half > 0; half /= 2) {
        value += __shfl_xor_sync(SG_WHOLE_WARP, value, half);
    }
    return value;
#endif
}

#endif
