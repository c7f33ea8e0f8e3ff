/* The built-in calorimeter, and the showers in it. */
#include "tests/plugins/calorimeter/support.h"

#include <math.h>
#include <sagitta/schemas/truth.h>

#define DETECTOR                                                                                   \
    "calo_cells = { plugin = \"hcal_geometry\"; };"                                                \
    "beam_spot = { plugin = \"beam_spot\"; };"                                                     \
    "field = { plugin = \"uniform_field\"; tesla = 3.8; };"
#define QUIET "noise = 0; threshold = 0;"

typedef struct {
    int32_t pdg;
    int8_t charge;
    float px, pz;
} Particle;

/* Events of one massless particle from the beam spot. */
static TestEvents *shoot(Particle particle, uint32_t n_events, const char *settings,
                         SgDevice device)
{
    g_autoptr(TestEvents) input = test_events_new();
    for (uint32_t event = 0; event < n_events; event++) {
        SgParticles particles;
        test_events_next(input);
        test_events_add(input, "particles", &SgParticles_schema, 1, 0, &particles);
        particles.pdg[0] = particle.pdg;
        particles.charge[0] = particle.charge;
        particles.px[0] = particle.px;
        particles.pz[0] = particle.pz;
    }
    g_autofree char *chain =
        g_strdup_printf(HCAL_WITH_HITS "modules = {" DETECTOR
                                       "calo_hits = { plugin = \"simulate_showers\"; %s }; };",
                        settings);
    return test_run(chain, input, device);
}

/* Per event; the direction and depth are weighted by energy. */
typedef struct {
    double energy, spread, phi, z_over_r, depth, n_hits;
} Response;

static Response response_to(Particle particle, const char *settings)
{
    enum { N_EVENTS = 200 };
    g_autoptr(TestEvents) result = shoot(particle, N_EVENTS, settings, SG_DEVICE_CPU);
    const SgCaloCellsIn cells = cells_of(result);
    Response sums = {0};
    for (uint32_t event = 0; event < N_EVENTS; event++) {
        const SgCaloHitsIn hits = hits_of(result, event);
        double total = 0;
        for (uint32_t row = 0; row < hits.rows.count; row++) {
            const uint32_t cell = hits.cell[row];
            const double energy = hits.energy[row], x = cells.x[cell], y = cells.y[cell];
            total += energy;
            sums.phi += energy * atan2(y, x);
            sums.z_over_r += energy * (double)cells.z[cell] / hypot(x, y);
            sums.depth += energy * cells.depth[cell];
        }
        sums.energy += total;
        sums.spread += total * total;
        sums.n_hits += hits.rows.count;
    }
    const double mean = sums.energy / N_EVENTS;
    return (Response){mean,
                      sqrt(fmax(0, sums.spread / N_EVENTS - mean * mean)),
                      sums.phi / sums.energy,
                      sums.z_over_r / sums.energy,
                      sums.depth / sums.energy,
                      sums.n_hits / N_EVENTS};
}

static void test_hadrons(void)
{
    const Response barrel = response_to((Particle){130, 0, 40, 30}, QUIET);
    g_assert_cmpfloat_with_epsilon(barrel.energy, 50, 2.5);
    g_assert_cmpfloat_with_epsilon(barrel.spread, hypot(0.85 * sqrt(50), 0.07 * 50), 1.5);
    g_assert_cmpfloat_with_epsilon(barrel.phi, 0, 0.005);
    g_assert_cmpfloat_with_epsilon(barrel.z_over_r, 0.75, 0.03);

    const Response endcap = response_to((Particle){130, 0, 14, -48}, QUIET);
    g_assert_cmpfloat_with_epsilon(endcap.energy, 50, 2.5);
    g_assert_cmpfloat_with_epsilon(endcap.z_over_r, -48.0 / 14, 0.1);

    /* A positive particle turns clockwise, and is at this azimuth by the barrel's radius. */
    const Response bent = response_to((Particle){211, 1, 10, 0}, QUIET);
    g_assert_cmpfloat_with_epsilon(bent.phi, -asin(190 * 0.003 * 3.8 / (2 * 10)), 0.015);
}

