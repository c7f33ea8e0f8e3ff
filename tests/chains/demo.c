/* The demo chain from end to end: its physics, its bits, and its use from the command line. */
#include "tests/plugins/simulation/support.h"

#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/tracks.h>

static char *demo_chain(int events, int pileup, const char *modules, const char *rest)
{
    return g_strdup_printf(
        "extends = \"demo\";"
        "modules = { input = { events = %d; }; particles = { pileup = %d; }; %s };"
        "%s",
        events, pileup, modules, rest);
}

static TestEvents *run_on(const char *chain, SgDevice device, uint32_t threads, uint32_t batch)
{
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    options.threads = threads;
    options.batch = batch;
    return test_run_with(chain, NULL, &options, NULL);
}

static void test_finds_the_particles(SgDevice device)
{
    enum { EVENTS = 10 };
    g_autofree char *chain = demo_chain(EVENTS, 5, "", "");
    g_autoptr(TestEvents) events = run_on(chain, device, 0, 0);
    double wanted = 0, found = 0, tracks = 0, fakes = 0, duplicates = 0;
    double collisions = 0, found_collisions = 0, found_first = 0;
    for (uint32_t event = 0; event < EVENTS; event++) {
        VIEW(SgValidation, n, events, "validation", event);
        wanted += *n.high_pt;
        found += *n.found_high_pt;
        tracks += *n.tracks;
        fakes += *n.fake_tracks;
        duplicates += *n.duplicate_tracks;
        collisions += *n.collisions;
        found_collisions += *n.found_collisions;
        found_first += *n.found_first;
    }
    g_assert_cmpfloat(wanted, >, 500);
    g_assert_cmpfloat(found / wanted, >, 0.9);
    g_assert_cmpfloat(fakes / tracks, <, 0.1);
    g_assert_cmpfloat(duplicates / tracks, <, 0.05);
    g_assert_cmpfloat(found_collisions / collisions, >, 0.5);
    g_assert_cmpfloat(found_first, >=, EVENTS - 1);
}

static void add_pull(GArray *pulls, double residual, float variance)
{
    const double pull = residual / sqrt((double)variance);
    g_array_append_val(pulls, pull);
}

static void assert_pulls(GArray *pulls, double tolerance)
{
    assert_near(quantile(pulls, 0.5), 0, 0.15);
    assert_near((quantile(pulls, 0.841) - quantile(pulls, 0.159)) / 2, 1, tolerance);
}

static TestEvents *shoot_muons(void)
{
    return run_on(
        "extends = \"demo\";"
        "modules = { input = { events = 100; }; beam_spot = { x = 0.1; y = -0.05; z = 1; };"
        "  particles = { plugin = \"particle_gun\"; count = 20; pt_max = 10; }; };"
        "keep = [ \"hits\", \"tracks\", \"particles\", \"hit_truth\","
        "         \"digis.crossings\", \"validation.owners\" ];",
        SG_DEVICE_CPU, 0, 0);
}

/* pulls[2 * in_barrel + axis] */
static void add_hit_pulls(GArray **pulls, const TestEvents *events, uint32_t event)
{
    VIEW(SgGeometry, geometry, events, "geometry", 0);
    VIEW(SgHits, hits, events, "hits", event);
    VIEW(SgTruthLinks, truth, events, "hit_truth", event);
    VIEW(SgCrossings, crossings, events, "digis.crossings", event);
    for (uint32_t hit = 0; hit < hits.rows.count; hit++) {
        GArray **pair = geometry.in_barrel[hits.module[hit]] ? pulls + 2 : pulls;
        for (uint32_t c = 0; c < crossings.rows.count && truth.n_particles[hit] == 1; c++) {
            if (crossings.particle[c] == truth.particles[truth.first_item[hit]] &&
                crossings.module[c] == hits.module[hit]) {
                add_pull(pair[0], hits.local_x[hit] - crossings.local_x[c], hits.var_x[hit]);
                add_pull(pair[1], hits.local_y[hit] - crossings.local_y[c], hits.var_y[hit]);
            }
        }
    }
}

