/* A warp takes a FED, and decodes it twice: to count its digis, and to store them. */
#include "plugins/pixel/unpack/unpack.h"

#include <sagitta/gpu.cuh>

enum { WARPS = 4, THREADS = WARPS * SG_WARP_SIZE };

typedef struct {
    SgRows feds;
    /* Where each FED begins in its record. A FED takes two words or more, so an event's entries
     * start at half its first word. */
    uint32_t *entries;
    uint32_t *places;
    uint32_t *counts; /* N_UNPACK_COUNTS for each event */
} Work;

static __global__ void find_feds(SgGpuBatch batch, const __grid_constant__ Unpack self, Work work,
                                 uint32_t malformed)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t *record = self.raw.word + sg_gpu_first(self.raw.rows);
    const uint32_t n_words = sg_gpu_count(self.raw.rows);
    const uint32_t n_feds = n_words > 0 ? record[0] : 0;
    if (threadIdx.x < N_UNPACK_COUNTS) {
        work.counts[sg_gpu_event() * N_UNPACK_COUNTS + threadIdx.x] = 0;
    }
    if (threadIdx.x == 0) {
        uint32_t *entries = work.entries + sg_gpu_first(self.raw.rows) / 2;
        uint32_t at = n_words > 0, fed = 0;
        for (uint32_t entry = at; fed < n_feds && record_skip_fed(record, n_words, &at);
             entry = at) {
            entries[fed++] = entry;
        }
        if (fed != n_feds || at != n_words) {
            sg_gpu_fail(batch, malformed);
        }
    }
    sg_gpu_set_count(batch, work.feds, n_feds);
    sg_gpu_set_count(batch, self.counts.rows, 1);
}

static __device__ __forceinline__ void unpack_feds(const Unpack *self, Work work, bool is_storing)
{
    const uint32_t lane = threadIdx.x % SG_WARP_SIZE;
    const uint32_t first_word = sg_gpu_first(self->raw.rows);
    uint32_t *counts = work.counts + sg_gpu_event() * N_UNPACK_COUNTS;
    for (uint32_t f = blockIdx.x * WARPS + threadIdx.x / SG_WARP_SIZE; f < sg_gpu_count(work.feds);
         f += gridDim.x * WARPS) {
        const Fed fed =
            unpack_fed(self, self->raw.word + first_word + work.entries[first_word / 2 + f]);
        uint32_t *place = &work.places[sg_gpu_first(work.feds) + f];
        uint32_t row = is_storing ? sg_gpu_first(self->digis.rows) + *place : 0;
        uint32_t next = lane < fed.data.n_words ? fed.data.words[lane] : 0;
        for (uint32_t at = lane; at - lane < fed.data.n_words; at += SG_WARP_SIZE) {
            const uint32_t word = next;
            next = at + SG_WARP_SIZE < fed.data.n_words ? fed.data.words[at + SG_WARP_SIZE] : 0;
            const Digi digi = decode_word(word, fed.channels, self->modules, self->gain_codes);
            const uint32_t pixels = __ballot_sync(SG_WHOLE_WARP, digi.verdict == WORD_PIXEL);
            if (is_storing && digi.verdict == WORD_PIXEL) {
                store_digi(&self->digis, row + __popc(pixels & ((1u << lane) - 1)), digi);
            } else if (!is_storing && digi.verdict < N_UNPACK_COUNTS) {
                atomicAdd(&counts[digi.verdict], 1u);
            }
            row += __popc(pixels);
        }
        if (!is_storing && lane == 0) {
            *place = row;
            atomicAdd(&counts[fed.data.verdict],
                      fed.data.verdict == DATA_WORDS ? fed.data.n_words : 1);
            if (fed.data.has_wrong_id) {
                atomicAdd(&counts[FED_WRONG_ID], 1u);
            }
        }
    }
}

static __global__ void count_digis(SgGpuBatch batch, const __grid_constant__ Unpack self, Work work)
{
    if (!sg_gpu_stopped(batch)) {
        unpack_feds(&self, work, false);
    }
}

static __global__ void store_digis(SgGpuBatch batch, const __grid_constant__ Unpack self, Work work)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    unpack_feds(&self, work, true);
    SG_GPU_FOR_ROWS (row, 1) {
        store_counts(&self.counts, sg_gpu_event(), work.counts + sg_gpu_event() * N_UNPACK_COUNTS);
    }
}

SG_METHOD(unpack_gpu)
{
    const Unpack *self = (const Unpack *)module;
    Work work = {sg_gpu_scratch_rows(call)};
    work.entries = SG_SCRATCH(call, uint32_t, self->raw.rows.capacity / 2);
    work.places = SG_SCRATCH(call, uint32_t, work.feds.capacity);
    work.counts = SG_SCRATCH(call, uint32_t, call->gpu.n_events * N_UNPACK_COUNTS);
    if (call->status != SG_OK) {
        return call->status;
    }
    const dim3 grid = sg_gpu_row_grid(call, work.feds, WARPS);
    SG_LAUNCH(find_feds, sg_gpu_event_grid(call), SG_WARP_SIZE, call, *self, work,
              sg_gpu_error(call, MALFORMED_RECORD));
    SG_LAUNCH(count_digis, grid, THREADS, call, *self, work);
    sg_gpu_place_rows(call, work.places, work.feds, self->digis.rows);
    SG_LAUNCH(store_digis, grid, THREADS, call, *self, work);
    return sg_gpu_enqueued(call);
}
