/* Stands in for CUDA's host interface: memory is the host's, and all work is done at once. */
#ifndef TESTS_EMULATOR_CUDA_RUNTIME_API_H
#define TESTS_EMULATOR_CUDA_RUNTIME_API_H

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CUDART_VERSION 0

typedef enum {
    cudaSuccess,
    cudaErrorMemoryAllocation,
    cudaErrorInvalidConfiguration,
    cudaErrorInsufficientDriver,
    cudaErrorNoDevice,
    cudaErrorLaunchFailure,
} cudaError_t;
enum { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaStreamNonBlocking };
typedef char *cudaStream_t;
typedef struct timespec *cudaEvent_t;
struct cudaDeviceProp {
    char name[256];
};

/* One GPU for the process: the dynamic linker joins the library's copy and the plugins'. */
#define EMULATED_GPU_BYTES ((size_t)8 << 30)
typedef struct {
    size_t bytes_used;
    int has_faulted; /* which, as in CUDA, fails every later call */
} EmulatedGpu;
/* NOLINTNEXTLINE(misc-definitions-in-headers): it is weak */
__attribute__((weak, visibility("default"))) EmulatedGpu sg_emulated_gpu;

static inline cudaError_t emulated_fault(void)
{
    return __atomic_load_n(&sg_emulated_gpu.has_faulted, __ATOMIC_RELAXED) ? cudaErrorLaunchFailure
                                                                           : cudaSuccess;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

static inline const char *cudaGetErrorString(cudaError_t error)
{
    return error == cudaErrorInvalidConfiguration ? "invalid configuration argument"
           : error == cudaErrorLaunchFailure      ? "unspecified launch failure"
                                                  : "out of memory";
}

static inline cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    static const char name[] = "emulator on the CPU";
    memcpy(properties->name, name, sizeof name);
    return cudaSuccess;
}

/* As many as CUDA_VISIBLE_DEVICES lists, or one. */
static inline cudaError_t cudaGetDeviceCount(int *count)
{
    *count = 1;
    for (const char *list = getenv("CUDA_VISIBLE_DEVICES"); list && *list; list++) {
        *count += *list == ',';
    }
    return cudaSuccess;
}

static inline cudaError_t cudaMallocHost(void **memory, size_t size)
{
    if (emulated_fault()) {
        return emulated_fault();
    }
    return posix_memalign(memory, 256, size) ? cudaErrorMemoryAllocation : cudaSuccess;
}

static inline cudaError_t cudaFree(void *memory)
{
    __atomic_sub_fetch(&sg_emulated_gpu.bytes_used, malloc_usable_size(memory), __ATOMIC_RELAXED);
    free(memory);
    return emulated_fault();
}

static inline cudaError_t cudaMalloc(void **memory, size_t size)
{
    const cudaError_t error =
        size > EMULATED_GPU_BYTES ? cudaErrorMemoryAllocation : cudaMallocHost(memory, size);
    if (!error && __atomic_add_fetch(&sg_emulated_gpu.bytes_used, malloc_usable_size(*memory),
                                     __ATOMIC_RELAXED) > EMULATED_GPU_BYTES) {
        (void)cudaFree(*memory);
        return cudaErrorMemoryAllocation;
    }
    return error;
}

static inline cudaError_t cudaMemGetInfo(size_t *unused, size_t *total)
{
    *total = EMULATED_GPU_BYTES;
    *unused = *total - __atomic_load_n(&sg_emulated_gpu.bytes_used, __ATOMIC_RELAXED);
    return emulated_fault();
}

static inline cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t from,
                                               cudaEvent_t to)
{
    *milliseconds =
        1e3f * (float)(to->tv_sec - from->tv_sec) + 1e-6f * (float)(to->tv_nsec - from->tv_nsec);
    return cudaSuccess;
}

#pragma GCC diagnostic pop

#define EMULATED(action) ((void)(action), emulated_fault())
#define cudaDriverGetVersion(version) EMULATED(*(version) = 0)
#define cudaSetDevice(device) EMULATED(device)
#define cudaFreeHost(memory) EMULATED(free(memory))
#define cudaStreamCreateWithFlags(stream, flags) EMULATED(*(stream) = (char *)malloc(1))
#define cudaStreamDestroy cudaFreeHost
#define cudaStreamSynchronize(stream) EMULATED(stream)
#define cudaEventCreate(event) EMULATED(*(event) = (cudaEvent_t)calloc(1, sizeof(struct timespec)))
#define cudaEventDestroy cudaFreeHost
#define cudaEventRecord(event, stream) EMULATED(clock_gettime(CLOCK_MONOTONIC, event))
#define cudaMemcpyAsync(to, from, size, kind, stream) EMULATED(memcpy(to, from, size))
#define cudaMemsetAsync(memory, byte, size, stream)                                                \
    EMULATED(((void)(stream), memset(memory, byte, size)))

#endif
