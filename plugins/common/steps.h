/* For steps that are written once, and called from a CPU loop and from a kernel. They change words
 * that other calls share through the functions here, which are atomic on the GPU. */
#ifndef PLUGINS_COMMON_STEPS_H
#define PLUGINS_COMMON_STEPS_H

#include <sagitta/kernels/maths.h>

#ifdef __cplusplus

#include <sagitta/gpu.cuh>

#define STEP static __device__ __forceinline__

STEP uint32_t shared_add(uint32_t *word, uint32_t value)
{
    return atomicAdd(word, value);
}

STEP void shared_max(uint32_t *word, uint32_t value)
{
    if (*(volatile uint32_t *)word < value) {
        atomicMax(word, value);
    }
}

STEP uint32_t shared_swap_if(uint32_t *word, uint32_t expected, uint32_t value)
{
    return atomicCAS(word, expected, value);
}

#else

#define STEP static inline

STEP uint32_t shared_add(uint32_t *word, uint32_t value)
{
    *word += value;
    return *word - value;
}

STEP void shared_max(uint32_t *word, uint32_t value)
{
    *word = sg_maxu(*word, value);
}

STEP uint32_t shared_swap_if(uint32_t *word, uint32_t expected, uint32_t value)
{
    const uint32_t old = *word;
    *word = old == expected ? value : old;
    return old;
}

#endif

#endif
