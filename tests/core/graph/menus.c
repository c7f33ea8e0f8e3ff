/* Random menus on random graphs give the decisions, streams and counts of a plain evaluation. */
#include "toy_graph.h"

#include "tests/support/events.h"

enum { MAX_PATHS = 5, MAX_REQUIREMENTS = 3, MAX_STREAMS = 3 };

typedef struct {
    int node;
    char comparison; /* the first of its two characters */
    uint32_t rows;
} Requirement;

typedef struct {
    uint32_t prescale, offset, n_requirements;
    Requirement requirements[MAX_REQUIREMENTS];
    uint64_t tried, accepted;
} ToyPath;

typedef struct {
    uint32_t paths, kept; /* a bit for each path, and for each node */
    uint32_t next_event;  /* after the latest that the job gave it */
} ToyStream;

typedef struct {
    ToyGraph graph;
    uint32_t n_paths, n_streams;
    ToyPath paths[MAX_PATHS];
    ToyStream streams[1 + MAX_STREAMS]; /* the first is the job's own output */
    uint32_t accepted[MAX_EVENTS];      /* a bit for each path */
    uint32_t needed[MAX_EVENTS];        /* a bit for each node */
} ToyMenu;

/* ---- The plain evaluation ---- */

static void need(ToyMenu *menu, int n, uint32_t event)
{
    int parents[MAX_PARENTS];
    for (int k = toy_graph_parents(&menu->graph.nodes[n], parents); k-- > 0;) {
        need(menu, parents[k], event);
    }
    menu->needed[event] |= 1u << n;
}

static bool accepts(ToyMenu *menu, ToyPath *path, uint32_t event)
{
    bool is_alive = event % path->prescale == path->offset;
    path->tried += is_alive;
    for (uint32_t i = 0; is_alive && i < path->n_requirements; i++) {
        const Requirement *test = &path->requirements[i];
        const uint32_t rows = menu->graph.nodes[test->node].values[event]->len;
        need(menu, test->node, event);
        is_alive = rows == test->rows || test->comparison == (rows > test->rows ? '>' : '<');
    }
    path->accepted += is_alive;
    return is_alive;
}

static bool takes(const ToyMenu *menu, uint32_t stream, uint32_t event)
{
    return (stream == 0 && menu->n_streams > 0) ||
           (menu->accepted[event] & menu->streams[stream].paths);
}

static void evaluate(ToyMenu *menu, uint32_t event)
{
    for (uint32_t p = 0; p < menu->n_paths; p++) {
        menu->accepted[event] |= (uint32_t)accepts(menu, &menu->paths[p], event) << p;
    }
    for (uint32_t s = 0; s <= menu->n_streams; s++) {
        for (int n = 0; takes(menu, s, event) && n < menu->graph.n_nodes; n++) {
            if (menu->streams[s].kept >> n & 1) {
                need(menu, n, event);
            }
        }
    }
}

/* ---- Drawing a menu ---- */

static void draw_path(ToyMenu *menu, uint32_t index, GString *text)
{
    ToyPath *path = &menu->paths[index];
    path->prescale = one_in(3) ? 1 + random_below(12) : 1;
    path->offset = random_below(path->prescale);
    path->n_requirements = random_below(MAX_REQUIREMENTS + 1);
    g_string_append_printf(text, "p%u = { prescale = %u; offset = %u; require = [", index,
                           path->prescale, path->offset);
    for (uint32_t i = 0; i < path->n_requirements; i++) {
        Requirement *test = &path->requirements[i];
        const bool is_bare = one_in(3);
        *test =
            (Requirement){(int)random_below((uint32_t)menu->graph.n_nodes),
                          is_bare ? '>' : "<=>"[random_below(3)], is_bare ? 1 : random_below(5)};
        g_string_append_printf(text, "\"%s", menu->graph.nodes[test->node].label);
        if (!is_bare) {
            g_string_append_printf(text, " %c= %u", test->comparison, test->rows);
        }
        g_string_append(text, "\", ");
    }
    g_string_append(text, "]; };\n");
}

static void draw_keep(const ToyMenu *menu, ToyStream *stream, GString *text)
{
    g_string_append(text, "keep = [");
    for (int n = 0; n < menu->graph.n_nodes; n++) {
        if (one_in(4)) {
            stream->kept |= 1u << n;
            g_string_append_printf(text, "\"%s\", ", menu->graph.nodes[n].label);
        }
    }
    g_string_append(text, "];");
}

