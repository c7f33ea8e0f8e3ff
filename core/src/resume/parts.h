/* The inputs of a merge: the outputs of all shards of one run. */
#ifndef CORE_RESUME_PARTS_H
#define CORE_RESUME_PARTS_H

#include "record.h"

/* Before input_open(): checks that its paths are such parts, and sorts them. `whole` becomes the
 * record that a single job would have written; clear it either way. */
SgStatus parts_check(Input *input, const char *const *mended, Record *whole, char **accounts,
                     SgError *error);

#endif
