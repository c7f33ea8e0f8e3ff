/* Modules that choose their columns as the job opens, take whole batches, and start workers. */
#include "tests/core/numbers.h"

static void test_inherited(SgDevice device)
{
    g_autoptr(TestEvents) input = events_of("1 3 2||4 1");
    g_autoptr(TestEvents) result = test_run(
        "modules = { two = { plugin = \"toy_columns\"; least = 2; };"
        "  late = { plugin = \"toy_columns\"; from = \"two\"; column = \"parent\"; least = 1; };"
        "  wide = { plugin = \"toy_expand\"; numbers = \"late\"; };"
        "  picks = { plugin = \"toy_pick\"; numbers = \"wide\"; least = 1; };"
        "  some = { plugin = \"toy_columns\"; from = \"picks\"; column = \"row\"; least = 2; };"
        "  out = { plugin = \"toy_gather\"; numbers = \"wide\"; picks = [\"some\"]; }; };"
        "keep = [\"two\", \"late\", \"wide\", \"out\"];",
        input, device);
    assert_numbers(result, "two", "3 2||4");
    assert_numbers(result, "late", "3 2||");
    assert_numbers(result, "wide", "0 1 2 0 1||");
    assert_numbers(result, "out", "2 1||");
}

static void test_refusals(void)
{
    g_autoptr(TestEvents) input = events_of("1 2");
    test_assert_refused(
        "modules = { a = { plugin = \"toy_columns\";\ncolumn = \"valeu\"; }; }; keep = [\"a\"];",
        input, SG_DEVICE_CPU, SG_INVALID,
        "test.cfg:2: a.column: numbers has no column 'valeu'; did you mean 'value'?");
    /* An inherited index still points into its own target. */
    test_assert_refused(
        "modules = { picks = { plugin = \"toy_pick\"; least = 0; };"
        "  wide = { plugin = \"toy_expand\"; };"
        "  some = { plugin = \"toy_columns\"; from = \"picks\"; column = \"row\"; };"
        "  out = { plugin = \"toy_gather\"; numbers = \"wide\"; picks = \"some\"; };"
        "}; keep = [\"out\"];",
        input, SG_DEVICE_CPU, SG_INVALID, "'some' points into 'numbers'");
}

static void test_failed_start_is_not_skipped(void)
{
    g_autoptr(TestEvents) input = events_of("1|2");
    SgOptions options = SG_OPTIONS_INIT;
    options.skip_failed_events = true;
    SgError error;
    g_autoptr(TestEvents) result = test_run_with(
        "modules = { a = { plugin = \"toy_columns\"; cannot_start = true; }; }; keep = [\"a\"];",
        input, &options, &error);
    g_assert_cmpint(error.status, ==, SG_FAILED);
    g_assert_cmpuint(test_events_count(result), ==, 0);
    test_assert_mentions(error.message, "module 'a' (plugin toy_columns): no memory for a worker");
}

static void test_plan_without_input(void)
{
    SgOptions options = SG_OPTIONS_INIT;
    options.mode = SG_MODE_PLAN;
    SgError error;
    SgChain *chain = sg_chain_parse("modules = { a = { plugin = \"toy_columns\"; };"
                                    "  b = { plugin = \"toy_expand\"; numbers = \"a\"; };"
                                    "  c = { plugin = \"toy_expand\"; }; }; keep = [\"b\", \"c\"];",
                                    "test.cfg", &error);
    SgJob *job = sg_job_open(chain, &options, &error);
    g_assert_nonnull(job);
    g_assert_cmpuint(sg_job_report(job)->n_modules, ==, 3);
    sg_job_close(job);
    sg_chain_close(chain);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/columns/inherited", test_inherited);
    g_test_add_func("/columns/refusals", test_refusals);
    g_test_add_func("/columns/failed-start", test_failed_start_is_not_skipped);
    g_test_add_func("/columns/plan-without-input", test_plan_without_input);
    return g_test_run();
}
