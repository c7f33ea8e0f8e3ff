/* A fitted track's parameters at the beam line, and its row in the output. */
#ifndef PLUGINS_TRACKING_BUILDING_TRACKS_H
#define PLUGINS_TRACKING_BUILDING_TRACKS_H

#include "plugins/tracking/building/claims.h"

SG_INLINE float chi2_per_degree(SgRank rank)
{
    return rank.chi2 / (float)(2 * rank.n_hits - 5);
}

SG_METHOD_INLINE void find_perigee(const Building *self, const Tracks *tracks, uint32_t track)
{
    if (tracks->statuses[track] == TRACK_CONTESTED) {
        SgKalman state = tracks->rows[track].state;
        const SgPerigee perigee = tracks->perigees[track] =
            sg_kalman_perigee(&state, self->magnet.centre, self->pipe);
        if (!sg_perigee_is_valid(&perigee) || !sg_is_finite(state.chi2) || state.chi2 < 0.0f) {
            tracks->statuses[track] = TRACK_REJECTED;
        } else if (self->track_chi2_max > 0.0f &&
                   chi2_per_degree(tracks->ranks[track]) > self->track_chi2_max) {
            tracks->statuses[track] = TRACK_POOR;
        }
    }
}

/* Chance alignments of hits are as often straight as curved, while particles of high pT are rare.
 * So a stiff track needs a higher score, and its pT must be measured. Above 30 GeV, the limit on
 * the error of q/pT stays constant. */
SG_METHOD_INLINE SgQuality quality_of(const Building *self, const SgPerigee *perigee, float chi2,
                                      float score)
{
    const bool has_good_fit =
        chi2 < 5.0f && sqrtf(perigee->var_qpt) * sg_minf(perigee->pt, 30.0f) < 0.5f;
    const float net_score = score - sg_logf(0.5f * sg_clampf(perigee->pt, 2.0f, 100.0f));
    return !has_good_fit                          ? SG_QUALITY_LOOSE
           : net_score >= self->high_purity_score ? SG_QUALITY_HIGH_PURITY
           : net_score >= self->tight_score       ? SG_QUALITY_TIGHT
                                                  : SG_QUALITY_STRICT;
}

/* `row` and `item` are indices into the output's columns. */
SG_METHOD_INLINE void write_track(const Building *self, const Tracks *tracks, uint32_t track,
                                  uint32_t row, uint32_t item)
{
    const SgTracks *out = &self->tracks;
    const SgPerigee perigee = tracks->perigees[track];
    const SgRank rank = tracks->ranks[track];
    out->n_hits[row] = rank.n_hits;
    out->pt[row] = perigee.pt;
    out->eta[row] = perigee.eta;
    out->phi[row] = perigee.phi;
    out->tip[row] = perigee.tip;
    out->zip[row] = perigee.zip;
    out->charge[row] = perigee.qpt < 0.0f ? -1 : 1;
    const float chi2 = out->chi2[row] = chi2_per_degree(rank);
    out->quality[row] = (uint8_t)quality_of(self, &perigee, chi2, rank.score);
    out->var_phi[row] = perigee.var_phi;
    out->cov_phi_tip[row] = perigee.cov_phi_tip;
    out->cov_phi_qpt[row] = perigee.cov_phi_qpt;
    out->var_tip[row] = perigee.var_tip;
    out->cov_tip_qpt[row] = perigee.cov_tip_qpt;
    out->var_qpt[row] = perigee.var_qpt;
    out->var_cot[row] = perigee.var_cot;
    out->cov_cot_zip[row] = perigee.cov_cot_zip;
    out->var_zip[row] = perigee.var_zip;
    for (uint32_t k = 0; k < rank.n_hits; k++) {
        out->hits[item + k] = hits_of_track(tracks, track)[k];
    }
}

#endif
