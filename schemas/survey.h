/* Settings for seeding tracks in a detector, derived from simulated particles. A particle is
 * seedable if it crosses enough layers to make a seed. */
#ifndef SAGITTA_SCHEMAS_SURVEY_H
#define SAGITTA_SCHEMAS_SURVEY_H

#include <sagitta/schema.h>

#define SG_SEED_PAIRS_COLUMNS(X, View)                                                             \
    X(View, uint32_t, inner, .description = "Layer of the inner hit")                              \
    X(View, uint32_t, outer, .description = "Layer of the outer hit")                              \
    X(View, uint8_t, is_start, .description = "1 if seeds begin with this pair")                   \
    X(View, float, share, .description = "Fraction of seedable particles that use it")             \
    X(View, float, dphi_max, .unit = "rad", .description = "Largest difference in azimuth")        \
    X(View, float, z_min, .unit = "cm", .description = "Lowest inner z")                           \
    X(View, float, z_max, .unit = "cm", .description = "Highest inner z")                          \
    X(View, float, dr_max, .unit = "cm", .description = "Largest step in radius")
SG_SCHEMA(SgSeedPairs, SG_SEED_PAIRS_COLUMNS, .name = "seed_pairs", .kind = SG_CONDITION,
          .description = "One row per pair of layers that particles cross in turn, with windows");

#define SG_SURVEYED_LAYERS_COLUMNS(X, View)                                                        \
    X(View, uint32_t, volume_id, .description = "As in the detector table")                        \
    X(View, uint32_t, layer_id, .description = "As in the detector table")                         \
    X(View, uint32_t, n_modules, .description = "Number of modules")                               \
    X(View, uint8_t, in_barrel, .description = "1 for a barrel, 0 for a disk")                     \
    X(View, float, position, .unit = "cm", .description = "A barrel's mean r, a disk's mean z")    \
    X(View, uint32_t, order, .description = "Rank by mean path from the collision, from 0")        \
    X(View, float, share, .description = "Fraction of seedable particles that cross it")           \
    X(View, float, sigma_u, .unit = "cm", .description = "Resolution; 0 if the modules differ")    \
    X(View, float, sigma_v, .unit = "cm", .description = "Resolution; 0 if the modules differ")    \
    X(View, float, material, .unit = "X0", .description = "Material of a module and supports")     \
    X(View, float, alignment, .description = "Tolerance for a kink in r-z here, at 1 GeV")         \
    X(View, float, tip_max, .unit = "cm",                                                          \
      .description = "Largest distance from the beam for a triplet that starts here")              \
    X(View, uint8_t, has_strips, .optional = true,                                                 \
      .description = "1 if any sensor measures one coordinate")
SG_SCHEMA(SgSurveyedLayers, SG_SURVEYED_LAYERS_COLUMNS, .name = "surveyed_layers",
          .kind = SG_CONDITION, .description = "One row per layer");

#define SG_SEED_LIMITS_COLUMNS(X, View)                                                            \
    X(View, float, z0_max, .unit = "cm", .description = "Largest |z| of a doublet at the beam")    \
    X(View, float, doublet_pt_min, .unit = "GeV", .description = "Lowest pT of a doublet")         \
    X(View, float, triplet_pt_min, .unit = "GeV", .description = "Lowest pT of a triplet")         \
    X(View, float, eta_max, .description = "Largest |pseudorapidity| of a seedable particle")      \
    X(View, float, layers_per_particle, .description = "Mean layers of a seedable particle")
SG_SCHEMA(SgSeedLimits, SG_SEED_LIMITS_COLUMNS, .name = "seed_limits", .kind = SG_CONDITION,
          .description = "One row: the cuts that all layers share, and the detector's reach");

#endif
