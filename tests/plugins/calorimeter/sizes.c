/* Topological clusters of every size that has its own code, against the baseline. */
#include "support.h"

enum { N_AROUND = 72 };

/* A topological cluster of exactly these counts, from the start of the barrel. Seeds take every
 * other cell, and the hits between and behind them are too weak to be seeds. */
static void add_topo(TestEvents *input, uint32_t n_cells, uint32_t n_seeds, uint32_t n_others,
                     GRand *random)
{
    g_autofree float *energies = g_new0(float, n_cells);
    for (uint32_t cell = 0; n_seeds + n_others > 0; cell++) {
        const bool is_seed = n_seeds > 0 && (cell + cell / N_AROUND) % 2 == 0;
        g_assert_cmpuint(cell, <, n_cells);
        if (is_seed) {
            energies[cell] = (float)g_rand_double_range(random, 1, 20);
            n_seeds--;
        } else {
            g_assert_cmpuint(n_others--, >, 0);
            energies[cell] = (float)g_rand_double_range(random, 0.41, 0.59);
        }
    }
    add_lit_cells(input, energies, n_cells);
}

/* On either side of each vector width, tile, and limit of shared memory. */
static void test_limits(SgDevice device)
{
    static const uint32_t counts[][2] = {
        {1, 0},   {1, 1},   {1, 600}, {2, 1},    {2, 7},     {2, 8},     {2, 9},     {3, 15},
        {3, 16},  {3, 17},  {4, 31},  {4, 32},   {4, 33},    {8, 64},    {8, 65},    {9, 64},
        {31, 40}, {32, 40}, {33, 40}, {2, 1100}, {128, 512}, {128, 513}, {129, 512},
    };
    SgCaloCells cells;
    g_autoptr(TestEvents) input = barrel_new(16, N_AROUND, &cells);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        add_topo(input, 16 * N_AROUND, counts[i][0], counts[i][1], random);
    }
    g_autoptr(TestEvents) result = test_run(HCAL_WITH_HITS, input, device);
    for (uint32_t event = 0; event < G_N_ELEMENTS(counts); event++) {
        const SgPfClustersIn clusters = clusters_of(result, event);
        g_assert_cmpuint(clusters.rows.count, ==, counts[event][0]);
        g_assert_cmpuint(clusters.topo[clusters.rows.count - 1], ==, 0);
        assert_energy_conserved(result, event);
    }
    assert_like_baseline(result);
}

static void test_checkerboard(SgDevice device)
{
    enum { N_CELLS = 40 * N_AROUND };
    SgCaloCells cells;
    g_autoptr(TestEvents) input = barrel_new(40, N_AROUND, &cells);
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    add_listed_hits(input, "5=2 6=1 7=3");
    add_topo(input, N_CELLS, N_CELLS / 2, N_CELLS / 2, random);
    add_listed_hits(input, "5=2 6=1 7=3");
    g_autoptr(TestEvents) result = test_run(HCAL_WITH_HITS, input, device);
    const SgPfClustersIn clusters = clusters_of(result, 1);
    g_assert_cmpuint(clusters.rows.count, ==, N_CELLS / 2);
    g_assert_cmpuint(clusters.items.count, <, 40 * clusters.rows.count);
    g_assert_cmpuint(assert_energy_conserved(result, 1), ==, N_CELLS);
    test_assert_same_product(result, 2, result, 0, "pf_clusters");
    assert_like_baseline(result);

    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    options.memory = 600 << 10;
    options.skip_failed_events = true;
    g_autoptr(TestEvents) skipped = test_run_with(HCAL, input, &options, NULL);
    g_assert_cmpint(test_events_status(skipped, 1), ==, SG_EVENT_TOO_LARGE);
    test_assert_same_product(skipped, 2, result, 2, "pf_clusters");
}

