#include "plugins/io/tracker_tables/tracker_tables.h"

static bool is_particle_table(const char *path)
{
    return path && !is_folder(path) && csv_has_columns(path, SG_NAMES("px", "py"));
}

static int32_t recognise(const char *path)
{
    g_autoptr(GPtrArray) hit_files = find_hit_files(path, false);
    g_autofree char *detector = find_detector_table(path);
    const bool has_detector = detector && (g_str_equal(detector, path) || is_folder(path));
    if (hit_files->len == 0) {
        return is_particle_table(path) ? 50 : has_detector ? 1 : 0;
    }
    /* Without a detector table this reader cannot succeed by itself, but it can say why. */
    return detector ? 50 : 1;
}

static SgStatus offer_beam_spot(TrackerTables *self, SgCall *call)
{
    SgBeamSpot *spot = &self->beam_spot;
    const bool is_tilted = self->beam_slope_x != 0.0f || self->beam_slope_y != 0.0f;
    if (sg_offer(call, "beam_spot", &SgBeamSpot_schema, is_tilted ? SG_BEAM_SPOT_OPTIONAL : NULL,
                 spot) != SG_OK ||
        !sg_resize(call, &spot->rows, 1)) {
        return call->status;
    }
    spot->x[0] = self->beam_x;
    spot->y[0] = self->beam_y;
    spot->z[0] = self->beam_z;
    spot->sigma_x[0] = spot->sigma_y[0] = self->beam_sigma_xy;
    spot->sigma_z[0] = self->beam_sigma_z;
    if (is_tilted) {
        spot->slope_x[0] = self->beam_slope_x;
        spot->slope_y[0] = self->beam_slope_y;
    }
    return SG_OK;
}

/* Hits belong to the detector beside them; particles can be sent through any. */
static char *choose_detector(const TrackerTables *self, const char *input)
{
    const bool prefers_own = *self->detector && self->particle_table.events.csv;
    char *path = input && !prefers_own ? find_detector_table(input) : NULL;
    if (path || !*self->detector) {
        return path;
    }
    g_autoptr(GPtrArray) hit_files = find_hit_files(self->detector, false);
    const bool is_near = is_folder(self->detector) ||
                         (hit_files->len > 0 && !csv_has_columns(self->detector, SG_NAMES("cx")));
    return is_near ? find_detector_table(self->detector) : g_strdup(self->detector);
}

static SgStatus offer_conditions(TrackerTables *self, SgCall *call, const SgSourceRequest *request)
{
    const char *input = request->path;
    char *named = request->conditions ? find_detector_table(request->conditions) : NULL;
    self->table.path = named ? named : choose_detector(self, input);
    if (!self->table.path) {
        return sg_fail(call, "%s: found no detectors.csv or detectors.csv.gz there%s",
                       input ? input : self->detector,
                       input ? "; put the detector table beside the events, or name it with --set "
                               "input.detector=PATH"
                             : "");
    }
    g_autofree char *other = find_other_detector_table(self->table.path);
    if (other && input && !g_str_equal(input, self->table.path)) {
        return sg_fail(call,
                       "%s differs from %s, and a run has one detector; put the events of each "
                       "into a folder of their own",
                       other, self->table.path);
    }
    if (detector_read(&self->table, call) != SG_OK ||
        (self->measured_sigmas &&
         take_measured_sigmas(self, call, input ? input : self->detector) != SG_OK) ||
        offer_geometry(self, call) != SG_OK) {
        return call->status;
    }
    return offer_beam_spot(self, call);
}

/* Without hits or particles, only the detector table counts as input, not its whole folder. */
static void name_files(const TrackerTables *self, SgCall *call, const char *input)
{
    if (self->hit_files->len == 0) {
        sg_uses_file(call, self->particle_table.events.csv ? input : self->table.path);
    }
    g_autoptr(GPtrArray) files = find_event_files(self->hit_files);
    for (guint i = 0; i < files->len; i++) {
        sg_uses_file(call, files->pdata[i]);
    }
}

static SgStatus open_source(void *module, SgCall *call, const SgSourceRequest *request)
{
    TrackerTables *self = module;
    self->hit_files =
        request->path ? find_hit_files(request->path, self->true_hits) : g_ptr_array_new();
    if (self->hit_files->len == 0 && is_particle_table(request->path)) {
        self->particle_path = g_strdup(request->path);
        particle_table_open(&self->particle_table, self->particle_path, false);
    }
    if (offer_conditions(self, call, request) != SG_OK || request->only_conditions) {
        return call->status;
    }
    name_files(self, call, request->path);
    if (self->particle_table.events.csv) {
        sg_offer(call, "particles", &SgParticles_schema, SG_NAMES("id"), &self->particles);
        return csv_status(self->particle_table.events.csv, call);
    }
    self->unknown_file = request->path ? find_unknown_file(request->path, self->hit_files) : NULL;
    if (self->hit_files->len == 0) {
        self->n_events =
            request->max_events == UINT64_MAX ? (uint64_t)self->events : request->max_events;
        return SG_OK;
    }
    self->n_events = self->hit_files->len;
    SgSchema hits = SgHits_schema;
    hits.is_checked = true;
    sg_offer(call, "hits", &hits, SG_NAMES("id"), &self->hits);
    sg_offer(call, "hits.errors", &SgHitErrors_schema, NULL, &self->errors);
    return offer_truth(self, call);
}

