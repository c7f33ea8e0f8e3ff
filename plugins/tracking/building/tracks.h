/* From seeds to finished tracks, and the removal of duplicates among them. */
#ifndef PLUGINS_TRACKING_BUILDING_TRACKS_H
#define PLUGINS_TRACKING_BUILDING_TRACKS_H

#include "plugins/tracking/building/backward.h"

typedef enum {
    TRACK_POOR,      /* too few hits, or too low a score */
    TRACK_REJECTED,  /* its fit failed */
    TRACK_CONTESTED, /* not yet compared with all better ones */
    TRACK_WON,       /* kept, but its hits are not yet marked as taken */
    TRACK_KEPT,
    TRACK_DUPLICATE,
} TrackStatus;

/* What the followed seeds of an event gave, row for row. */
typedef struct {
    uint8_t *statuses;
    SgRank *ranks;
    SgPerigee *perigees;
    uint32_t *first_hits;
    uint32_t *hits; /* each track's from the inside out */
} TrackList;

/* Memory for `count` seeds that are followed at the same time. */
typedef struct {
    Candidate *candidates;
    SgChild *children;
    Node *nodes;
    KnownHit *known;
    uint32_t *hits;
} Workspace;

static inline Workspace workspace_for(const Building *self, SgCall *call, size_t count)
{
    const size_t k = (size_t)self->candidates;
    const Workspace workspace = {SG_SCRATCH(call, Candidate, count * 2 * k),
                                 SG_SCRATCH(call, SgChild, count * 2 * k),
                                 SG_SCRATCH(call, Node, count * k * self->tracker.n_layers),
                                 SG_SCRATCH(call, KnownHit, count * self->tracker.n_layers),
                                 SG_SCRATCH(call, uint32_t, count * max_track_hits(self))};
    return workspace;
}

SG_METHOD_INLINE void use_workspace(const Building *self, Workspace workspace, size_t index,
                                    Search *search, Refit *refit)
{
    const size_t k = (size_t)self->candidates;
    search->live = workspace.candidates + index * 2 * k;
    search->next = search->live + k;
    search->children = workspace.children + index * 2 * k;
    search->nodes = workspace.nodes + index * k * self->tracker.n_layers;
    refit->known = workspace.known + index * self->tracker.n_layers;
    refit->hits = workspace.hits + index * max_track_hits(self);
}

/* Follows the seeds that `fits` name, all of which have passed fit_seeds() before. */
SG_METHOD_INLINE void follow_seeds(const Event *event, Queue *queue, SeedFit *fits,
                                   Search *searches, Refit *refits, uint32_t count)
{
    fit_seeds(event, queue, fits, count);
    for (uint32_t i = 0; i < count; i++) {
        start_search(event, &searches[i], &fits[i]);
    }
    search_outwards(event, queue, searches, count);
    for (uint32_t i = 0; i < count; i++) {
        start_refit(event, &refits[i], &searches[i], &fits[i]);
    }
    fit_inwards(event, queue, refits, count);
}

/* Stores all but the hits, and returns how many of those to store. */
SG_METHOD_INLINE uint32_t finish_track(const Event *event, Refit *refit, const TrackList *built,
                                       uint32_t track)
{
    const Building *self = event->self;
    built->statuses[track] = TRACK_POOR;
    if (refit->n_hits < (uint32_t)self->hits_min || !(refit->score >= self->score_min)) {
        return 0;
    }
    const SgRank rank = {refit->n_hits, refit->state.chi2, refit->score};
    const SgPerigee perigee = sg_kalman_perigee(&refit->state, self->central_field, self->pipe);
    if (!sg_perigee_is_valid(&perigee) || !sg_is_finite(rank.chi2) || rank.chi2 < 0.0f) {
        built->statuses[track] = TRACK_REJECTED;
        return 0;
    }
    built->statuses[track] = TRACK_CONTESTED;
    built->ranks[track] = rank;
    built->perigees[track] = perigee;
    return rank.n_hits;
}

