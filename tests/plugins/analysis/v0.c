/* The plugin `v0`, on decays whose tracks are worked out in double precision. */
#include "tests/support/gaussian.h"
#include "tests/support/property.h"

#include <sagitta/schemas/tracks.h>
#include <sagitta/schemas/v0.h>

#define PION 0.139570
#define PROTON 0.938272

typedef struct {
    int32_t pdg;
    double mass, daughters[2]; /* the positive one first */
    double at[3], pt, eta, phi;
} Decay;

static const Decay kinds[] = {{310, 0.497611, {PION, PION}},
                              {3122, 1.115683, {PROTON, PION}},
                              {-3122, 1.115683, {PION, PROTON}}};

static Decay random_decay(uint32_t number)
{
    Decay decay = kinds[number % 3];
    const double radius = g_test_rand_double_range(3, 25);
    decay.pt = g_test_rand_double_range(2, 6);
    decay.eta = g_test_rand_double_range(-1.5, 1.5);
    decay.phi = g_test_rand_double_range(-3.1, 3.1);
    decay.at[0] = radius * cos(decay.phi);
    decay.at[1] = radius * sin(decay.phi);
    decay.at[2] = radius * sinh(decay.eta) + 2;
    return decay;
}

/* Follows a particle back to the beam line, through the centre of its circle. */
static void write_track(SgTracks *tracks, uint32_t row, const double at[3], const double p[3],
                        double tesla, double smear)
{
    const double charge = row ? -1 : 1, pt = hypot(p[0], p[1]), heading = atan2(p[1], p[0]);
    const double radius = -charge * pt / (0.00299792458 * tesla); /* positive for a left turn */
    const double x = at[0] - radius * sin(heading), y = at[1] + radius * cos(heading);
    const double side = copysign(1, radius), phi = atan2(-side * x, side * y);
    const double arc = radius * remainder(heading - phi, 2 * G_PI);
    const double s_phi = 1e-3, s_tip = 5e-3, s_qpt = 0.01 / pt, s_cot = 1e-3, s_zip = 1e-2;
    const double shared = smear * gaussian(NULL); /* correlates phi with tip, by 0.8 */
    tracks->n_hits[row] = 0;
    tracks->charge[row] = (int8_t)charge;
    tracks->phi[row] = (float)(phi + s_phi * shared);
    tracks->tip[row] = (float)(radius - side * hypot(x, y) +
                               s_tip * (0.8 * shared + 0.6 * smear * gaussian(NULL)));
    tracks->pt[row] = (float)(1 / (1 / pt + s_qpt * smear * gaussian(NULL)));
    tracks->eta[row] = (float)asinh(p[2] / pt + s_cot * smear * gaussian(NULL));
    tracks->zip[row] = (float)(at[2] - arc * p[2] / pt + s_zip * smear * gaussian(NULL));
    tracks->var_phi[row] = (float)(s_phi * s_phi);
    tracks->cov_phi_tip[row] = (float)(0.8 * s_phi * s_tip);
    tracks->var_tip[row] = (float)(s_tip * s_tip);
    tracks->var_qpt[row] = (float)(s_qpt * s_qpt);
    tracks->var_cot[row] = (float)(s_cot * s_cot);
    tracks->var_zip[row] = (float)(s_zip * s_zip);
}

static void add_decay(TestEvents *events, const Decay *decay, double tesla, double smear)
{
    const double m = decay->mass, a = decay->daughters[0], b = decay->daughters[1];
    const double at_rest = sqrt((m * m - pow(a + b, 2)) * (m * m - pow(a - b, 2))) / (2 * m);
    const double cosine = g_test_rand_double_range(-0.7, 0.7), across = sqrt(1 - cosine * cosine);
    const double turn = g_test_rand_double_range(0, 2 * G_PI);
    const double boost = decay->pt * cosh(decay->eta) / m;
    const double sin_theta = 1 / cosh(decay->eta), cos_theta = tanh(decay->eta);
    SgTracks tracks;
    test_events_next(events);
    test_events_add(events, "tracks", &SgTracks_schema, 2, 0, &tracks);
    for (uint32_t row = 0; row < 2; row++) {
        const double k = row ? -at_rest : at_rest;
        const double along = hypot(1, boost) * k * cosine + boost * hypot(k, decay->daughters[row]);
        const double up = k * across * cos(turn), left = k * across * sin(turn);
        const double out = along * sin_theta - up * cos_theta;
        const double p[3] = {out * cos(decay->phi) - left * sin(decay->phi),
                             out * sin(decay->phi) + left * cos(decay->phi),
                             along * cos_theta + up * sin_theta};
        write_track(&tracks, row, decay->at, p, tesla, smear);
    }
}

