#include "tests/support/harness.h"

#include <sagitta/schemas/clusters.h>
#include <sagitta/schemas/digis.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/ntuplets.h>
#include <sagitta/schemas/raw.h>
#include <sagitta/schemas/reference_counts.h>
#include <sagitta/schemas/vertices.h>

#define CHAIN(settings)                                                                            \
    "modules = { check = { plugin = \"check_counts\"; " settings " }; };\nkeep = [\"check\"];\n"

typedef struct {
    uint32_t modules, data_words, clusters, ntuplets, vertices;
} Counts;

/* An event of 2 modules, 6 data words, 3 clusters, `n_ntuplets` and 4 vertices. */
static TestEvents *event_expecting(Counts expected, uint32_t n_ntuplets)
{
    TestEvents *events = test_events_new();
    test_events_add(events, "geometry", &SgGeometry_schema, 5, 0, &(SgGeometry){0});
    test_events_next(events);
    SgDigis digis;
    test_events_add(events, "digis", &SgDigis_schema, 4, 0, &digis);
    digis.module[1] = digis.module[3] = 4;
    SgUnpackCounts unpacked;
    test_events_add(events, "digis.counts", &SgUnpackCounts_schema, 1, 0, &unpacked);
    unpacked.data_words[0] = 6;
    test_events_add(events, "clusters", &SgClusters_schema, 3, 0, &(SgClusters){0});
    test_events_add(events, "ntuplets", &SgNtuplets_schema, n_ntuplets, 0, &(SgNtuplets){0});
    test_events_add(events, "vertices", &SgVertices_schema, 4, 0, &(SgVertices){0});
    SgReferenceCounts reference;
    test_events_add(events, "reference_counts", &SgReferenceCounts_schema, 1, 0, &reference);
    reference.modules[0] = expected.modules;
    reference.data_words[0] = expected.data_words;
    reference.clusters[0] = expected.clusters;
    reference.ntuplets[0] = expected.ntuplets;
    reference.vertices[0] = expected.vertices;
    return events;
}

static void test_tolerances(void)
{
    static const struct {
        Counts expected;
        uint32_t n_ntuplets;
        Counts differ;
    } cases[] = {
        {{2, 6, 3, 0, 4}, 0, {0}},
        {{2, 6, 3, 1000, 3}, 1012, {0}},
        {{2, 6, 3, 1000, 5}, 988, {0}},
        {{3, 6, 3, 1000, 4}, 1013, {.modules = 1, .ntuplets = 1}},
        {{2, 5, 3, 1000, 2}, 1000, {.data_words = 1, .vertices = 1}},
        {{2, 6, 4, 1000, 6}, 987, {.clusters = 1, .ntuplets = 1, .vertices = 1}},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(cases); k++) {
        g_autoptr(TestEvents) input = event_expecting(cases[k].expected, cases[k].n_ntuplets);
        g_autoptr(TestEvents) result = test_run(CHAIN("strict = false;"), input, SG_DEVICE_CPU);
        SgCountChecksIn checks;
        test_events_view(result, "check", 0, &SgCountChecks_schema, &checks);
        const Counts differ = {checks.modules_differ[0], checks.data_words_differ[0],
                               checks.clusters_differ[0], checks.ntuplets_differ[0],
                               checks.vertices_differ[0]};
        g_assert_cmpmem(&differ, sizeof differ, &cases[k].differ, sizeof differ);
        g_assert_cmpuint(checks.events[0], ==, 1);
        g_assert_cmpuint(checks.passed[0], ==, k < 3);
    }
}

static void test_strict_by_default(void)
{
    g_autoptr(TestEvents) input = event_expecting((Counts){2, 6, 7, 10, 4}, 11);
    test_assert_refused(CHAIN(""), input, SG_DEVICE_CPU, SG_FAILED,
                        "*3 clusters instead of 7, 11 ntuplets instead of 10*");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/check_counts/tolerances", test_tolerances);
    g_test_add_func("/check_counts/strict-by-default", test_strict_by_default);
    return g_test_run();
}
