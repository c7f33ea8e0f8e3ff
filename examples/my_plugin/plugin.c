/* The CPU method, which sees one event, and the tables that describe the plugin. */
#include "plugin.h"

static SgStatus produce_cpu(void *module, SgCall *call)
{
    Module *self = module;
    for (uint32_t track = 0; track < self->tracks.rows.count; track++) {
        if (self->tracks.pt[track] >= self->pt_min) {
            const uint32_t row = self->momenta.rows.count;
            if (!sg_resize(call, &self->momenta.rows, row + 1)) {
                return call->status;
            }
            self->momenta.track[row] = track;
            self->momenta.p[row] = momentum(&self->tracks, track);
        }
    }
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(Module, pt_min, .value = 2, .max = 1e4, .unit = "GeV", .help = "Lowest pT"), {0}};
static const SgPort inputs[] = {SG_INPUT(Module, tracks, SgTracks, .help = "All tracks"), {0}};
static const SgPort outputs[] = {SG_OUTPUT(Module, momenta, Momenta, .help = "Hard tracks"), {0}};

SG_PLUGIN(Module, .name = "my_plugin", .help = "Lists the hard tracks, with their momenta",
          .params = params, .inputs = inputs, .outputs = outputs, .produce_cpu = produce_cpu,
          .produce_gpu = SG_IF_GPU(produce_gpu));
