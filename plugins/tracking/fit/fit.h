#ifndef PLUGINS_TRACKING_FIT_FIT_H
#define PLUGINS_TRACKING_FIT_FIT_H

#include "kernels/physics/fit/patatrack_faults.h"
#include "kernels/physics/fit/riemann.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/ntuplets.h>
#include <sagitta/schemas/tracks.h>

#define FIT_MIN_HITS 3u

#define FIT_COUNTS_COLUMNS(X, View)                                                                \
    X(View, uint32_t, rejected,                                                                    \
      .description = "Fits without finite parameters and a positive-definite covariance")
SG_SCHEMA(FitCounts, FIT_COUNTS_COLUMNS, .name = "fit_counts", .kind = SG_TALLY,
          .description = "One row: the ntuplets that could not be fitted");

typedef enum { FIT_BROKEN_LINE, FIT_RIEMANN } FitMethod;

/* A module's axes, aligned so that a GPU takes them in two loads. */
typedef struct __attribute__((aligned(16))) {
    float u_x, u_y, u_z;
    float v_x, v_y, v_z;
} FitAxes;

typedef struct {
    int32_t method; /* FitMethod */
    int32_t max_hits;
    float material_per_cm, material_per_module;
    float scattering_constant, scattering_scale, scattering_pt_max, previous_segment_share;
    bool patatrack_faults;

    SgFitModel model;
    uint32_t hit_limit; /* max_hits, or UINT32_MAX for all */
    const FitAxes *axes;

    SgNtupletsIn ntuplets;
    SgHitsIn hits;
    SgGeometryIn geometry;
    SgFieldIn field;
    SgTracks tracks;
    FitCounts counts;
} Fit;

SG_METHOD(fit_cpu);
SG_METHOD(fit_gpu);

SG_INLINE SgFitHit fit_read_hit(const Fit *self, uint32_t row)
{
    const SgHitsIn *hits = &self->hits;
    const FitAxes axes = self->axes[hits->module[row]];
    const SgFitHit hit = {hits->x[row],     hits->y[row], hits->z[row], hits->var_x[row],
                          hits->var_y[row], axes.u_x,     axes.u_y,     axes.u_z,
                          axes.v_x,         axes.v_y,     axes.v_z};
    return hit;
}

/* Writes all but the hit list. */
SG_INLINE void fit_write_track(const SgTracks *tracks, uint32_t row, SgFittedTrack track)
{
    tracks->pt[row] = track.pt;
    tracks->eta[row] = track.eta;
    tracks->phi[row] = track.phi;
    tracks->tip[row] = track.tip;
    tracks->zip[row] = track.zip;
    tracks->chi2[row] = track.chi2;
    tracks->var_phi[row] = track.var_phi;
    tracks->cov_phi_tip[row] = track.cov_phi_tip;
    tracks->cov_phi_qpt[row] = track.cov_phi_qpt;
    tracks->var_tip[row] = track.var_tip;
    tracks->cov_tip_qpt[row] = track.cov_tip_qpt;
    tracks->var_qpt[row] = track.var_qpt;
    tracks->var_cot[row] = track.var_cot;
    tracks->cov_cot_zip[row] = track.cov_cot_zip;
    tracks->var_zip[row] = track.var_zip;
    tracks->charge[row] = (int8_t)track.charge;
    tracks->quality[row] = SG_QUALITY_BAD;
}

#endif
