/* Finds the partner of a point in the plane of rapidity and azimuth: the other point with the least
 * distance min(weight, its weight) * dR^2. Points come and go, so each cell keeps a linked list. */
#ifndef PLUGINS_ANALYSIS_JETS_CELLS_H
#define PLUGINS_ANALYSIS_JETS_CELLS_H

#include "queue.h"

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
    int32_t n_strips, n_sectors;
    float lowest, width, angle; /* the first strip's edge, and the two sides of a cell */
    float per_width, per_angle;
    float radius;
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
    const float width = sg_maxf(1.7f * sqrtf(radius * spacing), spacing);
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
    const Cells cells = {points, empty, n_strips,  n_sectors, lowest,
                         width,  angle, 1 / width, 1 / angle, radius};
    return cells;
}

SG_INLINE int32_t strip_of(const Cells *cells, float rapidity)
{
    const float strip = (rapidity - cells->lowest) * cells->per_width;
    return (int32_t)sg_clampf(strip, 0, (float)(cells->n_strips - 1));
}

SG_INLINE int32_t sector_of(const Cells *cells, float phi)
{
    return (int32_t)sg_clampf((phi + SG_PI) * cells->per_angle, 0, (float)(cells->n_sectors - 1));
}

SG_INLINE Cell *cell_of(const Cells *cells, uint32_t point)
{
    const Point at = cells->points[point];
    return &cells
                ->cells[strip_of(cells, at.rapidity) * cells->n_sectors + sector_of(cells, at.phi)];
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

typedef struct {
    uint32_t own;
    Point point;
    float floor; /* another point's weight counts as at least this */
    SgBest best;
} Search;

SG_INLINE void search_cell(const Cells *cells, const Cell *cell, Search *search)
{
    const Point point = search->point;
    uint64_t least = entry_of(search->best.value, search->best.index);
    for (uint32_t at = cell->first; at != SG_NONE;) {
        const Point other = cells->points[at];
        const float d_rapidity = other.rapidity - point.rapidity;
        const float turn = fabsf(other.phi - point.phi), d_phi = sg_minf(turn, 2 * SG_PI - turn);
        const float weight = sg_clampf(other.weight, search->floor, point.weight);
        const float distance = weight * (d_rapidity * d_rapidity + d_phi * d_phi);
        least = lesser(least, entry_of(distance, at) | (at == search->own ? NO_ENTRY : 0));
        at = other.next;
    }
    search->best.value = sg_bits_float((uint32_t)(least >> 32));
    search->best.index = (uint32_t)least;
}

/* From a position to the cell that spans `low` to low + side. It errs on the short side, so that
 * rounding cannot hide a partner. */
SG_INLINE float gap_to(float position, float low, float side)
{
    return sg_maxf(sg_maxf(low - position, position - (low + side)) - 1e-4f, 0);
}

/* The partner and its distance, or SG_NONE and weight * radius^2, which is the distance of the
 * beam. With `by_own_weight`, the weights of the others do not count. */
SG_INLINE SgBest find_partner(const Cells *cells, uint32_t own, bool by_own_weight)
{
    const Point point = cells->points[own];
    const float beam = point.weight * cells->radius * cells->radius;
    Search search = {own, point, by_own_weight ? point.weight : 0, {beam, SG_NONE}};
    const Cell *home = cell_of(cells, own);
    search_cell(cells, home, &search);

    /* Beyond the radius, one of the two would become a jet first. */
    const float reach =
        1e-4f + (by_own_weight ? sqrtf(search.best.value / point.weight) : cells->radius);
    const int32_t own_strip = strip_of(cells, point.rapidity);
    const int32_t last_strip = strip_of(cells, point.rapidity + reach);
    const int32_t n_sectors = cells->n_sectors;
    const float around = point.phi + SG_PI, turn = sg_minf(reach, SG_PI);
    const int32_t first_sector =
        (int32_t)((around - turn) * cells->per_angle + (float)n_sectors) - n_sectors;
    const int32_t last_sector = (int32_t)((around + turn) * cells->per_angle);
    for (int32_t strip = strip_of(cells, point.rapidity - reach); strip <= last_strip; strip++) {
        const float low = cells->lowest + (float)strip * cells->width;
        const float along = strip == own_strip ? 0 : gap_to(point.rapidity, low, cells->width);
        for (int32_t sector = first_sector; sector <= last_sector; sector++) {
            const float across = gap_to(around, (float)sector * cells->angle, cells->angle);
            const int32_t wrap = sector < 0 ? n_sectors : sector >= n_sectors ? -n_sectors : 0;
            const Cell *cell = &cells->cells[strip * n_sectors + sector + wrap];
            const float weight = sg_clampf(cell->least_weight, search.floor, point.weight);
            const bool is_near = weight * (along * along + across * across) < search.best.value;
            if (is_near & (cell != home) & (cell->first != SG_NONE)) {
                search_cell(cells, cell, &search);
            }
        }
    }
    return search.best;
}

#endif
