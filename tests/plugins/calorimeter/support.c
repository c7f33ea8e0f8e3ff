#include "support.h"

#include <inttypes.h>
#include <math.h>

static void add_neighbour(SgCaloCells *cells, uint32_t cell, uint32_t *item, uint32_t neighbour)
{
    cells->neighbours[(*item)++] = neighbour;
    cells->n_neighbours[cell]++;
}

TestEvents *barrel_new(uint32_t n_rings, uint32_t n_around, SgCaloCells *cells)
{
    static const int steps[8][2] = {{0, 1},  {0, -1}, {-1, 0},  {1, 0},
                                    {-1, 1}, {1, -1}, {-1, -1}, {1, 1}};
    TestEvents *events = test_events_new();
    test_events_add(events, "calo_cells", &SgCaloCells_schema, n_rings * n_around,
                    (8 * n_rings - 6) * n_around, cells);
    const double radius = PITCH * n_around / (2 * G_PI);
    for (uint32_t cell = 0, item = 0; cell < n_rings * n_around; cell++) {
        const uint32_t ring = cell / n_around, k = cell % n_around;
        cells->id[cell] = cell;
        cells->subdetector[cell] = cells->depth[cell] = 1;
        cells->x[cell] = (float)(radius * cos(2 * G_PI * k / n_around));
        cells->y[cell] = (float)(radius * sin(2 * G_PI * k / n_around));
        cells->z[cell] = (float)(PITCH * (ring - 0.5 * (n_rings - 1)));
        cells->threshold[cell] = cells->seed_threshold[cell] = SG_CALO_DEFAULT_THRESHOLD;
        for (uint32_t slot = 0; slot < 8; slot++) {
            const uint32_t next_ring = ring + (uint32_t)steps[slot][0];
            if (next_ring < n_rings) {
                add_neighbour(cells, cell, &item,
                              next_ring * n_around +
                                  (k + n_around + (uint32_t)steps[slot][1]) % n_around);
                cells->n_sides[cell] += slot < 4;
            }
        }
    }
    return events;
}

static SgCaloHits next_hits(TestEvents *events, uint32_t count)
{
    SgCaloHits hits;
    test_events_next(events);
    test_events_add(events, "calo_hits", &SgCaloHits_schema, count, 0, &hits);
    return hits;
}

void add_listed_hits(TestEvents *events, const char *text)
{
    g_auto(GStrv) words = g_strsplit_set(text, " =", -1);
    const uint32_t count = g_strv_length(words) / 2;
    const SgCaloHits hits = next_hits(events, count);
    for (uint32_t row = 0; row < count; row++) {
        hits.cell[row] = (uint32_t)g_ascii_strtoull(words[2 * row], NULL, 10);
        hits.energy[row] = (float)g_ascii_strtod(words[2 * row + 1], NULL);
    }
}

void add_lit_cells(TestEvents *events, const float *energies, uint32_t n_cells)
{
    uint32_t count = 0;
    for (uint32_t cell = 0; cell < n_cells; cell++) {
        count += energies[cell] != 0;
    }
    const SgCaloHits hits = next_hits(events, count);
    for (uint32_t cell = 0; cell < n_cells; cell++) {
        if (energies[cell] != 0) {
            hits.cell[--count] = cell;
            hits.energy[count] = energies[cell];
        }
    }
}

SgCaloCellsIn cells_of(const TestEvents *events)
{
    SgCaloCellsIn cells;
    test_events_view(events, "calo_cells", 0, &SgCaloCells_schema, &cells);
    return cells;
}

SgCaloHitsIn hits_of(const TestEvents *events, uint32_t event)
{
    SgCaloHitsIn hits;
    test_events_view(events, "calo_hits", event, &SgCaloHits_schema, &hits);
    return hits;
}

SgPfClustersIn clusters_of(const TestEvents *events, uint32_t event)
{
    SgPfClustersIn clusters;
    test_events_view(events, "pf_clusters", event, &SgPfClusters_schema, &clusters);
    return clusters;
}

void assert_clusters(const TestEvents *result, uint32_t event, const char *expected)
{
    const SgPfClustersIn clusters = clusters_of(result, event);
    g_autoptr(GString) found = g_string_new(NULL);
    for (uint32_t k = 0; k < clusters.rows.count; k++) {
        g_string_append_printf(found, "%s%" PRId64 "=%.5g(", k ? " " : "", clusters.seed_cell[k],
                               (double)clusters.energy[k]);
        for (uint32_t i = 0; i < clusters.n_cells[k]; i++) {
            g_string_append_printf(found, "%s%" PRId64, i ? " " : "",
                                   clusters.cells[clusters.first_item[k] + i]);
        }
        g_string_append_c(found, ')');
    }
    g_assert_cmpstr(found->str, ==, expected);
}

