/* What `sagitta adapt` learns from simulated hits, of a detector that is not as it is stated. */
#include "tests/support/tracker_layout.h"

#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/sensors.h>

#include <string.h>

#define UNIFORM_FIELD "field = { plugin = \"uniform_field\"; tesla = 2; };\n"
#define PIONS "count = 20; pt_min = 0.6; pt_max = 5;"

/* Writes the layout, and one table with the hits of collisions in it. Returns the folder. */
static char *record(double scale, const char *input, const char *field, const char *gun,
                    const char *response, int n_events)
{
    char *folder = write_layout(scale);
    g_autofree char *chain =
        g_strdup_printf("modules = { input = { events = %d; %s };\n%s"
                        "particles = { plugin = \"particle_gun\"; species = \"pion\"; %s };\n"
                        "hits = { plugin = \"simulate_hits\"; %s }; };\nkeep = [ \"hits\" ];\n",
                        n_events, input, field, gun, response);
    g_autoptr(TestEvents) events = run_on(chain, folder, NULL);
    SgSensorsIn sensors;
    SgBeamSpotIn beam;
    test_events_view(events, "sensors", 0, &SgSensors_schema, &sensors);
    test_events_view(events, "beam_spot", 0, &SgBeamSpot_schema, &beam);
    g_autoptr(GString) table = g_string_new("event,geometry_id,tx,ty,tz\n");
    for (int event = 0; event < n_events; event++) {
        SgHitsIn hits;
        test_events_view(events, "hits", (uint32_t)event, &SgHits_schema, &hits);
        for (uint32_t k = 0; k < hits.rows.count; k++) {
            g_string_append_printf(
                table, "%d,%u,%.4f,%.4f,%.4f\n", event, sensors.module_id[hits.module[k]],
                10 * (double)(hits.x[k] + beam.x[0]), 10 * (double)(hits.y[k] + beam.y[0]),
                10 * (double)(hits.z[k] + beam.z[0]));
        }
    }
    write_file(folder, "event1-hits.csv", table->str);
    return folder;
}

typedef struct {
    char *said, *chain;
} Adapted;

static void adapted_clear(Adapted *adapted)
{
    g_free(adapted->said);
    g_free(adapted->chain);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Adapted, adapted_clear)

static Adapted adapt(const char *folder, const char *field)
{
    g_autofree char *elsewhere = new_folder();
    g_autofree char *path = g_build_filename(elsewhere, "adapted.cfg", NULL);
    g_auto(TestCommand) command =
        test_sagitta("adapt --input '%s' --field '%s' --output '%s'", folder, field, path);
    g_assert_cmpstr(command.err, ==, "");
    g_assert_cmpint(command.exit_status, ==, 0);
    g_test_message("%s", command.out);
    Adapted adapted = {g_strdup(command.out)};
    g_assert_true(g_file_get_contents(path, &adapted.chain, NULL, NULL));
    return adapted;
}

static double number_after(const char *text, const char *words)
{
    const char *at = strstr(text, words);
    g_assert_nonnull(at);
    return g_ascii_strtod(at + strlen(words), NULL);
}

/* From the line of one layer in the printed table. */
static void assert_layer(const char *said, int layer, double across, double along, double material)
{
    g_autofree char *start = g_strdup_printf("\n  %5d  ", layer);
    const char *line = strstr(said, start);
    g_assert_nonnull(line);
    assert_near(g_ascii_strtod(line + 15, NULL) / across, 1, 0.2);
    assert_near(g_ascii_strtod(line + 34, NULL) / along, 1, 0.2);
    assert_near(g_ascii_strtod(line + 53, NULL) / material, 1, 0.5);
}

