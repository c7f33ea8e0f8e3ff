/* The ranking of track candidates, and a bounded heap of the best K. */
#ifndef KERNELS_PHYSICS_KALMAN_BEST_K_H
#define KERNELS_PHYSICS_KALMAN_BEST_K_H

#include "kernels/maths.h"

typedef enum { SG_BY_SCORE, SG_BY_HITS_THEN_CHI2 } SgRanking;

typedef struct {
    uint32_t n_hits;
    float chi2, score; /* never NaN */
} SgRank;

SG_INLINE SgRank sg_rank_add(SgRank a, SgRank b)
{
    const SgRank sum = {a.n_hits + b.n_hits, a.chi2 + b.chi2, a.score + b.score};
    return sum;
}

/* Positive if `a` is the better, negative if `b` is, and 0 for a tie. */
SG_INLINE int sg_rank_compare(SgRanking ranking, SgRank a, SgRank b)
{
    if (ranking == SG_BY_SCORE && a.score != b.score) {
        return a.score > b.score ? 1 : -1;
    }
    if (a.n_hits != b.n_hits) {
        return a.n_hits > b.n_hits ? 1 : -1;
    }
    return (a.chi2 < b.chi2) - (a.chi2 > b.chi2);
}

/* A candidate extended by a hit or a hole. Only the best children get a filter state. */
typedef struct {
    SgRank rank;
    uint32_t parent;
    uint32_t hit; /* SG_NONE for none */
} SgChild;

/* A total order: ties go to the lower parent, then to the lower hit. */
SG_INLINE bool sg_child_is_better(SgRanking ranking, const SgChild *a, const SgChild *b)
{
    const int order = sg_rank_compare(ranking, a->rank, b->rank);
    return order != 0               ? order > 0
           : a->parent != b->parent ? a->parent < b->parent
                                    : a->hit < b->hit;
}

/* The best children offered so far, with the worst of them first. */
typedef struct {
    SgChild *children;
    uint32_t count, capacity;
    SgRanking ranking;
} SgBestK;

/* Puts `child` in index of the first of `count` children, and restores the heap. */
SG_INLINE void sg_best_k_sink_(const SgBestK *heap, uint32_t count, SgChild child)
{
    SgChild *children = heap->children;
    uint32_t index = 0;
    for (uint32_t below = 1; below < count; below = 2 * index + 1) {
        below += below + 1 < count &&
                 sg_child_is_better(heap->ranking, &children[below], &children[below + 1]);
        if (!sg_child_is_better(heap->ranking, &child, &children[below])) {
            break;
        }
        children[index] = children[below];
        index = below;
    }
    children[index] = child;
}

SG_INLINE void sg_best_k_offer(SgBestK *heap, SgChild child)
{
    SgChild *children = heap->children;
    if (heap->count < heap->capacity) {
        uint32_t index = heap->count++;
        while (index > 0 && sg_child_is_better(heap->ranking, &children[(index - 1) / 2], &child)) {
            children[index] = children[(index - 1) / 2];
            index = (index - 1) / 2;
        }
        children[index] = child;
    } else if (sg_child_is_better(heap->ranking, &child, &children[0])) {
        sg_best_k_sink_(heap, heap->count, child);
    }
}

SG_INLINE void sg_best_k_merge(SgBestK *heap, const SgBestK *other)
{
    for (uint32_t k = 0; k < other->count; k++) {
        sg_best_k_offer(heap, other->children[k]);
    }
}

/* Orders the children from the best to the worst, after which they are no heap. */
SG_INLINE void sg_best_k_sort(SgBestK *heap)
{
    for (uint32_t left = heap->count; left > 1; left--) {
        const SgChild last = heap->children[left - 1];
        heap->children[left - 1] = heap->children[0];
        sg_best_k_sink_(heap, left - 1, last);
    }
}

#endif