/* Both lists rise after the seed. A cell that only one has counts with its whole fraction. */
static double fraction_difference(const SgCaloCellsIn *cells, const SgPfClustersIn *found,
                                  uint32_t k, const BaselineShare *shares, uint32_t n_shares)
{
    const int64_t *ids = found->cells + found->first_item[k];
    const float *fractions = found->fractions + found->first_item[k];
    g_assert_true(ids[0] == found->seed_cell[k] && fractions[0] == 1.0f);
    double largest = 0;
    for (uint32_t i = 1, j = 1; i < found->n_cells[k] || j < n_shares;) {
        const int64_t own = i < found->n_cells[k] ? ids[i] : INT64_MAX;
        const int64_t theirs = j < n_shares ? cells->id[shares[j].cell] : INT64_MAX;
        const double a = own <= theirs ? (double)fractions[i++] : 0;
        const double b = theirs <= own ? shares[j++].fraction : 0;
        g_assert_true(own > theirs || (a > 1e-7 && a <= 1));
        largest = fmax(largest, fabs(a - b));
    }
    return largest;
}

void compare_clusters(const SgCaloCellsIn *cells, const SgPfClustersIn *found,
                      const Baseline *expected, Differences *differences)
{
    g_assert_cmpuint(found->rows.count, ==, expected->clusters->len);
    for (uint32_t k = 0; k < found->rows.count; k++) {
        const BaselineCluster *cluster = &g_array_index(expected->clusters, BaselineCluster, k);
        const BaselineShare *shares =
            &g_array_index(expected->shares, BaselineShare, cluster->first_share);
        g_assert_cmpint(found->seed_cell[k], ==, cells->id[cluster->seed_cell]);
        g_assert_cmpuint(found->topo[k], ==, cluster->topo);
        const double energy = fabs((double)found->energy[k] / cluster->energy - 1);
        const double distance = hypot(hypot((double)found->x[k] - cluster->position[0],
                                            (double)found->y[k] - cluster->position[1]),
                                      (double)found->z[k] - cluster->position[2]);
        g_assert_true(isfinite(energy + distance));
        differences->n_clusters++;
        differences->energy = fmax(differences->energy, energy);
        differences->distance = fmax(differences->distance, distance);
        differences->fraction = fmax(
            differences->fraction, fraction_difference(cells, found, k, shares, cluster->n_shares));
    }
}

void assert_small(Differences differences)
{
    g_test_message("%u clusters differ by at most %.2g in energy, %.2g cm, and %.2g in a fraction",
                   differences.n_clusters, differences.energy, differences.distance,
                   differences.fraction);
    g_assert_cmpfloat(differences.energy, <, 1e-4);
    g_assert_cmpfloat(differences.distance, <, 1e-3);
    /* Where a move is within rounding of the tolerance, the two differ by a pass. */
    g_assert_cmpfloat(differences.fraction, <, 3e-4);
}

uint32_t assert_like_baseline(const TestEvents *result)
{
    const SgCaloCellsIn cells = cells_of(result);
    Differences differences = {0};
    for (uint32_t event = 0; event < test_events_count(result); event++) {
        const SgCaloHitsIn hits = hits_of(result, event);
        const SgPfClustersIn clusters = clusters_of(result, event);
        g_auto(Baseline) expected = baseline_cluster(&cells, &hits);
        compare_clusters(&cells, &clusters, &expected, &differences);
    }
    assert_small(differences);
    return differences.n_clusters;
}

uint32_t assert_energy_conserved(const TestEvents *result, uint32_t event)
{
    const SgCaloCellsIn cells = cells_of(result);
    const SgCaloHitsIn hits = hits_of(result, event);
    const SgPfClustersIn clusters = clusters_of(result, event);
    g_autoptr(GHashTable) rows = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (uint32_t row = 0; row < hits.rows.count; row++) {
        g_hash_table_insert(rows, (void *)&cells.id[hits.cell[row]], (void *)&hits.energy[row]);
    }
    g_autofree double *shared = g_new0(double, hits.rows.count + 1);
    for (uint32_t k = 0, item = 0; k < clusters.rows.count; k++) {
        double sum = 0;
        for (uint32_t i = 0; i < clusters.n_cells[k]; i++, item++) {
            const float *energy = g_hash_table_lookup(rows, &clusters.cells[item]);
            g_assert_nonnull(energy);
            shared[energy - hits.energy] += (double)clusters.fractions[item];
            sum += (double)clusters.fractions[item] * (double)*energy;
        }
        g_assert_cmpfloat_with_epsilon((double)clusters.energy[k], sum, 1e-5 * sum);
    }
    uint32_t n_assigned = 0;
    for (uint32_t row = 0; row < hits.rows.count; row++) {
        g_assert_cmpfloat(shared[row], <, 1 + 2e-6);
        n_assigned += shared[row] > 1 - 2e-6;
    }
    return n_assigned;
}
