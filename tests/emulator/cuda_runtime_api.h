/* Stands in for CUDA's host interface: memory is the host's, and all work is done at once. */
#ifndef TESTS_EMULATOR_CUDA_RUNTIME_API_H
#define TESTS_EMULATOR_CUDA_RUNTIME_API_H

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
} cudaError_t;
enum { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaStreamNonBlocking };
typedef char *cudaStream_t;
typedef struct timespec *cudaEvent_t;
struct cudaDeviceProp {
    char name[256];
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

static inline const char *cudaGetErrorString(cudaError_t error)
{
    return error == cudaErrorInvalidConfiguration ? "invalid configuration" : "out of memory";
}

static inline cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    static const char name[] = "emulator on the CPU";
    memcpy(properties->name, name, sizeof name);
    return cudaSuccess;
}

static inline cudaError_t cudaMalloc(void **memory, size_t size)
{
    return posix_memalign(memory, 256, size) ? cudaErrorMemoryAllocation : cudaSuccess;
}

static inline cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t from,
                                               cudaEvent_t to)
{
    *milliseconds =
        1e3f * (float)(to->tv_sec - from->tv_sec) + 1e-6f * (float)(to->tv_nsec - from->tv_nsec);
    return cudaSuccess;
}

#pragma GCC diagnostic pop

#define EMULATED(action) ((void)(action), cudaSuccess)
#define cudaGetDeviceCount(count) EMULATED(*(count) = 1)
#define cudaDriverGetVersion(version) EMULATED(*(version) = 0)
#define cudaSetDevice(device) EMULATED(device)
#define cudaMallocHost cudaMalloc
#define cudaFree(memory) EMULATED(free(memory))
#define cudaFreeHost cudaFree
#define cudaStreamCreateWithFlags(stream, flags) EMULATED(*(stream) = (char *)malloc(1))
#define cudaStreamDestroy cudaFree
#define cudaStreamSynchronize(stream) EMULATED(stream)
#define cudaEventCreate(event) EMULATED(*(event) = (cudaEvent_t)calloc(1, sizeof(struct timespec)))
#define cudaEventDestroy cudaFree
#define cudaEventRecord(event, stream) EMULATED(clock_gettime(CLOCK_MONOTONIC, event))
#define cudaMemcpyAsync(to, from, size, kind, stream) EMULATED(memcpy(to, from, size))
#define cudaMemsetAsync(memory, byte, size, stream)                                                \
    EMULATED(((void)(stream), memset(memory, byte, size)))

#endif
