/* Selects tracks and puts them in order: by z, then variance, then pT, then row. Later stages break
 * every tie in favour of the earlier track, so that the input's order does not matter. */
#ifndef PLUGINS_TRACKING_VERTICES_SELECT_H
#define PLUGINS_TRACKING_VERTICES_SELECT_H

#include "kernels/physics/vertex/vertex_fit.h"
#include "plugins/tracking/vertices/work.h"

/* One event of the input. */
typedef struct {
    const SgTracksIn *columns;
    uint32_t first, count;
    /* Without them, x and y cannot be told, and `phi` and `eta` point to any finite numbers. */
    bool has_headings;
    const float *phi, *eta;
} EventTracks;

SG_METHOD_INLINE EventTracks tracks_of_event(const SgTracksIn *in, uint32_t first, uint32_t count)
{
    const bool has_headings = in->phi != NULL && in->eta != NULL;
    const EventTracks tracks = {in,
                                first,
                                count,
                                has_headings,
                                has_headings ? in->phi : in->tip,
                                has_headings ? in->eta : in->tip};
    return tracks;
}

/* A stated variance is raised to `least`, then gains `floor`, and then is multiplied by `scale`. */
typedef struct {
    float least, floor, scale;
} ErrorModel;

SG_METHOD_INLINE ErrorModel error_model(const Vertices *self)
{
    const bool is_mixture = self->method == METHOD_MIXTURE;
    const ErrorModel model = {self->z_error_min * self->z_error_min,
                              is_mixture ? self->error_floor * self->error_floor : 0.0f,
                              is_mixture ? self->error_scale * self->error_scale : 1.0f};
    return model;
}

SG_METHOD_INLINE float modelled_variance(ErrorModel model, float variance)
{
    return (sg_clampf(variance, model.least, VERTEXING_VARIANCE_LIMIT) + model.floor) * model.scale;
}

SG_METHOD_INLINE VertexTrack read_track(EventTracks tracks, uint32_t row, ErrorModel errors)
{
    const SgTracksIn *in = tracks.columns;
    const size_t at = (size_t)tracks.first + row;
    const VertexTrack track = {heading_of(tracks.phi[at], tracks.eta[at]),
                               sg_clampf(in->tip[at], -VERTEXING_Z_LIMIT, VERTEXING_Z_LIMIT),
                               in->zip[at], modelled_variance(errors, in->var_tip[at]),
                               modelled_variance(errors, in->var_zip[at])};
    return track;
}

SG_METHOD_INLINE bool is_selected(const Vertices *self, EventTracks tracks, uint32_t row, float z)
{
    const SgTracksIn *in = tracks.columns;
    const uint32_t at = tracks.first + row;
    const bool suits_method =
        self->method == METHOD_MIXTURE
            ? (in->n_hits[at] > 3) | (in->pt[at] <= self->triplet_pt_max)
            : (in->n_hits[at] >= (uint32_t)self->hits_min) & (in->pt[at] >= self->pt_min);
    return suits_method & (in->quality[at] >= self->quality_min) & (fabsf(z) <= VERTEXING_Z_LIMIT);
}

SG_METHOD_INLINE float variance_of(const Vertices *self, EventTracks tracks, uint32_t row)
{
    return sg_clampf(tracks.columns->var_zip[tracks.first + row],
                     self->z_error_min * self->z_error_min, VERTEXING_VARIANCE_LIMIT);
}

/* Never falls as z rises. The bins are finest near the beam spot, which matters only to speed. */
SG_METHOD_INLINE uint32_t sorting_bin(float z, uint32_t n_bins)
{
    const float half_share = 0.5f - 2.5f / (fabsf(z) + 5.0f);
    const float share = 0.5f + copysignf(half_share, z);
    return sg_minu((uint32_t)(int32_t)sg_clampf(share * (float)n_bins, 0.0f, 1e9f), n_bins - 1);
}

