#ifndef SAGITTA_SCHEMAS_SENSORS_H
#define SAGITTA_SCHEMAS_SENSORS_H

#include <sagitta/schema.h>

/* The sensitive area is a trapezoid inside the module's rectangle. */
#define SG_SENSORS_COLUMNS(X, View)                                                                \
    X(View, uint32_t, volume_id, .description = "As in the detector table")                        \
    X(View, uint32_t, layer_id, .description = "As in the detector table")                         \
    X(View, uint32_t, module_id, .description = "As in the detector table")                        \
    X(View, float, sigma_u, .unit = "cm", .description = "Resolution along u")                     \
    X(View, float, sigma_v, .unit = "cm", .description = "Resolution along v")                     \
    X(View, float, half_u_low, .unit = "cm", .description = "Half the width at v = -half_v")       \
    X(View, float, half_u_high, .unit = "cm", .description = "Half the width at v = +half_v")
SG_SCHEMA(SgSensors, SG_SENSORS_COLUMNS, .name = "sensors", .kind = SG_CONDITION,
          .rows_of = "geometry",
          .description = "One row per module of the geometry: its name, resolution and shape");

#endif
