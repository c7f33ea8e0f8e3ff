/* Order, growth, the memory limit and failing events. */
#include "tests/core/numbers.h"
#include "tests/support/events.h"

static const char expand[] = "modules = { wide = { plugin = \"toy_expand\"; refuse = 13; }; };"
                             "keep = [\"wide\"];";

static void assert_expanded(const TestEvents *result, uint32_t event, uint32_t count)
{
    NumbersIn numbers;
    test_events_view(result, "wide", event, &Numbers_schema, &numbers);
    g_assert_cmpuint(test_events_id(result, event), ==, event);
    g_assert_cmpuint(numbers.rows.count, ==, count);
    for (uint32_t row = 0; row < count; row++) {
        g_assert_true(numbers.value[row] == row);
    }
}

/* Sizes that jump about make buffers grow, and batches finish out of order. */
static void test_order_and_growth(SgDevice device)
{
    enum { N_EVENTS = 200 };
    uint32_t sizes[N_EVENTS];
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t event = 0; event < N_EVENTS; event++) {
        sizes[event] = 16u << g_rand_int_range(random, 0, event % 50 == 49 ? 14 : 6);
        g_string_append_printf(text, "%s%u", event ? "|" : "", sizes[event]);
    }
    g_autoptr(TestEvents) input = events_of(text->str);
    for (int round = 0; round < 6; round++) {
        SgOptions options = SG_OPTIONS_INIT;
        options.device = device;
        options.threads = (uint32_t)g_rand_int_range(random, 1, 9);
        options.batch = (uint32_t)g_rand_int_range(random, 1, 40);
        options.memory = round % 2 ? 2 << 20 : 0;
        g_autoptr(TestEvents) result = test_run_with(expand, input, &options, NULL);
        g_assert_cmpuint(test_events_count(result), ==, N_EVENTS);
        for (uint32_t event = 0; event < N_EVENTS; event++) {
            assert_expanded(result, event, sizes[event]);
        }
    }
}

/* Event 2 fails: with "stop" the events before it arrive, and with "skip" all the others. */
static void check_failure(const char *events, SgOptions options, const char *message,
                          SgEventStatus status)
{
    g_autoptr(TestEvents) input = events_of(events);
    for (options.batch = 1; options.batch < 8; options.batch += 3) {
        SgError error;
        options.skip_failed_events = false;
        g_autoptr(TestEvents) stopped = test_run_with(expand, input, &options, &error);
        test_assert_mentions(error.message, message);
        assert_numbers(stopped, "wide", "0|0 1");

        options.skip_failed_events = true;
        g_autoptr(TestEvents) skipped = test_run_with(expand, input, &options, NULL);
        assert_numbers(skipped, "wide", "0|0 1||0 1 2|0");
        g_assert_cmpint(test_events_status(skipped, 2), ==, status);
        g_assert_cmpint(test_events_status(skipped, 3), ==, SG_EVENT_OK);
    }
}

static void test_refused_event(SgDevice device)
{
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    options.threads = 3;
    check_failure("1|2|13|3|1", options,
                  "event 2: module 'wide' (plugin toy_expand): a number is refused",
                  SG_EVENT_FAILED);
}

static void test_event_beyond_memory(SgDevice device)
{
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    options.threads = 3;
    options.memory = 1 << 20;
    check_failure("1|2|1048576|3|1", options,
                  "event 2: module 'wide' (plugin toy_expand): it needs at least 4.0*MiB of * "
                  "memory, with --memory at 1.0*MiB",
                  SG_EVENT_TOO_LARGE);
}

/* Either product would fit, so the size to report is their sum. */
static void test_need_counts_all_products(SgDevice device)
{
    g_autoptr(TestEvents) input = events_of("200000");
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    options.memory = 1 << 20;
    SgError error;
    g_autoptr(TestEvents) result =
        test_run_with("modules = { wide = { plugin = \"toy_expand\"; start = 1; step = 0; };"
                      "  all = { plugin = \"toy_pick\"; numbers = \"wide\"; least = 0; }; };"
                      "keep = [\"all\"];",
                      input, &options, &error);
    g_assert_cmpuint(test_events_count(result), ==, 0);
    test_assert_mentions(error.message, "it needs at least *MiB of * memory");
}

static void test_rows_beyond_32_bits(SgDevice device)
{
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    check_failure("1|2|3000000000 3000000000|3|1", options, "event 2: *more than 2147483647 rows",
                  SG_EVENT_TOO_LARGE);
}

/* Each event takes nine tenths of the limit, so no two fit together. */
static void test_events_that_fit_only_alone(SgDevice device)
{
    g_autoptr(TestEvents) input = events_of("235000|235000|5|235000|235000|235000");
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    options.threads = 4;
    options.batch = 3;
    options.memory = 1 << 20;
    g_autoptr(TestEvents) result = test_run_with(expand, input, &options, NULL);
    for (uint32_t event = 0; event < 6; event++) {
        assert_expanded(result, event, event == 2 ? 5 : 235000);
    }
}

