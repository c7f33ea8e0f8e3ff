/* simulate_hits, tables of particles, and a chain that simulates only what its input lacks. */
#include "tests/support/tracker_layout.h"

#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/truth.h>

#define UNIFORM "field = { plugin = \"uniform_field\"; tesla = 2; };"

static char *chain_for(const char *folder, const char *input, const char *hits, const char *field)
{
    return g_strdup_printf(
        "modules = {\n"
        "  input = { plugin = \"tracker_tables\"; detector = \"%s/detectors.csv\"; %s };\n"
        "  particles = { plugin = \"particle_gun\"; count = 200; };\n"
        "  hits = { plugin = \"simulate_hits\"; %s }; %s };\n"
        "reuse = [ \"particles\", \"hits\" ]; keep = [ \"hits\" ];\n"
        "keep_with = { hits = [ \"particles\", \"hits.truth\", \"hits.seen\" ]; };\n",
        folder, input, hits, field);
}

static SgHitsIn hits_of(const TestEvents *events, uint32_t event)
{
    SgHitsIn hits;
    test_events_view(events, "hits", event, &SgHits_schema, &hits);
    return hits;
}

/* Position in cm, then the direction. The axial field is 2 - 0.8 (z / m)^2. */
static void slope_in_solenoid(const double state[6], double charge_over_p, double slope[6])
{
    const double x = state[0] / 100, y = state[1] / 100, z = state[2] / 100;
    const double field[] = {0.8 * z * x, 0.8 * z * y, 2 - 0.8 * z * z + 0.4 * (x * x + y * y)};
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        slope[i] = state[3 + i];
        slope[3 + i] =
            0.00299792458 * charge_over_p * (state[3 + j] * field[k] - state[3 + k] * field[j]);
    }
}

/* The midpoint rule, in steps of at most 1 mm. */
static void integrate_to_z(double state[6], double charge_over_p, double z)
{
    while (fabs(z - state[2]) > 1e-6) {
        const double step = MIN(0.1, (z - state[2]) / state[5]);
        double slope[6], middle[6];
        slope_in_solenoid(state, charge_over_p, slope);
        for (int i = 0; i < 6; i++) {
            middle[i] = state[i] + step / 2 * slope[i];
        }
        slope_in_solenoid(middle, charge_over_p, slope);
        for (int i = 0; i < 6; i++) {
            state[i] += step * slope[i];
        }
    }
}

static void test_flight_in_a_map(void)
{
    g_autofree char *folder = write_layout(1);
    write_file(folder, "shots.csv", "event,px,py,pz,q,vz\n7,0.3,0,0.9,1,20\n9,0,0.4,-1.3,-1,0\n");
    g_autofree char *shots = g_build_filename(folder, "shots.csv", NULL);
    g_autofree char *chain = chain_for(
        folder, "pixel_sigma_u = 1e-5; pixel_sigma_v = 1e-5; strip_area = 1e6;", "material = 0;",
        "field = { plugin = \"central_field\"; }; field_map = { plugin = \"solenoid_field\";"
        "step = 2; coefficients = [ 2.0, 0.0, -0.8 ]; };");
    g_autoptr(TestEvents) events = run_on(chain, shots, NULL);
    g_assert_cmpuint(test_events_count(events), ==, 2);
    const double p[] = {hypot(0.3, 0.9), hypot(0.4, 1.3)};
    double states[2][6] = {{0, 0, 2, 0.3 / p[0], 0, 0.9 / p[0]},
                           {0, 0, 0, 0, 0.4 / p[1], -1.3 / p[1]}};
    for (uint32_t event = 0; event < 2; event++) {
        const SgHitsIn hits = hits_of(events, event);
        g_assert_cmpuint(hits.rows.count, >=, 8);
        for (uint32_t hit = 0; hit < hits.rows.count; hit++) {
            integrate_to_z(states[event], (event ? -1 : 1) / p[event], hits.z[hit]);
            assert_near(hits.x[hit], states[event][0], 3e-3);
            assert_near(hits.y[hit], states[event][1], 3e-3);
        }
    }
}

static TestEvents *simulate(const char *folder, const char *input, const char *hits)
{
    g_autofree char *chain = chain_for(folder, input, hits, UNIFORM);
    SgOptions options = SG_OPTIONS_INIT;
    options.max_events = 1;
    return test_run_with(chain, NULL, &options, NULL);
}

static void test_smearing(void)
{
    g_autofree char *folder = write_layout(1);
    g_autoptr(TestEvents) sharp =
        simulate(folder, "strip_area = 0; strip_sigma_u = 1e-5; strip_sigma_v = 1e-5;", "");
    g_autoptr(TestEvents) blurred =
        simulate(folder, "strip_area = 0; strip_sigma_u = 0.01; strip_sigma_v = 0.3;", "");
    const SgHitsIn a = hits_of(sharp, 0), b = hits_of(blurred, 0);
    g_assert_cmpuint(a.rows.count, ==, b.rows.count);
    double across = 0, along = 0;
    for (uint32_t hit = 0; hit < a.rows.count; hit++) {
        across += pow(a.local_x[hit] - b.local_x[hit], 2) / (double)b.var_x[hit];
        along += pow(a.local_y[hit] - b.local_y[hit], 2) / (double)b.var_y[hit];
    }
    assert_near(across / a.rows.count, 1, 0.12);
    assert_near(along / a.rows.count, 1, 0.12);
}

