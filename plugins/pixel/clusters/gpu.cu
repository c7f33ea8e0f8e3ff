/* Sorts the digis by module, clusters them tile by tile into an unordered list, and then puts each
 * cluster in its place. */
#include "plugins/pixel/clusters/tile.cuh"

/* A tile has the modules that begin within a stretch of TILE_STRETCH pixels. */
enum { TILE_STRETCH = 1024, SHARED_PIXELS = 1536, SHARED_SLOTS = 2048, TILE_THREADS = 256 };
enum { THREADS = 256, LARGE_TILE_WORDS = 5 };

typedef struct __align__(16)
{
    Cluster cluster;
}
Found;

typedef struct {
    uint32_t event, module;
    int32_t row; /* in the event's clusters, or -1 if it fails the cut */
} FoundPlace;

typedef struct {
    /* By event and module, with one more for each event's total: first counts, then their sums. */
    uint32_t *first_pixel, *first_cluster;
    uint32_t *rank;       /* by digi: its place among its module's */
    uint32_t *tile_first; /* by event and tile */
    Pixel *pixels;
    uint32_t *origin;      /* by pixel: its digi; NULL unless members are wanted */
    uint32_t *large_tiles; /* LARGE_TILE_WORDS for each pixel */
    uint32_t *keys;        /* from a module's first pixel on: the lowest key of each cluster */
    SgRows found_rows;
    Found *found;
    FoundPlace *found_places;
} Work;

static __device__ size_t module_base(const Clusters *self, uint32_t event)
{
    return (size_t)event * (self->n_modules + 1);
}

/* An event's tiles, and their end, never reach the next event's. */
static __device__ uint32_t *tiles_of_event(const Clusters *self, Work work)
{
    return work.tile_first + sg_gpu_first(self->digis.rows) / TILE_STRETCH + 2 * sg_gpu_event();
}

static __global__ void count_pixels(SgGpuBatch batch, const __grid_constant__ Clusters self,
                                    Work work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.digis.rows), count = sg_gpu_count(self.digis.rows);
    const uint32_t lane = threadIdx.x % SG_WARP_SIZE;
    uint32_t *counts = work.first_pixel + module_base(&self, sg_gpu_event());
    SG_GPU_FOR_ROWS (digi, (count + SG_WARP_SIZE - 1) / SG_WARP_SIZE * SG_WARP_SIZE) {
        /* One atomic for each run of a module within the warp. */
        const uint32_t module = digi < count ? self.digis.module[first + digi] : SG_NONE;
        const uint32_t previous = __shfl_up_sync(SG_WHOLE_WARP, module, 1);
        const uint32_t heads = __ballot_sync(SG_WHOLE_WARP, lane == 0 || module != previous);
        const uint32_t head = 31 - __clz(heads << (31 - lane) >> (31 - lane));
        const uint32_t later_heads = heads >> lane >> 1;
        const uint32_t length = later_heads ? __ffs(later_heads) : SG_WARP_SIZE - lane;
        uint32_t rank = lane == head && digi < count ? atomicAdd(&counts[module], length) : 0;
        rank = __shfl_sync(SG_WHOLE_WARP, rank, head) + lane - head;
        if (digi < count) {
            work.rank[first + digi] = rank;
        }
    }
}

static __global__ void plan_tiles(SgGpuBatch batch, const __grid_constant__ Clusters self,
                                  Work work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    uint32_t *first_pixel = work.first_pixel + module_base(&self, sg_gpu_event());
    uint32_t *tile_first = tiles_of_event(&self, work);
    const uint32_t count = sg_block_scan_array(first_pixel, self.n_modules + 1);
    SG_GPU_FOR_ROWS (module, self.n_modules) {
        const uint32_t end = first_pixel[module + 1];
        for (uint32_t tile = first_pixel[module] / TILE_STRETCH + 1; tile * TILE_STRETCH <= end;
             tile++) {
            tile_first[tile] = end;
        }
    }
    if (threadIdx.x == 0) {
        tile_first[0] = 0;
        tile_first[count / TILE_STRETCH + 1] = count;
    }
    if (sg_is_bound(self.members.rows)) {
        sg_gpu_set_count(batch, self.members.rows, count);
    }
}

