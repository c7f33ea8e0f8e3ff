/* Orders the vertices by falling sum of pT^2, lists their tracks, and writes them out. */
#ifndef PLUGINS_TRACKING_VERTICES_RANK_H
#define PLUGINS_TRACKING_VERTICES_RANK_H

#include "plugins/tracking/vertices/work.h"

/* Of equal sums, the vertex whose range of tracks begins earlier comes first. */
SG_METHOD_INLINE uint32_t rank_of(const Work *work, const float *sums, uint32_t v)
{
    uint32_t rank = 0;
    uint32_t n_equal = 0;
    for (uint32_t other = 0; other < work->n.vertices; other++) {
        rank += sums[other] > sums[v];
        n_equal += sums[other] == sums[v];
    }
    for (uint32_t other = 0; n_equal > 1 && other < work->n.vertices; other++) {
        rank += sums[other] == sums[v] && work->vertices[other].first < work->vertices[v].first;
    }
    return rank;
}

SG_METHOD_INLINE void list_tracks(const Work *work, uint32_t v, uint32_t *list)
{
    const uint32_t first = work->vertices[v].first;
    const uint32_t length = work->vertices[v].end - first;
    uint32_t count = 0;
    FOR_EACH_IN_WARP (k, length) {
        const bool belongs = k < length && work->vertex_of[first + k] == v;
        const uint32_t place = warp_append(&count, belongs);
        if (belongs) {
            list[place] = work->row[first + k];
        }
    }
}

SG_METHOD_INLINE void rank_vertices(Work *work)
{
    float *sums = work->values[0];
    uint32_t *is_reported = work->indices[0];
    FOR_EACH (v, work->n.vertices) {
        is_reported[v] = work->vertices[v].n_tracks > 0;
        sums[v] = is_reported[v] ? work->vertices[v].sum_pt2 : -1.0f;
    }
    work->n.reported = team_scan(is_reported, work->n.vertices);
    FOR_EACH (v, work->n.vertices) {
        if (sums[v] >= 0.0f) {
            const uint32_t rank = rank_of(work, sums, v);
            work->ranking[rank] = v;
            work->first_item[rank] = work->vertices[v].n_tracks;
        }
    }
    work->n.list_length = team_scan(work->first_item, work->n.reported);
    FOR_EACH_BY_WARP (rank, work->n.reported) {
        list_tracks(work, work->ranking[rank], work->list + work->first_item[rank]);
    }
}

/* All but the positions. The event's rows and items begin at `first_row` and `first_item` of `out`.
 */
SG_METHOD_INLINE void write_vertices(const Work *work, const SgVertices *out, uint32_t first_row,
                                     uint32_t first_item)
{
    FOR_EACH (rank, work->n.reported) {
        const Vertex vertex = work->vertices[work->ranking[rank]];
        const uint32_t row = first_row + rank;
        out->chi2[row] = vertex.chi2;
        out->ndof[row] = (int32_t)(vertex.n_tracks - 1);
        out->sum_pt2[row] = vertex.sum_pt2;
        out->n_tracks[row] = vertex.n_tracks;
    }
    FOR_EACH (item, work->n.list_length) {
        out->tracks[first_item + item] = work->list[item];
    }
}

#endif
