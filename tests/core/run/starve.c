/* SgOptions.starve: outputs move or overflow at every chance, and results stay the same. */
#include "tests/support/harness.h"
#include "tests/toys/toy_faulty/toy.h"

static SgOptions starved(SgDevice device)
{
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    options.streams = options.threads = 1;
    options.batch = 2;
    options.max_events = 6;
    options.starve = true;
    return options;
}

typedef struct {
    Numbers numbers;
} Grower;

/* Row k says whether growing to it moved the column. */
static SgStatus grow_row_by_row(void *module, SgCall *call)
{
    Numbers *numbers = &((Grower *)module)->numbers;
    for (uint32_t row = 0; row < 100; row++) {
        const uint32_t *before = numbers->value;
        if (!sg_resize(call, &numbers->rows, row + 1)) {
            return call->status;
        }
        numbers->value[row] = numbers->value != before;
    }
    return SG_OK;
}

static const SgPort grower_outputs[] = {SG_OUTPUT(Grower, numbers, Numbers, .help = "Moves"), {0}};
static const SgPlugin grower = SG_PLUGIN_TABLE(Grower, .name = "grower", .outputs = grower_outputs,
                                               .produce_cpu = grow_row_by_row);

/* The sum of the first column of the first product, and the job's repeats. */
static uint64_t run(const char *modules, SgDevice device, uint64_t *repeats)
{
    SgError error;
    g_autofree char *text = g_strdup_printf(
        "modules = { input = { plugin = \"numbered_events\"; }; %s }; keep = [\"a\"];", modules);
    SgChain *chain = sg_chain_parse(text, "test.cfg", &error);
    sg_chain_add_plugin(chain, &grower, NULL);
    const SgOptions options = starved(device);
    SgJob *job = sg_job_open(chain, &options, &error);
    uint64_t sum = 0;
    for (const SgBatch *batch; sg_job_next(job, &batch, &error) == SG_OK;) {
        const SgProduct *product = batch->products[0];
        for (uint32_t row = 0; row < product->offsets[batch->n_events]; row++) {
            sum += ((const uint32_t *)product->columns[0])[row];
        }
        sg_job_release(job, batch);
    }
    g_assert_cmpint(error.status, ==, SG_END);
    *repeats = sg_job_report(job)->repeats;
    sg_job_close(job);
    sg_chain_close(chain);
    return sum;
}

static void test_every_row_moves(void)
{
    uint64_t repeats;
    g_assert_cmpuint(run("a = { plugin = \"grower\"; };", SG_DEVICE_CPU, &repeats), ==, 600);
}

/* Event n has the one number n, which expands to 0 ... n - 1. */
static void test_every_module_overflows(SgDevice device)
{
    uint64_t repeats;
    const uint64_t sum = run("n = { plugin = \"toy_faulty\"; };"
                             "a = { plugin = \"toy_expand\"; numbers = \"n\"; };",
                             device, &repeats);
    g_assert_cmpuint(sum, ==, 1 + 3 + 6 + 10);
    g_assert_cmpuint(repeats, ==, 6); /* two modules in three batches */
}

static void test_demo_gives_the_same_bits(SgDevice device)
{
    static const char chain[] = "extends = \"demo\"; modules = { particles = { pileup = 1; }; };";
    SgOptions options = starved(device);
    options.max_events = 2;
    g_autoptr(TestEvents) found = test_run_with(chain, NULL, &options, NULL);
    options.device = SG_DEVICE_CPU;
    options.starve = false;
    g_autoptr(TestEvents) expected = test_run_with(chain, NULL, &options, NULL);
    g_assert_cmpuint(test_events_rows(expected, "tracks", 0), >, 0);
    test_assert_same_events(found, expected);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/starve/every-row-moves", test_every_row_moves);
    test_add_on_gpu("/starve/every-module-overflows", test_every_module_overflows);
    test_add_on_both_devices("/starve/demo", test_demo_gives_the_same_bits);
    return g_test_run();
}
