/* What both methods know of an event.
 *
 * A method is a series of steps, each a function of one track. A step reads only what earlier steps
 * wrote, and combines with other tracks by operations whose order does not matter. So the CPU can
 * loop over the tracks where the GPU takes them all at once. */
#ifndef PLUGINS_TRACKING_TRACKS_EVENT_H
#define PLUGINS_TRACKING_TRACKS_EVENT_H

#include "plugins/lib/atomics.h"
#include "plugins/tracking/lib/track_subset.h"
#include "plugins/tracking/tracks/tracks.h"

typedef struct {
    const Tracks *self;
    SgTracksIn candidates;
    const float *scores; /* NULL without that input */
    const uint32_t *modules;
    uint32_t n_hits;
} Event;

SG_INLINE bool has_fit(const Event *event, size_t track)
{
    const SgTracksIn *all = &event->candidates;
    /* One infinity or NaN spoils the sum. */
    const float sum = all->pt[track] + all->eta[track] + all->phi[track] + all->tip[track] +
                      all->zip[track] + all->chi2[track];
    return sg_is_finite(sum) & (all->n_hits[track] >= 3);
}

SG_INLINE bool passes_score(const Event *event, uint32_t track)
{
    return !event->scores || event->scores[track] >= event->self->score_min;
}

SG_INLINE bool is_in_region(const Event *event, size_t track)
{
    const Tracks *self = event->self;
    const SgTracksIn *all = &event->candidates;
    const SgTrackRegion regions[] = {
        {self->triplet_pt_min, self->triplet_tip_max, self->triplet_zip_max},
        {self->pt_min, self->tip_max, self->zip_max}};
    const float pt = all->pt[track];
    const float tip = all->tip[track];
    const float zip = all->zip[track];
    const bool is_triplet = all->n_hits[track] == 3;
    return (is_triplet & sg_in_region(regions[0], pt, tip, zip)) |
           (!is_triplet & sg_in_region(regions[1], pt, tip, zip));
}

/* Of tracks that share hits, the lower penalty wins. It is an integer that sorts as the float. */
SG_INLINE uint32_t penalty_of(const Event *event, uint32_t track)
{
    const float distance = fabsf(event->candidates.tip[track]);
    const float penalty =
        event->scores ? event->self->tip_penalty * distance - event->scores[track] : distance;
    const uint32_t sign = 0x80000000u;
    const uint32_t bits = sg_float_bits(penalty);
    return (bits & sign) ? 0u - bits : bits | sign; /* the two zeros tie */
}

/* Orders all tracks: by penalty, and then the earlier row wins. */
SG_INLINE uint64_t rank_of(const Event *event, uint32_t track)
{
    return (uint64_t)penalty_of(event, track) << 32 | track;
}

#endif
