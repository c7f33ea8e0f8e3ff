/* Queues the batch's topos by size, and gives each size a kernel that fits it. Those leave the
 * clusters' lists wherever there is room, and a last kernel puts them in order. */
#include "plugins/calorimeter/pf_clusters/gpu_event.cuh"
#include "plugins/calorimeter/pf_clusters/gpu_sharing.cuh"
#include "plugins/calorimeter/pf_clusters/one_seed.h"

typedef enum {
    SEEDS_ONLY, /* a thread, and no passes */
    ONE_SEED,   /* a thread */
    SMALL,      /* a warp, in shared memory */
    LARGE,      /* a block, in shared memory */
    UNBOUNDED,  /* a larger block, in global memory */
    N_SIZES
} Size;

enum {
    SMALL_SEEDS = 8,
    SMALL_OTHERS = 64,
    LARGE_SEEDS = 128,
    LARGE_OTHERS = 512,
    LARGE_THREADS = 128,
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
    SgRows nearby_rows;
    uint32_t *nearby;
    Topo unbounded; /* arrays for those topos, in place of shared memory */
    /* The lists, in no order. */
    SgRows listed;
    uint32_t *first_listed; /* by cluster */
    int64_t *cells;
    float *fractions;
} Work;

#define PARAMETERS                                                                                 \
    SgGpuBatch batch, const __grid_constant__ PfClusters self, const __grid_constant__ Work work

static __device__ __forceinline__ Size size_of(PfSpan span)
{
    return span.n_others == 0                                             ? SEEDS_ONLY
           : span.n_seeds == 1                                            ? ONE_SEED
           : span.n_seeds <= SMALL_SEEDS && span.n_others <= SMALL_OTHERS ? SMALL
           : span.n_seeds <= LARGE_SEEDS && span.n_others <= LARGE_OTHERS ? LARGE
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
    pf_find_topos(&self, &event, n_hits);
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

/* Called by the whole block, with the topo's arrays set. */
static __device__ __forceinline__ void cluster_shared(SgGpuBatch batch, const PfClusters *self,
                                                      const Work *work, Task task, Topo *topo)
{
    const PfEvent event = event_in(self, work->events, task.event);
    topo->span = task.span;
    topo->first_row = first_row(self, task);
    topo->seeds = work->seeds;
    topo->nearby = work->nearby;
    load_topo(self, &event, topo);
    if (!list_nearby(batch, work->nearby_rows, topo)) {
        return;
    }
    int32_t n_passes = 1;
    while (run_pass(self, topo) && n_passes < self->max_passes) {
        n_passes++;
    }
    sum_energies(topo, true, self->pf_clusters.n_cells + topo->first_row);
    __syncthreads();
    FOR_EACH (k, task.span.n_seeds) {
        const uint32_t row = topo->first_row + k;
        move_cluster(self, topo, k, SG_PF_LEAST_FINAL_FRACTION);
        pf_write_cluster(self, row, task.span, event.cell[event.seeds[task.span.first_seed + k]],
                         pf_offset(&topo->seeds[row / PF_SEEDS], row % PF_SEEDS),
                         topo->energies[k]);
        claim_list(batch, self, work, row, self->pf_clusters.n_cells[row]);
    }
    __syncthreads();
    FOR_EACH_BY_WARP (k, task.span.n_seeds) {
        const uint32_t first = work->first_listed[topo->first_row + k];
        if (first != SG_NONE) {
            list_fractions(self, &event, topo, k, work->cells + first, work->fractions + first);
        }
    }
    __syncthreads();
}

/* Defines a kernel for topos whose arrays fit in shared memory. */
#define CLUSTER_IN_SHARED(name, size, threads, most_seeds, most_others)                            \
    static __global__ void __launch_bounds__(threads, 1024 / (threads)*7 / 8) name(PARAMETERS)     \
    {                                                                                              \
        __shared__ SgPfCentre centres[most_seeds];                                                 \
        __shared__ SgPfBounds bounds[most_seeds];                                                  \
        __shared__ float energies[most_seeds], thresholds[most_others];                            \
        __shared__ Nearby hits_near[(most_seeds)*PF_PARTS], clusters_near[most_others];            \
        __shared__ SgPfHit hits[most_others];                                                      \
        __shared__ HitShares shares[most_others];                                                  \
        __shared__ Box boxes[(most_others) / SG_WARP_SIZE];                                        \
        cluster_queue(batch, &self, &work, size,                                                   \
                      {centres, bounds, energies, hits_near, hits, shares, thresholds,             \
                       clusters_near, boxes});                                                     \
    }

static __device__ __forceinline__ void cluster_queue(SgGpuBatch batch, const PfClusters *self,
                                                     const Work *work, Size size, Topo topo)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    for (uint32_t place = blockIdx.x; place < work->n_tasks[size]; place += gridDim.x) {
        cluster_shared(batch, self, work, queue(self, work, size)[place], &topo);
    }
}

