#include "tests/plugins/tracking/vertices/events.h"

#include <float.h>
#include <math.h>

GArray *new_tracks(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Track));
}

void add_track(GArray *tracks, Track track)
{
    g_array_append_val(tracks, track);
}

double random_normal(GRand *random)
{
    const double radius = sqrt(-2 * log(1 - g_rand_double(random)));
    return radius * cos(2 * G_PI * g_rand_double(random));
}

static Track random_track(GRand *random, double z)
{
    Track track = {.error = 0.003 * exp(g_rand_double_range(random, 0, 2.3))};
    track.z = z + track.error * random_normal(random);
    track.pt = 0.4 - log(1 - g_rand_double(random));
    track.tip = TIP_ERROR * random_normal(random);
    return track;
}

void add_collision(GArray *tracks, GRand *random, double z, uint32_t n_tracks)
{
    for (uint32_t k = 0; k < n_tracks; k++) {
        add_track(tracks, random_track(random, z));
    }
}

void shuffle_tracks(GArray *tracks, GRand *random)
{
    Track *values = (Track *)tracks->data;
    for (uint32_t k = tracks->len; k > 1; k--) {
        const int32_t other = g_rand_int_range(random, 0, (int32_t)k);
        const Track last = values[k - 1];
        values[k - 1] = values[other];
        values[other] = last;
    }
}

GArray *random_tracks(GRand *random, uint32_t n_collisions, double spread)
{
    GArray *tracks = new_tracks();
    for (uint32_t collision = 0; collision < n_collisions; collision++) {
        const double z = spread * random_normal(random);
        add_collision(tracks, random, z, (uint32_t)exp(g_rand_double_range(random, 0, 4.2)));
        Track stray = random_track(random, z + 0.1 * random_normal(random));
        stray.tip *= 4;
        stray.pt *= 3;
        stray.n_hits = 3 + collision % 3;
        stray.is_bad = collision % 7 == 0;
        add_track(tracks, stray);
    }
    shuffle_tracks(tracks, random);
    return tracks;
}

void add_event(TestEvents *events, const GArray *tracks)
{
    const Track *values = (const Track *)tracks->data;
    uint32_t n_items = 0;
    for (uint32_t row = 0; row < tracks->len; row++) {
        n_items += values[row].n_hits > 0 ? values[row].n_hits : 4;
    }
    SgTracks view;
    test_events_next(events);
    test_events_add(events, "tracks", &SgTracks_schema, tracks->len, n_items, &view);
    for (uint32_t row = 0; row < tracks->len; row++) {
        const Track track = values[row];
        view.n_hits[row] = track.n_hits > 0 ? track.n_hits : 4;
        view.pt[row] = (float)(track.pt > 0 ? track.pt : 1);
        view.var_qpt[row] = (float)pow(track.pt_error / (double)view.pt[row], 2);
        view.phi[row] = (float)track.phi;
        view.eta[row] = (float)track.eta;
        view.zip[row] = (float)track.z;
        view.var_zip[row] = (float)(track.error * fabs(track.error));
        view.tip[row] = (float)track.tip;
        view.var_tip[row] = (float)(track.error > 0 ? TIP_ERROR * TIP_ERROR : 0);
        view.quality[row] = track.is_bad ? SG_QUALITY_BAD : SG_QUALITY_LOOSE;
    }
}

SgTracksIn tracks_in(const TestEvents *events, uint32_t event)
{
    SgTracksIn view;
    test_events_view(events, "tracks", event, &SgTracks_schema, &view);
    return view;
}

SgVerticesIn vertices_in(const TestEvents *events, uint32_t event)
{
    SgVerticesIn view;
    test_events_view(events, "vertices", event, &SgVertices_schema, &view);
    return view;
}

static void assert_sound(SgVerticesIn vertices, uint32_t n_tracks)
{
    for (uint32_t v = 0; v < vertices.rows.count; v++) {
        g_assert_true(isfinite(vertices.z[v]) && isfinite(vertices.chi2[v]));
        g_assert_true(isfinite(vertices.z_error[v]) && vertices.z_error[v] > 0);
        g_assert_true(isfinite(vertices.sum_pt2[v]));
        g_assert_true(isfinite(vertices.x[v]) && isfinite(vertices.y[v]));
        g_assert_true(vertices.var_x[v] > 0 && vertices.var_y[v] > 0);
        g_assert_cmpfloat(pow(vertices.cov_xy[v], 2), <=,
                          (double)vertices.var_x[v] * (double)vertices.var_y[v]);
        g_assert_true(v == 0 || vertices.sum_pt2[v] <= vertices.sum_pt2[v - 1]);
        g_assert_cmpuint(vertices.n_tracks[v], >, 0);
        g_assert_cmpint(vertices.ndof[v] + 1, ==, vertices.n_tracks[v]);
    }
    g_autofree bool *is_taken = g_new0(bool, n_tracks + 1);
    for (uint32_t item = 0; item < vertices.items.count; item++) {
        g_assert_cmpuint(vertices.tracks[item], <, n_tracks);
        g_assert_false(is_taken[vertices.tracks[item]]);
        is_taken[vertices.tracks[item]] = true;
    }
}

