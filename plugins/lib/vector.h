/* CPU methods that are built for several vector widths, of which the job picks one.
 *
 * Such a file is compiled three times: as NAME.lo, NAME.avx2.lo and NAME.avx512.lo. The physics
 * stays in scalar functions, which the compiler vectorises inside SG_FOR_LANES. */
#ifndef PLUGINS_LIB_VECTOR_H
#define PLUGINS_LIB_VECTOR_H

#include <sagitta/kernels/maths.h>
#include <sagitta/plugin.h>

#ifndef SG_VECTOR_BITS
#define SG_VECTOR_BITS 128
#endif

/* 32-bit values handled together. */
#if SG_VECTOR_BITS == 512
#define SG_LANES 16u
#else
#define SG_LANES 8u
#endif

/* A loop whose rounds are independent. The lane is a size_t, so `row + lane` cannot wrap. */
#define SG_FOR_LANES(lane) _Pragma("omp simd") for (size_t lane = 0; lane < SG_LANES; lane++)

/* Brings an array into the core's own cache. Earlier modules have pushed it out, and reading it in
 * order is much quicker than missing the cache on the random reads that follow. */
SG_INLINE void sg_warm_bytes(const void *array, size_t size)
{
#pragma GCC unroll 4
    for (size_t at = 0; at < size; at += 64) {
        (void)((const volatile char *)array)[at];
    }
}

#define SG_WARM(array, count) sg_warm_bytes(array, (count) * sizeof *(array))

/* Begins the definition of method `name`, which the plugin declares with SG_METHOD. The portable
 * build adds the function that chooses among the three. */
#if SG_VECTOR_BITS == 512
#define SG_VECTOR_METHOD(name)                                                                     \
    SG_METHOD(name##_512);                                                                         \
    SG_METHOD(name##_512)
#elif SG_VECTOR_BITS == 256
#define SG_VECTOR_METHOD(name)                                                                     \
    SG_METHOD(name##_256);                                                                         \
    SG_METHOD(name##_256)
#else
#define SG_VECTOR_METHOD(name)                                                                     \
    static SG_METHOD(name##_128);                                                                  \
    SG_METHOD(name##_256);                                                                         \
    SG_METHOD(name##_512);                                                                         \
    SG_METHOD(name)                                                                                \
    {                                                                                              \
        return call->vector_bits >= 512   ? name##_512(module, call)                               \
               : call->vector_bits >= 256 ? name##_256(module, call)                               \
                                          : name##_128(module, call);                              \
    }                                                                                              \
    static SG_METHOD(name##_128)
#endif

#endif
