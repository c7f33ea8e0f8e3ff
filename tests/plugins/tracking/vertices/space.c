/* Vertices in x and y, and beams that are wide, tilted or not where they are said to be. */
#include "tests/plugins/tracking/vertices/events.h"

#include <math.h>

typedef struct {
    double x, y, z;
} Point;

/* Straight tracks through the point, each described at its closest approach to the z axis. */
static void add_tracks_through(GArray *tracks, GRand *random, Point point, uint32_t count)
{
    for (uint32_t k = 0; k < count; k++) {
        Track track = {.phi = g_rand_double_range(random, -G_PI, G_PI),
                       .eta = g_rand_double_range(random, -2, 2),
                       .error = 0.005};
        const double radius = hypot(point.x, point.y);
        const double angle = track.phi - atan2(point.y, point.x);
        track.tip = radius * sin(angle) + TIP_ERROR * random_normal(random);
        track.z =
            point.z - radius * cos(angle) * sinh(track.eta) + track.error * random_normal(random);
        add_track(tracks, track);
    }
}

/* The harness leaves out optional columns, so this beam spot requires its slopes. */
#define BEAM_COLUMNS(X, View)                                                                      \
    X(View, float, sigma_x, .unit = "cm", .description = "Width")                                  \
    X(View, float, sigma_y, .unit = "cm", .description = "Width")                                  \
    X(View, float, slope_x, .description = "Tilt")                                                 \
    X(View, float, slope_y, .description = "Tilt")
SG_SCHEMA(Beam, BEAM_COLUMNS, .name = "beam_spot", .kind = SG_CONDITION, .description = "One row");

typedef struct {
    float sigma_x, sigma_y, slope_x, slope_y;
} StatedBeam;

static TestEvents *find_with_beam(const GArray *tracks, SgDevice device, StatedBeam stated,
                                  const char *settings)
{
    g_autoptr(TestEvents) input = test_events_new();
    add_event(input, tracks);
    Beam beam;
    test_events_add(input, "beam_spot", &Beam_schema, 1, 0, &beam);
    beam.sigma_x[0] = stated.sigma_x;
    beam.sigma_y[0] = stated.sigma_y;
    beam.slope_x[0] = stated.slope_x;
    beam.slope_y[0] = stated.slope_y;
    return find_vertices(input, device, "method = \"mixture\"; %s", settings);
}

/* In a beam of 100 um, the tracks tell x and y to 13 um, and the covariance is honest. */
static void test_pulls(SgDevice device)
{
    enum { COLLISIONS = 200 };
    g_autoptr(GRand) random = g_rand_new_with_seed(21);
    g_autoptr(GArray) tracks = new_tracks();
    Point points[COLLISIONS];
    for (int c = 0; c < COLLISIONS; c++) {
        points[c].x = 0.01 * random_normal(random);
        points[c].y = 0.01 * random_normal(random);
        points[c].z = c;
        add_tracks_through(tracks, random, points[c], 12);
    }
    g_autoptr(TestEvents) result = find_with_beam(tracks, device, (StatedBeam){0.01f, 0.01f}, "");
    const SgVerticesIn found = vertices_in(result, 0);
    /* So wide a beam blurs the z of forward tracks, and a few of them make a vertex of their own.
     */
    g_assert_cmpuint(found.rows.count, >=, COLLISIONS);
    g_assert_cmpuint(found.rows.count, <=, COLLISIONS + COLLISIONS / 40);
    double chi2_xy = 0, chi2_z = 0, squares = 0;
    for (uint32_t v = 0; v < COLLISIONS; v++) {
        const Point point = points[lroundf(found.z[v])];
        const double dx = (double)found.x[v] - point.x, dy = (double)found.y[v] - point.y;
        const double xx = found.var_x[v], xy = found.cov_xy[v], yy = found.var_y[v];
        chi2_xy += (dx * dx * yy - 2 * dx * dy * xy + dy * dy * xx) / (xx * yy - xy * xy);
        chi2_z += pow(((double)found.z[v] - point.z) / (double)found.z_error[v], 2);
        squares += dx * dx + dy * dy;
    }
    g_assert_cmpfloat_with_epsilon(sqrt(chi2_xy / (2 * COLLISIONS)), 1, 0.15);
    g_assert_cmpfloat_with_epsilon(sqrt(chi2_z / COLLISIONS), 1, 0.2);
    g_assert_cmpfloat(sqrt(squares / (2 * COLLISIONS)), <, 0.0015);
}

