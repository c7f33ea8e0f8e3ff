/* Sequential recombination: merges the nearest two clusters again and again, and makes a jet of a
 * cluster that is nearer to the beam.
 *
 * A cluster looks for its partner when it is made, so every pair is known to its younger member.
 * Two single particles are of one age, and the one of less weight answers for both.
 * If the partner then changes, the queued distance is too small at worst. So the cluster looks
 * again only when that distance comes up as the least of all, as in D. Muellner's general method
 * of hierarchical clustering. The order of the merges is exactly that of the definition. */
#ifndef PLUGINS_ANALYSIS_JETS_CLUSTER_H
#define PLUGINS_ANALYSIS_JETS_CLUSTER_H

#include "cells.h"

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

/* The rest is for one member. */

/* Returns the cluster's entry for the queue. */
SG_INLINE uint64_t look_around(const Clustering *state, uint32_t own)
{
    Cluster *cluster = &state->clusters[own];
    const bool by_own_weight = cluster->size == 1 || state->algorithm == CAMBRIDGE;
    const SgBest partner = find_partner(&state->cells, own, by_own_weight);
    cluster->partner = partner.index;
    cluster->partner_size = partner.index == SG_NONE ? 0 : state->clusters[partner.index].size;
    return entry_of(partner.value, own);
}

SG_INLINE void merge(const Clustering *state, uint32_t own, uint32_t other)
{
    Cluster *cluster = &state->clusters[own], *partner = &state->clusters[other];
    remove_point(&state->cells, own);
    remove_point(&state->cells, other);
    set_entry(state->queue, other, NO_ENTRY);
    cluster->p4 = sg_p4_add(cluster->p4, partner->p4);
    cluster->size += partner->size;
    partner->size = 0;
    state->clusters[cluster->last_particle].next_particle = other;
    cluster->last_particle = partner->last_particle;
    state->cells.points[own] = point_of(cluster->p4, state->algorithm);
    enter_point(&state->cells, own);
}

/* Acts on the least distance of all, which is that of `own`, and returns its new entry. */
SG_INLINE uint64_t take_step(const Clustering *state, uint32_t own)
{
    Cluster *cluster = &state->clusters[own];
    if (cluster->partner == SG_NONE) {
        cluster->is_jet = true;
        remove_point(&state->cells, own);
        return NO_ENTRY;
    }
    const Cluster *partner = &state->clusters[cluster->partner];
    if (!partner->is_jet && partner->size == cluster->partner_size) {
        merge(state, own, cluster->partner);
    }
    return look_around(state, own);
}

/* For the team. Each cluster starts with one particle or none. Afterwards the jets among them are
 * marked. */
SG_INLINE void make_jets(SgTeam *team, Cluster *clusters, uint32_t n, int32_t algorithm,
                         float radius)
{
    Point *const points = SG_ARRAY(team, Point, n);
    SG_FOR_EACH (team, i, n) {
        points[i] = point_of(clusters[i].p4, algorithm);
    }
    const Cells cells = new_cells(team, points, n, radius);
    const Queue queue = new_queue(team, n);
    const Clustering state = {clusters, cells, queue, algorithm};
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
            queue.nodes[queue.first_leaf + i] = look_around(&state, i);
        }
    }
    sg_wait(team);
    /* Each merge depends on the one before, so a GPU gains by taking many events at once. */
    SG_ONCE (team) {
        order_queue(queue);
        while (queue.nodes[0] != NO_ENTRY) {
            const uint32_t own = (uint32_t)queue.nodes[0];
            set_entry(queue, own, take_step(&state, own));
        }
    }
    sg_wait(team);
}

#endif