static void test_losses_and_noise(void)
{
    g_autofree char *folder = write_layout(1);
    g_autoptr(TestEvents) clean = simulate(folder, "", "");
    g_autoptr(TestEvents) dirty = simulate(folder, "", "efficiency = 0.8; noise = 1000;");
    SgTruthLinksIn truth;
    SgParticleHitsIn seen;
    test_events_view(dirty, "hits.truth", 0, &SgTruthLinks_schema, &truth);
    test_events_view(dirty, "hits.seen", 0, &SgParticleHits_schema, &seen);
    assert_near(truth.items.count / (double)test_events_rows(clean, "hits", 0), 0.8, 0.04);
    assert_near(truth.rows.count - truth.items.count, 1000, 120);
    uint32_t n_hits = 0, n_layers = 0;
    for (uint32_t particle = 0; particle < seen.rows.count; particle++) {
        n_hits += seen.n_hits[particle];
        n_layers += seen.n_layers[particle];
    }
    g_assert_cmpuint(n_hits, ==, truth.items.count);
    assert_near(n_layers / (double)n_hits, 0.92, 0.06); /* a tenth of a module overlaps */
}

/* The truth is damaged, so the run shows that none of it is opened. */
static void test_input_hits_replace_the_simulation(void)
{
    g_autofree char *folder = new_folder();
    write_file(folder, "detectors.csv", TRACKML_DETECTOR);
    write_file(folder, "event1-hits.csv", "x,y,z,volume_id,layer_id,module_id\n30,2,-40,8,4,1\n");
    write_file(folder, "event1-particles.csv", "px,py,pz,q\nnot,a,number,here\n");
    g_autofree char *chain = chain_for(folder, "", "", UNIFORM);
    g_autoptr(TestEvents) events = run_on(chain, folder, NULL);
    g_assert_cmpuint(test_events_rows(events, "hits", 0), ==, 1);
    assert_near(hits_of(events, 0).z[0], -4, 1e-6);

    assert_fails("reuse = [ \"hist\" ]; keep = [ \"hits\" ];\n", folder, "'hist'*hits");
    assert_fails("keep_with = { fit = [ \"hits\" ]; }; keep = [ \"hits\" ];\n", folder, "fit");
}

/* The module `particles` could run, but nothing needs it, so its products are not made up. */
static void test_keeping_what_the_input_has(void)
{
    static const char chain[] =
        "modules = { input = {}; particles = { plugin = \"particle_gun\"; }; };\n"
        "reuse = [ \"particles\" ]; keep = [ \"hits\" ];\n"
        "keep_with = { input = [ \"particles\" ]; particles = [ \"absent\" ]; };\n";
    g_autofree char *folder = new_folder();
    write_file(folder, "detectors.csv", TRACKML_DETECTOR);
    write_file(folder, "event1-hits.csv", "x,y,z,volume_id,layer_id,module_id\n30,2,-40,8,4,1\n");
    g_autoptr(TestEvents) bare = run_on(chain, folder, NULL);
    g_assert_cmpuint(test_events_rows(bare, "hits", 0), ==, 1);
    write_file(folder, "event1-particles.csv", "px,py,pz,q\n1,0,0,1\n0,1,0,1\n");
    g_autoptr(TestEvents) with_truth = run_on(chain, folder, NULL);
    g_assert_cmpuint(test_events_rows(with_truth, "particles", 0), ==, 2);
}

static void test_odd_particles(void)
{
    static const char *const cases[][2] = {
        {"px,py,pz\n1,1,1\n", "has no column q"},
        {"px,py,pz,q\n1,1,1,0.5\n", "line 2, column q"},
        {"px,py,pz,q,m\n1,1,1,1,-1\n", "line 2, column m: a mass cannot be negative"},
        {"event,px,py,pz,q\n1,1,1,1,1\n2,1,1,1,1\n1,1,1,1,1\n", "line 4*sort the table by event"},
    };
    g_autofree char *folder = write_layout(1);
    g_autofree char *shots = g_build_filename(folder, "shots.csv", NULL);
    g_autofree char *chain = chain_for(folder, "", "", UNIFORM);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_file(folder, "shots.csv", cases[i][0]);
        assert_fails(chain, shots, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/simulation/flight-in-a-map", test_flight_in_a_map);
    g_test_add_func("/simulation/smearing", test_smearing);
    g_test_add_func("/simulation/losses-and-noise", test_losses_and_noise);
    g_test_add_func("/simulation/input-hits", test_input_hits_replace_the_simulation);
    g_test_add_func("/simulation/odd-particles", test_odd_particles);
    g_test_add_func("/simulation/keep-what-the-input-has", test_keeping_what_the_input_has);
    return g_test_run();
}
