/* A team's sort. See <sagitta/kernels/team.h>. */
#ifndef SAGITTA_KERNELS_TEAM_SORT_H
#define SAGITTA_KERNELS_TEAM_SORT_H

#include <sagitta/kernels/team/loops.h>

/* An array of the indices 0 to count - 1, by rising key: SG_SORT(team, i, n, -pt[i]) puts the
 * hardest first. A key is a number of any type. Equal keys keep their order, and NaNs come last. */
#define SG_SORT(team, index, count, ...)                                                           \
    __extension__({                                                                                \
        sg_wait(team);                                                                             \
        const uint32_t index##_n_ = (count);                                                       \
        SgKeyed_ *const index##_keys_ = SG_ARRAY(team, SgKeyed_, 2 * (size_t)index##_n_);          \
        SG_FOR_EACH (team, index, index##_n_) {                                                    \
            typedef __typeof__((__VA_ARGS__) + 0) index##_Type_;                                   \
            const index##_Type_ index##_key_ = (__VA_ARGS__);                                      \
            index##_keys_[index].key = SG_KEY_BITS_(index##_Type_, index##_key_);                  \
            index##_keys_[index].place = index;                                                    \
        }                                                                                          \
        sg_wait(team);                                                                             \
        sg_sort_(team, index##_keys_, index##_n_);                                                 \
    })

/* ---- How it works ---- */

typedef struct {
    uint64_t key;
    uint32_t place;
} SgKeyed_;

/* An unsigned number that rises with the key. */
#define SG_KEY_BITS_(Type, key)                                                                    \
    ((Type)1 / 2 > 0 ? sg_ordered_bits_((double)(key))                                             \
     : (Type)-1 > 0  ? (uint64_t)(key)                                                             \
                     : (uint64_t)(int64_t)(key) ^ 1ull << 63)

SG_INLINE uint64_t sg_ordered_bits_(double key)
{
    const double without_minus_zero = key + 0.0;
    uint64_t bits;
    memcpy(&bits, &without_minus_zero, sizeof bits);
    return key != key ? UINT64_MAX : bits >> 63 ? ~bits : bits | 1ull << 63;
}

/* One thread merges each pair of sorted runs of this width. */
SG_INLINE void sg_merge_alone_(const SgKeyed_ *from, SgKeyed_ *to, uint32_t count, uint32_t width)
{
    for (size_t start = 0; start < count; start += 2 * (size_t)width) {
        const size_t middle = start + width < count ? start + width : count;
        const size_t end = middle + width < count ? middle + width : count;
        size_t left = start, right = middle, k = start;
        while (left < middle && right < end) {
            const bool takes_right = from[right].key < from[left].key;
            to[k++] = from[takes_right ? right : left];
            right += takes_right;
            left += !takes_right;
        }
        for (size_t rest = left < middle ? left : right; k < end; k++, rest++) {
            to[k] = from[rest];
        }
    }
}

/* In a team, each element finds its own place, by a binary search in the other run. */
SG_INLINE void sg_merge_together_(const SgTeam *team, const SgKeyed_ *from, SgKeyed_ *to,
                                  uint32_t count, uint32_t width)
{
    for (uint32_t k = team->rank_; k < count; k += team->size_) {
        const SgKeyed_ own = from[k];
        const bool is_right = (k & width) != 0;
        const uint32_t other = sg_minu((k ^ width) & ~(width - 1), count);
        uint32_t low = 0, high = sg_minu(width, count - other);
        while (low < high) {
            const uint32_t middle = (low + high) / 2;
            const uint64_t key = from[other + middle].key;
            const bool comes_first = key < own.key || (is_right && key == own.key);
            low = comes_first ? middle + 1 : low;
            high = comes_first ? high : middle;
        }
        to[(k & ~width) + low] = own;
    }
}

/* `keys` has room for twice `count`, and also takes the result. It follows a barrier. */
SG_NOT_INLINE_ const uint32_t *sg_merge_sort_(SgTeam team, SgKeyed_ *keys, uint32_t count)
{
    SgKeyed_ *from = keys, *to = keys + count;
    for (uint64_t width = 1; width < count; width *= 2) {
        if (team.size_ == 1) {
            sg_merge_alone_(from, to, count, (uint32_t)width);
        } else {
            sg_merge_together_(&team, from, to, count, (uint32_t)width);
        }
        sg_barrier_(&team);
        SgKeyed_ *const merged = to;
        to = from;
        from = merged;
    }
    uint32_t *order = (uint32_t *)to;
    for (uint32_t k = team.rank_; k < count; k += team.size_) {
        memcpy(&order[k], &from[k].place, sizeof *order);
    }
    sg_barrier_(&team);
    return order;
}

SG_INLINE const uint32_t *sg_sort_(const SgTeam *team, SgKeyed_ *keys, uint32_t count)
{
#ifdef SG_CUDA
    return SG_ON_GPU_(const uint32_t *, sg_merge_sort_(*team, keys, count));
#else
    return sg_merge_sort_(*team, keys, count);
#endif
}

#endif
