/* What the plugins that call sg_fit_track() share: their settings, and the way from hits to nodes.
 */
#ifndef PLUGINS_TRACKING_LIB_TRACK_FITTER_H
#define PLUGINS_TRACKING_LIB_TRACK_FITTER_H

#include "kernels/physics/kalman/track_fit.h"
#include "plugins/lib/atomics.h"
#include "plugins/tracking/lib/tracker.h"

#include <sagitta/schemas/field_map.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/sensors.h>
#include <sagitta/schemas/tracks.h>

/* The first member of such a plugin's struct. */
typedef struct {
    SgFloats material;
    float support_share, energy_loss, mass, momentum, outlier_chi2;
    float beam_pipe_radius, beam_pipe_material, uniform_field_error;

    SgTracker tracker;
    SgFitModel model;

    SgHitsIn hits;
    SgHitErrorsIn errors;
    SgGeometryIn geometry;
    SgBeamSpotIn beam_spot;
    SgFieldMapIn field_map;
    SgFieldIn field;
} TrackFitter;

#define TRACK_FITTER_PARAMS                                                                        \
    SG_PARAM(TrackFitter, material, .text = "[0.02]", .min = 0, .max = 10, .unit = "X0",           \
             .help = "Thickness of a module, for each layer; further layers use the last value"),  \
        SG_PARAM(TrackFitter, support_share, .min = 0, .max = 1,                                   \
                 .help = "The share of that which is crossed only once where modules overlap"),    \
        SG_PARAM(TrackFitter, energy_loss, .value = 0.03, .min = 0, .max = 10, .unit = "GeV/X0",   \
                 .help = "Mean energy loss of a fast particle"),                                   \
        SG_PARAM(TrackFitter, mass, .value = 0.13957, .min = 0, .max = 1000, .unit = "GeV",        \
                 .help = "Particles scatter and lose energy as if they had this mass"),            \
        SG_PARAM(TrackFitter, outlier_chi2, .value = 16, .min = 0, .max = 1e4,                     \
                 .help = "A hit, kink or loss of energy beyond this gets a wider error; 0: never")

/* For tracks from a collision. */
#define TRACK_FITTER_COLLIDER_PARAMS                                                               \
    SG_PARAM(TrackFitter, beam_pipe_radius, .value = 2.4, .min = 0, .max = 1000, .unit = "cm",     \
             .help = "Where tracks scatter before the first layer"),                               \
        SG_PARAM(TrackFitter, beam_pipe_material, .value = 0.0025, .min = 0, .max = 10,            \
                 .unit = "X0", .help = "Thickness of the beam pipe"),                              \
        SG_PARAM(TrackFitter, uniform_field_error, .min = 0, .max = 10, .unit = "1/m^2",           \
                 .help = "Without a map, the field at z may be weaker by this share times z^2")

#define TRACK_FITTER_INPUTS                                                                        \
    SG_INPUT(TrackFitter, hits, SgHits,                                                            \
             .columns = SG_NAMES("module", "x", "y", "z", "var_x", "var_y"), .help = "The hits"),  \
        SG_INPUT(TrackFitter, errors, SgHitErrors, .optional = true,                               \
                 .default_label = "hits.errors",                                                   \
                 .help = "Which hits are strips, and their directions; else all measure u and v"), \
        SG_INPUT(TrackFitter, geometry, SgGeometry, .columns = SG_TRACKER_COLUMNS,                 \
                 .help = "Gives the modules' axes, and the layers"),                               \
        SG_INPUT(TrackFitter, beam_spot, SgBeamSpot, .help = "The origin of the hits' positions"), \
        SG_INPUT(TrackFitter, field_map, SgFieldMap, .optional = true,                             \
                 .default_label = "field_map", .help = "The field"),                               \
        SG_INPUT(TrackFitter, field, SgField, .optional = true, .default_label = "field",          \
                 .help = "A uniform field, used if there is no map")

/* The prepare() of such a plugin, or a part of it. */
SgStatus track_fitter_prepare(void *module, SgCall *call);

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

/* ---- Nodes. Rows count from the start of the batch. ---- */

SG_METHOD_INLINE uint32_t layer_of_hit(const TrackFitter *self, uint32_t row)
{
    return self->tracker.modules[self->hits.module[row]].layer;
}

SG_METHOD_INLINE float thickness_of_layer(const TrackFitter *self, uint32_t layer)
{
    return self->material.values[sg_minu(layer, self->material.count - 1)];
}

/* Without passive material. The hit's u is the axis of its errors that is nearer to the module's.
 */
SG_METHOD_INLINE void load_node(const TrackFitter *self, uint32_t row, SgFitNode *node)
{
    const float min_variance = 1e-10f; /* (0.1 um)^2, which a float's position can just hold */
    const SgHitsIn *hits = &self->hits;
    const SgHitErrorsIn *errors = &self->errors;
    const SgTrackerModule *module = &self->tracker.modules[hits->module[row]];
    SgMeasurement hit = {sg_vec3(hits->x[row], hits->y[row], hits->z[row]), module->u, module->v,
                         hits->var_x[row], hits->var_y[row]};
    node->is_strip = false;
    if (errors->is_strip != NULL) {
        const float along_u = errors->along_u[row], along_v = errors->along_v[row];
        const bool runs_along_v = fabsf(along_v) >= fabsf(along_u);
        const float sign = (runs_along_v ? along_v : along_u) < 0.0f ? -1.0f : 1.0f;
        const float cos = sign * (runs_along_v ? along_v : along_u);
        const float sin = sign * (runs_along_v ? -along_u : along_v);
        hit.u = sg_vec3_step(sg_vec3_scale(module->u, cos), module->v, sin);
        hit.v = sg_vec3_step(sg_vec3_scale(module->v, cos), module->u, -sin);
        hit.var_u = (runs_along_v ? errors->var_across : errors->var_along)[row];
        hit.var_v = (runs_along_v ? errors->var_along : errors->var_across)[row];
        node->is_strip = errors->is_strip[row];
    }
    hit.var_u = sg_maxf(hit.var_u, min_variance);
    hit.var_v = sg_maxf(hit.var_v, min_variance);
    const SgScatterers none = {0.0f, 0.0f, 0.0f};
    node->hit = hit;
    node->thickness = thickness_of_layer(self, module->layer);
    node->passive = none;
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
} Station;

