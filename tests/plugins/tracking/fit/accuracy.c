/* The fits against the truth, and against least squares in float64. */
#include "tests/plugins/tracking/fit/fixture.h"

#include <math.h>

/* Enough that the limit on a mean pull is four of its standard deviations. */
#define N_PULLS 6400
#define N_COMPARED 40

static const SimPhysics thin_modules = {
    .tesla = -2, .material_per_module = 0.02, .scattering_scale = 1};
static const SimPhysics vacuum = {.tesla = 3.8};

static void describe(const char *method, const SimSetup *setup)
{
    g_test_message("%s, %s, %u hits, %g GeV, tilt %g", method, setup->in_disks ? "disks" : "barrel",
                   setup->n_hits, setup->pt, setup->tilt);
}

static void assert_pulls(const GArray *truth, const SgTracksIn *tracks)
{
    g_assert_cmpuint(tracks->rows.count, ==, truth->len);
    double sums[N_PARAMETERS] = {0}, squares[N_PARAMETERS] = {0}, chi2 = 0;
    for (guint row = 0; row < truth->len; row++) {
        const SimFit fit = read_fit(tracks, row);
        assert_positive_definite(&fit);
        for (int k = 0; k < N_PARAMETERS; k++) {
            const double value = pull(&fit, track_at(truth, row)->parameters, k);
            sums[k] += value;
            squares[k] += value * value;
        }
        chi2 += fit.chi2;
    }
    for (int k = 0; k < N_PARAMETERS; k++) {
        const double mean = sums[k] / truth->len;
        g_assert_cmpfloat_with_epsilon(mean, 0, 0.05);
        g_assert_cmpfloat_with_epsilon(sqrt(squares[k] / truth->len - mean * mean), 1, 0.1);
    }
    g_assert_cmpfloat_with_epsilon(chi2 / truth->len, 1, 0.15);
}

static void check_pulls(const SimPhysics *physics, const SimSetup *setup, SgDevice device)
{
    g_autoptr(GArray) truth = simulate(N_PULLS, physics, setup);
    g_autoptr(TestEvents) input = one_event_of(truth);
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    for (int method = 0; method < N_METHODS; method++) {
        describe(fit_methods[method], setup);
        g_autofree char *chain = fit_chain(fit_methods[method], physics, "");
        g_autoptr(TestEvents) result = test_run_with(chain, input, &options, NULL);
        const SgTracksIn tracks = fitted_tracks(result, 0);
        assert_pulls(truth, &tracks);
    }
}

/* On the CPU alone, for speed: the other tests hold the devices to the same bits. */
static void test_pulls(gconstpointer in_disks)
{
    static const double momenta[] = {0.5, 2, 10, 100};
    SimSetup setup = pixel_barrel;
    setup.in_disks = GPOINTER_TO_INT(in_disks);
    for (setup.n_hits = 3; setup.n_hits <= 8; setup.n_hits++) {
        for (size_t k = 0; k < G_N_ELEMENTS(momenta); k++) {
            setup.pt = momenta[k];
            check_pulls(&default_physics, &setup, SG_DEVICE_CPU);
        }
    }
}

static void check_pulls_in_barrel_and_disks(const SimPhysics *physics, SimSetup setup,
                                            SgDevice device)
{
    check_pulls(physics, &setup, device);
    setup.in_disks = TRUE;
    check_pulls(physics, &setup, device);
}

static void test_pulls_of_tilted_modules(SgDevice device)
{
    SimSetup setup = pixel_barrel;
    setup.tilt = G_PI / 4;
    setup.sigma_v = 0.01;
    check_pulls_in_barrel_and_disks(&default_physics, setup, device);
    setup.pt = 100;
    check_pulls_in_barrel_and_disks(&thin_modules, setup, device);
}

static void test_pulls_at_10_tev(SgDevice device)
{
    SimSetup setup = pixel_barrel;
    setup.pt = 10000;
    check_pulls_in_barrel_and_disks(&default_physics, setup, device);
}

static void test_pulls_without_scattering(SgDevice device)
{
    check_pulls_in_barrel_and_disks(&vacuum, pixel_barrel, device);
}

static void test_pulls_without_hit_errors(SgDevice device)
{
    SimSetup setup = pixel_barrel;
    setup.sigma_u = setup.sigma_v = 0;
    check_pulls_in_barrel_and_disks(&thin_modules, setup, device);
}

