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
    uint32_t reported, list_length; /* rows and items of the output */
} Counts;

enum { N_VALUE_COLUMNS = 8 };

/* Every column has a place for each input track. There are never more vertices than that. */
typedef struct {
    Counts n;
    /* The selected tracks, by rising z. */
    float *z, *variance, *pt2;
    uint32_t *vertex_of; /* or SG_NONE */
    uint32_t *row;
    /* Each stage has its own use for these. */
    uint32_t *indices[3];
    float *values[N_VALUE_COLUMNS];
    /* The result. */
    Vertex *vertices;
    uint32_t *ranking, *first_item, *list; /* the list counts in selected tracks */
} Work;

/* 32-bit words of working memory for each input track. */
enum { WORDS_PER_TRACK = 11 + N_VALUE_COLUMNS + sizeof(Vertex) / sizeof(uint32_t) };

typedef struct {
    uint32_t *memory; /* has WORDS_PER_TRACK for each track */
    uint32_t *fast;   /* optional; serves as many columns as fit, and need not outlive ranking */
    uint32_t fast_words;
    uint32_t n_tracks;
} Pool;

SG_METHOD_INLINE uint32_t *lasting_column(Pool *pool)
{
    pool->memory += pool->n_tracks;
    return pool->memory - pool->n_tracks;
}

SG_METHOD_INLINE uint32_t *passing_column(Pool *pool)
{
    if (pool->fast == NULL || pool->n_tracks > pool->fast_words) {
        return lasting_column(pool);
    }
    pool->fast_words -= pool->n_tracks;
    return pool->fast + pool->fast_words;
}

SG_METHOD_INLINE Work lay_out_work(Pool pool)
{
    Work work = {{0, 0, 0, 0}};
    work.vertices = (Vertex *)pool.memory;
    pool.memory = (uint32_t *)(work.vertices + pool.n_tracks);
    work.ranking = lasting_column(&pool);
    work.first_item = lasting_column(&pool);
    work.list = lasting_column(&pool);
    work.row = lasting_column(&pool);
    work.pt2 = (float *)lasting_column(&pool);
    /* The busiest come first. */
    work.z = (float *)passing_column(&pool);
    work.variance = (float *)passing_column(&pool);
    work.vertex_of = passing_column(&pool);
    for (uint32_t k = 0; k < 3; k++) {
        work.indices[k] = passing_column(&pool);
    }
    for (uint32_t k = 0; k < N_VALUE_COLUMNS; k++) {
        work.values[k] = (float *)passing_column(&pool);
    }
    return work;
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
