#include "flawed.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* Whether another thread enters while this one waits. Only later calls than the first 20 wait, and
 * not for long, so that trials on one thread stay quick. */
static bool meets_another_thread(void)
{
    static atomic_int calls;
    const int own = ++calls;
    for (int i = 0; i < 100 && own > 20 && calls == own; i++) {
        usleep(200);
    }
    return calls != own;
}

/* What the fault adds to each value. The faults with memory show only where it has every bit set,
 * since what a plain run finds there is anyone's guess. */
static uint32_t error_of(const Flawed *self, const SgCall *call, const uint64_t *scratch)
{
    static uint32_t calls;
    const SamplesIn *samples = &self->samples;
    switch (self->fault) {
    case FAULT_unwritten_scratch:
        return scratch[3] == UINT64_MAX;
    case FAULT_kept_state:
        return calls++;
    case FAULT_shared_buffer:
        return meets_another_thread();
    case FAULT_vector_width:
        return call->vector_bits > 128;
    case FAULT_reads_next_event:
        /* Behind event 0 in a batch comes a copy of itself, once the empty event is passed. */
        return samples->rows.count == 10 && samples->value[10] == samples->value[0] &&
               samples->value[19] == samples->value[9];
    default:
        return 0;
    }
}

static SgStatus misbehave(const Flawed *self, SgCall *call)
{
    const bool is_empty = self->samples.rows.count == 0;
    if (self->fault == FAULT_crashes || (self->fault == FAULT_crashes_on_empty && is_empty)) {
        (void)signal(SIGSEGV, SIG_DFL); /* a sanitizer would take it */
        (void)raise(SIGSEGV);
    }
    if (self->fault == FAULT_exits) {
        _exit(0);
    }
    return self->fault == FAULT_refuses_empty && is_empty ? sg_fail(call, "it has no rows") : SG_OK;
}

static SgStatus produce(void *module, SgCall *call)
{
    Flawed *self = module;
    Samples *made = &self->made;
    const uint64_t *scratch = SG_SCRATCH(call, uint64_t, 4);
    if (!scratch || misbehave(self, call) ||
        (self->fault == FAULT_unbound_output && !sg_resize(call, &self->spare.rows, 1)) ||
        (sg_is_bound(self->spare.rows) && !sg_resize(call, &self->spare.rows, 0))) {
        return call->status;
    }
    const bool has_input = sg_is_bound(self->samples.rows);
    const uint32_t count = has_input ? self->samples.rows.count : 10 + (uint32_t)call->source_id;
    const uint32_t error = error_of(self, call, scratch);
    float *weights = NULL;
    for (uint32_t row = 0; row < count; row++) {
        if (!sg_resize(call, &made->rows, row + 1) || !sg_resize(call, &made->items, row + 1)) {
            return call->status;
        }
        made->value[row] = (has_input ? self->samples.value[row] : 1000 * count + row) + error;
        made->n_marks[row] = 1;
        made->marks[row] = 0;
        made->parent[row] = has_input ? (int32_t)row + (self->fault == FAULT_wild_index) : -1;
        weights = weights && self->fault == FAULT_stale_pointer ? weights : made->weight;
        if (self->fault != FAULT_unwritten_output || row != 7) {
            weights[row] = self->fault == FAULT_not_a_number ? NAN : (float)row / 3;
        }
    }
    return SG_OK;
}

#define FAULT_NAME(name) #name,
static const char *const fault_names[] = {FAULTS(FAULT_NAME) NULL};

static const SgParam params[] = {SG_PARAM(Flawed, fault, .choices = fault_names), {0}};
static const SgPort inputs[] = {
    SG_INPUT(Flawed, samples, Samples, .columns = SG_NAMES("value"), .optional = true), {0}};
static const SgPort outputs[] = {
    SG_OUTPUT(Flawed, made, Samples, .help = "A row for each of the input's"),
    SG_OUTPUT(Flawed, spare, Samples, .optional = true, .help = "No rows"),
    {0},
};

SG_PLUGIN(Flawed, .name = "toy_flawed", .params = params, .inputs = inputs, .outputs = outputs,
          .produce_cpu = produce, .produce_gpu = SG_IF_GPU(flawed_gpu));
