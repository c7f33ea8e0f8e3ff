/* The built-in detector, and the events that are made for it. */
#include "support.h"

#include <sagitta/schemas/pixel_sensors.h>

#define PARTICLES "\"particles\", \"particles.collisions\""

static char *make_chain(const char *input, const char *generator, const char *keep)
{
    return g_strdup_printf(
        "modules = { input = { plugin = \"numbered_events\"; %s };" PHASE1_MODULES
        "  beam_spot = { plugin = \"beam_spot\"; };"
        "  particles = { %s };"
        "  digis = { plugin = \"simulate_pixels\"; }; };"
        "keep = [ %s ];",
        input, generator, keep);
}

static TestEvents *generate(const char *input, const char *generator, const char *keep)
{
    g_autofree char *chain = make_chain(input, generator, keep);
    return run_once(chain, NULL);
}

static void check_module(const SgGeometryIn *g, const SgPixelSensorsIn *sensors, uint32_t m)
{
    assert_near(norm(g->u_x[m], g->u_y[m], g->u_z[m]), 1, 1e-6);
    assert_near(norm(g->v_x[m], g->v_y[m], g->v_z[m]), 1, 1e-6);
    assert_near(g->u_x[m] * g->v_x[m] + g->u_y[m] * g->v_y[m] + g->u_z[m] * g->v_z[m], 0, 1e-6);
    g_assert_cmpuint(sensors->n_rows[m], ==, 160);
    g_assert_cmpuint(sensors->n_columns[m], ==, 416);
    assert_near(norm(sensors->origin_x[m], sensors->origin_y[m], sensors->origin_z[m]),
                norm(g->x[m], g->y[m], g->z[m]), 1e-4);
}

static void test_detector(void)
{
    const uint32_t first[] = {0, 96, 320, 672, 1184, 1296, 1408, 1520, 1632, 1744, 1856};
    const double place[] = {2.9, 6.8, 10.9, 16, 32, 39.5, 49, -32, -39.5, -49};
    g_autoptr(TestEvents) events =
        generate("events = 1;", "plugin = \"particle_gun\";", "\"digis\"");
    VIEW(SgGeometry, geometry, events, "geometry", 0);
    VIEW(SgPixelSensors, sensors, events, "pixel_sensors", 0);
    g_assert_cmpuint(geometry.rows.count, ==, 1856);
    for (uint32_t layer = 0; layer < 10; layer++) {
        for (uint32_t m = first[layer]; m < first[layer + 1]; m++) {
            g_assert_cmpuint(geometry.layer[m], ==, layer);
            g_assert_cmpuint(geometry.in_barrel[m], ==, layer < 4);
            g_assert_cmpuint(geometry.ladder[m], ==, layer < 4 ? (m - first[layer]) / 8 : 0);
            if (layer < 4) {
                assert_near(radius_of(geometry.x[m], geometry.y[m]), place[layer], 0.2);
            } else {
                assert_near(geometry.z[m], place[layer], 1.1);
                assert_near(fabsf(geometry.u_z[m]), sin(20 * G_PI / 180), 0.01);
            }
            check_module(&geometry, &sensors, m);
        }
    }
}

/* Only the gaps between the modules of a ladder let a stiff track through a layer. */
static void test_detector_is_tight(void)
{
    enum { EVENTS = 20, COUNT = 200 };
    g_autoptr(TestEvents) events =
        generate("events = 20;",
                 "plugin = \"particle_gun\"; count = 200; eta_min = -2.3; "
                 "eta_max = 2.3;",
                 "\"digis.crossings\"");
    VIEW(SgGeometry, geometry, events, "geometry", 0);
    Moments three = {0}, four = {0}, overlaps = {0};
    for (uint32_t event = 0; event < EVENTS; event++) {
        VIEW(SgCrossings, crossings, events, "digis.crossings", event);
        uint32_t layers[COUNT] = {0};
        for (uint32_t row = 0; row < crossings.rows.count; row++) {
            const uint32_t layer = 1u << geometry.layer[crossings.module[row]];
            moments_add(&overlaps, (layers[crossings.particle[row]] & layer) != 0);
            layers[crossings.particle[row]] |= layer;
        }
        for (uint32_t p = 0; p < COUNT; p++) {
            moments_add(&three, __builtin_popcount(layers[p]) >= 3);
            moments_add(&four, __builtin_popcount(layers[p]) >= 4);
        }
    }
    g_assert_cmpfloat(moments_mean(three), >, 0.98);
    g_assert_cmpfloat(moments_mean(four), >, 0.8);
    assert_near(moments_mean(overlaps), 0.1, 0.06);
}

