#include "cli/adapt/track_sample.h"

#include "cli/adapt/products.h"

#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/sensors.h>
#include <sagitta/schemas/tracks.h>

typedef struct {
    const Calibration *calibration;
    SgGeometryIn geometry;
    Vector beam;
    SgHitsIn hits;
    SgHitErrorsIn errors;
    SgTracksIn tracks;
} Event;

static Vector vector_at(const float *x, const float *y, const float *z, uint32_t row)
{
    return (Vector){x[row], y[row], z[row]};
}

static Site site_of_hit(const Event *event, uint32_t hit)
{
    const SgGeometryIn *g = &event->geometry;
    const SgHitErrorsIn *errors = &event->errors;
    const uint32_t module = event->hits.module[hit], layer = g->layer[module];
    const Vector u = vector_at(g->u_x, g->u_y, g->u_z, module);
    const Vector v = vector_at(g->v_x, g->v_y, g->v_z, module);
    const double along_u = errors->along_u[hit], along_v = errors->along_v[hit];
    return (Site){
        .at = add(event->beam, 1, vector_at(event->hits.x, event->hits.y, event->hits.z, hit)),
        .axes = {add(add((Vector){0}, along_v, u), -along_u, v),
                 add(add((Vector){0}, along_u, u), along_v, v)},
        .variance = {(double)errors->var_across[hit] /
                         pow(error_scale(event->calibration, layer, ACROSS), 2),
                     (double)errors->var_along[hit] /
                         pow(error_scale(event->calibration, layer, ALONG), 2)},
        .layer = layer,
        .n_measured = errors->is_strip[hit] ? 1 : 2,
    };
}

static Track make_track(const Event *event, uint32_t row, const uint32_t *hits)
{
    const SgTracksIn *in = &event->tracks;
    const double phi = in->phi[row];
    Track track = {
        .origin = event->beam,
        .perigee = {in->tip[row], in->zip[row], phi, sinh((double)in->eta[row]),
                    in->charge[row] / (double)in->pt[row]},
        .n_sites = MIN(in->n_hits[row] + 1, MAX_SITES),
    };
    const Vector out = {cos(phi), sin(phi), track.perigee[COT]};
    track.sites[0] = (Site){.at = add(event->beam, event->calibration->pipe_radius, out),
                            .axes = {{-out.y, out.x, 0}, {0, 0, 1}}};
    track.sites[0].at.z += track.perigee[ZIP];
    for (uint32_t k = 1; k < track.n_sites; k++) {
        track.sites[k] = site_of_hit(event, hits[k - 1]);
    }
    return track;
}

static void add_event(TrackSample *sample, const Event *event)
{
    const SgTracksIn *in = &event->tracks;
    const uint32_t *hits = in->hits;
    for (uint32_t row = 0; row < in->rows.count; hits += in->n_hits[row++]) {
        /* Scattering says nothing about material unless the momentum is known. */
        if (sqrtf(in->var_qpt[row]) * MIN(in->pt[row], 30.0f) < 0.15f) {
            Track track = make_track(event, row, hits);
            track.event = sample->n_events;
            g_array_append_val(sample->tracks, track);
        }
    }
    sample->n_events++;
}

static int stiffer_first(const void *a, const void *b)
{
    const double first = fabs(((const Track *)a)->perigee[QPT]);
    const double second = fabs(((const Track *)b)->perigee[QPT]);
    return (first > second) - (first < second);
}

void track_sample_gather(TrackSample *sample, SgJob *job, const Calibration *calibration,
                         SampleLimits limits)
{
    *sample = (TrackSample){g_array_new(FALSE, FALSE, sizeof(Track))};
    Event event = {calibration};
    SgBeamSpotIn beam;
    view_condition(sg_job_report(job), "geometry", &SgGeometry_schema, &event.geometry);
    view_condition(sg_job_report(job), "beam_spot", &SgBeamSpot_schema, &beam);
    event.beam = vector_at(beam.x, beam.y, beam.z, 0);
    uint64_t n_hits = 0;
    for (uint32_t n_tried = 0;
         n_tried < limits.events && n_hits < limits.hits && sample->tracks->len < 2 * limits.tracks;
         n_tried++) {
        const SgBatch *batch;
        SgError error;
        const SgStatus status = sg_job_next(job, &batch, &error);
        const char *fault = status == SG_OK ? batch->skip_reason : error.message;
        if (status != SG_END && fault && !sample->first_fault) {
            sample->first_fault = g_strdup(fault);
        }
        if (status != SG_OK) {
            break;
        }
        if (!fault && batch->n_events == 1) {
            view_kept(batch, "hits", &SgHits_schema, &event.hits);
            view_kept(batch, "hits.errors", &SgHitErrors_schema, &event.errors);
            view_kept(batch, "building", &SgTracks_schema, &event.tracks);
            add_event(sample, &event);
            n_hits += event.hits.rows.count;
        } else if (fault && batch->statuses[0] == SG_EVENT_TOO_LARGE) {
            n_hits += limits.hits / 2; /* such events are slow, too */
        }
        sg_job_release(job, batch);
    }
    /* The softest are the least pure, and their masses matter. The sort is stable. */
    g_array_sort(sample->tracks, stiffer_first);
    g_array_set_size(sample->tracks, MIN(sample->tracks->len, limits.tracks));
}

void track_sample_clear(TrackSample *sample)
{
    g_clear_pointer(&sample->tracks, g_array_unref);
    g_clear_pointer(&sample->first_fault, g_free);
}
