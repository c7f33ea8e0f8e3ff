/* What the fit does with odd ntuplets and odd numbers of them, and what its settings change. */
#include "tests/plugins/tracking/fit/fixture.h"

#include <math.h>

/* A track of barrel hits at the given points. */
static void append_points(GArray *tracks, const Vector *points, guint count)
{
    SimTrack track = {.n_hits = count};
    for (guint k = 0; k < count; k++) {
        track.hits[k] = (SimHit){points[k], {0, 1, 0}, {0, 0, 1}, 1e-6, 4e-6};
    }
    g_array_append_val(tracks, track);
}

#define APPEND_POINTS(tracks, ...)                                                                 \
    append_points(tracks, (const Vector[]){__VA_ARGS__},                                           \
                  G_N_ELEMENTS(((const Vector[]){__VA_ARGS__})))

/* Tracks with 3 to 9 hits, in no order. */
static GArray *mixed_tracks(guint count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    GArray *tracks = no_tracks();
    SimSetup setup = pixel_barrel;
    for (guint k = 0; k < count; k++) {
        setup.n_hits = (guint)g_rand_int_range(random, 3, k % 4 == 3 ? 10 : 5);
        const SimTrack track = sim_track(random, &default_physics, &setup);
        g_array_append_val(tracks, track);
    }
    return tracks;
}

static void assert_is_track(const SgTracksIn *tracks, uint32_t row, const SimTrack *truth)
{
    const SimFit fit = read_fit(tracks, row);
    assert_positive_definite(&fit);
    for (int k = 0; k < N_PARAMETERS; k++) {
        g_assert_cmpfloat_with_epsilon(pull(&fit, truth->parameters, k), 0, 5);
    }
    g_assert_cmpuint(tracks->n_hits[row], ==, truth->n_hits);
    g_assert_cmpuint(tracks->quality[row], ==, SG_QUALITY_BAD);
}

static void test_collinear(SgDevice device)
{
    g_autoptr(GArray) lines = no_tracks();
    APPEND_POINTS(lines, {3, 0.25, 2}, {7, 0.25, 2}, {11, 0.25, 2});
    APPEND_POINTS(lines, {3, 0.25, 5}, {7, 0.25, 9}, {11, 0.25, 13}, {16, 0.25, 18});
    for (int method = 0; method < N_METHODS; method++) {
        g_autoptr(TestEvents) result =
            run_fit(lines, fit_methods[method], &default_physics, device);
        const SgTracksIn tracks = fitted_tracks(result, 0);
        g_assert_cmpuint(tracks.rows.count, ==, 2);
        for (uint32_t row = 0; row < 2; row++) {
            const SimFit fit = read_fit(&tracks, row);
            assert_positive_definite(&fit);
            const double expected[] = {[TIP] = -0.25, [COT] = row, [ZIP] = 2};
            for (int k = 0; k < N_PARAMETERS; k++) {
                g_assert_cmpfloat_with_epsilon(fit.parameters[k], expected[k], 1e-5);
            }
            g_assert_cmpfloat_with_epsilon(fit.chi2, 0, 1e-4);
        }
    }
}

static void test_coincident(SgDevice device)
{
    g_autoptr(GArray) input = simulate(2, &default_physics, &pixel_barrel);
    const SimTrack good = *track_at(input, 1);
    g_array_set_size(input, 1);
    APPEND_POINTS(input, {3, 1, 2}, {3, 1, 2}, {3, 1, 2});
    APPEND_POINTS(input, {3, 1, 2}, {3, 1, 2}, {11, 2, 5});
    APPEND_POINTS(input, {3, 1, 2}, {7, 1, 3}, {11, 2, 5}, {11, 2, 5});
    APPEND_POINTS(input, {3, 1, 30}, {3, 1, 40}, {3, 1, 50});
    APPEND_POINTS(input, {3e30, 1, 2}, {7e30, 1e30, 3}, {11e30, 3e30, 5});
    /* With three other hits to span the circle, a repeated one is just a second measurement. */
    SimTrack repeated = good;
    memmove(&repeated.hits[1], &repeated.hits[0], repeated.n_hits++ * sizeof(SimHit));
    g_array_append_val(input, repeated);
    for (int method = 0; method < N_METHODS; method++) {
        g_autoptr(TestEvents) result =
            run_fit(input, fit_methods[method], &default_physics, device);
        const SgTracksIn tracks = fitted_tracks(result, 0);
        g_assert_cmpuint(rejected_fits(result, 0), ==, 5);
        g_assert_cmpuint(tracks.rows.count, ==, 2);
        assert_is_track(&tracks, 0, track_at(input, 0));
        assert_is_track(&tracks, 1, &repeated);
        const uint32_t expected_hits[] = {24, 23, 22, 21, 4, 3, 2, 1, 0};
        g_assert_cmpmem(tracks.hits, tracks.items.count * sizeof(uint32_t), expected_hits,
                        sizeof expected_hits);
    }
}