SG_METHOD_INLINE Station station_at(const SgLayers *all, SgVec3 at)
{
    const float radius = sqrtf(at.x * at.x + at.y * at.y);
    const Station station = {at, radius,
                             sg_layers_below(all->layers, all->barrels, all->n_barrels, radius),
                             sg_layers_below(all->layers, all->disks, all->n_disks, at.z)};
    return station;
}

/* Adds the layers on which the track has no hit, of the barrels or the disks between two points.
 * The track is taken as straight, and distances count from `origin`, a share of the way. */
SG_METHOD_INLINE void add_holes(const TrackFitter *self, HitList hits, Station from, Station to,
                                bool in_barrel, float origin, SgScatterers *sum)
{
    const SgLayers *all = &self->tracker.layers;
    const int32_t a = in_barrel ? from.barrels : from.disks, b = in_barrel ? to.barrels : to.disks;
    const float dr = to.radius - from.radius, dz = to.at.z - from.at.z;
    for (int32_t index = a < b ? a : b; index < (a < b ? b : a); index++) {
        const uint32_t layer = (in_barrel ? all->barrels : all->disks)[index];
        const SgLayerShape *shape = &all->layers[layer].shape;
        const float depth = in_barrel ? dr : dz;
        const float share = (shape->position - (in_barrel ? from.radius : from.at.z)) / depth;
        const float u = in_barrel ? from.at.z + share * dz : from.radius + share * dr;
        /* Near a layer's edge, a track without a hit has most likely passed beside it. */
        const float margin = 0.03f * (shape->u_max - shape->u_min);
        bool is_hole = u > shape->u_min + margin && u < shape->u_max - margin;
        for (uint32_t k = 0; is_hole && k < hits.count; k++) {
            is_hole = layer_of_hit(self, hits.first + hits.rows[k]) != layer;
        }
        if (is_hole) {
            const float length = sg_vec3_length(sg_vec3_step(to.at, from.at, -1.0f));
            sg_scatterers_add(
                sum, thickness_of_layer(self, layer) * sg_minf(length / fabsf(depth), 50.0f),
                (share - origin) * length);
        }
    }
}

/* Loads a track that comes from `birth`, with the material of the beam pipe and of its holes. */
SG_METHOD_INLINE void load_nodes(const TrackFitter *self, HitList hits, SgVec3 birth,
                                 SgFitNode *nodes)
{
    Station from = station_at(&self->tracker.layers, birth);
    for (uint32_t k = 0; k < hits.count; k++) {
        SgFitNode *node = &nodes[k];
        load_node(self, hits.first + hits.rows[k], node);
        const Station to = station_at(&self->tracker.layers, node->hit.at);
        const float origin = k == 0 ? 1.0f : 0.0f, pipe = self->beam_pipe_radius;
        if (k > 0 && layer_of_hit(self, hits.first + hits.rows[k - 1]) ==
                         layer_of_hit(self, hits.first + hits.rows[k])) {
            nodes[k - 1].thickness *= 1.0f - self->support_share;
        }
        add_holes(self, hits, from, to, true, origin, &node->passive);
        add_holes(self, hits, from, to, false, origin, &node->passive);
        if (from.radius < pipe && to.radius >= pipe) {
            const float length = sg_vec3_length(sg_vec3_step(to.at, from.at, -1.0f));
            const float secant = length / (to.radius - from.radius);
            sg_scatterers_add(&node->passive, self->beam_pipe_material * sg_minf(secant, 50.0f),
                              (pipe - from.radius) * secant - origin * length);
        }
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

/* Fits a track anew, starting from its parameters. `nodes` has room for its hits. */
SG_METHOD_INLINE bool fit_again(const TrackFitter *self, const SgTracksIn *tracks, uint32_t row,
                                HitList hits, SgFitNode *nodes, bool wants_residuals,
                                SgTrackFit *fit)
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
    return sg_fit_track(&self->model, fit, nodes, hits.count, wants_residuals);
}

/* The columns that a perigee gives. */
SG_METHOD_INLINE void store_perigee(const SgTracks *out, uint32_t row, const SgPerigee *perigee)
{
    out->pt[row] = perigee->pt;
    out->eta[row] = perigee->eta;
    out->phi[row] = perigee->phi;
    out->tip[row] = perigee->tip;
    out->zip[row] = perigee->zip;
    out->charge[row] = perigee->qpt < 0.0f ? -1 : 1;
    out->var_phi[row] = perigee->var_phi;
    out->cov_phi_tip[row] = perigee->cov_phi_tip;
    out->cov_phi_qpt[row] = perigee->cov_phi_qpt;
    out->var_tip[row] = perigee->var_tip;
    out->cov_tip_qpt[row] = perigee->cov_tip_qpt;
    out->var_qpt[row] = perigee->var_qpt;
    out->var_cot[row] = perigee->var_cot;
    out->cov_cot_zip[row] = perigee->cov_cot_zip;
    out->var_zip[row] = perigee->var_zip;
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
