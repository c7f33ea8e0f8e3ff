/* Steps that a whole warp takes together. */
#ifndef PLUGINS_LIB_WARP_CUH
#define PLUGINS_LIB_WARP_CUH

#include <sagitta/gpu.cuh>

/* What a multiprocessor can hold at once. Other cards are given the least that any has. */
#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900)
#define BLOCKS_THAT_FIT(threads) ((threads) < 64 ? 32 : 2048 / (threads))
#else
#define BLOCKS_THAT_FIT(threads) ((threads) < 64 ? 16 : 1024 / (threads))
#endif

/* Limits a kernel's registers, so that `blocks` blocks share a multiprocessor if they fit. */
#define AT_ONCE(threads, blocks)                                                                   \
    __launch_bounds__(threads,                                                                     \
                      (blocks) < BLOCKS_THAT_FIT(threads) ? (blocks) : BLOCKS_THAT_FIT(threads))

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

/* This warp's number among those that work on its event, and how many they are. */
static __device__ __forceinline__ uint32_t warp_in_event(void)
{
    return (blockIdx.x * blockDim.x + threadIdx.x) / SG_WARP_SIZE;
}

static __device__ __forceinline__ uint32_t warps_of_event(void)
{
    return gridDim.x * blockDim.x / SG_WARP_SIZE;
}

static __device__ __forceinline__ uint32_t warp_max(uint32_t value)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    return __reduce_max_sync(SG_WHOLE_WARP, value);
#else
    for (uint32_t step = 1; step < SG_WARP_SIZE; step *= 2) {
        value = max(value, __shfl_xor_sync(SG_WHOLE_WARP, value, step));
    }
    return value;
#endif
}

/* The sum over the lower lanes, and in `total` over all. Unlike sg_warp_scan(), it may overflow. */
static __device__ __forceinline__ uint32_t warp_sum_before(uint32_t value, uint32_t *total)
{
    uint32_t sum = value;
    for (uint32_t step = 1; step < SG_WARP_SIZE; step *= 2) {
        const uint32_t lower = __shfl_up_sync(SG_WHOLE_WARP, sum, step);
        sum += own_lane() >= step ? lower : 0;
    }
    *total = __shfl_sync(SG_WHOLE_WARP, sum, SG_WARP_SIZE - 1);
    return sum - value;
}

/* The ranges of a team of lanes, one in each, seen as one list that the lanes can share evenly. The
 * team's `width` is a power of two, and all teams of the warp call these together. */
typedef struct {
    uint32_t through; /* the entries of this lane and the lower ones */
    uint32_t shift;   /* from a place in the list to a value of this lane's range */
    uint32_t total;
} PooledRanges;

typedef struct {
    uint32_t owner, value; /* the owner is a lane of the team */
} PooledEntry;

static __device__ __forceinline__ PooledRanges pool_ranges(uint32_t first, uint32_t end,
                                                           uint32_t width)
{
    uint32_t through = end - first;
    for (uint32_t step = 1; step < width; step *= 2) {
        const uint32_t lower = __shfl_up_sync(SG_WHOLE_WARP, through, step, width);
        through += threadIdx.x % width >= step ? lower : 0;
    }
    const PooledRanges pool = {through, end - through,
                               __shfl_sync(SG_WHOLE_WARP, through, width - 1, width)};
    return pool;
}

/* From the total on, places give values that mean nothing. */
static __device__ __forceinline__ PooledEntry pooled_entry(PooledRanges pool, uint32_t place,
                                                           uint32_t width)
{
    uint32_t owner = 0;
    for (uint32_t step = width / 2; step > 0; step /= 2) {
        owner +=
            __shfl_sync(SG_WHOLE_WARP, pool.through, owner + step - 1, width) <= place ? step : 0;
    }
    const PooledEntry entry = {owner, place + __shfl_sync(SG_WHOLE_WARP, pool.shift, owner, width)};
    return entry;
}

/* Gives the lanes that have an entry consecutive places from `*count` on, in their order, and adds
 * their number to `*count`. */
static __device__ __forceinline__ uint32_t warp_append(uint32_t *count, bool has_entry)
{
    const uint32_t lanes = __ballot_sync(SG_WHOLE_WARP, has_entry);
    const uint32_t place = *count + lanes_before(lanes);
    *count += __popc(lanes);
    return place;
}

/* sg_gpu_claim() for a `count` that all lanes agree on. */
static __device__ __forceinline__ uint32_t warp_claim(SgGpuBatch batch, SgRows rows, uint32_t count)
{
    return __shfl_sync(SG_WHOLE_WARP, own_lane() == 0 ? sg_gpu_claim(batch, rows, count) : 0, 0);
}

/* Starts to bring memory into the GPU's cache, without waiting for it. One lane may call it. */
static __device__ __forceinline__ void prefetch(const void *memory)
{
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" : : "l"(__cvta_generic_to_global(memory)));
#else
    (void)memory;
#endif
}

/* Runs `row` over this event's rows, as SG_GPU_FOR_ROWS does. Each warp begins at a multiple of 32
 * in the batch, so that it writes whole sectors of a column. */
#define FOR_ALIGNED_ROWS(row, rows)                                                                \
    for (uint32_t row##_skipped = sg_gpu_first(rows) % SG_WARP_SIZE,                               \
                  row##_end = sg_gpu_count(rows),                                                  \
                  row = blockIdx.x * blockDim.x + threadIdx.x - row##_skipped;                     \
         row + row##_skipped < row##_end + row##_skipped; row += gridDim.x * blockDim.x)           \
        if (row < row##_end)

/* In produce_gpu(): like sg_gpu_row_grid(), for blocks that take `rows_per_round` at a time. If a
 * batch has more blocks than a large GPU runs at once, each gets up to `most_rounds` instead. That
 * spreads the cost of starting a thread. */
static inline dim3 looping_grid(const SgCall *call, SgRows rows, uint32_t rows_per_round,
                                uint32_t most_rounds)
{
    const uint32_t rounds = rows.capacity / rows_per_round / 2048 + 1;
    return sg_gpu_row_grid(call, rows,
                           rows_per_round * (rounds < most_rounds ? rounds : most_rounds));
}

#endif
