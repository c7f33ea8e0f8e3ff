/* Writing event files, and reading them back. */
#include "tests/plugins/io/reading.h"
#include "tests/plugins/io/sample_source.h"

#include <glib/gstdio.h>
#include <hdf5.h>
#include <signal.h>
#include <sys/resource.h>

#define KEEP_SHAPES "keep = [\"shapes\"];\n"

static bool exists(const char *path)
{
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static void read_dataset(const char *path, const char *name, hid_t type, void *values,
                         hssize_t length)
{
    const hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    const hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    const hid_t space = H5Dget_space(dataset);
    g_assert_cmpint(H5Sget_simple_extent_npoints(space), ==, length);
    g_assert_cmpint(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values), >=, 0);
    H5Sclose(space);
    H5Dclose(dataset);
    H5Fclose(file);
}

#define assert_stored(path, name, ...)                                                             \
    do {                                                                                           \
        const uint64_t expected[] = {__VA_ARGS__};                                                 \
        uint64_t found[G_N_ELEMENTS(expected)];                                                    \
        read_dataset(path, name, H5T_NATIVE_UINT64, found, G_N_ELEMENTS(expected));                \
        g_assert_cmpmem(found, sizeof found, expected, sizeof expected);                           \
    } while (0)

static void test_round_trip(void)
{
    /* Columns shorter than a chunk, of many chunks, and with many chunks in one event. */
    static const uint32_t cases[][3] = {{0, 1, 0},     {1, 1, 0},     {9, 3, 1},
                                        {40000, 1, 0}, {300, 500, 7}, {3, 150000, 1}};
    for (size_t k = 0; k < G_N_ELEMENTS(cases); k++) {
        g_autofree char *path = test_temporary_path("round trip.h5");
        const SampleJob job = {cases[k][0], cases[k][1],
                               .options = {.batch = cases[k][2], .overwrite = true}};
        sample_write(job, path, NULL);
        g_assert_cmpuint(sample_verify(path, job.n_rows, 5), ==, job.n_events);
    }
}

static void test_layout(void)
{
    g_autofree char *path = test_temporary_path("layout.any-name");
    sample_write((SampleJob){4, 2, .scale = 9.0f}, path, NULL);
    assert_stored(path, "/events/id", 0, 1, 2, 3);
    assert_stored(path, "/shapes/offsets", 0, 2, 2, 6, 11);
    assert_stored(path, "/score/tried", 4, 4, 4, 4);
    assert_stored(path, "/conditions/setup/offsets", 0, 1);
    assert_stored(path, "/conditions/setup/scale", 9);
    GStatBuf status;
    g_assert_no_errno(g_stat(path, &status));
    g_assert_cmpint(status.st_size, <, 64 << 10);
}

/* HDF5 verifies each chunk that it reads. */
static void test_checksums_are_those_of_hdf5(void)
{
    enum { MAX_ROWS = 300001 };
    static const uint32_t lengths[] = {1, 2, 8191, 8192, 8193, MAX_ROWS};
    g_autofree char *path = test_temporary_path("checksums.h5");
    g_autofree uint8_t *values = g_malloc(MAX_ROWS);
    for (size_t k = 0; k < G_N_ELEMENTS(lengths); k++) {
        sample_write((SampleJob){1, lengths[k], .options.overwrite = true}, path, NULL);
        for (const char *const *name = SG_NAMES("/shapes/u8", "/shapes/parent", "/shapes/f64");
             *name; name++) {
            read_dataset(path, *name, H5T_NATIVE_UINT8, values, lengths[k]);
        }
    }
}

static void assert_same_text(const char *found, const char *expected)
{
    g_assert_cmpstr(found ? found : "", ==, expected ? expected : "");
}

static void assert_same_schema(const SgSchema *found, const SgSchema *expected)
{
    assert_same_text(found->name, expected->name);
    assert_same_text(found->description, expected->description);
    g_assert_cmpint(found->kind, ==, expected->kind);
    g_assert_cmpuint(found->n_columns, ==, expected->n_columns);
    for (uint32_t k = 0; k < found->n_columns; k++) {
        const SgColumn *a = sg_schema_column(found, k);
        const SgColumn *b = sg_schema_column(expected, k);
        g_assert_cmpint(a->type, ==, b->type);
        assert_same_text(a->name, b->name);
        assert_same_text(a->unit, b->unit);
        assert_same_text(a->description, b->description);
        g_assert_cmpstr(a->counted_by, ==, b->counted_by);
        g_assert_cmpstr(a->refers_to, ==, b->refers_to);
        g_assert_cmpstr(a->ratio, ==, b->ratio);
        g_assert_cmpstr(a->ratio_of, ==, b->ratio_of);
    }
}

