/* Events beyond any fixed capacity or 16-bit index, from hits through to tracks. */
#include "tests/plugins/pixel/support.h"

#include <sagitta/schemas/tracks.h>

#define ALL_STAGES "\"doublets\", \"ntuplets\", \"fit\", \"tracks\""

/* Settings for the chain patatrack: its own methods, and the other fit and selection. */
static const char *const methods[] = {
    "", "fit = { method = \"riemann\"; }; tracks = { method = \"graded\"; };"};

static void add_crossing(GArray *hits, Helix helix, uint32_t layer)
{
    const Hit hit = helix_hit(helix, layer, 0);
    g_array_append_val(hits, hit);
}

static void check_parameters(const SgTracks *tracks, uint32_t row, Helix helix)
{
    assert_near((double)tracks->pt[row] * tracks->charge[row], helix.pt, 0.01 * fabs(helix.pt));
    assert_near(remainder((double)tracks->phi[row] - helix.phi, 2 * G_PI), 0, 1e-4);
    assert_near(tracks->eta[row], asinh(helix.cot), 1e-4);
    assert_near(tracks->zip[row], helix.z0, 1e-3);
    assert_near(tracks->tip[row], 0, 1e-3);
}

/* A track has 300 hits side by side in one layer, of which only one is exactly on it. So 300
 * doublets end on its next hit, and 300 begin on the one before. */
static void check_fan(SgDevice device, const char *method, uint32_t crowded_layer)
{
    enum { N_CHOICES = 300, TRUE_CHOICE = 277 };
    const Helix helix = {0.3, 2, 0.5, 1};
    g_autoptr(GArray) hits = new_array(sizeof(Hit));
    for (int choice = 0; choice < N_CHOICES; choice++) {
        Helix beside = helix;
        beside.phi += 1e-5 * (choice - TRUE_CHOICE);
        add_crossing(hits, beside, crowded_layer);
    }
    for (uint32_t layer = 0; layer < N_BARRELS; layer++) {
        if (layer != crowded_layer) {
            add_crossing(hits, helix, layer);
        }
    }
    g_autoptr(TestEvents) input = new_layers(0);
    add_hits(input, hits);
    g_autofree char *modules = g_strconcat("doublets = { jumping_pairs = false; };", method, NULL);
    g_autofree char *chain = patatrack_chain(modules, ALL_STAGES);
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    const bool is_first = crowded_layer == 0;
    g_assert_cmpuint(test_events_rows(result, "doublets", 0), ==, is_first ? 302 : 601);
    g_assert_cmpuint(test_events_rows(result, "ntuplets", 0), ==, is_first ? 301 : 600);

    VIEW(SgTracks, fit, result, "fit", 0);
    g_assert_cmpuint(fit.rows.count, ==, N_CHOICES);
    bool is_used[N_CHOICES] = {0};
    for (uint32_t row = 0; row < N_CHOICES; row++) {
        g_assert_cmpuint(fit.n_hits[row], ==, N_BARRELS);
        const uint32_t choice = fit.hits[fit.first_item[row] + crowded_layer];
        g_assert_true(choice < N_CHOICES && !is_used[choice]);
        is_used[choice] = true;
    }
    VIEW(SgTracks, tracks, result, "tracks", 0);
    g_assert_cmpuint(tracks.rows.count, ==, 1);
    g_assert_cmpuint(tracks.hits[crowded_layer], ==, TRUE_CHOICE);
    check_parameters(&tracks, 0, helix);
}

static void test_300_doublets_on_a_hit(SgDevice device)
{
    for (size_t k = 0; k < G_N_ELEMENTS(methods); k++) {
        check_fan(device, methods[k], 0);
        check_fan(device, methods[k], 1);
    }
}

enum { N_AZIMUTHS = 1024, N_SLOPES = 65, N_TRACKS = N_AZIMUTHS * N_SLOPES };

static Helix grid_helix(uint32_t track)
{
    const uint32_t slope = track / N_AZIMUTHS;
    return (Helix){2 * G_PI * (track % N_AZIMUTHS) / N_AZIMUTHS, slope % 2 ? 10 : -10,
                   slope / 32.0 - 1, 0};
}

