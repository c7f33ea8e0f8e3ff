/* telescope, against the simulation of a test beam. Lengths in the tables are in mm. */
#include "tests/plugins/tracking/refit/statistics.h"
#include "tests/support/trackers.h"

#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/track_states.h>
#include <sagitta/schemas/tracks.h>

#define NO_FIELD "field = { plugin = \"uniform_field\"; tesla = 0; };"
#define BEAM "plugin = \"particle_beam\"; count = 20;"

/* Planes of 20 by 20 cm, with pixels of 20 um unless they have strips. */
typedef struct {
    int n_planes;
    double first, spacing;
    bool is_along_x;
    double tilt;     /* of the fourth plane, in rad */
    bool has_strips; /* each plane's are turned by 60 degrees from the last */
    const char *field, *particles, *hits, *tracks; /* a module, and settings */
} Setup;

static char *write_planes(const Setup *setup)
{
    g_autoptr(GString) table = g_string_new(TRACKML_HEADER);
    for (int k = 0; k < setup->n_planes; k++) {
        const double tilt = k == 3 ? setup->tilt : 0, turn = setup->has_strips ? k * G_PI / 3 : 0;
        const double s = sin(turn), c = cos(turn);
        /* The centre, and the rotation by rows. The layers are numbered against the flight. */
        const double centre[] = {0, 0, setup->first + k * setup->spacing};
        const double rows[3][3] = {
            {c * cos(tilt), -s, sin(tilt)}, {s, c, 0}, {-sin(tilt), 0, cos(tilt)}};
        g_string_append_printf(table, "1,%d,1", setup->n_planes - k);
        for (int i = 0; i < 12; i++) {
            const int axis = ((i < 3 ? i : i / 3 - 1) + 2 * setup->is_along_x) % 3;
            g_string_append_printf(table, ",%.9f", i < 3 ? centre[axis] : rows[axis][i % 3]);
        }
        g_string_append_printf(table, ",0.05,100,100,100,0.02,%g\n",
                               setup->has_strips ? 200 : 0.02);
    }
    char *folder = new_folder();
    write_file(folder, "detectors.csv", table->str);
    return folder;
}

static char *chain_for(const Setup *setup)
{
    g_autofree char *folder = write_planes(setup);
    return g_strdup_printf(
        "modules = { input = { plugin = \"tracker_tables\"; detector = \"%s/detectors.csv\";"
        "    events = 10; beam_sigma_z = 0.01; }; %s particles = { %s };"
        "  hits = { plugin = \"simulate_hits\"; material = [ 0.002 ]; %s };"
        "  tracks = { plugin = \"telescope\"; material = [ 0.002 ]; %s }; };"
        "keep = [ \"particles\", \"hits\", \"hits.truth\", \"hits.seen\", \"tracks\","
        "  \"tracks.states\", \"tracks.residuals\" ];",
        folder, setup->field, setup->particles, setup->hits ? setup->hits : "", setup->tracks);
}

typedef struct {
    double n_particles, n_tracks, n_whole; /* those with all hits of a particle, and no other */
    Moments position, direction, qop, pt, strips, points;
} Score;

static void add_straight_pulls(Score *score, const SgTrackStatesIn *state, uint32_t row,
                               const SgParticlesIn *particles, uint32_t p)
{
    const double slope = (double)particles->py[p] / (double)particles->pz[p];
    const double y = (double)particles->vy[p] + slope * (double)(state->z[row] - particles->vz[p]);
    add_pull(&score->position, (double)state->y[row] - y, state->var_y[row]);
    add_pull(&score->direction, (double)state->dy[row] - slope * (double)state->dz[row],
             state->var_dy[row]);
}

static void score_event(Score *score, const TestEvents *events, uint32_t event)
{
    VIEW(SgParticles, particles, events, "particles", event);
    VIEW(SgParticleHits, seen, events, "hits.seen", event);
    VIEW(SgTruthLinks, truth, events, "hits.truth", event);
    VIEW(SgTracks, tracks, events, "tracks", event);
    VIEW(SgTrackStates, states, events, "tracks.states", event);
    VIEW(SgResiduals, residuals, events, "tracks.residuals", event);
    score->n_particles += particles.rows.count;
    score->n_tracks += tracks.rows.count;
    add_residual_pulls(&score->strips, &score->points, &residuals);
    for (uint32_t row = 0; row < tracks.rows.count; row++) {
        /* A particle's hits are in a row, in the order of flight, and the noise comes last. */
        const uint32_t *hits = tracks.hits + tracks.first_item[row], n_hits = tracks.n_hits[row];
        bool is_whole = hits[0] + n_hits <= truth.items.count;
        const uint32_t p = is_whole ? truth.particles[hits[0]] : 0;
        for (uint32_t k = 0; is_whole && k < n_hits; k++) {
            is_whole = hits[k] == hits[0] + k && truth.particles[hits[k]] == p;
        }
        if (is_whole && n_hits == seen.n_hits[p]) {
            const double pt = hypot((double)particles.px[p], (double)particles.py[p]),
                         q = particles.charge[p];
            score->n_whole++;
            add_straight_pulls(score, &states, row, &particles, p);
            add_pull(&score->qop, (double)states.qop[row] - q / hypot(pt, particles.pz[p]),
                     states.var_qop[row]);
            add_pull(&score->pt, tracks.charge[row] / (double)tracks.pt[row] - q / pt,
                     tracks.var_qpt[row]);
        }
    }
}

