/* Crowded, empty and odd events, from raw data through every method. */
#include "scene.h"

/* In the innermost layer. */
enum { MODULE = 43 };

static TestEvents *run_every_method(const TestEvents *input, SgDevice device)
{
    g_autofree char *chain = every_method_chain("", every_label);
    return test_run(chain, input, device);
}

static void add_simulated(TestEvents *input, uint32_t number)
{
    g_auto(Scene) scene = simulated_scene(number);
    add_scene(input, &scene);
}

static void assert_all_filled(const TestEvents *result, uint32_t event)
{
    for (const char *const *label = every_label; *label; label++) {
        if (test_events_rows(result, *label, event) == 0) {
            g_error("event %u: %s is empty", event, *label);
        }
    }
}

/* Returns the result of the scenes as events 1 to `count`. The same busy event comes before and
 * after them, and must give the same result. */
static TestEvents *run_between_busy_events(const Scene *scenes, uint32_t count, SgDevice device)
{
    g_autoptr(TestEvents) input = scene_events_new();
    add_simulated(input, 0);
    for (uint32_t k = 0; k < count; k++) {
        add_scene(input, &scenes[k]);
    }
    add_simulated(input, 0);
    TestEvents *result = run_every_method(input, device);
    assert_all_filled(result, 0);
    assert_same_products(result, count + 1, result, 0, every_label);
    return result;
}

static void clear_scenes(Scene *scenes, uint32_t count)
{
    for (uint32_t k = 0; k < count; k++) {
        scene_clear(&scenes[k]);
    }
}

/* ---- Crowding ---- */

typedef struct {
    uint32_t n_rows, n_columns, row_step, column_step;
    uint32_t n_clusters;
} Patch;

static Scene lit_patch(Patch patch)
{
    const Scene scene = empty_scene();
    for (uint32_t k = 0; k < patch.n_rows * patch.n_columns; k++) {
        APPEND(scene.pixels, Pixel, MODULE, k % patch.n_rows * patch.row_step,
               k / patch.n_rows * patch.column_step, 25 * ELECTRONS_PER_COUNT);
    }
    return scene;
}

static void test_crowded_modules(SgDevice device)
{
    static const Patch patches[] = {
        {80, 100, 2, 4, 8000}, {20, 55, 3, 7, 1100}, {100, 200, 1, 1, 1}, {160, 416, 1, 1, 1}};
    enum { COUNT = G_N_ELEMENTS(patches) };
    Scene scenes[COUNT];
    for (uint32_t k = 0; k < COUNT; k++) {
        scenes[k] = lit_patch(patches[k]);
    }
    g_autoptr(TestEvents) result = run_between_busy_events(scenes, COUNT, device);
    for (uint32_t k = 0; k < COUNT; k++) {
        VIEW(SgHits, hits, result, "hits", k + 1);
        g_assert_cmpuint(hits.rows.count, ==, patches[k].n_clusters);
        for (uint32_t row = 0; row < hits.rows.count; row++) {
            g_assert_cmpuint(hits.module[row], ==, MODULE);
            g_assert_cmpuint(hits.charge[row], ==,
                             scenes[k].pixels->len / hits.rows.count * 25 * ELECTRONS_PER_COUNT);
        }
        assert_no_rows(result, k + 1, tracking_labels);
    }
    clear_scenes(scenes, COUNT);
}

