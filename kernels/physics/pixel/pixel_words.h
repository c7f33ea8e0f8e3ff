/* CMS Phase-1 pixel raw data: the frame of a FED, and a data word's pixel and charge. */
#ifndef KERNELS_PHYSICS_PIXEL_PIXEL_WORDS_H
#define KERNELS_PHYSICS_PIXEL_PIXEL_WORDS_H

#include "kernels/maths.h"

/* Fixed by the format of the words. */
enum {
    CHIP_ROWS = 80,
    CHIP_COLUMNS = 52,
    MODULE_CHIPS = 16,
    MODULE_ROWS = 2 * CHIP_ROWS,
    MODULE_COLUMNS = MODULE_CHIPS / 2 * CHIP_COLUMNS,
    FED_LINKS = 48,
    LINK_ROCS = 8,
    FIRST_ERROR_ROC = 25, /* from here on, the chip field holds a code and the word is no pixel */
    GAP_ROC = 26,
    DUMMY_ROC = 27,
    /* For every value of the link field, its chips, and one more for any other chip field. */
    FED_CHANNELS = 64 * (LINK_ROCS + 1),
};

/* What unpacking counts, in the order of its tally's columns. */
typedef enum {
    DATA_WORDS,
    FED_UNLISTED,
    FED_CRC_ERROR,
    FED_BAD_LENGTH,
    FED_BAD_FRAME,
    WORD_ERROR,
    WORD_BAD_CHANNEL,
    WORD_UNCONNECTED,
    WORD_MASKED,
    WORD_BAD_ADDRESS,
    WORD_BAD_GAIN,
    FED_WRONG_ID,
    N_UNPACK_COUNTS,
    WORD_PADDING = N_UNPACK_COUNTS,
    WORD_PIXEL,
} UnpackCount;

/* Steps `at` over one FED of an event's record: its id, its size in bytes, and its payload. False
 * if that does not fit. */
SG_INLINE bool record_skip_fed(const uint32_t *record, uint32_t n_words, uint32_t *at)
{
    if (n_words - *at < 2) {
        return false;
    }
    const uint32_t n_bytes = record[*at + 1];
    *at += 2;
    if (n_bytes % 8 != 0 || n_bytes / 4 > n_words - *at) {
        return false;
    }
    *at += n_bytes / 4;
    return true;
}

typedef struct {
    UnpackCount verdict; /* DATA_WORDS, or why the FED is dropped */
    const uint32_t *words;
    uint32_t n_words;
    bool has_wrong_id; /* in a header; the data are kept all the same, as CMSSW keeps them */
} FedData;

/* Finds the data words between the 64-bit headers and trailers, each a low and a high half. */
SG_INLINE FedData fed_data(uint32_t id, const uint32_t *payload, uint32_t n_words)
{
    const uint32_t header = 0x5, trailer = 0xa, continues = 1u << 3, crc_error = 1u << 2;
    FedData data = {DATA_WORDS, payload, 0, false};
    if (n_words == 0) {
        return data;
    }
    const bool ends_in_trailer = payload[n_words - 1] >> 28 == trailer;
    if (ends_in_trailer && (payload[n_words - 2] & crc_error)) {
        data.verdict = FED_CRC_ERROR;
        return data;
    }
    uint32_t begin = 0, end = n_words;
    bool is_framed = true, has_wrong_id = false;
    for (bool more = true; more && is_framed; begin += 2) {
        is_framed = begin < end && payload[begin + 1] >> 28 == header;
        more = is_framed && (payload[begin] & continues);
        has_wrong_id |= is_framed && (payload[begin] >> 8 & 0xfff) != id;
    }
    for (bool more = true; more && is_framed; end -= 2) {
        is_framed = begin < end && payload[end - 1] >> 28 == trailer;
        more = is_framed && (payload[end - 2] & continues);
    }
    if (!is_framed || (payload[n_words - 1] & 0xffffff) != n_words / 2) {
        data.verdict = is_framed ? FED_BAD_LENGTH : FED_BAD_FRAME;
        return data;
    }
    data.words = payload + begin;
    data.n_words = end - begin;
    data.has_wrong_id = has_wrong_id;
    return data;
}

/* A chip's cabling in 32 bits: its number in the module, these flags, and its module. */
enum {
    CHIP_NUMBER = 0xf,
    CHIP0_AT_COLUMN0 = 1 << 4,
    CHIP_DIRECT_ADDRESS = 1 << 5,
    CHIP_CONNECTED = 1 << 6,
    CHIP_ALL_GAINS_USABLE = 1 << 7, /* in use, and no block of its module is dead or noisy */
    CHIP_IN_USE = 1 << 8,
    CHIP_MODULE_SHIFT = 9,
};

