/* Vector operations that a compiler does not find by itself. A lane is one element of a vector, and
 * the arrays here have SG_LANES of them. */
#ifndef PLUGINS_LIB_LANES_H
#define PLUGINS_LIB_LANES_H

#include "vector.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

#if defined(__AVX512F__) && SG_VECTOR_BITS == 512
#define SG_LANES_AVX512
#elif defined(__AVX2__) && SG_VECTOR_BITS == 256
#define SG_LANES_AVX2
#endif

/* A condition as vector comparisons give it: all bits set if it holds, and else none. */
#define SG_VERDICT(condition) (-(int32_t)(condition))

/* The value, with its origin hidden. That keeps the compiler from spreading an address over several
 * registers, or merging operations into one long chain or a branch. */
#define SG_OPAQUE(value)                                                                           \
    __extension__({                                                                                \
        __auto_type hidden = (value);                                                              \
        __asm__("" : "+r"(hidden));                                                                \
        hidden;                                                                                    \
    })

/* A bit for each lane whose verdict is true. */
SG_INLINE uint32_t sg_lanes_mask(const int32_t *verdicts)
{
#if defined(SG_LANES_AVX512)
    return _mm512_movepi32_mask(_mm512_loadu_si512(verdicts));
#elif defined(SG_LANES_AVX2)
    return (uint32_t)_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_loadu_si256((void *)verdicts)));
#elif defined(__SSE2__)
    return (uint32_t)(_mm_movemask_ps(_mm_castsi128_ps(_mm_loadu_si128((void *)verdicts))) |
                      _mm_movemask_ps(_mm_castsi128_ps(_mm_loadu_si128((void *)(verdicts + 4))))
                          << 4);
#else
    uint32_t mask = 0;
    for (uint32_t lane = 0; lane < SG_LANES; lane++) {
        mask |= (uint32_t)verdicts[lane] & 1u << lane;
    }
    return mask;
#endif
}

/* A bit for each lane that holds one of the `remaining` rows. */
SG_INLINE uint32_t sg_lanes_within(uint32_t remaining)
{
    return (1u << sg_minu(remaining, SG_LANES)) - 1;
}

#ifdef SG_LANES_AVX2
/* For each mask, the numbers of its lanes, a byte each. */
/* clang-format off */
#define SG_LANE_BYTE(mask, lane)                                                                   \
    ((uint64_t)((mask) >> (lane) & 1) * (lane) << 8 * __builtin_popcount((mask) & ((1 << (lane)) - 1)))
#define SG_SET_LANES(m) SG_LANE_BYTE(m, 1) | SG_LANE_BYTE(m, 2) | SG_LANE_BYTE(m, 3) |             \
    SG_LANE_BYTE(m, 4) | SG_LANE_BYTE(m, 5) | SG_LANE_BYTE(m, 6) | SG_LANE_BYTE(m, 7)
#define SG_FOUR(F, m) F(4 * (m)), F(4 * (m) + 1), F(4 * (m) + 2), F(4 * (m) + 3)
#define SG_SET_LANES_4(m) SG_SET_LANES(4 * (m)), SG_SET_LANES(4 * (m) + 1),                        \
    SG_SET_LANES(4 * (m) + 2), SG_SET_LANES(4 * (m) + 3)
#define SG_SET_LANES_16(m) SG_FOUR(SG_SET_LANES_4, m)
static const uint64_t sg_set_lanes[256] = {
    SG_SET_LANES_16(0), SG_SET_LANES_16(1), SG_SET_LANES_16(2), SG_SET_LANES_16(3),
    SG_SET_LANES_16(4), SG_SET_LANES_16(5), SG_SET_LANES_16(6), SG_SET_LANES_16(7),
    SG_SET_LANES_16(8), SG_SET_LANES_16(9), SG_SET_LANES_16(10), SG_SET_LANES_16(11),
    SG_SET_LANES_16(12), SG_SET_LANES_16(13), SG_SET_LANES_16(14), SG_SET_LANES_16(15)};
/* clang-format on */
#endif

/* Stores the values of the lanes in `mask` side by side, and returns how many they are. It may
 * write all SG_LANES places. */
SG_INLINE uint32_t sg_lanes_compress(void *out, const void *values, uint32_t mask)
{
#if defined(SG_LANES_AVX512)
    _mm512_storeu_si512(out,
                        _mm512_maskz_compress_epi32((__mmask16)mask, _mm512_loadu_si512(values)));
    return (uint32_t)__builtin_popcount(mask);
#elif defined(SG_LANES_AVX2)
    const __m256i order = _mm256_cvtepu8_epi32(_mm_loadl_epi64((void *)&sg_set_lanes[mask]));
    _mm256_storeu_si256((void *)out,
                        _mm256_permutevar8x32_epi32(_mm256_loadu_si256((void *)values), order));
    return (uint32_t)__builtin_popcount(mask);
#else
    uint32_t count = 0;
    for (uint32_t lane = 0; lane < SG_LANES; lane++) {
        memmove((char *)out + 4 * count, (const char *)values + 4 * lane, 4);
        count += mask >> lane & 1;
    }
    return count;
#endif
}

