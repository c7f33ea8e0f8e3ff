/* A plugin with a product of its own: pairs of oppositely charged tracks, and their mass. */
#include <sagitta/kernels/maths.h>
#include <sagitta/plugin.h>
#include <sagitta/schemas/tracks.h>

#define PAIRS_COLUMNS(X, View)                                                                     \
    X(View, uint32_t, plus, .refers_to = "tracks", .description = "The positive track")            \
    X(View, uint32_t, minus, .refers_to = "tracks", .description = "The negative track")           \
    X(View, float, mass, .unit = "GeV", .description = "Invariant mass, for massless particles")
SG_SCHEMA(Pairs, PAIRS_COLUMNS, .name = "track_pairs", .description = "One row per pair");

typedef struct {
    float pt_min;
    SgTracksIn tracks;
    Pairs pairs;
} TrackPairs;

static float mass(const SgTracksIn *tracks, uint32_t a, uint32_t b)
{
    const float e = sg_expf(tracks->eta[a] - tracks->eta[b]);
    const float opening = e + 1 / e - 2 * sg_sincosf(tracks->phi[a] - tracks->phi[b]).cos;
    return sqrtf(sg_maxf(tracks->pt[a] * tracks->pt[b] * opening, 0));
}

static SgStatus produce(void *module, SgCall *call)
{
    TrackPairs *self = module;
    const SgTracksIn *tracks = &self->tracks;
    for (uint32_t a = 0; a < tracks->rows.count; a++) {
        for (uint32_t b = 0; b < tracks->rows.count; b++) {
            if (tracks->charge[a] > tracks->charge[b] &&
                sg_minf(tracks->pt[a], tracks->pt[b]) >= self->pt_min) {
                const uint32_t row = self->pairs.rows.count;
                if (!sg_resize(call, &self->pairs.rows, row + 1)) {
                    return call->status;
                }
                self->pairs.plus[row] = a;
                self->pairs.minus[row] = b;
                self->pairs.mass[row] = mass(tracks, a, b);
            }
        }
    }
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(TrackPairs, pt_min, .value = 2, .max = 1e4, .unit = "GeV", .help = "Lowest pT"), {0}};
static const SgPort inputs[] = {SG_INPUT(TrackPairs, tracks, SgTracks, .help = "Tracks"), {0}};
static const SgPort outputs[] = {SG_OUTPUT(TrackPairs, pairs, Pairs, .help = "The pairs"), {0}};

SG_PLUGIN(TrackPairs, .name = "track_pairs", .help = "Pairs tracks of opposite charge",
          .params = params, .inputs = inputs, .outputs = outputs, .produce_cpu = produce);
