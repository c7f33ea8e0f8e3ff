#ifndef PLUGINS_TRACKING_SCORE_TRACKS_SCORE_TRACKS_H
#define PLUGINS_TRACKING_SCORE_TRACKS_SCORE_TRACKS_H

#include "kernels/physics/fit/track_score.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/pixel_sensors.h>
#include <sagitta/schemas/track_scores.h>
#include <sagitta/schemas/tracks.h>

/* clang-format off */
/* Each term is a column of the output `terms`, and a parameter that holds its weights. */
#define FOR_TERMS(X, ...)                                                                          \
    X(constant, "1", __VA_ARGS__)                                                                  \
    X(extra_hits, "Number of hits - 3", __VA_ARGS__)                                               \
    X(chi2, "ln(1 + chi2)", __VA_ARGS__)                                                           \
    X(tip, "ln(1 + tip^2 / (2 var_tip))", __VA_ARGS__)                                             \
    X(tip_error, "ln(var_tip / (0.01 cm)^2)", __VA_ARGS__)                                         \
    X(pt, "ln(pT / GeV), up to 10 GeV", __VA_ARGS__)                                               \
    X(high_pt, "ln(pT / 2 GeV), from 2 to 100 GeV", __VA_ARGS__)                                   \
    X(eta, "eta^2, up to 9", __VA_ARGS__)                                                          \
    X(occupancy, "ln(hits in the event / 10,000)", __VA_ARGS__)                                    \
    X(neighbours, "ln(1/2 + other anchors near it in z)", __VA_ARGS__)                             \
    X(lengths, "Sum over hits of (cluster length - expected)^2, in pixels", __VA_ARGS__) \
    X(long_clusters, "The part of `lengths` from clusters that are too long", __VA_ARGS__) \
    X(wide_clusters, "Sum over hits of the cluster's width beyond 2 pixels", __VA_ARGS__) \
    X(holes, "Layers crossed - hits, if that is positive", __VA_ARGS__)

#define TERM_MEMBER(name, meaning, Type) Type name;
#define TERM_COLUMN(name, meaning, X, View) X(View, float, name, .description = meaning)
#define TERM_COLUMNS(X, View) FOR_TERMS(TERM_COLUMN, X, View)
/* clang-format on */

SG_SCHEMA(TermColumns, TERM_COLUMNS, .name = "track_score_terms",
          .description = "One row per track candidate: the terms of its score, without weights");

typedef struct {
    FOR_TERMS(TERM_MEMBER, float)
} Terms;

/* Triplets and longer tracks have separate weights. */
enum { TRIPLET, LONGER, N_KINDS };

/* All that a hit needs of its module, in half a cache line. A GPU takes it in two loads. */
typedef struct __attribute__((aligned(16))) {
    SgSensorAxes axes;
    float layer_weights[N_KINDS];
} Sensor;

typedef struct {
    FOR_TERMS(TERM_MEMBER, SgFloats)
    SgFloats triplet_layers, longer_layers;
    float anchor_chi2_max, anchor_tip_max;
    float near_sigmas, near_error, zip_range;
    float length_offset, length_limit, layer_margin;

    Terms weights[N_KINDS];
    const Sensor *sensors; /* per module */
    const SgLayerOutline *layers;
    uint32_t n_layers;
    float bins_per_cm;
    float mismatch_limit; /* length_limit, or 0 if pitches are unknown */

    SgTracksIn candidates;
    SgHitsIn hits;
    SgGeometryIn geometry;
    SgPixelSensorsIn pixel_sensors;
    SgBeamSpotIn beam_spot;
    SgTrackScores scores;
    TermColumns terms;
} ScoreTracks;

SG_METHOD(score_tracks_cpu);
SG_METHOD(score_tracks_gpu);

#endif
