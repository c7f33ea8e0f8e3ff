/* Describes a module's struct to the GPU method of a producer that is written once, which gives
 * each event views of its own. */
#ifndef CORE_RUN_GPU_LAYOUT_H
#define CORE_RUN_GPU_LAYOUT_H

#include "graph/module.h"

#include <sagitta/team_host.h>

/* The SgPart_ of all views of events, and of the lists that point to them. */
GArray *gpu_layout_parts(const Module *module);

/* Fetches the reason that a team gave for refusing an event, and makes it the error. */
SgStatus gpu_layout_refusal(const SgRefusal_ *on_device, Stream *stream, SgError *error);

#endif
