/* The pixel grid of each module, and the constants that turn clusters into positions. */
#ifndef SAGITTA_SCHEMAS_PIXEL_SENSORS_H
#define SAGITTA_SCHEMAS_PIXEL_SENSORS_H

#include <sagitta/schema.h>

/* Rows run along the local x axis and columns along y. Where two chips meet, the pixel on either
 * side is big: twice as wide. */
#define SG_PIXEL_SENSORS_COLUMNS(X, View)                                                          \
    X(View, uint16_t, n_rows, .description = "Pixels along x")                                     \
    X(View, uint16_t, n_columns, .description = "Pixels along y")                                  \
    X(View, uint16_t, chip_rows, .description = "Rows of one chip")                                \
    X(View, uint16_t, chip_columns, .description = "Columns of one chip")                          \
    X(View, uint8_t, big_border_x, .description = "1 if the first and last row are big too")       \
    X(View, uint8_t, big_border_y, .description = "1 if the first and last column are big too")    \
    X(View, float, pitch_x, .unit = "cm", .description = "Width of a normal pixel")                \
    X(View, float, pitch_y, .unit = "cm", .description = "Length of a normal pixel")               \
    X(View, float, shift_x, .unit = "cm", .description = "Lorentz shift, added to a position")     \
    X(View, float, shift_y, .unit = "cm", .description = "Lorentz shift, added to a position")     \
    X(View, float, drift_x, .unit = "cm", .description = "Lorentz width, across the thickness")    \
    X(View, float, drift_y, .unit = "cm", .description = "Lorentz width, across the thickness")    \
    X(View, float, origin_x, .unit = "cm", .description = "The global origin, in the local frame") \
    X(View, float, origin_y, .unit = "cm", .description = "The global origin, in the local frame") \
    X(View, float, origin_z, .unit = "cm", .description = "The global origin, in the local frame") \
    X(View, float, error_x, .unit = "cm", .description = "Error of a cluster of several rows")     \
    X(View, float, error_x_single, .unit = "cm", .description = "Error of one normal row")         \
    X(View, float, error_x_big, .unit = "cm", .description = "Error of one big row")               \
    X(View, float, error_y, .unit = "cm", .description = "Error of a cluster of several columns")  \
    X(View, float, error_y_single, .unit = "cm", .description = "Error of one normal column")      \
    X(View, float, error_y_big, .unit = "cm", .description = "Error of one big column")
SG_SCHEMA(SgPixelSensors, SG_PIXEL_SENSORS_COLUMNS, .name = "pixel_sensors", .kind = SG_CONDITION,
          .rows_of = "geometry",
          .description = "One row per module of the geometry: its pixel grid and errors");

#endif
