/* A grid in (eta, phi), to find the points near a direction without trying them all. See
 * <sagitta/kernels/team.h>. */
#ifndef SAGITTA_KERNELS_TEAM_GRID_H
#define SAGITTA_KERNELS_TEAM_GRID_H

#include <sagitta/kernels/team/sort.h>
#include <sagitta/kernels/team/sums.h>

/* Cell e * n_phi + p holds points[first[cell]] to points[first[cell + 1] - 1], in rising order. */
typedef struct {
    const uint32_t *points, *first;
    uint32_t n_eta, n_phi;
    float eta_min, cells_per_eta;
} SgGrid;

/* The outermost cells in eta reach to infinity. */
SG_INLINE uint32_t sg_grid_cell(const SgGrid *grid, float eta, float phi)
{
    const float turns = phi * (0.5f / SG_PI);
    const float e = (eta - grid->eta_min) * grid->cells_per_eta;
    const float p = (turns - sg_roundf(turns) + 0.5f) * (float)grid->n_phi;
    return (uint32_t)sg_clampf(e, 0, (float)(grid->n_eta - 1)) * grid->n_phi +
           (uint32_t)sg_clampf(p, 0, (float)(grid->n_phi - 1));
}

/* Sorts `count` points into cells that are at least `reach` wide. */
SG_INLINE SgGrid sg_grid(SgTeam *team, const float *eta, const float *phi, uint32_t count,
                         float reach)
{
    /* A few points along the beam must not stretch the cells. */
    const float low = sg_clampf(SG_MIN(team, k, count, eta[k]).value, -10, 10);
    const float high = sg_clampf(SG_MAX(team, k, count, eta[k]).value, low, 10);
    /* The margin covers rounding. Finer cells than this would mostly be empty. */
    const float width = sg_maxf(1.01f * reach, 1e-3f), most = 1 + 2 * sqrtf((float)count);
    SgGrid grid;
    grid.n_eta = (uint32_t)sg_clampf((high - low) / width, 1, most);
    grid.n_phi = (uint32_t)sg_clampf(2 * SG_PI / width, 1, most);
    grid.eta_min = low;
    grid.cells_per_eta = (float)grid.n_eta / sg_maxf(high - low, width);

    uint32_t *cells = SG_ARRAY(team, uint32_t, count);
    const uint32_t n_cells = grid.n_eta * grid.n_phi;
    uint32_t *first = SG_ARRAY(team, uint32_t, n_cells + 1);
    SG_FOR_EACH (team, cell, n_cells + 1) {
        first[cell] = 0;
    }
    sg_wait(team);
    SG_FOR_EACH (team, point, count) {
        cells[point] = sg_grid_cell(&grid, eta[point], phi[point]);
        sg_add_to(team, &first[cells[point]], 1);
    }
    sg_scan(team, first, n_cells + 1);
    grid.first = first;
    grid.points = SG_SORT(team, point, count, cells[point]);
    return grid;
}

/* A plain loop, which may `break`. It runs `point` over all the points within the grid's reach of
 * (eta, phi), and over some that are further, in a fixed order. */
#define SG_FOR_NEAR(point, grid, eta, phi)                                                         \
    for (SgNear_ point##_near_ = sg_near_(grid, eta, phi); point##_near_.is_open;                  \
         point##_near_.is_open = false)                                                            \
        for (uint32_t point = 0; sg_next_near_(grid, &point##_near_, &point);)

/* ---- How it works ---- */

typedef struct {
    uint32_t e, e_end;       /* the rows of cells that are left */
    uint32_t p_first, step;  /* in the present row */
    uint32_t next, next_end; /* in the present cell */
    bool is_open;
} SgNear_;

SG_INLINE SgNear_ sg_near_(const SgGrid *grid, float eta, float phi)
{
    const uint32_t cell = sg_grid_cell(grid, eta, phi);
    const uint32_t e = cell / grid->n_phi, p = cell % grid->n_phi;
    const SgNear_ near = {
        sg_maxu(e, 1) - 1, sg_minu(e + 2, grid->n_eta), (p ? p : grid->n_phi) - 1, 0, 0, 0, true};
    return near;
}

SG_INLINE bool sg_next_near_(const SgGrid *grid, SgNear_ *near, uint32_t *point)
{
    while (near->next == near->next_end) {
        if (near->e == near->e_end) {
            return false;
        }
        const uint32_t p = near->p_first + near->step;
        const uint32_t cell = near->e * grid->n_phi + (p < grid->n_phi ? p : p - grid->n_phi);
        near->next = grid->first[cell];
        near->next_end = grid->first[cell + 1];
        if (++near->step == sg_minu(grid->n_phi, 3)) {
            near->step = 0;
            near->e++;
        }
    }
    *point = grid->points[near->next++];
    return true;
}

#endif
