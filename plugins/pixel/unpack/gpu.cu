/* Cuts the FEDs' data into slices. A warp counts the digis of a slice, and later stores them. */
#include "plugins/lib/team.h"
#include "plugins/lib/warp.cuh"
#include "plugins/pixel/unpack/unpack.h"

/* A thread has several words in hand, so that it waits for their look-ups together. */
#define WORDS_IN_HAND 4u
/* Memory is written fastest in whole sectors. So a warp starts up to this many rows early, and a
 * slice leaves room for that. */
#define SECTOR_ROWS 16u
#define SLICE_WORDS (2 * WORDS_IN_HAND * SG_WARP_SIZE - SECTOR_ROWS)
#define FOR_IN_HAND(k) _Pragma("unroll") for (uint32_t k = 0; k < WORDS_IN_HAND; k++)

enum { WARPS = 8, THREADS = WARPS * SG_WARP_SIZE, EVENT_THREADS = 512 };

typedef struct __align__(16)
{
    uint32_t first_word, n_words, first_channel;
}
Slice;

/* A FED takes at least 2 words of the record, and 8 if it has data. So an event's part of these
 * arrays can begin at a half, or an eighth, of its first word. */
typedef struct {
    uint32_t *fed_starts;
    Slice *slices;
    uint32_t *places;   /* by slice: its number of digis, and then its first digi */
    uint32_t *n_slices; /* by event */
    uint32_t *counts;   /* N_UNPACK_COUNTS for each event */
} Work;

#define PARAMETERS SgGpuBatch batch, const __grid_constant__ Unpack self, Work all

static __device__ __forceinline__ Work event_part(const Unpack *self, Work all)
{
    const uint32_t first = sg_gpu_first(self->raw.rows);
    const Work part = {all.fed_starts + first / 2, all.slices + first / 8, all.places + first / 8,
                       all.n_slices + sg_gpu_event(),
                       all.counts + sg_gpu_event() * N_UNPACK_COUNTS};
    return part;
}

/* Returns false if the FEDs do not fill the record. Each FED's size leads to the next, so one
 * thread follows them. In a large batch other work hides its waiting. In a small one the block
 * first brings the words into the cache, as many at a time as that holds. */
static __device__ __forceinline__ bool find_fed_starts(const uint32_t *record, uint32_t n_words,
                                                       uint32_t n_feds, uint32_t *fed_starts,
                                                       bool is_small_batch)
{
    const uint32_t cached_words = 32768, sector_words = 8;
    uint32_t at = n_words > 0, fed = 0;
    bool fits = threadIdx.x == 0;
    for (uint32_t first = 0, end; first < n_words; first = end) {
        end = is_small_batch ? first + min(n_words - first, cached_words) : n_words;
        if (is_small_batch) {
            uint32_t any = 0;
#pragma unroll 8
            for (uint32_t k = 0; k < cached_words; k += EVENT_THREADS * sector_words) {
                any |= record[min(first + k + threadIdx.x * sector_words, end - 1)];
            }
            __syncthreads_or((int)any);
        }
        while (fits && fed < n_feds && at < end) {
            const uint32_t start = at;
            fits = record_skip_fed(record, n_words, &at);
            if (fits) {
                fed_starts[fed++] = start;
            }
        }
    }
    return __syncthreads_or(fits && fed == n_feds && at == n_words);
}

