/* Calorimeters: their cells, the energies measured in them, and the clusters of those. */
#ifndef SAGITTA_SCHEMAS_CALORIMETER_H
#define SAGITTA_SCHEMAS_CALORIMETER_H

#include <sagitta/schema.h>

#include <stdio.h>

#define SG_CALO_MAX_SIDES 4u
/* As a cell's threshold: use the chain's value for its subdetector and depth. */
#define SG_CALO_DEFAULT_THRESHOLD (-1.0f)

/* No cell has a larger coordinate, in cm. */
#define SG_CALO_MAX_DISTANCE 1500.0f

static inline SgCheck sg_check_calo_cells_;

/* clang-format off */
#define SG_CALO_CELLS_COLUMNS(X, View)                                                             \
    X(View, int64_t, id, .description = "The detector's own number for the cell")                  \
    X(View, uint32_t, subdetector, .description = "The part of the calorimeter")                   \
    X(View, uint32_t, depth, .description = "Segment along the shower, counted from 1")            \
    X(View, float, x, .unit = "cm", .description = "Position, not relative to the beam spot")      \
    X(View, float, y, .unit = "cm", .description = "Position, not relative to the beam spot")      \
    X(View, float, z, .unit = "cm", .description = "Position, not relative to the beam spot")      \
    X(View, float, threshold, .unit = "GeV",                                                       \
      .description = "Lowest energy of a hit; negative for the chain's default")                   \
    X(View, float, seed_threshold, .unit = "GeV",                                                  \
      .description = "Energy that a seed must exceed; negative for the chain's default")           \
    X(View, uint32_t, n_sides, .description = "How many of its neighbours share a side, up to 4")  \
    X(View, uint32_t, n_neighbours, .description = "Number of cells that it touches")              \
    X(View, uint32_t, neighbours, .counted_by = "n_neighbours", .refers_to = "calo_cells",         \
      .description = "Cells at its sides, then at its corners; a link may be one-way")
SG_SCHEMA(SgCaloCells, SG_CALO_CELLS_COLUMNS, .name = "calo_cells", .kind = SG_CONDITION,
          .check = sg_check_calo_cells_,
          .description = "One row per cell of a calorimeter");

#define SG_CALO_HITS_COLUMNS(X, View)                                                              \
    X(View, uint32_t, cell, .refers_to = "calo_cells", .description = "The cell's row, not its id")\
    X(View, float, energy, .unit = "GeV", .description = "Measured energy, which may be negative")
SG_SCHEMA(SgCaloHits, SG_CALO_HITS_COLUMNS, .name = "calo_hits",
          .description = "At most one row per cell, in any order");

#define SG_PF_CLUSTERS_COLUMNS(X, View)                                                            \
    X(View, int64_t, seed_cell, .description = "The id of the seed's cell")                        \
    X(View, float, energy, .unit = "GeV", .description = "Sum of fraction times the hit's energy") \
    X(View, float, x, .unit = "cm", .description = "Log-weighted position, in the cells' frame")   \
    X(View, float, y, .unit = "cm", .description = "Log-weighted position, in the cells' frame")   \
    X(View, float, z, .unit = "cm", .description = "Log-weighted position, in the cells' frame")   \
    X(View, uint32_t, topo, .refers_to = "pf_clusters",                                            \
      .description = "The first cluster of the same topological cluster")                          \
    X(View, uint32_t, n_cells, .description = "Number of cells that give it energy")               \
    X(View, int64_t, cells, .counted_by = "n_cells",                                               \
      .description = "Their ids: the seed, then the others in the order of the cells' rows")       \
    X(View, float, fractions, .counted_by = "n_cells",                                             \
      .description = "The cluster's share of each one's energy, above 1e-7")       \
    X(View, float, pt, .optional = true, .unit = "GeV",                                            \
      .description = "Energy times sin(theta), seen from the origin")                              \
    X(View, float, eta, .optional = true, .description = "Pseudorapidity, seen from the origin")   \
    X(View, float, phi, .optional = true, .unit = "rad", .description = "Azimuth")
SG_SCHEMA(SgPfClusters, SG_PF_CLUSTERS_COLUMNS, .name = "pf_clusters",
          .description = "One row per seed, sorted by the lowest cell row of its topological "
                         "cluster, then by the seed's cell row");
/* clang-format on */

/* The largest coordinate of any cell. */
static inline float sg_calo_reach(const SgCaloCellsIn *cells)
{
    const float *const axes[] = {cells->x, cells->y, cells->z};
    float reach = 0;
    for (int axis = 0; axis < 3; axis++) {
        for (uint32_t cell = 0; cell < cells->rows.count; cell++) {
            const float distance = __builtin_fabsf(axes[axis][cell]);
            reach = distance > reach ? distance : reach;
        }
    }
    return reach;
}

/* Given in metres, a calorimeter seems to fit within 15 cm of the origin. So may a prototype in a
 * test beam, but most of its neighbours are then over 7 mm apart. */
static inline bool sg_calo_seems_in_metres(const SgCaloCellsIn *cells)
{
    const float least_spacing = 0.7f;
    if (cells->rows.count < 2 || sg_calo_reach(cells) > SG_CALO_MAX_DISTANCE / 100) {
        return false;
    }
    uint32_t n_apart = 0;
    for (uint32_t a = 0, item = 0; cells->neighbours && a < cells->rows.count; a++) {
        for (uint32_t k = 0; k < cells->n_neighbours[a]; k++) {
            const uint32_t b = cells->neighbours[item++];
            if (b < cells->rows.count) {
                const float x = cells->x[a] - cells->x[b], y = cells->y[a] - cells->y[b];
                const float z = cells->z[a] - cells->z[b];
                n_apart += x * x + y * y + z * z > least_spacing * least_spacing;
            }
        }
    }
    return n_apart <= cells->items.count / 2;
}

static inline bool sg_check_calo_cells_(const void *const *views, char *problem, size_t size)
{
    const SgCaloCellsIn *cells = (const SgCaloCellsIn *)views[0];
    if (!cells->x || !cells->y || !cells->z) {
        return true;
    }
    const float reach = sg_calo_reach(cells);
    if (reach > SG_CALO_MAX_DISTANCE || sg_calo_seems_in_metres(cells)) {
        (void)snprintf(
            problem, size,
            "the cells reach %g cm from the origin, so their positions seem to be in %s; "
            "the unit must be cm",
            (double)reach, reach > SG_CALO_MAX_DISTANCE ? "mm" : "metres");
        return false;
    }
    return true;
}

#endif
