#include "scene.h"

#define TRACKS "fit", "riemann", "tracks", "graded", "stiff", "building", "soft", "merged"
#define VERTICES "vertices", "density", "dbscan", "iterative"
#define TRACKING "doublets", "ntuplets", "scores", "triplets", TRACKS, VERTICES
#define RECONSTRUCTED "clusters", "hits", "mask", TRACKING, "pf_clusters"

const char *const every_label[] = {"digis", "digis.counts", RECONSTRUCTED, NULL};
const char *const reconstructed_labels[] = {RECONSTRUCTED, NULL};
const char *const tracking_labels[] = {TRACKING, NULL};
const char *const track_labels[] = {TRACKS, NULL};
const char *const vertex_labels[] = {VERTICES, NULL};

static const char every_method[] =
    "extends = \"pixel\";\n"
    "modules = {\n"
    "  digis = { electrons_per_vcal = [ 200 ]; electrons_offset = [ 0 ]; };\n"
    "  riemann = { like = \"fit\"; method = \"riemann\"; };\n"
    "  graded = { plugin = \"tracks\"; method = \"graded\"; candidates = \"riemann\"; };\n"
    "  stiff = { plugin = \"select_tracks\"; tracks = \"tracks\"; pt_min = 1; };\n"
    "  density = { like = \"vertices\"; method = \"density\"; };\n"
    "  dbscan = { like = \"vertices\"; method = \"dbscan\"; };\n"
    "  iterative = { like = \"vertices\"; method = \"iterative\"; tracks = \"graded\"; };\n"
    "  building = { plugin = \"building\"; pt_min = 1; };\n"
    "  mask = { plugin = \"mask_hits\"; tracks = [ \"building\" ]; };\n"
    "  triplets = { plugin = \"triplets\"; mask = \"mask\"; pt_min = 0.4; };\n"
    "  soft = { plugin = \"building\"; seeds = \"triplets\"; mask = \"mask\";\n"
    "           ranking = \"hits_then_chi2\"; };\n"
    "  merged = { plugin = \"merge_tracks\"; passes = [ \"building\", \"soft\" ]; };\n"
    "  pf_clusters = { plugin = \"pf_clusters\"; thresholds = ({ hit = 0.4; seed = 0.6; }); };\n"
    "};\n"
    "reuse = [ \"digis\", \"hits\" ];\n";

char *every_method_chain(const char *modules, const char *const *keep)
{
    g_autofree char *base = test_temporary_path("every-method.cfg");
    g_assert_true(g_file_test(base, G_FILE_TEST_EXISTS) ||
                  g_file_set_contents(base, every_method, -1, NULL));
    g_autofree char *labels = g_strjoinv("\", \"", (char **)keep);
    return g_strdup_printf("extends = \"%s\";\nmodules = {\n%s\n};\nkeep = [ \"%s\" ];\n", base,
                           modules, labels);
}

void assert_same_products(const TestEvents *found, uint32_t found_event, const TestEvents *expected,
                          uint32_t expected_event, const char *const *labels)
{
    for (; *labels; labels++) {
        test_assert_same_product(found, found_event, expected, expected_event, *labels);
    }
}

void assert_no_rows(const TestEvents *events, uint32_t event, const char *const *labels)
{
    for (; *labels; labels++) {
        if (test_events_rows(events, *labels, event) > 0) {
            g_error("event %u: %s is not empty", event, *labels);
        }
    }
}

static const TestEvents *simulation(void)
{
    static TestEvents *events;
    if (!events) {
        SgOptions options = SG_OPTIONS_INIT;
        options.device = SG_DEVICE_CPU;
        options.max_events = N_SCENES;
        events = test_run_with("extends = \"demo\"; modules = { particles = { pileup = 2; }; };"
                               "keep = [ \"digis\", \"calo_hits\" ];",
                               NULL, &options, NULL);
    }
    return events;
}

Scene empty_scene(void)
{
    return (Scene){new_array(sizeof(Pixel)), new_array(sizeof(Deposit))};
}

static int by_place(const void *first, const void *second)
{
    const Pixel *a = first, *b = second;
    return (int)((a->module * N_COLUMNS + a->column) * N_ROWS + a->row) -
           (int)((b->module * N_COLUMNS + b->column) * N_ROWS + b->row);
}

