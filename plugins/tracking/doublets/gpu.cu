/* A thread takes an inner hit. Neighbouring threads have nearly the same windows, so they read the
 * same outer hits. Counting keeps a bit for each candidate, which spares the cuts when storing. */
#include "plugins/tracking/doublets/doublets.h"

#include <sagitta/gpu.cuh>

enum { THREADS = 256, SEARCH_THREADS = 128, KEPT_MASKS = 8, STAGED_DOUBLETS = 3072 };

typedef struct {
    uint32_t *first_in_bin; /* by event and bin */
    uint32_t *bin, *rank;   /* by hit; the rank within the bin is arbitrary */
    uint32_t *binned;       /* hits by bin and rank */
    /* By sorted hit. */
    DoubletHit *sorted;
    uint32_t *hit;
    uint16_t *layer;
    uint32_t *places;
    uint32_t *masks; /* KEPT_MASKS arrays, each of the hits' capacity */
} Work;

static __device__ uint32_t *bins_of_event(const Doublets *self, Work work)
{
    return work.first_in_bin + (size_t)sg_gpu_event() * count_bins(self);
}

static __global__ void bin_hits(SgGpuBatch batch, const __grid_constant__ Doublets self, Work work,
                                uint32_t mismatch)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.hits.rows), count = sg_gpu_count(self.hits.rows);
    if (sg_is_bound(self.mask.rows) &&
        (sg_gpu_first(self.mask.rows) != first || sg_gpu_count(self.mask.rows) != count)) {
        sg_gpu_fail(batch, mismatch);
        return;
    }
    SG_GPU_FOR_ROWS (row, count) {
        const uint32_t hit = first + row;
        const uint32_t bin =
            bin_of(&self, hit, (float)azimuth_of(self.hits.x[hit], self.hits.y[hit]));
        work.bin[hit] = bin;
        work.rank[hit] = atomicAdd(&bins_of_event(&self, work)[bin], 1u);
    }
}

static __global__ void place_bins(SgGpuBatch batch, const __grid_constant__ Doublets self,
                                  Work work)
{
    if (!sg_gpu_stopped(batch)) {
        sg_block_scan_array(bins_of_event(&self, work), count_bins(&self));
    }
}

static __global__ void fill_bins(SgGpuBatch batch, const __grid_constant__ Doublets self, Work work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.hits.rows);
    const uint32_t *first_in_bin = bins_of_event(&self, work);
    SG_GPU_FOR_ROWS (row, sg_gpu_count(self.hits.rows)) {
        work.binned[first + first_in_bin[work.bin[first + row]] + work.rank[first + row]] = row;
    }
}

/* Orders each bin by falling row. The masked hits, in the last bin, need no order. */
static __global__ void sort_bins(SgGpuBatch batch, const __grid_constant__ Doublets self, Work work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const SgHitsIn *hits = &self.hits;
    const uint32_t first = sg_gpu_first(hits->rows);
    const uint32_t *first_in_bin = bins_of_event(&self, work);
    SG_GPU_FOR_ROWS (place, first_in_bin[count_bins(&self) - 1]) {
        const uint32_t row = work.binned[first + place], hit = first + row, bin = work.bin[hit];
        uint32_t at = first + first_in_bin[bin];
        for (uint32_t other = at, end = first + first_in_bin[bin + 1]; other < end; other++) {
            at += work.binned[other] > row;
        }
        work.sorted[at] = doublet_hit(hits->x[hit], hits->y[hit], hits->z[hit], hits->size_y[hit]);
        work.hit[at] = row;
        work.layer[at] = (uint16_t)(bin / LAYER_BINS);
    }
}

static __device__ __forceinline__ uint32_t test_hits(const LayerPair *pair, DoubletHit inner,
                                                     const DoubletHit *outer, uint32_t count)
{
    enum { SG_METHOD_INLINE = 4 };
    uint32_t mask = 0;
    /* The last step may read other hits, or the padding. */
    for (uint32_t first = 0; first < count; first += SG_METHOD_INLINE) {
        uint32_t bits = 0;
        for (uint32_t k = 0; k < SG_METHOD_INLINE; k++) {
            const DoubletHit own = (outer + first)[k];
            bits |= (uint32_t)(doublet_passes(pair, inner, own) & sizes_agree(pair, inner, own) &
                               size_matches_slope(pair, inner, own))
                    << k;
        }
        mask |= bits << first;
    }
    return mask & (uint32_t)((UINT64_C(1) << count) - 1);
}

/* Collects a block's doublets in shared memory, so that they are written side by side. */
typedef struct {
    uint32_t outer[STAGED_DOUBLETS]; /* sorted hits */
    uint8_t thread[STAGED_DOUBLETS];
} Stage;

typedef struct {
    Stage *stage;   /* NULL when counting */
    uint32_t first; /* the block's first row in the batch */
    uint32_t next;  /* counted from there */
} Output;

static __device__ __forceinline__ void put_doublets(const Doublets *self, Work work, Output *out,
                                                    uint32_t inner, uint32_t outer, uint32_t mask)
{
    for (; mask; mask &= mask - 1, out->next++) {
        if (out->next < STAGED_DOUBLETS) {
            out->stage->outer[out->next] = outer + __ffs(mask) - 1;
            out->stage->thread[out->next] = (uint8_t)threadIdx.x;
        } else {
            self->doublets.inner[out->first + out->next] = work.hit[inner];
            self->doublets.outer[out->first + out->next] = work.hit[outer + __ffs(mask) - 1];
        }
    }
}

