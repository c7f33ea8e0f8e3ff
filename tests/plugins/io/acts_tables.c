/* The tables that today's ACTS writes: measurements, their truth, and the shapes of sensors. */
#include "tests/support/trackers.h"

#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/sensors.h>
#include <sagitta/schemas/truth.h>

#include <math.h>

#define KEEP "keep = [ \"hits\", \"hits.errors\" ];\n"
#define KEEP_TRUTH "keep = [ \"particles\", \"hits.truth\", \"hits.seen\" ];\n"
#define DETECTOR_HEADER                                                                            \
    "geometry_id,volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_yu,rot_zu,rot_xv,rot_yv,rot_zv," \
    "bounds_type,bound_param0,bound_param1,bound_param2,bound_param3,bound_param4,bound_param5,"   \
    "bound_param6\n"
/* At z = 500 mm, so that its local coordinates are x and y. */
#define SENSOR(id, layer) #id ",1," #layer "," #id ",0,0,500,1,0,0,0,1,0,"
#define MEASUREMENTS "measurement_id,geometry_id,local_key,local0,local1,var_local0,var_local1"
#define BOTH "\x06"
#define FIRST "\x02"
#define SECOND "\x04"

#define RECTANGLE "6,10,-30,50,50,-1,-1,-1"
#define WEDGE "7,20,40,50,0,-1,-1,-1"
#define SECTOR "3,100,200,0.3,1,-1,-1,-1"
#define ANNULUS "11,100,200,-0.1,0.3,1,10,-20"

static char *folder_with(const char *bounds, const char *kind, const char *table)
{
    char *folder = new_folder();
    g_autofree char *detector = g_strconcat(DETECTOR_HEADER SENSOR(1, 2), bounds, "\n", NULL);
    g_autofree char *name = g_strdup_printf("event000000003-%s.csv", kind);
    write_file(folder, "detectors.csv", detector);
    write_file(folder, name, table);
    return folder;
}

/* In mm. */
typedef struct {
    double x, y, sigma_across, sigma_along, azimuth; /* the last is of the direction `along` */
    bool is_strip;
} Expected;

static void assert_hit(const TestEvents *events, Expected expected)
{
    SgHitsIn hits;
    SgHitErrorsIn errors;
    SgGeometryIn g;
    test_events_view(events, "hits", 0, &SgHits_schema, &hits);
    test_events_view(events, "hits.errors", 0, &SgHitErrors_schema, &errors);
    test_events_view(events, "geometry", 0, &SgGeometry_schema, &g);
    g_assert_cmpuint(hits.rows.count, ==, 1);
    g_assert_cmpint(hits.id[0], ==, 7);
    assert_near(10 * hits.x[0], expected.x, 0.02);
    assert_near(10 * hits.y[0], expected.y, 0.02);
    assert_near(g.x[0] + hits.local_x[0] * g.u_x[0] + hits.local_y[0] * g.v_x[0], hits.x[0], 1e-4);
    assert_near(10 * sqrtf(errors.var_across[0]), expected.sigma_across,
                1e-3 * expected.sigma_across);
    assert_near(10 * sqrtf(errors.var_along[0]), expected.sigma_along, 1e-3 * expected.sigma_along);
    g_assert_cmpint(errors.is_strip[0], ==, expected.is_strip);
    const double c = cos(expected.azimuth), s = sin(expected.azimuth);
    assert_near(errors.along_u[0] * g.u_x[0] + errors.along_v[0] * g.v_x[0], c, 1e-5);
    assert_near(errors.along_u[0] * g.u_y[0] + errors.along_v[0] * g.v_y[0], s, 1e-5);
    const double share = pow(c * (double)g.u_x[0] + s * (double)g.u_y[0], 2);
    const double across = pow(expected.sigma_across / 10, 2),
                 along = pow(expected.sigma_along / 10, 2);
    assert_near((double)hits.var_x[0] / (share * along + (1 - share) * across), 1, 3e-3);
    assert_near((double)hits.var_y[0] / (share * across + (1 - share) * along), 1, 3e-3);
}

static void assert_measurement(const char *bounds, const char *row, Expected expected)
{
    g_autofree char *table = g_strconcat(MEASUREMENTS "\n7,1,", row, "\n", NULL);
    g_autofree char *folder = folder_with(bounds, "measurements", table);
    g_autoptr(TestEvents) events = run_on(KEEP, folder, NULL);
    assert_hit(events, expected);
}

