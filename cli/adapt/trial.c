/* Runs the chain that is about to be written: on the input's first events, or on a simulated one.
 */
#include "cli/adapt/adapt.h"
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

typedef struct {
    double events, hits, tracks, hits_on_tracks;
} Totals;

static void add_event(Totals *totals, const SgBatch *batch)
{
    SgHitsIn hits;
    SgTracksIn tracks;
    view_kept(batch, "hits", &SgHits_schema, &hits);
    view_kept(batch, "tracks", &SgTracks_schema, &tracks);
    totals->events++;
    totals->hits += hits.rows.count;
    totals->tracks += tracks.rows.count;
    totals->hits_on_tracks += tracks.items.count;
}

/* Returns why an event did not fit in memory, or else NULL. */
static char *run(SgJob *job, Totals *totals)
{
    const SgBatch *batch;
    SgError error;
    char *overflow = NULL;
    while (!overflow && totals->hits < 20000 && sg_job_next(job, &batch, &error) == SG_OK) {
        if (!batch->skip_reason) {
            add_event(totals, batch);
        } else if (batch->statuses[0] == SG_EVENT_TOO_LARGE) {
            overflow = g_strdup(batch->skip_reason);
        }
        sg_job_release(job, batch);
    }
    return overflow;
}

static double ratio_named(const SgReport *report, const char *name)
{
    for (uint32_t k = 0; k < report->n_tallies; k++) {
        if (g_strcmp0(report->tallies[k]->column->ratio, name) == 0) {
            return report->tallies[k]->ratio;
        }
    }
    return NAN;
}

bool try_chain(const AdaptSetup *setup, const SgReport *survey, const Calibration *calibration,
               char **verdict)
{
    const bool is_simulated = calibration->n_events == 0;
    AdaptSetup trial = *setup;
    trial.events = is_simulated ? NULL : setup->events;
    SgError error;
    g_autoptr(SgJob) job = adapt_open_chain(&trial, survey, calibration, NULL,
                                            is_simulated ? SG_NAMES("hits", "tracks", "validation")
                                                         : SG_NAMES("hits", "tracks"),
                                            is_simulated ? 1 : MIN(setup->max_events, 10), &error);
    if (!job) {
        *verdict = g_strdup(error.message);
        return false;
    }
    Totals totals = {0};
    g_autofree char *overflow = run(job, &totals);
    if (overflow) {
        *verdict = g_strdup_printf(
            "the hits of %s allow too many tracks for a chain to search: %s. The layers that "
            "seed are too coarse, too thick or too crowded",
            is_simulated ? "a simulated event" : "an event", overflow);
    } else if (is_simulated) {
        const SgReport *report = sg_job_report(job);
        *verdict = g_strdup_printf("In one simulated event the chain finds %.0f tracks: efficiency "
                                   "%.3f at high pT, fake rate %.3f.\n",
                                   totals.tracks, ratio_named(report, "efficiency_high_pt"),
                                   ratio_named(report, "fake_rate"));
    } else {
        *verdict = g_strdup_printf("In %.0f event%s the chain finds %.0f tracks of %.1f hits on "
                                   "average, which use %.0f %% of the hits.\n",
                                   totals.events, totals.events == 1 ? "" : "s", totals.tracks,
                                   totals.hits_on_tracks / MAX(totals.tracks, 1),
                                   100 * totals.hits_on_tracks / MAX(totals.hits, 1));
    }
    return !overflow;
}
