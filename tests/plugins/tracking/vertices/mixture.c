/* The mixture method. */
#include "tests/plugins/tracking/vertices/plain.h"

#include <math.h>

#define MIXTURE "method = \"mixture\";"

static void test_against_plain(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(11);
    g_autoptr(TestEvents) input = test_events_new();
    /* The last of these does not fit in a GPU's shared memory. */
    const uint32_t collisions[] = {1, 20, 70};
    for (size_t k = 0; k < G_N_ELEMENTS(collisions); k++) {
        g_autoptr(GArray) tracks = random_tracks(random, collisions[k], 1.5);
        add_event(input, tracks);
    }
    const uint32_t leftovers[] = {7, 8, 9, 15, 16, 17, 31, 32, 33};
    for (size_t k = 0; k < G_N_ELEMENTS(leftovers); k++) {
        g_autoptr(GArray) tracks = new_tracks();
        add_collision(tracks, random, -0.3, leftovers[k]);
        add_event(input, tracks);
    }
    g_autoptr(TestEvents) result = find_vertices(input, device, PLAIN_MIXTURE_SETTINGS);
    for (uint32_t event = 0; event < test_events_count(input); event++) {
        const SgTracksIn tracks = tracks_in(input, event);
        g_autoptr(GArray) expected = plain_mixture(&tracks);
        assert_vertices(vertices_in(result, event), expected, 1e-3);
    }
    g_assert_cmpuint(test_events_rows(result, "vertices", 2), >, 30);
}

/* The error is honest, and a lone collision of any size gives one vertex. */
static void test_pulls(SgDevice device)
{
    enum { COLLISIONS = 800 };
    g_autoptr(GRand) random = g_rand_new_with_seed(12);
    g_autoptr(GArray) tracks = new_tracks();
    for (int collision = 0; collision < COLLISIONS; collision++) {
        add_collision(tracks, random, collision - COLLISIONS / 2.0, 6 + (uint32_t)collision % 50);
    }
    g_autoptr(TestEvents) input = test_events_new();
    add_event(input, tracks);
    g_autoptr(TestEvents) result = find_vertices(input, device, MIXTURE);
    const SgVerticesIn vertices = vertices_in(result, 0);
    g_assert_cmpuint(vertices.rows.count, >=, COLLISIONS);
    g_assert_cmpuint(vertices.rows.count, <=, COLLISIONS + COLLISIONS / 100);
    double sum = 0;
    double squares = 0;
    for (uint32_t v = 0; v < COLLISIONS; v++) {
        const double pull = (vertices.z[v] - roundf(vertices.z[v])) / vertices.z_error[v];
        sum += pull;
        squares += pull * pull;
    }
    g_assert_cmpfloat_with_epsilon(sum / COLLISIONS, 0, 0.13);
    g_assert_cmpfloat_with_epsilon(sqrt(squares / COLLISIONS), 1, 0.13);
}

/* Clustering by distance would merge these. */
static void test_close_collisions(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(13);
    g_autoptr(GArray) tracks = new_tracks();
    add_collision(tracks, random, 2.00, 80);
    add_collision(tracks, random, 2.03, 30);
    add_collision(tracks, random, 1.96, 10);
    g_autoptr(TestEvents) input = test_events_new();
    add_event(input, tracks);
    g_autoptr(TestEvents) result = find_vertices(input, device, MIXTURE);
    const SgVerticesIn vertices = vertices_in(result, 0);
    g_assert_cmpuint(vertices.rows.count, ==, 3);
    g_assert_cmpfloat_with_epsilon(vertices.z[0], 2.00f, 0.003f);
    g_assert_cmpfloat_with_epsilon(vertices.z[1], 2.03f, 0.005f);
    g_assert_cmpfloat_with_epsilon(vertices.z[2], 1.96f, 0.008f);

    g_autoptr(TestEvents) staged = find_vertices(input, device, MIXTURE "fused = false;");
    test_assert_same_events(staged, result);
}

/* Closer than separation_min, but with too many tracks for a decay. */
static void test_very_close_collisions(SgDevice device)
{
    const struct {
        uint32_t sizes[2];
        double gap;
    } cases[] = {{{40, 40}, 0.019}, {{40, 40}, 0.012}, {{200, 200}, 0.011},
                 {{15, 60}, 0.015}, {{10, 10}, 0.016}, {{6, 6}, 0.018}};
    g_autoptr(GRand) random = g_rand_new_with_seed(15);
    for (size_t c = 0; c < G_N_ELEMENTS(cases); c++) {
        g_autoptr(GArray) tracks = new_tracks();
        for (uint32_t k = 0; k < cases[c].sizes[0] + cases[c].sizes[1]; k++) {
            const bool is_upper = k >= cases[c].sizes[0];
            add_track(tracks,
                      (Track){.z = 1 + is_upper * cases[c].gap + 0.002 * random_normal(random),
                              .error = 0.002,
                              .pt = is_upper ? 1 : 10});
        }
        g_autoptr(TestEvents) result = find_in_tracks((Track *)tracks->data, tracks->len, device,
                                                      MIXTURE "error_floor = 0.002;");
        const SgVerticesIn vertices = vertices_in(result, 0);
        g_assert_cmpuint(vertices.rows.count, ==, 2);
        g_assert_cmpfloat_with_epsilon((double)vertices.z[0], 1, 0.002);
        g_assert_cmpfloat_with_epsilon((double)vertices.z[1], 1 + cases[c].gap, 0.002);
    }
}