static void test_flat_measurements(void)
{
    const double root12 = sqrt(12);
    /* The key as ACTS writes it, with a time too, as a number, and lost. */
    for (const char *const *key = SG_NAMES(BOTH, "F", "6", "70", ""); *key; key++) {
        g_autofree char *row = g_strconcat(*key, ",12,-5,0.01,0.09", NULL);
        assert_measurement(RECTANGLE, row, (Expected){12, -5, 0.1, 0.3, G_PI_2});
    }
    assert_measurement(RECTANGLE, FIRST ",12,0,0.01,0",
                       (Expected){12, 10, 0.1, 80 / root12, G_PI_2, true});
    assert_measurement(RECTANGLE, SECOND ",0,-5,0,0.09",
                       (Expected){30, -5, 0.3, 40 / root12, 0, true});
    /* Smeared beyond the edge. */
    assert_measurement(RECTANGLE, FIRST ",50.2,0,0.01,0",
                       (Expected){50.2, 10, 0.1, 80 / root12, G_PI_2, true});
    /* The wedge's side cuts this strip short. */
    assert_measurement(WEDGE, FIRST ",30,0,0.01,0",
                       (Expected){30, 25, 0.1, 50 / root12, G_PI_2, true});
    /* Not smeared, so with the resolution of the parameters. */
    assert_measurement(RECTANGLE, BOTH ",12,-5,0,0", (Expected){12, -5, 0.025, 0.35, G_PI_2});
}

/* The radius, from the strips' focus, at which a strip meets one of ANNULUS's circles. */
static double end_of_strip(double phi, double circle)
{
    double radius = 50;
    while (hypot(radius * cos(phi - 1) - 10, radius * sin(phi - 1) + 20) < circle) {
        radius += 1e-3;
    }
    return radius;
}

static void test_round_measurements(void)
{
    const double c = cos(1.2), s = sin(1.2), root12 = sqrt(12);
    assert_measurement(SECTOR, BOTH ",120,1.2,4,1e-6", (Expected){120 * c, 120 * s, 0.12, 2, 1.2});
    const Expected strip = {150 * c, 150 * s, 0.15, 100 / root12, 1.2, true};
    assert_measurement(SECTOR, SECOND ",0,1.2,0,1e-6", strip);
    assert_measurement("3,100,200,3.14159274,0,-1,-1,-1", SECOND ",0,1.2,0,1e-6", strip);
    assert_measurement("3,0,200,3.14159274,0,-1,-1,-1", SECOND ",0,1.2,0,1e-6",
                       (Expected){100 * c, 100 * s, 0.1, 200 / root12, 1.2, true});
    const double inner = end_of_strip(1.2, 100), outer = end_of_strip(1.2, 200),
                 r = (inner + outer) / 2;
    assert_measurement(ANNULUS, SECOND ",0,1.2,0,1e-6",
                       (Expected){r * c, r * s, 1e-3 * r, (outer - inner) / root12, 1.2, true});
}

/* The sides of this wedge meet at y = -150 mm. */
static void test_fanning_strips_of_trackml(void)
{
    g_autofree char *folder = new_folder();
    write_file(folder, "detectors.csv",
               TRACKML_HEADER "1,2,1,0,0,500,1,0,0,0,1,0,0,0,1,0.1,20,40,50,0.12,100\n");
    write_file(folder, "hits.csv", "hit_id,x,y,z,volume_id,layer_id,module_id\n7,15,0,500,1,2,1\n");
    Expected expected = {15, 0, 0.12 / sqrt(12), 100 / sqrt(12), atan2(150, 15), true};
    g_autoptr(TestEvents) fanning = run_on(KEEP, folder, NULL);
    assert_hit(fanning, expected);
    g_autoptr(TestEvents) parallel =
        run_on("modules = { input = { parallel_strips = true; }; };" KEEP, folder, NULL);
    expected.azimuth = G_PI_2;
    assert_hit(parallel, expected);
    g_autoptr(TestEvents) stated =
        run_on("modules = { input = { sigma_u = 0.03; }; };" KEEP, folder, NULL);
    SgHitsIn hits;
    test_events_view(stated, "hits", 0, &SgHits_schema, &hits);
    assert_near(hits.var_x[0], 0.03 * 0.03, 1e-9);
}

