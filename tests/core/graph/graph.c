/* Ports, wiring, copies and filters, with toy plugins. */
#include "tests/core/numbers.h"

static const char diamond[] =
    "modules = {"
    "  wide = { plugin = \"toy_expand\"; start = 10; };"
    "  high = { plugin = \"toy_pick\"; numbers = \"wide\"; least = 12; };"
    "  all = { like = \"high\"; least = 0; };"
    "  both = { plugin = \"toy_gather\"; numbers = \"wide\"; picks = [\"high\", \"all\"]; };"
    "  last = { plugin = \"toy_expand\"; offset = \"both\"; step = 100; };"
    "};"
    "keep = [\"both\", \"last\", \"high.counts\"];";

static void test_ports(SgDevice device)
{
    g_autoptr(TestEvents) input = events_of("3 1||2");
    g_autoptr(TestEvents) result = test_run(diamond, input, device);
    assert_numbers(result, "both", "12 10 11 12 10||10 11");
    assert_numbers(result, "last", "12 112 212 12||10 110");
    PickCountsIn counts;
    test_events_view(result, "high.counts", 0, &PickCounts_schema, &counts);
    g_assert_cmpuint(counts.seen[0], ==, 4);
    g_assert_cmpuint(counts.picked[0], ==, 1);
}

static void test_each_module_moved(SgDevice device)
{
    g_autoptr(TestEvents) input = events_of("3 1||2|700 900");
    g_autoptr(TestEvents) expected = test_run(diamond, input, SG_DEVICE_CPU);
    g_autofree char *base = test_temporary_path("diamond.cfg");
    g_assert_true(g_file_set_contents(base, diamond, -1, NULL));
    for (const char *const *label = SG_NAMES("wide", "high", "all", "last"); *label; label++) {
        /* The module alone on `device`, and then alone on the CPU. */
        for (int alone_on_cpu = 0; alone_on_cpu < 2; alone_on_cpu++) {
            g_autofree char *chain =
                g_strdup_printf("extends = \"%s\"; modules = { %s = { device = \"%s\"; }; };", base,
                                *label, device == SG_DEVICE_GPU && !alone_on_cpu ? "gpu" : "cpu");
            SgOptions options = SG_OPTIONS_INIT;
            options.device = alone_on_cpu ? device : SG_DEVICE_CPU;
            options.threads = 3;
            g_autoptr(TestEvents) found = test_run_with(chain, input, &options, NULL);
            test_assert_same_events(found, expected);
        }
    }
}

/* `late` fails while the copies and kernels of `second` are in flight, after an earlier wait. */
static void test_failure_between_devices(SgDevice device)
{
    static const char chain[] =
        "modules = { first = { plugin = \"toy_expand\"; start = 2; };"
        "  host = { plugin = \"toy_expand\"; numbers = \"first\"; device = \"cpu\"; };"
        "  second = { plugin = \"toy_expand\"; numbers = \"host\"; };"
        "  late = { plugin = \"toy_expand\"; refuse = 13; device = \"cpu\"; }; };"
        "keep = [\"second\", \"late\"];";
    g_autoptr(TestEvents) input = events_of("1|13|2|13|1");
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    options.threads = options.batch = 2;
    options.skip_failed_events = true;
    g_autoptr(TestEvents) result = test_run_with(chain, input, &options, NULL);
    assert_numbers(result, "second", "0||0 0 0 1||0");
}

static void test_filter(SgDevice device)
{
    g_autoptr(TestEvents) input = events_of("1|5 2||9|3");
    g_autoptr(TestEvents) result =
        test_run("modules = { big = { plugin = \"toy_pick\"; least = 5; };"
                 "            wide = { plugin = \"toy_expand\"; step = 0; }; };"
                 "keep = [\"numbers\", \"wide\"]; filter = \"big\";",
                 input, device);
    assert_numbers(result, "numbers", "5 2|9");
    g_assert_cmpuint(test_events_rows(result, "wide", 0), ==, 7);
    g_assert_cmpuint(test_events_id(result, 0), ==, 1);
    g_assert_cmpuint(test_events_id(result, 1), ==, 3);
}