/* For two tracks at the same z. */
SG_METHOD_INLINE bool wins_tie(const Vertices *self, EventTracks tracks, uint32_t row,
                               uint32_t other)
{
    const float variance = variance_of(self, tracks, row);
    const float other_variance = variance_of(self, tracks, other);
    const float *pt = tracks.columns->pt + tracks.first;
    if (variance != other_variance) {
        return variance < other_variance;
    }
    return pt[row] != pt[other] ? pt[row] < pt[other] : row < other;
}

/* Fills in the selected tracks, whose rows are in order. `zip` has the z of each row. */
SG_METHOD_INLINE void read_tracks(const Vertices *self, EventTracks tracks, const float *zip,
                                  const Work *work)
{
    const float *pts = tracks.columns->pt + tracks.first;
    const float *var_qpt = tracks.columns->var_qpt + tracks.first;
    FOR_EACH (k, work->n.tracks) {
        const uint32_t row = work->row[k];
        work->z[k] = zip[row];
        work->variance[k] = variance_of(self, tracks, row);
        work->pt2[k] = pts[row];
        work->values[1][k] = var_qpt[row];
    }
    const float pt_max = self->counted_pt_max, unmeasured_pt = self->unmeasured_pt;
    FOR_EACH_IN_LANES (k, work->n.tracks) {
        const float pt =
            vertexing_counted_pt(work->pt2[k], work->values[1][k], pt_max, unmeasured_pt);
        work->pt2[k] = pt * pt;
    }
}

/* Gives each row its z at the beam line. */
SG_METHOD_INLINE void move_to_line(EventTracks tracks, BeamLine line, float *z)
{
    const float *zip = tracks.columns->zip + tracks.first;
    const float *phi = tracks.phi + tracks.first, *eta = tracks.eta + tracks.first;
    FOR_EACH_IN_LANES (row, tracks.count) {
        z[row] = z_at_line(line, heading_of(phi[row], eta[row]), zip[row]);
    }
}

/* A counting sort into as many bins as tracks; then each track finds its place within its bin. */
SG_METHOD_INLINE void select_tracks(const Vertices *self, EventTracks tracks, Work *work)
{
    const float *zip = tracks.columns->zip + tracks.first;
    uint32_t *bin_of = work->indices[0];
    uint32_t *bin_cursor = work->indices[1];
    uint32_t *binned_rows = work->indices[2];
    float *binned_z = work->values[0];
    if (!work->is_simple && !is_z_axis(work->line)) {
        move_to_line(tracks, work->line, work->values[2]);
        zip = work->values[2];
    }
    FOR_EACH_IN_LANES (row, tracks.count) {
        bin_cursor[row] = 0;
        bin_of[row] = sorting_bin(zip[row], tracks.count);
    }
    FOR_EACH (row, tracks.count) {
        bin_of[row] |= 0u - !is_selected(self, tracks, row, zip[row]); /* SG_NONE */
    }
    team_wait();
    FOR_EACH (row, tracks.count) {
        if (bin_of[row] != SG_NONE) {
            sg_atomic_add(&bin_cursor[bin_of[row]], 1);
        }
    }
    work->n.tracks = team_scan(bin_cursor, tracks.count);
    FOR_EACH (row, tracks.count) {
        if (bin_of[row] != SG_NONE) {
            const uint32_t slot = sg_atomic_add(&bin_cursor[bin_of[row]], 1);
            binned_rows[slot] = row;
            binned_z[slot] = zip[row];
        }
    }
    team_wait();
    FOR_EACH (slot, work->n.tracks) {
        const uint32_t row = binned_rows[slot];
        const uint32_t bin = bin_of[row];
        const uint32_t first = bin == 0 ? 0 : bin_cursor[bin - 1];
        const uint32_t end = bin_cursor[bin];
        uint32_t place = first;
        uint32_t n_equal = 0;
        for (size_t other = first; other < end; other++) {
            place += binned_z[other] < binned_z[slot];
            n_equal += binned_z[other] == binned_z[slot];
        }
        for (size_t other = first; n_equal > 1 && other < end; other++) {
            place += binned_z[other] == binned_z[slot] &&
                     wins_tie(self, tracks, binned_rows[other], row);
        }
        work->row[place] = row;
    }
    team_wait();
    read_tracks(self, tracks, zip, work);
    team_wait();
}

#endif