static void check_grid(const TestEvents *result, const char *label)
{
    VIEW(SgTracks, tracks, result, label, 0);
    g_assert_cmpuint(tracks.rows.count, ==, N_TRACKS);
    g_autofree bool *is_found = g_new0(bool, N_TRACKS);
    for (uint32_t row = 0; row < N_TRACKS; row++) {
        const uint32_t *own = tracks.hits + tracks.first_item[row];
        g_assert_cmpuint(tracks.n_hits[row], ==, 3);
        g_assert_true(own[0] < N_TRACKS && !is_found[own[0]]);
        g_assert_cmpuint(own[1], ==, own[0] + N_TRACKS);
        g_assert_cmpuint(own[2], ==, own[0] + 2 * N_TRACKS);
        is_found[own[0]] = true;
        check_parameters(&tracks, row, grid_helix(own[0]));
    }
}

/* The cuts are so tight that no doublet joins hits of two tracks. */
static void test_66560_tracks(SgDevice device)
{
    g_autoptr(GArray) hits = new_array(sizeof(Hit));
    for (uint32_t hit = 0; hit < 3 * N_TRACKS; hit++) {
        add_crossing(hits, grid_helix(hit % N_TRACKS), hit / N_TRACKS);
    }
    g_autoptr(TestEvents) input = new_layers(0);
    add_hits(input, hits);
    g_autofree char *chain = patatrack_chain(
        "doublets = { z0_max = 0.05; pairs = ( { inner = 0; outer = 1; dphi_max = 0.003; },"
        "                                      { inner = 1; outer = 2; dphi_max = 0.003; } ); };"
        "riemann = { like = \"fit\"; method = \"riemann\"; };"
        "graded = { like = \"tracks\"; method = \"graded\"; candidates = \"riemann\"; };"
        "scores = { plugin = \"score_tracks\"; };"
        "scored = { like = \"tracks\"; scores = \"scores\"; };"
        "stiff = { plugin = \"select_tracks\"; pt_min = 9; };",
        ALL_STAGES ", \"graded\", \"scored\", \"stiff\"");
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    g_autoptr(TestEvents) result = test_run_with(chain, input, &options, NULL);
    g_assert_cmpuint(test_events_rows(result, "doublets", 0), ==, 2 * N_TRACKS);
    g_assert_cmpuint(test_events_rows(result, "ntuplets", 0), ==, N_TRACKS);
    for (const char *const *label = SG_NAMES("tracks", "graded", "scored", "stiff"); *label;
         label++) {
        check_grid(result, *label);
    }
}

/* Three barrel layers and three disks, with a hit on two overlapping modules in each. */
static void check_longest_track(SgDevice device, const char *base, const char *method, int side)
{
    const Helix helix = {2, 20 * side, 3.1 * side, -9 * side};
    const uint32_t first_disk = side > 0 ? 4 : 7;
    g_autoptr(GArray) hits = new_array(sizeof(Hit));
    for (uint32_t k = 0; k < 12; k++) {
        Hit hit = helix_hit(helix, k < 6 ? k / 2 : first_disk + k / 2 - 3, 0.3 * (k % 2));
        hit.module = hit.module / 2 * 2 + k % 2;
        g_array_append_val(hits, hit);
    }
    g_autoptr(TestEvents) input = new_layers(0);
    add_hits(input, hits);
    g_autofree char *chain = g_strdup_printf("extends = \"%s\"; modules = { %s }; keep = [ %s ];",
                                             base, method, ALL_STAGES);
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    VIEW(SgTracks, tracks, result, "tracks", 0);
    g_assert_cmpuint(tracks.rows.count, ==, 1);
    g_assert_cmpuint(tracks.n_hits[0], ==, 6);
    for (uint32_t k = 0; k < 6; k++) {
        g_assert_cmpuint(tracks.hits[k] / 2, ==, k);
    }
    check_parameters(&tracks, 0, helix);
}

static void test_every_layer(SgDevice device)
{
    for (int side = -1; side <= 1; side += 2) {
        for (size_t k = 0; k < G_N_ELEMENTS(methods); k++) {
            check_longest_track(device, "patatrack", methods[k], side);
            check_longest_track(device, "pixel", methods[k], side);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/crowding/300-doublets-on-a-hit", test_300_doublets_on_a_hit);
    test_add_on_both_devices("/crowding/66560-tracks", test_66560_tracks);
    test_add_on_both_devices("/crowding/every-layer", test_every_layer);
    return g_test_run();
}