static void add_track_pulls(GArray **pulls, const TestEvents *events, uint32_t event)
{
    VIEW(SgTracks, tracks, events, "tracks", event);
    VIEW(SgTrackTruth, owners, events, "validation.owners", event);
    VIEW(SgParticles, particles, events, "particles", event);
    for (uint32_t t = 0; t < tracks.rows.count; t++) {
        const int32_t p = owners.particle[t];
        if (p < 0) {
            continue;
        }
        const double px = particles.px[p], py = particles.py[p], pt = hypot(px, py);
        add_pull(pulls[0], tracks.charge[t] / (double)tracks.pt[t] - particles.charge[p] / pt,
                 tracks.var_qpt[t]);
        add_pull(pulls[1], remainder((double)tracks.phi[t] - atan2(py, px), 2 * G_PI),
                 tracks.var_phi[t]);
        add_pull(pulls[2],
                 (double)tracks.tip[t] -
                     ((double)particles.vx[p] * py - (double)particles.vy[p] * px) / pt,
                 tracks.var_tip[t]);
        add_pull(pulls[3], tracks.zip[t] - particles.vz[p], tracks.var_zip[t]);
    }
}

static void check_pulls(void (*add)(GArray **, const TestEvents *, uint32_t), double tolerance)
{
    g_autoptr(TestEvents) events = shoot_muons();
    GArray *pulls[4];
    for (size_t i = 0; i < G_N_ELEMENTS(pulls); i++) {
        pulls[i] = g_array_new(false, false, sizeof(double));
    }
    for (uint32_t event = 0; event < test_events_count(events); event++) {
        add(pulls, events, event);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(pulls); i++) {
        assert_pulls(pulls[i], tolerance);
        g_array_unref(pulls[i]);
    }
}

static void test_hit_pulls(void)
{
    check_pulls(add_hit_pulls, 0.15);
}

static void test_track_pulls(void)
{
    check_pulls(add_track_pulls, 0.25);
}

#define EVERY_STAGE                                                                                \
    "keep = [ \"digis\", \"clusters\", \"hits\", \"doublets\", \"ntuplets\", \"fit\", \"tracks\"," \
    "         \"vertices\", \"hit_truth\", \"validation\" ];"