TestEvents *find_vertices(const TestEvents *input, SgDevice device, const char *settings, ...)
{
    va_list arguments;
    va_start(arguments, settings);
    g_autofree char *text = g_strdup_vprintf(settings, arguments);
    va_end(arguments);
    g_autofree char *chain = g_strdup_printf(
        "modules = { vertices = { plugin = \"vertices\"; %s }; }; keep = [\"vertices\"];\n", text);
    TestEvents *result = test_run(chain, input, device);
    g_assert_cmpuint(test_events_count(result), ==, test_events_count(input));
    for (uint32_t event = 0; event < test_events_count(result); event++) {
        assert_sound(vertices_in(result, event), test_events_rows(input, "tracks", event));
    }
    return result;
}

TestEvents *find_in_tracks(const Track *tracks, uint32_t count, SgDevice device,
                           const char *settings)
{
    g_autoptr(GArray) array = g_array_append_vals(new_tracks(), tracks, count);
    g_autoptr(TestEvents) input = test_events_new();
    add_event(input, array);
    return find_vertices(input, device, "%s", settings);
}

void assert_members(const TestEvents *result, const char *expected)
{
    const SgVerticesIn vertices = vertices_in(result, 0);
    g_autoptr(GString) text = g_string_new("");
    for (uint32_t v = 0, item = 0; v < vertices.rows.count; v++) {
        for (uint32_t k = 0; k < vertices.n_tracks[v]; k++, item++) {
            const char *separator = k > 0 ? " " : v > 0 ? "|" : "";
            g_string_append_printf(text, "%s%u", separator, vertices.tracks[item]);
        }
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static void clear_vertex(void *vertex)
{
    g_array_unref(((ExpectedVertex *)vertex)->rows);
}

GArray *new_expected_vertices(void)
{
    GArray *vertices = g_array_new(FALSE, FALSE, sizeof(ExpectedVertex));
    g_array_set_clear_func(vertices, clear_vertex);
    return vertices;
}

static int by_falling_sum(const void *a, const void *b)
{
    const float first = (float)((const ExpectedVertex *)a)->sum_pt2;
    const float second = (float)((const ExpectedVertex *)b)->sum_pt2;
    return (first < second) - (first > second);
}

void assert_vertices(SgVerticesIn found, GArray *expected, double tolerance)
{
    g_array_sort(expected, by_falling_sum);
    g_assert_cmpuint(found.rows.count, ==, expected->len);
    const uint32_t *rows = found.tracks;
    for (uint32_t v = 0; v < expected->len; rows += found.n_tracks[v++]) {
        const ExpectedVertex *vertex = &g_array_index(expected, ExpectedVertex, v);
        g_assert_cmpmem(rows, found.n_tracks[v] * sizeof *rows, vertex->rows->data,
                        vertex->rows->len * sizeof *rows);
        /* Far from the beam spot, the rounding of z shows in the residuals. */
        const double rounding = (double)FLT_EPSILON * fabs(vertex->z);
        const double slack = tolerance + 1e3 * rounding;
        g_assert_cmpfloat_with_epsilon((double)found.z[v], vertex->z, 0.01 * tolerance + rounding);
        g_assert_cmpfloat_with_epsilon((double)found.z_error[v] / vertex->z_error, 1, slack);
        g_assert_cmpfloat_with_epsilon((double)found.chi2[v], vertex->chi2,
                                       slack * (1 + vertex->chi2));
        g_assert_cmpfloat_with_epsilon((double)found.sum_pt2[v] / vertex->sum_pt2, 1, 1e-6);
    }
}

static int by_tie_rule(const void *a, const void *b, void *data)
{
    const SgTracksIn *tracks = data;
    const uint32_t first = *(const uint32_t *)a;
    const uint32_t second = *(const uint32_t *)b;
    const float *keys[] = {tracks->zip, tracks->var_zip, tracks->pt};
    for (size_t k = 0; k < G_N_ELEMENTS(keys); k++) {
        if (keys[k][first] != keys[k][second]) {
            return keys[k][first] < keys[k][second] ? -1 : 1;
        }
    }
    return (first > second) - (first < second);
}

GArray *rows_in_order(const SgTracksIn *tracks)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t row = 0; row < tracks->rows.count; row++) {
        g_array_append_val(rows, row);
    }
    g_array_sort_with_data(rows, by_tie_rule, (void *)tracks);
    return rows;
}

