/* Chains that do not suit the detector are refused before any event, with the place of the fault.
 */
#include "tests/support/data_directory.h"
#include "tests/support/harness.h"

#include <string.h>

/* The test directory has layers 0 to 4, of which the last is a disk. The fault is on line 6. */
static void assert_refused(const char *setting, const char *pattern)
{
    g_autofree char *folder = test_data_directory("detector");
    test_file_write(folder, "raw.bin", &(uint32_t){0}, sizeof(uint32_t));
    static const char base[] =
        "extends = \"patatrack\";\n"
        "modules = {\n"
        "  doublets = { pairs = ( { inner = 0; outer = 1; dphi_max = 0.05; } ); };\n"
        "  ntuplets = { starts = ( { inner = 0; outer = 1; } ); };\n"
        "};\n";
    g_autofree char *text = g_strdup_printf(
        "extends = \"base.cfg\";\nkeep = [ \"ntuplets\" ];\n\nmodules = {\n%s\n};\n", setting);
    test_file_write(folder, "base.cfg", base, strlen(base));
    test_file_write(folder, "odd.cfg", text, strlen(text));
    g_auto(TestCommand) run = test_sagitta("run '%s/odd.cfg' --input '%s'", folder, folder);
    test_assert_mentions(run.err, "odd.cfg:6");
    test_assert_mentions(run.err, pattern);
    g_assert_cmpint(run.exit_status, ==, 2);
    g_assert_cmpstr(run.out, ==, "");
}

static void test_lacking_layer(void)
{
    static const char *const settings[] = {
        "doublets = { pairs = (\n { inner = 1; outer = 5; dphi_max = 0.05; } ); };",
        "doublets = { pairs = (\n { inner = 5; outer = 1; dphi_max = 0.05; } ); };",
        "ntuplets = { starts = ( { inner = 0; outer = 1; },\n { inner = 0; outer = 5; } ); };",
        "ntuplets = { starts = (\n { inner = 5; outer = 1; } ); };",
        "ntuplets = { starts = (\n { inner = 0; outer = 1; hole = 5; } ); };",
        "ntuplets = {\n alignment = [ 1, 1, 1, 1, 1, 1 ]; };",
        "ntuplets = {\n tip_max = [ 1, 1, 1, 1, 1, 1 ]; };",
        "clusters = {\n charge_cut = [ 1, 1, 1, 1, 1, 1 ]; };",
        "digis = {\n electrons_offset = [ 1, 1, 1, 1, 1, 1 ]; };",
    };
    for (size_t k = 0; k < G_N_ELEMENTS(settings); k++) {
        assert_refused(settings[k], "no layer 5; the nearest is 4");
    }
    assert_refused("doublets = { pairs = (\n { inner = -1; outer = 1; dphi_max = 0.05; } ); };",
                   "no layer -1; the nearest is 0");
}

static void test_senseless_pairs(void)
{
    assert_refused("doublets = { pairs = (\n { inner = 1; outer = 1; dphi_max = 0.05; } ); };",
                   "the layers must differ");
    assert_refused("doublets = { pairs = ( { inner = 0; outer = 1; dphi_max = 0.05; },\n"
                   "                       { inner = 0; outer = 1; dphi_max = 0.07; } ); };",
                   "layers 0 and 1 are paired twice");
}

static void test_hole_in_a_disk(void)
{
    assert_refused(
        "ntuplets = { hole_test = true; starts = (\n { inner = 0; outer = 1; hole = 4; } ); };",
        "needs a barrel layer, but layer 4 is not one");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pixel-chains/lacking-layer", test_lacking_layer);
    g_test_add_func("/pixel-chains/senseless-pairs", test_senseless_pairs);
    g_test_add_func("/pixel-chains/hole-in-a-disk", test_hole_in_a_disk);
    return g_test_run();
}
