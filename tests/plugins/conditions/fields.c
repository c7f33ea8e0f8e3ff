/* Field maps: their makers, and the look-up. */
#include "tests/support/trackers.h"

#include "plugins/conditions/lib/field_map.h"

static char *detector_folder(void)
{
    char *folder = new_folder();
    write_file(folder, "detectors.csv", TRACKML_DETECTOR);
    return folder;
}

static char *chain_with(const char *settings)
{
    return g_strdup_printf("modules = { input = { beam_z = 10; }; field_map = { %s };\n"
                           "field = { plugin = \"central_field\"; }; }; keep = [ \"field\" ];\n",
                           settings);
}

static SgFieldGrid grid_of(const TestEvents *events)
{
    SgFieldMapIn map;
    test_events_view(events, "field_map", 0, &SgFieldMap_schema, &map);
    SgFieldNode *nodes = g_new0(SgFieldNode, map.items.count / 3);
    g_test_queue_free(nodes);
    for (uint32_t k = 0; k < map.items.count; k++) {
        nodes[k / 3].tesla[k % 3] = map.tesla[k];
    }
    return (SgFieldGrid){nodes,
                         sg_field_axis_(map.x[0], map.step_x[0], map.n_x[0]),
                         sg_field_axis_(map.y[0], map.step_y[0], map.n_y[0]),
                         sg_field_axis_(map.z[0], map.step_z[0], map.n_z[0]),
                         (int32_t)map.n_x[0],
                         (int32_t)(map.n_x[0] * map.n_y[0])};
}

static void assert_field(SgFieldVector found, double x, double y, double z)
{
    assert_near(found.x, x, 1e-3);
    assert_near(found.y, y, 1e-3);
    assert_near(found.z, z, 1e-3);
}

static void test_solenoid(void)
{
    g_autofree char *folder = detector_folder();
    g_autofree char *chain = chain_with("plugin = \"solenoid_field\"; x = -15; y = 5; z = -15;"
                                        "step = 1; coefficients = [ 2.0, 0.0, -0.5, 0.0, 0.3 ];");
    g_autoptr(TestEvents) events = run_on(chain, folder, NULL);
    const SgFieldGrid grid = grid_of(events);
    /* In metres from the centre. */
    const double x = 0.253, y = -0.024, z = 0.567, r2 = x * x + y * y;
    const double br_over_r = -(-z + 1.2 * z * z * z) / 2 + r2 * 7.2 * z / 16;
    assert_field(sg_field_at(&grid, 10.3f, 2.6f, 41.7f), x * br_over_r, y * br_over_r,
                 2 - 0.5 * z * z + 0.3 * z * z * z * z - r2 * (-1 + 3.6 * z * z) / 4);

    SgFieldIn field;
    test_events_view(events, "field", 0, &SgField_schema, &field);
    assert_near(field.tesla[0], sg_field_at(&grid, 0, 0, 10).z, 1e-6);
}

static char *table_chain(const char *folder, const char *table, const char *settings)
{
    write_file(folder, "field.csv", table);
    g_autofree char *all =
        g_strdup_printf("plugin = \"field_table\"; path = \"%s/field.csv\"; %s", folder, settings);
    return chain_with(all);
}

/* A linear field is interpolated exactly. z runs fastest and falls, unlike in the map. */
static void test_cartesian_table(void)
{
    g_autoptr(GString) table = g_string_new("x,y,z,Bx,By,Bz\n");
    for (int x = -200; x <= 200; x += 100) {
        for (int y = -100; y <= 100; y += 50) {
            for (int z = 630; z >= -630; z -= 210) {
                g_string_append_printf(table, "%d,%d,%d,%g,%g,%g\n", x, y, z, 1e-3 * y, -1e-3 * z,
                                       2 + 1e-3 * x);
            }
        }
    }
    g_autofree char *folder = detector_folder();
    g_autofree char *chain = table_chain(folder, table->str, "");
    g_autoptr(TestEvents) events = run_on(chain, folder, NULL);
    const SgFieldGrid grid = grid_of(events);
    assert_field(sg_field_at(&grid, 12.3f, -1.7f, 45.6f), -0.017, -0.456, 2.123);
    assert_field(sg_field_at(&grid, 1e30f, 1.0f, 1e3f), 0.01, -0.63, 2.2);
    g_assert_true(sg_is_finite(sg_field_at(&grid, NAN, -INFINITY, NAN).z));
}

