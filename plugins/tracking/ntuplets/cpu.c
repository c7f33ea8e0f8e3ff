#include "plugins/tracking/ntuplets/automaton.h"
#include "plugins/tracking/ntuplets/connect.h"

/* Lists the doublets that have a connection, in their order, and returns how many they are. */
static uint32_t list_connected(const Ntuplets *self, SgCall *call, const Connections *connections,
                               uint32_t *list)
{
    const uint32_t n_words = self->doublets.rows.count / SG_LANES + 1;
    uint16_t *is_connected = SG_SCRATCH(call, uint16_t, n_words);
    if (!is_connected) {
        return 0;
    }
    memset(is_connected, 0, n_words * sizeof *is_connected);
    for (uint32_t c = 0; c < connections->count; c++) {
        const uint32_t from = connections->from[c], to = connections->to[c];
        is_connected[from / SG_LANES] |= (uint16_t)(1u << from % SG_LANES);
        is_connected[to / SG_LANES] |= (uint16_t)(1u << to % SG_LANES);
    }
    uint32_t count = 0;
    for (uint32_t word = 0; word < n_words; word++) {
        uint32_t doublets[SG_LANES];
        SG_FOR_LANES (lane) {
            doublets[lane] = word * SG_LANES + (uint32_t)lane;
        }
        count += sg_lanes_compress(list + count, doublets, is_connected[word]);
    }
    return count;
}

/* Makes a node of each of the `connected` doublets, and notes it in `node_of`. */
static void make_nodes(const Graph *graph, const uint32_t *connected, uint32_t n_nodes,
                       uint32_t *node_of)
{
    const SgDoubletsIn doublets = graph->self->doublets;
    uint32_t *first_on_hit = graph->first_on_hit;
    memset(graph->first_link, 0xff, n_nodes * sizeof *graph->first_link);
    memset(graph->longest, 0, n_nodes * sizeof *graph->longest);
    memset(graph->is_shadowed, 0, n_nodes * sizeof *graph->is_shadowed);
    memset(first_on_hit, 0xff, graph->self->hits.rows.count * sizeof *first_on_hit);
    for (uint32_t node = 0; node < n_nodes; node++) {
        const uint32_t doublet = connected[node], outer = doublets.outer[doublet];
        graph->nodes[node] = (Node){doublets.inner[doublet], outer};
        graph->next_on_hit[node] = first_on_hit[outer];
        first_on_hit[outer] = node_of[doublet] = node;
    }
}

/* Each node meets those after it on its hit, one in each round, so that no loop is short. `waiting`
 * has room for all nodes. */
static void run_fishbone(const Graph *graph, uint32_t n_nodes, bool is_late, Link *waiting)
{
    uint32_t count = 0;
    for (uint32_t node = 0; node < n_nodes; node++) {
        graph->is_shadowed[node] = false;
        waiting[count] = (Link){node, graph->next_on_hit[node]};
        count += graph->next_on_hit[node] != SG_NONE;
    }
    while (count > 0) {
        const uint32_t end = count;
        count = 0;
        for (uint32_t k = 0; k < end; k++) {
            const uint32_t own = waiting[k].node, rival = waiting[k].next;
            graph->is_shadowed[own] |= rival_shadows(graph, own, rival, is_late);
            graph->is_shadowed[rival] |= rival_shadows(graph, rival, own, is_late);
            waiting[count] = (Link){own, graph->next_on_hit[rival]};
            count += graph->next_on_hit[rival] != SG_NONE;
        }
    }
}

/* Links the nodes that are not shadowed. Going backwards leaves each node's links in order. */
static void make_links(const Graph *graph, const Connections *connections, const uint32_t *node_of)
{
    for (uint32_t c = connections->count; c-- > 0;) {
        const uint32_t from = node_of[connections->from[c]];
        const uint32_t to = node_of[connections->to[c]];
        const uint32_t is_kept = (graph->is_shadowed[from] | graph->is_shadowed[to]) - 1u;
        graph->links[c] = (Link){to, graph->first_link[from]};
        graph->first_link[from] =
            (c & is_kept) | (graph->first_link[from] & ~is_kept); /* spares a branch */
    }
}

/* Appends the ntuplets that begin at a node. For now their lists have the nodes of their doublets,
 * from the second item on. On false, return call->status. */