SG_INLINE bool channel_exists(uint32_t link, uint32_t roc)
{
    return (link - 1 < FED_LINKS) & (roc - 1 < LINK_ROCS);
}

SG_INLINE uint32_t channel_of(uint32_t link, uint32_t roc)
{
    return link * (LINK_ROCS + 1) + sg_minu(roc - 1, LINK_ROCS);
}

SG_INLINE uint32_t word_roc(uint32_t word)
{
    return word >> 21 & 0x1f;
}

/* A FED fills its data up with these. They are no error. */
SG_INLINE bool word_is_padding(uint32_t word)
{
    return word == 0 || word_roc(word) == GAP_ROC || word_roc(word) == DUMMY_ROC;
}

SG_INLINE uint32_t word_channel(uint32_t word)
{
    return channel_of(word >> 26, word_roc(word));
}

typedef struct {
    uint32_t row, column; /* in the module */
    uint32_t exists;
} WordPixel;

SG_INLINE WordPixel word_pixel(uint32_t word, uint32_t chip)
{
    const bool is_direct = chip & CHIP_DIRECT_ADDRESS;
    const uint32_t pixel_id = word >> 8 & 0xff;
    const uint32_t row = is_direct ? word >> 8 & 0x7f : CHIP_ROWS - pixel_id / 2;
    const uint32_t column = is_direct ? word >> 15 & 0x3f : 2 * (word >> 16 & 0x1f) + pixel_id % 2;
    /* The chips go along one side of the module, and back along the other. */
    const uint32_t place = (chip & 7) * CHIP_COLUMNS + column;
    const bool runs_forward = (chip >> 4 ^ chip >> 3) & 1;
    const WordPixel pixel = {runs_forward ? MODULE_ROWS - 1 - row : row,
                             runs_forward ? place : MODULE_COLUMNS - 1 - place,
                             (uint32_t)((row < CHIP_ROWS) & (column < CHIP_COLUMNS))};
    return pixel;
}

typedef struct __attribute__((aligned(16))) {
    uint32_t first_block, blocks_per_column;
    uint32_t blocks_per_65536_rows; /* rounded up, to divide by multiplying */
    uint32_t dead_code;
    float gain_min, gain_step, pedestal_min, pedestal_step;
    float electrons_per_vcal, electrons_offset, electrons_min;
    uint32_t noisy_code;
} ModuleGains;

SG_INLINE uint32_t gain_block(const ModuleGains *gains, WordPixel pixel)
{
    return gains->first_block + pixel.column * gains->blocks_per_column +
           (pixel.row * gains->blocks_per_65536_rows >> 16);
}

/* `codes` has the block's gain code in its lowest byte, and its pedestal code in the next. */
SG_INLINE bool gain_is_usable(const ModuleGains *gains, uint32_t codes)
{
    const uint32_t pedestal_code = codes >> 8 & 0xff;
    return (pedestal_code != gains->dead_code) & (pedestal_code != gains->noisy_code);
}

/* In electrons, up to the 65535 that a digi holds. */
SG_INLINE uint32_t word_charge(uint32_t word, const ModuleGains *gains, uint32_t codes)
{
    const float gain = (float)(int32_t)(codes & 0xff) * gains->gain_step + gains->gain_min;
    const float pedestal =
        (float)(int32_t)(codes >> 8 & 0xff) * gains->pedestal_step + gains->pedestal_min;
    const float vcal = (float)(int32_t)(word & 0xff) * gain - pedestal * gain;
    const float electrons = vcal * gains->electrons_per_vcal + gains->electrons_offset;
    return (uint32_t)(int32_t)sg_clampf(electrons, gains->electrons_min, UINT16_MAX);
}

/* WORD_PIXEL, or why the word gives no digi. */
SG_INLINE UnpackCount word_verdict(uint32_t word, uint32_t chip, const ModuleGains *modules,
                                   const uint16_t *gain_codes)
{
    const WordPixel pixel = word_pixel(word, chip);
    if (!(chip & CHIP_IN_USE) || !pixel.exists) {
        return word_is_padding(word)                         ? WORD_PADDING
               : word_roc(word) >= FIRST_ERROR_ROC           ? WORD_ERROR
               : !channel_exists(word >> 26, word_roc(word)) ? WORD_BAD_CHANNEL
               : !(chip & CHIP_CONNECTED)                    ? WORD_UNCONNECTED
               : !(chip & CHIP_IN_USE)                       ? WORD_MASKED
                                                             : WORD_BAD_ADDRESS;
    }
    const ModuleGains *gains = &modules[chip >> CHIP_MODULE_SHIFT];
    return gain_is_usable(gains, gain_codes[gain_block(gains, pixel)]) ? WORD_PIXEL : WORD_BAD_GAIN;
}

#endif
