#include "toy_graph.h"

#include "tests/toys/toys.h"

/* A node is drawn again if it would make more rows than this in an event. */
enum { MAX_ROWS = 3000 };

static uint32_t value_at(const GArray *values, uint32_t row)
{
    return g_array_index(values, uint32_t, row);
}

static void append(GArray *values, uint32_t value)
{
    g_array_append_val(values, value);
}

/* ---- The plain evaluation ---- */

static void evaluate_expand(const ToyGraph *graph, Node *node, uint32_t event)
{
    const GArray *counts = graph->nodes[node->numbers].values[event];
    uint32_t start = (uint32_t)node->start;
    if (node->offset != NONE) {
        const Node *offset = &graph->nodes[node->offset];
        start += offset->values[event]->len ? value_at(offset->values[event], 0) : 0;
        node->fails[event] |= offset->fails[event];
    }
    for (uint32_t row = 0; row < counts->len && node->values[event]->len <= MAX_ROWS; row++) {
        node->fails[event] |= value_at(counts, row) == (uint32_t)node->refuse;
        for (uint32_t k = 0; k < value_at(counts, row); k++) {
            append(node->values[event], start + k * (uint32_t)node->step);
        }
    }
}

static void evaluate(const ToyGraph *graph, Node *node, uint32_t event)
{
    const GArray *numbers = graph->nodes[node->numbers].values[event];
    node->values[event] = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    node->fails[event] = graph->nodes[node->numbers].fails[event];
    if (node->kind == EXPAND) {
        evaluate_expand(graph, node, event);
    }
    for (uint32_t row = 0; node->kind == PICK && row < numbers->len; row++) {
        if (value_at(numbers, row) >= (uint32_t)node->least) {
            append(node->values[event], row);
        }
    }
    for (int k = 0; k < node->n_picks; k++) {
        const GArray *rows = graph->nodes[node->picks[k]].values[event];
        for (uint32_t i = 0; i < rows->len; i++) {
            append(node->values[event], value_at(numbers, value_at(rows, i)));
        }
    }
}

int toy_graph_parents(const Node *node, int parents[MAX_PARENTS])
{
    int count = node->n_picks;
    memcpy(parents, node->picks, sizeof node->picks);
    if (node->kind != INPUT) {
        parents[count++] = node->numbers;
    }
    if (node->kind != INPUT && node->offset != NONE) {
        parents[count++] = node->offset;
    }
    return count;
}

/* A pick has a tally, and so runs whatever the filter says. */
static bool fails_for_tally(const ToyGraph *graph, const Node *node, uint32_t event)
{
    int parents[MAX_PARENTS];
    bool fails = node->kind == PICK && node->fails[event];
    for (int k = toy_graph_parents(node, parents); k-- > 0;) {
        fails = fails || fails_for_tally(graph, &graph->nodes[parents[k]], event);
    }
    return fails;
}

bool toy_graph_fails(const ToyGraph *graph, uint32_t event)
{
    const bool passes = graph->filter == NONE || graph->nodes[graph->filter].values[event]->len;
    for (int n = 0; n < graph->n_nodes; n++) {
        const Node *node = &graph->nodes[n];
        if ((node->is_kept || node->are_counts_kept || n == graph->filter) && node->fails[event] &&
            (passes || n == graph->filter || fails_for_tally(graph, node, event))) {
            return true;
        }
    }
    return false;
}

static void add_values(TestEvents *events, const Node *node, const uint32_t *values, uint32_t count)
{
    Numbers numbers;
    Picks picks;
    uint32_t *column;
    if (node->kind == PICK) {
        test_events_add(events, node->label, &Picks_schema, count, 0, &picks);
        column = picks.row;
    } else {
        test_events_add(events, node->label, &Numbers_schema, count, 0, &numbers);
        column = numbers.value;
    }
    for (uint32_t row = 0; row < count; row++) {
        column[row] = values[row];
    }
}

