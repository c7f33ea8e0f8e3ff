/* Conditions that every tracking detector has. */
#ifndef SAGITTA_SCHEMAS_GEOMETRY_H
#define SAGITTA_SCHEMAS_GEOMETRY_H

#include <sagitta/schema.h>

/* A point (a, b) of a module's local frame is at centre + a * u + b * v. */
#define SG_GEOMETRY_COLUMNS(X, View)                                                               \
    X(View, uint32_t, layer, .description = "Layer, counted from 0")                               \
    X(View, uint8_t, in_barrel, .description = "1 in a barrel layer, 0 in a disk")                 \
    X(View, uint32_t, ladder, .description = "Barrel ladder, in order of azimuth; 0 in a disk")    \
    X(View, float, x, .unit = "cm", .description = "Centre, not relative to the beam spot")        \
    X(View, float, y, .unit = "cm", .description = "Centre, not relative to the beam spot")        \
    X(View, float, z, .unit = "cm", .description = "Centre, not relative to the beam spot")        \
    X(View, float, u_x, .description = "Unit vector u, the local x axis")                          \
    X(View, float, u_y, .description = "Unit vector u, the local x axis")                          \
    X(View, float, u_z, .description = "Unit vector u, the local x axis")                          \
    X(View, float, v_x, .description = "Unit vector v, the local y axis")                          \
    X(View, float, v_y, .description = "Unit vector v, the local y axis")                          \
    X(View, float, v_z, .description = "Unit vector v, the local y axis")                          \
    X(View, float, half_u, .unit = "cm", .description = "Half the extent along u")                 \
    X(View, float, half_v, .unit = "cm", .description = "Half the extent along v")                 \
    X(View, float, thickness, .unit = "cm", .description = "Thickness of the sensor")
SG_SCHEMA(SgGeometry, SG_GEOMETRY_COLUMNS, .name = "geometry", .kind = SG_CONDITION,
          .description = "One row per flat module of the tracker");

#define SG_BEAM_SPOT_COLUMNS(X, View)                                                              \
    X(View, float, x, .unit = "cm", .description = "Centre")                                       \
    X(View, float, y, .unit = "cm", .description = "Centre")                                       \
    X(View, float, z, .unit = "cm", .description = "Centre")                                       \
    X(View, float, sigma_x, .unit = "cm", .description = "Gaussian width")                         \
    X(View, float, sigma_y, .unit = "cm", .description = "Gaussian width")                         \
    X(View, float, sigma_z, .unit = "cm", .description = "Gaussian length")
SG_SCHEMA(SgBeamSpot, SG_BEAM_SPOT_COLUMNS, .name = "beam_spot", .kind = SG_CONDITION,
          .description = "One row: where the collisions happen");

#define SG_FIELD_COLUMNS(X, View)                                                                  \
    X(View, float, tesla, .unit = "T", .description = "Field along +z at the beam spot")
SG_SCHEMA(SgField, SG_FIELD_COLUMNS, .name = "field", .kind = SG_CONDITION,
          .description = "One row: the magnetic field");

#endif
