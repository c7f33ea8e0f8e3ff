/* The GPU's sort of each event's hits by layer and azimuth, and an index of them by cot = z / r. */
#ifndef PLUGINS_TRACKING_DOUBLETS_SORTED_HITS_CUH
#define PLUGINS_TRACKING_DOUBLETS_SORTED_HITS_CUH

#include "kernels/physics/seeding/cot_bins.h"
#include "plugins/lib/warp.cuh"
#include "plugins/tracking/doublets/doublets.h"

/* A group is 32 consecutive sorted hits of an event. A search reads up to two groups too far. */
enum { SORT_THREADS = 256, GROUP_HITS = SG_WARP_SIZE, SPARE_GROUPS = 2 };

typedef struct {
    uint32_t *first_in_bin; /* by event and azimuth bin */
    LayerExtent *extents;   /* by event and layer */
    /* By sorted hit. */
    DoubletHit *hits;
    uint32_t *row;
    uint16_t *layer;
    /* By group and cot bin: a bit for each hit of the group that is in this bin or a lower one. */
    uint32_t *up_to_cot;
} SortedHits;

/* What only the sort needs. */
typedef struct {
    uint2 *keys;      /* by hit: its sort_key(), and an arbitrary rank within its bin */
    uint32_t *binned; /* rows, by bin and rank */
    uint4 *bounds;    /* by event and layer: the largest ordered_bits() of -r, r, -z and z */
} SortScratch;

static __device__ uint32_t *bins_of_event(const Doublets *self, SortedHits sorted)
{
    return sorted.first_in_bin + (size_t)sg_gpu_event() * count_bins(self);
}

static __device__ uint32_t count_unmasked(const Doublets *self, SortedHits sorted)
{
    return bins_of_event(self, sorted)[count_bins(self) - 1];
}

static __device__ uint32_t layer_in_batch(const Doublets *self, uint32_t layer)
{
    return sg_gpu_event() * self->n_layers + layer;
}

static __device__ uint32_t count_groups(const Doublets *self, SortedHits sorted)
{
    return (count_unmasked(self, sorted) + GROUP_HITS - 1) / GROUP_HITS;
}

/* Each event begins a new group. */
static __device__ uint32_t first_group(const Doublets *self)
{
    return sg_gpu_first(self->hits.rows) / GROUP_HITS + sg_gpu_event();
}

/* Whole numbers that are ordered like the floats, and back. */
static __device__ uint32_t ordered_bits(float value)
{
    const uint32_t bits = sg_float_bits(value);
    return bits ^ ((uint32_t)((int32_t)bits >> 31) | 1u << 31);
}

static __device__ float ordered_float(uint32_t bits)
{
    return sg_bits_float(bits ^ ((uint32_t)((int32_t)~bits >> 31) | 1u << 31));
}

static __global__ void bin_hits(SgGpuBatch batch, const __grid_constant__ Doublets self,
                                SortedHits sorted, SortScratch scratch, uint32_t mismatch,
                                uint32_t too_many)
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
    if (count > MAX_HITS) {
        sg_gpu_fail(batch, too_many);
        return;
    }
    uint32_t *counts = bins_of_event(&self, sorted);
    SG_GPU_FOR_ROWS (row, count) {
        const uint32_t hit = first + row;
        const uint32_t key = sort_key(&self, hit, azimuth_of(self.hits.x[hit], self.hits.y[hit]));
        scratch.keys[hit] = make_uint2(key, atomicAdd(&counts[key / BIN_WIDTH], 1u));
    }
}

static __global__ void place_bins(SgGpuBatch batch, const __grid_constant__ Doublets self,
                                  SortedHits sorted)
{
    if (!sg_gpu_stopped(batch)) {
        sg_block_scan_array(bins_of_event(&self, sorted), count_bins(&self));
    }
}

static __global__ void fill_bins(SgGpuBatch batch, const __grid_constant__ Doublets self,
                                 SortedHits sorted, SortScratch scratch)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.hits.rows);
    const uint32_t *first_in_bin = bins_of_event(&self, sorted);
    SG_GPU_FOR_ROWS (row, sg_gpu_count(self.hits.rows)) {
        const uint2 key = scratch.keys[first + row];
        scratch.binned[first + first_in_bin[key.x / BIN_WIDTH] + key.y] = row;
    }
}

/* Called by the whole warp, whose hits are mostly of one layer. */
static __device__ __forceinline__ void widen_bounds(uint4 *bounds, uint32_t layer, DoubletHit hit)
{
    const uint32_t r = ordered_bits(hit.r), z = ordered_bits(hit.z);
    uint4 own = make_uint4(~r, r, ~z, z);
    if (__all_sync(SG_WHOLE_WARP, layer == __shfl_sync(SG_WHOLE_WARP, layer, 0))) {
        own = make_uint4(warp_max(own.x), warp_max(own.y), warp_max(own.z), warp_max(own.w));
        if (own_lane() > 0) {
            return;
        }
    }
    atomicMax(&bounds[layer].x, own.x);
    atomicMax(&bounds[layer].y, own.y);
    atomicMax(&bounds[layer].z, own.z);
    atomicMax(&bounds[layer].w, own.w);
}

