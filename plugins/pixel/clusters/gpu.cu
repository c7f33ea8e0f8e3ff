/* Clusters the pixels tile by tile, in the order in which their modules come, and then stores the
 * clusters by module. An event whose modules are mixed up is sorted first. */
#include "plugins/lib/team.h"
#include "plugins/lib/warp.cuh"
#include "plugins/pixel/clusters/tile_sums.cuh"

enum {
    TILE_PIXELS = TILE_THREADS * GROUP,
    /* A block takes the modules that end within a stretch of pixels. Mostly they fit in a tile. */
    STRETCH = TILE_PIXELS / 8 * 7,
    SHARED_CLUSTERS = TILE_PIXELS / 2,
    SHARED_HALF = ((SHARED_CLUSTERS + 1) * SUMS_WORDS + 7) / 8 * 4,
    EVENT_THREADS = 1024,
    ROW_THREADS = 256,
    MARK_ROWS = 16,
};

/* A large module claims its memory in these: a word for each thread. */
typedef struct __align__(16)
{
    uint32_t words[TILE_THREADS];
}
Page;

/* A module that does not fit in shared memory. */
typedef struct {
    uint32_t event, begin, end;
} LargeModule;

typedef struct {
    Grid grid;
    uint32_t tile_modules; /* the most whose coarse bitmap fits in shared memory */
    uint32_t outside;      /* the error code */
    uint32_t *is_mixed;    /* by event */
    uint32_t *first_pixel; /* by event and module, with one more for each event */
    List list;             /* likewise */
    /* The digis of the mixed events, sorted by module. */
    uint32_t *module, *origin;
    uint16_t *row, *column, *charge;
    uint32_t *marks; /* the module of every MARK_ROWS-th row of the product */
    SgRows large_rows, page_rows;
    LargeModule *large_modules;
    Page *pages;
} Work;

#define PARAMETERS                                                                                 \
    SgGpuBatch batch, const __grid_constant__ Clusters self, const __grid_constant__ Work work

static __device__ __forceinline__ size_t first_entry(const Clusters *self, uint32_t event)
{
    return (size_t)event * (self->n_modules + 1);
}

static __device__ __forceinline__ List event_list(const Clusters *self, const Work *work,
                                                  uint32_t event)
{
    const List list = {work->list.sizes, work->list.edge_charges,
                       work->list.first + first_entry(self, event),
                       work->list.end + first_entry(self, event)};
    return list;
}

static __device__ __forceinline__ Pixels pixels_in(const Clusters *self, const Work *work,
                                                   bool is_mixed)
{
    const SgDigisIn *digis = &self->digis;
    const uint32_t capacity = digis->rows.capacity;
    const Pixels given = {digis->module, digis->row, digis->column, digis->charge, NULL, capacity};
    const Pixels sorted = {work->module, work->row,    work->column,
                           work->charge, work->origin, capacity};
    return is_mixed ? sorted : given;
}

/* A bit for each pixel of the group that lies in `begin` to `end`. */
static __device__ __forceinline__ uint32_t group_within(uint32_t first, uint32_t begin,
                                                        uint32_t end)
{
    const uint32_t before = min(max(begin, first) - first, GROUP);
    return ((1u << min(max(end, first) - first, GROUP)) - 1) >> before << before;
}

/* A bit for each pixel of the group whose module is not that of the pixel before, in the rows
 * after `begin` and before `end`. */
static __device__ __forceinline__ uint32_t module_changes(const Pixels *pixels, const Group *group,
                                                          uint32_t first, uint32_t begin,
                                                          uint32_t end)
{
    uint32_t previous = pixels->module[max(first, begin + 1) - 1], changes = 0;
    FOR_GROUP (k) {
        changes |= (uint32_t)(group->module[k] != previous) << k;
        previous = group->module[k];
    }
    return changes & group_within(first, begin + 1, end);
}

