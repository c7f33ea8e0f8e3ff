/* A build without CUDA. No GPU opens, so nothing else here is reached but stream_free(NULL). */
#include "device.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

SgStatus device_open(uint32_t gpu, DeviceInfo *info, SgError *error)
{
    return error_set(error, SG_FAILED, "this Sagitta was built without CUDA");
}

/* clang-format off */
uint32_t sg_count_gpus(void) { return 0; }
void device_use(uint32_t gpu) {}
bool device_launches_block(void) { return false; }
void *device_allocate(uint32_t gpu, size_t size, bool pinned) { return NULL; }
void device_free(uint32_t gpu, void *memory, bool pinned) {}
Stream *stream_new(uint32_t n_marks) { return NULL; }
void stream_free(Stream *stream) {}
void *stream_handle(const Stream *stream) { return NULL; }
void stream_upload(Stream *stream, void *to, const void *from, size_t size) {}
void stream_download(Stream *stream, void *to, const void *from, size_t size) {}
void stream_fill(Stream *stream, void *memory, uint8_t byte, size_t size) {}
SgStatus stream_wait(Stream *stream, SgError *error) { return device_open(0, NULL, error); }
void stream_mark(Stream *stream, uint32_t mark) {}
double stream_seconds_between(const Stream *stream, uint32_t first_mark, uint32_t second_mark) { return 0; }
void device_begin_range(const char *name) {}
void device_end_range(void) {}
/* clang-format on */
