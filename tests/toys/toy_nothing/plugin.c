/* A module that does nothing, to measure what the core itself costs. */
#include "tests/toys/toys.h"

typedef struct {
    NumbersIn after;
    Numbers nothing;
} Nothing;

static SgStatus produce(void *module, SgCall *call)
{
    (void)module;
    return call->status;
}

static const SgPort inputs[] = {
    SG_INPUT(Nothing, after, Numbers, .optional = true, .help = "Bound, and not read"),
    {0},
};

static const SgPort outputs[] = {SG_OUTPUT(Nothing, nothing, Numbers, .help = "No rows"), {0}};

SG_PLUGIN(Nothing, .name = "toy_nothing", .inputs = inputs, .outputs = outputs,
          .produce_cpu = produce);
