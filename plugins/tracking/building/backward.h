/* The final fit, from a track's last hit to the beam line. On its way it takes the hits of modules
 * that overlap, and searches the layers that its seed has skipped, or that lie inside it. */
#ifndef PLUGINS_TRACKING_BUILDING_BACKWARD_H
#define PLUGINS_TRACKING_BUILDING_BACKWARD_H

#include "plugins/tracking/building/forward.h"

typedef struct {
    uint32_t layer, hit;
} KnownHit;

typedef struct {
    SgKalman state;
    KnownHit *known; /* the hits known beforehand, one for each layer, from the outside in */
    uint32_t *hits;  /* those taken so far, in the same order */
    uint32_t n_known, next_known;
    uint32_t n_found_outwards; /* that the search outwards found */
    uint32_t n_hits, first_on_layer;
    float score;
    SgWalk walk;
    uint32_t layer; /* on which it stands, or SG_NONE at first */
    float facing;
    bool on_edge, is_busy;
} Refit;

SG_INLINE uint32_t max_track_hits(const Building *self)
{
    return self->tracker.n_layers * (1 + (uint32_t)self->max_overlaps);
}

SG_METHOD_INLINE bool has_known_hit_on(const Refit *refit, uint32_t layer)
{
    bool found = false;
    for (uint32_t k = 0; k < refit->n_known; k++) {
        found |= refit->known[k].layer == layer;
    }
    return found;
}

SG_METHOD_INLINE void add_known_hit(const Event *event, Refit *refit, uint32_t hit)
{
    const KnownHit known = {layer_of(&event->cells, hit), hit};
    if (!has_known_hit_on(refit, known.layer)) {
        refit->known[refit->n_known++] = known;
    }
}

SG_METHOD_INLINE void start_refit(const Event *event, Refit *refit, const Search *search,
                                  const SeedFit *seed)
{
    refit->n_known = refit->next_known = refit->n_hits = 0;
    refit->score = search->rank.score;
    refit->is_busy = refit->score >= event->self->score_min;
    if (!refit->is_busy) {
        return;
    }
    for (uint32_t node = search->node; node != SG_NONE; node = search->nodes[node].parent) {
        add_known_hit(event, refit, search->nodes[node].hit);
    }
    refit->n_found_outwards = refit->n_known;
    for (uint32_t k = seed->size; k-- > 0;) {
        add_known_hit(event, refit, seed->hits[k]);
    }
    refit->state = search->state;
    sg_kalman_restart(&refit->state);
    refit->layer = SG_NONE;
    refit->walk = sg_walk_from(&event->self->tracker.layers, &seed->state.helix,
                               layer_of(&event->cells, seed->hits[seed->size - 1]), -1);
}

/* Grows as the track goes through its current layer. A strip's coarse coordinate has no part. */
SG_METHOD_INLINE float progress_at(const Event *event, const Refit *refit, uint32_t hit)
{
    const SgVec3 at = position_of(&event->cells, hit);
    return event->cells.layers[refit->layer].is_barrel ? at.x * at.x + at.y * at.y
                                                       : at.z * refit->state.helix.cot;
}

/* Keeps the hits of a layer in the order of flight, though they are found by their rank. */
SG_METHOD_INLINE void take_hit(const Event *event, Queue *queue, Refit *refit, uint32_t hit,
                               bool is_on_its_layer)
{
    const float progress = progress_at(event, refit, hit);
    uint32_t index = refit->n_hits++;
    while (index > refit->first_on_layer &&
           progress_at(event, refit, refit->hits[index - 1]) < progress) {
        refit->hits[index] = refit->hits[index - 1];
        index--;
    }
    refit->hits[index] = hit;
    filter_hit(event, queue, &refit->state, hit, material_of(event, refit->layer, -1),
               is_on_its_layer);
}

SG_METHOD_INLINE bool is_on_new_module(const Event *event, const Refit *refit, uint32_t hit)
{
    bool is_new = true;
    for (uint32_t k = refit->first_on_layer; k < refit->n_hits; k++) {
        is_new &= event->cells.module[refit->hits[k]] != event->cells.module[hit];
    }
    return is_new;
}