/* Tracks of 50 um cannot improve on a beam of 0.1 um, so its line and width are reported. */
static void test_thin_tilted_beam(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(22);
    g_autoptr(GArray) tracks = new_tracks();
    add_tracks_through(tracks, random, (Point){0.1, -0.05, 10}, 20);
    g_autoptr(TestEvents) result = find_with_beam(
        tracks, device, (StatedBeam){1e-5f, 2e-5f, 0.01f, -0.005f}, "follow_beam = false;");
    const SgVerticesIn found = vertices_in(result, 0);
    g_assert_cmpuint(found.rows.count, ==, 1);
    g_assert_cmpuint(found.n_tracks[0], ==, 20);
    g_assert_cmpfloat_with_epsilon(found.z[0], 10, 0.004f);
    g_assert_cmpfloat(found.x[0], ==, 0.01f * found.z[0]);
    g_assert_cmpfloat(found.y[0], ==, -0.005f * found.z[0]);
    g_assert_cmpfloat_with_epsilon(found.var_x[0], 1e-10f, 1e-15f);
    g_assert_cmpfloat_with_epsilon(found.var_y[0], 4e-10f, 1e-15f);
    g_assert_cmpfloat(found.cov_xy[0], ==, 0);
}

/* The beam is said to lie on the axis, and lies millimetres away, or is tilted, or both. */
static void test_misplaced_beam(SgDevice device)
{
    const struct {
        double x, y, slope;
        uint32_t n_collisions;
    } beams[] = {{0.1, 0, 0, 1}, {-0.2, 0.3, 0, 5}, {0, 0, 0.0125, 5}, {0.05, 0.05, -0.01, 40}};
    g_autoptr(GRand) random = g_rand_new_with_seed(23);
    for (size_t b = 0; b < G_N_ELEMENTS(beams); b++) {
        g_autoptr(GArray) tracks = new_tracks();
        for (uint32_t c = 0; c < beams[b].n_collisions; c++) {
            const double z = 2.0 * c - 4;
            add_tracks_through(tracks, random,
                               (Point){beams[b].x + beams[b].slope * z, beams[b].y, z}, 25);
        }
        g_autoptr(TestEvents) result =
            find_with_beam(tracks, device, (StatedBeam){0.0015f, 0.0015f}, "");
        const SgVerticesIn found = vertices_in(result, 0);
        g_assert_cmpuint(found.rows.count, ==, beams[b].n_collisions);
        for (uint32_t v = 0; v < found.rows.count; v++) {
            const double z = round((double)found.z[v]);
            g_assert_cmpuint(found.n_tracks[v], >=, 24);
            g_assert_cmpfloat_with_epsilon((double)found.x[v], beams[b].x + beams[b].slope * z,
                                           0.004);
            g_assert_cmpfloat_with_epsilon((double)found.y[v], beams[b].y, 0.004);
            g_assert_cmpfloat_with_epsilon((double)found.z[v], z, 0.005);
        }
    }
}

/* With every method, and without a beam spot, the tracks alone decide. */
static void test_no_beam_spot(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(24);
    g_autoptr(GArray) tracks = new_tracks();
    add_tracks_through(tracks, random, (Point){0.004, -0.003, 1}, 200);
    const char *settings[] = {"method = \"density\";", "method = \"mixture\";"};
    for (size_t k = 0; k < G_N_ELEMENTS(settings); k++) {
        g_autoptr(TestEvents) result =
            find_in_tracks((Track *)tracks->data, tracks->len, device, settings[k]);
        const SgVerticesIn found = vertices_in(result, 0);
        g_assert_cmpfloat_with_epsilon(found.x[0], 0.004f, 0.001f);
        g_assert_cmpfloat_with_epsilon(found.y[0], -0.003f, 0.001f);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/vertices/space/pulls", test_pulls);
    test_add_on_both_devices("/vertices/space/thin-tilted-beam", test_thin_tilted_beam);
    test_add_on_both_devices("/vertices/space/misplaced-beam", test_misplaced_beam);
    test_add_on_both_devices("/vertices/space/no-beam-spot", test_no_beam_spot);
    return g_test_run();
}
