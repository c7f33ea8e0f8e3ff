/* The little that the core asks of a GPU. A build without CUDA never finds one. */
#ifndef CORE_RUN_DEVICE_H
#define CORE_RUN_DEVICE_H

#include "store/arena.h"

typedef struct {
    char name[256];
    uint32_t driver_version, runtime_version;
} DeviceInfo;

/* Starts CUDA. If there is no such GPU, the message says why. */
SgStatus device_open(uint32_t gpu, DeviceInfo *info, SgError *error);
/* Each thread calls this before it uses the GPU. */
void device_use(uint32_t gpu);

/* Whether each launch waits for its kernel, and so reports that kernel's fault. */
bool device_launches_block(void);

/* NULL if there is no room. Pinned memory is on the host, and copies from it are asynchronous. */
void *device_allocate(uint32_t gpu, size_t size, bool pinned);
void device_free(uint32_t gpu, void *memory, bool pinned);

/* A stream keeps its first error for stream_wait(). */
Stream *stream_new(uint32_t n_marks);
void stream_free(Stream *stream);
void *stream_handle(const Stream *stream);
void stream_upload(Stream *stream, void *to, const void *from, size_t size);
void stream_download(Stream *stream, void *to, const void *from, size_t size);
void stream_fill(Stream *stream, void *memory, uint8_t byte, size_t size);
SgStatus stream_wait(Stream *stream, SgError *error);
/* Notes when the GPU gets this far; the times can be read after the next wait. */
void stream_mark(Stream *stream, uint32_t mark);
double stream_seconds_between(const Stream *stream, uint32_t first_mark, uint32_t second_mark);

/* Names the work that this thread enqueues, for NVIDIA's profilers. */
void device_begin_range(const char *name);
void device_end_range(void);

#endif
