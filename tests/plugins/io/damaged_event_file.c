/* Event files that were cut, corrupted or edited, and HDF5 files of other programs. */
#include "tests/plugins/io/reading.h"
#include "tests/plugins/io/sample_source.h"
#include "tests/support/data_directory.h"

#include <hdf5.h>

#define KEEP_SHAPES "keep = [\"shapes\"];\n"

enum { N_EVENTS = 4, N_ROWS = 2 };

/* Its offsets of `shapes` are 0, 2, 2, 6, 11. */
static char *write_sample(void)
{
    char *path = test_temporary_path("edited.h5");
    sample_write((SampleJob){N_EVENTS, N_ROWS, .options.overwrite = true}, path, NULL);
    return path;
}

typedef enum { REMOVE, RESIZE, SET_ENTRY, REPLACE, REMOVE_ATTRIBUTE, SET_VERSION } Action;

typedef struct {
    Action action;
    const char *object, *attribute;
    hsize_t place;
    uint64_t value;
    const char *message;
} Edit;

static void edit_dataset(hid_t dataset, const Edit *edit)
{
    if (edit->action == RESIZE) {
        g_assert_cmpint(H5Dset_extent(dataset, &edit->place), >=, 0);
        return;
    }
    const hid_t space = H5Dget_space(dataset);
    const hid_t one = H5Screate(H5S_SCALAR);
    H5Sselect_elements(space, H5S_SELECT_SET, 1, &edit->place);
    g_assert_cmpint(H5Dwrite(dataset, H5T_NATIVE_UINT64, one, space, H5P_DEFAULT, &edit->value), >=,
                    0);
    H5Sclose(one);
    H5Sclose(space);
}

/* By floats in `place` dimensions. */
static void replace_dataset(hid_t file, const Edit *edit)
{
    H5Ldelete(file, edit->object, H5P_DEFAULT);
    const hid_t space = H5Screate_simple((int)edit->place, (hsize_t[]){N_EVENTS + 1, 2}, NULL);
    H5Dclose(H5Dcreate2(file, edit->object, H5T_NATIVE_FLOAT, space, H5P_DEFAULT, H5P_DEFAULT,
                        H5P_DEFAULT));
    H5Sclose(space);
}

static void apply(const char *path, const Edit *edit)
{
    const hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    if (edit->action == REMOVE) {
        H5Ldelete(file, edit->object, H5P_DEFAULT);
    } else if (edit->action == REPLACE) {
        replace_dataset(file, edit);
    } else if (edit->action == REMOVE_ATTRIBUTE) {
        H5Adelete_by_name(file, edit->object, edit->attribute, H5P_DEFAULT);
    } else if (edit->action == SET_VERSION) {
        const hid_t attribute = H5Aopen(file, "format_version", H5P_DEFAULT);
        H5Awrite(attribute, H5T_NATIVE_UINT64, &edit->value);
        H5Aclose(attribute);
    } else {
        const hid_t dataset = H5Dopen2(file, edit->object, H5P_DEFAULT);
        edit_dataset(dataset, edit);
        H5Dclose(dataset);
    }
    g_assert_cmpint(H5Fclose(file), >=, 0);
}

static void test_edits(void)
{
    static const Edit edits[] = {
        {SET_VERSION, .value = 3, .message = "has format version 3, * up to format version 2"},
        {REMOVE_ATTRIBUTE, "/", "format_version", .message = "HDF5 file, but not an event file"},
        {REMOVE_ATTRIBUTE, "/", "chain", .message = "the attribute 'chain' is missing"},
        {REMOVE_ATTRIBUTE, "shapes", "kind", .message = "/shapes is not a product"},
        {REMOVE_ATTRIBUTE, "shapes/angle", "counted_by", .message = "/shapes/angle has * entries"},
        {REMOVE, "events", .message = "/events/id is missing"},
        {REMOVE, "conditions", .message = "/conditions/ is missing"},
        {REMOVE, "shapes/offsets", .message = "/shapes/offsets is missing"},
        {REMOVE, "shapes/n_corners", .message = "/shapes/angle is counted by 'n_corners'"},
        {REPLACE, "shapes/offsets", .place = 1, .message = "/shapes/offsets has the wrong type"},
        {REPLACE, "shapes/f32", .place = 2, .message = "/shapes/f32 is not a column"},
        {RESIZE, "events/status", .place = 3, .message = "status has 3 entries; expected 4"},
        {RESIZE, "shapes/offsets", .place = 9, .message = "offsets has 9 entries; expected 5"},
        {RESIZE, "shapes/u16", .place = 10, .message = "/shapes/u16 has 10 entries; expected 11"},
        {RESIZE, "shapes/colour", .place = 1, .message = "/shapes/colour has 1 entries"},
        {SET_ENTRY, "shapes/offsets", .value = 1, .message = "offsets does not begin with 0"},
        {SET_ENTRY, "shapes/offsets", .place = 2, .value = 1, .message = "event 1 the rows 2 to 1"},
        {SET_ENTRY, "shapes/offsets", .place = 1, .value = UINT64_MAX, .message = "must rise"},
        {SET_ENTRY, "shapes/n_corners", .value = UINT32_MAX, .message = "n_corners adds up to"},
        {SET_ENTRY, "shapes/n_corners", .value = 0, .message = "n_corners adds up to"},
        {SET_ENTRY, "shapes/parent", .value = 2, .message = "parent"},
        {SET_ENTRY, "events/status", .value = 9, .message = "event 0 the unknown status 9"},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(edits); k++) {
        g_autofree char *path = write_sample();
        apply(path, &edits[k]);
        assert_unreadable(KEEP_SHAPES, path, edits[k].message);
    }
}

