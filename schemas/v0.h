#ifndef SAGITTA_SCHEMAS_V0_H
#define SAGITTA_SCHEMAS_V0_H

#include <sagitta/schema.h>

/* Momenta are those at the decay, after the vertex fit. */
#define SG_V0_COLUMNS(X, View)                                                                     \
    X(View, uint32_t, plus, .refers_to = "tracks", .description = "The positive track")            \
    X(View, uint32_t, minus, .refers_to = "tracks", .description = "The negative track")           \
    X(View, float, x, .unit = "cm", .description = "The decay, relative to the beam spot")         \
    X(View, float, y, .unit = "cm", .description = "The decay, relative to the beam spot")         \
    X(View, float, z, .unit = "cm", .description = "The decay, relative to the beam spot")         \
    X(View, int32_t, pdg, .description = "310 for a K-short, 3122 or -3122 for an (anti-)Lambda")  \
    X(View, float, mass, .unit = "GeV", .description = "Invariant mass, under that hypothesis")    \
    X(View, float, pt, .unit = "GeV", .description = "Transverse momentum")                        \
    X(View, float, eta, .description = "Pseudorapidity")                                           \
    X(View, float, phi, .unit = "rad", .description = "Azimuth")                                   \
    X(View, float, chi2, .description = "Chi-square of the vertex fit, of one degree of freedom")
SG_SCHEMA(SgV0, SG_V0_COLUMNS, .name = "v0", .relative_to = "beam_spot",
          .description = "One row per pair of tracks and hypothesis of a neutral particle's decay");

#endif
