/* Track building: a combinatorial Kalman filter from seeds.
 *
 * The steps are written once for both devices, for tracks that advance in lockstep
 * (lib/lockstep.h): seeds.h, forward.h, backward.h and claims.h, over the operations of filter.h
 * and hit_search.h. cpu.c and gpu.cu keep the lanes supplied with tracks. */
#ifndef PLUGINS_TRACKING_BUILDING_BUILDING_H
#define PLUGINS_TRACKING_BUILDING_BUILDING_H

#include "kernels/physics/kalman/best_k.h"
#include "kernels/physics/kalman/field_map.h"
#include "kernels/physics/kalman/kalman_ends.h"
#include "plugins/tracking/lib/tracker.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/field_map.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/ntuplets.h>
#include <sagitta/schemas/sensors.h>
#include <sagitta/schemas/tracks.h>

#define BUILDING_COUNTS_COLUMNS(X, View)                                                           \
    X(View, uint32_t, seeds, .description = "Seeds that were followed, after fit and cleaning")    \
    X(View, uint32_t, rejected,                                                                    \
      .description = "Final fits without finite parameters and a positive-definite covariance")    \
    X(View, uint32_t, duplicates, .description = "Tracks that share too much with better ones")
SG_SCHEMA(BuildingCounts, BUILDING_COUNTS_COLUMNS, .name = "building_counts", .kind = SG_TALLY,
          .description = "One row: what became of the seeds");

typedef struct {
    int32_t ranking; /* SgRanking */
    int32_t candidates;
    float chi2_max, pt_min;
    int32_t max_holes, max_holes_in_row, max_overlaps;
    float hole_penalty, score_window, score_floor, overlap_score_max;
    float kink, kink_penalty, kink_score_min;
    bool beam_constraint;
    float tip_sigma, seed_score_min, seed_twin_chi2;
    int32_t seed_max_shared;
    int32_t hits_min;
    float score_min, score_slack, track_chi2_max, tight_score, high_purity_score, max_shared;
    SgFloats material;
    float energy_loss, beam_pipe_radius, beam_pipe_material, uniform_field_error;

    SgTracker tracker;
    SgMagnet magnet;
    float field_error; /* 0 with a map */
    SgBeamPipe pipe;
    float var_tip;            /* of the collisions */
    float n_sigmas;           /* the root of chi2_max */
    uint32_t max_generations; /* of a seed's candidates: one for each layer, and for each kink */

    SgNtupletsIn seeds;
    SgHitsIn hits;
    SgHitErrorsIn errors;
    SgHitMaskIn mask;
    SgGeometryIn geometry;
    SgBeamSpotIn beam_spot;
    SgFieldMapIn field_map;
    SgFieldIn field;
    SgTracks tracks;
    BuildingCounts counts;
} Building;

SG_METHOD(building_cpu);
SG_METHOD(building_gpu);

#endif
