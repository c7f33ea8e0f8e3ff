/* The transport in a tracker with sensors of any shape and, optionally, a field map. */
#ifndef PLUGINS_SIMULATION_LIB_SENSOR_TRANSPORT_H
#define PLUGINS_SIMULATION_LIB_SENSOR_TRANSPORT_H

#include "plugins/conditions/lib/field_map.h"
#include "plugins/lib/row_count.h"
#include "plugins/simulation/lib/sensor_shape.h"
#include "plugins/simulation/lib/transport.h"

typedef struct {
    const SgGeometryIn *geometry;
    const SgSensorsIn *sensors;
    const SgSensorCornersIn *corners; /* need not be bound */
    const SgBeamSpotIn *beam_spot;
    const SgFieldIn *field;
    const SgFieldMapIn *field_map; /* need not be bound */
} SgSensorViews;

/* Whether sg_sensor() may be called for every module. */
static inline SgStatus sg_check_sensors(SgCall *call, SgSensorViews tracker)
{
    const SgSensorsIn *sensors = tracker.sensors;
    if (check_row_count(call, "sensors", sensors->rows, tracker.geometry->rows.count)) {
        return call->status;
    }
    if (sensors->n_corners && !(sensors->is_strip && sensors->axis && sensors->focus_u &&
                                sensors->focus_v && sensors->first_corner)) {
        return sg_fail(call, "the sensors have only some of their optional columns");
    }
    for (uint32_t m = 0; m < sensors->rows.count; m++) {
        if (sensors->n_corners && sensors->n_corners[m] > 0 &&
            (uint64_t)sensors->first_corner[m] + sensors->n_corners[m] >
                tracker.corners->rows.count) {
            return sg_fail(call,
                           "module %u is a polygon, but the input `corners` lacks its corners", m);
        }
        if (!(sensors->half_u_low[m] > 0.0f && sensors->half_u_high[m] > 0.0f &&
              tracker.geometry->half_v[m] > 0.0f)) {
            return sg_fail(call, "module %u has no sensitive area", m);
        }
    }
    return SG_OK;
}

/* In place of sg_transport_prepare(). */
static inline SgStatus sg_sensor_transport_prepare(SgTransport *transport, SgCall *call,
                                                   SgSensorViews tracker)
{
    if (sg_check_sensors(call, tracker) != SG_OK) {
        return call->status;
    }
    if (sg_is_bound(tracker.field_map->rows) &&
        sg_field_grid_prepare(&transport->field_map, call, tracker.field_map, tracker.beam_spot) !=
            SG_OK) {
        return call->status;
    }
    return sg_transport_prepare(transport, call, tracker.geometry, tracker.beam_spot,
                                tracker.field);
}

#endif
