#include "support.h"

#include <string.h>

const uint32_t awkward_counts[] = {1,  2,  3,  4,  5,   7,   8,   9,   15,  16,  17,  31, 32,
                                   33, 63, 64, 65, 127, 128, 129, 255, 256, 257, 513, 0};

GArray *new_array(size_t element_size)
{
    return g_array_sized_new(FALSE, TRUE, (guint)element_size, 16);
}

void shuffle(GArray *array, GRand *random)
{
    const size_t size = g_array_get_element_size(array);
    g_autofree char *held = g_malloc(size);
    for (size_t left = array->len; left > 1; left--) {
        char *last = array->data + size * (left - 1);
        char *other = array->data + size * (size_t)g_rand_int_range(random, 0, (int)left);
        memcpy(held, last, size);
        memmove(last, other, size);
        memcpy(other, held, size);
    }
}

char *patatrack_chain(const char *modules, const char *keep)
{
    return g_strdup_printf("extends = \"patatrack\"; modules = { %s }; keep = [ %s ];", modules,
                           keep);
}

static void describe_pixels(const SgPixelSensors *sensors, const SgGeometry *geometry, uint32_t m)
{
    sensors->n_rows[m] = N_ROWS;
    sensors->n_columns[m] = N_COLUMNS;
    sensors->chip_rows[m] = 80;
    sensors->chip_columns[m] = 52;
    sensors->big_border_y[m] = 1;
    sensors->pitch_x[m] = 0.010f;
    sensors->pitch_y[m] = 0.015f;
    sensors->shift_x[m] = -0.004f;
    sensors->shift_y[m] = 0.001f;
    sensors->drift_x[m] = -0.008f;
    sensors->drift_y[m] = 0.002f;
    sensors->origin_y[m] = -geometry->z[m];
    sensors->origin_z[m] = -geometry->x[m];
    sensors->error_x[m] = 0.001f;
    sensors->error_x_single[m] = 0.002f;
    sensors->error_x_big[m] = 0.003f;
    sensors->error_y[m] = 0.004f;
    sensors->error_y_single[m] = 0.006f;
    sensors->error_y_big[m] = 0.007f;
}

static void add_beam_spot(TestEvents *events, float x, float y, float z)
{
    SgBeamSpot beam_spot;
    test_events_add(events, "beam_spot", &SgBeamSpot_schema, 1, 0, &beam_spot);
    beam_spot.x[0] = x;
    beam_spot.y[0] = y;
    beam_spot.z[0] = z;
}

TestEvents *new_sensors(void)
{
    TestEvents *events = test_events_new();
    SgGeometry geometry;
    SgPixelSensors sensors;
    test_events_add(events, "geometry", &SgGeometry_schema, N_SENSORS, 0, &geometry);
    test_events_add(events, "pixel_sensors", &SgPixelSensors_schema, N_SENSORS, 0, &sensors);
    for (uint32_t m = 0; m < N_SENSORS; m++) {
        geometry.layer[m] = m > 0;
        geometry.in_barrel[m] = 1;
        geometry.x[m] = (float)(3 + 4 * m);
        geometry.z[m] = (float)(6 * m);
        geometry.u_y[m] = geometry.v_z[m] = 1;
        geometry.thickness[m] = 0.0285f;
        describe_pixels(&sensors, &geometry, m);
    }
    add_beam_spot(events, 0.25f, -0.5f, 1);
    return events;
}

void add_digis(TestEvents *events, const GArray *pixels)
{
    SgDigis digis;
    test_events_next(events);
    test_events_add(events, "digis", &SgDigis_schema, pixels->len, 0, &digis);
    for (uint32_t i = 0; i < pixels->len; i++) {
        const Pixel pixel = g_array_index(pixels, Pixel, i);
        digis.module[i] = pixel.module;
        digis.row[i] = (uint16_t)pixel.row;
        digis.column[i] = (uint16_t)pixel.column;
        digis.charge[i] = (uint16_t)pixel.charge;
    }
}

double layer_position(uint32_t layer)
{
    static const double positions[N_LAYERS] = {3, 7, 11, 16, 32, 39.5, 49, -32, -39.5, -49};
    return positions[layer];
}

uint32_t count_ladders(uint32_t layer)
{
    static const uint32_t barrels[N_BARRELS] = {12, 28, 44, 64};
    return layer < N_BARRELS ? barrels[layer] : 14;
}

double ladder_radius(uint32_t layer, uint32_t ladder)
{
    return layer_position(layer) + (ladder % 2 ? 0.2 : -0.2);
}

