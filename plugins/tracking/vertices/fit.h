/* Fits and splits the clusters of tracks. */
#ifndef PLUGINS_TRACKING_VERTICES_FIT_H
#define PLUGINS_TRACKING_VERTICES_FIT_H

#include "plugins/tracking/vertices/work.h"

typedef struct {
    float z, weight; /* the weight is 0 if there is no track */
    uint32_t count;
} Mean;

/* Where the two halves of a vertex lie. */
typedef struct {
    float lower_z, upper_z;
} Halves;

/* The weighted mean over the tracks of vertex v that lie in one half. If the halves coincide, the
 * upper has them all. */
SG_METHOD_INLINE Mean mean_of_half(const Work *work, uint32_t v, Halves halves, bool upper,
                                   uint32_t first, uint32_t end)
{
    /* Sums of small offsets keep their precision far from the beam spot. */
    const float origin = first < end ? work->z[first] : 0.0f;
    SUM(weights);
    SUM(offsets);
    SUM(count);
    FOR_TERMS (k, first, end) {
        const bool is_upper = vertexing_joins_upper(work->z[k], halves.lower_z, halves.upper_z);
        const bool belongs = (work->vertex_of[k] == v) & (upper ? is_upper : !is_upper);
        const float weight = only_if(belongs, 1.0f / work->variance[k]);
        ADD_TERM(weights, k, weight);
        ADD_TERM(offsets, k, weight * (work->z[k] - origin));
        ADD_TERM(count, k, only_if(belongs, 1.0f));
    }
    Mean mean = {origin, sum_total(&weights), count_total(&count)};
    mean.z += sum_total(&offsets) / (mean.count > 0 ? mean.weight : 1.0f);
    return mean;
}

/* Fills in chi2, sum_pt2 and n_tracks from the tracks of vertex v within `chi2_max` of it. */
SG_METHOD_INLINE void sum_up_vertex(const Work *work, uint32_t v, float chi2_max, Vertex *vertex)
{
    SUM(chi2);
    SUM(pt2);
    SUM(count);
    FOR_TERMS (k, vertex->first, vertex->end) {
        const float term = vertexing_chi2(work->z[k], work->variance[k], vertex->z);
        const bool belongs = (work->vertex_of[k] == v) & (term <= chi2_max);
        ADD_TERM(chi2, k, only_if(belongs, term));
        ADD_TERM(pt2, k, only_if(belongs, work->pt2[k]));
        ADD_TERM(count, k, only_if(belongs, 1.0f));
    }
    vertex->chi2 = sum_total(&chi2);
    vertex->sum_pt2 = sum_total(&pt2);
    vertex->n_tracks = count_total(&count);
}

/* Tracks beyond `chi2_max` leave their vertex, but its position is not computed again. */
SG_METHOD_INLINE void fit_vertices(const Work *work, float chi2_max)
{
    find_ranges(work);
    FOR_EACH_BY_WARP (v, work->n.vertices) {
        Vertex vertex = {0, 0, 0, 0, 0, work->vertices[v].first, work->vertices[v].end};
        const Halves undivided = {0, 0};
        const Mean mean = mean_of_half(work, v, undivided, true, vertex.first, vertex.end);
        vertex.z = mean.z;
        sum_up_vertex(work, v, chi2_max, &vertex);
        if (vertex.n_tracks > 0) {
            vertex.z_error = vertexing_scaled_error(mean.weight, vertex.chi2, vertex.n_tracks);
        }
        warp_wait();
        if (leads_warp()) {
            work->vertices[v] = vertex;
        }
    }
    team_wait();
    FOR_EACH (k, work->n.tracks) {
        const uint32_t v = work->vertex_of[k];
        if (v != SG_NONE &&
            vertexing_chi2(work->z[k], work->variance[k], work->vertices[v].z) > chi2_max) {
            work->vertex_of[k] = SG_NONE;
        }
    }
    team_wait();
}

SG_METHOD_INLINE bool is_worth_splitting(const Vertices *self, const Vertex *vertex)
{
    const int64_t ndof = (int64_t)vertex->n_tracks - 1;
    return ndof >= self->split_ndof_min && ndof <= self->split_ndof_max &&
           vertex->chi2 >= self->split_chi2_min * (float)ndof;
}

/* Two-means clustering of the tracks of vertex v. False if it finds no two distinct halves. */
SG_METHOD_INLINE bool find_halves(const Vertices *self, const Work *work, uint32_t v,
                                  Halves *halves)
{
    const Vertex vertex = work->vertices[v];
    /* The tracks are in order, so the first division is at the first that is not below z. */
    const uint32_t middle =
        vertex.first + count_below(work->z + vertex.first, vertex.end - vertex.first, vertex.z);
    const Halves undivided = {0, 0};
    Mean lower = mean_of_half(work, v, undivided, true, vertex.first, middle);
    Mean upper = mean_of_half(work, v, undivided, true, middle, vertex.end);
    for (int32_t round = 1; lower.count > 0 && upper.count > 0; round++) {
        halves->lower_z = lower.z;
        halves->upper_z = upper.z;
        const Mean moved = mean_of_half(work, v, *halves, false, vertex.first, vertex.end);
        if (moved.count == lower.count || round == self->split_rounds) {
            const float gap = upper.z - lower.z;
            return moved.count > 0 && moved.count < vertex.n_tracks &&
                   gap * gap >=
                       self->split_separation_min * (1.0f / lower.weight + 1.0f / upper.weight);
        }
        lower = moved;
        upper = mean_of_half(work, v, *halves, true, vertex.first, vertex.end);
    }
    return false;
}

/* Tries each vertex once. The upper half of one that splits becomes a new vertex. */
SG_METHOD_INLINE void split_vertices(const Vertices *self, Work *work)
{
    uint32_t *splits = work->indices[0];
    uint32_t *splits_before = work->indices[1];
    float *lower_z = work->values[0];
    float *upper_z = work->values[1];
    FOR_EACH_BY_WARP (v, work->n.vertices) {
        Halves halves = {0, 0};
        const bool found =
            is_worth_splitting(self, &work->vertices[v]) && find_halves(self, work, v, &halves);
        if (leads_warp()) {
            splits[v] = found;
            splits_before[v] = found;
            lower_z[v] = halves.lower_z;
            upper_z[v] = halves.upper_z;
        }
    }
    const uint32_t n_splits = team_scan(splits_before, work->n.vertices);
    FOR_EACH (k, work->n.tracks) {
        const uint32_t v = work->vertex_of[k];
        if (v != SG_NONE && splits[v] &&
            vertexing_joins_upper(work->z[k], lower_z[v], upper_z[v])) {
            work->vertex_of[k] = work->n.vertices + splits_before[v];
        }
    }
    work->n.vertices += n_splits;
    team_wait();
}

#endif
