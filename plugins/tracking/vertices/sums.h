/* Sums over a range of tracks, which both devices add in the same order: term k goes to part
 * k mod 32, and the parts are then folded in halves. On a GPU each lane of a warp holds one part;
 * on a CPU they fill a few vectors.
 *
 * FOR_EACH_BY_WARP is a FOR_EACH whose rounds may hold such sums. The whole warp gets the totals.
 * Its leader stores them, after warp_wait() if the others have read that place. */
#ifndef PLUGINS_TRACKING_VERTICES_SUMS_H
#define PLUGINS_TRACKING_VERTICES_SUMS_H

#include "plugins/lib/team.h"

#ifdef __cplusplus

#include "plugins/lib/warp.cuh"

#define FOR_TERMS(index, first, end)                                                               \
    for (uint32_t index = (first) + (threadIdx.x - (first)) % SG_WARP_SIZE, index##_end = (end);   \
         index < index##_end; index += SG_WARP_SIZE)

#define ADD_TERM(sum, index, term) ((sum).part += (term))

#define FOR_EACH_IN_LANES FOR_EACH
#define FOR_RANGE_IN_WARP FOR_TERMS

/* Every lane takes equally many rounds, so the index may pass the count, and a round may call
 * warp_append(). */
#define FOR_EACH_IN_WARP(index, count)                                                             \
    for (uint32_t index = threadIdx.x % SG_WARP_SIZE;                                              \
         index - threadIdx.x % SG_WARP_SIZE < (count); index += SG_WARP_SIZE)

typedef struct {
    float part;
} Sum;

SG_METHOD_INLINE bool leads_warp(void)
{
    return threadIdx.x % SG_WARP_SIZE == 0;
}

SG_METHOD_INLINE void warp_wait(void)
{
    __syncwarp();
}

SG_METHOD_INLINE void clear_sum(Sum *sum)
{
    sum->part = 0.0f;
}

SG_METHOD_INLINE float sum_total(const Sum *sum)
{
    float total = sum->part;
    for (uint32_t half = SG_WARP_SIZE / 2; half > 0; half /= 2) {
        total += __shfl_xor_sync(SG_WHOLE_WARP, total, half);
    }
    return total;
}

SG_METHOD_INLINE uint32_t count_total(const Sum *sum)
{
    return __shfl_sync(SG_WHOLE_WARP, sg_warp_scan((uint32_t)sum->part), SG_WARP_SIZE - 1);
}

#else

#include "plugins/lib/vector.h"

/* clang-format off */
/* Runs over whole vectors, and so a little beyond the range, where IS_TERM is false. */
#define FOR_TERMS(index, first, end)                                                               \
    for (ptrdiff_t index##_first = (first), index##_end = (end),                                   \
                   index##_base = index##_first / SG_LANES * SG_LANES;                             \
         index##_base < index##_end; index##_base += SG_LANES)                                     \
        _Pragma("omp simd")                                                                        \
        for (ptrdiff_t index = index##_base; index < index##_base + SG_LANES; index++)

#define IS_TERM(index)                                                                             \
    (lane_numbers[(index) - index##_base] + (uint32_t)(index##_base - index##_first) <             \
     (uint32_t)(index##_end - index##_first))

#define ADD_TERM(sum, index, term)                                                                 \
    ((sum).parts[(index##_base & 31) + ((index) - index##_base)] += only_if(IS_TERM(index), term))

/* A FOR_EACH without branches, which becomes vector code. */
#define FOR_EACH_IN_LANES(index, count)                                                            \
    _Pragma("omp simd") for (size_t index = 0; index < (count); index++)

/* The same within a round of FOR_EACH_BY_WARP. A lane gets the indices that FOR_TERMS gives it. */
#define FOR_RANGE_IN_WARP(index, first, end)                                                       \
    _Pragma("omp simd") for (size_t index = (first); index < (end); index++)
/* clang-format on */

#define FOR_EACH_IN_WARP(index, count) FOR_EACH (index, count)

SG_METHOD_INLINE uint32_t warp_append(uint32_t *count, bool is_chosen)
{
    *count += is_chosen;
    return *count - is_chosen;
}

static const uint32_t lane_numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

typedef float Vector __attribute__((vector_size(SG_VECTOR_BITS / 8)));
enum { SUM_VECTORS = 32 * sizeof(float) / sizeof(Vector) };

typedef union {
    float parts[32];
    Vector vectors[SUM_VECTORS];
} Sum;

SG_METHOD_INLINE bool leads_warp(void)
{
    return true;
}

SG_METHOD_INLINE void warp_wait(void)
{
}

SG_METHOD_INLINE void clear_sum(Sum *sum)
{
    /* As a loop, it would become a slow call of memset. */
#pragma GCC unroll 8
    for (uint32_t k = 0; k < SUM_VECTORS; k++) {
        sum->vectors[k] = (Vector){0};
    }
}

SG_METHOD_INLINE float sum_total(const Sum *sum)
{
    const float *parts = sum->parts;
    float eighths[8];
#pragma omp simd
    for (size_t k = 0; k < 8; k++) {
        eighths[k] = (parts[k] + parts[k + 16]) + (parts[k + 8] + parts[k + 24]);
    }
    return ((eighths[0] + eighths[4]) + (eighths[2] + eighths[6])) +
           ((eighths[1] + eighths[5]) + (eighths[3] + eighths[7]));
}

/* For a sum of ones, each part of which is exact up to 2^24. */
SG_METHOD_INLINE uint32_t count_total(const Sum *sum)
{
    int32_t total = 0;
    for (uint32_t k = 0; k < 32; k++) {
        total += (int32_t)sum->parts[k];
    }
    return (uint32_t)total;
}

#endif

/* A choice that needs no branch. */
SG_METHOD_INLINE float only_if(bool condition, float term)
{
    return condition ? term : 0.0f;
}

#define SUM(name)                                                                                  \
    Sum name;                                                                                      \
    clear_sum(&(name))

#endif
