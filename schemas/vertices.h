#ifndef SAGITTA_SCHEMAS_VERTICES_H
#define SAGITTA_SCHEMAS_VERTICES_H

#include <sagitta/schema.h>

/* The `vertices` plugin makes every column. Files of release 1.0 lack the optional ones. */
#define SG_VERTICES_COLUMNS(X, View)                                                               \
    X(View, float, z, .unit = "cm", .description = "Position relative to the beam spot")           \
    X(View, float, z_error, .unit = "cm", .description = "Standard deviation of z")                \
    X(View, float, chi2, .description = "Chi-square of its tracks in z")                           \
    X(View, int32_t, ndof, .description = "Degrees of freedom")                                    \
    X(View, float, sum_pt2, .unit = "GeV^2", .description = "Sum of pT^2 over its tracks")         \
    X(View, uint32_t, n_tracks, .description = "Number of tracks")                                 \
    X(View, uint32_t, tracks, .counted_by = "n_tracks", .refers_to = "tracks",                     \
      .description = "Its tracks")                                                                 \
    X(View, float, x, .optional = true, .unit = "cm",                                              \
      .description = "Position relative to the beam spot")                                         \
    X(View, float, y, .optional = true, .unit = "cm",                                              \
      .description = "Position relative to the beam spot")                                         \
    X(View, float, var_x, .optional = true, .unit = "cm^2", .description = "Variance of x")        \
    X(View, float, cov_xy, .optional = true, .unit = "cm^2",                                       \
      .description = "Covariance of x and y")                                                      \
    X(View, float, var_y, .optional = true, .unit = "cm^2", .description = "Variance of y")
SG_SCHEMA(SgVertices, SG_VERTICES_COLUMNS, .name = "vertices", .relative_to = "beam_spot",
          .description = "One row per collision found, largest sum_pt2 first");

#define SG_VERTICES_OPTIONAL SG_NAMES("x", "y", "var_x", "cov_xy", "var_y")

#endif
