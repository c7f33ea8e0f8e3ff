/* The methods that cluster, fit and split: density, dbscan and iterative. */
#include "tests/plugins/tracking/vertices/plain.h"

#include <math.h>

static const char *const methods[] = {"density", "dbscan", "iterative"};
#define FOR_METHODS(method)                                                                        \
    for (const char *const *method = methods; method < methods + G_N_ELEMENTS(methods); method++)

/* Lengths in these units, and their squares, are exact in single precision. */
#define UNIT (1.0 / 256)

#define ASSERT_GROUPS(tracks, device, settings, expected)                                          \
    do {                                                                                           \
        g_autoptr(TestEvents) groups =                                                             \
            find_in_tracks(tracks, G_N_ELEMENTS(tracks), device, settings);                        \
        assert_members(groups, expected);                                                          \
    } while (0)

/* Returns the number of splits. */
static uint32_t compare_with_plain(const TestEvents *input, SgDevice device, const char *method)
{
    g_autoptr(TestEvents) result = find_vertices(input, device, "method = \"%s\";", method);
    uint32_t n_splits = 0;
    for (uint32_t event = 0; event < test_events_count(input); event++) {
        const SgTracksIn tracks = tracks_in(input, event);
        g_autoptr(GArray) expected = plain_clustering(&tracks, method, &n_splits);
        assert_vertices(vertices_in(result, event), expected, 1e-4);
    }
    return n_splits;
}

/* Two collisions, which a bridge of tracks joins into one cluster. */
static void add_bridged_pair(GArray *tracks, GRand *random, double z)
{
    for (int k = 0; k < 24; k++) {
        const bool is_bridge = k % 6 == 0;
        const double centre = z + (is_bridge ? 0 : k % 2 ? 0.017 : -0.017);
        add_track(tracks, (Track){.z = centre + 0.002 * random_normal(random),
                                  .error = is_bridge ? 0.009 : 0.004,
                                  .pt = g_rand_double_range(random, 0.5, 3)});
    }
}

static void test_against_plain(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(TestEvents) input = test_events_new();
    for (uint32_t event = 0; event < 3; event++) {
        g_autoptr(GArray) tracks = random_tracks(random, 20 + 30 * event, 2);
        add_bridged_pair(tracks, random, 12);
        add_event(input, tracks);
    }
    FOR_METHODS (method) {
        g_assert_cmpuint(compare_with_plain(input, device, *method), >=, 3);
    }
}

/* Counts on both sides of each vector's width, and of a warp's. */
static void test_leftovers(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    g_autoptr(TestEvents) input = test_events_new();
    const uint32_t counts[] = {1, 7, 8, 9, 15, 16, 17, 31, 32, 33};
    for (size_t k = 0; k < G_N_ELEMENTS(counts); k++) {
        g_autoptr(GArray) tracks = new_tracks();
        add_collision(tracks, random, 0.5, counts[k]);
        add_event(input, tracks);
    }
    FOR_METHODS (method) {
        compare_with_plain(input, device, *method);
    }
}

static void test_crowded(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_autoptr(GArray) tracks = new_tracks();
    for (int collision = 0; collision < 1100; collision++) {
        add_collision(tracks, random, 0.15 * (collision - 550), 60);
    }
    add_collision(tracks, random, 90, 2000);
    for (uint32_t row = 0; row < tracks->len; row++) {
        /* Whole numbers, so that the sums of squares are exact and rank alike in any precision. */
        g_array_index(tracks, Track, row).pt = g_rand_int_range(random, 1, 60);
    }
    g_autoptr(TestEvents) input = test_events_new();
    add_event(input, tracks);
    FOR_METHODS (method) {
        g_autoptr(TestEvents) result = find_vertices(input, device, "method = \"%s\";", *method);
        const SgVerticesIn vertices = vertices_in(result, 0);
        g_assert_cmpuint(vertices.rows.count, >, 1100);
        g_assert_cmpuint(vertices.items.count, >, 65536);
        g_assert_cmpuint(vertices.n_tracks[0], >, 1900);
        g_assert_cmpfloat_with_epsilon(vertices.z[0], 90, 1e-3f);

        const SgTracksIn view = tracks_in(input, 0);
        uint32_t n_splits = 0;
        g_autoptr(GArray) expected = plain_clustering(&view, *method, &n_splits);
        assert_vertices(vertices, expected, 1e-4);
    }
}

