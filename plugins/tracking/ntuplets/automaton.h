/* The graph of an event's connected doublets, and the paths through it, for both devices.
 *
 * Only about a tenth of the doublets have a connection. Those become nodes, in the same order, and
 * the connections become links. A node is shadowed if the fishbone finds it redundant. */
#ifndef PLUGINS_TRACKING_NTUPLETS_AUTOMATON_H
#define PLUGINS_TRACKING_NTUPLETS_AUTOMATON_H

#include "plugins/tracking/ntuplets/ntuplets.h"

typedef struct __attribute__((aligned(8))) {
    uint32_t inner, outer; /* hits */
} Node;

typedef struct __attribute__((aligned(8))) {
    uint32_t node, next;
} Link;

typedef struct {
    const Ntuplets *self;
    uint32_t first_hit;       /* of the event, in the view */
    const SpacePoint *points; /* by hit */
    const uint16_t *layers;
    uint32_t *first_on_hit; /* of the nodes that end there; SG_NONE ends all lists */
    /* By node. These are apart, since each pass over the graph needs only some of them. */
    Node *nodes;
    uint32_t *next_on_hit;
    uint32_t *first_link;  /* to the nodes that continue it, in their order */
    uint32_t *longest;     /* the most hits of an ntuplet through it */
    uint16_t *is_shadowed; /* 0 or 1, by the latest fishbone */
    Link *links;
} Graph;

/* The fishbone: whether `rival`, which ends on the same hit as `node`, is a shorter doublet from
 * another module in the same direction. The late one counts only rivals that are on an ntuplet. */
SG_INLINE bool rival_shadows(const Graph *graph, uint32_t node, uint32_t rival, bool is_late)
{
    const uint32_t *modules = graph->self->hits.module + graph->first_hit;
    const Node own = graph->nodes[node];
    const uint32_t other = graph->nodes[rival].inner;
    return is_shadowed(graph->points[own.outer], graph->points[own.inner], graph->points[other],
                       graph->self->fishbone_cosine2, own.inner < other) &&
           modules[other] != modules[own.inner] && (!is_late || graph->longest[rival] > 0);
}

/* Goes depth first through the paths from a starting node that cannot be extended. */
typedef struct {
    uint32_t start;
    int32_t rule;
    uint32_t depth;                    /* links taken; the path has two more hits */
    uint32_t links[MAX_PATH_HITS - 2]; /* at each depth */
    bool is_too_long;
} Walk;

/* False if no ntuplet begins here. */
SG_INLINE bool walk_begin(Walk *walk, const Graph *graph, uint32_t node)
{
    const Ntuplets *self = graph->self;
    const Node *start = &graph->nodes[node];
    walk->is_too_long = false;
    if (graph->first_link[node] == SG_NONE) {
        return false;
    }
    walk->start = node;
    walk->depth = 0;
    walk->rule = self->start_rules[graph->layers[start->inner] * self->n_layers +
                                   graph->layers[start->outer]];
    return walk->rule != STARTS_NOTHING;
}

SG_INLINE uint32_t walk_hits(const Walk *walk)
{
    return walk->depth + 2;
}

/* Node `index` of the path, from 0 to its depth. */
SG_INLINE uint32_t walk_node(const Walk *walk, const Graph *graph, uint32_t index)
{
    return index == 0 ? walk->start : graph->links[walk->links[index - 1]].node;
}

SG_INLINE bool walk_is_ntuplet(const Walk *walk, const Graph *graph)
{
    const Ntuplets *self = graph->self;
    if (walk_hits(walk) == 3 && walk->rule >= 0 &&
        !points_at_gap(&self->hole_layers[walk->rule], self->ladders,
                       graph->points[graph->nodes[walk_node(walk, graph, 0)].inner],
                       graph->points[graph->nodes[walk_node(walk, graph, 1)].outer])) {
        return false;
    }
    return walk_hits(walk) >= (uint32_t)self->hits_min;
}

/* Moves to the next ntuplet; false after the last. */
SG_INLINE bool walk_next(Walk *walk, const Graph *graph)
{
    do {
        uint32_t link = walk->depth == 0 ? graph->first_link[walk->start] : SG_NONE;
        while (link == SG_NONE && walk->depth > 0) {
            link = graph->links[walk->links[--walk->depth]].next;
        }
        if (link == SG_NONE) {
            return false;
        }
        for (; link != SG_NONE; link = graph->first_link[graph->links[link].node]) {
            if (walk_hits(walk) == MAX_PATH_HITS) {
                walk->is_too_long = true;
                return false;
            }
            walk->links[walk->depth++] = link;
        }
    } while (!walk_is_ntuplet(walk, graph));
    return true;
}

/* Whether an ntuplet of `n_hits` through this node is a duplicate: a longer one shares the node, or
 * the late fishbone shadowed it. */
SG_INLINE bool makes_duplicate(const Graph *graph, uint32_t node, uint32_t n_hits)
{
    return (graph->longest[node] > n_hits) | (graph->is_shadowed[node] != 0);
}

#endif
