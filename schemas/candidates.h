#ifndef SAGITTA_SCHEMAS_CANDIDATES_H
#define SAGITTA_SCHEMAS_CANDIDATES_H

#include <sagitta/schema.h>

/* An input with `.any_schema` reads these columns from tracks, clusters and jets as well. */
#define SG_CANDIDATES_COLUMNS(X, View)                                                             \
    X(View, float, pt, .unit = "GeV", .description = "Transverse momentum")                        \
    X(View, float, eta, .description = "Pseudorapidity")                                           \
    X(View, float, phi, .unit = "rad", .description = "Azimuth")                                   \
    X(View, float, mass, .unit = "GeV", .description = "Mass; its sign is ignored")
SG_SCHEMA(SgCandidates, SG_CANDIDATES_COLUMNS, .name = "candidates",
          .description = "One row per particle, however it was found");

#endif
