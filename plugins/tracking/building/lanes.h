/* The CPU collects filter operations until it has one for each vector lane, then runs them all. */
#ifndef PLUGINS_TRACKING_BUILDING_LANES_H
#define PLUGINS_TRACKING_BUILDING_LANES_H

#include "kernels/physics/kalman/kalman.h"
#include "plugins/lib/atomics.h"
#include "plugins/lib/vector.h"

/* One 32-bit word of a struct, for all lanes. A struct is stored as an array of these. */
typedef float Word[SG_LANES];
#define IN_LANES(Type, name) Word name[sizeof(Type) / sizeof(float)]
#define LOAD(value, words, lane) load_lane(&(value), words, lane, sizeof(value))
#define STORE(words, lane, value) store_lane(words, lane, &(value), sizeof(value))

/* Unrolled, so that the compiler keeps each member of the struct in a register. */
SG_INLINE void load_lane(void *value, Word *words, size_t lane, size_t size)
{
    SG_KALMAN_UNROLL
    for (size_t k = 0; k < size / sizeof(float); k++) {
        ((float *)value)[k] = words[k][lane];
    }
}

SG_INLINE void store_lane(Word *words, size_t lane, const void *value, size_t size)
{
    SG_KALMAN_UNROLL
    for (size_t k = 0; k < size / sizeof(float); k++) {
        words[k][lane] = ((const float *)value)[k];
    }
}

/* Waiting operations of one kind. Lanes beyond `count` hold old values, or zeros at first. */
typedef struct {
    _Alignas(64) IN_LANES(SgKalman, state);
    IN_LANES(SgVec3, field);
    IN_LANES(SgMeasurement, hit);
    IN_LANES(SgMaterial, material);
    Word path;
    SgKalman *results[SG_LANES];
    uint32_t count;
} Operations;

typedef struct {
    Operations moves, hits;
} Queue;

SG_INLINE void run_lane(Operations *operations, size_t lane, bool has_hit)
{
    SgKalman state;
    SgVec3 field;
    SgMeasurement hit;
    SgMaterial material;
    LOAD(state, operations->state, lane);
    LOAD(field, operations->field, lane);
    LOAD(hit, operations->hit, lane);
    LOAD(material, operations->material, lane);
    if (has_hit) {
        sg_kalman_add_hit(&state, &hit, field, material);
    } else {
        sg_kalman_move(&state, operations->path[lane], field);
    }
    STORE(operations->state, lane, state);
}

static void run_operations(Operations *operations, bool has_hit)
{
    if (has_hit) {
        SG_FOR_LANES (lane) {
            run_lane(operations, lane, true);
        }
    } else {
        SG_FOR_LANES (lane) {
            run_lane(operations, lane, false);
        }
    }
    for (uint32_t lane = 0; lane < operations->count; lane++) {
        LOAD(*operations->results[lane], operations->state, lane);
    }
    operations->count = 0;
}

SG_INLINE void add_operation(Operations *operations, SgKalman *state, SgVec3 field, bool has_hit)
{
    STORE(operations->state, operations->count, *state);
    STORE(operations->field, operations->count, field);
    operations->results[operations->count++] = state;
    if (operations->count == SG_LANES) {
        run_operations(operations, has_hit);
    }
}

SG_METHOD_INLINE void queue_move(Queue *queue, SgKalman *state, float path, SgVec3 field)
{
    queue->moves.path[queue->moves.count] = path;
    add_operation(&queue->moves, state, field, false);
}

SG_METHOD_INLINE void queue_hit(Queue *queue, SgKalman *state, const SgMeasurement *hit,
                                SgVec3 field, SgMaterial material)
{
    STORE(queue->hits.hit, queue->hits.count, *hit);
    STORE(queue->hits.material, queue->hits.count, material);
    add_operation(&queue->hits, state, field, true);
}

SG_METHOD_INLINE void queue_flush(Queue *queue)
{
    if (queue->moves.count > 0) {
        run_operations(&queue->moves, false);
    }
    if (queue->hits.count > 0) {
        run_operations(&queue->hits, true);
    }
}

#endif