static void test_schemas(void)
{
    g_autofree char *path = test_temporary_path("schemas.h5");
    sample_write((SampleJob){0}, path, NULL);
    SgError error;
    SgChain *chain = sg_chain_parse("keep = [\"shapes\", \"score\"];\n", "read.cfg", &error);
    const SgOptions options = options_reading(SG_NAMES(path));
    SgJob *job = sg_job_open(chain, &options, &error);
    g_assert_nonnull(job);
    assert_same_schema(sg_job_report(job)->products[0]->schema, &Shapes_schema);
    assert_same_schema(sg_job_report(job)->products[1]->schema, &Score_schema);
    sg_job_close(job);
    sg_chain_close(chain);
}

static void test_conditions_and_provenance(void)
{
    g_autofree char *path = test_temporary_path("conditions.h5");
    sample_write((SampleJob){1, 1, .scale = 2.5f}, path, NULL);
    g_autoptr(TestEvents) events = run_on(KEEP_SHAPES, path, NULL);
    SetupIn setup;
    test_events_view(events, "setup", 0, &Setup_schema, &setup);
    g_assert_true(setup.rows.count == 1 && setup.scale[0] == 2.5f);

    SgError error;
    SgChain *chain = sg_chain_parse(KEEP_SHAPES, "read.cfg", &error);
    const SgOptions options = options_reading(SG_NAMES(path));
    SgJob *job = sg_job_open(chain, &options, &error);
    g_assert_nonnull(job);
    g_assert_cmpstr(sg_job_report(job)->provenance->version, ==, sg_version());
    test_assert_mentions(sg_job_report(job)->provenance->chain, "judge");
    sg_job_close(job);
    sg_chain_close(chain);
}

static void test_filter(void)
{
    g_autofree char *path = test_temporary_path("filter.h5");
    sample_write((SampleJob){6, 1, .chain = "filter = \"shapes\";", .options.batch = 1}, path,
                 NULL);
    assert_stored(path, "/events/id", 0, 2, 3, 5);
    g_assert_cmpuint(sample_verify(path, 1, 0), ==, 4);
}

static void assert_reason(const char *path)
{
    const hid_t text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, H5T_VARIABLE);
    H5Tset_cset(text, H5T_CSET_UTF8);
    char *reason = NULL;
    read_dataset(path, "/events/skip_reason", text, (void *)&reason, 1);
    test_assert_mentions(reason, "these shapes are ugly");
    H5free_memory(reason);
    H5Tclose(text);
}

static void test_skipped_events_are_copied(void)
{
    g_autofree char *path = test_temporary_path("skipped.h5");
    g_autofree char *copy = test_temporary_path("copy.h5");
    sample_write((SampleJob){4, 2, .refused_event = 2, .options.skip_failed_events = true}, path,
                 NULL);
    assert_stored(path, "/shapes/offsets", 0, 2, 2, 2, 7);
    assert_reason(path);

    SgOptions options = options_reading(SG_NAMES(path));
    options.keep = SG_NAMES("*");
    options.output = copy;
    test_events_free(test_run_with(KEEP_SHAPES, NULL, &options, NULL));
    assert_reason(copy);
    assert_stored(copy, "/events/status", 0, 0, SG_EVENT_FAILED, 0);
    assert_stored(copy, "/events/source_id", SAMPLE_SOURCE_ID(0), SAMPLE_SOURCE_ID(1),
                  SAMPLE_SOURCE_ID(2), SAMPLE_SOURCE_ID(3));
    g_assert_cmpuint(sample_verify(copy, 2, 0), ==, 3);
}

