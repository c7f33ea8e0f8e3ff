/* A sensor's outline and strips, in the frame (u, v) of its module. Lengths are in cm. */
#ifndef PLUGINS_SIMULATION_LIB_SENSOR_SHAPE_H
#define PLUGINS_SIMULATION_LIB_SENSOR_SHAPE_H

#include <sagitta/kernels/maths.h>
#include <sagitta/plugin.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/sensors.h>

typedef struct {
    float u, v;
} SgLocal;

/* A row of `sensors`. */
typedef struct {
    float half_u_low, half_u_high, half_v;
    uint32_t n_corners;
    const float *corner_u, *corner_v;
    bool is_strip;
    SgSensorAxis axis;
    SgLocal focus;
    float sigma_across, sigma_along;
} SgSensor;

/* A position, and a row of `hit_errors`. */
typedef struct {
    SgLocal at, along;
    float var_across, var_along;
    bool is_strip;
} SgLocalHit;

/* `corners` need be bound only if the sensor has any. */
static inline SgSensor sg_sensor(const SgGeometryIn *geometry, const SgSensorsIn *sensors,
                                 const SgSensorCornersIn *corners, uint32_t m)
{
    SgSensor sensor = {.half_u_low = sensors->half_u_low[m],
                       .half_u_high = sensors->half_u_high[m],
                       .half_v = geometry->half_v[m]};
    if (sensors->n_corners) {
        sensor.n_corners = sensors->n_corners[m];
        sensor.is_strip = sensors->is_strip[m];
        sensor.axis = (SgSensorAxis)sensors->axis[m];
        sensor.focus = (SgLocal){sensors->focus_u[m], sensors->focus_v[m]};
    }
    if (sensor.n_corners > 0) {
        sensor.corner_u = corners->u + sensors->first_corner[m];
        sensor.corner_v = corners->v + sensors->first_corner[m];
    }
    sensor.sigma_across = (sensor.axis == SG_ALONG_U ? sensors->sigma_v : sensors->sigma_u)[m];
    sensor.sigma_along = (sensor.axis == SG_ALONG_U ? sensors->sigma_u : sensors->sigma_v)[m];
    return sensor;
}

static inline SgLocal sg_local_step(SgLocal from, SgLocal direction, float length)
{
    return (SgLocal){from.u + length * direction.u, from.v + length * direction.v};
}

static inline SgLocal sg_local_between(SgLocal from, SgLocal to)
{
    return (SgLocal){to.u - from.u, to.v - from.v};
}

static inline float sg_local_dot(SgLocal a, SgLocal b)
{
    return a.u * b.u + a.v * b.v;
}

/* At a right angle: u, if `along` is v. */
static inline SgLocal sg_local_across(SgLocal along)
{
    return (SgLocal){along.v, -along.u};
}

static inline uint32_t sg_sensor_edges_(const SgSensor *sensor)
{
    return sensor->n_corners > 0 ? sensor->n_corners : 4;
}

/* The first corner follows the last. */
static inline SgLocal sg_sensor_corner_(const SgSensor *sensor, uint32_t k)
{
    k = k == sg_sensor_edges_(sensor) ? 0 : k;
    if (sensor->n_corners > 0) {
        return (SgLocal){sensor->corner_u[k], sensor->corner_v[k]};
    }
    const float half_u = k < 2 ? sensor->half_u_low : sensor->half_u_high;
    return (SgLocal){k == 1 || k == 2 ? half_u : -half_u, k < 2 ? -sensor->half_v : sensor->half_v};
}

/* For a point of the module's rectangle. A point is in a polygon if an odd number of its edges lie
 * to one side. */
static inline bool sg_is_on_sensor(const SgSensor *sensor, SgLocal at)
{
    if (sensor->n_corners == 0) {
        const float low = sensor->half_u_low, high = sensor->half_u_high;
        return fabsf(at.u) <= low + (0.5f + 0.5f * at.v / sensor->half_v) * (high - low);
    }
    bool is_inside = false;
    for (uint32_t k = 0; k < sensor->n_corners; k++) {
        const SgLocal a = sg_sensor_corner_(sensor, k), b = sg_sensor_corner_(sensor, k + 1);
        is_inside ^=
            (a.v > at.v) != (b.v > at.v) && at.u < a.u + (at.v - a.v) / (b.v - a.v) * (b.u - a.u);
    }
    return is_inside;
}

/* 0 on the sensor. */
static inline float sg_sensor_distance_squared(const SgSensor *sensor, SgLocal at)
{
    float least = fabsf(at.v) <= sensor->half_v && sg_is_on_sensor(sensor, at) ? 0.0f : INFINITY;
    for (uint32_t k = 0; least > 0.0f && k < sg_sensor_edges_(sensor); k++) {
        const SgLocal corner = sg_sensor_corner_(sensor, k);
        const SgLocal edge = sg_local_between(corner, sg_sensor_corner_(sensor, k + 1));
        const SgLocal to_point = sg_local_between(corner, at);
        const float share =
            sg_local_dot(to_point, edge) / sg_maxf(sg_local_dot(edge, edge), 1e-20f);
        const SgLocal off = sg_local_step(to_point, edge, -sg_clampf(share, 0.0f, 1.0f));
        least = sg_minf(least, sg_local_dot(off, off));
    }
    return least;
}

