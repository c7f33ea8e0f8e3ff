/* Lists the hard tracks of an event, with their momenta. One text makes the CPU's and the GPU's
 * method; <sagitta/kernels/team.h> has its rules and its tools. */
#include <sagitta/kernels/team.h>
#include <sagitta/schemas/tracks.h>

#define MOMENTA_COLUMNS(X, View)                                                                   \
    X(View, uint32_t, track, .refers_to = "tracks", .description = "The track")                    \
    X(View, float, p, .unit = "GeV", .description = "Its momentum")
SG_SCHEMA(Momenta, MOMENTA_COLUMNS, .name = "my_plugin", .description = "One row per hard track");

typedef struct {
    float pt_min;
    SgTracksIn tracks;
    Momenta momenta;
} Module;

/* A team of threads runs this for each event, and shares the rounds of the loop. */
SG_INLINE void produce(const Module *self, SgTeam *team)
{
    const SgTracksIn *tracks = &self->tracks;
    SG_FOR_EACH (team, track, tracks->rows.count) {
        if (tracks->pt[track] >= self->pt_min) {
            const uint32_t row = sg_add_row(team, &self->momenta.rows);
            self->momenta.track[row] = track;
            /* Unlike libm's coshf, sg_coshf gives the same bits on every device. */
            self->momenta.p[row] = tracks->pt[track] * sg_coshf(tracks->eta[track]);
        }
    }
}

static const SgParam params[] = {
    SG_PARAM(Module, pt_min, .value = 2, .max = 1e4, .unit = "GeV", .help = "Lowest pT"), {0}};
static const SgPort inputs[] = {SG_INPUT(Module, tracks, SgTracks, .help = "All tracks"), {0}};
static const SgPort outputs[] = {SG_OUTPUT(Module, momenta, Momenta, .help = "Hard tracks"), {0}};

SG_PRODUCER(Module, produce, .name = "my_plugin", .help = "Lists the momenta of hard tracks",
            .params = params, .inputs = inputs, .outputs = outputs);