static void test_gun(void)
{
    g_autoptr(TestEvents) events =
        generate("events = 1;",
                 "plugin = \"particle_gun\"; count = 5000; species = \"kaon\"; charge = -1;"
                 "pt_min = 2; pt_max = 8; eta_min = -1; eta_max = 2;",
                 PARTICLES);
    VIEW(SgParticles, particles, events, "particles", 0);
    VIEW(SgCollisions, collisions, events, "particles.collisions", 0);
    g_assert_cmpuint(particles.rows.count, ==, 5000);
    g_assert_cmpuint(collisions.rows.count, ==, 1);
    Moments log_pt = {0}, eta = {0}, phi = {0};
    for (uint32_t p = 0; p < particles.rows.count; p++) {
        const double pt = radius_of(particles.px[p], particles.py[p]);
        assert_near(pt, 5, 3.00001);
        g_assert_cmpint(particles.pdg[p], ==, -321);
        g_assert_cmpint(particles.charge[p], ==, -1);
        g_assert_cmpfloat(particles.vz[p], ==, collisions.z[0]);
        moments_add(&log_pt, log2(pt));
        moments_add(&eta, asinh((double)particles.pz[p] / pt));
        moments_add(&phi, angle_of(particles.px[p], particles.py[p]));
    }
    assert_near(moments_mean(log_pt), 2, 0.03);
    assert_near(moments_mean(eta), 0.5, 0.04);
    assert_near(moments_width(eta), 3 / sqrt(12), 0.02);
    assert_near(moments_width(phi), 2 * G_PI / sqrt(12), 0.04);
}

static double pair_mass(const SgParticlesIn *p, uint32_t first)
{
    double sum[4] = {0};
    for (uint32_t i = first; i < first + 2; i++) {
        sum[0] += hypot(radius_of(p->px[i], p->py[i]), radius_of(p->pz[i], p->mass[i]));
        sum[1] += (double)p->px[i];
        sum[2] += (double)p->py[i];
        sum[3] += (double)p->pz[i];
    }
    return sqrt(sum[0] * sum[0] - sum[1] * sum[1] - sum[2] * sum[2] - sum[3] * sum[3]);
}

typedef struct {
    Moments pileup, z, multiplicity, pt, charge, k_shorts, lambdas;
} Spectra;

static void add_soft_collisions(Spectra *spectra, const SgParticlesIn *particles,
                                const SgCollisionsIn *collisions)
{
    g_autofree uint32_t *counts = g_new0(uint32_t, collisions->rows.count);
    for (uint32_t p = 0; p < particles->rows.count; p++) {
        const uint32_t collision = particles->collision[p];
        if (collision > 0 && particles->is_primary[p]) {
            g_assert_cmpfloat(particles->vz[p], ==, collisions->z[collision]);
            counts[collision]++;
            moments_add(&spectra->pt, radius_of(particles->px[p], particles->py[p]));
            moments_add(&spectra->charge, particles->charge[p]);
        } else if (collision > 0) {
            const bool has_proton = particles->pdg[p] + particles->pdg[p + 1] != 0;
            moments_add(has_proton ? &spectra->lambdas : &spectra->k_shorts,
                        pair_mass(particles, p++));
        }
    }
    moments_add(&spectra->pileup, collisions->rows.count - 1);
    for (uint32_t c = 1; c < collisions->rows.count; c++) {
        moments_add(&spectra->z, (double)collisions->z[c]);
        moments_add(&spectra->multiplicity, counts[c]);
    }
}

