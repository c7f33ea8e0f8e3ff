/* Groups tracks by density peaks, DBSCAN or connected components. Each method gives every track a
 * parent, or makes it its own; the trees whose root is a core become vertices. */
#ifndef PLUGINS_TRACKING_VERTICES_CLUSTER_H
#define PLUGINS_TRACKING_VERTICES_CLUSTER_H

#include "plugins/lib/union_find.h"
#include "plugins/tracking/vertices/work.h"

typedef struct {
    const Vertices *self;
    const float *z, *variance;
    uint32_t *density;
    uint32_t count;
} Line;

/* `other` may be one place beyond either end. */
SG_METHOD_INLINE bool is_near(const Line *line, uint32_t k, uint32_t other)
{
    return other < line->count && fabsf(line->z[other] - line->z[k]) <= line->self->distance;
}

/* The tracks near k, outwards from it: downwards if `step` is -1, upwards if it is 1. */
#define FOR_NEAR(other, line, k, step)                                                             \
    for (uint32_t other = (k) + (uint32_t)(step); is_near(line, k, other);                         \
         other += (uint32_t)(step))

SG_METHOD_INLINE bool is_compatible(const Line *line, uint32_t k, uint32_t other)
{
    return vertexing_compatible(line->z[other] - line->z[k], line->variance[k],
                                line->variance[other], line->self->pair_chi2_max);
}

SG_METHOD_INLINE bool is_core(const Line *line, uint32_t k)
{
    return line->density[k] >= (uint32_t)line->self->neighbours_min;
}

SG_METHOD_INLINE uint32_t count_neighbours(const Line *line, uint32_t k)
{
    const Vertices *self = line->self;
    if (line->variance[k] > self->core_z_error_max * self->core_z_error_max) {
        return 0;
    }
    const bool all_count = self->method == METHOD_DBSCAN;
    uint32_t count = 0;
    FOR_NEAR (other, line, k, -1) {
        count += all_count | is_compatible(line, k, other);
    }
    FOR_NEAR (other, line, k, 1) {
        count += all_count | is_compatible(line, k, other);
    }
    return count;
}

/* The closest near and compatible track that has a density of at least `needed_below` if it comes
 * before k, or `needed_above` if it comes after; k if there is none. */
SG_METHOD_INLINE uint32_t closest_dense(const Line *line, uint32_t k, uint32_t needed_below,
                                        uint32_t needed_above)
{
    uint32_t closest = k;
    float gap = INFINITY;
    FOR_NEAR (other, line, k, -1) {
        if (line->z[k] - line->z[other] > gap) {
            break;
        }
        if (line->density[other] >= needed_below && is_compatible(line, k, other)) {
            closest = other;
            gap = line->z[k] - line->z[other];
        }
    }
    FOR_NEAR (other, line, k, 1) {
        if (line->z[other] - line->z[k] >= gap) {
            break;
        }
        if (line->density[other] >= needed_above && is_compatible(line, k, other)) {
            return other;
        }
    }
    return closest;
}

SG_METHOD_INLINE uint32_t first_parent(const Line *line, uint32_t k)
{
    const Vertices *self = line->self;
    if (self->method == METHOD_DENSITY) {
        return closest_dense(line, k, line->density[k], line->density[k] + 1);
    }
    if (!is_core(line, k)) {
        const uint32_t needed = (uint32_t)self->neighbours_min;
        return closest_dense(line, k, needed, needed);
    }
    uint32_t lowest = k;
    FOR_NEAR (other, line, k, -1) {
        if (is_core(line, other) &&
            (self->method == METHOD_DBSCAN || is_compatible(line, k, other))) {
            lowest = other;
        }
    }
    return lowest;
}

/* Points every track at its root, in steps that double. */
SG_METHOD_INLINE void flatten_trees(uint32_t *parent, uint32_t *spare, uint32_t count)
{
    bool moved;
    do {
        FOR_EACH (k, count) {
            spare[k] = parent[parent[k]];
        }
        team_wait();
        moved = false;
        FOR_EACH (k, count) {
            parent[k] = spare[spare[k]];
            moved |= parent[k] != spare[k];
        }
    } while (team_any(moved));
}

/* Joins the trees of cores that are near and compatible. */
SG_METHOD_INLINE void join_trees(const Line *line, uint32_t *parent)
{
    FOR_EACH (k, line->count) {
        FOR_NEAR (other, line, k, 1) {
            if (is_core(line, k) && is_core(line, other) && is_compatible(line, k, other)) {
                sg_join(parent, k, other);
            }
        }
    }
    team_wait();
}

SG_METHOD_INLINE void cluster_tracks(const Vertices *self, Work *work)
{
    const Line line = {self, work->z, work->variance, work->indices[0], work->n.tracks};
    uint32_t *root = work->indices[1];
    uint32_t *number = work->indices[2];
    FOR_EACH (k, line.count) {
        line.density[k] = count_neighbours(&line, k);
    }
    team_wait();
    FOR_EACH (k, line.count) {
        root[k] = first_parent(&line, k);
    }
    team_wait();
    if (self->method == METHOD_ITERATIVE) {
        join_trees(&line, root);
    }
    flatten_trees(root, number, line.count);

    FOR_EACH (k, line.count) {
        number[k] = root[k] == k && is_core(&line, k);
    }
    work->n.vertices = team_scan(number, line.count);
    FOR_EACH (k, line.count) {
        work->vertex_of[k] = is_core(&line, root[k]) ? number[root[k]] : SG_NONE;
    }
    team_wait();
}

#endif
