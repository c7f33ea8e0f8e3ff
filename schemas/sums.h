#ifndef SAGITTA_SCHEMAS_SUMS_H
#define SAGITTA_SCHEMAS_SUMS_H

#include <sagitta/schema.h>

#define SG_SUMS_COLUMNS(X, View)                                                                   \
    X(View, float, met, .unit = "GeV", .description = "Missing transverse momentum")               \
    X(View, float, met_phi, .unit = "rad", .description = "Its azimuth; 0 if nothing is missing")  \
    X(View, float, sum_pt, .unit = "GeV", .description = "Scalar sum of the transverse momenta")
SG_SCHEMA(SgSums, SG_SUMS_COLUMNS, .name = "sums", .description = "One row per event");

#endif
