#ifndef PLUGINS_TRACKING_VERTICES_VERTICES_H
#define PLUGINS_TRACKING_VERTICES_VERTICES_H

#include "kernels/physics/vertex/beam_line.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/tracks.h>
#include <sagitta/schemas/vertices.h>

enum { METHOD_DENSITY, METHOD_DBSCAN, METHOD_ITERATIVE, METHOD_MIXTURE };

/* plugin.c describes the parameters. */
typedef struct {
    int32_t method;
    bool fused;

    int32_t quality_min, hits_min;
    float pt_min, z_error_min;
    float counted_pt_max, unmeasured_pt;

    float distance, core_z_error_max, pair_chi2_max;
    int32_t neighbours_min;

    float fit_chi2_max, refit_chi2_max;
    int32_t split_ndof_min, split_ndof_max, split_rounds;
    float split_chi2_min, split_separation_min;

    float error_floor, error_scale, tip_chi2_inflation, tip_chi2_background;
    float background, triplet_background, triplet_pt_max, reach;
    float seed_cell, seed_z_error_max, seed_size, seed_gain_min, seed_distance;
    int32_t rounds, steps, tracks_min;
    float support_min, separation_min, z_error_max;
    float resolved_size_min, resolved_widths_min, halo_size_min, halo_share;
    float stray_share;
    int32_t section_tracks;

    bool follow_beam;
    float beam_chi2_max, fitted_widths_max;

    /* From the beam spot: its line, its variances, and their mean, which is 0 if it is unknown. */
    BeamLine beam_line;
    float beam_var_x, beam_var_y, beam_width2;
    float widening;         /* the part of beam_width2 that error_floor does not cover */
    float fitted_error_max; /* in z, of a vertex whose x and y are fitted */

    SgTracksIn tracks;
    SgBeamSpotIn beam_spot;
    SgVertices vertices;
} Vertices;

SG_METHOD(vertices_cpu);
SG_METHOD(vertices_gpu);

#endif
