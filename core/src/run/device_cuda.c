#include "device.h"

#include <cuda_runtime_api.h>
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxInitialize(reserved) ((void)0)
#define nvtxRangePushA(name) ((void)(name))
#define nvtxRangePop() ((void)0)
#endif

struct Stream {
    cudaStream_t handle;
    cudaError_t first_error;
    bool is_recording;
    cudaGraphExec_t recording;
    uint32_t n_marks;
    cudaEvent_t marks[];
};

SgStatus device_open(uint32_t gpu, const GPtrArray *plugins, DeviceInfo *info, SgError *error)
{
    int count = 0;
    cudaError_t result = cudaGetDeviceCount(&count);
    if (result == cudaErrorInsufficientDriver || result == cudaErrorNoDevice) {
        return error_set(error, SG_FAILED, "no NVIDIA GPU with a driver for CUDA %d was found",
                         CUDART_VERSION / 1000);
    }
    if (result == cudaSuccess && gpu >= (uint32_t)count) {
        return error_set(error, SG_INVALID, "there is no GPU %u; they are numbered 0 to %d", gpu,
                         count - 1);
    }
    struct cudaDeviceProp properties;
    if (result || (result = cudaSetDevice((int)gpu)) ||
        (result = cudaGetDeviceProperties(&properties, (int)gpu))) {
        return error_set(error, SG_FAILED, "CUDA does not start: %s", cudaGetErrorString(result));
    }
    for (guint i = 0; i < plugins->len; i++) {
        const SgPlugin *plugin = plugins->pdata[i];
        result = plugin->probe_gpu ? (cudaError_t)plugin->probe_gpu() : cudaSuccess;
        if (result != cudaSuccess) {
            error_set(error, SG_FAILED, "plugin %s cannot run on %s: %s", plugin->name,
                      properties.name, cudaGetErrorString(result));
            return result == cudaErrorMemoryAllocation
                       ? error->status
                       : error_append(error, "; this GPU needs a build with --with-cuda-archs=%d%d",
                                      properties.major, properties.minor);
        }
    }
    nvtxInitialize(NULL); /* or the workers would race to do it */
    int driver = 0;
    (void)cudaDriverGetVersion(&driver);
    g_strlcpy(info->name, properties.name, sizeof info->name);
    info->driver_version = (uint32_t)driver;
    info->runtime_version = CUDART_VERSION;
    return SG_OK;
}

uint32_t sg_count_gpus(void)
{
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess ? (uint32_t)count : 0;
}

SgStatus sg_wait_for_all_streams(SgError *error)
{
    const cudaError_t result = cudaDeviceSynchronize();
    return result ? error_set(error, SG_FAILED, "CUDA error: %s", cudaGetErrorString(result))
                  : SG_OK;
}

void device_use(uint32_t gpu)
{
    (void)cudaSetDevice((int)gpu);
}

bool device_launches_block(void)
{
    return g_strcmp0(g_getenv("CUDA_LAUNCH_BLOCKING"), "1") == 0;
}

static void note(Stream *stream, cudaError_t result)
{
    if (stream->first_error == cudaSuccess) {
        stream->first_error = result;
    }
}

/* Memory is taken and freed on threads that may never have selected the GPU. */

static void *allocate(uint32_t gpu, size_t size)
{
    device_use(gpu);
    void *memory = NULL;
    return cudaMalloc(&memory, size) ? NULL : memory;
}

static void free_memory(uint32_t gpu, void *memory)
{
    device_use(gpu);
    (void)cudaFree(memory);
}

/* If this fails, copies still work, though slowly. */
static void pin(uint32_t gpu, void *memory, size_t size)
{
    device_use(gpu);
    (void)cudaHostRegister(memory, size, cudaHostRegisterDefault);
}

static void unpin(uint32_t gpu, void *memory)
{
    device_use(gpu);
    (void)cudaHostUnregister(memory);
}

static void fill(Stream *stream, void *memory, uint8_t byte, size_t size)
{
    note(stream, cudaMemsetAsync(memory, byte, size, stream->handle));
}

GpuDriver device_driver(uint32_t gpu)
{
    return (GpuDriver){gpu, allocate, free_memory, pin, unpin, fill};
}

Stream *stream_new(uint32_t n_marks)
{
    Stream *stream = g_malloc0(sizeof(Stream) + n_marks * sizeof(cudaEvent_t));
    stream->n_marks = n_marks;
    note(stream, cudaStreamCreateWithFlags(&stream->handle, cudaStreamNonBlocking));
    for (uint32_t i = 0; i < n_marks; i++) {
        note(stream, cudaEventCreate(&stream->marks[i]));
    }
    return stream;
}

static void drop_recording(Stream *stream)
{
    if (stream->recording) {
        (void)cudaGraphExecDestroy(g_steal_pointer(&stream->recording));
    }
}

void stream_free(Stream *stream)
{
    drop_recording(stream);
    for (uint32_t i = 0; i < stream->n_marks; i++) {
        (void)cudaEventDestroy(stream->marks[i]);
    }
    (void)cudaStreamDestroy(stream->handle);
    g_free(stream);
}

void *stream_handle(const Stream *stream)
{
    return stream->handle;
}

void stream_upload(Stream *stream, void *to, const void *from, size_t size)
{
    if (size > 0) {
        note(stream, cudaMemcpyAsync(to, from, size, cudaMemcpyHostToDevice, stream->handle));
    }
}

void stream_download(Stream *stream, void *to, const void *from, size_t size)
{
    if (size > 0) {
        note(stream, cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToHost, stream->handle));
    }
}

void stream_copy(Stream *stream, void *to, const void *from, size_t size)
{
    if (size > 0) {
        note(stream, cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream->handle));
    }
}

SgStatus stream_wait(Stream *stream, SgError *error)
{
    note(stream, cudaStreamSynchronize(stream->handle));
    if (stream->first_error == cudaSuccess) {
        return SG_OK;
    }
    return error_set(error, SG_FAILED, "CUDA error: %s", cudaGetErrorString(stream->first_error));
}

void stream_mark(Stream *stream, uint32_t mark)
{
    const unsigned flags = stream->is_recording ? cudaEventRecordExternal : cudaEventRecordDefault;
    note(stream, cudaEventRecordWithFlags(stream->marks[mark], stream->handle, flags));
}

double stream_seconds_between(const Stream *stream, uint32_t first_mark, uint32_t second_mark)
{
    float milliseconds = 0;
    (void)cudaEventElapsedTime(&milliseconds, stream->marks[first_mark],
                               stream->marks[second_mark]);
    return (double)milliseconds / 1000;
}

void stream_begin_recording(Stream *stream)
{
    drop_recording(stream);
    stream->is_recording = true;
    note(stream, cudaStreamBeginCapture(stream->handle, cudaStreamCaptureModeRelaxed));
}

bool stream_end_recording(Stream *stream)
{
    cudaGraph_t graph = NULL;
    note(stream, cudaStreamEndCapture(stream->handle, &graph));
    if (graph) {
        note(stream, cudaGraphInstantiateWithFlags(&stream->recording, graph, 0));
        (void)cudaGraphDestroy(graph);
    }
    const bool is_recorded = stream->first_error == cudaSuccess;
    /* An error that has spoilt the GPU will come again. */
    stream->first_error = cudaSuccess;
    stream->is_recording = false;
    return is_recorded;
}

void stream_replay(Stream *stream)
{
    note(stream, cudaGraphLaunch(stream->recording, stream->handle));
}

void device_begin_range(const char *name)
{
    nvtxRangePushA(name);
}

void device_end_range(void)
{
    nvtxRangePop();
}