/* Reads the next event of the open table of hits, or of the next table. */
static SgStatus read_hits_and_truth(TrackerTables *self, SgCall *call)
{
    CsvEvents *events = &self->hit_table.events;
    const bool is_first = !events->csv;
    if (is_first) {
        hit_table_open(&self->hit_table, &self->table, self->hit_files->pdata[self->n_read++]);
    }
    const char *path = self->hit_files->pdata[self->n_read - 1];
    const bool is_numbered = events->column != CSV_ABSENT;
    g_auto(CsvList) keys = {0};
    const SgStatus status = hit_table_read(self, call, &keys);
    const bool has_more = is_numbered && events->has_row;
    call->progress = ((double)self->n_read - 1 + (has_more ? csv_progress(events->csv) : 1)) /
                     (double)self->n_events;
    if (is_first && !has_more) {
        call->source_id = event_number(path, call->source_id);
        csv_events_clear(events);
    }
    if (status == SG_END && event_number(path, UINT64_MAX) == UINT64_MAX) {
        return SG_END; /* a table of events that has none */
    }
    if (call->status == SG_OK ? read_truth(self, call, path, &keys) != SG_OK : !is_numbered) {
        call->event_status = SG_EVENT_FAILED; /* the events that follow are not in doubt */
    }
    if (!has_more) {
        csv_events_clear(events);
    }
    return call->status;
}

/* The fault shows only here, since a folder may serve just for its detector. */
static SgStatus refuse_unknown_file(const TrackerTables *self, SgCall *call)
{
    return sg_fail(
        call,
        "%s seems to hold events, but not in a form that can be read%s. Hits are in "
        "eventN-hits.csv or hits.csv, with the columns x, y, z, volume_id, layer_id and "
        "module_id, or geometry_id, tx, ty and tz; or in ACTS's eventN-measurements.csv, which "
        "every event must then have. Particles are given as one file, with "
        "px, py, pz and q. To use the detector alone, give %s as the input",
        self->unknown_file, self->hit_files->len > 0 ? " with the others" : "", self->table.path);
}

static SgStatus read_next(TrackerTables *self, SgCall *call)
{
    if (self->particle_table.events.csv) {
        call->progress = csv_progress(self->particle_table.events.csv);
        return particle_table_read(&self->particle_table, self, call, NULL);
    }
    if (self->unknown_file) {
        return refuse_unknown_file(self, call);
    }
    if (self->hit_files->len == 0 && self->n_read < self->n_events) {
        call->progress = (double)++self->n_read / (double)self->n_events;
        return SG_OK;
    }
    SgStatus status = SG_END;
    while (status == SG_END && (self->hit_table.events.csv || self->n_read < self->n_events)) {
        status = read_hits_and_truth(self, call);
    }
    return status;
}

static SgStatus read_event(void *module, SgCall *call)
{
    TrackerTables *self = module;
    const SgStatus status = read_next(self, call);
    self->n_given += status != SG_END;
    return status;
}

/* Passes over files up to the first that may hold several events. */
static SgStatus seek(void *module, SgCall *call, uint64_t *n_events,
                     G_GNUC_UNUSED uint64_t bookmark)
{
    TrackerTables *self = module;
    const uint64_t wanted = *n_events;
    for (; self->n_single < MIN(self->hit_files->len, wanted); self->n_single++) {
        HitTable table;
        hit_table_open(&table, &self->table, self->hit_files->pdata[self->n_single]);
        const bool is_single = table.events.column == CSV_ABSENT;
        csv_events_clear(&table.events);
        if (!is_single) {
            break;
        }
    }
    const uint64_t start = MIN(wanted, self->hit_files->len ? self->n_single : self->n_events);
    if (wanted < self->n_given && self->particle_table.events.csv) {
        particle_table_clear(&self->particle_table);
        particle_table_open(&self->particle_table, self->particle_path, false);
    }
    if (start > self->n_given || wanted < self->n_given) {
        csv_events_clear(&self->hit_table.events);
        self->n_given = self->n_read = start;
    }
    *n_events = self->n_given;
    return call->status;
}

