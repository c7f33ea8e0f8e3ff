/* Finds the tracks that repeat a better one's parameters. They need share no hit: a particle may
 * leave two hits on each module, and a pass may find what an earlier one left of a track. */
#ifndef PLUGINS_TRACKING_MERGE_TRACKS_TWINS_H
#define PLUGINS_TRACKING_MERGE_TRACKS_TWINS_H

#include "plugins/lib/atomics.h"
#include "plugins/tracking/merge_tracks/merge_tracks.h"

/* A grid of directions, which wraps in eta too. Its cells are 0.05 wide. */
enum { PHI_CELLS = 128, ETA_CELLS = 64, TWIN_CELLS = PHI_CELLS * ETA_CELLS };

typedef struct __attribute__((aligned(16))) {
    float phi, tip, qpt, eta, zip;
    float var_phi, cov_phi_tip, cov_phi_qpt, var_tip, cov_tip_qpt, var_qpt;
    float var_eta, cov_eta_zip, var_zip;
    uint32_t n_hits;
    uint32_t next; /* in its cell, or SG_NONE */
} Listed;

/* An event's tracks, numbered by pass and then by row, with gaps. */
typedef struct {
    Listed *tracks;
    uint32_t *cells; /* the first track of each, or SG_NONE; their order is left to chance */
} Directions;

/* The cell of a track, or with a `shift` of 0.5 or -0.5 the nearest on that side. */
SG_INLINE uint32_t cell_of(const Listed *track, float phi_shift, float eta_shift)
{
    const float per_radian = (float)PHI_CELLS / (2 * SG_PI), offset = 8 * PHI_CELLS;
    const float phi = sg_clampf(track->phi, -20.0f, 20.0f) * per_radian + offset;
    const float eta = sg_clampf(track->eta, -20.0f, 20.0f) * per_radian + offset;
    return (uint32_t)(eta + eta_shift) % ETA_CELLS * PHI_CELLS +
           (uint32_t)(phi + phi_shift) % PHI_CELLS;
}

SG_METHOD_INLINE void list_track(Directions all, uint32_t index, const SgTracksIn *pass,
                                 uint32_t row)
{
    const float growth = sg_expf(sg_clampf(pass->eta[row], -20.0f, 20.0f));
    const float secant = 0.5f * (growth + 1.0f / growth);
    Listed track = {.phi = pass->phi[row],
                    .tip = pass->tip[row],
                    .qpt = (float)pass->charge[row] / pass->pt[row],
                    .eta = pass->eta[row],
                    .zip = pass->zip[row],
                    .var_phi = pass->var_phi[row],
                    .cov_phi_tip = pass->cov_phi_tip[row],
                    .cov_phi_qpt = pass->cov_phi_qpt[row],
                    .var_tip = pass->var_tip[row],
                    .cov_tip_qpt = pass->cov_tip_qpt[row],
                    .var_qpt = pass->var_qpt[row],
                    .var_eta = pass->var_cot[row] / (secant * secant),
                    .cov_eta_zip = pass->cov_cot_zip[row] / secant,
                    .var_zip = pass->var_zip[row],
                    .n_hits = pass->n_hits[row]};
    track.next = sg_atomic_swap(&all.cells[cell_of(&track, 0.0f, 0.0f)], index);
    all.tracks[index] = track;
}

/* Each difference counts by what those before it do not explain. */
SG_INLINE float chi2_between(const Listed *a, const Listed *b)
{
    const float turn = a->phi - b->phi;
    const float phi = turn > SG_PI ? turn - 2 * SG_PI : turn < -SG_PI ? turn + 2 * SG_PI : turn;
    const float var_phi = a->var_phi + b->var_phi;
    const float phi_tip = a->cov_phi_tip + b->cov_phi_tip, tip_per_phi = phi_tip / var_phi;
    const float phi_qpt = a->cov_phi_qpt + b->cov_phi_qpt, qpt_per_phi = phi_qpt / var_phi;
    const float tip = a->tip - b->tip - tip_per_phi * phi;
    const float var_tip = a->var_tip + b->var_tip - tip_per_phi * phi_tip;
    const float tip_qpt = a->cov_tip_qpt + b->cov_tip_qpt - tip_per_phi * phi_qpt;
    const float qpt = a->qpt - b->qpt - qpt_per_phi * phi - tip_qpt / var_tip * tip;
    const float var_qpt =
        a->var_qpt + b->var_qpt - qpt_per_phi * phi_qpt - tip_qpt / var_tip * tip_qpt;

    const float eta = a->eta - b->eta, var_eta = a->var_eta + b->var_eta;
    const float eta_zip = a->cov_eta_zip + b->cov_eta_zip;
    const float zip = a->zip - b->zip - eta_zip / var_eta * eta;
    const float var_zip = a->var_zip + b->var_zip - eta_zip / var_eta * eta_zip;
    /* Rounding can make a small variance negative. */
    return phi * phi / fabsf(var_phi) + tip * tip / fabsf(var_tip) + qpt * qpt / fabsf(var_qpt) +
           eta * eta / fabsf(var_eta) + zip * zip / fabsf(var_zip);
}

/* Once all tracks are listed. The better track has more hits, or else comes first. */
SG_METHOD_INLINE bool has_better_twin(Directions all, uint32_t index, float chi2_max)
{
    const Listed own = all.tracks[index];
    for (int corner = 0; corner < 4; corner++) {
        uint32_t k = all.cells[cell_of(&own, corner & 1 ? 0.5f : -0.5f, corner & 2 ? 0.5f : -0.5f)];
        for (; k != SG_NONE; k = all.tracks[k].next) {
            const Listed *other = &all.tracks[k];
            const bool is_better =
                other->n_hits != own.n_hits ? other->n_hits > own.n_hits : k < index;
            if (is_better && chi2_between(&own, other) < chi2_max) {
                return true;
            }
        }
    }
    return false;
}

#endif
