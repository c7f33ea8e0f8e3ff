/* kernels/maths.h against libm in float64, at the accuracy that its comments state. */
#include "kernels/maths.h"

#include <float.h>
#include <glib.h>

#define MAX_ULPS 3
/* Of the floats in a range, every one with `-m slow`. The step is odd, to vary the last bits. */
#define BIT_STEP (g_test_slow() ? 1u : 509u)

/* Checks positive floats from `low` up to `high`. */
static void sweep(float low, float high, void (*check)(float value))
{
    for (uint32_t bits = sg_float_bits(low); bits <= sg_float_bits(high); bits += BIT_STEP) {
        check(sg_bits_float(bits));
    }
}

/* The error in units of the last place of the exact value. */
static double ulps(float found, double exact)
{
    int exponent = 0;
    (void)frexp(exact, &exponent);
    return fabs((double)found - exact) / ldexp(1, MAX(exponent, FLT_MIN_EXP) - FLT_MANT_DIG);
}

static void assert_atan2(float y, float x)
{
    g_assert_cmpfloat(ulps(sg_atan2f(y, x), atan2((double)y, (double)x)), <=, MAX_ULPS);
}

static void check_atan2(float ratio)
{
    assert_atan2(ratio, 1.0f);
    assert_atan2(-ratio, -3.0f);
}

static void test_atan2(void)
{
    sweep(1e-30f, 1e30f, check_atan2);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int k = 0; k < (g_test_slow() ? 200000000 : 2000000); k++) {
        const float y = (float)g_rand_double_range(random, -20, 20);
        assert_atan2(y, (float)g_rand_double_range(random, -20, 20));
    }
    assert_atan2(1e38f, -0.9e38f);
    assert_atan2(1e-37f, 2e-37f);
    g_assert_cmpfloat(sg_atan2f(0.0f, 0.0f), ==, 0.0f);
    g_assert_cmpfloat(sg_atan2f(0.0f, 2.0f), ==, 0.0f);
    g_assert_cmpfloat(sg_atan2f(0.0f, -2.0f), ==, SG_PI);
    g_assert_cmpfloat(sg_atan2f(-2.0f, 0.0f), ==, -SG_PI / 2);
}

static void check_log(float value)
{
    g_assert_cmpfloat(ulps(sg_logf(value), log((double)value)), <=, MAX_ULPS);
}

static void test_log(void)
{
    sweep(FLT_MIN, FLT_MAX, check_log);
    g_assert_cmpfloat(sg_logf(1.0f), ==, 0.0f);
    const float outside[] = {0.0f, -0.0f, -1.0f, FLT_TRUE_MIN, INFINITY, -INFINITY, NAN};
    for (size_t k = 0; k < G_N_ELEMENTS(outside); k++) {
        g_assert_true(isfinite(sg_logf(outside[k])));
    }
}

static void check_exp(float value)
{
    g_assert_cmpfloat(ulps(sg_expf(value), exp((double)value)), <=, MAX_ULPS);
    if (value <= 87.0f) {
        g_assert_cmpfloat(ulps(sg_expf(-value), exp(-(double)value)), <=, MAX_ULPS);
    }
}

static void test_exp(void)
{
    sweep(1e-10f, 88.0f, check_exp);
    g_assert_cmpfloat(sg_expf(0.0f), ==, 1.0f);
    g_assert_cmpfloat(sg_expf(-87.5f), ==, 0.0f);
    g_assert_cmpfloat(sg_expf(-INFINITY), ==, 0.0f);
    g_assert_cmpfloat(sg_expf(INFINITY), ==, sg_expf(88.0f));
}

static void assert_sincos(float angle)
{
    const SgSinCos found = sg_sincosf(angle);
    g_assert_cmpfloat_with_epsilon((double)found.sin, sin((double)angle), 2e-7);
    g_assert_cmpfloat_with_epsilon((double)found.cos, cos((double)angle), 2e-7);
}

static void check_sincos(float angle)
{
    assert_sincos(angle);
    assert_sincos(-angle);
}

static void test_sincos(void)
{
    sweep(1e-10f, 1000.0f, check_sincos);
    g_assert_cmpfloat(sg_sincosf(0.0f).sin, ==, 0.0f);
    g_assert_cmpfloat(sg_sincosf(0.0f).cos, ==, 1.0f);
}

static void check_asinh(float value)
{
    const double exact = asinh((double)value);
    g_assert_cmpfloat_with_epsilon((double)sg_asinhf(value), exact, 2e-7 * MAX(exact, 1));
    g_assert_cmpfloat(sg_asinhf(-value), ==, -sg_asinhf(value));
}

static void test_asinh(void)
{
    sweep(1e-10f, 1e18f, check_asinh);
    g_assert_cmpfloat(sg_asinhf(0.0f), ==, 0.0f);
}

static void check_round(float value)
{
    g_assert_cmpfloat(sg_roundf(value), ==, rintf(value));
    g_assert_cmpfloat(sg_roundf(-value), ==, rintf(-value));
}

static void test_round(void)
{
    sweep(1e-3f, 4194303.0f, check_round);
    g_assert_cmpfloat(sg_roundf(2.5f), ==, 2.0f);
    g_assert_cmpfloat(sg_roundf(3.5f), ==, 4.0f);
}

static void test_comparisons(void)
{
    g_assert_cmpfloat(sg_minf(NAN, 1.0f), ==, 1.0f);
    g_assert_cmpfloat(sg_maxf(NAN, 1.0f), ==, 1.0f);
    g_assert_cmpfloat(sg_clampf(NAN, -1.0f, 1.0f), ==, -1.0f);
    g_assert_cmpfloat(sg_clampf(INFINITY, -1.0f, 1.0f), ==, 1.0f);
    g_assert_cmpfloat(sg_clampf(0.5f, -1.0f, 1.0f), ==, 0.5f);
    g_assert_true(sg_is_finite(FLT_MAX));
    g_assert_true(sg_is_finite(-FLT_TRUE_MIN));
    g_assert_false(sg_is_finite(-INFINITY));
    g_assert_false(sg_is_finite(NAN));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/maths/atan2", test_atan2);
    g_test_add_func("/maths/log", test_log);
    g_test_add_func("/maths/exp", test_exp);
    g_test_add_func("/maths/sincos", test_sincos);
    g_test_add_func("/maths/asinh", test_asinh);
    g_test_add_func("/maths/round", test_round);
    g_test_add_func("/maths/comparisons", test_comparisons);
    return g_test_run();
}
