#include "tests/plugins/tracking/vertices/plain.h"

#include <math.h>

typedef struct {
    double z, variance, pt;
    uint32_t row;
    int first_near, end_near; /* its own index included */
    int density, root;
} Point;

static GArray *select_points(const SgTracksIn *tracks)
{
    g_autoptr(GArray) rows = rows_in_order(tracks);
    GArray *array = g_array_new(FALSE, FALSE, sizeof(Point));
    for (uint32_t k = 0; k < rows->len; k++) {
        const uint32_t row = g_array_index(rows, uint32_t, k);
        if (tracks->quality[row] >= SG_QUALITY_LOOSE && tracks->n_hits[row] >= 4 &&
            tracks->pt[row] >= 0.5f) {
            const Point point = {tracks->zip[row], tracks->var_zip[row], fmin(tracks->pt[row], 50),
                                 row};
            g_array_append_val(array, point);
        }
    }
    Point *points = (Point *)array->data;
    for (int i = 0, first = 0, end = 0; i < (int)array->len; i++) {
        while (points[i].z - points[first].z > 0.07) {
            first++;
        }
        while (end < (int)array->len && points[end].z - points[i].z <= 0.07) {
            end++;
        }
        points[i].first_near = first;
        points[i].end_near = end;
        points[i].root = -1;
    }
    return array;
}

static bool compatible(const Point *a, const Point *b)
{
    return pow(a->z - b->z, 2) <= 9 * (a->variance + b->variance);
}

static void count_densities(Point *points, int count, bool need_compatible)
{
    for (int i = 0; i < count; i++) {
        for (int j = points[i].first_near; j < points[i].end_near; j++) {
            points[i].density += j != i && points[i].variance <= 1e-4 &&
                                 (!need_compatible || compatible(&points[i], &points[j]));
        }
    }
}

static bool is_above(const Point *points, int j, int i)
{
    return points[j].density > points[i].density ||
           (points[j].density == points[i].density && j < i);
}

static bool is_core(const Point *points, int j, int i)
{
    (void)i;
    return points[j].density >= 2;
}

static int closest(const Point *points, int i, bool (*suits)(const Point *, int, int))
{
    int best = -1;
    for (int j = points[i].first_near; j < points[i].end_near; j++) {
        if (suits(points, j, i) && compatible(&points[i], &points[j]) &&
            (best < 0 || fabs(points[j].z - points[i].z) < fabs(points[best].z - points[i].z))) {
            best = j;
        }
    }
    return best;
}

static int density_peak(const Point *points, int i)
{
    for (int above = i; above >= 0; above = closest(points, i, is_above)) {
        i = above;
    }
    return is_core(points, i, i) ? i : -1;
}

/* The roots of earlier cores are known. */
static int dbscan_root(const Point *points, int i)
{
    int lowest = points[i].first_near;
    while (!is_core(points, lowest, i)) {
        lowest++;
    }
    return lowest == i ? i : points[lowest].root;
}

static void flood(Point *points, int root)
{
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(int));
    points[root].root = root;
    g_array_append_val(queue, root);
    for (uint32_t next = 0; next < queue->len; next++) {
        const int i = g_array_index(queue, int, next);
        for (int j = points[i].first_near; j < points[i].end_near; j++) {
            if (points[j].root < 0 && is_core(points, j, i) && compatible(&points[i], &points[j])) {
                points[j].root = root;
                g_array_append_val(queue, j);
            }
        }
    }
}

static void find_roots(Point *points, int count, const char *method)
{
    const bool by_density = g_str_equal(method, "density");
    const bool by_dbscan = g_str_equal(method, "dbscan");
    count_densities(points, count, !by_dbscan);
    for (int i = 0; i < count; i++) {
        if (by_density) {
            points[i].root = density_peak(points, i);
        } else if (is_core(points, i, i) && by_dbscan) {
            points[i].root = dbscan_root(points, i);
        } else if (is_core(points, i, i) && points[i].root < 0) {
            flood(points, i);
        }
    }
    for (int i = 0; i < count && !by_density; i++) {
        const int core = is_core(points, i, i) ? i : closest(points, i, is_core);
        points[i].root = core < 0 ? -1 : points[core].root;
    }
}