Scene simulated_scene(uint32_t number)
{
    const Scene scene = empty_scene();
    VIEW(SgDigis, digis, simulation(), "digis", number);
    for (uint32_t i = 0; i < digis.rows.count; i++) {
        APPEND(scene.pixels, Pixel, digis.module[i], digis.row[i], digis.column[i],
               digis.charge[i]);
    }
    g_array_sort(scene.pixels, by_place);
    VIEW(SgCaloHits, hits, simulation(), "calo_hits", number);
    for (uint32_t i = 0; i < hits.rows.count; i++) {
        APPEND(scene.deposits, Deposit, hits.cell[i], hits.energy[i]);
    }
    return scene;
}

void scene_clear(Scene *scene)
{
    g_array_unref(scene->pixels);
    g_array_unref(scene->deposits);
}

/* A module has two links of 8 chips, and chip 0 holds its last row and first column. */
enum { FIRST_FED = 1200, FED_MODULES = 24, N_MODULES = 1856 };
enum { N_FEDS = (N_MODULES + FED_MODULES - 1) / FED_MODULES };

static uint32_t link_of(uint32_t module, uint32_t chip)
{
    return 1 + 2 * (module % FED_MODULES) + chip / 8;
}

static void add_cabling(TestEvents *events)
{
    SgFeds feds;
    test_events_add(events, "feds", &SgFeds_schema, N_FEDS, 0, &feds);
    SgCabling cabling;
    test_events_add(events, "cabling", &SgCabling_schema, 16 * N_MODULES, 0, &cabling);
    for (uint32_t row = 0; row < cabling.rows.count; row++) {
        const uint32_t module = row / 16, chip = row % 16;
        cabling.fed[row] = feds.id[module / FED_MODULES] = FIRST_FED + module / FED_MODULES;
        cabling.link[row] = (uint8_t)link_of(module, chip);
        cabling.roc[row] = (uint8_t)(1 + chip % 8);
        cabling.module[row] = module;
        cabling.chip[row] = (uint8_t)chip;
        cabling.chip0_at_column0[row] = cabling.direct_address[row] = 1;
    }
}

TestEvents *scene_events_new(void)
{
    TestEvents *events = test_events_new();
    test_events_add_conditions(events, simulation());
    add_cabling(events);
    SgGains gains;
    test_events_add(events, "gains", &SgGains_schema, N_MODULES, N_MODULES * N_COLUMNS, &gains);
    for (uint32_t module = 0; module < N_MODULES; module++) {
        gains.n_blocks[module] = N_COLUMNS;
        gains.rows_per_block[module] = N_ROWS;
        gains.gain_min[module] = 1;
        gains.dead_code[module] = DEAD_CODE;
        gains.noisy_code[module] = NOISY_CODE;
    }
    return events;
}

static uint32_t word_of(Pixel pixel)
{
    const bool is_upper = pixel.row >= 80;
    const uint32_t place = is_upper ? pixel.column : 2 * N_COLUMNS - 1 - pixel.column;
    const uint32_t chip = place / 52, row = is_upper ? N_ROWS - 1 - pixel.row : pixel.row;
    return make_word(link_of(pixel.module, chip), 1 + chip % 8, place % 52 << 7 | row,
                     MIN(pixel.charge / ELECTRONS_PER_COUNT, 255));
}

void add_scene(TestEvents *events, const Scene *scene)
{
    GArray *words[N_FEDS] = {0};
    uint32_t order[N_FEDS], n_feds = 0;
    for (guint i = 0; i < scene->pixels->len; i++) {
        const Pixel pixel = g_array_index(scene->pixels, Pixel, i);
        const uint32_t fed = pixel.module / FED_MODULES;
        if (!words[fed]) {
            words[fed] = new_array(sizeof(uint32_t));
            order[n_feds++] = fed;
        }
        APPEND(words[fed], uint32_t, word_of(pixel));
    }
    g_autoptr(GArray) record = new_record();
    for (uint32_t k = 0; k < n_feds; k++) {
        g_autoptr(GArray) own = words[order[k]];
        record_add_fed(record, FIRST_FED + order[k], (const uint32_t *)own->data, own->len);
    }
    add_record(events, record);
    SgCaloHits hits;
    test_events_add(events, "calo_hits", &SgCaloHits_schema, scene->deposits->len, 0, &hits);
    for (uint32_t row = 0; row < hits.rows.count; row++) {
        hits.cell[row] = g_array_index(scene->deposits, Deposit, row).cell;
        hits.energy[row] = g_array_index(scene->deposits, Deposit, row).energy;
    }
}
