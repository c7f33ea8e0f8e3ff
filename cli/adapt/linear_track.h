/* A track as a linear problem: its residuals, and how everything that is unknown moves them. */
#ifndef CLI_ADAPT_LINEAR_TRACK_H
#define CLI_ADAPT_LINEAR_TRACK_H

#include "cli/adapt/track_sample.h"
#include "kernels/physics/kalman/field_map.h"

/* The field as the user states it. A calibration adds its own shape to that. */
typedef struct {
    double tesla;     /* along z at the origin */
    SgFieldGrid grid; /* in the detector's frame; without nodes for a uniform field */
} StatedField;

/* Row 0 is the distance from the beam. The measured coordinates of the hits follow. */
enum { MAX_ROWS = 2 * MAX_SITES, MAX_SOURCES = 2 * MAX_ROWS };

typedef struct {
    double at[MAX_ROWS];
} Column;

/* One random number of mean 0: a kink, a hit's error, or the collision's place in the beam. */
typedef struct {
    Column effect;                        /* of one standard deviation */
    uint32_t first_row;                   /* it has no effect before that */
    uint32_t parameters[2], n_parameters; /* each is the logarithm of a factor on its variance */
    double sigma;
    double *kink; /* in the track, or NULL if it is no kink */
} Source;

typedef struct {
    uint32_t n_rows, n_sources;
    Column residuals; /* measured, less what the track would give without kinks */
    Column of_track[N_TRACK_PARAMETERS], of_shifts[N_SHIFTS]; /* derivatives of the prediction */
    Source sources[MAX_SOURCES];
} LinearTrack;

/* Linearises around the track with its present kinks. False if that misses one of its modules. */
bool linearise(LinearTrack *linear, Track *track, const Calibration *calibration,
               const StatedField *field);

/* The path through a site, over its thickness. */
double secant_at(const Site *site, Vector direction);
/* Bz at the centre of the fitted solenoid, over that at the origin. */
double coil_strength(const Calibration *calibration);

#endif
