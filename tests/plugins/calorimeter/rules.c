/* Each rule of the clustering, on a few hits whose result can be worked out by hand. */
#include "kernels/physics/calorimeter/pf_sharing.h"
#include "support.h"

/* With 100 cells around, a cell's number reads as its ring and its place. */
static TestEvents *barrel_with(const char *events, SgCaloCells *cells)
{
    TestEvents *input = barrel_new(20, 100, cells);
    g_auto(GStrv) parts = g_strsplit(events, "|", -1);
    for (char **part = parts; *part; part++) {
        add_listed_hits(input, *part);
    }
    return input;
}

static TestEvents *run(const char *chain, const char *events, SgDevice device)
{
    SgCaloCells cells;
    g_autoptr(TestEvents) input = barrel_with(events, &cells);
    return test_run(chain, input, device);
}

static void test_ties(SgDevice device)
{
    g_autoptr(TestEvents) result = run(HCAL_WITH_HITS,
                                       "105=2 106=0.4 104=0.39999998 205=-3|"
                                       "105=0.6 305=0.6000001|"
                                       "105=2 106=2|"
                                       "105=2 107=2 106=1|"
                                       "105=2 206=3|"
                                       "199=1 100=2",
                                       device);
    assert_clusters(result, 0, "105=2.4(105 106)"); /* on the threshold is a hit */
    assert_clusters(result, 1, "305=0.6(305)");     /* on the seed threshold is no seed */
    assert_clusters(result, 2, "105=2(105) 106=2(106)");
    assert_clusters(result, 3, "105=2.5(105 106) 107=2.5(107 106)");
    assert_clusters(result, 4, "105=2(105) 206=3(206)"); /* a corner joins, and does not veto */
    g_assert_cmpuint(clusters_of(result, 4).topo[1], ==, 0);
    assert_clusters(result, 5, "100=3(100 199)");
    assert_like_baseline(result);
}

static void test_emptiness(SgDevice device)
{
    g_autoptr(TestEvents) result =
        run(HCAL, "105=2 107=3 106=1||5=0.5 6=0.5 7=0.45|9=-1|1999=7|105=2 107=3 106=1|", device);
    for (uint32_t event = 1; event <= 3; event++) {
        assert_clusters(result, event, "");
    }
    assert_clusters(result, 4, "1999=7(1999)");
    g_assert_cmpuint(test_events_rows(result, "pf_clusters", 0), ==, 2);
    test_assert_same_product(result, 5, result, 0, "pf_clusters");

    g_autoptr(TestEvents) only_empty = run(HCAL, "|", device);
    assert_clusters(only_empty, 1, "");

    SgCaloCells cells;
    g_autoptr(TestEvents) input = test_events_new();
    test_events_add(input, "calo_cells", &SgCaloCells_schema, 0, 0, &cells);
    add_listed_hits(input, "");
    g_autoptr(TestEvents) no_cells = test_run(HCAL, input, device);
    assert_clusters(no_cells, 0, "");
}

static void test_positions(SgDevice device)
{
    g_autoptr(TestEvents) result = run(
        HCAL, "1000=4 1100=2 1200=1|1000=4 1100=2 1200=1 1300=.4 1400=.4 1500=.4 1600=.4 1700=1",
        device);
    const double w[] = {log(4 / 0.4), log(2 / 0.4), log(1 / 0.4)};
    /* Alone, a seed weighs every hit; in company, only those at its sides. */
    g_assert_cmpfloat_with_epsilon((double)clusters_of(result, 0).z[0],
                                   PITCH * (0.5 + (w[1] + 2 * w[2]) / (w[0] + w[1] + w[2])), 1e-5);
    g_assert_cmpfloat_with_epsilon((double)clusters_of(result, 1).z[0],
                                   PITCH * (0.5 + w[1] / (w[0] + w[1])), 1e-5);
}

static void test_directions(SgDevice device)
{
    g_autoptr(TestEvents) result = run(HCAL, "10=4 1060=2 1999=30", device);
    const SgPfClustersIn clusters = clusters_of(result, 0);
    g_assert_cmpuint(clusters.rows.count, ==, 3);
    for (uint32_t k = 0; k < clusters.rows.count; k++) {
        const double x = clusters.x[k], y = clusters.y[k], energy = clusters.energy[k];
        const double theta = atan2(hypot(x, y), clusters.z[k]);
        g_assert_cmpfloat_with_epsilon((double)clusters.pt[k], energy * sin(theta), 1e-5);
        g_assert_cmpfloat_with_epsilon((double)clusters.eta[k], -log(tan(theta / 2)), 1e-6);
        g_assert_cmpfloat_with_epsilon((double)clusters.phi[k], atan2(y, x), 1e-6);
    }
}

/* Hits at 15 cm steps along z. One seed claims a hit out to about 9.8 sigma from its centre. */
static void test_far_hits(SgDevice device)
{
    g_autoptr(TestEvents) result =
        run(HCAL_WITH_HITS,
            "5=9 105=.4 205=.4 305=.4 405=.4 505=.4 605=.4 705=.4 805=.4|"
            "5=1e6 105=.4 205=.4 305=.4 405=.4 505=.4 605=.4 705=.4 805=.4 905=.4 1005=.4 1105=.4 "
            "1205=.4 1305=.4 1405=.4 1505=.4 1605=.4 1705=.4 1805=.4 1905=1|"
            "5=1e6 6=1e6 105=.4 205=.4 305=.4 405=.4 505=.4 605=.4 705=.4",
            device);
    assert_clusters(result, 0, "5=11.4(5 105 205 305 405 505 605)");
    /* Beyond 10 sigma, a cluster keeps a hit that is all its own, and none that it shares. */
    assert_clusters(result, 1,
                    "5=1e+06(5 105 205 305 405 505 605 705) 1905=3.4(1905 1305 1405 1505 1605 1705 "
                    "1805)");
    assert_clusters(result, 2,
                    "5=1e+06(5 105 205 305 405 505 605) 6=1e+06(6 105 205 305 405 505 605)");
    assert_like_baseline(result);
}

