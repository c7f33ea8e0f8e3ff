/* The steps of a pass over one topo, for one seed or one hit. The devices differ only in how they
 * spread these, and the pairs of seed and hit, over their lanes. */
#ifndef PLUGINS_CALORIMETER_PF_CLUSTERS_TOPO_H
#define PLUGINS_CALORIMETER_PF_CLUSTERS_TOPO_H

#include "plugins/calorimeter/pf_clusters/event.h"

/* A topo's others lie in tiles, which a cluster skips if they are out of its reach. The tiles also
 * fix the order of an energy's sum: by place in the tile first, then by halving. */
#define PF_TILE 32u

typedef struct {
    uint32_t other;
    SgVec3 from_seed; /* cm */
    float weight;     /* of the whole hit */
} PfSide;

/* A seed, and what the latest pass has made of its cluster. */
typedef struct {
    SgPfOffset offset;
    float energy;
    uint32_t cell;
    SgVec3 position; /* cm */
    float own_energy, own_weight;
    uint32_t n_sides;
    PfSide sides[SG_CALO_MAX_SIDES];
} PfSeed;

/* By other hit. Positions are from the topo's first seed, in the units of sg_pf_claim(). */
typedef struct {
    float *x, *y, *z, *energy, *threshold;
    float *largest, *rest, *normaliser; /* of the latest pass */
} PfOthers;

#define PF_OTHERS_COLUMNS (sizeof(PfOthers) / sizeof(float *))

typedef struct {
    uint32_t n_seeds, n_others;
    SgVec3 origin; /* cm */
    PfSeed *seeds;
    SgPfCentre *centres; /* the clusters as the latest pass found them at its start */
    PfOthers others;
    SgPfBox *boxes; /* by tile */
} PfTopo;

/* Lays the columns out in `memory`, `stride` apart. */
SG_INLINE PfOthers pf_others_in(float *memory, size_t stride)
{
    const PfOthers others = {memory,
                             memory + stride,
                             memory + 2 * stride,
                             memory + 3 * stride,
                             memory + 4 * stride,
                             memory + 5 * stride,
                             memory + 6 * stride,
                             memory + 7 * stride};
    return others;
}

SG_INLINE uint32_t pf_tile_count(const PfTopo *topo)
{
    return (topo->n_others + PF_TILE - 1) / PF_TILE;
}

SG_INLINE SgVec3 pf_other_position(const PfTopo *topo, size_t other)
{
    return sg_vec3(topo->others.x[other], topo->others.y[other], topo->others.z[other]);
}

SG_INLINE uint32_t pf_other_cell(const PfEvent *event, PfSpan span, uint32_t other)
{
    return event->cell[event->others[span.first_other + other]];
}

SG_INLINE void pf_topo_begin(const PfClusters *self, const PfEvent *event, PfSpan span,
                             PfTopo *topo)
{
    topo->n_seeds = span.n_seeds;
    topo->n_others = span.n_others;
    topo->origin = pf_position(self, event->cell[event->seeds[span.first_seed]]);
}

SG_INLINE void pf_load_other(const PfClusters *self, const PfEvent *event, PfSpan span,
                             const PfTopo *topo, uint32_t other)
{
    const uint32_t hit = event->others[span.first_other + other];
    const uint32_t cell = event->cell[hit];
    const SgVec3 at =
        sg_vec3_scale(sg_pf_minus(pf_position(self, cell), topo->origin), self->per_cm);
    topo->others.x[other] = at.x;
    topo->others.y[other] = at.y;
    topo->others.z[other] = at.z;
    topo->others.energy[other] = event->energy[hit];
    topo->others.threshold[other] = self->threshold[cell];
}

SG_INLINE void pf_bound_tile(const PfTopo *topo, uint32_t tile)
{
    const uint32_t first = tile * PF_TILE;
    SgPfBox box = {pf_other_position(topo, first), pf_other_position(topo, first)};
    for (uint32_t other = first + 1; other < sg_minu(first + PF_TILE, topo->n_others); other++) {
        box = sg_pf_box_with(box, pf_other_position(topo, other));
    }
    topo->boxes[tile] = box;
}

