/* The core's two kernels, which choose a module's events on the GPU and pack their rows together.
 * C and CUDA share this header. All pointers are into device memory. */
#ifndef CORE_RUN_GATE_KERNELS_H
#define CORE_RUN_GATE_KERNELS_H

#include <sagitta/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NO_EVENT UINT32_MAX

/* A PathStep. Its arrays are given by their distance in words from the batch's stop flag. */
typedef struct {
    uint32_t previous;
    uint32_t offsets;     /* of the product; 0 for a prescale */
    uint32_t places;      /* of the gate that it was made behind; 0 for none */
    uint32_t least, most; /* rows */
    uint32_t every, offset;
} GpuStep;

typedef struct {
    const GpuStep *all_steps;
    const uint64_t *ids;
    const uint32_t *steps; /* the gate's own */
    uint32_t n_steps;
    /* The results. `places` starts zeroed, and is like a product with a row for each event that
     * passes. The other two have an entry for each row of its capacity. */
    SgRows places;
    uint32_t *events; /* NO_EVENT in the spare places */
    uint64_t *source_ids;
} GateLaunch;

enum { MAX_PACKED_ARRAYS = 64 };

typedef struct {
    const void *from;
    void *to;
    uint32_t element_size, extent;
} PackedArray;

typedef struct {
    const uint32_t *events;      /* from a GateLaunch */
    const uint32_t *from_places; /* of the gate that the product was made behind, or NULL */
    uint32_t n_extents, n_arrays;
    SgRows from[2], to[2]; /* rows and items; the offsets of `to` start zeroed */
    PackedArray arrays[MAX_PACKED_ARRAYS];
} PackLaunch;

/* These enqueue a kernel on call->stream, and return NULL, or CUDA's error. The first takes the
 * whole batch in call->gpu, and the second the gate's. */
const char *launch_gate(const SgCall *call, const GateLaunch *launch);
const char *launch_packing(const SgCall *call, const PackLaunch *launch);

#ifdef __cplusplus
}
#endif

#endif
