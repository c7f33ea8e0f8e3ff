/* For GPU methods: launching kernels, finding an event's rows, and sizing outputs.
 *
 * Row counts stay on the device. An output has a capacity that the core learnt from earlier
 * batches. A method counts each event's rows and reports them, which sets the output's offsets, or
 * stops the batch if they do not fit; the core then runs it again with more room. So every kernel
 * begins with `if (sg_gpu_stopped(batch)) return;`.
 *
 * The core owns the stream and all device memory, which lasts until the batch's work is done. */
#ifndef SAGITTA_GPU_CUH
#define SAGITTA_GPU_CUH

#include <sagitta/kernels/scan.cuh>
#include <sagitta/plugin.h>

#include <cuda_runtime.h>

#define SG_GPU_OVERFLOW 1u /* in SgGpuBatch.stop; larger values come from sg_gpu_error() */

/* ---- In produce_gpu(), on its thread ---- */

/* Enqueues kernel(SgGpuBatch, arguments...). */
#ifndef SG_LAUNCH
#define SG_LAUNCH(kernel, grid, threads, call, ...)                                                \
    kernel<<<grid, threads, 0, (cudaStream_t)(call)->stream>>>((call)->gpu, __VA_ARGS__)
#endif

/* One block for each event. */
static inline dim3 sg_gpu_event_grid(const SgCall *call)
{
    return dim3(1, call->gpu.n_events);
}

/* For each event, enough blocks for a typical number of rows. Kernels stride over the rest. */
static inline dim3 sg_gpu_row_grid(const SgCall *call, SgRows rows, uint32_t rows_per_block)
{
    return dim3(rows.capacity / call->gpu.n_events / rows_per_block + 1, call->gpu.n_events);
}

/* The size of a scratch array whose length depends on the data. Allocate `capacity` elements, and
 * set its counts as for an output. A method may take up to 8, always in the same order. */
static inline SgRows sg_gpu_scratch_rows(SgCall *call)
{
    return call->host->scratch_rows(call);
}

/* A code with which kernels can refuse an event through sg_gpu_fail(). `message` is a literal. */
static inline uint32_t sg_gpu_error(SgCall *call, const char *message)
{
    return call->host->gpu_error(call, message);
}

/* Enqueues the filling of `size` bytes of device memory. */
static inline void sg_gpu_fill_bytes(const SgCall *call, void *memory, int byte, size_t size)
{
    (void)cudaMemsetAsync(memory, byte, size, (cudaStream_t)call->stream);
}

/* End a method with this. Each plugin has its own CUDA runtime, so only it sees launch errors. */
static inline SgStatus sg_gpu_enqueued(SgCall *call)
{
    const cudaError_t error = cudaGetLastError();
    return error == cudaSuccess ? call->status
                                : sg_fail(call, "CUDA error: %s", cudaGetErrorString(error));
}

/* ---- In kernels, launched on one of the two grids above ---- */

