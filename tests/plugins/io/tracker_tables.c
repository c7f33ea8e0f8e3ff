/* The reader of TrackML's and ACTS's tables. */
#include "tests/support/trackers.h"

#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/truth.h>

#include <math.h>

#define KEEP_HITS "keep = [ \"hits\" ];\n"
#define HITS_HEADER "hit_id,x,y,z,volume_id,layer_id,module_id\n"
#define HITS HITS_HEADER "70000000000,110,-5,600,9,2,1\n4,30,2,-40,8,4,1\n"

/* The ids differ only in bits that a double does not have. */
#define ACTS_DETECTOR                                                                              \
    ACTS_HEADER                                                                                    \
    "864691403333042176,2,0,1,0,0,0,0,1,0,0,0,1,0,0,0,1,1,11.3,4001,3.14,0\n"                      \
    "864691403333042177,8,0,4,1,30,0,-36,0,0,1,1,0,0,0,1,0,6,-8,-36,8,36\n"                        \
    "864691403333042178,9,0,2,1,300,0,600,0,1,0,1,0,0,0,0,-1,7,20,30,78,-1\n"

static char *folder_with(const char *detector, const char *hits)
{
    char *folder = new_folder();
    write_file(folder, "detectors.csv", detector);
    write_file(folder, "event000000012-hits.csv", hits);
    return folder;
}

static SgHitsIn hits_of(const TestEvents *events, uint32_t event)
{
    SgHitsIn hits;
    test_events_view(events, "hits", event, &SgHits_schema, &hits);
    return hits;
}

static SgGeometryIn geometry_of(const TestEvents *events)
{
    SgGeometryIn geometry;
    test_events_view(events, "geometry", 0, &SgGeometry_schema, &geometry);
    return geometry;
}

static void test_trackml(void)
{
    g_autofree char *folder = folder_with(TRACKML_DETECTOR, HITS);
    g_autoptr(TestEvents) events = run_on(KEEP_HITS, folder, NULL);
    const SgGeometryIn geometry = geometry_of(events);
    g_assert_cmpmem(geometry.layer, geometry.rows.count * sizeof(uint32_t),
                    ((uint32_t[]){0, 0, 0, 1}), 16);
    g_assert_cmpmem(geometry.in_barrel, 4, ((uint8_t[]){1, 1, 1, 0}), 4);
    g_assert_cmpmem(geometry.ladder, 16, ((uint32_t[]){0, 0, 1, 0}), 16);
    assert_near(geometry.z[0], -3.6, 1e-6);
    assert_near(geometry.half_u[3], 2, 1e-6);
    assert_near(geometry.thickness[3], 0.05, 1e-6);

    const SgHitsIn hits = hits_of(events, 0);
    g_assert_cmpuint(hits.rows.count, ==, 2);
    g_assert_cmpint(hits.id[0], ==, 70000000000);
    g_assert_cmpuint(hits.module[0], ==, 3);
    g_assert_cmpuint(hits.module[1], ==, 0);
    assert_near(hits.x[0], 11, 1e-6);
    assert_near(hits.local_x[0], -0.5, 1e-6);
    assert_near(hits.local_y[0], 1, 1e-6);
    assert_near(hits.var_x[0], 0.008 * 0.008 / 12, 1e-10);
    assert_near(hits.var_y[0], 0.12 * 0.12 / 12, 1e-9);
}

static void test_parameters(void)
{
    g_autofree char *folder = folder_with(TRACKML_DETECTOR, HITS);
    g_autoptr(TestEvents) events = run_on(
        "modules = { input = { beam_z = 1; sigma_v = [ 0.0, 0.5 ]; }; };" KEEP_HITS, folder, NULL);
    const SgHitsIn hits = hits_of(events, 0);
    assert_near(hits.z[0], 59, 1e-6);
    assert_near(hits.var_y[0], 0.25, 1e-6);
    assert_near(hits.var_y[1], 0.006 * 0.006 / 12, 1e-10);
    assert_fails("modules = { input = { sigma_u = [ 1, 1, 1 ]; }; };" KEEP_HITS, folder,
                 "input.sigma_u: has 3 values, but *detectors.csv has 2 layers");
}

