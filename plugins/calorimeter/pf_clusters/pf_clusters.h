#ifndef PLUGINS_CALORIMETER_PF_CLUSTERS_PF_CLUSTERS_H
#define PLUGINS_CALORIMETER_PF_CLUSTERS_PF_CLUSTERS_H

#include "kernels/physics/calorimeter/pf_sharing.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/calorimeter.h>

/* Within these, every sum and ratio is a finite float32. */
#define PF_LEAST_THRESHOLD 1e-9f /* GeV */
#define PF_MOST_ENERGY 1e12f     /* GeV */
#define PF_MOST_COORDINATE 1e6f  /* cm */

#define PF_REPEATED_CELL "a cell has two hits"
#define PF_ABSURD_ENERGY "a hit has more than 1e12 GeV, or an energy that is not a number"

typedef struct {
    SgRecords thresholds;
    float sigma, tolerance;
    int32_t max_passes;

    const float *threshold, *seed_threshold; /* by cell */
    float per_cm;                            /* to the units of sg_pf_claim() */

    SgCaloCellsIn calo_cells;
    SgCaloHitsIn calo_hits;
    SgPfClusters pf_clusters;
} PfClusters;

SG_METHOD(pf_clusters_cpu);
SG_METHOD(pf_clusters_gpu);

#endif