/* Each shape with a point just inside it, and one that is outside though in its rectangle. */
static void test_shapes(void)
{
    static const char *const cases[][3] = {
        {WEDGE, "39,49", "39,-49"},
        {"7,20,40,50,1.5707963,-1,-1,-1", "49,39", "-49,39"},
        {"2,10,40,20,30,60,-1,-1", "19,59", "19,-29"},
        {"10,0,0,60,0,0,40,-1", "29,19", "40,30"},
        {"8,0,0,60,0,0,40,-1", "1,38", "40,30"},
        {"4,10,20,50,100,1.5707963,1.5707963,-1", "0,99", "0,10"},
        {"4,0,0,50,100,3.14159274,0,-1", "-49,0", "45,60"},
        {"3,100,200,3.14159274,0,-1,-1,-1", "-141,-141", "50,50"},
        {"3,100,200,0.3,1.5707963,-1,-1,-1", "29,98", "50,110"},
        {"9,20,60,100,200,0,0,-1", "190,59", "101,50"},
        {"11,100,200,-0.1,0.5,1.5707963,30,0", "0,229.9", "0,128"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (int side = 1; side <= 2; side++) {
            g_autofree char *table =
                g_strdup_printf("geometry_id,tx,ty,tz\n1,%s,500\n", cases[i][side]);
            g_autofree char *folder = folder_with(cases[i][0], "hits", table);
            const char *chain = "modules = { input = { tolerance = 0.001; }; };" KEEP;
            if (side == 2) {
                assert_fails(chain, folder, "mm from its module");
                continue;
            }
            g_autoptr(TestEvents) events = run_on(chain, folder, NULL);
            SgGeometryIn geometry;
            test_events_view(events, "geometry", 0, &SgGeometry_schema, &geometry);
            g_assert_false(geometry.in_barrel[0]);
            assert_near(geometry.u_x[0] * geometry.v_y[0] - geometry.u_y[0] * geometry.v_x[0], 1,
                        1e-6);
        }
    }
}

static void test_refusals(void)
{
    static const char *const cases[][3] = {
        {"1,30,400,3.14,0,-1,-1,-1", "", "line 2, column bounds_type: *is a cylinder"},
        {"5,2,400,-1,-1,-1,-1,-1", "", "is a wire or straw"},
        {"3,200,100,0.3,1,-1,-1,-1", "", "bound_param0: the inner radius"},
        {"3,100,200,17,1,-1,-1,-1", "", "bound_param2: *radians"},
        {"11,100,200,0.3,0.1,1,0,0", "", "must end after it begins"},
        {"11,100,200,0.1,0.3,1,150,0", "", "within the inner circle"},
        {"10,0,0,1,1,2,2,-1", "", "has no area"},
        {RECTANGLE, "7,1,6,12,-5,-1,1,,,", "line 2, column var_local0: -1 cannot be a variance"},
        {RECTANGLE, "7,1,2,12,0,1,1,,,", "local1 was not measured"},
        {RECTANGLE, "7,1,,12,5,1,0,,,", "a value but no variance"},
        {RECTANGLE, "7,1,@,0,0,0,0,,,", "measures neither"},
        {RECTANGLE, "7,2,6,12,-5,1,1,,,", "has no sensor 2"},
        {RECTANGLE, "7,1,6,90,-5,1e-4,1e-4,,,", "is 40 mm from its sensor"},
        {RECTANGLE, "7,1,2,90,0,1e-4,0,,,", "is 40 mm from its sensor"},
        {RECTANGLE, "7,1,6,12,-5,1e-4,1e-4,12,-5,520", "global_x: the global position is 20 mm"},
        {RECTANGLE, "7,1,6,12,-5,1,1,nan,nan,nan\n7,1,6,12,-5,1,1,0,0,0", "line 3, *the id 7 too"},
        {SECTOR, "7,1,2,120,0,1,0,,,", "a curved strip"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *table =
            g_strconcat(MEASUREMENTS ",global_x,global_y,global_z\n", cases[i][1], "\n", NULL);
        g_autofree char *folder = folder_with(cases[i][0], "measurements", table);
        assert_fails(KEEP, folder, cases[i][2]);
    }
}

#define ID_PARTS                                                                                   \
    "particle_id_pv,particle_id_sv,particle_id_part,particle_id_gen,particle_id_subpart"
#define TRUE_HIT(id) id ",1,20,5,500\n"
#define MAP "event000000003-measurement-simhit-map.csv"

/* The second and third particles would share an id, if the last part were cut to its 16 bits. */
static char *folder_with_truth(void)
{
    char *folder = folder_with(RECTANGLE, "measurements",
                               MEASUREMENTS "\n40,1,6,12,0,1,1\n41,1,6,13,0,1,1\n"
                                            "42,1,6,14,0,1,1\n43,1,6,15,0,1,1\n44,1,6,16,0,1,1\n");
    write_file(folder, "event000000003-particles.csv", ID_PARTS ",px,py,pz,q\n1,2,3,4,5,1,0,0,1\n");
    write_file(folder, "event000000003-particles_simulated.csv",
               ID_PARTS
               ",px,py,pz,q\n1,2,3,4,5,1,0,0,1\n1,0,1,1,65536,2,0,0,1\n1,0,1,1,0,3,0,0,1\n");
    write_file(folder, "event000000003-hits.csv",
               ID_PARTS ",geometry_id,tx,ty,tz\n" TRUE_HIT("1,0,1,1,0") TRUE_HIT("1,0,1,1,65536")
                   TRUE_HIT("1,2,3,4,5") TRUE_HIT("1,2,3,4,5") TRUE_HIT("0,0,0,0,0")
                       TRUE_HIT("9,0,1,0,0"));
    write_file(folder, MAP, "measurement_id,hit_id\n41,1\n40,0\n40,2\n40,3\n42,4\n43,5\n");
    return folder;
}

static void test_truth(void)
{
    g_autofree char *folder = folder_with_truth();
    g_autoptr(TestEvents) events = run_on(KEEP_TRUTH, folder, NULL);
    SgParticlesIn particles;
    SgTruthLinksIn truth;
    SgParticleHitsIn seen;
    test_events_view(events, "particles", 0, &SgParticles_schema, &particles);
    test_events_view(events, "hits.truth", 0, &SgTruthLinks_schema, &truth);
    test_events_view(events, "hits.seen", 0, &SgParticleHits_schema, &seen);
    g_assert_cmpuint(particles.id[0], ==, 0x0010020003040005);
    g_assert_cmpuint(particles.id[1] >> 52, ==, 1);
    g_assert_cmpmem(truth.n_particles, 4UL * truth.rows.count, ((uint32_t[]){2, 1, 0, 0, 0}), 20);
    g_assert_cmpmem(truth.particles, 4UL * truth.items.count, ((uint32_t[]){0, 2, 1}), 12);
    g_assert_cmpmem(truth.is_unknown, 5, ((uint8_t[]){0, 0, 0, 1, 1}), 5);
    g_assert_cmpmem(seen.n_hits, 4UL * seen.rows.count, ((uint32_t[]){1, 1, 1}), 12);

    g_autoptr(TestEvents) crossings =
        run_on("modules = { input = { true_hits = true; }; };" KEEP_TRUTH, folder, NULL);
    test_events_view(crossings, "hits.truth", 0, &SgTruthLinks_schema, &truth);
    g_assert_cmpmem(truth.particles, 4UL * truth.items.count, ((uint32_t[]){2, 1, 0, 0}), 16);
}

static void test_damaged_truth(void)
{
    static const char *const cases[][3] = {
        {MAP, "measurement_id,hit_id\n40,6\n",
         "map.csv, line 2, column hit_id: row 6 *does not exist"},
        {"event000000003-hits.csv", ID_PARTS ",geometry_id\n1,0,1,1,0,1\n1,0,1,1,0,5\n",
         "is on another sensor"},
        {"event000000003-particles_simulated.csv", "particle_id_pv,px,py,pz,q\n1,1,0,0,1\n",
         "has five parts"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *folder = folder_with_truth();
        write_file(folder, cases[i][0], cases[i][1]);
        assert_fails(KEEP_TRUTH, folder, cases[i][2]);
        g_autoptr(TestEvents) events = run_on(KEEP, folder, NULL);
        g_assert_cmpuint(test_events_rows(events, "hits", 0), ==, 5);
    }
    g_autofree char *folder = folder_with_truth();
    write_file(folder, "event000000004-hits.csv", "geometry_id,tx,ty,tz\n");
    assert_fails(KEEP, folder, "event000000004-hits.csv seems to hold events");
}

/* The third layer has no measurement, and is taken to be like the second. */
static void test_measured_sigmas(void)
{
    g_autofree char *folder = folder_with(
        RECTANGLE, "measurements",
        MEASUREMENTS "\n0,1,6,12,0,0.01,0.04\n1,1,6,12,0,0.07,0.14\n2,2,2,12,0,0.25,0\n");
    write_file(folder, "detectors.csv",
               DETECTOR_HEADER SENSOR(1, 2) RECTANGLE "\n" SENSOR(2, 4) RECTANGLE "\n" SENSOR(3, 6)
                   WEDGE "\n");
    g_autoptr(TestEvents) events =
        run_on("modules = { input = { measured_sigmas = true; }; };" KEEP, folder, NULL);
    SgSensorsIn sensors;
    test_events_view(events, "sensors", 0, &SgSensors_schema, &sensors);
    g_assert_cmpmem(sensors.is_strip, 3, ((uint8_t[]){0, 1, 1}), 3);
    g_assert_cmpint(sensors.axis[2], ==, SG_ALONG_V);
    assert_near(sensors.sigma_u[0], 0.02, 1e-6);
    assert_near(sensors.sigma_v[0], 0.03, 1e-6);
    assert_near(sensors.sigma_u[2], 0.05, 1e-6);
    assert_near(sensors.sigma_v[2], 10 / sqrt(12), 1e-5);
}

/* Straight tracks meet the sector at a radius of 120 mm and an angle of 1.2; then just inside its
 * inner edge, but within its rectangle. */
static void test_simulation(void)
{
    enum { N_SHOTS = 400 };
    g_autoptr(GString) shots = g_string_new("px,py,pz,q\n");
    for (int k = 0; k < N_SHOTS; k++) {
        g_string_append_printf(shots, "%f,%f,500,1\n", 120 * cos(1.2), 120 * sin(1.2));
    }
    g_string_append_printf(shots, "%f,%f,500,1\n", 99 * cos(1), 99 * sin(1));
    g_autofree char *folder = folder_with(SECTOR, "particles", shots->str);
    g_autofree char *input = g_build_filename(folder, "event000000003-particles.csv", NULL);
    g_autoptr(TestEvents) events =
        run_on("modules = { input = { sigma_u = 0.01; sigma_v = 2.9; };"
               "field = { plugin = \"uniform_field\"; tesla = 0.001; };"
               "hits = { plugin = \"simulate_hits\"; material = 0; }; };" KEEP,
               input, NULL);
    SgHitsIn hits;
    SgHitErrorsIn errors;
    test_events_view(events, "hits", 0, &SgHits_schema, &hits);
    test_events_view(events, "hits.errors", 0, &SgHitErrors_schema, &errors);
    g_assert_cmpuint(hits.rows.count, ==, N_SHOTS);
    double chi2 = 0;
    for (uint32_t k = 0; k < N_SHOTS; k++) {
        g_assert_true(errors.is_strip[k]);
        assert_near(hypotf(hits.x[k], hits.y[k]), 15, 2e-3);
        assert_near(errors.var_along[k], 100.0 / 12, 0.01);
        assert_near(errors.along_u[k], -sin(0.2), 4e-3);
        chi2 += pow(15 * (atan2((double)hits.y[k], (double)hits.x[k]) - 1.2), 2) /
                (double)errors.var_across[k];
    }
    assert_near(chi2 / N_SHOTS, 1, 0.2);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/acts/flat-measurements", test_flat_measurements);
    g_test_add_func("/acts/round-measurements", test_round_measurements);
    g_test_add_func("/acts/fanning-strips-of-trackml", test_fanning_strips_of_trackml);
    g_test_add_func("/acts/shapes", test_shapes);
    g_test_add_func("/acts/refusals", test_refusals);
    g_test_add_func("/acts/truth", test_truth);
    g_test_add_func("/acts/damaged-truth", test_damaged_truth);
    g_test_add_func("/acts/measured-sigmas", test_measured_sigmas);
    g_test_add_func("/acts/simulation", test_simulation);
    return g_test_run();
}
