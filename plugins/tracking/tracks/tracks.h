#ifndef PLUGINS_TRACKING_TRACKS_TRACKS_H
#define PLUGINS_TRACKING_TRACKS_TRACKS_H

#include "kernels/physics/fit/track_quality.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/track_scores.h>
#include <sagitta/schemas/tracks.h>

enum { METHOD_BASIC, METHOD_GRADED };

typedef struct {
    int32_t method;
    int32_t quality_min; /* counted from loose */
    float pt_min, tip_max, zip_max;
    float triplet_pt_min, triplet_tip_max, triplet_zip_max;
    float chi2_pt_max;
    float score_min, tip_penalty;

    float chi2_scale, chi2_dof;
    SgFloats chi2_coefficients;

    float tight_chi2_scale, tight_chi2_offset, tight_chi2_rise;
    SgFloats log2_steps;
    float pt_error_max, stiff_pt;
    float tight_score_min, high_purity_score_min, score_rise, high_purity_tip_sigmas;

    float compatible_sigmas;
    int32_t dominant_layers, exempt_above_layers;

    uint8_t lowest_quality;
    float tight_chi2_slope; /* per unit of log2(pT) */

    SgTracksIn candidates;
    SgHitsIn hits;
    SgGeometryIn geometry;
    SgTrackScoresIn scores;
    SgTracks tracks;
} Tracks;

#define SCORES_MISMATCH "the scores do not belong to the candidates: their numbers of rows differ"

SG_METHOD(tracks_cpu);
SG_METHOD(tracks_gpu);

#endif
