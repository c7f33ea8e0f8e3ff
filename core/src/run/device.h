/* The little that the core asks of a GPU. A build without CUDA never finds one. */
#ifndef CORE_RUN_DEVICE_H
#define CORE_RUN_DEVICE_H

#include "store/arena.h"

typedef struct {
    char name[256];
    uint32_t driver_version, runtime_version;
} DeviceInfo;

/* Starts CUDA. Fails if there is no such GPU, or if one of these SgPlugins cannot run on it. */
SgStatus device_open(uint32_t gpu, const GPtrArray *plugins, DeviceInfo *info, SgError *error);
/* Each thread calls this before it uses the GPU. */
void device_use(uint32_t gpu);

/* Whether each launch waits for its kernel, and so reports that kernel's fault. */
bool device_launches_block(void);

/* For the arenas of a job on this GPU. */
GpuDriver device_driver(uint32_t gpu);

/* A stream keeps its first error for stream_wait(). */
Stream *stream_new(uint32_t n_marks);
void stream_free(Stream *stream);
void *stream_handle(const Stream *stream);
void stream_upload(Stream *stream, void *to, const void *from, size_t size);
void stream_download(Stream *stream, void *to, const void *from, size_t size);
/* In whichever direction the addresses say. */
void stream_copy(Stream *stream, void *to, const void *from, size_t size);
SgStatus stream_wait(Stream *stream, SgError *error);
/* Notes when the GPU gets this far; the times can be read after the next wait. */
void stream_mark(Stream *stream, uint32_t mark);
double stream_seconds_between(const Stream *stream, uint32_t first_mark, uint32_t second_mark);

/* Between these two calls work is not run, but recorded as a CUDA graph, which the stream keeps in
 * place of its earlier one. The second returns false if CUDA could not do that. */
void stream_begin_recording(Stream *stream);
bool stream_end_recording(Stream *stream);
/* Enqueues the recorded work, in one launch. */
void stream_replay(Stream *stream);

/* Names the work that this thread enqueues, for NVIDIA's profilers. */
void device_begin_range(const char *name);
void device_end_range(void);

#endif