static char *chain_with(double tesla, const char *settings)
{
    return g_strdup_printf("modules = { field = { plugin = \"uniform_field\"; tesla = %.1f; };"
                           "v0 = { plugin = \"v0\"; %s }; }; keep = [\"v0\"];",
                           tesla, settings);
}

enum { N_DECAYS = 900 };

/* Each decay is an event. */
static TestEvents *run_decays(Decay *decays, double tesla, double smear, const char *settings,
                              SgDevice device)
{
    g_autoptr(TestEvents) input = test_events_new();
    for (uint32_t k = 0; k < N_DECAYS; k++) {
        decays[k] = random_decay(k);
        add_decay(input, &decays[k], tesla, smear);
    }
    g_autofree char *chain = chain_with(tesla, settings);
    return test_run(chain, input, device);
}

/* The row with the true hypothesis, or the number of rows. */
static uint32_t find_row(const TestEvents *result, uint32_t event, int32_t pdg, SgV0In *v0)
{
    test_events_view(result, "v0", event, &SgV0_schema, v0);
    uint32_t row = 0;
    while (row < v0->rows.count && v0->pdg[row] != pdg) {
        row++;
    }
    return row;
}

static void test_exact_tracks(SgDevice device)
{
    for (int sign = -1; sign <= 1; sign += 2) {
        Decay decays[N_DECAYS];
        g_autoptr(TestEvents) result =
            run_decays(decays, sign * 3.8, 0, "tip_sigmas = 0; flight_sigmas = 0;", device);
        for (uint32_t event = 0; event < N_DECAYS; event++) {
            const Decay *decay = &decays[event];
            SgV0In v0;
            const uint32_t row = find_row(result, event, decay->pdg, &v0);
            g_assert_cmpuint(row, <, v0.rows.count);
            g_assert_true(v0.plus[row] == 0 && v0.minus[row] == 1);
            g_assert_cmpfloat_with_epsilon((double)v0.mass[row], decay->mass, 1e-4);
            g_assert_cmpfloat_with_epsilon((double)v0.x[row], decay->at[0], 0.01);
            g_assert_cmpfloat_with_epsilon((double)v0.y[row], decay->at[1], 0.01);
            g_assert_cmpfloat_with_epsilon((double)v0.z[row], decay->at[2], 0.02);
            g_assert_cmpfloat_with_epsilon((double)v0.pt[row], decay->pt, 1e-3);
            g_assert_cmpfloat_with_epsilon((double)v0.eta[row], decay->eta, 1e-4);
            g_assert_cmpfloat_with_epsilon((double)v0.phi[row], decay->phi, 1e-4);
            g_assert_cmpfloat(v0.chi2[row], <, 0.01f);
        }
    }
}

/* With the errors that the tracks state, chi2 has a mean of 1, and the mass no bias. */
static void test_smeared_tracks(SgDevice device)
{
    Decay decays[N_DECAYS];
    g_autoptr(TestEvents) result = run_decays(decays, 2, 1, "", device);
    double found = 0, chi2 = 0, bias = 0;
    for (uint32_t event = 0; event < N_DECAYS; event++) {
        SgV0In v0;
        const uint32_t row = find_row(result, event, decays[event].pdg, &v0);
        if (row < v0.rows.count) {
            found++;
            chi2 += (double)v0.chi2[row];
            bias += (double)v0.mass[row] - decays[event].mass;
        }
    }
    g_assert_cmpfloat(found / N_DECAYS, >, 0.9);
    g_assert_cmpfloat_with_epsilon(chi2 / found, 1, 0.15);
    g_assert_cmpfloat_with_epsilon(bias / found, 0, 3e-4);
}

static void test_no_decay(SgDevice device)
{
    Decay prompt = random_decay(0), astray = random_decay(0);
    prompt.at[0] = prompt.at[1] = 0;
    astray.phi += 0.2;
    g_autoptr(TestEvents) input = test_events_new();
    add_decay(input, &prompt, 2, 1);
    add_decay(input, &astray, 2, 0);
    g_autofree char *chain = chain_with(2, "tip_sigmas = 0;");
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    g_assert_cmpuint(test_events_rows(result, "v0", 0) + test_events_rows(result, "v0", 1), ==, 0);

    g_autofree char *no_field = chain_with(0, "");
    test_assert_refused(no_field, input, device, SG_INVALID, "*field that is not 0*");
}

int main(int argc, char **argv)
{
    property_init(argc, argv);
    test_add_on_both_devices("/v0/exact-tracks", test_exact_tracks);
    test_add_on_both_devices("/v0/smeared-tracks", test_smeared_tracks);
    test_add_on_both_devices("/v0/no-decay", test_no_decay);
    return g_test_run();
}
