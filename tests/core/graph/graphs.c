/* Random graphs give what a plain evaluation gives, however they are run; faulty ones are refused.
 */
#include "toy_graph.h"

/* Where modules name the GPU themselves, the job may prefer either device. */
static SgOptions options_for(const ToyGraph *graph, SgDevice device)
{
    return random_options(one_in(3) ? SG_DEVICE_CPU : device, graph->n_events);
}

static void test_evaluation(SgDevice device)
{
    uint32_t n_filtered = 0, n_failing = 0;
    for (uint32_t round = 0; round < count_rounds(150); round++) {
        g_auto(ToyGraph) graph = random_graph(device);
        g_autoptr(TestEvents) input = toy_graph_input(&graph);
        g_autofree char *chain = toy_graph_chain(&graph, NONE, NULL, NULL);
        SgOptions options = options_for(&graph, device);
        options.skip_failed_events = one_in(2);
        uint32_t end = 0;
        while (end < graph.n_events &&
               (options.skip_failed_events || !toy_graph_fails(&graph, end))) {
            end++;
        }
        SgError error;
        g_autoptr(TestEvents) found = run_told(chain, input, &options, &error);
        if (end < graph.n_events) {
            g_autofree char *message = g_strdup_printf("event %u: *a number is refused", end);
            test_assert_mentions(error.message, message);
            n_failing++;
        } else {
            g_assert_cmpstr(error.message, ==, "");
        }
        g_autoptr(TestEvents) expected = toy_graph_result(&graph, end);
        test_assert_same_events(found, expected);
        n_filtered += test_events_count(expected) < end;
    }
    g_assert_true(n_filtered > 0 && n_failing > 0);
}

static void test_memory_limits(SgDevice device)
{
    uint32_t n_partly_skipped = 0;
    for (uint32_t round = 0; round < count_rounds(60); round++) {
        g_auto(ToyGraph) graph = random_graph(device);
        graph.filter = NONE;
        g_autoptr(GPtrArray) labels = g_ptr_array_new();
        for (Node *node = graph.nodes; node < graph.nodes + graph.n_nodes; node++) {
            node->refuse = NONE;
            memset(node->fails, 0, sizeof node->fails);
            if (node->is_kept) {
                g_ptr_array_add(labels, node->label);
            }
        }
        g_ptr_array_add(labels, NULL);
        g_autoptr(TestEvents) input = toy_graph_input(&graph);
        g_autoptr(TestEvents) expected = toy_graph_result(&graph, graph.n_events);
        g_autofree char *chain = toy_graph_chain(&graph, NONE, NULL, NULL);
        SgOptions options = options_for(&graph, device);
        options.memory = (uint64_t)exp2(g_test_rand_double_range(12, 19));
        const uint32_t n_skipped =
            check_memory_limit(chain, input, options, expected, (const char *const *)labels->pdata);
        n_partly_skipped += n_skipped > 0 && n_skipped < graph.n_events;
    }
    g_assert_cmpuint(n_partly_skipped, >, 0);
}

/* Each of these spoils node `n` by way of the graph, or of `more` settings for it, and returns
 * what the message must say; or NULL if the graph offers no such fault. */
typedef const char *Fault(ToyGraph *graph, int n, const char **more);

static const char *misspell_key(ToyGraph *graph, int n, const char **more)
{
    *more = "numbres = \"numbers\";";
    graph->nodes[n].numbers = NONE;
    return "no key 'numbres'; did you mean 'numbers'?";
}

static const char *misspell_label(ToyGraph *graph, int n, const char **more)
{
    *more = "numbers = \"numbres\";";
    graph->nodes[n].numbers = NONE;
    return "no module makes 'numbres'*did you mean 'numbers'?";
}

/* An ancestor of the node reads it. */
static const char *close_cycle(ToyGraph *graph, int n, G_GNUC_UNUSED const char **more)
{
    int ancestor = n;
    while (graph->nodes[ancestor].numbers > 0 && !one_in(4)) {
        ancestor = graph->nodes[ancestor].numbers;
    }
    Node *node = &graph->nodes[ancestor];
    *(node->kind == EXPAND && one_in(2) ? &node->offset : &node->numbers) = n;
    return "the modules form a cycle";
}

static const char *read_wrong_type(ToyGraph *graph, int n, G_GNUC_UNUSED const char **more)
{
    const int earlier = (int)random_below((uint32_t)n);
    graph->nodes[n].numbers = earlier;
    return graph->nodes[earlier].kind == PICK ? "type numbers, but * is of the type picks" : NULL;
}

static const char *mix_indices(ToyGraph *graph, int n, G_GNUC_UNUSED const char **more)
{
    Node *node = &graph->nodes[n];
    const int earlier = (int)random_below((uint32_t)n);
    if (node->kind != GATHER || graph->nodes[earlier].kind == PICK || earlier == node->numbers) {
        return NULL;
    }
    node->numbers = earlier;
    return "takes * as its numbers, but its input * points into";
}

static const char *ask_for_absent_method(ToyGraph *graph, int n, G_GNUC_UNUSED const char **more)
{
    graph->nodes[n].device = "gpu";
    return graph->nodes[n].kind == GATHER ? "has no GPU method" : NULL;
}

/* Returns false if the graph drawn offers no such fault. */
static bool check_refusal(Fault *fault, SgDevice device)
{
    g_auto(ToyGraph) graph = random_graph(device);
    const int n = 1 + (int)random_below((uint32_t)graph.n_nodes - 1);
    const char *more = "", *cause = fault(&graph, n, &more);
    if (!cause) {
        return false;
    }
    graph.nodes[n].is_kept = true;
    uint32_t line = 0;
    g_autofree char *chain = toy_graph_chain(&graph, n, more, &line);
    g_autoptr(TestEvents) input = toy_graph_input(&graph);
    const SgOptions options = options_for(&graph, device);
    SgError error;
    g_autoptr(TestEvents) result = run_told(chain, input, &options, &error);
    g_assert_null(result);
    /* Any of a cycle's modules is a right place for it. */
    g_autofree char *message = fault == close_cycle
                                   ? g_strdup_printf("test.cfg:*: %s*m%d ", cause, n)
                                   : g_strdup_printf("test.cfg:%u: *%s", line, cause);
    test_assert_mentions(error.message, message);
    g_assert_cmpint(error.status, ==, SG_INVALID);
    return true;
}

static void test_refusals(SgDevice device)
{
    Fault *const faults[] = {misspell_key,    misspell_label, close_cycle,
                             read_wrong_type, mix_indices,    ask_for_absent_method};
    for (uint32_t round = 0; round < count_rounds(90);) {
        round += check_refusal(faults[round % G_N_ELEMENTS(faults)], device);
    }
}

int main(int argc, char **argv)
{
    property_init(argc, argv);
    test_add_on_both_devices("/graphs/evaluation", test_evaluation);
    test_add_on_both_devices("/graphs/memory-limits", test_memory_limits);
    test_add_on_both_devices("/graphs/refusals", test_refusals);
    return g_test_run();
}