static void test_threads_and_batches(SgDevice device)
{
    g_autofree char *chain = demo_chain(9, 1, "", EVERY_STAGE);
    g_autoptr(TestEvents) expected = run_on(chain, SG_DEVICE_CPU, 1, 0);
    const struct {
        uint32_t threads, batch;
    } ways[] = {{1, 1}, {4, 1}, {3, 7}, {4, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        g_autoptr(TestEvents) found = run_on(chain, device, ways[i].threads, ways[i].batch);
        test_assert_same_events(found, expected);
    }
}

/* Runs all modules on `device`, but for one at a time. */
static void move_each_module(SgDevice device)
{
    const char *const modules[] = {"clusters", "hits",   "doublets", "ntuplets",
                                   "fit",      "tracks", "vertices"};
    g_autofree char *plain = demo_chain(2, 2, "", EVERY_STAGE);
    g_autoptr(TestEvents) expected = run_on(plain, SG_DEVICE_CPU, 1, 0);
    for (size_t moved = 0; moved < G_N_ELEMENTS(modules); moved++) {
        g_autoptr(GString) devices = g_string_new("");
        for (size_t i = 0; i < G_N_ELEMENTS(modules); i++) {
            const bool on_gpu = (device == SG_DEVICE_GPU) != (i == moved);
            g_string_append_printf(devices, "%s = { device = \"%s\"; };", modules[i],
                                   on_gpu ? "gpu" : "cpu");
        }
        g_autofree char *chain = demo_chain(2, 2, devices->str, EVERY_STAGE);
        g_autoptr(TestEvents) found = run_on(chain, SG_DEVICE_GPU, 0, 0);
        test_assert_same_events(found, expected);
    }
}

static void test_each_module_moved(SgDevice device)
{
    move_each_module(SG_DEVICE_CPU);
    move_each_module(device);
}

static void test_prints_its_quality(void)
{
    g_auto(TestCommand) run = test_sagitta("run demo --device cpu --events 2");
    g_assert_cmpint(run.exit_status, ==, 0);
    test_assert_mentions(run.out, "efficiency_high_pt 0.9*fake_rate*duplicate_rate");
    test_assert_mentions(run.out, "efficiency_vertex");
}

static char *write_example_chain(void)
{
    char *path = test_temporary_path("example.cfg");
    g_assert_true(g_file_set_contents(
        path,
        "extends = \"demo\";\n"
        "modules = {\n"
        "  fit      = { method = \"broken_line\"; };\n"
        "  vertices = { method = \"density\"; device = \"cpu\"; };\n"
        "  hard     = { plugin = \"select_tracks\"; tracks = \"tracks\"; pt_min = 10; };\n"
        "};\n"
        "keep = [ \"hits\", \"tracks\", \"hard\", \"vertices\" ];\n"
        "filter = \"hard\";\n",
        -1, NULL));
    return path;
}

/* Returns the run's report, to be freed. */
static char *run_example_chain(SgDevice device, const char *options, const char *output)
{
    g_autofree char *chain = write_example_chain();
    g_autofree char *path = test_temporary_path("report.json");
    g_auto(TestCommand) run =
        test_sagitta("run '%s' --device %s %s --output '%s' --report '%s' --force", chain,
                     device == SG_DEVICE_GPU ? "gpu" : "cpu", options, output, path);
    g_assert_cmpint(run.exit_status, ==, 0);
    char *report;
    g_assert_true(g_file_get_contents(path, &report, NULL, NULL));
    return report;
}

static void test_example_chain(SgDevice device)
{
    g_autofree char *first = test_temporary_path("first.h5");
    g_autofree char *again = test_temporary_path("again.h5");
    g_autofree char *without_jets = run_example_chain(
        device, "--events 2 --set particles.pileup=0 --set particles.jets=0", first);
    test_assert_mentions(without_jets, "\"events\": 2,*\"events_kept\": 0,");
    g_autofree char *report = run_example_chain(
        device, "--events 2 --set particles.pileup=1 --set particles.jets=12", first);
    test_assert_mentions(report, "\"events\": 2,*\"events_kept\": 2,");
    test_assert_mentions(report, "\"plugin\": \"vertices\", \"device\": \"cpu\"");

    g_autofree char *reuse = g_strdup_printf("--input '%s' --reuse hits,tracks,vertices", first);
    g_autofree char *second_report = run_example_chain(device, reuse, again);
    g_auto(GStrv) modules = g_strsplit(second_report, "\"plugin\": ", -1);
    g_assert_cmpuint(g_strv_length(modules), ==, 2);
    g_assert_true(g_str_has_prefix(modules[1], "\"select_tracks\""));
    g_auto(TestCommand) compare = test_sagitta("compare '%s' '%s'", first, again);
    g_assert_cmpint(compare.exit_status, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/demo/finds-the-particles", test_finds_the_particles);
    g_test_add_func("/demo/hit-pulls", test_hit_pulls);
    g_test_add_func("/demo/track-pulls", test_track_pulls);
    test_add_on_both_devices("/demo/threads-and-batches", test_threads_and_batches);
    test_add_on_gpu("/demo/each-module-moved", test_each_module_moved);
    g_test_add_func("/demo/prints-its-quality", test_prints_its_quality);
    test_add_on_both_devices("/demo/example-chain", test_example_chain);
    return g_test_run();
}