static __device__ void sort_by_module(const Clusters *self, const Work *work, uint32_t *first_pixel,
                                      uint32_t *n_placed)
{
    const SgDigisIn *digis = &self->digis;
    const uint32_t first = sg_gpu_first(digis->rows), count = sg_gpu_count(digis->rows);
    FOR_EACH (module, self->n_modules) {
        first_pixel[module] = 0;
    }
    __syncthreads();
    FOR_EACH (k, count) {
        atomicAdd(&first_pixel[digis->module[first + k]], 1u);
    }
    sg_block_scan_array(first_pixel, self->n_modules);
    FOR_EACH (k, count) {
        const uint32_t digi = first + k, module = digis->module[digi];
        const uint32_t at = first + first_pixel[module] + atomicAdd(&n_placed[module], 1u);
        work->module[at] = module;
        work->row[at] = digis->row[digi];
        work->column[at] = digis->column[digi];
        work->charge[at] = digis->charge[digi];
        work->origin[at] = digi;
    }
    __syncthreads();
    FOR_EACH (module, self->n_modules) {
        first_pixel[module] += first;
        n_placed[module] = 0;
    }
}

/* Finds where each module's pixels begin. A detector sends them together; if there are more runs of
 * pixels than modules with pixels, the event is mixed. */
static __global__ void __launch_bounds__(EVENT_THREADS) find_modules(PARAMETERS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const Pixels pixels = pixels_in(&self, &work, false);
    const List list = event_list(&self, &work, sg_gpu_event());
    uint32_t *first_pixel = work.first_pixel + first_entry(&self, sg_gpu_event());
    const uint32_t begin = sg_gpu_first(self.digis.rows), count = sg_gpu_count(self.digis.rows);
    FOR_EACH (module, self.n_modules + 1) {
        first_pixel[module] = list.first[module] = SG_NONE;
        list.end[module] = 0;
    }
    __syncthreads();
    uint32_t n_runs = 0, n_modules = 0;
    for (uint32_t first = (begin / GROUP + threadIdx.x) * GROUP; count > 0 && first < begin + count;
         first += EVENT_THREADS * GROUP) {
        const Group group = load_group(&pixels, first);
        const uint32_t starts = module_changes(&pixels, &group, first, begin, begin + count) |
                                (first <= begin ? 1u << (begin - first) : 0);
        n_runs += __popc(starts);
        FOR_GROUP (k) {
            if (starts >> k & 1) {
                first_pixel[group.module[k]] = first + k;
            }
        }
    }
    sg_block_scan(n_runs, &n_runs);
    FOR_EACH (module, self.n_modules) {
        n_modules += first_pixel[module] != SG_NONE;
    }
    sg_block_scan(n_modules, &n_modules);
    if (n_runs > n_modules) {
        sort_by_module(&self, &work, first_pixel, list.end);
    }
    if (threadIdx.x == 0) {
        work.is_mixed[sg_gpu_event()] = n_runs > n_modules;
    }
    if (sg_is_bound(self.members.rows)) {
        sg_gpu_set_count(batch, self.members.rows, count);
    }
}

/* Gives the thread's pixels from `first` on their cells. Each bit of `changes` is a new module. */
static __device__ __forceinline__ void place_group(Grid grid, const Tile *tile, const Group *group,
                                                   uint32_t first, uint32_t module_in_tile,
                                                   uint32_t changes)
{
    const uint32_t within = group_within(tile->first_own + first, tile->begin, tile->end);
    FOR_GROUP (k) {
        module_in_tile += changes >> k & 1;
        const uint32_t cell = grid_cell(grid, module_in_tile, half_word(group->rows, k),
                                        half_word(group->columns, k));
        tile->own[first + k].cell = within >> k & 1 ? cell : 0;
    }
}

