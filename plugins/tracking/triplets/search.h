/* What both devices do with one middle hit, one triplet and one seed. */
#ifndef PLUGINS_TRACKING_TRIPLETS_SEARCH_H
#define PLUGINS_TRACKING_TRIPLETS_SEARCH_H

#include "kernels/physics/kalman/best_k.h"
#include "plugins/tracking/triplets/triplets.h"

/* Replaces a sorted hit's module and variances by its SgPolarErrors. */
SG_METHOD_INLINE void describe_hit(const HitCells *cells, CellHit *hit)
{
    const SgMeasurement measurement = measurement_of(cells, *hit);
    const SgPolarErrors errors = sg_polar_errors(&measurement);
    hit->derived[0] = errors.var_phi;
    hit->derived[1] = errors.sigma_r;
    hit->derived[2] = errors.sigma_z;
}

SG_INLINE SgPolarErrors errors_of(CellHit hit)
{
    const SgPolarErrors errors = {hit.derived[0], hit.derived[1], hit.derived[2]};
    return errors;
}

SG_METHOD_INLINE SgMiddleHit middle_hit(const HitCells *cells, CellHit hit)
{
    const SgLayer *layer = &cells->layers[hit.ring / LAYER_RINGS];
    const SgVec3 at = hit.at;
    const float radius2 = at.x * at.x + at.y * at.y, radius = sg_root(radius2);
    const SgMiddleHit middle = {at,
                                radius2,
                                radius,
                                sg_inverse(radius),
                                errors_of(hit),
                                layer->material.scattering,
                                layer->shape.is_barrel ? 1.0f : 0.0f};
    return middle;
}

SG_METHOD_INLINE bool has_reaches(const Triplets *self, uint32_t ring)
{
    const uint32_t *bounds = self->reach_bounds + N_SIDES * ring;
    return bounds[INNER] < bounds[OUTER] && bounds[OUTER] < bounds[N_SIDES];
}

/* The share of the range of curvatures that the hits of a ring search in this event: so much that
 * they can expect max_reached hits in their reach. The sum is exact, so its order is free. */
SG_METHOD_INLINE float searched_share(const Triplets *self, const HitCells *cells, uint32_t ring)
{
    if (self->max_reached == 0 || !has_reaches(self, ring)) {
        return 1.0f;
    }
    const uint32_t *bounds = self->reach_bounds + N_SIDES * ring;
    const uint64_t most = (uint64_t)self->max_reached * (AZIMUTH_TURN / 2);
    uint64_t sum = 0;
    for (uint32_t k = bounds[0]; k < bounds[N_SIDES]; k++) {
        const Reach reach = self->reaches[k];
        sum += (uint64_t)hits_in_ring(cells, reach.ring) * (uint32_t)reach.half_width;
    }
    return sum > most ? (float)most / (float)sum : 1.0f;
}

SG_INLINE CellRange cells_in_reach(int32_t azimuth, Reach reach, float share)
{
    return cells_around(azimuth, (int32_t)(share * (float)reach.half_width));
}

SG_INLINE float sign_of(Side side)
{
    return side == OUTER ? 1.0f : -1.0f;
}

/* The order in which a crowded hit keeps its partners: the lowest first. Keys are below 2^62. */
SG_INLINE uint64_t partner_key(uint32_t curvature_key, uint32_t row)
{
    return (uint64_t)curvature_key << 32 | row;
}

/* What a triplet's score needs to know of its inner hit. */
typedef struct {
    float density;
    int32_t is_barrel;
} Background;

SG_METHOD_INLINE Background background_of(const HitCells *cells, CellHit hit)
{
    const SgLayerShape *shape = &cells->layers[hit.ring / LAYER_RINGS].shape;
    const float variance = sg_square(sg_maxf(errors_of(hit).sigma_r, errors_of(hit).sigma_z));
    const Background background = {
        density_at(shape, hit.at, variance, hits_in_ring(cells, hit.ring)), shape->is_barrel};
    return background;
}

/* It has no hits if the triplet fails a cut. */
SG_INLINE SgRank triplet_rank(const Triplets *self, const SgMiddleHit *middle, SgPair inner,
                              SgPair outer, Background background)
{
    const SgMatch match =
        sg_triplet_match(middle, &self->origin, inner, outer, background.is_barrel);
    const float score =
        sg_match_score(match, background.density) + sg_origin_score(middle, &self->origin, outer);
    const int passes = (int)(match.chi2 < self->chi2_max) & (match.area2 > 0.0f) &
                       (score >= self->score_min) & sg_is_finite(score);
    const SgRank rank = {passes ? 3u : 0u, match.chi2, score};
    return rank;
}

/* The rows of a triplet's other hits. While they are ranked, it is an SgChild with the inner one as
 * `parent` and the outer one as `hit`. */
typedef struct __attribute__((aligned(8))) {
    uint32_t inner, outer;
} Triplet;

/* By middle hit: its triplets from the best to the worst, with room for per_hit. */
typedef struct {
    uint32_t *counts;
    Triplet *triplets;
} Found;

SG_INLINE uint32_t seed_size(const Triplets *self)
{
    return self->quadruplets ? 4 : 3;
}

/* The outer hit of the best triplet that begins with two given hits, or SG_NONE. */
SG_METHOD_INLINE uint32_t next_hit(const Triplets *self, Found found, uint32_t inner,
                                   uint32_t middle)
{
    const Triplet *triplets = found.triplets + (size_t)middle * self->per_hit;
    for (uint32_t k = 0; k < found.counts[middle]; k++) {
        if (triplets[k].inner == inner) {
            return triplets[k].outer;
        }
    }
    return SG_NONE;
}

/* Counts the seeds of a middle hit. Unless `out` is NULL, it also writes them there, from index
 * `row` of the columns on. */
SG_METHOD_INLINE uint32_t list_seeds(const Triplets *self, Found found, uint32_t middle,
                                     const SgNtuplets *out, uint32_t row)
{
    uint32_t count = 0;
    for (uint32_t k = 0; k < found.counts[middle]; k++) {
        const Triplet triplet = found.triplets[(size_t)middle * self->per_hit + k];
        const uint32_t last =
            self->quadruplets ? next_hit(self, found, middle, triplet.outer) : triplet.outer;
        if (last != SG_NONE && out != NULL) {
            uint32_t *hits = out->hits + (size_t)seed_size(self) * (row + count);
            out->n_hits[row + count] = seed_size(self);
            out->duplicate[row + count] = 0;
            hits[0] = triplet.inner;
            hits[1] = middle;
            hits[2] = triplet.outer;
            hits[seed_size(self) - 1] = last;
        }
        count += last != SG_NONE;
    }
    return count;
}

#endif
