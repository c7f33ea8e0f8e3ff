/* The tests behind a track's quality, which both methods use. */
#ifndef PLUGINS_TRACKING_TRACKS_QUALITY_H
#define PLUGINS_TRACKING_TRACKS_QUALITY_H

#include "plugins/tracking/tracks/event.h"

/* Its chi-square is small, and its curvature is measured. Above stiff_pt the error need only show
 * that the track is stiff, since no tracker measures every momentum. */
SG_INLINE bool has_good_fit(const Event *event, size_t track)
{
    const Tracks *self = event->self;
    const SgTracksIn *all = &event->candidates;
    const float log2_pt =
        sg_stepped_log2(sg_minf(all->pt[track], self->chi2_pt_max), self->log2_steps.values);
    const float chi2_max =
        self->tight_chi2_scale * (self->tight_chi2_offset + self->tight_chi2_slope * log2_pt);
    const float pt = sg_minf(all->pt[track], self->stiff_pt);
    return (all->chi2[track] < chi2_max) &
           (all->var_qpt[track] * (pt * pt) < self->pt_error_max * self->pt_error_max);
}

/* A score holds for the spectrum that its weights came from. Fakes are spread evenly in curvature,
 * so in softer collisions they outnumber the real tracks of high pT; those need a higher score. */
SG_INLINE float reduced_score(const Event *event, size_t track)
{
    const float stiffness = sg_logf(sg_clampf(0.5f * event->candidates.pt[track], 1.0f, 50.0f));
    return event->scores[track] - event->self->score_rise * stiffness;
}

#endif
