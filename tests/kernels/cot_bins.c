/* A window of cot bins may never lose a doublet, and must leave out most other hits. */
#include "kernels/physics/seeding/cot_bins.h"

#include <glib.h>

typedef struct {
    float r_low, r_high, z_low, z_high;
} Box;

/* Often one of the ends, where rounding matters. */
static float within(GRand *random, float low, float high)
{
    const float value = (float)g_rand_double_range(random, -0.1, 1.1) * (high - low) + low;
    return sg_clampf(value, low, high);
}

static bool is_in_window(const LayerPair *pair, DoubletHit inner, DoubletHit outer, Box box)
{
    const LayerExtent extent =
        layer_extent(box.r_low, box.r_high, box.z_low, box.z_high, pair->z0_max);
    const CotWindow window = cot_window(pair, inner, &extent);
    const uint32_t bin = cot_bin_of_hit(&extent, outer);
    for (int k = 0; k < 2; k++) {
        g_assert_cmpuint(MAX(bin, MAX(window.before[k], window.last[k])), <, COT_BINS);
    }
    return (bin > window.before[0] && bin <= window.last[0]) ||
           (bin > window.before[1] && bin <= window.last[1]);
}

static LayerPair pair_with(float z0_max, float dr_max, float size_per_slope, float mismatch_max)
{
    return (LayerPair){.z0_max = z0_max,
                       .dr_max = dr_max,
                       .size_per_slope = size_per_slope,
                       .inner_excess_max = mismatch_max,
                       .inner_shortfall_max = 0.5f * mismatch_max};
}

#define ANY_OF(random, ...)                                                                        \
    ((const float[]){__VA_ARGS__})[g_rand_int_range(                                               \
        random, 0, sizeof((const float[]){__VA_ARGS__}) / sizeof(float))]

static void test_keeps_doublets(void)
{
    /* A barrel, a thick and a thin disk, a single point, and boxes that reach the beam. */
    static const Box boxes[] = {{6.6f, 7.3f, -27, 27}, {4.6f, 16, 29, 35}, {3, 18, -150, -150},
                                {7, 7, 5, 5},          {0, 9, -20, 20},    {0, 0, 0, 1}};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint32_t n_doublets = 0;
    for (int trial = 0; trial < 1000000; trial++) {
        const Box box = boxes[trial % G_N_ELEMENTS(boxes)];
        const LayerPair pair =
            pair_with(ANY_OF(random, 1e-3f, 12, 12, 1e6f), ANY_OF(random, 2, 1e6f),
                      ANY_OF(random, 0, 15.2f, 15.2f), ANY_OF(random, 0.5f, 13.5f, INFINITY));
        const DoubletHit outer = {within(random, box.z_low, box.z_high),
                                  within(random, box.r_low, box.r_high)};
        const float r = within(random, 0, outer.r), z0 = within(random, -1, 1) * pair.z0_max;
        const float slope = outer.r > 0 ? (outer.z - z0) / outer.r : 0;
        const float size = pair.size_per_slope * fabsf(slope) +
                           within(random, -0.5f, 1) * sg_minf(pair.inner_excess_max, 20);
        const DoubletHit inner = {z0 + slope * r, r, 0, ANY_OF(random, size, size, NAN)};
        if (is_doublet(&pair, CUT_INNER_SIZE, inner, outer)) {
            n_doublets++;
            g_assert_true(is_in_window(&pair, inner, outer, box));
        }
    }
    g_assert_cmpuint(n_doublets, >, 300000);
}

/* Between two barrel layers, the window has fewer than twice as many hits as pass. */
static void test_leaves_out_others(void)
{
    const Box box = {10.7f, 11.3f, -27, 27};
    const LayerPair pair = pair_with(12, 20, 15.2f, 14);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint32_t n_doublets = 0, n_in_window = 0;
    for (int trial = 0; trial < 20000; trial++) {
        const DoubletHit inner = {within(random, -22, 22), 7, 0, within(random, 8, 50)};
        const DoubletHit outer = {within(random, -27, 27), within(random, box.r_low, box.r_high)};
        n_doublets += is_doublet(&pair, CUT_INNER_SIZE, inner, outer);
        n_in_window += is_in_window(&pair, inner, outer, box);
    }
    g_assert_cmpuint(n_in_window, <, 2 * n_doublets);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cot-bins/keeps-doublets", test_keeps_doublets);
    g_test_add_func("/cot-bins/leaves-out-others", test_leaves_out_others);
    return g_test_run();
}
