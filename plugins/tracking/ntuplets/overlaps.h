/* Compares a range of slopes with many others at once, on the CPU. */
#ifndef PLUGINS_TRACKING_NTUPLETS_OVERLAPS_H
#define PLUGINS_TRACKING_NTUPLETS_OVERLAPS_H

#include "kernels/physics/seeding/slope_range.h"
#include "plugins/lib/lanes.h"

enum { RANGES_AT_ONCE = 16 };

/* A bit for each of RANGES_AT_ONCE ranges that overlaps. */
SG_INLINE uint16_t ranges_overlap(const SlopeRange *ranges, uint32_t probe)
{
#if defined(SG_LANES_AVX512)
    return _mm512_testn_epi32_mask(
        _mm512_add_epi32(_mm512_loadu_si512(ranges), _mm512_set1_epi32((int)probe)),
        _mm512_set1_epi32((int)EXCESS_BITS));
#else
    uint32_t mask = 0;
    for (uint32_t first = 0; first < RANGES_AT_ONCE; first += SG_LANES) {
        int32_t overlaps[SG_LANES];
        SG_FOR_LANES (lane) {
            overlaps[lane] = SG_VERDICT(range_excess((ranges + first)[lane], probe) == 0);
        }
        mask |= sg_lanes_mask(overlaps) << first;
    }
    return (uint16_t)mask;
#endif
}

#endif
