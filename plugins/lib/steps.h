/* For steps that are written once, and called from a CPU loop and from a kernel. They change words
 * that other calls share through the functions here, which are atomic on the GPU. Those that
 * return a value give the word as it was before. */
#ifndef PLUGINS_LIB_STEPS_H
#define PLUGINS_LIB_STEPS_H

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

STEP void shared_min(uint32_t *word, uint32_t value)
{
    atomicMin(word, value);
}

STEP void shared_min64(uint64_t *word, uint64_t value)
{
    atomicMin((unsigned long long *)word, (unsigned long long)value);
}

STEP uint32_t shared_swap(uint32_t *word, uint32_t value)
{
    return atomicExch(word, value);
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

STEP void shared_min(uint32_t *word, uint32_t value)
{
    *word = sg_minu(*word, value);
}

STEP void shared_min64(uint64_t *word, uint64_t value)
{
    *word = value < *word ? value : *word;
}

STEP uint32_t shared_swap(uint32_t *word, uint32_t value)
{
    const uint32_t old = *word;
    *word = value;
    return old;
}

STEP uint32_t shared_swap_if(uint32_t *word, uint32_t expected, uint32_t value)
{
    const uint32_t old = *word;
    *word = old == expected ? value : old;
    return old;
}

#endif

#endif
