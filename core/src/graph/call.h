/* The core's side of a plugin's callback. */
#ifndef CORE_GRAPH_CALL_H
#define CORE_GRAPH_CALL_H

#include "helpers.h"
#include "module.h"

/* A caller that allows more services puts this first in its own struct, and points `public.host`
 * at a changed copy of call_services. */
typedef struct {
    SgCall public;
    Module *module;
    Arena *scratch;   /* NULL if the callback gets none */
    Helpers *helpers; /* NULL if its tasks stay on its own thread */
    SgStatus failure; /* what sg_fail() means here */
    bool allows_tables;
    bool names_place; /* the message already begins with a place in the chain */
    SgError *error;
} Call;

extern const SgHost call_services;

void call_init(Call *call, Module *module, Arena *scratch, SgError *error);
/* Sets the call's `worker`. The first time that the module runs with this scratch arena, which
 * stands for one worker or stream, the plugin's start_worker() makes it. */
SgStatus call_find_worker(Call *call);
/* Makes what the callback returned agree with the error, which then names the module. */
SgStatus call_finish(Call *call, SgStatus returned);
/* Records that `arena` refused a request. */
SgStatus out_of_memory(const Arena *arena, SgError *error);

#endif
