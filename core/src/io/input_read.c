/* Reading events into memory. */
#include "input.h"

#include "checksum.h"

#include <inttypes.h>

static double progress_of(const Input *input, double in_source)
{
    const double of_inputs =
        ((double)input->place.input + in_source) / MAX(g_strv_length(input->paths), 1);
    const double of_range =
        input->stop == UINT64_MAX
            ? -1
            : (double)(input->place.position - input->start) / (double)(input->stop - input->start);
    return in_source < 0 || input->start > 0 ? of_range : MAX(of_inputs, of_range);
}

static void add_skipped(Events *events, SgEventStatus status, char *reason)
{
    events->last_status = status;
    events->skip_reason = reason;
    for (uint32_t i = 0; i < events->n_tables; i++) {
        if (events->tables[i]) {
            table_append_empty(events->tables[i]);
        }
    }
}

/* Reads from the next input if need be. */
static SgStatus read_next(Input *input, Events *events, EventLabel *label)
{
    SgStatus status = input->current && input->place.position < input->stop ? SG_OK : SG_END;
    while (status == SG_OK) {
        *label = (EventLabel){input->place.position, input->place.position};
        status = source_read(input->current, events->tables, label, &input->end);
        if (status != SG_END) {
            break;
        }
        status = input_switch(input, input->place.input + 1, &input->end);
    }
    return status;
}

static SgStatus read_event(Input *input, Events *events)
{
    EventLabel label = {0};
    const SgStatus status = read_next(input, events, &label);
    const uint64_t id = input->keeps_ids ? label.id : input->place.position;
    if (status > SG_END && label.status && input->skips_failed_events) {
        add_skipped(events, status == SG_OUT_OF_MEMORY ? SG_EVENT_TOO_LARGE : SG_EVENT_FAILED,
                    g_strdup_printf("event %" PRIu64 ": %s", id, input->end.message));
        input->end.status = SG_OK;
    } else if (status != SG_OK) {
        return input->end.status = status;
    } else if (label.status) {
        add_skipped(events, label.status,
                    label.skip_reason
                        ? g_strdup(label.skip_reason)
                        : g_strdup_printf("event %" PRIu64 ": by an earlier job", id));
    }
    place_advance(&input->place, 1, label.bookmark);
    events->ids[events->n_events] = id;
    events->source_ids[events->n_events] = label.source_id;
    events->ends[events->n_events++] = input->place;
    events->progress = progress_of(input, label.progress);
    return SG_OK;
}

static size_t events_bytes(const Events *events)
{
    size_t bytes = 0;
    for (uint32_t i = 0; i < events->n_tables; i++) {
        bytes += events->tables[i] ? table_bytes(events->tables[i]) : 0;
    }
    return bytes;
}

/* Makes room for as many rows as the last batch had, so that a long one is not copied as it
 * grows. If there is none, reading will say so. */
static void reserve_as_before(const Input *input, Events *events, uint32_t count, size_t max_bytes)
{
    size_t event_bytes = 1;
    for (uint32_t i = 0; i < events->n_tables; i++) {
        for (Extent extent = ROWS; events->tables[i] && extent < N_EXTENTS; extent++) {
            event_bytes += input->rows_per_event[i * N_EXTENTS + extent] *
                           table_row_bytes(events->tables[i], extent);
        }
    }
    count = (uint32_t)MIN(count, max_bytes / event_bytes + 1);
    for (uint32_t i = 0; i < events->n_tables; i++) {
        for (Extent extent = ROWS; events->tables[i] && extent < N_EXTENTS; extent++) {
            const uint64_t rows = (uint64_t)input->rows_per_event[i * N_EXTENTS + extent] * count;
            if (rows > 0) {
                table_allocate(events->tables[i], extent, rows + rows / 8, false);
            }
        }
    }
}

static void remember_rows(Input *input, const Events *events)
{
    for (uint32_t i = 0; i < events->n_tables; i++) {
        for (Extent extent = ROWS; events->tables[i] && extent < N_EXTENTS; extent++) {
            input->rows_per_event[i * N_EXTENTS + extent] =
                table_rows(events->tables[i], extent) / events->n_events;
        }
    }
}

EventSlice input_read(Input *input, uint32_t max_count, size_t max_bytes, Budget *budget)
{
    if (input->cycle) {
        const uint32_t first = (uint32_t)(input->place.position % input->cycle_length);
        input->place.position += max_count;
        return (EventSlice){events_ref(input->cycle), first, max_count};
    }
    if (input->end.status != SG_OK) {
        return (EventSlice){0};
    }
    Events *events = events_new(input->graph, budget, max_count);
    events->needs_checksums = input->needs_checksums;
    reserve_as_before(input, events, max_count, max_bytes);
    while (read_event(input, events) == SG_OK && events->n_events < max_count &&
           !events->last_status && events_bytes(events) < max_bytes) {
    }
    if (events->n_events == 0) {
        events_unref(events);
        return (EventSlice){0};
    }
    remember_rows(input, events);
    return (EventSlice){events, 0, events->n_events};
}

uint64_t checksum_events(const EventSlice *slice)
{
    const Events *events = slice->events;
    uint64_t total = 0;
    for (uint32_t event = slice->first; event < slice->first + slice->count; event++) {
        uint64_t sum = checksum_bytes(events->ids[event], &events->source_ids[event], sizeof sum);
        for (uint32_t i = 0; i < events->n_tables; i++) {
            if (events->tables[i]) {
                const SgProduct product = table_describe(events->tables[i]);
                sum = checksum_product(sum, &product, event);
            }
        }
        total += sum;
    }
    return total;
}
