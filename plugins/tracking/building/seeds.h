/* Fits seeds, one in each lane. */
#ifndef PLUGINS_TRACKING_BUILDING_SEEDS_H
#define PLUGINS_TRACKING_BUILDING_SEEDS_H

#include "plugins/tracking/building/filter.h"

/* The circle from which a fit starts passes through `start`, `middle` and the last hit. */
typedef struct {
    SgVec3 start, middle, field;
    SgMeasurement first, last;
} SeedPoints;

typedef struct {
    IN_LANES(SeedPoints, points);
    IN_LANES(SgLayerShape, shape);
    IN_LANES(SgRank, rank); /* without hits if the seed is refused */
    float first_qpt[LANES]; /* of that circle, without sign */
    uint32_t size[LANES], hits_in_ring[LANES];
    const uint32_t *hits[LANES];
} SeedFits;

SG_METHOD_INLINE const uint32_t *seed_hits(const Event *event, uint32_t seed)
{
    const SgNtupletsIn *seeds = &event->self->seeds;
    return seeds->hits + first_row_of(seeds->items, event->index) +
           seeds->first_item[first_row_of(seeds->rows, event->index) + seed];
}

SG_METHOD_INLINE uint32_t seed_size(const Event *event, uint32_t seed)
{
    return event->self->seeds.n_hits[first_row_of(event->self->seeds.rows, event->index) + seed];
}

SG_METHOD_INLINE CellHit seed_hit(const Event *event, const uint32_t *rows, uint32_t k)
{
    return hit_at(&event->cells, index_of(&event->cells, rows[k]));
}

/* Returns false if the seed cannot be fitted. */
LANE_FUNCTION bool load_seed(const Event *event, SeedFits *fits, int lane, uint32_t seed)
{
    const Building *self = event->self;
    const SgRank nothing = {0, 0.0f, 0.0f};
    const uint32_t *hits = fits->hits[lane] = seed_hits(event, seed);
    const uint32_t size = fits->size[lane] = seed_size(event, seed);
    PUT(fits->rank, lane, nothing);
    if (size < 3 || self->seeds.duplicate[first_row_of(self->seeds.rows, event->index) + seed]) {
        return false;
    }
    SeedPoints points = {sg_vec3(0, 0, 0), seed_hit(event, hits, (size - 1) / 2).at,
                         self->magnet.centre,
                         measurement_of(&event->cells, seed_hit(event, hits, 0)),
                         measurement_of(&event->cells, seed_hit(event, hits, size - 1))};
    if (!self->beam_constraint) {
        points.start = points.first.at;
        points.field = sg_magnet_at(&self->magnet, points.start);
    }
    PUT(fits->points, lane, points);
    return true;
}

/* `var_tip` is that of the beam constraint, or negative without one. */
LANE_FUNCTION void start_fit(Filter *filter, SeedFits *fits, int lane, float var_tip,
                             SgBeamPipe pipe)
{
    const SeedPoints points = GET(fits->points, lane);
    const SgHelix helix =
        sg_helix_through(points.start, points.middle, points.last.at, points.field);
    const float var_free = 100.0f * sg_minf(points.first.var_u, points.first.var_v);
    SgKalman state =
        sg_kalman_start(helix, &points.first, &points.last, var_tip < 0.0f ? var_free : var_tip);
    sg_kalman_add_pipe(&state, pipe);
    fits->first_qpt[lane] = fabsf(helix.qpt);
    PUT(filter->state, lane, state);
}

LANE_FUNCTION void aim_at_seed_hit(const Event *event, Filter *filter, SeedFits *fits, int lane,
                                   uint32_t k)
{
    const CellHit hit = seed_hit(event, fits->hits[lane], k);
    const uint32_t layer = hit.ring / LAYER_RINGS;
    SgMaterial material = material_of(event->self, layer, 1);
    material.min_qpt = fits->first_qpt[lane];
    aim_at_hit(event, filter, lane, hit, material, false);
    if (k >= 2) {
        PUT(fits->shape, lane, event->cells.layers[layer].shape);
        fits->hits_in_ring[lane] = hits_in_ring(&event->cells, hit.ring);
    }
}

typedef struct {
    float chi2_max, score_min, pt_min;
} SeedCuts;

