/* Checks the stated beam line against an event's tracks, and fits it anew if they contradict it. A
 * beam moves from one fill to the next, and many tables of hits do not say where it was. */
#ifndef PLUGINS_TRACKING_VERTICES_BEAM_H
#define PLUGINS_TRACKING_VERTICES_BEAM_H

#include "plugins/tracking/vertices/select.h"

/* More tracks would add time, and no precision that matters. Fewer leave no room for the sums. */
enum { LINE_TRACKS_MAX = 512, LINE_TRACKS_MIN = N_LINE_SUMS, LINE_STEPS_MAX = 8 };

/* Returns the sums for step_line(), over tracks that are evenly spread through the selected ones.
 */
SG_METHOD_INLINE const float *sum_for_line(const Vertices *self, EventTracks tracks,
                                           const Work *work, float z_origin)
{
    const uint32_t stride = (work->n.tracks - 1) / LINE_TRACKS_MAX + 1;
    const uint32_t count = (work->n.tracks - 1) / stride + 1;
    const BeamLine line = work->line;
    const float width2 = self->beam_width2;
    const ErrorModel errors = error_model(self);
    const uint32_t *rows = work->row;
    const float *track_z = work->z;
    float *by_x = work->values[0], *by_y = work->values[1], *miss = work->values[2];
    float *z = (float *)work->indices[1];
    float *sums = (float *)work->indices[2];
    FOR_EACH_IN_LANES (k, count) {
        const VertexTrack track = read_track(tracks, rows[k * stride], errors);
        const float distance = tip_at_line(line, track.heading, track.tip, track_z[k * stride]);
        const float root = sqrtf(line_weight(distance, track.var_tip + width2));
        by_x[k] = root * track.heading.sin;
        by_y[k] = -root * track.heading.cos;
        miss[k] = root * distance;
        z[k] = track_z[k * stride] - z_origin;
    }
    team_wait();
    FOR_EACH_BY_WARP (which, N_LINE_SUMS) {
        const uint32_t product = which / LINE_POWERS, power = which % LINE_POWERS;
        const float *left = product == LINE_YY || product == LINE_YR ? by_y : by_x;
        const float *right = product == LINE_XX ? by_x : product < LINE_XR ? by_y : miss;
        SUM(sum);
        FOR_TERMS (k, 0, count) {
            const float lever = z[k];
            ADD_TERM(sum, k,
                     left[k] * right[k] * (power > 0 ? lever : 1.0f) * (power > 1 ? lever : 1.0f));
        }
        const float total = sum_total(&sum);
        if (leads_warp()) {
            sums[which] = total;
        }
    }
    team_wait();
    return sums;
}

/* True if it has moved the line, so that the tracks must be put in order again. */
SG_METHOD_INLINE bool follow_beam(const Vertices *self, EventTracks tracks, Work *work)
{
    if (self->method != METHOD_MIXTURE || !self->follow_beam || !tracks.has_headings ||
        work->n.tracks < LINE_TRACKS_MIN) {
        return false;
    }
    const float z_origin = work->z[work->n.tracks / 2];
    for (int round = 0; round < LINE_STEPS_MAX; round++) {
        const float *sums = sum_for_line(self, tracks, work, z_origin);
        const LineStep step = step_line(work->line, sums, z_origin);
        /* The tracks of one collision miss the line together, by up to a few of its widths. */
        const float weight = line_sum(sums, LINE_XX, 0) + line_sum(sums, LINE_YY, 0);
        const float gain_min =
            round == 0 ? self->beam_chi2_max + 4.0f * self->beam_width2 * weight : 1.0f;
        team_wait();
        if (!(step.gain > gain_min)) {
            return round > 0;
        }
        work->line = step.line;
    }
    return true;
}

#endif
