/* hit_truth and validate, on events small enough to count by eye. */
#include "tests/plugins/simulation/support.h"

#include <sagitta/schemas/clusters.h>
#include <sagitta/schemas/tracks.h>
#include <sagitta/schemas/vertices.h>

#define FILL(column, ...)                                                                          \
    memcpy(column, (__typeof__(*(column))[]){__VA_ARGS__},                                         \
           sizeof((__typeof__(*(column))[]){__VA_ARGS__}))
#define assert_column(column, count, ...)                                                          \
    g_assert_cmpmem(column, (count) * sizeof *(column), ((__typeof__(*(column))[]){__VA_ARGS__}),  \
                    sizeof((__typeof__(*(column))[]){__VA_ARGS__}))

#define HIT_TRUTH_CHAIN                                                                            \
    "modules = { hit_truth = { plugin = \"hit_truth\"; }; };"                                      \
    "keep = [ \"hit_truth\", \"hit_truth.seen\" ];"
#define VALIDATE_CHAIN                                                                             \
    "modules = { validation = { plugin = \"validate\"; }; };"                                      \
    "keep = [ \"validation\", \"validation.owners\" ];"

static TestEvents *new_clustered_event(uint32_t n_members)
{
    TestEvents *input = new_telescope(2, 0.0f);
    add_event(input, 4);
    SgClusters clusters;
    test_events_add(input, "clusters", &SgClusters_schema, 4, 0, &clusters);
    FILL(clusters.module, 0, 0, 1, 1);
    SgClusterMembers members;
    test_events_add(input, "clusters.members", &SgClusterMembers_schema, n_members, 0, &members);
    FILL(members.cluster, 0, 2, 0, -1, 1, 3);
    SgTruthLinks truth;
    test_events_add(input, "digis.truth", &SgTruthLinks_schema, 6, 8, &truth);
    FILL(truth.n_particles, 2, 2, 2, 1, 1, 0);
    FILL(truth.particles, 0, 1, 2, 1, 1, 0, 3, 0);
    FILL(truth.charges, 50, 40, 7, 7, 30, 10, 5, 20);
    return input;
}

static void test_hit_truth(SgDevice device)
{
    g_autoptr(TestEvents) input = new_clustered_event(6);
    test_events_next(input);
    g_autoptr(TestEvents) events = test_run(HIT_TRUTH_CHAIN, input, device);
    VIEW(SgTruthLinks, truth, events, "hit_truth", 0);
    assert_column(truth.n_particles, truth.rows.count, 2, 1, 2, 0);
    assert_column(truth.particles, truth.items.count, 1, 0, 0, 1, 2);
    assert_column(truth.charges, truth.items.count, 70, 60, 20, 7, 7);
    VIEW(SgParticleHits, seen, events, "hit_truth.seen", 0);
    assert_column(seen.n_hits, seen.rows.count, 2, 2, 1, 0);
    assert_column(seen.n_layers, seen.rows.count, 1, 2, 1, 0);
    g_assert_cmpuint(test_events_rows(events, "hit_truth", 1), ==, 0);
}

static void test_truth_of_other_digis(SgDevice device)
{
    g_autoptr(TestEvents) input = new_clustered_event(7);
    test_assert_refused(HIT_TRUTH_CHAIN, input, device, SG_FAILED,
                        "*made from 7 digis, but the truth is of 6*");
}

/* Particles 0 and 1 have high pT, 2 has low pT, and 3 is displaced. The others do not count: too
 * soft, too forward, in two layers, too displaced. Hits 5p to 5p + 4 are particle p's, for p < 4,
 * but hit 5 is mostly particle 2's. */
static TestEvents *new_judged_event(uint32_t last_hit, uint32_t n_known)
{
    TestEvents *input = test_events_new();
    SgParticles particles = add_event(input, 8);
    FILL(particles.charge, 1, -1, 1, 1, 1, 1, 1, 1);
    FILL(particles.px, 2, 1, 0.9f, 2, 0.5f, 1, 2, 2);
    FILL(particles.is_primary, 1, 1, 1, 0, 1, 1, 1, 0);
    particles.vy[3] = 0.05f;
    particles.pz[5] = 6.1f;
    particles.vy[7] = 0.2f;
    SgParticleHits seen;
    test_events_add(input, "hit_truth.seen", &SgParticleHits_schema, 8, 0, &seen);
    FILL(seen.n_layers, 4, 3, 4, 4, 4, 4, 2, 4);
    SgTruthLinks truth;
    SgSchema with_unknown = SgTruthLinks_schema;
    g_autofree SgColumn *columns =
        g_memdup2(with_unknown.columns, with_unknown.n_columns * sizeof *columns);
    columns[with_unknown.n_columns - 1].optional = false;
    with_unknown.columns = columns;
    test_events_add(input, "hit_truth", &with_unknown, 20, 21, &truth);
    for (uint32_t hit = 0; hit < 20; hit++) {
        truth.n_particles[hit] = hit == 5 ? 2 : 1;
        truth.is_unknown[hit] = hit >= n_known;
    }
    FILL(truth.particles, 0, 0, 0, 0, 0, 2, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3);
    SgTracks tracks;
    test_events_add(input, "tracks", &SgTracks_schema, 5, 19, &tracks);
    FILL(tracks.n_hits, 4, 3, 4, 3, 5);
    FILL(tracks.hits, 0, 1, 2, 3, /* a duplicate: */ 2, 3, 4, /* just 3 of 4: */ 6, 7, 8, 0,
         /* with the shared hit: */ 5, 10, 11, /* 4 of 5: */ 9, 15, 16, 17, last_hit);
    return input;
}

