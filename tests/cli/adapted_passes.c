/* The passes that `sagitta adapt` writes find each particle once, wherever it begins. */
#include "tests/support/tracker_layout.h"

#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/sensors.h>
#include <sagitta/schemas/tracks.h>
#include <sagitta/schemas/truth.h>
#include <sagitta/schemas/vertices.h>

#include <string.h>

static double figure(const TestCommand *run, const char *name)
{
    const char *at = strstr(run->out, name);
    return at ? g_ascii_strtod(at + strlen(name), NULL) : 0; /* counts of 0 are not printed */
}

/* Pions of 1.5 to 5 GeV pass the beam at 0 to 35 mm. At 0.4 mm, as from a b hadron, the first
 * passes see only the inner part of a track. */
static void test_displaced_particles(void)
{
    enum { COUNT = 60 };
    static const double distances[] = {0, 0.2, 0.4, 0.8, 3, 10, 20, 35};
    g_autofree char *folder = write_layout(1);
    g_autoptr(GString) table = g_string_new("px,py,pz,q,vx,vy,vz\n");
    for (int k = 0; k < COUNT; k++) {
        const double pt = 1.5 + 0.5 * (k % 7), phi = 2.4 * k;
        const double distance = distances[k % G_N_ELEMENTS(distances)];
        g_string_append_printf(table, "%f,%f,%f,%d,%f,%f,%d\n", pt * cos(phi), pt * sin(phi),
                               pt * 0.1 * (k % 11 - 5), k % 3 ? 1 : -1, distance * sin(phi),
                               -distance * cos(phi), k - COUNT / 2);
    }
    g_autofree char *work = new_folder();
    write_file(work, "particles.csv", table->str);
    g_auto(TestCommand) adapt =
        test_sagitta("adapt --input '%s' --field 2 --output '%s/mine.cfg'", folder, work);
    g_assert_cmpint(adapt.exit_status, ==, 0);
    g_auto(TestCommand) run =
        test_sagitta("run '%s/mine.cfg' --device cpu --input '%s/particles.csv'", work, work);
    g_assert_cmpint(run.exit_status, ==, 0);
    g_test_message("%s", run.out);
    g_assert_cmpfloat(figure(&run, "\n  tracks "), ==, COUNT);
    g_assert_cmpfloat(figure(&run, " fake_rate "), ==, 0);
    g_assert_cmpfloat(figure(&run, " duplicate_rate "), ==, 0);
}

static TestEvents *simulate(const char *folder, const char *input, const char *gun)
{
    g_autofree char *chain =
        g_strdup_printf("modules = { input = { %s };\n"
                        "field = { plugin = \"uniform_field\"; tesla = 2; };\n"
                        "particles = { plugin = \"particle_gun\"; pt_min = 1; pt_max = 5; %s };\n"
                        "hits = { plugin = \"simulate_hits\"; }; };\n"
                        "keep = [ \"particles\", \"hits\" ];\n",
                        input, gun);
    return run_on(chain, folder, NULL);
}

/* Rows of geometry_id,tx,ty,tz after `prefix`. They are moved by `shift` mm across the beam. */
static void add_hits(GString *table, const char *prefix, const TestEvents *events, uint32_t event,
                     double shift)
{
    SgSensorsIn sensors;
    SgBeamSpotIn beam;
    SgHitsIn hits;
    test_events_view(events, "sensors", 0, &SgSensors_schema, &sensors);
    test_events_view(events, "beam_spot", 0, &SgBeamSpot_schema, &beam);
    test_events_view(events, "hits", event, &SgHits_schema, &hits);
    for (uint32_t k = 0; k < hits.rows.count; k++) {
        const double x = 10 * (double)(hits.x[k] + beam.x[0]),
                     y = 10 * (double)(hits.y[k] + beam.y[0]);
        const double turn = shift / hypot(x, y);
        g_string_append_printf(table, "%s,%u,%.4f,%.4f,%.4f\n", prefix,
                               sensors.module_id[hits.module[k]], x - turn * y, y + turn * x,
                               10 * (double)(hits.z[k] + beam.z[0]));
    }
}

/* Returns the chain's path. */
static char *adapt(const char *folder)
{
    g_autofree char *work = new_folder();
    g_auto(TestCommand) command =
        test_sagitta("adapt --input '%s' --field 2 --output '%s/mine.cfg'", folder, work);
    g_assert_cmpint(command.exit_status, ==, 0);
    return g_build_filename(work, "mine.cfg", NULL);
}

static TestEvents *adapt_and_run(const char *folder)
{
    g_autofree char *path = adapt(folder), *chain = NULL;
    g_assert_true(g_file_get_contents(path, &chain, NULL, NULL));
    return run_on(chain, folder, NULL);
}

#define FIVE_PARTS                                                                                 \
    "particle_id_pv,particle_id_sv,particle_id_part,particle_id_gen,particle_id_subpart"