static void add_kept(TestEvents *events, const ToyGraph *graph, const Node *node, uint32_t event)
{
    const bool is_skipped = toy_graph_fails(graph, event);
    const GArray *values = node->values[event];
    if (node->is_kept) {
        add_values(events, node, (const uint32_t *)values->data, is_skipped ? 0 : values->len);
    }
    if (node->are_counts_kept) {
        g_autofree char *label = g_strconcat(node->label, ".counts", NULL);
        PickCounts counts;
        test_events_add(events, label, &PickCounts_schema, !is_skipped, 0, &counts);
        if (!is_skipped) {
            counts.seen[0] = graph->nodes[node->numbers].values[event]->len;
            counts.picked[0] = values->len;
        }
    }
}

TestEvents *toy_graph_result(const ToyGraph *graph, uint32_t end)
{
    TestEvents *events = test_events_new();
    for (uint32_t event = 0; event < end; event++) {
        const bool is_skipped = toy_graph_fails(graph, event);
        if (is_skipped || graph->filter == NONE || graph->nodes[graph->filter].values[event]->len) {
            test_events_next_as(events, event, is_skipped ? SG_EVENT_FAILED : SG_EVENT_OK);
            for (int n = 0; n < graph->n_nodes; n++) {
                add_kept(events, graph, &graph->nodes[n], event);
            }
        }
    }
    return events;
}

TestEvents *toy_graph_input(const ToyGraph *graph)
{
    TestEvents *events = test_events_new();
    for (uint32_t event = 0; event < graph->n_events; event++) {
        const GArray *values = graph->nodes[0].values[event];
        test_events_next(events);
        add_values(events, &graph->nodes[0], (const uint32_t *)values->data, values->len);
    }
    return events;
}

/* ---- Drawing a graph ---- */

static void clear_node(Node *node)
{
    for (uint32_t event = 0; event < MAX_EVENTS; event++) {
        g_clear_pointer(&node->values[event], g_array_unref);
    }
}

void toy_graph_clear(ToyGraph *graph)
{
    for (int n = 0; n < graph->n_nodes; n++) {
        clear_node(&graph->nodes[n]);
    }
}

static int random_node(const ToyGraph *graph)
{
    return (int)random_below((uint32_t)graph->n_nodes);
}

static int random_numbers_node(const ToyGraph *graph)
{
    const int n = random_node(graph);
    return graph->nodes[n].kind == PICK ? graph->nodes[n].numbers : n;
}

/* Its list may name a pick more than once. */
static void draw_gather(const ToyGraph *graph, Node *node, int first_pick)
{
    node->kind = GATHER;
    node->numbers = graph->nodes[first_pick].numbers;
    node->picks[node->n_picks++] = first_pick;
    for (int attempt = 0; attempt < 8 && node->n_picks < MAX_PICKS; attempt++) {
        const int n = random_node(graph);
        if (graph->nodes[n].kind == PICK && graph->nodes[n].numbers == node->numbers) {
            node->picks[node->n_picks++] = n;
        }
    }
}

static Node draw_node(const ToyGraph *graph, SgDevice device)
{
    const int source = random_node(graph);
    Node node = {.numbers = source, .offset = NONE, .refuse = NONE};
    if (graph->nodes[source].kind == PICK) {
        draw_gather(graph, &node, source);
    } else if (one_in(2)) {
        node.kind = PICK;
        node.least = (int)random_below(6);
        node.are_counts_kept = one_in(4);
    } else {
        node.kind = EXPAND;
        node.start = (int)random_below(3);
        node.step = (int)random_below(3);
        node.offset = one_in(2) ? random_numbers_node(graph) : NONE;
        node.refuse = one_in(6) ? 3 + (int)random_below(6) : NONE;
    }
    if (one_in(2)) {
        node.device = device == SG_DEVICE_GPU && node.kind != GATHER && one_in(2) ? "gpu" : "cpu";
    }
    node.is_kept = one_in(3);
    g_snprintf(node.label, sizeof node.label, "m%d", graph->n_nodes);
    return node;
}