/* Each hit in turn has no error, and at last all of them. */
static void test_zero_error(SgDevice device)
{
    g_autoptr(GArray) input = simulate(5, &default_physics, &pixel_barrel);
    for (guint k = 0; k < 4; k++) {
        track_at(input, k)->hits[k].var_u = track_at(input, k)->hits[k].var_v = 0;
        track_at(input, 4)->hits[k].var_u = track_at(input, 4)->hits[k].var_v = 0;
    }
    for (int method = 0; method < N_METHODS; method++) {
        g_autoptr(TestEvents) result =
            run_fit(input, fit_methods[method], &default_physics, device);
        const SgTracksIn tracks = fitted_tracks(result, 0);
        g_assert_cmpuint(tracks.rows.count, ==, input->len);
        for (guint row = 0; row < input->len; row++) {
            assert_is_track(&tracks, row, track_at(input, row));
        }
    }
}

/* Wherever hits lie, each ntuplet is either a sound track or counted. */
static void test_random_points(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(GArray) input = mixed_tracks(600);
    for (guint row = 0; row < input->len; row++) {
        SimTrack *track = track_at(input, row);
        for (guint k = 0; k < track->n_hits; k++) {
            track->hits[k].position =
                (Vector){g_rand_int_range(random, -2, 3), g_rand_int_range(random, -2, 3),
                         g_rand_int_range(random, -2, 3)};
        }
    }
    for (int method = 0; method < N_METHODS; method++) {
        g_autoptr(TestEvents) result =
            run_fit(input, fit_methods[method], &default_physics, device);
        const SgTracksIn tracks = fitted_tracks(result, 0);
        g_assert_cmpuint(rejected_fits(result, 0), >, 0);
        g_assert_cmpuint(tracks.rows.count + rejected_fits(result, 0), ==, input->len);
        for (uint32_t row = 0; row < tracks.rows.count; row++) {
            const SimFit fit = read_fit(&tracks, row);
            assert_positive_definite(&fit);
            g_assert_true(isfinite(fit.chi2) && fit.chi2 >= 0);
        }
    }
}

/* Forty hits over more than half a turn. */
static void test_long_track(SgDevice device)
{
    SimSetup setup = pixel_barrel;
    setup.n_hits = SIM_MAX_HITS;
    setup.pt = 0.5;
    setup.length = 160;
    const SimPhysics light = {.tesla = 3.8, .material_per_cm = 1e-4, .scattering_scale = 1};
    g_autoptr(GArray) input = simulate(3, &light, &setup);
    for (int method = 0; method < N_METHODS; method++) {
        g_autoptr(TestEvents) result = run_fit(input, fit_methods[method], &light, device);
        const SgTracksIn tracks = fitted_tracks(result, 0);
        g_assert_cmpuint(tracks.rows.count, ==, input->len);
        for (guint row = 0; row < input->len; row++) {
            assert_is_track(&tracks, row, track_at(input, row));
        }
    }
}

/* Every event starts with the same tracks, which must not notice their company. */
static void check_counts(const GArray *sample, const char *method, SgDevice device)
{
    static const guint sizes[] = {513, 0, 1, 7, 8, 9, 15, 16, 17, 31, 32, 33, 0, 255, 256, 257};
    g_autoptr(GArray) all = no_tracks();
    for (size_t event = 0; event < G_N_ELEMENTS(sizes); event++) {
        g_array_append_vals(all, sample->data, sizes[event]);
    }
    g_autoptr(TestEvents) input = events_of(all, sizes, G_N_ELEMENTS(sizes), NULL);
    g_autofree char *chain = fit_chain(method, &default_physics, "");
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    const SgTracksIn most = fitted_tracks(result, 0);
    for (uint32_t event = 0; event < G_N_ELEMENTS(sizes); event++) {
        const SgTracksIn tracks = fitted_tracks(result, event);
        g_assert_cmpuint(tracks.rows.count, ==, sizes[event]);
        g_assert_cmpuint(rejected_fits(result, event), ==, 0);
        for (uint32_t row = 0; row < tracks.rows.count; row++) {
            assert_is_track(&tracks, row, track_at(sample, row));
            const SimFit found = read_fit(&tracks, row), expected = read_fit(&most, row);
            g_assert_cmpmem(&found, sizeof found, &expected, sizeof expected);
        }
    }
}

static void test_counts(SgDevice device)
{
    g_autoptr(GArray) alike = simulate(513, &default_physics, &pixel_barrel);
    g_autoptr(GArray) mixed = mixed_tracks(513);
    for (int method = 0; method < N_METHODS; method++) {
        check_counts(alike, fit_methods[method], device);
        check_counts(mixed, fit_methods[method], device);
    }
}

static void mark_two_in_three(const SgNtuplets *ntuplets)
{
    for (uint32_t row = 0; row < ntuplets->rows.count; row++) {
        ntuplets->duplicate[row] = row % 3 != 1;
    }
}