SG_INLINE bool add_ntuplets(SgCall *call, const Graph *graph, uint32_t start, SgNtuplets *out)
{
    Walk walk;
    for (bool begins = walk_begin(&walk, graph, start); begins && walk_next(&walk, graph);) {
        const uint32_t row = out->rows.count, item = out->items.count, n_hits = walk_hits(&walk);
        if (!sg_resize(call, &out->rows, (uint64_t)row + 1) ||
            !sg_resize(call, &out->items, (uint64_t)item + n_hits)) {
            return false;
        }
        out->n_hits[row] = n_hits;
        for (uint32_t index = 0; index <= walk.depth; index++) {
            const uint32_t node = out->hits[item + 1 + index] = walk_node(&walk, graph, index);
            graph->longest[node] = sg_maxu(graph->longest[node], n_hits);
        }
    }
    return !walk.is_too_long || !sg_fail(call, PATH_TOO_LONG);
}

/* `starts` has room for all nodes. On false, return call->status. */
static bool find_ntuplets(SgCall *call, const Graph *graph, uint32_t n_nodes, uint32_t *starts,
                          SgNtuplets *out)
{
    uint32_t n_starts = 0;
    for (uint32_t node = 0; node < n_nodes; node++) {
        starts[n_starts] = node;
        n_starts += graph->first_link[node] != SG_NONE;
    }
    bool is_well = sg_reserve(call, &out->rows, 2 * (uint64_t)n_starts) &&
                   sg_reserve(call, &out->items, 6 * (uint64_t)n_starts);
    for (uint32_t k = 0; is_well && k < n_starts; k++) {
        is_well = add_ntuplets(call, graph, starts[k], out);
    }
    return is_well;
}

/* Turns the lists' nodes into hits, and marks the duplicates. */
static void finish_ntuplets(const Graph *graph, const SgNtuplets out)
{
    uint32_t *hits = out.hits;
    for (uint32_t row = 0; row < out.rows.count; hits += out.n_hits[row++]) {
        bool is_duplicate = false;
        hits[0] = graph->nodes[hits[1]].inner;
        for (uint32_t k = 1; k < out.n_hits[row]; k++) {
            is_duplicate |= makes_duplicate(graph, hits[k], out.n_hits[row]);
            hits[k] = graph->nodes[hits[k]].outer;
        }
        out.duplicate[row] = is_duplicate;
    }
}

SG_VECTOR_METHOD(ntuplets_cpu)
{
    Ntuplets *self = module;
    Event event;
    Connections connections;
    if (describe_event(self, call, &event) || find_connections(self, call, event, &connections)) {
        return call->status;
    }
    uint32_t *list =
        SG_SCRATCH(call, uint32_t, sg_minu(2 * connections.count, self->doublets.rows.count));
    const uint32_t n_nodes = list ? list_connected(self, call, &connections, list) : 0;
    Link *waiting = SG_SCRATCH(call, Link, n_nodes);
    const Graph graph = {
        .self = self,
        .points = event.points,
        .layers = event.layers,
        .first_on_hit = SG_SCRATCH(call, uint32_t, self->hits.rows.count),
        .nodes = SG_SCRATCH(call, Node, n_nodes),
        .next_on_hit = SG_SCRATCH(call, uint32_t, n_nodes),
        .first_link = SG_SCRATCH(call, uint32_t, n_nodes),
        .longest = SG_SCRATCH(call, uint32_t, n_nodes),
        .is_shadowed = SG_SCRATCH(call, uint16_t, n_nodes),
        .links = SG_SCRATCH(call, Link, connections.count),
    };
    if (call->status != SG_OK) {
        return call->status;
    }
    uint32_t *node_of = event.ranges; /* by doublet; the ranges are no longer needed */
    make_nodes(&graph, list, n_nodes, node_of);
    if (self->early_fishbone) {
        run_fishbone(&graph, n_nodes, false, waiting);
    }
    make_links(&graph, &connections, node_of);
    if (!find_ntuplets(call, &graph, n_nodes, list, &self->ntuplets)) {
        return call->status;
    }
    if (self->late_fishbone) {
        run_fishbone(&graph, n_nodes, true, waiting);
    }
    finish_ntuplets(&graph, self->ntuplets);
    return SG_OK;
}