static void test_thresholds(SgDevice device)
{
    SgCaloCells cells;
    g_autoptr(TestEvents) input = barrel_new(20, 100, &cells);
    cells.depth[10] = 7;
    cells.subdetector[20] = 2;
    cells.threshold[30] = 0.7f;
    cells.seed_threshold[40] = 0.1f;
    cells.threshold[50] = 0.25f;
    cells.seed_threshold[50] = 0.0f;
    add_listed_hits(input, "0=0.55 10=0.55 20=0.14 30=0.65 40=0.45 50=0.25");
    g_autoptr(TestEvents) result = test_run(HCAL, input, device);
    assert_clusters(result, 0, "10=0.55(10) 20=0.14(20) 40=0.45(40) 50=0.25(50)");
    /* It has no weight, and stays at its seed. */
    g_assert_cmpfloat(clusters_of(result, 0).x[3], ==, cells.x[50]);

    g_autoptr(TestEvents) any =
        test_run(HCAL "modules = { pf_clusters = { thresholds = ({ hit = 0.1; seed = 0.5; },"
                      "{ subdetector = 2; hit = 1; seed = 1; }); }; };",
                 input, device);
    assert_clusters(any, 0, "0=0.55(0) 10=0.55(10) 40=0.45(40) 50=0.25(50)");
    test_assert_refused(HCAL "modules = { pf_clusters = { thresholds = ({ subdetector = 1; "
                             "hit = 1; seed = 1; }); }; };",
                        input, device, SG_INVALID, "no group is for subdetector 2*cell 20");
}

static void test_parameters(SgDevice device)
{
    /* The hit is one step from a seed of 2 GeV, and two from one of 3 GeV. */
    const double near = 2 * exp(-0.5 * pow(PITCH / 20, 2)), far = 3 * exp(-2 * pow(PITCH / 20, 2));
    const char *const limits[] = {"max_passes = 1;", "tolerance = 1;"};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        g_autofree char *chain =
            g_strdup_printf(HCAL "modules = { pf_clusters = { sigma = 20; %s }; };", limits[i]);
        g_autoptr(TestEvents) result = run(chain, "5=2 105=0.5 205=0.5 305=3", device);
        g_assert_cmpfloat_with_epsilon((double)clusters_of(result, 0).fractions[1],
                                       near / (near + far), 1e-6);
    }
}

static void test_refused_hits(SgDevice device)
{
    SgCaloCells cells;
    g_autoptr(TestEvents) repeated = barrel_with("5=1|5=1 7=1 5=2", &cells);
    test_assert_refused(HCAL, repeated, device, SG_FAILED, "event 1*a cell has two hits");
    g_autoptr(TestEvents) faint = barrel_with("5=1 6=0.3 6=0.3", &cells);
    test_assert_refused(HCAL, faint, device, SG_FAILED, "event 0*a cell has two hits");
    g_autoptr(TestEvents) no_number = barrel_with("5=1 6=nan", &cells);
    test_assert_refused(HCAL, no_number, device, SG_FAILED, "event 0*not a*number");
    g_autoptr(TestEvents) absurd = barrel_with("5=3e38 6=3e38", &cells);
    test_assert_refused(HCAL, absurd, device, SG_FAILED, "event 0*more than 1e12 GeV");
}

/* The widest ratio of energies to thresholds that is accepted. */
static void test_extremes(SgDevice device)
{
    g_autoptr(TestEvents) result =
        run(HCAL "modules = { pf_clusters = { thresholds = ({ hit = 1e-9; seed = 0; }); }; };",
            "5=1e12 105=1e-9 205=2e-9|5=1e12 105=1e11", device);
    assert_clusters(result, 0, "5=1e+12(5 105) 205=2e-09(205)");
    assert_clusters(result, 1, "5=1.1e+12(5 105)");
    g_assert_cmpfloat_with_epsilon(clusters_of(result, 0).z[1], (float)(-7.5 * PITCH), 1e-4f);
}

static void test_gaussian(void)
{
    for (int step = 0; step < 112000; step++) {
        const float square = (float)step * 1e-3f;
        const double ratio = (double)sg_pf_gaussian(square, SG_PF_REACH) / exp2(-(double)square);
        g_assert_cmpfloat_with_epsilon(ratio, 1, 3e-7);
    }
    g_assert_cmpfloat(sg_pf_gaussian(SG_PF_REACH, SG_PF_REACH), ==, 0);
    g_assert_cmpfloat(sg_pf_gaussian(1e20f, SG_PF_REACH), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/calorimeter/ties", test_ties);
    test_add_on_both_devices("/calorimeter/emptiness", test_emptiness);
    test_add_on_both_devices("/calorimeter/positions", test_positions);
    test_add_on_both_devices("/calorimeter/directions", test_directions);
    test_add_on_both_devices("/calorimeter/far-hits", test_far_hits);
    test_add_on_both_devices("/calorimeter/thresholds", test_thresholds);
    test_add_on_both_devices("/calorimeter/parameters", test_parameters);
    test_add_on_both_devices("/calorimeter/refused-hits", test_refused_hits);
    test_add_on_both_devices("/calorimeter/extremes", test_extremes);
    g_test_add_func("/calorimeter/gaussian", test_gaussian);
    return g_test_run();
}
