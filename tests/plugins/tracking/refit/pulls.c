/* refit and residuals against the simulation, which has its own flight and its own material. */
#include "tests/plugins/tracking/refit/statistics.h"
#include "tests/support/tracker_layout.h"

#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/sensors.h>
#include <sagitta/schemas/tracks.h>

#define UNIFORM "field = { plugin = \"uniform_field\"; tesla = -2; };"
#define SOLENOID                                                                                   \
    "field = { plugin = \"central_field\"; };"                                                     \
    "field_map = { plugin = \"solenoid_field\"; coefficients = [ 2.0, 0.0, -0.8 ]; };"
#define MODEL "tracks = \"rough\"; material = [ 0.02 ]; mass = 0.1057; beam_pipe_material = 0;"
#define FITTING(settings)                                                                          \
    "modules = { tracks = { plugin = \"refit\";" MODEL settings "};"                               \
    "  residuals = { plugin = \"residuals\";" MODEL settings "}; };"                               \
    "keep = [ \"tracks\", \"residuals\" ];"
/* The simulation's loss, and no allowance for what it lacks. */
#define TRUE_MODEL "energy_loss = 0.0363; outlier_chi2 = 0;"

enum { MIN_HITS = 6 };

static TestEvents *simulate(const char *folder, const char *field, const char *gun)
{
    g_autofree char *chain = g_strdup_printf(
        "modules = { input = { plugin = \"tracker_tables\"; detector = \"%s/detectors.csv\";"
        "    events = 2; strip_area = 1e6; }; %s"
        "  particles = { plugin = \"particle_gun\"; count = 400; %s };"
        "  hits = { plugin = \"simulate_hits\"; material = [ 0.02 ]; }; };"
        "keep = [ \"particles\", \"hits\", \"hits.errors\", \"hits.seen\" ];",
        folder, field, gun);
    return run_once(chain, NULL);
}

typedef struct {
    double tip, zip, phi, cot, qpt;
} Truth;

/* The particles start within 0.1 mm of the beam line, which a straight line bridges. */
static Truth truth_of(const SgParticlesIn *particles, uint32_t row)
{
    const double px = particles->px[row], py = particles->py[row], pt = hypot(px, py);
    const double x = particles->vx[row], y = particles->vy[row],
                 cot = (double)particles->pz[row] / pt;
    return (Truth){(x * py - y * px) / pt,
                   (double)particles->vz[row] - cot * (x * px + y * py) / pt, atan2(py, px), cot,
                   particles->charge[row] / pt};
}

#define COPY_COLUMN(View, Type, column, ...)                                                       \
    if (to.column) {                                                                               \
        memcpy(to.column, from.column, from.rows.count * sizeof(Type));                            \
    }