static void test_tracks(SgDevice device)
{
    g_autoptr(TestEvents) input = new_judged_event(18, 20);
    g_autoptr(TestEvents) events = test_run(VALIDATE_CHAIN, input, device);
    VIEW(SgTrackTruth, owners, events, "validation.owners", 0);
    assert_column(owners.particle, owners.rows.count, 0, 0, -1, 2, 3);
    VIEW(SgValidation, n, events, "validation", 0);
    const uint32_t counts[] = {*n.high_pt,          *n.found_high_pt,   *n.low_pt,  *n.found_low_pt,
                               *n.displaced,        *n.found_displaced, *n.tracks,  *n.fake_tracks,
                               *n.duplicate_tracks, *n.collisions,      *n.vertices};
    assert_column(counts, G_N_ELEMENTS(counts), 2, 1, 1, 1, 1, 1, 5, 1, 1, 0, 0);
}

/* The last track has one known hit, so it is neither real nor fake. */
static void test_partial_truth(SgDevice device)
{
    g_autoptr(TestEvents) input = new_judged_event(18, 15);
    g_autoptr(TestEvents) events = test_run(VALIDATE_CHAIN, input, device);
    VIEW(SgTrackTruth, owners, events, "validation.owners", 0);
    assert_column(owners.particle, owners.rows.count, 0, 0, -1, 2, -1);
    VIEW(SgValidation, n, events, "validation", 0);
    g_assert_cmpuint(*n.tracks, ==, 4);
    g_assert_cmpuint(*n.fake_tracks, ==, 1);
}

static void test_track_of_other_hits(SgDevice device)
{
    g_autoptr(TestEvents) input = new_judged_event(20, 20);
    test_assert_refused(VALIDATE_CHAIN, input, device, SG_FAILED, "*hit 20*");
}

/* The truth is of all hits, so every track would seem to be fake. */
static void test_tracks_of_selected_hits(void)
{
    test_assert_refused("extends = \"demo\";"
                        "modules = { all = { plugin = \"rechits\"; };"
                        "            hits = { plugin = \"select\"; from = \"all\"; }; };",
                        NULL, SG_DEVICE_CPU, SG_INVALID,
                        "*needs 'hit_truth' to match the selection 'hits' row for row*");
}

static void add_vertices(TestEvents *input, float first_z)
{
    SgCollisions collisions;
    test_events_add(input, "particles.collisions", &SgCollisions_schema, 4, 0, &collisions);
    FILL(collisions.z, 1, 2, 2.01f, 3);
    SgVertices vertices;
    test_events_add(input, "vertices", &SgVertices_schema, 4, 0, &vertices);
    FILL(vertices.z, first_z, 2.009f, 2.012f, 3.03f);
}

/* Two vertices are nearest to the same collision, and one is too far from any. */
static void test_vertices(SgDevice device)
{
    g_autoptr(TestEvents) input = new_judged_event(18, 20);
    add_vertices(input, 1.019f);
    test_events_next(input);
    add_vertices(input, 2.0f);
    test_events_next(input);
    g_autoptr(TestEvents) events = test_run(VALIDATE_CHAIN, input, device);
    const uint32_t expected[][6] = {{4, 2, 4, 2, 1, 1}, {4, 2, 4, 2, 1, 0}, {0}};
    for (uint32_t event = 0; event < G_N_ELEMENTS(expected); event++) {
        VIEW(SgValidation, n, events, "validation", event);
        const uint32_t counts[] = {*n.collisions,    *n.found_collisions, *n.vertices,
                                   *n.fake_vertices, *n.hard_collisions,  *n.found_first};
        g_assert_cmpmem(counts, sizeof counts, expected[event], sizeof counts);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/truth/hits", test_hit_truth);
    test_add_on_both_devices("/truth/other-digis", test_truth_of_other_digis);
    test_add_on_both_devices("/truth/tracks", test_tracks);
    test_add_on_both_devices("/truth/partial-truth", test_partial_truth);
    test_add_on_both_devices("/truth/other-hits", test_track_of_other_hits);
    g_test_add_func("/truth/selected-hits", test_tracks_of_selected_hits);
    test_add_on_both_devices("/truth/vertices", test_vertices);
    return g_test_run();
}
