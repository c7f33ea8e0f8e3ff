/* Fits each vertex in space to the tracks that it lists, and writes its position. */
#ifndef PLUGINS_TRACKING_VERTICES_LOCATE_H
#define PLUGINS_TRACKING_VERTICES_LOCATE_H

#include "plugins/tracking/vertices/select.h"

enum { LOCATING_STEPS_MAX = 8 };

/* The tracks in the order of the output's list. They take the place of the temporary columns. */
typedef struct {
    float *sin, *cos, *cot, *tip, *zip, *var_tip, *var_zip;
} ListedTracks;

SG_METHOD_INLINE ListedTracks read_listed_tracks(const Vertices *self, EventTracks tracks,
                                                 const Work *work, uint32_t first, uint32_t end)
{
    const ListedTracks listed = {work->z,
                                 work->variance,
                                 work->values[0],
                                 work->values[1],
                                 work->values[2],
                                 (float *)work->indices[0],
                                 (float *)work->indices[1]};
    const ErrorModel errors = error_model(self);
    const uint32_t *rows = work->list;
    FOR_RANGE_IN_WARP (item, first, end) {
        const VertexTrack track = read_track(tracks, rows[item], errors);
        listed.sin[item] = track.heading.sin;
        listed.cos[item] = track.heading.cos;
        listed.cot[item] = track.heading.cot;
        listed.tip[item] = track.tip;
        listed.zip[item] = track.zip;
        listed.var_tip[item] = track.var_tip;
        listed.var_zip[item] = track.var_zip;
    }
    return listed;
}

SG_METHOD_INLINE VertexEquations sum_equations(ListedTracks listed, uint32_t first, uint32_t end,
                                               VertexPoint at, float doubt)
{
    SUM(xx);
    SUM(xy);
    SUM(yy);
    SUM(xz);
    SUM(yz);
    SUM(zz);
    SUM(x);
    SUM(y);
    SUM(z);
    FOR_TERMS (k, first, end) {
        const VertexTrack track = {{listed.sin[k], listed.cos[k], listed.cot[k]},
                                   listed.tip[k],
                                   listed.zip[k],
                                   listed.var_tip[k],
                                   listed.var_zip[k]};
        const VertexEquations part = track_equations(track, at, doubt);
        ADD_TERM(xx, k, part.xx);
        ADD_TERM(xy, k, part.xy);
        ADD_TERM(yy, k, part.yy);
        ADD_TERM(xz, k, part.xz);
        ADD_TERM(yz, k, part.yz);
        ADD_TERM(zz, k, part.zz);
        ADD_TERM(x, k, part.x);
        ADD_TERM(y, k, part.y);
        ADD_TERM(z, k, part.z);
    }
    const VertexEquations total = {sum_total(&xx), sum_total(&xy), sum_total(&yy),
                                   sum_total(&xz), sum_total(&yz), sum_total(&zz),
                                   sum_total(&x),  sum_total(&y),  sum_total(&z)};
    return total;
}

/* Starts from the beam line. Each step renews the tracks' weights, and leaves about a quarter of
 * its own length to go. */
SG_METHOD_INLINE VertexPoint locate_vertex(const Vertices *self, ListedTracks listed,
                                           uint32_t first, uint32_t count, VertexPoint beam)
{
    VertexPoint point = beam;
    float doubt = self->beam_width2;
    float track_variance = 0.0f; /* across the beam, of a typical track */
    for (int step = 0; step < LOCATING_STEPS_MAX; step++) {
        const VertexEquations equations = sum_equations(listed, first, first + count, point, doubt);
        const VertexPoint next = solve_vertex(equations, point, beam);
        const float shift2 =
            (next.x - point.x) * (next.x - point.x) + (next.y - point.y) * (next.y - point.y);
        if (!(shift2 < 1e4f && next.var_x > 0.0f && next.var_y > 0.0f && next.var_z < 1e30f)) {
            return beam; /* only absurd tracks get here */
        }
        point = next;
        track_variance = (float)count / (equations.xx + equations.yy);
        if (doubt < 4.0f * track_variance && shift2 < 3.0f * (point.var_x + point.var_y)) {
            break;
        }
        doubt = shift2;
    }
    /* Near the beam line, a mixture finds z better, since it shares tracks between vertices. A
     * small vertex may also leave the line by chance. */
    const float dx = point.x - beam.x, dy = point.y - beam.y;
    const bool is_apart = dx * dx + dy * dy > 4.0f * track_variance &&
                          dx * dx / point.var_x + dy * dy / point.var_y > 25.0f;
    const bool is_wide = self->beam_width2 > 4.0f * track_variance;
    if (!(is_apart || is_wide) || self->method != METHOD_MIXTURE) {
        point.z = beam.z;
        point.var_z = beam.var_z;
    }
    return point;
}

/* A variance of 0 in z stands for the error that the vertex has. */
SG_METHOD_INLINE VertexPoint point_on_beam(const Vertices *self, BeamLine line, float z)
{
    const VertexPoint point = {line.x + line.slope_x * z,
                               line.y + line.slope_y * z,
                               z,
                               self->beam_var_x,
                               0.0f,
                               self->beam_var_y,
                               0.0f};
    return point;
}

SG_METHOD_INLINE void write_point(const SgVertices *out, uint32_t row, VertexPoint point,
                                  float z_error)
{
    out->x[row] = point.x;
    out->y[row] = point.y;
    out->z[row] = point.z;
    out->var_x[row] = point.var_x;
    out->cov_xy[row] = point.cov_xy;
    out->var_y[row] = point.var_y;
    out->z_error[row] = point.var_z > 0.0f ? sqrtf(point.var_z) : z_error;
}

/* A vertex that is measured far worse than the beam is wide just gets the beam's x and y. The
 * event's rows begin at `first_row` of `out`. */
SG_METHOD_INLINE void locate_vertices(const Vertices *self, EventTracks tracks, const Work *work,
                                      const SgVertices *out, uint32_t first_row)
{
    const BeamLine line = tracks.has_headings ? work->line : self->beam_line;
    const float error_max = tracks.has_headings ? self->fitted_error_max : -1.0f;
    FOR_EACH (rank, work->n.reported) {
        const Vertex *vertex = &work->vertices[work->ranking[rank]];
        if (!(vertex->z_error <= error_max)) {
            write_point(out, first_row + rank, point_on_beam(self, line, vertex->z),
                        vertex->z_error);
        }
    }
    FOR_EACH_BY_WARP (rank, work->n.reported) {
        const Vertex *vertex = &work->vertices[work->ranking[rank]];
        if (vertex->z_error <= error_max) {
            const uint32_t first = work->first_item[rank];
            const ListedTracks listed =
                read_listed_tracks(self, tracks, work, first, first + vertex->n_tracks);
            const VertexPoint point = locate_vertex(self, listed, first, vertex->n_tracks,
                                                    point_on_beam(self, line, vertex->z));
            if (leads_warp()) {
                write_point(out, first_row + rank, point, vertex->z_error);
            }
        }
    }
}

#endif
