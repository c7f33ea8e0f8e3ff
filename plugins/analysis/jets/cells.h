/* Finds the partner of a point in the plane of rapidity and azimuth: the other point with the least
 * distance min(weight, its weight) * dR^2. Points come and go, so each cell keeps a linked list. */
#ifndef PLUGINS_ANALYSIS_JETS_CELLS_H
#define PLUGINS_ANALYSIS_JETS_CELLS_H

#include <sagitta/kernels/team.h>

/* A search covers the cells up to `reach` steps away, which span the jet radius. */
enum { MAX_REACH = 5, MAX_SEARCHED = (2 * MAX_REACH + 1) * (2 * MAX_REACH + 1) };

typedef struct __attribute__((aligned(16))) {
    float rapidity, phi, weight;
    uint32_t next; /* in its cell */
} Point;

typedef struct {
    uint32_t first;
    float least_weight;
} Cell;

typedef struct {
    Point *points;
    Cell *cells; /* by strip of rapidity, and then by sector of azimuth */
    int32_t n_strips, n_sectors, reach;
    float lowest, width, angle; /* the first strip's edge, and the two sides of a cell */
    float per_width, per_angle;
    float radius2;
} Cells;

/* Empty cells for `n` points. The outer strips also take all that lies beyond them. */
SG_INLINE Cells new_cells(SgTeam *team, Point *points, uint32_t n, float radius)
{
    const float far = 8; /* a few points beyond this rapidity should not thin out the cells */
    const float lowest = sg_clampf(SG_MIN(team, i, n, points[i].rapidity).value, -far, far);
    const float span =
        sg_clampf(SG_MAX(team, i, n, points[i].rapidity).value, lowest, far) - lowest;
    const float spacing = sqrtf(2 * SG_PI * sg_maxf(span, radius) / (float)(n + 1));
    /* Smaller cells hold fewer points, but a search must look at more of them. */
    const int32_t reach = (int32_t)sg_clampf(0.5f + 0.75f * sqrtf(radius / spacing), 1, MAX_REACH);
    const float width = sg_maxf(1.01f * radius / (float)reach, spacing);
    const int32_t n_strips = (int32_t)(span / width) + 1;
    const int32_t n_sectors = (int32_t)sg_maxf(2 * SG_PI / width, 1);
    const float angle = 2 * SG_PI / (float)n_sectors;
    const uint32_t n_cells = (uint32_t)(n_strips * n_sectors);
    Cell *const empty = SG_ARRAY(team, Cell, n_cells);
    SG_FOR_EACH (team, cell, n_cells) {
        empty[cell].first = SG_NONE;
        empty[cell].least_weight = INFINITY;
    }
    sg_wait(team);
    const Cells cells = {points, empty, n_strips,  n_sectors, reach,          lowest,
                         width,  angle, 1 / width, 1 / angle, radius * radius};
    return cells;
}

/* A point's cell, and how far it lies from that cell's lower edges. */
typedef struct {
    int32_t strip, sector;
    float along, around;
} Place;

SG_INLINE Place place_of(const Cells *cells, Point point)
{
    const float along = point.rapidity - cells->lowest, around = point.phi + SG_PI;
    const int32_t strip =
        (int32_t)sg_clampf(along * cells->per_width, 0, (float)(cells->n_strips - 1));
    const int32_t sector =
        (int32_t)sg_clampf(around * cells->per_angle, 0, (float)(cells->n_sectors - 1));
    const Place place = {strip, sector, along - (float)strip * cells->width,
                         around - (float)sector * cells->angle};
    return place;
}

SG_INLINE Cell *cell_of(const Cells *cells, uint32_t point)
{
    const Place place = place_of(cells, cells->points[point]);
    return &cells->cells[place.strip * cells->n_sectors + place.sector];
}

/* These two are for one member. */

SG_INLINE void enter_point(const Cells *cells, uint32_t point)
{
    Cell *cell = cell_of(cells, point);
    cells->points[point].next = cell->first;
    cell->first = point;
    cell->least_weight = sg_minf(cell->least_weight, cells->points[point].weight);
}

