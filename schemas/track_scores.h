#ifndef SAGITTA_SCHEMAS_TRACK_SCORES_H
#define SAGITTA_SCHEMAS_TRACK_SCORES_H

#include <sagitta/schema.h>

#define SG_TRACK_SCORES_COLUMNS(X, View)                                                           \
    X(View, float, score, .description = "Natural logarithm of the odds that the track is real")
SG_SCHEMA(SgTrackScores, SG_TRACK_SCORES_COLUMNS, .name = "track_scores", .rows_of = "candidates",
          .description = "One row per track candidate: how likely it is to be real");

#endif
