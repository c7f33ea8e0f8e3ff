/* An event's free hits, sorted into cells of layer, u and azimuth.
 *
 * The order within a cell differs between devices, so ties between hits must go by their rows. */
#ifndef PLUGINS_TRACKING_LIB_HIT_CELLS_H
#define PLUGINS_TRACKING_LIB_HIT_CELLS_H

#include "plugins/lib/atomics.h"
#include "plugins/tracking/lib/tracker.h"

#include <sagitta/schemas/hits.h>

enum { U_BINS = 32, PHI_BINS = 128 };

#define HIT_CELLS_COLUMNS SG_NAMES("module", "x", "y", "z", "var_x", "var_y")
#define HIT_CELLS_WRONG_MASK "the mask does not have one row for each hit"

typedef struct __attribute__((aligned(16))) {
    SgVec3 at;
    uint32_t row;
} CellHit;

typedef struct {
    const SgLayer *layers;
    const SgTrackerModule *modules;
    uint32_t n_layers;
    const uint32_t *module;
    const float *x, *y, *z, *var_x, *var_y;
    const uint8_t *used; /* or NULL */
    /* Cell c holds sorted[bounds[c]] up to bounds[c + 1]. Zeroed at first, like `errors`. */
    uint32_t *bounds;
    CellHit *sorted;
    uint32_t *errors; /* the bits of an SgLayerErrors for each layer */
} HitCells;

SG_INLINE uint32_t count_cells(const HitCells *cells)
{
    return cells->n_layers * U_BINS * PHI_BINS;
}

/* With scratch memory for so many events and hits, but nothing sorted yet. */
static inline HitCells hit_cells_new(SgCall *call, const SgTracker *tracker, const SgHitsIn *hits,
                                     const SgHitMaskIn *mask, size_t n_events, size_t n_hits)
{
    HitCells cells = {.layers = tracker->layers.layers,
                      .modules = tracker->modules,
                      .n_layers = tracker->n_layers,
                      .module = hits->module,
                      .x = hits->x,
                      .y = hits->y,
                      .z = hits->z,
                      .var_x = hits->var_x,
                      .var_y = hits->var_y,
                      .used = sg_is_bound(mask->rows) ? mask->used : NULL};
    cells.bounds = SG_SCRATCH(call, uint32_t, (count_cells(&cells) + 1) * n_events);
    cells.sorted = SG_SCRATCH(call, CellHit, n_hits);
    cells.errors = SG_SCRATCH(call, uint32_t, 2 * n_events * cells.n_layers);
    return cells;
}

SG_METHOD_INLINE SgVec3 position_of(const HitCells *cells, uint32_t hit)
{
    return sg_vec3(cells->x[hit], cells->y[hit], cells->z[hit]);
}

SG_METHOD_INLINE uint32_t layer_of(const HitCells *cells, uint32_t hit)
{
    return cells->modules[cells->module[hit]].layer;
}

SG_METHOD_INLINE SgMeasurement measurement_of(const HitCells *cells, uint32_t hit)
{
    const float min_variance = 1e-8f; /* (1 um)^2: an exact hit would make the filter singular */
    const SgTrackerModule module = cells->modules[cells->module[hit]];
    const SgMeasurement measurement = {position_of(cells, hit), module.u, module.v,
                                       sg_maxf(cells->var_x[hit], min_variance),
                                       sg_maxf(cells->var_y[hit], min_variance)};
    return measurement;
}

/* Not masked, and on a layer in use. */
SG_METHOD_INLINE bool is_free(const HitCells *cells, uint32_t hit)
{
    return (cells->used == NULL || cells->used[hit] == 0) &&
           cells->layers[layer_of(cells, hit)].is_used;
}

SG_METHOD_INLINE float u_of(const SgLayer *layer, SgVec3 at)
{
    return layer->is_barrel ? at.z : sqrtf(at.x * at.x + at.y * at.y);
}

SG_METHOD_INLINE uint32_t u_bin(const SgLayer *layer, float u)
{
    return (uint32_t)sg_clampf((u - layer->u_min) / (layer->u_max - layer->u_min) * (float)U_BINS,
                               0.0f, (float)U_BINS - 1.0f);
}

/* Rises from 0 to 4 around the beam, and never faster than the azimuth. */
SG_METHOD_INLINE float pseudo_azimuth(SgVec3 at)
{
    const float share = sg_clampf(at.y / (fabsf(at.x) + fabsf(at.y)), -1.0f, 1.0f);
    return at.x < 0.0f ? 3.0f - share : 1.0f + share;
}

