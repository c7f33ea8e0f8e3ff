#include "tests/toys/toys.h"

static SgStatus pick_cpu(void *module, SgCall *call)
{
    Pick *self = module;
    if (!sg_resize(call, &self->picks.rows, self->numbers.rows.count) ||
        !sg_resize(call, &self->counts.rows, 1)) {
        return call->status;
    }
    uint32_t picked = 0;
    for (uint32_t row = 0; row < self->numbers.rows.count; row++) {
        self->picks.row[picked] = row;
        picked += self->numbers.value[row] >= (uint32_t)self->least;
    }
    self->counts.seen[0] = self->numbers.rows.count;
    self->counts.picked[0] = picked;
    return sg_resize(call, &self->picks.rows, picked) ? SG_OK : call->status;
}

static const SgParam params[] = {SG_PARAM(Pick, least, .required = true, .help = "The cut"), {0}};

static const SgPort inputs[] = {SG_INPUT(Pick, numbers, Numbers, .help = "To pick from"), {0}};

static const SgPort outputs[] = {
    SG_OUTPUT(Pick, picks, Picks, .help = "Those that pass"),
    SG_OUTPUT(Pick, counts, PickCounts, .help = "How many passed"),
    {0},
};

SG_PLUGIN(Pick, .name = "toy_pick", .params = params, .inputs = inputs, .outputs = outputs,
          .produce_cpu = pick_cpu, .produce_gpu = SG_IF_GPU(pick_gpu));
