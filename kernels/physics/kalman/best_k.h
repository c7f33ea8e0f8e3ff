/* The ranking of track candidates, and a list of the best K. */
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
    uint32_t hit;   /* its row, or SG_NONE for none */
    uint32_t index; /* where the caller keeps that hit; it has no part in the order */
} SgChild;

/* A total order: ties go to the lower parent, then to the lower hit. */
SG_INLINE bool sg_child_is_better(SgRanking ranking, const SgChild *a, const SgChild *b)
{
    const int order = sg_rank_compare(ranking, a->rank, b->rank);
    return order != 0               ? order > 0
           : a->parent != b->parent ? a->parent < b->parent
                                    : a->hit < b->hit;
}

/* The best children offered so far, from the best to the worst. */
typedef struct {
    SgChild *children;
    uint32_t count, capacity;
    SgRanking ranking;
} SgBestK;

SG_INLINE void sg_best_k_offer(SgBestK *best, SgChild child)
{
    uint32_t index = best->count;
    for (; index > 0; index--) {
        const SgChild before = best->children[index - 1];
        if (!sg_child_is_better(best->ranking, &child, &before)) {
            break;
        }
        if (index < best->capacity) {
            best->children[index] = before;
        }
    }
    if (index < best->capacity) {
        best->children[index] = child;
    }
    best->count = sg_minu(best->count + 1, best->capacity);
}

#endif
