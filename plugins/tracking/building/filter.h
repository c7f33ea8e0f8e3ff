/* The Kalman filter's operations, for a set of lanes: moving, updating, and finding the next layer.
 */
#ifndef PLUGINS_TRACKING_BUILDING_FILTER_H
#define PLUGINS_TRACKING_BUILDING_FILTER_H

#include "kernels/physics/kalman/kink.h"
#include "plugins/tracking/building/event.h"
#include "plugins/tracking/lib/lockstep.h"

/* Where a state is to move. */
typedef struct {
    SgVec3 at, field;
    float field_error;
    float path;
} Target;

typedef struct {
    IN_LANES(SgKalman, state);
    IN_LANES(Target, target);
    IN_LANES(SgMeasurement, hit);
    IN_LANES(SgMaterial, material);
    IN_LANES(SgWalk, walk);
    IN_LANES(SgNextLayer, barrel);
    IN_LANES(SgNextLayer, disk);
    IN_LANES(SgCrossing, crossing);
    IN_LANES(float, walk_limit);
    int32_t flags[LANES];
} Filter;

/* Within a layer the field is taken as constant, which saves most of its look-ups. */
LANE_FUNCTION void aim_at_hit(const Event *event, Filter *filter, int lane, CellHit hit,
                              SgMaterial material, bool is_on_its_layer)
{
    const SgMeasurement measurement = measurement_of(&event->cells, hit);
    Target target = {measurement.at, GET(filter->state, lane).helix.field, 0.0f, 0.0f};
    if (!is_on_its_layer) {
        target.field = sg_magnet_at(&event->self->magnet, measurement.at);
        target.field_error = event->self->field_error;
    }
    PUT(filter->target, lane, target);
    PUT(filter->hit, lane, measurement);
    PUT(filter->material, lane, material);
}

LANE_FUNCTION void aim_at_crossing(const Building *self, Filter *filter, int lane)
{
    const SgCrossing crossing = GET(filter->crossing, lane);
    const Target target = {crossing.at, sg_magnet_at(&self->magnet, crossing.at), self->field_error,
                           crossing.path};
    PUT(filter->target, lane, target);
}

LANE_FUNCTION void find_path_to_hit(Filter *filter, LaneSet set, int lane)
{
    const SgHelix helix = GET(filter->state, lane).helix;
    Target target = GET(filter->target, lane);
    target.path = sg_helix_path_to(&helix, target.at);
    PUT_IF(set, filter->target, lane, target);
    const SgMeasurement hit = GET(filter->hit, lane);
    filter->flags[lane] = -sg_is_long_strip(&hit);
}

LANE_FUNCTION void aim_at_module(Filter *filter, LaneSet set, int lane)
{
    const SgHelix helix = GET(filter->state, lane).helix;
    const SgMeasurement hit = GET(filter->hit, lane);
    const Target target = {hit.at, helix.field, 0.0f, sg_helix_path_to_module(&helix, &hit)};
    PUT_IF(set, filter->target, lane, target);
}

LANE_FUNCTION void move_lane(Filter *filter, LaneSet set, int lane)
{
    SgKalman state = GET(filter->state, lane);
    const Target target = GET(filter->target, lane);
    sg_kalman_add_field_error(&state, target.at.z, target.field_error);
    sg_kalman_move(&state, target.path, target.field);
    PUT_IF(set, filter->state, lane, state);
}

LANE_FUNCTION void update_lane(Filter *filter, LaneSet set, int lane)
{
    SgKalman state = GET(filter->state, lane);
    const SgMeasurement hit = GET(filter->hit, lane);
    sg_kalman_update(&state, &hit, GET(filter->material, lane));
    PUT_IF(set, filter->state, lane, state);
}

/* Takes the lanes to what they aim at, and updates those that aim at a hit. A long strip needs a
 * second move, onto its module. The loop keeps the code small enough for a GPU's cache. */
SG_METHOD_INLINE void move_and_update(Filter *filter, LaneSet to_hit, LaneSet to_crossing)
{
    COMPUTE(lane, to_hit, find_path_to_hit(filter, to_hit, lane));
    LaneSet to_strip = lanes_with(to_hit, filter->flags);
    NO_UNROLLING
    for (LaneSet moving = to_hit | to_crossing; moving != 0; moving = to_strip, to_strip = 0) {
        COMPUTE(lane, moving, move_lane(filter, moving, lane));
        COMPUTE(lane, to_strip, aim_at_module(filter, to_strip, lane));
    }
    COMPUTE(lane, to_hit, update_lane(filter, to_hit, lane));
}

/* Scatters a state in the layer on which it stands, where it has no hit. */
LANE_FUNCTION void cross_layer(Filter *filter, int lane, SgMaterial material, float facing)
{
    SgKalman state = GET(filter->state, lane);
    sg_kalman_cross(&state, material, facing);
    PUT(filter->state, lane, state);
}

/* Allows for a kink between a state and a hit. */
LANE_FUNCTION void allow_kink(const Event *event, Filter *filter, int lane, uint32_t hit)
{
    SgKalman state = GET(filter->state, lane);
    const SgVec3 offset = sg_helix_offset(&state.helix, hit_at(&event->cells, hit).at);
    sg_kalman_add_kink(&state, sg_helix_along(&state.helix, offset), event->self->kink);
    PUT(filter->state, lane, state);
}

LANE_FUNCTION void walk_lane(Filter *filter, LaneSet set, int lane, int32_t way)
{
    const SgHelix helix = GET(filter->state, lane).helix;
    SgWalk walk = GET(filter->walk, lane);
    SgCrossing crossing;
    filter->flags[lane] = sg_walk_step(&helix, GET(filter->barrel, lane), GET(filter->disk, lane),
                                       &walk, way, GET(filter->walk_limit, lane), &crossing);
    PUT_IF(set, filter->walk, lane, walk);
    PUT_IF(set, filter->crossing, lane, crossing);
}

/* sg_walk_on() from `state`, `walk` and `walk_limit` to `crossing`. Called by the whole warp. */
SG_METHOD_INLINE void walk_on(const SgLayers *all, Filter *filter, LaneSet set, int32_t way)
{
    while (any_lane(set)) {
        FOR_LANES_IN (lane, set) {
            SgWalk walk = GET(filter->walk, lane);
            const SgHelix helix = GET(filter->state, lane).helix;
            if (way > 0) {
                sg_walk_skip_outwards(all, &helix, &walk);
            } else {
                sg_walk_skip_inwards(all, &helix, &walk);
            }
            PUT(filter->walk, lane, walk);
            PUT(filter->barrel, lane,
                sg_next_layer(all->layers, all->barrels, all->n_barrels, walk.barrel));
            PUT(filter->disk, lane,
                sg_next_layer(all->layers, all->disks, all->n_disks, walk.disk));
        }
        COMPUTE(lane, set, walk_lane(filter, set, lane, way));
        set = lanes_with(set, filter->flags);
    }
}

#endif
