#ifndef SAGITTA_SCHEMAS_JETS_H
#define SAGITTA_SCHEMAS_JETS_H

#include <sagitta/schema.h>

/* A jet's four-momentum is the sum of those of its constituents. */
#define SG_JETS_COLUMNS(X, View)                                                                   \
    X(View, float, pt, .unit = "GeV", .description = "Transverse momentum")                        \
    X(View, float, eta, .description = "Pseudorapidity")                                           \
    X(View, float, phi, .unit = "rad", .description = "Azimuth")                                   \
    X(View, float, mass, .unit = "GeV", .description = "Invariant mass")                           \
    X(View, uint32_t, n_constituents, .description = "Number of particles")                        \
    X(View, uint32_t, constituents, .counted_by = "n_constituents", .refers_to = "particles",      \
      .description = "The particles, by rising row")
SG_SCHEMA(SgJets, SG_JETS_COLUMNS, .name = "jets", .description = "One row per jet, by falling pT");

#endif
