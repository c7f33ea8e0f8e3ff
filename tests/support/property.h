/* What the property tests share. All their chance comes from g_test_rand_*(), which starts anew
 * from the run's seed for each test. */
#ifndef TESTS_SUPPORT_PROPERTY_H
#define TESTS_SUPPORT_PROPERTY_H

#include "tests/support/harness.h"

#include <math.h>
#include <string.h>

/* As g_test_init(), but with a fixed seed unless --seed gives another. */
static inline void property_init(int argc, char **argv)
{
    static char **arguments;
    arguments = g_new(char *, argc + 2);
    arguments[0] = argv[0];
    arguments[1] = "--seed=R02S5a617474a0000000000000000000002a";
    memcpy(arguments + 2, argv + 1, (size_t)argc * sizeof *argv);
    argc++;
    g_test_init(&argc, &arguments, NULL);
}

/* With `-m thorough`, the rounds begin as the usual ones do. */
static inline uint32_t count_rounds(uint32_t usual)
{
    return g_test_thorough() ? 20 * usual : usual;
}

static inline uint32_t random_below(uint32_t end)
{
    return (uint32_t)g_test_rand_int_range(0, (int32_t)end);
}

static inline bool one_in(uint32_t count)
{
    return random_below(count) == 0;
}

/* The numbers below `count`, to be freed. */
static inline uint32_t *random_order(uint32_t count)
{
    uint32_t *order = g_new0(uint32_t, count + 1);
    for (uint32_t k = 0; k < count; k++) {
        const uint32_t place = random_below(k + 1);
        order[k] = order[place];
        order[place] = k;
    }
    return order;
}

/* Draws the options that may not change a bit, and leaves the memory unlimited. */
static inline SgOptions random_options(SgDevice device, uint32_t n_events)
{
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    options.batch = random_below(n_events + 2);
    options.threads = 1 + random_below(5);
    options.streams = random_below(4);
    options.vector_bits = 128u << random_below(3);
    options.poison = one_in(2);
    options.poison_byte = (uint8_t)random_below(256);
    return options;
}

static inline char *describe_options(const SgOptions *options)
{
    return g_strdup_printf("device %s, batch %u, threads %u, streams %u, %u bits, poison %d, "
                           "memory %" G_GUINT64_FORMAT,
                           options->device == SG_DEVICE_GPU ? "gpu" : "cpu", options->batch,
                           options->threads, options->streams, options->vector_bits,
                           options->poison ? options->poison_byte : -1, options->memory);
}

/* As test_run_with(). With --verbose it first says what it runs. */
static inline TestEvents *run_told(const char *chain, const TestEvents *input,
                                   const SgOptions *options, SgError *error)
{
    if (g_test_verbose()) {
        g_autofree char *text = describe_options(options);
        g_test_message("%s\n%s", text, chain);
    }
    return test_run_with(chain, input, options, error);
}

/* Runs the chain with these options and their limit on memory. Asserts that an event is skipped
 * just if it does not fit alone, and that the others are as in `unlimited`, in the products
 * `labels`. Returns how many were skipped. */
static inline uint32_t check_memory_limit(const char *chain, const TestEvents *input,
                                          SgOptions options, const TestEvents *unlimited,
                                          const char *const *labels)
{
    options.skip_failed_events = true;
    g_autoptr(TestEvents) found = run_told(chain, input, &options, NULL);
    options.batch = options.threads = options.streams = 1;
    g_autoptr(TestEvents) alone = run_told(chain, input, &options, NULL);
    g_assert_cmpuint(test_events_count(found), ==, test_events_count(unlimited));
    uint32_t n_skipped = 0;
    for (uint32_t event = 0; event < test_events_count(found); event++) {
        const SgEventStatus status = test_events_status(found, event);
        g_assert_cmpuint(test_events_id(found, event), ==, event);
        g_assert_cmpint(status, ==, test_events_status(alone, event));
        g_assert_cmpint(status, !=, SG_EVENT_FAILED);
        n_skipped += status == SG_EVENT_TOO_LARGE;
        for (const char *const *label = labels; *label; label++) {
            if (status == SG_EVENT_OK) {
                test_assert_same_product(found, event, unlimited, event, *label);
            } else {
                g_assert_cmpuint(test_events_rows(found, *label, event), ==, 0);
            }
        }
    }
    return n_skipped;
}

#endif
