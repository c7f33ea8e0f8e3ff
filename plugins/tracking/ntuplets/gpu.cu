/* Builds the graph of automaton.h from the connections, and walks it with a thread for each node.
 * Lists are filled in any order; the links are then sorted, and nothing else depends on it.
 *
 * These kernels mostly wait for memory, so they ask for their offsets before they wait to learn
 * whether the batch has stopped. */
#include "plugins/lib/warp.cuh"
#include "plugins/tracking/ntuplets/automaton.h"
#include "plugins/tracking/ntuplets/connect.cuh"

typedef struct {
    Connecting connecting;
    uint32_t *nodes_before; /* for each word of is_linked */
    SgRows node_rows;
    /* By node, as in Graph. */
    Node *nodes;
    uint32_t *next_on_hit, *first_link, *longest;
    uint16_t *is_shadowed;
    uint32_t *row_places, *item_places;
    Link *links; /* one for each connection */
} Scratch;

static __device__ Graph graph_of(const Ntuplets *self, const Scratch *scratch)
{
    const uint32_t first_hit = sg_gpu_first(self->hits.rows),
                   first = sg_gpu_first(scratch->node_rows);
    const Graph graph = {self,
                         first_hit,
                         scratch->connecting.points + first_hit,
                         scratch->connecting.layers + first_hit,
                         scratch->connecting.first_on_hit + first_hit,
                         scratch->nodes + first,
                         scratch->next_on_hit + first,
                         scratch->first_link + first,
                         scratch->longest + first,
                         scratch->is_shadowed + first,
                         scratch->links};
    return graph;
}

/* A doublet's node is its rank among the set bits. `before` counts the bits of earlier words. */
static __device__ uint32_t node_of(const uint32_t *is_linked, const uint32_t *before,
                                   uint32_t doublet)
{
    return before[doublet / 32] + __popc(is_linked[doublet / 32] & ((1u << doublet % 32) - 1));
}

static __global__ void count_nodes(SgGpuBatch batch, const __grid_constant__ Ntuplets self,
                                   Scratch scratch)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = first_word(&self, sg_gpu_event());
    SG_GPU_FOR_ROWS (word, count_words(&self)) {
        scratch.nodes_before[first + word] = __popc(scratch.connecting.is_linked[first + word]);
    }
    sg_gpu_set_count(batch, scratch.node_rows,
                     sg_block_scan_array(scratch.nodes_before + first, count_words(&self)));
}

static __global__ void make_nodes(SgGpuBatch batch, const __grid_constant__ Ntuplets self,
                                  Scratch scratch)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    SG_GPU_FOR_CLAIMED (at, batch, scratch.connecting.connection_rows) {
        const Connection connection = scratch.connecting.connections[at];
        const uint32_t word = first_word(&self, connection.event);
        uint32_t *first_on_hit =
            scratch.connecting.first_on_hit + self.hits.rows.offsets[connection.event];
        uint32_t nodes[2], next_on_hit[2];
        for (int k = 0; k < 2; k++) {
            nodes[k] = node_of(scratch.connecting.is_linked + word, scratch.nodes_before + word,
                               connection.doublets[k]);
        }
        for (int k = 0; k < 2; k++) {
            next_on_hit[k] = connection.makes_node[k]
                                 ? atomicExch(&first_on_hit[connection.hits[k + 1]], nodes[k])
                                 : 0;
        }
        const uint32_t first_node = scratch.node_rows.offsets[connection.event];
        for (int k = 0; k < 2; k++) {
            const Node node = {connection.hits[k], connection.hits[k + 1]};
            if (connection.makes_node[k]) {
                scratch.nodes[first_node + nodes[k]] = node;
                scratch.next_on_hit[first_node + nodes[k]] = next_on_hit[k];
            }
        }
        /* Until make_links(), `next` holds the node that the link comes from. */
        const Link link = {nodes[1], first_node + nodes[0]};
        scratch.links[at] = link;
    }
    const Graph graph = graph_of(&self, &scratch);
    SG_GPU_FOR_ROWS (node, sg_gpu_count(scratch.node_rows)) {
        graph.first_link[node] = SG_NONE;
        graph.longest[node] = graph.is_shadowed[node] = 0;
    }
}

static __device__ __forceinline__ void run_fishbone(const Ntuplets *self, const Scratch *scratch,
                                                    bool is_late)
{
    const Graph graph = graph_of(self, scratch);
    SG_GPU_FOR_ROWS (node, sg_gpu_count(scratch->node_rows)) {
        uint32_t rival = graph.first_on_hit[graph.nodes[node].outer];
        while (rival != SG_NONE &&
               (rival == node || !rival_shadows(&graph, node, rival, is_late))) {
            rival = graph.next_on_hit[rival];
        }
        graph.is_shadowed[node] = rival != SG_NONE;
    }
}

