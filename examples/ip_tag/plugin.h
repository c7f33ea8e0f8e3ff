/* An impact-parameter tagger: finds the tracks that miss the leading vertex, as those from a b
 * hadron's decay do. doc/tutorial.md explains it. */
#include <sagitta/kernels/maths.h>
#include <sagitta/plugin.h>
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

SG_METHOD(produce_gpu);

SG_INLINE float significance(const Module *self, uint32_t track, uint32_t vertex)
{
    const SgTracksIn *tracks = &self->tracks;
    const SgSinCos phi = sg_sincosf(tracks->phi[track]);
    const float e = sg_expf(tracks->eta[track]), cot = (e - 1 / e) / 2;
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

/* The event's `n_vertices` vertices start at row `leading`. */
SG_INLINE bool is_displaced(const Module *self, uint32_t track, uint32_t leading,
                            uint32_t n_vertices)
{
    const SgTracksIn *tracks = &self->tracks;
    if (n_vertices == 0 || tracks->pt[track] < self->pt_min ||
        fabsf(tracks->tip[track]) > self->distance_max ||
        fabsf(tracks->zip[track] - self->vertices.z[leading]) > self->distance_max) {
        return false;
    }
    /* A track from pileup misses the leading vertex too, but fits its own. */
    for (uint32_t vertex = leading; vertex < leading + n_vertices; vertex++) {
        if (!(significance(self, track, vertex) >= self->significance_min)) {
            return false;
        }
    }
    return true;
}
