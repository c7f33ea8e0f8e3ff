/* The tracks that a calibration is fitted to. Positions are in the detector's frame, in cm. */
#ifndef CLI_ADAPT_TRACK_SAMPLE_H
#define CLI_ADAPT_TRACK_SAMPLE_H

#include "cli/adapt/calibration.h"

typedef struct {
    double x, y, z;
} Vector;

static inline double dot(Vector a, Vector b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline Vector cross(Vector a, Vector b)
{
    return (Vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/* from + factor * step */
static inline Vector add(Vector from, double factor, Vector step)
{
    return (Vector){from.x + factor * step.x, from.y + factor * step.y, from.z + factor * step.z};
}

static inline Vector unit(Vector a)
{
    return add((Vector){0}, 1 / sqrt(dot(a, a)), a);
}

/* A plane in which a track scatters: the module of a hit, or else a piece of the beam pipe, of a
 * tube, or of a layer that has no hit on the track. */
typedef struct {
    Vector at, axes[2]; /* ACROSS and ALONG */
    double variance[2]; /* as the input states them */
    uint32_t layer;     /* SG_NONE for the pipe or a tube */
    uint32_t material;  /* the parameter that sets it */
    bool is_overlap;    /* the next hit is in the same layer */
    int n_measured;     /* 2 for a pixel, 1 for a strip, else 0 */
    double kink[2];     /* as fitted so far, rad: sideways, and towards the beam's direction */
} Site;

enum { TIP, ZIP, PHI, COT, QPT, N_TRACK_PARAMETERS };
enum { MAX_SITES = 30 }; /* a longer track is used up to there */

typedef struct {
    Vector origin; /* of tip and zip */
    double perigee[N_TRACK_PARAMETERS];
    uint32_t event, n_sites;
    Site sites[MAX_SITES];
} Track;

typedef struct {
    uint32_t events, tracks;
    uint64_t hits; /* the event that passes this is the last */
} SampleLimits;

typedef struct {
    GArray *tracks;   /* Track */
    uint32_t n_stiff; /* to be fitted in full; the rest tell only of the energy loss */
    double pt_min;    /* GeV, of the search */
    uint32_t n_events;
    char *first_fault; /* why an event was left out, or NULL */
} TrackSample;

/* Takes the tracks that a job finds. It keeps hits, hits.errors and building,
 * and its chain was written from `calibration`. */
void track_sample_gather(TrackSample *sample, SgJob *job, const Calibration *calibration,
                         double tesla, SampleLimits limits);
void track_sample_clear(TrackSample *sample);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TrackSample, track_sample_clear)

#endif
