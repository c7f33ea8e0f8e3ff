/* A FED's words go through several short loops, a slice at a time. So no round of a loop waits for
 * the one before, and the gains, whose table is larger than the cache, have time to arrive. */
#include "plugins/lib/lanes.h"
#include "plugins/pixel/unpack/unpack.h"

enum { SLICE_WORDS = 512, SLICE_ROOM = SLICE_WORDS + SG_LANES };

/* It starts as zeros and is used again and again, so `blocks` always lie within the table. */
typedef struct __attribute__((aligned(64))) {
    /* By word. The module is SG_NONE if the word is no valid pixel. */
    uint32_t modules[SLICE_ROOM], rows[SLICE_ROOM], columns[SLICE_ROOM];
    uint32_t blocks[SLICE_ROOM], codes[SLICE_ROOM]; /* of the gains */
    /* By group, which is up to a vector of words with the same module. */
    uint32_t ends[SLICE_ROOM];
    const uint32_t *words;
    uint32_t n_words, n_groups;
} Slice;

SG_INLINE void decode_words(const Unpack *self, const uint32_t *channels, Slice *restrict slice)
{
    const uint32_t *last_word = self->raw.word + self->raw.rows.count - 1;
    for (size_t first = 0; first < slice->n_words; first += SG_LANES) {
        const uint32_t *words = slice->words + first;
        uint32_t indices[SG_LANES], chips[SG_LANES];
        __builtin_prefetch(words + sg_minu(SLICE_WORDS, (uint32_t)(last_word - words)));
        SG_FOR_LANES (lane) {
            indices[lane] = word_channel(words[lane]);
        }
        sg_lanes_gather(chips, channels, indices, sizeof *channels);
        SG_FOR_LANES (lane) {
            const WordPixel pixel = word_pixel(words[lane], chips[lane]);
            const int32_t is_valid =
                SG_VERDICT((chips[lane] & CHIP_IN_USE) != 0) & SG_VERDICT(pixel.exists);
            slice->modules[first + lane] = chips[lane] >> CHIP_MODULE_SHIFT | ~(uint32_t)is_valid;
            slice->rows[first + lane] = pixel.row;
            slice->columns[first + lane] = pixel.column;
        }
    }
}

SG_INLINE void find_groups(Slice *slice)
{
    uint32_t n_groups = 0;
    for (uint32_t first = 0; first < slice->n_words; first += SG_LANES) {
        uint32_t after[SG_LANES];
        SG_FOR_LANES (lane) {
            after[lane] = first + (uint32_t)lane + 1;
        }
        const uint32_t count = sg_minu(slice->n_words - first, SG_LANES);
        n_groups += sg_lanes_compress(slice->ends + n_groups, after,
                                      sg_lanes_run_ends(slice->modules + first, count));
    }
    slice->n_groups = n_groups;
}

/* Finds the gain blocks of the group at word `first`, and starts to fetch them. */
SG_INLINE void fetch_gains(const Unpack *self, Slice *restrict slice, size_t first)
{
    const uint32_t module = slice->modules[first];
    const ModuleGains gains = self->modules[module];
    uint32_t *blocks = slice->blocks + first;
    SG_FOR_LANES (lane) {
        const WordPixel pixel = {slice->rows[first + lane], slice->columns[first + lane]};
        blocks[lane] = gain_block(&gains, pixel) &
                       (uint32_t)SG_VERDICT(slice->modules[first + lane] == module);
    }
    /* Reading the blocks back from memory is quicker than extracting them from a vector. */
    for (uint32_t lane = 0; lane < SG_LANES; lane++) {
        __builtin_prefetch(&self->gain_codes[((const volatile uint32_t *)blocks)[lane]]);
    }
}

/* Stores the digis of the group at word `first` from `row` on, and returns how many of its `count`
 * words have a usable gain. */
