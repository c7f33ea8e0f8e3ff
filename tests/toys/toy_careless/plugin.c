#include "toy.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *write_to(void *nowhere)
{
    *(volatile char *)nowhere = 1;
    return NULL;
}

static uint64_t descend(uint64_t depth) /* NOLINT(misc-no-recursion) */
{
    volatile uint64_t frame[64] = {depth};
    return depth == UINT64_MAX ? 0 : descend(frame[0] + 1) + frame[1];
}

static void misbehave(Slip slip)
{
    void *volatile nowhere = (void *)64; /* NOLINT(performance-no-int-to-ptr) */
    pthread_t thread;
    if (slip == SLIP_SEGFAULT) {
        write_to(nowhere);
    } else if (slip == SLIP_RECURSION) {
        descend(0);
    } else if (slip == SLIP_ABORT) {
        abort();
    } else if (slip == SLIP_EXIT) {
        exit(0);
    } else if (slip == SLIP_THREAD && pthread_create(&thread, NULL, write_to, nowhere) == 0) {
        pthread_join(thread, NULL);
    } else if (slip == SLIP_HANG && !getenv("TOY_IS_MENDED")) {
        (void)fputs("hanging\n", stderr);
        for (int i = 0; i < 600; i++) {
            sleep(1);
        }
    }
}

static SgStatus careless_cpu(void *module, SgCall *call)
{
    Careless *self = module;
    Choices *choices = &self->choices;
    const Slip slip = call->source_id == (uint64_t)self->at ? (Slip)self->slip : SLIP_NONE;
    misbehave(slip);
    if (!sg_resize(call, &choices->rows, N_CHOICES) ||
        !sg_resize(call, &choices->items, N_CHOICES)) {
        return call->status;
    }
    for (uint32_t k = 0; k < N_CHOICES; k++) {
        choose(choices, 0, k, slip, self->numbers.rows.count);
    }
    choices->rows.count += slip == SLIP_SIZE ? 1000000 : 0;
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(Careless, slip, .help = "What goes wrong",
             .choices =
                 SG_NAMES("none", "index", "negative", "nan", "infinity", "list", "size", "batch",
                          "segfault", "recursion", "abort", "exit", "thread", "hang")),
    SG_PARAM(Careless, at, .value = 21, .min = 0, .max = INT32_MAX, .help = "The event at fault"),
    {0},
};
static const SgPort inputs[] = {
    SG_INPUT(Careless, numbers, Numbers, .optional = true, .help = "To choose from"), {0}};
static const SgPort outputs[] = {
    SG_OUTPUT(Careless, choices, Choices, .help = "The same in each event"), {0}};

SG_PLUGIN(Careless, .name = "toy_careless", .params = params, .inputs = inputs, .outputs = outputs,
          .produce_cpu = careless_cpu, .produce_gpu = SG_IF_GPU(careless_gpu));
