/* Each hit goes to the best of the seeds, or of the tracks, that have it. */
#ifndef PLUGINS_TRACKING_BUILDING_CLAIMS_H
#define PLUGINS_TRACKING_BUILDING_CLAIMS_H

#include "plugins/tracking/building/seeds.h"

SG_METHOD_INLINE bool outranks(const Building *self, const SgRank *ranks, uint32_t a, uint32_t b)
{
    const int order = sg_rank_compare((SgRanking)self->ranking, ranks[a], ranks[b]);
    return order != 0 ? order > 0 : a < b;
}

/* Claims the hits from `first` on, in steps of `step`. `owners` has SG_NONE for an unclaimed hit.
 */
SG_METHOD_INLINE void claim_hits(const Building *self, const SgRank *ranks, uint32_t claimant,
                                 const uint32_t *hits, uint32_t first, uint32_t step,
                                 uint32_t *owners)
{
    const uint32_t count = ranks[claimant].n_hits;
    for (uint32_t k = first; k < count; k += step) {
        uint32_t expected = SG_NONE;
        for (;;) {
            const uint32_t owner = sg_atomic_swap_if(&owners[hits[k]], expected, claimant);
            if (owner == expected || !outranks(self, ranks, claimant, owner)) {
                break;
            }
            expected = owner;
        }
    }
}

/* For seeds that share a hit: whether they are taken for the same particle. */
SG_METHOD_INLINE bool are_twins(const Building *self, SeedMomentum a, SeedMomentum b)
{
    return sg_square(a.qpt - b.qpt) / (a.var_qpt + b.var_qpt) +
               sg_square(a.cot - b.cot) / (a.var_cot + b.var_cot) <
           self->seed_twin_chi2;
}

/* False for a refused seed, and for one that lost too many of its hits to one other seed, or any
 * hit to a twin. */
SG_METHOD_INLINE bool seed_is_needed(const Building *self, SeedResults results, uint32_t seed,
                                     const uint32_t *hits, const uint32_t *owners)
{
    const uint32_t size = results.ranks[seed].n_hits;
    for (uint32_t k = 0; k < size; k++) {
        const uint32_t owner = owners[hits[k]];
        if (owner == seed) {
            continue;
        }
        uint32_t lost = 1;
        for (uint32_t later = k + 1; later < size; later++) {
            lost += owners[hits[later]] == owner;
        }
        if (lost > (uint32_t)self->seed_max_shared ||
            (results.momenta != NULL &&
             are_twins(self, results.momenta[seed], results.momenta[owner]))) {
            return false;
        }
    }
    return size > 0;
}

/* ---- Duplicates ----
 *
 * The result is that of going through the tracks from the best to the worst, and keeping each that
 * shares few enough hits with those kept. It is reached in rounds of three steps, each of which
 * takes all tracks in any order. A round decides at least the best track that is contested. */

/* A team of threads shares the hits of a track, since on a GPU each claim is a long wait. */
#ifdef __cplusplus
#define CLAIM_TEAM 8u
#define TEAM_MEMBER (threadIdx.x % CLAIM_TEAM)

SG_METHOD_INLINE uint32_t team_sum(uint32_t value)
{
    const uint32_t team = ((1u << CLAIM_TEAM) - 1) << (threadIdx.x % SG_WARP_SIZE - TEAM_MEMBER);
    for (uint32_t step = 1; step < CLAIM_TEAM; step *= 2) {
        value += __shfl_xor_sync(team, value, step);
    }
    return value;
}
#else
#define CLAIM_TEAM 1u
#define TEAM_MEMBER 0u
#define team_sum(value) (value)
#endif

/* By hit: the best contested track that has it, and the best kept one; at first SG_NONE. */
typedef struct {
    uint32_t *claimants, *keepers;
} Claims;

SG_METHOD_INLINE const uint32_t *hits_of_track(const Tracks *tracks, uint32_t track)
{
    return tracks->hits + tracks->first_hits[track];
}

SG_METHOD_INLINE void withdraw_claims(const Tracks *tracks, uint32_t track, Claims claims)
{
    if (tracks->statuses[track] == TRACK_CONTESTED) {
        const uint32_t *hits = hits_of_track(tracks, track);
        const uint32_t n_hits = tracks->ranks[track].n_hits;
        for (uint32_t k = TEAM_MEMBER; k < n_hits; k += CLAIM_TEAM) {
            claims.claimants[hits[k]] = SG_NONE;
        }
    }
}

SG_METHOD_INLINE void make_claims(const Building *self, const Tracks *tracks, uint32_t track,
                                  Claims claims)
{
    if (tracks->statuses[track] == TRACK_CONTESTED) {
        claim_hits(self, tracks->ranks, track, hits_of_track(tracks, track), TEAM_MEMBER,
                   CLAIM_TEAM, claims.claimants);
    }
}

/* Returns true if the track needs another round. Whether it already sees the hits that others keep
 * in this step changes only the round of the decision: if it does not, those hits are in doubt. */
SG_METHOD_INLINE bool settle_claims(const Building *self, const Tracks *tracks, uint32_t track,
                                    Claims claims)
{
    if (tracks->statuses[track] != TRACK_CONTESTED) {
        return false;
    }
    const uint32_t *hits = hits_of_track(tracks, track);
    const uint32_t n_hits = tracks->ranks[track].n_hits;
    uint32_t lost = 0, in_doubt = 0;
    for (uint32_t k = TEAM_MEMBER; k < n_hits; k += CLAIM_TEAM) {
        const uint32_t keeper = claims.keepers[hits[k]], claimant = claims.claimants[hits[k]];
        const bool is_lost = keeper != SG_NONE && outranks(self, tracks->ranks, keeper, track);
        lost += is_lost;
        in_doubt += !is_lost && claimant != track;
    }
    lost = team_sum(lost);
    in_doubt = team_sum(in_doubt);
    const float allowed = self->max_shared * (float)n_hits;
    const TrackStatus status = (float)lost > allowed                ? TRACK_DUPLICATE
                               : (float)(lost + in_doubt) > allowed ? TRACK_CONTESTED
                                                                    : TRACK_KEPT;
    tracks->statuses[track] = (uint8_t)status;
    if (status == TRACK_KEPT) {
        claim_hits(self, tracks->ranks, track, hits, TEAM_MEMBER, CLAIM_TEAM, claims.keepers);
    }
    return status == TRACK_CONTESTED;
}

#endif