/* The fishbone does not need the links, so it shares their launch. */
static __global__ void make_links(SgGpuBatch batch, const __grid_constant__ Ntuplets self,
                                  Scratch scratch)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    SG_GPU_FOR_CLAIMED (at, batch, scratch.connecting.connection_rows) {
        scratch.links[at].next = atomicExch(&scratch.first_link[scratch.links[at].next], at);
    }
    if (self.early_fishbone) {
        run_fishbone(&self, &scratch, false);
    }
}

/* Drops the links from and to shadowed nodes, and sorts the rest by their node. */
static __device__ __forceinline__ void node_order_links(const Graph *graph, uint32_t node)
{
    Link *links = graph->links;
    uint32_t sorted = SG_NONE;
    uint32_t link = graph->is_shadowed[node] ? SG_NONE : graph->first_link[node];
    while (link != SG_NONE) {
        const Link own = links[link];
        if (!graph->is_shadowed[own.node]) {
            uint32_t before = SG_NONE, after = sorted;
            for (; after != SG_NONE && links[after].node < own.node; after = links[after].next) {
                before = after;
            }
            links[link].next = after;
            if (before == SG_NONE) {
                sorted = link;
            } else {
                links[before].next = link;
            }
        }
        link = own.next;
    }
    graph->first_link[node] = sorted;
}

static __global__ void order_links(SgGpuBatch batch, const __grid_constant__ Ntuplets self,
                                   Scratch scratch)
{
    const Graph graph = graph_of(&self, &scratch);
    const uint32_t n_nodes = sg_gpu_count(scratch.node_rows);
    if (sg_gpu_stopped(batch)) {
        return;
    }
    SG_GPU_FOR_ROWS (node, n_nodes) {
        node_order_links(&graph, node);
    }
}

static __global__ void AT_ONCE(THREADS, 16)
    count_ntuplets(SgGpuBatch batch, const __grid_constant__ Ntuplets self, Scratch scratch,
                   uint32_t too_long)
{
    const Graph graph = graph_of(&self, &scratch);
    const uint32_t n_nodes = sg_gpu_count(scratch.node_rows);
    if (sg_gpu_stopped(batch)) {
        return;
    }
    SG_GPU_FOR_ROWS (node, n_nodes) {
        uint32_t n_rows = 0, n_items = 0;
        Walk walk;
        const bool begins = walk_begin(&walk, &graph, node);
        while (begins && n_items <= INT32_MAX && walk_next(&walk, &graph)) {
            n_rows++;
            n_items += walk_hits(&walk);
            for (uint32_t index = 0; index <= walk.depth; index++) {
                atomicMax(&graph.longest[walk_node(&walk, &graph, index)], walk_hits(&walk));
            }
        }
        if (walk.is_too_long) {
            sg_gpu_fail(batch, too_long);
        }
        scratch.row_places[sg_gpu_first(scratch.node_rows) + node] = n_rows;
        scratch.item_places[sg_gpu_first(scratch.node_rows) + node] = n_items;
    }
}

static __global__ void run_late_fishbone(SgGpuBatch batch, const __grid_constant__ Ntuplets self,
                                         Scratch scratch)
{
    if (!sg_gpu_stopped(batch)) {
        run_fishbone(&self, &scratch, true);
    }
}

/* An event has two blocks: one for the rows, and one for the items. */
static __global__ void place_ntuplets(SgGpuBatch batch, SgNtuplets out, Scratch scratch)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    uint32_t *places =
        (blockIdx.x ? scratch.item_places : scratch.row_places) + sg_gpu_first(scratch.node_rows);
    sg_gpu_set_count(batch, blockIdx.x ? out.items : out.rows,
                     sg_block_scan_array(places, sg_gpu_count(scratch.node_rows)));
}

static __global__ void AT_ONCE(THREADS, 16)
    store_ntuplets(SgGpuBatch batch, const __grid_constant__ Ntuplets self, Scratch scratch)
{
    const Graph graph = graph_of(&self, &scratch);
    const uint32_t n_nodes = sg_gpu_count(scratch.node_rows);
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const SgNtuplets *out = &self.ntuplets;
    SG_GPU_FOR_ROWS (node, n_nodes) {
        Walk walk;
        if (!walk_begin(&walk, &graph, node)) {
            continue;
        }
        uint32_t row =
            sg_gpu_first(out->rows) + scratch.row_places[sg_gpu_first(scratch.node_rows) + node];
        uint32_t item = scratch.item_places[sg_gpu_first(scratch.node_rows) + node];
        for (; walk_next(&walk, &graph); row++, item += walk_hits(&walk)) {
            uint32_t *hits = out->hits + sg_gpu_first(out->items) + item;
            bool is_duplicate = false;
            hits[0] = graph.nodes[node].inner;
            for (uint32_t index = 0; index <= walk.depth; index++) {
                const uint32_t member = walk_node(&walk, &graph, index);
                hits[index + 1] = graph.nodes[member].outer;
                is_duplicate |= makes_duplicate(&graph, member, walk_hits(&walk));
            }
            out->duplicate[row] = is_duplicate;
            out->n_hits[row] = walk_hits(&walk);
            out->first_item[row] = item;
        }
    }
}