/* The stray tracks of a huge collision make no vertices, but a small collision among them does. */
static void test_halo(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(16);
    g_autoptr(GArray) tracks = new_tracks();
    add_collision(tracks, random, 1.5, 4000);
    add_collision(tracks, random, -3, 30);
    for (int k = 0; k < 400; k++) {
        add_collision(tracks, random, 1.5 + 4 * random_normal(random), 1);
    }
    g_autoptr(TestEvents) result =
        find_in_tracks((Track *)tracks->data, tracks->len, device, MIXTURE);
    const SgVerticesIn vertices = vertices_in(result, 0);
    g_assert_cmpuint(vertices.rows.count, ==, 2);
    g_assert_cmpfloat_with_epsilon(vertices.z[0], 1.5f, 0.0005f);
    g_assert_cmpfloat_with_epsilon(vertices.z[1], -3.0f, 0.005f);
}

static void test_small_beside_huge(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(17);
    g_autoptr(GArray) tracks = new_tracks();
    for (int k = 0; k < 3020; k++) {
        add_track(tracks,
                  (Track){.z = (k < 20 ? 0.3 : 0) + 0.005 * random_normal(random), .error = 0.005});
    }
    g_autoptr(TestEvents) result =
        find_in_tracks((Track *)tracks->data, tracks->len, device, MIXTURE "error_floor = 0.002;");
    const SgVerticesIn vertices = vertices_in(result, 0);
    g_assert_cmpuint(vertices.rows.count, ==, 2);
    g_assert_cmpfloat_with_epsilon(vertices.z[1], 0.3f, 0.004f);
}

/* Hard tracks from a decay just beside the collision must not take its place. */
static void test_decay_beside_collision(SgDevice device)
{
    Track tracks[12];
    for (size_t k = 0; k < G_N_ELEMENTS(tracks); k++) {
        tracks[k] = (Track){.z = k < 8 ? 0 : 0.012, .error = 0.002, .pt = k < 8 ? 1 : 10};
    }
    g_autoptr(TestEvents) merged = find_in_tracks(tracks, G_N_ELEMENTS(tracks), device, MIXTURE);
    assert_members(merged, "0 1 2 3 4 5 6 7 8 9 10 11");
    g_autoptr(TestEvents) apart =
        find_in_tracks(tracks, G_N_ELEMENTS(tracks), device, MIXTURE "separation_min = 0.01;");
    assert_members(apart, "8 9 10 11|0 1 2 3 4 5 6 7");
}

static void test_doubtful_tracks(SgDevice device)
{
    const Track tracks[] = {
        {.z = 1, .error = 0.004},
        {.z = 1.001, .error = 0.004},
        {.z = 1.002, .error = 0.004, .n_hits = 3},
        /* A triplet of high pT, which would decide the ranking if it were fake. */
        {.z = 1, .error = 0.004, .n_hits = 3, .pt = 100},
        /* Within reach, but likelier to be background. */
        {.z = 1.1, .error = 0.004},
        /* From a decay away from the beam line. */
        {.z = 3, .error = 0.004, .tip = 0.05},
        {.z = 3, .error = 0.004, .tip = -0.05},
        /* Too vague for a position. */
        {.z = 5, .error = 0.2},
        {.z = 5, .error = 0.2},
    };
    g_autoptr(TestEvents) result = find_in_tracks(tracks, G_N_ELEMENTS(tracks), device, MIXTURE);
    assert_members(result, "0 1 2");
}

/* The last track is as likely in one vertex as in the other, and joins the lower. */
static void test_ties(SgDevice device)
{
    const Track tracks[] = {{.z = 0.125, .error = 0.004},
                            {.z = 0.125, .error = 0.004},
                            {.z = -0.125, .error = 0.004},
                            {.z = -0.125, .error = 0.004},
                            {.z = 0, .error = 0.125}};
    g_autoptr(TestEvents) result =
        find_in_tracks(tracks, G_N_ELEMENTS(tracks), device, MIXTURE "background = 0.1;");
    assert_members(result, "2 3 4|0 1");
}

/* The first four are within reach of each other, and hundreds of errors apart. */
static void test_all_outliers(SgDevice device)
{
    const Track tracks[] = {{.z = -0.06, .error = 1e-4}, {.z = -0.02, .error = 1e-4},
                            {.z = 0.02, .error = 1e-4},  {.z = 0.06, .error = 1e-4},
                            {.z = 1, .error = 0.004},    {.z = 1, .error = 0.004},
                            {.z = 1, .error = 0.004}};
    g_autoptr(TestEvents) result = find_in_tracks(tracks, G_N_ELEMENTS(tracks), device, MIXTURE);
    assert_members(result, "4 5 6");
}