static void test_pulls_of_long_tracks(SgDevice device)
{
    SimSetup setup = pixel_barrel;
    setup.n_hits = 24;
    setup.length = 110;
    check_pulls_in_barrel_and_disks(&default_physics, setup, device);
}

static double correlation(const SimFit *fit, int first, int second)
{
    return fit->covariance[first][second] /
           sqrt(fit->covariance[first][first] * fit->covariance[second][second]);
}

/* The tolerance is in standard deviations. */
static void assert_same_fit(const SimFit *found, const SimFit *expected, double tolerance)
{
    for (int i = 0; i < N_PARAMETERS; i++) {
        g_assert_cmpfloat_with_epsilon(pull(found, expected->parameters, i), 0, tolerance);
        g_assert_cmpfloat_with_epsilon(sqrt(found->covariance[i][i] / expected->covariance[i][i]),
                                       1, tolerance);
        for (int j = i < COT ? PHI : COT; j < i; j++) {
            g_assert_cmpfloat_with_epsilon(correlation(found, i, j), correlation(expected, i, j),
                                           tolerance);
        }
    }
    g_assert_cmpfloat_with_epsilon(sqrt(found->chi2), sqrt(expected->chi2), tolerance);
}

static void compare_with_least_squares(const SimPhysics *physics, SimSetup setup, double tolerance,
                                       SgDevice device)
{
    g_autoptr(GArray) truth = simulate(N_COMPARED, physics, &setup);
    SimFit expected[N_COMPARED];
    for (guint row = 0; row < N_COMPARED; row++) {
        expected[row] = sim_least_squares(physics, track_at(truth, row));
    }
    for (int method = 0; method < N_METHODS; method++) {
        describe(fit_methods[method], &setup);
        g_autoptr(TestEvents) result = run_fit(truth, fit_methods[method], physics, device);
        const SgTracksIn tracks = fitted_tracks(result, 0);
        g_assert_cmpuint(tracks.rows.count, ==, N_COMPARED);
        for (guint row = 0; row < N_COMPARED; row++) {
            const SimFit found = read_fit(&tracks, row);
            assert_same_fit(&found, &expected[row], tolerance);
        }
    }
}

/* The plugin fits the two views apart, and so leaves out that a kink in the dip changes the
 * curvature. The tolerances follow the angle through which the tracks turn. */
static void test_least_squares(SgDevice device)
{
    static const struct {
        const SimPhysics *physics;
        gboolean in_disks;
        guint n_hits;
        double pt, length, tolerance;
    } cases[] = {
        {&default_physics, FALSE, 3, 0.5, 16, 0.2}, {&default_physics, FALSE, 4, 2, 16, 0.03},
        {&default_physics, TRUE, 5, 2, 16, 0.07},   {&default_physics, TRUE, 4, 100, 16, 0.01},
        {&thin_modules, FALSE, 6, 1, 16, 0.07},     {&thin_modules, TRUE, 8, 10, 16, 0.03},
        {&vacuum, FALSE, 7, 10000, 16, 0.01},       {&default_physics, FALSE, 21, 10, 100, 0.15},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(cases); k++) {
        SimSetup setup = pixel_barrel;
        setup.in_disks = cases[k].in_disks;
        setup.n_hits = cases[k].n_hits;
        setup.pt = cases[k].pt;
        setup.length = cases[k].length;
        /* Below any estimate of the pT, so that both fits assume the same scattering. */
        SimPhysics physics = *cases[k].physics;
        physics.scattering_pt_max = MIN(0.8 * setup.pt, 7);
        compare_with_least_squares(&physics, setup, cases[k].tolerance, device);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/fit/pulls/barrel", GINT_TO_POINTER(FALSE), test_pulls);
    g_test_add_data_func("/fit/pulls/disks", GINT_TO_POINTER(TRUE), test_pulls);
    test_add_on_both_devices("/fit/pulls/tilted-modules", test_pulls_of_tilted_modules);
    test_add_on_both_devices("/fit/pulls/10-tev", test_pulls_at_10_tev);
    test_add_on_both_devices("/fit/pulls/no-scattering", test_pulls_without_scattering);
    test_add_on_both_devices("/fit/pulls/no-hit-errors", test_pulls_without_hit_errors);
    test_add_on_both_devices("/fit/pulls/long-tracks", test_pulls_of_long_tracks);
    test_add_on_both_devices("/fit/least-squares", test_least_squares);
    return g_test_run();
}