static void test_acts_reads_no_truth(void)
{
    g_autofree char *whole = folder_with(ACTS_DETECTOR, "particle_id,geometry_id,tx,ty,tz,tpx\n"
                                                        "5,864691403333042177,30,2,-40,1.5\n"
                                                        "5,864691403333042178,310,-5,600,1.4\n");
    g_autofree char *blanked = folder_with(ACTS_DETECTOR, "particle_id,geometry_id,tx,ty,tz,tpx\n"
                                                          ",864691403333042178,310,-5,600,\n"
                                                          ",864691403333042177,30,2,-40,\n");
    write_file(blanked, "event000000012-particles_initial.csv", "not a table");
    g_autoptr(TestEvents) first = run_on(KEEP_HITS, whole, NULL);
    g_autoptr(TestEvents) second = run_on(KEEP_HITS, blanked, NULL);
    g_assert_cmpuint(geometry_of(first).rows.count, ==, 2);
    const SgHitsIn a = hits_of(first, 0), b = hits_of(second, 0);
    for (uint32_t row = 0; row < 2; row++) {
        g_assert_cmpint(b.id[row], ==, row);
        g_assert_cmpuint(a.module[row], ==, row);
        g_assert_cmpuint(b.module[1 - row], ==, row);
        g_assert_true(a.x[row] == b.x[1 - row] && a.y[row] == b.y[1 - row] &&
                      a.z[row] == b.z[1 - row] && a.var_y[row] == b.var_y[1 - row]);
    }
    assert_near(sqrtf(a.var_y[0]), 0.0015, 1e-7);
    assert_near(sqrtf(a.var_y[1]), 0.035, 1e-7);
}

#define KEEP_TRUTH "keep = [ \"particles\", \"hits.truth\", \"hits.seen\" ];\n"
#define PARTICLES                                                                                  \
    "particle_id,particle_type,vx,vy,vz,px,py,pz,q\n"                                              \
    "963770663854669824,211,0,0,2,1,0,1,1\n963770663854669825,-2212,20,0,5,2,0,1,-1\n"

/* Of two hits, the first is background or unknown, and the second is of the second particle. */
static void assert_truth(const char *folder, bool is_first_unknown)
{
    g_autoptr(TestEvents) events = run_on(KEEP_TRUTH, folder, NULL);
    SgParticlesIn particles;
    SgTruthLinksIn truth;
    SgParticleHitsIn seen;
    test_events_view(events, "particles", 0, &SgParticles_schema, &particles);
    test_events_view(events, "hits.truth", 0, &SgTruthLinks_schema, &truth);
    test_events_view(events, "hits.seen", 0, &SgParticleHits_schema, &seen);
    g_assert_cmpuint(particles.id[1], ==, 963770663854669825);
    g_assert_true(particles.is_primary[0] && !particles.is_primary[1]);
    assert_near(particles.vz[1], 0.5, 1e-6);
    assert_near(particles.mass[1], 0.938, 1e-3);
    g_assert_true(truth.n_particles[0] == 0 && truth.n_particles[1] == 1);
    g_assert_cmpuint(truth.particles[0], ==, 1);
    g_assert_true(truth.is_unknown[0] == is_first_unknown && !truth.is_unknown[1]);
    g_assert_true(seen.n_layers[0] == 0 && seen.n_layers[1] == 1);
}

static void test_truth(void)
{
    g_autofree char *trackml = folder_with(TRACKML_DETECTOR, HITS);
    write_file(trackml, "event000000012-particles.csv", PARTICLES);
    write_file(trackml, "event000000012-truth.csv",
               "hit_id,particle_id\n4,963770663854669825\n70000000000,0\n");
    assert_truth(trackml, false);
    const char *const no_word[] = {"", "70000000000,\n", "70000000000,12\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(no_word); i++) {
        g_autofree char *table =
            g_strconcat("hit_id,particle_id\n4,963770663854669825\n", no_word[i], NULL);
        write_file(trackml, "event000000012-truth.csv", table);
        assert_truth(trackml, true);
    }
    g_autofree char *acts =
        folder_with(ACTS_DETECTOR, "particle_id,geometry_id,tx,ty,tz\n"
                                   "0,864691403333042177,30,2,-40\n"
                                   "963770663854669825,864691403333042178,310,-5,600\n");
    write_file(acts, "event000000012-particles_initial.csv", PARTICLES);
    assert_truth(acts, false);
}

static void test_skipping_unknown_modules(void)
{
    g_autofree char *folder =
        folder_with(ACTS_DETECTOR, "geometry_id,tx,ty,tz\n5,1,2,3\n864691403333042177,30,2,-40\n");
    g_autoptr(TestEvents) events =
        run_on("modules = { input = { skip_unknown_modules = true; }; };" KEEP_HITS, folder, NULL);
    g_assert_cmpuint(test_events_rows(events, "hits", 0), ==, 1);
    g_assert_cmpint(hits_of(events, 0).id[0], ==, 1);
}