/* What it costs to leave the current layer as it is. */
SG_METHOD_INLINE float cost_of_leaving(const Event *event, const Refit *refit)
{
    const bool may_start_here =
        refit->next_known == refit->n_known && !event->self->beam_constraint;
    const bool is_free = refit->n_hits > refit->first_on_layer || refit->on_edge || may_start_here;
    return is_free ? 0.0f : event->self->hole_penalty;
}

/* Takes the best further hit of the current layer, and returns false if none is worth it. */
SG_METHOD_INLINE bool take_best_hit(const Event *event, Queue *queue, Refit *refit)
{
    const Building *self = event->self;
    if (refit->n_hits - refit->first_on_layer > (uint32_t)self->max_overlaps) {
        return false;
    }
    const float cost = cost_of_leaving(event, refit);
    SgChild best = {{0, 0.0f, 0.0f}, 0, SG_NONE};
    HitSearch hit_search =
        hit_search_on(&event->cells, &refit->state, refit->layer, self->chi2_max);
    for (uint32_t hit = hit_search_next(&event->cells, &hit_search); hit != SG_NONE;
         hit = hit_search_next(&event->cells, &hit_search)) {
        SgChild child = {{0, 0.0f, 0.0f}, 0, hit};
        if (is_on_new_module(event, refit, hit) &&
            hit_search_judge(&event->cells, &hit_search, hit, &child.rank) &&
            child.rank.score > -cost &&
            (best.hit == SG_NONE || sg_child_is_better((SgRanking)self->ranking, &child, &best))) {
            best = child;
        }
    }
    if (best.hit != SG_NONE) {
        refit->score += best.rank.score;
        take_hit(event, queue, refit, best.hit, true);
        return true;
    }
    refit->score -= cost;
    if (refit->n_hits == refit->first_on_layer && !refit->on_edge) {
        sg_kalman_cross(&refit->state, material_of(event, refit->layer, -1), refit->facing);
    }
    return false;
}

/* The next layer before `goal` on which the track has no hit, and which has not been searched. */
SG_METHOD_INLINE SgCrossing next_gap(const Event *event, Refit *refit, SgVec3 goal)
{
    const SgLayers *layers = &event->self->tracker.layers;
    const SgHelix *helix = &refit->state.helix;
    SgCrossing crossing = {.layer = SG_NONE};
    if (refit->next_known > refit->n_found_outwards) {
        const float limit = -sg_helix_path_to(helix, goal);
        do {
            crossing = sg_walk_on(layers, helix, &refit->walk, -1, limit);
        } while (crossing.layer != SG_NONE && has_known_hit_on(refit, crossing.layer));
    }
    return crossing;
}

/* Goes to the next known hit, or to a gap that comes before it. */
SG_METHOD_INLINE void go_inwards(const Event *event, Queue *queue, Refit *refit)
{
    const bool has_known = refit->next_known < refit->n_known;
    const SgVec3 goal = has_known ? position_of(&event->cells, refit->known[refit->next_known].hit)
                                  : sg_vec3(0, 0, 0);
    const SgCrossing crossing = next_gap(event, refit, goal);
    refit->first_on_layer = refit->n_hits;
    if (crossing.layer != SG_NONE) {
        refit->layer = crossing.layer;
        refit->facing = crossing.facing;
        refit->on_edge = crossing.on_edge;
        move_to(event, queue, &refit->state, &crossing);
    } else if (has_known) {
        const KnownHit known = refit->known[refit->next_known++];
        refit->layer = known.layer;
        take_hit(event, queue, refit, known.hit, false);
    } else {
        refit->is_busy = false;
    }
}

SG_METHOD_INLINE void fit_inwards(const Event *event, Queue *queue, Refit *refits, uint32_t count)
{
    for (bool is_busy = true; is_busy;) {
        is_busy = false;
        for (uint32_t i = 0; i < count; i++) {
            Refit *refit = &refits[i];
            if (refit->is_busy &&
                (refit->layer == SG_NONE || !take_best_hit(event, queue, refit))) {
                go_inwards(event, queue, refit);
            }
            is_busy = is_busy || refit->is_busy;
        }
        queue_flush(queue);
    }
}

#endif