/* Runs `row` over 0 to count - 1, shared among the blocks of this event. */
#define SG_GPU_FOR_ROWS(row, count)                                                                \
    for (uint32_t row = blockIdx.x * blockDim.x + threadIdx.x, row##_end = (count);                \
         row < row##_end; row += gridDim.x * blockDim.x)

/* This block's event, within the batch. */
static inline __device__ uint32_t sg_gpu_event(void)
{
    return blockIdx.y;
}

/* The batch row at which this block's event begins. Indices in products count from there. */
static inline __device__ uint32_t sg_gpu_first(SgRows rows)
{
    return rows.offsets[sg_gpu_event()];
}

/* The rows of this block's event. */
static inline __device__ uint32_t sg_gpu_count(SgRows rows)
{
    return rows.offsets[sg_gpu_event() + 1] - rows.offsets[sg_gpu_event()];
}

/* True once the batch has overflowed or failed. The whole block calls it, and gets one answer. */
static inline __device__ bool sg_gpu_stopped(SgGpuBatch batch)
{
    return __syncthreads_or(threadIdx.x == 0 && *(volatile uint32_t *)batch.stop != 0) != 0;
}

/* Any thread may stop the batch, with a code from sg_gpu_error(). */
static inline __device__ void sg_gpu_fail(SgGpuBatch batch, uint32_t error)
{
    atomicMax(batch.stop, error);
}

/* Reports how many rows this event has. Called by one whole block for each event, with the count
 * in thread 0. The offsets are valid from the next kernel on. */
static inline __device__ void sg_gpu_set_count(SgGpuBatch batch, SgRows rows, uint32_t count)
{
    if (batch.n_events == 1) { /* nothing to wait for, and nothing to scan */
        if (threadIdx.x == 0) {
            rows.offsets[0] = 0;
            rows.offsets[1] = count;
            rows.offsets[2] = 1;
            if (count > rows.capacity) {
                sg_gpu_fail(batch, SG_GPU_OVERFLOW);
            }
        }
        __syncthreads();
        return;
    }
    bool is_last = false;
    if (threadIdx.x == 0) {
        rows.offsets[sg_gpu_event()] = count;
        __threadfence();
        /* The core keeps a zeroed word after the offsets, to count the events reported. */
        is_last = atomicAdd(&rows.offsets[batch.n_events + 1], 1u) == batch.n_events - 1;
        __threadfence();
    }
    if (__syncthreads_or(is_last)) {
        const uint32_t total = sg_block_scan_array(rows.offsets, batch.n_events);
        if (threadIdx.x == 0) {
            rows.offsets[batch.n_events] = total;
            if (total > rows.capacity) {
                sg_gpu_fail(batch, SG_GPU_OVERFLOW);
            }
        }
    }
}

/* Reserves `count` entries in an unordered scratch list of the whole batch, and returns the index
 * of the first, or UINT32_MAX on overflow. Later kernels get its length from sg_gpu_claimed(). */
static inline __device__ uint32_t sg_gpu_claim(SgGpuBatch batch, SgRows rows, uint32_t count)
{
    const uint32_t first = atomicAdd(&rows.offsets[batch.n_events], count);
    if ((uint64_t)first + count > rows.capacity) {
        sg_gpu_fail(batch, SG_GPU_OVERFLOW);
        return UINT32_MAX;
    }
    return first;
}

static inline __device__ uint32_t sg_gpu_claimed(SgGpuBatch batch, SgRows rows)
{
    return rows.offsets[batch.n_events];
}

/* Runs `row` over such a list, shared among all blocks of the grid. */
#define SG_GPU_FOR_CLAIMED(row, batch, rows)                                                       \
    for (uint32_t row = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x,          \
                  row##_end = sg_gpu_claimed(batch, rows);                                         \
         row < row##_end; row += gridDim.y * gridDim.x * blockDim.x)

static __global__ void sg_gpu_place_rows_(SgGpuBatch batch, uint32_t *counts, SgRows from,
                                          SgRows to)
{
    if (!sg_gpu_stopped(batch)) {
        sg_gpu_set_count(batch, to,
                         sg_block_scan_array(counts + sg_gpu_first(from), sg_gpu_count(from)));
    }
}

/* In produce_gpu(): the scan between counting and filling. `counts` says how many rows of `to` each
 * row of `from` makes. Enqueues a kernel that sizes `to`, and turns each count into the index of
 * its first row within the event. */
static inline void sg_gpu_place_rows(SgCall *call, uint32_t *counts, SgRows from, SgRows to)
{
    SG_LAUNCH(sg_gpu_place_rows_, sg_gpu_event_grid(call), 512, call, counts, from, to);
}

/* For SgPlugin.probe_gpu. */
extern "C" __attribute__((weak)) int sg_probe_gpu_(void)
{
    cudaFuncAttributes attributes;
    const cudaError_t error = cudaFuncGetAttributes(&attributes, sg_gpu_place_rows_);
    (void)cudaGetLastError();
    return (int)error;
}

#endif
