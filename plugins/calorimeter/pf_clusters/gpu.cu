/* Queues the batch's topos by size, and gives each size a kernel that fits it. Those leave the
 * clusters' lists wherever there is room, and a last kernel puts them in order. */
#include "plugins/calorimeter/pf_clusters/gpu_event.cuh"
#include "plugins/calorimeter/pf_clusters/gpu_sharing.cuh"
#include "plugins/calorimeter/pf_clusters/one_seed.h"
#include "plugins/lib/warp.cuh"

typedef enum {
    SEEDS_ONLY, /* a thread, and no passes */
    ONE_SEED,   /* a thread */
    SMALL,      /* a warp, in shared memory */
    MEDIUM,     /* a block, in shared memory */
    LARGE,      /* likewise, but these start first, so that the blocks end together */
    UNBOUNDED,  /* a larger block, in global memory */
    N_SIZES
} Size;

enum {
    SMALL_SEEDS = 8,
    SMALL_OTHERS = 64,
    SMALL_LINES = 48,
    MEDIUM_LINES = 72,
    LARGE_LINES = 350,
    LARGE_THREADS = 256,
    UNBOUNDED_THREADS = 512,
    EVENT_THREADS = 512,
    ROW_THREADS = 128,
};

typedef struct {
    uint32_t event;
    PfSpan span;
} Task;

typedef struct {
    PfEvent events;
    Task *tasks;       /* by size, each with room for a task per cluster */
    uint32_t *n_tasks; /* by size */
    PfSeeds *seeds;    /* by cluster */
    SgRows line_rows;
    Line *lines;
    /* The lists, in no order. */
    SgRows listed;
    uint32_t *first_listed; /* by cluster */
    uint32_t *cells;
    float *fractions;
} Work;

#define PARAMETERS                                                                                 \
    SgGpuBatch batch, const __grid_constant__ PfClusters self, const __grid_constant__ Work work

static __device__ __forceinline__ Size size_of(PfSpan span)
{
    return span.n_others == 0                                             ? SEEDS_ONLY
           : span.n_seeds == 1                                            ? ONE_SEED
           : span.n_seeds <= SMALL_SEEDS && span.n_others <= SMALL_OTHERS ? SMALL
           : lines_for(span) <= MEDIUM_LINES                              ? MEDIUM
           : lines_for(span) <= LARGE_LINES                               ? LARGE
                                                                          : UNBOUNDED;
}

static __device__ __forceinline__ Task *queue(const PfClusters *self, const Work *work, Size size)
{
    return work->tasks + (size_t)size * self->pf_clusters.rows.capacity;
}

static __global__ void __launch_bounds__(EVENT_THREADS) find_topos(PARAMETERS, Refusals refusals)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const PfEvent event = event_in(&self, work.events, sg_gpu_event());
    const uint32_t n_hits = keep_hits(batch, &self, &event, refusals);
    link_hits(&self, &event, n_hits);
    const uint32_t n_seeds = group_hits(&event, n_hits);
    SG_GPU_FOR_ROWS (root, n_hits) {
        const Task task = {sg_gpu_event(), pf_span(&event, root)};
        if (task.span.n_seeds > 0) {
            /* If a queue is full, the clusters overflow too, and the batch is repeated. */
            const uint32_t place = atomicAdd(&work.n_tasks[size_of(task.span)], 1u);
            if (place < self.pf_clusters.rows.capacity) {
                queue(&self, &work, size_of(task.span))[place] = task;
            }
        }
    }
    sg_gpu_set_count(batch, self.pf_clusters.rows, n_seeds);
}

/* The batch row of the task's first cluster. */
static __device__ __forceinline__ uint32_t first_row(const PfClusters *self, Task task)
{
    return self->pf_clusters.rows.offsets[task.event] + task.span.first_seed;
}

/* Returns where the cluster's list goes for now, or SG_NONE on overflow. */
static __device__ __forceinline__ uint32_t claim_list(SgGpuBatch batch, const PfClusters *self,
                                                      const Work *work, uint32_t row,
                                                      uint32_t n_cells)
{
    self->pf_clusters.n_cells[row] = self->pf_clusters.first_item[row] = n_cells;
    return work->first_listed[row] = sg_gpu_claim(batch, work->listed, n_cells);
}