static void test_events_of_a_folder(void)
{
    g_autofree char *folder = folder_with(TRACKML_DETECTOR, HITS);
    write_file(folder, "event9-hits.csv", HITS_HEADER "1,30,2,-40,8,4,1\n");
    write_file(folder, "event100-hits.csv", HITS_HEADER);
    write_file(folder, "event100-hits.csv.gz", "the same event, not unpacked");
    write_file(folder, "event9-truth.csv", "not a table");
    write_file(folder, "event9-particles.csv", "not a table");
    g_autoptr(TestEvents) events = run_on(KEEP_HITS, folder, NULL);
    g_assert_cmpuint(test_events_count(events), ==, 3);
    for (uint32_t event = 0; event < 3; event++) {
        g_assert_cmpuint(test_events_rows(events, "hits", event), ==, (event + 1) % 3);
    }
    g_autofree char *file = g_build_filename(folder, "event000000012-hits.csv", NULL);
    g_autoptr(TestEvents) one = run_on(KEEP_HITS, file, NULL);
    g_assert_cmpuint(test_events_count(one), ==, 1);
    test_assert_same_product(one, 0, events, 1, "hits");
}

static void test_events_of_a_table(void)
{
    g_autofree char *folder = folder_with(
        TRACKML_DETECTOR,
        "event_id," HITS_HEADER "5,1,30,2,-40,8,4,1\n3,1,30,2,-40,8,4,1\n3,2,110,-5,600,9,2,1\n");
    write_file(folder, "event13-hits.csv", HITS_HEADER);
    g_autoptr(TestEvents) events = run_on(KEEP_HITS, folder, NULL);
    g_assert_cmpuint(test_events_count(events), ==, 3);
    for (uint32_t event = 0; event < 3; event++) {
        g_assert_cmpuint(test_events_rows(events, "hits", event), ==, (event + 1) % 3);
    }
    write_file(folder, "event000000012-particles.csv", PARTICLES);
    assert_fails("keep = [ \"particles\" ];", folder, "has several events");
}

static void test_unknown_files(void)
{
    for (const char *const *name = SG_NAMES("event1-readings.csv", "event000000001_hits.csv",
                                            "hits.tsv", "part7.csv", "hits.csv");
         *name; name++) {
        g_autofree char *folder = new_folder();
        write_file(folder, "detectors.csv", TRACKML_DETECTOR);
        write_file(folder, *name, "sensor,a,b\n1,2,3\n");
        g_autofree char *file = g_build_filename(folder, *name, NULL);
        const char *chain =
            "modules = { input = { plugin = \"tracker_tables\"; }; }; keep = [ \"geometry\" ];";
        g_autofree char *message = g_strconcat(*name, " seems to hold events", NULL);
        assert_fails(chain, folder, message);
        assert_fails(chain, file, *name);
    }
    g_autofree char *mixed = folder_with(TRACKML_DETECTOR, HITS);
    write_file(mixed, "event000000012-cells.csv", "");
    write_file(mixed, "event000000013-cells.csv", "");
    test_events_free(run_on(KEEP_HITS, mixed, NULL));
    write_file(mixed, "event000000013-hits.tsv", HITS);
    assert_fails(KEEP_HITS, mixed, "hits.tsv seems to hold events");
}

/* Its module_t is the whole thickness, where TrackML's is half. */
static void test_detector_as_acts_writes_it(void)
{
    g_autoptr(GString) table = g_string_new(ACTS_DETECTOR);
    g_string_replace(table, "\n", ",0.3\n", 0);
    g_string_replace(table, ",0.3\n", ",module_t\n", 1);
    g_autofree char *folder = new_folder();
    write_file(folder, "event000000000-detectors.csv", table->str);
    write_file(folder, "event000000001-detectors.csv", table->str);
    write_file(folder, "event000000000-hits.csv", "geometry_id,tx,ty,tz\n");
    g_autoptr(TestEvents) events = run_on(KEEP_HITS, folder, NULL);
    assert_near(geometry_of(events).thickness[0], 0.03, 1e-7);
    write_file(folder, "event000000001-detectors.csv", ACTS_DETECTOR);
    assert_fails(KEEP_HITS, folder, "event000000001-detectors.csv differs from");
}

static void test_bare_detector(void)
{
    g_autofree char *folder = new_folder();
    write_file(folder, "detectors.csv", TRACKML_DETECTOR);
    g_autoptr(TestEvents) events = run_on("keep = [ \"geometry\" ];\n", folder, NULL);
    g_assert_cmpuint(geometry_of(events).rows.count, ==, 4);
    assert_fails(KEEP_HITS, folder, "'hits', and the input does not have it");

    write_file(folder, "hits.csv", HITS);
    g_autoptr(TestEvents) with_hits = run_on(KEEP_HITS, folder, NULL);
    g_assert_cmpuint(test_events_rows(with_hits, "hits", 0), ==, 2);

    g_autofree char *no_detector = new_folder();
    write_file(no_detector, "event1-hits.csv", HITS);
    assert_fails(KEEP_HITS, no_detector, "found no detectors.csv");
}

