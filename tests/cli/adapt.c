/* `sagitta adapt`, and the chains that it writes, as a user runs them. */
#include "tests/support/tracker_layout.h"

#include <sagitta/schemas/survey.h>

#include <string.h>

/* Returns the chain's path. */
static char *adapt(const char *input, const char *field)
{
    g_autofree char *folder = new_folder();
    char *chain = g_build_filename(folder, "adapted.cfg", NULL);
    g_auto(TestCommand) command =
        test_sagitta("adapt --input '%s' --field '%s' --output '%s'", input, field, chain);
    g_assert_cmpstr(command.err, ==, "");
    g_assert_cmpint(command.exit_status, ==, 0);
    return chain;
}

static double figure(const TestCommand *run, const char *name)
{
    const char *at = strstr(run->out, name);
    g_assert_nonnull(at);
    return g_ascii_strtod(at + strlen(name), NULL);
}

static void assert_tracks_well(const char *chain, const char *options)
{
    g_auto(TestCommand) run = test_sagitta("run '%s' --device cpu --events 1 %s", chain, options);
    g_assert_cmpint(run.exit_status, ==, 0);
    g_assert_cmpfloat(figure(&run, "  high_pt "), >=, 30);
    g_assert_cmpfloat(figure(&run, " efficiency_high_pt "), >=, 0.95);
    g_assert_cmpfloat(figure(&run, " fake_rate "), <=, 0.02);
    g_assert_cmpfloat(figure(&run, " duplicate_rate "), <=, 0.01);
}

static void test_invented_layout(void)
{
    g_autofree char *folder = write_layout(1);
    g_autofree char *chain = adapt(folder, "2");
    assert_tracks_well(chain, "--set hits.efficiency=0.97 --set hits.noise=500");

    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(chain, &text, NULL, NULL));
    test_assert_mentions(text, "5          1         5      192  barrel r =     4.0*"
                               "4          1         4      192  barrel r =     7.5");
    g_auto(TestCommand) again =
        test_sagitta("adapt --input '%s' --field 2 --output '%s'", folder, chain);
    g_assert_cmpint(again.exit_status, ==, 2);
    test_assert_mentions(again.err, "already exists; --force replaces it");
}

static void test_chain_of_first_release(void)
{
    g_autofree char *folder = write_layout(1), *text = NULL;
    const char *stored = g_test_get_filename(G_TEST_DIST, "compatibility/1.0/adapted.cfg", NULL);
    g_assert_true(g_file_get_contents(stored, &text, NULL, NULL));
    write_file(folder, "adapted.cfg", text);
    g_autofree char *chain = g_build_filename(folder, "adapted.cfg", NULL);
    assert_tracks_well(chain, "");
}

static void test_small_layout_in_a_map(void)
{
    g_autofree char *folder = write_layout(0.5);
    g_autoptr(GString) table = g_string_new("r,z,br,bz\n");
    for (int r = 0; r <= 250; r += 50) {
        for (int z = -600; z <= 600; z += 50) {
            g_string_append_printf(table, "%d,%d,%g,%g\n", r, z, -3e-6 * z * r,
                                   -4 + 3e-6 * (z * z - 0.5 * r * r));
        }
    }
    write_file(folder, "the \"field\".csv", table->str);
    g_autofree char *map = g_build_filename(folder, "the \"field\".csv", NULL);
    g_autofree char *chain = adapt(folder, map);
    assert_tracks_well(chain, "");
}

/* Without material or tip, the windows of two barrels follow from the circle of the lowest pT. */
static void test_windows(void)
{
    g_autofree char *folder = write_layout(1);
    g_autoptr(TestEvents) events =
        run_on("modules = { input = { thickness = 1e-4; };\n"
               "field = { plugin = \"uniform_field\"; tesla = 2; };\n"
               "survey = { plugin = \"survey\"; pt_min = 0.3; tip_max = 0; shots = 8000; }; };\n"
               "keep = [ \"survey\" ];\n",
               folder, NULL);
    SgSeedPairsIn pairs;
    SgSeedLimitsIn limits;
    test_events_view(events, "survey", 0, &SgSeedPairs_schema, &pairs);
    test_events_view(events, "survey.limits", 0, &SgSeedLimits_schema, &limits);
    uint32_t row = 0;
    while (pairs.inner[row] != 4 || pairs.outer[row] != 3) {
        g_assert_cmpuint(++row, <, pairs.rows.count);
    }
    const double diameter = 2 * 0.3 / (0.00299792458 * 2);
    assert_near((double)pairs.dphi_max[row] / (asin(12 / diameter) - asin(7.5 / diameter)), 1.06,
                0.06);
    assert_near(pairs.z_max[row], 19.25 + (40 - 19.25) * 7.5 / 12 + 1, 1.5);
    g_assert_true(pairs.is_start[row]);
    assert_near(limits.doublet_pt_min[0], 0.3, 0.01);
    assert_near(limits.z0_max[0], 3.5 * 5.5, 0.6);
}

