/* The search outwards. In each round every candidate of a seed goes to its next layer, and the best
 * K of all their children become the next round's candidates. */
#ifndef PLUGINS_TRACKING_BUILDING_FORWARD_H
#define PLUGINS_TRACKING_BUILDING_FORWARD_H

#include "plugins/tracking/building/seeds.h"
#include "plugins/tracking/lib/hit_search.h"

/* Candidates share the beginnings of their hit lists, as a tree. */
typedef struct {
    uint32_t parent; /* SG_NONE next to the seed */
    uint32_t hit;
} Node;

typedef struct {
    SgKalman state;
    SgRank rank;
    uint32_t node; /* of its last hit, or SG_NONE */
    SgWalk walk;
    uint32_t layer; /* on which it stands */
    float facing;
    bool on_edge;
    int32_t holes, holes_in_row;
} Candidate;

typedef struct {
    Candidate *live, *next; /* K each */
    SgChild *children;      /* two heaps of K */
    Node *nodes;            /* K for each layer: a candidate meets no layer twice */
    uint32_t n_live, n_nodes;
    /* The best track so far. */
    SgKalman state;
    SgRank rank;
    uint32_t node;
} Search;

SG_METHOD_INLINE void start_search(const Event *event, Search *search, const SeedFit *fit)
{
    Candidate *first = &search->live[0];
    first->state = search->state = fit->state;
    first->rank = search->rank = fit->rank;
    first->node = search->node = SG_NONE;
    first->walk = sg_walk_from(&event->self->tracker.layers, &fit->state.helix,
                               layer_of(&event->cells, fit->hits[fit->size - 1]), 1);
    first->holes = first->holes_in_row = 0;
    search->rank.score -= event->self->hole_penalty;
    search->n_live = 1;
    search->n_nodes = 0;
}

/* Any candidate may be the whole track. One that ends inside the detector pays as for one hole. */
SG_METHOD_INLINE void remember(const Event *event, Search *search, const Candidate *candidate,
                               bool has_left)
{
    SgRank rank = candidate->rank;
    rank.score -= has_left ? 0.0f : event->self->hole_penalty;
    if (sg_rank_compare((SgRanking)event->self->ranking, rank, search->rank) > 0) {
        if (candidate->node != search->node) {
            search->state = candidate->state;
        }
        search->rank = rank;
        search->node = candidate->node;
    }
}

/* Sends each candidate to its next layer, or marks it as ended. */
SG_METHOD_INLINE void advance(const Event *event, Queue *queue, Search *search)
{
    const Building *self = event->self;
    for (uint32_t k = 0; k < search->n_live; k++) {
        Candidate *candidate = &search->live[k];
        const SgHelix *helix = &candidate->state.helix;
        candidate->layer = SG_NONE;
        if (!(fabsf(helix->qpt) * self->pt_min <= 1.0f)) {
            continue;
        }
        const SgCrossing crossing =
            sg_walk_on(&self->tracker.layers, helix, &candidate->walk, 1, SG_OUT_OF_REACH);
        if (candidate->holes_in_row == 0) {
            remember(event, search, candidate, crossing.layer == SG_NONE);
        }
        if (crossing.layer != SG_NONE) {
            candidate->layer = crossing.layer;
            candidate->facing = crossing.facing;
            candidate->on_edge = crossing.on_edge;
            move_to(event, queue, &candidate->state, &crossing);
        }
    }
}

/* A child for each hit that matches, and one without a hit if the holes allow it. */
SG_METHOD_INLINE void propose(const Event *event, const Candidate *candidate, uint32_t parent,
                              SgBestK *heap)
{
    const Building *self = event->self;
    HitSearch hit_search =
        hit_search_on(&event->cells, &candidate->state, candidate->layer, self->chi2_max);
    for (uint32_t hit = hit_search_next(&event->cells, &hit_search); hit != SG_NONE;
         hit = hit_search_next(&event->cells, &hit_search)) {
        SgRank gain;
        if (hit_search_judge(&event->cells, &hit_search, hit, &gain)) {
            const SgChild child = {sg_rank_add(candidate->rank, gain), parent, hit};
            sg_best_k_offer(heap, child);
        }
    }
    if (candidate->on_edge ||
        (candidate->holes < self->max_holes && candidate->holes_in_row < self->max_holes_in_row)) {
        SgChild child = {candidate->rank, parent, SG_NONE};
        child.rank.score -= candidate->on_edge ? 0.0f : self->hole_penalty;
        sg_best_k_offer(heap, child);
    }
}

SG_METHOD_INLINE void make_candidate(const Event *event, Queue *queue, Search *search,
                                     SgChild child, Candidate *candidate)
{
    *candidate = search->live[child.parent];
    candidate->rank = child.rank;
    if (child.hit != SG_NONE) {
        const Node node = {candidate->node, child.hit};
        candidate->node = search->n_nodes;
        search->nodes[search->n_nodes++] = node;
        candidate->holes_in_row = 0;
        filter_hit(event, queue, &candidate->state, child.hit,
                   material_of(event, candidate->layer, 1), true);
    } else if (!candidate->on_edge) {
        candidate->holes++;
        candidate->holes_in_row++;
        sg_kalman_cross(&candidate->state, material_of(event, candidate->layer, 1),
                        candidate->facing);
    }
}

SG_METHOD_INLINE void branch(const Event *event, Queue *queue, Search *search)
{
    const Building *self = event->self;
    const uint32_t capacity = (uint32_t)self->candidates;
    SgBestK best = {search->children, 0, capacity, (SgRanking)self->ranking};
    for (uint32_t k = 0; k < search->n_live; k++) {
        if (search->live[k].layer != SG_NONE) {
            SgBestK own = {search->children + capacity, 0, capacity, best.ranking};
            propose(event, &search->live[k], k, &own);
            sg_best_k_merge(&best, &own);
        }
    }
    sg_best_k_sort(&best);
    Candidate *next = search->next;
    uint32_t n_next = 0;
    for (uint32_t k = 0; k < best.count; k++) {
        if (best.children[k].rank.score >= best.children[0].rank.score - self->score_window) {
            make_candidate(event, queue, search, best.children[k], &next[n_next++]);
        }
    }
    search->next = search->live;
    search->live = next;
    search->n_live = n_next;
}

SG_METHOD_INLINE void search_outwards(const Event *event, Queue *queue, Search *searches,
                                      uint32_t count)
{
    for (bool is_busy = true; is_busy;) {
        for (uint32_t i = 0; i < count; i++) {
            advance(event, queue, &searches[i]);
        }
        queue_flush(queue);
        is_busy = false;
        for (uint32_t i = 0; i < count; i++) {
            if (searches[i].n_live > 0) {
                branch(event, queue, &searches[i]);
                is_busy = is_busy || searches[i].n_live > 0;
            }
        }
        queue_flush(queue);
    }
}

#endif
