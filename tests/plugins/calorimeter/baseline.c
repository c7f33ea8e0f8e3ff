#include "baseline.h"

#include <math.h>
#include <string.h>

typedef struct {
    uint32_t cell;
    double energy, threshold, position[3];
    bool is_seed;
    uint32_t label; /* leads to the first hit of its topological cluster */
    uint32_t place; /* within that */
} Hit;

typedef struct {
    const Hit *seed;
    double energy, position[3];
} Cluster;

typedef struct {
    const SgCaloCellsIn *cells;
    Hit **by_cell;
    /* The topological cluster in hand. */
    Hit **hits;
    Cluster *clusters;
    uint32_t n_hits, n_clusters;
    double *fractions; /* by hit, then by cluster */
} State;

static double threshold_of(const SgCaloCellsIn *cells, uint32_t cell, bool of_seed)
{
    static const float defaults[2][2][2] = {{{0.4f, 0.6f}, {0.3f, 0.5f}},
                                            {{0.1f, 0.1375f}, {0.2f, 0.275f}}};
    const float own = of_seed ? cells->seed_threshold[cell] : cells->threshold[cell];
    return own >= 0 ? own
                    : defaults[cells->subdetector[cell] == 2][cells->depth[cell] > 1][of_seed];
}

static Hit *neighbour(const State *state, const Hit *hit, uint32_t n)
{
    return state->by_cell[state->cells->neighbours[state->cells->first_item[hit->cell] + n]];
}

static double *fractions_of(const State *state, const Hit *hit)
{
    return state->fractions + (size_t)hit->place * state->n_clusters;
}

static double distance_square(const Cluster *cluster, const Hit *hit)
{
    const double x = cluster->position[0] - hit->position[0];
    const double y = cluster->position[1] - hit->position[1];
    const double z = cluster->position[2] - hit->position[2];
    return (x * x + y * y + z * z) * 0.01;
}

static void share_hit(const State *state, const Hit *hit, double *squares)
{
    double *fractions = fractions_of(state, hit);
    double sum = 0;
    for (uint32_t k = 0; k < state->n_clusters; k++) {
        squares[k] = distance_square(&state->clusters[k], hit);
        fractions[k] = state->clusters[k].energy / hit->threshold * exp(-0.5 * squares[k]);
        sum += fractions[k];
    }
    for (uint32_t k = 0; k < state->n_clusters; k++) {
        const double fraction = sum > 1e-20 ? fractions[k] / sum : 0;
        fractions[k] = squares[k] < 100 || fraction > 0.9999 ? fraction : 0;
    }
}

static void weigh(const State *state, uint32_t k, const Hit *hit, double sums[4])
{
    const double fraction = hit ? fractions_of(state, hit)[k] : 0;
    if (hit && fraction >= 1e-9) {
        const double weight = fmax(0, log(fraction * hit->energy / hit->threshold));
        for (int axis = 0; axis < 3; axis++) {
            sums[axis] += weight * hit->position[axis];
        }
        sums[3] += weight;
    }
}

static double eta_of(const double position[3])
{
    return asinh(position[2] / hypot(position[0], position[1]));
}

/* Returns how far the cluster moves. */
static double update_position(const State *state, uint32_t k)
{
    Cluster *cluster = &state->clusters[k];
    const Hit *seed = cluster->seed;
    double sums[4] = {0};
    if (state->n_clusters == 1) {
        for (uint32_t i = 0; i < state->n_hits; i++) {
            weigh(state, k, state->hits[i], sums);
        }
    } else {
        weigh(state, k, seed, sums);
        for (uint32_t side = 0; side < state->cells->n_sides[seed->cell]; side++) {
            weigh(state, k, neighbour(state, seed, side), sums);
        }
    }
    double *at = cluster->position;
    const double eta = eta_of(at), phi = atan2(at[1], at[0]);
    for (int axis = 0; axis < 3; axis++) {
        at[axis] = sums[3] < 1e-9 ? seed->position[axis] : sums[axis] / sums[3];
    }
    return hypot(eta_of(at) - eta, remainder(atan2(at[1], at[0]) - phi, 2 * G_PI));
}

/* Returns the largest move. */
static double update_clusters(const State *state)
{
    double largest = 0;
    for (uint32_t k = 0; k < state->n_clusters; k++) {
        state->clusters[k].energy = 0;
        largest = fmax(largest, update_position(state, k));
    }
    for (uint32_t i = 0; i < state->n_hits; i++) {
        const double *fractions = fractions_of(state, state->hits[i]);
        for (uint32_t k = 0; k < state->n_clusters; k++) {
            state->clusters[k].energy += fractions[k] * state->hits[i]->energy;
        }
    }
    return largest;
}