/* Clusters run into each other, and their trees are deep. */
static void test_dense(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    g_autoptr(GArray) tracks = random_tracks(random, 200, 1);
    g_autoptr(TestEvents) input = test_events_new();
    add_event(input, tracks);
    FOR_METHODS (method) {
        compare_with_plain(input, device, *method);
    }
}

static void test_separate_stages(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(GArray) tracks = random_tracks(random, 20, 1);
    g_autoptr(GArray) none = new_tracks();
    g_autoptr(TestEvents) input = test_events_new();
    add_bridged_pair(tracks, random, 6);
    add_event(input, none);
    add_event(input, tracks);
    FOR_METHODS (method) {
        g_autoptr(TestEvents) fused =
            find_vertices(input, device, "method = \"%s\"; fused = true;", *method);
        g_autoptr(TestEvents) staged =
            find_vertices(input, device, "method = \"%s\"; fused = false;", *method);
        g_assert_cmpuint(test_events_rows(fused, "vertices", 1), >, 5);
        test_assert_same_events(staged, fused);
    }
}

static void test_fit(SgDevice device)
{
    const Track tracks[] = {
        {.z = 3 * UNIT, .error = 2 * UNIT, .pt = 3},
        {.z = 0, .error = UNIT, .pt = 1},
        {.z = 0, .error = 2 * UNIT, .pt = 2},
        /* Not selected. */
        {.z = 0, .error = UNIT, .pt = 0.49},
        {.z = 0, .error = UNIT, .n_hits = 3},
        {.z = 0, .error = UNIT, .is_bad = true},
    };
    g_autoptr(TestEvents) result = find_in_tracks(tracks, G_N_ELEMENTS(tracks), device, "");
    assert_members(result, "1 2 0");
    const SgVerticesIn vertices = vertices_in(result, 0);
    g_assert_cmpfloat((double)vertices.z[0], ==, UNIT / 2);
    g_assert_cmpfloat(vertices.chi2[0], ==, 1.875f);
    g_assert_cmpfloat(vertices.sum_pt2[0], ==, 14);
    g_assert_cmpfloat_with_epsilon((double)vertices.z_error[0], UNIT * sqrt(1.875 / 2 / 1.5), 1e-9);
    ASSERT_GROUPS(tracks, device, "pt_min = 0.4; hits_min = 3; quality_min = \"bad\";",
                  "3 1 4 5 2 0");
}

/* A value exactly on a threshold passes it. */
static void test_thresholds(SgDevice device)
{
    const Track pair[] = {{.z = 0, .error = UNIT, .pt = 0.5}, {.z = 4 * UNIT, .error = UNIT}};
#define PAIR "neighbours_min = 1;"
    ASSERT_GROUPS(pair, device,
                  PAIR "distance = 0.015625; pair_chi2_max = 8; core_z_error_max = 0.00390625;"
                       "fit_chi2_max = 4; refit_chi2_max = 4;",
                  "0 1");
    ASSERT_GROUPS(pair, device, PAIR "distance = 0.015624;", "");
    ASSERT_GROUPS(pair, device, PAIR "pair_chi2_max = 7.9999;", "");
    ASSERT_GROUPS(pair, device, PAIR "core_z_error_max = 0.0039062;", "");
#define SPLIT PAIR "split_ndof_min = 1; split_ndof_max = 1;"
    ASSERT_GROUPS(pair, device, SPLIT "split_chi2_min = 8; split_separation_min = 8;", "1|0");
    ASSERT_GROUPS(pair, device, SPLIT "split_chi2_min = 8.001;", "0 1");
    ASSERT_GROUPS(pair, device, SPLIT "split_chi2_min = 8; split_separation_min = 8.001;", "0 1");
}

