#ifndef SAGITTA_SCHEMAS_HITS_H
#define SAGITTA_SCHEMAS_HITS_H

#include <sagitta/schema.h>

/* The covariance of a position is var_x * u u' + var_y * v v', with the axes of its module. A size
 * is in eighths of a pitch, negated at the module's border, and 0 if unknown. */
#define SG_HITS_COLUMNS(X, View)                                                                   \
    X(View, uint32_t, module, .refers_to = "geometry", .description = "The hit's module")          \
    X(View, float, x, .unit = "cm", .description = "Position relative to the beam spot")           \
    X(View, float, y, .unit = "cm", .description = "Position relative to the beam spot")           \
    X(View, float, z, .unit = "cm", .description = "Position relative to the beam spot")           \
    X(View, float, local_x, .unit = "cm", .description = "Position along the module's u axis")     \
    X(View, float, local_y, .unit = "cm", .description = "Position along the module's v axis")     \
    X(View, float, var_x, .unit = "cm^2", .description = "Variance of local_x")                    \
    X(View, float, var_y, .unit = "cm^2", .description = "Variance of local_y")                    \
    X(View, uint32_t, charge, .unit = "e", .description = "Charge of the cluster; 0 if unknown")   \
    X(View, int16_t, size_x, .unit = "pitch/8", .description = "Extent along u; < 0 at a border")  \
    X(View, int16_t, size_y, .unit = "pitch/8", .description = "Extent along v; < 0 at a border")  \
    X(View, int64_t, id, .optional = true, .description = "The table's hit_id, or its row number")
SG_SCHEMA(SgHits, SG_HITS_COLUMNS, .name = "hits",
          .description = "One row per measured point, in any order; pixel hit k is cluster k");

#define SG_HIT_MASK_COLUMNS(X, View)                                                               \
    X(View, uint8_t, used, .description = "1 if the hit is taken, and may not be used again")
SG_SCHEMA(SgHitMask, SG_HIT_MASK_COLUMNS, .name = "hit_mask", .description = "One row per hit");

#endif
