#ifndef SAGITTA_SCHEMAS_TRACK_STATES_H
#define SAGITTA_SCHEMAS_TRACK_STATES_H

#include <sagitta/schema.h>

/* A track that runs along the beam has no useful closest approach to it, so this gives it at its
 * first hit, before that module's material. The position's errors lie across the flight. After a
 * straight path L, x has the variance var_x + 2 L cov_x_dx + L^2 var_dx. */
#define SG_TRACK_STATES_COLUMNS(X, View)                                                           \
    X(View, float, x, .unit = "cm", .description = "Position relative to the beam spot")           \
    X(View, float, y, .unit = "cm", .description = "Position relative to the beam spot")           \
    X(View, float, z, .unit = "cm", .description = "Position relative to the beam spot")           \
    X(View, float, dx, .description = "Unit vector along the flight")                              \
    X(View, float, dy, .description = "Unit vector along the flight")                              \
    X(View, float, dz, .description = "Unit vector along the flight")                              \
    X(View, float, qop, .unit = "e/GeV", .description = "Charge over momentum")                    \
    X(View, float, var_x, .unit = "cm^2", .description = "Variance of x")                          \
    X(View, float, var_y, .unit = "cm^2", .description = "Variance of y")                          \
    X(View, float, var_z, .unit = "cm^2", .description = "Variance of z")                          \
    X(View, float, var_dx, .description = "Variance of dx")                                        \
    X(View, float, var_dy, .description = "Variance of dy")                                        \
    X(View, float, var_dz, .description = "Variance of dz")                                        \
    X(View, float, cov_x_dx, .unit = "cm", .description = "Covariance of x and dx")                \
    X(View, float, cov_y_dy, .unit = "cm", .description = "Covariance of y and dy")                \
    X(View, float, cov_z_dz, .unit = "cm", .description = "Covariance of z and dz")                \
    X(View, float, var_qop, .unit = "e^2/GeV^2",                                                   \
      .description = "Variance of qop; 100 if no field measures it")
SG_SCHEMA(SgTrackStates, SG_TRACK_STATES_COLUMNS, .name = "track_states", .rows_of = "tracks",
          .relative_to = "beam_spot", .description = "One row per track: as at its first hit");

#endif