/* For turns from -4 on. The result still has to be taken modulo PHI_BINS. */
SG_METHOD_INLINE uint32_t phi_bin(float turn)
{
    return (uint32_t)((turn + 4.0f) * (0.25f * (float)PHI_BINS));
}

SG_METHOD_INLINE const uint32_t *ring_of(const HitCells *cells, uint32_t layer, uint32_t bin)
{
    return cells->bounds + (layer * U_BINS + bin) * PHI_BINS;
}

/* The free hits per cm^2 of a layer around `at`, averaged over the azimuth. */
SG_METHOD_INLINE float density_at(const HitCells *cells, uint32_t index, SgVec3 at)
{
    const SgLayer *layer = &cells->layers[index];
    const float u = u_of(layer, at);
    const uint32_t *ring = ring_of(cells, index, u_bin(layer, u));
    const float area = (2.0f * SG_PI / (float)U_BINS) * (layer->is_barrel ? layer->position : u) *
                       (layer->u_max - layer->u_min);
    return (float)(ring[PHI_BINS] - ring[0] + 1) / area;
}

/* The first part of a counting sort. Returns the hit's cell, or SG_NONE if it is not free. */
SG_METHOD_INLINE uint32_t count_hit(const HitCells *cells, uint32_t hit)
{
    if (!is_free(cells, hit)) {
        return SG_NONE;
    }
    const uint32_t index = layer_of(cells, hit);
    const SgLayer *layer = &cells->layers[index];
    const SgMeasurement m = measurement_of(cells, hit);
    const float u = u_of(layer, m.at);
    const SgVec3 axis =
        layer->is_barrel || !(u > 0.0f) ? sg_vec3(0, 0, 1) : sg_vec3(m.at.x / u, m.at.y / u, 0);
    const float u_share = sg_minf(sg_square(sg_vec3_dot(m.u, axis)), 1.0f);
    const float v_share = sg_minf(sg_square(sg_vec3_dot(m.v, axis)), 1.0f);
    /* Floats that are not negative are ordered like their bits. */
    sg_atomic_max(&cells->errors[2 * index], sg_float_bits(m.var_u * u_share + m.var_v * v_share));
    sg_atomic_max(&cells->errors[2 * index + 1],
                  sg_float_bits(m.var_u * (1.0f - u_share) + m.var_v * (1.0f - v_share)));
    const uint32_t cell =
        (index * U_BINS + u_bin(layer, u)) * PHI_BINS + phi_bin(pseudo_azimuth(m.at)) % PHI_BINS;
    sg_atomic_add(&cells->bounds[cell + 1], 1);
    return cell;
}

/* The last part, once each count from bounds[1] on is replaced by the sum of those before it. */
SG_METHOD_INLINE void place_hit(const HitCells *cells, uint32_t hit, uint32_t cell)
{
    if (cell != SG_NONE) {
        const CellHit entry = {position_of(cells, hit), hit};
        cells->sorted[sg_atomic_add(&cells->bounds[cell + 1], 1)] = entry;
    }
}

#ifndef __cplusplus

/* The CPU's sort of one event; the GPU's is in hit_cells.cuh. */
static inline SgStatus sort_into_cells(HitCells *cells, SgCall *call, const SgTracker *tracker,
                                       const SgHitsIn *hits, const SgHitMaskIn *mask)
{
    const uint32_t n_hits = hits->rows.count;
    uint32_t *cell_of = SG_SCRATCH(call, uint32_t, n_hits);
    *cells = hit_cells_new(call, tracker, hits, mask, 1, n_hits);
    if (call->status != SG_OK) {
        return call->status;
    }
    if (sg_is_bound(mask->rows) && mask->rows.count != n_hits) {
        return sg_fail(call, HIT_CELLS_WRONG_MASK);
    }
    const uint32_t n_cells = count_cells(cells);
    memset(cells->bounds, 0, (n_cells + 1) * sizeof(uint32_t));
    memset(cells->errors, 0, 2 * cells->n_layers * sizeof(uint32_t));
    for (uint32_t hit = 0; hit < n_hits; hit++) {
        cell_of[hit] = count_hit(cells, hit);
    }
    for (uint32_t cell = 1, total = 0; cell <= n_cells; cell++) {
        cells->bounds[cell] = sg_atomic_add(&total, cells->bounds[cell]);
    }
    for (uint32_t hit = 0; hit < n_hits; hit++) {
        place_hit(cells, hit, cell_of[hit]);
    }
    return SG_OK;
}

#endif

#endif
