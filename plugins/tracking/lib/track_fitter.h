/* What the plugins that call sg_fit_track() share: their settings, and the way from hits to nodes
 * and from nodes to results. */
#ifndef PLUGINS_TRACKING_LIB_TRACK_FITTER_H
#define PLUGINS_TRACKING_LIB_TRACK_FITTER_H

#include "kernels/physics/kalman/track_fit.h"
#include "plugins/tracking/lib/tracker.h"

#include <sagitta/schemas/field_map.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/residuals.h>
#include <sagitta/schemas/sensors.h>
#include <sagitta/schemas/tracks.h>

/* A cylinder around the beam that has no sensors. */
typedef struct {
    float radius, material;
} Tube;

/* Where a module's strips meet, relative to the beam spot. */
typedef struct {
    SgVec3 at;
    int32_t exists;
} Focus;

/* The first member of such a plugin's struct. */
typedef struct {
    SgFloats material;
    SgInts layers;
    float support_share, energy_loss, mass, momentum, outlier_chi2;
    float beam_pipe_radius, beam_pipe_material;
    SgRecords tubes; /* of Tube */

    SgTracker tracker;
    SgFitModel model;
    const Focus *foci; /* for each module; NULL if no strips fan out */

    SgHitsIn hits;
    SgHitErrorsIn errors;
    SgGeometryIn geometry;
    SgSensorsIn sensors;
    SgBeamSpotIn beam_spot;
    SgFieldMapIn field_map;
    SgFieldIn field;
} TrackFitter;

#define TRACK_FITTER_PARAMS                                                                        \
    SG_PARAM(TrackFitter, material, .text = "[0.02]", .min = 0, .max = 10, .unit = "X0",           \
             .help = "Thickness of a module, for each layer; further layers use the last value"),  \
        SG_PARAM(TrackFitter, energy_loss, .value = 0.03, .min = 0, .max = 10, .unit = "GeV/X0",   \
                 .help = "Mean energy loss of a fast particle"),                                   \
        SG_PARAM(TrackFitter, mass, .value = 0.13957, .min = 0, .max = 1000, .unit = "GeV",        \
                 .help = "Particles scatter and lose energy as if they had this mass"),            \
        SG_PARAM(TrackFitter, outlier_chi2, .value = 16, .min = 0, .max = 1e4,                     \
                 .help = "A hit, kink or loss of energy beyond this gets a wider error; 0: never")

extern const SgParam tube_fields[];

/* For tracks from a collision. */
#define TRACK_FITTER_COLLIDER_PARAMS                                                               \
    SG_PARAM(TrackFitter, support_share, .min = 0, .max = 1,                                       \
             .help = "The share of that which is crossed only once where modules overlap"),        \
        SG_PARAM(TrackFitter, beam_pipe_radius, .value = 2.4, .min = 0, .max = 1000, .unit = "cm", \
                 .help = "Where tracks scatter before the first layer"),                           \
        SG_PARAM(TrackFitter, beam_pipe_material, .value = 0.0025, .min = 0, .max = 10,            \
                 .unit = "X0", .help = "Thickness of the beam pipe"),                              \
        SG_PARAM(TrackFitter, tubes, .fields = tube_fields, .record_size = sizeof(Tube),           \
                 .help = "Further cylinders of passive material, such as support tubes")

#define TRACK_FITTER_INPUTS                                                                        \
    SG_INPUT(TrackFitter, hits, SgHits,                                                            \
             .columns = SG_NAMES("module", "x", "y", "z", "var_x", "var_y"), .help = "The hits"),  \
        SG_INPUT(TrackFitter, errors, SgHitErrors, .optional = true,                               \
                 .default_label = "hits.errors",                                                   \
                 .help = "Which hits are strips, and their directions; else all measure u and v"), \
        SG_INPUT(TrackFitter, geometry, SgGeometry, .columns = SG_TRACKER_COLUMNS,                 \
                 .help = "Gives the modules' axes, and the layers"),                               \
        SG_INPUT(TrackFitter, sensors, SgSensors, .optional = true, .default_label = "sensors",    \
                 .optional_columns = SG_SENSORS_OPTIONAL,                                          \
                 .help = "Which strips fan out, and so widen"),                                    \
        SG_INPUT(TrackFitter, beam_spot, SgBeamSpot, .help = "The origin of the hits' positions"), \
        SG_INPUT(TrackFitter, field_map, SgFieldMap, .optional = true,                             \
                 .default_label = "field_map", .help = "The field"),                               \
        SG_INPUT(TrackFitter, field, SgField, .optional = true, .default_label = "field",          \
                 .help = "A uniform field, used if there is no map")

