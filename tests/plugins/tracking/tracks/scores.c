/* The plugin `score_tracks`, against its formulae in float64. */
#include "tests/support/harness.h"

#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/pixel_sensors.h>
#include <sagitta/schemas/track_scores.h>
#include <sagitta/schemas/tracks.h>

#include <float.h>
#include <math.h>

/* A module for each layer, 2 pitches thick. The last is a disk's; the others face +x. */
enum { N_MODULES = 4, DISK = N_MODULES - 1 };

static TestEvents *detector_new(bool with_pitches)
{
    TestEvents *events = test_events_new();
    SgGeometry geometry;
    test_events_add(events, "geometry", &SgGeometry_schema, N_MODULES, 0, &geometry);
    for (uint32_t module = 0; module < N_MODULES; module++) {
        geometry.layer[module] = module;
        geometry.thickness[module] = 0.03f;
        geometry.u_y[module] = 1;
        (module == DISK ? geometry.v_x : geometry.v_z)[module] = 1;
    }
    if (with_pitches) {
        SgPixelSensors sensors;
        test_events_add(events, "pixel_sensors", &SgPixelSensors_schema, N_MODULES, 0, &sensors);
        for (uint32_t module = 0; module < N_MODULES; module++) {
            sensors.pitch_y[module] = 0.015f;
        }
    }
    return events;
}

/* Row k has lengths[k] hits of its own, in modules 0, 1, ..., and is an anchor if it is long. */
static void add_event(TestEvents *events, const uint32_t *lengths, uint32_t count, SgTracks *tracks,
                      SgHits *hits)
{
    uint32_t n_hits = 0;
    for (uint32_t row = 0; row < count; row++) {
        n_hits += lengths[row];
    }
    test_events_next(events);
    test_events_add(events, "fit", &SgTracks_schema, count, n_hits, tracks);
    test_events_add(events, "hits", &SgHits_schema, n_hits, 0, hits);
    for (uint32_t row = 0, hit = 0; row < count; row++) {
        tracks->n_hits[row] = lengths[row];
        tracks->pt[row] = 1;
        tracks->var_tip[row] = 1e-4f;
        for (uint32_t k = 0; k < lengths[row]; k++, hit++) {
            tracks->hits[hit] = hit;
            hits->module[hit] = k % N_MODULES;
        }
    }
}

static char *chain_with(const char *settings)
{
    return g_strdup_printf("modules = { scores = { plugin = \"score_tracks\"; %s }; };\n"
                           "keep = [\"scores\"];\n",
                           settings);
}

static void assert_scores(const TestEvents *result, uint32_t event, const double *expected,
                          uint32_t count)
{
    SgTrackScoresIn scores;
    test_events_view(result, "scores", event, &SgTrackScores_schema, &scores);
    g_assert_cmpuint(scores.rows.count, ==, count);
    for (uint32_t row = 0; row < count; row++) {
        g_assert_cmpfloat_with_epsilon((double)scores.score[row], expected[row], 1e-4);
    }
}

static void check(const char *settings, const TestEvents *input, SgDevice device,
                  const double *expected, uint32_t count)
{
    g_autofree char *chain = chain_with(settings);
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    assert_scores(result, 0, expected, count);
}

static void test_track_terms(SgDevice device)
{
    g_autoptr(TestEvents) input = detector_new(true);
    SgTracks tracks;
    SgHits hits;
    add_event(input, (const uint32_t[]){3, 5}, 2, &tracks, &hits);
    const float values[][5] = {{2.5f, -0.03f, 4e-4f, 0.6f, -1.5f}, {40, 0.2f, 1e-4f, 300, 4}};
    for (uint32_t row = 0; row < 2; row++) {
        tracks.chi2[row] = values[row][0];
        tracks.tip[row] = values[row][1];
        tracks.var_tip[row] = values[row][2];
        tracks.pt[row] = values[row][3];
        tracks.eta[row] = values[row][4];
    }
    const struct {
        const char *settings;
        double expected[2];
    } cases[] = {
        {"", {0, 0}},
        {"constant = [1.0, -2.0];", {1, -2}},
        {"extra_hits = [7.0, 3.0];", {0, 6}},
        {"chi2 = [1.0, 2.0];", {log(3.5), 2 * log(41)}},
        {"tip = [1.0, 2.0];", {log(2.125), 2 * log(201)}},
        {"tip_error = [1.0, 2.0];", {log(4), 0}},
        {"pt = [1.0, 2.0];", {log(0.6), 2 * log(10)}},
        {"high_pt = [1.0, 2.0];", {0, 2 * log(50)}},
        {"eta = [1.0, 2.0];", {2.25, 18}},
        {"occupancy = [1.0, 2.0];", {log(8e-4), 2 * log(8e-4)}},
        {"triplet_layers = [1.0, 2.0, 4.0, 8.0]; longer_layers = [10.0, 20.0, 40.0, 80.0];",
         {7, 160}},
        {"constant = [1.0, 1.0]; eta = [2.0, -1.0]; triplet_layers = [1.0, 0.0, 0.0, 0.0];",
         {6.5, -8}},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(cases); k++) {
        check(cases[k].settings, input, device, cases[k].expected, 2);
    }
}

