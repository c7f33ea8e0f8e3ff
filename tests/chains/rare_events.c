/* The installed chains on events unlike those that they were tuned on. */
#include "tests/plugins/simulation/support.h"

#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/tracks.h>
#include <sagitta/schemas/vertices.h>

#define PATATRACK_IN_SIMULATION(modules)                                                           \
    "extends = \"patatrack\";"                                                                     \
    "modules = { " PHASE1_MODULES "beam_spot = { plugin = \"beam_spot\"; };"                       \
    "  input = { plugin = \"numbered_events\"; events = 60; };"                                    \
    "  particles = { plugin = \"particle_gun\"; count = 10; pt_min = 50; pt_max = 500; };"         \
    "  digis = { plugin = \"simulate_pixels\"; };" modules "};"

static void test_no_false_hard_tracks(void)
{
    g_autoptr(TestEvents) events = run_once(
        "extends = \"demo\";"
        "modules = { input = { events = 40; }; particles = { jets = 0; b_jets = 0; seed = 3; }; };"
        "keep = [ \"tracks\", \"particles\", \"validation.owners\" ];",
        NULL);
    double n_real = 0, n_real_tight = 0, n_fake_tight = 0, n_false_hard = 0;
    for (uint32_t event = 0; event < test_events_count(events); event++) {
        VIEW(SgTracks, tracks, events, "tracks", event);
        VIEW(SgTrackTruth, owners, events, "validation.owners", event);
        VIEW(SgParticles, particles, events, "particles", event);
        for (uint32_t t = 0; t < tracks.rows.count; t++) {
            const int32_t p = owners.particle[t];
            const bool is_tight = tracks.quality[t] >= SG_QUALITY_TIGHT;
            n_real += p >= 0;
            n_real_tight += p >= 0 && is_tight;
            n_fake_tight += p < 0 && is_tight;
            n_false_hard += is_tight && tracks.pt[t] > 20 &&
                            (p < 0 || radius_of(particles.px[p], particles.py[p]) < 10);
        }
    }
    g_assert_cmpfloat(n_real_tight / n_real, >, 0.95);
    g_assert_cmpfloat(n_fake_tight / n_real_tight, <, 0.01);
    g_assert_cmpfloat(n_false_hard, ==, 0);
}

static void test_hard_muons_are_tight(void)
{
    g_autoptr(TestEvents) events = run_once("extends = \"demo\";"
                                            "modules = { particles = { plugin = \"particle_gun\"; "
                                            "count = 10; pt_min = 50; pt_max = 500; }; };"
                                            "keep = [ \"tracks\" ];",
                                            NULL);
    uint32_t n_tight = 0;
    for (uint32_t event = 0; event < test_events_count(events); event++) {
        VIEW(SgTracks, tracks, events, "tracks", event);
        for (uint32_t t = 0; t < tracks.rows.count; t++) {
            n_tight += tracks.quality[t] >= SG_QUALITY_TIGHT && tracks.pt[t] > 30;
        }
    }
    g_assert_cmpfloat(n_tight, >, 0.75 * 10 * test_events_count(events));
}

static void test_heavy_ions(void)
{
    enum { PIONS = 2000 * 6 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(TestEvents) input = test_events_new();
    const SgParticles pions = add_event(input, PIONS);
    for (uint32_t p = 0; p < PIONS; p++) {
        const double pt = -0.34 * log((1 - g_rand_double(random)) * (1 - g_rand_double(random)));
        const double phi = g_rand_double_range(random, -G_PI, G_PI);
        pions.charge[p] = p % 2 ? 1 : -1;
        pions.mass[p] = 0.1396f;
        pions.px[p] = (float)(pt * cos(phi));
        pions.py[p] = (float)(pt * sin(phi));
        pions.pz[p] = (float)(pt * sinh(g_rand_double_range(random, -3, 3)));
        pions.vz[p] = -2.5f;
    }
    SgOptions options = SG_OPTIONS_INIT;
    options.device = SG_DEVICE_CPU;
    options.reuse = (const char *const[]){"particles", NULL};
    g_autoptr(TestEvents) result =
        test_run_with("extends = \"demo\"; keep = [ \"vertices\" ];", input, &options, NULL);
    VIEW(SgVertices, vertices, result, "vertices", 0);
    g_assert_cmpuint(vertices.rows.count, ==, 1);
    assert_near(vertices.z[0], -2.5, 0.002);
}

static uint32_t count_reversed(const char *chain)
{
    g_autoptr(TestEvents) events = run_once(chain, NULL);
    uint32_t n_tracks = 0, n_reversed = 0;
    for (uint32_t event = 0; event < test_events_count(events); event++) {
        VIEW(SgTracks, tracks, events, "tracks", event);
        VIEW(SgHits, hits, events, "hits", event);
        for (uint32_t t = 0; t < tracks.rows.count; t++, n_tracks++) {
            const uint32_t *own = tracks.hits + tracks.first_item[t];
            const float rise = hits.z[own[tracks.n_hits[t] - 1]] - hits.z[own[0]];
            n_reversed += fabsf(tracks.eta[t]) > 0.05f && tracks.eta[t] * rise < 0;
        }
    }
    g_assert_cmpuint(n_tracks, >, 500);
    return n_reversed;
}

static void test_patatrack_eta(void)
{
    g_assert_cmpuint(count_reversed(PATATRACK_IN_SIMULATION("")), ==, 0);
    g_assert_cmpuint(count_reversed(PATATRACK_IN_SIMULATION("fit = { patatrack_faults = true; };")),
                     >, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rare-events/no-false-hard-tracks", test_no_false_hard_tracks);
    g_test_add_func("/rare-events/hard-muons-are-tight", test_hard_muons_are_tight);
    g_test_add_func("/rare-events/heavy-ions", test_heavy_ions);
    g_test_add_func("/rare-events/patatrack-eta", test_patatrack_eta);
    return g_test_run();
}