static void test_refusals(void)
{
    static const char *const cases[][2] = {
        {"", "--field is missing"},
        {"--field 1e-9", "--field takes a file, 0, or *not '1e-9'"},
        {"--field 0 --momentum 0", "--momentum takes"},
        {"--field nan", "--field takes a file"},
        {"--field absent.csv", "--field takes a file"},
        {"--field 2 --field-unit inch", "takes mm, cm or m"},
        {"--field 2T", "a track needs 3 layers, and the detector has fewer"},
    };
    g_autofree char *folder = new_folder();
    g_autofree char *chain = g_build_filename(folder, "out.cfg", NULL);
    write_file(folder, "detectors.csv", TRACKML_DETECTOR);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(TestCommand) command =
            test_sagitta("adapt --input '%s' --output '%s' %s", folder, chain, cases[i][0]);
        g_assert_cmpint(command.exit_status, !=, 0);
        test_assert_mentions(command.err, cases[i][1]);
        g_assert_false(g_file_test(chain, G_FILE_TEST_EXISTS));
    }
}

static void assert_refused(const char *folder, const char *field, const char *cause)
{
    g_autofree char *chain = g_build_filename(folder, "out.cfg", NULL);
    g_auto(TestCommand) command =
        test_sagitta("adapt --input '%s' --field '%s' --output '%s'", folder, field, chain);
    g_assert_cmpint(command.exit_status, ==, 1);
    test_assert_mentions(command.err, cause);
    g_assert_false(g_file_test(chain, G_FILE_TEST_EXISTS));
}

/* 0.5 T along y, within 2 m of the origin. Returns the table's path. */
static char *write_dipole(const char *folder)
{
    g_autoptr(GString) table = g_string_new("x,y,z,bx,by,bz\n");
    for (int corner = 0; corner < 8; corner++) {
        g_string_append_printf(table, "%d,%d,%d,0,0.5,0\n", corner & 1 ? 2000 : -2000,
                               corner & 2 ? 2000 : -2000, corner & 4 ? 2000 : -2000);
    }
    write_file(folder, "dipole.csv", table->str);
    return g_build_filename(folder, "dipole.csv", NULL);
}

static void test_barrels_that_cannot_be_served(void)
{
    g_autofree char *folder = write_layout(1), *dipole = write_dipole(folder);
    assert_refused(folder, "0", "without a field, tracks can be found only in a row of flat");
    assert_refused(folder, dipole, "barrels need a field that is along z");

    g_autoptr(GString) table = g_string_new(ACTS_HEADER);
    Layout layout = {table, 1, 0};
    add_barrel(&layout, 1, 0, 40, 100);
    add_disk(&layout, 2, 0, 4000, 10, 30);
    add_disk(&layout, 2, 1, 4100, 10, 30);
    write_file(folder, "detectors.csv", table->str);
    assert_refused(folder, "2", "|eta| below 4.5, only 0 cross 3 of the detector's 3 layers");
}

/* Six planes of 30 by 16 mm, 25 mm apart from `first` on, across z or across x. */
static char *write_planes(int first, bool across_x)
{
    g_autoptr(GString) table = g_string_new(ACTS_HEADER);
    for (int k = 1; k <= 6; k++) {
        const int place = first + 25 * (k - 1);
        g_string_append_printf(table, "%d,1,0,%d,1,%d,0,%d,%s,6,-15,-8,15,8\n", k, k,
                               across_x ? place : 0, across_x ? 0 : place,
                               across_x ? "0,0,1,1,0,0,0,1,0" : "1,0,0,0,1,0,0,0,1");
    }
    char *folder = new_folder();
    write_file(folder, "detectors.csv", table->str);
    return folder;
}

