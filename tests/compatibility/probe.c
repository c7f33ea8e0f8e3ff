/* An outside plugin that uses much of the interface: each kind of parameter, a table, scratch
 * memory, a list, a tally, and the refusal of an event. It lists the tracks in bins of pT. */
#include <sagitta/plugin.h>
#include <sagitta/schemas/tracks.h>

#define BINS_COLUMNS(X, View)                                                                      \
    X(View, int64_t, tag, .description = "The bin's tag")                                          \
    X(View, double, edge, .unit = "GeV", .description = "Its lower edge")                          \
    X(View, uint32_t, n_tracks, .description = "Number of tracks above the edge")                  \
    X(View, uint32_t, tracks, .counted_by = "n_tracks", .refers_to = "tracks",                     \
      .description = "Those")
SG_SCHEMA(Bins, BINS_COLUMNS, .name = "probe_bins", .description = "One row per bin");

#define SEEN_COLUMNS(X, View)                                                                      \
    X(View, uint32_t, tracks, .description = "Tracks")                                             \
    X(View, uint32_t, listed, .ratio = "share", .ratio_of = "tracks", .description = "Those listed")
SG_SCHEMA(Seen, SEEN_COLUMNS, .name = "probe_seen", .description = "Totals", .kind = SG_TALLY);

typedef struct {
    int32_t tag;
    float edge;
} Bin;

typedef struct {
    SgRecords bins;
    SgInts refuse;
    SgFloats scale;
    int32_t unit;
    const char *reason;
    bool is_strict;
    float *edges;
    SgTracksIn tracks;
    Bins out;
    Seen seen;
} Probe;

static SgStatus prepare(void *module, SgCall *call)
{
    Probe *self = module;
    if (self->scale.count != 1) {
        return sg_fail_param(call, "scale", -1, "it takes one number");
    }
    float *edges = sg_table(call, (void *)&self->edges, self->bins.count, sizeof(float));
    for (uint32_t bin = 0; edges && bin < self->bins.count; bin++) {
        const float edge = ((const Bin *)self->bins.values)[bin].edge;
        edges[bin] = edge * self->scale.values[0] / (self->unit ? 1000.0f : 1.0f);
    }
    return call->status;
}

static SgStatus produce(void *module, SgCall *call)
{
    Probe *self = module;
    for (uint32_t i = 0; self->is_strict && i < self->refuse.count; i++) {
        if ((uint64_t)self->refuse.values[i] == call->source_id) {
            return sg_fail(call, "%s", self->reason);
        }
    }
    const uint32_t n_tracks = self->tracks.rows.count;
    uint32_t *listed = SG_SCRATCH(call, uint32_t, (size_t)n_tracks * self->bins.count);
    if (!listed || !sg_resize(call, &self->out.rows, self->bins.count) ||
        !sg_resize(call, &self->seen.rows, 1)) {
        return call->status;
    }
    uint32_t n_listed = 0;
    for (uint32_t bin = 0; bin < self->bins.count; bin++) {
        const uint32_t first = n_listed;
        for (uint32_t track = 0; track < n_tracks; track++) {
            if (self->tracks.pt[track] > self->edges[bin]) {
                listed[n_listed++] = track;
            }
        }
        self->out.tag[bin] = ((const Bin *)self->bins.values)[bin].tag;
        self->out.edge[bin] = (double)self->edges[bin];
        self->out.n_tracks[bin] = n_listed - first;
    }
    if (!sg_resize(call, &self->out.items, n_listed)) {
        return call->status;
    }
    for (uint32_t item = 0; item < n_listed; item++) {
        self->out.tracks[item] = listed[item];
    }
    self->seen.tracks[0] = n_tracks;
    self->seen.listed[0] = n_listed;
    return SG_OK;
}

static const SgParam fields[] = {SG_PARAM(Bin, tag, .value = -7, .help = "Any number"),
                                 SG_PARAM(Bin, edge, .required = true, .help = "Lowest pT"),
                                 {0}};
static const SgParam params[] = {
    SG_PARAM(Probe, bins, .fields = fields, .record_size = sizeof(Bin), .help = "The bins"),
    SG_PARAM(Probe, refuse, .help = "Events to refuse"),
    SG_PARAM(Probe, scale, .text = "[2]", .min = 1, .max = 10, .help = "Multiplies the edges"),
    SG_PARAM(Probe, unit, .choices = SG_NAMES("GeV", "MeV"), .help = "Of the edges"),
    SG_PARAM(Probe, reason, .text = "it was asked to", .help = "Why events are refused"),
    SG_PARAM(Probe, is_strict, .value = true, .help = "Whether they are"),
    {0}};
static const SgPort inputs[] = {SG_INPUT(Probe, tracks, SgTracks, .columns = SG_NAMES("pt")), {0}};
static const SgPort outputs[] = {SG_OUTPUT(Probe, out, Bins, .help = "The bins"),
                                 SG_OUTPUT(Probe, seen, Seen, .help = "The totals"),
                                 {0}};

SG_PLUGIN(Probe, .name = "probe", .help = "Lists tracks above some pT", .params = params,
          .inputs = inputs, .outputs = outputs, .prepare = prepare, .produce_cpu = produce);