static void test_collisions(void)
{
    g_autoptr(TestEvents) events = generate(
        "events = 400;", "plugin = \"collisions\"; pileup = 16; lambdas = 0.02;", PARTICLES);
    Spectra spectra = {0};
    for (uint32_t event = 0; event < 400; event++) {
        VIEW(SgParticles, particles, events, "particles", event);
        VIEW(SgCollisions, collisions, events, "particles.collisions", event);
        add_soft_collisions(&spectra, &particles, &collisions);
    }
    assert_near(moments_mean(spectra.pileup), 16, 0.7);
    assert_near(moments_width(spectra.pileup), 4, 0.5);
    assert_near(moments_width(spectra.z), 4, 0.15);
    /* Negative binomial: 6 particles in each of 6 units of eta, with k = 1.5. */
    assert_near(moments_mean(spectra.multiplicity), 36, 1.3);
    assert_near(moments_width(spectra.multiplicity), sqrt(36 + 36 * 36 / 1.5), 1.7);
    assert_near(moments_mean(spectra.pt), 0.53, 0.005);
    assert_near(moments_mean(spectra.charge), 0, 0.01);
    assert_near(spectra.k_shorts.n / spectra.pt.n, 0.05, 0.002);
    assert_near(moments_mean(spectra.k_shorts), 0.497611, 1e-5);
    g_assert_cmpfloat(moments_width(spectra.k_shorts), <, 1e-4);
    assert_near(spectra.lambdas.n / spectra.pt.n, 0.02, 0.0015);
    assert_near(moments_mean(spectra.lambdas), 1.115683, 1e-5);
    g_assert_cmpfloat(moments_width(spectra.lambdas), <, 1e-4);
}

#define SMALL_EVENTS "plugin = \"collisions\"; pileup = 2;"
#define EVERYTHING PARTICLES ", \"digis\", \"digis.truth\", \"digis.crossings\""

static void test_events_depend_on_seed_and_number_alone(void)
{
    g_autofree char *chain = make_chain("events = 4;", SMALL_EVENTS, EVERYTHING);
    g_autoptr(TestEvents) events = test_run(chain, NULL, SG_DEVICE_CPU);
    g_autoptr(TestEvents) last = generate("events = 1; first = 3;", SMALL_EVENTS, "\"digis\"");
    test_assert_same_product(last, 0, events, 3, "digis");
    g_autoptr(TestEvents) reseeded = generate("events = 1;", SMALL_EVENTS "seed = 2;", PARTICLES);
    VIEW(SgCollisions, first, events, "particles.collisions", 0);
    VIEW(SgCollisions, second, events, "particles.collisions", 1);
    VIEW(SgCollisions, other, reseeded, "particles.collisions", 0);
    g_assert_cmpfloat(first.z[0], !=, second.z[0]);
    g_assert_cmpfloat(first.z[0], !=, other.z[0]);
}

static void test_number_of_events(void)
{
    g_autofree char *chain = make_chain("events = 3;", SMALL_EVENTS, PARTICLES);
    const uint64_t limits[] = {UINT64_MAX, 0, 2, 5}, expected[] = {3, 0, 2, 5};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        SgOptions options = SG_OPTIONS_INIT;
        options.max_events = limits[i];
        g_autoptr(TestEvents) events = test_run_with(chain, NULL, &options, NULL);
        g_assert_cmpuint(test_events_count(events), ==, expected[i]);
    }
}

static void test_bad_ranges(void)
{
    g_autofree char *pt = make_chain("", "plugin = \"particle_gun\"; pt_max = 0.5;", PARTICLES);
    test_assert_refused(pt, NULL, SG_DEVICE_CPU, SG_INVALID, "*0.5 is below pt_min*");
    g_autofree char *eta = make_chain("", "plugin = \"particle_gun\"; eta_max = -3;", PARTICLES);
    test_assert_refused(eta, NULL, SG_DEVICE_CPU, SG_INVALID, "*-3 is below eta_min*");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/generators/detector", test_detector);
    g_test_add_func("/generators/detector-is-tight", test_detector_is_tight);
    g_test_add_func("/generators/gun", test_gun);
    g_test_add_func("/generators/collisions", test_collisions);
    g_test_add_func("/generators/seed-and-number", test_events_depend_on_seed_and_number_alone);
    g_test_add_func("/generators/number-of-events", test_number_of_events);
    g_test_add_func("/generators/bad-ranges", test_bad_ranges);
    return g_test_run();
}
