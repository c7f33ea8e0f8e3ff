/* The search outwards. A seed's candidates go to their next layers, and the best K of all their
 * children become its next generation.
 *
 * Each lane has one seed, and takes one candidate through one layer in each round. So all lanes do
 * the same work, however many candidates their seeds have. */
#ifndef PLUGINS_TRACKING_BUILDING_FORWARD_H
#define PLUGINS_TRACKING_BUILDING_FORWARD_H

#include "plugins/tracking/building/hit_search.h"
#include "plugins/tracking/building/seeds.h"

/* Candidates share the beginnings of their hit lists, as a tree. */
typedef struct __attribute__((aligned(16))) {
    KnownHit known;
    uint32_t parent; /* SG_NONE next to the seed */
} Node;

typedef struct {
    uint32_t node; /* of its last hit, or SG_NONE */
    int32_t holes, holes_in_row;
} History;

/* As a child's index, and then as its holes in a row: it tries its layer again, after a kink. */
#define KINKED INT32_MAX

/* A candidate on its layer, where it waits for its children to start from it. */
typedef struct {
    SgKalman state;
    SgWalk walk;
    History history;
    uint32_t layer;
    float facing;
    int32_t on_edge;
} Parent;

/* Memory for lanes. Even and odd generations take turns in the halves of the first two. */
typedef struct {
    Parent *parents;   /* 2 K for each lane */
    SgChild *children; /* 2 K */
    Node *nodes;       /* K for each generation */
} SearchMemory;

static inline SearchMemory search_memory_new(const Building *self, SgCall *call, size_t n_lanes)
{
    const size_t k = (size_t)self->candidates;
    const SearchMemory memory = {SG_SCRATCH(call, Parent, n_lanes * 2 * k),
                                 SG_SCRATCH(call, SgChild, n_lanes * 2 * k),
                                 SG_SCRATCH(call, Node, n_lanes * k * self->max_generations)};
    return memory;
}

/* The memory of the lanes from `first` on. */
SG_METHOD_INLINE SearchMemory search_memory_from(const Building *self, SearchMemory all,
                                                 size_t first)
{
    const size_t k = (size_t)self->candidates;
    const SearchMemory memory = {all.parents + first * 2 * k, all.children + first * 2 * k,
                                 all.nodes + first * k * self->max_generations};
    return memory;
}

/* A lane's seed. */
typedef struct {
    uint32_t track;
    uint32_t now, next; /* where this generation and the other begin in the memory */
    uint32_t first_node, n_nodes;
    uint32_t candidate, n_candidates, n_children;
    SgRank rank; /* of the current candidate */
    History history;
    SgRank best_rank; /* of the best track so far, whose state is in the Track */
    uint32_t best_node;
} Search;

typedef struct {
    Filter filter;
    HitSearch hit_search;
    Search searches[LANES];
    LaneSet busy;
    LaneSet with_hit; /* those whose candidate still has to be updated with its hit */
} Forward;

/* `slot` is the lane's number in the memory. */
LANE_FUNCTION void start_search(const Building *self, const Tracks *tracks, Forward *forward,
                                int lane, uint32_t slot, uint32_t index)
{
    const uint32_t k = (uint32_t)self->candidates;
    const SgKalman state = tracks->rows[index].state;
    const SgRank rank = tracks->ranks[index];
    Search search = {index,
                     2 * k * slot,
                     2 * k * slot + k,
                     slot * k * self->max_generations,
                     0,
                     0,
                     1,
                     0,
                     rank,
                     {SG_NONE, 0, 0},
                     rank,
                     SG_NONE};
    search.best_rank.score -= self->hole_penalty;
    forward->searches[lane] = search;
    PUT(forward->filter.state, lane, state);
    PUT(forward->filter.walk, lane,
        sg_walk_from(&self->tracker.layers, &state.helix, tracks->rows[index].last_layer, 1));
    forward->busy |= lane_if(true, lane);
}

/* Hands the best track's hits to add_seed_hits(). */
SG_METHOD_INLINE void finish_search(const Building *self, const Tracks *tracks, SearchMemory memory,
                                    const Search *search)
{
    KnownHit *known = known_hits(self, tracks, search->track);
    uint32_t count = 0;
    for (uint32_t index = search->best_node; index != SG_NONE;) {
        const Node node = memory.nodes[search->first_node + index];
        known[count++] = node.known;
        index = node.parent;
    }
    tracks->rows[search->track].n_known = count;
    tracks->ranks[search->track] = search->best_rank;
}

