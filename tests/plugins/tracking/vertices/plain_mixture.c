#include "tests/plugins/tracking/vertices/plain.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double z, variance, width, background, pt;
    uint32_t row;
    double density; /* of the background and all vertices */
} Point;

typedef struct {
    double seed_z, gain;
    double z, size, weight; /* the size is 0 without a vertex */
    double spread;
    bool is_weak, is_broad;
} Seed;

typedef struct {
    Point *points;
    Seed *seeds;
    uint32_t n_points, n_seeds;
} Model;

#define FOR_POINTS(point, model)                                                                   \
    for (Point *point = (model)->points; point < (model)->points + (model)->n_points; point++)
#define FOR_SEEDS(seed, model)                                                                     \
    for (Seed *seed = (model)->seeds; seed < (model)->seeds + (model)->n_seeds; seed++)

static bool is_used(const SgTracksIn *tracks, uint32_t row)
{
    return tracks->quality[row] >= SG_QUALITY_LOOSE &&
           (tracks->n_hits[row] > 3 || tracks->pt[row] <= 5);
}

static double density_around(const SgTracksIn *tracks, uint32_t row)
{
    uint32_t count = 0;
    for (uint32_t other = 0; other < tracks->rows.count; other++) {
        count += is_used(tracks, other) && fabsf(tracks->zip[other] - tracks->zip[row]) < 0.25f;
    }
    return count / 0.5;
}

static void select_points(Model *model, const SgTracksIn *tracks)
{
    g_autoptr(GArray) rows = rows_in_order(tracks);
    for (uint32_t k = 0; k < rows->len; k++) {
        const uint32_t row = g_array_index(rows, uint32_t, k);
        const bool is_triplet = tracks->n_hits[row] == 3;
        if (!is_used(tracks, row)) {
            continue;
        }
        const double tip_chi2 = pow((double)tracks->tip[row] / hypot(TIP_ERROR, 0.002), 2);
        const double variance =
            ((double)tracks->var_zip[row] + 0.002 * 0.002) * fmax(1, tip_chi2 / 4);
        const double background = fmax(is_triplet ? 8 : 1.5, 0.05 * density_around(tracks, row)) *
                                  (1 + pow(tip_chi2 / 10, 2));
        model->points[model->n_points++] = (Point){
            tracks->zip[row], variance, 0.9 * sqrt(variance), background, tracks->pt[row], row};
    }
}

static void choose_seeds(Model *model)
{
    FOR_POINTS (point, model) {
        bool is_best = point->width <= 0.02;
        FOR_POINTS (other, model) {
            is_best &=
                floor(other->z * 128) != floor(point->z * 128) || other->width >= point->width;
        }
        if (is_best) {
            model->seeds[model->n_seeds++] = (Seed){point->z, INFINITY, point->z};
        }
    }
}

/* Student's t with 7 degrees of freedom, within reach of the seed. */
static double student(const Point *point, const Seed *seed)
{
    if (fabs(point->z - seed->seed_z) > 0.25) {
        return 0;
    }
    const double t = (point->z - seed->z) / point->width;
    return tgamma(4) / (tgamma(3.5) * sqrt(7 * G_PI) * point->width) * pow(1 + t * t / 7, -4);
}

static void update_densities(const Model *model)
{
    FOR_POINTS (point, model) {
        point->density = point->background;
        FOR_SEEDS (seed, model) {
            point->density += seed->size > 0 ? seed->size * student(point, seed) : 0;
        }
    }
}

static double change_on_adding(const Model *model, const Seed *seed, double size)
{
    double change = -size;
    FOR_POINTS (point, model) {
        change += log1p(size * student(point, seed) / point->density);
    }
    return change;
}

static void step(const Model *model)
{
    update_densities(model);
    FOR_SEEDS (seed, model) {
        if (seed->size == 0) {
            continue;
        }
        Seed sums = {0};
        FOR_POINTS (point, model) {
            const double share = seed->size * student(point, seed) / point->density;
            const double weight =
                8 * share / (7 * pow(point->width, 2) + pow(point->z - seed->z, 2));
            sums.size += share;
            sums.weight += weight;
            sums.z += weight * point->z;
        }
        seed->size = sums.size;
        seed->weight = sums.weight;
        seed->z = sums.z / sums.weight;
    }
}

