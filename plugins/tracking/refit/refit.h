/* The final fit of tracks that have been found. */
#ifndef PLUGINS_TRACKING_REFIT_REFIT_H
#define PLUGINS_TRACKING_REFIT_REFIT_H

#include "plugins/tracking/lib/collider_fit.h"
#include "plugins/tracking/lib/track_subset.h"

#define REFIT_COUNTS_COLUMNS(X, View)                                                              \
    X(View, uint32_t, failed,                                                                      \
      .description = "Tracks that keep their parameters, as the fit failed")                       \
    X(View, uint32_t, outliers, .description = "Hits that were given wider errors")                \
    X(View, uint32_t, kinks, .description = "Turns beyond multiple scattering")                    \
    X(View, uint32_t, losses, .description = "Losses of energy beyond ionisation")
SG_SCHEMA(RefitCounts, REFIT_COUNTS_COLUMNS, .name = "refit_counts", .kind = SG_TALLY,
          .description = "One row: where the plain model did not fit");

typedef struct {
    TrackFitter fitter;
    SgTracksIn tracks;
    SgTracks fitted;
    RefitCounts counts;
} Refit;

SG_METHOD_INLINE void count_up(uint32_t *word, uint32_t value)
{
    if (value > 0) {
        sg_atomic_add(word, value);
    }
}

/* Replaces the parameters in a row of `fitted`, which is a copy of that of `tracks`. Returns false
 * if the fit gives no valid ones. */
SG_METHOD_INLINE bool store_fit(const Refit *self, uint32_t event, uint32_t row,
                                const SgTrackFit *fit)
{
    const uint32_t tally = event_start(self->counts.rows, event);
    SgPerigee perigee;
    if (!sg_fit_perigee(&self->fitter.model, *fit, sg_vec3(0, 0, 1), &perigee) ||
        !sg_perigee_is_valid(&perigee)) {
        return false;
    }
    store_perigee(&self->fitted, row, &perigee);
    self->fitted.chi2[row] = fit->chi2 / sg_maxf((float)fit->ndf, 1.0f);
    count_up(&self->counts.outliers[tally], fit->n_outliers);
    count_up(&self->counts.kinks[tally], fit->n_kinks);
    count_up(&self->counts.losses[tally], fit->n_losses);
    return true;
}

SG_METHOD(refit_cpu);
SG_METHOD(refit_gpu);

#endif
