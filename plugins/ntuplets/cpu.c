#include "automaton.h"
#include "plugins/common/lanes.h"

/* The doublets that begin on a hit, if any also ends there. */
typedef struct {
    uint32_t first_step, count;
    uint32_t first_doublet;
    float alignment2;
} Partners;

typedef struct {
    uint32_t from, to; /* doublets */
} Connection;

typedef struct {
    SpacePoint *points;
    Partners *partners; /* by hit */
    float *dr, *dz;     /* the partners' steps */
    Connection *connections;
    uint32_t n_connections, capacity;
} Work;

static SgStatus list_partners(const Ntuplets *self, SgCall *call, Work *work)
{
    const SgDoubletsIn doublets = self->doublets;
    const uint32_t n_hits = self->hits.rows.count, n_doublets = doublets.rows.count;
    work->points = SG_SCRATCH(call, SpacePoint, n_hits);
    work->partners = SG_SCRATCH(call, Partners, n_hits);
    work->dr = SG_SCRATCH(call, float, n_doublets);
    work->dz = SG_SCRATCH(call, float, n_doublets);
    uint8_t *roles = SG_SCRATCH(call, uint8_t, n_hits);
    uint32_t *ends = SG_SCRATCH(call, uint32_t, n_doublets);
    if (call->status != SG_OK) {
        return call->status;
    }
    enum { IS_OUTER = 1, IS_INNER = 2 };
    SpacePoint *points = work->points;
#pragma omp simd
    for (size_t hit = 0; hit < n_hits; hit++) {
        const float x = self->hits.x[hit], y = self->hits.y[hit];
        points[hit].x = x;
        points[hit].y = y;
        points[hit].z = self->hits.z[hit];
        points[hit].r = radius_of(x, y);
    }
    memset(work->partners, 0, n_hits * sizeof *work->partners);
    memset(roles, 0, n_hits);
#pragma GCC unroll 4
    for (size_t doublet = 0; doublet < n_doublets; doublet++) {
        roles[doublets.outer[doublet]] = IS_OUTER;
    }
    const uint32_t n_runs = sg_find_runs(doublets.inner, n_doublets, ends);
    uint32_t n_steps = 0;
    for (uint32_t run = 0, first = 0; run < n_runs; first = ends[run++]) {
        const uint32_t hit = doublets.inner[first], role = roles[hit];
        if (role == IS_INNER) {
            return sg_fail(call, DOUBLETS_SCATTERED);
        }
        roles[hit] = IS_INNER;
        if (role != IS_OUTER) {
            continue;
        }
        work->partners[hit] = (Partners){n_steps, ends[run] - first, first,
                                         self->layers[layer_of(self, hit)].alignment2};
        const SpacePoint inner = points[hit];
        for (uint32_t doublet = first; doublet < ends[run]; doublet++, n_steps++) {
            work->dr[n_steps] = points[doublets.outer[doublet]].r - inner.r;
            work->dz[n_steps] = points[doublets.outer[doublet]].z - inner.z;
        }
    }
    return SG_OK;
}

/* A doublet, and which of its partners from `first` on align with it. */
typedef struct {
    uint32_t doublet, first, mask;
} Aligned;

static bool grow_connections(SgCall *call, Work *work)
{
    const uint64_t capacity = 2 * (uint64_t)work->capacity;
    Connection *larger = SG_SCRATCH(call, Connection, capacity > INT32_MAX ? SIZE_MAX : capacity);
    if (larger) {
        work->connections = memcpy(larger, work->connections, work->n_connections * sizeof *larger);
        work->capacity = (uint32_t)capacity;
    }
    return larger != NULL;
}

static bool test_circles(const Ntuplets *self, SgCall *call, Work *work, const Aligned *aligned,
                         uint32_t count)
{
    const SgDoubletsIn *doublets = &self->doublets;
    for (const Aligned *entry = aligned; entry < aligned + count; entry++) {
        if (work->n_connections + SG_LANES > work->capacity && !grow_connections(call, work)) {
            return false;
        }
        const uint32_t first = doublets->inner[entry->doublet];
        const SpacePoint middle = work->points[doublets->outer[entry->doublet]];
        const float tip_max = self->layers[layer_of(self, first)].tip_max;
        for (uint32_t mask = entry->mask; mask; mask &= mask - 1) {
            const uint32_t partner = entry->first + (uint32_t)__builtin_ctz(mask);
            work->connections[work->n_connections] = (Connection){entry->doublet, partner};
            work->n_connections +=
                circle_passes(work->points[first], middle, work->points[doublets->outer[partner]],
                              self->curvature2_max, tip_max);
        }
    }
    return true;
}