/* A neighbour counts once, even if the cell names it at two sides, as in a ring of two. */
SG_INLINE void pf_load_side(const PfClusters *self, const PfEvent *event, PfSeed *seed,
                            uint32_t cell)
{
    const uint32_t hit = pf_hit_in(event, cell);
    bool counts = hit != SG_NONE && !event->is_seed[hit];
    for (uint32_t s = 0; counts && s < seed->n_sides; s++) {
        counts = seed->sides[s].other != event->rank[hit];
    }
    if (counts) {
        const PfSide side = {event->rank[hit], sg_pf_minus(pf_position(self, cell), seed->position),
                             sg_pf_weight(event->energy[hit], self->threshold[cell])};
        seed->sides[seed->n_sides++] = side;
    }
}

SG_INLINE void pf_load_seed(const PfClusters *self, const PfEvent *event, uint32_t hit,
                            PfSeed *seed)
{
    const SgPfOffset none = {0.0, 0.0, 0.0};
    const uint32_t cell = event->cell[hit];
    seed->offset = none;
    seed->cell = cell;
    seed->position = pf_position(self, cell);
    seed->energy = seed->own_energy = event->energy[hit];
    seed->own_weight = sg_pf_weight(event->energy[hit], self->threshold[cell]);
    seed->n_sides = 0;
    for (uint32_t side = 0; side < self->calo_cells.n_sides[cell]; side++) {
        pf_load_side(self, event, seed, pf_neighbours(self, cell)[side]);
    }
}

/* Starts a pass from the last one's result. */
SG_INLINE void pf_place_centre(const PfClusters *self, const PfTopo *topo, uint32_t k)
{
    const PfSeed *seed = &topo->seeds[k];
    const SgVec3 at = sg_pf_displaced(sg_pf_minus(seed->position, topo->origin), seed->offset);
    const SgPfCentre centre = {sg_vec3_scale(at, self->per_cm), seed->energy};
    topo->centres[k] = centre;
}

SG_INLINE void pf_store_claims(const PfTopo *topo, size_t other, SgPfClaims claims)
{
    topo->others.largest[other] = claims.largest;
    topo->others.rest[other] = claims.rest;
    topo->others.normaliser[other] = sg_pf_normaliser(claims, topo->others.threshold[other]);
}

/* Valid once the pass has stored the claims, as is the next function. */
SG_INLINE float pf_fraction(const PfTopo *topo, SgPfCentre centre, size_t other)
{
    return sg_pf_fraction(sg_pf_claim(centre, pf_other_position(topo, other)),
                          topo->others.normaliser[other]);
}

/* The position of cluster k, from its seed and the fractions above `least` at the seed's sides. */
SG_INLINE SgPfOffset pf_next_offset(const PfTopo *topo, uint32_t k, float least)
{
    const PfSeed *seed = &topo->seeds[k];
    SgPfMean mean = {{0.0, 0.0, 0.0}, (double)seed->own_weight};
    for (uint32_t s = 0; s < seed->n_sides; s++) {
        const PfSide *side = &seed->sides[s];
        const uint32_t other = side->other;
        const SgPfClaim claim = sg_pf_claim(topo->centres[k], pf_other_position(topo, other));
        if (sg_pf_fraction(claim, topo->others.normaliser[other]) > least) {
            const SgPfClaims claims = {topo->others.largest[other], topo->others.rest[other]};
            sg_pf_mean_add(&mean, side->from_seed,
                           sg_pf_shared_weight(side->weight, claim.strength, claims));
        }
    }
    return sg_pf_mean_offset(mean);
}

/* Returns whether cluster k moved far enough to ask for another pass. */
SG_INLINE bool pf_move(const PfClusters *self, const PfTopo *topo, uint32_t k)
{
    PfSeed *seed = &topo->seeds[k];
    const SgPfOffset before = seed->offset;
    seed->offset = pf_next_offset(topo, k, SG_PF_LEAST_WEIGHTED_FRACTION);
    return sg_pf_has_moved(seed->position, before, seed->offset,
                           sg_pf_tolerance(self->tolerance, topo->n_seeds));
}

