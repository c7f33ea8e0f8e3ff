/* Holding a whole input in memory, to cycle through it. Skipped events are left out. */
#include "input.h"

static uint32_t n_good_events(const Events *events)
{
    return events->n_events - (events->last_status != SG_EVENT_OK);
}

static bool append_events(Events *to, const Events *from)
{
    const uint32_t count = n_good_events(from);
    for (uint32_t i = 0; i < to->n_tables; i++) {
        if (to->tables[i] && !table_append(to->tables[i], from->tables[i], 0, count)) {
            return false;
        }
    }
    for (uint32_t e = 0; e < count; e++) {
        events_add(to, from->ids[e], from->source_ids[e], from->ends[e], from->conditions[e],
                   from->joins[e]);
    }
    return true;
}

static bool join_pieces(Events *cycle, const GPtrArray *pieces)
{
    g_autofree uint64_t *rows = g_new0(uint64_t, (size_t)cycle->n_tables * N_EXTENTS + 1);
    for (guint i = 0; i < pieces->len; i++) {
        for (uint32_t k = 0; k < cycle->n_tables * N_EXTENTS; k++) {
            const Table *table = ((const Events *)pieces->pdata[i])->tables[k / N_EXTENTS];
            rows[k] += table ? table_rows(table, k % N_EXTENTS) : 0;
        }
    }
    bool fits = events_reserve(cycle, rows);
    for (guint i = 0; fits && i < pieces->len; i++) {
        fits = append_events(cycle, pieces->pdata[i]);
    }
    return fits;
}

SgStatus input_hold(Input *input, uint32_t batch, size_t batch_bytes, Budget *budget,
                    SgError *error)
{
    enum { PIECE_EVENTS = 256, PIECE_BYTES = 64 << 20 };
    g_autoptr(GPtrArray) pieces = g_ptr_array_new_with_free_func((GDestroyNotify)events_unref);
    uint64_t length = 0;
    while (input->end.status == SG_OK) {
        Events *piece =
            input_read_events(input, PIECE_EVENTS, PIECE_BYTES, input->condition_budget);
        if (piece) {
            g_ptr_array_add(pieces, piece);
            length += n_good_events(piece);
        }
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
    /* The first events come again, so that a batch can go past the end. */
    for (size_t i = 0, bytes = 0;
         length < (uint64_t)input->cycle_length + batch - 1 && bytes < batch_bytes; i++) {
        bytes += events_bytes(pieces->pdata[i]);
        g_ptr_array_add(pieces, events_ref(pieces->pdata[i]));
        length += n_good_events(pieces->pdata[i]);
    }
    input->cycle = events_new(input->graph, budget, (uint32_t)length);
    if (!join_pieces(input->cycle, pieces)) {
        out_of_memory(input->cycle->arena, error);
        return error_prefix(error, "the input cannot be held whole; use --events: ");
    }
    g_ptr_array_set_size(pieces, 0);
    budget_trim(input->condition_budget);
    return SG_OK;
}