SG_INLINE void remove_point(const Cells *cells, uint32_t point)
{
    Cell *cell = cell_of(cells, point);
    float least_weight = INFINITY;
    uint32_t *link = &cell->first;
    for (uint32_t at = *link; at != SG_NONE;) {
        const Point here = cells->points[at];
        if (at == point) {
            *link = here.next;
        } else {
            least_weight = sg_minf(least_weight, here.weight);
            link = &cells->points[at].next;
        }
        at = here.next;
    }
    cell->least_weight = least_weight;
}

/* 0, 1, -1, 2, -2 and so on: near cells come first, and then rule out most of the far ones. */
SG_INLINE int32_t nth_step(uint32_t n)
{
    return n % 2 ? (int32_t)(n + 1) / 2 : -(int32_t)(n / 2);
}

/* From a point that lies `inside` its cell to the cell `step` further. It errs on the short side,
 * so that rounding cannot hide a partner. */
SG_INLINE float gap_to(int32_t step, float inside, float side)
{
    const float gap = step > 0 ? (float)step * side - inside : inside - (float)(step + 1) * side;
    return step == 0 ? 0 : sg_maxf(gap - 1e-4f, 0);
}

typedef struct {
    uint32_t own;
    Point point;
    Place place;
    float bound; /* only a distance below this is of interest; it falls as the search goes on */
} Search;

/* Returns the least distance below the bound, or infinity, and stores that point in `found`. */
SG_INLINE float search_cell(const Cells *cells, Search *search, int32_t strip_step,
                            int32_t sector_step, uint32_t *found)
{
    const int32_t strip = search->place.strip + strip_step;
    int32_t sector = search->place.sector + sector_step;
    sector += sector < 0 ? cells->n_sectors : sector >= cells->n_sectors ? -cells->n_sectors : 0;
    if (strip < 0 || strip >= cells->n_strips) {
        return INFINITY;
    }
    const Cell cell = cells->cells[strip * cells->n_sectors + sector];
    const Point point = search->point;
    const float along = gap_to(strip_step, search->place.along, cells->width);
    /* With few sectors, the way round the other side may be shorter. */
    const float around = 2 * cells->reach < cells->n_sectors - 1
                             ? gap_to(sector_step, search->place.around, cells->angle)
                             : 0;
    const float bound = search->bound;
    if (sg_minf(cell.least_weight, point.weight) * (along * along + around * around) >= bound) {
        return INFINITY;
    }
    float least = bound;
    uint32_t nearest = SG_NONE;
    for (uint32_t at = cell.first; at != SG_NONE;) {
        const Point other = cells->points[at];
        const float d_rapidity = other.rapidity - point.rapidity;
        const float turn = fabsf(other.phi - point.phi), d_phi = sg_minf(turn, 2 * SG_PI - turn);
        const float distance2 = d_rapidity * d_rapidity + d_phi * d_phi;
        const float distance = sg_minf(other.weight, point.weight) * distance2;
        const bool is_nearer =
            (distance < least) & (distance2 < cells->radius2) & (at != search->own);
        nearest = is_nearer ? at : nearest;
        least = is_nearer ? distance : least;
        at = other.next;
    }
    *found = nearest;
    search->bound = least;
    return nearest == SG_NONE ? INFINITY : least;
}

/* The partner within the radius, and its distance. If none is nearer than the beam, which lies at
 * weight * radius^2, it gives that distance and SG_NONE. The team shares `found`, of MAX_SEARCHED.
 */
SG_INLINE SgBest find_partner(SgTeam *team, const Cells *cells, uint32_t own, uint32_t *found)
{
    const Point point = cells->points[own];
    const SgBest beam = {point.weight * cells->radius2, SG_NONE};
    Search search = {own, point, place_of(cells, point), beam.value};
    const uint32_t side = 2 * (uint32_t)cells->reach + 1;
    const uint32_t n_around = sg_minu(side, (uint32_t)cells->n_sectors);
    /* Each member has a bound of its own. It spares work, and cannot change which cell wins. */
    const SgBest best = SG_MIN(
        team, k, side * n_around,
        search_cell(cells, &search, nth_step(k / n_around), nth_step(k % n_around), &found[k]));
    if (best.index == SG_NONE) {
        return beam;
    }
    const SgBest partner = {best.value, found[best.index]};
    return partner;
}

#endif
