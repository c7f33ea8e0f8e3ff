/* Which events of a batch reach each step of the menu, and pass each gate, as the host sees it.
 *
 * A result has a flag for each event. It is worked out when it is first asked for, so the products
 * that it tests must be on the host by then. */
#ifndef CORE_RUN_DECISIONS_H
#define CORE_RUN_DECISIONS_H

#include "graph/menu.h"

typedef struct {
    const Menu *menu;
    Table *const *tables; /* by product index */
    const uint64_t *ids;
    uint32_t n_events;
    uint32_t n_changes; /* of the chain's, that hold for these events */
    uint8_t *flags;     /* NULL until the first is asked for */
} Decisions;

const uint8_t *decisions_at_step(Decisions *decisions, uint32_t index);
/* NULL if `gate` is, for every event. */
const uint8_t *decisions_at_gate(Decisions *decisions, const Gate *gate);
/* Decides every step, so that later calls need no tables. */
void decisions_finish(Decisions *decisions);
/* The product `paths`, or NULL if the arena has no room. */
Table *decisions_table(Decisions *decisions, Arena *arena);
void decisions_clear(Decisions *decisions);

/* How many of `n_events` are flagged; all, if `flags` is NULL. */
uint32_t count_flags(const uint8_t *flags, uint32_t n_events);

#endif
