#ifndef PLUGINS_TRACKING_MERGE_TRACKS_MERGE_TRACKS_H
#define PLUGINS_TRACKING_MERGE_TRACKS_MERGE_TRACKS_H

#include "plugins/tracking/lib/track_subset.h"

typedef struct {
    float twin_chi2;

    SgTracksList passes;
    SgTracks tracks;
} MergeTracks;

SG_METHOD(merge_tracks_gpu);

#endif