static Scratch allocate_scratch(const Ntuplets *self, SgCall *call)
{
    const size_t n_hits = self->hits.rows.capacity, n_doublets = self->doublets.rows.capacity;
    const size_t n_words = n_doublets / 32 + call->gpu.n_events + 1;
    Scratch scratch;
    Connecting *connecting = &scratch.connecting;
    connecting->connection_rows = sg_gpu_scratch_rows(call);
    scratch.node_rows = sg_gpu_scratch_rows(call);
    const size_t n_connections = connecting->connection_rows.capacity;
    const size_t n_nodes = scratch.node_rows.capacity;
    connecting->points = SG_SCRATCH(call, SpacePoint, n_hits);
    connecting->layers = SG_SCRATCH(call, uint16_t, n_hits);
    connecting->first_on_hit = SG_SCRATCH(call, uint32_t, n_hits);
    connecting->partner_bins = SG_SCRATCH(call, uint32_t, n_hits);
    connecting->partners = SG_SCRATCH(call, Partners, n_hits);
    connecting->has_partners = SG_SCRATCH(call, uint32_t, n_hits / 32 + 1);
    connecting->ranges = SG_SCRATCH(call, SlopeRange, n_doublets);
    connecting->is_linked = SG_SCRATCH(call, uint32_t, n_words);
    connecting->connections = SG_SCRATCH(call, Connection, n_connections);
    scratch.nodes_before = SG_SCRATCH(call, uint32_t, n_words);
    scratch.nodes = SG_SCRATCH(call, Node, n_nodes);
    scratch.next_on_hit = SG_SCRATCH(call, uint32_t, n_nodes);
    scratch.first_link = SG_SCRATCH(call, uint32_t, n_nodes);
    scratch.longest = SG_SCRATCH(call, uint32_t, n_nodes);
    scratch.is_shadowed = SG_SCRATCH(call, uint16_t, n_nodes);
    scratch.row_places = SG_SCRATCH(call, uint32_t, n_nodes);
    scratch.item_places = SG_SCRATCH(call, uint32_t, n_nodes);
    scratch.links = SG_SCRATCH(call, Link, n_connections);
    return scratch;
}

SG_METHOD(ntuplets_gpu)
{
    const Ntuplets *self = (const Ntuplets *)module;
    const Scratch scratch = allocate_scratch(self, call);
    if (call->status != SG_OK) {
        return call->status;
    }
    const dim3 node_grid = sg_gpu_row_grid(call, scratch.node_rows, THREADS);
    SG_LAUNCH(describe_hits, looping_grid(call, self->hits.rows, THREADS, 4), THREADS, call, *self,
              scratch.connecting);
    SG_LAUNCH(describe_doublets, sg_gpu_row_grid(call, self->doublets.rows, 4 * THREADS), THREADS,
              call, *self, scratch.connecting, sg_gpu_error(call, DOUBLETS_SCATTERED));
    SG_LAUNCH(connect, looping_grid(call, self->doublets.rows, 4 * THREADS, 2), THREADS, call,
              *self, scratch.connecting);
    SG_LAUNCH(count_nodes, sg_gpu_event_grid(call), 1024, call, *self, scratch);
    SG_LAUNCH(make_nodes, sg_gpu_row_grid(call, scratch.connecting.connection_rows, THREADS),
              THREADS, call, *self, scratch);
    SG_LAUNCH(make_links, node_grid, THREADS, call, *self, scratch);
    SG_LAUNCH(order_links, node_grid, THREADS, call, *self, scratch);
    SG_LAUNCH(count_ntuplets, node_grid, THREADS, call, *self, scratch,
              sg_gpu_error(call, PATH_TOO_LONG));
    if (self->late_fishbone) {
        SG_LAUNCH(run_late_fishbone, node_grid, THREADS, call, *self, scratch);
    }
    SG_LAUNCH(place_ntuplets, dim3(2, call->gpu.n_events), 1024, call, self->ntuplets, scratch);
    SG_LAUNCH(store_ntuplets, node_grid, THREADS, call, *self, scratch);
    return sg_gpu_enqueued(call);
}
