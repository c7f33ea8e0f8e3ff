/* Running jobs for tests, on each device. */
#include "events.h"

#include <math.h>

SgJob *test_open_job(const char *text, const TestEvents *input, const SgOptions *options,
                     SgError *error)
{
    SgChain *chain = sg_chain_parse(text, "test.cfg", error);
    if (chain && input) {
        sg_chain_add_plugin(chain, &test_events_source, (void *)input);
        g_assert_cmpint(sg_chain_set(chain, "input.plugin=test_events", error), ==, SG_OK);
    }
    SgJob *job = chain ? sg_job_open(chain, options, error) : NULL;
    sg_chain_close(chain);
    return job;
}

static void assert_no_nan(const SgProduct *product, uint32_t n_events)
{
    for (uint32_t c = 0; c < product->schema->n_columns; c++) {
        const SgColumn *column = sg_schema_column(product->schema, c);
        const uint32_t *offsets = column->counted_by ? product->item_offsets : product->offsets;
        for (uint32_t i = 0; column->type == SG_FLOAT32 && i < offsets[n_events]; i++) {
            if (isnan(((const float *)product->columns[c])[i])) {
                g_error("%s/%s holds a NaN", product->label, column->name);
            }
        }
    }
}

static TestEvents *run(const char *chain, const TestEvents *input, const SgOptions *options,
                       bool forbids_nan, SgError *error)
{
    SgError own;
    SgJob *job = test_open_job(chain, input, options, &own);
    TestEvents *result = job ? test_events_for_job(sg_job_report(job)) : NULL;
    for (const SgBatch *batch; job && sg_job_next(job, &batch, &own) == SG_OK;) {
        for (uint32_t i = 0; forbids_nan && i < batch->n_products; i++) {
            assert_no_nan(batch->products[i], batch->n_events);
        }
        test_events_add_batch(result, batch);
        sg_job_release(job, batch);
    }
    sg_job_close(job);
    if (own.status == SG_END) {
        own = (SgError){SG_OK};
    }
    if (error) {
        *error = own;
    } else if (own.status != SG_OK) {
        g_error("the job failed: %s", own.message);
    }
    return result;
}

TestEvents *test_run_with(const char *chain, const TestEvents *input, const SgOptions *options,
                          SgError *error)
{
    return run(chain, input, options, false, error);
}

TestEvents *test_run(const char *chain, const TestEvents *input, SgDevice device)
{
    static const struct {
        SgDevice device;
        uint32_t vector_bits, batch, threads;
        int poison;
    } ways[] = {
        {SG_DEVICE_CPU, 128, 7, 2, 0xff},
        {SG_DEVICE_CPU, 256, 2, 1, 0x5a},
        {SG_DEVICE_GPU, 0, 0, 2, 0xff},
        {SG_DEVICE_GPU, 0, 2, 1, -1},
    };
    SgOptions options = SG_OPTIONS_INIT;
    options.device = SG_DEVICE_CPU;
    options.threads = 1;
    TestEvents *expected = run(chain, input, &options, true, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        if (ways[i].device != device) {
            continue;
        }
        options.device = device;
        options.vector_bits = ways[i].vector_bits;
        options.batch = ways[i].batch;
        options.streams = options.threads = ways[i].threads;
        options.poison = ways[i].poison >= 0;
        options.poison_byte = (uint8_t)ways[i].poison;
        g_autoptr(TestEvents) found = test_run_with(chain, input, &options, NULL);
        test_assert_same_events(found, expected);
    }
    return expected;
}

void test_assert_refused(const char *chain, const TestEvents *input, SgDevice device,
                         SgStatus status, const char *pattern)
{
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    SgError error;
    test_events_free(test_run_with(chain, input, &options, &error));
    test_assert_mentions(error.message, pattern);
    g_assert_cmpint(error.status, ==, status);
}

static void run_on_cpu(const void *test)
{
    ((void (*)(SgDevice))test)(SG_DEVICE_CPU);
}

static void run_on_gpu(const void *test)
{
    SgOptions options = SG_OPTIONS_INIT;
    options.device = SG_DEVICE_GPU;
    SgError error;
    g_autoptr(TestEvents) nothing = test_events_new();
    test_events_free(test_run_with("keep = [];", nothing, &options, &error));
    if (error.status == SG_OK) {
        ((void (*)(SgDevice))test)(SG_DEVICE_GPU);
    } else {
        test_assert_mentions(error.message, "the GPU was asked for, but ");
        g_test_skip(error.message);
    }
}

void test_add_on_gpu(const char *path, void (*test)(SgDevice device))
{
    g_autofree char *gpu = g_strconcat(path, "/gpu", NULL);
    g_test_add_data_func(gpu, (const void *)test, run_on_gpu);
}

void test_add_on_both_devices(const char *path, void (*test)(SgDevice device))
{
    g_autofree char *cpu = g_strconcat(path, "/cpu", NULL);
    g_test_add_data_func(cpu, (const void *)test, run_on_cpu);
    test_add_on_gpu(path, test);
}
