/* The charge that simulated particles leave in pixels. */
#include "support.h"

#include <sagitta/schemas/pixel_sensors.h>

#define IDEAL "noise = 0; threshold = 1; "

/* The low edges of the pixels of a Phase-1 module, in cm from its centre. */
static double row_edge(int row)
{
    return 0.010 * (row + (row > 79) + (row > 80) - 81);
}

static double column_edge(int column)
{
    const int chip = column / 52;
    return 0.015 * (column + 2 * chip + (column % 52 > 0) - 216);
}

static TestEvents *shoot(Shot shot, uint32_t n_events, float tesla, const char *settings)
{
    g_autoptr(TestEvents) input = new_telescope(1, tesla);
    for (uint32_t event = 0; event < n_events; event++) {
        SgParticles particles = add_event(input, 1);
        aim(&particles, 0, shot);
    }
    return run_telescope(input, settings);
}

static double total_charge(const TestEvents *events, uint32_t event)
{
    VIEW(SgTruthLinks, truth, events, "digis.truth", event);
    double total = 0;
    for (uint32_t i = 0; i < truth.items.count; i++) {
        total += truth.charges[i];
    }
    return total;
}

/* Landau's distribution has its median 1.58 xi above its peak, and 10 % beyond 11.9 xi. The peak
 * is Bichsel's, with Sternheimer's density effect for silicon. */
static void check_charge(float momentum, float slope)
{
    enum { EVENTS = 3000 };
    g_autoptr(TestEvents) events =
        shoot((Shot){.momentum = momentum, .dz_dx = slope}, EVENTS, 0.0f, IDEAL);
    g_autoptr(GArray) energies = g_array_new(false, false, sizeof(double));
    for (uint32_t event = 0; event < EVENTS; event++) {
        const double electron_volts = 3.62 * total_charge(events, event);
        g_array_append_val(energies, electron_volts);
    }
    const double beta_gamma = (double)momentum / MUON_MASS;
    const double beta2 = 1 / (1 + pow(beta_gamma, -2));
    const double xi = 0.307e6 / 2 * 0.4985 * 2.329 * THICKNESS * hypot(1, slope) / beta2;
    const double x = log10(beta_gamma);
    const double density =
        x < 0.2 ? 0 : 2 * G_LN10 * x - 4.435 + 0.149 * pow(fmax(2.872 - x, 0), 3.255);
    const double peak =
        xi * (log(1.022e6 * beta_gamma * beta_gamma / 173) + log(xi / 173) + 0.2 - beta2 - density);
    assert_near(quantile(energies, 0.5) / (peak + 1.58 * xi), 1, 0.04);
    assert_near(quantile(energies, 0.9) / (peak + 11.9 * xi), 1, 0.2);
    g_assert_cmpfloat(quantile(energies, 0.9) - quantile(energies, 0.5), >,
                      1.5 * (quantile(energies, 0.5) - quantile(energies, 0.1)));
}

static void test_charge_follows_landau(void)
{
    check_charge(100.0f, 0.0f);
    check_charge(0.4f, 0.0f);
    check_charge(0.1f, 0.0f);
    check_charge(2.0f, 1.5f);
}

/* Shots just inside either edge of every row and column, big ones and borders included. */
static void test_pixel_edges(void)
{
    enum { EVENTS = 2 * 416 };
    g_autoptr(TestEvents) input = new_telescope(1, 0.0f);
    for (int event = 0; event < EVENTS; event++) {
        const int column = event / 2, high = event % 2;
        const double inside = high ? -1e-4 : 1e-4;
        SgParticles particles = add_event(input, 1);
        aim(&particles, 0,
            (Shot){.momentum = 10,
                   .y = (float)(row_edge(column % 160 + high) + inside),
                   .z = (float)(column_edge(column + high) + inside)});
    }
    g_autoptr(TestEvents) events = run_telescope(input, IDEAL "diffusion = 0;");
    for (uint32_t event = 0; event < EVENTS; event++) {
        VIEW(SgDigis, digis, events, "digis", event);
        g_assert_cmpuint(digis.rows.count, ==, 1);
        g_assert_cmpuint(digis.row[0], ==, event / 2 % 160);
        g_assert_cmpuint(digis.column[0], ==, event / 2);
    }
}

/* Of all the charge of all events. */
static double share_in_row(const TestEvents *events, uint16_t row)
{
    double part = 0, whole = 0;
    for (uint32_t event = 0; event < test_events_count(events); event++) {
        VIEW(SgDigis, digis, events, "digis", event);
        for (uint32_t d = 0; d < digis.rows.count; d++) {
            whole += digis.charge[d];
            part += digis.row[d] == row ? digis.charge[d] : 0;
        }
    }
    return part / whole;
}

/* Electrons drift along -x, so the force -e v x B of a field along +z pushes them along -y. */
static void test_lorentz_drift(void)
{
    const double width = 0.085 * 3.8 * THICKNESS;
    Shot shot = {.momentum = 1000, .y = (float)(row_edge(100) + width / 4)};
    g_autoptr(TestEvents) straight = shoot(shot, 500, 3.8f, IDEAL "diffusion = 0;");
    assert_near(share_in_row(straight, 100), 0.25, 0.02);
    assert_near(share_in_row(straight, 99), 0.75, 0.02);
    VIEW(SgPixelSensors, sensors, straight, "pixel_sensors", 0);
    assert_near(sensors.drift_x[0], width, 1e-7);
    assert_near(sensors.shift_x[0], width / 2, 1e-7);

    shot.dy_dx = (float)(width / THICKNESS);
    g_autoptr(TestEvents) along_the_drift = shoot(shot, 50, 3.8f, IDEAL "diffusion = 0;");
    assert_near(share_in_row(along_the_drift, 99), 1, 1e-9);
}

