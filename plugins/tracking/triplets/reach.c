/* Tabulates, for each ring of cells, the rings in which its hits may have partners. */
#include "plugins/tracking/triplets/triplets.h"

enum { Z_STEPS = 12 }; /* between the tracks that are tried, along the beam spot */

typedef struct {
    float low, high;
} Interval;

/* The space that a ring takes. */
typedef struct {
    Interval r, z;
} Box;

static Interval widened(Interval interval, float value)
{
    return (Interval){sg_minf(interval.low, value), sg_maxf(interval.high, value)};
}

static const Interval empty = {SG_OUT_OF_REACH, -SG_OUT_OF_REACH};

static Box box_of(const Triplets *self, uint32_t ring)
{
    const SgLayerShape *layer = &self->tracker.layers.layers[ring / LAYER_RINGS].shape;
    const float width = (layer->u_max - layer->u_min) / LAYER_RINGS;
    const float low = layer->u_min + width * (float)(ring % LAYER_RINGS);
    const Interval u = {low, low + width};
    const Interval depth = {layer->position - layer->half_thickness,
                            layer->position + layer->half_thickness};
    Box box = layer->is_barrel ? (Box){depth, u} : (Box){u, depth};
    box.r.low = sg_maxf(box.r.low, 0.1f);
    return box;
}

/* Marks the layers that a straight track meets next, skipping up to `holes` of them. */
static void mark_next_layers(const Triplets *self, const SgHelix *helix, uint32_t own, Side side,
                             int32_t holes, Interval *marks)
{
    const SgLayers *layers = &self->tracker.layers;
    const int32_t way = side == OUTER ? 1 : -1;
    SgWalk walk = sg_walk_from(layers, helix, own, way);
    for (int32_t skipped = 0; skipped <= holes;) {
        const SgCrossing crossing =
            sg_walk_on(layers, helix, &walk, way, side == OUTER ? SG_OUT_OF_REACH : helix->at.x);
        if (crossing.layer == SG_NONE) {
            return;
        }
        Interval *mark = &marks[N_SIDES * crossing.layer + side];
        *mark = widened(*mark, helix->at.z - helix->cot * helix->at.x);
        skipped += !crossing.on_edge;
    }
}

/* For a straight track from the beam line at `z` to a point of layer `own`. */
static void mark_partner_layers(const Triplets *self, uint32_t own, SgVec3 at, float z,
                                Interval *marks)
{
    const SgLayers *layers = &self->tracker.layers;
    const SgHelix helix = {.at = at, .cos = 1.0f, .cot = (at.z - z) / at.x};
    SgWalk walk = sg_walk_from(layers, &helix, own, -1);
    int32_t spare = self->max_depth - 2; /* layers, besides those of the middle and the outer hit */
    bool has_inner = false;
    while (spare >= 0) {
        const SgCrossing crossing = sg_walk_on(layers, &helix, &walk, -1, at.x);
        if (crossing.layer == SG_NONE) {
            break;
        }
        has_inner = true;
        spare -= !crossing.on_edge;
    }
    if (has_inner && spare >= 0) {
        mark_next_layers(self, &helix, own, INNER, self->max_holes, marks);
        mark_next_layers(self, &helix, own, OUTER,
                         spare < self->max_holes ? spare : self->max_holes, marks);
    }
}

/* Sets marks[N_SIDES * layer + side] to the z on the beam line from which a track through the ring
 * has that layer next. It stays empty if there is none. */
static void mark_layers_of_ring(const Triplets *self, uint32_t ring, Interval *marks)
{
    const uint32_t own = ring / LAYER_RINGS;
    const SgLayer *layer = &self->tracker.layers.layers[own];
    const Box box = box_of(self, ring);
    const SgOrigin *origin = &self->origin;
    for (uint32_t k = 0; k < N_SIDES * self->tracker.n_layers; k++) {
        marks[k] = empty;
    }
    for (int end = 0; end < 2; end++) {
        const SgVec3 at = layer->shape.is_barrel
                              ? sg_vec3(layer->shape.position, 0, end ? box.z.high : box.z.low)
                              : sg_vec3(end ? box.r.high : box.r.low, 0, layer->shape.position);
        for (int k = 0; k <= Z_STEPS; k++) {
            mark_partner_layers(
                self, own, at,
                origin->z_low + (origin->z_high - origin->z_low) * (float)k / Z_STEPS, marks);
        }
    }
}

/* The sine of half the turn of the softest track, from the beam line to a radius. */
static float half_turn_sine(const SgOrigin *origin, float radius)
{
    return sg_minf(0.5f * origin->max_curvature * radius, 0.95f);
}

/* Its path to there, over the radius. */
static float stretch_at(const SgOrigin *origin, float radius)
{
    return sg_arc_per_chord(sg_square(half_turn_sine(origin, radius)));
}

