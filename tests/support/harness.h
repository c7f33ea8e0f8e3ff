/* Runs chains on events built in memory, on every kind of device, and hands back typed views. */
#ifndef TESTS_SUPPORT_HARNESS_H
#define TESTS_SUPPORT_HARNESS_H

#include <sagitta/sagitta.h>

#include <glib.h>

/* Products and conditions by label, for any number of events: a job's input, or its result. */
typedef struct TestEvents TestEvents;

TestEvents *test_events_new(void);
void test_events_free(TestEvents *events);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestEvents, test_events_free)

/* Starts another event, in which every product is empty. */
void test_events_next(TestEvents *events);
/* The same for an expected result, in which events may be filtered out or skipped. */
void test_events_next_as(TestEvents *events, uint64_t id, SgEventStatus status);
/* Gives product `label` its rows and items in the latest event, or for good if it is a condition,
 * and binds `view` to the zeroed columns. It has no optional columns. */
void test_events_add(TestEvents *events, const char *label, const SgSchema *schema, uint32_t n_rows,
                     uint32_t n_items, void *view);
/* Copies the conditions of `from`. */
void test_events_add_conditions(TestEvents *events, const TestEvents *from);

uint32_t test_events_count(const TestEvents *events);
uint64_t test_events_id(const TestEvents *events, uint32_t event);
SgEventStatus test_events_status(const TestEvents *events, uint32_t event);
uint32_t test_events_rows(const TestEvents *events, const char *label, uint32_t event);
/* Binds `view` to one event of a product, or to a condition with event 0. */
void test_events_view(const TestEvents *events, const char *label, uint32_t event,
                      const SgSchema *schema, void *view);
/* Bit for bit, over the products of `expected`. */
void test_assert_same_events(const TestEvents *found, const TestEvents *expected);
void test_assert_same_product(const TestEvents *found, uint32_t found_event,
                              const TestEvents *expected, uint32_t expected_event,
                              const char *label);

/* Runs the chain text once, and returns its kept products and conditions. `input` is NULL where
 * the options or the chain name the input. If it fails, `error` says why, and the result has the
 * events before the failure, or is NULL if the job did not open. With a NULL `error`, the job
 * must succeed. */
TestEvents *test_run_with(const char *chain, const TestEvents *input, const SgOptions *options,
                          SgError *error);
/* Runs it on `device` in several ways (vector widths, batch sizes, poisoned memory), asserts that
 * all give the bits of a plain CPU run and that none is a NaN, and returns them. */
TestEvents *test_run(const char *chain, const TestEvents *input, SgDevice device);
/* Asserts that the job fails with `status`, and a message that matches the glob `pattern`. */
void test_assert_refused(const char *chain, const TestEvents *input, SgDevice device,
                         SgStatus status, const char *pattern);

/* Registers PATH/cpu and PATH/gpu. The second skips, saying why, where there is no GPU. */
void test_add_on_both_devices(const char *path, void (*test)(SgDevice device));
/* Registers only PATH/gpu. */
void test_add_on_gpu(const char *path, void (*test)(SgDevice device));

/* A folder of SAGITTA_TEST_DATA, to be freed; or NULL, after marking the test as skipped. */
char *test_sample_path(const char *name);
/* A path, to be freed, in a folder that is removed when the program ends. */
char *test_temporary_path(const char *name);

typedef struct {
    int exit_status;
    char *out, *err;
} TestCommand;

/* Runs the sagitta program with arguments that are split as a shell would. */
G_GNUC_PRINTF(1, 2) TestCommand test_sagitta(const char *format, ...);
void test_command_clear(TestCommand *command);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TestCommand, test_command_clear)
/* Asserts that `text` contains a match of the glob `pattern`. */
void test_assert_mentions(const char *text, const char *pattern);

#endif
