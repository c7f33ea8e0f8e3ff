/* The input is a byte that picks an event file and a job, and a list of edits. The edits go through
 * HDF5, so the file stays well formed, and it is our checks that they try. */
#include "fuzz.h"

#include "hdf5_edits.h"
#include "tests/plugins/io/sample_source.h"

enum { PIXELS = 3, KEEP_ALL = 4, WRITE = 8, SKIP = 16, REUSE = 32 };

#define READER "input = { plugin = \"event_file\"; };"

typedef struct {
    const char *chain, *reused;
    char *bytes;
    size_t size;
    GPtrArray *objects;
} Base;

static Base bases[] = {
    {"modules = {" READER "}; keep = [ \"shapes\", \"score\" ];", "shapes"},
    {"modules = {" READER FUZZ_PIXEL_MODULES "}; keep = [ \"hits\" ];", "digis"},
};
static char *folder, *path, *output;

static void load(Base *base)
{
    g_assert_true(g_file_get_contents(path, &base->bytes, &base->size, NULL));
    base->objects = hdf5_edits_list_objects(path);
}

static void write_pixel_file(void)
{
    g_autofree char *input = test_data_directory("pixels");
    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    fuzz_add_raw_events(words);
    fuzz_write(input, "raw.bin", words->data, words->len * sizeof(uint32_t));
    SgOptions options = fuzz_options();
    options.output = path;
    const char *chain = "modules = {" FUZZ_PIXEL_MODULES "}; keep = [ \"raw\", \"digis\" ];";
    g_assert_cmpint(fuzz_run(chain, input, options), ==, SG_END);
}

static void add_seed(uint8_t flags, Hdf5Edit edit)
{
    uint8_t seed[1 + sizeof edit] = {flags};
    memcpy(seed + 1, &edit, sizeof edit);
    fuzz_add_seed(seed, sizeof seed);
}

/* A run has few executions, so the seeds touch every object of the small file already. */
static void add_seeds(void)
{
    for (int action = 0; action < N_HDF5_ACTIONS; action++) {
        for (uint8_t flags = 0; flags < 32; flags += 7) {
            add_seed(flags | (flags & 1 ? REUSE : 0),
                     (Hdf5Edit){(uint8_t)action, (uint8_t)(3 * flags + action), flags, 1, 1});
        }
    }
    for (guint k = 0; k < bases[0].objects->len; k++) {
        const uint8_t object = (uint8_t)k;
        add_seed(KEEP_ALL | WRITE, (Hdf5Edit){SET_ENTRY, object, 1, 0, k % 2 ? 2 : 99});
        add_seed(KEEP_ALL | SKIP, (Hdf5Edit){SET_ENTRY, object, 1, 0, k % 2 ? 99 : 2});
        add_seed(KEEP_ALL, (Hdf5Edit){RESIZE_GROUP, object, 0, 0, k % 2 ? 1000 : 1 << 30});
        add_seed(0, (Hdf5Edit){REPLACE, object, 0, (uint8_t)(12 + k % 4 + k % 3 * 0x60), 1});
        add_seed(0, (Hdf5Edit){k < 12 ? SET_NUMBER : REMOVE_ATTRIBUTE, 0, object, 20, 2});
    }
}

void fuzz_set_up(void)
{
    folder = fuzz_folder("files");
    path = g_build_filename(folder, "fuzz.h5", NULL);
    output = g_build_filename(folder, "out.h5", NULL);
    sample_write((SampleJob){.n_events = 4, .n_rows = 2, .options.threads = 1}, path, NULL);
    load(&bases[0]);
    write_pixel_file();
    load(&bases[1]);
    add_seeds();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0) {
        return 0;
    }
    const uint8_t flags = data[0];
    const Base *base = &bases[(flags & PIXELS) == PIXELS];
    const size_t n_edits = (size - 1) / sizeof(Hdf5Edit);
    g_autofree Hdf5Edit *edits = g_memdup2(data + 1, n_edits * sizeof(Hdf5Edit));
    fuzz_write(folder, "fuzz.h5", base->bytes, base->size);
    hdf5_edits_apply(path, base->objects, edits, n_edits);

    const char *const all[] = {"*", NULL}, *const reused[] = {base->reused, NULL};
    SgOptions options = fuzz_options();
    options.keep = flags & KEEP_ALL ? all : NULL;
    options.reuse = flags & REUSE ? reused : NULL;
    options.output = flags & WRITE ? output : NULL;
    options.skip_failed_events = flags & SKIP;
    options.batch = 3;
    /* What we write from a file that we accepted must be readable too. */
    if (fuzz_run(base->chain, path, options) == SG_END && options.output) {
        options = fuzz_options();
        options.keep = all;
        options.skip_failed_events = true;
        g_assert_cmpint(fuzz_run(bases[0].chain, output, options), ==, SG_END);
    }
    return 0;
}
