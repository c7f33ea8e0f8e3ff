/* The result of every method depends neither on how a job is split, nor on any order in its input.
 */
#include "tests/chains/scene.h"
#include "tests/support/property.h"

enum { N_EVENTS = 7 };

/* Collisions, and random shares of them down to nothing. */
static TestEvents *uneven_events(void)
{
    TestEvents *input = scene_events_new();
    for (uint32_t event = 0; event < N_EVENTS; event++) {
        g_auto(Scene) scene = simulated_scene(event % N_SCENES);
        const uint32_t thirds = event < N_SCENES ? 3 : random_below(3);
        g_array_set_size(scene.pixels, scene.pixels->len * thirds / 3);
        g_array_set_size(scene.deposits, scene.deposits->len * thirds / 3);
        add_scene(input, &scene);
    }
    return input;
}

static TestEvents *run_plainly(const char *chain, const TestEvents *input, SgDevice device)
{
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    options.threads = 1;
    return run_told(chain, input, &options, NULL);
}

/* The chain, to be freed, with each of the main modules on `device` or on the CPU. */
static char *randomly_placed(SgDevice device)
{
    g_autoptr(GString) settings = g_string_new(NULL);
    for (const char *const *label = every_label; *label && device == SG_DEVICE_GPU; label++) {
        if (!strchr(*label, '.') && one_in(4)) {
            g_string_append_printf(settings, "%s = { device = \"cpu\"; };", *label);
        }
    }
    return every_method_chain(settings->str, every_label);
}

static void test_splits(SgDevice device)
{
    g_autoptr(TestEvents) input = uneven_events();
    g_autofree char *plain = every_method_chain("", every_label);
    g_autoptr(TestEvents) expected = run_plainly(plain, input, SG_DEVICE_CPU);
    for (uint32_t round = 0; round < count_rounds(device == SG_DEVICE_GPU ? 3 : 8); round++) {
        g_autofree char *chain = randomly_placed(device);
        const SgOptions options = random_options(device, N_EVENTS);
        g_autoptr(TestEvents) found = run_told(chain, input, &options, NULL);
        test_assert_same_events(found, expected);
    }
}

/* The limits rise until every event fits, so that memory runs out in ever later modules. */
static void test_memory_limits(SgDevice device)
{
    g_autoptr(TestEvents) input = uneven_events();
    g_autofree char *chain = every_method_chain("", every_label);
    g_autoptr(TestEvents) expected = run_plainly(chain, input, SG_DEVICE_CPU);
    for (uint32_t round = 0; round < count_rounds(1); round++) {
        uint32_t n_skipped = N_EVENTS, n_limits = 0;
        for (uint64_t limit = 50000; n_skipped > 0; limit += limit / 2 + random_below(limit)) {
            SgOptions options = random_options(device, N_EVENTS);
            options.memory = limit;
            n_skipped = check_memory_limit(chain, input, options, expected, every_label);
            n_limits++;
        }
        g_assert_cmpuint(n_limits, >, 1);
    }
}

static void test_shuffled_pixels_and_cells(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)g_test_rand_int());
    g_autofree char *chain = every_method_chain("", every_label);
    for (uint32_t round = 0; round < count_rounds(N_SCENES); round++) {
        g_auto(Scene) scene = simulated_scene(round % N_SCENES);
        g_autoptr(TestEvents) input = scene_events_new();
        add_scene(input, &scene);
        shuffle(scene.pixels, random);
        shuffle(scene.deposits, random);
        add_scene(input, &scene);
        const SgOptions options = random_options(device, 2);
        g_autoptr(TestEvents) result = run_told(chain, input, &options, NULL);
        assert_same_products(result, 1, result, 0, reconstructed_labels);
    }
}

/* Starts an event whose hit k is hit order[k] of `from`. */
static void add_reordered_hits(TestEvents *events, const SgHits *from, const uint32_t *order)
{
    SgHits to;
    test_events_next(events);
    test_events_add(events, "hits", &SgHits_schema, from->rows.count, 0, &to);
    for (uint32_t c = 0; c < SgHits_schema.n_columns; c++) {
        const SgColumn *column = sg_schema_column(&SgHits_schema, c);
        const size_t size = sg_type_size(column->type);
        for (uint32_t row = 0; !column->optional && row < from->rows.count; row++) {
            memcpy(G_STRUCT_MEMBER(char *, &to, column->offset) + size * row,
                   G_STRUCT_MEMBER(char *, from, column->offset) + size * order[row], size);
        }
    }
}

static int by_text(const void *first, const void *second)
{
    return strcmp(*(char *const *)first, *(char *const *)second);
}

/* Appends every column that has a value for each row, exactly. */
static void describe_row(GString *text, const SgSchema *schema, const void *view, uint32_t row)
{
    for (uint32_t c = 0; c < schema->n_columns; c++) {
        const SgColumn *column = sg_schema_column(schema, c);
        const size_t size = sg_type_size(column->type);
        uint64_t bits = 0;
        if (!column->counted_by) {
            memcpy(&bits, G_STRUCT_MEMBER(char *, view, column->offset) + size * row, size);
            g_string_append_printf(text, " %s=%" G_GINT64_MODIFIER "x", column->name, bits);
        }
    }
}

