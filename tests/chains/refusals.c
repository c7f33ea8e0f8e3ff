/* Damaged files, odd tables and faulty chains, as a user meets them on either device. */
#include "scene.h"
#include "tests/support/data_directory.h"

#include <glib/gstdio.h>
#include <string.h>

/* The test directory has five layers, where the installed chains expect ten. */
static const char small_chain[] =
    "extends = \"patatrack\";\n"
    "modules = {\n"
    "  doublets = { pairs = ( { inner = 0; outer = 1; dphi_max = 0.05; } ); };\n"
    "  ntuplets = { starts = ( { inner = 0; outer = 1; } ); };\n"
    "};\n";

static void write_text(const char *folder, const char *name, const char *text)
{
    test_file_write(folder, name, text, strlen(text));
}

static char *new_directory(void)
{
    static int count;
    g_autofree char *name = g_strdup_printf("input-%d", count++);
    char *folder = test_data_directory(name);
    write_text(folder, "small.cfg", small_chain);
    return folder;
}

/* `chain` and `output` are in the folder, which is the input. */
static TestCommand run_in(const char *folder, const char *chain, const char *output,
                          SgDevice device)
{
    return test_sagitta("run '%s/%s' --input '%s' --output '%s/%s' --device %s", folder, chain,
                        folder, folder, output, device == SG_DEVICE_GPU ? "gpu" : "cpu");
}

