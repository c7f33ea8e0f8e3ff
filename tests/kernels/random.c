#include "kernels/random.h"
#include "tests/plugins/simulation/support.h"

enum { DRAWS = 200000 };

/* The published first outputs of SplitMix64 from a state of 0. */
static void test_known_bits(void)
{
    SgRandom random = {0};
    g_assert_cmphex(sg_random_bits(&random), ==, 0xe220a8397b1dcdafu);
    g_assert_cmphex(sg_random_bits(&random), ==, 0x6e789e6aa1b965f4u);
    g_assert_cmphex(sg_random_bits(&random), ==, 0x06c45d188009454fu);
}

static void test_streams_are_distinct(void)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (uint64_t i = 0; i < 4096; i++) {
        SgRandom event = sg_random_for_event(i & 1 ? "a" : "b", i >> 1 & 15, i >> 5 & 15);
        SgRandom stream = i >> 9 == 7 ? event : sg_random_branch(event, i >> 9);
        for (int draw = 0; draw < 8; draw++) {
            const uint64_t bits = sg_random_bits(&stream);
            g_assert_true(g_hash_table_add(seen, g_memdup2(&bits, sizeof bits)));
        }
    }
}

static void test_neighbouring_events_are_uncorrelated(void)
{
    Moments product = {0};
    for (uint64_t event = 0; event < DRAWS; event++) {
        SgRandom first = sg_random_for_event("test", 1, event);
        SgRandom second = sg_random_for_event("test", 1, event + 1);
        moments_add(&product, (double)(sg_random_normal(&first) * sg_random_normal(&second)));
    }
    assert_near(moments_mean(product), 0, 0.01);
}

static void assert_moments(Moments moments, double mean, double variance)
{
    assert_near(moments_mean(moments), mean, 4 * sqrt(variance / moments.n));
    assert_near(moments_width(moments) / sqrt(variance), 1, 0.012);
}

static void test_distributions(void)
{
    SgRandom random = sg_random_for_event("test", 1, 0);
    Moments uniform = {0}, exponential = {0}, normal = {0}, product = {0}, tail = {0};
    Moments gamma = {0}, few = {0}, many = {0};
    for (int i = 0; i < DRAWS; i++) {
        moments_add(&uniform, (double)sg_random_uniform(&random));
        moments_add(&exponential, (double)sg_random_exponential(&random));
        const SgNormalPair pair = sg_random_normal_pair(&random);
        moments_add(&normal, (double)pair.first);
        moments_add(&product, (double)(pair.first * pair.second));
        moments_add(&tail, fabsf(pair.second) > 2.0f);
        moments_add(&gamma, (double)sg_random_gamma(&random, 5));
        moments_add(&few, sg_random_poisson(&random, 0.3f));
        moments_add(&many, sg_random_poisson(&random, 20.0f));
    }
    assert_moments(uniform, 0.5, 1.0 / 12);
    assert_moments(exponential, 1, 1);
    assert_moments(normal, 0, 1);
    assert_moments(product, 0, 1);
    assert_near(moments_mean(tail), erfc(2 / G_SQRT2), 0.002);
    assert_moments(gamma, 5, 5);
    assert_moments(few, 0.3, 0.3);
    assert_moments(many, 20, 20);
    g_assert_cmpuint(sg_random_poisson(&random, 0.0f), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/random/known-bits", test_known_bits);
    g_test_add_func("/random/distinct-streams", test_streams_are_distinct);
    g_test_add_func("/random/uncorrelated-events", test_neighbouring_events_are_uncorrelated);
    g_test_add_func("/random/distributions", test_distributions);
    return g_test_run();
}
