#include "plugins/io/lib/fletcher32.h"

#include <string.h>

/* A lane's sums of this many 16-bit words still fit in 32 bits. */
enum { LANES = 16, STEPS = 256, BLOCK_WORDS = LANES * STEPS };

/* Of the words, and of the running totals of the words. */
typedef struct {
    uint64_t words, totals;
} Sums;

/* Modulo 65535, where only a sum of zeros gives 0. */
static uint64_t reduce(uint64_t sum)
{
    return sum == 0 ? 0 : (sum - 1) % UINT16_MAX + 1;
}

static void add_block(Sums *sums, const char *bytes)
{
    uint32_t words[LANES] = {0};
    uint32_t totals[LANES] = {0};
    for (size_t step = 0; step < STEPS; step++) {
#pragma omp simd
        for (size_t lane = 0; lane < LANES; lane++) {
            uint16_t word;
            memcpy(&word, bytes + (step * LANES + lane) * sizeof word, sizeof word);
            words[lane] += word;
            totals[lane] += words[lane];
        }
    }
    sums->totals += BLOCK_WORDS * sums->words;
    for (uint64_t lane = 0; lane < LANES; lane++) {
        sums->words += words[lane];
        sums->totals += LANES * (uint64_t)totals[lane] - lane * words[lane];
    }
    *sums = (Sums){reduce(sums->words), reduce(sums->totals)};
}

uint32_t fletcher32(const void *bytes, size_t size)
{
    const uint8_t *const values = bytes;
    const size_t block_bytes = BLOCK_WORDS * sizeof(uint16_t);
    Sums sums = {0};
    size_t at = 0;
    for (; at + block_bytes <= size; at += block_bytes) {
        add_block(&sums, (const char *)bytes + at);
    }
    for (; at < size; at += 2) {
        sums.words += values[at] + (at + 1 < size ? 256u * values[at + 1] : 0);
        sums.totals += sums.words;
    }
    /* HDF5 reads the words big-endian. Modulo 65535, swapping bytes is a factor of 256. */
    return (uint32_t)(reduce(256 * sums.totals) << 16 | reduce(256 * sums.words));
}
