/* The module, and the work on one track, which the CPU loop and the kernel share. */
#ifndef SIMPLE_FIT_H
#define SIMPLE_FIT_H

#include "helix.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/ntuplets.h>
#include <sagitta/schemas/tracks.h>

typedef struct {
    float resolution, scattering; /* parameters */
    float gev_per_cm;             /* derived by prepare() */
    SgNtupletsIn ntuplets;
    SgHitsIn hits;
    SgFieldIn field;
    SgTracks tracks;
} SimpleFit;

SG_METHOD(simple_fit_gpu);

SG_INLINE Point point_of(const SimpleFit *self, uint32_t hit)
{
    const Point point = {self->hits.x[hit], self->hits.y[hit], self->hits.z[hit]};
    return point;
}

/* For errors, the circle is a parabola in the arc, and its parameters are linear in the three hits.
 * The kink at the middle hit displaces the last; that at the first turns the whole track. */
SG_INLINE void write_circle_errors(const SimpleFit *self, uint32_t row, const float arcs[3],
                                   float kink)
{
    const SgTracks *tracks = &self->tracks;
    tracks->var_phi[row] = squared(kink);
    tracks->cov_phi_tip[row] = squared(kink) * arcs[0];
    tracks->var_tip[row] = squared(kink * arcs[0]);
    tracks->cov_phi_qpt[row] = tracks->cov_tip_qpt[row] = tracks->var_qpt[row] = 0;
    for (int i = 0; i < 3; i++) {
        const float p = arcs[(i + 1) % 3], q = arcs[(i + 2) % 3];
        const float lever = i == 2 ? arcs[2] - arcs[1] : 0;
        const float weight = (squared(self->resolution) + squared(kink * lever)) /
                             squared((arcs[i] - p) * (arcs[i] - q));
        const float phi = p + q, tip = p * q, qpt = 2 / self->gev_per_cm;
        tracks->var_phi[row] += weight * phi * phi;
        tracks->cov_phi_tip[row] += weight * phi * tip;
        tracks->cov_phi_qpt[row] += weight * phi * qpt;
        tracks->var_tip[row] += weight * tip * tip;
        tracks->cov_tip_qpt[row] += weight * tip * qpt;
        tracks->var_qpt[row] += weight * qpt * qpt;
    }
}

/* Likewise for the line through the first two hits. `stretch` turns an error across the track into
 * one along z. */
SG_INLINE void write_line_errors(const SimpleFit *self, uint32_t row, const float arcs[3],
                                 float kink, float stretch)
{
    const float weight = squared(stretch * self->resolution / (arcs[1] - arcs[0]));
    const float turn = squared(stretch * kink);
    self->tracks.var_cot[row] = 2 * weight + turn;
    self->tracks.cov_cot_zip[row] = -weight * (arcs[0] + arcs[1]) - turn * arcs[0];
    self->tracks.var_zip[row] =
        weight * (squared(arcs[0]) + squared(arcs[1])) + turn * squared(arcs[0]);
}

/* Writes track `row`, except its list of hits. The indices in `hits` start at row `first_hit`. */
SG_INLINE void fit_track(const SimpleFit *self, uint32_t row, const uint32_t *hits, uint32_t n_hits,
                         uint32_t first_hit)
{
    const Point points[3] = {point_of(self, first_hit + hits[0]),
                             point_of(self, first_hit + hits[(n_hits - 1) / 2]),
                             point_of(self, first_hit + hits[n_hits - 1])};
    const Helix helix = helix_through(points[0], points[1], points[2]);
    float arcs[3] = {offset_from(helix, points[0]).arc};
    for (int i = 1; i < 3; i++) {
        arcs[i] = sg_maxf(offset_from(helix, points[i]).arc, arcs[i - 1] * 1.001f + TINY_LENGTH);
    }
    const float qpt = -helix.curvature / self->gev_per_cm;
    const float kink = self->scattering * qpt;
    const float stretch = sqrtf(1 + squared(helix.cot));

    /* A hit's expected residual grows with the scattering between it and the middle hit. */
    float chi2 = 0;
    for (uint32_t k = 0; k < n_hits; k++) {
        const Offset offset = offset_from(helix, point_of(self, first_hit + hits[k]));
        chi2 += (squared(offset.aside) + squared(offset.above / stretch)) /
                (4 * squared(self->resolution) + squared(kink * (offset.arc - arcs[1])));
    }

    const SgTracks *tracks = &self->tracks;
    tracks->n_hits[row] = n_hits;
    tracks->charge[row] = qpt > 0 ? 1 : -1;
    tracks->pt[row] = 1 / fabsf(qpt);
    tracks->eta[row] = sg_asinhf(helix.cot);
    tracks->phi[row] = sg_atan2f(helix.sin_phi, helix.cos_phi);
    tracks->tip[row] = helix.tip;
    tracks->zip[row] = helix.zip;
    tracks->chi2[row] = chi2 / (float)(2 * n_hits - 5);
    tracks->quality[row] = SG_QUALITY_BAD;
    write_circle_errors(self, row, arcs, kink);
    write_line_errors(self, row, arcs, kink, stretch);
}

#endif