static void test_several_inputs(void)
{
    g_autofree char *first = test_temporary_path("first.h5");
    g_autofree char *alike = test_temporary_path("alike.h5");
    g_autofree char *other = test_temporary_path("other.h5");
    sample_write((SampleJob){2, 1, .scale = 1.0f}, first, NULL);
    sample_write((SampleJob){3, 1, .scale = 1.0f, .chain = "filter = \"score\";"}, alike, NULL);
    sample_write((SampleJob){3, 1, .scale = 2.0f}, other, NULL);
    SgOptions options = options_reading(SG_NAMES(first, alike));
    g_autoptr(TestEvents) events = test_run_with(KEEP_SHAPES, NULL, &options, NULL);
    g_assert_cmpuint(test_events_count(events), ==, 5);
    options.inputs = SG_NAMES(first, other);
    SgError error;
    SgChain *chain = sg_chain_parse(KEEP_SHAPES, "read.cfg", &error);
    options.batch = 8;
    SgJob *job = sg_job_open(chain, &options, &error);
    for (uint32_t input = 0; input < 2; input++) {
        const SgBatch *batch;
        g_assert_cmpint(sg_job_next(job, &batch, &error), ==, SG_OK);
        g_assert_cmpuint(batch->n_events, ==, 2 + input);
        const float *scale = batch->conditions[0]->columns[0];
        g_assert_cmpfloat(*scale, ==, (float)(1 + input));
        sg_job_release(job, batch);
    }
    sg_job_close(job);
    sg_chain_close(chain);
}

static void test_stopping_early(void)
{
    g_autofree char *path = test_temporary_path("stopped.h5");
    g_autofree char *partial = g_strconcat(path, ".partial", NULL);
    SgError error;
    g_assert_cmpint(sample_write((SampleJob){9, 2, .refused_event = 5}, path, &error), ==,
                    SG_FAILED);
    g_assert_false(exists(path));
    g_assert_cmpuint(sample_verify(partial, 2, 0), ==, 5);

    SgOptions options = options_reading(SG_NAMES(partial));
    options.output = path;
    g_assert_null(test_run_with(KEEP_SHAPES, NULL, &options, &error));
    test_assert_mentions(error.message, "would replace the input");
    g_assert_cmpuint(sample_verify(partial, 2, 0), ==, 5);

    g_assert_cmpint(sample_write((SampleJob){9, 2}, path, &error), ==, SG_INVALID);
    test_assert_mentions(error.message, "stopped after 5 events; --resume continues");
    sample_write((SampleJob){9, 2, .options.resume = true}, path, NULL);
    g_assert_cmpuint(sample_verify(path, 2, 0), ==, 9);
    g_assert_true(exists(path) && !exists(partial));
}

static void assert_unwritable(SampleJob job, const char *path, const char *pattern)
{
    SgError error = {0};
    g_autofree char *partial = g_strconcat(path, ".partial", NULL);
    g_assert_cmpint(sample_write(job, path, &error), !=, SG_END);
    test_assert_mentions(error.message, pattern);
    g_assert_false(exists(partial));
}

static void test_refusals(void)
{
    g_autofree char *path = test_temporary_path("refusals.h5");
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *nowhere = g_build_filename(folder, "absent", "out.h5", NULL);
    assert_unwritable((SampleJob){1, 1}, nowhere, "cannot write *out.h5: ");
    assert_unwritable((SampleJob){1, 1, .options.overwrite = true}, folder, "not a regular file");
    for (const char *const *label = SG_NAMES("events", "conditions"); *label; label++) {
        assert_unwritable((SampleJob){1, 1, .extra_label = *label}, path, "reserves the label");
    }
    sample_write((SampleJob){2, 1}, path, NULL);
    assert_unwritable((SampleJob){3, 1}, path, "refusals.h5 already exists");
    g_assert_cmpuint(sample_verify(path, 1, 0), ==, 2);
}

/* A limit on the size of files stands in for a full disk. */
static SgStatus write_within(rlim_t bytes, SampleJob job, const char *path, SgError *error)
{
    struct rlimit usual;
    g_assert_no_errno(getrlimit(RLIMIT_FSIZE, &usual));
    (void)signal(SIGXFSZ, SIG_IGN);
    g_assert_no_errno(setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, usual.rlim_max}));
    const SgStatus status = sample_write(job, path, error);
    g_assert_no_errno(setrlimit(RLIMIT_FSIZE, &usual));
    return status;
}

