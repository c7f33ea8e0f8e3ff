/* A user's plugin that writes nonsense, crashes or hangs in one event. */
#ifndef TESTS_TOYS_TOY_CARELESS_TOY_H
#define TESTS_TOYS_TOY_CARELESS_TOY_H

#include "tests/toys/toys.h"

#include <math.h>

#define CHOICES_COLUMNS(X, View)                                                                   \
    X(View, uint32_t, row, .refers_to = "numbers", .description = "The number chosen")             \
    X(View, int32_t, rival, .refers_to = "numbers", .description = "Always none")                  \
    X(View, float, weight, .description = "Always 1")                                              \
    X(View, uint32_t, n_notes, .description = "Always 1")                                          \
    X(View, double, notes, .counted_by = "n_notes", .description = "Always 1")
SG_SCHEMA(Choices, CHOICES_COLUMNS, .name = "choices", .description = "Rows that choose number 0");

typedef enum {
    SLIP_NONE,
    SLIP_INDEX,
    SLIP_NEGATIVE,
    SLIP_NAN,
    SLIP_INFINITY,
    SLIP_LIST,
    SLIP_SIZE,  /* its rows are not sized the proper way */
    SLIP_BATCH, /* on the GPU, an index counts from the start of the batch */
    SLIP_SEGFAULT,
    SLIP_RECURSION,
    SLIP_ABORT,
    SLIP_EXIT,
    SLIP_THREAD, /* a thread that it starts crashes */
    SLIP_HANG,
} Slip;

enum { N_CHOICES = 37 };

typedef struct {
    int32_t slip, at;
    NumbersIn numbers;
    Choices choices;
} Careless;

/* Fills row `k` of an event whose rows begin at `first`. */
SG_HOST_DEVICE_ static inline void choose(const Choices *choices, uint32_t first, uint32_t k,
                                          Slip slip, uint32_t n_numbers)
{
    slip = k == N_CHOICES - 4 ? slip : SLIP_NONE;
    choices->row[first + k] = slip == SLIP_INDEX ? n_numbers : 0;
    choices->rival[first + k] = slip == SLIP_NEGATIVE ? -2 : -1;
    choices->weight[first + k] = slip == SLIP_NAN ? NAN : 1;
    choices->n_notes[first + k] = slip == SLIP_LIST ? 2 : 1;
    choices->notes[first + k] = slip == SLIP_INFINITY ? (double)INFINITY : 1;
}

SG_METHOD(careless_gpu);

#endif