static __global__ void sort_pixels(SgGpuBatch batch, const __grid_constant__ Clusters self,
                                   Work work, uint32_t outside)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const SgDigisIn *digis = &self.digis;
    const uint32_t first = sg_gpu_first(digis->rows);
    const uint32_t *first_pixel = work.first_pixel + module_base(&self, sg_gpu_event());
    SG_GPU_FOR_ROWS (row, sg_gpu_count(digis->rows)) {
        const uint32_t digi = first + row, module = digis->module[digi];
        const uint32_t at = first + first_pixel[module] + work.rank[digi];
        const ClusterModule sensor = self.modules[module];
        const Pixel pixel = {pixel_key(digis->row[digi], digis->column[digi]), (uint16_t)module,
                             digis->charge[digi]};
        if (digis->row[digi] >= sensor.n_rows || digis->column[digi] >= sensor.n_columns) {
            sg_gpu_fail(batch, outside);
        }
        work.pixels[at] = pixel;
        if (work.origin) {
            work.origin[at] = digi;
        }
    }
}

/* Sums one cluster of a tile that begins at batch pixel `first`, into place `at` of the list. */
static __device__ __forceinline__ void sum_cluster(const Clusters *self, Work work, Tile tile,
                                                   uint32_t first, uint32_t root, uint32_t at)
{
    Found found = {empty_cluster()};
    for (uint32_t pixel = tile.parent[root]; pixel != SG_NONE; pixel = tile.other[pixel]) {
        const Pixel own = tile.pixels[pixel];
        const Cluster part = cluster_of_pixel(own.key, own.charge);
        cluster_join(&found.cluster, &part);
        if (work.origin) {
            self->members.cluster[work.origin[first + pixel]] = (int32_t)at;
        }
    }
    const uint32_t module = tile.pixels[root].module;
    const bool passes = found.cluster.charge > self->modules[module].charge_cut;
    const FoundPlace place = {sg_gpu_event(), module, passes ? 0 : -1};
    work.found[at] = found;
    work.found_places[at] = place;
    if (passes) {
        const size_t entry = module_base(self, sg_gpu_event()) + module;
        const uint32_t slot = atomicAdd(&work.first_cluster[entry], 1u);
        work.keys[sg_gpu_first(self->digis.rows) + work.first_pixel[entry] + slot] =
            found.cluster.lowest_key;
    }
}

static __device__ __forceinline__ void cluster_tile(SgGpuBatch batch, const Clusters *self,
                                                    Work work, Tile tile, uint32_t first)
{
    __shared__ uint32_t n_roots, first_found;
    if (threadIdx.x == 0) {
        n_roots = 0;
    }
    find_roots(tile);
    list_clusters(tile, &n_roots);
    if (threadIdx.x == 0) {
        first_found = sg_gpu_claim(batch, work.found_rows, n_roots);
    }
    __syncthreads();
    for (uint32_t k = threadIdx.x; k < n_roots && first_found != SG_NONE; k += blockDim.x) {
        sum_cluster(self, work, tile, first, tile.slots[k], first_found + k);
    }
    __syncthreads();
}

static __global__ void __launch_bounds__(TILE_THREADS)
    cluster_tiles(SgGpuBatch batch, const __grid_constant__ Clusters self, Work work)
{
    __shared__ Pixel pixels[SHARED_PIXELS];
    __shared__ uint32_t parent[SHARED_PIXELS], root[SHARED_PIXELS], other[SHARED_PIXELS];
    __shared__ uint32_t slots[SHARED_SLOTS];
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t *tile_first = tiles_of_event(&self, work);
    for (uint32_t t = blockIdx.x; t <= sg_gpu_count(self.digis.rows) / TILE_STRETCH;
         t += gridDim.x) {
        const uint32_t first = sg_gpu_first(self.digis.rows) + tile_first[t];
        const uint32_t count = tile_first[t + 1] - tile_first[t];
        if (count > SHARED_PIXELS) {
            uint32_t *words = work.large_tiles + (size_t)first * LARGE_TILE_WORDS;
            const size_t n = count;
            const Tile tile = {
                work.pixels + first,       count, words, words + n, words + 2 * n, words + 3 * n,
                UINT32_MAX >> __clz(count)};
            cluster_tile(batch, &self, work, tile, first);
        } else if (count > 0) {
            const Tile tile = {pixels, count, parent, root, other, slots, SHARED_SLOTS - 1};
            FOR_TILE_PIXELS (pixel, tile) {
                pixels[pixel] = work.pixels[first + pixel];
            }
            cluster_tile(batch, &self, work, tile, first);
        }
    }
}