/* Writes all but the list of a cluster. */
SG_INLINE void pf_write_cluster(const PfClusters *self, uint32_t row, PfSpan span, uint32_t cell,
                                SgPfOffset offset, float energy)
{
    const SgPfClusters *out = &self->pf_clusters;
    const SgVec3 position = sg_pf_displaced(pf_position(self, cell), offset);
    out->seed_cell[row] = self->calo_cells.id[cell];
    out->energy[row] = energy;
    out->x[row] = position.x;
    out->y[row] = position.y;
    out->z[row] = position.z;
    out->topo[row] = span.first_seed;
}

/* ---- A topo with one seed, in which a fraction is 1 or absent and every hit has weight ---- */

typedef struct {
    uint32_t cell;
    SgVec3 position;   /* of the seed, in cm */
    SgPfCentre centre; /* as the latest pass found it */
    SgPfOffset offset;
    float energy;
    uint32_t n_cells;
} PfLone;

SG_INLINE bool pf_lone_takes(const PfClusters *self, const PfLone *lone, uint32_t cell)
{
    const SgVec3 from_seed = sg_pf_minus(pf_position(self, cell), lone->position);
    return sg_pf_claim(lone->centre, sg_vec3_scale(from_seed, self->per_cm)).strength >
           SG_PF_LEAST_CLAIMS * self->threshold[cell];
}

SG_INLINE void pf_lone_pass(const PfClusters *self, const PfEvent *event, PfSpan span, PfLone *lone)
{
    const SgVec3 at = sg_pf_displaced(sg_vec3(0.0f, 0.0f, 0.0f), lone->offset);
    lone->centre.at = sg_vec3_scale(at, self->per_cm);
    lone->centre.energy = lone->energy;
    lone->energy = event->energy[event->seeds[span.first_seed]];
    lone->n_cells = 1;
    SgPfMean mean = {{0.0, 0.0, 0.0},
                     (double)sg_pf_weight(lone->energy, self->threshold[lone->cell])};
    for (uint32_t other = 0; other < span.n_others; other++) {
        const uint32_t hit = event->others[span.first_other + other];
        const uint32_t cell = event->cell[hit];
        if (pf_lone_takes(self, lone, cell)) {
            lone->energy += event->energy[hit];
            lone->n_cells++;
            sg_pf_mean_add(&mean, sg_pf_minus(pf_position(self, cell), lone->position),
                           (double)sg_pf_weight(event->energy[hit], self->threshold[cell]));
        }
    }
    lone->offset = sg_pf_mean_offset(mean);
}

/* The seed at `place` in the event's list, with no other hit. */
SG_INLINE PfLone pf_bare_seed(const PfClusters *self, const PfEvent *event, uint32_t place)
{
    const uint32_t hit = event->seeds[place];
    const uint32_t cell = event->cell[hit];
    const PfLone lone = {cell,
                         pf_position(self, cell),
                         {{0.0f, 0.0f, 0.0f}, 0.0f},
                         {0.0, 0.0, 0.0},
                         event->energy[hit],
                         1};
    return lone;
}

SG_INLINE PfLone pf_lone_cluster(const PfClusters *self, const PfEvent *event, PfSpan span)
{
    PfLone lone = pf_bare_seed(self, event, span.first_seed);
    bool has_moved = true;
    for (int32_t pass = 0; has_moved && pass < self->max_passes; pass++) {
        const SgPfOffset before = lone.offset;
        pf_lone_pass(self, event, span, &lone);
        has_moved = sg_pf_has_moved(lone.position, before, lone.offset, self->tolerance);
    }
    return lone;
}

/* Writes the cluster's n_cells entries. */
SG_INLINE void pf_list_lone(const PfClusters *self, const PfEvent *event, PfSpan span,
                            const PfLone *lone, int64_t *cells, float *fractions)
{
    *cells++ = self->calo_cells.id[lone->cell];
    *fractions++ = 1.0f;
    for (uint32_t other = 0; other < span.n_others; other++) {
        const uint32_t cell = pf_other_cell(event, span, other);
        if (pf_lone_takes(self, lone, cell)) {
            *cells++ = self->calo_cells.id[cell];
            *fractions++ = 1.0f;
        }
    }
}

#endif