static Score run(Setup setup, double least_share, SgDevice device)
{
    g_autofree char *chain = chain_for(&setup);
    g_autoptr(TestEvents) events = test_run(chain, NULL, device);
    Score score = {0};
    for (uint32_t event = 0; event < test_events_count(events); event++) {
        score_event(&score, events, event);
    }
    g_assert_cmpfloat(score.n_whole, >=, least_share * score.n_particles);
    g_assert_cmpfloat(score.n_tracks, <=, 1.01 * score.n_particles);
    assert_unit_pulls(setup.has_strips ? score.strips : score.points);
    return score;
}

static void test_no_field(SgDevice device)
{
    const Setup setups[] = {
        {6, 50, 50, .field = NO_FIELD, BEAM, .tracks = "momentum = 5;"},
        {6, 50, 50, .field = NO_FIELD, BEAM "divergence = 0;", .tracks = "momentum = 5;"},
        {6, -100, 60, .tilt = 0.5, .field = NO_FIELD,
         BEAM "divergence = 0.05; start = [ 0.0, 0.0, -11.0 ];", .tracks = "momentum = 5;"},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(setups); k++) {
        const Score score = run(setups[k], 0.98, device);
        assert_unit_pulls(score.position);
        assert_unit_pulls(score.direction);
    }
}

static void test_holes_and_noise(SgDevice device)
{
    run((Setup){8, 50, 30, .field = NO_FIELD, BEAM "width = 1;", "efficiency = 0.95; noise = 100;",
                "momentum = 5; slope_max = 0.1;"},
        0.97, device);
}

/* Two particles that cross one plane within 30 um of each other may swap their hits there. */
static void test_strips(SgDevice device)
{
    run((Setup){9, 50, 30, .has_strips = true, .field = NO_FIELD,
                "plugin = \"particle_beam\"; count = 4; width = 1;",
                .tracks = "momentum = 5; hits_min = 7; slope_max = 0.02;"},
        0.85, device);
}

static void test_along_x_in_a_field(SgDevice device)
{
    const Score score =
        run((Setup){6, 50, 50, .is_along_x = true,
                    .field = "field = { plugin = \"uniform_field\"; tesla = 2; };",
                    BEAM "direction = [ 1.0, 0.0, 0.0 ]; momentum = 1; divergence = 0.02;",
                    .tracks = ""},
            0.98, device);
    assert_unit_pulls(score.qop);
    assert_unit_pulls(score.pt);
}

/* The field along y lies between the fourth plane and the fifth. */
static void test_dipole(SgDevice device)
{
    g_autofree char *folder = new_folder();
    g_autoptr(GString) map = g_string_new("x,y,z,bx,by,bz\n");
    for (int z = 0; z <= 900; z += 10) {
        for (int k = 0; k < 4; k++) {
            g_string_append_printf(map, "%d,%d,%d,0,%d,0\n", k % 2 * 200 - 100, k / 2 * 200 - 100,
                                   z, z > 400 && z < 500);
        }
    }
    write_file(folder, "map.csv", map->str);
    g_autofree char *field =
        g_strdup_printf("field_map = { plugin = \"field_table\"; path = \"%s/map.csv\"; };"
                        "field = { plugin = \"central_field\"; };",
                        folder);
    const Score score = run((Setup){8, 100, 100, .field = field, BEAM "momentum = 2; width = 1;",
                                    .tracks = "slope_max = 0.01;"},
                            0.98, device);
    assert_unit_pulls(score.qop);
    assert_unit_pulls(score.direction);
}

/* The field is too weak for a momentum, so the beam's is given. */
static void test_far_forward(SgDevice device)
{
    const Score score =
        run((Setup){6, -1000, -25, .field = "field = { plugin = \"uniform_field\"; tesla = 1; };",
                    "plugin = \"particle_gun\"; count = 20; eta_min = -5.1; eta_max = -4.9;"
                    "pt_min = 0.27; pt_max = 0.27;",
                    .tracks = "momentum = 20; momentum_min = 10;"},
            0.98, device);
    g_assert_cmpfloat(score.n_tracks, >=, 196);
}

static void assert_refused(Setup setup, SgDevice device, SgStatus status, const char *pattern)
{
    g_autofree char *chain = chain_for(&setup);
    test_assert_refused(chain, NULL, device, status, pattern);
}

static void test_refusals(SgDevice device)
{
    assert_refused((Setup){6, 50, 50, .field = NO_FIELD, BEAM, .tracks = ""}, device, SG_INVALID,
                   "*momentum is needed*");
    assert_refused((Setup){3, 50, 50, .field = NO_FIELD, BEAM, .tracks = "momentum = 5;"}, device,
                   SG_INVALID, "*only 3 planes*");
    assert_refused(
        (Setup){6, 50, 50, .tilt = G_PI / 2, .field = NO_FIELD, BEAM, .tracks = "momentum = 5;"},
        device, SG_INVALID, "*layer 2 is not a plane that faces*");
    assert_refused(
        (Setup){6, 50, 50, .field = NO_FIELD, BEAM, .tracks = "momentum = 5; max_tries = 10;"},
        device, SG_FAILED, "*too dense for 10 tries*");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/telescope/no-field", test_no_field);
    test_add_on_both_devices("/telescope/holes-and-noise", test_holes_and_noise);
    test_add_on_both_devices("/telescope/strips", test_strips);
    test_add_on_both_devices("/telescope/along-x-in-a-field", test_along_x_in_a_field);
    test_add_on_both_devices("/telescope/dipole", test_dipole);
    test_add_on_both_devices("/telescope/far-forward", test_far_forward);
    test_add_on_both_devices("/telescope/refusals", test_refusals);
    return g_test_run();
}
