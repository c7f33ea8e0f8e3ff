/* Finding where the records of raw.bin end. The file has no index: a record is the number of its
 * FEDs, and then each FED's id, size and payload. So the walk goes from one such header to the
 * next. */
#ifndef PLUGINS_IO_RAW_DIRECTORY_RAW_WALK_H
#define PLUGINS_IO_RAW_DIRECTORY_RAW_WALK_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* All places are offsets in the file. */
typedef struct {
    uint64_t file_size;
    uint64_t place;     /* of the next header, or of the fault */
    uint32_t feds_left; /* in the present record */
    GArray *ends;       /* uint64_t: of the records that it has passed */
    char *fault;        /* why it cannot go on, or NULL */
} RawWalk;

static inline uint64_t raw_walk_header_end(const RawWalk *walk)
{
    return walk->place + (walk->feds_left > 0 ? 2 : 1) * sizeof(uint32_t);
}

/* Copies of what look like FEDs' headers, in rising order. Each step of the walk would otherwise
 * wait for memory, 18 us in all for an event at pileup 50, and the steps cannot be shared among
 * threads. A wrong guess is never visited, and a missed header is read where it lies. */
typedef struct {
    uint32_t count;
    struct {
        uint64_t place;
        uint32_t words[2];
    } headers[1024];
} RawGuesses;

/* Looks through `words`, which holds the file from `begin` to `end`. Safe on any thread. */
void raw_guess_headers(RawGuesses *guesses, const uint32_t *words, uint64_t begin, uint64_t end);
/* Passes the headers that lie in `bytes`, which holds the file from `begin` to `end`. The walk must
 * have reached `begin`. `guesses` may be NULL. */
void raw_walk_through(RawWalk *walk, const void *bytes, uint64_t begin, uint64_t end,
                      const RawGuesses *guesses);

#endif
