/* Atomic operations for code that is written once, and called from a CPU loop and from a kernel.
 * On the CPU one thread has the event, so they are plain. Those that return a value give the word
 * as it was before.
 *
 * SG_METHOD_INLINE marks such code: a device function in a CUDA file, and a host one in C. */
#ifndef PLUGINS_LIB_ATOMICS_H
#define PLUGINS_LIB_ATOMICS_H

#include <sagitta/kernels/maths.h>

#ifdef __cplusplus

#include <sagitta/gpu.cuh>

#define SG_METHOD_INLINE static __device__ __forceinline__

SG_METHOD_INLINE uint32_t sg_atomic_add(uint32_t *word, uint32_t value)
{
    return atomicAdd(word, value);
}

SG_METHOD_INLINE void sg_atomic_max(uint32_t *word, uint32_t value)
{
    if (*(volatile uint32_t *)word < value) {
        atomicMax(word, value);
    }
}

SG_METHOD_INLINE uint32_t sg_atomic_min(uint32_t *word, uint32_t value)
{
    return atomicMin(word, value);
}

SG_METHOD_INLINE void sg_atomic_min64(uint64_t *word, uint64_t value)
{
    atomicMin((unsigned long long *)word, (unsigned long long)value);
}

SG_METHOD_INLINE uint32_t sg_atomic_swap(uint32_t *word, uint32_t value)
{
    return atomicExch(word, value);
}

SG_METHOD_INLINE uint32_t sg_atomic_swap_if(uint32_t *word, uint32_t expected, uint32_t value)
{
    return atomicCAS(word, expected, value);
}

#else

#define SG_METHOD_INLINE static inline

SG_METHOD_INLINE uint32_t sg_atomic_add(uint32_t *word, uint32_t value)
{
    *word += value;
    return *word - value;
}

SG_METHOD_INLINE void sg_atomic_max(uint32_t *word, uint32_t value)
{
    *word = sg_maxu(*word, value);
}

SG_METHOD_INLINE uint32_t sg_atomic_min(uint32_t *word, uint32_t value)
{
    const uint32_t old = *word;
    *word = sg_minu(old, value);
    return old;
}

SG_METHOD_INLINE void sg_atomic_min64(uint64_t *word, uint64_t value)
{
    *word = value < *word ? value : *word;
}

SG_METHOD_INLINE uint32_t sg_atomic_swap(uint32_t *word, uint32_t value)
{
    const uint32_t old = *word;
    *word = value;
    return old;
}

SG_METHOD_INLINE uint32_t sg_atomic_swap_if(uint32_t *word, uint32_t expected, uint32_t value)
{
    const uint32_t old = *word;
    *word = old == expected ? value : old;
    return old;
}

#endif

#endif