static void test_unneeded_module_does_not_run(SgDevice device)
{
    g_autoptr(TestEvents) input = events_of("2");
    g_autoptr(TestEvents) result =
        test_run("modules = { wide = { plugin = \"toy_expand\"; };"
                 "            fails = { plugin = \"toy_expand\"; refuse = 2; }; };"
                 "keep = [\"wide\"];",
                 input, device);
    assert_numbers(result, "wide", "0 1");
}

static void test_input_supplies_the_rest(void)
{
    static const char chain[] = "modules = { middle = { plugin = \"toy_expand\"; start = 2; };"
                                "  end = { plugin = \"toy_expand\"; numbers = \"middle\"; }; };"
                                "keep = [\"end\"];";
    g_autoptr(TestEvents) input = test_events_new();
    Numbers numbers;
    test_events_next(input);
    test_events_add(input, "middle", &Numbers_schema, 1, 0, &numbers);
    numbers.value[0] = 3;
    g_autoptr(TestEvents) supplied = test_run(chain, input, SG_DEVICE_CPU);
    assert_numbers(supplied, "end", "0 1 2");

    test_events_add(input, "numbers", &Numbers_schema, 1, 0, &numbers);
    numbers.value[0] = 1;
    g_autoptr(TestEvents) computed = test_run(chain, input, SG_DEVICE_CPU);
    assert_numbers(computed, "end", "0 1");

    SgOptions options = SG_OPTIONS_INIT;
    options.reuse = SG_NAMES("middle");
    g_autoptr(TestEvents) reused = test_run_with(chain, input, &options, NULL);
    assert_numbers(reused, "end", "0 1 2");
}

static void test_stored_index_is_checked(void)
{
    g_autoptr(TestEvents) input = events_of("4 5");
    Picks picks;
    test_events_add(input, "picks", &Picks_schema, 1, 0, &picks);
    picks.row[0] = 2;
    test_assert_refused("modules = { out = { plugin = \"toy_gather\"; }; }; keep = [\"out\"];",
                        input, SG_DEVICE_CPU, SG_FAILED,
                        "event 0: *picks/row points beyond the 2 rows of 'numbers'");
}

#define PLAIN_PICKS_COLUMNS(X, View) X(View, uint32_t, row, .description = "Not marked as an index")
SG_SCHEMA(PlainPicks, PLAIN_PICKS_COLUMNS, .name = "picks", .description = "From another program");

static void test_unmarked_index_is_refused(void)
{
    g_autoptr(TestEvents) input = events_of("4 5");
    PlainPicks picks;
    test_events_add(input, "picks", &PlainPicks_schema, 1, 0, &picks);
    picks.row[0] = 4000000000;
    test_assert_refused("modules = { out = { plugin = \"toy_gather\"; }; }; keep = [\"out\"];",
                        input, SG_DEVICE_CPU, SG_INVALID,
                        "column row as an index into numbers, but in 'picks' it has no refers_to");
}

static void test_no_events(SgDevice device)
{
    g_autoptr(TestEvents) input = events_of("1");
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    options.max_events = 0;
    g_autoptr(TestEvents) result = test_run_with(diamond, input, &options, NULL);
    g_assert_cmpuint(test_events_count(result), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/graph/ports", test_ports);
    test_add_on_both_devices("/graph/each-module-moved", test_each_module_moved);
    test_add_on_both_devices("/graph/failure-between-devices", test_failure_between_devices);
    test_add_on_both_devices("/graph/filter", test_filter);
    test_add_on_both_devices("/graph/unneeded-module", test_unneeded_module_does_not_run);
    test_add_on_both_devices("/graph/no-events", test_no_events);
    g_test_add_func("/graph/input-supplies-the-rest", test_input_supplies_the_rest);
    g_test_add_func("/graph/stored-index-is-checked", test_stored_index_is_checked);
    g_test_add_func("/graph/unmarked-index-is-refused", test_unmarked_index_is_refused);
    return g_test_run();
}