static void test_odd_tables(void)
{
    static const struct {
        const char *detector, *hits, *message;
    } cases[] = {
        {TRACKML_DETECTOR, HITS "5,30,2,-40,8,4,7\n",
         "-hits.csv, line 4, column module_id: *has no module 7 in volume 8, layer 4"},
        {TRACKML_DETECTOR, HITS "5,30,nan,-40,8,4,1\n", "-hits.csv, line 4, column y: 'nan'"},
        {TRACKML_DETECTOR, HITS "5,3,0.2,-4,8,4,1\n", "line 4, column x: *seems to be given in cm"},
        {TRACKML_DETECTOR, HITS "5,30,2,-90,8,4,1\n", "line 4, column z: the hit is 18 mm from"},
        {TRACKML_DETECTOR, HITS "4,30,3,-40,8,4,1\n", "line 4, column hit_id: *the id 4 too"},
        {TRACKML_DETECTOR, "hit_id,x,y,volume_id,layer_id,module_id\n", "has no column z"},
        {TRACKML_HEADER "9,2,1,10,0,60,0,1,0,1,0,0,0,0,-1,0.025,1,2,4,0.008,0.12\n", HITS,
         "line 2, column z: *the detector seems to be given in cm"},
        {TRACKML_DETECTOR "8,4,3,0,30,36,-1,0,0,0,0,1,0,1,0,0.15,8,8,36,0.05,0.06\n", HITS,
         "detectors.csv, line 6: line 5 has the same volume, layer and module"},
        {TRACKML_DETECTOR "8,4,4,0,30,36,-1,1,0,0,0,1,0,0,0,0.15,8,8,36,0.05,0.06\n", HITS,
         "detectors.csv, line 6: *not unit vectors at a right angle"},
        {TRACKML_DETECTOR "8,4,4,0,30,36,-1,0,0,0,0,1,0,1,0,0.15,8,8,-36,0.05,0.06\n", HITS,
         "detectors.csv, line 6, column module_hv: *must be positive"},
        {TRACKML_HEADER, HITS, "detectors.csv: the table has no sensors"},
        {ACTS_DETECTOR, "geometry_id,tx,ty,tz\n864691403333042176,30,2,-40\n",
         "line 2, column geometry_id: *has no sensor 864691403333042176"},
        {ACTS_DETECTOR "7,9,0,2,2,300,0,600,0,1,0,1,0,0,0,0,-1,11,20,30,0.1,0.2\n", HITS,
         "line 5: this shape needs the column bound_param5"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *folder = folder_with(cases[i].detector, cases[i].hits);
        assert_fails(KEEP_HITS, folder, cases[i].message);
    }
}

typedef struct {
    const char *name;
    uint32_t n_hits, n_modules, n_layers;
} Sample;

static void test_sample(const void *data)
{
    const Sample *sample = data;
    g_autofree char *path = test_sample_path(sample->name);
    if (!path) {
        return;
    }
    g_autoptr(TestEvents) events = run_on(KEEP_HITS, path, NULL);
    const SgGeometryIn geometry = geometry_of(events);
    g_assert_cmpuint(test_events_rows(events, "hits", 0), ==, sample->n_hits);
    g_assert_cmpuint(geometry.rows.count, ==, sample->n_modules);
    g_assert_cmpuint(geometry.layer[sample->n_modules - 1] + 1, ==, sample->n_layers);
    for (uint32_t m = 0; m < geometry.rows.count; m++) {
        g_assert_cmpint(geometry.in_barrel[m], ==, fabsf(geometry.v_z[m]) > 0.5f);
    }
}

int main(int argc, char **argv)
{
    static const Sample samples[] = {{"trackml-full", 125576, 18728, 48},
                                     {"trackml-small", 5527, 18728, 48},
                                     {"trackml-barrel", 27543, 18728, 48},
                                     {"acts-odd", 13619, 18824, 48}};
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tables/trackml", test_trackml);
    g_test_add_func("/tables/parameters", test_parameters);
    g_test_add_func("/tables/acts-reads-no-truth", test_acts_reads_no_truth);
    g_test_add_func("/tables/truth", test_truth);
    g_test_add_func("/tables/skipping-unknown-modules", test_skipping_unknown_modules);
    g_test_add_func("/tables/events-of-a-folder", test_events_of_a_folder);
    g_test_add_func("/tables/events-of-a-table", test_events_of_a_table);
    g_test_add_func("/tables/unknown-files", test_unknown_files);
    g_test_add_func("/tables/detector-as-acts-writes-it", test_detector_as_acts_writes_it);
    g_test_add_func("/tables/bare-detector", test_bare_detector);
    g_test_add_func("/tables/odd-tables", test_odd_tables);
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        g_autofree char *path = g_strconcat("/tables/sample/", samples[i].name, NULL);
        g_test_add_data_func(path, &samples[i], test_sample);
    }
    return g_test_run();
}
