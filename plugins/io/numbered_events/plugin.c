#include <sagitta/plugin.h>

typedef struct {
    int32_t events, first;
    uint64_t total, done;
} NumberedEvents;

static SgStatus open_source(void *module, SgCall *call, const SgSourceRequest *request)
{
    NumberedEvents *self = module;
    (void)call;
    self->total = request->max_events == UINT64_MAX ? (uint64_t)self->events : request->max_events;
    self->done = 0;
    return SG_OK;
}

static SgStatus read_event(void *module, SgCall *call)
{
    NumberedEvents *self = module;
    if (self->done == self->total) {
        return SG_END;
    }
    call->source_id += (uint64_t)self->first;
    self->done++;
    call->progress = (double)self->done / (double)self->total;
    return SG_OK;
}

static SgStatus seek(void *module, SgCall *call, uint64_t *n_events, uint64_t bookmark)
{
    NumberedEvents *self = module;
    (void)bookmark;
    self->done = *n_events = *n_events < self->total ? *n_events : self->total;
    return call->status;
}

static const SgParam params[] = {
    SG_PARAM(NumberedEvents, events, .value = 10, .min = 0, .max = INT32_MAX,
             .help = "Number of events, unless --events says otherwise"),
    SG_PARAM(NumberedEvents, first, .min = 0, .max = INT32_MAX,
             .help = "Number of the first event, which keys its random numbers"),
    {0},
};

SG_PLUGIN(NumberedEvents, .name = "numbered_events",
          .help = "Empty events for a simulation to fill; needs no file", .params = params,
          .open_source = open_source, .read = read_event, .seek = seek, .seeks_anywhere = true);
