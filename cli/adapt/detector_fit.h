/* Fits a calibration to a sample of tracks. */
#ifndef CLI_ADAPT_DETECTOR_FIT_H
#define CLI_ADAPT_DETECTOR_FIT_H

#include "cli/adapt/linear_track.h"

enum { MIN_TRACKS = 50 };

/* What is assumed until hits say otherwise. */
static inline double first_guess(uint32_t parameter)
{
    return parameter == ENERGY_LOSS ? USUAL_ENERGY_LOSS : 0;
}

/* Starts from the calibration as it is. False if fewer than MIN_TRACKS can be fitted. */
bool fit_detector(Calibration *calibration, TrackSample *sample, const StatedField *field);
/* After that, with the rest of the sample. */
void refine_energy_loss(Calibration *calibration, const TrackSample *sample,
                        const StatedField *field);

/* ---- sample_facts.c ---- */

/* Sorts the values. */
double quantile(double *values, uint32_t count, double share);
/* Fills in the beam's length, the holes, and what the tracks reach. */
void describe_sample(Calibration *calibration, const Track *tracks, uint32_t n_tracks);

#endif