/* Clusters as many of the modules from `begin` to `end` as fit, and returns where they end. */
static __device__ __forceinline__ uint32_t cluster_in_shared(SgGpuBatch batch, const Clusters *self,
                                                             const Work *work, const Pixels *pixels,
                                                             uint32_t begin, uint32_t end)
{
    __shared__ uint4 words[2 * SHARED_HALF / 4];
    __shared__ uint32_t first_left_out;
    Pixel own[GROUP];
    const uint32_t first = (begin / GROUP + threadIdx.x) * GROUP;
    Tile tile = {begin, end, first, GROUP, own, (uint32_t *)words, SHARED_HALF, SHARED_CLUSTERS};
    const Group group = load_group(pixels, first < end ? first : 0);
    const uint32_t changes = first < end ? module_changes(pixels, &group, first, begin, end) : 0;
    uint32_t n_changes;
    const uint32_t before = tile_scan(__popc(changes), &n_changes);
    if (n_changes >= work->tile_modules) {
        for (uint32_t rest = changes, module = before + 1; rest; rest &= rest - 1, module++) {
            if (module == work->tile_modules) {
                first_left_out = first + __ffs((int)rest) - 1;
            }
        }
        __syncthreads();
        tile.end = first_left_out;
    }
    place_group(work->grid, &tile, &group, 0, before, changes);
    cluster_tile(batch, self, pixels, work->grid, event_list(self, work, sg_gpu_event()), &tile,
                 min(n_changes + 1, work->tile_modules), work->outside);
    return tile.end;
}

/* Queues the module at `begin`, and returns where it ends, which is at `limit` or before. */
static __device__ __forceinline__ uint32_t queue_large_module(SgGpuBatch batch, const Work *work,
                                                              const uint32_t *modules,
                                                              uint32_t begin, uint32_t limit)
{
    uint32_t end = begin + 1;
    /* NOLINTNEXTLINE(clang-analyzer-core.*): `limit` is above `begin` */
    for (uint32_t step = 1u << 31 >> __clz((int)(limit - begin)); step > 0; step /= 2) {
        end += step <= limit - end && modules[end + step - 1] == modules[begin] ? step : 0;
    }
    const uint32_t place = threadIdx.x == 0 ? sg_gpu_claim(batch, work->large_rows, 1) : SG_NONE;
    if (place != SG_NONE) {
        work->large_modules[place] = {sg_gpu_event(), begin, end};
    }
    return end;
}

/* Where the module of this pixel begins; `end` for a pixel from there on. */
static __device__ __forceinline__ uint32_t module_start(const Pixels *pixels,
                                                        const uint32_t *first_pixel, uint32_t pixel,
                                                        uint32_t end)
{
    return pixel < end ? first_pixel[pixels->module[pixel]] : end;
}

static __global__ void AT_ONCE(TILE_THREADS, 4) cluster_tiles(PARAMETERS)
{
    const uint32_t first = sg_gpu_first(self.digis.rows);
    const uint32_t event_end = first + sg_gpu_count(self.digis.rows);
    const Pixels pixels = pixels_in(&self, &work, work.is_mixed[sg_gpu_event()]);
    const uint32_t *first_pixel = work.first_pixel + first_entry(&self, sg_gpu_event());
    if (sg_gpu_stopped(batch)) {
        return;
    }
    for (uint32_t stretch = first + blockIdx.x * STRETCH; stretch < event_end;
         stretch += gridDim.x * STRETCH) {
        uint32_t begin = module_start(&pixels, first_pixel, stretch, event_end);
        const uint32_t end = module_start(&pixels, first_pixel, stretch + STRETCH, event_end);
        while (begin < end) {
            const uint32_t fitting =
                module_start(&pixels, first_pixel, begin / GROUP * GROUP + TILE_PIXELS - 1, end);
            begin = fitting > begin && work.tile_modules > 0
                        ? cluster_in_shared(batch, &self, &work, &pixels, begin, fitting)
                        : queue_large_module(batch, &work, pixels.module, begin, end);
        }
    }
}

