#include "plugins/simulation/simulate_showers/cell_grid.h"

enum { MAX_BINS_PER_AXIS = 128 };

/* The bins that a cube overlaps. The outermost ones extend to infinity. */
typedef struct {
    uint32_t low[3], high[3];
} Bins;

static uint32_t bin_along(const CellGrid *grid, int axis, float coordinate)
{
    return (uint32_t)sg_clampf((coordinate - grid->low[axis]) * grid->per_cm, 0.0f,
                               (float)(grid->n_bins[axis] - 1));
}

static uint32_t bin_number(const CellGrid *grid, uint32_t x, uint32_t y, uint32_t z)
{
    return (x * grid->n_bins[1] + y) * grid->n_bins[2] + z;
}

static uint32_t bin_of(const CellGrid *grid, SgVec3 point)
{
    return bin_number(grid, bin_along(grid, 0, point.x), bin_along(grid, 1, point.y),
                      bin_along(grid, 2, point.z));
}

static Bins bins_around(const CellGrid *grid, SgVec3 point, float distance)
{
    const float coordinates[] = {point.x, point.y, point.z};
    Bins bins;
    for (int axis = 0; axis < 3; axis++) {
        bins.low[axis] = bin_along(grid, axis, coordinates[axis] - distance);
        bins.high[axis] = bin_along(grid, axis, coordinates[axis] + distance);
    }
    return bins;
}

/* Returns the number of bins. */
static uint32_t lay_out(CellGrid *grid, const SgCaloCellsIn *cells)
{
    const float *columns[] = {cells->x, cells->y, cells->z};
    float extent[3], width = grid->reach;
    for (int axis = 0; axis < 3; axis++) {
        float low = 0.0f, high = 0.0f;
        for (uint32_t cell = 0; cell < cells->rows.count; cell++) {
            low = sg_minf(low, columns[axis][cell]);
            high = sg_maxf(high, columns[axis][cell]);
        }
        grid->low[axis] = low;
        extent[axis] = high - low;
        width = sg_maxf(width, extent[axis] / MAX_BINS_PER_AXIS);
    }
    grid->per_cm = 1.0f / width;
    for (int axis = 0; axis < 3; axis++) {
        grid->n_bins[axis] = 1 + (uint32_t)sg_clampf(extent[axis] / width, 0, MAX_BINS_PER_AXIS);
    }
    return grid->n_bins[0] * grid->n_bins[1] * grid->n_bins[2];
}

static void mark_near(const CellGrid *grid, bool *is_near, SgVec3 position)
{
    const Bins bins = bins_around(grid, position, grid->reach);
    for (uint32_t x = bins.low[0]; x <= bins.high[0]; x++) {
        for (uint32_t y = bins.low[1]; y <= bins.high[1]; y++) {
            memset(is_near + bin_number(grid, x, y, bins.low[2]), true,
                   bins.high[2] - bins.low[2] + 1);
        }
    }
}

SgStatus cell_grid_build(CellGrid *grid, SgCall *call, const SgCaloCellsIn *cells, float reach)
{
    grid->reach = reach;
    const uint32_t n_bins = lay_out(grid, cells);
    uint32_t *first = sg_table(call, &grid->first, n_bins + 1, sizeof *first);
    CellGridEntry *entries = sg_table(call, &grid->entries, cells->rows.count, sizeof *entries);
    bool *is_near = sg_table(call, &grid->is_near, n_bins, sizeof *is_near);
    if (!first || !entries || !is_near) {
        return call->status;
    }
    for (uint32_t cell = 0; cell < cells->rows.count; cell++) {
        first[bin_of(grid, sg_vec3(cells->x[cell], cells->y[cell], cells->z[cell]))]++;
    }
    for (uint32_t bin = 0; bin < n_bins; bin++) {
        first[bin + 1] += first[bin];
    }
    /* Each bin fills from its end. */
    for (uint32_t cell = 0; cell < cells->rows.count; cell++) {
        const SgVec3 position = {cells->x[cell], cells->y[cell], cells->z[cell]};
        entries[--first[bin_of(grid, position)]] = (CellGridEntry){position, cell};
        mark_near(grid, is_near, position);
    }
    return SG_OK;
}

typedef struct {
    uint32_t cell;
    float square;
} Nearest;

static Nearest search(const CellGrid *grid, SgVec3 point, uint32_t first_bin, uint32_t last_bin,
                      Nearest best)
{
    for (uint32_t i = grid->first[first_bin]; i < grid->first[last_bin + 1]; i++) {
        const SgVec3 apart = sg_vec3_step(point, grid->entries[i].position, -1.0f);
        const Nearest entry = {grid->entries[i].cell, sg_vec3_dot(apart, apart)};
        best = entry.square < best.square ? entry : best;
    }
    return best;
}

uint32_t cell_grid_nearest(const CellGrid *grid, SgVec3 point)
{
    const uint32_t own = bin_of(grid, point);
    if (!grid->is_near[own]) {
        return SG_NONE;
    }
    /* The nearest cell in the point's own bin limits which other bins need searching. */
    Nearest best = search(grid, point, own, own, (Nearest){SG_NONE, grid->reach * grid->reach});
    const Bins bins = bins_around(grid, point, sqrtf(best.square));
    for (uint32_t x = bins.low[0]; x <= bins.high[0]; x++) {
        for (uint32_t y = bins.low[1]; y <= bins.high[1]; y++) {
            best = search(grid, point, bin_number(grid, x, y, bins.low[2]),
                          bin_number(grid, x, y, bins.high[2]), best);
        }
    }
    return best.cell;
}
