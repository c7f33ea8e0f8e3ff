/* A sink for a chain to name: writes the id of each event on a line. */
#include <sagitta/plugin.h>

#include <inttypes.h>

typedef struct {
    const char *path, *text;
    FILE *file;
} Notes;

static SgStatus open_sink(void *module, SgCall *call, const SgSinkRequest *request)
{
    Notes *self = module;
    (void)request;
    self->file = sg_open_output(call, *self->path ? self->path : self->text);
    return call->status;
}

static SgStatus write_batch(void *module, SgCall *call, const SgBatch *batch)
{
    const Notes *self = module;
    for (uint32_t event = 0; event < batch->n_events; event++) {
        (void)fprintf(self->file, "%" PRIu64 "\n", batch->ids[event]);
    }
    return call->status;
}

static const SgParam params[] = {
    SG_PARAM(Notes, path, .is_path = true, .help = "The file"),
    SG_PARAM(Notes, text, .help = "Or the file, in a parameter that is not marked as a path"),
    {0},
};

SG_PLUGIN(Notes, .name = "toy_notes", .help = "Lists the events", .params = params,
          .open_sink = open_sink, .write = write_batch);