SG_INLINE uint32_t calibrate_group(const Unpack *self, const Slice *slice, size_t first,
                                   uint32_t count, size_t row)
{
    const uint32_t module = slice->modules[first], *words = slice->words + first;
    const ModuleGains gains = self->modules[module];
    const SgDigis digis = self->digis;
    uint32_t charges[SG_LANES];
    int32_t is_usable[SG_LANES];
    const uint32_t *codes = slice->codes + first;
    SG_FOR_LANES (lane) {
        is_usable[lane] = SG_VERDICT(gain_is_usable(&gains, codes[lane]));
        charges[lane] = word_charge(words[lane], &gains, codes[lane]);
        digis.module[row + lane] = module;
    }
    sg_lanes_narrow(digis.row + row, slice->rows + first);
    sg_lanes_narrow(digis.column + row, slice->columns + first);
    sg_lanes_narrow(digis.charge + row, charges);
    const uint32_t present = sg_lanes_within(count);
    uint32_t usable = sg_lanes_mask(is_usable) & present;
    if (usable == present) {
        return count;
    }
    uint32_t n_kept = 0;
    for (; usable; usable &= usable - 1, n_kept++) {
        const size_t from = row + (size_t)__builtin_ctz(usable);
        const Digi digi = {module, digis.row[from], digis.column[from], digis.charge[from]};
        store_digi(&digis, row + n_kept, digi);
    }
    return n_kept;
}

/* Returns the new number of digis. */
static uint32_t unpack_slice(const Unpack *self, const uint32_t *channels, Slice *restrict slice,
                             uint32_t n_digis, uint32_t *counts)
{
    decode_words(self, channels, slice);
    find_groups(slice);
    for (uint32_t group = 0, first = 0; group < slice->n_groups; first = slice->ends[group++]) {
        if (slice->modules[first] != SG_NONE) {
            fetch_gains(self, slice, first);
            continue;
        }
        for (uint32_t k = first; k < slice->ends[group]; k++) {
            const uint32_t word = slice->words[k], chip = channels[word_channel(word)];
            counts[word_verdict(word, chip, self->modules, self->gain_codes)]++;
        }
    }
    /* Plain loads are quicker here than gather instructions. */
#pragma GCC unroll 8
    for (size_t k = 0; k < slice->n_words; k++) {
        slice->codes[k] = SG_OPAQUE((uint32_t)self->gain_codes[slice->blocks[k]]);
    }
    for (uint32_t group = 0, first = 0; group < slice->n_groups; first = slice->ends[group++]) {
        if (slice->modules[first] != SG_NONE) {
            const uint32_t count = slice->ends[group] - first;
            const uint32_t n_kept = calibrate_group(self, slice, first, count, n_digis);
            counts[WORD_BAD_GAIN] += count - n_kept;
            n_digis += n_kept;
        }
    }
    return n_digis;
}

/* Starts to fetch the cabling of the FED that comes next. */
SG_INLINE void fetch_channels(const Unpack *self, uint32_t id)
{
    const uint32_t first = first_channel_of(self, id), line = 64 / sizeof *self->channels;
    for (uint32_t k = 0; first != SG_NONE && k < channel_of(FED_LINKS + 1, 1); k += line) {
        __builtin_prefetch(&self->channels[first + k]);
    }
}

SG_VECTOR_METHOD(unpack_cpu)
{
    Unpack *self = module;
    const uint32_t *record = self->raw.word;
    const uint32_t n_words = self->raw.rows.count;
    if (!sg_resize(call, &self->digis.rows, n_words) || !sg_resize(call, &self->counts.rows, 1)) {
        return call->status;
    }
    SG_WARM(self->modules, self->geometry.rows.count);
    uint32_t counts[WORD_PADDING + 1] = {0};
    Slice slice = {0};
    uint32_t n_digis = 0;
    uint32_t at = n_words > 0;
    for (uint32_t n_feds = n_words > 0 ? record[0] : 0; n_feds > 0; n_feds--) {
        const uint32_t *entry = record + at;
        if (!record_skip_fed(record, n_words, &at)) {
            return sg_fail(call, MALFORMED_RECORD);
        }
        const Fed fed = unpack_fed(self, entry);
        counts[fed.data.verdict] += fed.data.verdict == DATA_WORDS ? fed.data.n_words : 1;
        counts[FED_WRONG_ID] += fed.data.has_wrong_id;
        if (at < n_words) {
            fetch_channels(self, record[at]);
        }
        for (uint32_t done = 0; done < fed.data.n_words; done += SLICE_WORDS) {
            slice.words = fed.data.words + done;
            slice.n_words = sg_minu(fed.data.n_words - done, SLICE_WORDS);
            n_digis = unpack_slice(self, fed.channels, &slice, n_digis, counts);
        }
    }
    if (at != n_words) {
        return sg_fail(call, MALFORMED_RECORD);
    }
    store_counts(&self->counts, 0, counts);
    return sg_resize(call, &self->digis.rows, n_digis) ? SG_OK : call->status;
}
