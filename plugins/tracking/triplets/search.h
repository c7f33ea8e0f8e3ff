/* The best triplets that end on one hit. A triplet is an SgChild whose parent is its middle hit. */
#ifndef PLUGINS_TRACKING_TRIPLETS_SEARCH_H
#define PLUGINS_TRACKING_TRIPLETS_SEARCH_H

#include "plugins/tracking/triplets/triplets.h"

SG_METHOD_INLINE void offer_inner_hits(const Triplets *self, const HitCells *cells,
                                       const SgKalman *state, uint32_t layer, uint32_t middle,
                                       float score, SgBestK *best)
{
    HitSearch hit_search = hit_search_on(cells, state, layer, self->chi2_max);
    for (uint32_t hit = hit_search_next(cells, &hit_search); hit != SG_NONE;
         hit = hit_search_next(cells, &hit_search)) {
        SgChild triplet = {{0, 0.0f, 0.0f}, middle, hit};
        if (hit_search_judge(cells, &hit_search, hit, &triplet.rank)) {
            triplet.rank.score += score;
            if (triplet.rank.score >= self->score_min) {
                sg_best_k_offer(best, triplet);
            }
        }
    }
}

SG_METHOD_INLINE void extend_pair(const Triplets *self, const HitCells *cells, const SgPair *pair,
                                  uint32_t middle, const SgMeasurement *outer, uint32_t outer_layer,
                                  SgBestK *best)
{
    const uint32_t layer = layer_of(cells, middle);
    const SgMaterial material = cells->layers[layer].material;
    const SgMeasurement measurement = measurement_of(cells, middle);
    const SgPointErrors middle_errors = sg_point_errors(&pair->helix, &measurement, material);
    const SgPointErrors outer_errors = sg_point_errors(&pair->helix, outer, material);
    const float score = -0.5f * sg_square(pair->z / self->beam_length);
    SgWalk walk = sg_walk_from(&self->tracker.layers, &pair->helix, layer, -1);
    for (int32_t crossed = 0; crossed <= self->max_holes;) {
        const SgCrossing crossing =
            sg_walk_on(&self->tracker.layers, &pair->helix, &walk, -1, pair->to_middle);
        if (crossing.layer == SG_NONE) {
            break;
        }
        if (crossing.layer != outer_layer) {
            const SgKalman state =
                sg_pair_predict(pair, middle_errors, outer_errors, self->origin.tip_sigma,
                                &crossing, cells->layers[crossing.layer].material);
            offer_inner_hits(self, cells, &state, crossing.layer, middle, score, best);
            crossed += !crossing.on_edge;
        }
    }
}

/* Fills `found`, best first, and returns their number: at most per_hit. */
SG_METHOD_INLINE uint32_t find_triplets(const Triplets *self, const HitCells *cells, uint32_t hit,
                                        SgChild found[MAX_PER_HIT])
{
    if (!is_free(cells, hit)) {
        return 0;
    }
    const SgMeasurement outer = measurement_of(cells, hit);
    const uint32_t own = layer_of(cells, hit);
    const uint32_t ring =
        own * U_BINS + u_bin(&cells->layers[own], u_of(&cells->layers[own], outer.at));
    const float radius2 = outer.at.x * outer.at.x + outer.at.y * outer.at.y;
    SgBestK best = {found, 0, (uint32_t)self->per_hit, SG_BY_SCORE};
    for (uint32_t k = self->partner_bounds[ring]; k < self->partner_bounds[ring + 1]; k++) {
        const uint32_t layer = self->partners[k];
        const SgPairWindow window = sg_pair_window(&cells->layers[layer], outer.at, self->origin);
        CellScan scan =
            cell_scan_over(cells, layer, window.low, window.high, outer.at, window.half_phi);
        while (cell_scan_has_more(&scan)) {
            const CellHit middle = cells->sorted[scan.next++];
            SgPair pair;
            if (((int)cell_scan_holds(&scan, middle.at) &
                 sg_pair_is_stiff(middle.at, outer.at, radius2, self->origin)) &&
                sg_pair_up(middle.at, outer.at, self->origin, self->tesla, &pair)) {
                extend_pair(self, cells, &pair, middle.row, &outer, own, &best);
            }
        }
    }
    sg_best_k_sort(&best);
    return best.count;
}

/* `row` is a place in the output's columns; every row has three items. */
SG_METHOD_INLINE void write_triplet(const SgNtuplets *out, uint32_t row, uint32_t inner,
                                    uint32_t middle, uint32_t outer)
{
    out->n_hits[row] = 3;
    out->duplicate[row] = 0;
    out->hits[3 * (size_t)row] = inner;
    out->hits[3 * (size_t)row + 1] = middle;
    out->hits[3 * (size_t)row + 2] = outer;
}

#endif
