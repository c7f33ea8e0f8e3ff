/* The basic method: cuts, and then one owner for every doublet and hit, in linear time.
 *
 * Each doublet and hit records the best, that is lowest, rank of the tracks on it, and a track
 * stays if all of these are its own. After passes_score() and passes_cuts(), the steps are
 * claim_doublets(), wins_doublets(), claim_hits(), wins_hits() and quality_of(). */
#ifndef PLUGINS_TRACKING_TRACKS_BASIC_H
#define PLUGINS_TRACKING_TRACKS_BASIC_H

#include "plugins/tracking/tracks/quality.h"

/* A doublet is numbered by the item of its inner hit, in the first track that claims it. All arrays
 * but `doublet` start with every bit set. */
typedef struct {
    uint32_t *slots;      /* a hash table of doublets */
    uint32_t *doublet;    /* per item: the doublet that begins there */
    uint64_t *on_doublet; /* per item */
    uint64_t *on_hit;     /* per hit */
    uint32_t n_slots;     /* more than there are doublets */
} BestRanks;

/* A table that is at most half full. */
SG_INLINE uint32_t slots_for(uint32_t n_doublets)
{
    return n_doublets + sg_minu(n_doublets, ~n_doublets);
}

SG_INLINE bool passes_cuts(const Event *event, size_t track)
{
    const Tracks *self = event->self;
    const float pt = sg_minf(event->candidates.pt[track], self->chi2_pt_max);
    const float limit = self->chi2_scale * sg_cubic(self->chi2_coefficients.values, pt);
    return has_fit(event, track) & is_in_region(event, track) &
           (self->chi2_dof * event->candidates.chi2[track] < limit);
}

SG_METHOD_INLINE uint32_t find_doublet(const BestRanks *best, const uint32_t *hits, uint32_t item)
{
    const uint32_t inner = hits[item];
    const uint32_t outer = hits[item + 1];
    const uint32_t hash = inner * 0x9e3779b1u + outer * 0x85ebca6bu;
    uint32_t slot = (uint32_t)((uint64_t)hash * best->n_slots >> 32);
    for (;; slot = slot + 1 < best->n_slots ? slot + 1 : 0) {
        const uint32_t occupant = sg_atomic_swap_if(&best->slots[slot], SG_NONE, item);
        const uint32_t doublet = occupant == SG_NONE ? item : occupant;
        if (hits[doublet] == inner && hits[doublet + 1] == outer) {
            return doublet;
        }
    }
}

SG_METHOD_INLINE void claim_doublets(const Event *event, const BestRanks *best, uint32_t track)
{
    const uint64_t rank = rank_of(event, track);
    const uint32_t first = event->candidates.first_item[track];
    const uint32_t last = first + event->candidates.n_hits[track] - 1;
    for (uint32_t item = first; item < last; item++) {
        const uint32_t doublet = find_doublet(best, event->candidates.hits, item);
        best->doublet[item] = doublet;
        sg_atomic_min64(&best->on_doublet[doublet], rank);
    }
}

SG_INLINE bool wins_doublets(const Event *event, const BestRanks *best, uint32_t track)
{
    const uint32_t first = event->candidates.first_item[track];
    const uint32_t last = first + event->candidates.n_hits[track] - 1;
    bool wins = true;
    for (uint32_t item = first; item < last; item++) {
        wins &= (uint32_t)best->on_doublet[best->doublet[item]] == track;
    }
    return wins;
}

/* Longer tracks rank better. Those of equal length tie, and so may share a hit. Triplets rank
 * by penalty, and then the later row wins. */
SG_INLINE uint64_t rank_on_hits(const Event *event, uint32_t track)
{
    const uint32_t n_hits = event->candidates.n_hits[track];
    return n_hits > 3 ? UINT32_MAX - n_hits : rank_of(event, track) ^ UINT32_MAX;
}

SG_METHOD_INLINE void claim_hits(const Event *event, const BestRanks *best, uint32_t track)
{
    const uint64_t rank = rank_on_hits(event, track);
    const uint32_t *hits = sg_track_hits(&event->candidates, track);
    const uint32_t n_hits = event->candidates.n_hits[track];
    for (uint32_t k = 0; k < n_hits; k++) {
        sg_atomic_min64(&best->on_hit[hits[k]], rank);
    }
}

SG_INLINE bool wins_hits(const Event *event, const BestRanks *best, uint32_t track)
{
    const uint64_t rank = rank_on_hits(event, track);
    const uint32_t *hits = sg_track_hits(&event->candidates, track);
    const uint32_t n_hits = event->candidates.n_hits[track];
    bool wins = true;
    for (uint32_t k = 0; k < n_hits; k++) {
        wins &= best->on_hit[hits[k]] == rank;
    }
    return wins;
}

/* The quality of an accepted track. Without scores, it is tight if it has a fourth hit, and of high
 * purity if it also comes from the beam line. */
SG_INLINE uint8_t quality_of(const Event *event, uint32_t track)
{
    const Tracks *self = event->self;
    const SgTracksIn *all = &event->candidates;
    bool is_tight = all->n_hits[track] > 3;
    bool is_pure =
        all->tip[track] * all->tip[track] <
        self->high_purity_tip_sigmas * self->high_purity_tip_sigmas * all->var_tip[track];
    if (event->scores) {
        const float score = reduced_score(event, track);
        is_tight = score >= self->tight_score_min;
        is_pure = score >= self->high_purity_score_min;
    }
    return SG_QUALITY_LOOSE + has_good_fit(event, track) * (1 + is_tight + (is_tight & is_pure));
}

#endif
