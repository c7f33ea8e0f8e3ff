#include "plugins/lib/layer_params.h"
#include "plugins/lib/row_count.h"
#include "plugins/tracking/score_tracks/terms.h"

#define LARGE 1e6

static bool read_weights(SgCall *call, const char *term, SgFloats given, float *of_triplets,
                         float *of_longer)
{
    if (given.count != N_KINDS) {
        sg_fail_param(call, term, -1, "give 2 weights, for triplets and for longer tracks, not %u",
                      given.count);
        return false;
    }
    *of_triplets = given.values[TRIPLET];
    *of_longer = given.values[LONGER];
    return true;
}

static SgStatus check_layers(const ScoreTracks *self, SgCall *call, const char *param,
                             SgFloats weights)
{
    return weights.count == 0 || weights.count == self->n_layers
               ? SG_OK
               : sg_fail_param(call, param, -1, "%u weights, but the detector has %u layers",
                               weights.count, self->n_layers);
}

/* Where a layer's modules are: their mean place across it, and their extent along it. */
typedef struct {
    double sum_across;
    float low, high;
    uint32_t n_modules;
    bool in_barrel;
} Extent;

static void add_module(Extent *extent, const SgGeometryIn *geometry, uint32_t m)
{
    const float r = sqrtf(geometry->x[m] * geometry->x[m] + geometry->y[m] * geometry->y[m]);
    const float u_r = (geometry->u_x[m] * geometry->x[m] + geometry->u_y[m] * geometry->y[m]) / r;
    const float v_r = (geometry->v_x[m] * geometry->x[m] + geometry->v_y[m] * geometry->y[m]) / r;
    const bool in_barrel = geometry->in_barrel[m];
    const float along = in_barrel ? geometry->z[m] : r;
    const float half = fabsf(in_barrel ? geometry->u_z[m] : u_r) * geometry->half_u[m] +
                       fabsf(in_barrel ? geometry->v_z[m] : v_r) * geometry->half_v[m];
    const bool is_first = extent->n_modules++ == 0;
    extent->low = is_first ? along - half : sg_minf(along - half, extent->low);
    extent->high = is_first ? along + half : sg_maxf(along + half, extent->high);
    extent->sum_across += (double)(in_barrel ? r : geometry->z[m]);
    extent->in_barrel = in_barrel;
}

/* The outlines are relative to the beam spot, as tracks are. No track crosses an empty layer's. */
static SgStatus prepare_layers(ScoreTracks *self, SgCall *call)
{
    SgLayerOutline *layers = sg_table(call, &self->layers, self->n_layers, sizeof *layers);
    if (!layers) {
        return call->status;
    }
    Extent extents[MAX_LAYERS] = {0};
    for (uint32_t module = 0; module < self->geometry.rows.count; module++) {
        add_module(&extents[self->geometry.layer[module]], &self->geometry, module);
    }
    const bool has_beam = sg_is_bound(self->beam_spot.rows) && self->beam_spot.rows.count > 0;
    const float beam_z = has_beam ? self->beam_spot.z[0] : 0.0f;
    for (uint32_t layer = 0; layer < self->n_layers; layer++) {
        const Extent *extent = &extents[layer];
        const float across = (float)(extent->sum_across / sg_maxu(extent->n_modules, 1));
        const float low = extent->low + self->layer_margin;
        const float high = sg_maxf(extent->high - self->layer_margin, low);
        layers[layer] = extent->in_barrel
                            ? (SgLayerOutline){{across, across}, {low - beam_z, high - beam_z}}
                            : (SgLayerOutline){{low, high}, {across - beam_z, across - beam_z}};
    }
    return SG_OK;
}

static Sensor sensor_of(const ScoreTracks *self, uint32_t module)
{
    const SgGeometryIn *geometry = &self->geometry;
    const float u[] = {geometry->u_x[module], geometry->u_y[module], geometry->u_z[module]};
    const float v[] = {geometry->v_x[module], geometry->v_y[module], geometry->v_z[module]};
    const float depth = sg_is_bound(self->pixel_sensors.rows)
                            ? geometry->thickness[module] / self->pixel_sensors.pitch_y[module]
                            : 0.0f;
    Sensor sensor = {0};
    for (int k = 0; k < 3; k++) {
        sensor.axes.along[k] = depth * v[k];
        sensor.axes.normal[k] = u[(k + 1) % 3] * v[(k + 2) % 3] - u[(k + 2) % 3] * v[(k + 1) % 3];
    }
    const SgFloats layers[N_KINDS] = {self->triplet_layers, self->longer_layers};
    for (int kind = 0; kind < N_KINDS; kind++) {
        sensor.layer_weights[kind] =
            layers[kind].count ? layers[kind].values[geometry->layer[module]] : 0.0f;
    }
    return sensor;
}

