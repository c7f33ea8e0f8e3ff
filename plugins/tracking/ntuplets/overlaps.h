/* Compares a range of slopes with many others at once, on the CPU. */
#ifndef PLUGINS_TRACKING_NTUPLETS_OVERLAPS_H
#define PLUGINS_TRACKING_NTUPLETS_OVERLAPS_H

#include "kernels/physics/seeding/slope_range.h"
#include "plugins/lib/lanes.h"

enum { RANGES_AT_ONCE = 32 };

/* A bit for each of RANGES_AT_ONCE ranges that overlaps. */
SG_INLINE uint32_t ranges_overlap(const SlopeRange *ranges, uint32_t limits)
{
#if defined(SG_LANES_AVX512)
    const __m512i most = _mm512_set1_epi32((int)(limits - 0x00010001u));
    const __m512i low = _mm512_subs_epu16(_mm512_loadu_si512(ranges), most);
    const __m512i high = _mm512_subs_epu16(_mm512_loadu_si512(ranges + 16), most);
    return _mm512_kunpackw(_mm512_testn_epi32_mask(high, high), _mm512_testn_epi32_mask(low, low));
#elif defined(SG_LANES_AVX2)
    /* Packing twice leaves a byte for each range, with all bits set if both its halves fit. */
    typedef int16_t Halves __attribute__((vector_size(32), aligned(4), may_alias));
    const Halves bounds = (Halves)_mm256_set1_epi32((int)limits);
#define FITS(part) (__m256i)(bounds > ((const Halves *)ranges)[part])
    const __m256i fits = _mm256_packs_epi16(_mm256_packs_epi16(FITS(0), FITS(1)),
                                            _mm256_packs_epi16(FITS(2), FITS(3)));
#undef FITS
    return (uint32_t)_mm256_movemask_epi8(_mm256_permutevar8x32_epi32(
        _mm256_cmpeq_epi8(fits, _mm256_set1_epi8(-1)), _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
#else
    uint32_t mask = 0;
    for (uint32_t first = 0; first < RANGES_AT_ONCE; first += SG_LANES) {
        int32_t overlaps[SG_LANES];
        SG_FOR_LANES (lane) {
            overlaps[lane] = SG_VERDICT(range_excess(ranges[first + lane], limits) == 0);
        }
        mask |= sg_lanes_mask(overlaps) << first;
    }
    return mask;
#endif
}

#endif
