/* The ranking of track candidates, and a bounded heap of the best K. */
#ifndef KERNELS_PHYSICS_KALMAN_BEST_K_H
#define KERNELS_PHYSICS_KALMAN_BEST_K_H

#include "kernels/maths.h"

typedef enum { SG_BY_SCORE, SG_BY_HITS_THEN_CHI2 } SgRanking;

typedef struct {
    uint32_t n_hits;
    float chi2, score; /* never NaN */
} SgMerit;

SG_INLINE SgMerit sg_merit_add(SgMerit a, SgMerit b)
{
    const SgMerit sum = {a.n_hits + b.n_hits, a.chi2 + b.chi2, a.score + b.score};
    return sum;
}

/* Positive if `a` is the better, negative if `b` is, and 0 for a tie. */
SG_INLINE int sg_merit_compare(SgRanking ranking, SgMerit a, SgMerit b)
{
    if (ranking == SG_BY_SCORE && a.score != b.score) {
        return a.score > b.score ? 1 : -1;
    }
    if (a.n_hits != b.n_hits) {
        return a.n_hits > b.n_hits ? 1 : -1;
    }
    return (a.chi2 < b.chi2) - (a.chi2 > b.chi2);
}

/* A candidate that is proposed, before it has a state of its own. */
typedef struct {
    SgMerit merit;
    uint32_t parent;
    uint32_t hit; /* SG_NONE for none */
} SgChild;

/* A total order: ties go to the lower parent, then to the lower hit. */
SG_INLINE bool sg_child_is_better(SgRanking ranking, const SgChild *a, const SgChild *b)
{
    const int order = sg_merit_compare(ranking, a->merit, b->merit);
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

/* Puts `child` in place of the first of `count` children, and restores the heap. */
SG_INLINE void sg_best_k_sink_(const SgBestK *heap, uint32_t count, SgChild child)
{
    SgChild *children = heap->children;
    uint32_t place = 0;
    for (uint32_t below = 1; below < count; below = 2 * place + 1) {
        below += below + 1 < count &&
                 sg_child_is_better(heap->ranking, &children[below], &children[below + 1]);
        if (!sg_child_is_better(heap->ranking, &child, &children[below])) {
            break;
        }
        children[place] = children[below];
        place = below;
    }
    children[place] = child;
}

SG_INLINE void sg_best_k_offer(SgBestK *heap, SgChild child)
{
    SgChild *children = heap->children;
    if (heap->count < heap->capacity) {
        uint32_t place = heap->count++;
        while (place > 0 && sg_child_is_better(heap->ranking, &children[(place - 1) / 2], &child)) {
            children[place] = children[(place - 1) / 2];
            place = (place - 1) / 2;
        }
        children[place] = child;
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
