/* An event's hits above threshold, numbered in the order of their cells and grouped into
 * topological clusters ("topos"). "Others" are the hits of a topo that are not seeds. */
#ifndef PLUGINS_CALORIMETER_PF_CLUSTERS_EVENT_H
#define PLUGINS_CALORIMETER_PF_CLUSTERS_EVENT_H

#include "plugins/calorimeter/pf_clusters/pf_clusters.h"
#include "plugins/lib/team.h"
#include "plugins/lib/union_find.h"

/* `lit` has a bit for each cell, which is set if it has a hit. A hit's number is the count of the
 * bits before its own. */
#define PF_CELLS_PER_WORD 32u

typedef struct {
    uint32_t *lit, *lit_before; /* by word */
    /* By hit. */
    uint32_t *cell;
    float *energy; /* and 0 after the last, for a cell without a hit */
    uint8_t *is_seed;
    uint32_t *root; /* the lowest hit of its topo */
    uint32_t *rank; /* among the seeds, or the others, of its topo */
    /* By root, and one more: where its topo begins in the two lists below. */
    uint32_t *first_seed, *first_other;
    uint32_t *seeds, *others; /* hits, by topo; a seed's place is the row of its cluster */
} PfEvent;

/* A topo's part of the event's lists. */
typedef struct {
    uint32_t first_seed, n_seeds;
    uint32_t first_other, n_others;
} PfSpan;

SG_INLINE uint32_t pf_word_count(const PfClusters *self)
{
    return self->calo_cells.rows.count / PF_CELLS_PER_WORD + 1;
}

/* Scratch memory for `n_words` and `n_hits` entries. A failure is left in call->status. */
static inline PfEvent pf_event_allocate(SgCall *call, size_t n_words, size_t n_hits)
{
    PfEvent event;
    event.lit = SG_SCRATCH(call, uint32_t, n_words);
    event.lit_before = SG_SCRATCH(call, uint32_t, n_words);
    event.cell = SG_SCRATCH(call, uint32_t, n_hits);
    event.energy = SG_SCRATCH(call, float, n_hits);
    event.is_seed = SG_SCRATCH(call, uint8_t, n_hits);
    event.root = SG_SCRATCH(call, uint32_t, n_hits);
    event.rank = SG_SCRATCH(call, uint32_t, n_hits);
    event.first_seed = SG_SCRATCH(call, uint32_t, n_hits);
    event.first_other = SG_SCRATCH(call, uint32_t, n_hits);
    event.seeds = SG_SCRATCH(call, uint32_t, n_hits);
    event.others = SG_SCRATCH(call, uint32_t, n_hits);
    return event;
}

SG_INLINE uint32_t pf_count_bits(uint32_t bits)
{
#ifdef __CUDA_ARCH__
    return __popc(bits);
#else
    return (uint32_t)__builtin_popcount(bits);
#endif
}

SG_INLINE uint32_t pf_cell_bit(uint32_t cell)
{
    return 1u << cell % PF_CELLS_PER_WORD;
}

/* SG_NONE for a cell without one. */
SG_INLINE uint32_t pf_hit_in(const PfEvent *event, uint32_t cell)
{
    const uint32_t word = cell / PF_CELLS_PER_WORD;
    /* The cell's bit goes to the top, and only those before it remain. */
    const uint32_t bits = event->lit[word] << (31 - cell % PF_CELLS_PER_WORD);
    /* A branch here would be mispredicted for every other cell. */
    return (event->lit_before[word] + pf_count_bits(bits) - 1) | ~(uint32_t)((int32_t)bits >> 31);
}

/* Stores a hit of the input under its number, once `lit` and `lit_before` are complete. */
SG_INLINE void pf_keep_hit(const PfClusters *self, const PfEvent *event, uint32_t cell,
                           float energy)
{
    if (energy >= self->threshold[cell]) {
        const uint32_t hit = pf_hit_in(event, cell);
        event->cell[hit] = cell;
        event->energy[hit] = energy;
    }
}

SG_INLINE const uint32_t *pf_neighbours(const PfClusters *self, uint32_t cell)
{
    return self->calo_cells.neighbours + self->calo_cells.first_item[cell];
}

SG_INLINE SgVec3 pf_position(const PfClusters *self, uint32_t cell)
{
    const SgCaloCellsIn *cells = &self->calo_cells;
    return sg_vec3(cells->x[cell], cells->y[cell], cells->z[cell]);
}

/* Marks a seed, and makes the lowest of the hit and its neighbours its parent. Equal neighbours are
 * both seeds. Unless `others` is NULL, it gets the hit in each neighbouring cell. */
SG_INLINE void pf_link_hit(const PfClusters *self, const PfEvent *event, uint32_t n_hits,
                           uint32_t hit, uint32_t *others)
{
    const uint32_t cell = event->cell[hit], *neighbours = pf_neighbours(self, cell);
    const uint32_t n_sides = self->calo_cells.n_sides[cell],
                   n_neighbours = self->calo_cells.n_neighbours[cell];
    uint32_t lowest = hit;
    float most = event->energy[hit];
    for (uint32_t n = 0; n < n_neighbours; n++) {
        const uint32_t other = pf_hit_in(event, neighbours[n]);
        lowest = sg_minu(lowest, other);
        most = sg_maxf(most, event->energy[sg_minu(other | -(uint32_t)(n >= n_sides), n_hits)]);
        if (others) {
            others[n] = other;
        }
    }
    event->is_seed[hit] = (most == event->energy[hit]) & (most > self->seed_threshold[cell]);
    event->root[hit] = lowest;
}

/* Empty for a hit that is not a root. */
SG_INLINE PfSpan pf_span(const PfEvent *event, uint32_t root)
{
    const PfSpan span = {
        event->first_seed[root], event->first_seed[root + 1] - event->first_seed[root],
        event->first_other[root], event->first_other[root + 1] - event->first_other[root]};
    return span;
}

/* Enters a hit in `seeds` or `others`. */
SG_INLINE void pf_list_hit(const PfEvent *event, uint32_t hit)
{
    const uint32_t root = event->root[hit];
    if (event->is_seed[hit]) {
        event->seeds[event->first_seed[root] + event->rank[hit]] = hit;
    } else {
        event->others[event->first_other[root] + event->rank[hit]] = hit;
    }
}

SG_INLINE uint32_t pf_other_cell(const PfEvent *event, PfSpan span, uint32_t other)
{
    return event->cell[event->others[span.first_other + other]];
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
    /* A cluster on the beam line counts as 1 nm away from it. */
    const float radius = sqrtf(sg_maxf(position.x * position.x + position.y * position.y, 1e-14f));
    const float cot_theta = position.z / radius;
    out->pt[row] = energy / sqrtf(1.0f + cot_theta * cot_theta);
    out->eta[row] = sg_asinhf(cot_theta);
    out->phi[row] = sg_atan2f(position.y, position.x);
}

#endif
