#ifndef SAGITTA_SCHEMAS_TRACKS_H
#define SAGITTA_SCHEMAS_TRACKS_H

#include <sagitta/schema.h>

typedef enum {
    SG_QUALITY_BAD = 0, /* also: fitted, and not yet judged */
    SG_QUALITY_DUPLICATE,
    SG_QUALITY_LOOSE,
    SG_QUALITY_STRICT,
    SG_QUALITY_TIGHT,
    SG_QUALITY_HIGH_PURITY,
} SgQuality;

/* Parameters hold at the closest approach to the beam line, (tip sin phi, -tip cos phi, zip). The
 * covariance has a block for (phi, tip, qpt = charge / pt) and one for (cot = sinh eta, zip). */
#define SG_TRACKS_COLUMNS(X, View)                                                                 \
    X(View, uint32_t, n_hits, .description = "Number of hits, 3 or more")                          \
    X(View, uint32_t, hits, .counted_by = "n_hits", .refers_to = "hits",                           \
      .description = "The hits, from the inside out")                                              \
    X(View, float, pt, .unit = "GeV", .description = "Transverse momentum")                        \
    X(View, float, eta, .description = "Pseudorapidity")                                           \
    X(View, float, phi, .unit = "rad", .description = "Azimuth of the direction of flight")        \
    X(View, float, tip, .unit = "cm", .description = "Signed distance from the beam line")         \
    X(View, float, zip, .unit = "cm", .description = "z at the closest approach")                  \
    X(View, int8_t, charge, .unit = "e", .description = "+1 or -1")                                \
    X(View, float, chi2, .description = "Chi-square per degree of freedom")                        \
    X(View, uint8_t, quality,                                                                      \
      .description = "0 not judged, 2 loose, 3 strict, 4 tight, 5 high purity")                    \
    X(View, float, var_phi, .unit = "rad^2", .description = "Variance of phi")                     \
    X(View, float, cov_phi_tip, .unit = "rad cm", .description = "Covariance of phi and tip")      \
    X(View, float, cov_phi_qpt, .unit = "rad/GeV", .description = "Covariance of phi and q/pT")    \
    X(View, float, var_tip, .unit = "cm^2", .description = "Variance of tip")                      \
    X(View, float, cov_tip_qpt, .unit = "cm/GeV", .description = "Covariance of tip and q/pT")     \
    X(View, float, var_qpt, .unit = "1/GeV^2", .description = "Variance of q/pT")                  \
    X(View, float, var_cot, .description = "Variance of cot(theta)")                               \
    X(View, float, cov_cot_zip, .unit = "cm", .description = "Covariance of cot(theta) and zip")   \
    X(View, float, var_zip, .unit = "cm^2", .description = "Variance of zip")
SG_SCHEMA(SgTracks, SG_TRACKS_COLUMNS, .name = "tracks", .relative_to = "beam_spot",
          .description = "One row per fitted track");

#endif
