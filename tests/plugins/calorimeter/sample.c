/* The hcal sample against its stored float64 results. With `-m perf`, this also times the chain on
 * one thread and the baseline, side by side. */
#include "plugins/io/lib/csv.h"
#include "support.h"

#include <math.h>
#include <time.h>

static SgOptions options_for(const char *const *inputs, SgDevice device)
{
    SgOptions options = SG_OPTIONS_INIT;
    options.inputs = inputs;
    options.device = device;
    options.threads = 1;
    return options;
}

static TestEvents *run_sample(const char *folder, SgDevice device)
{
    const SgOptions options = options_for(SG_NAMES(folder), device);
    return test_run_with(HCAL_WITH_HITS, NULL, &options, NULL);
}

/* A stored table, and the cluster that its present row is about. */
typedef struct {
    Csv *csv;
    SgPfClustersIn clusters;
    uint32_t row;
} Stored;

static Stored open_stored(const char *folder, const char *name)
{
    g_autofree char *path = csv_find(folder, name);
    g_assert_nonnull(path);
    return (Stored){csv_open(path, SG_NAMES("event", "seed_cell"))};
}

static double field(const Stored *stored, const char *name)
{
    return csv_double(stored->csv, csv_column(stored->csv, name));
}

static bool next_stored(Stored *stored, const TestEvents *result)
{
    if (!csv_next(stored->csv)) {
        g_assert_cmpstr(csv_error(stored->csv), ==, NULL);
        csv_close(stored->csv);
        return false;
    }
    stored->clusters = clusters_of(result, (uint32_t)field(stored, "event"));
    const int64_t seed = (int64_t)field(stored, "seed_cell");
    for (stored->row = 0; stored->row < stored->clusters.rows.count; stored->row++) {
        if (stored->clusters.seed_cell[stored->row] == seed) {
            return true;
        }
    }
    g_assert_not_reached();
}

static void compare_stored_clusters(const char *folder, const TestEvents *result,
                                    Differences *differences)
{
    for (Stored stored = open_stored(folder, "clusters.csv"); next_stored(&stored, result);) {
        const SgPfClustersIn *found = &stored.clusters;
        const uint32_t k = stored.row,
                       end = found->topo[k] + (uint32_t)field(&stored, "topo_seeds");
        g_assert_true(k < end && end <= found->rows.count &&
                      found->topo[end - 1] == found->topo[k]);
        const double distance = hypot(hypot((double)found->x[k] - field(&stored, "x"),
                                            (double)found->y[k] - field(&stored, "y")),
                                      (double)found->z[k] - field(&stored, "z"));
        const double energy = fabs((double)found->energy[k] / field(&stored, "energy") - 1);
        differences->distance = fmax(differences->distance, distance);
        differences->energy = fmax(differences->energy, energy);
        differences->n_clusters++;
    }
}

/* Returns how many of the stored fractions were found. */
static uint32_t compare_stored_fractions(const char *folder, const TestEvents *result,
                                         Differences *differences)
{
    uint32_t n_found = 0;
    for (Stored stored = open_stored(folder, "fractions.csv"); next_stored(&stored, result);) {
        const SgPfClustersIn *found = &stored.clusters;
        const int64_t cell = (int64_t)field(&stored, "cell");
        const uint32_t first = found->first_item[stored.row];
        double fraction = 0;
        for (uint32_t item = first; item < first + found->n_cells[stored.row]; item++) {
            fraction += found->cells[item] == cell ? (double)found->fractions[item] : 0;
        }
        n_found += fraction > 0;
        differences->fraction =
            fmax(differences->fraction, fabs(fraction - field(&stored, "fraction")));
    }
    return n_found;
}

static void test_sample(SgDevice device)
{
    g_autofree char *folder = test_sample_path("hcal");
    if (!folder) {
        return;
    }
    g_autoptr(TestEvents) result = run_sample(folder, SG_DEVICE_CPU);
    if (device == SG_DEVICE_GPU) {
        g_autoptr(TestEvents) on_gpu = run_sample(folder, device);
        test_assert_same_events(on_gpu, result);
        return;
    }
    Differences differences = {0};
    compare_stored_clusters(folder, result, &differences);
    const uint32_t n_found = compare_stored_fractions(folder, result, &differences);
    assert_small(differences);
    g_assert_cmpuint(assert_like_baseline(result), ==, differences.n_clusters);
    uint32_t n_fractions = 0;
    for (uint32_t event = 0; event < test_events_count(result); event++) {
        n_fractions += clusters_of(result, event).items.count;
        g_assert_cmpuint(assert_energy_conserved(result, event), >,
                         hits_of(result, event).rows.count * 3 / 4);
    }
    /* A few may lie within rounding of the least fraction that is kept. */
    g_assert_cmpuint(n_fractions - n_found, <=, n_fractions / 10000);
}

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static double time_baseline(const TestEvents *events)
{
    const SgCaloCellsIn cells = cells_of(events);
    const double start = cpu_seconds();
    for (uint32_t event = 0; event < test_events_count(events); event++) {
        const SgCaloHitsIn hits = hits_of(events, event);
        Baseline baseline = baseline_cluster(&cells, &hits);
        baseline_clear(&baseline);
    }
    return (cpu_seconds() - start) / test_events_count(events);
}

/* Whole rounds of the input, so that the two see the same events. */
static double time_chain(SgJob *job, uint64_t n_events)
{
    const SgReport *report = sg_job_report(job);
    const uint64_t before = report->events;
    const double start = cpu_seconds();
    while (report->events == before || (report->events - before) % n_events != 0) {
        const SgBatch *batch;
        SgError error;
        g_assert_cmpint(sg_job_next(job, &batch, &error), ==, SG_OK);
        sg_job_release(job, batch);
    }
    return (cpu_seconds() - start) / (double)(report->events - before);
}

static void report_speed(void)
{
    g_autofree char *folder = test_sample_path("hcal");
    if (!folder) {
        return;
    }
    g_autoptr(TestEvents) events = run_sample(folder, SG_DEVICE_CPU);
    SgOptions options = options_for(SG_NAMES(folder), SG_DEVICE_CPU);
    options.mode = SG_MODE_CYCLE;
    SgError error;
    SgChain *chain = sg_chain_open("hcal", &error);
    SgJob *job = chain ? sg_job_open(chain, &options, &error) : NULL;
    g_assert_nonnull(job);
    double plugin = INFINITY, baseline = INFINITY;
    for (int round = 0; round < 5; round++) {
        plugin = fmin(plugin, time_chain(job, test_events_count(events)));
        baseline = fmin(baseline, time_baseline(events));
    }
    g_test_maximized_result(baseline / plugin,
                            "CPU time per event: baseline %.2f ms, chain %.2f ms with %u-bit "
                            "vectors, %.1f times as fast",
                            1e3 * baseline, 1e3 * plugin, sg_job_report(job)->vector_bits,
                            baseline / plugin);
    sg_job_close(job);
    sg_chain_close(chain);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/calorimeter/sample", test_sample);
    if (g_test_perf()) {
        g_test_add_func("/calorimeter/speed", report_speed);
    }
    return g_test_run();
}
