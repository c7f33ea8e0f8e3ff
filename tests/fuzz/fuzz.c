#include "fuzz.h"

#include <fcntl.h>
#include <unistd.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    g_log_set_always_fatal(G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL);
    /* libFuzzer counts the edges of the libraries that are loaded before it starts. */
    SgCatalogue *catalogue = sg_catalogue_open();
    for (const char *const *name = sg_catalogue_plugins(catalogue); *name; name++) {
        SgError error;
        if (!sg_catalogue_plugin(catalogue, *name, &error)) {
            g_error("%s", error.message);
        }
    }
    sg_catalogue_close(catalogue);
    fuzz_set_up();
    return 0;
}

void fuzz_add_seed(const void *bytes, size_t size)
{
    const char *folder = g_getenv("FUZZ_SEEDS");
    if (folder) {
        g_autofree char *name = g_compute_checksum_for_data(G_CHECKSUM_SHA1, bytes, size);
        fuzz_write(folder, name, bytes, size);
    }
}

char *fuzz_folder(const char *name)
{
    char *folder = test_temporary_path(name);
    g_assert_no_errno(g_mkdir_with_parents(folder, 0700));
    return folder;
}

void fuzz_write(const char *folder, const char *name, const void *bytes, size_t size)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    unlink(path);
    if (bytes) {
        const int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        g_assert_cmpint(write(descriptor, bytes, size), ==, size);
        close(descriptor);
    }
}

SgOptions fuzz_options(void)
{
    SgOptions options = SG_OPTIONS_INIT;
    options.device = SG_DEVICE_CPU;
    options.threads = 1;
    options.max_events = 16;
    options.memory = 64 << 20;
    options.poison = true;
    options.overwrite = true;
    return options;
}

__attribute__((no_sanitize("coverage"))) static uint64_t
add_product(uint64_t sum, const SgProduct *product, uint32_t n_events)
{
    for (uint32_t c = 0; c < product->schema->n_columns; c++) {
        const SgColumn *column = sg_schema_column(product->schema, c);
        const uint32_t *offsets = column->counted_by ? product->item_offsets : product->offsets;
        const uint8_t *bytes = product->columns[c];
        for (size_t at = 0; at < offsets[n_events] * sg_type_size(column->type); at++) {
            sum = 31 * sum + bytes[at];
        }
    }
    return sum;
}

uint64_t fuzz_add_batch(uint64_t checksum, const SgBatch *batch)
{
    for (uint32_t p = 0; p < batch->n_products && batch->n_events > 0; p++) {
        checksum = add_product(checksum, batch->products[p], batch->n_events);
    }
    return checksum;
}

SgStatus fuzz_run(const char *chain_text, const char *input, SgOptions options)
{
    SgError error = {0};
    SgChain *chain = sg_chain_parse(chain_text, "fuzz.cfg", &error);
    g_assert_cmpstr(error.message, ==, "");
    options.inputs = SG_NAMES(input);
    SgJob *job = sg_job_open(chain, &options, &error);
    volatile uint64_t checksum = 0;
    for (const SgBatch *batch; job && sg_job_next(job, &batch, &error) == SG_OK;) {
        checksum = fuzz_add_batch(checksum, batch);
        sg_job_release(job, batch);
    }
    sg_job_close(job);
    sg_chain_close(chain);
    g_assert_true(error.status == SG_END || (error.status != SG_OK && *error.message));
    if (g_getenv("FUZZ_VERBOSE")) {
        g_printerr("%s\n", error.status == SG_END ? "done" : error.message);
    }
    return error.status;
}

static uint32_t data_word(uint32_t link, uint32_t chip, uint32_t address, uint32_t adc)
{
    return link << 26 | chip << 21 | address << 8 | adc;
}

void fuzz_add_raw_events(GArray *words)
{
    uint32_t pixels[24];
    for (uint32_t k = 0; k < G_N_ELEMENTS(pixels); k++) {
        pixels[k] = data_word(1 + k / 6, 1 + k / 3 % 8, 0x510 + k % 3, 200 + k);
    }
    const uint32_t faults[] = {data_word(1, 29, 0, 0), data_word(60, 1, 0x510, 9),
                               data_word(9, 1, 0x510, 9), data_word(3, 1, 0x1fff, 9)};
    test_raw_add_event(words, 2, pixels, G_N_ELEMENTS(pixels));
    test_raw_add_event(words, 0, NULL, 0);
    test_raw_add_event(words, 3, faults, G_N_ELEMENTS(faults));
}
