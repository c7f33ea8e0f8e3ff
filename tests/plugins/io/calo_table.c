/* Reading a calorimeter from cells.csv and hits.csv. */
#include "tests/plugins/calorimeter/support.h"

#include <glib/gstdio.h>

/* A row of three cells, 15 cm apart. */
#define CELLS                                                                                      \
    "cell,x,y,z,n0,n1\n"                                                                           \
    "9000000000,200,0,30,7,-1\n"                                                                   \
    "50,200,0,0,,7\n"                                                                              \
    "7,200,0,15,50,9000000000\n"
#define HITS "event,cell,energy\n"

static char *write_tables(const char *cells, const char *hits)
{
    static int n_folders;
    g_autofree char *name = g_strdup_printf("tables-%d", n_folders++);
    char *folder = test_temporary_path(name);
    g_assert_cmpint(g_mkdir(folder, 0700), ==, 0);
    g_autofree char *cells_path = g_build_filename(folder, "cells.csv", NULL);
    g_autofree char *hits_path = g_build_filename(folder, "hits.csv", NULL);
    g_assert_true(!cells || g_file_set_contents(cells_path, cells, -1, NULL));
    g_assert_true(!hits || g_file_set_contents(hits_path, hits, -1, NULL));
    return folder;
}

static TestEvents *read_path(const char *path, const char *settings, SgError *error)
{
    g_autofree char *chain = g_strdup_printf(HCAL "modules = { input = { %s }; };", settings);
    SgOptions options = SG_OPTIONS_INIT;
    options.device = SG_DEVICE_CPU;
    options.inputs = SG_NAMES(path);
    return test_run_with(chain, NULL, &options, error);
}

static TestEvents *read_tables(const char *cells, const char *hits, const char *settings)
{
    g_autofree char *folder = write_tables(cells, hits);
    return read_path(folder, settings, NULL);
}

/* Returns the number of events before the fault. */
static uint32_t assert_refused(const char *cells, const char *hits, const char *pattern)
{
    g_autofree char *folder = write_tables(cells, hits);
    SgError error;
    g_autoptr(TestEvents) result = read_path(folder, "", &error);
    test_assert_mentions(error.message, pattern);
    return result ? test_events_count(result) : 0;
}

static void test_ids_and_order(void)
{
    g_autoptr(TestEvents) sorted =
        read_tables(CELLS, HITS "1,7,1\n1,50,2\n1,9000000000,2\n3,7,-1\n3,50,5\n", "");
    g_assert_cmpuint(test_events_count(sorted), ==, 4);
    assert_clusters(sorted, 0, "");
    assert_clusters(sorted, 1, "50=2.5(50 7) 9000000000=2.5(9000000000 7)");
    assert_clusters(sorted, 2, "");
    assert_clusters(sorted, 3, "50=5(50)");

    g_autofree char *folder =
        write_tables(CELLS, HITS "3,50,5\n1,9000000000,2\n1,7,1\n3,7,-1\n1,50,2\n");
    g_autofree char *file = g_build_filename(folder, "hits.csv", NULL);
    g_autoptr(TestEvents) shuffled = read_path(file, "", NULL);
    test_assert_same_events(shuffled, sorted);
}

static void test_event_numbers(void)
{
    g_autoptr(TestEvents) sparse = read_tables(CELLS, HITS "316000123,7,1\n316900000,7,2\n", "");
    g_assert_cmpuint(test_events_count(sparse), ==, 2);
    for (const char *const *own = SG_NAMES("250000100,7,1\n250000400,7,1\n250001000,7,1\n",
                                           "1,7,1\n2,7,1\n3,7,1\n", "900,7,1\n0,7,1\n40,7,1\n");
         *own; own++) {
        g_autofree char *hits = g_strconcat(HITS, *own, NULL);
        g_autoptr(TestEvents) three = read_tables(CELLS, hits, "");
        g_assert_cmpuint(test_events_count(three), ==, 3);
    }
    g_autoptr(TestEvents) no_gaps = read_tables(CELLS, HITS "1,7,1\n3,7,2\n", "max_gap = 0;");
    assert_clusters(no_gaps, 1, "7=2(7)");
    g_autoptr(TestEvents) unnumbered = read_tables(CELLS, "cell,energy\n7,1\n50,2\n", "");
    g_assert_cmpuint(test_events_count(unnumbered), ==, 1);
    assert_clusters(unnumbered, 0, "50=3(50 7)");
    g_autoptr(TestEvents) none = read_tables(CELLS, HITS, "");
    g_assert_cmpuint(test_events_count(none), ==, 0);
}