/* Where in u the tracks through a box cross a layer. The extremes are those of the corners of the
 * box, their `start` on the beam line, the layer's thickness and the range of curvatures. */
static Interval span_on(const SgOrigin *origin, Interval start, Box box, const SgLayerShape *layer,
                        Side side)
{
    const float step = (origin->z_high - origin->z_low) / Z_STEPS;
    Interval span = empty;
    for (int corner = 0; corner < 32; corner++) {
        const float r = corner & 1 ? box.r.high : box.r.low;
        const float z0 = corner & 2 ? sg_minf(start.high + step, origin->z_high)
                                    : sg_maxf(start.low - step, origin->z_low);
        const float rise = (corner & 4 ? box.z.high : box.z.low) - z0;
        const float position =
            layer->position + (corner & 8 ? 1.0f : -1.0f) * layer->half_thickness;
        const bool is_soft = corner & 16;
        float u;
        if (layer->is_barrel) {
            u = z0 + rise * position / r *
                         (is_soft ? stretch_at(origin, position) / stretch_at(origin, r) : 1.0f);
        } else {
            /* The path to the disk over that to the box; negative if the track leads away from the
             * disk. */
            const float share = (position - z0) / rise;
            const float straight = r * (side == INNER  ? sg_clampf(share, 0.0f, 1.0f)
                                        : share > 0.0f ? sg_clampf(share, 1.0f, 1e4f)
                                                       : 1e4f);
            u = straight * (is_soft ? stretch_at(origin, r) / stretch_at(origin, straight) : 1.0f);
        }
        span = widened(span, u);
    }
    return span;
}

static int32_t half_width_between(const SgOrigin *origin, float inner, float outer)
{
    const float turn = half_turn_sine(origin, outer) * stretch_at(origin, outer) -
                       half_turn_sine(origin, inner) * stretch_at(origin, inner);
    return half_width_of(turn + 3.0f * origin->tip_sigma * (1.0f / inner - 1.0f / outer));
}

/* Lists the reaches of a ring on one side, and returns their number: at most that of all rings. */
static uint32_t list_reaches(const Triplets *self, uint32_t ring, Side side, const Interval *marks,
                             Reach *list)
{
    const Box box = box_of(self, ring);
    uint32_t count = 0;
    for (uint32_t layer = 0; layer < self->tracker.n_layers; layer++) {
        const Interval start = marks[N_SIDES * layer + side];
        if (start.low > start.high) {
            continue;
        }
        const SgLayerShape *shape = &self->tracker.layers.layers[layer].shape;
        const Interval span = span_on(&self->origin, start, box, shape, side);
        for (uint32_t other = ring_at(layer, shape, span.low);
             other <= ring_at(layer, shape, span.high); other++, count++) {
            const Interval inner = side == INNER ? box_of(self, other).r : box.r;
            const Interval outer = side == INNER ? box.r : box_of(self, other).r;
            list[count] = (Reach){other, half_width_between(&self->origin, inner.low, outer.high)};
        }
    }
    return count;
}

SgStatus triplets_find_reaches(Triplets *self, SgCall *call)
{
    const uint32_t n_rings = self->tracker.n_layers * LAYER_RINGS, n_lists = N_SIDES * n_rings;
    Interval *marks = SG_SCRATCH(call, Interval, (size_t)N_SIDES * self->tracker.n_layers);
    uint32_t *bounds = sg_table(call, (void *)&self->reach_bounds, n_lists + 1, sizeof *bounds);
    size_t capacity = n_rings;
    Reach *list = SG_SCRATCH(call, Reach, capacity);
    for (uint32_t k = 0; k < n_lists && call->status == SG_OK; k++) {
        const uint32_t ring = k / N_SIDES;
        bounds[k + 1] = bounds[k];
        if (!self->tracker.layers.layers[ring / LAYER_RINGS].is_used) {
            continue;
        }
        if (k % N_SIDES == 0) {
            mark_layers_of_ring(self, ring, marks);
        }
        bounds[k + 1] += list_reaches(self, ring, k % N_SIDES, marks, list + bounds[k]);
        if ((size_t)bounds[k + 1] + n_rings > capacity) {
            capacity = 2 * ((size_t)bounds[k + 1] + n_rings);
            Reach *larger = SG_SCRATCH(call, Reach, capacity > UINT32_MAX ? SIZE_MAX : capacity);
            /* NOLINTNEXTLINE(clang-analyzer-core.*): a failed allocation ends the loop */
            list = larger ? memcpy(larger, list, bounds[k + 1] * sizeof *list) : NULL;
        }
    }
    if (call->status == SG_OK &&
        sg_table(call, (void *)&self->reaches, bounds[n_lists], sizeof *list)) {
        /* NOLINTNEXTLINE(clang-analyzer-core.*): the status says that `list` exists */
        memcpy((void *)self->reaches, list, bounds[n_lists] * sizeof *list);
    }
    return call->status;
}
