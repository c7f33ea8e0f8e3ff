/* Conditions that every tracking detector has. */
#ifndef SAGITTA_SCHEMAS_GEOMETRY_H
#define SAGITTA_SCHEMAS_GEOMETRY_H

#include <sagitta/schema.h>

#include <stdio.h>

/* No tracker's magnet is stronger, so a larger field is in another unit. */
#define SG_MAX_TESLA 10.0f

static inline SgCheck sg_check_geometry_, sg_check_field_;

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
    X(View, float, thickness, .unit = "cm", .description = "Thickness of the sensor")              \
    X(View, uint8_t, is_off, .optional = true, .description = "1 if the module gives no hits")
SG_SCHEMA(SgGeometry, SG_GEOMETRY_COLUMNS, .name = "geometry", .kind = SG_CONDITION,
          .check = sg_check_geometry_, .description = "One row per flat module of the tracker");

/* A tilted beam runs through the centre, and is at (slope_x * z, slope_y * z) from it. Positions
 * and track parameters keep the detector's axes all the same. The slopes come together, or are 0.
 */
#define SG_BEAM_SPOT_COLUMNS(X, View)                                                              \
    X(View, float, x, .unit = "cm", .description = "Centre")                                       \
    X(View, float, y, .unit = "cm", .description = "Centre")                                       \
    X(View, float, z, .unit = "cm", .description = "Centre")                                       \
    X(View, float, sigma_x, .unit = "cm", .description = "Gaussian width")                         \
    X(View, float, sigma_y, .unit = "cm", .description = "Gaussian width")                         \
    X(View, float, sigma_z, .unit = "cm", .description = "Gaussian length")                        \
    X(View, float, slope_x, .optional = true, .description = "Tilt of the beam, dx/dz")            \
    X(View, float, slope_y, .optional = true, .description = "Tilt of the beam, dy/dz")
SG_SCHEMA(SgBeamSpot, SG_BEAM_SPOT_COLUMNS, .name = "beam_spot", .kind = SG_CONDITION,
          .description = "One row: where the collisions happen");

#define SG_BEAM_SPOT_OPTIONAL SG_NAMES("slope_x", "slope_y")

/* How far collisions lie from the line along z through the centre, as a Gaussian width in cm. */
static inline float sg_beam_width(const SgBeamSpotIn *beam)
{
    const float width = beam->sigma_x[0] > beam->sigma_y[0] ? beam->sigma_x[0] : beam->sigma_y[0];
    if (!beam->slope_x || !beam->slope_y) {
        return width;
    }
    const float x = beam->slope_x[0] * beam->sigma_z[0], y = beam->slope_y[0] * beam->sigma_z[0];
    return __builtin_sqrtf(width * width + (x * x + y * y));
}

#define SG_FIELD_COLUMNS(X, View)                                                                  \
    X(View, float, tesla, .unit = "T", .description = "Field along +z at the beam spot")
SG_SCHEMA(SgField, SG_FIELD_COLUMNS, .name = "field", .kind = SG_CONDITION,
          .check = sg_check_field_, .description = "One row: the magnetic field");

/* Where a point is, seen from a module. */
typedef struct {
    float u, v;   /* along the module's axes */
    float off[3]; /* from the nearest point of its rectangle, along x, y and z */
    float distance_squared;
} SgModulePoint;

/* The point is in the detector's frame, not relative to the beam spot. */
static inline SgModulePoint sg_module_point(const SgGeometryIn *geometry, uint32_t m, float x,
                                            float y, float z)
{
    x -= geometry->x[m];
    y -= geometry->y[m];
    z -= geometry->z[m];
    SgModulePoint point;
    point.u = x * geometry->u_x[m] + y * geometry->u_y[m] + z * geometry->u_z[m];
    point.v = x * geometry->v_x[m] + y * geometry->v_y[m] + z * geometry->v_z[m];
    const float half_u = geometry->half_u[m], half_v = geometry->half_v[m];
    float u = point.u < half_u ? point.u : half_u, v = point.v < half_v ? point.v : half_v;
    u = u > -half_u ? u : -half_u;
    v = v > -half_v ? v : -half_v;
    x = point.off[0] = x - u * geometry->u_x[m] - v * geometry->v_x[m];
    y = point.off[1] = y - u * geometry->u_y[m] - v * geometry->v_y[m];
    z = point.off[2] = z - u * geometry->u_z[m] - v * geometry->v_z[m];
    point.distance_squared = x * x + y * y + z * z;
    return point;
}

/* 0, 1 or 2: the axis along which the point is farthest from the module. */
static inline int sg_worst_axis(const SgModulePoint *point)
{
    const int axis = __builtin_fabsf(point->off[1]) > __builtin_fabsf(point->off[0]);
    return __builtin_fabsf(point->off[2]) > __builtin_fabsf(point->off[axis]) ? 2 : axis;
}

static inline bool sg_has_module_shapes_(const SgGeometryIn *g)
{
    return g->x && g->y && g->z && g->u_x && g->u_y && g->u_z && g->v_x && g->v_y && g->v_z &&
           g->half_u && g->half_v;
}

static inline bool sg_check_geometry_(const void *const *views, char *problem, size_t size)
{
    const SgGeometryIn *g = (const SgGeometryIn *)views[0];
    const float tolerance = 3e-3f; /* for axes that were printed with three digits */
    for (uint32_t m = 0; sg_has_module_shapes_(g) && m < g->rows.count; m++) {
        const float uu = g->u_x[m] * g->u_x[m] + g->u_y[m] * g->u_y[m] + g->u_z[m] * g->u_z[m];
        const float vv = g->v_x[m] * g->v_x[m] + g->v_y[m] * g->v_y[m] + g->v_z[m] * g->v_z[m];
        const float uv = g->u_x[m] * g->v_x[m] + g->u_y[m] * g->v_y[m] + g->u_z[m] * g->v_z[m];
        if (!(__builtin_fabsf(uu - 1) < tolerance && __builtin_fabsf(vv - 1) < tolerance &&
              __builtin_fabsf(uv) < tolerance && g->half_u[m] > 0 && g->half_v[m] > 0)) {
            (void)snprintf(problem, size,
                           "module %u needs a size above 0, and axes u and v that are unit vectors "
                           "at a right angle",
                           m);
            return false;
        }
    }
    return true;
}

static inline bool sg_check_field_(const void *const *views, char *problem, size_t size)
{
    const SgFieldIn *field = (const SgFieldIn *)views[0];
    if (field->tesla && field->rows.count > 0 && __builtin_fabsf(field->tesla[0]) > SG_MAX_TESLA) {
        (void)snprintf(problem, size,
                       "%g T is more than a tracker's magnet has; the field must be in tesla, not "
                       "in kilogauss or gauss",
                       (double)field->tesla[0]);
        return false;
    }
    return true;
}

#endif