static bool has_file(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* Makes sound.h5 of the sound events that come first, in which `label` must have these rows. */
static void run_sound_events(const char *folder, const char *label, uint32_t n_rows)
{
    g_auto(TestCommand) run = run_in(folder, "small.cfg", "sound.h5", SG_DEVICE_CPU);
    g_assert_cmpint(run.exit_status, ==, 0);
    g_autofree char *path = g_build_filename(folder, "sound.h5", NULL);
    g_autofree char *keep = g_strdup_printf("keep = [ \"%s\" ];", label);
    SgOptions options = SG_OPTIONS_INIT;
    options.device = SG_DEVICE_CPU;
    options.inputs = SG_NAMES(path);
    g_autoptr(TestEvents) stored = test_run_with(keep, NULL, &options, NULL);
    g_assert_cmpuint(test_events_count(stored), ==, 2);
    g_assert_cmpuint(test_events_rows(stored, label, 1), ==, n_rows);
}

/* The run must fail with this message, and leave the events of sound.h5. */
static void assert_stops(const char *folder, SgDevice device, const char *message)
{
    g_auto(TestCommand) run = run_in(folder, "small.cfg", "out.h5", device);
    test_assert_mentions(run.err, message);
    g_assert_cmpint(run.exit_status, ==, 1);
    g_assert_false(has_file(folder, "out.h5"));
    g_autofree char *partial = g_build_filename(folder, "out.h5.partial", NULL);
    g_auto(TestCommand) compare = test_sagitta("compare '%s' '%s/sound.h5'", partial, folder);
    g_assert_cmpint(compare.exit_status, ==, 0);
    g_assert_cmpint(g_remove(partial), ==, 0);
}

static void test_damaged_raw_file(SgDevice device)
{
    enum { EVENT_BYTES = 36 };
    const uint32_t two_clusters[] = {make_word(1, 3, 10 << 7 | 5, 200),
                                     make_word(1, 3, 20 << 7 | 5, 200)};
    g_autofree char *folder = new_directory();
    g_autoptr(GArray) words = new_array(sizeof(uint32_t));
    for (int event = 0; event < 3; event++) {
        test_raw_add_event(words, 1, two_clusters, 2);
    }
    test_file_write(folder, "raw.bin", words->data, 2 * EVENT_BYTES);
    run_sound_events(folder, "hits", 2);

    test_file_write(folder, "raw.bin", words->data, 3 * EVENT_BYTES);
    test_file_patch(folder, "raw.bin", 2 * EVENT_BYTES + 8, 4096);
    assert_stops(folder, device, "raw.bin, event 2, offset 80: *4096 bytes, but only 24 follow");
    test_file_cut(folder, "raw.bin", 2 * EVENT_BYTES + 6);
    assert_stops(folder, device, "raw.bin, event 2, offset 76: the file is cut short");
}

/* Each fault is a row and its message, and comes after the `sound` rows and one more. */
static void check_table(const char *folder, const char *sound, const char *const faults[][2],
                        size_t n_faults, SgDevice device)
{
    for (size_t k = 0; k < n_faults; k++) {
        g_autofree char *text = g_strconcat(sound, faults[k][0], NULL);
        write_text(folder, "hits.csv", text);
        assert_stops(folder, device, faults[k][1]);
    }
}

static void test_odd_hit_table(SgDevice device)
{
#define HITS "event,module,x,y,z\n0,0,2.75,1,-6\n1,0,2.75,1,-6\n"
    static const char *const faults[][2] = {
        {"2,4,2.75,1,-6\n", "hits.csv, line 5, column module: unknown module 4"},
        {"2,0,2.75,NaN,-6\n", "hits.csv, line 5, column y: 'NaN'"},
        {"2,0,27.5,10,-60\n", "hits.csv, line 5, column z: * in mm"},
        {"2,0,0.275,0.1,-0.6\n", "hits.csv, line 5, column x: * ten times too small"},
    };
    g_autofree char *folder = new_directory();
    write_text(folder, "hits.csv", HITS);
    run_sound_events(folder, "hits", 1);
    check_table(folder, HITS "2,0,2.75,1,-6\n", faults, G_N_ELEMENTS(faults), device);
}

static void test_odd_cell_table(SgDevice device)
{
#define ENERGIES "event,cell,energy\n0,1,2\n1,1,3\n1,2,-5\n"
    static const char *const faults[][2] = {
        {"2,3,1\n", "hits.csv, line 6, column cell: *has no cell 3"},
        {"2,2,NaN\n", "hits.csv, line 6, column energy: 'NaN'"},
    };
    g_autofree char *folder = test_temporary_path(device == SG_DEVICE_GPU ? "cells-gpu" : "cells");
    g_assert_cmpint(g_mkdir(folder, 0700), ==, 0);
    write_text(folder, "small.cfg", "extends = \"hcal\";");
    write_text(folder, "cells.csv", "cell,x,y,z\n1,200,0,0\n2,200,0,15\n");
    write_text(folder, "hits.csv", ENERGIES);
    run_sound_events(folder, "pf_clusters", 1);
    check_table(folder, ENERGIES "2,1,1\n", faults, G_N_ELEMENTS(faults), device);
}

static void test_faulty_chains(SgDevice device)
{
#define ADDED(plugin) "added = { plugin = \"" plugin "\"; "
    static const char *const faults[][2] = {
        {"fit = { methd = \"riemann\"; };", "no key 'methd'; did you mean 'method'?"},
        {"vertices = { method = \"dbscn\"; };", "'dbscn'; did you mean 'dbscan'?"},
        {"tracks = { pt_min = \"high\"; };", "pt_min must be a number, not text"},
        {"tracks = { candidates = \"tracks\"; };", "cycle: tracks reads tracks"},
        {"vertices = { tracks = \"traks\"; };", "no module makes 'traks'*did you mean 'tracks'?"},
        {"vertices = { tracks = \"doublets\"; };", "type tracks, but 'doublets' is of the type"},
        {"doublets = { pairs = ( { inner = 1; outer = 5; dphi_max = 0.05; } ); };",
         "no layer 5; the nearest is 4"},
        {ADDED("triplets") "layers = [ 0, 1, 7 ]; };", "no layer 7; the nearest is 4"},
        {ADDED("triplets") "material = [ 0, 0, 0, 0, 0, 0 ]; };", "no layer 5; the nearest is 4"},
        {ADDED("building") "material = [ 0, 0, 0, 0, 0, 0 ]; };", "no layer 5; the nearest is 4"},
        {ADDED("score_tracks") "longer_layers = [ 0, 0, 0, 0, 0, 0 ]; };",
         "6 weights, but the detector has 5 layers"},
    };
    g_autofree char *folder = new_directory();
    test_file_write(folder, "raw.bin", &(uint32_t){0}, sizeof(uint32_t));
    for (size_t k = 0; k < G_N_ELEMENTS(faults); k++) {
        g_autofree char *text =
            g_strdup_printf("extends = \"small.cfg\";\nmodules = {\n%s\n};\nkeep = [ \"%s\" ];\n",
                            faults[k][0], strstr(faults[k][0], "added") ? "added" : "vertices");
        write_text(folder, "odd.cfg", text);
        g_auto(TestCommand) run = run_in(folder, "odd.cfg", "out.h5", device);
        g_autofree char *message = g_strconcat("odd.cfg:3: *", faults[k][1], NULL);
        test_assert_mentions(run.err, message);
        g_assert_cmpint(run.exit_status, ==, 2);
        g_assert_cmpstr(run.out, ==, "");
        g_assert_false(has_file(folder, "out.h5") || has_file(folder, "out.h5.partial"));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/hard/damaged-raw-file", test_damaged_raw_file);
    test_add_on_both_devices("/hard/odd-hit-table", test_odd_hit_table);
    test_add_on_both_devices("/hard/odd-cell-table", test_odd_cell_table);
    test_add_on_both_devices("/hard/faulty-chains", test_faulty_chains);
    return g_test_run();
}