/* The prepare() of such a plugin, or a part of it. */
SgStatus track_fitter_prepare(void *module, SgCall *call);

SG_INLINE uint32_t layer_of_hit(const TrackFitter *self, uint32_t row)
{
    return self->tracker.modules[self->hits.module[row]].layer;
}

SG_INLINE float thickness_of_layer(const TrackFitter *self, uint32_t layer)
{
    return self->material.values[sg_minu(layer, self->material.count - 1)];
}

SG_INLINE bool is_strip(const TrackFitter *self, uint32_t row)
{
    return self->errors.is_strip != NULL && self->errors.is_strip[row];
}

/* Its u is that axis of the hit's errors which is nearer to the module's u. */
SG_INLINE SgMeasurement load_hit(const TrackFitter *self, uint32_t row)
{
    const float min_variance = 1e-10f; /* (0.1 um)^2, which a float's position can just hold */
    const SgHitsIn *hits = &self->hits;
    const SgHitErrorsIn *errors = &self->errors;
    const SgTrackerModule *module = &self->tracker.modules[hits->module[row]];
    SgMeasurement hit = {sg_vec3(hits->x[row], hits->y[row], hits->z[row]), module->u, module->v,
                         hits->var_x[row], hits->var_y[row]};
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
    }
    hit.var_u = sg_maxf(hit.var_u, min_variance);
    hit.var_v = sg_maxf(hit.var_v, min_variance);
    return hit;
}

/* Without passive material. */
SG_INLINE void load_node(const TrackFitter *self, uint32_t row, SgFitNode *node)
{
    const SgScatterers none = {0.0f, 0.0f, 0.0f};
    node->hit = load_hit(self, row);
    node->is_strip = is_strip(self, row);
    node->taper = 0.0f;
    if (node->is_strip && self->foci != NULL && self->foci[self->hits.module[row]].exists) {
        const SgVec3 out = sg_vec3_step(node->hit.at, self->foci[self->hits.module[row]].at, -1.0f);
        node->taper = sg_vec3_dot(out, sg_node_measures(node, 0) ? node->hit.v : node->hit.u) /
                      sg_maxf(sg_vec3_dot(out, out), 1e-6f);
    }
    node->layer = layer_of_hit(self, row);
    node->thickness = thickness_of_layer(self, node->layer);
    node->passive = none;
}

/* The columns that a perigee gives. */
SG_INLINE void store_perigee(const SgTracks *out, uint32_t row, const SgPerigee *perigee)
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

/* The columns of a residual that follow from its node. */
SG_INLINE void store_residual(const SgResiduals *out, uint32_t row, const SgFitNode *node,
                              bool is_fitted)
{
    const SgUnbiased *r = &node->residual;
    const bool is_known =
        is_fitted && sg_is_finite((r->value[0] + r->value[1]) + (r->var[0] + r->var[1]));
    out->measured[row] =
        is_known ? (uint8_t)(sg_node_measures(node, 0) | sg_node_measures(node, 1) << 1) : 0;
    out->residual_u[row] = is_known ? r->value[0] : 0.0f;
    out->residual_v[row] = is_known ? r->value[1] : 0.0f;
    out->var_u[row] = is_known ? sg_maxf(r->var[0], 0.0f) + node->own_var[0] : SG_UNKNOWN_VARIANCE;
    out->var_v[row] = is_known ? sg_maxf(r->var[1], 0.0f) + node->own_var[1] : SG_UNKNOWN_VARIANCE;
}

#endif
