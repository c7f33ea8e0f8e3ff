/* What both devices do alike for the seeds of a topo that has several. Positions other than cm are
 * from the topo's first seed, in the units of sg_pf_claim(). */
#ifndef PLUGINS_CALORIMETER_PF_CLUSTERS_TOPO_H
#define PLUGINS_CALORIMETER_PF_CLUSTERS_TOPO_H

#include "plugins/calorimeter/pf_clusters/event.h"

/* A cluster's energy is summed in parts. Part p takes the others p, p + PF_PARTS, ... in order, and
 * the parts are then added by halves. */
#define PF_PARTS 8u

/* Seeds are stored so many together, field by field, so that a vector or a warp loads them at once.
 */
#define PF_SEEDS 16u

typedef struct {
    float x[PF_SEEDS], y[PF_SEEDS], z[PF_SEEDS];
} PfPoints;

/* The other hit at one side of each seed. Without one, the weight is 0. */
typedef struct {
    uint32_t other[PF_SEEDS];
    PfPoints from_seed;     /* cm */
    float weight[PF_SEEDS]; /* of the whole hit */
} PfSides;

typedef struct {
    double offset_x[PF_SEEDS], offset_y[PF_SEEDS], offset_z[PF_SEEDS]; /* after the latest pass */
    PfPoints position;                                                 /* cm */
    float energy[PF_SEEDS], weight[PF_SEEDS];
    PfSides sides[SG_CALO_MAX_SIDES];
} PfSeeds;

SG_INLINE SgVec3 pf_point(const PfPoints *points, size_t slot)
{
    return sg_vec3(points->x[slot], points->y[slot], points->z[slot]);
}

SG_INLINE void pf_set_point(PfPoints *points, size_t slot, SgVec3 point)
{
    points->x[slot] = point.x;
    points->y[slot] = point.y;
    points->z[slot] = point.z;
}

SG_INLINE SgPfOffset pf_offset(const PfSeeds *seeds, size_t slot)
{
    const SgPfOffset offset = {seeds->offset_x[slot], seeds->offset_y[slot], seeds->offset_z[slot]};
    return offset;
}

/* In cm. */
SG_INLINE SgVec3 pf_origin(const PfClusters *self, const PfEvent *event, PfSpan span)
{
    return pf_position(self, event->cell[event->seeds[span.first_seed]]);
}

SG_INLINE SgVec3 pf_cell_at(const PfClusters *self, SgVec3 origin, uint32_t cell)
{
    return sg_vec3_scale(sg_pf_minus(pf_position(self, cell), origin), self->per_cm);
}

/* Where the latest pass has left the cluster. */
SG_INLINE SgVec3 pf_cluster_at(float per_cm, SgVec3 origin, const PfSeeds *seeds, size_t slot)
{
    const SgVec3 seed = sg_pf_minus(pf_point(&seeds->position, slot), origin);
    return sg_vec3_scale(sg_pf_displaced(seed, pf_offset(seeds, slot)), per_cm);
}

/* The other hit at a side, or SG_NONE. A neighbour counts once, even if the cell names it at two
 * sides, as in a ring of two. */
SG_INLINE uint32_t pf_hit_at_side(const PfClusters *self, const PfEvent *event, uint32_t cell,
                                  uint32_t side)
{
    if (side >= self->calo_cells.n_sides[cell]) {
        return SG_NONE;
    }
    const uint32_t *neighbours = pf_neighbours(self, cell);
    const uint32_t hit = pf_hit_in(event, neighbours[side]);
    bool counts = hit != SG_NONE && !event->is_seed[hit];
    for (uint32_t earlier = 0; earlier < side; earlier++) {
        counts &= neighbours[earlier] != neighbours[side];
    }
    return counts ? hit : SG_NONE;
}

/* How far the cluster can get from its seed, in cm. It is farthest with all of some sides' weights,
 * and none of the others'. */