static void test_beyond_memory(SgDevice device)
{
    g_autoptr(TestEvents) input = scene_events_new();
    g_auto(Scene) flood = empty_scene();
    for (uint32_t k = 0; k < 12 * N_ROWS * N_COLUMNS / 4; k++) {
        APPEND(flood.pixels, Pixel, k % 12, k / 12 % 80 * 2, k / 12 / 80 * 2, 5000);
    }
    add_simulated(input, 0);
    add_scene(input, &flood);
    add_simulated(input, 1);
    g_autoptr(TestEvents) others = scene_events_new();
    add_simulated(others, 0);
    add_simulated(others, 1);
    g_autofree char *chain = every_method_chain("", every_label);
    SgOptions options = SG_OPTIONS_INIT;
    options.device = SG_DEVICE_CPU;
    g_autoptr(TestEvents) expected = test_run_with(chain, others, &options, NULL);

    options.device = device;
    options.memory = 12 << 20;
    SgError error;
    g_autoptr(TestEvents) stopped = test_run_with(chain, input, &options, &error);
    test_assert_mentions(error.message, "event 1: module '*' (plugin *): it needs at least *MiB of "
                                        "* memory, with --memory at 12.0*MiB");
    g_assert_cmpuint(test_events_count(stopped), ==, 1);
    assert_same_products(stopped, 0, expected, 0, every_label);

    options.skip_failed_events = true;
    g_autoptr(TestEvents) skipped = test_run_with(chain, input, &options, NULL);
    g_assert_cmpint(test_events_status(skipped, 1), ==, SG_EVENT_TOO_LARGE);
    assert_no_rows(skipped, 1, every_label);
    assert_same_products(skipped, 0, expected, 0, every_label);
    assert_same_products(skipped, 2, expected, 1, every_label);
}

/* ---- Emptiness ---- */

static void test_no_events(SgDevice device)
{
    g_autoptr(TestEvents) input = scene_events_new();
    add_simulated(input, 0);
    g_autofree char *chain = every_method_chain("", every_label);
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    options.max_events = 0;
    g_autoptr(TestEvents) result = test_run_with(chain, input, &options, NULL);
    g_assert_cmpuint(test_events_count(result), ==, 0);
}

/* No FEDs; one hit; two layers of hits, and cells too weak to be seeds. */
static void test_empty_events(SgDevice device)
{
    enum { COUNT = 3, THIRD_LAYER = 320 };
    Scene scenes[COUNT] = {empty_scene(), empty_scene(), simulated_scene(1)};
    APPEND(scenes[1].pixels, Pixel, MODULE, 10, 20, 9000);
    guint n_inner = 0;
    while (g_array_index(scenes[2].pixels, Pixel, n_inner).module < THIRD_LAYER) {
        n_inner++;
    }
    g_array_set_size(scenes[2].pixels, n_inner);
    for (guint k = 0; k < scenes[2].deposits->len; k++) {
        g_array_index(scenes[2].deposits, Deposit, k).energy = k % 2 ? 0.5f : -3.0f;
    }
    g_autoptr(TestEvents) result = run_between_busy_events(scenes, COUNT, device);
    assert_no_rows(result, 1, reconstructed_labels);
    g_assert_cmpuint(test_events_rows(result, "hits", 2), ==, 1);
    g_assert_cmpuint(test_events_rows(result, "doublets", 3), >, 20);
    for (uint32_t k = 0; k < COUNT; k++) {
        assert_no_rows(result, k + 1, track_labels);
        assert_no_rows(result, k + 1, vertex_labels);
        g_assert_cmpuint(test_events_rows(result, "pf_clusters", k + 1), ==, 0);
    }

    /* Where a whole batch is empty, so are the columns that modules get. */
    g_autoptr(TestEvents) input = scene_events_new();
    add_scene(input, &scenes[0]);
    g_autoptr(TestEvents) alone = run_every_method(input, device);
    assert_same_products(alone, 0, result, 1, every_label);
    clear_scenes(scenes, COUNT);
}

/* ---- Odd raw data ---- */

/* The upper chips from left to right, and then the lower ones back. */
static int by_chip(const void *first, const void *second)
{
    const Pixel *pixels[] = {first, second};
    int keys[2];
    for (int k = 0; k < 2; k++) {
        const uint32_t across = pixels[k]->column / 52;
        keys[k] = (int)(16 * pixels[k]->module + (pixels[k]->row >= 80 ? across : 15 - across));
    }
    return keys[0] - keys[1];
}

/* Every module comes twice, with its even columns and its odd ones, which cuts most clusters. */
static int by_parity(const void *first, const void *second)
{
    return (int)(((const Pixel *)first)->column % 2) - (int)(((const Pixel *)second)->column % 2);
}

