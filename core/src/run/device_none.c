/* A build without CUDA. No GPU opens, so the functions for streams are never reached. */
#include "device.h"
#include "gate_kernels.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

SgStatus device_open(uint32_t gpu, const GPtrArray *plugins, DeviceInfo *info, SgError *error)
{
    return error_set(error, SG_FAILED, "this Sagitta was built without CUDA");
}

/* clang-format off */
uint32_t sg_count_gpus(void) { return 0; }
SgStatus sg_wait_for_all_streams(SgError *error) { return device_open(0, NULL, NULL, error); }
void device_use(uint32_t gpu) {}
bool device_launches_block(void) { return false; }
GpuDriver device_driver(uint32_t gpu) { return (GpuDriver){0}; }
Stream *stream_new(uint32_t n_marks) { return NULL; }
void stream_free(Stream *stream) {}
void *stream_handle(const Stream *stream) { return NULL; }
void stream_upload(Stream *stream, void *to, const void *from, size_t size) {}
void stream_download(Stream *stream, void *to, const void *from, size_t size) {}
void stream_copy(Stream *stream, void *to, const void *from, size_t size) {}
SgStatus stream_wait(Stream *stream, SgError *error) { return device_open(0, NULL, NULL, error); }
void stream_mark(Stream *stream, uint32_t mark) {}
double stream_seconds_between(const Stream *stream, uint32_t first_mark, uint32_t second_mark) { return 0; }
void stream_begin_recording(Stream *stream) {}
bool stream_end_recording(Stream *stream) { return false; }
void stream_replay(Stream *stream) {}
void device_begin_range(const char *name) {}
void device_end_range(void) {}
const char *launch_gate(const SgCall *call, const GateLaunch *launch) { return NULL; }
const char *launch_packing(const SgCall *call, const PackLaunch *launch) { return NULL; }
/* clang-format on */
