#ifndef PLUGINS_MERGE_TRACKS_MERGE_TRACKS_H
#define PLUGINS_MERGE_TRACKS_MERGE_TRACKS_H

#include "plugins/common/track_subset.h"

typedef struct {
    SgTracksList passes;
    SgTracks tracks;
} MergeTracks;

SG_METHOD(merge_tracks_gpu);

#endif
