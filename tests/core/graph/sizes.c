/* Structs from earlier releases are shorter, and those from later ones longer. */
#include "tests/core/numbers.h"

#include <string.h>

typedef struct {
    int32_t first;
    Numbers numbers;
} Counter;

static SgStatus count(void *module, SgCall *call)
{
    Counter *self = module;
    if (!sg_resize(call, &self->numbers.rows, 1)) {
        return call->status;
    }
    self->numbers.value[0] = (uint32_t)self->first + (uint32_t)call->source_id;
    return SG_OK;
}

typedef enum { OPTIONS, PLUGIN, PARAM, PORT, SCHEMA, COLUMN, N_STRUCTS } Struct;

/* A table of one entry and its end, followed by bytes that would crash whoever used them. */
static void *cut_to(GPtrArray *memory, const void *entry, size_t own_size, size_t size)
{
    char *table = memset(g_malloc(1024), 0xFF, 1024);
    g_ptr_array_add(memory, table);
    memset(table + size, 0, sizeof(void *));
    return memcpy(table, entry, MIN(own_size, size));
}

/* Runs two events, and returns the sum of their numbers, or 0 if the job does not open. */
static uint32_t run_with_sizes(const uint32_t sizes[N_STRUCTS], SgError *error)
{
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    SgSchema schema = Numbers_schema;
    schema.size = sizes[SCHEMA];
    schema.column_size = sizes[COLUMN];
    schema.n_columns = 1;
    schema.columns = cut_to(memory, Numbers_columns, sizeof(SgColumn), sizes[COLUMN]);
    const SgParam param = SG_PARAM(Counter, first, .value = 20);
    SgPort port = SG_OUTPUT(Counter, numbers, Numbers, .help = "The number");
    port.schema = cut_to(memory, &schema, sizeof schema, MAX(sizes[SCHEMA], sizeof(void *)));
    SgPlugin plugin = SG_PLUGIN_TABLE(Counter, .name = "counter", .produce_cpu = count);
    plugin.size = sizes[PLUGIN];
    plugin.param_size = sizes[PARAM];
    plugin.port_size = sizes[PORT];
    plugin.params = cut_to(memory, &param, sizeof param, sizes[PARAM]);
    plugin.outputs = cut_to(memory, &port, sizeof port, sizes[PORT]);
    SgOptions options = SG_OPTIONS_INIT;
    options.size = sizes[OPTIONS];

    SgChain *chain =
        sg_chain_parse("modules = { input = { plugin = \"numbered_events\"; events = 2; };"
                       "  n = { plugin = \"counter\"; }; }; keep = [ \"n\" ];",
                       "sizes", error);
    sg_chain_add_plugin(
        chain, cut_to(memory, &plugin, sizeof plugin, MAX(plugin.size, offsetof(SgPlugin, params))),
        NULL);
    SgJob *job = sg_job_open(
        chain, cut_to(memory, &options, sizeof options, MAX(options.size, sizeof(void *))), error);
    uint32_t sum = 0;
    for (const SgBatch *batch; job && sg_job_next(job, &batch, error) == SG_OK;) {
        sum += *(const uint32_t *)batch->products[0]->columns[0];
        sg_job_release(job, batch);
    }
    sg_job_close(job);
    sg_chain_close(chain);
    return sum;
}

static void test_earlier(void)
{
    const uint32_t sizes[] = {offsetof(SgOptions, gpu),        offsetof(SgPlugin, produce_gpu),
                              offsetof(SgParam, text),         offsetof(SgPort, columns),
                              offsetof(SgSchema, description), offsetof(SgColumn, unit)};
    SgError error;
    g_assert_cmpuint(run_with_sizes(sizes, &error), ==, 20 + 21);
    g_assert_cmpint(error.status, ==, SG_END);
}

static void test_later_and_unset(void)
{
    static const char *const names[] = {"SgOptions", "SgPlugin", "SgParam",
                                        "SgPort",    "SgSchema", "SgColumn"};
    for (Struct wrong = OPTIONS; wrong < N_STRUCTS; wrong++) {
        uint32_t sizes[] = {sizeof(SgOptions), sizeof(SgPlugin), sizeof(SgParam),
                            sizeof(SgPort),    sizeof(SgSchema), sizeof(SgColumn)};
        SgError error;
        sizes[wrong] += sizeof(void *);
        g_assert_cmpuint(run_with_sizes(sizes, &error), ==, 0);
        g_assert_cmpint(error.status, ==, SG_INVALID);
        test_assert_mentions(error.message, names[wrong]);
        test_assert_mentions(error.message, "built against a later release");
        sizes[wrong] = 0;
        g_assert_cmpuint(run_with_sizes(sizes, &error), ==, 0);
        test_assert_mentions(error.message, names[wrong]);
        test_assert_mentions(error.message, "is not set");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sizes/earlier", test_earlier);
    g_test_add_func("/sizes/later-and-unset", test_later_and_unset);
    return g_test_run();
}