static void test_diffusion(void)
{
    const double distance = 3e-4, diffusion = 6e-4;
    double expected = 0;
    for (int k = 0; k < 100; k++) {
        expected += erfc(distance / (diffusion * sqrt(2 * (k + 0.5) / 100))) / 200;
    }
    const Shot shot = {.momentum = 10, .y = (float)(row_edge(30) + distance), .z = 0.05f};
    g_autoptr(TestEvents) events = shoot(shot, 300, 0.0f, IDEAL "diffusion = 6e-4;");
    assert_near(share_in_row(events, 29), expected, 0.01);
}

/* The path covers 0.171 cm, from the middle of column 47 to column 56, across two big columns. */
static void test_inclined_track(void)
{
    const Shot shot = {.momentum = 10,
                       .y = 0.205f,
                       .z = (float)(column_edge(47) + 0.0075 + 3 * THICKNESS),
                       .dz_dx = 6};
    enum { EVENTS = 1000 };
    g_autoptr(TestEvents) events = shoot(shot, EVENTS, 0.0f, IDEAL "diffusion = 0;");
    double charges[10] = {0};
    for (uint32_t event = 0; event < EVENTS; event++) {
        VIEW(SgDigis, digis, events, "digis", event);
        g_assert_cmpuint(digis.rows.count, ==, 10);
        for (uint32_t d = 0; d < 10; d++) {
            g_assert_cmpuint(digis.column[d], ==, 47 + d);
            charges[d] += digis.charge[d];
        }
    }
    const double normal = (charges[1] + charges[2] + charges[3]) / 3;
    assert_near(charges[0] / normal, 0.5, 0.1);
    assert_near((charges[4] + charges[5]) / normal, 4, 0.3);
}

static void test_noise_and_threshold(void)
{
    enum { EVENTS = 2000 };
    const Shot shot = {.momentum = 10, .y = 0.205f, .z = 0.05f};
    g_autoptr(TestEvents) all = shoot(shot, EVENTS, 0.0f, "noise = 500; threshold = 1;");
    g_autoptr(TestEvents) cut = shoot(shot, EVENTS, 0.0f, "noise = 500; threshold = 24000.5;");
    Moments noise = {0};
    for (uint32_t event = 0; event < EVENTS; event++) {
        VIEW(SgDigis, digis, all, "digis", event);
        g_assert_cmpuint(digis.rows.count, ==, 1);
        g_assert_cmpuint(test_events_rows(cut, "digis", event), ==, digis.charge[0] > 24000);
        if (digis.charge[0] < UINT16_MAX) {
            moments_add(&noise, digis.charge[0] - total_charge(all, event));
        }
    }
    assert_near(moments_mean(noise), 0, 40);
    assert_near(moments_width(noise), 500, 30);
}

/* Particles 0 and 2 share a pixel; the slower leaves more. Ten more saturate another pixel. */
static void test_shared_pixels(void)
{
    g_autoptr(TestEvents) input = new_telescope(1, 0.0f);
    SgParticles particles = add_event(input, 13);
    for (uint32_t p = 0; p < 13; p++) {
        aim(&particles, p,
            (Shot){.momentum = p == 2 ? 0.12f : 10, .y = 0.205f, .z = p < 3 ? 0.05f : 0.5f});
    }
    particles.vz[1] = -0.05f;
    g_autofree char *chain = telescope_chain("", IDEAL);
    g_autoptr(TestEvents) events = test_run(chain, input, SG_DEVICE_CPU);
    VIEW(SgDigis, digis, events, "digis", 0);
    VIEW(SgTruthLinks, truth, events, "digis.truth", 0);
    const uint32_t counts[] = {1, 2, 10}, first_particles[] = {1, 2, 0};
    g_assert_cmpmem(truth.n_particles, truth.rows.count * sizeof *counts, counts, sizeof counts);
    g_assert_cmpmem(truth.particles, sizeof first_particles, first_particles,
                    sizeof first_particles);
    g_assert_cmpuint(digis.charge[0], ==, truth.charges[0]);
    assert_near(digis.charge[1], MIN(truth.charges[1] + truth.charges[2], UINT16_MAX), 1.5);
    g_assert_cmpuint(digis.charge[2], ==, UINT16_MAX);
}

static void test_bad_settings(void)
{
    const struct {
        const char *sensors, *simulation, *message;
    } cases[] = {
        {"pitch_x = 0.1;", "", "*module 0, of 1.62 by 6.48 cm, must hold*"},
        {"disk_errors_y = [0.001];", "", "*needs 3 errors*"},
        {"", "diffusion = 0.01;", "*over a quarter of the pitch*"},
        {"", "material = [];", "*needs at least one value*"},
    };
    g_autoptr(TestEvents) input = new_telescope(1, 0.0f);
    add_event(input, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *chain = telescope_chain(cases[i].sensors, cases[i].simulation);
        test_assert_refused(chain, input, SG_DEVICE_CPU, SG_INVALID, cases[i].message);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sensors/landau", test_charge_follows_landau);
    g_test_add_func("/sensors/pixel-edges", test_pixel_edges);
    g_test_add_func("/sensors/lorentz-drift", test_lorentz_drift);
    g_test_add_func("/sensors/diffusion", test_diffusion);
    g_test_add_func("/sensors/inclined-track", test_inclined_track);
    g_test_add_func("/sensors/noise-and-threshold", test_noise_and_threshold);
    g_test_add_func("/sensors/shared-pixels", test_shared_pixels);
    g_test_add_func("/sensors/bad-settings", test_bad_settings);
    return g_test_run();
}