/* Asserts that event 1 has the tracks of event 0, in any order, on the hits moved by `order`. */
static void assert_same_tracks(const TestEvents *result, const char *label, const uint32_t *order)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) expected = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t event = 0; event < 2; event++) {
        VIEW(SgTracks, tracks, result, label, event);
        for (uint32_t row = 0; row < tracks.rows.count; row++) {
            GString *text = g_string_new(label);
            for (uint32_t item = tracks.first_item[row]; item < tracks.first_item[row + 1];
                 item++) {
                const uint32_t hit = tracks.hits[item];
                g_string_append_printf(text, " %u", event ? order[hit] : hit);
            }
            describe_row(text, &SgTracks_schema, &tracks, row);
            g_ptr_array_add(event ? found : expected, g_string_free(text, FALSE));
        }
    }
    g_ptr_array_sort(found, by_text);
    g_ptr_array_sort(expected, by_text);
    g_assert_cmpuint(expected->len, >, 0);
    g_assert_cmpuint(found->len, ==, expected->len);
    for (guint row = 0; row < found->len; row++) {
        g_assert_cmpstr(found->pdata[row], ==, expected->pdata[row]);
    }
}

static void assert_same_vertices(const TestEvents *result, const char *label)
{
    g_autoptr(GString) found = g_string_new(label);
    g_autoptr(GString) expected = g_string_new(label);
    for (uint32_t event = 0; event < 2; event++) {
        VIEW(SgVertices, vertices, result, label, event);
        g_assert_cmpuint(vertices.rows.count, >, 0);
        for (uint32_t row = 0; row < vertices.rows.count; row++) {
            describe_row(event ? found : expected, &SgVertices_schema, &vertices, row);
        }
    }
    g_assert_cmpstr(found->str, ==, expected->str);
}

static void test_shuffled_hits(SgDevice device)
{
    g_autoptr(TestEvents) raw = uneven_events();
    g_autofree char *to_hits = every_method_chain("", SG_NAMES("hits"));
    g_autoptr(TestEvents) measured = run_plainly(to_hits, raw, SG_DEVICE_CPU);
    g_autofree char *chain = every_method_chain("", tracking_labels);
    for (uint32_t round = 0; round < count_rounds(N_SCENES); round++) {
        VIEW(SgHits, hits, measured, "hits", round % N_SCENES);
        g_autofree uint32_t *unmoved = g_new(uint32_t, hits.rows.count);
        g_autofree uint32_t *order = random_order(hits.rows.count);
        for (uint32_t row = 0; row < hits.rows.count; row++) {
            unmoved[row] = row;
        }
        g_autoptr(TestEvents) input = scene_events_new();
        add_reordered_hits(input, &hits, unmoved);
        add_reordered_hits(input, &hits, order);
        const SgOptions options = random_options(device, 2);
        g_autoptr(TestEvents) result = run_told(chain, input, &options, NULL);
        for (const char *const *label = track_labels; *label; label++) {
            assert_same_tracks(result, *label, order);
        }
        for (const char *const *label = vertex_labels; *label; label++) {
            assert_same_vertices(result, *label);
        }
    }
}

/* `resolved` is as `sagitta inspect` prints a chain: only a module's last line is "  };". */
static char *with_shuffled_modules(const char *resolved)
{
    g_auto(GStrv) around = g_strsplit(resolved, "\nmodules = {", 2);
    g_assert_nonnull(around[1]);
    g_auto(GStrv) modules = g_strsplit(around[1], "\n  };", -1);
    const uint32_t n_modules = g_strv_length(modules) - 1;
    g_assert_cmpuint(n_modules, >, 20);
    g_autofree uint32_t *order = random_order(n_modules);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s\nmodules = {", around[0]);
    for (uint32_t k = 0; k < n_modules; k++) {
        g_string_append_printf(text, "%s\n  };", modules[order[k]]);
    }
    return g_string_free(g_string_append(text, modules[n_modules]), FALSE);
}

static void test_shuffled_modules(SgDevice device)
{
    g_autofree char *chain = every_method_chain("", every_label);
    g_autofree char *path = test_temporary_path("ordered.cfg");
    g_assert_true(g_file_set_contents(path, chain, -1, NULL));
    g_auto(TestCommand) inspect = test_sagitta("inspect '%s'", path);
    g_auto(Scene) scene = simulated_scene(0);
    g_autoptr(TestEvents) input = scene_events_new();
    add_scene(input, &scene);
    g_autoptr(TestEvents) expected = run_plainly(chain, input, SG_DEVICE_CPU);
    for (uint32_t round = 0; round < count_rounds(2); round++) {
        g_autofree char *shuffled = with_shuffled_modules(inspect.out);
        g_autoptr(TestEvents) found = run_plainly(shuffled, input, device);
        test_assert_same_events(found, expected);
    }
}

int main(int argc, char **argv)
{
    property_init(argc, argv);
    test_add_on_both_devices("/splits/batches", test_splits);
    test_add_on_both_devices("/splits/memory-limits", test_memory_limits);
    test_add_on_both_devices("/shuffled/pixels-and-cells", test_shuffled_pixels_and_cells);
    test_add_on_both_devices("/shuffled/hits", test_shuffled_hits);
    test_add_on_both_devices("/shuffled/modules", test_shuffled_modules);
    return g_test_run();
}
