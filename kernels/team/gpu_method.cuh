/* The GPU method of a producer that is written once. In one kernel, a team runs each event. If the
 * outputs have columns, a second gathers the events' rows into them, since their places are known
 * only when all are counted. */
#ifndef SAGITTA_KERNELS_TEAM_GPU_METHOD_CUH
#define SAGITTA_KERNELS_TEAM_GPU_METHOD_CUH

#include <sagitta/kernels/team/gpu_rows.cuh>

#include <stdlib.h>

static_assert(SG_TEAM_SIZE % SG_WARP_SIZE == 0 && SG_TEAM_SIZE > 0 && SG_TEAM_SIZE <= 1024,
              "SG_TEAM_SIZE must be a multiple of 32, up to 1024");

/* ---- The plan travels as a kernel's argument, which a recorded launch keeps ---- */

enum { SG_PARCEL_WORDS_ = 500, SG_HELPER_THREADS_ = 256, SG_ROWS_PER_GATHERER_ = 1024 };

/* A piece of the plan. The last one comes with the teams' kernel, and most plans need no other. */
typedef struct {
    uint64_t words[SG_PARCEL_WORDS_];
    uint64_t *to;
    uint32_t n_words;
} SgParcel_;

static __device__ __forceinline__ void sg_unpack_(const SgParcel_ *parcel)
{
    for (uint32_t k = threadIdx.x; k < parcel->n_words; k += blockDim.x) {
        parcel->to[k] = parcel->words[k];
    }
}

static __global__ void sg_deliver_(SgGpuBatch, const __grid_constant__ SgParcel_ parcel)
{
    sg_unpack_(&parcel);
}

/* ---- One event ---- */

/* Turns a part of the batch's module into that of this event. */
static inline __device__ void sg_show_event_(const SgPlan_ *plan, SgPlanPart_ *own, char *module)
{
    const SgPlanPart_ *owner = &plan->parts[own->owner];
    SgRows *rows = sg_rows_in_(module, own);
    char **pointer = sg_array_in_(module, own);
    if (own->part.kind == SG_PART_LINK_) {
        *pointer = module + own->part.size;
    } else if (own->part.kind == SG_PART_INPUT_) {
        rows->count = rows->capacity = sg_gpu_count(*rows);
        rows->offsets = NULL;
    } else if (own->part.kind == SG_PART_OUTPUT_) {
        const SgRows empty = {0, 0, NULL, own};
        *rows = empty;
        *sg_start_of_(plan, own) = 0;
    } else if (owner->part.kind == SG_PART_INPUT_) {
        *pointer += (size_t)sg_gpu_first(*sg_rows_in_(plan->module, owner)) * own->part.size;
    } else {
        *pointer = own->staged;
    }
}

/* False if an earlier kernel has stopped the batch. If this one has, the event still runs, so that
 * the core learns at once how much room all of them need. */
static __device__ __forceinline__ bool sg_begin_event_(SgGpuBatch batch, SgPlan_ *plan,
                                                       const SgParcel_ *parcel, SgBlock_ *block,
                                                       SgTeam *team)
{
    /* Every team writes the same words to the same place, so none has to wait for another. */
    sg_unpack_(parcel);
    __syncthreads();
    SgProgress_ *progress = (SgProgress_ *)plan->layout.zeros;
    volatile uint32_t *has_begun = &progress->has_begun;
    if (__syncthreads_or(threadIdx.x == 0 && *(volatile uint32_t *)batch.stop && !*has_begun)) {
        return false;
    }
    const SgTeam member = {batch.source_ids[sg_gpu_event()],
                           threadIdx.x,
                           SG_TEAM_SIZE,
                           0,
                           0,
                           block->exchange,
                           block,
                           NULL};
    *team = member;
    const uint32_t n_words = plan->layout.module_size / sizeof(uint64_t);
    if (threadIdx.x == 0) {
        *has_begun = 1;
        block->fast_used = 0;
        block->batch = batch;
        block->plan = plan;
        block->progress = progress;
        block->module = (char *)sg_allocate_(team, n_words, sizeof(uint64_t));
    }
    sg_gpu_barrier_();
    sg_copy_as_<uint64_t>(block->module, plan->module, n_words, threadIdx.x, SG_TEAM_SIZE);
    sg_gpu_barrier_();
    for (uint32_t p = threadIdx.x; p < plan->layout.n_parts; p += SG_TEAM_SIZE) {
        sg_show_event_(plan, &plan->parts[p], block->module);
    }
    sg_gpu_barrier_();
    return true;
}