/* Completes a track's hits for the final fit, or takes them away if it is too poor for that. */
SG_METHOD_INLINE void add_seed_hits(const Event *event, const Tracks *tracks, uint32_t index)
{
    const Building *self = event->self;
    Track *track = &tracks->rows[index];
    if (tracks->ranks[index].score < self->score_min - self->score_slack) {
        track->n_known = 0;
        return;
    }
    KnownHit *known = known_hits(self, tracks, index);
    const uint32_t *rows = seed_hits(event, track->seed);
    uint32_t count = track->n_known;
    for (uint32_t k = seed_size(event, track->seed); k-- > 0;) {
        const uint32_t hit = index_of(&event->cells, rows[k]);
        const KnownHit of_seed = {hit_at(&event->cells, hit).ring / LAYER_RINGS, false, hit};
        if (!has_hit_on(known, count, of_seed.layer)) {
            known[count++] = of_seed;
        }
    }
    track->n_seed = count - track->n_known;
    track->n_known = count;
}

/* Any candidate may be the whole track. One that ends inside the detector pays as for one hole. */
LANE_FUNCTION void remember(const Building *self, const Tracks *tracks, Forward *forward, int lane,
                            bool has_left)
{
    Search *search = &forward->searches[lane];
    SgRank rank = search->rank;
    rank.score -= has_left ? 0.0f : self->hole_penalty;
    if (search->history.holes_in_row == 0 &&
        sg_rank_compare((SgRanking)self->ranking, rank, search->best_rank) > 0) {
        if (search->history.node != search->best_node) {
            tracks->rows[search->track].state = GET(forward->filter.state, lane);
        }
        search->best_rank = rank;
        search->best_node = search->history.node;
    }
}

/* Sends each candidate to its next layer, and returns the lanes that have one. */
SG_METHOD_INLINE LaneSet advance(const Event *event, const Tracks *tracks, Forward *forward)
{
    const Building *self = event->self;
    Filter *filter = &forward->filter;
    LaneSet stiff = 0, on_layer = 0;
    FOR_LANES_IN (lane, forward->busy) {
        stiff |= lane_if(fabsf(GET(filter->state, lane).helix.qpt) * self->pt_min <= 1.0f, lane);
        PUT(filter->walk_limit, lane, SG_OUT_OF_REACH);
    }
    walk_on(&self->tracker.layers, filter, stiff, 1);
    FOR_LANES_IN (lane, stiff) {
        const uint32_t layer = GET(filter->crossing, lane).layer;
        remember(self, tracks, forward, lane, layer == SG_NONE);
        if (layer != SG_NONE) {
            aim_at_crossing(self, filter, lane);
            choose_layer(&event->cells, &forward->hit_search.windows, lane, layer, NULL, 0);
            on_layer |= lane_if(true, lane);
        }
    }
    COMPUTE(lane, on_layer, move_lane(filter, on_layer, lane));
    return on_layer;
}

SG_METHOD_INLINE void offer_child(const Building *self, SearchMemory memory, Search *search,
                                  SgRank rank, uint32_t row, uint32_t index)
{
    if (rank.score < self->score_floor) {
        return;
    }
    SgBestK best = {memory.children + search->next, search->n_children, (uint32_t)self->candidates,
                    (SgRanking)self->ranking};
    const SgChild child = {rank, search->candidate, row, index};
    sg_best_k_offer(&best, child);
    search->n_children = best.count;
}

/* A child for each hit that matches and, if the holes allow it, one with a hole and one with a
 * kink. */
SG_METHOD_INLINE void branch(const Event *event, SearchMemory memory, Forward *forward,
                             LaneSet on_layer)
{
    const Building *self = event->self;
    HitSearch *hit_search = &forward->hit_search;
    start_hit_search(event, &forward->filter, hit_search, on_layer);
    for (LaneSet searching = on_layer; any_lane(searching);) {
        const LaneSet matching = match_next_hits(event, &forward->filter, hit_search, &searching);
        FOR_LANES_IN (lane, matching) {
            Search *search = &forward->searches[lane];
            offer_child(self, memory, search,
                        sg_rank_add(search->rank, GET(hit_search->windows.gain, lane)),
                        hit_search->windows.row[lane], hit_search->windows.index[lane]);
        }
    }
    FOR_LANES_IN (lane, on_layer) {
        Search *search = &forward->searches[lane];
        const bool on_edge = GET(forward->filter.crossing, lane).on_edge;
        if (on_edge || (search->history.holes < self->max_holes &&
                        search->history.holes_in_row < self->max_holes_in_row)) {
            SgRank rank = search->rank;
            rank.score -= on_edge ? 0.0f : self->hole_penalty;
            offer_child(self, memory, search, rank, SG_NONE, SG_NONE);
        }
        if (self->kink > 0.0f && !on_edge && search->history.holes_in_row == 0 &&
            search->history.holes < self->max_holes && search->rank.score >= self->kink_score_min) {
            SgRank rank = search->rank;
            rank.score -= self->kink_penalty;
            offer_child(self, memory, search, rank, SG_NONE, KINKED);
        }
    }
}