SG_METHOD_INLINE void store_hits(const Refit *refit, const TrackList *built, uint32_t track,
                                 uint32_t first)
{
    built->first_hits[track] = first;
    for (uint32_t k = 0; k < refit->n_hits; k++) {
        built->hits[first + k] = refit->hits[refit->n_hits - 1 - k];
    }
}

/* ---- Duplicates ----
 *
 * The result is that of going through the tracks from the best to the worst, and keeping each that
 * shares few enough hits with those kept. It is reached in rounds of three steps, each of which
 * takes all tracks in any order. A round decides at least the best track that is contested. */

/* By hit: the best contested track that has it, and the best kept one; at first SG_NONE. */
typedef struct {
    uint32_t *claimants, *keepers;
} Claims;

SG_METHOD_INLINE void withdraw_claims(const TrackList *built, uint32_t track, Claims claims)
{
    if (built->statuses[track] == TRACK_CONTESTED) {
        const uint32_t *hits = built->hits + built->first_hits[track];
        for (uint32_t k = 0; k < built->ranks[track].n_hits; k++) {
            claims.claimants[hits[k]] = SG_NONE;
        }
    }
}

SG_METHOD_INLINE void make_claims(const Event *event, const TrackList *built, uint32_t track,
                                  Claims claims)
{
    const bool has_won = built->statuses[track] == TRACK_WON;
    if (has_won || built->statuses[track] == TRACK_CONTESTED) {
        claim_hits(event, built->ranks, track, built->hits + built->first_hits[track],
                   built->ranks[track].n_hits, has_won ? claims.keepers : claims.claimants);
        built->statuses[track] = has_won ? TRACK_KEPT : TRACK_CONTESTED;
    }
}

/* Returns true if the track needs another round. */
SG_METHOD_INLINE bool settle_claims(const Event *event, const TrackList *built, uint32_t track,
                                    Claims claims)
{
    if (built->statuses[track] != TRACK_CONTESTED) {
        return false;
    }
    const uint32_t *hits = built->hits + built->first_hits[track];
    const uint32_t n_hits = built->ranks[track].n_hits;
    uint32_t lost = 0, in_doubt = 0;
    for (uint32_t k = 0; k < n_hits; k++) {
        const uint32_t keeper = claims.keepers[hits[k]];
        const bool is_lost = keeper != SG_NONE && outranks(event, built->ranks, keeper, track);
        lost += is_lost;
        in_doubt += !is_lost && claims.claimants[hits[k]] != track;
    }
    const float allowed = event->self->max_shared * (float)n_hits;
    built->statuses[track] = (float)lost > allowed                ? TRACK_DUPLICATE
                             : (float)(lost + in_doubt) > allowed ? TRACK_CONTESTED
                                                                  : TRACK_WON;
    return built->statuses[track] != TRACK_DUPLICATE;
}

/* `row` and `item` are indices into the output's columns. */
SG_METHOD_INLINE void write_track(const Building *self, const TrackList *built, uint32_t track,
                                  uint32_t row, uint32_t item)
{
    const SgTracks *out = &self->tracks;
    const SgPerigee perigee = built->perigees[track];
    const SgRank rank = built->ranks[track];
    out->n_hits[row] = rank.n_hits;
    out->pt[row] = perigee.pt;
    out->eta[row] = perigee.eta;
    out->phi[row] = perigee.phi;
    out->tip[row] = perigee.tip;
    out->zip[row] = perigee.zip;
    out->charge[row] = perigee.qpt < 0.0f ? -1 : 1;
    out->chi2[row] = rank.chi2 / (float)(2 * rank.n_hits - 5);
    out->quality[row] =
        rank.score >= self->high_purity_score ? SG_QUALITY_HIGH_PURITY : SG_QUALITY_LOOSE;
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
        out->hits[item + k] = built->hits[built->first_hits[track] + k];
    }
}

#endif