static __global__ void __launch_bounds__(EVENT_THREADS) slice_feds(PARAMETERS, uint32_t malformed)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const Work work = event_part(&self, all);
    const uint32_t *record = self.raw.word + sg_gpu_first(self.raw.rows);
    const uint32_t n_words = sg_gpu_count(self.raw.rows), n_feds = n_words > 0 ? record[0] : 0;
    FOR_EACH (kind, N_UNPACK_COUNTS) {
        work.counts[kind] = 0;
    }
    if (!find_fed_starts(record, n_words, n_feds, work.fed_starts, blockDim.x == EVENT_THREADS)) {
        sg_gpu_fail(batch, malformed);
        return;
    }
    uint32_t n_slices = 0;
    for (uint32_t f = threadIdx.x; f - threadIdx.x < n_feds; f += blockDim.x) {
        const Fed fed = unpack_fed(&self, record + work.fed_starts[min(f, n_feds - 1)]);
        const uint32_t n_data = f < n_feds ? fed.data.n_words : 0;
        uint32_t n_added;
        Slice *slice = work.slices + n_slices +
                       sg_block_scan((n_data + SLICE_WORDS - 1) / SLICE_WORDS, &n_added);
        n_slices += n_added;
        for (uint32_t word = 0; word < n_data; word += SLICE_WORDS) {
            *slice++ = {(uint32_t)(fed.data.words - self.raw.word) + word,
                        min(n_data - word, SLICE_WORDS), (uint32_t)(fed.channels - self.channels)};
        }
        if (f < n_feds) {
            atomicAdd(&work.counts[fed.data.verdict], fed.data.verdict == DATA_WORDS ? n_data : 1);
            atomicAdd(&work.counts[FED_WRONG_ID], (uint32_t)fed.data.has_wrong_id);
        }
    }
    if (threadIdx.x == 0) {
        *work.n_slices = n_slices;
    }
}

#define FOR_SLICES(index, work)                                                                    \
    for (uint32_t index = blockIdx.x * WARPS + threadIdx.x / SG_WARP_SIZE;                         \
         index < *(work).n_slices; index += gridDim.x * WARPS)

/* A thread's share of a slice, from word `first` on. Outside it the words are padding. */
typedef struct {
    uint32_t words[WORDS_IN_HAND], chips[WORDS_IN_HAND];
} Share;

static __device__ __forceinline__ Share load_share(const Unpack *self, Slice slice, int32_t first)
{
    const int32_t own = first + (int32_t)own_lane();
    const uint32_t *words = self->raw.word + slice.first_word + own;
    Share share;
    FOR_IN_HAND (k) {
        share.words[k] =
            (uint32_t)own + k * SG_WARP_SIZE < slice.n_words ? words[k * SG_WARP_SIZE] : 0;
    }
    FOR_IN_HAND (k) {
        share.chips[k] = self->channels[slice.first_channel + word_channel(share.words[k])];
    }
    return share;
}

/* Returns the thread's number of digis, and counts the words that it drops. */
static __device__ __forceinline__ uint32_t count_share(const Unpack *self, const Share *share,
                                                       uint32_t *counts)
{
    uint32_t count = 0, n_zeros = 0;
    FOR_IN_HAND (k) {
        count += ((share->chips[k] & CHIP_ALL_GAINS_USABLE) != 0) &
                 word_pixel(share->words[k], share->chips[k]).exists;
        n_zeros += share->words[k] == 0;
    }
    if (count + n_zeros == WORDS_IN_HAND) {
        return count;
    }
    count = 0;
    FOR_IN_HAND (k) {
        const UnpackCount verdict =
            word_verdict(share->words[k], share->chips[k], self->modules, self->gain_codes);
        count += verdict == WORD_PIXEL;
        if (verdict < N_UNPACK_COUNTS) {
            atomicAdd(&counts[verdict], 1u);
        }
    }
    return count;
}

static __global__ void __launch_bounds__(THREADS) count_digis(PARAMETERS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const Work work = event_part(&self, all);
    FOR_SLICES (s, work) {
        const Slice slice = work.slices[s];
        uint32_t count = 0;
        for (int32_t first = 0; first < (int32_t)slice.n_words;
             first += WORDS_IN_HAND * SG_WARP_SIZE) {
            const Share share = load_share(&self, slice, first);
            count += count_share(&self, &share, work.counts);
        }
        count = warp_sum(count);
        if (own_lane() == 0) {
            work.places[s] = count;
        }
    }
}

