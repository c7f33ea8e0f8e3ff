/* kernels/physics/inverse.h rounds as IEEE 754 does. A real GPU tries every float. */
#include "tests/core/numbers.h"

static void test_rounding(SgDevice device)
{
    const bool is_fast = device == SG_DEVICE_GPU && g_strcmp0(g_getenv("GPU_KIND"), "cuda") == 0;
    g_autofree char *chain = g_strdup_printf(
        "modules = { wrong = { plugin = \"toy_inverse\"; step = %d; }; }; keep = [\"wrong\"];",
        is_fast ? 1 : 8191);
    g_autoptr(GString) exponents = g_string_new("0");
    g_autoptr(GString) zeros = g_string_new("0");
    for (int exponent = 1; exponent < 512; exponent++) {
        g_string_append_printf(exponents, "|%d", exponent);
        g_string_append(zeros, "|0");
    }
    g_autoptr(TestEvents) input = events_of(exponents->str);
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    assert_numbers(result, "wrong", zeros->str);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/inverse/rounding", test_rounding);
    return g_test_run();
}
