/* For code that is written once, and run on an event by a team: one CPU thread, or a GPU block.
 *
 * A function marked SG_METHOD_INLINE is called by the whole team. The rounds of a FOR_EACH must be
 * independent, and what they write may be read by other rounds only after team_wait(). */
#ifndef PLUGINS_LIB_TEAM_H
#define PLUGINS_LIB_TEAM_H

#include "plugins/lib/atomics.h"

#ifdef __cplusplus

#define FOR_EACH(index, count)                                                                     \
    for (uint32_t index = threadIdx.x; index < (count); index += blockDim.x)
/* A whole warp takes each round. */
#define FOR_EACH_BY_WARP(index, count)                                                             \
    for (uint32_t index = threadIdx.x / SG_WARP_SIZE; index < (count);                             \
         index += blockDim.x / SG_WARP_SIZE)

SG_METHOD_INLINE void team_wait(void)
{
    __syncthreads();
}

/* Whether `value` is true for any of the team. It also waits, as team_wait() does. */
SG_METHOD_INLINE bool team_any(bool value)
{
    return __syncthreads_or(value) != 0;
}

/* Replaces each value by the sum of those before it and returns the total. Waits on both sides. */
SG_METHOD_INLINE uint32_t team_scan(uint32_t *values, uint32_t count)
{
    return sg_block_scan_array(values, count);
}

#else

/* A loop over terms becomes vector code only if every step in it is inlined. */
#undef SG_METHOD_INLINE
#define SG_METHOD_INLINE SG_INLINE
#define FOR_EACH(index, count) for (uint32_t index = 0; index < (count); index++)
#define FOR_EACH_BY_WARP(index, count) FOR_EACH (index, count)

SG_METHOD_INLINE void team_wait(void)
{
}

SG_METHOD_INLINE bool team_any(bool value)
{
    return value;
}

SG_METHOD_INLINE uint32_t team_scan(uint32_t *values, uint32_t count)
{
    uint32_t total = 0;
    for (uint32_t k = 0; k < count; k++) {
        const uint32_t value = values[k];
        values[k] = total;
        total += value;
    }
    return total;
}

#endif

#endif