SG_INLINE float sg_unaligned_float(const void *bytes)
{
    float value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

/* Loads 32 bits for each lane from `table`, whose elements are `size` bytes apart: 2 or 4. */
SG_INLINE void sg_lanes_gather(void *out, const void *table, const uint32_t *indices, size_t size)
{
#if defined(SG_LANES_AVX512)
    const __m512i at = _mm512_loadu_si512(indices);
    _mm512_storeu_si512(out, size == 2 ? _mm512_i32gather_epi32(at, table, 2)
                                       : _mm512_i32gather_epi32(at, table, 4));
#elif defined(SG_LANES_AVX2)
    /* On AMD's cores this is quicker than the gather instruction. Reading the indices back from
     * memory is quicker than extracting them. */
    const volatile uint32_t *at = indices;
#define SG_ELEMENT(lane) _mm256_set1_ps(sg_unaligned_float((const char *)table + size * at[lane]))
#define SG_TWO(lane) _mm256_blend_ps(SG_ELEMENT(lane), SG_ELEMENT((lane) + 1), 0xaa)
#define SG_HALF(lane) _mm256_blend_ps(SG_TWO(lane), SG_TWO((lane) + 2), 0xcc)
    _mm256_storeu_ps(out, _mm256_blend_ps(SG_HALF(0), SG_HALF(4), 0xf0));
#else
    for (size_t lane = 0; lane < SG_LANES; lane++) {
        memcpy((char *)out + 4 * lane, (const char *)table + size * indices[lane], 4);
    }
#endif
}

/* SG_JOIN_ makes a vector of the 128-bit values PART(lane), PART(lane + 4) and so on. */
#if defined(SG_LANES_AVX512)
#define SG_JOIN_(PART, lane)                                                                       \
    _mm512_insertf32x4(_mm512_insertf32x4(_mm512_insertf32x4(_mm512_castps128_ps512(PART(lane)),   \
                                                             PART(lane + 4), 1),                   \
                                          PART(lane + 8), 2),                                      \
                       PART(lane + 12), 3)
#define SG_WIDE(operation) _mm512_##operation##_ps
typedef __m512 SgWide;
#elif defined(SG_LANES_AVX2)
#define SG_JOIN_(PART, lane) _mm256_set_m128(PART(lane + 4), PART(lane))
#define SG_WIDE(operation) _mm256_##operation##_ps
typedef __m256 SgWide;
#endif

/* Gives each lane the value in lane `from`, modulo SG_LANES. */
SG_INLINE void sg_lanes_permute(void *out, const void *values, const uint32_t *from)
{
#if defined(SG_LANES_AVX512)
    _mm512_storeu_si512(
        out, _mm512_permutexvar_epi32(_mm512_loadu_si512(from), _mm512_loadu_si512(values)));
#elif defined(SG_LANES_AVX2)
    _mm256_storeu_si256((void *)out, _mm256_permutevar8x32_epi32(_mm256_loadu_si256((void *)values),
                                                                 _mm256_loadu_si256((void *)from)));
#else
    for (size_t lane = 0; lane < SG_LANES; lane++) {
        memcpy((char *)out + 4 * lane, (const char *)values + 4 * (size_t)(from[lane] % SG_LANES),
               4);
    }
#endif
}

/* Loads a record of four 32-bit fields for each lane, and gives each field as a vector. That is
 * much quicker than four gathers. A field that is not wanted is NULL. */
SG_INLINE void sg_lanes_records(const void *records, const uint32_t *indices, void *field0,
                                void *field1, void *field2, void *field3)
{
    void *const fields[] = {field0, field1, field2, field3};
#if defined(SG_LANES_AVX512) || defined(SG_LANES_AVX2)
#define SG_RECORD(lane) _mm_loadu_ps((const float *)records + 4 * (size_t)indices[lane])
    /* Each 128 bits of these hold a 4 x 4 matrix between them, which is transposed. */
    const SgWide a = SG_JOIN_(SG_RECORD, 0), b = SG_JOIN_(SG_RECORD, 1), c = SG_JOIN_(SG_RECORD, 2),
                 d = SG_JOIN_(SG_RECORD, 3);
    const SgWide low_ab = SG_WIDE(unpacklo)(a, b), high_ab = SG_WIDE(unpackhi)(a, b);
    const SgWide low_cd = SG_WIDE(unpacklo)(c, d), high_cd = SG_WIDE(unpackhi)(c, d);
    const SgWide columns[] = {
        SG_WIDE(shuffle)(low_ab, low_cd, 0x44), SG_WIDE(shuffle)(low_ab, low_cd, 0xee),
        SG_WIDE(shuffle)(high_ab, high_cd, 0x44), SG_WIDE(shuffle)(high_ab, high_cd, 0xee)};
    for (int field = 0; field < 4; field++) {
        if (fields[field]) {
            SG_WIDE(storeu)(fields[field], columns[field]);
        }
    }
#else
    for (size_t field = 0; field < 4; field++) {
        for (size_t lane = 0; fields[field] && lane < SG_LANES; lane++) {
            memcpy((char *)fields[field] + 4 * lane,
                   (const char *)records + 16 * (size_t)indices[lane] + 4 * field, 4);
        }
    }
#endif
}

/* The same for records of two fields. */
SG_INLINE void sg_lanes_pairs(const void *records, const uint32_t *indices, void *first,
                              void *second)
{
#if defined(SG_LANES_AVX512) || defined(SG_LANES_AVX2)
    /* Plain loads are quicker than the gather instructions. */
#define SG_PAIR(lane) ((const __m64 *)records + indices[lane])
#define SG_TWO_PAIRS(lane)                                                                         \
    _mm_loadh_pi(_mm_castsi128_ps(_mm_loadl_epi64((void *)SG_PAIR(lane))), SG_PAIR((lane) + 1))
    const SgWide a = SG_JOIN_(SG_TWO_PAIRS, 0), b = SG_JOIN_(SG_TWO_PAIRS, 2);
    SG_WIDE(storeu)(first, SG_WIDE(shuffle)(a, b, 0x88));
    SG_WIDE(storeu)(second, SG_WIDE(shuffle)(a, b, 0xdd));
#else
    for (size_t lane = 0; lane < SG_LANES; lane++) {
        memcpy((char *)first + 4 * lane, (const char *)records + 8 * (size_t)indices[lane], 4);
        memcpy((char *)second + 4 * lane, (const char *)records + 8 * (size_t)indices[lane] + 4, 4);
    }
#endif
}

/* Stores values that fit in 16 bits. A compiler halves the vectors of a loop that mixes sizes. */
SG_INLINE void sg_lanes_narrow(uint16_t *out, const uint32_t *values)
{
#if defined(SG_LANES_AVX512)
    _mm256_storeu_si256((void *)out, _mm512_cvtepi32_epi16(_mm512_loadu_si512(values)));
#elif defined(SG_LANES_AVX2)
    const __m256i wide = _mm256_loadu_si256((void *)values);
    _mm_storeu_si128((void *)out, _mm_packus_epi32(_mm256_castsi256_si128(wide),
                                                   _mm256_extracti128_si256(wide, 1)));
#else
    SG_FOR_LANES (lane) {
        out[lane] = (uint16_t)values[lane];
    }
#endif
}

SG_INLINE void sg_lanes_widen(int32_t *out, const uint16_t *values)
{
#if defined(SG_LANES_AVX512)
    _mm512_storeu_si512(out, _mm512_cvtepu16_epi32(_mm256_loadu_si256((void *)values)));
#elif defined(SG_LANES_AVX2)
    _mm256_storeu_si256((void *)out, _mm256_cvtepu16_epi32(_mm_loadu_si128((void *)values)));
#else
    SG_FOR_LANES (lane) {
        /* NOLINTNEXTLINE(clang-analyzer-core.*): lanes past a list's end are masked later */
        out[lane] = values[lane];
    }
#endif
}

/* Widens four 16-bit values, whatever the number of lanes. */
SG_INLINE void sg_widen_four(int64_t *out, const void *values)
{
#ifdef __AVX2__
    _mm256_storeu_si256((void *)out, _mm256_cvtepu16_epi64(_mm_loadl_epi64(values)));
#else
    uint16_t narrow[4];
    memcpy(narrow, values, sizeof narrow);
    for (int k = 0; k < 4; k++) {
        out[k] = narrow[k];
    }
#endif
}

/* A bit for each lane whose key differs from the next one's, which marks the end of a run. */
SG_INLINE uint32_t sg_lanes_run_ends(const uint32_t *keys, uint32_t remaining)
{
    int32_t differs[SG_LANES];
    SG_FOR_LANES (lane) {
        differs[lane] = SG_VERDICT(keys[lane] != keys[lane + 1]);
    }
    const uint32_t last = remaining <= SG_LANES ? 1u << (remaining - 1) : 0;
    return (sg_lanes_mask(differs) | last) & sg_lanes_within(remaining);
}

/* Lists where each run of equal keys in a column ends, and returns the number of runs. `ends` is
 * scratch memory of `count` elements. */
SG_INLINE uint32_t sg_find_runs(const uint32_t *keys, uint32_t count, uint32_t *ends)
{
    uint32_t after[SG_LANES];
    SG_FOR_LANES (lane) {
        after[lane] = (uint32_t)lane + 1;
    }
    size_t n_runs = 0, row = 0;
    for (; row + SG_LANES < count; row += SG_LANES) {
        n_runs += sg_lanes_compress(ends + n_runs, after, sg_lanes_run_ends(keys + row, SG_NONE));
        SG_FOR_LANES (lane) {
            after[lane] += SG_LANES;
        }
    }
    if (row < count) {
        n_runs += sg_lanes_compress(ends + n_runs, after,
                                    sg_lanes_run_ends(keys + row, count - (uint32_t)row));
    }
    return (uint32_t)n_runs;
}

#endif
