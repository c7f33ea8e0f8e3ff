/* Events of tracks for the vertex finders, and checks of what they find. */
#ifndef TESTS_PLUGINS_TRACKING_VERTICES_EVENTS_H
#define TESTS_PLUGINS_TRACKING_VERTICES_EVENTS_H

#include "tests/support/harness.h"

#include <sagitta/schemas/tracks.h>
#include <sagitta/schemas/vertices.h>

/* Left at 0, pt is 1 GeV, n_hits is 4 and the track is of loose quality. */
typedef struct {
    double z, error, pt, tip, phi, eta;
    double pt_error; /* relative */
    uint32_t n_hits;
    bool is_bad;
} Track;

#define TIP_ERROR 0.005

typedef struct {
    double z, z_error, chi2, sum_pt2;
    GArray *rows; /* of uint32_t, by rising z */
} ExpectedVertex;

GArray *new_tracks(void);
void add_track(GArray *tracks, Track track);
double random_normal(GRand *random);
void add_collision(GArray *tracks, GRand *random, double z, uint32_t n_tracks);
/* Collisions of all sizes in a beam spot of length `spread`, and stray tracks, in random order. */
GArray *random_tracks(GRand *random, uint32_t n_collisions, double spread);
void shuffle_tracks(GArray *tracks, GRand *random);
void add_event(TestEvents *events, const GArray *tracks);
SgTracksIn tracks_in(const TestEvents *events, uint32_t event);

/* Runs a module with the settings given, and checks what must hold for any of its results. */
G_GNUC_PRINTF(3, 4)
TestEvents *find_vertices(const TestEvents *input, SgDevice device, const char *settings, ...);
/* The same for one event. */
TestEvents *find_in_tracks(const Track *tracks, uint32_t count, SgDevice device,
                           const char *settings);
SgVerticesIn vertices_in(const TestEvents *events, uint32_t event);

/* Asserts the input rows of all vertices, in order, written as "0 1 2|5 4". */
void assert_members(const TestEvents *result, const char *expected);
GArray *new_expected_vertices(void);
/* Sorts `expected` by falling sum_pt2 first. */
void assert_vertices(SgVerticesIn found, GArray *expected, double tolerance);
/* The rows of `tracks` in the order that settles ties. */
GArray *rows_in_order(const SgTracksIn *tracks);

/* Cases that every method must pass. */
void check_emptiness(SgDevice device, const char *method);
void check_order_of_tracks(SgDevice device, const char *method);
void check_extreme_values(SgDevice device, const char *method);
void check_ranking(SgDevice device, const char *method);

#endif
