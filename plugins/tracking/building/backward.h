/* The final fit, from a track's last hit to the beam line. On its way it takes the hits of modules
 * that overlap, and searches the layers that its seed has skipped, or that lie inside it.
 *
 * Each lane has one track, and takes it to one more hit or layer in each round. */
#ifndef PLUGINS_TRACKING_BUILDING_BACKWARD_H
#define PLUGINS_TRACKING_BUILDING_BACKWARD_H

#include "plugins/tracking/building/hit_search.h"

typedef struct {
    uint32_t track;
    uint32_t n_known, n_seed, next_known;
    uint32_t *hits; /* those taken so far, from the outside in */
    uint32_t n_hits, first_on_layer;
    float score;
    uint32_t layer; /* on which it stands, or SG_NONE at first */
    float facing;
    bool on_edge;
    SgChild best; /* of the further hits on this layer */
} Refit;

typedef struct {
    Filter filter;
    HitSearch hit_search;
    Refit refits[LANES];
    LaneSet busy;
} Backward;

SG_INLINE uint32_t max_track_hits(const Building *self)
{
    return self->tracker.n_layers * (1 + (uint32_t)self->max_overlaps);
}

/* For a track with known hits. `hits` has room for max_track_hits(). */
LANE_FUNCTION void start_refit(const Event *event, const Tracks *tracks, Backward *backward,
                               int lane, uint32_t *hits, uint32_t index)
{
    const Track *track = &tracks->rows[index];
    Refit *refit = &backward->refits[lane];
    refit->track = index;
    refit->n_known = track->n_known;
    refit->n_seed = track->n_seed;
    refit->next_known = refit->n_hits = refit->first_on_layer = 0;
    refit->hits = hits;
    refit->score = tracks->ranks[index].score;
    refit->layer = SG_NONE;
    SgKalman state = track->state;
    const CellHit last = hit_at(&event->cells, known_hits(event->self, tracks, index)->hit);
    const SgMeasurement first = {.var_u = last.var_u, .var_v = last.var_v};
    sg_kalman_restart(&state, &first);
    PUT(backward->filter.state, lane, state);
    PUT(backward->filter.walk, lane, track->inwards);
    backward->busy |= lane_if(true, lane);
}

/* How many hits the track needs in Tracks.hits: none if it is poor. */
SG_METHOD_INLINE uint32_t hits_to_store(const Building *self, const Refit *refit)
{
    return refit->n_hits >= (uint32_t)self->hits_min && refit->score >= self->score_min
               ? refit->n_hits
               : 0;
}

/* For a track that has hits to store, with room for them from `first_hit` on. */
LANE_FUNCTION void finish_refit(const HitCells *cells, const Tracks *tracks,
                                const Backward *backward, int lane, uint32_t first_hit)
{
    const Refit *refit = &backward->refits[lane];
    Track *track = &tracks->rows[refit->track];
    const SgKalman state = track->state = GET(backward->filter.state, lane);
    const SgRank rank = {refit->n_hits, state.chi2, refit->score};
    tracks->first_hits[refit->track] = first_hit;
    tracks->ranks[refit->track] = rank;
    tracks->statuses[refit->track] = TRACK_CONTESTED;
    /* In groups, so that the hits come from memory side by side. */
    enum { GROUP = 8 };
    for (uint32_t first = 0, last = refit->n_hits - 1; first <= last; first += GROUP) {
        uint32_t rows[GROUP];
        for (uint32_t k = 0; k < GROUP; k++) {
            rows[k] = row_at(cells, refit->hits[last - sg_minu(first + k, last)]);
        }
        for (uint32_t k = 0; k < GROUP; k++) {
            tracks->hits[first_hit + sg_minu(first + k, last)] = rows[k];
        }
    }
}

/* Grows as the track goes through its current layer. A strip's coarse coordinate has no part. */
SG_METHOD_INLINE float progress_at(const HitCells *cells, uint32_t layer, float cot, uint32_t hit)
{
    const SgVec3 at = hit_at(cells, hit).at;
    return cells->layers[layer].shape.is_barrel ? at.x * at.x + at.y * at.y : at.z * cot;
}

/* Keeps the hits of a layer in the order of flight, though they are found by their rank. */
LANE_FUNCTION void take_hit(const Event *event, Backward *backward, int lane, uint32_t hit,
                            bool is_on_its_layer)
{
    const HitCells *cells = &event->cells;
    Refit *refit = &backward->refits[lane];
    const float cot = GET(backward->filter.state, lane).helix.cot;
    uint32_t index = refit->n_hits++;
    for (; index > refit->first_on_layer &&
           progress_at(cells, refit->layer, cot, refit->hits[index - 1]) <
               progress_at(cells, refit->layer, cot, hit);
         index--) {
        refit->hits[index] = refit->hits[index - 1];
    }
    refit->hits[index] = hit;
    aim_at_hit(event, &backward->filter, lane, hit_at(cells, hit),
               material_of(event->self, refit->layer, -1), is_on_its_layer);
}

/* What it costs to leave the current layer as it is. */
SG_METHOD_INLINE float cost_of_leaving(const Building *self, const Refit *refit)
{
    const bool may_start_here = refit->next_known == refit->n_known && !self->beam_constraint;
    const bool is_free = refit->n_hits > refit->first_on_layer || refit->on_edge || may_start_here;
    return is_free ? 0.0f : self->hole_penalty;
}

/* Finds each lane's best further hit on its layer, and returns the lanes where one is worth taking.
 */
