/* The read-out of the four modules of new_sensors(), and raw data for it.
 *
 *     module  FED   links   chip 0 holds     words give                  rows per gain block
 *     0       1200  1, 2    column 0         row and column              80
 *     1       1200  3, 4    column 415       double column and pixel id  80
 *     2       1201  1, 2    column 0         double column and pixel id  160
 *     3       1201  47, 48  column 415       row and column              53
 *
 * A block's gain is 2 + (its module + its place in the column) / 32, and its pedestal is
 * 2 + column % 16. FED 1202 is unpacked too, and has no chips. */
#ifndef TESTS_PLUGINS_PIXEL_READOUT_H
#define TESTS_PLUGINS_PIXEL_READOUT_H

#include "support.h"

#include <sagitta/schemas/raw.h>

enum { DEAD_CODE = 255, NOISY_CODE = 254 };

/* A pixel as its chip sees it. */
typedef struct {
    uint32_t module, chip, row, column, adc;
} Signal;

TestEvents *new_readout(void);
uint32_t fed_of_module(uint32_t module);

/* `address` is bits 8 to 20. */
uint32_t make_word(uint32_t link, uint32_t roc, uint32_t address, uint32_t adc);
uint32_t encode(Signal signal);
Pixel digi_of(Signal signal);

/* A record without FEDs, as an array of uint32_t. */
GArray *new_record(void);
/* Adds a FED whose payload is these 32-bit words. */
void record_add_payload(GArray *record, uint32_t fed, const uint32_t *words, uint32_t n_words);
/* Adds a FED with a header, these data words, padding if they need it, and a trailer. */
void record_add_fed(GArray *record, uint32_t fed, const uint32_t *words, uint32_t n_words);
/* Starts an event with the record, and empties that for the next. */
void add_record(TestEvents *events, GArray *record);

#endif