static inline __device__ void sg_fill_first_items_(const SgBlock_ *block, const SgPlanPart_ *array)
{
    const SgView *view =
        (const SgView *)sg_rows_in_(block->module, &block->plan->parts[array->owner]);
    const char *counts = *(const char **)(block->module + array->part.counts);
    sg_copy_as_<uint32_t>((char *)view->first_item, counts, view->rows.count, threadIdx.x,
                          SG_TEAM_SIZE);
    const uint32_t total = sg_block_scan_array(view->first_item, view->rows.count);
    if (total != view->items.count) {
        sg_gpu_refuse_(block, "the counts of a list add up to %u, but it has %u items", total,
                       view->items.count);
    }
}

SG_NOT_INLINE_ void sg_end_event_(const SgBlock_ *block)
{
    const SgPlan_ *plan = block->plan;
    const volatile unsigned long long *claimed = block->progress->claimed;
    if (threadIdx.x < SG_SPACES_ && plan->spaces[threadIdx.x].offsets) {
        sg_report_claims_(block, threadIdx.x, claimed[threadIdx.x]);
    }
    for (const SgPlanPart_ *own = plan->parts; own < plan->parts + plan->layout.n_parts; own++) {
        if (own->part.kind == SG_PART_OUTPUT_) {
            sg_gpu_set_count(block->batch, *sg_rows_in_(plan->module, own),
                             sg_rows_in_(block->module, own)->count);
        } else if (own->part.counts) {
            sg_fill_first_items_(block, own);
        }
    }
}

/* ---- After all events ---- */

static __global__ void sg_gather_(SgGpuBatch batch, const SgPlan_ *plan)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    for (const SgPlanPart_ *own = plan->parts; own < plan->parts + plan->layout.n_parts; own++) {
        if (own->part.kind != SG_PART_OUTPUT_) {
            continue;
        }
        const SgRows rows = *sg_rows_in_(plan->module, own);
        const uint32_t first = sg_gpu_first(rows), count = sg_gpu_count(rows);
        const uint32_t start = *sg_start_of_(plan, own);
        for (const SgPlanPart_ *array = own + 1; array <= own + own->part.size; array++) {
            sg_copy_elements_(*sg_array_in_(plan->module, array), first, array->staged, start,
                              array->part.size, count, blockIdx.x * blockDim.x + threadIdx.x,
                              gridDim.x * blockDim.x);
        }
    }
}

/* ---- On the host ---- */

typedef struct {
    SgPlan_ *plan; /* its place on the device */
    SgParcel_ parcel;
    SgRows largest; /* of the outputs */
    bool has_columns;
} SgLaunch_;

/* Gives each output a space. */
static inline void sg_plan_parts_(SgCall *call, const char *module, SgPlan_ *plan,
                                  SgPlanPart_ *parts, SgLaunch_ *launch)
{
    for (uint32_t p = 0, owner = 0, space = SG_HEAP_; p < plan->layout.n_parts; p++) {
        const SgPart_ part = plan->layout.parts[p];
        owner = part.kind == SG_PART_ARRAY_ ? owner : p;
        parts[p].part = part;
        parts[p].owner = owner;
        if (part.kind == SG_PART_OUTPUT_) {
            /* Outputs can share the last space, each with arrays of its own. */
            if (space + 1 < SG_SPACES_) {
                plan->spaces[++space] = sg_gpu_scratch_rows(call);
            }
            parts[p].space = space;
            const SgRows *rows = (const SgRows *)(module + part.offset);
            launch->largest = rows->capacity > launch->largest.capacity ? *rows : launch->largest;
        } else if (parts[owner].part.kind == SG_PART_OUTPUT_) {
            launch->has_columns = true;
            parts[p].staged =
                (char *)call->host->scratch(call, plan->spaces[space].capacity, part.size);
        }
    }
}

