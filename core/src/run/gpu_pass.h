/* The GPU's part in a batch: uploads, modules, downloads, and repeats with more room. */
#ifndef CORE_RUN_GPU_PASS_H
#define CORE_RUN_GPU_PASS_H

#include "batch.h"

/* A job's streams, each with its own device memory. */
typedef struct GpuStreams GpuStreams;
/* One of them, while it works on a batch. */
typedef struct GpuPass GpuPass;

/* With `may_record`, launches that recur are replayed as a CUDA graph. No other thread may wait for
 * the whole GPU while one is being recorded. */
GpuStreams *gpu_streams_new(const Graph *graph, Budget *device_budget, uint32_t n_streams,
                            bool may_record);
/* If they have been used, trim them first, while the graph exists. */
void gpu_streams_free(GpuStreams *streams);
/* While all are idle: gives their memory back, and forgets how much room the outputs need. */
void gpu_streams_trim(GpuStreams *streams);

/* Waits for an idle stream. Products that are downloaded but not delivered go to `host_arena`. */
GpuPass *gpu_pass_begin(GpuStreams *streams, Batch *batch, Arena *host_arena);
/* Enqueues the GPU modules before position `end` that have not run. Returns BATCH_ON_GPU if it can.
 */
BatchState gpu_pass_enqueue(GpuPass *pass, uint32_t end, SgError *error);
/* Waits for them, on any thread. Every product that they make then has a table in the batch, with
 * the columns that the host needs. Returns BATCH_RUNNING if all went well. */
BatchState gpu_pass_wait(GpuPass *pass, SgError *error);
void gpu_pass_end(GpuPass *pass);

#endif