static void test_crowded(SgDevice device)
{
    enum { COLLISIONS = 1100 };
    g_autoptr(GRand) random = g_rand_new_with_seed(14);
    g_autoptr(GArray) tracks = new_tracks();
    for (int collision = 0; collision < COLLISIONS; collision++) {
        for (int k = 0; k < 62; k++) {
            add_track(tracks, (Track){.z = collision / 8.0 + 0.002 * random_normal(random),
                                      .error = 0.003,
                                      .pt = 1 + collision});
        }
    }
    g_autoptr(TestEvents) input = test_events_new();
    add_event(input, tracks);
    g_autoptr(TestEvents) result =
        find_vertices(input, device, MIXTURE "reach = 0.05; counted_pt_max = 2000;");
    const SgVerticesIn vertices = vertices_in(result, 0);
    g_assert_cmpuint(vertices.rows.count, ==, COLLISIONS);
    for (uint32_t v = 0; v < COLLISIONS; v++) {
        g_assert_cmpuint(vertices.n_tracks[v], ==, 62);
        g_assert_cmpfloat_with_epsilon((double)vertices.z[v], (COLLISIONS - 1 - v) / 8.0, 0.0015);
    }
}

/* A line that is cut into sections gives the vertices of an uncut one, in one kernel or several. */
static void test_sections(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(18);
    g_autoptr(TestEvents) input = test_events_new();
    const uint32_t collisions[] = {40, 2, 0, 12};
    for (size_t k = 0; k < G_N_ELEMENTS(collisions); k++) {
        g_autoptr(GArray) tracks = new_tracks();
        for (uint32_t c = 0; c < collisions[k]; c++) {
            add_collision(tracks, random, 0.2 * c, c == 5 ? 150 : 10 + c % 20);
        }
        add_event(input, tracks);
    }
    g_autoptr(TestEvents) whole = find_vertices(input, device, MIXTURE);
    g_autoptr(TestEvents) cut = find_vertices(input, device, MIXTURE "section_tracks = 40;");
    for (uint32_t event = 0; event < G_N_ELEMENTS(collisions); event++) {
        const SgVerticesIn a = vertices_in(whole, event), b = vertices_in(cut, event);
        g_assert_cmpuint(a.rows.count, ==, collisions[event]);
        g_assert_cmpuint(b.rows.count, ==, collisions[event]);
        for (uint32_t v = 0; v < a.rows.count; v++) {
            g_assert_cmpuint(a.n_tracks[v], ==, b.n_tracks[v]);
            g_assert_cmpfloat_with_epsilon(a.z[v], b.z[v], 0.2f * a.z_error[v]);
        }
    }
    g_autoptr(TestEvents) staged =
        find_vertices(input, device, MIXTURE "section_tracks = 40; fused = false;");
    test_assert_same_events(staged, cut);
}

/* The tracks fit in a GPU's shared memory, but from 404 collisions on their seeds do not. */
static void test_many_seeds(SgDevice device)
{
    for (uint32_t n_collisions = 403; n_collisions <= 404; n_collisions++) {
        g_autoptr(GArray) tracks = new_tracks();
        for (uint32_t k = 0; k < 3 * n_collisions; k++) {
            add_track(tracks, (Track){.z = k % n_collisions, .error = 0.003});
        }
        g_autoptr(TestEvents) result =
            find_in_tracks((Track *)tracks->data, tracks->len, device, MIXTURE);
        const SgVerticesIn vertices = vertices_in(result, 0);
        g_assert_cmpuint(vertices.rows.count, ==, n_collisions);
        for (uint32_t v = 0; v < n_collisions; v++) {
            g_assert_cmpfloat(vertices.z[v], ==, v);
        }
    }
}

static void test_hard_cases(SgDevice device)
{
    check_emptiness(device, "mixture");
    check_order_of_tracks(device, "mixture");
    check_extreme_values(device, "mixture");
    check_ranking(device, "mixture");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/vertices/mixture/doubtful-tracks", test_doubtful_tracks);
    test_add_on_both_devices("/vertices/mixture/decay", test_decay_beside_collision);
    test_add_on_both_devices("/vertices/mixture/ties", test_ties);
    test_add_on_both_devices("/vertices/mixture/all-outliers", test_all_outliers);
    test_add_on_both_devices("/vertices/mixture/close-collisions", test_close_collisions);
    test_add_on_both_devices("/vertices/mixture/very-close-collisions", test_very_close_collisions);
    test_add_on_both_devices("/vertices/mixture/halo", test_halo);
    test_add_on_both_devices("/vertices/mixture/hard-cases", test_hard_cases);
    test_add_on_both_devices("/vertices/mixture/against-plain", test_against_plain);
    test_add_on_both_devices("/vertices/mixture/pulls", test_pulls);
    test_add_on_both_devices("/vertices/mixture/crowded", test_crowded);
    test_add_on_both_devices("/vertices/mixture/sections", test_sections);
    test_add_on_both_devices("/vertices/mixture/many-seeds", test_many_seeds);
    test_add_on_both_devices("/vertices/mixture/small-beside-huge", test_small_beside_huge);
    return g_test_run();
}