/* Orders each bin by falling row. Spare lanes repeat the work of the last hit. */
static __global__ void sort_bins(SgGpuBatch batch, const __grid_constant__ Doublets self,
                                 SortedHits sorted, SortScratch scratch)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const SgHitsIn *hits = &self.hits;
    const uint32_t first = sg_gpu_first(hits->rows), count = count_unmasked(&self, sorted);
    const uint32_t *first_in_bin = bins_of_event(&self, sorted), *binned = scratch.binned + first;
    const uint32_t n_groups = count_groups(&self, sorted);
    for (uint32_t group = warp_in_event(); group < n_groups; group += warps_of_event()) {
        const uint32_t place = group * GROUP_HITS + own_lane();
        const uint32_t row = binned[sg_minu(place, count - 1)], hit = first + row;
        const uint32_t key = scratch.keys[hit].x;
        const DoubletHit own = {hits->z[hit], radius_of(hits->x[hit], hits->y[hit]),
                                (float)(key % AZIMUTH_TURN), doublet_size(hits->size_y[hit])};
        uint32_t at = first_in_bin[key / BIN_WIDTH];
        const uint32_t end = first_in_bin[key / BIN_WIDTH + 1];
#pragma unroll 1
        for (uint32_t next = at; next < end; next += 4) {
            for (uint32_t k = 0; k < 4; k++) {
                at += ((binned + next)[k] > row) & (next + k < end);
            }
        }
        if (place < count) {
            sorted.hits[first + at] = own;
            sorted.row[first + at] = row;
            sorted.layer[first + place] = (uint16_t)(key / AZIMUTH_TURN);
        }
        widen_bounds(scratch.bounds, layer_in_batch(&self, key / AZIMUTH_TURN), own);
    }
}

static __global__ void index_hits(SgGpuBatch batch, const __grid_constant__ Doublets self,
                                  SortedHits sorted, SortScratch scratch)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.hits.rows), count = count_unmasked(&self, sorted);
    const uint32_t *first_in_bin = bins_of_event(&self, sorted);
    const uint32_t n_groups = count_groups(&self, sorted);
    for (uint32_t group = warp_in_event(); group < n_groups; group += warps_of_event()) {
        const uint32_t place = group * GROUP_HITS + own_lane();
        const uint32_t hit = first + sg_minu(place, count - 1), layer = sorted.layer[hit];
        const uint32_t in_batch = layer_in_batch(&self, layer);
        const uint4 bounds = scratch.bounds[in_batch];
        const LayerExtent extent =
            layer_extent(ordered_float(~bounds.x), ordered_float(bounds.y),
                         ordered_float(~bounds.z), ordered_float(bounds.w), self.z0_max);
        if (place == first_in_bin[layer * LAYER_BINS]) {
            sorted.extents[in_batch] = extent;
        }
        /* Lane k compares all 32 bins with k at once, from the lowest binary digit up. */
        const uint32_t bin = cot_bin_of_hit(&extent, sorted.hits[hit]);
        uint32_t not_above = SG_WHOLE_WARP;
        for (uint32_t digit = 1; digit < COT_BINS; digit *= 2) {
            const uint32_t zeros = __ballot_sync(SG_WHOLE_WARP, !(bin & digit));
            not_above = own_lane() & digit ? not_above | zeros : not_above & zeros;
        }
        sorted.up_to_cot[(first_group(&self) + group) * COT_BINS + own_lane()] = not_above;
    }
}

/* Enqueues the sort. On false, return call->status. */
static bool sort_hits(const Doublets *self, SgCall *call, SortedHits *sorted)
{
    const size_t n_hits = self->hits.rows.capacity;
    const size_t n_layers = (size_t)call->gpu.n_events * self->n_layers;
    /* The bounds and the bins begin as zeros, so they share an array. */
    const size_t n_zeroed = n_layers + (size_t)call->gpu.n_events * count_bins(self) / 4 + 1;
    const SortScratch scratch = {SG_SCRATCH(call, uint2, n_hits),
                                 SG_SCRATCH(call, uint32_t, n_hits),
                                 SG_SCRATCH(call, uint4, n_zeroed)};
    sorted->extents = SG_SCRATCH(call, LayerExtent, n_layers);
    sorted->hits = SG_SCRATCH(call, DoubletHit, n_hits);
    sorted->row = SG_SCRATCH(call, uint32_t, n_hits);
    sorted->layer = SG_SCRATCH(call, uint16_t, n_hits);
    sorted->up_to_cot = SG_SCRATCH(
        call, uint32_t, (n_hits / GROUP_HITS + call->gpu.n_events + SPARE_GROUPS) * COT_BINS);
    if (call->status != SG_OK) {
        return false;
    }
    sorted->first_in_bin = (uint32_t *)(scratch.bounds + n_layers);
    const dim3 grid = looping_grid(call, self->hits.rows, SORT_THREADS, 4);
    sg_gpu_fill_bytes(call, scratch.bounds, 0, n_zeroed * sizeof *scratch.bounds);
    SG_LAUNCH(bin_hits, grid, SORT_THREADS, call, *self, *sorted, scratch,
              sg_gpu_error(call, MASK_MISMATCH), sg_gpu_error(call, TOO_MANY_HITS));
    SG_LAUNCH(place_bins, sg_gpu_event_grid(call), 768, call, *self, *sorted);
    SG_LAUNCH(fill_bins, grid, SORT_THREADS, call, *self, *sorted, scratch);
    SG_LAUNCH(sort_bins, grid, SORT_THREADS, call, *self, *sorted, scratch);
    SG_LAUNCH(index_hits, grid, SORT_THREADS, call, *self, *sorted, scratch);
    return true;
}

#endif