/* Where every hit is shared among hundreds of clusters, the lists take nearly all the memory. */
static void test_wide_showers(SgDevice device)
{
    enum { N_CELLS = 20 * N_AROUND };
    SgCaloCells cells;
    g_autoptr(TestEvents) input = barrel_new(20, N_AROUND, &cells);
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    add_topo(input, N_CELLS, N_CELLS / 2, N_CELLS / 2, random);
    const char *chain = "extends = \"hcal\"; keep = [ \"calo_hits\", \"pf_clusters\" ];"
                        "modules = { pf_clusters = { sigma = 200; max_passes = 2; }; };";
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    g_assert_cmpuint(clusters_of(result, 0).items.count, >, 500000);
    g_assert_cmpuint(assert_energy_conserved(result, 0), ==, N_CELLS);

    SgOptions options = SG_OPTIONS_INIT;
    options.device = SG_DEVICE_CPU;
    options.memory = 16 << 20;
    g_autoptr(TestEvents) within = test_run_with(chain, input, &options, NULL);
    test_assert_same_product(within, 0, result, 0, "pf_clusters");
}

/* More hits, and more seeds, than 16 bits count. */
static void test_plateau(SgDevice device)
{
    enum { N_RINGS = 1000, N_CELLS = N_RINGS * N_AROUND, DIP = N_CELLS - 2 * N_AROUND };
    SgCaloCells cells;
    g_autoptr(TestEvents) input = barrel_new(N_RINGS, N_AROUND, &cells);
    g_autofree float *energies = g_new(float, N_CELLS);
    for (uint32_t cell = 0; cell < N_CELLS; cell++) {
        energies[cell] = cell == DIP ? 0.5f : 1.0f;
    }
    add_lit_cells(input, energies, N_CELLS);
    g_autoptr(TestEvents) result = test_run(HCAL_WITH_HITS, input, device);
    const SgPfClustersIn clusters = clusters_of(result, 0);
    g_assert_cmpuint(clusters.rows.count, ==, N_CELLS - 1);
    g_assert_cmpint(clusters.seed_cell[N_CELLS - 2], ==, N_CELLS - 1);
    g_assert_cmpuint(clusters.topo[N_CELLS - 2], ==, 0);
    g_assert_cmpuint(assert_energy_conserved(result, 0), ==, N_CELLS);
}

/* From scattered hits to a lit barrel, with odd thresholds and some links that lead one way. */
static void test_random(SgDevice device)
{
    enum { N_CELLS = 10 * N_AROUND };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    SgCaloCells cells;
    g_autoptr(TestEvents) input = barrel_new(10, N_AROUND, &cells);
    for (uint32_t cell = 0, item = 0; cell < N_CELLS; item += cells.n_neighbours[cell++]) {
        cells.threshold[cell] = (float)g_rand_double_range(random, 0.1, 0.4);
        cells.n_sides[cell] -= g_rand_int_range(random, 0, 4) == 0;
        cells.neighbours[item + cells.n_neighbours[cell] - 1] = cell;
    }
    for (int event = 1; event <= 8; event++) {
        float energies[N_CELLS];
        for (uint32_t cell = 0; cell < N_CELLS; cell++) {
            const bool is_lit = g_rand_double(random) < 0.1 * event;
            energies[cell] = is_lit ? (float)(0.2 / g_rand_double_range(random, 0.002, 1)) : 0;
        }
        add_lit_cells(input, energies, N_CELLS);
    }
    g_autoptr(TestEvents) result = test_run(HCAL_WITH_HITS, input, device);
    g_assert_cmpuint(assert_like_baseline(result), >, 500);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/calorimeter/limits", test_limits);
    test_add_on_both_devices("/calorimeter/checkerboard", test_checkerboard);
    test_add_on_both_devices("/calorimeter/wide-showers", test_wide_showers);
    test_add_on_both_devices("/calorimeter/plateau", test_plateau);
    test_add_on_both_devices("/calorimeter/random", test_random);
    return g_test_run();
}