static bool start_vertices(const Model *model)
{
    update_densities(model);
    FOR_SEEDS (seed, model) {
        seed->gain = seed->size == 0 && seed->gain > 1 ? change_on_adding(model, seed, 3) : 0;
    }
    bool started = false;
    FOR_SEEDS (seed, model) {
        bool is_best = seed->gain > 1;
        FOR_SEEDS (other, model) {
            is_best &= fabs(other->seed_z - seed->seed_z) > 0.05 || other->gain <= seed->gain;
        }
        seed->size = is_best ? 3 : seed->size;
        started |= is_best;
    }
    return started;
}

/* True if a vertex is resolved from a close one. No vertex here is large enough for a halo. */
static bool drop_weak_vertices(const Model *model)
{
    update_densities(model);
    bool has_close_pair = false;
    FOR_SEEDS (seed, model) {
        bool is_close = false, is_hidden = false;
        FOR_SEEDS (other, model) {
            const double gap = fabs(other->z - seed->z);
            if (seed->size > 0 && other->size > seed->size && gap < 0.025) {
                const double width =
                    sqrt((seed->size + other->size) / (seed->weight + other->weight));
                is_close = true;
                is_hidden |= seed->size < 4.5 || gap < 2.2 * width;
            }
        }
        has_close_pair |= is_close && !is_hidden;
        seed->is_weak = is_hidden || -change_on_adding(model, seed, -seed->size) < 2;
    }
    FOR_SEEDS (seed, model) {
        seed->size = seed->is_weak ? 0 : seed->size;
    }
    return has_close_pair;
}

static bool split_broad_vertices(const Model *model)
{
    update_densities(model);
    bool has_split = false;
    FOR_SEEDS (seed, model) {
        double squares = 0;
        FOR_POINTS (point, model) {
            const double t2 = pow((point->z - seed->z) / point->width, 2);
            squares += seed->size * student(point, seed) / point->density * 8 * t2 / (7 + t2);
        }
        seed->is_broad = seed->size >= 9 && squares > 1.1 * seed->size + 3 * sqrt(seed->size);
        seed->spread = sqrt(squares / seed->weight);
    }
    FOR_SEEDS (seed, model) {
        FOR_SEEDS (other, model) {
            if (seed->is_broad && labs(other - seed) == 1 && other->size == 0 &&
                fabs(other->seed_z - seed->z) <= 0.05) {
                other->z = seed->z + (double)(other - seed) * seed->spread;
                seed->z -= (double)(other - seed) * seed->spread;
                other->size = seed->size /= 2;
                seed->is_broad = false;
                has_split = true;
            }
        }
    }
    return has_split;
}

static const Seed *likeliest(const Model *model, const Point *point)
{
    const Seed *best = NULL;
    double best_density = point->background;
    FOR_SEEDS (seed, model) {
        if (seed->size > 0 && seed->size * student(point, seed) > best_density) {
            best = seed;
            best_density = seed->size * student(point, seed);
        }
    }
    return best;
}

static void report(const Model *model, const Seed *seed, GArray *vertices)
{
    ExpectedVertex vertex = {seed->z, 1 / sqrt(seed->weight),
                             .rows = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    FOR_POINTS (point, model) {
        if (student(point, seed) > 0 && likeliest(model, point) == seed) {
            vertex.chi2 += pow(point->z - seed->z, 2) / point->variance;
            vertex.sum_pt2 += pow(point->pt, 2);
            g_array_append_val(vertex.rows, point->row);
        }
    }
    if (vertex.rows->len >= 2 && vertex.z_error <= 0.01) {
        g_array_append_val(vertices, vertex);
    } else {
        g_array_unref(vertex.rows);
    }
}

GArray *plain_mixture(const SgTracksIn *tracks)
{
    g_autofree Point *points = g_new(Point, tracks->rows.count);
    g_autofree Seed *seeds = g_new(Seed, tracks->rows.count);
    Model model = {points, seeds, 0, 0};
    select_points(&model, tracks);
    choose_seeds(&model);
    for (int round = 0; round < 4 && start_vertices(&model); round++) {
        step(&model);
        step(&model);
    }
    const bool has_close_pair = drop_weak_vertices(&model);
    step(&model);
    if (split_broad_vertices(&model) || has_close_pair) {
        for (int k = 0; k < 6; k++) {
            step(&model);
        }
        drop_weak_vertices(&model);
        step(&model);
    }
    GArray *vertices = new_expected_vertices();
    FOR_SEEDS (seed, &model) {
        if (seed->size > 0) {
            report(&model, seed, vertices);
        }
    }
    return vertices;
}
