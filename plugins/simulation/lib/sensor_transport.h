/* The transport in a tracker with trapezoidal sensors and, optionally, a field map. */
#ifndef PLUGINS_SIMULATION_LIB_SENSOR_TRANSPORT_H
#define PLUGINS_SIMULATION_LIB_SENSOR_TRANSPORT_H

#include "plugins/conditions/lib/field_map.h"
#include "plugins/lib/row_count.h"
#include "plugins/simulation/lib/transport.h"

#include <sagitta/schemas/sensors.h>

typedef struct {
    const SgGeometryIn *geometry;
    const SgSensorsIn *sensors;
    const SgBeamSpotIn *beam_spot;
    const SgFieldIn *field;
    const SgFieldMapIn *field_map; /* need not be bound */
} SgSensorViews;

/* In place of sg_transport_prepare(). */
static inline SgStatus sg_sensor_transport_prepare(SgTransport *transport, SgCall *call,
                                                   SgSensorViews tracker)
{
    const SgSensorsIn *sensors = tracker.sensors;
    if (check_row_count(call, "sensors", sensors->rows, tracker.geometry->rows.count)) {
        return call->status;
    }
    for (uint32_t m = 0; m < sensors->rows.count; m++) {
        if (!(sensors->half_u_low[m] > 0.0f && sensors->half_u_high[m] > 0.0f &&
              tracker.geometry->half_v[m] > 0.0f)) {
            return sg_fail(call, "module %u has no sensitive area", m);
        }
    }
    if (sg_is_bound(tracker.field_map->rows) &&
        sg_field_grid_prepare(&transport->field_map, call, tracker.field_map, tracker.beam_spot) !=
            SG_OK) {
        return call->status;
    }
    return sg_transport_prepare(transport, call, tracker.geometry, tracker.beam_spot,
                                tracker.field);
}

/* Whether the point (u, v) of a module's rectangle is in its trapezoid. */
static inline bool sg_is_on_sensor(const SgGeometryIn *geometry, const SgSensorsIn *sensors,
                                   uint32_t module, float u, float v)
{
    const float low = sensors->half_u_low[module], high = sensors->half_u_high[module];
    return fabsf(u) <= low + (0.5f + 0.5f * v / geometry->half_v[module]) * (high - low);
}

#endif
