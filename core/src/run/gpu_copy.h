/* Copying a job's constants and a batch's products between the host and the GPU. */
#ifndef CORE_RUN_GPU_COPY_H
#define CORE_RUN_GPU_COPY_H

#include "batch.h"
#include "gpu_method.h"

/* Gives each GPU module of the interval that lacks one a struct that points at device copies of its
 * constants, and waits for the stream of `memory`, which holds them. */
SgStatus interval_upload(const Interval *interval, SharedArena *memory, SgError *error);

/* Enqueues the uploads for the GPU modules from position `first` to before `end`, and that of the
 * counts. It fills tables that an earlier batch has left on the device, if inputs_fit() there. */
SgStatus upload_inputs(const Batch *batch, DeviceBatch *device, uint32_t first, uint32_t end,
                       SgError *error);
bool inputs_fit(const Batch *batch, const DeviceBatch *device);

/* Waits for the counts. Small products come with them, in the hope that they fitted. Follow it with
 * download_rows() if all did, and else with drop_downloads(). */
SgStatus download_counts(Batch *batch, const DeviceBatch *device, Arena *host_arena,
                         SgError *error);
SgStatus download_rows(Batch *batch, const DeviceBatch *device, SgError *error);
void drop_downloads(Batch *batch);

#endif