static void test_order_of_words(SgDevice device)
{
    g_autoptr(TestEvents) input = scene_events_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_auto(Scene) scene = simulated_scene(1);
    add_scene(input, &scene);
    g_array_sort(scene.pixels, by_chip);
    add_scene(input, &scene);
    g_array_sort(scene.pixels, by_parity);
    add_scene(input, &scene);
    shuffle(scene.pixels, random);
    add_scene(input, &scene);
    g_autoptr(TestEvents) result = run_every_method(input, device);
    assert_all_filled(result, 0);
    for (uint32_t event = 1; event < 4; event++) {
        assert_same_products(result, event, result, 0, reconstructed_labels);
    }
}

/* The four corners, each 1, 2, 3 and 12 times: a repeat adds its charge, and moves nothing. */
static void test_repeated_corners(SgDevice device)
{
    static const uint32_t repeats[] = {1, 2, 3, 12};
    g_autoptr(TestEvents) input = scene_events_new();
    for (size_t event = 0; event < G_N_ELEMENTS(repeats); event++) {
        g_auto(Scene) scene = empty_scene();
        for (uint32_t k = 0; k < 4 * repeats[event]; k++) {
            APPEND(scene.pixels, Pixel, MODULE, k % 2 * 159, k / 2 % 2 * 415, 9000);
        }
        add_scene(input, &scene);
    }
    g_autofree char *chain = every_method_chain("", SG_NAMES("hits"));
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    VIEW(SgPixelSensors, sensors, input, "pixel_sensors", 0);
    for (uint32_t event = 0; event < G_N_ELEMENTS(repeats); event++) {
        VIEW(SgHits, hits, result, "hits", event);
        g_assert_cmpuint(hits.rows.count, ==, 4);
        for (uint32_t k = 0; k < 4; k++) {
            g_assert_cmpuint(hits.charge[k], ==, 9000 * repeats[event]);
            assert_near(hits.local_x[k] - sensors.shift_x[MODULE], k % 2 ? 0.805 : -0.805, 1e-6);
            assert_near(hits.local_y[k] - sensors.shift_y[MODULE], k / 2 ? 3.225 : -3.225, 1e-6);
        }
    }
}

/* ---- Degenerate tracks, and leftovers ---- */

/* Starts an event with the hits of straight lines from the beam spot, on one module of each
 * barrel, `copies` times over and with this variance. */
static void add_lines(TestEvents *events, uint32_t n_lines, uint32_t copies, float variance)
{
    VIEW(SgGeometry, g, events, "geometry", 0);
    VIEW(SgBeamSpot, beam, events, "beam_spot", 0);
    g_autoptr(GArray) hits = new_array(sizeof(Hit));
    for (uint32_t line = 0; line < n_lines; line++) {
        const float phi = 0.1f + 0.187f * (float)line, cot = 0.11f + 0.013f * (float)line;
        const float c = cosf(phi), s = sinf(phi);
        for (uint32_t m = 0, layer = 0; m < g.rows.count && layer < N_BARRELS; m++) {
            const float x = g.x[m] - beam.x[0], y = g.y[m] - beam.y[0], z = g.z[m] - beam.z[0];
            const float r = (x * g.u_y[m] - y * g.u_x[m]) / (c * g.u_y[m] - s * g.u_x[m]);
            if (g.layer[m] == layer && r > 0 && hypotf(r * c - x, r * s - y) < g.half_u[m] &&
                fabsf(r * cot - z) < g.half_v[m] + 0.2f) {
                for (uint32_t copy = 0; copy < copies; copy++) {
                    APPEND(hits, Hit, m, r * c, r * s, r * cot);
                }
                layer++;
            }
        }
    }
    g_assert_cmpuint(hits->len, ==, N_BARRELS * n_lines * copies);
    add_hits(events, hits);
    VIEW(SgHits, view, events, "hits", test_events_count(events) - 1);
    for (uint32_t row = 0; row < view.rows.count; row++) {
        view.var_x[row] = view.var_y[row] = variance;
    }
}

