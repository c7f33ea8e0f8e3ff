/* The graded method: classes from strict to high purity, and five rounds that demote tracks.
 *
 * The steps are grade() and then after_round() for each round, which judges every track by the
 * qualities that the round began with. Its time goes with the square of the tracks on one hit. */
#ifndef PLUGINS_TRACKING_TRACKS_GRADED_H
#define PLUGINS_TRACKING_TRACKS_GRADED_H

#include "plugins/tracking/tracks/quality.h"

typedef enum {
    ROUND_DOUBLET_TWINS,
    ROUND_DOUBLET_AMBIGUITY,
    ROUND_HIT_TWINS,
    ROUND_HIT_DOMINANCE,
    ROUND_HIT_AMBIGUITY,
    N_ROUNDS,
} Round;

/* The tracks on each hit, as linked lists of items in any order. */
typedef struct {
    uint32_t *head;              /* per hit; starts as SG_NONE */
    uint32_t *next, *track;      /* per item */
    uint32_t *n_layers;          /* per track */
    SgTrackDirection *direction; /* per track */
} Rivals;

SG_INLINE uint32_t layer_of(const Event *event, uint32_t hit)
{
    return event->self->geometry.layer[event->modules[hit]];
}

SG_INLINE uint32_t count_layers(const Event *event, uint32_t track)
{
    const uint32_t *hits = sg_track_hits(&event->candidates, track);
    uint32_t n_layers = 1;
    for (uint32_t k = 1; k < event->candidates.n_hits[track]; k++) {
        n_layers += layer_of(event, hits[k]) != layer_of(event, hits[k - 1]);
    }
    return n_layers;
}

SG_METHOD_INLINE void add_to_rivals(const Event *event, const Rivals *rivals, uint32_t track)
{
    const SgTracksIn *all = &event->candidates;
    const SgTrackDirection direction = {(float)all->charge[track] / all->pt[track],
                                        all->var_qpt[track], sg_cot_of_eta(all->eta[track]),
                                        all->var_cot[track]};
    rivals->direction[track] = direction;
    rivals->n_layers[track] = count_layers(event, track);
    for (uint32_t k = 0; k < all->n_hits[track]; k++) {
        const uint32_t item = all->first_item[track] + k;
        rivals->track[item] = track;
        rivals->next[item] = sg_atomic_swap(&rivals->head[all->hits[item]], item);
    }
}

/* Returns the track's class before cleaning, and makes it known to its rivals. */
SG_METHOD_INLINE uint8_t grade(const Event *event, const Rivals *rivals, uint32_t track)
{
    if (!has_fit(event, track) || !passes_score(event, track)) {
        return SG_QUALITY_BAD;
    }
    add_to_rivals(event, rivals, track);
    if (!has_good_fit(event, track) ||
        (event->scores && reduced_score(event, track) < event->self->tight_score_min)) {
        return SG_QUALITY_STRICT;
    }
    return is_in_region(event, track) ? SG_QUALITY_HIGH_PURITY : SG_QUALITY_TIGHT;
}

/* Whether two tracks that share the hit at these items also share their next hit. */
SG_INLINE bool share_doublet(const Event *event, const Rivals *rivals, uint32_t a, uint32_t b)
{
    const SgTracksIn *all = &event->candidates;
    return a + 1 < all->first_item[rivals->track[a]] + all->n_hits[rivals->track[a]] &&
           b + 1 < all->first_item[rivals->track[b]] + all->n_hits[rivals->track[b]] &&
           all->hits[a + 1] == all->hits[b + 1];
}

SG_INLINE bool is_better(const Event *event, const uint8_t *qualities, uint32_t a, uint32_t b)
{
    return qualities[a] != qualities[b] ? qualities[a] > qualities[b]
                                        : rank_of(event, a) < rank_of(event, b);
}

SG_INLINE bool are_twins(const Event *event, const Rivals *rivals, uint32_t a, uint32_t b)
{
    return sg_are_compatible(rivals->direction[a], rivals->direction[b],
                             event->self->compatible_sigmas);
}

/* Whether the track of `item` is demoted by the one of `rival_item`, which holds the same hit. */
SG_INLINE bool loses(const Event *event, const Rivals *rivals, const uint8_t *qualities,
                     Round round, uint32_t item, uint32_t rival_item)
{
    const uint32_t track = rivals->track[item];
    const uint32_t rival = rivals->track[rival_item];
    const uint32_t layers = rivals->n_layers[track];
    const uint32_t rival_layers = rivals->n_layers[rival];
    switch (round) {
    case ROUND_DOUBLET_TWINS:
        return share_doublet(event, rivals, item, rival_item) &&
               is_better(event, qualities, rival, track) && are_twins(event, rivals, track, rival);
    case ROUND_DOUBLET_AMBIGUITY:
        return share_doublet(event, rivals, item, rival_item) &&
               is_better(event, qualities, rival, track);
    case ROUND_HIT_TWINS:
        return (rival_layers != layers ? rival_layers > layers
                                       : is_better(event, qualities, rival, track)) &&
               are_twins(event, rivals, track, rival);
    case ROUND_HIT_DOMINANCE:
        return qualities[rival] == SG_QUALITY_HIGH_PURITY && rival_layers > layers &&
               rival_layers >= (uint32_t)event->self->dominant_layers &&
               (layers <= (uint32_t)event->self->exempt_above_layers ||
                layer_of(event, event->candidates.hits[item]) != 0);
    default:
        return layers <= 3 && rank_of(event, rival) < rank_of(event, track);
    }
}

SG_INLINE uint8_t after_round(const Event *event, const Rivals *rivals, const uint8_t *qualities,
                              Round round, uint32_t track)
{
    const bool is_ambiguity = round == ROUND_DOUBLET_AMBIGUITY || round == ROUND_HIT_AMBIGUITY;
    const uint8_t demoted = is_ambiguity ? SG_QUALITY_LOOSE : SG_QUALITY_DUPLICATE;
    if (qualities[track] <= demoted) {
        return qualities[track];
    }
    const SgTracksIn *all = &event->candidates;
    for (uint32_t k = 0; k < all->n_hits[track]; k++) {
        const uint32_t item = all->first_item[track] + k;
        for (uint32_t other = rivals->head[all->hits[item]]; other != SG_NONE;
             other = rivals->next[other]) {
            if (qualities[rivals->track[other]] >= SG_QUALITY_LOOSE &&
                loses(event, rivals, qualities, round, item, other)) {
                return demoted;
            }
        }
    }
    return qualities[track];
}

#endif
