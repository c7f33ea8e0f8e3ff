/* One event as the steps see it. */
#ifndef PLUGINS_TRACKING_BUILDING_EVENT_H
#define PLUGINS_TRACKING_BUILDING_EVENT_H

#include "plugins/tracking/building/building.h"
#include "plugins/tracking/lib/hit_cells.h"

typedef struct {
    const Building *self;
    HitCells cells;
    uint32_t first_seed, first_seed_item; /* in the batch on the GPU; 0 on the CPU */
} Event;

SG_METHOD_INLINE SgVec3 field_at(const Event *event, SgVec3 at)
{
    const SgFieldVector field = sg_field_at(&event->self->grid, at.x, at.y, at.z);
    return sg_vec3(field.x, field.y, field.z);
}

/* The material of a layer, on the way out (1) or back (-1). */
SG_METHOD_INLINE SgMaterial material_of(const Event *event, uint32_t layer, int32_t way)
{
    SgMaterial material = event->self->tracker.layers.layers[layer].material;
    material.energy_loss *= (float)way;
    return material;
}

SG_METHOD_INLINE void move_to(const Event *event, Queue *queue, SgKalman *state,
                              const SgCrossing *crossing)
{
    sg_kalman_add_field_error(state, crossing->at.z, event->self->field_error);
    queue_move(queue, state, crossing->path, field_at(event, crossing->at));
}

/* Within a layer the field is taken as constant, which saves most of its look-ups. */
SG_METHOD_INLINE void filter_hit(const Event *event, Queue *queue, SgKalman *state, uint32_t hit,
                                 SgMaterial material, bool is_on_its_layer)
{
    const SgMeasurement measurement = measurement_of(&event->cells, hit);
    SgVec3 field = state->helix.field;
    if (!is_on_its_layer) {
        sg_kalman_add_field_error(state, measurement.at.z, event->self->field_error);
        field = field_at(event, measurement.at);
    }
    queue_hit(queue, state, &measurement, field, material);
}

#endif