/* 128 of these events do not fit in the limit, so the batches must stay smaller. */
static void test_batches_are_sized_to_memory(SgDevice device)
{
    g_autoptr(GString) text = g_string_new("20000");
    for (int event = 1; event < 400; event++) {
        g_string_append(text, "|20000");
    }
    g_autoptr(TestEvents) input = events_of(text->str);
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    options.threads = 1;
    options.memory = 8 << 20;
    SgError error;
    SgChain *chain = sg_chain_parse(expand, "test.cfg", &error);
    sg_chain_add_plugin(chain, &test_events_source, input);
    g_assert_cmpint(sg_chain_set(chain, "input.plugin=test_events", &error), ==, SG_OK);
    SgJob *job = sg_job_open(chain, &options, &error);
    for (const SgBatch *batch; sg_job_next(job, &batch, &error) == SG_OK;) {
        sg_job_release(job, batch);
    }
    g_assert_cmpint(error.status, ==, SG_END);
    g_assert_cmpuint(sg_job_report(job)->events, ==, 400);
    /* The first batch runs again once, when its output's size is known. */
    g_assert_cmpuint(sg_job_report(job)->repeats, ==, 1);
    sg_job_close(job);
    sg_chain_close(chain);
}

/* The largest batch of 8,000 events, of which one in `every` passes the gate before `wide`. */
static uint32_t largest_batch(const SgOptions *options, uint32_t every)
{
    enum { N_EVENTS = 8000 };
    g_autoptr(GString) text = g_string_new("1 2");
    for (uint32_t event = 1; event < N_EVENTS; event++) {
        g_string_append(text, event % every == 0 ? "|1 2" : "|1");
    }
    g_autoptr(TestEvents) input = events_of(text->str);
    g_autofree char *chain =
        g_strconcat(expand, "paths = { two = { require = [\"numbers >= 2\"]; }; };", NULL);
    SgError error;
    SgJob *job = test_open_job(chain, input, options, &error);
    g_assert_nonnull(job);
    g_autoptr(TestEvents) result = test_events_for_job(sg_job_report(job));
    uint64_t largest = 0, n_read = 0;
    for (const SgBatch *batch; n_read < N_EVENTS;) {
        g_assert_cmpint(sg_job_next(job, &batch, &error), ==, SG_OK);
        largest = MAX(largest, sg_job_report(job)->events - n_read);
        n_read = sg_job_report(job)->events;
        test_events_add_batch(result, batch);
        sg_job_release(job, batch);
    }
    sg_job_close(job);
    g_assert_cmpuint(test_events_count(result), ==, (n_read + every - 1) / every);
    for (uint32_t k = 0; k < test_events_count(result); k++) {
        g_assert_cmpuint(test_events_id(result, k), ==,
                         (uint64_t)k * every % MIN(options->max_events, N_EVENTS));
        g_assert_cmpuint(test_events_rows(result, "wide", k), ==, 3);
    }
    return (uint32_t)largest;
}

static void test_batches_grow_behind_a_gate(SgDevice device)
{
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    options.streams = 1;
    g_assert_cmpuint(largest_batch(&options, 2), ==, 512);
    g_assert_cmpuint(largest_batch(&options, 3), ==, 1024);
    g_assert_cmpuint(largest_batch(&options, 100), ==, 4096);
    options.memory = 256 << 10;
    g_assert_cmpuint(largest_batch(&options, 100), <, 4096);
    options.memory = 0;
    options.batch = 300;
    g_assert_cmpuint(largest_batch(&options, 100), ==, 300);
    options.batch = 0;
    options.mode = SG_MODE_CYCLE;
    options.max_events = 1000;
    g_assert_cmpuint(largest_batch(&options, 100), ==, 4096);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/scheduler/order-and-growth", test_order_and_growth);
    test_add_on_both_devices("/scheduler/refused-event", test_refused_event);
    test_add_on_both_devices("/scheduler/event-beyond-memory", test_event_beyond_memory);
    test_add_on_both_devices("/scheduler/need-counts-all", test_need_counts_all_products);
    test_add_on_both_devices("/scheduler/rows-beyond-32-bits", test_rows_beyond_32_bits);
    test_add_on_both_devices("/scheduler/fit-only-alone", test_events_that_fit_only_alone);
    test_add_on_gpu("/scheduler/sized-to-memory", test_batches_are_sized_to_memory);
    test_add_on_gpu("/scheduler/grow-behind-a-gate", test_batches_grow_behind_a_gate);
    return g_test_run();
}