/* Few pairs align, so those are queued without a branch, and get their circle test in bulk. */
static bool find_connections(const Ntuplets *self, SgCall *call, Work *work)
{
    enum { QUEUE_SIZE = 256 };
    Aligned queue[QUEUE_SIZE];
    uint32_t n_queued = 0;
    const SgDoubletsIn doublets = self->doublets;
    const Work in = *work;
    for (uint32_t doublet = 0; doublet < doublets.rows.count; doublet++) {
        const Partners partners = in.partners[doublets.outer[doublet]];
        const SpacePoint *inner = &in.points[doublets.inner[doublet]];
        const SpacePoint *outer = &in.points[doublets.outer[doublet]];
        for (uint32_t k = 0; k < partners.count; k += SG_LANES) {
            const Step own = {outer->r - inner->r, outer->z - inner->z};
            const float *dr = in.dr + partners.first_step + k,
                        *dz = in.dz + partners.first_step + k;
            int32_t aligns[SG_LANES];
            SG_FOR_LANES (lane) {
                aligns[lane] =
                    SG_VERDICT(steps_align(own, (Step){dr[lane], dz[lane]}, partners.alignment2));
            }
            const uint32_t mask = sg_lanes_mask(aligns) & sg_lanes_within(partners.count - k);
            queue[n_queued] = (Aligned){doublet, partners.first_doublet + k, mask};
            n_queued += mask != 0;
            if (n_queued == QUEUE_SIZE) {
                if (!test_circles(self, call, work, queue, n_queued)) {
                    return false;
                }
                n_queued = 0;
            }
        }
    }
    return test_circles(self, call, work, queue, n_queued);
}

/* Returns the number of nodes. */
static uint32_t build_graph(const Ntuplets *self, SgCall *call, const Work *work, Graph *graph)
{
    const uint32_t n_words = self->doublets.rows.count / 32 + 1, n_hits = self->hits.rows.count;
    uint32_t *is_linked = SG_SCRATCH(call, uint32_t, n_words);
    uint32_t *before = SG_SCRATCH(call, uint32_t, n_words);
    uint32_t *first_on_hit = SG_SCRATCH(call, uint32_t, n_hits);
    Node *nodes =
        SG_SCRATCH(call, Node, sg_minu(2 * work->n_connections, self->doublets.rows.count));
    Link *links = SG_SCRATCH(call, Link, work->n_connections);
    if (call->status != SG_OK) {
        return 0;
    }
    memset(is_linked, 0, n_words * sizeof *is_linked);
    memset(first_on_hit, 0xff, n_hits * sizeof *first_on_hit);
    for (uint32_t c = 0; c < work->n_connections; c++) {
        const Connection connection = work->connections[c];
        is_linked[connection.from / 32] |= 1u << connection.from % 32;
        is_linked[connection.to / 32] |= 1u << connection.to % 32;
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
    for (uint32_t c = 0; c < work->n_connections; c++) {
        Node *from = &nodes[node_of(is_linked, before, work->connections[c].from)];
        links[c] = (Link){node_of(is_linked, before, work->connections[c].to), from->first_link};
        from->first_link = c;
    }
    *graph = (Graph){self, 0, work->points, first_on_hit, nodes, links};
    return n_nodes;
}

static void run_fishbone(const Graph *graph, uint32_t n_nodes, bool is_late)
{
    for (uint32_t node = 0; node < n_nodes; node++) {
        graph->nodes[node].is_shadowed = node_is_shadowed(graph, node, is_late);
    }
}

/* Sizes the output, notes each node's longest ntuplet, and lists the nodes at which one begins. */
static uint32_t count_ntuplets(Ntuplets *self, SgCall *call, const Graph *graph, uint32_t n_nodes,
                               uint32_t *starts)
{
    uint64_t n_rows = 0, n_items = 0;
    uint32_t n_starts = 0;
    for (uint32_t node = 0; node < n_nodes; node++) {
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
    Work work = {.capacity = self->doublets.rows.count / 4 + SG_LANES};
    work.connections = SG_SCRATCH(call, Connection, work.capacity);
    if (list_partners(self, call, &work) || !find_connections(self, call, &work)) {
        return call->status;
    }
    Graph graph;
    const uint32_t n_nodes = build_graph(self, call, &work, &graph);
    uint32_t *starts = SG_SCRATCH(call, uint32_t, n_nodes);
    if (n_nodes == 0 || !starts) {
        return call->status;
    }
    if (self->early_fishbone) {
        run_fishbone(&graph, n_nodes, false);
    }
    for (uint32_t node = 0; node < n_nodes; node++) {
        node_order_links(&graph, node);
    }
    const uint32_t n_starts = count_ntuplets(self, call, &graph, n_nodes, starts);
    if (self->late_fishbone) {
        run_fishbone(&graph, n_nodes, true);
    }
    store_ntuplets(&self->ntuplets, &graph, starts, n_starts);
    return call->status;
}