static void iterate(const State *state)
{
    g_autofree double *squares = g_new(double, state->n_clusters);
    const double tolerance = 1e-8 * pow(MAX(1, state->n_clusters - 1), 2);
    double move = INFINITY;
    for (int pass = 0; pass < 50 && move > tolerance; pass++) {
        for (uint32_t i = 0; i < state->n_hits; i++) {
            if (!state->hits[i]->is_seed) {
                share_hit(state, state->hits[i], squares);
            }
        }
        move = update_clusters(state);
    }
    for (size_t i = 0; i < (size_t)state->n_hits * state->n_clusters; i++) {
        state->fractions[i] = state->fractions[i] > 1e-7 ? state->fractions[i] : 0;
    }
    update_clusters(state);
}

static void write_cluster(const State *state, uint32_t k, Baseline *result)
{
    const Cluster *cluster = &state->clusters[k];
    BaselineCluster row = {cluster->seed->cell, result->clusters->len - k, cluster->energy,
                           .first_share = result->shares->len};
    memcpy(row.position, cluster->position, sizeof row.position);
    g_array_append_vals(result->shares, &(BaselineShare){cluster->seed->cell, 1}, 1);
    for (uint32_t i = 0; i < state->n_hits; i++) {
        const BaselineShare share = {state->hits[i]->cell, fractions_of(state, state->hits[i])[k]};
        if (share.fraction > 0 && !state->hits[i]->is_seed) {
            g_array_append_val(result->shares, share);
        }
    }
    row.n_shares = result->shares->len - row.first_share;
    g_array_append_val(result->clusters, row);
}

static void cluster_topo(State *state, Baseline *result)
{
    state->n_clusters = 0;
    for (uint32_t i = 0; i < state->n_hits; i++) {
        Hit *hit = state->hits[i];
        hit->place = i;
        if (hit->is_seed) {
            state->clusters[state->n_clusters++] =
                (Cluster){hit, hit->energy, {hit->position[0], hit->position[1], hit->position[2]}};
        }
    }
    if (state->n_clusters == 0) {
        return;
    }
    state->fractions = g_new0(double, (size_t)state->n_hits * state->n_clusters);
    for (uint32_t k = 0; k < state->n_clusters; k++) {
        fractions_of(state, state->clusters[k].seed)[k] = 1;
    }
    iterate(state);
    for (uint32_t k = 0; k < state->n_clusters; k++) {
        write_cluster(state, k, result);
    }
    g_free(state->fractions);
}

/* Marks the seeds, and spreads the lowest label over every link until none changes. */
static void link_hits(const State *state, Hit *hits, uint32_t count)
{
    for (Hit *hit = hits; hit < hits + count; hit++) {
        hit->is_seed = hit->energy > threshold_of(state->cells, hit->cell, true);
        for (uint32_t side = 0; side < state->cells->n_sides[hit->cell]; side++) {
            const Hit *other = neighbour(state, hit, side);
            hit->is_seed &= !other || other->energy <= hit->energy;
        }
    }
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (Hit *hit = hits; hit < hits + count; hit++) {
            for (uint32_t n = 0; n < state->cells->n_neighbours[hit->cell]; n++) {
                Hit *other = neighbour(state, hit, n);
                if (other && other->label != hit->label) {
                    hit->label = other->label =
                        state->by_cell[MIN(hit->label, other->label)]->label;
                    has_changed = true;
                }
            }
        }
    }
}

static int by_label(const void *left, const void *right)
{
    const Hit *a = *(const Hit *const *)left, *b = *(const Hit *const *)right;
    return a->label != b->label ? (a->label < b->label ? -1 : 1) : (a->cell < b->cell ? -1 : 1);
}

Baseline baseline_cluster(const SgCaloCellsIn *cells, const SgCaloHitsIn *input)
{
    g_autofree Hit *hits = g_new(Hit, input->rows.count + 1);
    g_autofree Hit **sorted = g_new(Hit *, input->rows.count + 1);
    g_autofree Hit **by_cell = g_new0(Hit *, cells->rows.count + 1);
    g_autofree Cluster *clusters = g_new(Cluster, input->rows.count + 1);
    uint32_t count = 0;
    for (uint32_t row = 0; row < input->rows.count; row++) {
        const uint32_t cell = input->cell[row];
        hits[count] = (Hit){cell,
                            input->energy[row],
                            threshold_of(cells, cell, false),
                            {cells->x[cell], cells->y[cell], cells->z[cell]},
                            .label = cell};
        if (hits[count].energy >= hits[count].threshold) {
            by_cell[cell] = sorted[count] = &hits[count];
            count++;
        }
    }
    State state = {cells, by_cell, .clusters = clusters};
    link_hits(&state, hits, count);
    qsort(sorted, count, sizeof *sorted, by_label);
    Baseline result = {g_array_new(FALSE, FALSE, sizeof(BaselineCluster)),
                       g_array_new(FALSE, FALSE, sizeof(BaselineShare))};
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end]->label == sorted[first]->label) {
            end++;
        }
        state.hits = sorted + first;
        state.n_hits = end - first;
        cluster_topo(&state, &result);
    }
    return result;
}

void baseline_clear(Baseline *baseline)
{
    g_array_unref(baseline->clusters);
    g_array_unref(baseline->shares);
}