/* Fills a zeroed `launch`, and sends all parcels but the last. */
static inline SgStatus sg_send_plan_(SgCall *call, const void *module, SgLaunch_ *launch)
{
    SgLayout_ layout;
    if (call->host->gpu_layout(call, &layout) != SG_OK) {
        return call->status;
    }
    const size_t module_at = sizeof(SgPlan_) + layout.n_parts * sizeof(SgPlanPart_);
    const size_t n_words = (module_at + layout.module_size) / sizeof(uint64_t);
    /* NOLINTNEXTLINE(clang-analyzer-unix.*): the plan is copied in words */
    SgPlan_ *plan = (SgPlan_ *)calloc(n_words + 1, sizeof(uint64_t));
    uint64_t *device = SG_SCRATCH(call, uint64_t, n_words);
    if (!plan || !device) {
        free(plan);
        return sg_fail(call, "there is no memory for its plan");
    }
    launch->plan = (SgPlan_ *)device;
    plan->layout = layout;
    plan->parts = (SgPlanPart_ *)((SgPlan_ *)device + 1);
    plan->module = (char *)device + module_at;
    plan->spaces[SG_HEAP_] = sg_gpu_scratch_rows(call);
    plan->heap = (char *)call->host->scratch(call, plan->spaces[SG_HEAP_].capacity, SG_UNIT_);
    plan->starts = SG_SCRATCH(call, uint32_t, (size_t)call->gpu.n_events * layout.n_parts);
    sg_plan_parts_(call, (const char *)module, plan, (SgPlanPart_ *)(plan + 1), launch);
    memcpy((char *)plan + module_at, module, layout.module_size);
    for (size_t done = 0; done < n_words && call->status == SG_OK; done += SG_PARCEL_WORDS_) {
        SgParcel_ *parcel = &launch->parcel;
        if (done > 0) {
            SG_LAUNCH(sg_deliver_, dim3(1), SG_HELPER_THREADS_, call, *parcel);
        }
        parcel->to = device + done;
        parcel->n_words = sg_minu((uint32_t)(n_words - done), SG_PARCEL_WORDS_);
        memcpy(parcel->words, (const uint64_t *)plan + done, parcel->n_words * sizeof(uint64_t));
    }
    free(plan);
    return call->status;
}

#define SG_GPU_METHOD_(Module, produce)                                                            \
    static __global__ void __launch_bounds__(SG_TEAM_SIZE)                                         \
        sg_run_teams_(SgGpuBatch batch, SgPlan_ *plan, const __grid_constant__ SgParcel_ parcel)   \
    {                                                                                              \
        __shared__ SgBlock_ block;                                                                 \
        SgTeam team;                                                                               \
        if (sg_begin_event_(batch, plan, &parcel, &block, &team)) {                                \
            produce((const Module *)block.module, &team);                                          \
            sg_wait(&team);                                                                        \
            sg_end_event_(&block);                                                                 \
        }                                                                                          \
    }                                                                                              \
    extern "C" __attribute__((visibility("hidden"))) SgStatus sg_produce_gpu_(void *module,        \
                                                                              SgCall *call)        \
    {                                                                                              \
        SgLaunch_ launch = {};                                                                     \
        if (sg_send_plan_(call, module, &launch) != SG_OK) {                                       \
            return call->status;                                                                   \
        }                                                                                          \
        SG_LAUNCH(sg_run_teams_, sg_gpu_event_grid(call), SG_TEAM_SIZE, call, launch.plan,         \
                  launch.parcel);                                                                  \
        if (launch.has_columns) {                                                                  \
            SG_LAUNCH(sg_gather_, sg_gpu_row_grid(call, launch.largest, SG_ROWS_PER_GATHERER_),    \
                      SG_HELPER_THREADS_, call, launch.plan);                                      \
        }                                                                                          \
        return sg_gpu_enqueued(call);                                                              \
    }

#endif
