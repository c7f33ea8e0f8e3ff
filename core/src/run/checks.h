/* Checking a batch's input, and what a user's plugin writes, before anything reads them. */
#ifndef CORE_RUN_CHECKS_H
#define CORE_RUN_CHECKS_H

#include "batch.h"

/* For each module of a placed graph, by position: a GPtrArray of the products to check once it has
 * run. Those that are made on the GPU are marked to be copied to the host. */
GPtrArray *checks_plan(const Graph *graph, bool trusts_none);
/* Checks those of the products that the batch has. A failure names the module or the input, and
 * sets the batch's `bad_event`. */
SgStatus checks_run(const GPtrArray *products, Batch *batch, SgError *error);

#endif
