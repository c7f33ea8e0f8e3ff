/* A CPU-only toy with a list of inputs: the picked numbers, one input after the other. */
#include "tests/toys/toys.h"

typedef struct {
    PicksList picks;
    NumbersIn numbers;
    Numbers gathered;
} Gather;

static SgStatus gather(void *module, SgCall *call)
{
    Gather *self = module;
    for (uint32_t input = 0; input < self->picks.count; input++) {
        const PicksIn *picks = &self->picks.views[input];
        const uint32_t first = self->gathered.rows.count;
        if (!sg_resize(call, &self->gathered.rows, first + picks->rows.count)) {
            return call->status;
        }
        for (uint32_t k = 0; k < picks->rows.count; k++) {
            self->gathered.value[first + k] = self->numbers.value[picks->row[k]];
        }
    }
    return SG_OK;
}

static const SgPort inputs[] = {
    SG_INPUT(Gather, picks, Picks, .help = "What to take"),
    SG_INPUT(Gather, numbers, Numbers, .help = "What they point into"),
    {0},
};

static const SgPort outputs[] = {SG_OUTPUT(Gather, gathered, Numbers, .help = "In order"), {0}};

SG_PLUGIN(Gather, .name = "toy_gather", .inputs = inputs, .outputs = outputs,
          .produce_cpu = gather);