static __global__ void count_clusters(SgGpuBatch batch, const __grid_constant__ Clusters self,
                                      Work work)
{
    if (!sg_gpu_stopped(batch)) {
        uint32_t *counts = work.first_cluster + module_base(&self, sg_gpu_event());
        sg_gpu_set_count(batch, self.clusters.rows,
                         sg_block_scan_array(counts, self.n_modules + 1));
    }
}

static __global__ void store_clusters(SgGpuBatch batch, const __grid_constant__ Clusters self,
                                      Work work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    SG_GPU_FOR_CLAIMED (at, batch, work.found_rows) {
        const FoundPlace place = work.found_places[at];
        if (place.row < 0) {
            continue;
        }
        const Found found = work.found[at];
        const size_t entry = module_base(&self, place.event) + place.module;
        const uint32_t *keys =
            work.keys + self.digis.rows.offsets[place.event] + work.first_pixel[entry];
        uint32_t row = work.first_cluster[entry];
        for (uint32_t k = work.first_cluster[entry + 1] - row; k-- > 0;) {
            row += keys[k] < found.cluster.lowest_key;
        }
        store_cluster(&self.clusters, self.clusters.rows.offsets[place.event] + row, place.module,
                      &found.cluster);
        if (work.origin) {
            work.found_places[at].row = (int32_t)row;
        }
    }
}

/* Until now a member held its cluster's place in the unordered list. */
static __global__ void store_members(SgGpuBatch batch, SgClusterMembers members, Work work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    int32_t *cluster = members.cluster + sg_gpu_first(members.rows);
    SG_GPU_FOR_ROWS (row, sg_gpu_count(members.rows)) {
        cluster[row] = work.found_places[cluster[row]].row;
    }
}

SG_METHOD(clusters_gpu)
{
    const Clusters *self = (const Clusters *)module;
    const size_t n_digis = self->digis.rows.capacity, n_events = call->gpu.n_events;
    const size_t n_entries = n_events * (self->n_modules + 1);
    Work work = {SG_SCRATCH(call, uint32_t, 2 * n_entries)};
    work.tile_first = SG_SCRATCH(call, uint32_t, n_digis / TILE_STRETCH + 2 * n_events + 1);
    work.pixels = SG_SCRATCH(call, Pixel, n_digis);
    work.origin = sg_is_bound(self->members.rows) ? SG_SCRATCH(call, uint32_t, n_digis) : NULL;
    work.large_tiles = SG_SCRATCH(call, uint32_t, n_digis * LARGE_TILE_WORDS);
    work.keys = work.rank = SG_SCRATCH(call, uint32_t, n_digis);
    work.found_rows = sg_gpu_scratch_rows(call);
    work.found = SG_SCRATCH(call, Found, work.found_rows.capacity);
    work.found_places = SG_SCRATCH(call, FoundPlace, work.found_rows.capacity);
    if (call->status != SG_OK) {
        return call->status;
    }
    work.first_cluster = work.first_pixel + n_entries;
    sg_gpu_fill_bytes(call, work.first_pixel, 0, 2 * n_entries * sizeof(uint32_t));

    const dim3 digi_grid = sg_gpu_row_grid(call, self->digis.rows, 4 * THREADS);
    SG_LAUNCH(count_pixels, digi_grid, THREADS, call, *self, work);
    SG_LAUNCH(plan_tiles, sg_gpu_event_grid(call), 512, call, *self, work);
    SG_LAUNCH(sort_pixels, digi_grid, THREADS, call, *self, work,
              sg_gpu_error(call, PIXEL_OUTSIDE));
    SG_LAUNCH(cluster_tiles, sg_gpu_row_grid(call, self->digis.rows, TILE_STRETCH), TILE_THREADS,
              call, *self, work);
    SG_LAUNCH(count_clusters, sg_gpu_event_grid(call), 512, call, *self, work);
    SG_LAUNCH(store_clusters, sg_gpu_row_grid(call, work.found_rows, THREADS), THREADS, call, *self,
              work);
    if (work.origin) {
        SG_LAUNCH(store_members, digi_grid, THREADS, call, self->members, work);
    }
    return sg_gpu_enqueued(call);
}
