/* What the pixel tests share: two small detectors, and ways to fill their events. */
#ifndef TESTS_PLUGINS_PIXEL_SUPPORT_H
#define TESTS_PLUGINS_PIXEL_SUPPORT_H

#include "tests/support/harness.h"

#include <sagitta/schemas/clusters.h>
#include <sagitta/schemas/digis.h>
#include <sagitta/schemas/doublets.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/ntuplets.h>
#include <sagitta/schemas/pixel_sensors.h>

#include <math.h>

/* Declares `name`, a view of one event of a product, or of a condition with event 0. */
#define VIEW(View, name, events, label, event)                                                     \
    View name;                                                                                     \
    test_events_view(events, label, event, &View##_schema, &(name))

#define APPEND(array, Type, ...) g_array_append_vals(array, &(Type){__VA_ARGS__}, 1)

#define assert_near(value, expected, tolerance)                                                    \
    g_assert_cmpfloat_with_epsilon((double)(value), (double)(expected), (double)(tolerance))

/* Just below, at and above the widths of vectors, warps and blocks; ended by 0. */
extern const uint32_t awkward_counts[];

GArray *new_array(size_t element_size);
void shuffle(GArray *array, GRand *random);
/* The chain that extends patatrack, to be freed. `keep` is a list of quoted labels. */
char *patatrack_chain(const char *modules, const char *keep);

/* ---- Four modules of pixels ---- */

enum { N_SENSORS = 4, N_ROWS = 160, N_COLUMNS = 416 };

typedef struct {
    uint32_t module, row, column, charge;
} Pixel;

/* Module m has its centre at (3 + 4 m, 0, 6 m), local x along y and local y along z. Module 0 is in
 * layer 0, and the others are in layer 1. The beam spot is at (0.25, -0.5, 1). */
TestEvents *new_sensors(void);
/* Starts an event with these Pixels as its digis. */
void add_digis(TestEvents *events, const GArray *pixels);

/* ---- Ten layers: barrels 0-3, and disks 4-6 at +z and 7-9 at -z ---- */

enum { N_BARRELS = 4, N_LAYERS = 10, LADDER_MODULES = 8 };

#define TESLA 3.8112
#define GEV_PER_CM (0.00299792458 * TESLA)
#define MODULE_SPACING 6.7

typedef struct {
    uint32_t module;
    float x, y, z;
    int16_t size;
} Hit;

typedef struct {
    uint32_t inner, outer;
} Doublet;

/* A helix from the beam line. `pt` has the sign of the charge. */
typedef struct {
    double phi, pt, cot, z0;
} Helix;

/* The whole detector and its beam spot are moved by `z_shift`. */
TestEvents *new_layers(float z_shift);
uint32_t layer_of_module(uint32_t module);
/* A barrel's radius, or a disk's z. */
double layer_position(uint32_t layer);
/* Ladders, or a disk's sectors, count from azimuth 0. */
uint32_t count_ladders(uint32_t layer);
double ladder_radius(uint32_t layer, uint32_t ladder);

/* On the module of the layer that is nearest. */
Hit hit_at(uint32_t layer, double r, double phi, double z);
/* Where the helix is `beyond` the layer, along r in a barrel and along |z| in a disk. */
Hit helix_hit(Helix helix, uint32_t layer, double beyond);
/* Starts an event with these Hits. */
void add_hits(TestEvents *events, const GArray *hits);
/* Adds these Doublets to the latest event. */
void add_doublets(TestEvents *events, const GArray *doublets);
/* The chain, to be freed, that gives those to patatrack's ntuplets module with these settings. */
char *automaton_chain(const char *settings);

#endif
