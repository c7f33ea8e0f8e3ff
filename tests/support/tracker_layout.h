/* Writes an invented tracker as an ACTS table. Lengths are in mm. */
#ifndef TESTS_SUPPORT_TRACKER_LAYOUT_H
#define TESTS_SUPPORT_TRACKER_LAYOUT_H

#include "trackers.h"

#include <math.h>

typedef struct {
    GString *table;
    double scale;
    int n_modules;
} Layout;

static inline void add_module(Layout *layout, int volume, int layer, double r, double phi, double z,
                              const char *frame_and_bounds)
{
    const int id = ++layout->n_modules;
    g_string_append_printf(layout->table, "%d,%d,0,%d,%d,%.4f,%.4f,%.4f,%s\n", id, volume, layer,
                           id, r * cos(phi), r * sin(phi), z, frame_and_bounds);
}

/* Ladders of eight modules, tilted so that they overlap. */
static inline void add_barrel(Layout *layout, int volume, int layer, double r, double half_length)
{
    const int n_ladders = 24, n_rings = 8;
    r *= layout->scale;
    const double half_u = 1.1 * r * G_PI / n_ladders;
    const double half_v = layout->scale * half_length / n_rings;
    for (int ladder = 0; ladder < n_ladders; ladder++) {
        const double phi = 2 * G_PI * ladder / n_ladders, s = sin(phi + 0.06), c = cos(phi + 0.06);
        g_autofree char *rest = g_strdup_printf("%f,0,%f,%f,0,%f,0,1,0,6,%f,%f,%f,%f", -s, c, c, s,
                                                -half_u, -half_v, half_u, half_v);
        for (int ring = 0; ring < n_rings; ring++) {
            add_module(layout, volume, layer, r, phi, (2 * ring + 1 - n_rings) * half_v, rest);
        }
    }
}

/* Wedges on alternate faces. */
static inline void add_disk(Layout *layout, int volume, int layer, double z, double inner,
                            double outer)
{
    const int n_wedges = 24;
    const double scale = layout->scale, opening = 1.1 * scale * G_PI / n_wedges;
    for (int wedge = 0; wedge < n_wedges; wedge++) {
        const double phi = 2 * G_PI * wedge / n_wedges, s = sin(phi), c = cos(phi);
        g_autofree char *rest =
            g_strdup_printf("%f,%f,0,%f,%f,0,0,0,-1,7,%f,%f,%f,-1", -s, c, c, s, opening * inner,
                            opening * outer, scale * (outer - inner) / 2);
        add_module(layout, volume, layer, scale * (inner + outer) / 2, phi,
                   scale * (z + wedge % 2 * 3), rest);
    }
}

/* Six barrels, numbered from the outside in, and five disks at each end. Returns its folder. */
static inline char *write_layout(double scale)
{
    static const double radii[] = {400, 290, 190, 120, 75, 40};
    static const double disks[] = {480, 580, 720, 900, 1100};
    g_autoptr(GString) table = g_string_new(ACTS_HEADER);
    Layout layout = {table, scale, 0};
    for (int i = 0; i < (int)G_N_ELEMENTS(radii); i++) {
        add_barrel(&layout, 1, i, radii[i], 400);
    }
    for (int i = 0; i < (int)G_N_ELEMENTS(disks); i++) {
        add_disk(&layout, 2, i, disks[i], 45, 400);
        add_disk(&layout, 3, i, -disks[i], 45, 400);
    }
    char *folder = new_folder();
    write_file(folder, "detectors.csv", table->str);
    return folder;
}

#endif