/* At cot(theta) = 2 and phi = 60 degrees, a track crosses 8 pixels in the barrel and 0.5 in the
 * disk. The rows are: as expected; off by 1 and 0.5; far off; short at a border or unknown; and too
 * long at a border. */
static void test_lengths(SgDevice device)
{
    const int16_t sizes[][4] = {
        {68, 68, 68, 8}, {60, 68, 68, 12}, {8, 200, 68, 8}, {-8, 0, 68, 0}, {-76, 68, 68, 8}};
    const double expected[][5] = {{0, 0, 0, 0, 0}, {0, 1.25, 4.5, 0, 1}};
    for (int with_pitches = 0; with_pitches < 2; with_pitches++) {
        g_autoptr(TestEvents) input = detector_new(with_pitches);
        SgTracks tracks;
        SgHits hits;
        add_event(input, (const uint32_t[]){4, 4, 4, 4, 4}, 5, &tracks, &hits);
        for (uint32_t hit = 0; hit < 20; hit++) {
            tracks.eta[hit / 4] = asinhf(2);
            tracks.phi[hit / 4] = (float)(G_PI / 3);
            hits.size_y[hit] = sizes[hit / 4][hit % 4];
        }
        check("lengths = [0.0, 1.0]; length_offset = 0.5;", input, device, expected[with_pitches],
              5);
        if (with_pitches) {
            check("long_clusters = [0.0, 1.0]; length_offset = 0.5;", input, device,
                  (const double[]){0, 0.25, 2.25, 0, 1}, 5);
            memcpy(hits.size_x, (const int16_t[]){16, 8, 0, 20, -24, 100}, 6 * sizeof(int16_t));
            check("wide_clusters = [0.0, 1.0];", input, device, (const double[]){0.5, 2.5, 0, 0, 0},
                  5);
        }
    }
}

/* Three barrels at r = 3, 6 and 9 cm reach to |z| = 20 cm, and a disk at z = 30 cm from r = 5 to 15
 * cm. The beam spot is at z = 1 cm. */
static void test_holes(SgDevice device)
{
    g_autoptr(TestEvents) input = test_events_new();
    SgGeometry geometry;
    test_events_add(input, "geometry", &SgGeometry_schema, N_MODULES, 0, &geometry);
    for (uint32_t m = 0; m < N_MODULES; m++) {
        geometry.layer[m] = m;
        geometry.in_barrel[m] = m != DISK;
        geometry.x[m] = m == DISK ? 10 : 3 * (float)(m + 1);
        geometry.z[m] = m == DISK ? 30 : 0;
        geometry.half_v[m] = m == DISK ? 5 : 20;
        geometry.u_y[m] = (m == DISK ? geometry.v_x : geometry.v_z)[m] = 1;
    }
    SgBeamSpot beam_spot;
    test_events_add(input, "beam_spot", &SgBeamSpot_schema, 1, 0, &beam_spot);
    beam_spot.z[0] = 1;
    SgTracks tracks;
    SgHits hits;
    add_event(input, (const uint32_t[]){3, 3, 3, 3, 4, 3, 3}, 7, &tracks, &hits);
    /* All four are crossed for cot(theta) between 29 / 14.7 and 18.7 / 9. */
    const float cots[] = {0, 1.96f, 1.99f, 2.06f, 2.06f, 2.09f, -2};
    for (uint32_t row = 0; row < G_N_ELEMENTS(cots); row++) {
        tracks.eta[row] = asinhf(cots[row]);
    }
    check("holes = [1.0, 1.0];", input, device, (const double[]){0, 0, 1, 1, 0, 0, 0}, 7);
}

