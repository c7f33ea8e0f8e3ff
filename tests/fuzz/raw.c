/* The input is a raw.bin. It is unpacked and clustered, and all vector widths must agree.
 *
 * Loading the conditions would take most of the time, so each width has one endless job, whose
 * source reads the present input and turns its end, or its fault, into an empty event. */
#include "fuzz.h"

#include "plugins/io/lib/pixel_detector.h"
#include "plugins/io/raw_directory/raw_file.h"
#include "plugins/io/raw_directory/readout.h"

#define CHAIN                                                                                      \
    "modules = { input = { plugin = \"endless\"; };" FUZZ_PIXEL_MODULES "};"                       \
    "keep = [ \"digis\", \"digis.counts\", \"hits\" ];"

typedef struct {
    RawFile file;
    SgRaw raw;
    PixelDetector detector;
    Readout readout;
} Endless;

static const uint32_t widths[] = {128, 256, 512};
static SgJob *jobs[G_N_ELEMENTS(widths)];
static char *folder, *path;
static bool is_reading;

static SgStatus open_source(void *module, SgCall *call,
                            G_GNUC_UNUSED const SgSourceRequest *request)
{
    Endless *self = module;
    pixel_detector_offer(&self->detector, call, folder);
    readout_offer(&self->readout, call, folder, &self->detector.sensors);
    return sg_offer(call, "raw", &SgRaw_schema, NULL, &self->raw);
}

static SgStatus fail_quietly(SgCall *call, G_GNUC_UNUSED const char *param,
                             G_GNUC_UNUSED int32_t element, G_GNUC_UNUSED const char *format,
                             G_GNUC_UNUSED va_list arguments)
{
    return call->status = SG_FAILED;
}

static bool grow_outside(SgCall *call, SgRows *rows, uint64_t count)
{
    g_assert_true(sg_reserve(call->user_data, rows, count));
    return true;
}

static void run_outside(SgCall *call, uint32_t n_tasks, SgTask *task, void *data)
{
    sg_run_tasks(call->user_data, n_tasks, task, data);
}

static SgStatus read_event(void *module, SgCall *call)
{
    static const SgHost host = {
        .size = sizeof host, .fail = fail_quietly, .grow = grow_outside, .run_tasks = run_outside};
    Endless *self = module;
    SgCall inner = {.size = sizeof inner, .host = &host, .user_data = call};
    if (!is_reading) {
        g_assert_cmpint(raw_file_open(&self->file, &inner, path, 0), ==, SG_OK);
    }
    is_reading = raw_file_read(&self->file, &inner, &self->raw) == SG_OK;
    if (!is_reading) {
        raw_file_close(&self->file);
        sg_resize(call, &self->raw.rows, 0);
    }
    return SG_OK;
}

void fuzz_set_up(void)
{
    static const SgPlugin endless =
        SG_PLUGIN_TABLE(Endless, .name = "endless", .open_source = open_source, .read = read_event);
    folder = test_data_directory("raw");
    path = g_build_filename(folder, "raw.bin", NULL);
    /* Dead and noisy blocks in every eighth column of module 0, and a masked chip in module 1. */
    for (size_t column = 2; column < 416; column += 8) {
        test_file_patch(folder, "gain.bin", 24052 + 4 * column, 0xfe3cff3c);
    }
    test_file_patch(folder, "cablingMap.bin", 1382400 + 20, 1);
    SgError error = {0};
    SgChain *chain = sg_chain_parse(CHAIN, "fuzz.cfg", &error);
    sg_chain_add_plugin(chain, &endless, NULL);
    for (size_t k = 0; k < G_N_ELEMENTS(widths); k++) {
        SgOptions options = fuzz_options();
        options.max_events = UINT64_MAX;
        options.vector_bits = widths[k];
        options.poison_byte = (uint8_t)(0x7f * k);
        jobs[k] = sg_job_open(chain, &options, &error);
        g_assert_cmpstr(jobs[k] ? "" : error.message, ==, "");
    }
    sg_chain_close(chain);
    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    fuzz_add_raw_events(words);
    fuzz_add_seed(words->data, words->len * sizeof(uint32_t));
}

/* Whatever the reader accepts, the modules must take. */
static uint64_t run_file(SgJob *job)
{
    uint64_t checksum = 0;
    do {
        SgError error;
        const SgBatch *batch = NULL;
        if (sg_job_next(job, &batch, &error) != SG_OK) {
            g_error("%s", error.message);
        }
        checksum = fuzz_add_batch(checksum, batch);
        sg_job_release(job, batch);
    } while (is_reading);
    return checksum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_write(folder, "raw.bin", data, size);
    const uint64_t expected = run_file(jobs[0]);
    g_assert_cmpuint(run_file(jobs[1 + size / 8 % 2]), ==, expected);
    return 0;
}
