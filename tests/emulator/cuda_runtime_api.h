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
    cudaErrorNoKernelImageForDevice,
} cudaError_t;
enum { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDefault, cudaStreamNonBlocking };
enum { cudaEventRecordDefault, cudaEventRecordExternal, cudaStreamCaptureModeRelaxed };
enum { cudaHostRegisterDefault };

/* A stream does its work at once, unless it is capturing a graph, which is a list of it. */
typedef struct EmulatedWork {
    void (*run)(struct EmulatedWork *self);
    struct EmulatedWork *next;
    void *target;
    int byte;
    size_t size;
} EmulatedWork;
typedef EmulatedWork *cudaGraph_t, *cudaGraphExec_t;
typedef struct {
    EmulatedWork *first, **last; /* `last` is NULL unless it is capturing */
} * cudaStream_t;
typedef struct timespec *cudaEvent_t;
struct cudaDeviceProp {
    char name[256];
    int major, minor;
};

/* One GPU for the process: the dynamic linker joins the library's copy and the plugins'. */
#define EMULATED_GPU_BYTES ((size_t)8 << 30)
typedef struct {
    size_t bytes_used;
    int has_faulted; /* which, as in CUDA, fails every later call */
} EmulatedGpu;
/* NOLINTNEXTLINE(misc-definitions-in-headers): it is weak */
__attribute__((weak, visibility("default"))) EmulatedGpu sg_emulated_gpu;

/* As in CUDA, each thread starts on GPU 0. */
/* NOLINTNEXTLINE(misc-definitions-in-headers): it is weak */
__attribute__((weak, visibility("default"))) __thread int sg_emulated_device;

/* With EMULATED_GPU_ONLY=N, any use of another GPU aborts. */
static inline cudaError_t emulated_fault(void)
{
    const char *only = getenv("EMULATED_GPU_ONLY");
    if (only && *only - '0' != sg_emulated_device) {
        abort();
    }
    return __atomic_load_n(&sg_emulated_gpu.has_faulted, __ATOMIC_RELAXED) ? cudaErrorLaunchFailure
                                                                           : cudaSuccess;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

static inline const char *cudaGetErrorString(cudaError_t error)
{
    return error == cudaErrorInvalidConfiguration ? "invalid configuration argument"
           : error == cudaErrorLaunchFailure      ? "unspecified launch failure"
           : error == cudaErrorNoKernelImageForDevice
               ? "no kernel image is available for execution on the device"
               : "out of memory";
}

static inline cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    static const char name[] = "emulator on the CPU";
    memcpy(properties->name, name, sizeof name);
    properties->major = 6;
    properties->minor = 1;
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

/* Runs or captures a struct of `size` bytes that begins with `work`. */
static inline cudaError_t emulated_enqueue(cudaStream_t stream, EmulatedWork *work, size_t size)
{
    if (stream && stream->last) {
        *stream->last = (EmulatedWork *)memcpy(memalign(64, size), work, size);
        stream->last = &(*stream->last)->next;
    } else {
        work->run(work);
    }
    return emulated_fault();
}

static inline void emulated_memset(EmulatedWork *work)
{
    memset(work->target, work->byte, work->size);
}

static inline cudaError_t cudaMemsetAsync(void *memory, int byte, size_t size, cudaStream_t stream)
{
    EmulatedWork work = {emulated_memset, NULL, memory, byte, size};
    return emulated_enqueue(stream, &work, sizeof work);
}

static inline void emulated_record(EmulatedWork *work)
{
    clock_gettime(CLOCK_MONOTONIC, (cudaEvent_t)work->target);
}

static inline cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream,
                                                   unsigned flags)
{
    EmulatedWork work = {emulated_record, NULL, event, 0, 0};
    return emulated_enqueue(stream, &work, sizeof work);
}

static inline cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream)
{
    for (; graph; graph = graph->next) {
        graph->run(graph);
    }
    return emulated_fault();
}

static inline cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph)
{
    for (EmulatedWork *next; graph; graph = next) {
        next = graph->next;
        free(graph);
    }
    return emulated_fault();
}

#pragma GCC diagnostic pop

#define EMULATED(action) ((void)(action), emulated_fault())
#define cudaDriverGetVersion(version) EMULATED(*(version) = 0)
#define cudaSetDevice(device) EMULATED(sg_emulated_device = (device))
#define cudaFreeHost(memory) EMULATED(free(memory))
#define cudaStreamCreateWithFlags(stream, flags)                                                   \
    EMULATED(*(stream) = (cudaStream_t)calloc(1, sizeof **(stream)))
#define cudaStreamDestroy cudaFreeHost
#define cudaStreamSynchronize(stream) EMULATED(stream)
#define cudaDeviceSynchronize emulated_fault
#define cudaEventCreate(event) EMULATED(*(event) = (cudaEvent_t)calloc(1, sizeof(struct timespec)))
#define cudaEventDestroy cudaFreeHost
#define cudaMemcpyAsync(to, from, size, kind, stream) EMULATED(memcpy(to, from, size))
#define cudaHostRegister(memory, size, flags) EMULATED(((void)(memory), size))
#define cudaHostUnregister(memory) EMULATED(memory)
#define cudaStreamBeginCapture(stream, mode) EMULATED((stream)->last = &(stream)->first)
#define cudaStreamEndCapture(stream, graph)                                                        \
    EMULATED((*(graph) = (stream)->first, (stream)->last = NULL))
#define cudaGraphInstantiateWithFlags(executable, graph, flags) EMULATED(*(executable) = (graph))
#define cudaGraphDestroy(graph) EMULATED(graph)

#endif
