/* Holding a whole input in memory, to cycle through it. Skipped events are left out. */
#include "input.h"

#include <string.h>

static bool append_events(Events *to, const Events *from, uint32_t first, uint32_t count)
{
    for (uint32_t i = 0; i < to->n_tables; i++) {
        if (to->tables[i] && !table_append(to->tables[i], from->tables[i], first, count)) {
            return false;
        }
    }
    memmove(to->ids + to->n_events, from->ids + first, count * sizeof *to->ids);
    memmove(to->source_ids + to->n_events, from->source_ids + first, count * sizeof *to->ids);
    memmove(to->ends + to->n_events, from->ends + first, count * sizeof *to->ends);
    to->n_events += count;
    return true;
}

static uint32_t n_good_events(const Events *events)
{
    return events->n_events - (events->last_status != SG_EVENT_OK);
}

/* One block of all the pieces, followed by `extra` events that go round again. */
static bool join_pieces(Events *cycle, const GPtrArray *pieces, uint32_t extra)
{
    bool fits = true;
    for (guint i = 0; fits && i < pieces->len; i++) {
        const Events *piece = pieces->pdata[i];
        fits = append_events(cycle, piece, 0, n_good_events(piece));
    }
    for (uint32_t event = 0; fits && event < extra; event++) {
        fits = append_events(cycle, cycle, event, 1);
    }
    return fits;
}

SgStatus input_hold(Input *input, uint32_t batch, Budget *budget, SgError *error)
{
    enum { PIECE_EVENTS = 256, PIECE_BYTES = 64 << 20 };
    g_autoptr(GPtrArray) pieces = g_ptr_array_new_with_free_func((GDestroyNotify)events_unref);
    uint64_t length = 0;
    for (EventSlice slice;
         (slice = input_read(input, PIECE_EVENTS, PIECE_BYTES, input->condition_budget)).events;) {
        g_ptr_array_add(pieces, slice.events);
        length += n_good_events(slice.events);
    }
    if (input->end.status != SG_END) {
        *error = input->end;
        return error->status;
    }
    if (length == 0 || length > TABLE_MAX_ROWS) {
        return error_set(error, SG_INVALID, "the input must have from 1 to %u events to cycle",
                         TABLE_MAX_ROWS);
    }
    input->cycle_length = (uint32_t)length;
    input->place = (InputPlace){0};
    input->cycle = events_new(input->graph, budget, input->cycle_length + batch - 1);
    input->cycle->arena->exact = true;
    if (!join_pieces(input->cycle, pieces, batch - 1)) {
        out_of_memory(input->cycle->arena, error);
        return error_prefix(error, "the input cannot be held whole; use --events: ");
    }
    g_ptr_array_set_size(pieces, 0);
    budget_trim(input->condition_budget);
    return SG_OK;
}