static void test_truth_of_acts(void)
{
    g_autofree char *folder = write_layout(1);
    g_autoptr(TestEvents) events =
        simulate(folder, "events = 5;", "count = 1; eta_min = -1; eta_max = 1;");
    g_autoptr(GString) hits = g_string_new(FIVE_PARTS ",geometry_id,tx,ty,tz\n");
    g_autoptr(GString) particles =
        g_string_new(FIVE_PARTS ",particle_type,m,px,py,pz,q,vx,vy,vz\n");
    for (uint32_t k = 0; k < 5; k++) {
        SgParticlesIn p;
        test_events_view(events, "particles", k, &SgParticles_schema, &p);
        g_autofree char *id = g_strdup_printf("%u,0,1,0,0", k + 1);
        add_hits(hits, id, events, k, 0);
        g_string_append_printf(particles, "%s,%d,%f,%f,%f,%f,%d,0,0,%f\n", id, p.pdg[0],
                               (double)p.mass[0], (double)p.px[0], (double)p.py[0], (double)p.pz[0],
                               p.charge[0], 10 * (double)p.vz[0]);
    }
    write_file(folder, "event0-hits.csv", hits->str);
    write_file(folder, "event0-particles_simulated.csv", particles->str);
    g_autofree char *chain = adapt(folder);
    g_auto(TestCommand) run =
        test_sagitta("run '%s' --device cpu --input '%s' --keep validation", chain, folder);
    g_assert_cmpfloat(figure(&run, "\n  found_high_pt "), ==, 5);
    g_assert_cmpfloat(figure(&run, "\n  tracks "), ==, 5);
}

/* As the unmerged steps of a simulation leave them. */
static void test_two_hits_per_crossing(void)
{
    g_autofree char *folder = write_layout(1);
    g_autoptr(TestEvents) events =
        simulate(folder, "events = 1;", "count = 1; eta_min = 0.2; eta_max = 0.4;");
    g_autoptr(GString) table = g_string_new("event,geometry_id,tx,ty,tz\n");
    add_hits(table, "0", events, 0, 0);
    add_hits(table, "0", events, 0, 0.02);
    write_file(folder, "event0-hits.csv", table->str);
    g_autoptr(TestEvents) found = adapt_and_run(folder);
    SgTracksIn tracks;
    test_events_view(found, "tracks", 0, &SgTracks_schema, &tracks);
    g_assert_cmpuint(tracks.rows.count, ==, 1);
    g_assert_cmpuint(tracks.n_hits[0], >=, 6);
}

/* The tables do not say where the beam is. */
static void test_vertices_of_moved_beam(const void *beam_settings)
{
    enum { EVENTS = 12 };
    g_autofree char *folder = write_layout(1);
    g_autofree char *input =
        g_strdup_printf("events = %d; %s", EVENTS, (const char *)beam_settings);
    g_autoptr(TestEvents) events = simulate(folder, input, "count = 40;");
    g_autoptr(GString) table = g_string_new("event,geometry_id,tx,ty,tz\n");
    for (uint32_t event = 0; event < EVENTS; event++) {
        g_autofree char *number = g_strdup_printf("%u", event);
        add_hits(table, number, events, event, 0);
    }
    write_file(folder, "event0-hits.csv", table->str);
    g_autoptr(TestEvents) found = adapt_and_run(folder);
    SgBeamSpotIn beam;
    test_events_view(found, "beam_spot", 0, &SgBeamSpot_schema, &beam);
    for (uint32_t event = 0; event < EVENTS; event++) {
        SgParticlesIn particles;
        SgVerticesIn vertices;
        test_events_view(events, "particles", event, &SgParticles_schema, &particles);
        test_events_view(found, "vertices", event, &SgVertices_schema, &vertices);
        g_assert_cmpuint(vertices.rows.count, ==, 1);
        assert_near(beam.z[0] + vertices.z[0], particles.vz[0], 0.02);
    }
}

/* Three barrels, and three disks whose sensors are sectors of an annulus. */
static void test_round_sensors(void)
{
    g_autoptr(GString) table = g_string_new(ACTS_HEADER);
    Layout layout = {table, 1, 0};
    for (int k = 0; k < 3; k++) {
        add_barrel(&layout, 1, k, 35 + 30 * k, 400);
    }
    g_string_replace(table, "\n", ",0,0,0\n", 0);
    g_string_replace(table, "3,0,0,0\n", "3,bound_param4,bound_param5,bound_param6\n", 1);
    for (int k = 0; k < 3 * 16; k++) {
        const int disk = k / 16;
        g_autofree char *rest = g_strdup_printf("1,0,0,0,1,0,0,0,1,11,60,300,-0.21,0.21,%f,0,0",
                                                (k % 16 - 7.5) * G_PI / 8);
        add_module(&layout, 2, disk, 0, 0, 600 + 200 * disk + k % 2, rest);
    }
    g_autofree char *folder = new_folder();
    write_file(folder, "detectors.csv", table->str);
    g_autoptr(TestEvents) events = simulate(folder, "events = 1; beam_sigma_z = 0.1;",
                                            "count = 12; eta_min = 2; eta_max = 2.1;");
    g_autoptr(GString) rows = g_string_new("event,geometry_id,tx,ty,tz\n");
    add_hits(rows, "0", events, 0, 0);
    write_file(folder, "event0-hits.csv", rows->str);
    g_autoptr(TestEvents) found = adapt_and_run(folder);
    SgTracksIn tracks;
    test_events_view(found, "tracks", 0, &SgTracks_schema, &tracks);
    g_assert_cmpuint(tracks.rows.count, ==, 12);
    for (uint32_t row = 0; row < tracks.rows.count; row++) {
        g_assert_cmpuint(tracks.n_hits[row], >=, 6);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/adapted-passes/displaced", test_displaced_particles);
    g_test_add_func("/adapted-passes/truth-of-acts", test_truth_of_acts);
    g_test_add_func("/adapted-passes/two-hits-per-crossing", test_two_hits_per_crossing);
    g_test_add_data_func("/adapted-passes/beam-off-centre", "beam_x = 0.1;",
                         test_vertices_of_moved_beam);
    g_test_add_data_func("/adapted-passes/tilted-beam", "beam_slope_x = 0.0125;",
                         test_vertices_of_moved_beam);
    g_test_add_func("/adapted-passes/round-sensors", test_round_sensors);
    return g_test_run();
}
