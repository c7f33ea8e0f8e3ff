#ifndef SAGITTA_SCHEMAS_RESIDUALS_H
#define SAGITTA_SCHEMAS_RESIDUALS_H

#include <sagitta/schema.h>

/* A residual is the hit less the track that is fitted without it, on the hit's module. Its variance
 * has the errors of both, so residual / sqrt(var) is a pull. Where strips fan out, u and v turn
 * with them. What the other hits cannot predict has a very large variance. */
#define SG_RESIDUALS_COLUMNS(X, View)                                                              \
    X(View, uint32_t, track, .refers_to = "tracks", .description = "The track")                    \
    X(View, uint32_t, hit, .refers_to = "hits", .description = "One of its hits")                  \
    X(View, uint32_t, layer, .description = "The hit's layer")                                     \
    X(View, uint8_t, measured,                                                                     \
      .description = "3 if the hit measures u and v; 1 or 2 for a strip that measures u or v; 0 "  \
                     "if the fit failed")                                                          \
    X(View, float, residual_u, .unit = "cm", .description = "Along the module's u axis")           \
    X(View, float, residual_v, .unit = "cm", .description = "Along the module's v axis")           \
    X(View, float, var_u, .unit = "cm^2", .description = "Variance of residual_u")                 \
    X(View, float, var_v, .unit = "cm^2", .description = "Variance of residual_v")
SG_SCHEMA(SgResiduals, SG_RESIDUALS_COLUMNS, .name = "residuals",
          .description = "One row per hit of a track, in the tracks' order: how far off it is");

#endif
