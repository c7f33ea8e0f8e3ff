/* An event's free hits, sorted into cells. Each layer is cut along u into rings, and each ring
 * along the azimuth into cells.
 *
 * The order of the rings in memory, and of the hits within a cell, differs between devices. So ties
 * between hits must go by their rows. */
#ifndef PLUGINS_TRACKING_LIB_HIT_CELLS_H
#define PLUGINS_TRACKING_LIB_HIT_CELLS_H

#include "kernels/physics/seeding/azimuth.h"
#include "plugins/lib/atomics.h"
#include "plugins/tracking/lib/tracker.h"

#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/sensors.h>

enum { LAYER_RINGS = 32, RING_CELLS = 128 };
/* The words of a ring: the bounds of its cells, and the bits of its hits' SgLayerErrors. */
enum { RING_ERRORS = RING_CELLS + 1, RING_WORDS = RING_ERRORS + 2 };

#define HIT_CELLS_COLUMNS SG_NAMES("module", "x", "y", "z", "var_x", "var_y")
#define HIT_ERRORS_COLUMNS SG_NAMES("along_u", "along_v", "var_across", "var_along")
#define HIT_CELLS_WRONG_ROWS "the mask or the errors do not have one row for each hit"

/* All that a search needs of a hit, in one piece of memory. */
typedef struct __attribute__((aligned(16))) {
    SgVec3 at;
    uint32_t row;
    union {
        struct {
            uint32_t module;
            float var_u, var_v;
        };
        float derived[3]; /* a plugin may replace those by numbers of its own */
    };
    uint32_t ring;
} CellHit;

typedef struct {
    const SgLayer *layers;
    const SgTrackerModule *modules;
    uint32_t n_layers;
    SgRows rows, error_rows, mask_rows;
    const uint32_t *module;
    const float *x, *y, *z;
    const float *var_x, *var_y;     /* across a hit's own direction and along it, if it has one */
    const float *along_u, *along_v; /* that direction, or NULL */
    const uint8_t *used;            /* or NULL */
    float n_sigmas; /* of the windows that will use layer_errors_of(), or 0 if none will */
    /* An event's words: see bounds_of(), layer_errors_of() and n_sorted_of(). */
    uint32_t *words;
    CellHit *sorted;
    uint32_t *indices; /* by row: SG_NONE unless it is free; else an index into `words`, and finally
                          into `sorted` */
} HitCells;

SG_INLINE uint32_t count_rings(const HitCells *cells)
{
    return cells->n_layers * LAYER_RINGS;
}

SG_INLINE uint32_t words_per_event(const HitCells *cells)
{
    return count_rings(cells) * RING_WORDS + 2 * cells->n_layers + 1;
}

/* Cell c of the ring holds sorted[bounds[c]] up to bounds[c + 1]. */
SG_INLINE uint32_t *bounds_of(const HitCells *cells, uint32_t ring)
{
    return cells->words + ring * RING_WORDS;
}

/* The bits of an SgLayerErrors. */
SG_INLINE uint32_t *layer_errors_of(const HitCells *cells, uint32_t layer)
{
    return bounds_of(cells, count_rings(cells)) + 2 * layer;
}

SG_INLINE uint32_t *n_sorted_of(const HitCells *cells)
{
    return layer_errors_of(cells, cells->n_layers);
}

/* With scratch memory for so many events and hits, but nothing sorted yet. */
static inline HitCells hit_cells_new(SgCall *call, const SgTracker *tracker, const SgHitsIn *hits,
                                     const SgHitErrorsIn *errors, const SgHitMaskIn *mask,
                                     float n_sigmas, size_t n_events, size_t n_hits)
{
    const bool is_turned = sg_is_bound(errors->rows);
    HitCells cells = {.layers = tracker->layers.layers,
                      .modules = tracker->modules,
                      .n_layers = tracker->n_layers,
                      .rows = hits->rows,
                      .error_rows = errors->rows,
                      .mask_rows = mask->rows,
                      .module = hits->module,
                      .x = hits->x,
                      .y = hits->y,
                      .z = hits->z,
                      .var_x = is_turned ? errors->var_across : hits->var_x,
                      .var_y = is_turned ? errors->var_along : hits->var_y,
                      .along_u = is_turned ? errors->along_u : NULL,
                      .along_v = is_turned ? errors->along_v : NULL,
                      .used = sg_is_bound(mask->rows) ? mask->used : NULL,
                      .n_sigmas = n_sigmas};
    cells.words = SG_SCRATCH(call, uint32_t, words_per_event(&cells) * n_events);
    cells.sorted = SG_SCRATCH(call, CellHit, n_hits);
    cells.indices = SG_SCRATCH(call, uint32_t, n_hits);
    return cells;
}

/* The row at which an event of the batch begins. The CPU has only one event. */
SG_METHOD_INLINE uint32_t first_row_of(SgRows rows, uint32_t event)
{
#ifdef __cplusplus
    return rows.offsets[event];
#else
    (void)rows, (void)event;
    return 0;
#endif
}

