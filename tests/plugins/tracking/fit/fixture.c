#include "tests/plugins/tracking/fit/fixture.h"

#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/hits.h>

#include <math.h>

#define COUNTS_COLUMNS(X, View) X(View, uint32_t, rejected, .description = "Failed fits")
SG_SCHEMA(Counts, COUNTS_COLUMNS, .name = "fit_counts", .kind = SG_TALLY);

const char *const fit_methods[N_METHODS] = {"broken_line", "riemann"};

const SimPhysics default_physics = {
    .tesla = 3.8, .material_per_cm = 0.00375, .scattering_scale = 0.7, .previous_segment_share = 1};

const SimSetup pixel_barrel = {
    .n_hits = 4, .pt = 2, .sigma_u = 0.0012, .sigma_v = 0.0025, .length = 16};

GArray *no_tracks(void)
{
    return g_array_new(FALSE, TRUE, sizeof(SimTrack));
}

GArray *simulate(guint count, const SimPhysics *physics, const SimSetup *setup)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(setup->n_hits + (guint32)(100 * setup->pt));
    GArray *tracks = g_array_sized_new(FALSE, FALSE, sizeof(SimTrack), count);
    for (guint k = 0; k < count; k++) {
        const SimTrack track = sim_track(random, physics, setup);
        g_array_append_val(tracks, track);
    }
    return tracks;
}

SimTrack *track_at(const GArray *tracks, guint index)
{
    return &g_array_index(tracks, SimTrack, index);
}

static uint32_t count_hits(const GArray *tracks, guint first, guint count)
{
    uint32_t n_hits = 0;
    for (guint index = first; index < first + count; index++) {
        n_hits += track_at(tracks, index)->n_hits;
    }
    return n_hits;
}

static void add_geometry(TestEvents *events, const GArray *tracks)
{
    SgGeometry modules;
    test_events_add(events, "geometry", &SgGeometry_schema, count_hits(tracks, 0, tracks->len), 0,
                    &modules);
    uint32_t row = 0;
    for (guint index = 0; index < tracks->len; index++) {
        const SimTrack *track = track_at(tracks, index);
        for (const SimHit *hit = track->hits; hit < track->hits + track->n_hits; hit++, row++) {
            modules.u_x[row] = (float)hit->u.x;
            modules.u_y[row] = (float)hit->u.y;
            modules.u_z[row] = (float)hit->u.z;
            modules.v_x[row] = (float)hit->v.x;
            modules.v_y[row] = (float)hit->v.y;
            modules.v_z[row] = (float)hit->v.z;
        }
    }
}

/* The hits are stored backwards, so that an index differs from its place in the lists. */
static SgNtuplets add_tracks(TestEvents *events, const GArray *tracks, guint first, guint count)
{
    const uint32_t first_module = count_hits(tracks, 0, first);
    const uint32_t n_hits = count_hits(tracks, first, count);
    SgHits hits;
    SgNtuplets ntuplets;
    test_events_add(events, "hits", &SgHits_schema, n_hits, 0, &hits);
    test_events_add(events, "ntuplets", &SgNtuplets_schema, count, n_hits, &ntuplets);
    uint32_t item = 0;
    for (guint index = 0; index < count; index++) {
        const SimTrack *track = track_at(tracks, first + index);
        ntuplets.n_hits[index] = track->n_hits;
        for (const SimHit *hit = track->hits; hit < track->hits + track->n_hits; hit++, item++) {
            const uint32_t row = n_hits - 1 - item;
            ntuplets.hits[item] = row;
            hits.module[row] = first_module + item;
            hits.x[row] = (float)hit->position.x;
            hits.y[row] = (float)hit->position.y;
            hits.z[row] = (float)hit->position.z;
            hits.var_x[row] = (float)hit->var_u;
            hits.var_y[row] = (float)hit->var_v;
        }
    }
    return ntuplets;
}

TestEvents *events_of(const GArray *tracks, const guint *sizes, guint n_events,
                      void (*edit)(const SgNtuplets *ntuplets))
{
    TestEvents *events = test_events_new();
    add_geometry(events, tracks);
    guint first = 0;
    for (guint event = 0; event < n_events; event++) {
        test_events_next(events);
        const SgNtuplets ntuplets = add_tracks(events, tracks, first, sizes[event]);
        if (edit != NULL) {
            edit(&ntuplets);
        }
        first += sizes[event];
    }
    return events;
}