/* Goes through the windows of batch-wide sorted hit `at`, and counts or stores its doublets. */
static __device__ __forceinline__ void search(const Doublets *self, Work work, uint32_t at,
                                              Output *out)
{
    const uint32_t first = sg_gpu_first(self->hits.rows);
    const DoubletHit own = work.sorted[at];
    const uint32_t end_pair = self->first_pair[work.layer[at] + 1];
    uint32_t n_masks = 0;
    for (uint32_t p = self->first_pair[work.layer[at]];; p++) {
        /* Skipping here lets threads that search different pairs do so together. */
        while (p < end_pair && !inner_hit_passes(&self->layer_pairs[p], own)) {
            p++;
        }
        if (p == end_pair) {
            return;
        }
        const LayerPair pair = self->layer_pairs[p];
        for (uint32_t part = 0; part < count_window_parts(&pair, own.azimuth); part++) {
            const Window window = window_part(bins_of_event(self, work), &pair, own.azimuth, part);
            const DoubletHit inner = {own.z, own.r, window.inner_azimuth, own.size};
            for (uint32_t outer = window.first; outer < window.end; outer += 32, n_masks++) {
                uint32_t *kept = &work.masks[(size_t)n_masks * self->hits.rows.capacity + at];
                const uint32_t mask = out->stage && n_masks < KEPT_MASKS
                                          ? *kept
                                          : test_hits(&pair, inner, work.sorted + first + outer,
                                                      min(window.end - outer, 32u));
                if (out->stage) {
                    put_doublets(self, work, out, at, first + outer, mask);
                    continue;
                }
                out->next += __popc(mask);
                if (n_masks < KEPT_MASKS) {
                    *kept = mask;
                }
            }
        }
    }
}

static __device__ uint32_t count_unmasked(const Doublets *self, Work work)
{
    return bins_of_event(self, work)[count_bins(self) - 1];
}

static __global__ void __launch_bounds__(SEARCH_THREADS)
    count_doublets(SgGpuBatch batch, const __grid_constant__ Doublets self, Work work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.hits.rows);
    SG_GPU_FOR_ROWS (place, sg_gpu_count(self.hits.rows)) {
        Output out = {NULL, 0, 0};
        if (place < count_unmasked(&self, work)) {
            search(&self, work, first + place, &out);
        }
        work.places[first + place] = out.next;
    }
}

static __global__ void __launch_bounds__(SEARCH_THREADS)
    store_doublets(SgGpuBatch batch, const __grid_constant__ Doublets self, Work work)
{
    __shared__ Stage stage;
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.hits.rows), count = count_unmasked(&self, work);
    const uint32_t *places = work.places + first;
    for (uint32_t start = blockIdx.x * SEARCH_THREADS; start < count;
         start += gridDim.x * SEARCH_THREADS) {
        const uint32_t end = start + SEARCH_THREADS, place = start + threadIdx.x;
        const uint32_t n_doublets =
            (end < count ? places[end] : sg_gpu_count(self.doublets.rows)) - places[start];
        Output out = {&stage, sg_gpu_first(self.doublets.rows) + places[start], 0};
        if (place < count && n_doublets > 0) {
            out.next = places[place] - places[start];
            search(&self, work, first + place, &out);
        }
        __syncthreads();
        for (uint32_t k = threadIdx.x; k < sg_minu(n_doublets, STAGED_DOUBLETS);
             k += SEARCH_THREADS) {
            self.doublets.inner[out.first + k] = work.hit[first + start + stage.thread[k]];
            self.doublets.outer[out.first + k] = work.hit[stage.outer[k]];
        }
        __syncthreads();
    }
}

SG_METHOD(doublets_gpu)
{
    const Doublets *self = (const Doublets *)module;
    const size_t n_hits = self->hits.rows.capacity;
    const size_t n_bins = (size_t)call->gpu.n_events * count_bins(self);
    const Work work = {
        SG_SCRATCH(call, uint32_t, n_bins),
        SG_SCRATCH(call, uint32_t, n_hits),
        SG_SCRATCH(call, uint32_t, n_hits),
        SG_SCRATCH(call, uint32_t, n_hits),
        SG_SCRATCH(call, DoubletHit, n_hits),
        SG_SCRATCH(call, uint32_t, n_hits),
        SG_SCRATCH(call, uint16_t, n_hits),
        SG_SCRATCH(call, uint32_t, n_hits),
        SG_SCRATCH(call, uint32_t, KEPT_MASKS * n_hits),
    };
    if (call->status != SG_OK) {
        return call->status;
    }
    const dim3 grid = sg_gpu_row_grid(call, self->hits.rows, THREADS);
    const dim3 search_grid = sg_gpu_row_grid(call, self->hits.rows, SEARCH_THREADS);
    sg_gpu_fill_bytes(call, work.first_in_bin, 0, n_bins * sizeof(uint32_t));
    SG_LAUNCH(bin_hits, grid, THREADS, call, *self, work, sg_gpu_error(call, MASK_MISMATCH));
    SG_LAUNCH(place_bins, sg_gpu_event_grid(call), 512, call, *self, work);
    SG_LAUNCH(fill_bins, grid, THREADS, call, *self, work);
    SG_LAUNCH(sort_bins, grid, THREADS, call, *self, work);
    SG_LAUNCH(count_doublets, search_grid, SEARCH_THREADS, call, *self, work);
    sg_gpu_place_rows(call, work.places, self->hits.rows, self->doublets.rows);
    SG_LAUNCH(store_doublets, search_grid, SEARCH_THREADS, call, *self, work);
    return sg_gpu_enqueued(call);
}