/* All that follows takes the cells of one event, as this gives them. */
SG_METHOD_INLINE HitCells cells_of_event(const HitCells *batch, uint32_t event)
{
    const uint32_t first = first_row_of(batch->rows, event);
    HitCells cells = *batch;
    cells.module += first;
    cells.x += first;
    cells.y += first;
    cells.z += first;
    cells.var_x += first;
    cells.var_y += first;
    cells.along_u = cells.along_u != NULL ? cells.along_u + first : NULL;
    cells.along_v = cells.along_v != NULL ? cells.along_v + first : NULL;
    cells.used = cells.used != NULL ? cells.used + first_row_of(batch->mask_rows, event) : NULL;
    cells.words += (size_t)event * words_per_event(batch);
    cells.sorted += first;
    cells.indices += first;
    return cells;
}

SG_METHOD_INLINE uint32_t layer_of(const HitCells *cells, uint32_t row)
{
    return cells->modules[cells->module[row]].layer;
}

SG_METHOD_INLINE CellHit read_hit(const HitCells *cells, uint32_t row, uint32_t ring)
{
    const float min_variance = 1e-8f; /* (1 um)^2: an exact hit would make the filter singular */
    const CellHit hit = {{cells->x[row], cells->y[row], cells->z[row]},
                         row,
                         {{cells->module[row], sg_maxf(cells->var_x[row], min_variance),
                           sg_maxf(cells->var_y[row], min_variance)}},
                         ring};
    return hit;
}

SG_METHOD_INLINE SgMeasurement measurement_of(const HitCells *cells, CellHit hit)
{
    const SgTrackerModule module = cells->modules[hit.module];
    SgMeasurement measurement = {hit.at, module.u, module.v, hit.var_u, hit.var_v};
    if (cells->along_u != NULL) {
        /* NOLINTNEXTLINE(clang-analyzer-core.*): `along_u` and `along_v` come together */
        const float u = cells->along_u[hit.row], v = cells->along_v[hit.row];
        measurement.u = sg_vec3_step(sg_vec3_scale(module.u, v), module.v, -u);
        measurement.v = sg_vec3_step(sg_vec3_scale(module.u, u), module.v, v);
    }
    return measurement;
}

/* Not masked, and on a layer in use. */
SG_METHOD_INLINE bool is_free(const HitCells *cells, uint32_t hit)
{
    return (int)(cells->used == NULL || cells->used[hit] == 0) &
           cells->layers[layer_of(cells, hit)].is_used;
}

SG_INLINE float u_of(const SgLayerShape *layer, SgVec3 at)
{
    const float radius = sg_root(at.x * at.x + at.y * at.y);
    return layer->is_barrel ? at.z : radius;
}

/* Rings are numbered through all layers. */
SG_INLINE uint32_t ring_at(uint32_t layer, const SgLayerShape *shape, float u)
{
    const float share = (u - shape->u_min) * sg_inverse(shape->u_max - shape->u_min);
    return layer * LAYER_RINGS + (uint32_t)(int32_t)sg_clampf(share * (float)LAYER_RINGS, 0.0f,
                                                              (float)LAYER_RINGS - 1.0f);
}

SG_METHOD_INLINE uint32_t hits_in_ring(const HitCells *cells, uint32_t ring)
{
    return bounds_of(cells, ring)[RING_CELLS] - bounds_of(cells, ring)[0];
}

/* The hits per cm^2 around `at`, in a ring that has `n_hits`. Strips are sorted by their middles,
 * so those of one ring cover their own length, which their larger `variance` tells. */
SG_INLINE float density_at(const SgLayerShape *layer, SgVec3 at, float variance, uint32_t n_hits)
{
    const float u = u_of(layer, at);
    const float width = sg_maxf((layer->u_max - layer->u_min) * (1.0f / (float)LAYER_RINGS),
                                sg_root(12.0f * variance));
    const float area = 2.0f * SG_PI * (layer->is_barrel ? layer->position : u) * width;
    return (float)(int32_t)(n_hits + 1) * sg_inverse(area);
}

SG_INLINE float density_around(const SgLayerShape *layer, const SgMeasurement *hit, uint32_t n_hits)
{
    return density_at(layer, hit->at, sg_maxf(hit->var_u, hit->var_v), n_hits);
}

/* ---- Looking hits up ---- */

/* Cells of a ring, from `first` up to `end`, which exceeds RING_CELLS where the azimuth wraps. */
typedef struct {
    uint32_t first, end;
} CellRange;

/* An angle in the units of azimuth_of(), rounded up by their error, and below half a turn. */
SG_INLINE int32_t half_width_of(float radians)
{
    return (int32_t)(sg_clampf(radians, 0.0f, 2.5f) * (1.0f / RADIANS_PER_AZIMUTH)) + 5;
}