static SgStatus close_source(void *module, G_GNUC_UNUSED SgCall *call, G_GNUC_UNUSED bool complete)
{
    TrackerTables *self = module;
    particle_table_clear(&self->particle_table);
    csv_events_clear(&self->hit_table.events);
    g_clear_pointer(&self->unknown_file, g_free);
    g_clear_pointer(&self->particle_path, g_free);
    g_clear_pointer(&self->wide_ids, g_hash_table_unref);
    detector_clear(&self->table);
    g_clear_pointer(&self->hit_files, g_ptr_array_unref);
    return SG_OK;
}

#define RESOLUTION(member, default_value, text)                                                    \
    SG_PARAM(TrackerTables, member, .value = (default_value), .min = 1e-5, .max = 100,             \
             .unit = "cm", .help = (text))
#define BEAM_CENTRE(member)                                                                        \
    SG_PARAM(TrackerTables, member, .min = -1000, .max = 1000, .unit = "cm",                       \
             .help = "Centre of the beam spot")

static const SgParam params[] = {
    SG_PARAM(TrackerTables, detector, .is_path = true,
             .help =
                 "The detector table or its folder, unless the input's hits have one beside them"),
    SG_PARAM(TrackerTables, events, .value = 10, .max = INT32_MAX,
             .help = "Empty events to give with a bare detector, unless --events says otherwise"),
    SG_PARAM(TrackerTables, sigma_u, .max = 100, .unit = "cm",
             .help = "Resolution along u for each layer, unless a hit has its own; with none, or "
                     "0, it is pitch / sqrt(12)"),
    SG_PARAM(TrackerTables, sigma_v, .max = 100, .unit = "cm", .help = "Likewise along v"),
    SG_PARAM(
        TrackerTables, error_scale_u, .min = 0.01, .max = 1000,
        .help = "For each layer, a factor on the errors along u or across strips, a hit's own too"),
    SG_PARAM(TrackerTables, error_scale_v, .min = 0.01, .max = 1000,
             .help = "Likewise along v, for hits that measure two coordinates"),
    RESOLUTION(pixel_sigma_u, 0.0015, "Resolution of pixels, if the table has no pitch"),
    RESOLUTION(pixel_sigma_v, 0.0015, "Resolution of pixels, if the table has no pitch"),
    RESOLUTION(strip_sigma_u, 0.0025, "Resolution across strips, if the table has no pitch"),
    RESOLUTION(strip_sigma_v, 0.035, "Resolution along strips, if the table has no pitch"),
    SG_PARAM(TrackerTables, strip_area, .value = 30, .max = 1e9, .unit = "cm^2",
             .help = "A layer has strips if its average module is this large"),
    SG_PARAM(TrackerTables, thickness, .value = 0.03, .min = 1e-4, .max = 10, .unit = "cm",
             .help = "Thickness of a sensor, if the table has none"),
    SG_PARAM(TrackerTables, tolerance, .value = 0.5, .max = 1000, .unit = "cm",
             .help = "A hit that is farther from its module is an error"),
    SG_PARAM(TrackerTables, skip_unknown_modules,
             .help = "Leave out hits on modules that the detector lacks, instead of failing"),
    SG_PARAM(TrackerTables, true_hits,
             .help = "Read ACTS's true crossings, even if the folder has measurements"),
    SG_PARAM(TrackerTables, measured_sigmas,
             .help = "Give each layer's sensors the resolutions that its first measurements state"),
    SG_PARAM(TrackerTables, parallel_strips,
             .help = "The strips of TrackML's wedges are parallel, and do not fan out"),
    BEAM_CENTRE(beam_x),
    BEAM_CENTRE(beam_y),
    BEAM_CENTRE(beam_z),
    SG_PARAM(TrackerTables, beam_slope_x, .min = -0.1, .max = 0.1,
             .help = "Tilt of the beam, dx/dz"),
    SG_PARAM(TrackerTables, beam_slope_y, .min = -0.1, .max = 0.1,
             .help = "Tilt of the beam, dy/dz"),
    SG_PARAM(TrackerTables, beam_sigma_xy, .value = 0.0015, .max = 100, .unit = "cm",
             .help = "Gaussian width of the beam spot"),
    SG_PARAM(TrackerTables, beam_sigma_z, .value = 5.5, .max = 100, .unit = "cm",
             .help = "Gaussian length of the beam spot"),
    {0},
};

SG_PLUGIN(TrackerTables, .name = "tracker_tables",
          .help = "Reads a detector with hits or particles from the CSV tables of TrackML or ACTS",
          .params = params, .recognise = recognise, .open_source = open_source, .read = read_event,
          .close = close_source, .seek = seek, .seeks_anywhere = true, .omits_empty_events = true);
