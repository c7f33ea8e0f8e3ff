/* refit and residuals on single tracks, whose answers are known exactly. The modules are planes at
 * x = 5, 10, ... cm, and the track is made of circles in the plane z = 0. */
#include "plugins/tracking/refit/refit.h"
#include "tests/support/trackers.h"

#define SPACING 5.0
#define SIGMA 0.001
#define BENDING (0.00299792458 * 2) /* GeV per cm of radius */

enum { MAX_PLANES = 40, ACCIDENT = 6 };

/* What happens on the plane ACCIDENT. */
typedef struct {
    uint32_t n_planes;
    double pt;
    double offset, kink, loss; /* of the hit in cm; in rad; as a share of the momentum */
} Flight;

static void fly(Flight flight, double y[MAX_PLANES])
{
    double sine = 0, at = 0, radius = flight.pt / BENDING;
    for (uint32_t k = 0; k < flight.n_planes; k++) {
        const double next = sine - SPACING / radius; /* a positive particle turns clockwise */
        y[k] = at += radius * (sqrt(1 - next * next) - sqrt(1 - sine * sine));
        sine = next;
        if (k == ACCIDENT) {
            y[k] += flight.offset;
            sine = sin(asin(sine) + flight.kink);
            radius *= 1 - flight.loss;
        }
    }
}

static TestEvents *new_planes(void)
{
    TestEvents *events = test_events_new();
    SgGeometry geometry;
    SgBeamSpot beam_spot;
    SgField field;
    test_events_add(events, "geometry", &SgGeometry_schema, MAX_PLANES, 0, &geometry);
    test_events_add(events, "beam_spot", &SgBeamSpot_schema, 1, 0, &beam_spot);
    test_events_add(events, "field", &SgField_schema, 1, 0, &field);
    field.tesla[0] = 2;
    for (uint32_t m = 0; m < MAX_PLANES; m++) {
        geometry.layer[m] = m;
        geometry.in_barrel[m] = true;
        geometry.x[m] = (float)(SPACING * (m + 1));
        geometry.u_y[m] = geometry.v_z[m] = 1;
        geometry.half_u[m] = geometry.half_v[m] = geometry.x[m] / 4;
    }
    return events;
}

static SgTracks add_track(TestEvents *events, Flight flight)
{
    double y[MAX_PLANES];
    fly(flight, y);
    SgHits hits;
    SgTracks track;
    test_events_next(events);
    test_events_add(events, "hits", &SgHits_schema, flight.n_planes, 0, &hits);
    test_events_add(events, "rough", &SgTracks_schema, 1, flight.n_planes, &track);
    for (uint32_t k = 0; k < flight.n_planes; k++) {
        track.hits[k] = hits.module[k] = k;
        hits.x[k] = (float)(SPACING * (k + 1));
        hits.y[k] = hits.local_x[k] = (float)y[k];
        hits.var_x[k] = hits.var_y[k] = (float)(SIGMA * SIGMA);
    }
    track.n_hits[0] = flight.n_planes;
    track.pt[0] = (float)(0.8 * flight.pt);
    track.charge[0] = 1;
    return track;
}

typedef struct {
    TestEvents *events;
    SgTracksIn track;
    RefitCountsIn counts;
    SgResidualsIn residuals;
} Fitted;

static void fitted_clear(Fitted *fitted)
{
    test_events_free(fitted->events);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fitted, fitted_clear)

/* Shows the last event. */
static Fitted fit_events(const TestEvents *input, const char *settings, SgDevice device)
{
    const char *common = "tracks = \"rough\"; energy_loss = 0; beam_pipe_material = 0;";
    g_autofree char *chain =
        g_strdup_printf("modules = { tracks = { plugin = \"refit\"; %s %s };"
                        "  residuals = { plugin = \"residuals\"; %s %s }; };"
                        "keep = [ \"tracks\", \"tracks.counts\", \"residuals\" ];",
                        common, settings, common, settings);
    Fitted fitted = {test_run(chain, input, device)};
    const uint32_t last = test_events_count(input) - 1;
    test_events_view(fitted.events, "tracks", last, &SgTracks_schema, &fitted.track);
    test_events_view(fitted.events, "tracks.counts", last, &RefitCounts_schema, &fitted.counts);
    test_events_view(fitted.events, "residuals", last, &SgResiduals_schema, &fitted.residuals);
    return fitted;
}

/* The track follows an empty event and a short track, so that it is not first in its batch. */
static Fitted fit(Flight flight, const char *settings, SgDevice device)
{
    g_autoptr(TestEvents) input = new_planes();
    add_track(input, (Flight){3, 2});
    test_events_next(input);
    add_track(input, flight);
    return fit_events(input, settings, device);
}