#define COPY_PRODUCT(label, View, COLUMNS)                                                         \
    do {                                                                                           \
        View##In from;                                                                             \
        View to;                                                                                   \
        test_events_view(simulated, label, event, &View##_schema, &from);                          \
        test_events_add(input, label, &View##_schema, from.rows.count, 0, &to);                    \
        COLUMNS(COPY_COLUMN, )                                                                     \
    } while (0)

/* Gives each particle a track of its own hits, with a pT that is wrong by a third. */
static void add_rough_tracks(TestEvents *input, const TestEvents *simulated, uint32_t event,
                             GArray *truths)
{
    SgParticlesIn particles;
    SgParticleHitsIn seen;
    test_events_view(simulated, "particles", event, &SgParticles_schema, &particles);
    test_events_view(simulated, "hits.seen", event, &SgParticleHits_schema, &seen);
    uint32_t n_tracks = 0, n_items = 0;
    for (uint32_t p = 0; p < seen.rows.count; p++) {
        n_tracks += seen.n_layers[p] >= MIN_HITS;
        n_items += seen.n_layers[p] >= MIN_HITS ? seen.n_hits[p] : 0;
    }
    SgTracks tracks;
    test_events_add(input, "rough", &SgTracks_schema, n_tracks, n_items, &tracks);
    for (uint32_t p = 0, hit = 0, row = 0, item = 0; p < seen.rows.count; hit += seen.n_hits[p++]) {
        if (seen.n_layers[p] < MIN_HITS) {
            continue;
        }
        const Truth truth = truth_of(&particles, p);
        g_array_append_val(truths, truth);
        tracks.n_hits[row] = seen.n_hits[p];
        for (uint32_t k = 0; k < seen.n_hits[p]; k++) {
            tracks.hits[item++] = hit + k;
        }
        tracks.pt[row] = (float)((p % 2 ? 1.33 : 0.75) / fabs(truth.qpt));
        tracks.charge[row] = particles.charge[p];
        tracks.phi[row] = (float)truth.phi + 0.01f;
        tracks.eta[row++] = (float)asinh(truth.cot) - 0.01f;
    }
}

typedef struct {
    Moments tip, zip, phi, cot, qpt;
    Moments curvature; /* the pull of its size, in which a bias shows */
    Moments chi2, strips, points;
} Pulls;

static void add_pulls(Pulls *pulls, const SgTracksIn *t, const Truth *truth)
{
    for (uint32_t k = 0; k < t->rows.count; k++, truth++) {
        const double qpt = (double)t->charge[k] / (double)t->pt[k];
        add_pull(&pulls->tip, (double)t->tip[k] - truth->tip, t->var_tip[k]);
        add_pull(&pulls->zip, (double)t->zip[k] - truth->zip, t->var_zip[k]);
        add_pull(&pulls->phi, remainder((double)t->phi[k] - truth->phi, 2 * G_PI), t->var_phi[k]);
        add_pull(&pulls->cot, sinh((double)t->eta[k]) - truth->cot, t->var_cot[k]);
        add_pull(&pulls->qpt, qpt - truth->qpt, t->var_qpt[k]);
        add_pull(&pulls->curvature, (qpt - truth->qpt) * copysign(1, truth->qpt), t->var_qpt[k]);
        moments_add(&pulls->chi2, t->chi2[k]);
    }
}

static Pulls fit(const TestEvents *simulated, const char *chain, SgDevice device)
{
    g_autoptr(TestEvents) input = test_events_new();
    g_autoptr(GArray) truths = g_array_new(FALSE, FALSE, sizeof(Truth));
    test_events_add_conditions(input, simulated);
    for (uint32_t event = 0; event < test_events_count(simulated); event++) {
        test_events_next(input);
        COPY_PRODUCT("hits", SgHits, SG_HITS_COLUMNS);
        COPY_PRODUCT("hits.errors", SgHitErrors, SG_HIT_ERRORS_COLUMNS);
        add_rough_tracks(input, simulated, event, truths);
    }
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    Pulls pulls = {0};
    for (uint32_t event = 0; event < test_events_count(result); event++) {
        SgTracksIn tracks;
        SgResidualsIn residuals;
        test_events_view(result, "tracks", event, &SgTracks_schema, &tracks);
        test_events_view(result, "residuals", event, &SgResiduals_schema, &residuals);
        add_pulls(&pulls, &tracks, &g_array_index(truths, Truth, (guint)pulls.tip.n));
        g_assert_cmpmem(residuals.hit, residuals.rows.count * sizeof(uint32_t), tracks.hits,
                        tracks.items.count * sizeof(uint32_t));
        g_assert_cmpuint(residuals.track[residuals.rows.count - 1], ==, tracks.rows.count - 1);
        add_residual_pulls(&pulls.strips, &pulls.points, &residuals);
    }
    return pulls;
}

static void assert_sound(Pulls pulls)
{
    const Moments all[] = {pulls.tip, pulls.zip,       pulls.phi,   pulls.cot,
                           pulls.qpt, pulls.curvature, pulls.points};
    for (size_t k = 0; k < G_N_ELEMENTS(all); k++) {
        assert_unit_pulls(all[k]);
    }
    assert_near(moments_mean(pulls.chi2), 1, 0.1);
}

static void test_stiff(SgDevice device)
{
    g_autofree char *folder = write_layout(1);
    g_autoptr(TestEvents) simulated = simulate(folder, UNIFORM, "pt_min = 1; pt_max = 1000;");
    assert_sound(fit(simulated, FITTING(TRUE_MODEL), device));
    /* The search for outliers does not widen the errors of ordinary tracks. */
    assert_sound(fit(simulated, FITTING(""), device));
}

static void test_energy_loss(SgDevice device)
{
    g_autofree char *folder = write_layout(1);
    g_autoptr(TestEvents) simulated = simulate(folder, UNIFORM, "pt_min = 0.2; pt_max = 0.4;");
    assert_sound(fit(simulated, FITTING(TRUE_MODEL), device));
    g_assert_cmpfloat(moments_mean(fit(simulated, FITTING("energy_loss = 0;"), device).curvature),
                      >, 0.3);
}

static void test_field_map(SgDevice device)
{
    g_autofree char *folder = write_layout(1);
    g_autoptr(TestEvents) simulated =
        simulate(folder, SOLENOID, "pt_min = 0.5; pt_max = 10; eta_min = 1.5; eta_max = 2.8;");
    assert_sound(fit(simulated, FITTING(TRUE_MODEL), device));
    g_assert_cmpfloat(moments_mean(fit(simulated, FITTING("field_map = \"\";"), device).curvature),
                      <, -1);
}

/* Wedges in TrackML's columns, whose strips fan out by 0.26 rad. `stereo` turns each. */
static void add_wedges(GString *table, int layer, double z, double stereo, double pitch_v)
{
    const int n_wedges = 24;
    const double inner = 40, outer = 240, opening = tan(G_PI / n_wedges);
    for (int wedge = 0; wedge < n_wedges; wedge++) {
        const double phi = 2 * G_PI * wedge / n_wedges, r = (inner + outer) / 2;
        const double s = sin(phi + stereo), c = cos(phi + stereo);
        g_string_append_printf(
            table, "1,%d,%d,%f,%f,%f,%f,%f,0,%f,%f,0,0,0,-1,0.15,%f,%f,%f,0.08,%f\n", layer,
            wedge + 1 + (stereo != 0) * n_wedges, r * cos(phi), r * sin(phi), z + wedge % 2, -s, c,
            c, s, opening * inner, opening * outer, (outer - inner) / 2, pitch_v);
    }
}

static void test_fanning_strips(SgDevice device)
{
    g_autoptr(GString) table = g_string_new(TRACKML_HEADER);
    for (int layer = 0; layer < 8; layer++) {
        add_wedges(table, layer, 300 + 80 * layer, 0, layer < 2 ? 0.1 : 200);
        if (layer >= 2 && layer % 2) {
            add_wedges(table, layer, 305 + 80 * layer, 0.1, 200);
        }
    }
    g_autofree char *folder = new_folder();
    write_file(folder, "detectors.csv", table->str);
    g_autoptr(TestEvents) simulated =
        simulate(folder, UNIFORM, "pt_min = 0.5; pt_max = 10; eta_min = 2.1; eta_max = 2.5;");
    const Pulls pulls = fit(simulated, FITTING(TRUE_MODEL), device);
    assert_sound(pulls);
    assert_unit_pulls(pulls.strips);
    g_assert_cmpfloat(pulls.strips.n, >, pulls.points.n);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/refit/pulls/stiff", test_stiff);
    test_add_on_both_devices("/refit/pulls/energy-loss", test_energy_loss);
    test_add_on_both_devices("/refit/pulls/field-map", test_field_map);
    test_add_on_both_devices("/refit/pulls/fanning-strips", test_fanning_strips);
    return g_test_run();
}