static void assert_lines(const TestEvents *result, uint32_t event, uint32_t n_lines,
                         uint32_t copies)
{
    for (const char *const *label = SG_NAMES("tracks", "graded", "stiff", "building"); *label;
         label++) {
        VIEW(SgTracks, tracks, result, *label, event);
        /* To the building, tracks that share no hit are different ones. */
        g_assert_cmpuint(tracks.rows.count, ==,
                         n_lines * (g_str_equal(*label, "building") ? copies : 1));
        uint64_t found = 0;
        for (uint32_t row = 0; row < tracks.rows.count; row++) {
            const uint32_t *hits = tracks.hits + tracks.first_item[row];
            const uint32_t line = hits[0] / copies / N_BARRELS;
            g_assert_cmpuint(tracks.n_hits[row], ==, N_BARRELS);
            for (uint32_t k = 0; k < N_BARRELS; k++) {
                g_assert_cmpuint(hits[k] / copies, ==, N_BARRELS * line + k);
            }
            assert_near(remainder((double)tracks.phi[row] - 0.1 - 0.187 * line, 2 * G_PI), 0, 1e-4);
            assert_near(tracks.zip[row], 0, 1e-4);
            g_assert_true(isfinite(tracks.pt[row]) && tracks.pt[row] > 1000);
            found |= UINT64_C(1) << line;
        }
        g_assert_cmpuint(found, ==, (UINT64_C(1) << n_lines) - 1);
    }
    for (const char *const *label = vertex_labels; *label && n_lines >= 3; label++) {
        VIEW(SgVertices, vertices, result, *label, event);
        g_assert_cmpuint(vertices.rows.count, ==, 1);
        g_assert_cmpuint(vertices.n_tracks[0], ==, n_lines);
        assert_near(vertices.z[0], 0, 1e-4);
    }
}

/* Collinear hits: as they are, each twice over, and without errors. */
static void test_straight_lines(SgDevice device)
{
    g_autoptr(TestEvents) input = scene_events_new();
    add_lines(input, 5, 1, 1e-6f);
    add_lines(input, 5, 2, 1e-6f);
    add_lines(input, 5, 1, 0);
    g_autofree char *chain = every_method_chain("", tracking_labels);
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    assert_lines(result, 0, 5, 1);
    assert_lines(result, 1, 5, 2);
    assert_lines(result, 2, 5, 1);
}

/* Every module has so many candidates, tracks or seeds: around each vector's width and a warp's. */
static void test_leftovers(SgDevice device)
{
    static const uint32_t counts[] = {1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33};
    static const uint8_t patterns[] = {0x00, 0x7f, 0xff};
    g_autoptr(TestEvents) input = scene_events_new();
    for (size_t k = 0; k < G_N_ELEMENTS(counts); k++) {
        add_lines(input, counts[k], 1, 1e-6f);
    }
    g_autofree char *chain = every_method_chain("", tracking_labels);
    SgOptions options = SG_OPTIONS_INIT;
    options.device = SG_DEVICE_CPU;
    g_autoptr(TestEvents) expected = test_run_with(chain, input, &options, NULL);
    for (uint32_t event = 0; event < G_N_ELEMENTS(counts); event++) {
        assert_lines(expected, event, counts[event], 1);
    }
    options.device = device;
    options.poison = true;
    for (uint32_t way = 0; way < (device == SG_DEVICE_CPU ? 9 : 3); way++) {
        options.poison_byte = patterns[way % 3];
        options.vector_bits = 128u << way / 3;
        g_autoptr(TestEvents) found = test_run_with(chain, input, &options, NULL);
        test_assert_same_events(found, expected);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/hard/crowded-modules", test_crowded_modules);
    test_add_on_both_devices("/hard/beyond-memory", test_beyond_memory);
    test_add_on_both_devices("/hard/no-events", test_no_events);
    test_add_on_both_devices("/hard/empty-events", test_empty_events);
    test_add_on_both_devices("/hard/order-of-words", test_order_of_words);
    test_add_on_both_devices("/hard/repeated-corners", test_repeated_corners);
    test_add_on_both_devices("/hard/straight-lines", test_straight_lines);
    test_add_on_both_devices("/hard/leftovers", test_leftovers);
    return g_test_run();
}
