#ifndef PLUGINS_ANALYSIS_SELECT_TRACKS_SELECT_TRACKS_H
#define PLUGINS_ANALYSIS_SELECT_TRACKS_SELECT_TRACKS_H

#include "plugins/tracking/lib/track_subset.h"

typedef struct {
    float pt_min, pt_max;
    float eta_min, eta_max;
    float tip_max, zip_max;
    float chi2_max;
    int32_t hits_min, hits_max;
    int32_t charge;
    int32_t quality_min; /* the index of its name */

    uint8_t lowest_quality;

    SgTracksIn tracks;
    SgTracks selected;
} SelectTracks;

SG_METHOD(select_tracks_cpu);
SG_METHOD(select_tracks_gpu);

SG_INLINE bool is_selected(const SelectTracks *self, const SgTracksIn *tracks, uint32_t row)
{
    return tracks->pt[row] >= self->pt_min && tracks->pt[row] <= self->pt_max &&
           tracks->eta[row] >= self->eta_min && tracks->eta[row] <= self->eta_max &&
           fabsf(tracks->tip[row]) <= self->tip_max && fabsf(tracks->zip[row]) <= self->zip_max &&
           tracks->chi2[row] <= self->chi2_max && tracks->n_hits[row] >= (uint32_t)self->hits_min &&
           tracks->n_hits[row] <= (uint32_t)self->hits_max &&
           tracks->charge[row] * self->charge >= 0 && tracks->quality[row] >= self->lowest_quality;
}

#endif
