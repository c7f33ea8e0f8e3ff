/* The sensors of a tracker that is given as a table, and what they measure. */
#ifndef SAGITTA_SCHEMAS_SENSORS_H
#define SAGITTA_SCHEMAS_SENSORS_H

#include <sagitta/schema.h>

/* The direction of a sensor's strips, or of its second coordinate. */
typedef enum { SG_ALONG_V, SG_ALONG_U, SG_FROM_FOCUS } SgSensorAxis;

/* The sensitive area lies inside the module's rectangle. It is the polygon of the sensor's corners
 * if it has any, and else a trapezoid. With a focus, sigma_u is across the line from the focus, and
 * sigma_v along it. The optional columns come together; without them, all their values are 0. */
#define SG_SENSORS_COLUMNS(X, View)                                                                \
    X(View, uint32_t, volume_id, .description = "As in the detector table")                        \
    X(View, uint32_t, layer_id, .description = "As in the detector table")                         \
    X(View, uint32_t, module_id, .description = "As in the detector table")                        \
    X(View, float, sigma_u, .unit = "cm", .description = "Resolution along u")                     \
    X(View, float, sigma_v, .unit = "cm", .description = "Resolution along v")                     \
    X(View, float, half_u_low, .unit = "cm", .description = "Half the width at v = -half_v")       \
    X(View, float, half_u_high, .unit = "cm", .description = "Half the width at v = +half_v")      \
    X(View, uint8_t, is_strip, .optional = true, .description = "1 if it measures one coordinate") \
    X(View, uint8_t, axis, .optional = true,                                                       \
      .description = "Its strips run along v (0), along u (1) or away from the focus (2)")         \
    X(View, float, focus_u, .optional = true, .unit = "cm", .description = "Where strips meet")    \
    X(View, float, focus_v, .optional = true, .unit = "cm", .description = "Where strips meet")    \
    X(View, uint32_t, first_corner, .optional = true, .description = "A row of sensors.corners")   \
    X(View, uint32_t, n_corners, .optional = true, .description = "0 for a trapezoid")
SG_SCHEMA(SgSensors, SG_SENSORS_COLUMNS, .name = "sensors", .kind = SG_CONDITION,
          .rows_of = "geometry",
          .description = "One row per module of the geometry: its name, resolution and shape");

#define SG_SENSORS_OPTIONAL                                                                        \
    SG_NAMES("is_strip", "axis", "focus_u", "focus_v", "first_corner", "n_corners")

#define SG_SENSOR_CORNERS_COLUMNS(X, View)                                                         \
    X(View, float, u, .unit = "cm", .description = "Position along the module's u axis")           \
    X(View, float, v, .unit = "cm", .description = "Position along the module's v axis")
SG_SCHEMA(SgSensorCorners, SG_SENSOR_CORNERS_COLUMNS, .name = "sensor_corners",
          .kind = SG_CONDITION,
          .description = "One row per corner of a sensor that is a polygon, in order around it");

/* A hit's errors along and across this direction are independent. Where it is not one of the
 * module's axes, the hit's var_x and var_y are the projections of these variances: they lack the
 * correlation, so they cover the hit but are less precise. */
#define SG_HIT_ERRORS_COLUMNS(X, View)                                                             \
    X(View, uint8_t, is_strip, .description = "1 if only the position across was measured")        \
    X(View, float, along_u, .description = "Unit vector along the strip, in the module's frame")   \
    X(View, float, along_v, .description = "Unit vector along the strip, in the module's frame")   \
    X(View, float, var_across, .unit = "cm^2", .description = "Variance across that direction")    \
    X(View, float, var_along, .unit = "cm^2",                                                      \
      .description = "Variance along it; for a strip, its length squared over 12")
SG_SCHEMA(SgHitErrors, SG_HIT_ERRORS_COLUMNS, .name = "hit_errors", .rows_of = "hits",
          .description = "One row per hit: what it measures, and in which direction");

#endif