SG_INLINE CellRange cells_around(int32_t azimuth, int32_t half_width)
{
    const uint32_t cell_width = AZIMUTH_TURN / RING_CELLS;
    const uint32_t low = (uint32_t)(azimuth - half_width) % AZIMUTH_TURN;
    const CellRange range = {low / cell_width, (low + 2 * (uint32_t)half_width) / cell_width + 1};
    return range;
}

/* Indices into `sorted`. */
typedef struct {
    uint32_t first, end;
} HitRange;

/* The hits of the cells before the azimuth wraps, or of those after. */
SG_METHOD_INLINE HitRange hits_in(const HitCells *cells, uint32_t ring, CellRange range,
                                  bool wrapped)
{
    const uint32_t *bounds = bounds_of(cells, ring);
    const HitRange hits = {
        bounds[wrapped ? 0 : range.first],
        bounds[wrapped ? range.end - RING_CELLS : sg_minu(range.end, RING_CELLS)]};
    return hits;
}

/* ---- The counting sort: count, turn the counts into first indices, and place ---- */

/* A hit with the errors that a window must allow for. A track meets a long strip within its module,
 * and so often nearer than n_sigmas of its error. */
SG_METHOD_INLINE SgMeasurement bounded_hit(const HitCells *cells, uint32_t row)
{
    const CellHit cell_hit = read_hit(cells, row, 0);
    SgMeasurement hit = measurement_of(cells, cell_hit);
    if (cells->n_sigmas > 0.0f && sg_is_long_strip(&hit)) {
        const bool along_v = hit.var_v > hit.var_u;
        const SgVec3 strip = along_v ? hit.v : hit.u;
        const float reach = sg_module_reach(&cells->modules[cell_hit.module], hit.at, strip);
        /* A window adds the track's error only in quadrature, and its polar coordinates suit only a
         * strip that is short beside its distance from the beam. */
        const float angle = reach * sg_root(strip.x * strip.x + strip.y * strip.y) *
                            sg_inverse_root(hit.at.x * hit.at.x + hit.at.y * hit.at.y);
        const float margin = 1.25f + 3.0f * angle;
        const float var = sg_square(margin * reach * sg_inverse(cells->n_sigmas));
        hit.var_u = along_v ? hit.var_u : sg_minf(hit.var_u, var);
        hit.var_v = along_v ? sg_minf(hit.var_v, var) : hit.var_v;
    }
    return hit;
}

/* What the sort needs to know of a hit. */
typedef struct {
    uint32_t cell; /* the index of its upper bound in `words` */
    SgLayerErrors errors;
} HitAddress;

SG_INLINE HitAddress address_of(uint32_t layer, const SgLayerShape *shape, const SgMeasurement *hit)
{
    const float per_radius = sg_inverse_root(hit->at.x * hit->at.x + hit->at.y * hit->at.y);
    const float x = hit->at.x * per_radius, y = hit->at.y * per_radius;
    const float u_share =
        sg_minf(sg_square(shape->is_barrel ? hit->u.z : hit->u.x * x + hit->u.y * y), 1.0f);
    const float v_share =
        sg_minf(sg_square(shape->is_barrel ? hit->v.z : hit->v.x * x + hit->v.y * y), 1.0f);
    const HitAddress address = {ring_at(layer, shape, u_of(shape, hit->at)) * RING_WORDS +
                                    cells_around(azimuth_of(hit->at.x, hit->at.y), 0).end,
                                {hit->var_u * u_share + hit->var_v * v_share,
                                 hit->var_u * (1.0f - u_share) + hit->var_v * (1.0f - v_share)}};
    return address;
}

SG_METHOD_INLINE void count_hit(const HitCells *cells, uint32_t row, HitAddress address)
{
    /* Floats that are not negative are ordered like their bits. */
    uint32_t *errors = bounds_of(cells, address.cell / RING_WORDS) + RING_ERRORS;
    if (cells->n_sigmas > 0.0f) {
        sg_atomic_max(&errors[0], sg_float_bits(address.errors.along));
        sg_atomic_max(&errors[1], sg_float_bits(address.errors.across));
    }
    sg_atomic_add(&cells->words[address.cell], 1);
    cells->indices[row] = address.cell;
}

/* Passes a ring's largest errors on to its layer. */
SG_METHOD_INLINE void merge_errors(const HitCells *cells, uint32_t ring)
{
    for (uint32_t k = 0; k < 2; k++) {
        sg_atomic_max(layer_errors_of(cells, ring / LAYER_RINGS) + k,
                      bounds_of(cells, ring)[RING_ERRORS + k]);
    }
}

/* Raises the upper bound of the hit's cell, which starts out as the lower one. */
SG_METHOD_INLINE void place_hit(const HitCells *cells, uint32_t row)
{
    const uint32_t cell = cells->indices[row];
    const CellHit hit = read_hit(cells, row, cell / RING_WORDS);
    const uint32_t index = cells->indices[row] = sg_atomic_add(&cells->words[cell], 1);
    cells->sorted[index] = hit;
}

#endif
