/* Keeps the rows of any product whose `column` is at least `least`. It takes a batch at a time, and
 * lists the rows that it keeps in memory that belongs to its worker. */
#include <sagitta/columns.h>

#include <stdlib.h>

enum { MAX_ROWS = 1000 };

typedef struct {
    const char *column;
    int32_t least;
    bool cannot_start;
    SgAnyIn from;
    SgAny kept;
    int32_t cut, parent;
} Keep;

static SgStatus declare(void *module, SgCall *call)
{
    Keep *self = module;
    const SgColumn parent = {.name = "parent", .type = SG_UINT32, .refers_to = "from"};
    sg_inherit_columns(call, &self->kept, &self->from);
    self->cut = sg_read_column(call, &self->from, self->column, "column", -1);
    self->parent = sg_add_column(call, &self->kept, &parent);
    return call->status;
}

static SgStatus start_worker(void *module, SgCall *call)
{
    if (((Keep *)module)->cannot_start) {
        return sg_fail(call, "no memory for a worker");
    }
    call->worker = calloc(MAX_ROWS, sizeof(uint32_t));
    return SG_OK;
}

static SgStatus keep_rows(void *module, SgCall *call)
{
    Keep *self = module;
    const uint32_t *offsets = self->from.rows.offsets;
    uint32_t *rows = call->worker, n_kept = 0;
    if (self->from.rows.count > MAX_ROWS || !sg_reserve(call, &self->kept.rows, MAX_ROWS)) {
        return sg_fail(call, "too many rows");
    }
    for (uint32_t event = 0; event < call->n_events; event++) {
        for (uint32_t row = offsets[event]; row < offsets[event + 1]; row++) {
            if (sg_any_value(&self->from, (uint32_t)self->cut, row) >= self->least) {
                ((uint32_t *)self->kept.columns[self->parent])[n_kept] = row - offsets[event];
                rows[n_kept++] = row;
            }
        }
        self->kept.rows.offsets[event + 1] = n_kept;
    }
    sg_resize(call, &self->kept.rows, n_kept);
    for (uint32_t c = 0; c < self->from.n_columns; c++) {
        for (uint32_t k = 0; c != (uint32_t)self->parent && k < n_kept; k++) {
            sg_any_copy(&self->kept, k, &self->from, rows[k], c);
        }
    }
    return call->status;
}

static const SgParam params[] = {SG_PARAM(Keep, column, .text = "value"),
                                 SG_PARAM(Keep, least, .value = 0),
                                 SG_PARAM(Keep, cannot_start, .value = false),
                                 {0}};
static const SgPort inputs[] = {SG_INPUT(Keep, from, SgAny, .default_label = "numbers"), {0}};
static const SgPort outputs[] = {SG_OUTPUT(Keep, kept, SgAny, .help = "The rows kept"), {0}};

SG_PLUGIN(Keep, .name = "toy_columns", .params = params, .inputs = inputs, .outputs = outputs,
          .declare = declare, .produce_batch = keep_rows, .start_worker = start_worker,
          .stop_worker = free);
