#include "tests/plugins/io/reading.h"
#include "tests/support/data_directory.h"

#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/pixel_sensors.h>
#include <sagitta/schemas/raw.h>
#include <sagitta/schemas/reference_counts.h>

#include <glib/gstdio.h>

#define KEEP_RAW "keep = [\"raw\"];\n"

/* The data words in each FED of each event; sizes jump, to defeat any reading ahead. */
static const uint32_t n_feds[] = {2, 0, 1, 2, 100, 2, 0, 2};
static const uint32_t n_data[] = {4, 0, 50000, 0, 30, 2, 0, 600};
enum { N_EVENTS = G_N_ELEMENTS(n_feds) };

typedef struct {
    char *folder;
    GArray *words;
    uint32_t starts[N_EVENTS + 1];
} Sample;

static Sample sample_new(void)
{
    Sample sample = {test_data_directory("raw data"), g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    for (uint32_t event = 0; event < N_EVENTS; event++) {
        g_autofree uint32_t *data = g_new(uint32_t, n_data[event] + 1);
        for (uint32_t k = 0; k < n_data[event]; k++) {
            /* Some words look like a FED's header, to mislead a reader that guesses. */
            static const uint32_t decoy[] = {1200, 4000, 0, 0x50000000};
            data[k] = k % 500 < 4 ? decoy[k % 500] : (k + event) * 2654435761u;
        }
        test_raw_add_event(sample.words, n_feds[event], data, n_data[event]);
        sample.starts[event + 1] = sample.words->len;
    }
    test_file_write(sample.folder, "raw.bin", sample.words->data, 4 * (size_t)sample.words->len);
    return sample;
}

static void sample_clear(Sample *sample)
{
    g_free(sample->folder);
    g_array_unref(sample->words);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sample, sample_clear)

static void assert_record(const TestEvents *events, const Sample *sample, uint32_t event)
{
    SgRawIn raw;
    test_events_view(events, "raw", event, &SgRaw_schema, &raw);
    g_assert_cmpmem(raw.word, 4 * raw.rows.count, sample->words->data + 4 * sample->starts[event],
                    4 * (sample->starts[event + 1] - sample->starts[event]));
}

static void assert_records(const TestEvents *events, const Sample *sample, uint32_t n_events)
{
    g_assert_cmpuint(test_events_count(events), ==, n_events);
    for (uint32_t event = 0; event < n_events; event++) {
        assert_record(events, sample, event);
    }
}

static void test_records(void)
{
    g_auto(Sample) sample = sample_new();
    g_autofree char *file = g_build_filename(sample.folder, "raw.bin", NULL);
    for (uint32_t batch = 0; batch <= 4; batch++) {
        SgOptions options = options_reading(SG_NAMES(batch % 2 ? file : sample.folder));
        options.batch = batch;
        options.poison = batch == 3;
        g_autoptr(TestEvents) events = test_run_with(KEEP_RAW, NULL, &options, NULL);
        assert_records(events, &sample, N_EVENTS);
    }
}

/* Batches long enough for several threads, and for several stretches of reading. */
static void test_long_file(void)
{
    enum { N_COPIES = 120 };
    g_auto(Sample) sample = sample_new();
    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (int copy = 0; copy < N_COPIES; copy++) {
        g_array_append_vals(words, sample.words->data, sample.words->len);
    }
    g_assert_cmpuint(4 * words->len, >, 20 << 20);
    test_file_write(sample.folder, "raw.bin", words->data, 4 * (size_t)words->len);
    static const uint32_t batches[] = {1, 7, 16 * N_EVENTS, 55 * N_EVENTS + 1};
    for (size_t k = 0; k < 2 * G_N_ELEMENTS(batches); k++) {
        SgOptions options = options_reading(SG_NAMES(sample.folder));
        options.batch = batches[k / 2];
        options.poison = k % 2;
        g_autoptr(TestEvents) events = test_run_with(KEEP_RAW, NULL, &options, NULL);
        g_assert_cmpuint(test_events_count(events), ==, N_COPIES * N_EVENTS);
        assert_record(events, &sample, 2);
        for (uint32_t event = N_EVENTS; event < N_COPIES * N_EVENTS; event++) {
            test_assert_same_product(events, event, events, event % N_EVENTS, "raw");
        }
    }
}

static void test_no_events(void)
{
    g_auto(Sample) sample = sample_new();
    test_file_cut(sample.folder, "raw.bin", 0);
    g_autoptr(TestEvents) events = run_on(KEEP_RAW, sample.folder, NULL);
    g_assert_cmpuint(test_events_count(events), ==, 0);
}

static void assert_stops(const Sample *sample, uint32_t event, size_t offset, const char *cause)
{
    SgError error;
    g_autoptr(TestEvents) events = run_on(KEEP_RAW, sample->folder, &error);
    g_autofree char *pattern =
        g_strdup_printf("raw.bin, event %u, offset %zu: %s", event, offset, cause);
    g_assert_cmpint(error.status, ==, SG_FAILED);
    test_assert_mentions(error.message, pattern);
    assert_records(events, sample, event);
}

static void test_cut_short(void)
{
    g_auto(Sample) sample = sample_new();
    const size_t start = 4 * (size_t)sample.starts[5];
    test_file_cut(sample.folder, "raw.bin", start + 35);
    assert_stops(&sample, 5, start + 8, "FED 1200 has a size of 24 bytes, but only 23 follow");
    test_file_cut(sample.folder, "raw.bin", start + 11);
    assert_stops(&sample, 5, start + 4, "the file is cut short");
    test_file_cut(sample.folder, "raw.bin", start + 1);
    assert_stops(&sample, 5, start, "the file is cut short");
}

static void test_damaged_records(void)
{
    static const struct {
        size_t offset;
        uint32_t word;
        const char *cause;
    } cases[] = {
        {0, 0xffffffff, "4294967295 FEDs are more than exist"},
        {4, 4097, "FED id 4097 is above 4096"},
        {8, 0xfffffff8, "FED 1200 has a size of 4294967288 bytes, but only"},
        {8, 12, "FED 1200 has a size of 12 bytes, which is not a multiple of 8"},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(cases); k++) {
        g_auto(Sample) sample = sample_new();
        const size_t offset = 4 * (size_t)sample.starts[3] + cases[k].offset;
        test_file_patch(sample.folder, "raw.bin", offset, cases[k].word);
        assert_stops(&sample, 3, offset, cases[k].cause);
    }
}

static void test_detector(void)
{
    g_auto(Sample) sample = sample_new();
    g_autoptr(TestEvents) events = run_on(KEEP_RAW, sample.folder, NULL);
    SgGeometryIn geometry;
    test_events_view(events, "geometry", 0, &SgGeometry_schema, &geometry);
    const uint32_t layers[] = {0, 1, 1, 4};
    g_assert_cmpmem(geometry.layer, 4 * geometry.rows.count, layers, sizeof layers);
    g_assert_true(geometry.in_barrel[2] && !geometry.in_barrel[3]);
    g_assert_true(geometry.x[2] == 7.0f && geometry.y[2] == 0.0f && geometry.z[2] == 4.0f);
    g_assert_true(geometry.u_y[2] == 1.0f && geometry.v_z[2] == 1.0f && geometry.v_x[3] == 1.0f);
    g_assert_true(geometry.thickness[2] == 0.0285f && geometry.thickness[3] == 0.029f);
    g_assert_cmpfloat_with_epsilon(geometry.half_u[0], 0.81f, 1e-6f);
    g_assert_cmpfloat_with_epsilon(geometry.half_v[0], 3.24f, 1e-6f);

    SgPixelSensorsIn sensors;
    test_events_view(events, "pixel_sensors", 0, &SgPixelSensors_schema, &sensors);
    g_assert_true(sensors.n_rows[3] == 160 && sensors.n_columns[3] == 416);
    g_assert_true(!sensors.big_border_x[3] && sensors.big_border_y[3]);
    g_assert_true(sensors.shift_x[3] == -0.004f && sensors.drift_y[3] == 0.002f);
    g_assert_true(sensors.origin_y[3] == -10.0f && sensors.origin_z[3] == 32.0f);
    g_assert_true(sensors.error_x_big[3] == 0.003f && sensors.error_y_single[3] == 0.005f);

    SgBeamSpotIn beam;
    test_events_view(events, "beam_spot", 0, &SgBeamSpot_schema, &beam);
    g_assert_true(beam.x[0] == 0.25f && beam.y[0] == -0.5f && beam.z[0] == 1.0f);
    g_assert_true(beam.sigma_x[0] == 0.001f && beam.sigma_y[0] == 0.002f);
    g_assert_true(beam.sigma_z[0] == 4.0f);
}

static void test_cabling(void)
{
    g_auto(Sample) sample = sample_new();
    test_file_patch(sample.folder, "cablingMap.bin", 1382400 + 2, 1);
    test_file_patch(sample.folder, "cablingMap.bin", 1440132 + 4, 1);
    test_file_patch(sample.folder, "cablingMap.bin", 691200 + 4 * 100, 9999);
    g_autoptr(TestEvents) events = run_on(KEEP_RAW, sample.folder, NULL);
    SgCablingIn cabling;
    test_events_view(events, "cabling", 0, &SgCabling_schema, &cabling);
    g_assert_cmpuint(cabling.rows.count, ==, 16 * TEST_DIRECTORY_MODULES);
    for (uint32_t row = 0; row < cabling.rows.count; row++) {
        const uint32_t module = row / 16;
        g_assert_cmpuint(cabling.fed[row], ==, 1200 + row / 32);
        g_assert_cmpuint(cabling.link[row], ==, 1 + row % 32 / 8);
        g_assert_cmpuint(cabling.roc[row], ==, 1 + row % 8);
        g_assert_cmpuint(cabling.module[row], ==, module);
        g_assert_cmpuint(cabling.chip[row], ==, row % 16);
        g_assert_cmpuint(cabling.direct_address[row], ==, module == 0);
        g_assert_cmpuint(cabling.chip0_at_column0[row], ==, module == 0 || module == 2);
        g_assert_cmpuint(cabling.masked[row], ==, row == 1 || row == 3);
    }
}

static void test_feds_and_gains(void)
{
    g_auto(Sample) sample = sample_new();
    const uint32_t listed[] = {3, 1201, 40, 1200};
    test_file_write(sample.folder, "fedIds.bin", listed, sizeof listed);
    g_autoptr(TestEvents) events = run_on(KEEP_RAW, sample.folder, NULL);
    SgFedsIn feds;
    test_events_view(events, "feds", 0, &SgFeds_schema, &feds);
    g_assert_true(feds.rows.count == 2 && feds.id[0] == 1201 && feds.id[1] == 1200);

    SgGainsIn gains;
    test_events_view(events, "gains", 0, &SgGains_schema, &gains);
    g_assert_cmpuint(gains.items.count, ==, 832 * TEST_DIRECTORY_MODULES);
    g_assert_true(gains.n_blocks[3] == 832 && gains.rows_per_block[3] == 80);
    g_assert_true(gains.gain_min[3] == 0.5f && gains.gain_step[3] == 0.03125f);
    g_assert_true(gains.pedestal_min[3] == 2.0f && gains.pedestal_step[3] == 1.0f);
    g_assert_true(gains.dead_code[3] == 255 && gains.noisy_code[3] == 254);
    for (uint32_t item = 0; item < gains.items.count; item++) {
        g_assert_cmpuint(gains.gain_code[item], ==, 60 + item / 832 + item % 2);
        g_assert_cmpuint(gains.pedestal_code[item], ==, item / 2 % 16);
    }
}

static void assert_refused(const Sample *sample, const char *file, const char *cause)
{
    SgError error;
    g_assert_null(run_on(KEEP_RAW, sample->folder, &error));
    g_autofree char *pattern = g_strconcat(file, "*", cause, NULL);
    test_assert_mentions(error.message, pattern);
}

static void test_damaged_conditions(void)
{
    enum { NOT_A_NUMBER = 0x7fc00000 };
    static const struct {
        const char *file;
        size_t offset;
        uint32_t word;
        const char *cause;
    } cases[] = {
        {"cpefast.bin", 8, 0, "offset 8: a thickness or pitch is 0"},
        {"cpefast.bin", 16, 0xffffffff, "offset 16: 4294967295 modules"},
        {"cpefast.bin", 16, 5, "5 modules take 4300 bytes, but the file has 4188"},
        {"cpefast.bin", 132 + 4, 3, "expected module 1, found number 3"},
        {"cpefast.bin", 132 + 44, 0, "offset 176: a position error is 0"},
        {"cpefast.bin", 132 + 64, NOT_A_NUMBER, "a module's centre is nan"},
        {"cpefast.bin", 132 + 80, 0, "the axes of module 1 are not orthonormal"},
        {"cpefast.bin", 468 + 3564, 9, "layer 0 runs from module 0 to 9"},
        {"beamspot.bin", 4, NOT_A_NUMBER, "offset 4: the position is nan"},
        {"fedIds.bin", 0, 0x40000000, "announces 1073741824 entries, and holds 2"},
        {"fedIds.bin", 4, 5000, "FED id 5000 is above 4096"},
        {"fedIds.bin", 8, 1200, "FED 1200 is listed twice"},
        {"cablingMap.bin", 691204, 77, "raw id 0x0000004d"},
        {"cablingMap.bin", 921604, 16, "chip 16"},
        {"cablingMap.bin", 1152004, 4, "module 4; the detector has modules 0 to 3"},
        {"cablingMap.bin", 1440000, 57601, "57601 slots"},
        {"cablingMap.bin", 1440128, 57601, "announces 57601 entries"},
        {"gain.bin", 8, 2000, "module 0 has 416 columns in bytes 2000 to 1664"},
        {"gain.bin", 12, 0xffffffff, "bytes 0 to 4294967295"},
        {"gain.bin", 12, 1663, "bytes 0 to 1663"},
        {"gain.bin", 16, 0, "module 0 has 0 columns"},
        {"gain.bin", 24028, NOT_A_NUMBER, "a gain or pedestal is nan"},
        {"gain.bin", 24032, 0, "0 rows per block"},
        {"gain.bin", 24040, 256, "must fit in a byte"},
        {"gain.bin", 24048, 7000, "announces 7000 entries"},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(cases); k++) {
        g_auto(Sample) sample = sample_new();
        test_file_patch(sample.folder, cases[k].file, cases[k].offset, cases[k].word);
        assert_refused(&sample, cases[k].file, cases[k].cause);
    }
}

static void test_missing_conditions(void)
{
    for (const char *const *file =
             SG_NAMES("cpefast.bin", "beamspot.bin", "fedIds.bin", "cablingMap.bin", "gain.bin");
         *file; file++) {
        g_auto(Sample) sample = sample_new();
        test_file_cut(sample.folder, *file, 3);
        assert_refused(&sample, *file, "is cut short: it has 3 bytes");
        g_autofree char *path = g_build_filename(sample.folder, *file, NULL);
        g_assert_no_errno(g_remove(path));
        assert_refused(&sample, *file, "this input needs");
    }
}

static void test_reference_counts(void)
{
    g_auto(Sample) sample = sample_new();
    const uint32_t numbers[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
    test_file_write(sample.folder, "digicluster.bin", numbers, 24);
    test_file_write(sample.folder, "tracks.bin", numbers + 6, 8);
    test_file_write(sample.folder, "vertices.bin", numbers + 8, 8);
    SgError error;
    g_autoptr(TestEvents) events =
        run_on("keep = [\"reference_counts\"];\n", sample.folder, &error);
    test_assert_mentions(error.message, "digicluster.bin, event 2, offset 24: the file is cut");
    SgReferenceCountsIn counts;
    test_events_view(events, "reference_counts", 1, &SgReferenceCounts_schema, &counts);
    g_assert_true(counts.modules[0] == 4 && counts.data_words[0] == 5 && counts.clusters[0] == 6);
    g_assert_true(counts.ntuplets[0] == 8 && counts.vertices[0] == 10);

    g_autoptr(TestEvents) without_counts = run_on(KEEP_RAW, sample.folder, NULL);
    assert_records(without_counts, &sample, N_EVENTS);
}

static void test_replay(void)
{
    g_auto(Sample) sample = sample_new();
    g_autofree char *stored = test_temporary_path("raw.h5");
    SgOptions options = options_reading(SG_NAMES(sample.folder));
    options.output = stored;
    g_autoptr(TestEvents) original = test_run_with(KEEP_RAW, NULL, &options, NULL);
    g_autoptr(TestEvents) replayed = run_on(KEEP_RAW, stored, NULL);
    assert_records(replayed, &sample, N_EVENTS);
    for (const char *const *label =
             SG_NAMES("geometry", "pixel_sensors", "beam_spot", "feds", "cabling", "gains");
         *label; label++) {
        test_assert_same_product(replayed, 0, original, 0, *label);
    }
}

static void test_cms_sample(void)
{
    g_autofree char *folder = test_sample_path("cms-raw-event");
    if (!folder) {
        return;
    }
    g_autoptr(TestEvents) events = run_on(KEEP_RAW, folder, NULL);
    g_assert_cmpuint(test_events_count(events), ==, 1);
    g_assert_cmpuint(test_events_rows(events, "raw", 0), ==, 147908 / 4);
    g_assert_cmpuint(test_events_rows(events, "cabling", 0), ==, 16 * 1856);
    SgGeometryIn geometry;
    test_events_view(events, "geometry", 0, &SgGeometry_schema, &geometry);
    g_assert_true(geometry.layer[319] == 1 && geometry.ladder[319] == 27);
    g_assert_true(geometry.layer[1855] == 9 && geometry.ladder[1855] == 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/raw_directory/records", test_records);
    g_test_add_func("/raw_directory/long-file", test_long_file);
    g_test_add_func("/raw_directory/no-events", test_no_events);
    g_test_add_func("/raw_directory/cut-short", test_cut_short);
    g_test_add_func("/raw_directory/damaged-records", test_damaged_records);
    g_test_add_func("/raw_directory/detector", test_detector);
    g_test_add_func("/raw_directory/cabling", test_cabling);
    g_test_add_func("/raw_directory/feds-and-gains", test_feds_and_gains);
    g_test_add_func("/raw_directory/damaged-conditions", test_damaged_conditions);
    g_test_add_func("/raw_directory/missing-conditions", test_missing_conditions);
    g_test_add_func("/raw_directory/reference-counts", test_reference_counts);
    g_test_add_func("/raw_directory/replay", test_replay);
    g_test_add_func("/raw_directory/cms-sample", test_cms_sample);
    return g_test_run();
}
