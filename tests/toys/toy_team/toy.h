#ifndef TESTS_TOYS_TOY_TEAM_TOY_H
#define TESTS_TOYS_TOY_TEAM_TOY_H

#include "tests/toys/toys.h"

#include <sagitta/kernels/maths.h>

#define POINTS_COLUMNS(X, View)                                                                    \
    X(View, uint32_t, value, .description = "From the inputs, or made up")                         \
    X(View, float, eta, .description = "Made from the value")                                      \
    X(View, float, phi, .description = "Made from the value")                                      \
    X(View, uint32_t, before, .description = "The sum of the earlier values modulo 5")             \
    X(View, uint32_t, by_eta, .description = "The rows, by falling eta")                           \
    X(View, uint16_t, by_digit, .description = "The rows, by the last digit minus 5")              \
    X(View, uint8_t, n_equal, .description = "Points with the same value")                         \
    X(View, uint32_t, n_near, .description = "Points within reach")                                \
    X(View, uint64_t, near, .counted_by = "n_near", .description = "Those points")
SG_SCHEMA(Points, POINTS_COLUMNS, .name = "points", .description = "One row per value");

#define TOTALS_COLUMNS(X, View)                                                                    \
    X(View, float, sum_eta, .description = "In floats")                                            \
    X(View, double, sum_phi, .description = "In doubles")                                          \
    X(View, uint32_t, n_odd, .description = "Counted")                                             \
    X(View, uint32_t, n_even, .description = "Added up atomically")                                \
    X(View, uint32_t, highest, .description = "The highest value")                                 \
    X(View, uint32_t, lowest, .description = "The lowest value")                                   \
    X(View, uint64_t, lowest_pair, .description = "The lowest of value << 32 | row")               \
    X(View, uint32_t, at_min, .description = "The first row of the least eta")                     \
    X(View, uint32_t, at_max, .description = "The first row of the greatest last digit")           \
    X(View, uint8_t, has_seven, .description = "Whether any value is 7")
SG_SCHEMA(Totals, TOTALS_COLUMNS, .name = "totals", .description = "One row");

#define TOY_REACH 0.4f

#endif