/* Makes the children within `score_window` of the best one the candidates. */
SG_METHOD_INLINE void next_generation(const Building *self, SearchMemory memory, Search *search)
{
    SgChild *children = memory.children + search->next;
    uint32_t count = sg_minu(search->n_children, 1);
    for (uint32_t k = 1; k < search->n_children; k++) {
        if (children[k].rank.score >= children[0].rank.score - self->score_window) {
            children[count++] = children[k];
        }
    }
    const uint32_t before = search->now;
    search->now = search->next;
    search->next = before;
    search->candidate = search->n_children = 0;
    search->n_candidates = count;
}

/* Widens the errors of the lane's candidate, and makes the layer on which it stands its next. */
LANE_FUNCTION void retry_after_kink(const Event *event, const Tracks *tracks, SearchMemory memory,
                                    Forward *forward, int lane, uint32_t layer)
{
    Search *search = &forward->searches[lane];
    const uint32_t seed = tracks->rows[search->track].seed, node = search->history.node;
    allow_kink(event, &forward->filter, lane,
               node != SG_NONE
                   ? memory.nodes[search->first_node + node].known.hit
                   : index_of(&event->cells, seed_hits(event, seed)[seed_size(event, seed) - 1]));
    SgWalk walk = GET(forward->filter.walk, lane);
    sg_walk_return(&event->cells.layers[layer], &walk);
    PUT(forward->filter.walk, lane, walk);
    search->history.holes++;
    search->history.holes_in_row = KINKED;
}

/* Stores the lane's candidate as a parent, and starts the next one from its own parent. An only
 * child, which is the usual case, needs neither copy. Returns false if none is left. */
LANE_FUNCTION bool next_candidate(const Event *event, const Tracks *tracks, SearchMemory memory,
                                  Forward *forward, int lane)
{
    const Building *self = event->self;
    Filter *filter = &forward->filter;
    Search *search = &forward->searches[lane];
    const uint32_t own = search->now + search->candidate;
    if (++search->candidate == search->n_candidates) {
        next_generation(self, memory, search);
        if (search->n_candidates == 0) {
            return false;
        }
    }
    const SgChild child = memory.children[search->now + search->candidate];
    const uint32_t parent = search->next + child.parent;
    SgCrossing crossing = GET(filter->crossing, lane);
    if (parent != own || search->n_candidates > 1) {
        const Parent stored = {GET(filter->state, lane), GET(filter->walk, lane), search->history,
                               crossing.layer,           crossing.facing,         crossing.on_edge};
        memory.parents[own] = stored;
    }
    if (parent != own) {
        const Parent loaded = memory.parents[parent];
        PUT(filter->state, lane, loaded.state);
        PUT(filter->walk, lane, loaded.walk);
        search->history = loaded.history;
        crossing.layer = loaded.layer;
        crossing.facing = loaded.facing;
        crossing.on_edge = loaded.on_edge;
    }
    search->rank = child.rank;
    if (child.hit != SG_NONE) {
        const Node node = {{crossing.layer, search->history.holes_in_row == KINKED, child.index},
                           search->history.node};
        search->history.node = search->n_nodes++;
        search->history.holes_in_row = 0;
        memory.nodes[search->first_node + search->history.node] = node;
        aim_at_hit(event, filter, lane, event->cells.sorted[child.index],
                   material_of(self, crossing.layer, 1), true);
        forward->with_hit |= lane_if(true, lane);
    } else if (child.index == KINKED) {
        retry_after_kink(event, tracks, memory, forward, lane, crossing.layer);
    } else if (!crossing.on_edge) {
        search->history.holes++;
        search->history.holes_in_row++;
        cross_layer(filter, lane, material_of(self, crossing.layer, 1), crossing.facing);
    }
    return true;
}

/* One round. Lanes whose search has ended are no longer busy. Called by the whole block. */
SG_METHOD_INLINE void search_outwards(const Event *event, const Tracks *tracks, SearchMemory memory,
                                      Forward *forward)
{
    branch(event, memory, forward, advance(event, tracks, forward));
    keep_step();
    forward->with_hit = 0;
    FOR_LANES_IN (lane, forward->busy) {
        forward->busy &= ~lane_if(!next_candidate(event, tracks, memory, forward, lane), lane);
    }
    if (any_lane(forward->with_hit)) {
        move_and_update(&forward->filter, forward->with_hit, 0);
    }
}

#endif
