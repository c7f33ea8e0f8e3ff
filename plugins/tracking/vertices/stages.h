/* The stages from tracks to ranked vertices. Only a Work passes from one to the next. */
#ifndef PLUGINS_TRACKING_VERTICES_STAGES_H
#define PLUGINS_TRACKING_VERTICES_STAGES_H

#include "plugins/tracking/vertices/beam.h"
#include "plugins/tracking/vertices/cluster.h"
#include "plugins/tracking/vertices/fit.h"
#include "plugins/tracking/vertices/locate.h"
#include "plugins/tracking/vertices/mixture.h"
#include "plugins/tracking/vertices/rank.h"
#include "plugins/tracking/vertices/select.h"

/* Of the methods that cluster. */
enum { STAGE_CLUSTER, STAGE_FIT, STAGE_SPLIT, STAGE_REFIT, N_CLUSTERING_STAGES };

/* Whether the search needs no track's direction, no count of strays and no sections. It is then
 * compiled without them, which spares a GPU registers. */
SG_INLINE bool has_simple_settings(const Vertices *self)
{
    return is_z_axis(self->beam_line) && (self->method != METHOD_MIXTURE ||
                                          (!self->follow_beam && self->widening == 0.0f &&
                                           self->stray_share == 0.0f && self->section_tracks == 0));
}

SG_METHOD_INLINE void order_along_beam(const Vertices *self, EventTracks tracks, Work *work)
{
    const BeamLine z_axis = {0, 0, 0, 0};
    work->line = tracks.has_headings && !work->is_simple ? self->beam_line : z_axis;
    for (bool is_final = false;; is_final = true) {
        select_tracks(self, tracks, work);
        if (is_final || work->is_simple || !follow_beam(self, tracks, work)) {
            break;
        }
    }
}

SG_METHOD_INLINE void run_clustering_stage(const Vertices *self, Work *work, int stage)
{
    if (stage == STAGE_CLUSTER) {
        cluster_tracks(self, work);
    } else if (stage == STAGE_SPLIT) {
        split_vertices(self, work);
    } else {
        fit_vertices(work, stage == STAGE_FIT ? self->fit_chi2_max : self->refit_chi2_max);
    }
}

/* False if there is no room for the seeds of a mixture. As rounds of a loop, the stages share no
 * addresses, which would spill from a GPU's registers. */
SG_METHOD_INLINE bool run_stages(const Vertices *self, EventTracks tracks, Work *work,
                                 bool is_mixture)
{
    const int last = 1 + (is_mixture ? 1 : N_CLUSTERING_STAGES);
    for (int stage = 0; stage <= last; stage++) {
        if (stage == 0) {
            order_along_beam(self, tracks, work);
        } else if (stage == last) {
            rank_vertices(work);
        } else if (!is_mixture) {
            run_clustering_stage(self, work, stage - 1);
        } else if (!fit_mixture(self, tracks, work)) {
            return false;
        }
    }
    return true;
}

#endif
