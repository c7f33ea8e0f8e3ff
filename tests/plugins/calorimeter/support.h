/* A barrel to light up, and comparisons of its clusters. */
#ifndef TESTS_PLUGINS_CALORIMETER_SUPPORT_H
#define TESTS_PLUGINS_CALORIMETER_SUPPORT_H

#include "baseline.h"
#include "tests/support/harness.h"

#define HCAL "extends = \"hcal\";"
#define HCAL_WITH_HITS HCAL "keep = [\"calo_hits\", \"pf_clusters\"];"

#define PITCH 15.0 /* cm between rings, and along one */
#define THRESHOLD 0.4f
#define SEED_THRESHOLD 0.6f

/* Input with a barrel of one depth. Its cell ring * n_around + k has eight neighbours, and that
 * number as its id. `cells` may be changed until the first event. */
TestEvents *barrel_new(uint32_t n_rings, uint32_t n_around, SgCaloCells *cells);
/* Adds an event from text such as "3=1.5 4=0.7": cells and their energies. */
void add_listed_hits(TestEvents *events, const char *text);
/* Adds an event with a hit, in falling order of cells, for each energy that is not 0. */
void add_lit_cells(TestEvents *events, const float *energies, uint32_t n_cells);

SgCaloCellsIn cells_of(const TestEvents *events);
SgCaloHitsIn hits_of(const TestEvents *events, uint32_t event);
SgPfClustersIn clusters_of(const TestEvents *events, uint32_t event);

/* Asserts clusters written as "3=2.2(3 4) 9=1(9)": seed, energy to five digits, and cells. */
void assert_clusters(const TestEvents *result, uint32_t event, const char *expected);

/* Over the clusters compared so far. Start from zeros. */
typedef struct {
    uint32_t n_clusters;
    double energy, distance, fraction; /* the largest differences: relative, in cm, and absolute */
} Differences;

/* Asserts that the seeds and topological clusters are the same, and adds up the rest. */
void compare_clusters(const SgCaloCellsIn *cells, const SgPfClustersIn *found,
                      const Baseline *expected, Differences *differences);
void assert_small(Differences differences);
/* For every event of a result that has the hits too. Returns the number of clusters. */
uint32_t assert_like_baseline(const TestEvents *result);
/* Asserts that no hit is shared out more than once over, that a cluster has the energy of its
 * shares, and so that a topological cluster has that of its hits if they are all assigned. Returns
 * the number of hits that are. */
uint32_t assert_energy_conserved(const TestEvents *result, uint32_t event);

#endif