static void test_other_particles(void)
{
    const Response photon = response_to((Particle){22, 0, 50, 0}, QUIET);
    g_assert_cmpfloat_with_epsilon(photon.energy, 50, 1.5);
    g_assert_cmpfloat(photon.depth, <, 1.2);
    /* The barrel's cells span 62 cm, and reach nearly 35 cm beyond on both sides. */
    const Response muon = response_to((Particle){13, -1, 100, 0}, QUIET);
    g_assert_cmpfloat_with_epsilon(muon.energy, 0.012 * 125, 0.15);

    const Particle unseen[] = {{12, 0, 50, 0}, {211, 1, 0.5f, 0}, {211, 1, 0, 50}, {211, 1, 0, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(unseen); i++) {
        g_autoptr(TestEvents) result = shoot(unseen[i], 1, QUIET, SG_DEVICE_CPU);
        g_assert_cmpuint(hits_of(result, 0).rows.count, ==, 0);
    }
    const Response noise = response_to(unseen[0], "noise = 0.1; threshold = 0.2;");
    g_assert_cmpfloat_with_epsilon(noise.n_hits, 15840 * 0.5 * erfc(sqrt(2)), 5);
}

static void test_clustered(SgDevice device)
{
    g_autoptr(TestEvents) result = shoot((Particle){211, 1, 60, 200}, 4, "", device);
    g_assert_cmpuint(assert_like_baseline(result), >, 4 * 3);
}

/* The baseline has the thresholds of the hcal chain, so this also holds the two chains together. */
static void test_demo(SgDevice device)
{
    g_autoptr(TestEvents) result =
        test_run("extends = \"demo\"; keep = [\"tracks\", \"calo_hits\", \"pf_clusters\"];"
                 "modules = { input = { events = 2; }; particles = { pileup = 2; }; };",
                 NULL, device);
    g_assert_cmpuint(test_events_rows(result, "tracks", 1), >, 20);
    g_assert_cmpuint(assert_like_baseline(result), >, 100);
}

static TestEvents *run_geometry(void)
{
    return shoot((Particle){0}, 1, QUIET, SG_DEVICE_CPU);
}

static void test_geometry(void)
{
    g_autoptr(TestEvents) result = run_geometry();
    const SgCaloCellsIn cells = cells_of(result);
    uint32_t counts[3] = {0};
    for (uint32_t cell = 0; cell < cells.rows.count; cell++) {
        counts[cells.subdetector[cell]]++;
        for (uint32_t n = 0; n < cells.n_neighbours[cell]; n++) {
            const uint32_t other = cells.neighbours[cells.first_item[cell] + n];
            g_assert_cmpuint(cells.subdetector[other], ==, cells.subdetector[cell]);
            g_assert_cmpuint(cells.depth[other], ==, cells.depth[cell]);
            g_assert_cmpfloat(
                hypotf(cells.x[other] - cells.x[cell], cells.y[other] - cells.y[cell]), <, 45);
            uint32_t n_links_back = 0;
            for (uint32_t m = 0; m < cells.n_neighbours[other]; m++) {
                n_links_back += cells.neighbours[cells.first_item[other] + m] == cell;
            }
            g_assert_cmpuint(n_links_back, ==, 1);
        }
    }
    g_assert_cmpuint(counts[1], ==, 9072);
    g_assert_cmpuint(counts[2], ==, 6768);
}

static void test_geometry_of_sample(void)
{
    g_autofree char *folder = test_sample_path("hcal");
    if (!folder) {
        return;
    }
    SgOptions options = SG_OPTIONS_INIT;
    options.inputs = SG_NAMES(folder);
    options.device = SG_DEVICE_CPU;
    options.max_events = 1;
    g_autoptr(TestEvents) read = test_run_with(HCAL, NULL, &options, NULL);
    g_autoptr(TestEvents) built = run_geometry();
    const SgCaloCellsIn a = cells_of(built), b = cells_of(read);
    g_assert_cmpmem(a.n_sides, 4 * a.rows.count, b.n_sides, 4 * b.rows.count);
    g_assert_cmpmem(a.neighbours, 4 * a.items.count, b.neighbours, 4 * b.items.count);
    for (uint32_t cell = 0; cell < a.rows.count; cell++) {
        g_assert_true(a.id[cell] == b.id[cell] && a.depth[cell] == b.depth[cell]);
        g_assert_cmpfloat(fabsf(a.x[cell] - b.x[cell]) + fabsf(a.y[cell] - b.y[cell]) +
                              fabsf(a.z[cell] - b.z[cell]),
                          <, 1e-3f);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/calorimeter/geometry/links", test_geometry);
    g_test_add_func("/calorimeter/geometry/sample", test_geometry_of_sample);
    g_test_add_func("/calorimeter/showers/hadrons", test_hadrons);
    g_test_add_func("/calorimeter/showers/other-particles", test_other_particles);
    test_add_on_both_devices("/calorimeter/showers/clustered", test_clustered);
    test_add_on_both_devices("/calorimeter/demo", test_demo);
    return g_test_run();
}
