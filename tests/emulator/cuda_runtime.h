/* Stands in for the CUDA language, so that a C++ compiler can build kernels for fibers.h. */
#ifndef TESTS_EMULATOR_CUDA_RUNTIME_H
#define TESTS_EMULATOR_CUDA_RUNTIME_H

#include "cuda_runtime_api.h"
#include "fibers.h"

#include <math.h>

#define SG_CUDA
#define SG_END_THREAD_() emulator_end_thread()

#define __global__ __attribute__((unused))
#define __device__
#define __host__
#define __forceinline__ inline
#define __noinline__
#define __grid_constant__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static __thread

#define threadIdx (emulated_place.thread)
#define blockIdx (emulated_place.block)
#define blockDim (emulated_place.block_size)
#define gridDim (emulated_place.grid_size)

/* clang-format off */
struct dim3 : EmulatedIndex {
    dim3(unsigned along_x = 1, unsigned along_y = 1) : EmulatedIndex{along_x, along_y, 1} {}
};

#define EMULATED_VECTORS(name, T)                                                                  \
    struct __align__(8) name##2 { T x, y; };                                                       \
    struct __align__(16) name##4 { T x, y, z, w; };                                                \
    static inline name##2 make_##name##2(T x, T y) { return {x, y}; }                              \
    static inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
EMULATED_VECTORS(float, float)
EMULATED_VECTORS(int, int)
EMULATED_VECTORS(uint, unsigned)

static __thread cudaError_t emulated_last_error;

static inline cudaError_t cudaGetLastError(void)
{
    const cudaError_t error = emulated_last_error;
    emulated_last_error = cudaSuccess;
    return error;
}

template <class Body> static void emulated_launch(dim3 grid, unsigned threads, Body body)
{
    if (emulated_fault()) {
        emulated_last_error = emulated_fault();
        return;
    }
    const EmulatedLaunch launch = emulator_launch(grid, threads, [](void *self) { (*(Body *)self)(); }, &body);
    if (launch == EMULATED_TRAP) {
        /* As in CUDA, a launch returns too early to know of its own fault, unless told to wait. */
        __atomic_store_n(&sg_emulated_gpu.has_faulted, 1, __ATOMIC_RELAXED);
        emulated_last_error = getenv("CUDA_LAUNCH_BLOCKING") ? emulated_fault() : emulated_last_error;
    } else if (launch != EMULATED_DONE) {
        emulated_last_error = launch == EMULATED_BAD_SIZES ? cudaErrorInvalidConfiguration : cudaErrorMemoryAllocation;
    }
}

template <class Body> static void emulated_enqueue_launch(cudaStream_t stream, dim3 grid, unsigned threads, Body body)
{
    struct Launch : EmulatedWork { dim3 grid; unsigned threads; Body body; };
    const auto run = [](EmulatedWork *work) { Launch *self = (Launch *)work; emulated_launch(self->grid, self->threads, self->body); };
    Launch launch = {{run, NULL, NULL, 0, 0}, grid, threads, body};
    emulated_enqueue(stream, &launch, sizeof launch);
}

/* The arguments are evaluated once, as for a real launch. */
#define SG_LAUNCH(kernel, grid, threads, call, ...)                                                \
    [&](auto... arguments) {                                                                       \
        emulated_enqueue_launch((cudaStream_t)(call)->stream, grid, threads, [=] { kernel(arguments...); }); \
    }((call)->gpu, __VA_ARGS__)

/* With EMULATED_GPU_IS_FOREIGN set, it is a GPU that nothing was compiled for. */
struct cudaFuncAttributes {};
#define cudaFuncGetAttributes(attributes, kernel)                                                  \
    ((void)(attributes), getenv("EMULATED_GPU_IS_FOREIGN") ? cudaErrorNoKernelImageForDevice : emulated_fault())

template <class A, class B> static inline auto min(A a, B b) { using T = decltype(a + b); return (T)a < (T)b ? (T)a : (T)b; }
template <class A, class B> static inline auto max(A a, B b) { using T = decltype(a + b); return (T)a > (T)b ? (T)a : (T)b; }
template <class T> static inline T __ldg(const T *at) { return *at; }
static inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
static inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
static inline int __ffs(int bits) { return __builtin_ffs(bits); }
static inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
static inline int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }
static inline void __trap(void) { emulator_trap(); }
static inline void __threadfence(void) {}
static inline void __threadfence_block(void) {}

/* Fibers never switch inside these, and streams share no memory. */
#define EMULATED_ATOMIC(name, update)                                                              \
    template <class T, class V> static inline T name(T *at, V given)                               \
    { const T old = *at, value = (T)given; *at = (update); return old; }
EMULATED_ATOMIC(atomicAdd, old + value)
EMULATED_ATOMIC(atomicSub, old - value)
EMULATED_ATOMIC(atomicOr, old | value)
EMULATED_ATOMIC(atomicAnd, old & value)
EMULATED_ATOMIC(atomicMin, min(old, value))
EMULATED_ATOMIC(atomicMax, max(old, value))
EMULATED_ATOMIC(atomicExch, value)
template <class T, class U, class V> static inline T atomicCAS(T *at, U expected, V value)
{ const T old = *at; *at = old == (T)expected ? (T)value : old; return old; }

static inline void __syncthreads(void) { emulator_block_barrier(false); }
static inline int __syncthreads_count(int vote) { return (int)emulator_block_barrier(vote); }
static inline int __syncthreads_or(int vote) { return emulator_block_barrier(vote) != 0; }
static inline int __syncthreads_and(int vote) { return emulator_block_barrier(!vote) == 0; }
static inline void __syncwarp(unsigned mask = ~0u) { emulator_warp_exchange(mask, 0); }
/* clang-format on */

template <class T> static inline T __shfl_sync(unsigned mask, T value, int from, int width = 32)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    const unsigned lane = (threadIdx.x % 32 & ~(width - 1)) | (from & (width - 1));
    memcpy(&value, &emulator_warp_exchange(mask, bits)[lane], sizeof value);
    return value;
}

template <class T> static inline T __shfl_up_sync(unsigned mask, T value, int step, int width = 32)
{
    const int lane = (int)threadIdx.x % width;
    return __shfl_sync(mask, value, lane >= step ? lane - step : lane, width);
}

template <class T>
static inline T __shfl_down_sync(unsigned mask, T value, int step, int width = 32)
{
    const int lane = (int)threadIdx.x % width;
    return __shfl_sync(mask, value, lane + step < width ? lane + step : lane, width);
}

template <class T> static inline T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32)
{
    return __shfl_sync(mask, value, (int)threadIdx.x ^ bits, width);
}

/* The lanes of `mask` that gave `wanted`. */
static inline unsigned emulated_lanes_with(unsigned mask, uint64_t own, uint64_t wanted)
{
    const uint64_t *values = emulator_warp_exchange(mask, own);
    unsigned lanes = 0;
    for (unsigned lane = 0; lane < 32; lane++) {
        lanes |= (unsigned)(values[lane] == wanted) << lane;
    }
    return lanes & mask;
}

/* clang-format off */
static inline unsigned __ballot_sync(unsigned mask, int vote) { return emulated_lanes_with(mask, vote != 0, 1); }
static inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
static inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
static inline unsigned __match_any_sync(unsigned mask, uint64_t value) { return emulated_lanes_with(mask, value, value); }
/* clang-format on */

#endif
