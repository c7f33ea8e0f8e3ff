/* Events in memory, as they were read. */
#ifndef CORE_IO_EVENTS_H
#define CORE_IO_EVENTS_H

#include "graph/graph.h"

/* A place between two events. */
typedef struct {
    uint64_t position; /* events before it, in all inputs */
    uint64_t input;    /* index of the one that it lies in */
    uint64_t event;    /* events before it there */
    uint64_t bookmark; /* from which that source can seek here, or 0 */
} InputPlace;

static inline void place_advance(InputPlace *place, uint64_t n_events, uint64_t bookmark)
{
    *place =
        (InputPlace){place->position + n_events, place->input, place->event + n_events, bookmark};
}

/* Consecutive events as they were read. Batches are slices of it. */
typedef struct {
    gatomicrefcount references;
    Arena *arena;
    uint32_t n_events, n_tables;
    Table **tables; /* by product index; NULL for what is not read */
    uint64_t *ids, *source_ids;
    InputPlace *ends;          /* behind each event */
    ConditionSet **conditions; /* of each event; a run of equal ones holds one reference */
    uint64_t *joins;           /* for each event, a bit for each joined input that has it */
    GMutex pinning;            /* of the arena, since its slices may run side by side */
    /* Only the last event can be one that is skipped as it is read. It then has no rows. */
    SgEventStatus last_status;
    char *skip_reason;
    bool needs_checksums;
    double progress;
} Events;

Events *events_new(const Graph *graph, Budget *budget, uint32_t max_events);
Events *events_ref(Events *events);
void events_unref(Events *events);
/* Adds an event, whose rows the tables have already. */
void events_add(Events *events, uint64_t id, uint64_t source_id, InputPlace end,
                ConditionSet *conditions, uint64_t joins);
void events_pin(Events *events);
size_t events_bytes(const Events *events);
/* Gives its empty tables room for `rows`, which is indexed by product and extent. Returns false if
 * there is none. */
bool events_reserve(Events *events, const uint64_t *rows);

#endif