static void test_neighbours(void)
{
    static const char hits[] = HITS "0,1,2\n0,2,1\n";
    static const char *const cases[][2] = {
        {"cell,x,y,z\n1,200,0,0\n2,200,0,15\n", "1=2(1) 2=1(2)"},
        {"cell,x,y,z,n0\n1,200,0,0,-1\n2,200,0,15,1\n", "1=3(1 2)"},
        {"cell,x,y,z,n0\n1,200,0,0,2\n2,200,0,15,-1\n", "1=2(1) 2=1(2)"},
        {"cell,x,y,z,n4\n1,200,0,0,2\n2,200,0,15,1\n", "1=2(1) 2=1(2)"},
        {"cell,x,y,z,n0,n1\n1,200,0,0,1,2\n2,200,0,15,1,1\n", "1=3(1 2)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(TestEvents) result = read_tables(cases[i][0], hits, "");
        assert_clusters(result, 0, cases[i][1]);
    }
    static const char three[] = HITS "0,50,5\n0,7,2\n0,9000000000,4\n";
    g_autoptr(TestEvents) once = read_tables(CELLS, three, "");
    g_autoptr(TestEvents) twice = read_tables("cell,x,y,z,n0,n1\n9000000000,200,0,30,7,7\n"
                                              "50,200,0,0,7,7\n7,200,0,15,50,9000000000\n",
                                              three, "");
    test_assert_same_product(twice, 0, once, 0, "pf_clusters");
}

static void test_thresholds(void)
{
    g_autoptr(TestEvents) result =
        read_tables("cell,subdetector,depth,x,y,z,threshold,seed_threshold\n"
                    "1,1,1,200,0,0,,\n2,1,2,200,0,0,,\n3,2,1,200,0,0,,\n"
                    "4,1,1,200,0,0,,0.5\n5,9,1,200,0,0,0.1,0.2\n6,2,1,200,0,0,0.6,\n",
                    "cell,energy\n1,0.55\n2,0.55\n3,0.15\n4,0.55\n5,0.25\n6,0.55\n", "");
    assert_clusters(result, 0, "2=0.55(2) 3=0.15(3) 4=0.55(4) 5=0.25(5)");
}

static void test_repeats(void)
{
    static const char hits[] = HITS "0,7,0.5\n0,50,0.45\n0,7,0.25\n";
    assert_refused(CELLS, hits, "hits.csv, line 4, column cell: cell 7*line 2*input.repeats=add");
    g_autoptr(TestEvents) added = read_tables(CELLS, hits, "repeats = \"add\";");
    assert_clusters(added, 0, "7=1.2(7 50)");
}

static void test_units(void)
{
    static const char cells[] = "cell,x,y,z\n1,100,0,3250\n";
    assert_refused(cells, HITS, "cells.csv, line 2, column z: *input.length_unit=mm");
    g_autoptr(TestEvents) result = read_tables(cells, HITS "0,1,1\n", "length_unit = \"mm\";");
    g_assert_cmpfloat(clusters_of(result, 0).z[0], ==, 325);

    assert_refused("cell,x,y,z,n0\n1,1.8,0,0.5,2\n2,1.8,0.16,0.5,1\n", HITS,
                   "seems to be in metres");
    assert_refused("cell,x (m),y,z\n1,1.8,0.16,0.5\n", HITS,
                   "column y: the column x (m) has a unit");
    assert_refused(CELLS, HITS "0,7,40000\n", "column energy: 40000 GeV is more than a beam has");
    g_autoptr(TestEvents) huge = read_tables(CELLS, "cell,energy (GeV)\n7,40000\n", "");
    g_assert_cmpfloat(clusters_of(huge, 0).energy[0], ==, 40000);
    for (const char *const *right =
             SG_NAMES("cell,x (m),y (m),z (m),n0\n1,1.8,0,0.05,2\n2,1.8,0.16,0.05,1\n",
                      "cell,x_cm,y_cm,z_cm,n0\n1,0,0,5,2\n2,0,0.1,5,1\n",
                      "cell,x,y,z,n0\n1,0,0,5,2\n2,0,2.2,5,1\n");
         *right; right++) {
        g_autoptr(TestEvents) found = read_tables(*right, HITS "0,1,1\n", "");
        g_assert_cmpfloat(clusters_of(found, 0).z[0], ==, 5);
    }
}

static void test_unsigned_ids(void)
{
    g_autoptr(TestEvents) result = read_tables(
        "cell,x,y,z,n0\n18446462598732841061,180,0,0,101\n101,180,10,0,-281474976710555\n",
        "cell,energy\n18446462598732841061,5\n101,1\n", "");
    g_assert_cmpuint(clusters_of(result, 0).rows.count, ==, 1);
    g_assert_cmphex((uint64_t)clusters_of(result, 0).seed_cell[0], ==, 0xffff000000000065);
    g_assert_cmpfloat_with_epsilon((double)clusters_of(result, 0).energy[0], 6, 1e-5);
}

static void test_faults(void)
{
    g_assert_cmpuint(assert_refused(CELLS, HITS "0,7,1\n1,7,1\n2,8,1\n",
                                    "hits.csv, line 4, column cell: *cells.csv has no cell 8"),
                     ==, 2);
    g_assert_cmpuint(
        assert_refused(CELLS, HITS "0,7,1\n1,7,1\n1,50,NaN\n", "hits.csv, line 4, column energy"),
        ==, 1);
    assert_refused(CELLS, HITS "1,7,1\n0,8,1\n", "hits.csv, line 3, column cell");
    assert_refused(CELLS, HITS "-1,7,1\n", "hits.csv, line 2, column event");
    assert_refused(CELLS, "event,cell,e\n0,7,1\n", "hits.csv, line 1*no column energy");
    assert_refused(CELLS, NULL, "has no hits.csv");
    assert_refused(NULL, HITS, "needs a cells.csv beside it");
    assert_refused(CELLS "7,0,0,0,,\n", HITS, "cells.csv, line 5, column cell: cell 7*line 4");
    assert_refused(CELLS "8,0,0,0,,3\n", HITS, "cells.csv, line 5, column n1: *no cell 3");
    assert_refused(CELLS "8,0,nan,0,,\n", HITS, "cells.csv, line 5, column y");
    assert_refused("cell,x,y,z,threshold\n1,9,0,0,0\n", HITS, "line 2, column threshold");
    assert_refused("cell,x,y,z,n8\n", HITS, "cells.csv, line 1, column n8");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/calorimeter/tables/ids-and-order", test_ids_and_order);
    g_test_add_func("/calorimeter/tables/event-numbers", test_event_numbers);
    g_test_add_func("/calorimeter/tables/neighbours", test_neighbours);
    g_test_add_func("/calorimeter/tables/thresholds", test_thresholds);
    g_test_add_func("/calorimeter/tables/repeats", test_repeats);
    g_test_add_func("/calorimeter/tables/units", test_units);
    g_test_add_func("/calorimeter/tables/unsigned-ids", test_unsigned_ids);
    g_test_add_func("/calorimeter/tables/faults", test_faults);
    return g_test_run();
}