CLUSTER_IN_SHARED(cluster_small, SMALL, SG_WARP_SIZE, SMALL_SEEDS, SMALL_OTHERS)
CLUSTER_IN_SHARED(cluster_large, LARGE, LARGE_THREADS, LARGE_SEEDS, LARGE_OTHERS)

static __global__ void __launch_bounds__(UNBOUNDED_THREADS) cluster_unbounded(PARAMETERS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    for (uint32_t place = blockIdx.x; place < work.n_tasks[UNBOUNDED]; place += gridDim.x) {
        const Task task = queue(&self, &work, UNBOUNDED)[place];
        const size_t row = first_row(&self, task);
        const size_t hit = self.calo_hits.rows.offsets[task.event] + task.span.first_other;
        const Topo *all = &work.unbounded;
        /* A topo's last tile may be partly empty; adding the row makes room for its box. */
        Topo topo = {all->centres + row,
                     all->bounds + row,
                     all->energies + row,
                     all->hits_near + row * PF_PARTS,
                     all->hits + hit,
                     all->shares + hit,
                     all->thresholds + hit,
                     all->clusters_near + hit,
                     all->boxes + hit / SG_WARP_SIZE + row,
                     true};
        cluster_shared(batch, &self, &work, task, &topo);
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
            out->cells[to + i] = work.cells[from + i];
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
    work.nearby_rows = sg_gpu_scratch_rows(call);
    work.nearby = SG_SCRATCH(call, uint32_t, (size_t)work.nearby_rows.capacity * SG_WARP_SIZE);
    work.unbounded = {SG_SCRATCH(call, SgPfCentre, n_clusters),
                      SG_SCRATCH(call, SgPfBounds, n_clusters),
                      SG_SCRATCH(call, float, n_clusters),
                      SG_SCRATCH(call, Nearby, n_clusters * PF_PARTS),
                      SG_SCRATCH(call, SgPfHit, n_hits),
                      SG_SCRATCH(call, HitShares, n_hits),
                      SG_SCRATCH(call, float, n_hits),
                      SG_SCRATCH(call, Nearby, n_hits),
                      SG_SCRATCH(call, Box, n_hits / SG_WARP_SIZE + n_clusters)};
    work.listed = sg_gpu_scratch_rows(call);
    work.first_listed = SG_SCRATCH(call, uint32_t, n_clusters);
    work.cells = SG_SCRATCH(call, int64_t, work.listed.capacity);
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
    sg_gpu_fill_bytes(call, work.events.lit, 0, n_words * sizeof *work.events.lit);
    sg_gpu_fill_bytes(call, work.n_tasks, 0, N_SIZES * sizeof *work.n_tasks);
    SG_LAUNCH(find_topos, sg_gpu_event_grid(call), EVENT_THREADS, call, *self, work, refusals);
    SG_LAUNCH(cluster_unbounded, block_for_each(self, 1024), UNBOUNDED_THREADS, call, *self, work);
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