/* Mostly small events, so that a large one outgrows what the core has learnt. */
static Node draw_input(uint32_t n_events)
{
    Node node = {INPUT, "numbers", .is_kept = one_in(3)};
    for (uint32_t event = 0; event < n_events; event++) {
        node.values[event] = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        for (uint32_t left = random_below(one_in(8) ? 150 : 4); left > 0; left--) {
            append(node.values[event], random_below(6));
        }
    }
    return node;
}

ToyGraph random_graph(SgDevice device)
{
    ToyGraph graph = {.n_nodes = 1, .n_events = 1 + random_below(MAX_EVENTS)};
    graph.nodes[0] = draw_input(graph.n_events);
    for (const int n_nodes = 2 + (int)random_below(MAX_NODES - 1); graph.n_nodes < n_nodes;) {
        Node node = draw_node(&graph, device);
        bool is_small = true;
        for (uint32_t event = 0; event < graph.n_events && is_small; event++) {
            evaluate(&graph, &node, event);
            is_small = node.values[event]->len <= MAX_ROWS;
        }
        if (is_small) {
            graph.nodes[graph.n_nodes++] = node;
        } else {
            clear_node(&node);
        }
    }
    graph.nodes[graph.n_nodes - 1].is_kept = true;
    graph.filter = one_in(3) ? random_node(&graph) : NONE;
    return graph;
}

/* ---- Its text ---- */

static void write_settings(GString *text, const ToyGraph *graph, const Node *node)
{
    if (node->kind == EXPAND) {
        g_string_append_printf(text,
                               "plugin = \"toy_expand\"; start = %d; step = [%d]; refuse = %d; ",
                               node->start, node->step, node->refuse);
    } else if (node->kind == PICK) {
        g_string_append_printf(text, "plugin = \"toy_pick\"; least = %d; ", node->least);
    } else {
        g_string_append(text, "plugin = \"toy_gather\"; picks = [");
        for (int k = 0; k < node->n_picks; k++) {
            g_string_append_printf(text, "\"%s\", ", graph->nodes[node->picks[k]].label);
        }
        g_string_append(text, "]; ");
    }
    if (node->numbers != NONE && (node->numbers > 0 || one_in(2))) {
        g_string_append_printf(text, "numbers = \"%s\"; ", graph->nodes[node->numbers].label);
    }
    if (node->offset != NONE) {
        g_string_append_printf(text, "offset = \"%s\"; ", graph->nodes[node->offset].label);
    }
    if (node->device) {
        g_string_append_printf(text, "device = \"%s\"; ", node->device);
    }
}

static void write_keep(GString *text, const ToyGraph *graph)
{
    g_autofree uint32_t *order = random_order((uint32_t)graph->n_nodes);
    g_string_append(text, "keep = [");
    for (int k = 0; k < graph->n_nodes; k++) {
        const Node *node = &graph->nodes[order[k]];
        if (node->is_kept) {
            g_string_append_printf(text, "\"%s\", ", node->label);
        }
        if (node->are_counts_kept) {
            g_string_append_printf(text, "\"%s.counts\", ", node->label);
        }
    }
    g_string_append_printf(text, "]; filter = \"%s\";",
                           graph->filter == NONE ? "" : graph->nodes[graph->filter].label);
}

GString *toy_graph_modules(const ToyGraph *graph, int edited, const char *more, uint32_t *line)
{
    const uint32_t n_modules = (uint32_t)graph->n_nodes - 1;
    g_autofree uint32_t *order = random_order(n_modules);
    GString *text = g_string_new("modules = {\n");
    for (uint32_t k = 0; k < n_modules; k++) {
        const int n = 1 + (int)order[k];
        g_string_append_printf(text, "%s = { ", graph->nodes[n].label);
        write_settings(text, graph, &graph->nodes[n]);
        g_string_append_printf(text, "%s};\n", n == edited ? more : "");
        if (n == edited) {
            *line = k + 2;
        }
    }
    g_string_append(text, "};\n");
    return text;
}

char *toy_graph_chain(const ToyGraph *graph, int edited, const char *more, uint32_t *line)
{
    GString *text = toy_graph_modules(graph, edited, more, line);
    write_keep(text, graph);
    return g_string_free(text, FALSE);
}