TestEvents *one_event_of(const GArray *tracks)
{
    return events_of(tracks, &tracks->len, 1, NULL);
}

char *fit_chain(const char *method, const SimPhysics *physics, const char *more_settings)
{
    return g_strdup_printf("modules = {\n"
                           "  field = { plugin = \"uniform_field\"; tesla = %f; };\n"
                           "  fit = { plugin = \"fit\"; method = \"%s\"; scattering_pt_max = %f;\n"
                           "    material_per_cm = %f; material_per_module = %f;\n"
                           "    scattering_scale = %f; previous_segment_share = %f; %s };\n"
                           "};\n"
                           "keep = [ \"fit\", \"fit.counts\" ];\n",
                           physics->tesla, method, physics->scattering_pt_max,
                           physics->material_per_cm, physics->material_per_module,
                           physics->scattering_scale, physics->previous_segment_share,
                           more_settings);
}

TestEvents *run_fit(const GArray *tracks, const char *method, const SimPhysics *physics,
                    SgDevice device)
{
    g_autoptr(TestEvents) input = one_event_of(tracks);
    g_autofree char *chain = fit_chain(method, physics, "");
    return test_run(chain, input, device);
}

SgTracksIn fitted_tracks(const TestEvents *result, uint32_t event)
{
    SgTracksIn tracks;
    test_events_view(result, "fit", event, &SgTracks_schema, &tracks);
    return tracks;
}

uint32_t rejected_fits(const TestEvents *result, uint32_t event)
{
    CountsIn counts;
    test_events_view(result, "fit.counts", event, &Counts_schema, &counts);
    g_assert_cmpuint(counts.rows.count, ==, 1);
    return counts.rejected[0];
}

static void set_covariance(SimFit *fit, int first, int second, float value)
{
    fit->covariance[first][second] = fit->covariance[second][first] = value;
}

SimFit read_fit(const SgTracksIn *tracks, uint32_t row)
{
    SimFit fit = {.parameters = {[PHI] = tracks->phi[row],
                                 [TIP] = tracks->tip[row],
                                 [QPT] = tracks->charge[row] / (double)tracks->pt[row],
                                 [COT] = sinh((double)tracks->eta[row]),
                                 [ZIP] = tracks->zip[row]},
                  .chi2 = tracks->chi2[row]};
    set_covariance(&fit, PHI, PHI, tracks->var_phi[row]);
    set_covariance(&fit, PHI, TIP, tracks->cov_phi_tip[row]);
    set_covariance(&fit, PHI, QPT, tracks->cov_phi_qpt[row]);
    set_covariance(&fit, TIP, TIP, tracks->var_tip[row]);
    set_covariance(&fit, TIP, QPT, tracks->cov_tip_qpt[row]);
    set_covariance(&fit, QPT, QPT, tracks->var_qpt[row]);
    set_covariance(&fit, COT, COT, tracks->var_cot[row]);
    set_covariance(&fit, COT, ZIP, tracks->cov_cot_zip[row]);
    set_covariance(&fit, ZIP, ZIP, tracks->var_zip[row]);
    return fit;
}

double pull(const SimFit *fit, const double *expected, int parameter)
{
    const double difference = fit->parameters[parameter] - expected[parameter];
    return (parameter == PHI ? remainder(difference, 2 * G_PI) : difference) /
           sqrt(fit->covariance[parameter][parameter]);
}

void assert_positive_definite(const SimFit *fit)
{
    SimFit rest = *fit;
    for (int pivot = 0; pivot < N_PARAMETERS; pivot++) {
        g_assert_true(isfinite(fit->parameters[pivot]));
        g_assert_cmpfloat(rest.covariance[pivot][pivot], >, 0);
        for (int row = pivot + 1; row < N_PARAMETERS; row++) {
            const double factor = rest.covariance[row][pivot] / rest.covariance[pivot][pivot];
            for (int column = pivot; column < N_PARAMETERS; column++) {
                rest.covariance[row][column] -= factor * rest.covariance[pivot][column];
            }
        }
    }
}