static void test_only_needed_products_are_read(void)
{
    g_autofree char *path = write_sample();
    apply(path, &(Edit){SET_ENTRY, "score/offsets", .place = 1, .value = 99});
    g_assert_cmpuint(sample_verify(path, N_ROWS, 0), ==, N_EVENTS);
    assert_unreadable("keep = [\"score\"];\n", path, "/score/offsets gives event 0");
}

static void test_cut_short(void)
{
    g_autofree char *path = write_sample();
    g_autofree char *bytes = NULL;
    size_t size = 0;
    g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    for (size--; size >= 8; size /= 2) {
        test_file_cut("/", path, size);
        assert_unreadable(KEEP_SHAPES, path, "edited.h5, which may be cut short");
    }
}

static void test_flipped_bit(void)
{
    g_autofree char *path = write_sample();
    g_autoptr(TestEvents) events = run_on(KEEP_SHAPES, path, NULL);
    ShapesIn shapes;
    test_events_view(events, "shapes", 0, &Shapes_schema, &shapes);
    g_autofree char *bytes = NULL;
    size_t size = 0;
    g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    char *value = memmem(bytes, size, shapes.f64, sizeof *shapes.f64);
    g_assert_nonnull(value);
    *value ^= 1;
    test_file_write("/", path, bytes, size);
    assert_unreadable(KEEP_SHAPES, path, "/shapes/f64 is damaged");
}

/* A large batch reads chunks ahead of its events, and a damaged one must not fail an earlier event.
 */
static void test_reading_ahead(void)
{
    enum { MANY_EVENTS = 36, MANY_ROWS = 9000, DAMAGED_EVENT = 32 };
    g_autofree char *path = test_temporary_path("long.h5");
    sample_write((SampleJob){MANY_EVENTS, MANY_ROWS}, path, NULL);
    g_assert_cmpuint(sample_verify(path, MANY_ROWS, 17), ==, MANY_EVENTS);
    g_autoptr(TestEvents) events = run_on(KEEP_SHAPES, path, NULL);
    ShapesIn shapes;
    test_events_view(events, "shapes", DAMAGED_EVENT, &Shapes_schema, &shapes);
    g_autofree char *bytes = NULL;
    size_t size = 0;
    g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    char *value = memmem(bytes, size, shapes.f64 + 1, sizeof *shapes.f64);
    g_assert_nonnull(value);
    *value ^= 1;
    test_file_write("/", path, bytes, size);

    uint64_t n_events[2];
    for (int is_large = 0; is_large < 2; is_large++) {
        SgOptions options = options_reading(SG_NAMES(path));
        options.batch = is_large ? MANY_EVENTS / 2 : 1;
        SgError error;
        SgChain *chain = sg_chain_parse(KEEP_SHAPES, "read.cfg", &error);
        SgJob *job = sg_job_open(chain, &options, &error);
        for (const SgBatch *batch; sg_job_next(job, &batch, &error) == SG_OK;) {
            sg_job_release(job, batch);
        }
        test_assert_mentions(error.message, "/shapes/f64 is damaged");
        n_events[is_large] = sg_job_report(job)->events;
        sg_job_close(job);
        sg_chain_close(chain);
    }
    g_assert_cmpuint(n_events[0], >, MANY_EVENTS / 2);
    g_assert_cmpuint(n_events[1], ==, n_events[0]);
}

/* HDF5 keeps no checksum on its heap of texts, and checks only the signature and the version. */
static void test_damaged_heap(void)
{
    g_autofree char *path = write_sample();
    g_autofree char *bytes = NULL;
    size_t size = 0;
    g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    char *heap = memmem(bytes, size, "GCOL", 4);
    g_assert_nonnull(heap);
    for (size_t at = 0; at < 5; at++) {
        heap[at] ^= 0x40;
        test_file_write("/", path, bytes, size);
        heap[at] ^= 0x40;
        assert_unreadable(KEEP_SHAPES, path, "edited.h5: *attribute");
    }
}

/* HDF5 would give zeros for the entries that were never written. */
static void test_unwritten_entries(void)
{
    g_autofree char *path = write_sample();
    apply(path, &(Edit){SET_ENTRY, "score/offsets", .place = N_EVENTS, .value = 1000});
    apply(path, &(Edit){RESIZE, "score/tried", .place = 1000});
    apply(path, &(Edit){RESIZE, "score/won", .place = 1000});
    assert_unreadable("keep = [\"score\"];", path, "/score/tried is damaged, * not stored");
}

static void test_hdf5_prints_nothing(void)
{
    if (g_test_subprocess()) {
        test_cut_short();
        return;
    }
    g_test_trap_subprocess(NULL, 0, 0);
    g_test_trap_assert_passed();
    g_test_trap_assert_stderr("");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/damaged_event_file/edits", test_edits);
    g_test_add_func("/damaged_event_file/only-needed-products-are-read",
                    test_only_needed_products_are_read);
    g_test_add_func("/damaged_event_file/cut-short", test_cut_short);
    g_test_add_func("/damaged_event_file/flipped-bit", test_flipped_bit);
    g_test_add_func("/damaged_event_file/reading-ahead", test_reading_ahead);
    g_test_add_func("/damaged_event_file/damaged-heap", test_damaged_heap);
    g_test_add_func("/damaged_event_file/unwritten-entries", test_unwritten_entries);
    g_test_add_func("/damaged_event_file/hdf5-prints-nothing", test_hdf5_prints_nothing);
    return g_test_run();
}