static void draw_streams(ToyMenu *menu, GString *text)
{
    g_string_append(text, "streams = {\n");
    for (uint32_t s = 1; s <= menu->n_streams; s++) {
        ToyStream *stream = &menu->streams[s];
        stream->paths = 1 + random_below((1u << menu->n_paths) - 1);
        g_string_append_printf(text, "s%u = { paths = [", s);
        for (uint32_t p = 0; p < menu->n_paths; p++) {
            if (stream->paths >> p & 1) {
                g_string_append_printf(text, "\"p%u\", ", p);
            }
        }
        draw_keep(menu, stream, g_string_append(text, "]; "));
        g_string_append(text, " };\n");
    }
    g_string_append(text, "};\n");
}

/* Returns the chain, to be freed. */
static char *draw_menu(ToyMenu *menu, SgDevice device)
{
    *menu = (ToyMenu){random_graph(device), 1 + random_below(MAX_PATHS),
                      random_below(MAX_STREAMS + 1), .streams[0].paths = UINT32_MAX};
    for (int n = 0; n < menu->graph.n_nodes; n++) {
        menu->graph.nodes[n].refuse = NONE;
    }
    GString *text =
        g_string_append(toy_graph_modules(&menu->graph, NONE, NULL, NULL), "paths = {\n");
    for (uint32_t p = 0; p < menu->n_paths; p++) {
        draw_path(menu, p, text);
    }
    g_string_append(text, "};\n");
    if (menu->n_streams > 0) {
        draw_streams(menu, text);
    } else {
        draw_keep(menu, &menu->streams[0], text);
    }
    for (uint32_t event = 0; event < menu->graph.n_events; event++) {
        evaluate(menu, event);
    }
    return g_string_free(text, FALSE);
}

/* ---- Comparing ---- */

static int find_node(const ToyMenu *menu, const char *label)
{
    int n = 0;
    while (!g_str_equal(menu->graph.nodes[n].label, label)) {
        g_assert_cmpint(++n, <, menu->graph.n_nodes);
    }
    return n;
}

static void check_event(const ToyMenu *menu, uint32_t stream, const SgBatch *batch, uint32_t index)
{
    const uint64_t event = batch->ids[index];
    uint32_t kept = 0, n_tables_of_paths = 0;
    for (uint32_t i = 0; i < batch->n_products; i++) {
        const SgProduct *product = batch->products[i];
        const uint32_t first = product->offsets[index], rows = product->offsets[index + 1] - first;
        if (g_str_equal(product->label, "paths")) {
            g_assert_cmpuint(rows, ==, 1);
            for (uint32_t p = 0; p < menu->n_paths; p++) {
                g_assert_cmpuint(((const uint8_t *)product->columns[p])[first], ==,
                                 menu->accepted[event] >> p & 1);
            }
            n_tables_of_paths++;
            continue;
        }
        const int n = find_node(menu, product->label);
        const GArray *values = menu->graph.nodes[n].values[event];
        g_assert_cmpmem((const uint32_t *)product->columns[0] + first, rows * sizeof(uint32_t),
                        values->data, values->len * sizeof(uint32_t));
        kept |= 1u << n;
    }
    g_assert_cmphex(kept, ==, menu->streams[stream].kept);
    g_assert_cmpuint(n_tables_of_paths, ==, stream == 0);
}

static void assert_none_missed(ToyMenu *menu, uint32_t stream, uint64_t end)
{
    for (uint32_t *event = &menu->streams[stream].next_event; *event < end; ++*event) {
        g_assert_false(takes(menu, stream, *event));
    }
}

static void check_batch(ToyMenu *menu, const SgBatch *whole)
{
    g_assert_cmpuint(whole->n_streams, ==, menu->n_streams);
    for (uint32_t s = 0; s <= menu->n_streams; s++) {
        const SgBatch *batch = s ? whole->streams[s - 1] : whole;
        for (uint32_t i = 0; i < batch->n_events; i++) {
            assert_none_missed(menu, s, batch->ids[i]);
            g_assert_cmpuint(batch->ids[i], ==, menu->streams[s].next_event);
            g_assert_true(takes(menu, s, menu->streams[s].next_event++));
            check_event(menu, s, batch, i);
        }
    }
}

/* Returns whether no module ran on an event that did not need it. */
static bool check_counts(const ToyMenu *menu, const SgReport *report)
{
    for (uint32_t p = 0; p < menu->n_paths; p++) {
        g_assert_cmpuint(report->paths[p]->tried, ==, menu->paths[p].tried);
        g_assert_cmpuint(report->paths[p]->accepted, ==, menu->paths[p].accepted);
    }
    bool is_least = true;
    for (uint32_t m = 0; m < report->n_modules; m++) {
        const int n = find_node(menu, report->modules[m]->label);
        uint64_t needed = 0;
        for (uint32_t event = 0; event < menu->graph.n_events; event++) {
            needed += menu->needed[event] >> n & 1;
        }
        g_assert_cmpuint(report->modules[m]->events, >=, needed);
        is_least &= report->modules[m]->events == needed;
    }
    return is_least;
}

