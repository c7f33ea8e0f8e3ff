/* The working memory of one event. */
#ifndef PLUGINS_TRACKING_VERTICES_WORK_H
#define PLUGINS_TRACKING_VERTICES_WORK_H

#include "kernels/physics/vertex/vertexing.h"
#include "plugins/tracking/vertices/sums.h"
#include "plugins/tracking/vertices/vertices.h"

typedef struct {
    float z, z_error, chi2, sum_pt2;
    uint32_t n_tracks;   /* one that has none is not reported */
    uint32_t first, end; /* its tracks lie within this range */
} Vertex;

typedef struct {
    uint32_t tracks, vertices;      /* selected; found, with the empty ones */
    uint32_t seeds;                 /* of a mixture */
    uint32_t reported, list_length; /* rows and items of the output */
} Counts;

/* Every column has a place for each input track. There are never more vertices than that. */
typedef struct {
    Counts n;
    BeamLine line; /* at which the tracks' z is taken */
    /* The selected tracks, by rising z. */
    float *z, *variance, *pt2;
    uint32_t *vertex_of; /* or SG_NONE */
    uint32_t *row;
    /* Each stage has its own use for these. */
    float *values[3];
    uint32_t *indices[3];
    /* In place of `indices`, a mixture keeps N_SEED_COLUMNS of this length. */
    uint32_t seed_stride;
    bool is_simple; /* has_simple_settings() is known to hold, which the compiler can use */
    /* The result. */
    Vertex *vertices;
    uint32_t *ranking, *first_item, *list; /* the list has rows of the input */
} Work;

/* Columns of 32-bit words. The temporary ones need not outlive the ranking. */
enum {
    N_RESULT_COLUMNS = 5 + sizeof(Vertex) / sizeof(uint32_t),
    N_TEMPORARY_COLUMNS = 9,
    N_SEED_COLUMNS = 10,
    /* The last seed column is longer than the others, by a word for each section. */
    WORDS_PER_TRACK = N_RESULT_COLUMNS + N_TEMPORARY_COLUMNS - 3 + N_SEED_COLUMNS + 1,
};

/* `memory` has WORDS_PER_TRACK for each track. The temporary columns lie in `temporary`, `stride`
 * words apart. */
SG_METHOD_INLINE Work lay_out_apart(uint32_t *memory, size_t n_tracks, uint32_t *temporary,
                                    size_t stride, uint32_t seed_stride)
{
    Work work = {{0, 0, 0, 0, 0}};
    work.ranking = memory;
    work.first_item = memory + n_tracks;
    work.list = memory + 2 * n_tracks;
    work.row = memory + 3 * n_tracks;
    work.pt2 = (float *)memory + 4 * n_tracks;
    work.vertices = (Vertex *)(memory + 5 * n_tracks);
    work.z = (float *)temporary;
    work.variance = (float *)temporary + stride;
    work.vertex_of = temporary + 2 * stride;
    for (uint32_t k = 0; k < 3; k++) {
        work.values[k] = (float *)temporary + (3 + k) * stride;
        work.indices[k] = temporary + (6 + k) * stride;
    }
    work.seed_stride = seed_stride;
    return work;
}

SG_METHOD_INLINE Work lay_out_work(uint32_t *memory, uint32_t n_tracks)
{
    return lay_out_apart(memory, n_tracks, memory + (size_t)N_RESULT_COLUMNS * n_tracks, n_tracks,
                         n_tracks);
}

/* How many of `count` rising values are below `bound`. */
SG_METHOD_INLINE uint32_t count_below(const float *values, uint32_t count, float bound)
{
    if (count == 0) {
        return 0;
    }
    uint32_t base = 0;
    for (uint32_t left = count; left > 1; left -= left / 2) {
        base += values[base + left / 2] < bound ? left / 2 : 0;
    }
    return base + (values[base] < bound);
}

/* Sets each vertex's range from `vertex_of`. That of a vertex without tracks ends at 0. */
SG_METHOD_INLINE void find_ranges(const Work *work)
{
    const uint32_t *vertex_of = work->vertex_of;
    FOR_EACH (v, work->n.vertices) {
        work->vertices[v].first = work->n.tracks;
        work->vertices[v].end = 0;
    }
    team_wait();
    FOR_EACH (k, work->n.tracks) {
        const uint32_t v = vertex_of[k];
        if (v != SG_NONE && (k == 0 || vertex_of[k - 1] != v)) {
            sg_atomic_min(&work->vertices[v].first, k);
        }
        if (v != SG_NONE && (k + 1 == work->n.tracks || vertex_of[k + 1] != v)) {
            sg_atomic_max(&work->vertices[v].end, k + 1);
        }
    }
    team_wait();
}

#endif
