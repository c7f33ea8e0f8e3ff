#include "plugins/io/raw_directory/raw_walk.h"

#include <sagitta/schemas/raw.h>

#include <inttypes.h>

static void pass_record_header(RawWalk *walk, uint32_t n_feds)
{
    if (n_feds > SG_MAX_FED_ID + 1) {
        walk->fault = g_strdup_printf(
            "%u FEDs are more than exist; the file is damaged, or not raw data", n_feds);
        return;
    }
    walk->place += sizeof n_feds;
    walk->feds_left = n_feds;
}

static void pass_fed(RawWalk *walk, uint32_t id, uint32_t size)
{
    if (id > SG_MAX_FED_ID) {
        walk->fault = g_strdup_printf("FED id %u is above %u; the file is damaged, or not raw data",
                                      id, SG_MAX_FED_ID);
        return;
    }
    walk->place += sizeof id;
    const uint64_t rest = walk->file_size - walk->place - sizeof size;
    if (size > rest) {
        walk->fault = g_strdup_printf("FED %u has a size of %u bytes, but only %" PRIu64
                                      " follow; the file is cut short or damaged",
                                      id, size, rest);
    } else if (size % sizeof(uint64_t) != 0) {
        walk->fault = g_strdup_printf("FED %u has a size of %u bytes, which is not a multiple of 8",
                                      id, size);
    } else {
        walk->place += sizeof size + size;
        walk->feds_left--;
    }
}

void raw_guess_headers(RawGuesses *guesses, const uint32_t *words, uint64_t begin, uint64_t end)
{
    enum { PAYLOAD_MARKER = 5 }; /* in the top bits of a payload's first 64-bit word */
    const uint64_t n_words = (end - begin) / sizeof *words;
    uint32_t count = 0;
    for (uint64_t i = 0; i + 3 < n_words && count < G_N_ELEMENTS(guesses->headers); i++) {
        const uint32_t id = words[i], size = words[i + 1];
        if (id <= SG_MAX_FED_ID && size % sizeof(uint64_t) == 0 &&
            words[i + 3] >> 28 == PAYLOAD_MARKER) {
            guesses->headers[count].place = begin + i * sizeof *words;
            guesses->headers[count].words[0] = id;
            guesses->headers[count++].words[1] = size;
            i += size < end - begin ? 1 + size / sizeof *words : 0;
        }
    }
    guesses->count = count;
}

void raw_walk_through(RawWalk *walk, const void *bytes, uint64_t begin, uint64_t end,
                      const RawGuesses *guesses)
{
    const uint32_t n_guesses = guesses ? guesses->count : 0;
    uint32_t next = 0;
    while (!walk->fault && raw_walk_header_end(walk) <= end) {
        const uint32_t *words = (const uint32_t *)bytes + (walk->place - begin) / sizeof *words;
        while (next < n_guesses && guesses->headers[next].place <= walk->place) {
            words =
                guesses->headers[next].place == walk->place ? guesses->headers[next].words : words;
            next++;
        }
        if (walk->feds_left == 0) {
            pass_record_header(walk, words[0]);
        } else {
            pass_fed(walk, words[0], words[1]);
        }
        if (!walk->fault && walk->feds_left == 0) {
            g_array_append_val(walk->ends, walk->place);
        }
    }
}