SG_INLINE float pf_most_drift(const PfSeeds *seeds, size_t slot)
{
    enum { N_CHOICES = 1 << SG_CALO_MAX_SIDES };
    float squares[N_CHOICES], most = 0.0f;
    for (uint32_t choice = 0; choice < N_CHOICES; choice++) {
        SgVec3 moment = {0.0f, 0.0f, 0.0f};
        float total = seeds->weight[slot] + 1e-15f;
        for (uint32_t side = 0; side < SG_CALO_MAX_SIDES; side++) {
            const float weight =
                (float)(int32_t)((choice & 1u << side) != 0) * seeds->sides[side].weight[slot];
            moment = sg_pf_minus(
                moment, sg_vec3_scale(pf_point(&seeds->sides[side].from_seed, slot), weight));
            total += weight;
        }
        squares[choice] = sg_pf_square(sg_vec3_scale(moment, 1.0f / total));
    }
    for (uint32_t choice = 0; choice < N_CHOICES; choice++) {
        most = sg_maxf(most, squares[choice]);
    }
    return sqrtf(most);
}

/* One part of the energy of all the topo's hits. */
SG_INLINE float pf_energy_part(const PfEvent *event, PfSpan span, uint32_t part)
{
    float sum = 0.0f;
    for (uint32_t k = part; k < span.n_seeds; k += PF_PARTS) {
        sum += event->energy[event->seeds[span.first_seed + k]];
    }
    for (uint32_t other = part; other < span.n_others; other += PF_PARTS) {
        sum += event->energy[event->others[span.first_other + other]];
    }
    return sum;
}

/* Loads seed k into a slot. */
SG_INLINE SgPfBounds pf_load_seed(const PfClusters *self, const PfEvent *event, PfSpan span,
                                  uint32_t k, float topo_energy, PfSeeds *seeds, size_t slot)
{
    const uint32_t seed = event->seeds[span.first_seed + k], cell = event->cell[seed];
    const SgVec3 position = pf_position(self, cell);
    seeds->offset_x[slot] = seeds->offset_y[slot] = seeds->offset_z[slot] = 0.0;
    pf_set_point(&seeds->position, slot, position);
    seeds->energy[slot] = event->energy[seed];
    seeds->weight[slot] = sg_pf_weight(event->energy[seed], self->threshold[cell]);
    for (uint32_t side = 0; side < SG_CALO_MAX_SIDES; side++) {
        const uint32_t hit = pf_hit_at_side(self, event, cell, side);
        const uint32_t side_cell = hit == SG_NONE ? cell : event->cell[hit];
        const SgVec3 from_seed = sg_pf_minus(pf_position(self, side_cell), position);
        PfSides *sides = &seeds->sides[side];
        sides->other[slot] = hit == SG_NONE ? 0 : event->rank[hit];
        pf_set_point(&sides->from_seed, slot, from_seed);
        sides->weight[slot] =
            hit == SG_NONE ? 0.0f : sg_pf_weight(event->energy[hit], self->threshold[side_cell]);
    }
    return sg_pf_bounds(pf_cell_at(self, pf_origin(self, event, span), cell),
                        pf_most_drift(seeds, slot) * self->per_cm, event->energy[seed],
                        topo_energy);
}

/* What a side adds to the position: nothing unless the cluster's fraction is above `least`. */
SG_INLINE double pf_side_weight(float whole_weight, SgPfClaim claim, SgPfClaims claims,
                                float normaliser, float least)
{
    const bool counts = sg_pf_fraction(claim, normaliser) > least;
    return sg_pf_shared_weight(counts ? whole_weight : 0.0f, counts ? claim.strength : 1.0f,
                               claims);
}

/* Stores the new position, and returns whether it is far enough off to ask for another pass. */
SG_INLINE bool pf_move(PfSeeds *seeds, size_t slot, SgPfMean mean, float tolerance)
{
    const SgPfOffset before = pf_offset(seeds, slot), after = sg_pf_mean_offset(mean);
    seeds->offset_x[slot] = after.x;
    seeds->offset_y[slot] = after.y;
    seeds->offset_z[slot] = after.z;
    return sg_pf_has_moved(pf_point(&seeds->position, slot), before, after, tolerance);
}

#endif
