#include "tests/plugins/io/reading.h"
#include "tests/support/data_directory.h"

#include <sagitta/schemas/hits.h>

#define KEEP_HITS "keep = [\"hits\"];\n"

/* Relative to the beam spot: (0.5, -2) on module 0, and (-0.25, 1) on module 3. */
#define BARREL_HIT "0,2.75,1,-6"
#define DISK_HIT "3,10.75,0.25,31"

static char *write_table(const char *text)
{
    char *folder = test_data_directory("hit table");
    test_file_write(folder, "hits.csv", text, strlen(text));
    return folder;
}

static SgHitsIn hits_of(const TestEvents *events, uint32_t event, uint32_t expected_rows)
{
    SgHitsIn hits;
    test_events_view(events, "hits", event, &SgHits_schema, &hits);
    g_assert_cmpuint(hits.rows.count, ==, expected_rows);
    return hits;
}

static void test_every_column(void)
{
    g_autofree char *folder =
        write_table("hit_id,module,x,y,z,layer,local_x,local_y,var_x,var_y,charge,size_x,size_y\n"
                    "9007199254740993," BARREL_HIT ",0,0.501,-2.001,1e-6,2e-6,25000,16,-24\n");
    g_autofree char *file = g_build_filename(folder, "hits.csv", NULL);
    g_autoptr(TestEvents) events = run_on(KEEP_HITS, file, NULL);
    const SgHitsIn hits = hits_of(events, 0, 1);
    g_assert_cmpint(hits.id[0], ==, INT64_C(9007199254740993));
    g_assert_true(hits.x[0] == 2.75f && hits.y[0] == 1.0f && hits.z[0] == -6.0f);
    g_assert_true(hits.local_x[0] == 0.501f && hits.local_y[0] == -2.001f);
    g_assert_true(hits.var_x[0] == 1e-6f && hits.var_y[0] == 2e-6f);
    g_assert_true(hits.charge[0] == 25000 && hits.size_x[0] == 16 && hits.size_y[0] == -24);
}

static void test_defaults(void)
{
    g_autofree char *folder = write_table("module,x,y,z\n" BARREL_HIT "\n\n" DISK_HIT "\n");
    g_autoptr(TestEvents) events = run_on(KEEP_HITS, folder, NULL);
    g_assert_cmpuint(test_events_count(events), ==, 1);
    const SgHitsIn hits = hits_of(events, 0, 2);
    g_assert_true(hits.id[0] == 0 && hits.id[1] == 1 && hits.module[1] == 3);
    g_assert_true(hits.local_x[0] == 0.5f && hits.local_y[0] == -2.0f);
    g_assert_true(hits.local_x[1] == -0.25f && hits.local_y[1] == 1.0f);
    g_assert_true(hits.var_x[1] == 0.001f * 0.001f && hits.var_y[1] == 0.004f * 0.004f);
    g_assert_true(hits.charge[1] == 0 && hits.size_x[1] == 0 && hits.size_y[1] == 0);
}

static void test_detector_origin(void)
{
    g_autofree char *folder = write_table("module,x,y,z\n0,3,0.5,-5\n");
    assert_unreadable(KEEP_HITS, folder, "set input.origin=detector");
    g_autoptr(TestEvents) events = run_on(
        KEEP_HITS "modules = { input = { plugin = \"hit_table\"; origin = \"detector\"; }; };\n",
        folder, NULL);
    const SgHitsIn hits = hits_of(events, 0, 1);
    g_assert_true(hits.x[0] == 2.75f && hits.y[0] == 1.0f && hits.z[0] == -6.0f);
}

static void test_events(void)
{
    g_autofree char *folder = write_table("event,module,x,y,z\n8," BARREL_HIT "\n8," DISK_HIT
                                          "\n3," DISK_HIT "\n8," DISK_HIT "\n");
    SgError error;
    g_autoptr(TestEvents) events = run_on(KEEP_HITS, folder, &error);
    test_assert_mentions(error.message, "line 5, column event: event 8 began earlier");
    g_assert_cmpuint(test_events_count(events), ==, 2);
    g_assert_cmpint(hits_of(events, 0, 2).id[1], ==, 1);
    g_assert_cmpint(hits_of(events, 1, 1).id[0], ==, 2);
}

static void test_no_hits(void)
{
    g_autofree char *folder = write_table("module,x,y,z\n");
    g_autoptr(TestEvents) one = run_on(KEEP_HITS, folder, NULL);
    g_assert_cmpuint(test_events_count(one), ==, 1);
    hits_of(one, 0, 0);
    g_free(write_table("event,module,x,y,z\n"));
    g_autoptr(TestEvents) none = run_on(KEEP_HITS, folder, NULL);
    g_assert_cmpuint(test_events_count(none), ==, 0);
}

