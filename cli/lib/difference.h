/* Comparing products. */
#ifndef CLI_DIFFERENCE_H
#define CLI_DIFFERENCE_H

#include "cli/cli.h"

/* Describes the first column and row in which an event of `a` differs from one of `b`, which has
 * all the columns of `a`. The text is to be freed, and NULL if they are the same. */
char *first_difference(const SgProduct *a, uint32_t event_of_a, const SgProduct *b,
                       uint32_t event_of_b);
/* The same, but floats may differ by this share of the largest in their column. */
char *first_large_difference(const SgProduct *a, uint32_t event_of_a, const SgProduct *b,
                             uint32_t event_of_b, double tolerance);

#endif