static void test_cylindrical_table(void)
{
    g_autofree char *folder = detector_folder();
    g_autofree char *chain = table_chain(
        folder, "r,z,br,bz\n0,-1,0,3\n0,1,0,1\n1,-1,0.5,3\n1,1,0.5,1\n", "unit = \"m\";");
    g_autoptr(TestEvents) events = run_on(chain, folder, NULL);
    const SgFieldGrid grid = grid_of(events);
    assert_field(sg_field_at(&grid, 12.0f, 0.0f, 30.0f), 0.06, 0, 1.7);
}

/* Bz = 2 + z^2 / 2 and Br = -r z / 2, in metres, have no divergence. */
static void test_sign_of_br(void)
{
    g_autofree char *folder = detector_folder();
    for (int loses_sign = 0; loses_sign <= 1; loses_sign++) {
        g_autoptr(GString) table = g_string_new("r,z,br,bz\n");
        for (int r = 0; r <= 300; r += 50) {
            for (int z = -700; z <= 700; z += 50) {
                g_string_append_printf(table, "%d,%d,%de-7,%de-7\n", r, z,
                                       5 * r * (loses_sign ? abs(z) : -z), 20000000 + 5 * z * z);
            }
        }
        g_autofree char *chain = table_chain(folder, table->str, "");
        if (loses_sign) {
            assert_fails(chain, folder, "far from div B = 0");
        }
        g_autofree char *accepted =
            g_strconcat(chain, loses_sign ? "unchecked = [ \"field_map\" ];" : "", NULL);
        test_events_free(run_on(accepted, folder, NULL));
    }
}

static void test_uniform_field_in_kilogauss(void)
{
    g_autofree char *folder = detector_folder();
    assert_fails("modules = { field = { plugin = \"uniform_field\"; tesla = -38; }; };"
                 "keep = [ \"field\" ];",
                 folder, "-38 T is more than a tracker's magnet has");
}

static void test_odd_tables(void)
{
    static const char *const cases[][2] = {
        {"r,z,br,bz\n0,-100,0,2\n0,100,0,2\n100,-100,0,2\n100,100,0,2\n",
         "covers z from -10 to 10 cm, but the detector * set `unit`"},
        {"r,z,br,bz\n0,-900,0,2\n0,900,0,2\n900,-900,0,2\n", "has 3 rows, but its grid has 4"},
        {"r,z,br,bz\n0,-900,0,2\n0,900,0,2\n900,900,0,2\n900,900,0,2\n",
         "line 5: line 4 has the same position"},
        {"r,z,br,bz\n0,-900,0,2\n0,900,0,2\n900,300,0,2\n", "line 4, column z: *not evenly spaced"},
        {"r,z,br,bz\n0,-900,0,2\n0,900,0,nan\n", "line 3, column bz: 'nan'"},
        {"r,z,br,bz\n", "needs two or more values of r"},
        {"x,y,z,bx,bz\n", "has no column by"},
        {"r,z,br,bz\n0,-900,0,2e4\n0,900,0,2e4\n900,-900,0,2e4\n900,900,0,2e4\n",
         "reaches 20000 T"},
        {"r,z,br,bz\n0,-900,0,20\n0,900,0,20\n900,-900,0,20\n900,900,0,20\n", "kilogauss"},
    };
    g_autofree char *folder = detector_folder();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *chain = table_chain(folder, cases[i][0], "");
        assert_fails(chain, folder, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/fields/solenoid", test_solenoid);
    g_test_add_func("/fields/cartesian-table", test_cartesian_table);
    g_test_add_func("/fields/cylindrical-table", test_cylindrical_table);
    g_test_add_func("/fields/sign-of-br", test_sign_of_br);
    g_test_add_func("/fields/uniform-field-in-kilogauss", test_uniform_field_in_kilogauss);
    g_test_add_func("/fields/odd-tables", test_odd_tables);
    return g_test_run();
}
