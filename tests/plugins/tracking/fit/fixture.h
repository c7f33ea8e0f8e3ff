/* Takes simulated tracks through the fit plugin. */
#ifndef TESTS_PLUGINS_TRACKING_FIT_FIXTURE_H
#define TESTS_PLUGINS_TRACKING_FIT_FIXTURE_H

#include "tests/plugins/tracking/fit/simulation.h"
#include "tests/support/harness.h"

#include <sagitta/schemas/ntuplets.h>
#include <sagitta/schemas/tracks.h>

#define N_METHODS 2
extern const char *const fit_methods[N_METHODS];

/* The plugin's default scattering without its limit on pT, in the field of CMS. */
extern const SimPhysics default_physics;
/* Four hits of a pixel barrel, at 2 GeV. */
extern const SimSetup pixel_barrel;

/* An array of SimTrack. */
GArray *simulate(guint count, const SimPhysics *physics, const SimSetup *setup);
GArray *no_tracks(void);
SimTrack *track_at(const GArray *tracks, guint index);

/* Events that take the next `sizes[k]` tracks each. Every hit has a module of its own. Unless it is
 * NULL, `edit` may change each event's ntuplets. */
TestEvents *events_of(const GArray *tracks, const guint *sizes, guint n_events,
                      void (*edit)(const SgNtuplets *ntuplets));
TestEvents *one_event_of(const GArray *tracks);

/* The text of a chain, to be freed, that keeps `fit` and `fit.counts`. */
char *fit_chain(const char *method, const SimPhysics *physics, const char *more_settings);
/* Fits one event with test_run(). */
TestEvents *run_fit(const GArray *tracks, const char *method, const SimPhysics *physics,
                    SgDevice device);

SgTracksIn fitted_tracks(const TestEvents *result, uint32_t event);
uint32_t rejected_fits(const TestEvents *result, uint32_t event);
SimFit read_fit(const SgTracksIn *tracks, uint32_t row);
/* (found - expected) of one parameter, in standard deviations of the fit. */
double pull(const SimFit *fit, const double *expected, int parameter);
/* Also that the parameters are finite. */
void assert_positive_definite(const SimFit *fit);

#endif