static __device__ __forceinline__ void write_lone(SgGpuBatch batch, const PfClusters *self,
                                                  const Work *work, const PfEvent *event, Task task,
                                                  uint32_t k, const PfLone *lone)
{
    const uint32_t row = first_row(self, task) + k;
    pf_write_cluster(self, row, task.span, lone->cell, lone->offset, lone->energy);
    const uint32_t first = claim_list(batch, self, work, row, lone->n_cells);
    if (first != SG_NONE) {
        pf_list_lone(self, event, task.span, lone, work->cells + first, work->fractions + first);
    }
}

static __global__ void cluster_seeds_only(PARAMETERS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    SG_GPU_FOR_ROWS (place, work.n_tasks[SEEDS_ONLY]) {
        const Task task = queue(&self, &work, SEEDS_ONLY)[place];
        const PfEvent event = event_in(&self, work.events, task.event);
        for (uint32_t k = 0; k < task.span.n_seeds; k++) {
            const PfLone lone = pf_bare_seed(&self, &event, task.span.first_seed + k);
            write_lone(batch, &self, &work, &event, task, k, &lone);
        }
    }
}

static __global__ void cluster_one_seed(PARAMETERS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    SG_GPU_FOR_ROWS (place, work.n_tasks[ONE_SEED]) {
        const Task task = queue(&self, &work, ONE_SEED)[place];
        const PfEvent event = event_in(&self, work.events, task.event);
        const PfLone lone = pf_lone_cluster(&self, &event, task.span);
        write_lone(batch, &self, &work, &event, task, 0, &lone);
    }
}

/* Called by the whole block, with memory for the topo's arrays. */
static __device__ __forceinline__ void cluster_shared(SgGpuBatch batch, const PfClusters *self,
                                                      const Work *work, Task task, Line *arrays,
                                                      uint32_t n_shared_lines)
{
    const PfEvent event = event_in(self, work->events, task.event);
    const Memory memory = {arrays, n_shared_lines, work->lines, work->line_rows};
    Topo topo = {task.span, {}, first_row(self, task), work->seeds, n_shared_lines == 0};
    lay_out(&topo, arrays);
    load_topo(self, &event, &topo);
    if (!list_nearby(batch, &topo, &memory)) {
        return;
    }
    int32_t n_passes = 1;
    while (run_pass(self, &topo, &memory) && n_passes < self->max_passes) {
        n_passes++;
    }
    sum_energies(&topo, &memory, true, self->pf_clusters.n_cells + topo.first_row);
    __syncthreads();
    FOR_EACH (k, task.span.n_seeds) {
        const uint32_t row = topo.first_row + k,
                       cell = event.cell[event.seeds[task.span.first_seed + k]];
        const uint32_t first = claim_list(batch, self, work, row, self->pf_clusters.n_cells[row]);
        move_cluster(self, &topo, k, SG_PF_LEAST_FINAL_FRACTION);
        pf_write_cluster(self, row, task.span, cell,
                         pf_offset(&topo.seeds[row / PF_SEEDS], row % PF_SEEDS), topo.energies[k]);
        if (first != SG_NONE) {
            work->cells[first] = cell;
            work->fractions[first] = 1.0f;
        }
    }
    __syncthreads();
    FOR_EACH_BY_WARP (k, task.span.n_seeds) {
        const uint32_t first = work->first_listed[topo.first_row + k];
        if (first != SG_NONE) {
            list_fractions(&topo, k, work->cells + first, work->fractions + first);
        }
    }
    __syncthreads();
}

static __global__ void AT_ONCE(SG_WARP_SIZE, 28) cluster_small(PARAMETERS)
{
    __shared__ Line lines[SMALL_LINES];
    if (sg_gpu_stopped(batch)) {
        return;
    }
    for (uint32_t place = blockIdx.x; place < work.n_tasks[SMALL]; place += gridDim.x) {
        cluster_shared(batch, &self, &work, queue(&self, &work, SMALL)[place], lines, SMALL_LINES);
    }
}

static __global__ void AT_ONCE(LARGE_THREADS, 4) cluster_large(PARAMETERS)
{
    __shared__ Line lines[LARGE_LINES];
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t n_large = work.n_tasks[LARGE];
    for (uint32_t place = blockIdx.x; place < n_large + work.n_tasks[MEDIUM]; place += gridDim.x) {
        const Task task = place < n_large ? queue(&self, &work, LARGE)[place]
                                          : queue(&self, &work, MEDIUM)[place - n_large];
        cluster_shared(batch, &self, &work, task, lines, LARGE_LINES);
    }
}