static void test_full_disk(void)
{
    g_autofree char *path = test_temporary_path("full.h5");
    g_autofree char *partial = g_strconcat(path, ".partial", NULL);
    const SampleJob job = {1000, 1000, .options = {.batch = 3, .resume = true}};
    for (rlim_t bytes = 100; bytes < 16 << 20; bytes *= 5) {
        SgError error;
        g_assert_cmpint(write_within(bytes, job, path, &error), !=, SG_END);
        test_assert_mentions(error.message, "cannot write *full.h5: File too large");
        g_assert_false(exists(path));
        const uint32_t n_saved = exists(partial) ? sample_verify(partial, job.n_rows, 0) : 0;
        g_assert_true(bytes < 4 << 20 || n_saved > 50);
    }
    sample_write(job, path, NULL);
    g_assert_cmpuint(sample_verify(path, job.n_rows, 0), ==, job.n_events);
}

static void break_disk(uint32_t event)
{
    if (event == 100) {
        g_assert_no_errno(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, 1000}));
    }
}

/* Writes fail within space that was reserved. The program must still be able to exit. */
static void test_failing_disk(void)
{
    if (g_test_subprocess()) {
        g_autofree char *path = test_temporary_path("broken.h5");
        (void)signal(SIGXFSZ, SIG_IGN);
        assert_unwritable((SampleJob){110, 1000, .on_event = break_disk,
                                      .options = {.batch = 1, .checkpoint_seconds = 1e6}},
                          path, "cannot write *broken.h5: File too large");
        g_assert_false(exists(path));
        return;
    }
    g_test_trap_subprocess(NULL, 0, 0);
    g_test_trap_assert_passed();
    g_test_trap_assert_stderr("");
}

static void limit_files(uint32_t event)
{
    struct rlimit limit;
    if (event == 90) {
        g_assert_no_errno(getrlimit(RLIMIT_FSIZE, &limit));
        g_assert_no_errno(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, limit.rlim_max}));
    }
}

/* A large file is written by a second thread, whose failure must be heard too. */
static void test_large_file(void)
{
    g_autofree char *path = test_temporary_path("large.h5");
    SampleJob job = {100, 30000, .on_event = limit_files,
                     .options = {.batch = 1, .resume = true, .checkpoint_seconds = 0.2}};
    SgError error;
    g_assert_cmpint(write_within(1 << 30, job, path, &error), ==, SG_FAILED);
    test_assert_mentions(error.message, "cannot write *large.h5: File too large");
    g_assert_false(exists(path));
    job.on_event = NULL;
    job.options.checkpoint_seconds = 1e6;
    sample_write(job, path, NULL);
    GStatBuf status;
    g_assert_no_errno(g_stat(path, &status));
    g_assert_cmpint(status.st_size, >, 48 << 20);
    g_assert_cmpuint(sample_verify(path, job.n_rows, 0), ==, job.n_events);
    g_assert_no_errno(g_remove(path));
}

static void *write_and_verify(void *path)
{
    sample_write((SampleJob){60, 1500, .options = {.threads = 2, .batch = 2}}, path, NULL);
    g_assert_cmpuint(sample_verify(path, 1500, 1), ==, 60);
    return path;
}

static void test_jobs_on_several_threads(void)
{
    GThread *threads[3];
    for (size_t k = 0; k < G_N_ELEMENTS(threads); k++) {
        g_autofree char *name = g_strdup_printf("thread%zu.h5", k);
        threads[k] = g_thread_new(name, write_and_verify, test_temporary_path(name));
    }
    for (size_t k = 0; k < G_N_ELEMENTS(threads); k++) {
        g_free(g_thread_join(threads[k]));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/event_file/round-trip", test_round_trip);
    g_test_add_func("/event_file/layout", test_layout);
    g_test_add_func("/event_file/checksums-are-those-of-hdf5", test_checksums_are_those_of_hdf5);
    g_test_add_func("/event_file/schemas", test_schemas);
    g_test_add_func("/event_file/conditions-and-provenance", test_conditions_and_provenance);
    g_test_add_func("/event_file/filter", test_filter);
    g_test_add_func("/event_file/skipped-events-are-copied", test_skipped_events_are_copied);
    g_test_add_func("/event_file/several-inputs", test_several_inputs);
    g_test_add_func("/event_file/stopping-early", test_stopping_early);
    g_test_add_func("/event_file/refusals", test_refusals);
    g_test_add_func("/event_file/full-disk", test_full_disk);
    g_test_add_func("/event_file/failing-disk", test_failing_disk);
    g_test_add_func("/event_file/large-file", test_large_file);
    g_test_add_func("/event_file/jobs-on-several-threads", test_jobs_on_several_threads);
    return g_test_run();
}