static SgStatus prepare_sensors(ScoreTracks *self, SgCall *call)
{
    const uint32_t n_modules = self->geometry.rows.count;
    const bool has_pitches = sg_is_bound(self->pixel_sensors.rows);
    if (has_pitches &&
        check_row_count(call, "pixel_sensors", self->pixel_sensors.rows, n_modules)) {
        return call->status;
    }
    self->mismatch_limit = has_pitches ? self->length_limit : 0.0f;
    Sensor *sensors = sg_table(call, &self->sensors, n_modules, sizeof(Sensor));
    if (!sensors) {
        return call->status;
    }
    for (uint32_t module = 0; module < n_modules; module++) {
        sensors[module] = sensor_of(self, module);
    }
    return SG_OK;
}

static SgStatus prepare(void *module, SgCall *call)
{
    ScoreTracks *self = module;
    Terms *weights = self->weights;
#define READ_WEIGHTS(name, ...)                                                                    \
    read_weights(call, #name, self->name, &weights[TRIPLET].name, &weights[LONGER].name) &&
    if (!(FOR_TERMS(READ_WEIGHTS, ) true)) {
        return SG_INVALID;
    }
#undef READ_WEIGHTS
    self->bins_per_cm = 0.5f * N_BINS / self->zip_range;
    self->n_layers = count_layers(call, &self->geometry);
    if (self->n_layers == 0 || check_layers(self, call, "triplet_layers", self->triplet_layers) ||
        check_layers(self, call, "longer_layers", self->longer_layers) ||
        prepare_layers(self, call)) {
        return call->status;
    }
    return prepare_sensors(self, call);
}

#define WEIGHTS_PARAM(name, meaning, ...)                                                          \
    SG_PARAM(ScoreTracks, name, .text = "[0.0, 0.0]", .min = -LARGE, .max = LARGE,                 \
             .help = "Weights for triplets and for longer tracks. The term is: " meaning),

static const SgParam params[] = {
    FOR_TERMS(WEIGHTS_PARAM, ) /* and then: */
    SG_PARAM(ScoreTracks, triplet_layers, .min = -LARGE, .max = LARGE,
             .help = "For each layer, what a hit there adds to a triplet's score; or empty"),
    SG_PARAM(ScoreTracks, longer_layers, .min = -LARGE, .max = LARGE,
             .help = "For each layer, what a hit there adds to a longer track's score; or empty"),
    SG_PARAM(ScoreTracks, anchor_chi2_max, .value = 5, .max = LARGE,
             .help = "Tracks with 4 or more hits and chi2 below this are anchors of collisions"),
    SG_PARAM(ScoreTracks, anchor_tip_max, .value = 0.1, .max = LARGE, .unit = "cm",
             .help = "An anchor has |tip| below this"),
    SG_PARAM(ScoreTracks, near_sigmas, .value = 2, .max = LARGE,
             .help =
                 "An anchor is near if its zip lies within this many errors, or in the same bin"),
    SG_PARAM(ScoreTracks, near_error, .value = 0.01, .max = LARGE, .unit = "cm",
             .help = "An anchor's typical error in zip, added in quadrature to the candidate's"),
    SG_PARAM(ScoreTracks, zip_range, .value = 16, .min = 1e-3, .max = LARGE, .unit = "cm",
             .help = "Anchors are counted in 4096 bins over +- this; the end bins take the rest"),
    SG_PARAM(ScoreTracks, length_offset, .value = 0.55, .min = -LARGE, .max = LARGE,
             .unit = "pixels", .help = "How much longer a cluster is than its track predicts"),
    SG_PARAM(ScoreTracks, length_limit, .value = 1.5, .max = LARGE, .unit = "pixels",
             .help = "A larger mismatch counts as this, since real clusters break and merge"),
    SG_PARAM(ScoreTracks, layer_margin, .value = 0.3, .max = LARGE, .unit = "cm",
             .help = "A track that passes this close to a layer's edge need not have a hit there"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(ScoreTracks, candidates, SgTracks, .default_label = "fit",
             .columns = SG_NAMES("n_hits", "hits", "pt", "eta", "phi", "tip", "zip", "chi2",
                                 "var_tip", "var_zip"),
             .help = "The fitted candidates"),
    SG_INPUT(ScoreTracks, hits, SgHits, .columns = SG_NAMES("module", "size_x", "size_y"),
             .help = "Their hits"),
    SG_INPUT(ScoreTracks, geometry, SgGeometry, .help = "The modules' layers and axes"),
    SG_INPUT(ScoreTracks, pixel_sensors, SgPixelSensors, .optional = true,
             .default_label = "pixel_sensors", .columns = SG_NAMES("pitch_y"),
             .help = "The pitches; without them the term `lengths` is 0"),
    SG_INPUT(ScoreTracks, beam_spot, SgBeamSpot, .optional = true, .default_label = "beam_spot",
             .columns = SG_NAMES("z"), .help = "Where zip counts from; without it, from z = 0"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(ScoreTracks, scores, SgTrackScores, .help = "The scores, row for row"),
    SG_OUTPUT(ScoreTracks, terms, TermColumns, .optional = true,
              .help = "Their terms, for deriving weights"),
    {0},
};

SG_PLUGIN(ScoreTracks, .name = "score_tracks",
          .help = "Tells real track candidates from fakes by a weighted sum of a few terms",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = score_tracks_cpu, .produce_gpu = SG_IF_GPU(score_tracks_gpu));
