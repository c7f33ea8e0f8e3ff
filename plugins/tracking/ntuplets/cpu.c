#include "plugins/tracking/ntuplets/automaton.h"
#include "plugins/tracking/ntuplets/connect.h"

/* Returns the number of nodes. */
static uint32_t build_graph(const Ntuplets *self, SgCall *call, const Event *event,
                            const Connections *work, Graph *graph)
{
    const uint32_t n_words = self->doublets.rows.count / 32 + 1, n_hits = self->hits.rows.count;
    uint32_t *is_linked = SG_SCRATCH(call, uint32_t, n_words);
    uint32_t *before = SG_SCRATCH(call, uint32_t, n_words);
    uint32_t *first_on_hit = SG_SCRATCH(call, uint32_t, n_hits);
    Node *nodes = SG_SCRATCH(call, Node, sg_minu(2 * work->count, self->doublets.rows.count));
    Link *links = SG_SCRATCH(call, Link, work->count);
    if (call->status != SG_OK) {
        return 0;
    }
    memset(is_linked, 0, n_words * sizeof *is_linked);
    memset(first_on_hit, 0xff, n_hits * sizeof *first_on_hit);
    for (uint32_t c = 0; c < work->count; c++) {
        is_linked[work->from[c] / 32] |= 1u << work->from[c] % 32;
        is_linked[work->to[c] / 32] |= 1u << work->to[c] % 32;
    }
    uint32_t n_nodes = 0;
    for (uint32_t word = 0; word < n_words; word++) {
        before[word] = n_nodes;
        for (uint32_t bits = is_linked[word]; bits; bits &= bits - 1) {
            const uint32_t doublet = 32 * word + (uint32_t)__builtin_ctz(bits);
            const uint32_t outer = self->doublets.outer[doublet];
            nodes[n_nodes] =
                (Node){self->doublets.inner[doublet], outer, SG_NONE, first_on_hit[outer]};
            first_on_hit[outer] = n_nodes++;
        }
    }
    for (uint32_t c = 0; c < work->count; c++) {
        Node *from = &nodes[node_of(is_linked, before, work->from[c])];
        links[c] = (Link){node_of(is_linked, before, work->to[c]), from->first_link};
        from->first_link = c;
    }
    *graph = (Graph){self, 0, event->points, event->layers, first_on_hit, nodes, links};
    return n_nodes;
}

/* Each node meets those after it on its hit, one in each round, so that no loop is short. `waiting`
 * has room for all nodes. */
static void run_fishbone(const Graph *graph, uint32_t n_nodes, bool is_late, Link *waiting)
{
    Node *nodes = graph->nodes;
    uint32_t count = 0;
    for (uint32_t node = 0; node < n_nodes; node++) {
        nodes[node].is_shadowed = false;
        waiting[count] = (Link){node, nodes[node].next_on_hit};
        count += nodes[node].next_on_hit != SG_NONE;
    }
    while (count > 0) {
        const uint32_t end = count;
        count = 0;
        for (uint32_t k = 0; k < end; k++) {
            Node *own = &nodes[waiting[k].node], *rival = &nodes[waiting[k].next];
            const bool loses = rival_shadows(graph, own, rival, is_late);
            const bool wins = rival_shadows(graph, rival, own, is_late);
            own->is_shadowed |= loses;
            rival->is_shadowed |= wins;
            waiting[count] = (Link){waiting[k].node, rival->next_on_hit};
            count += rival->next_on_hit != SG_NONE;
        }
    }
}

/* Orders the links, and lists the nodes that have any. */
static uint32_t order_links(const Graph *graph, uint32_t n_nodes, uint32_t *linked)
{
    uint32_t count = 0;
    for (uint32_t node = 0; node < n_nodes; node++) {
        linked[count] = node;
        count += graph->nodes[node].first_link != SG_NONE;
    }
    for (uint32_t k = 0; k < count; k++) {
        node_order_links(graph, linked[k]);
    }
    return count;
}

/* Sizes the output, notes each node's longest ntuplet, and keeps of `starts` the nodes at which one
 * may begin. */
static uint32_t count_ntuplets(Ntuplets *self, SgCall *call, const Graph *graph, uint32_t n_nodes,
                               uint32_t *starts)
{
    uint64_t n_rows = 0, n_items = 0;
    uint32_t n_starts = 0;
    for (uint32_t k = 0; k < n_nodes; k++) {
        const uint32_t node = starts[k];
        Walk walk;
        if (!walk_begin(&walk, graph, node)) {
            continue;
        }
        starts[n_starts++] = node;
        while (n_items <= INT32_MAX && walk_next(&walk, graph)) {
            n_rows++;
            n_items += walk_hits(&walk);
            for (uint32_t index = 0; index <= walk.depth; index++) {
                Node *member = walk_node(&walk, graph, index);
                member->longest = sg_maxu(member->longest, walk_hits(&walk));
            }
        }
        if (walk.is_too_long) {
            sg_fail(call, PATH_TOO_LONG);
            return 0;
        }
    }
    const bool has_room = sg_resize(call, &self->ntuplets.items, n_items) &&
                          sg_resize(call, &self->ntuplets.rows, n_rows);
    return has_room ? n_starts : 0;
}

static void store_ntuplets(const SgNtuplets *out, const Graph *graph, const uint32_t *starts,
                           uint32_t n_starts)
{
    for (uint32_t i = 0, row = 0, item = 0; i < n_starts; i++) {
        Walk walk;
        for (bool begins = walk_begin(&walk, graph, starts[i]); begins && walk_next(&walk, graph);
             row++) {
            out->duplicate[row] = walk_store(&walk, graph, out->hits + item);
            out->n_hits[row] = walk_hits(&walk);
            item += walk_hits(&walk);
        }
    }
}

SG_VECTOR_METHOD(ntuplets_cpu)
{
    Ntuplets *self = module;
    Event event;
    Connections work;
    if (describe_event(self, call, &event) || find_connections(self, call, event, &work)) {
        return call->status;
    }
    Graph graph;
    const uint32_t n_nodes = build_graph(self, call, &event, &work, &graph);
    uint32_t *starts = SG_SCRATCH(call, uint32_t, n_nodes);
    Link *waiting = SG_SCRATCH(call, Link, n_nodes);
    if (n_nodes == 0 || call->status != SG_OK) {
        return call->status;
    }
    if (self->early_fishbone) {
        run_fishbone(&graph, n_nodes, false, waiting);
    }
    const uint32_t n_linked = order_links(&graph, n_nodes, starts);
    const uint32_t n_starts = count_ntuplets(self, call, &graph, n_linked, starts);
    if (self->late_fishbone) {
        run_fishbone(&graph, n_nodes, true, waiting);
    }
    store_ntuplets(&self->ntuplets, &graph, starts, n_starts);
    return call->status;
}