/* The unit vector along the sensor's axis at a point. */
static inline SgLocal sg_sensor_axis_at(const SgSensor *sensor, SgLocal at)
{
    if (sensor->axis != SG_FROM_FOCUS) {
        return sensor->axis == SG_ALONG_U ? (SgLocal){1, 0} : (SgLocal){0, 1};
    }
    const SgLocal out = sg_local_between(sensor->focus, at);
    const float radius = sqrtf(sg_local_dot(out, out));
    return radius > 0.0f ? (SgLocal){out.u / radius, out.v / radius} : (SgLocal){0, 1};
}

/* A hit at the point itself, with the sensor's resolutions. */
static inline SgLocalHit sg_sensor_hit(const SgSensor *sensor, SgLocal at)
{
    return (SgLocalHit){at, sg_sensor_axis_at(sensor, at),
                        sensor->sigma_across * sensor->sigma_across,
                        sensor->sigma_along * sensor->sigma_along, sensor->is_strip};
}

/* Widens `ends` to where the strip through a point meets the outline, counted from that point. */
static inline void sg_strip_ends_(const SgSensor *sensor, SgLocal at, float ends[2])
{
    const SgLocal along = sg_sensor_axis_at(sensor, at), across = sg_local_across(along);
    const float focus = sensor->axis == SG_FROM_FOCUS
                            ? sg_local_dot(sg_local_between(at, sensor->focus), along)
                            : -INFINITY;
    for (uint32_t k = 0; k < sg_sensor_edges_(sensor); k++) {
        const SgLocal a = sg_local_between(at, sg_sensor_corner_(sensor, k));
        const SgLocal b = sg_local_between(at, sg_sensor_corner_(sensor, k + 1));
        const float off_a = sg_local_dot(a, across), off_b = sg_local_dot(b, across);
        if ((off_a > 0.0f) == (off_b > 0.0f)) {
            continue;
        }
        const SgLocal edge = sg_local_between(a, b);
        const float end = sg_local_dot(sg_local_step(a, edge, off_a / (off_a - off_b)), along);
        if (end >= focus) {
            ends[0] = sg_minf(ends[0], end);
            ends[1] = sg_maxf(ends[1], end);
        }
    }
}

/* The hit of the strip through a point: at the strip's middle, and anywhere along its length. An
 * error may have put the point beside the sensor; the nearest strip then gives the length. */
static inline SgLocalHit sg_strip_hit(const SgSensor *sensor, SgLocal at)
{
    const float margin = 1e-4f;      /* cm; a strip on the very edge would end by rounding */
    const float least_share = 0.05f; /* of the sensor's length: a corner's strips are not points */
    const float size = 2 * (sensor->half_v + sg_maxf(sensor->half_u_low, sensor->half_u_high));
    SgLocalHit hit = sg_sensor_hit(sensor, at);
    float ends[2] = {INFINITY, -INFINITY};
    for (int k = 0; k < 20 && !(ends[1] > ends[0]) && margin * (float)(1 << k) < size; k++) {
        const float aside = margin * (float)(1 << k);
        sg_strip_ends_(sensor, sg_local_step(at, sg_local_across(hit.along), aside), ends);
        sg_strip_ends_(sensor, sg_local_step(at, sg_local_across(hit.along), -aside), ends);
    }
    const bool is_found = ends[1] > ends[0];
    const float length =
        is_found ? sg_maxf(ends[1] - ends[0], least_share * 2 * sensor->half_v) : size;
    hit.at = sg_local_step(at, hit.along, is_found ? 0.5f * (ends[0] + ends[1]) : 0.0f);
    hit.var_along = length * length / 12;
    hit.is_strip = true;
    return hit;
}

/* Fills the columns of a hit that follow from it, which are all but module, x, y, z and id. */
static inline void sg_store_local_hit(SgHits *hits, uint32_t row, SgLocalHit hit)
{
    const float uu = hit.along.u * hit.along.u, vv = hit.along.v * hit.along.v;
    hits->local_x[row] = hit.at.u;
    hits->local_y[row] = hit.at.v;
    hits->var_x[row] = vv * hit.var_across + uu * hit.var_along;
    hits->var_y[row] = uu * hit.var_across + vv * hit.var_along;
    hits->charge[row] = 0;
    hits->size_x[row] = hits->size_y[row] = 0;
}

/* Does nothing unless `errors` is bound. */
static inline void sg_append_hit_errors(SgCall *call, SgHitErrors *errors, SgLocalHit hit)
{
    const uint32_t row = errors->rows.count;
    if (sg_is_bound(errors->rows) && sg_resize(call, &errors->rows, (uint64_t)row + 1)) {
        errors->is_strip[row] = hit.is_strip;
        errors->along_u[row] = hit.along.u;
        errors->along_v[row] = hit.along.v;
        errors->var_across[row] = hit.var_across;
        errors->var_along[row] = hit.var_along;
    }
}

#endif
