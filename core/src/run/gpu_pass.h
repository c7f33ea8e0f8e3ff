/* The GPU's part in one attempt at a batch: copies, launches, and learning how much room it takes.
 *
 * Every extent on the device has its offsets in one control block, with the stop flag, so that a
 * single copy tells the host all row counts, and whether they fitted. */
#ifndef CORE_RUN_GPU_PASS_H
#define CORE_RUN_GPU_PASS_H

#include "batch.h"

typedef struct GpuPass GpuPass;

/* For one thread, with its own stream and device memory. */
GpuPass *gpu_pass_new(const Graph *graph, Budget *device_budget);
void gpu_pass_free(GpuPass *pass);
void gpu_pass_trim(GpuPass *pass);

/* Starts an attempt. `staging` is pinned, and lasts until gpu_pass_end(). An `exact` attempt
 * takes no more room than earlier attempts at this batch showed to be needed. */
SgStatus gpu_pass_begin(GpuPass *pass, Batch *batch, Arena *staging, bool is_first_attempt,
                        bool exact, SgError *error);
/* Enqueues a module, after the uploads that it needs. */
SgStatus gpu_pass_enqueue(GpuPass *pass, Module *module, SgError *error);
/* Waits for the modules so far, and brings the products that the host needs into the batch. Sets
 * `must_repeat`, and fetches nothing, if they did not have enough room. */
SgStatus gpu_pass_fetch(GpuPass *pass, bool *must_repeat, SgError *error);
/* Waits for the stream, and frees the attempt's memory. Fails if the GPU cannot go on. */
SgStatus gpu_pass_end(GpuPass *pass, SgError *error);
/* Such a failure ends the job, since smaller batches might hide it. */
bool gpu_pass_failed_audit(const GpuPass *pass);

#endif