static __global__ void AT_ONCE(UNBOUNDED_THREADS, 2) cluster_unbounded(PARAMETERS)
{
    __shared__ uint32_t first_line;
    if (sg_gpu_stopped(batch)) {
        return;
    }
    for (uint32_t place = blockIdx.x; place < work.n_tasks[UNBOUNDED]; place += gridDim.x) {
        const Task task = queue(&self, &work, UNBOUNDED)[place];
        if (threadIdx.x == 0) {
            first_line = sg_gpu_claim(batch, work.line_rows, lines_for(task.span));
        }
        __syncthreads();
        if (first_line == SG_NONE) {
            return;
        }
        cluster_shared(batch, &self, &work, task, work.lines + first_line, 0);
    }
}

enum { LANES_PER_LIST = 8 };

static __global__ void order_lists(PARAMETERS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const SgPfClusters *out = &self.pf_clusters;
    SG_GPU_FOR_ROWS (place, sg_gpu_count(out->rows) * LANES_PER_LIST) {
        const uint32_t row = sg_gpu_first(out->rows) + place / LANES_PER_LIST;
        const uint32_t from = work.first_listed[row];
        const uint32_t to = sg_gpu_first(out->items) + out->first_item[row];
        for (uint32_t i = place % LANES_PER_LIST; i < out->n_cells[row]; i += LANES_PER_LIST) {
            out->cells[to + i] = self.calo_cells.id[work.cells[from + i]];
            out->fractions[to + i] = work.fractions[from + i];
        }
    }
}

/* A failure is left in call->status. */
static Work allocate_work(const PfClusters *self, SgCall *call, size_t n_words)
{
    const size_t n_hits = self->calo_hits.rows.capacity;
    const size_t n_clusters = self->pf_clusters.rows.capacity;
    Work work;
    work.events = pf_event_allocate(call, n_words, n_hits + call->gpu.n_events);
    work.tasks = SG_SCRATCH(call, Task, N_SIZES * n_clusters);
    work.n_tasks = SG_SCRATCH(call, uint32_t, N_SIZES);
    work.seeds = SG_SCRATCH(call, PfSeeds, n_clusters / PF_SEEDS + 1);
    work.line_rows = sg_gpu_scratch_rows(call);
    work.lines = SG_SCRATCH(call, Line, work.line_rows.capacity);
    work.listed = sg_gpu_scratch_rows(call);
    work.first_listed = SG_SCRATCH(call, uint32_t, n_clusters);
    work.cells = SG_SCRATCH(call, uint32_t, work.listed.capacity);
    work.fractions = SG_SCRATCH(call, float, work.listed.capacity);
    return work;
}

/* Generous, since a spare block costs little and one with two long tasks holds up the batch. */
static dim3 block_for_each(const PfClusters *self, uint32_t n_clusters)
{
    return dim3(self->pf_clusters.rows.capacity / n_clusters + 1);
}

SG_METHOD(pf_clusters_gpu)
{
    const PfClusters *self = (const PfClusters *)module;
    const SgPfClusters *out = &self->pf_clusters;
    const size_t n_words = (size_t)call->gpu.n_events * pf_word_count(self);
    const Work work = allocate_work(self, call, n_words);
    if (call->status != SG_OK) {
        return call->status;
    }
    const Refusals refusals = {sg_gpu_error(call, PF_REPEATED_CELL),
                               sg_gpu_error(call, PF_ABSURD_ENERGY)};
    sg_gpu_fill_bytes(call, work.n_tasks, 0, N_SIZES * sizeof *work.n_tasks);
    SG_LAUNCH(find_topos, sg_gpu_event_grid(call), EVENT_THREADS, call, *self, work, refusals);
    SG_LAUNCH(cluster_unbounded, block_for_each(self, 2048), UNBOUNDED_THREADS, call, *self, work);
    SG_LAUNCH(cluster_large, block_for_each(self, 48), LARGE_THREADS, call, *self, work);
    SG_LAUNCH(cluster_small, block_for_each(self, 12), SG_WARP_SIZE, call, *self, work);
    const dim3 thread_for_each = block_for_each(self, 4 * ROW_THREADS);
    SG_LAUNCH(cluster_one_seed, thread_for_each, ROW_THREADS, call, *self, work);
    SG_LAUNCH(cluster_seeds_only, thread_for_each, ROW_THREADS, call, *self, work);
    sg_gpu_place_rows(call, out->first_item, out->rows, out->items);
    SG_LAUNCH(order_lists, sg_gpu_row_grid(call, out->rows, ROW_THREADS / 2), ROW_THREADS, call,
              *self, work);
    return sg_gpu_enqueued(call);
}
