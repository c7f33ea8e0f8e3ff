/* A job's inputs, read one after the other as a single series of events. */
#ifndef CORE_INPUT_H
#define CORE_INPUT_H

#include "graph.h"
#include "source.h"

/* Consecutive events as they were read. Batches are slices of it. */
typedef struct {
    gatomicrefcount references;
    Arena *arena;
    uint32_t n_events, n_tables;
    Table **tables; /* by product index; NULL for what is not read */
    uint64_t *ids, *source_ids;
    uint8_t *statuses;
    double progress;
} Events;

Events *events_ref(Events *events);
void events_unref(Events *events);

typedef struct {
    Graph *graph;
    SgCatalogue *catalogue;
    GStrv paths;
    uint64_t max_events;
    Budget *condition_budget;
    Source *first; /* NULL in a plan without input; its products are the job's */
    Source *current;
    guint path_index;
    uint64_t position;
    uint32_t *rows_per_event; /* of the last read, by product and extent */
    Events *cycle;            /* in SG_MODE_CYCLE: every event, and the first ones again */
    uint32_t cycle_length;
    SgError end; /* SG_OK until there are no more events */
} Input;

/* Opens the first source. */
SgStatus input_open(Input *input, Graph *graph, SgCatalogue *catalogue, const SgOptions *options,
                    Budget *condition_budget, SgError *error);
/* Once the graph is selected: asks for its products, and checks that all inputs agree. */
SgStatus input_connect(Input *input, SgError *error);
/* Reads everything, so that later reads cycle through it in slices of up to `batch` events. */
SgStatus input_hold(Input *input, uint32_t batch, Budget *budget, SgError *error);
void input_close(Input *input);

typedef struct {
    Events *events; /* a reference for the caller, or NULL if there are no more */
    uint32_t first, count;
} EventSlice;

/* Up to `max_count` events, fewer once they reach `max_bytes`. When it gives none, `end` says
 * why. Called by one thread at a time. */
EventSlice input_read(Input *input, uint32_t max_count, size_t max_bytes, Budget *budget);
/* Checks one event's indices and numbers. Safe from any thread. */
SgStatus input_check_event(const Graph *graph, const Events *events, uint32_t event,
                           SgError *error);

#endif
