/* The pixel chains on CMS's events and simulated ones. */
#include "tests/plugins/pixel/support.h"

static TestEvents *run_sample(const char *chain, const char *path, uint64_t n_events,
                              SgDevice device)
{
    SgOptions options = SG_OPTIONS_INIT;
    options.inputs = (const char *const[]){path, NULL};
    options.max_events = n_events;
    options.device = device;
    return test_run_with(chain, NULL, &options, NULL);
}

/* `labels` are those before the hits. */
static void compare_devices(const char *base, const char *sample, uint32_t n_events,
                            const char *labels, uint32_t least_tracks)
{
    g_autofree char *path = test_sample_path(sample);
    if (!path) {
        return;
    }
    g_autofree char *chain = g_strdup_printf(
        "extends = \"%s\";"
        "keep = [ %s \"hits\", \"doublets\", \"ntuplets\", \"fit\", \"tracks\", \"vertices\" ];",
        base, labels);
    g_autoptr(TestEvents) on_cpu = run_sample(chain, path, n_events, SG_DEVICE_CPU);
    g_autoptr(TestEvents) on_gpu = run_sample(chain, path, n_events, SG_DEVICE_GPU);
    g_assert_cmpuint(test_events_count(on_cpu), ==, n_events);
    g_assert_cmpuint(test_events_rows(on_cpu, "tracks", 0), >=, least_tracks);
    test_assert_same_events(on_gpu, on_cpu);
}

#define FROM_RAW_DATA "\"digis\", \"digis.counts\", \"clusters\", \"clusters.members\","

static void test_raw_event(G_GNUC_UNUSED SgDevice device)
{
    compare_devices("pixel", "cms-raw-event", 1, FROM_RAW_DATA, 100);
}

static void test_hits_event(G_GNUC_UNUSED SgDevice device)
{
    compare_devices("patatrack", "cms-hits-event", 1, "", 500);
}

static void test_muons(G_GNUC_UNUSED SgDevice device)
{
    compare_devices("patatrack", "cms-muons", 5, FROM_RAW_DATA, 5);
    compare_devices("pixel", "cms-muons", 5, FROM_RAW_DATA, 5);
}

/* Reads the counts of pixeltrack-standalone, by inner and outer layer. */
static void read_doublet_counts(const char *folder, uint32_t counts[N_LAYERS][N_LAYERS])
{
    g_autofree char *path = g_build_filename(folder, "doublet_counts.csv", NULL);
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(g_strstrip(text), "\n", -1);
    g_assert_true(g_str_has_prefix(lines[0], "pair,inner_layer,outer_layer,doublets"));
    for (char **line = lines + 1; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ",", -1);
        g_assert_cmpuint(g_strv_length(fields), >=, 4);
        const uint64_t inner = g_ascii_strtoull(fields[1], NULL, 10);
        const uint64_t outer = g_ascii_strtoull(fields[2], NULL, 10);
        g_assert_cmpuint(MAX(inner, outer), <, N_LAYERS);
        counts[inner][outer] = (uint32_t)g_ascii_strtoull(fields[3], NULL, 10);
    }
}

static void test_doublet_counts(SgDevice device)
{
    g_autofree char *path = test_sample_path("cms-hits-event");
    if (!path) {
        return;
    }
    g_autofree char *chain = patatrack_chain("", "\"hits\", \"doublets\"");
    g_autoptr(TestEvents) result = run_sample(chain, path, 1, device);
    VIEW(SgHits, hits, result, "hits", 0);
    VIEW(SgDoublets, doublets, result, "doublets", 0);
    uint32_t found[N_LAYERS][N_LAYERS] = {0}, expected[N_LAYERS][N_LAYERS] = {0};
    for (uint32_t d = 0; d < doublets.rows.count; d++) {
        found[layer_of_module(hits.module[doublets.inner[d]])]
             [layer_of_module(hits.module[doublets.outer[d]])]++;
    }
    read_doublet_counts(path, expected);
    for (uint32_t inner = 0; inner < N_LAYERS; inner++) {
        for (uint32_t outer = 0; outer < N_LAYERS; outer++) {
            g_assert_cmpuint(found[inner][outer], ==, expected[inner][outer]);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_gpu("/pixel-samples/raw-event", test_raw_event);
    test_add_on_gpu("/pixel-samples/hits-event", test_hits_event);
    test_add_on_gpu("/pixel-samples/muons", test_muons);
    test_add_on_both_devices("/pixel-samples/doublet-counts", test_doublet_counts);
    return g_test_run();
}
