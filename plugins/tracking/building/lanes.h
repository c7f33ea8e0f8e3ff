/* How the CPU runs the steps: filter operations wait until there is one for every vector lane. */
#ifndef PLUGINS_TRACKING_BUILDING_LANES_H
#define PLUGINS_TRACKING_BUILDING_LANES_H

#include "kernels/physics/kalman/kalman.h"
#include "plugins/lib/atomics.h"
#include "plugins/lib/vector.h"

/* An operation with its state, as words that are dealt out to the lanes. */
typedef struct {
    SgKalman state;
    SgVec3 field;
    float path;
    SgMeasurement hit;
    SgMaterial material;
} Operation;

enum {
    STATE_WORDS = sizeof(SgKalman) / sizeof(float),
    OPERATION_WORDS = sizeof(Operation) / sizeof(float),
};

/* Idle lanes repeat old work, and begin as zeros. */
typedef struct {
    _Alignas(64) float words[OPERATION_WORDS][SG_LANES];
    SgKalman *states[SG_LANES];
    uint32_t count;
} Lanes;

typedef struct {
    Lanes moves, hits;
} Queue;

/* clang-format off */
#define FOR_SPACE_(X, member) X(member.x) X(member.y) X(member.z)
#define FOR_STATE_WORDS(X)                                                                         \
    FOR_SPACE_(X, state.helix.at) FOR_SPACE_(X, state.helix.field)                                 \
    X(state.helix.cos) X(state.helix.sin) X(state.helix.cot) X(state.helix.qpt)                    \
    X(state.cov[0]) X(state.cov[1]) X(state.cov[2]) X(state.cov[3]) X(state.cov[4])                \
    X(state.cov[5]) X(state.cov[6]) X(state.cov[7]) X(state.cov[8]) X(state.cov[9])                \
    X(state.cov[10]) X(state.cov[11]) X(state.cov[12]) X(state.cov[13]) X(state.cov[14])           \
    X(state.chi2) X(state.area2) X(state.facing)
#define FOR_OTHER_WORDS(X)                                                                         \
    FOR_SPACE_(X, field) X(path) FOR_SPACE_(X, hit.at) FOR_SPACE_(X, hit.u) FOR_SPACE_(X, hit.v)   \
    X(hit.var_u) X(hit.var_v) X(material.scattering) X(material.energy_loss) X(material.min_qpt)
#define LANE_WORD_(member) lanes->words[offsetof(Operation, member) / sizeof(float)][lane]
#define LOAD_WORD(member) operation.member = LANE_WORD_(member);
#define STORE_WORD(member) LANE_WORD_(member) = operation.member;
/* clang-format on */

/* Member by member, so that the compiler keeps each in a vector register. */
SG_INLINE void run_lane(Lanes *lanes, size_t lane, bool has_hit)
{
    Operation operation;
    FOR_STATE_WORDS(LOAD_WORD)
    FOR_OTHER_WORDS(LOAD_WORD)
    if (has_hit) {
        sg_kalman_add_hit(&operation.state, &operation.hit, operation.field, operation.material);
    } else {
        sg_kalman_move(&operation.state, operation.path, operation.field);
    }
    FOR_STATE_WORDS(STORE_WORD)
}

static void return_states(Lanes *lanes)
{
    for (uint32_t lane = 0; lane < lanes->count; lane++) {
        float words[STATE_WORDS];
        SG_KALMAN_UNROLL
        for (size_t word = 0; word < STATE_WORDS; word++) {
            words[word] = lanes->words[word][lane];
        }
        memcpy(lanes->states[lane], words, sizeof words);
    }
    lanes->count = 0;
}

static void run_moves(Lanes *lanes)
{
    SG_FOR_LANES (lane) {
        run_lane(lanes, lane, false);
    }
    return_states(lanes);
}

static void run_hits(Lanes *lanes)
{
    SG_FOR_LANES (lane) {
        run_lane(lanes, lane, true);
    }
    return_states(lanes);
}

SG_INLINE void deal_words(Lanes *lanes, size_t offset, const void *from, size_t size)
{
    SG_KALMAN_UNROLL
    for (size_t word = 0; word < size / sizeof(float); word++) {
        memcpy(&lanes->words[offset / sizeof(float) + word][lanes->count],
               (const char *)from + word * sizeof(float), sizeof(float));
    }
}

/* Returns true if the lanes are full. */
SG_INLINE bool deal_state(Lanes *lanes, SgKalman *state, SgVec3 field)
{
    deal_words(lanes, offsetof(Operation, state), state, sizeof *state);
    deal_words(lanes, offsetof(Operation, field), &field, sizeof field);
    lanes->states[lanes->count] = state;
    return ++lanes->count == SG_LANES;
}

SG_METHOD_INLINE void queue_move(Queue *queue, SgKalman *state, float path, SgVec3 field)
{
    deal_words(&queue->moves, offsetof(Operation, path), &path, sizeof path);
    if (deal_state(&queue->moves, state, field)) {
        run_moves(&queue->moves);
    }
}

SG_METHOD_INLINE void queue_hit(Queue *queue, SgKalman *state, const SgMeasurement *hit,
                                SgVec3 field, SgMaterial material)
{
    deal_words(&queue->hits, offsetof(Operation, hit), hit, sizeof *hit);
    deal_words(&queue->hits, offsetof(Operation, material), &material, sizeof material);
    if (deal_state(&queue->hits, state, field)) {
        run_hits(&queue->hits);
    }
}

SG_METHOD_INLINE void queue_flush(Queue *queue)
{
    if (queue->moves.count > 0) {
        run_moves(&queue->moves);
    }
    if (queue->hits.count > 0) {
        run_hits(&queue->hits);
    }
}

#endif
