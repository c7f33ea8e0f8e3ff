/* The likelihood of a calibration, given tracks whose own parameters are unknown. */
#ifndef CLI_ADAPT_LIKELIHOOD_H
#define CLI_ADAPT_LIKELIHOOD_H

#include "cli/adapt/linear_track.h"

/* Of its logarithm, summed over tracks. */
typedef struct {
    uint32_t n_parameters;
    double *gradient;
    double *information; /* Fisher's: the lower triangle of a square, by rows */
} Likelihood;

/* Fits the track again, and adds it to `likelihood` unless that is NULL. Returns its chi-square per
 * degree of freedom, or -1 if it is left out: for a wrong hit, a hard kink, or missing the beam. */
double fit_track(Track *track, const Calibration *calibration, const StatedField *field,
                 Likelihood *likelihood);

#endif
