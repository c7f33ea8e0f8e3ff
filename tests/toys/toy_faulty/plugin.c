#include "toy.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static SgStatus leak(SgCall *call)
{
    enum { BYTES = 64 << 10 };
    static void *_Atomic latest; /* a list, so that leak checkers let it be */
    void **block = malloc(BYTES);
    if (!block) {
        return sg_fail(call, "there is no more memory to leak");
    }
    memset(block, 1, BYTES);
    *block = atomic_exchange(&latest, block);
    return SG_OK;
}

static SgStatus faulty_cpu(void *module, SgCall *call)
{
    static atomic_uint n_drifts;
    Faulty *self = module;
    const Fault fault = call->source_id >= (uint64_t)self->from ? (Fault)self->fault : FAULT_NONE;
    if ((fault == FAULT_GREED && !SG_SCRATCH(call, char, GREED_BYTES)) ||
        !sg_resize(call, &self->numbers.rows, (uint64_t)self->rows)) {
        return call->status;
    }
    for (uint32_t row = 0; row < self->numbers.rows.count; row++) {
        self->numbers.value[row] = (uint32_t)call->source_id + row;
    }
    if (fault == FAULT_DRIFT) {
        self->numbers.value[self->rows - 1] += n_drifts++;
    }
    return fault == FAULT_LEAK ? leak(call) : SG_OK;
}

static SgStatus prepare(void *module, SgCall *call)
{
    SgStatus (*const hog)(void *, SgCall *) = SG_IF_GPU(hog_gpu);
    return hog && ((Faulty *)module)->fault == FAULT_HOG_AT_START ? hog(module, call) : SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(Faulty, fault, .help = "What goes wrong",
             .choices = SG_NAMES("none", "launch", "trap", "address", "greed", "hog",
                                 "hog_at_start", "drift", "leak")),
    SG_PARAM(Faulty, from, .min = 0, .max = INT32_MAX, .help = "The first event at fault"),
    SG_PARAM(Faulty, rows, .value = 1, .min = 1, .max = INT32_MAX, .help = "In each event"),
    {0},
};

static const SgPort outputs[] = {SG_OUTPUT(Faulty, numbers, Numbers, .help = "Counting up"), {0}};

SG_PLUGIN(Faulty, .name = "toy_faulty", .params = params, .outputs = outputs, .prepare = prepare,
          .produce_cpu = faulty_cpu, .produce_gpu = SG_IF_GPU(faulty_gpu));