SG_METHOD_INLINE LaneSet find_further_hits(const Event *event, Backward *backward)
{
    const Building *self = event->self;
    HitSearch *hit_search = &backward->hit_search;
    LaneSet searching = 0, found = 0;
    FOR_LANES_IN (lane, backward->busy) {
        Refit *refit = &backward->refits[lane];
        const uint32_t n_taken = refit->n_hits - refit->first_on_layer;
        refit->best.hit = refit->best.index = SG_NONE;
        if (refit->layer != SG_NONE && n_taken <= (uint32_t)self->max_overlaps) {
            choose_layer(&event->cells, &hit_search->windows, lane, refit->layer,
                         refit->hits + refit->first_on_layer, n_taken);
            searching |= lane_if(true, lane);
        }
    }
    start_hit_search(event, &backward->filter, hit_search, searching);
    while (any_lane(searching)) {
        const LaneSet matching = match_next_hits(event, &backward->filter, hit_search, &searching);
        FOR_LANES_IN (lane, matching) {
            Refit *refit = &backward->refits[lane];
            const SgChild child = {GET(hit_search->windows.gain, lane), 0,
                                   hit_search->windows.row[lane], hit_search->windows.index[lane]};
            if (child.rank.score > -cost_of_leaving(self, refit) &&
                (refit->best.hit == SG_NONE ||
                 sg_child_is_better((SgRanking)self->ranking, &child, &refit->best))) {
                refit->best = child;
                found |= lane_if(true, lane);
            }
        }
    }
    return found;
}

LANE_FUNCTION void limit_walk(Filter *filter, int lane)
{
    const SgHelix helix = GET(filter->state, lane).helix;
    PUT(filter->walk_limit, lane, -sg_helix_path_to(&helix, GET(filter->target, lane).at));
}

/* Makes the lanes of `leaving` leave their layers. Returns those that cross a layer without a known
 * hit before they reach the next one. Outside the seed, such layers have been searched already. */
SG_METHOD_INLINE LaneSet find_gaps(const Event *event, const Tracks *tracks, Backward *backward,
                                   LaneSet leaving)
{
    const Building *self = event->self;
    Filter *filter = &backward->filter;
    LaneSet walking = 0, found = 0;
    FOR_LANES_IN (lane, leaving) {
        Refit *refit = &backward->refits[lane];
        if (refit->layer != SG_NONE && refit->n_hits == refit->first_on_layer && !refit->on_edge) {
            refit->score -= cost_of_leaving(self, refit);
            cross_layer(filter, lane, material_of(self, refit->layer, -1), refit->facing);
        }
        refit->first_on_layer = refit->n_hits;
        if (refit->next_known > refit->n_known - refit->n_seed) {
            Target goal = {{0.0f, 0.0f, 0.0f}, {0.0f, 0.0f, 0.0f}, 0.0f, 0.0f};
            if (refit->next_known < refit->n_known) {
                goal.at = hit_at(&event->cells,
                                 known_hits(self, tracks, refit->track)[refit->next_known].hit)
                              .at;
            }
            SgWalk walk = GET(filter->walk, lane);
            sg_walk_leave(&event->cells.layers[refit->layer], &walk);
            PUT(filter->walk, lane, walk);
            PUT(filter->target, lane, goal);
            walking |= lane_if(true, lane);
        }
    }
    COMPUTE(lane, walking, limit_walk(filter, lane));
    while (any_lane(walking)) {
        walk_on(&self->tracker.layers, filter, walking, -1);
        FOR_LANES_IN (lane, walking) {
            const Refit *refit = &backward->refits[lane];
            const uint32_t layer = GET(filter->crossing, lane).layer;
            const KnownHit *known = known_hits(self, tracks, refit->track);
            const bool has_arrived = layer == SG_NONE || (refit->next_known < refit->n_known &&
                                                          layer == known[refit->next_known].layer);
            if (has_arrived || !has_hit_on(known, refit->n_known, layer)) {
                walking &= ~lane_if(true, lane);
                found |= lane_if(!has_arrived, lane);
            }
        }
    }
    return found;
}

/* One round. Lanes whose fit has ended are no longer busy. Called by the whole block. */
SG_METHOD_INLINE void fit_inwards(const Event *event, const Tracks *tracks, Backward *backward)
{
    const Building *self = event->self;
    const LaneSet staying = find_further_hits(event, backward);
    keep_step();
    const LaneSet to_gap = find_gaps(event, tracks, backward, backward->busy & ~staying);
    FOR_LANES_IN (lane, to_gap) {
        Refit *refit = &backward->refits[lane];
        const SgCrossing crossing = GET(backward->filter.crossing, lane);
        refit->layer = crossing.layer;
        refit->facing = crossing.facing;
        refit->on_edge = crossing.on_edge;
        aim_at_crossing(self, &backward->filter, lane);
    }
    FOR_LANES_IN (lane, backward->busy & ~to_gap) {
        Refit *refit = &backward->refits[lane];
        uint32_t hit = refit->best.index;
        if (hit != SG_NONE) {
            const bool overlaps = refit->n_hits > refit->first_on_layer;
            refit->score += overlaps ? sg_minf(refit->best.rank.score, self->overlap_score_max)
                                     : refit->best.rank.score;
        } else if (refit->next_known < refit->n_known) {
            const KnownHit *known = known_hits(self, tracks, refit->track) + refit->next_known++;
            refit->layer = known->layer;
            hit = known->hit;
            if (refit->next_known > 1 && known[-1].follows_kink) {
                allow_kink(event, &backward->filter, lane, hit);
            }
        }
        if (hit != SG_NONE) {
            take_hit(event, backward, lane, hit, refit->best.hit != SG_NONE);
        } else {
            backward->busy &= ~lane_if(true, lane);
        }
    }
    if (any_lane(backward->busy)) {
        move_and_update(&backward->filter, backward->busy & ~to_gap, to_gap);
    }
}

#endif