/* Across the field, the fit of n even points is the textbook's straight line. */
static void test_straight_line_errors(SgDevice device)
{
    for (uint32_t n = 5; n <= MAX_PLANES; n += MAX_PLANES - 5) {
        g_auto(Fitted) fitted = fit((Flight){n, 1000}, "material = [ 0.0 ];", device);
        const double mean = SPACING * (n + 1) / 2,
                     spread = SPACING * SPACING * n * (n * n - 1) / 12;
        const double var_cot = SIGMA * SIGMA / spread;
        assert_near(fitted.track.pt[0], 1000, 0.5);
        assert_near((double)fitted.track.var_cot[0] / var_cot, 1, 1e-3);
        assert_near((double)fitted.track.cov_cot_zip[0] / (-mean * var_cot), 1, 1e-3);
        assert_near((double)fitted.track.var_zip[0] / (SIGMA * SIGMA / n + mean * mean * var_cot),
                    1, 1e-3);
        for (uint32_t k = 0; k < n; k++) {
            const double leverage = 1.0 / n + pow(SPACING * (k + 1) - mean, 2) / spread;
            assert_near((double)fitted.residuals.var_v[k] * (1 - leverage) / (SIGMA * SIGMA), 1,
                        1e-3);
            g_assert_cmpuint(fitted.residuals.layer[k], ==, k);
        }
    }
}

/* A hit has no say in the track that it is compared with. */
static void test_unbiased(SgDevice device)
{
    for (int k = 0; k < 2; k++) {
        const double offset = k ? 0.1 : 0.002; /* an outlier, and a hit that is none */
        g_auto(Fitted) fitted = fit((Flight){12, 3, .offset = offset}, "", device);
        assert_near(fitted.residuals.residual_u[ACCIDENT], offset, 1e-5 + 0.01 * offset);
        assert_near(fitted.residuals.residual_v[ACCIDENT], 0, 1e-6);
    }
}

static void assert_recovers(Flight flight, const uint32_t expected[3], SgDevice device)
{
    g_auto(Fitted) plain = fit(flight, "material = [ 0.002 ]; outlier_chi2 = 0;", device);
    g_auto(Fitted) fitted = fit(flight, "material = [ 0.002 ];", device);
    g_assert_cmpfloat(fabs((double)plain.track.pt[0] / flight.pt - 1), >, 0.02);
    assert_near((double)fitted.track.pt[0] / flight.pt, 1, 0.002);
    assert_near(fitted.track.tip[0], 0, 2e-4);
    g_assert_cmpuint(fitted.counts.outliers[0], ==, expected[0]);
    g_assert_cmpuint(fitted.counts.kinks[0], ==, expected[1]);
    g_assert_cmpuint(fitted.counts.losses[0], ==, expected[2]);
    /* The chi-square still shows that something happened. */
    g_assert_cmpfloat(fitted.track.chi2[0], >, 5);
}

static void test_accidents(SgDevice device)
{
    assert_recovers((Flight){8, 10, .offset = 0.2}, (const uint32_t[]){1, 0, 0}, device);
    assert_recovers((Flight){12, 10, .kink = 0.01}, (const uint32_t[]){0, 1, 0}, device);
    assert_recovers((Flight){12, 10, .loss = 0.7}, (const uint32_t[]){0, 0, 1}, device);
}

/* A tube inside the first plane adds Highland's angle, times its radius. */
static void test_tubes(SgDevice device)
{
    const Flight flight = {8, 2};
    g_auto(Fitted) bare = fit(flight, "mass = 0;", device);
    g_auto(Fitted) lined =
        fit(flight, "mass = 0; tubes = ({ radius = 3; material = 0.01; });", device);
    const double angle = 0.0136 / flight.pt * 0.1 * (1 + 0.038 * log(0.01));
    assert_near((double)(lined.track.var_cot[0] - bare.track.var_cot[0]) / (angle * angle), 1,
                0.01);
    assert_near((double)(lined.track.var_zip[0] - bare.track.var_zip[0]) / pow(3 * angle, 2), 1,
                0.01);
}

static void test_failure(SgDevice device)
{
    g_autoptr(TestEvents) input = new_planes();
    add_track(input, (Flight){8, 2}).pt[0] = 1e-4f;
    g_auto(Fitted) fitted = fit_events(input, "", device);
    g_assert_cmpuint(fitted.counts.failed[0], ==, 1);
    g_assert_cmpfloat(fitted.track.pt[0], ==, 1e-4f);
    g_assert_cmpuint(fitted.residuals.rows.count, ==, 8);
    g_assert_cmpuint(fitted.residuals.measured[7], ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/refit/straight-line-errors", test_straight_line_errors);
    test_add_on_both_devices("/refit/unbiased", test_unbiased);
    test_add_on_both_devices("/refit/accidents", test_accidents);
    test_add_on_both_devices("/refit/tubes", test_tubes);
    test_add_on_both_devices("/refit/failure", test_failure);
    return g_test_run();
}