static void test_errors(void)
{
    static const char *const cases[][2] = {
        {"module,x,y,z\n" DISK_HIT "\n4,1,1,1\n", ", line 3, column module: unknown module 4"},
        {"module,x,y,z\n-1,1,1,1\n", ", line 2, column module: unknown module -1"},
        {"module,x,y,z\n0,2.75,nan,-6\n", ", line 2, column y: 'nan'"},
        {"module,x,y,z\n0,27.5,10,-60\n", ", line 2, column z: * module 0; * in mm"},
        {"module,x,y,z\n0,0.275,0.1,-0.6\n", ", line 2, column x: * ten times too small"},
        {"module,x,y,z\n1,2.75,1,-6\n", ", line 2, column x: * 4 cm away from module 1; check"},
        {"module,x,y,z\n0,2.75,1.5,-6\n", ", line 2, column *: * 0.19 cm away"},
        {"module,x,y,z\n0,3e38,3e38,3e38\n", ", line 2, column x: the hit at"},
        {"module,x,y,z,local_y\n" BARREL_HIT ",-20\n", ", line 2, column local_y: -20 disagrees"},
        {"module,x,y,z,var_x\n" BARREL_HIT ",0\n", ", line 2, column var_x: * above 0"},
        {"module,x,y,z,charge\n" BARREL_HIT ",-5\n", ", line 2, column charge: '-5'"},
        {"module,x,y,z,size_y\n" BARREL_HIT ",40000\n", ", line 2, column size_y: '40000'"},
        {"module,x,y,z,hit_id\n" BARREL_HIT ",1\n" DISK_HIT ",2\n" BARREL_HIT ",1\n",
         ", line 4, column hit_id: * if another event begins here"},
        {"module,x,y,z,collision_id\n" BARREL_HIT ",1\n" DISK_HIT ",2\n",
         ", line 3, column collision_id: * read as one event"},
        {"module,x,y,z,err2_x\n" BARREL_HIT ",1\n", ", line 1, column err2_x: * looks like var_x"},
        {"module,x,y\n", ", line 1: the header has no column z"},
        {"", ": the file is empty"},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(cases); k++) {
        g_autofree char *folder = write_table(cases[k][0]);
        g_autofree char *pattern = g_strconcat("hits.csv", cases[k][1], NULL);
        assert_unreadable(KEEP_HITS, folder, pattern);
    }
}

static void test_recognition(void)
{
    SgCatalogue *catalogue = sg_catalogue_open();
    SgError error;
    const SgPlugin *plugin = sg_catalogue_plugin(catalogue, "hit_table", &error);
    for (const char *const *foreign =
             SG_NAMES("event,cell,energy\n", "hit_id,x,y,z,volume_id,layer_id,module_id\n",
                      "particle_id,geometry_id,tx,ty,tz\n");
         *foreign; foreign++) {
        g_autofree char *folder = write_table(*foreign);
        g_assert_cmpint(plugin->recognise(folder), ==, 0);
    }
    g_autofree char *folder = test_data_directory("both");
    g_autofree char *table = g_build_filename(folder, "hits.csv", NULL);
    test_file_write(folder, "hits.csv", "Z;Y;X;Module", 12);
    g_assert_cmpint(plugin->recognise(folder), >, 1);
    test_file_write(folder, "raw.bin", "", 0);
    g_assert_cmpint(plugin->recognise(folder), ==, 1);
    g_assert_cmpint(plugin->recognise(table), >, 1);
    sg_catalogue_close(catalogue);
}

static void test_cms_sample(void)
{
    g_autofree char *folder = test_sample_path("cms-hits-event");
    if (folder) {
        g_autoptr(TestEvents) events = run_on(KEEP_HITS, folder, NULL);
        const SgHitsIn hits = hits_of(events, 0, 14642);
        g_assert_true(hits.z[1] == -20.4460f && hits.size_y[1] == 197 && hits.id[14641] == 14641);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/hit_table/every-column", test_every_column);
    g_test_add_func("/hit_table/defaults", test_defaults);
    g_test_add_func("/hit_table/detector-origin", test_detector_origin);
    g_test_add_func("/hit_table/events", test_events);
    g_test_add_func("/hit_table/no-hits", test_no_hits);
    g_test_add_func("/hit_table/errors", test_errors);
    g_test_add_func("/hit_table/recognition", test_recognition);
    g_test_add_func("/hit_table/cms-sample", test_cms_sample);
    return g_test_run();
}