static void test_beam_and_layers(void)
{
    g_autofree char *folder =
        record(1,
               "beam_x = 0.1; beam_y = -0.05; beam_slope_x = 0.004; beam_sigma_z = 2;\n"
               "pixel_sigma_u = 0.006; pixel_sigma_v = 0.0045; strip_sigma_u = 0.01;",
               UNIFORM_FIELD, PIONS, "material = [ 0.006 ]; efficiency = 0.92;", 40);
    g_auto(Adapted) adapted = adapt(folder, "2");
    assert_near(number_after(adapted.chain, "beam_x = "), 0.1, 0.003);
    assert_near(number_after(adapted.chain, "beam_y = "), -0.05, 0.003);
    assert_near(number_after(adapted.chain, "beam_slope_x = "), 0.004, 0.001);
    assert_near(number_after(adapted.chain, "beam_slope_y = "), 0, 1e-9);
    assert_near(number_after(adapted.chain, "beam_sigma_z = "), 2, 0.6);
    assert_near(number_after(adapted.said, "Holes"), 8, 3);
    assert_layer(adapted.said, 4, 60, 45, 0.6); /* the second barrel, of pixels */
    assert_layer(adapted.said, 2, 100, 350, 0.6);
    test_assert_mentions(adapted.said,
                         "a uniform field fits the hits*In 10 events the chain finds");
    g_assert_null(strstr(adapted.chain, "solenoid_field"));
}

/* On the axis, the field falls by a fifth up to the last disk, at 110 cm. */
static void test_field_shape(void)
{
    g_autofree char *folder =
        record(1, "",
               "field_map = { plugin = \"solenoid_field\"; length_unit = 110;\n"
               "              coefficients = [ 2.0, 0.0, -0.4 ]; };\n"
               "field = { plugin = \"central_field\"; };\n",
               PIONS, "material = [ 0.01 ];", 15);
    g_auto(Adapted) adapted = adapt(folder, "2");
    const double reach = number_after(adapted.said, "up to |z| = ") / 110;
    assert_near(number_after(adapted.said, "not uniform: it changes by "), -20 * reach * reach, 2);
    test_assert_mentions(adapted.chain, "solenoid_field");
    g_assert_null(strstr(adapted.chain, "error_scale_"));

    write_file(folder, "flat.csv",
               "r,z,br,bz\n0,-1200,0,2\n500,-1200,0,2\n0,1200,0,2\n500,1200,0,2\n");
    g_autofree char *map = g_build_filename(folder, "flat.csv", NULL);
    g_auto(Adapted) in_map = adapt(folder, map);
    test_assert_mentions(in_map.said, "THE MAP DOES NOT FIT THE HITS");
}

/* More tracks than are fitted in full, which differ only by the errors of their momenta. */
static void test_one_momentum(void)
{
    g_autofree char *folder = record(2.5, "", UNIFORM_FIELD, "count = 100; pt_min = 1; pt_max = 1;",
                                     "material = [ 0.02 ];", 60);
    g_auto(Adapted) adapted = adapt(folder, "2");
    assert_near(number_after(adapted.said, "cm is "), 0, 1);
    assert_near(number_after(adapted.said, "particles lose "), 36, 10);
}

static void test_too_few_tracks(void)
{
    g_autofree char *folder = record(1, "beam_x = 0.02;", UNIFORM_FIELD, PIONS, "", 1);
    write_file(folder, "event1-particles.csv", "This truth cannot be read, and must not be.\n");
    write_file(folder, "event1-truth.csv", "This truth cannot be read, and must not be.\n");
    g_auto(Adapted) adapted = adapt(folder, "2");
    test_assert_mentions(adapted.said, "Not calibrated: * in 1 event, and 50 are needed");
    assert_near(number_after(adapted.chain, "beam_x = "), 0, 1e-9);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/calibration/beam-and-layers", test_beam_and_layers);
    g_test_add_func("/calibration/field-shape", test_field_shape);
    g_test_add_func("/calibration/one-momentum", test_one_momentum);
    g_test_add_func("/calibration/too-few-tracks", test_too_few_tracks);
    return g_test_run();
}
