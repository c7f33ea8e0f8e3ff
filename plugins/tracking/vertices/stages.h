/* The stages from tracks to ranked vertices. Only a Work passes from one to the next. */
#ifndef PLUGINS_TRACKING_VERTICES_STAGES_H
#define PLUGINS_TRACKING_VERTICES_STAGES_H

#include "plugins/tracking/vertices/cluster.h"
#include "plugins/tracking/vertices/fit.h"
#include "plugins/tracking/vertices/mixture.h"
#include "plugins/tracking/vertices/rank.h"
#include "plugins/tracking/vertices/select.h"

enum { STAGE_SELECT, STAGE_CLUSTER, STAGE_FIT, STAGE_SPLIT, STAGE_REFIT, STAGE_RANK, N_STAGES };

/* A mixture groups and fits at once. */
SG_INLINE int next_stage(const Vertices *self, int stage)
{
    return self->method == METHOD_MIXTURE && stage == STAGE_CLUSTER ? STAGE_RANK : stage + 1;
}

/* Runs stages `first` to `last`. False if there is no room for the seeds of a mixture. */
SG_METHOD_INLINE bool run_stages(const Vertices *self, EventTracks tracks, Work *work, int first,
                                 int last)
{
    for (int stage = first; stage <= last; stage = next_stage(self, stage)) {
        if (stage == STAGE_SELECT) {
            select_tracks(self, tracks, work);
        } else if (stage == STAGE_RANK) {
            rank_vertices(work);
        } else if (self->method == METHOD_MIXTURE) {
            if (!fit_mixture(self, tracks, work)) {
                return false;
            }
        } else if (stage == STAGE_CLUSTER) {
            cluster_tracks(self, work);
        } else if (stage == STAGE_SPLIT) {
            split_vertices(self, work);
        } else {
            fit_vertices(work, stage == STAGE_FIT ? self->fit_chi2_max : self->refit_chi2_max);
        }
    }
    return true;
}

#endif
