/* Particle-flow clustering as plain scalar C, in double and with libm, with the settings of the
 * hcal chain. It shares no code with the plugin, and is the check on its results and its speed. */
#ifndef TESTS_PLUGINS_CALORIMETER_BASELINE_H
#define TESTS_PLUGINS_CALORIMETER_BASELINE_H

#include <sagitta/schemas/calorimeter.h>

#include <glib.h>

typedef struct {
    uint32_t cell;
    double fraction;
} BaselineShare;

typedef struct {
    uint32_t seed_cell, topo;
    double energy, position[3];
    uint32_t first_share, n_shares;
} BaselineCluster;

/* In the order of the plugin's product, but with rows of cells in place of their ids. */
typedef struct {
    GArray *clusters, *shares;
} Baseline;

Baseline baseline_cluster(const SgCaloCellsIn *cells, const SgCaloHitsIn *input);
void baseline_clear(Baseline *baseline);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Baseline, baseline_clear)

#endif