/* Updates the rank after hit k, and flags a seed that has more hits to fit. The first two hits only
 * define the track, so they add no score. */
LANE_FUNCTION void judge_seed_hit(Filter *filter, SeedFits *fits, LaneSet set, int lane, uint32_t k,
                                  SeedCuts cuts)
{
    const SgKalman state = GET(filter->state, lane);
    const SgLayerShape shape = GET(fits->shape, lane);
    SgRank rank = GET(fits->rank, lane);
    const SgMatch match = {state.chi2 - rank.chi2, state.area2, state.facing};
    const SgMeasurement hit = GET(filter->hit, lane);
    const float gain =
        sg_match_score(match, density_around(&shape, &hit, fits->hits_in_ring[lane]));
    rank.chi2 = state.chi2;
    rank.score += k >= 2 ? gain : 0.0f;
    const int has_more = k + 1 < fits->size[lane];
    const int passes_cuts = (int)(sg_helix_along(&state.helix, state.helix.at) > 0.0f) &
                            (rank.score >= cuts.score_min) &
                            (fabsf(state.helix.qpt) * cuts.pt_min <= 1.0f);
    const int is_good =
        (int)(match.chi2 < cuts.chi2_max) & (match.area2 > 0.0f) & (has_more | passes_cuts);
    rank.n_hits = is_good ? k + 1 : 0;
    PUT_IF(set, fits->rank, lane, rank);
    filter->flags[lane] = -(is_good & has_more);
}

/* Fits the loaded seeds of `set` from the inside out. */
SG_METHOD_INLINE void fit_seeds(const Event *event, Filter *filter, SeedFits *fits, LaneSet set)
{
    const Building *self = event->self;
    const SeedCuts cuts = {self->chi2_max, self->seed_score_min, self->pt_min};
    const float var_tip = self->beam_constraint ? self->var_tip : -1.0f;
    const SgBeamPipe pipe = {self->pipe.radius,
                             self->beam_constraint ? self->pipe.scattering : 0.0f};
    COMPUTE(lane, set, start_fit(filter, fits, lane, var_tip, pipe));
    for (uint32_t k = 0; set != 0; k++) {
        FOR_LANES_IN (lane, set) {
            aim_at_seed_hit(event, filter, fits, lane, k);
        }
        move_and_update(filter, set, 0);
        COMPUTE(lane, set, judge_seed_hit(filter, fits, set, lane, k, cuts));
        set = lanes_with(set, filter->flags);
    }
}

typedef struct __attribute__((aligned(16))) {
    float qpt, cot, var_qpt, var_cot;
} SeedMomentum;

/* What the fits of an event's seeds gave. */
typedef struct {
    SgRank *ranks;
    SeedMomentum *momenta; /* NULL unless twins are dropped */
} SeedResults;

static inline SeedResults seed_results_new(const Building *self, SgCall *call, size_t count)
{
    const SeedResults results = {SG_SCRATCH(call, SgRank, count),
                                 self->seed_twin_chi2 > 0.0f ? SG_SCRATCH(call, SeedMomentum, count)
                                                             : NULL};
    return results;
}

LANE_FUNCTION void store_result(const Filter *filter, const SeedFits *fits, int lane,
                                SeedResults results, uint32_t seed)
{
    results.ranks[seed] = GET(fits->rank, lane);
    if (results.momenta != NULL) {
        const SgKalman state = GET(filter->state, lane);
        const SeedMomentum momentum = {state.helix.qpt, state.helix.cot,
                                       SG_COV(&state, SG_K_QPT, SG_K_QPT),
                                       SG_COV(&state, SG_K_COT, SG_K_COT)};
        results.momenta[seed] = momentum;
    }
}

/* Hands a fitted seed to the search outwards. */
LANE_FUNCTION void store_seed(const Event *event, const Filter *filter, const SeedFits *fits,
                              int lane, const Tracks *tracks, uint32_t index)
{
    Track *track = &tracks->rows[index];
    const SgKalman state = track->state = GET(filter->state, lane);
    track->last_layer = seed_hit(event, fits->hits[lane], fits->size[lane] - 1).ring / LAYER_RINGS;
    track->inwards =
        sg_walk_from(&event->self->tracker.layers, &state.helix, track->last_layer, -1);
    tracks->ranks[index] = GET(fits->rank, lane);
}

#endif
