// Lists the hard tracks of an event, with their momenta. One text makes the CPU's and the GPU's
// method; <sagitta/kernels/team.h> has its rules and its tools.
#include <sagitta/kernels/team.h>
#include <sagitta/schemas/tracks.h>

#define MOMENTA_COLUMNS(X, View)                                                                   \
    X(View, uint32_t, track, .refers_to = "tracks", .description = "The track")                    \
    X(View, float, p, .unit = "GeV", .description = "Its momentum")
SG_SCHEMA(Momenta, MOMENTA_COLUMNS, .name = "my_plugin", .description = "One row per hard track");

// The core fills and copies it, so it has no constructor, and no member that needs one.
struct Module {
    float pt_min;
    SgTracksIn tracks;
    Momenta momenta;

    // Unlike std::cosh, sg_coshf gives the same bits on every device.
    SG_INLINE_MEMBER float momentum(uint32_t track) const
    {
        return tracks.pt[track] * sg_coshf(tracks.eta[track]);
    }
};

// A team of threads runs this for each event, and shares the rounds of the loop.
SG_INLINE void produce(const Module *self, SgTeam *team)
{
    SG_FOR_EACH (team, track, self->tracks.rows.count) {
        if (self->tracks.pt[track] >= self->pt_min) {
            const auto row = sg_add_row(team, &self->momenta.rows);
            self->momenta.track[row] = track;
            self->momenta.p[row] = self->momentum(track);
        }
    }
}

static const SgParam params[] = {
    SG_PARAM(Module, pt_min, .value = 2, .max = 1e4, .unit = "GeV", .help = "Lowest pT"), {}};
static const SgPort inputs[] = {SG_INPUT(Module, tracks, SgTracks, .help = "All tracks"), {}};
static const SgPort outputs[] = {SG_OUTPUT(Module, momenta, Momenta, .help = "Hard tracks"), {}};

SG_PRODUCER(Module, produce, .name = "my_plugin", .help = "Lists the momenta of hard tracks",
            .params = params, .inputs = inputs, .outputs = outputs);