static __global__ void __launch_bounds__(EVENT_THREADS) place_digis(PARAMETERS)
{
    if (!sg_gpu_stopped(batch)) {
        const Work work = event_part(&self, all);
        if (blockIdx.x == 0) {
            sg_gpu_set_count(batch, self.digis.rows,
                             sg_block_scan_array(work.places, *work.n_slices));
        } else {
            sg_gpu_set_count(batch, self.counts.rows, 1);
        }
    }
}

/* Stores the warp's digis from `row` on, and returns the next row. */
static __device__ __forceinline__ uint32_t store_share(const Unpack *self, const Share *share,
                                                       uint32_t row)
{
    Digi digis[WORDS_IN_HAND];
    uint32_t codes[WORDS_IN_HAND];
    bool is_digi[WORDS_IN_HAND];
    FOR_IN_HAND (k) {
        const uint32_t chip = share->chips[k];
        const WordPixel pixel = word_pixel(share->words[k], chip);
        const ModuleGains gains = self->modules[chip >> CHIP_MODULE_SHIFT];
        is_digi[k] = ((chip & CHIP_IN_USE) != 0) & pixel.exists;
        codes[k] = self->gain_codes[gain_block(&gains, pixel) & -(uint32_t)is_digi[k]];
        digis[k] = {chip >> CHIP_MODULE_SHIFT, pixel.row, pixel.column};
    }
    /* The compiler would otherwise wait for each word's codes before it asks for the next's. */
    __syncwarp();
    FOR_IN_HAND (k) {
        const ModuleGains gains = self->modules[digis[k].module];
        is_digi[k] &= gain_is_usable(&gains, codes[k]);
        digis[k].charge = word_charge(share->words[k], &gains, codes[k]);
    }
    FOR_IN_HAND (k) {
        const uint32_t place = warp_append(&row, is_digi[k]);
        if (is_digi[k]) {
            store_digi(&self->digis, place, digis[k]);
        }
    }
    return row;
}

static __global__ void __launch_bounds__(THREADS) store_digis(PARAMETERS)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const Work work = event_part(&self, all);
    FOR_SLICES (s, work) {
        const Slice slice = work.slices[s];
        uint32_t row = sg_gpu_first(self.digis.rows) + work.places[s];
        for (int32_t first = -(int32_t)(row % SECTOR_ROWS); first < (int32_t)slice.n_words;
             first += WORDS_IN_HAND * SG_WARP_SIZE) {
            const Share share = load_share(&self, slice, first);
            row = store_share(&self, &share, row);
        }
    }
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        store_counts(&self.counts, sg_gpu_event(), work.counts);
    }
}

SG_METHOD(unpack_gpu)
{
    const Unpack *self = (const Unpack *)module;
    const uint32_t n_words = self->raw.rows.capacity, n_events = call->gpu.n_events;
    const Work work = {
        SG_SCRATCH(call, uint32_t, n_words / 2), SG_SCRATCH(call, Slice, n_words / 8),
        SG_SCRATCH(call, uint32_t, n_words / 8), SG_SCRATCH(call, uint32_t, n_events),
        SG_SCRATCH(call, uint32_t, n_events * N_UNPACK_COUNTS)};
    if (call->status != SG_OK) {
        return call->status;
    }
    /* A small batch needs a warp for every slice to fill the GPU. In a large one each takes
     * several. */
    const bool is_small_batch = n_events <= 8;
    const dim3 grid =
        sg_gpu_row_grid(call, self->raw.rows, WARPS * SLICE_WORDS * (is_small_batch ? 1 : 4) / 2);
    SG_LAUNCH(slice_feds, sg_gpu_event_grid(call),
              is_small_batch ? EVENT_THREADS : EVENT_THREADS / 4, call, *self, work,
              sg_gpu_error(call, MALFORMED_RECORD));
    SG_LAUNCH(count_digis, grid, THREADS, call, *self, work);
    SG_LAUNCH(place_digis, dim3(2, n_events), EVENT_THREADS / 4, call, *self, work);
    SG_LAUNCH(store_digis, grid, THREADS, call, *self, work);
    return sg_gpu_enqueued(call);
}
