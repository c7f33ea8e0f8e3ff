/* The plugin `sums`. */
#include "tests/plugins/analysis/particles.h"

#include <sagitta/schemas/sums.h>

static const char chain[] =
    "modules = { sums = { plugin = \"sums\"; particles = \"candidates\"; }; }; keep = [\"sums\"];";

static void test_values(SgDevice device)
{
    const uint32_t counts[] = {3000, 0, 1, 257};
    g_autoptr(TestEvents) input = test_events_new();
    for (size_t event = 0; event < G_N_ELEMENTS(counts); event++) {
        add_random_particles(input, counts[event]);
    }
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    for (uint32_t event = 0; event < G_N_ELEMENTS(counts); event++) {
        SgCandidatesIn particles;
        SgSumsIn sums;
        test_events_view(input, "candidates", event, &SgCandidates_schema, &particles);
        test_events_view(result, "sums", event, &SgSums_schema, &sums);
        double px = 0, py = 0, sum_pt = 0;
        for (uint32_t i = 0; i < counts[event]; i++) {
            px += (double)particles.pt[i] * cos((double)particles.phi[i]);
            py += (double)particles.pt[i] * sin((double)particles.phi[i]);
            sum_pt += (double)particles.pt[i];
        }
        const double tolerance = 1e-6 * (1 + sum_pt), phi = sums.met_phi[0];
        g_assert_cmpuint(sums.rows.count, ==, 1);
        g_assert_cmpfloat_with_epsilon((double)sums.met[0] * cos(phi), -px, tolerance);
        g_assert_cmpfloat_with_epsilon((double)sums.met[0] * sin(phi), -py, tolerance);
        g_assert_cmpfloat_with_epsilon((double)sums.sum_pt[0], sum_pt, tolerance);
    }
}

static void test_negative_pt(SgDevice device)
{
    g_autoptr(TestEvents) input = test_events_new();
    add_particles(input, (Particle[]){{1, 0, 0, 0}, {-1, 0, 0, 0}}, 2);
    test_assert_refused(chain, input, device, SG_FAILED, "*particle 1 needs pt from 0*");
}

int main(int argc, char **argv)
{
    property_init(argc, argv);
    test_add_on_both_devices("/sums/values", test_values);
    test_add_on_both_devices("/sums/negative-pt", test_negative_pt);
    return g_test_run();
}
