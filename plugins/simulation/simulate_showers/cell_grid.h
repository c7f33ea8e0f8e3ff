/* Finds the calorimeter cell that is nearest to a point, if one is within a fixed reach. */
#ifndef PLUGINS_SIMULATION_SIMULATE_SHOWERS_CELL_GRID_H
#define PLUGINS_SIMULATION_SIMULATE_SHOWERS_CELL_GRID_H

#include "kernels/vec3.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/calorimeter.h>

typedef struct {
    SgVec3 position;
    uint32_t cell;
} CellGridEntry;

/* Cubic bins, none narrower than the reach. */
typedef struct {
    float reach, per_cm;
    float low[3];
    uint32_t n_bins[3];
    const uint32_t *first; /* entry of each bin, and one more */
    const CellGridEntry *entries;
    const bool *is_near; /* whether any of the bin may be within reach of a cell */
} CellGrid;

/* In prepare(), for a `grid` inside the module. */
SgStatus cell_grid_build(CellGrid *grid, SgCall *call, const SgCaloCellsIn *cells, float reach);
/* The cell's row, or SG_NONE. */
uint32_t cell_grid_nearest(const CellGrid *grid, SgVec3 point);

#endif