static void test_duplicates(SgDevice device)
{
    const guint sizes[] = {600, 1};
    g_autoptr(GArray) sample = mixed_tracks(601);
    g_autoptr(TestEvents) input = events_of(sample, sizes, 2, mark_two_in_three);
    g_autofree char *chain = fit_chain("broken_line", &default_physics, "");
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    SgNtupletsIn ntuplets;
    test_events_view(input, "ntuplets", 0, &SgNtuplets_schema, &ntuplets);
    const SgTracksIn tracks = fitted_tracks(result, 0);
    g_assert_cmpuint(tracks.rows.count, ==, 200);
    g_assert_cmpuint(rejected_fits(result, 0), ==, 0);
    g_assert_cmpuint(test_events_rows(result, "fit", 1), ==, 0);
    const uint32_t *from = ntuplets.hits, *to = tracks.hits;
    for (uint32_t row = 0; row < sizes[0]; from += ntuplets.n_hits[row++]) {
        if (!ntuplets.duplicate[row]) {
            assert_is_track(&tracks, row / 3, track_at(sample, row));
            const size_t size = ntuplets.n_hits[row] * sizeof *from;
            g_assert_cmpmem(to, size, from, size);
            to += ntuplets.n_hits[row];
        }
    }
}

/* With max_hits, a track has the fit of its innermost hits, and still lists them all. */
static void test_max_hits(SgDevice device)
{
    g_autoptr(GArray) whole = mixed_tracks(40);
    g_autoptr(GArray) cut = g_array_copy(whole);
    for (guint row = 0; row < cut->len; row++) {
        track_at(cut, row)->n_hits = MIN(track_at(cut, row)->n_hits, 4);
    }
    g_autoptr(TestEvents) input = one_event_of(whole);
    for (int method = 0; method < N_METHODS; method++) {
        g_autofree char *chain = fit_chain(fit_methods[method], &default_physics, "max_hits = 4;");
        g_autoptr(TestEvents) limited = test_run(chain, input, device);
        g_autoptr(TestEvents) shorter = run_fit(cut, fit_methods[method], &default_physics, device);
        const SgTracksIn tracks = fitted_tracks(limited, 0), others = fitted_tracks(shorter, 0);
        g_assert_cmpuint(tracks.rows.count, ==, whole->len);
        for (guint row = 0; row < whole->len; row++) {
            const SimFit found = read_fit(&tracks, row), expected = read_fit(&others, row);
            g_assert_cmpmem(&found, sizeof found, &expected, sizeof expected);
            g_assert_cmpuint(tracks.n_hits[row], ==, track_at(whole, row)->n_hits);
        }
    }
}

/* Between a stiff track's first and last chords, these hits turn the other way than its circle. */
static void test_patatrack_faults(SgDevice device)
{
    g_autoptr(GArray) points = no_tracks();
    APPEND_POINTS(points, {3, 0, 3}, {7, -0.004, 7}, {11, 0.001, 11}, {16, 0, 16});
    g_autoptr(TestEvents) input = one_event_of(points);
    g_autofree char *chain = fit_chain("broken_line", &default_physics, "patatrack_faults = true;");
    g_autoptr(TestEvents) faulty_result = test_run(chain, input, device);
    g_autoptr(TestEvents) right_result = run_fit(points, "broken_line", &default_physics, device);
    const SgTracksIn faulty = fitted_tracks(faulty_result, 0),
                     right = fitted_tracks(right_result, 0);
    g_assert_cmpfloat_with_epsilon(right.eta[0], asinhf(1.0f), 1e-5f);
    g_assert_cmpfloat(faulty.eta[0], ==, -right.eta[0]);
    g_assert_cmpint(faulty.charge[0], ==, -right.charge[0]);
    g_assert_cmpfloat(faulty.pt[0], ==, right.pt[0]);
    g_assert_cmpfloat_with_epsilon(faulty.zip[0], right.zip[0], 1e-5f);
}

static void test_refusals(SgDevice device)
{
    g_autoptr(GArray) tracks = mixed_tracks(3);
    track_at(tracks, 1)->n_hits = 2;
    g_autoptr(TestEvents) input = one_event_of(tracks);
    g_autofree char *plain = fit_chain("broken_line", &default_physics, "");
    test_assert_refused(plain, input, device, SG_FAILED, "*ntuplet has fewer than 3 hits*");
    g_autofree char *two_hits = fit_chain("broken_line", &default_physics, "max_hits = 2;");
    test_assert_refused(two_hits, input, device, SG_INVALID, "*needs at least 3 hits*");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/fit/collinear", test_collinear);
    test_add_on_both_devices("/fit/coincident", test_coincident);
    test_add_on_both_devices("/fit/zero-error", test_zero_error);
    test_add_on_both_devices("/fit/random-points", test_random_points);
    test_add_on_both_devices("/fit/long-track", test_long_track);
    test_add_on_both_devices("/fit/counts", test_counts);
    test_add_on_both_devices("/fit/duplicates", test_duplicates);
    test_add_on_both_devices("/fit/max-hits", test_max_hits);
    test_add_on_both_devices("/fit/patatrack-faults", test_patatrack_faults);
    test_add_on_both_devices("/fit/refusals", test_refusals);
    return g_test_run();
}
