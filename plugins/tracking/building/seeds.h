/* Fits seeds, and drops those that share too many hits with a better one. */
#ifndef PLUGINS_TRACKING_BUILDING_SEEDS_H
#define PLUGINS_TRACKING_BUILDING_SEEDS_H

#include "plugins/tracking/building/event.h"

typedef struct {
    SgKalman state; /* at the last hit */
    SgRank rank;    /* without hits if the seed is refused */
    uint32_t seed;
    const uint32_t *hits;
    uint32_t size;
    float first_qpt; /* of the circle from which the fit starts, without sign */
} SeedFit;

SG_METHOD_INLINE const uint32_t *seed_hits(const Event *event, uint32_t seed)
{
    const SgNtupletsIn *seeds = &event->self->seeds;
    return seeds->hits + event->first_seed_item + seeds->first_item[event->first_seed + seed];
}

SG_METHOD_INLINE void start_seed_fit(const Event *event, SeedFit *fit)
{
    const Building *self = event->self;
    const SgRank nothing = {0, 0.0f, 0.0f};
    fit->rank = nothing;
    fit->hits = seed_hits(event, fit->seed);
    fit->size = self->seeds.n_hits[event->first_seed + fit->seed];
    if (fit->size < 3 || self->seeds.duplicate[event->first_seed + fit->seed]) {
        fit->size = 0;
        return;
    }
    const SgMeasurement first = measurement_of(&event->cells, fit->hits[0]);
    const SgMeasurement last = measurement_of(&event->cells, fit->hits[fit->size - 1]);
    const SgVec3 start = self->beam_constraint ? sg_vec3(0, 0, 0) : first.at;
    const uint32_t middle = fit->hits[(fit->size - 1) / 2];
    const SgHelix helix =
        sg_helix_through(start, position_of(&event->cells, middle), last.at,
                         self->beam_constraint ? self->central_field : field_at(event, start));
    fit->first_qpt = fabsf(helix.qpt);
    const float var_free = 100.0f * sg_minf(first.var_u, first.var_v);
    fit->state =
        sg_kalman_start(helix, &first, &last, self->beam_constraint ? self->var_tip : var_free);
    if (self->beam_constraint) {
        sg_kalman_add_pipe(&fit->state, self->pipe);
    }
}

SG_METHOD_INLINE void filter_seed_hit(const Event *event, Queue *queue, SeedFit *fit, uint32_t k)
{
    SgMaterial material = material_of(event, layer_of(&event->cells, fit->hits[k]), 1);
    material.min_qpt = fit->first_qpt;
    filter_hit(event, queue, &fit->state, fit->hits[k], material, false);
}

SG_METHOD_INLINE bool passes_seed_cuts(const Building *self, const SeedFit *fit)
{
    const SgHelix *helix = &fit->state.helix;
    const bool moves_outwards = sg_helix_along(helix, helix->at) > 0.0f;
    return moves_outwards && fit->rank.score >= self->seed_score_min &&
           fabsf(helix->qpt) * self->pt_min <= 1.0f;
}

/* Updates the rank after hit k. The first two hits only define the track, so they add no score. */
SG_METHOD_INLINE void judge_seed_hit(const Event *event, SeedFit *fit, uint32_t k)
{
    const SgKalman *state = &fit->state;
    const SgMatch match = {state->chi2 - fit->rank.chi2, state->area2, state->facing};
    const uint32_t hit = fit->hits[k];
    fit->rank.n_hits++;
    fit->rank.chi2 = state->chi2;
    if (k >= 2) {
        fit->rank.score +=
            sg_match_score(match, density_at(&event->cells, layer_of(&event->cells, hit),
                                             position_of(&event->cells, hit)));
    }
    if (!(match.chi2 < event->self->chi2_max && match.area2 > 0.0f) ||
        (k + 1 == fit->size && !passes_seed_cuts(event->self, fit))) {
        fit->rank.n_hits = fit->size = 0;
    }
}

/* Fits the seeds that `fits` name. */
SG_METHOD_INLINE void fit_seeds(const Event *event, Queue *queue, SeedFit *fits, uint32_t count)
{
    uint32_t longest = 0;
    for (uint32_t i = 0; i < count; i++) {
        start_seed_fit(event, &fits[i]);
        longest = sg_maxu(longest, fits[i].size);
    }
    for (uint32_t k = 0; k < longest; k++) {
        for (uint32_t i = 0; i < count; i++) {
            if (k < fits[i].size) {
                filter_seed_hit(event, queue, &fits[i], k);
            }
        }
        queue_flush(queue);
        for (uint32_t i = 0; i < count; i++) {
            if (k < fits[i].size) {
                judge_seed_hit(event, &fits[i], k);
            }
        }
    }
}

/* ---- Claims: each hit goes to the best of the seeds, or tracks, that have it ---- */

SG_METHOD_INLINE bool outranks(const Event *event, const SgRank *ranks, uint32_t a, uint32_t b)
{
    const int order = sg_rank_compare((SgRanking)event->self->ranking, ranks[a], ranks[b]);
    return order != 0 ? order > 0 : a < b;
}

/* `owners` has SG_NONE for a hit that nobody has claimed. */
SG_METHOD_INLINE void claim_hits(const Event *event, const SgRank *ranks, uint32_t claimant,
                                 const uint32_t *hits, uint32_t count, uint32_t *owners)
{
    for (uint32_t k = 0; k < count; k++) {
        uint32_t expected = SG_NONE;
        for (;;) {
            const uint32_t owner = sg_atomic_swap_if(&owners[hits[k]], expected, claimant);
            if (owner == expected || !outranks(event, ranks, claimant, owner)) {
                break;
            }
            expected = owner;
        }
    }
}

SG_METHOD_INLINE void claim_seed_hits(const Event *event, const SgRank *ranks, uint32_t seed,
                                      uint32_t *owners)
{
    claim_hits(event, ranks, seed, seed_hits(event, seed), ranks[seed].n_hits, owners);
}

/* False for a refused seed, and for one that lost too many of its hits to one other seed. */
SG_METHOD_INLINE bool seed_is_needed(const Event *event, const SgRank *ranks, uint32_t seed,
                                     const uint32_t *owners)
{
    const uint32_t *hits = seed_hits(event, seed);
    const uint32_t size = ranks[seed].n_hits;
    for (uint32_t k = 0; k < size; k++) {
        const uint32_t owner = owners[hits[k]];
        uint32_t lost = owner != seed;
        for (uint32_t later = k + 1; later < size && owner != seed; later++) {
            lost += owners[hits[later]] == owner;
        }
        if (lost > (uint32_t)event->self->seed_max_shared) {
            return false;
        }
    }
    return size > 0;
}

#endif