static void test_telescopes(void)
{
    static const struct {
        int first;
        bool across_x;
        const char *field;
    } cases[] = {{0, false, "0"}, {-50, true, "1"}, {1000, false, "1"}, {-300, false, NULL}};
    for (size_t k = 0; k < G_N_ELEMENTS(cases); k++) {
        g_autofree char *folder = write_planes(cases[k].first, cases[k].across_x);
        g_autofree char *dipole = write_dipole(folder);
        g_autofree char *chain = adapt(folder, cases[k].field ? cases[k].field : dipole);
        assert_tracks_well(chain, "--set particles.count=40");
    }
}

static void test_size_is_shown(void)
{
    g_autofree char *folder = write_planes(-50, true);
    g_auto(TestCommand) command =
        test_sagitta("adapt --input '%s' --field 0 --output '%s/out.cfg'", folder, folder);
    g_assert_cmpint(command.exit_status, ==, 0);
    test_assert_mentions(command.out, "measures 12.5 by 3.0 by 1.6 cm in x, y and z*read in mm");
}

/* Gives the layout one measurement in each layer, of which all but the innermost barrels are
 * strips. */
static char *write_strip_layout(int n_pixel_layers)
{
    char *folder = write_layout(1);
    g_autoptr(GString) table = g_string_new("geometry_id,local0,local1,var_local0,var_local1\n");
    for (int layer = 0; layer < 16; layer++) {
        const int sensor = 1 + (layer < 6 ? 192 * layer : 192 * 6 + 24 * (layer - 6));
        const bool is_pixel = layer < 6 && layer >= 6 - n_pixel_layers;
        g_string_append_printf(table, "%d,0,0,0.0004,%s\n", sensor, is_pixel ? "0.0009" : "0");
    }
    write_file(folder, "event1-measurements.csv", table->str);
    return folder;
}

static void test_strips_do_not_seed(void)
{
    g_autofree char *folder = write_strip_layout(4);
    g_autofree char *chain = adapt(folder, "2"), *text = NULL;
    g_assert_true(g_file_get_contents(chain, &text, NULL, NULL));
    test_assert_mentions(
        text,
        "sigma_v = [*2.89, 2.89, 0.00300, 0.00300, 0.00300, 0.00300,*layers = [ 2, 3, 4, 5 ];");
    g_assert_null(strstr(text, "layers = [ ]"));
    g_auto(TestCommand) run = test_sagitta("run '%s' --device cpu --events 1 --memory 500M", chain);
    g_assert_cmpfloat(figure(&run, " efficiency_high_pt "), >=, 0.8);
    g_assert_cmpfloat(figure(&run, " fake_rate "), <=, 0.05);

    g_autofree char *few = write_strip_layout(2);
    assert_refused(few, "2", "strips, which measure one coordinate and cannot seed");
}

static void test_sample(const void *name)
{
    g_autofree char *path = test_sample_path(name);
    if (!path) {
        return;
    }
    g_autofree char *chain = adapt(path, "2");
    g_autofree char *options = g_strdup_printf("--input '%s' --keep validation", path);
    assert_tracks_well(chain, options);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/adapt/invented-layout", test_invented_layout);
    g_test_add_func("/adapt/chain-of-first-release", test_chain_of_first_release);
    g_test_add_func("/adapt/small-layout-in-a-map", test_small_layout_in_a_map);
    g_test_add_func("/adapt/windows", test_windows);
    g_test_add_func("/adapt/strips-do-not-seed", test_strips_do_not_seed);
    g_test_add_func("/adapt/refusals", test_refusals);
    g_test_add_func("/adapt/barrels-that-cannot-be-served", test_barrels_that_cannot_be_served);
    g_test_add_func("/adapt/telescopes", test_telescopes);
    g_test_add_func("/adapt/size-is-shown", test_size_is_shown);
    g_test_add_data_func("/adapt/sample/acts-odd", "acts-odd", test_sample);
    g_test_add_data_func("/adapt/sample/trackml-small", "trackml-small", test_sample);
    return g_test_run();
}
