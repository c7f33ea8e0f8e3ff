/* Checking data from outside: an input, or the output of a user's plugin. */
#ifndef CORE_STORE_TABLE_CHECK_H
#define CORE_STORE_TABLE_CHECK_H

#include "schema_check.h"

/* Fails on a float that is not finite, and on an index beyond the table that `find_target` gives
 * for its label, if that gives one; then makes the schema's own check. Data from outside must pass
 * this before a producer sees it. */
SgStatus table_check_event(const Table *table, uint32_t event, FindTable *find_target,
                           const void *context, SgError *error);
/* Fails unless a list's counts agree with its first_item and its length. Only what a GPU method
 * made needs this, since on the host cursor_end() fills first_item. */
SgStatus table_check_list(const Table *table, uint32_t event, SgError *error);

#endif
