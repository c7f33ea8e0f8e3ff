/* TrackML's submission format: event_id,hit_id,track_id, with every hit exactly once. */
#include <sagitta/plugin.h>

#include <errno.h>
#include <glib.h>
#include <inttypes.h>

#define HEADER "event_id,hit_id,track_id\n"

/* A column of a kept product; -1 for what is absent. */
typedef struct {
    int product, column;
} KeptColumn;

typedef struct {
    const char *tracks;
    KeptColumn n_hits, members, ids;
    const char *path;
    FILE *file;
} Submission;

static int32_t recognise(const char *path)
{
    g_autofree char *name = g_ascii_strdown(path, -1);
    return g_str_has_suffix(name, ".csv") ? 100 : 0;
}

static KeptColumn find_column(const SgSinkRequest *request, const char *label, const char *name,
                              SgType type)
{
    KeptColumn found = {-1, -1};
    for (uint32_t k = 0; k < request->n_products; k++) {
        const SgSchema *schema = request->products[k]->schema;
        if (g_strcmp0(request->products[k]->label, label) != 0) {
            continue;
        }
        found.product = (int)k;
        const int32_t c = sg_schema_find(schema, name);
        found.column = c >= 0 && sg_schema_column(schema, (uint32_t)c)->type == type ? c : -1;
    }
    return found;
}

static SgStatus find_columns(Submission *self, SgCall *call, const SgSinkRequest *request)
{
    self->n_hits = find_column(request, self->tracks, "n_hits", SG_UINT32);
    self->members = find_column(request, self->tracks, "hits", SG_UINT32);
    if (self->n_hits.column < 0 || self->members.column < 0) {
        return sg_fail_param(call, "tracks", -1,
                             "a .csv output is a TrackML submission, which needs tracks kept as "
                             "'%s'",
                             self->tracks);
    }
    const SgSchema *schema = request->products[self->members.product]->schema;
    const char *hits = sg_schema_column(schema, (uint32_t)self->members.column)->refers_to;
    self->ids = find_column(request, hits, "id", SG_INT64);
    if (self->ids.product < 0) {
        return sg_fail_param(call, "tracks", -1, "a submission lists every hit, so keep '%s' too",
                             hits ? hits : "hits");
    }
    return SG_OK;
}

static SgStatus fail_file(const Submission *self, SgCall *call)
{
    return sg_fail(call, "cannot write %s: %s", self->path, g_strerror(errno));
}

static SgStatus open_sink(void *module, SgCall *call, const SgSinkRequest *request)
{
    Submission *self = module;
    if (!request->path) {
        return sg_fail(call, "needs the name of a file: give --output");
    }
    if (request->provenance->is_unfinished) {
        return sg_fail(call, "the input is unfinished, and a submission has no place to say so; "
                             "complete the run that made it, with --resume");
    }
    if (find_columns(self, call, request) != SG_OK) {
        return call->status;
    }
    self->path = request->path;
    self->file = sg_open_output(call, request->path);
    return !self->file || fputs(HEADER, self->file) >= 0 ? call->status : fail_file(self, call);
}

static const void *column_at(const SgBatch *batch, KeptColumn found)
{
    return batch->products[found.product]->columns[found.column];
}

/* Tracks count from 1. A hit goes to the first that has it; 0 collects the unused ones. */
static uint32_t *assign_hits(const Submission *self, const SgBatch *batch, uint32_t event,
                             uint32_t n_hits)
{
    const SgProduct *tracks = batch->products[self->members.product];
    const uint32_t *counts = column_at(batch, self->n_hits);
    const uint32_t *members = column_at(batch, self->members);
    uint32_t *owners = g_new0(uint32_t, (size_t)n_hits + 1);
    uint32_t item = tracks->item_offsets[event];
    for (uint32_t row = tracks->offsets[event]; row < tracks->offsets[event + 1]; row++) {
        for (const uint32_t end = item + counts[row]; item < end; item++) {
            if (members[item] < n_hits && owners[members[item]] == 0) {
                owners[members[item]] = row - tracks->offsets[event] + 1;
            }
        }
    }
    return owners;
}

static SgStatus write_batch(void *module, SgCall *call, const SgBatch *batch)
{
    const Submission *self = module;
    const uint32_t *offsets = batch->products[self->ids.product]->offsets;
    const int64_t *ids = self->ids.column < 0 ? NULL : column_at(batch, self->ids);
    for (uint32_t event = 0; event < batch->n_events; event++) {
        const uint32_t n_hits = offsets[event + 1] - offsets[event];
        g_autofree uint32_t *owners = assign_hits(self, batch, event, n_hits);
        for (uint32_t hit = 0; hit < n_hits; hit++) {
            if (fprintf(self->file, "%" PRIu64 ",%" PRId64 ",%u\n", batch->source_ids[event],
                        ids ? ids[offsets[event] + hit] : hit, owners[hit]) < 0) {
                return fail_file(self, call);
            }
        }
    }
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(Submission, tracks, .text = "tracks", .help = "The label of the tracks to write"),
    {0},
};

SG_PLUGIN(Submission, .name = "trackml_submission",
          .help = "Writes the track of each hit, as the TrackML challenge's CSV", .params = params,
          .recognise = recognise, .open_sink = open_sink, .write = write_batch,
          .signature = HEADER);