static bool check_menu(SgDevice device)
{
    ToyMenu menu;
    g_autofree char *text = draw_menu(&menu, device);
    g_autoptr(TestEvents) input = toy_graph_input(&menu.graph);
    const SgOptions options =
        random_options(one_in(4) ? SG_DEVICE_CPU : device, one_in(2) ? 2 : menu.graph.n_events);
    g_autofree char *way = describe_options(&options);
    if (g_test_verbose()) {
        g_test_message("%s\n%s", way, text);
    }
    SgError error = {0};
    SgJob *job = test_open_job(text, input, &options, &error);
    g_assert_cmpstr(job ? "" : error.message, ==, "");
    for (const SgBatch *batch; sg_job_next(job, &batch, &error) == SG_OK;) {
        check_batch(&menu, batch);
        sg_job_release(job, batch);
    }
    g_assert_cmpint(error.status, ==, SG_END);
    for (uint32_t s = 0; s <= menu.n_streams; s++) {
        assert_none_missed(&menu, s, menu.graph.n_events);
    }
    const bool is_least = check_counts(&menu, sg_job_report(job));
    sg_job_close(job);
    toy_graph_clear(&menu.graph);
    return is_least;
}

static void test_evaluation(SgDevice device)
{
    const uint32_t n_rounds = count_rounds(120);
    uint32_t n_least = 0;
    for (uint32_t round = 0; round < n_rounds; round++) {
        n_least += check_menu(device);
    }
    /* Where paths test two products in opposite orders, one module must run on more events. */
    g_test_message("%u of %u menus ran no module in vain", n_least, n_rounds);
    g_assert_cmpuint(n_least, >, n_rounds * 3 / 4);
}

static void test_refusals(void)
{
    static const char *const faults[][2] = {
        {"paths = { a = { require = [\"pikc\"]; }; };",
         "no module makes 'pikc'*did you mean 'pick'"},
        {"paths = { a = { require = [\"pick > 2\"]; }; };",
         "path 'a' requires \"pick > 2\"; write"},
        {"paths = { a = { require = [\"pick >= -1\"]; }; };", "path 'a' requires"},
        {"paths = { a = { require = [\"pick >= 1.5\"]; }; };", "path 'a' requires"},
        {"paths = { a = { require = [\"\"]; }; };", "path 'a' requires"},
        {"paths = { a = { require = \"pick\"; }; };", "a list"},
        {"paths = { a = { requires = [\"pick\"]; }; };", "did you mean 'require'"},
        {"paths = { a = { prescale = 0; }; };", "the prescale of path 'a' must be from 1"},
        {"paths = { a = { prescale = 2.5; }; };", "a whole number"},
        {"paths = { a = { prescale = 2; offset = 2; }; };", "path 'a' would never be tried"},
        {"paths = { a = { }; }; filter = \"pick\";", "a filter or paths, not both"},
        {"paths = { soft = { }; }; streams = { s = { paths = [\"sfot\"]; keep = []; }; };",
         "no path 'sfot'; did you mean 'soft'"},
        {"streams = { s = { paths = [\"a\"]; keep = []; }; };", "no path 'a'"},
        {"paths = { a = { }; }; streams = { s = { paths = [\"a\"]; }; };", "stream 's' needs keep"},
        {"paths = { a = { }; }; streams = { s = { paths = [\"a\"]; keep = [\"x\"]; }; };",
         "no module makes 'x'"},
        {"paths = { a = { }; }; streams = { s = { paths = [\"a\"]; keep = []; }; }; keep = [];",
         "the chain has streams"},
    };
    g_auto(ToyGraph) graph = random_graph(SG_DEVICE_CPU);
    g_autoptr(TestEvents) input = toy_graph_input(&graph);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        g_autofree char *chain = g_strconcat(
            "modules = { pick = { plugin = \"toy_pick\"; least = 1; }; };\n", faults[i][0], NULL);
        g_autofree char *message = g_strconcat("test.cfg:2: *", faults[i][1], NULL);
        test_assert_refused(chain, input, SG_DEVICE_CPU, SG_INVALID, message);
    }
}

int main(int argc, char **argv)
{
    property_init(argc, argv);
    test_add_on_both_devices("/menus/evaluation", test_evaluation);
    g_test_add_func("/menus/refusals", test_refusals);
    return g_test_run();
}
