/* Running a module's CPU method over a batch. */
#ifndef CORE_GRAPH_CPU_METHOD_H
#define CORE_GRAPH_CPU_METHOD_H

#include "rehearsal.h"

typedef struct {
    Module *module;
    Table *const *inputs; /* by product index; conditions are bound already */
    const uint64_t *source_ids;
    uint32_t vector_bits;
    const atomic_bool *is_cancelled; /* looked at before each event; may be NULL */
    const uint64_t *ids;             /* for the report of a crash; NULL for a condition */
    TeamOptions team;
} CpuMethod;

/* Appends the events' results to `outputs`, which is indexed by product. */
SgStatus cpu_method_run(const CpuMethod *method, uint32_t n_events, Table *const *outputs,
                        Arena *scratch, SgError *error);

#endif
