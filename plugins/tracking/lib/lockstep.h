/* One text for tracks that advance in lockstep, each in a lane.
 *
 * On the CPU a thread has 16 lanes, and a struct is stored member by member, so that arithmetic is
 * vector code. On the GPU a thread is one lane, whose structs are registers, and its warp keeps
 * step. Code alternates between two kinds of loop:
 *
 *   FOR_LANES_IN (lane, set) {...}   look-ups and bookkeeping, for one lane after the other
 *   COMPUTE(lane, set, f(..., lane)) arithmetic without branches, for all lanes at once
 *
 * On the CPU, COMPUTE also runs the lanes outside its set. Where their values must last, it stores
 * through PUT_IF. */
#ifndef PLUGINS_TRACKING_LIB_LOCKSTEP_H
#define PLUGINS_TRACKING_LIB_LOCKSTEP_H

#include "plugins/lib/atomics.h"

typedef uint32_t LaneSet; /* a bit for each lane */

#ifdef __cplusplus

enum { LANES = 1 };

#define IN_LANES(Type, name) Type name
#define GET(stored, lane) ((void)(lane), (stored))
#define PUT(stored, lane, value) ((void)(lane), (stored) = (value))
#define PUT_IF(set, stored, lane, value) ((void)(set), PUT(stored, lane, value))
#define FOR_LANES_IN(lane, set) if (const int lane = 0; set)
#define COMPUTE(lane, set, call)                                                                   \
    FOR_LANES_IN (lane, set) {                                                                     \
        call;                                                                                      \
    }
#define LANE_FUNCTION SG_METHOD_INLINE
#define NO_UNROLLING _Pragma("unroll 1")

/* Called by the whole warp, which it also brings back into step. */
LANE_FUNCTION bool any_lane(LaneSet set)
{
    return __any_sync(SG_WHOLE_WARP, set != 0);
}

/* Called by the whole block, so that its warps fetch the next instructions only once. */
LANE_FUNCTION void keep_step(void)
{
    __syncthreads();
}

/* The lanes of `set` whose flag is -1. The other flags are 0. */
LANE_FUNCTION LaneSet lanes_with(LaneSet set, const int32_t *flags)
{
    return set != 0 && flags[0] != 0;
}

#else

#include "plugins/lib/lanes.h"

enum { LANES = 16 };

/* A member that holds a `Type`, whose members have 32 bits, for each lane. */
#define IN_LANES(Type, name)                                                                       \
    union {                                                                                        \
        _Alignas(64) float words[sizeof(Type) / sizeof(float)][LANES];                             \
        Type *type;                                                                                \
    } name

#define GET(stored, lane)                                                                          \
    __extension__({                                                                                \
        __typeof__(*(stored).type) got_;                                                           \
        get_words(&got_, (stored).words[0], lane, sizeof got_);                                    \
        got_;                                                                                      \
    })
#define PUT(stored, lane, value) PUT_IF(ALL_LANES, stored, lane, value)
#define PUT_IF(set, stored, lane, value)                                                           \
    __extension__({                                                                                \
        const __typeof__(*(stored).type) put_ = (value);                                           \
        put_words(set, (stored).words[0], lane, &put_, sizeof put_);                               \
    })

#define FOR_LANES_IN(lane, set)                                                                    \
    for (int left_ = (int)(set), lane; left_ != 0 && (lane = __builtin_ctz(left_), true);          \
         left_ &= left_ - 1)
/* The call is to a function, since a loop's own structs would not be kept in registers. */
#define COMPUTE(lane, set, call)                                                                   \
    if (set) {                                                                                     \
        _Pragma("omp simd") for (int lane = 0; lane < LANES; lane++)                               \
        {                                                                                          \
            call;                                                                                  \
        }                                                                                          \
    }
#define LANE_FUNCTION SG_INLINE
#define NO_UNROLLING

#endif

#define ALL_LANES ((LaneSet)(1u << LANES) - 1)

#ifndef __cplusplus

typedef float __attribute__((may_alias)) AnyWord;

SG_INLINE void get_words(void *value, const float *words, int lane, size_t size)
{
#pragma GCC unroll 32
    for (size_t k = 0; k < size / sizeof(float); k++) {
        ((AnyWord *)value)[k] = words[k * LANES + lane];
    }
}

SG_INLINE void put_words(LaneSet set, float *words, int lane, const void *value, size_t size)
{
    /* A table, since SSE2 cannot shift each lane by its own count. */
    static const LaneSet bits[LANES] = {0x1,   0x2,   0x4,   0x8,   0x10,   0x20,   0x40,   0x80,
                                        0x100, 0x200, 0x400, 0x800, 0x1000, 0x2000, 0x4000, 0x8000};
    const bool is_all = __builtin_constant_p(set) && set == ALL_LANES;
    const uint32_t changes = is_all || (set & bits[lane]) ? ~0u : 0;
#pragma GCC unroll 32
    for (size_t k = 0; k < size / sizeof(float); k++) {
        float *word = &words[k * LANES + lane];
        *word = sg_bits_float((sg_float_bits(((const AnyWord *)value)[k]) & changes) |
                              (sg_float_bits(*word) & ~changes));
    }
}

LANE_FUNCTION bool any_lane(LaneSet set)
{
    return set != 0;
}

LANE_FUNCTION void keep_step(void)
{
}

LANE_FUNCTION LaneSet lanes_with(LaneSet set, const int32_t *flags)
{
    LaneSet found = 0;
    for (uint32_t first = 0; first < LANES; first += SG_LANES) {
        found |= sg_lanes_mask(flags + first) << first;
    }
    return set & found;
}

#endif

LANE_FUNCTION LaneSet lane_if(bool condition, int lane)
{
    return (LaneSet)condition << lane;
}

#endif