typedef struct {
    double z, weight;
} Mean;

static Mean mean_of(Point *const *members, uint32_t count)
{
    Mean mean = {0, 0};
    for (uint32_t k = 0; k < count; k++) {
        mean.z += members[k]->z / members[k]->variance;
        mean.weight += 1 / members[k]->variance;
    }
    mean.z /= mean.weight;
    return mean;
}

/* Moves the members that pass the cut to the front. */
static ExpectedVertex fit(Point **members, uint32_t count, double cut)
{
    const Mean mean = mean_of(members, count);
    ExpectedVertex vertex = {.z = mean.z, .rows = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    for (uint32_t k = 0; k < count; k++) {
        const double chi2 = pow(members[k]->z - mean.z, 2) / members[k]->variance;
        if (chi2 <= cut) {
            vertex.chi2 += chi2;
            vertex.sum_pt2 += pow(fmin(members[k]->pt, 50), 2);
            members[vertex.rows->len] = members[k];
            g_array_append_val(vertex.rows, members[k]->row);
        }
    }
    const double ndof = (double)vertex.rows->len - 1;
    vertex.z_error = sqrt((ndof > 0 && vertex.chi2 > 1e-12 ? vertex.chi2 / ndof : 1) / mean.weight);
    return vertex;
}

static uint32_t count_below(Point *const *members, uint32_t count, double z)
{
    uint32_t below = 0;
    while (below < count && members[below]->z < z) {
        below++;
    }
    return below;
}

/* The size of the lower half, or 0 if the vertex stays whole. */
static uint32_t split(Point *const *members, const ExpectedVertex *vertex)
{
    const uint32_t count = vertex->rows->len;
    if (count < 5 || count > 512 || vertex->chi2 < 9.0 * (count - 1)) {
        return 0;
    }
    uint32_t n_lower = count_below(members, count, vertex->z);
    double separation = 0;
    for (int round = 0; round < 20 && n_lower > 0 && n_lower < count; round++) {
        const Mean lower = mean_of(members, n_lower);
        const Mean upper = mean_of(members + n_lower, count - n_lower);
        separation = pow(upper.z - lower.z, 2) / (1 / lower.weight + 1 / upper.weight);
        n_lower = count_below(members, count, (lower.z + upper.z) / 2);
    }
    return separation >= 4 && n_lower < count ? n_lower : 0;
}

static void add_refitted(GArray *vertices, Point **members, uint32_t count)
{
    if (count > 0) {
        const ExpectedVertex vertex = fit(members, count, 5000);
        g_array_append_val(vertices, vertex);
    }
}

static int by_root(const void *a, const void *b)
{
    return (*(Point *const *)a)->root - (*(Point *const *)b)->root;
}

GArray *plain_clustering(const SgTracksIn *tracks, const char *method, uint32_t *n_splits)
{
    g_autoptr(GArray) points = select_points(tracks);
    find_roots((Point *)points->data, (int)points->len, method);
    g_autoptr(GPtrArray) grouped = g_ptr_array_new();
    for (uint32_t i = 0; i < points->len; i++) {
        if (g_array_index(points, Point, i).root >= 0) {
            g_ptr_array_add(grouped, &g_array_index(points, Point, i));
        }
    }
    g_ptr_array_sort(grouped, by_root); /* stable */

    GArray *vertices = new_expected_vertices();
    for (uint32_t first = 0, count; first < grouped->len; first += count) {
        Point **members = (Point **)grouped->pdata + first;
        count = 1;
        while (first + count < grouped->len && members[count]->root == members[0]->root) {
            count++;
        }
        const ExpectedVertex whole = fit(members, count, 50);
        const uint32_t n_lower = split(members, &whole);
        *n_splits += n_lower > 0;
        add_refitted(vertices, members, n_lower);
        add_refitted(vertices, members + n_lower, whole.rows->len - n_lower);
        g_array_unref(whole.rows);
    }
    return vertices;
}
