/* Sequential recombination: merges the nearest two clusters again and again, and makes a jet of a
 * cluster that is nearer to the beam.
 *
 * A cluster looks for its partner when it is made, so every pair is known to its younger member.
 * If the partner then changes, the queued distance is too small at worst. So the cluster looks
 * again only when that distance comes up as the least of all, as in D. Muellner's general method
 * of hierarchical clustering. The order of the merges is exactly that of the definition. */
#ifndef PLUGINS_ANALYSIS_JETS_CLUSTER_H
#define PLUGINS_ANALYSIS_JETS_CLUSTER_H

#include "cells.h"
#include "queue.h"

#include <sagitta/kernels/four_vector.h>

typedef enum { ANTI_KT, KT, CAMBRIDGE } Algorithm;

/* It has the index of one of its particles, which heads the list of them all. */
typedef struct {
    SgP4 p4;
    uint32_t size; /* its particles; 0 once it is part of another */
    uint32_t next_particle, last_particle;
    uint32_t partner, partner_size; /* as the last search saw them */
    bool is_jet;
} Cluster;

typedef struct {
    Cluster *clusters;
    Cells cells;
    Queue queue;
    int32_t algorithm;
} Clustering;

SG_INLINE Point point_of(SgP4 p4, int32_t algorithm)
{
    /* The floor keeps the distances of a particle at rest finite. */
    const float pt2 = sg_maxf(p4.p.x * p4.p.x + p4.p.y * p4.p.y, 1e-30f);
    const float weight = algorithm == ANTI_KT ? 1 / pt2 : algorithm == KT ? pt2 : 1;
    const Point point = {sg_p4_rapidity(p4), sg_p4_phi(p4), weight, SG_NONE};
    return point;
}

/* These three are for one member. */

SG_INLINE void note_partner(Cluster *clusters, uint32_t own, uint32_t partner)
{
    clusters[own].partner = partner;
    clusters[own].partner_size = partner == SG_NONE ? 0 : clusters[partner].size;
}

SG_INLINE void take_out(const Clustering *state, uint32_t cluster)
{
    remove_point(&state->cells, cluster);
    set_entry(state->queue, cluster, NO_ENTRY);
}

/* Acts on the least distance, that of `own`, unless its partner has changed since. */
SG_INLINE void take_step(const Clustering *state, uint32_t own)
{
    Cluster *cluster = &state->clusters[own];
    const uint32_t other = cluster->partner;
    if (other == SG_NONE) {
        cluster->is_jet = true;
        take_out(state, own);
        return;
    }
    Cluster *partner = &state->clusters[other];
    if (partner->is_jet || partner->size != cluster->partner_size) {
        return;
    }
    take_out(state, other);
    remove_point(&state->cells, own);
    cluster->p4 = sg_p4_add(cluster->p4, partner->p4);
    cluster->size += partner->size;
    partner->size = 0;
    state->clusters[cluster->last_particle].next_particle = other;
    cluster->last_particle = partner->last_particle;
    state->cells.points[own] = point_of(cluster->p4, state->algorithm);
    enter_point(&state->cells, own);
}

SG_INLINE Clustering begin_clustering(SgTeam *team, Cluster *clusters, uint32_t n,
                                      int32_t algorithm, float radius)
{
    Point *const points = SG_ARRAY(team, Point, n);
    SG_FOR_EACH (team, i, n) {
        points[i] = point_of(clusters[i].p4, algorithm);
    }
    const Cells cells = new_cells(team, points, n, radius);
    const Queue queue = new_queue(team, n);
    SG_ONCE (team) {
        for (uint32_t i = 0; i < n; i++) {
            if (clusters[i].size > 0) {
                enter_point(&cells, i);
            }
        }
    }
    sg_wait(team);
    SG_FOR_EACH (team, i, n) {
        if (clusters[i].size > 0) {
            uint32_t found[MAX_SEARCHED];
            const SgBest partner = find_partner(team, &cells, i, found);
            note_partner(clusters, i, partner.index);
            queue.nodes[queue.first_leaf + i] = entry_of(partner.value, i);
        }
    }
    sg_wait(team);
    SG_ONCE (team) {
        order_queue(queue);
    }
    const Clustering state = {clusters, cells, queue, algorithm};
    return state;
}

/* Each cluster starts with one particle or none. Afterwards the jets among them are marked. */
SG_INLINE void make_jets(SgTeam *team, Cluster *clusters, uint32_t n, int32_t algorithm,
                         float radius)
{
    uint32_t *const found = SG_ARRAY(team, uint32_t, MAX_SEARCHED);
    uint32_t *const changed = SG_ARRAY(team, uint32_t, 1);
    const Clustering state = begin_clustering(team, clusters, n, algorithm, radius);
    for (;;) {
        sg_wait(team);
        SG_ONCE (team) {
            uint32_t own = (uint32_t)state.queue.nodes[0];
            for (; own != SG_NONE; own = (uint32_t)state.queue.nodes[0]) {
                take_step(&state, own);
                if (!clusters[own].is_jet) {
                    break;
                }
            }
            *changed = own;
        }
        sg_wait(team);
        const uint32_t own = *changed;
        if (own == SG_NONE) {
            return;
        }
        const SgBest partner = find_partner(team, &state.cells, own, found);
        SG_ONCE (team) {
            note_partner(clusters, own, partner.index);
            set_entry(state.queue, own, entry_of(partner.value, own));
        }
    }
}

#endif
