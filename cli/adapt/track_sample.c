#include "cli/adapt/track_sample.h"

#include "cli/adapt/products.h"

#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/sensors.h>
#include <sagitta/schemas/tracks.h>

typedef struct {
    const Calibration *calibration;
    double tesla;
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
        .material = parameter_of(layer, MATERIAL),
        .n_measured = errors->is_strip[hit] ? 1 : 2,
    };
}

/* ---- Passive material. A helix from the beam line tells well enough where it is crossed. ---- */

static double curvature_of(const Event *event, const Track *track)
{
    const double curvature = -(double)SG_GEV_PER_TESLA_CM * event->tesla * track->perigee[QPT];
    return copysign(MAX(fabs(curvature), 1e-9), curvature);
}

/* Across z, to a cylinder or a disk; infinite if the track does not get there. */
static double path_to(const Event *event, const Track *track, bool is_barrel, double position)
{
    const double half = curvature_of(event, track) / 2;
    const double path =
        is_barrel ? asin(half * position) / half
                  : (position - track->origin.z - track->perigee[ZIP]) / track->perigee[COT];
    return path > 0 && fabs(half * path) < G_PI_2 ? path : (double)INFINITY;
}

static double path_to_hit(const Event *event, const Track *track, const Site *hit)
{
    const bool is_barrel = event->calibration->layers[hit->layer].is_barrel;
    return path_to(event, track, is_barrel, is_barrel ? hypot(hit->at.x, hit->at.y) : hit->at.z);
}

typedef struct {
    double path;
    Site site;
} Passage;

static Passage passage_through(const Event *event, const Track *track, bool is_barrel,
                               double position, uint32_t material)
{
    const double path = path_to(event, track, is_barrel, position);
    const double half = curvature_of(event, track) / 2, phi = track->perigee[PHI] + half * path;
    const Vector out = {cos(phi), sin(phi), 0}, ahead = {0, 0, 1};
    Site site = {.at = add(track->origin, sin(half * path) / half, out),
                 .axes = {cross(ahead, out), is_barrel ? ahead : out},
                 .layer = SG_NONE,
                 .material = material};
    site.at.z += track->perigee[ZIP] + path * track->perigee[COT];
    return (Passage){path, site};
}

/* Near a layer's edge, a track without a hit has most likely passed beside it. */
static bool is_well_inside(const LayerFacts *layer, Vector at)
{
    const double along = layer->is_barrel ? at.z : hypot(at.x, at.y);
    const double margin = 0.03 * (layer->high - layer->low);
    return along > layer->low + margin && along < layer->high - margin;
}

static int nearer_first(const void *a, const void *b)
{
    const double first = ((const Passage *)a)->path, second = ((const Passage *)b)->path;
    return (first > second) - (first < second);
}

static GArray *list_passages(const Event *event, const Track *track, const uint32_t *hits,
                             uint32_t n_hits)
{
    const Calibration *c = event->calibration;
    GArray *list = g_array_new(FALSE, FALSE, sizeof(Passage));
    Passage passage = passage_through(event, track, true, c->pipe_radius, PIPE_MATERIAL);
    g_array_append_val(list, passage);
    for (uint32_t tube = 0; tube < c->n_tubes; tube++) {
        passage = passage_through(event, track, true, c->tube_radii[tube], FIRST_TUBE + tube);
        g_array_append_val(list, passage);
    }
    for (uint32_t layer = 0; layer < c->n_layers; layer++) {
        const LayerFacts *facts = &c->layers[layer];
        passage = passage_through(event, track, facts->is_barrel, facts->position,
                                  parameter_of(layer, MATERIAL));
        passage.site.layer = layer;
        bool is_hole = is_well_inside(facts, passage.site.at);
        for (uint32_t k = 0; is_hole && k < n_hits; k++) {
            is_hole = event->geometry.layer[event->hits.module[hits[k]]] != layer;
        }
        if (is_hole) {
            g_array_append_val(list, passage);
        }
    }
    g_array_sort(list, nearer_first);
    return list;
}

/* ---- Tracks ---- */

static Track make_track(const Event *event, uint32_t row, const uint32_t *hits)
{
    const SgTracksIn *in = &event->tracks;
    Track track = {
        .origin = event->beam,
        .perigee = {in->tip[row], in->zip[row], in->phi[row], sinh((double)in->eta[row]),
                    in->charge[row] / (double)in->pt[row]},
    };
    g_autoptr(GArray) passages = list_passages(event, &track, hits, in->n_hits[row]);
    for (uint32_t k = 0, next = 0; k < in->n_hits[row] && track.n_sites < MAX_SITES;) {
        const Site hit = site_of_hit(event, hits[k]);
        const Passage *passage = &g_array_index(passages, Passage, next);
        if (next < passages->len && passage->path < path_to_hit(event, &track, &hit)) {
            track.sites[track.n_sites++] = passage->site;
            next++;
            continue;
        }
        if (track.n_sites > 0) {
            Site *last = &track.sites[track.n_sites - 1];
            last->is_overlap = last->layer == hit.layer;
        }
        track.sites[track.n_sites++] = hit;
        k++;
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

void track_sample_gather(TrackSample *sample, SgJob *job, const Calibration *calibration,
                         double tesla, SampleLimits limits)
{
    *sample = (TrackSample){g_array_new(FALSE, FALSE, sizeof(Track))};
    Event event = {calibration, tesla};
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
    sample->n_stiff = MIN(sample->tracks->len, limits.tracks);
}

void track_sample_clear(TrackSample *sample)
{
    g_clear_pointer(&sample->tracks, g_array_unref);
    g_clear_pointer(&sample->first_fault, g_free);
}
