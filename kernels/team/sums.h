/* Sums, minima and scans, with the same bits for a team of any size. Each macro evaluates its last
 * argument once for each `index` = 0 to count - 1, as the rounds of a loop. All members get the
 * result. See <sagitta/kernels/team.h>. */
#ifndef SAGITTA_KERNELS_TEAM_SUMS_H
#define SAGITTA_KERNELS_TEAM_SUMS_H

#include <sagitta/kernels/team/loops.h>

/* The sum of the terms, in their own type: SG_SUM(team, i, n, pt[i]). Term i goes to partial sum i
 * modulo 256, and those are added in pairs. */
#define SG_SUM(team, index, count, ...)                                                            \
    __extension__({                                                                                \
        sg_wait(team);                                                                             \
        SgLoop_ index##_loop_ = sg_begin_reduction_(team, count);                                  \
        uint32_t index = 0;                                                                        \
        typedef __typeof__((__VA_ARGS__) + 0) index##_Type_;                                       \
        index##_Type_ index##_own_[SG_PARTIAL_SUMS_];                                              \
        index##_Type_ *const index##_sums_ =                                                       \
            index##_loop_.size == 1 ? index##_own_ : (index##_Type_ *)(team)->exchange_;           \
        SG_ADD_TERMS_(team, index, index##_loop_, index##_sums_, (__VA_ARGS__))                    \
        sg_end_loop_(team, &index##_loop_);                                                        \
        SG_ADD_PAIRS_(team, index, index##_loop_, index##_sums_)                                   \
        index##_loop_.n > 0 ? index##_sums_[0] : (index##_Type_)0;                                 \
    })

/* How many meet the condition. */
#define SG_COUNT(team, index, count, ...) SG_SUM(team, index, count, (__VA_ARGS__) ? 1u : 0u)

typedef struct {
    float value;
    uint32_t index;
} SgBest;

/* The least value and its index, as an SgBest; of equal values, the first. Doubles are compared as
 * such, and integers as floats. INFINITY and NaN take no part, and without any other value the
 * result is {INFINITY, SG_NONE}. */
#define SG_MIN(team, index, count, ...)                                                            \
    sg_best_(__extension__({                                                                       \
        sg_wait(team);                                                                             \
        SgLoop_ index##_loop_ = sg_begin_reduction_(team, count);                                  \
        uint32_t index = 0;                                                                        \
        typedef __typeof__((__VA_ARGS__) + 0.0f) index##_Type_;                                    \
        index##_Type_ index##_least_[SG_LANES_];                                                   \
        uint32_t index##_at_[SG_LANES_];                                                           \
        SG_FIND_LEAST_(team, index, index##_loop_, index##_least_, index##_at_, (__VA_ARGS__))     \
        sg_end_loop_(team, &index##_loop_);                                                        \
        sg_least_of_team_(team, (double)index##_least_[0], index##_at_[0]);                        \
    }))

/* Likewise the greatest, where -INFINITY takes no part. */
#define SG_MAX(team, index, count, ...)                                                            \
    sg_negate_best_(SG_MIN(team, index, count, -1.0f * (__VA_ARGS__)))

typedef struct {
    const uint32_t *at;
    uint32_t count;
} SgIndices;

/* The indices that meet the condition, in rising order, as an SgIndices. */
#define SG_WHERE(team, index, count, ...)                                                          \
    sg_indices_(__extension__({                                                                    \
        sg_wait(team);                                                                             \
        const uint32_t index##_n_ = (count);                                                       \
        uint32_t *const index##_marks_ = SG_ARRAY(team, uint32_t, index##_n_);                     \
        SG_FOR_EACH (team, index, index##_n_) {                                                    \
            index##_marks_[index] = (__VA_ARGS__) ? 1 : 0;                                         \
        }                                                                                          \
        sg_marked_(team, index##_marks_, index##_n_);                                              \
    }))

/* Replaces each value by the sum of those before it, and returns the total. A total past UINT32_MAX
 * is returned as that, so that it is too large for any array. */
SG_INLINE uint32_t sg_scan(SgTeam *team, uint32_t *values, uint32_t count)
{
    sg_wait(team);
#ifdef SG_CUDA
    if (team->size_ > 1) {
        return SG_ON_GPU_(uint32_t, sg_block_scan_array(values, count));
    }
#endif
    uint64_t total = 0;
    for (uint32_t k = 0; k < count && team->rank_ == 0; k++) {
        const uint32_t value = values[k];
        values[k] = (uint32_t)total;
        total += value;
    }
    if (team->size_ > 1) {
        if (team->rank_ == 0) {
            *(uint64_t *)team->exchange_ = total;
        }
        sg_barrier_(team);
        total = *(uint64_t *)team->exchange_;
    }
    return total < UINT32_MAX ? (uint32_t)total : UINT32_MAX;
}

/* Whether any member's own `flag` is true, such as one that its rounds have set. */
SG_INLINE bool sg_any_member(SgTeam *team, bool flag)
{
    sg_wait(team);
    if (team->size_ == 1) {
        return flag;
    }
#ifdef SG_CUDA
    return SG_ON_GPU_(bool, __syncthreads_or(flag));
#else
    ((bool *)team->exchange_)[team->rank_] = flag;
    sg_barrier_(team);
    return memchr(team->exchange_, true, team->size_) != NULL;
#endif
}

/* ---- How they work ---- */

enum { SG_PARTIAL_SUMS_ = 256 };

/* `count` may itself be a result that slower members have yet to read from the exchange. */
SG_INLINE SgLoop_ sg_begin_reduction_(SgTeam *team, uint32_t count)
{
    sg_barrier_(team);
    return sg_begin_loop_(team, count);
}

#define SG_ADD_TERMS_(team, index, loop, sums, term)                                               \
    for (index = loop.rank; index < sg_minu(loop.n, SG_PARTIAL_SUMS_); index += loop.size) {       \
        sums[index] = 0;                                                                           \
    }                                                                                              \
    for (uint32_t index##_base_ = 0; index##_base_ < loop.n; index##_base_ += SG_PARTIAL_SUMS_) {  \
        const uint32_t index##_end_ = sg_minu(loop.n, index##_base_ + SG_PARTIAL_SUMS_);           \
        size_t index##_k_ = loop.rank;                                                             \
        for (index = index##_base_ + loop.rank; index < index##_end_;                              \
             index += loop.size, index##_k_ += loop.size) {                                        \
            sg_begin_round_(team, &loop, index);                                                   \
            sums[index##_k_] += term;                                                              \
        }                                                                                          \
    }

#define SG_ADD_PAIRS_(team, index, loop, sums)                                                     \
    for (uint32_t index##_half_ = SG_PARTIAL_SUMS_ / 2; index##_half_ > 0; index##_half_ /= 2) {   \
        if (index##_half_ < loop.n) {                                                              \
            sg_barrier_(team);                                                                     \
            const uint32_t index##_end_ = sg_minu(index##_half_, loop.n - index##_half_);          \
            for (index = loop.rank; index < index##_end_; index += loop.size) {                    \
                sums[index] += sums[(size_t)index + index##_half_];                                \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
    sg_barrier_(team);

/* A CPU thread keeps several minima, so that it can use vectors. */
#ifdef SG_CUDA
enum { SG_LANES_ = 1 };
#else
enum { SG_LANES_ = 64 };
#endif

#define SG_FIND_LEAST_(team, index, loop, least, at, value)                                        \
    const uint32_t index##_lanes_ = loop.size > 1 ? 1 : sg_maxu(sg_minu(loop.n, SG_LANES_), 1);    \
    for (index = 0; index < index##_lanes_; index++) {                                             \
        least[index] = (index##_Type_)INFINITY;                                                    \
        at[index] = SG_NONE;                                                                       \
    }                                                                                              \
    for (uint32_t index##_base_ = loop.rank; index##_base_ < loop.n;                               \
         index##_base_ += loop.size * index##_lanes_) {                                            \
        const uint32_t index##_end_ = sg_minu(loop.n, index##_base_ + index##_lanes_);             \
        size_t index##_k_ = 0;                                                                     \
        for (index = index##_base_; index < index##_end_; index++, index##_k_++) {                 \
            sg_begin_round_(team, &loop, index);                                                   \
            const size_t index##_lane_ = SG_LANES_ > 1 ? index##_k_ : 0;                           \
            const index##_Type_ index##_new_ = value, index##_old_ = least[index##_lane_];         \
            const uint32_t index##_wins_ = 0u - (index##_new_ < index##_old_);                     \
            least[index##_lane_] = index##_new_ < index##_old_ ? index##_new_ : index##_old_;      \
            at[index##_lane_] ^= (at[index##_lane_] ^ index) & index##_wins_;                      \
        }                                                                                          \
    }                                                                                              \
    for (index = 1; index < index##_lanes_; index++) {                                             \
        if (least[index] <= least[0] && (least[index] < least[0] || at[index] < at[0])) {          \
            least[0] = least[index];                                                               \
            at[0] = at[index];                                                                     \
        }                                                                                          \
    }

typedef struct {
    double value;
    uint32_t index;
} SgLeast_;

SG_INLINE SgLeast_ sg_lesser_(SgLeast_ a, SgLeast_ b)
{
    return a.value < b.value || (a.value == b.value && a.index < b.index) ? a : b;
}

SG_INLINE SgBest sg_least_of_team_(const SgTeam *team, double value, uint32_t index)
{
    SgLeast_ least = {value, index};
    if (team->size_ > 1) {
        uint32_t group = 1;
#ifdef SG_CUDA
        group = SG_WARP_SIZE;
        for (uint32_t step = 1; step < group; step *= 2) {
            const SgLeast_ other = {
                SG_ON_GPU_(double, __shfl_xor_sync(SG_WHOLE_WARP, least.value, step)),
                SG_ON_GPU_(uint32_t, __shfl_xor_sync(SG_WHOLE_WARP, least.index, step))};
            least = sg_lesser_(least, other);
        }
#endif
        SgLeast_ *groups = (SgLeast_ *)team->exchange_;
        if (team->rank_ % group == 0) {
            groups[team->rank_ / group] = least;
        }
        sg_barrier_(team);
        for (uint32_t k = 0; k < team->size_ / group; k++) {
            least = sg_lesser_(least, groups[k]);
        }
    }
    const SgBest best = {(float)least.value, least.index};
    return best;
}

/* nvcc cannot take a member of a statement expression, but can of a function's result. */
SG_INLINE SgBest sg_best_(SgBest best)
{
    return best;
}

SG_INLINE SgIndices sg_indices_(SgIndices indices)
{
    return indices;
}

SG_INLINE SgBest sg_negate_best_(SgBest best)
{
    best.value = -best.value;
    return best;
}

SG_INLINE SgIndices sg_marked_(SgTeam *team, uint32_t *marks, uint32_t n)
{
    uint32_t *at = marks;
    uint32_t count = 0;
    if (team->size_ == 1) {
        for (uint32_t k = 0; k < n; k++) {
            const uint32_t mark = marks[k];
            at[count] = k;
            count += mark;
        }
    } else {
        count = sg_scan(team, marks, n);
        at = SG_ARRAY(team, uint32_t, count);
        SG_FOR_EACH (team, k, n) {
            if (marks[k] < (k + 1 < n ? marks[k + 1] : count)) {
                at[marks[k]] = k;
            }
        }
        sg_barrier_(team);
    }
    const SgIndices indices = {at, count};
    return indices;
}

#endif