static uint32_t first_module(uint32_t layer)
{
    static const uint32_t firsts[N_LAYERS + 1] = {0,    96,   320,  672,  1184, 1296,
                                                  1408, 1520, 1632, 1744, 1856};
    return firsts[layer];
}

uint32_t layer_of_module(uint32_t module)
{
    uint32_t layer = 0;
    while (module >= first_module(layer + 1)) {
        layer++;
    }
    return layer;
}

static void place_module(const SgGeometry *geometry, uint32_t m, float z_shift)
{
    const uint32_t layer = layer_of_module(m);
    const uint32_t ladder = (m - first_module(layer)) / LADDER_MODULES;
    const double along = m % LADDER_MODULES - 3.5;
    const double phi = 2 * G_PI * (ladder + 0.5) / count_ladders(layer);
    const bool in_barrel = layer < N_BARRELS;
    const double r = in_barrel ? ladder_radius(layer, ladder) : 10 + 1.5 * along;
    geometry->layer[m] = layer;
    geometry->in_barrel[m] = in_barrel;
    geometry->ladder[m] = in_barrel ? ladder : 0;
    geometry->x[m] = (float)(r * cos(phi));
    geometry->y[m] = (float)(r * sin(phi));
    geometry->z[m] = z_shift + (float)(in_barrel ? MODULE_SPACING * along : layer_position(layer));
    geometry->u_x[m] = (float)-sin(phi);
    geometry->u_y[m] = (float)cos(phi);
    geometry->v_x[m] = in_barrel ? 0 : (float)cos(phi);
    geometry->v_y[m] = in_barrel ? 0 : (float)sin(phi);
    geometry->v_z[m] = in_barrel;
    geometry->half_u[m] = 0.81f;
    geometry->half_v[m] = 3.24f;
    geometry->thickness[m] = 0.0285f;
}

TestEvents *new_layers(float z_shift)
{
    TestEvents *events = test_events_new();
    SgGeometry geometry;
    test_events_add(events, "geometry", &SgGeometry_schema, first_module(N_LAYERS), 0, &geometry);
    for (uint32_t m = 0; m < geometry.rows.count; m++) {
        place_module(&geometry, m, z_shift);
    }
    add_beam_spot(events, 0, 0, z_shift);
    return events;
}

Hit hit_at(uint32_t layer, double r, double phi, double z)
{
    const double turns = phi / (2 * G_PI) - floor(phi / (2 * G_PI));
    const uint32_t ladder = (uint32_t)(turns * count_ladders(layer)) % count_ladders(layer);
    const double along = 4 + (layer < N_BARRELS ? z / MODULE_SPACING : (r - 10) / 1.5);
    const uint32_t place = (uint32_t)CLAMP(along, 0, LADDER_MODULES - 1);
    return (Hit){first_module(layer) + LADDER_MODULES * ladder + place, (float)(r * cos(phi)),
                 (float)(r * sin(phi)), (float)z};
}

Hit helix_hit(Helix helix, uint32_t layer, double beyond)
{
    const double diameter = 2 * helix.pt / GEV_PER_CM;
    const double position = layer_position(layer) + copysign(beyond, layer_position(layer));
    const double half_turn = layer < N_BARRELS ? asin(position / diameter)
                                               : (position - helix.z0) / helix.cot / diameter;
    return hit_at(layer, diameter * sin(half_turn), helix.phi - half_turn,
                  helix.z0 + helix.cot * diameter * half_turn);
}

void add_hits(TestEvents *events, const GArray *hits)
{
    SgHits view;
    test_events_next(events);
    test_events_add(events, "hits", &SgHits_schema, hits->len, 0, &view);
    for (uint32_t i = 0; i < hits->len; i++) {
        const Hit hit = g_array_index(hits, Hit, i);
        view.module[i] = hit.module;
        view.x[i] = hit.x;
        view.y[i] = hit.y;
        view.z[i] = hit.z;
        view.size_y[i] = hit.size;
        view.var_x[i] = 1e-6f;
        view.var_y[i] = 4e-6f;
    }
}

void add_doublets(TestEvents *events, const GArray *doublets)
{
    SgDoublets view;
    test_events_add(events, "given", &SgDoublets_schema, doublets->len, 0, &view);
    for (uint32_t i = 0; i < doublets->len; i++) {
        view.inner[i] = g_array_index(doublets, Doublet, i).inner;
        view.outer[i] = g_array_index(doublets, Doublet, i).outer;
    }
}

char *automaton_chain(const char *settings)
{
    g_autofree char *module = g_strdup_printf("ntuplets = { doublets = \"given\"; %s };", settings);
    return patatrack_chain(module, "\"ntuplets\"");
}
