/* CMS pixel raw data, and the conditions that decode it. */
#ifndef SAGITTA_SCHEMAS_RAW_H
#define SAGITTA_SCHEMAS_RAW_H

#include <sagitta/schema.h>

#define SG_RAW_COLUMNS(X, View)                                                                    \
    X(View, uint32_t, word,                                                                        \
      .description =                                                                               \
          "The number of FEDs, then for each its id, its size in bytes and its payload")
SG_SCHEMA(SgRaw, SG_RAW_COLUMNS, .name = "raw",
          .description = "An event's record of raw.bin, unchanged, one 32-bit word per row");

#define SG_MAX_FED_ID 4096u

#define SG_FEDS_COLUMNS(X, View) X(View, uint32_t, id, .description = "FED id, at most 4096")
SG_SCHEMA(SgFeds, SG_FEDS_COLUMNS, .name = "feds", .kind = SG_CONDITION,
          .description = "One row per front-end driver (FED) whose data are unpacked");

#define SG_CABLING_COLUMNS(X, View)                                                                \
    X(View, uint32_t, fed, .description = "FED id")                                                \
    X(View, uint8_t, link, .description = "Link of the FED, 1 to 48")                              \
    X(View, uint8_t, roc, .description = "Chip on the link, 1 to 8")                               \
    X(View, uint32_t, module, .refers_to = "geometry", .description = "The chip's module")         \
    X(View, uint8_t, chip, .description = "Chip in the module, 0 to 15")                           \
    X(View, uint8_t, chip0_at_column0,                                                             \
      .description = "1 if chip 0 holds the last row and first column; 0 for the module turned")   \
    X(View, uint8_t, direct_address,                                                               \
      .description = "1 if words give row and column; 0 if double column and pixel id")            \
    X(View, uint8_t, masked, .description = "1 if the chip is known to be bad")
SG_SCHEMA(SgCabling, SG_CABLING_COLUMNS, .name = "cabling", .kind = SG_CONDITION,
          .description = "One row per connected read-out chip");

/* A module's blocks are listed by column, then by row / rows_per_block. */
#define SG_GAINS_COLUMNS(X, View)                                                                  \
    X(View, uint32_t, n_blocks, .description = "Blocks of the module: the same for each column")   \
    X(View, uint32_t, rows_per_block, .description = "Rows that share their constants")            \
    X(View, float, gain_min, .description = "Gain at code 0")                                      \
    X(View, float, gain_step, .description = "Gain per code")                                      \
    X(View, float, pedestal_min, .unit = "ADC", .description = "Pedestal at code 0")               \
    X(View, float, pedestal_step, .unit = "ADC", .description = "Pedestal per code")               \
    X(View, uint8_t, dead_code, .description = "The pedestal code of a dead block")                \
    X(View, uint8_t, noisy_code, .description = "The pedestal code of a noisy block")              \
    X(View, uint8_t, gain_code, .counted_by = "n_blocks", .description = "Gain of a block")        \
    X(View, uint8_t, pedestal_code, .counted_by = "n_blocks", .description = "Pedestal of a block")
SG_SCHEMA(SgGains, SG_GAINS_COLUMNS, .name = "gains", .kind = SG_CONDITION, .rows_of = "geometry",
          .description = "One row per row of the geometry: its ADC calibration");

#define SG_UNPACK_COUNTS_COLUMNS(X, View)                                                          \
    X(View, uint32_t, data_words,                                                                  \
      .description = "Words between headers and trailers, used or not")                            \
    X(View, uint32_t, feds_unlisted, .description = "FEDs dropped: not among those to unpack")     \
    X(View, uint32_t, feds_crc_error, .description = "FEDs dropped: CRC error flag set")           \
    X(View, uint32_t, feds_bad_length, .description = "FEDs dropped: the trailer's length is off") \
    X(View, uint32_t, feds_bad_frame, .description = "FEDs dropped: no header or no trailer")      \
    X(View, uint32_t, error_words, .description = "Words dropped: error reports of the read-out")  \
    X(View, uint32_t, words_bad_channel,                                                           \
      .description = "Words dropped: link or chip out of range")                                   \
    X(View, uint32_t, words_unconnected, .description = "Words dropped: no chip is cabled there")  \
    X(View, uint32_t, words_masked, .description = "Words dropped: the chip is masked")            \
    X(View, uint32_t, words_bad_address, .description = "Words dropped: no such pixel")            \
    X(View, uint32_t, words_bad_gain, .description = "Words dropped: dead or noisy block")         \
    X(View, uint32_t, feds_wrong_id, .description = "FEDs kept, whose header has another id")
SG_SCHEMA(SgUnpackCounts, SG_UNPACK_COUNTS_COLUMNS, .name = "unpack_counts", .kind = SG_TALLY,
          .description = "One row: what unpacking saw, and what it dropped, by kind");

#endif
