#include "tests/toys/toys.h"

static SgStatus expand_cpu(void *module, SgCall *call)
{
    Expand *self = module;
    const bool has_offset = sg_is_bound(self->offset.rows) && self->offset.rows.count > 0;
    const uint32_t start = (uint32_t)self->start + (has_offset ? self->offset.value[0] : 0);
    for (uint32_t row = 0; row < self->numbers.rows.count; row++) {
        const uint32_t count = self->numbers.value[row];
        const uint32_t first = self->expanded.rows.count;
        if (count == (uint32_t)self->refuse) {
            return sg_fail(call, "a number is refused");
        }
        if (!sg_resize(call, &self->expanded.rows, (uint64_t)first + count)) {
            return call->status;
        }
        for (uint32_t k = 0; k < count; k++) {
            self->expanded.value[first + k] = start + k * (uint32_t)self->step.values[0];
        }
    }
    return SG_OK;
}

static SgStatus prepare(void *module, SgCall *call)
{
    return ((Expand *)module)->step.count == 1 ? SG_OK
                                               : sg_fail_param(call, "step", 1, "give one step");
}

static const SgParam params[] = {
    SG_PARAM(Expand, start, .min = 0, .max = 1000, .help = "The first number"),
    SG_PARAM(Expand, refuse, .value = -1, .help = "Fail an event that has this number"),
    SG_PARAM(Expand, step, .text = "[1]", .help = "Between numbers"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Expand, numbers, Numbers, .help = "The counts"),
    SG_INPUT(Expand, offset, Numbers, .optional = true, .help = "Its first number is added"),
    {0},
};

static const SgPort outputs[] = {SG_OUTPUT(Expand, expanded, Numbers, .help = "Many more"), {0}};

SG_PLUGIN(Expand, .name = "toy_expand", .params = params, .inputs = inputs, .outputs = outputs,
          .prepare = prepare, .produce_cpu = expand_cpu, .produce_gpu = SG_IF_GPU(expand_gpu));