/* The reach is 0.02 cm for a track without error, and 0.2 cm with var_zip = 0.0099. */
static void test_neighbours(SgDevice device)
{
    g_autoptr(TestEvents) input = detector_new(true);
    SgTracks tracks;
    SgHits hits;
    add_event(input, (const uint32_t[]){3, 3, 4, 5, 4, 4, 4, 3, 4, 3}, 10, &tracks, &hits);
    const float zips[] = {1, 1, 1.01f, 0.995f, 1.15f, 1, 1, -1, 1e6f, 20};
    for (uint32_t row = 0; row < G_N_ELEMENTS(zips); row++) {
        tracks.zip[row] = zips[row];
    }
    tracks.var_zip[1] = 0.0099f;
    tracks.chi2[5] = 5;
    tracks.tip[6] = -0.1f;
    double expected[] = {2, 3, 1, 1, 0, 2, 2, 0, 0, 1};
    for (uint32_t row = 0; row < G_N_ELEMENTS(expected); row++) {
        expected[row] = log(expected[row] + 0.5);
    }
    check("neighbours = [1.0, 1.0];", input, device, expected, G_N_ELEMENTS(expected));
}

/* Anchors and hits are counted within each event, whatever its number of rows. */
static void test_events_apart(SgDevice device)
{
    const uint32_t counts[] = {1100, 0, 1, 7, 8, 9, 15, 16, 17, 70000};
    g_autoptr(TestEvents) input = detector_new(true);
    g_autofree uint32_t *lengths = g_new(uint32_t, 70000);
    g_autofree double *expected = g_new(double, 70000);
    for (uint32_t row = 0; row < 70000; row++) {
        lengths[row] = 4;
    }
    for (uint32_t event = 0; event < G_N_ELEMENTS(counts); event++) {
        SgTracks tracks;
        SgHits hits;
        add_event(input, lengths, counts[event], &tracks, &hits);
    }
    g_autofree char *chain = chain_with("neighbours = [0.0, 1.0]; occupancy = [0.0, 2.0];");
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    for (uint32_t event = 0; event < G_N_ELEMENTS(counts); event++) {
        for (uint32_t row = 0; row < counts[event]; row++) {
            expected[row] = log(counts[event] - 0.5) + 2 * log(4e-4 * counts[event]);
        }
        assert_scores(result, event, expected, counts[event]);
    }
}

/* Zero and negative errors, and the largest floats, give the same finite bits everywhere. */
static void test_degenerate_fits(SgDevice device)
{
    const float values[] = {0, -1, FLT_MAX, -FLT_MAX, FLT_MIN};
    g_autoptr(TestEvents) input = detector_new(true);
    SgTracks tracks;
    SgHits hits;
    add_event(input, (const uint32_t[]){4, 4, 4, 4, 4}, 5, &tracks, &hits);
    float *const columns[] = {tracks.pt,  tracks.eta,  tracks.phi,     tracks.tip,
                              tracks.zip, tracks.chi2, tracks.var_tip, tracks.var_zip};
    for (uint32_t k = 0; k < 5 * G_N_ELEMENTS(columns); k++) {
        columns[k / 5][k % 5] = values[k % 5];
    }
    g_autoptr(TestEvents) result =
        test_run("modules = { scores = { plugin = \"score_tracks\"; constant = [0.0, 3.0]; }; };\n"
                 "keep = [\"scores\", \"scores.terms\"];\n",
                 input, device);
    /* A weight of 0 would not hide an infinite term. */
    assert_scores(result, 0, (const double[]){3, 3, 3, 3, 3}, 5);
    g_assert_cmpuint(test_events_rows(result, "scores.terms", 0), ==, 5);
}

static void test_bad_parameters(void)
{
    g_autoptr(TestEvents) input = detector_new(true);
    SgTracks tracks;
    SgHits hits;
    add_event(input, NULL, 0, &tracks, &hits);
    g_autofree char *one_weight = chain_with("tip = [1.0];");
    test_assert_refused(one_weight, input, SG_DEVICE_CPU, SG_INVALID, "*give 2 weights*not 1*");
    g_autofree char *few_layers = chain_with("longer_layers = [1.0, 2.0];");
    test_assert_refused(few_layers, input, SG_DEVICE_CPU, SG_INVALID, "*2 weights*has 4 layers*");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/tracks/scores/track-terms", test_track_terms);
    test_add_on_both_devices("/tracks/scores/lengths", test_lengths);
    test_add_on_both_devices("/tracks/scores/holes", test_holes);
    test_add_on_both_devices("/tracks/scores/neighbours", test_neighbours);
    test_add_on_both_devices("/tracks/scores/events-apart", test_events_apart);
    test_add_on_both_devices("/tracks/scores/degenerate-fits", test_degenerate_fits);
    g_test_add_func("/tracks/scores/bad-parameters", test_bad_parameters);
    return g_test_run();
}
