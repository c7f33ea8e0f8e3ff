/* The vertex finders again, as plainly as possible, in double precision and sharing no code with
 * the plugin. Each returns an array of ExpectedVertex. */
#ifndef TESTS_PLUGINS_TRACKING_VERTICES_PLAIN_H
#define TESTS_PLUGINS_TRACKING_VERTICES_PLAIN_H

#include "tests/plugins/tracking/vertices/events.h"

/* With the default parameters. `n_splits` grows by the number of vertices that were split. */
GArray *plain_clustering(const SgTracksIn *tracks, const char *method, uint32_t *n_splits);

/* With PLAIN_MIXTURE_SETTINGS. */
GArray *plain_mixture(const SgTracksIn *tracks);

#define PLAIN_MIXTURE_SETTINGS                                                                     \
    "method = \"mixture\"; error_scale = 0.9; tip_chi2_inflation = 4; tip_chi2_background = 10;"   \
    "background = 1.5; triplet_background = 8; triplet_pt_max = 5; reach = 0.25;"                  \
    "seed_cell = 0.0078125; seed_z_error_max = 0.02; seed_size = 3; seed_gain_min = 1;"            \
    "seed_distance = 0.05; rounds = 4; steps = 2; support_min = 2; tracks_min = 2;"                \
    "z_error_max = 0.01; error_floor = 0.002; separation_min = 0.025; stray_share = 0.05;"

#endif
