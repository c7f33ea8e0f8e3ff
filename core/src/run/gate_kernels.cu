#include "gate_kernels.h"

#include <sagitta/gpu.cuh>

enum { GATE_THREADS = 512, PACK_THREADS = 256, PACK_BYTES_PER_BLOCK = 16 << 10 };

/* Where an event's rows begin in a product that was made behind the gate with these `places`, and
 * how many there are. An event that did not pass has none. */
static __device__ uint2 find_rows(const uint32_t *offsets, const uint32_t *places, uint32_t event)
{
    if (event == NO_EVENT) {
        return make_uint2(0, 0);
    }
    const uint32_t first = offsets[places ? places[event] : event];
    return make_uint2(first, offsets[places ? places[event + 1] : event + 1] - first);
}

static __device__ bool reaches(const uint32_t *words, const GateLaunch *gate, uint32_t index,
                               uint32_t event)
{
    while (index != 0) {
        const GpuStep step = gate->all_steps[index];
        if (step.offsets == 0) { /* a prescale, which is the first step of its path */
            return gate->ids[event] % step.every == step.offset;
        }
        const uint32_t rows =
            find_rows(words + step.offsets, step.places ? words + step.places : NULL, event).y;
        if (rows < step.least || rows > step.most) {
            return false;
        }
        index = step.previous;
    }
    return true;
}

/* One block. */
static __global__ void __launch_bounds__(GATE_THREADS, 1)
    choose_events(SgGpuBatch batch, const __grid_constant__ GateLaunch gate)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t n_events = batch.n_events, capacity = gate.places.capacity;
    uint32_t *places = gate.places.offsets;
    for (uint32_t k = threadIdx.x; k < n_events * gate.n_steps; k += blockDim.x) {
        if (reaches(batch.stop, &gate, gate.steps[k / n_events], k % n_events)) {
            atomicOr(&places[k % n_events], 1u);
        }
    }
    const uint32_t total = sg_block_scan_array(places, n_events);
    if (threadIdx.x == 0) {
        places[n_events] = total;
        places[n_events + 1] = n_events; /* the count is whole, as after sg_gpu_set_count() */
        if (total > capacity) {
            sg_gpu_fail(batch, SG_GPU_OVERFLOW);
        }
    }
    __syncthreads();
    for (uint32_t event = threadIdx.x; event < n_events; event += blockDim.x) {
        const uint32_t place = places[event];
        if (place < places[event + 1] && place < capacity) {
            gate.events[place] = event;
            gate.source_ids[place] = batch.source_ids[event];
        }
    }
    for (uint32_t place = total + threadIdx.x; place < capacity; place += blockDim.x) {
        gate.events[place] = NO_EVENT;
        gate.source_ids[place] = batch.source_ids[0];
    }
}

#define COPY_ROWS(Type, target, source, count)                                                     \
    SG_GPU_FOR_ROWS (row, count) {                                                                 \
        ((Type *)(target))[row] = __ldg((const Type *)(source) + row);                             \
    }

static __device__ void copy_rows(char *to, const char *from, uint32_t element_size, uint32_t count)
{
    if (element_size == 4) {
        COPY_ROWS(uint32_t, to, from, count)
    } else if (element_size == 2) {
        COPY_ROWS(uint16_t, to, from, count)
    } else if (element_size == 8) {
        COPY_ROWS(unsigned long long, to, from, count)
    } else {
        COPY_ROWS(uint8_t, to, from, count)
    }
}

/* Each block sums the rows before its own event, which is quicker than a kernel for the scan. */
static __global__ void __launch_bounds__(PACK_THREADS)
    pack_rows(SgGpuBatch batch, const __grid_constant__ PackLaunch pack)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t place = sg_gpu_event(), event = pack.events[place];
    if (event == NO_EVENT && blockIdx.x > 0) {
        return;
    }
    for (uint32_t extent = 0; extent < pack.n_extents; extent++) {
        const uint32_t *offsets = pack.from[extent].offsets;
        const SgRows to = pack.to[extent];
        uint32_t share = 0, first;
        for (uint32_t earlier = threadIdx.x; earlier < place; earlier += blockDim.x) {
            share += find_rows(offsets, pack.from_places, pack.events[earlier]).y;
        }
        sg_block_scan(share, &first);
        const uint2 own = find_rows(offsets, pack.from_places, event);
        const bool fits = first + own.y <= to.capacity;
        if (blockIdx.x == 0 && threadIdx.x == 0) {
            to.offsets[place + 1] = first + own.y;
            /* Only the last block stops the batch, so the total is always written. */
            if (place + 1 == batch.n_events) {
                to.offsets[place + 2] = batch.n_events;
                if (!fits) {
                    sg_gpu_fail(batch, SG_GPU_OVERFLOW);
                }
            }
        }
        for (uint32_t a = 0; fits && own.y > 0 && a < pack.n_arrays; a++) {
            const size_t size = pack.arrays[a].element_size;
            if (pack.arrays[a].extent == extent) {
                copy_rows((char *)pack.arrays[a].to + first * size,
                          (const char *)pack.arrays[a].from + own.x * size, (uint32_t)size, own.y);
            }
        }
    }
}

static const char *launch_problem(void)
{
    const cudaError_t error = cudaGetLastError();
    return error == cudaSuccess ? NULL : cudaGetErrorString(error);
}

/* Both first clear the thread's last error, which may be of a request for memory that the core has
 * done without. */

const char *launch_gate(const SgCall *call, const GateLaunch *launch)
{
    (void)cudaGetLastError();
    SG_LAUNCH(choose_events, 1, GATE_THREADS, call, *launch);
    return launch_problem();
}

const char *launch_packing(const SgCall *call, const PackLaunch *launch)
{
    size_t bytes = 0;
    for (uint32_t a = 0; a < launch->n_arrays; a++) {
        bytes +=
            (size_t)launch->to[launch->arrays[a].extent].capacity * launch->arrays[a].element_size;
    }
    const uint32_t n_places = call->gpu.n_events;
    const dim3 grid((uint32_t)(bytes / n_places / PACK_BYTES_PER_BLOCK + 1), n_places);
    (void)cudaGetLastError();
    SG_LAUNCH(pack_rows, grid, PACK_THREADS, call, *launch);
    return launch_problem();
}
