/* Ranges of slopes may never lose a pair of segments that aligns, and must refuse most others. */
#include "kernels/physics/seeding/slope_range.h"

#include <glib.h>

static float log_uniform(GRand *random, double low, double high)
{
    return (float)exp(g_rand_double_range(random, log(low), log(high)));
}

static bool overlap(Segment a, Segment b, float tolerance, float usual_dr)
{
    const SlopeRange first = slope_range(a, tolerance, usual_dr);
    const SlopeRange second = slope_range(b, tolerance, usual_dr);
    const bool overlaps = range_excess(second, range_probe(first)) == 0;
    g_assert_true(!overlaps || (slope_bins(first) & slope_bins(second)));
    return overlaps;
}

static void test_keeps_aligned(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint32_t n_aligned = 0;
    for (int trial = 0; trial < 1000000; trial++) {
        const float tolerance = log_uniform(random, 1e-5, 1), usual = log_uniform(random, 1, 30);
        const float slope = log_uniform(random, 1e-3, 100) * (g_rand_boolean(random) ? 1 : -1);
        const float a = log_uniform(random, 0.1, 100) * (trial % 16 == 0 ? -1 : 1);
        const float b = log_uniform(random, 0.1, 100);
        /* Around the cut itself, on both sides of it. */
        const float limit = tolerance * sqrtf(1 + slope * slope) * (2 + a / b + b / a);
        const float kink = limit * (float)g_rand_double_range(random, -1.3, 1.3);
        const Segment first = {a, slope * a}, second = {b, (slope + kink) * b};
        if (segments_align(first, second, tolerance * tolerance)) {
            n_aligned++;
            g_assert_true(overlap(first, second, tolerance, usual));
            g_assert_true(overlap(second, first, tolerance, usual));
        }
    }
    g_assert_cmpuint(n_aligned, >, 500000);
}

static void test_keeps_degenerate(void)
{
    const Segment odd[] = {{0, 0}, {0, 1}, {-0.0f, -1}, {1e-30f, 1}, {1e-30f, 0}, {1e30f, 1}};
    for (size_t k = 0; k < G_N_ELEMENTS(odd); k++) {
        for (int slope = -20; slope <= 20; slope++) {
            const Segment other = {4, 4 * (float)slope};
            g_assert_true(overlap(odd[k], other, 0.002f, 5));
            g_assert_true(overlap(other, odd[k], 0.002f, 5));
        }
    }
}

static void test_refuses_kinks(void)
{
    for (int tenths = -100; tenths <= 100; tenths++) {
        const float slope = 0.1f * (float)tenths, limit = 4 * 0.002f * sqrtf(1 + slope * slope);
        g_assert_false(
            overlap((Segment){5, 5 * slope}, (Segment){5, 5 * (slope + 2 * limit)}, 0.002f, 5));
        g_assert_false(
            overlap((Segment){5, 5 * slope}, (Segment){5, 5 * (slope - 2 * limit)}, 0.002f, 5));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/slopes/keeps-aligned", test_keeps_aligned);
    g_test_add_func("/slopes/keeps-degenerate", test_keeps_degenerate);
    g_test_add_func("/slopes/refuses-kinks", test_refuses_kinks);
    return g_test_run();
}
