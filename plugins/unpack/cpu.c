#include "plugins/common/lanes.h"
#include "unpack.h"

/* Stores digis for the leading words that are sound pixels of one module, which is nearly always
 * a whole vector, and returns how many those are. */
SG_INLINE uint32_t unpack_lanes(const Unpack *self, const uint32_t *channels, const uint32_t *words,
                                uint32_t remaining, size_t first_row)
{
    uint32_t indices[SG_LANES], chips[SG_LANES], codes[SG_LANES];
    uint32_t rows[SG_LANES], columns[SG_LANES];
    int32_t is_sound[SG_LANES];
    SG_FOR_LANES (lane) {
        indices[lane] = word_channel(words[lane]);
    }
    sg_lanes_gather(chips, channels, indices, sizeof *channels);
    const uint32_t module = channels[word_channel(words[0])] >> CHIP_MODULE_SHIFT;
    const ModuleGains gains = self->modules[module];
    SG_FOR_LANES (lane) {
        const WordPixel pixel = word_pixel(words[lane], chips[lane]);
        /* The flag is the bit below the module's. */
        is_sound[lane] =
            SG_VERDICT(chips[lane] / CHIP_IN_USE == 2 * module + 1) & SG_VERDICT(pixel.exists);
        indices[lane] = gain_block(&gains, pixel) & (uint32_t)is_sound[lane];
        rows[lane] = pixel.row;
        columns[lane] = pixel.column;
    }
    sg_lanes_gather(codes, self->gain_codes, indices, sizeof *self->gain_codes);
    const SgDigis digis = self->digis;
    SG_FOR_LANES (lane) {
        is_sound[lane] &= SG_VERDICT(gain_is_usable(&gains, codes[lane]));
        codes[lane] = word_charge(words[lane], &gains, codes[lane]);
        digis.module[first_row + lane] = module;
    }
    sg_lanes_narrow(digis.row + first_row, rows);
    sg_lanes_narrow(digis.column + first_row, columns);
    sg_lanes_narrow(digis.charge + first_row, codes);
    const uint32_t sound = sg_lanes_mask(is_sound) & sg_lanes_within(remaining);
    /* As a branch, the usual answer lets the next words start before these gains have arrived. */
    if (__builtin_expect_with_probability(sound == sg_lanes_within(SG_LANES), true, 0.99)) {
        return SG_LANES;
    }
    return (uint32_t)__builtin_ctz(~sound);
}

/* Returns the new number of digis. */
static uint32_t unpack_words(const Unpack *self, Fed fed, uint32_t n_digis, uint32_t *counts)
{
    for (uint32_t at = 0; at < fed.data.n_words;) {
        const uint32_t *words = fed.data.words + at;
        const uint32_t taken =
            unpack_lanes(self, fed.channels, words, fed.data.n_words - at, n_digis);
        if (taken == 0) {
            counts[decode_word(*words, fed.channels, self->modules, self->gain_codes).verdict]++;
            at++;
        }
        at += taken;
        n_digis += taken;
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
        n_digis = unpack_words(self, fed, n_digis, counts);
    }
    if (at != n_words) {
        return sg_fail(call, MALFORMED_RECORD);
    }
    store_counts(&self->counts, 0, counts);
    return sg_resize(call, &self->digis.rows, n_digis) ? SG_OK : call->status;
}