static __global__ void __launch_bounds__(TILE_THREADS) cluster_large_modules(PARAMETERS)
{
    __shared__ uint32_t first_page;
    if (sg_gpu_stopped(batch)) {
        return;
    }
    for (uint32_t place = blockIdx.x; place < sg_gpu_claimed(batch, work.large_rows);
         place += gridDim.x) {
        const LargeModule large = work.large_modules[place];
        const Pixels pixels = pixels_in(&self, &work, work.is_mixed[large.event]);
        const uint32_t base = large.begin / GROUP * GROUP;
        const uint32_t n_own = ((large.end - base) / TILE_PIXELS + 1) * GROUP;
        const uint32_t own_pages = n_own * (uint32_t)(sizeof(Pixel) / sizeof(uint32_t));
        const uint32_t half_pages = max(3 * n_own, coarse_words(work.grid, 1) / TILE_THREADS) + 1;
        if (threadIdx.x == 0) {
            first_page = sg_gpu_claim(batch, work.page_rows,
                                      own_pages + max(2 * half_pages, SUMS_WORDS * n_own + 1));
        }
        __syncthreads();
        if (first_page == SG_NONE) {
            return;
        }
        Page *pages = work.pages + first_page;
        const Tile tile = {large.begin,
                           large.end,
                           base + threadIdx.x * n_own,
                           n_own,
                           (Pixel *)pages + (size_t)threadIdx.x * n_own,
                           (uint32_t *)(pages + own_pages),
                           half_pages * TILE_THREADS,
                           n_own * TILE_THREADS};
        FOR_OWN_GROUPS (first, &tile) {
            const Group group = load_group(&pixels, tile.first_own + first);
            place_group(work.grid, &tile, &group, first, 0, 0);
        }
        cluster_tile(batch, &self, &pixels, work.grid, event_list(&self, &work, large.event), &tile,
                     1, work.outside);
    }
}

/* An event has no more clusters than digis, and one more mark for its end. */
static __device__ __forceinline__ uint32_t *event_marks(const Clusters *self, const Work *work)
{
    return work->marks + sg_gpu_first(self->digis.rows) / MARK_ROWS + 2 * sg_gpu_event();
}

/* Turns the end of each module's part of the list into the module's first row in the product. */
static __global__ void __launch_bounds__(EVENT_THREADS) count_clusters(PARAMETERS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const List list = event_list(&self, &work, sg_gpu_event());
    FOR_EACH (module, self.n_modules) {
        list.end[module] -= min(list.first[module], list.end[module]);
    }
    const uint32_t count = sg_block_scan_array(list.end, self.n_modules + 1);
    uint32_t *marks = event_marks(&self, &work);
    FOR_EACH (module, self.n_modules) {
        const uint32_t end = list.end[module + 1];
        for (uint32_t mark = (list.end[module] + MARK_ROWS - 1) / MARK_ROWS; mark * MARK_ROWS < end;
             mark++) {
            marks[mark] = module;
        }
    }
    if (threadIdx.x == 0) {
        marks[(count + MARK_ROWS - 1) / MARK_ROWS] = self.n_modules - 1;
    }
    sg_gpu_set_count(batch, self.clusters.rows, count);
}

static __device__ __forceinline__ void store_cluster(const SgClusters *out, uint32_t row,
                                                     uint32_t module, ListedSize size,
                                                     ListedCharges charges)
{
    out->module[row] = module;
    out->n_pixels[row] = size.n_pixels;
    out->charge[row] = size.charge;
    out->row_min[row] = size.edges[ROW_MIN];
    out->row_max[row] = size.edges[ROW_MAX];
    out->column_min[row] = size.edges[COLUMN_MIN];
    out->column_max[row] = size.edges[COLUMN_MAX];
    out->charge_row_min[row] = charges.at_edge[ROW_MIN];
    out->charge_row_max[row] = charges.at_edge[ROW_MAX];
    out->charge_column_min[row] = charges.at_edge[COLUMN_MIN];
    out->charge_column_max[row] = charges.at_edge[COLUMN_MAX];
}

