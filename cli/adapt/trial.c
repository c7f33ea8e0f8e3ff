/* Runs the chain that is about to be written: on the input's first events, and on a simulated one.
 */
#include "cli/adapt/adapt.h"
#include "cli/adapt/detector_fit.h"
#include "cli/adapt/products.h"

#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/tracks.h>

SgJob *adapt_open_chain(const AdaptSetup *setup, const SgReport *survey,
                        const Calibration *calibration, const char *const *settings,
                        const char *const *keep, uint32_t max_events, SgError *error)
{
    g_autofree char *text = adapt_format_chain(setup, survey, calibration);
    g_autoptr(SgChain) chain = sg_chain_parse(text, setup->name, error);
    for (; chain && settings && *settings; settings++) {
        if (sg_chain_set(chain, *settings, error) != SG_OK) {
            return NULL;
        }
    }
    /* One event at a time, so that none is reconstructed in vain. */
    SgOptions options = SG_OPTIONS_INIT;
    const char *const inputs[] = {setup->events, NULL};
    options.inputs = inputs;
    options.keep = keep;
    options.device = SG_DEVICE_CPU;
    options.threads = options.batch = 1;
    options.max_events = max_events;
    options.memory = TRIAL_MEMORY;
    options.skip_failed_events = options.keeps_relative_paths = true;
    return chain ? sg_job_open(chain, &options, error) : NULL;
}

bool reads_hits(const SgJob *job)
{
    return g_strv_contains(sg_job_report(job)->read, "hits");
}

typedef struct {
    double events, hits, hits_on_tracks;
    GArray *chi2s; /* double, for each track */
} Totals;

static void add_event(Totals *totals, const SgBatch *batch)
{
    SgHitsIn hits;
    SgTracksIn tracks;
    view_kept(batch, "hits", &SgHits_schema, &hits);
    view_kept(batch, "tracks", &SgTracks_schema, &tracks);
    totals->events++;
    totals->hits += hits.rows.count;
    totals->hits_on_tracks += tracks.items.count;
    for (uint32_t row = 0; row < tracks.rows.count; row++) {
        const double chi2 = tracks.chi2[row];
        g_array_append_val(totals->chi2s, chi2);
    }
}

/* An event that cannot be read is no fault of the chain's. */
static int run(SgJob *job, Totals *totals)
{
    const SgBatch *batch;
    SgError error;
    int status = EXIT_DONE;
    while (!status && totals->hits < 50000 && sg_job_next(job, &batch, &error) == SG_OK) {
        if (!batch->skip_reason) {
            add_event(totals, batch);
        } else if (batch->statuses[0] == SG_EVENT_TOO_LARGE) {
            status = complain(EXIT_FAILED,
                              "no chain is written, since the hits of %s event allow too many "
                              "tracks: %s. The layers that seed are too coarse, too thick or too "
                              "crowded",
                              reads_hits(job) ? "an" : "a simulated", batch->skip_reason);
        } else if (!reads_hits(job) || totals->events == 0) {
            say("an event of the trial failed: %s", batch->skip_reason);
        }
        sg_job_release(job, batch);
    }
    return status;
}

static int try_on_hits(const AdaptSetup *setup, const SgReport *survey,
                       const Calibration *calibration)
{
    SgError error;
    g_autoptr(SgJob) job =
        adapt_open_chain(setup, survey, calibration, NULL, SG_NAMES("hits", "tracks"),
                         MIN(setup->max_events, 10), &error);
    if (!job) {
        return complain_of(&error);
    }
    g_autoptr(GArray) chi2s = g_array_new(FALSE, FALSE, sizeof(double));
    Totals totals = {.chi2s = chi2s};
    const int status = reads_hits(job) ? run(job, &totals) : EXIT_DONE;
    if (status || totals.events == 0) {
        return status;
    }
    printf("In %.0f event%s the chain finds %u tracks", totals.events,
           totals.events == 1 ? "" : "s", chi2s->len);
    if (chi2s->len > 0) {
        printf(" of %.1f hits on average. They use %.0f %% of the hits,\nand their median chi2/ndf "
               "is %.2f",
               totals.hits_on_tracks / chi2s->len, 100 * totals.hits_on_tracks / totals.hits,
               quantile((double *)(void *)chi2s->data, chi2s->len, 0.5));
    }
    printf(".\n");
    return EXIT_DONE;
}

static double tally_named(const SgReport *report, const char *name)
{
    for (uint32_t k = 0; k < report->n_tallies; k++) {
        if (g_str_equal(report->tallies[k]->column->name, name)) {
            return (double)report->tallies[k]->sum;
        }
    }
    return NAN;
}

static int try_on_simulation(AdaptSetup setup, const SgReport *survey,
                             const Calibration *calibration)
{
    setup.events = NULL;
    SgError error;
    g_autoptr(SgJob) job = adapt_open_chain(&setup, survey, calibration, NULL,
                                            SG_NAMES("hits", "tracks", "validation"), 1, &error);
    if (!job) {
        return complain_of(&error);
    }
    g_autoptr(GArray) chi2s = g_array_new(FALSE, FALSE, sizeof(double));
    Totals totals = {.chi2s = chi2s};
    const int status = run(job, &totals);
    if (!status && totals.events > 0) {
        const SgReport *report = sg_job_report(job);
        printf("In a simulated event, without noise or nuclear interactions, the chain finds %.0f "
               "of %.0f "
               "fast particles;\n%.0f of its %u tracks are fakes.\n",
               tally_named(report, "found_high_pt"), tally_named(report, "high_pt"),
               tally_named(report, "fake_tracks"), chi2s->len);
    }
    return status;
}

int try_chain(const AdaptSetup *setup, const SgReport *survey, const Calibration *calibration)
{
    const int status = setup->max_events > 0 ? try_on_hits(setup, survey, calibration) : EXIT_DONE;
    return status ? status : try_on_simulation(*setup, survey, calibration);
}
