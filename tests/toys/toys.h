/* Products without physics, for testing the core. */
#ifndef TESTS_TOYS_TOYS_H
#define TESTS_TOYS_TOYS_H

#include <sagitta/plugin.h>

#define NUMBERS_COLUMNS(X, View) X(View, uint32_t, value, .description = "Any number")
SG_SCHEMA(Numbers, NUMBERS_COLUMNS, .name = "numbers", .description = "One row per number");

#define PICKS_COLUMNS(X, View)                                                                     \
    X(View, uint32_t, row, .refers_to = "numbers", .description = "The number picked")
SG_SCHEMA(Picks, PICKS_COLUMNS, .name = "picks", .description = "One row per number picked");

#define PICK_COUNTS_COLUMNS(X, View)                                                               \
    X(View, uint32_t, seen, .description = "Numbers seen")                                         \
    X(View, uint32_t, picked, .description = "Numbers picked", .ratio = "share", .ratio_of = "seen")
SG_SCHEMA(PickCounts, PICK_COUNTS_COLUMNS, .name = "pick_counts", .kind = SG_TALLY,
          .description = "One row");

/* Turns each number n into n numbers: start + offset + k * step, with the event's first offset. */
typedef struct {
    int32_t start;
    int32_t refuse;
    SgInts step; /* a list of one, so that the GPU needs a copy of it */
    NumbersIn numbers;
    NumbersIn offset;
    Numbers expanded;
} Expand;

SG_METHOD(expand_gpu);

/* Picks the numbers of at least `least`. */
typedef struct {
    int32_t least;
    NumbersIn numbers;
    Picks picks;
    PickCounts counts;
} Pick;

SG_METHOD(pick_gpu);

#endif