static __global__ void store_clusters(PARAMETERS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const SgClusters *out = &self.clusters;
    const List list = event_list(&self, &work, sg_gpu_event());
    const uint32_t *first_row = list.end;
    const uint32_t *marks = event_marks(&self, &work);
    const uint32_t first = sg_gpu_first(out->rows);
    FOR_ALIGNED_ROWS (cluster, out->rows) {
        uint32_t module = marks[cluster / MARK_ROWS];
        for (uint32_t left = marks[cluster / MARK_ROWS + 1] - module + 1; left > 1;
             left -= left / 2) {
            module += first_row[module + left / 2] <= cluster ? left / 2 : 0;
        }
        const uint32_t place = list.first[module] + cluster - first_row[module];
        store_cluster(out, first + cluster, module, list.sizes[place], list.edge_charges[place]);
    }
    if (sg_is_bound(self.members.rows)) {
        SG_GPU_FOR_ROWS (member, sg_gpu_count(self.digis.rows)) {
            const uint32_t digi = sg_gpu_first(self.digis.rows) + member;
            const uint32_t module = self.digis.module[digi];
            const uint32_t place = (uint32_t)self.members.cluster[digi];
            self.members.cluster[digi] =
                place == SG_NONE ? -1 : (int32_t)(place - list.first[module] + first_row[module]);
        }
    }
}

/* A failure is left in call->status. */
static Work allocate_work(const Clusters *self, SgCall *call)
{
    const size_t n_digis = self->digis.rows.capacity;
    const size_t n_entries = (size_t)call->gpu.n_events * (self->n_modules + 1);
    Work work;
    work.grid.column_cells = self->most_rows + 1;
    work.grid.module_cells = work.grid.column_cells * (self->most_columns + 1);
    work.tile_modules =
        (SHARED_HALF - coarse_words(work.grid, 0)) * 32 * 32 / work.grid.module_cells;
    work.outside = sg_gpu_error(call, PIXEL_OUTSIDE);
    work.is_mixed = SG_SCRATCH(call, uint32_t, call->gpu.n_events);
    work.first_pixel = SG_SCRATCH(call, uint32_t, n_entries);
    work.list.sizes = SG_SCRATCH(call, ListedSize, n_digis);
    work.list.edge_charges = SG_SCRATCH(call, ListedCharges, n_digis);
    work.list.first = SG_SCRATCH(call, uint32_t, n_entries);
    work.list.end = SG_SCRATCH(call, uint32_t, n_entries);
    work.module = SG_SCRATCH(call, uint32_t, n_digis);
    work.origin = SG_SCRATCH(call, uint32_t, n_digis);
    work.row = SG_SCRATCH(call, uint16_t, n_digis);
    work.column = SG_SCRATCH(call, uint16_t, n_digis);
    work.charge = SG_SCRATCH(call, uint16_t, n_digis);
    work.marks = SG_SCRATCH(call, uint32_t, n_digis / MARK_ROWS + 2 * call->gpu.n_events);
    work.large_rows = sg_gpu_scratch_rows(call);
    work.large_modules = SG_SCRATCH(call, LargeModule, work.large_rows.capacity);
    work.page_rows = sg_gpu_scratch_rows(call);
    work.pages = SG_SCRATCH(call, Page, work.page_rows.capacity);
    return work;
}

SG_METHOD(clusters_gpu)
{
    const Clusters *self = (const Clusters *)module;
    const Work work = allocate_work(self, call);
    if (call->status != SG_OK) {
        return call->status;
    }
    SG_LAUNCH(find_modules, sg_gpu_event_grid(call), EVENT_THREADS, call, *self, work);
    SG_LAUNCH(cluster_tiles, sg_gpu_row_grid(call, self->digis.rows, STRETCH), TILE_THREADS, call,
              *self, work);
    SG_LAUNCH(cluster_large_modules, work.large_rows.capacity + 1, TILE_THREADS, call, *self, work);
    SG_LAUNCH(count_clusters, sg_gpu_event_grid(call), EVENT_THREADS / 2, call, *self, work);
    SG_LAUNCH(store_clusters, sg_gpu_row_grid(call, self->clusters.rows, 2 * ROW_THREADS),
              ROW_THREADS, call, *self, work);
    return sg_gpu_enqueued(call);
}
