/* Fits a track again that comes from near the beam line, with the material on its way. Rows count
 * from the start of the batch. */
#ifndef PLUGINS_TRACKING_LIB_COLLIDER_FIT_H
#define PLUGINS_TRACKING_LIB_COLLIDER_FIT_H

#include "plugins/lib/atomics.h"
#include "plugins/tracking/lib/track_fitter.h"

/* The row at which an event of the batch begins. The CPU has only one event. */
SG_METHOD_INLINE uint32_t event_start(SgRows rows, uint32_t event)
{
#ifdef __cplusplus
    return rows.offsets[event];
#else
    (void)rows, (void)event;
    return 0;
#endif
}

/* A track's hits, which count from `first`. */
typedef struct {
    const uint32_t *rows;
    uint32_t count, first;
} HitList;

/* A point of a track, and how many barrels and disks lie below it. */
typedef struct {
    SgVec3 at;
    float radius;
    int32_t barrels, disks;
    uint32_t layer; /* of its hit, or SG_NONE */
} Station;

SG_METHOD_INLINE Station station_at(const SgLayers *all, SgVec3 at, uint32_t layer)
{
    const float radius = sg_root(at.x * at.x + at.y * at.y);
    const Station station = {at, radius,
                             sg_layers_below(all->layers, all->barrels, all->n_barrels, radius),
                             sg_layers_below(all->layers, all->disks, all->n_disks, at.z), layer};
    return station;
}

/* Adds the layers on which the track has no hit, of the barrels or the disks between two points.
 * The track is taken as straight, and distances count from `origin`, a share of the way. */
SG_METHOD_INLINE void add_holes(const TrackFitter *self, const SgFitNode *nodes, uint32_t count,
                                Station from, Station to, bool in_barrel, float origin,
                                SgScatterers *sum)
{
    const SgLayers *all = &self->tracker.layers;
    const int32_t a = in_barrel ? from.barrels : from.disks, b = in_barrel ? to.barrels : to.disks;
    const float dr = to.radius - from.radius, dz = to.at.z - from.at.z;
    for (int32_t index = a < b ? a : b; index < (a < b ? b : a); index++) {
        const uint32_t layer = (in_barrel ? all->barrels : all->disks)[index];
        if (layer == from.layer || layer == to.layer) {
            continue;
        }
        const SgLayerShape *shape = &all->layers[layer].shape;
        const float depth = in_barrel ? dr : dz;
        const float share = (shape->position - (in_barrel ? from.radius : from.at.z)) / depth;
        const float u = in_barrel ? from.at.z + share * dz : from.radius + share * dr;
        /* Near a layer's edge, a track without a hit has most likely passed beside it. */
        const float margin = 0.03f * (shape->u_max - shape->u_min);
        bool is_hole = u > shape->u_min + margin && u < shape->u_max - margin;
        for (uint32_t k = is_hole ? 0 : count; k < count; k++) {
            is_hole &= nodes[k].layer != layer;
        }
        if (is_hole) {
            const float length = sg_vec3_length(sg_vec3_step(to.at, from.at, -1.0f));
            sg_scatterers_add(
                sum, thickness_of_layer(self, layer) * sg_minf(length / fabsf(depth), 50.0f),
                (share - origin) * length);
        }
    }
}

/* Likewise for a tube. */
SG_METHOD_INLINE void add_tube(Tube tube, Station from, Station to, float origin, SgScatterers *sum)
{
    if (from.radius < tube.radius && to.radius >= tube.radius) {
        const float length = sg_vec3_length(sg_vec3_step(to.at, from.at, -1.0f));
        const float secant = length / (to.radius - from.radius);
        sg_scatterers_add(sum, tube.material * sg_minf(secant, 50.0f),
                          (tube.radius - from.radius) * secant - origin * length);
    }
}

/* Loads a track that comes from `birth`, with the material of the tubes and of its holes. */
SG_METHOD_INLINE void load_nodes(const TrackFitter *self, HitList hits, SgVec3 birth,
                                 SgFitNode *nodes)
{
    const Tube pipe = {self->beam_pipe_radius, self->beam_pipe_material};
    Station from = station_at(&self->tracker.layers, birth, SG_NONE);
    /* In a loop of their own, the hits come from memory side by side. */
    for (uint32_t k = 0; k < hits.count; k++) {
        load_node(self, hits.first + hits.rows[k], &nodes[k]);
    }
    for (uint32_t k = 0; k < hits.count; k++) {
        SgFitNode *node = &nodes[k];
        SgScatterers passive = {0.0f, 0.0f, 0.0f};
        const Station to = station_at(&self->tracker.layers, node->hit.at, node->layer);
        const float origin = k == 0 ? 1.0f : 0.0f;
        if (from.layer == to.layer) {
            nodes[k - 1].thickness *= 1.0f - self->support_share;
        }
        add_holes(self, nodes, hits.count, from, to, true, origin, &passive);
        add_holes(self, nodes, hits.count, from, to, false, origin, &passive);
        add_tube(pipe, from, to, origin, &passive);
        for (uint32_t tube = 0; tube < self->tubes.count; tube++) {
            add_tube(((const Tube *)self->tubes.values)[tube], from, to, origin, &passive);
        }
        node->passive = passive;
        from = to;
    }
}

/* ---- Tracks ---- */

SG_METHOD_INLINE HitList hits_of(const TrackFitter *self, const SgTracksIn *tracks, uint32_t event,
                                 uint32_t row)
{
    const HitList hits = {tracks->hits + event_start(tracks->items, event) +
                              tracks->first_item[row],
                          tracks->n_hits[row], event_start(self->hits.rows, event)};
    return hits;
}

/* Loads a track's nodes, for which `nodes` has room, and makes its parameters the start of a fit.
 * Returns false if it has too few hits. */
SG_METHOD_INLINE bool load_track(const TrackFitter *self, const SgTracksIn *tracks, uint32_t row,
                                 HitList hits, SgFitNode *nodes, SgTrackFit *fit)
{
    if (hits.count < 3) {
        return false;
    }
    const SgSinCos phi = sg_sincosf(tracks->phi[row]);
    const float growth = sg_expf(sg_clampf(tracks->eta[row], -20.0f, 20.0f));
    const float cot = 0.5f * (growth - 1.0f / growth), secant = 0.5f * (growth + 1.0f / growth);
    const SgHelix helix = {
        {tracks->tip[row] * phi.sin, -tracks->tip[row] * phi.cos, tracks->zip[row]},
        phi.cos,
        phi.sin,
        cot,
        (float)tracks->charge[row] / tracks->pt[row],
        {0.0f, 0.0f, self->model.magnet.centre.z}};
    load_nodes(self, hits, helix.at, nodes);
    const SgVec3 first = nodes[0].hit.at;
    const SgSinCos turn = sg_sincosf(sg_helix_curvature(&helix) * sg_helix_path_to(&helix, first));
    const SgVec3 ahead = {phi.cos * turn.cos - phi.sin * turn.sin,
                          phi.sin * turn.cos + phi.cos * turn.sin, cot};
    fit->start = sg_trajectory(&self->model.magnet, first, ahead, helix.qpt / secant);
    return true;
}

/* CPU code: room for the nodes of any track of the event. On NULL, return call->status. */
static inline SgFitNode *nodes_new(SgCall *call, const SgTracksIn *tracks)
{
    uint32_t most = 1;
    for (uint32_t row = 0; row < tracks->rows.count; row++) {
        most = sg_maxu(most, tracks->n_hits[row]);
    }
    return SG_SCRATCH(call, SgFitNode, most);
}

#endif
