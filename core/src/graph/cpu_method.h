/* Running a module's CPU method over a batch. */
#ifndef CORE_GRAPH_CPU_METHOD_H
#define CORE_GRAPH_CPU_METHOD_H

#include "call.h"

typedef struct {
    Module *module;
    Table *const *inputs; /* by product index; conditions are bound already */
    const uint64_t *source_ids;
    uint32_t vector_bits;
    const atomic_bool *is_cancelled; /* looked at before each event; may be NULL */
} CpuMethod;

/* Appends some events' results to `outputs`, which is indexed by product. */
SgStatus cpu_method_run(const CpuMethod *method, uint32_t first_event, uint32_t n_events,
                        Table *const *outputs, Arena *scratch, SgError *error);

/* Threads that share the events of a large batch. */
typedef struct Helpers Helpers;

/* With as many of `n_threads` as the system allows; NULL if that is none. */
Helpers *helpers_new(uint32_t n_threads, Budget *budget);
void helpers_free(Helpers *helpers);
/* As cpu_method_run(), for events 0 to n_events - 1. Several threads may call it at once. */
SgStatus helpers_run(Helpers *helpers, const CpuMethod *method, uint32_t n_events,
                     uint32_t n_products, Table *const *outputs, SgError *error);

#endif
