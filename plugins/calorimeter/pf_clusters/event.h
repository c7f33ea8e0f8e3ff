/* An event's hits above threshold, numbered in the order of their cells and grouped into
 * topological clusters ("topos"). "Others" are the hits of a topo that are not seeds. */
#ifndef PLUGINS_CALORIMETER_PF_CLUSTERS_EVENT_H
#define PLUGINS_CALORIMETER_PF_CLUSTERS_EVENT_H

#include "plugins/calorimeter/pf_clusters/pf_clusters.h"
#include "plugins/lib/team.h"
#include "plugins/lib/union_find.h"

/* A bit for each cell, and a count for each word of them, lead from a cell to its hit. */
#define PF_CELLS_PER_WORD 32u

typedef struct {
    uint32_t *lit, *lit_before; /* by word */
    /* By hit. */
    uint32_t *cell;
    float *energy;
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

/* Fills `event` on the CPU, in scratch memory. */
SgStatus pf_event_build(const PfClusters *self, SgCall *call, PfEvent *event, uint32_t *n_hits);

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
    const uint32_t lit = event->lit[word];
    return (lit & pf_cell_bit(cell))
               ? event->lit_before[word] + pf_count_bits(lit & (pf_cell_bit(cell) - 1))
               : SG_NONE;
}

/* Takes in a hit of the input, once `lit` and `lit_before` are complete. */
SG_INLINE void pf_keep_hit(const PfClusters *self, const PfEvent *event, uint32_t cell,
                           float energy)
{
    if (energy >= self->threshold[cell]) {
        const uint32_t hit = pf_hit_in(event, cell);
        event->cell[hit] = cell;
        event->energy[hit] = energy;
        event->root[hit] = hit;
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

/* Equal neighbours are both seeds. */
SG_INLINE bool pf_is_seed(const PfClusters *self, const PfEvent *event, uint32_t hit)
{
    const uint32_t cell = event->cell[hit];
    const float energy = event->energy[hit];
    bool is_seed = energy > self->seed_threshold[cell];
    for (uint32_t side = 0; is_seed && side < self->calo_cells.n_sides[cell]; side++) {
        const uint32_t other = pf_hit_in(event, pf_neighbours(self, cell)[side]);
        is_seed = other == SG_NONE || event->energy[other] <= energy;
    }
    return is_seed;
}

/* Marks a seed, and joins the hit to its neighbours. */
SG_METHOD_INLINE void pf_link_hit(const PfClusters *self, const PfEvent *event, uint32_t hit)
{
    const uint32_t cell = event->cell[hit];
    event->is_seed[hit] = pf_is_seed(self, event, hit);
    for (uint32_t n = 0; n < self->calo_cells.n_neighbours[cell]; n++) {
        const uint32_t other = pf_hit_in(event, pf_neighbours(self, cell)[n]);
        if (other != SG_NONE) {
            sg_join(event->root, hit, other);
        }
    }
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

#endif
