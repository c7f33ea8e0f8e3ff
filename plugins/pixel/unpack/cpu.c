/* Words are decoded a vector at a time, and calibrated some vectors later: the gain table is larger
 * than the cache, and meanwhile its entries are being fetched. */
#include "plugins/lib/lanes.h"
#include "plugins/pixel/unpack/unpack.h"

enum { WAITING_GROUPS = 32, WORDS_AHEAD = 256 };

/* Up to a vector of valid words of one module. */
typedef struct {
    uint32_t rows[SG_LANES], columns[SG_LANES], blocks[SG_LANES];
    const uint32_t *words;
    uint32_t count, module;
} Group;

/* Takes the leading words that are valid pixels of one module: nearly always a whole vector. */
SG_INLINE void decode_group(const Unpack *self, const uint32_t *channels, const uint32_t *words,
                            uint32_t remaining, Group *restrict group)
{
    uint32_t indices[SG_LANES], chips[SG_LANES];
    int32_t is_valid[SG_LANES];
    SG_FOR_LANES (lane) {
        indices[lane] = word_channel(words[lane]);
    }
    sg_lanes_gather(chips, channels, indices, sizeof *channels);
    const uint32_t module = chips[0] >> CHIP_MODULE_SHIFT;
    const ModuleGains gains = self->modules[module];
    SG_FOR_LANES (lane) {
        const WordPixel pixel = word_pixel(words[lane], chips[lane]);
        /* The flag is the bit below the module's. */
        is_valid[lane] =
            SG_VERDICT(chips[lane] / CHIP_IN_USE == 2 * module + 1) & SG_VERDICT(pixel.exists);
        group->blocks[lane] = gain_block(&gains, pixel) & (uint32_t)is_valid[lane];
        group->rows[lane] = pixel.row;
        group->columns[lane] = pixel.column;
    }
    group->words = words;
    group->module = module;
    group->count = (uint32_t)__builtin_ctz(~(sg_lanes_mask(is_valid) & sg_lanes_within(remaining)));
}

SG_INLINE void fetch_gains(const Unpack *self, const Group *group)
{
    /* Reading the blocks back from memory is quicker than extracting them from a vector. */
    for (uint32_t lane = 0; lane < SG_LANES; lane++) {
        __builtin_prefetch(&self->gain_codes[((const volatile uint32_t *)group->blocks)[lane]]);
    }
}

/* Stores the group's digis from row `first` on, and returns how many have a usable gain. */
SG_INLINE uint32_t calibrate_group(const Unpack *self, const Group *group, size_t first)
{
    const ModuleGains gains = self->modules[group->module];
    const SgDigis digis = self->digis;
    const uint32_t *words = group->words;
    const uint32_t module = group->module;
    uint32_t codes[SG_LANES], charges[SG_LANES];
    int32_t is_usable[SG_LANES];
    sg_lanes_gather(codes, self->gain_codes, group->blocks, sizeof *self->gain_codes);
    SG_FOR_LANES (lane) {
        is_usable[lane] = SG_VERDICT(gain_is_usable(&gains, codes[lane]));
        charges[lane] = word_charge(words[lane], &gains, codes[lane]);
        digis.module[first + lane] = module;
    }
    sg_lanes_narrow(digis.row + first, group->rows);
    sg_lanes_narrow(digis.column + first, group->columns);
    sg_lanes_narrow(digis.charge + first, charges);
    const uint32_t present = sg_lanes_within(group->count);
    uint32_t usable = sg_lanes_mask(is_usable) & present;
    if (usable == present) {
        return group->count;
    }
    uint32_t count = 0;
    for (; usable; usable &= usable - 1, count++) {
        const size_t from = first + (size_t)__builtin_ctz(usable);
        const Digi digi = {module, digis.row[from], digis.column[from], digis.charge[from]};
        store_digi(&digis, first + count, digi);
    }
    return count;
}

/* Returns the new number of digis. */
static uint32_t unpack_words(const Unpack *self, Fed fed, uint32_t n_digis, uint32_t *counts)
{
    const uint32_t *words = fed.data.words, *end = words + fed.data.n_words;
    const uint32_t *last_word = self->raw.word + self->raw.rows.count - 1;
    if (words < end) {
        SG_WARM(fed.channels, channel_of(FED_LINKS + 1, 1));
    }
    while (words < end) {
        Group groups[WAITING_GROUPS];
        Group *group = groups;
        while (words < end && group < groups + WAITING_GROUPS) {
            __builtin_prefetch(words + sg_minu(WORDS_AHEAD, (uint32_t)(last_word - words)));
            decode_group(self, fed.channels, words, (uint32_t)(end - words), group);
            fetch_gains(self, group);
            /* As a branch, the usual answer lets the next vector start before this one is done. */
            if (__builtin_expect_with_probability(group->count == SG_LANES, true, 0.99)) {
                words += SG_LANES;
                group++;
            } else if (group->count > 0) {
                words += group++->count;
            } else {
                const uint32_t word = *words++, chip = fed.channels[word_channel(word)];
                counts[word_verdict(word, chip, self->modules, self->gain_codes)]++;
            }
        }
        for (const Group *waiting = groups; waiting < group; waiting++) {
            const uint32_t count = calibrate_group(self, waiting, n_digis);
            counts[WORD_BAD_GAIN] += waiting->count - count;
            n_digis += count;
        }
    }
    return n_digis;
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
        n_digis = unpack_words(self, fed, n_digis, counts);
    }
    if (at != n_words) {
        return sg_fail(call, MALFORMED_RECORD);
    }
    store_counts(&self->counts, 0, counts);
    return sg_resize(call, &self->digis.rows, n_digis) ? SG_OK : call->status;
}