static void test_ties(SgDevice device)
{
    /* The last track is as close to one group as to the other, and joins the lower. */
    const Track midway[] = {
        {.z = 10 * UNIT, .error = UNIT},  {.z = 10 * UNIT, .error = UNIT},
        {.z = 10 * UNIT, .error = UNIT},  {.z = -10 * UNIT, .error = UNIT},
        {.z = -10 * UNIT, .error = UNIT}, {.z = -10 * UNIT, .error = UNIT},
        {.z = 0, .error = 8 * UNIT},
    };
    /* The sums of pT^2 are equal, and the lower vertex comes first. */
    const Track twins[] = {{.z = 1, .error = UNIT}, {.z = -1, .error = UNIT},
                           {.z = 1, .error = UNIT}, {.z = -1, .error = UNIT},
                           {.z = 1, .error = UNIT}, {.z = -1, .error = UNIT}};
    FOR_METHODS (method) {
        g_autofree char *settings = g_strdup_printf("method = \"%s\";", *method);
        ASSERT_GROUPS(midway, device, settings, "3 4 5 6|0 1 2");
        ASSERT_GROUPS(twins, device, settings, "1 3 5|0 2 4");
    }
}

static void test_all_outliers(SgDevice device)
{
    /* DBSCAN joins the first four, whose mean lies 8 errors from each. */
    const Track tracks[] = {
        {.z = -8 * UNIT, .error = UNIT}, {.z = -8 * UNIT, .error = UNIT},
        {.z = 8 * UNIT, .error = UNIT},  {.z = 8 * UNIT, .error = UNIT},
        {.z = 1, .error = UNIT},         {.z = 1, .error = UNIT},
        {.z = 1, .error = UNIT},
    };
#define DBSCAN "method = \"dbscan\";"
    ASSERT_GROUPS(tracks, device, DBSCAN, "4 5 6");
    ASSERT_GROUPS(tracks, device, DBSCAN "fit_chi2_max = 64;", "0 1 2 3|4 5 6");
    ASSERT_GROUPS(tracks, device, DBSCAN "fit_chi2_max = 64; refit_chi2_max = 63;", "4 5 6");
    /* So does every method, once the four count as compatible. */
    FOR_METHODS (method) {
        g_autofree char *joined = g_strdup_printf("method = \"%s\"; pair_chi2_max = 200;", *method);
        ASSERT_GROUPS(tracks, device, joined, "4 5 6");
    }
}

static void test_a_vertex_for_each_track(SgDevice device)
{
    const Track tracks[] = {{.z = 1, .error = UNIT}, {.z = 2, .pt = 2}, {.z = 3, .error = 1}};
    ASSERT_GROUPS(tracks, device, "neighbours_min = 0;", "1|0|2");
}

static void test_hard_cases(SgDevice device)
{
    FOR_METHODS (method) {
        check_emptiness(device, *method);
        check_order_of_tracks(device, *method);
        check_extreme_values(device, *method);
        check_ranking(device, *method);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/vertices/fit", test_fit);
    test_add_on_both_devices("/vertices/thresholds", test_thresholds);
    test_add_on_both_devices("/vertices/ties", test_ties);
    test_add_on_both_devices("/vertices/all-outliers", test_all_outliers);
    test_add_on_both_devices("/vertices/a-vertex-for-each-track", test_a_vertex_for_each_track);
    test_add_on_both_devices("/vertices/hard-cases", test_hard_cases);
    test_add_on_both_devices("/vertices/against-plain", test_against_plain);
    test_add_on_both_devices("/vertices/leftovers", test_leftovers);
    test_add_on_both_devices("/vertices/separate-stages", test_separate_stages);
    test_add_on_both_devices("/vertices/dense", test_dense);
    test_add_on_both_devices("/vertices/crowded", test_crowded);
    return g_test_run();
}
