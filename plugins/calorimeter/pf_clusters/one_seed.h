/* A topo with one seed. A fraction is 1 or absent, and every hit has weight in the position. */
#ifndef PLUGINS_CALORIMETER_PF_CLUSTERS_ONE_SEED_H
#define PLUGINS_CALORIMETER_PF_CLUSTERS_ONE_SEED_H

#include "plugins/calorimeter/pf_clusters/event.h"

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
    const SgPfHit hit = {sg_vec3_scale(from_seed, self->per_cm), SG_PF_REACH};
    return sg_pf_claim(lone->centre, hit).strength > SG_PF_LEAST_CLAIMS * self->threshold[cell];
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

/* Writes the cluster's n_cells entries, with the cells' rows. */
SG_INLINE void pf_list_lone(const PfClusters *self, const PfEvent *event, PfSpan span,
                            const PfLone *lone, uint32_t *cells, float *fractions)
{
    *cells++ = lone->cell;
    *fractions++ = 1.0f;
    for (uint32_t other = 0; other < span.n_others; other++) {
        const uint32_t cell = pf_other_cell(event, span, other);
        if (pf_lone_takes(self, lone, cell)) {
            *cells++ = cell;
            *fractions++ = 1.0f;
        }
    }
}

#endif
