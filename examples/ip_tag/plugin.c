/* An impact-parameter tagger: finds the tracks that miss the leading vertex, as those from a b
 * hadron's decay do. doc/tutorial.md explains it. */
#include <sagitta/kernels/team.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/tracks.h>
#include <sagitta/schemas/vertices.h>

#define TAGS_COLUMNS(X, View)                                                                      \
    X(View, uint32_t, track, .refers_to = "tracks", .description = "The displaced track")          \
    X(View, float, significance, .description = "Distance from the leading vertex, in sigmas")
SG_SCHEMA(Tags, TAGS_COLUMNS, .name = "ip_tags", .description = "One row per displaced track");

typedef struct {
    float pt_min, distance_max, significance_min;
    int32_t tracks_min;
    float beam_var_x, beam_var_y; /* set by prepare() */
    SgBeamSpotIn beam_spot;
    SgTracksIn tracks;
    SgVerticesIn vertices;
    Tags tags;
} Module;

SG_INLINE float significance(const Module *self, uint32_t track, uint32_t vertex)
{
    const SgTracksIn *tracks = &self->tracks;
    const SgSinCos phi = sg_sincosf(tracks->phi[track]);
    const float cot = sg_sinhf(tracks->eta[track]);
    const float tip = tracks->tip[track], dz = tracks->zip[track] - self->vertices.z[vertex];
    const float z_error = self->vertices.z_error[vertex];

    /* The collision lies anywhere within the beam's width. Across the track that adds to tip, and
     * along it, through the slope, to dz. */
    const float sin2 = phi.sin * phi.sin, cos2 = phi.cos * phi.cos;
    const float across = self->beam_var_x * sin2 + self->beam_var_y * cos2;
    const float along = self->beam_var_x * cos2 + self->beam_var_y * sin2;
    const float var_tip = tracks->var_tip[track] + across;
    const float var_dz = tracks->var_zip[track] + z_error * z_error + cot * cot * along;
    const float cov = (self->beam_var_y - self->beam_var_x) * phi.sin * phi.cos * cot;

    /* The chi-square of tip, and that of dz once tip is known. */
    const float rest = dz - tip * cov / var_tip;
    return sqrtf(tip * tip / var_tip + rest * rest / (var_dz - cov * cov / var_tip));
}

SG_INLINE bool is_displaced(const Module *self, uint32_t track)
{
    const SgTracksIn *tracks = &self->tracks;
    if (self->vertices.rows.count == 0 || tracks->pt[track] < self->pt_min ||
        fabsf(tracks->tip[track]) > self->distance_max ||
        fabsf(tracks->zip[track] - self->vertices.z[0]) > self->distance_max) {
        return false;
    }
    /* A track from pileup misses the leading vertex too, but fits its own. */
    for (uint32_t vertex = 0; vertex < self->vertices.rows.count; vertex++) {
        if (!(significance(self, track, vertex) >= self->significance_min)) {
            return false;
        }
    }
    return true;
}

SG_INLINE void produce(const Module *self, SgTeam *team)
{
    const SgIndices found = SG_WHERE(team, i, self->tracks.rows.count, is_displaced(self, i));
    if (found.count >= (uint32_t)self->tracks_min) {
        sg_add_rows(team, &self->tags.rows, found.count);
        SG_FOR_EACH (team, row, found.count) {
            self->tags.track[row] = found.at[row];
            self->tags.significance[row] = significance(self, found.at[row], 0);
        }
    }
}

static SgStatus prepare(void *module, SgCall *call)
{
    Module *self = (Module *)module;
    if (self->beam_spot.rows.count != 1) {
        return sg_fail(call, "the beam spot must have one row");
    }
    self->beam_var_x = self->beam_spot.sigma_x[0] * self->beam_spot.sigma_x[0];
    self->beam_var_y = self->beam_spot.sigma_y[0] * self->beam_spot.sigma_y[0];
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(Module, pt_min, .value = 1, .max = 1e4, .unit = "GeV", .help = "Lowest pT"),
    SG_PARAM(Module, distance_max, .value = 0.2, .max = 100, .unit = "cm",
             .help = "Largest |tip|, and distance in z from the leading vertex"),
    SG_PARAM(Module, significance_min, .value = 4, .max = 1e4,
             .help = "Standard deviations by which a track must miss every vertex"),
    SG_PARAM(Module, tracks_min, .value = 3, .min = 1, .max = INT32_MAX,
             .help = "An event with fewer displaced tracks gets no rows"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Module, tracks, SgTracks, .help = "The tracks to judge"),
    SG_INPUT(Module, vertices, SgVertices, .columns = SG_NAMES("z", "z_error"),
             .help = "The collisions, with the leading one first"),
    SG_INPUT(Module, beam_spot, SgBeamSpot, .help = "Its width limits where a vertex can be"),
    {0},
};

static const SgPort outputs[] = {SG_OUTPUT(Module, tags, Tags, .help = "Displaced tracks"), {0}};

SG_PRODUCER(Module, produce, .name = "ip_tag",
            .help = "Tags events by tracks that miss the leading vertex", .params = params,
            .inputs = inputs, .outputs = outputs, .prepare = prepare);