void check_emptiness(SgDevice device, const char *method)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GArray) busy = random_tracks(random, 10, 4);
    g_autoptr(GArray) few = new_tracks();
    g_autoptr(TestEvents) input = test_events_new();
    add_event(input, busy);
    add_event(input, few);
    for (int k = 0; k < 3; k++) {
        add_track(few, (Track){.error = 0.005, .is_bad = true});
    }
    add_event(input, few);
    add_track(few, (Track){.error = 0.005});
    add_event(input, few);
    add_event(input, busy);

    g_autoptr(TestEvents) result = find_vertices(input, device, "method = \"%s\";", method);
    g_assert_cmpuint(test_events_rows(result, "vertices", 0), >, 3);
    for (uint32_t event = 1; event <= 3; event++) {
        g_assert_cmpuint(test_events_rows(result, "vertices", event), ==, 0);
    }
    test_assert_same_product(result, 4, result, 0, "vertices");
}

void check_order_of_tracks(SgDevice device, const char *method)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(GArray) tracks = random_tracks(random, 15, 0.5);
    for (uint32_t row = 0; row < tracks->len; row++) {
        Track *track = &g_array_index(tracks, Track, row);
        track->z = round(track->z * 128) / 128;
        track->error = ceil(track->error * 256) / 256;
    }
    g_autoptr(TestEvents) input = test_events_new();
    add_event(input, tracks);
    shuffle_tracks(tracks, random);
    add_event(input, tracks);

    g_autoptr(TestEvents) result = find_vertices(input, device, "method = \"%s\";", method);
    const SgVerticesIn a = vertices_in(result, 0);
    const SgVerticesIn b = vertices_in(result, 1);
    g_assert_cmpuint(a.rows.count, >, 3);
    const size_t size = a.rows.count * sizeof(float);
    g_assert_cmpmem(a.z, size, b.z, b.rows.count * sizeof(float));
    g_assert_cmpmem(a.chi2, size, b.chi2, size);
    g_assert_cmpmem(a.sum_pt2, size, b.sum_pt2, size);
    g_assert_cmpmem(a.n_tracks, size, b.n_tracks, size);
}

void check_extreme_values(SgDevice device, const char *method)
{
    const double huge = FLT_MAX;
    const Track tracks[] = {
        /* No error, or a negative variance, and no scatter either. */
        {.z = 1},
        {.z = 1},
        {.z = 1, .error = -0.01},
        {.z = 1, .error = 1e-20},
        /* Squares that overflow. */
        {.z = -2, .error = 0.004, .pt = huge},
        {.z = -2.001, .error = 0.004, .pt = huge},
        {.z = -2.002, .error = 0.004, .pt = huge},
        {.z = 5, .error = 1e19, .tip = huge},
        {.z = huge},
        {.z = huge},
        {.z = -huge},
    };
    g_autofree char *settings = g_strdup_printf("method = \"%s\";", method);
    g_autoptr(TestEvents) result = find_in_tracks(tracks, G_N_ELEMENTS(tracks), device, settings);
    assert_members(result, "6 5 4|0 1 2 3");
    const SgVerticesIn vertices = vertices_in(result, 0);
    g_assert_cmpfloat_with_epsilon(vertices.z[0], -2.001f, 1e-4f);
    g_assert_cmpfloat(vertices.z[1], ==, 1);
    g_assert_cmpfloat(vertices.chi2[1], ==, 0);
    g_assert_cmpfloat_with_epsilon(vertices.z_error[1], 0.5e-4f, 0.1e-4f);
}

/* No single track puts a soft collision before a hard one, however stiff it seems. */
void check_ranking(SgDevice device, const char *method)
{
    const struct {
        double pt, pt_error, counted;
    } cases[] = {{900, 3, 5}, {900, 0.01, 49.995}, {40, 0.5, 30}, {2, 5, 2}};
    for (size_t c = 0; c < G_N_ELEMENTS(cases); c++) {
        Track tracks[34];
        for (size_t k = 0; k < G_N_ELEMENTS(tracks); k++) {
            tracks[k] = (Track){.z = k < 30 ? -2 : 3, .error = 0.004, .pt = k < 30 ? 10 : 1};
        }
        tracks[33].pt = cases[c].pt;
        tracks[33].pt_error = cases[c].pt_error;
        g_autofree char *settings = g_strdup_printf("method = \"%s\";", method);
        g_autoptr(TestEvents) result = find_in_tracks(tracks, 34, device, settings);
        const SgVerticesIn vertices = vertices_in(result, 0);
        g_assert_cmpuint(vertices.rows.count, ==, 2);
        g_assert_cmpfloat(vertices.z[0], ==, -2);
        g_assert_cmpfloat(vertices.sum_pt2[0], ==, 3000);
        g_assert_cmpfloat_with_epsilon((double)vertices.sum_pt2[1], 3 + pow(cases[c].counted, 2),
                                       0.01);
    }
}
