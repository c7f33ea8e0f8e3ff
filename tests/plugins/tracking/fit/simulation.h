/* Tracks through planes with Gaussian errors and scattering, in float64, and their least-squares
 * fit. Nothing here is shared with the plugin. */
#ifndef TESTS_PLUGINS_TRACKING_FIT_SIMULATION_H
#define TESTS_PLUGINS_TRACKING_FIT_SIMULATION_H

#include <glib.h>

#define SIM_MAX_HITS 40

/* The track parameters. */
enum { PHI, TIP, QPT, COT, ZIP, N_PARAMETERS };

typedef struct {
    double x, y, z;
} Vector;

/* The plugin's parameters of the same names, and the field. */
typedef struct {
    double tesla;
    double material_per_cm, material_per_module;
    double scattering_scale, previous_segment_share, scattering_pt_max;
} SimPhysics;

typedef struct {
    gboolean in_disks;
    guint n_hits;
    double pt;
    double tilt;             /* rad; each module is turned by this about both of its axes */
    double sigma_u, sigma_v; /* cm */
    double length;           /* cm; the transverse arc to the last hit */
} SimSetup;

typedef struct {
    Vector position;
    Vector u, v;
    double var_u, var_v;
} SimHit;

typedef struct {
    double parameters[N_PARAMETERS];
    guint n_hits;
    SimHit hits[SIM_MAX_HITS];
} SimTrack;

typedef struct {
    double parameters[N_PARAMETERS];
    double covariance[N_PARAMETERS][N_PARAMETERS];
    double chi2; /* per degree of freedom */
} SimFit;

SimTrack sim_track(GRand *random, const SimPhysics *physics, const SimSetup *setup);

/* Generalised least squares on the hits' local coordinates, with all five parameters together, a
 * dense covariance and numerical derivatives. It iterates from the track's true parameters. */
SimFit sim_least_squares(const SimPhysics *physics, const SimTrack *track);

#endif
