/* A batch on its way through a job: its events, and what became of them. */
#ifndef CORE_RUN_BATCH_H
#define CORE_RUN_BATCH_H

#include "decisions.h"
#include "io/input.h"

typedef struct {
    double start; /* on the monotonic clock, in seconds */
    double seconds;
    uint64_t rows;
    uint32_t events;
} ModuleRun;

/* What one stream takes of a batch. */
typedef struct {
    SgBatch public;
    Table **tables; /* its kept ones; the lists of `public` follow them in the same memory */
} Portion;

typedef enum {
    BATCH_RUNNING,
    BATCH_READY,        /* its input is checked, and it waits for a stream */
    BATCH_ON_GPU,       /* no thread is waiting for it */
    BATCH_DONE,         /* the states after this one need the scheduler's help */
    BATCH_FAILED,       /* some event of it was refused */
    BATCH_TOO_LARGE,    /* it ran out of memory */
    BATCH_NOT_RUN,      /* part of one that failed */
    BATCH_NEEDS_MEMORY, /* to be run while nothing else holds any */
    BATCH_FATAL,        /* the job cannot go on, and no event is to blame */
} BatchState;

static inline BatchState batch_state_after(SgStatus failure)
{
    return failure == SG_OUT_OF_MEMORY                        ? BATCH_TOO_LARGE
           : failure == SG_CANCELLED || failure == SG_INVALID ? BATCH_FATAL
                                                              : BATCH_FAILED;
}

typedef struct {
    SgBatch public; /* that of the first portion, and the others as its streams */
    const Graph *graph;
    BatchState state;
    EventSlice slice;
    Arena *arena;      /* of the delivered tables */
    Table **tables;    /* on the host, by product index */
    Portion *portions; /* by stream */
    Decisions decisions;
    ModuleRun *runs;
    uint64_t input_checksum; /* if its events need one */
    uint32_t worker, repeats;
    size_t likely_bytes[N_SIDES]; /* of its own arena and on the GPU, going by earlier batches */
    size_t device_bytes;          /* the most that it held at once */
    double cpu_seconds;           /* in CPU modules */
    bool had_all_memory;
    bool is_untypical;         /* it is so short that its needs say little about other batches */
    const uint64_t *bad_event; /* the id, in its Events, of one whose results failed a check */
    SgError *error;            /* after a failure */
} Batch;

Batch *batch_new(const Graph *graph);
void batch_free(Batch *batch);
/* Frees the tables, but not the input. */
void batch_drop_results(Batch *batch);
void batch_record_failure(Batch *batch, const SgError *error);
void batch_sum_input(Batch *batch);
/* Gives it the tables of its input, and no decisions. */
void batch_begin(Batch *batch);
/* The events that a module runs on, or NULL for all. `module` is NULL for the input. */
static inline const uint8_t *batch_runs_on(Batch *batch, const Module *module)
{
    return decisions_at_gate(&batch->decisions, menu_gate(batch->graph->menu, module));
}

/* Once its decisions are finished: fills `public`. Returns false if the batch's arena has no room.
 */
bool batch_publish(Batch *batch);
/* If a slice as it was read ends in a skipped event: moves that to a finished batch, so that no
 * module sees it. A slice with nothing left has no `events`. */
Batch *batch_take_skipped(const Graph *graph, EventSlice *slice);

/* For a batch that failed. */

/* Keeps the first half of its events, and returns a batch of the others, in the same state. */
Batch *batch_split(Batch *first);
/* Its one event is to blame: publishes that as skipped, or fails. */
SgStatus batch_give_up_event(Batch *batch, bool may_skip, uint64_t memory_limit, SgError *error);
SgStatus batch_give_up_job(const Batch *batch, SgError *error);

double monotonic_seconds(void);

#endif
