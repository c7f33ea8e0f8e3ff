/* Runs a producer that is written once with a team of several members, as a GPU would, but on one
 * thread. Between two barriers the members take turns, in a shuffled order.
 *
 * Turns hide one kind of race: two members that both add to a word. So a team can also be isolated.
 * A member then sees the others' writes only after the next barrier, and one of the two is lost. */
#ifndef CORE_GRAPH_REHEARSAL_H
#define CORE_GRAPH_REHEARSAL_H

#include "call.h"

typedef struct {
    uint32_t size; /* below 2 for no rehearsal */
    bool is_isolated;
} TeamOptions;

/* Takes the place of produce_cpu() for one event. `cursors` are those of its outputs. */
SgStatus rehearse(TeamOptions options, const void *state, Call *call, const Cursor *cursors,
                  guint n_cursors);

#endif
