#include "plugin.h"

static SgStatus prepare(void *module, SgCall *call)
{
    Module *self = module;
    if (self->beam_spot.rows.count != 1) {
        return sg_fail(call, "the beam spot must have one row");
    }
    self->beam_var_x = self->beam_spot.sigma_x[0] * self->beam_spot.sigma_x[0];
    self->beam_var_y = self->beam_spot.sigma_y[0] * self->beam_spot.sigma_y[0];
    return SG_OK;
}

static SgStatus produce_cpu(void *module, SgCall *call)
{
    Module *self = module;
    if (!sg_resize(call, &self->tags.rows, self->tracks.rows.count)) {
        return call->status;
    }
    uint32_t count = 0;
    for (uint32_t track = 0; track < self->tracks.rows.count; track++) {
        if (is_displaced(self, track, 0, self->vertices.rows.count)) {
            self->tags.track[count] = track;
            self->tags.significance[count++] = significance(self, track, 0);
        }
    }
    const bool is_tagged = count >= (uint32_t)self->tracks_min;
    return sg_resize(call, &self->tags.rows, is_tagged ? count : 0) ? SG_OK : call->status;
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

SG_PLUGIN(Module, .name = "ip_tag", .help = "Tags events by tracks that miss the leading vertex",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = produce_cpu, .produce_gpu = SG_IF_GPU(produce_gpu));
