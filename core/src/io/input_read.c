/* Reading events into memory. */
#include "input.h"

#include "store/checksum.h"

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
            table_end_event(events->tables[i], 0, 0);
        }
    }
}

/* Reads from the next input if need be. */
static SgStatus read_next(Input *input, Events *events, uint32_t n_wanted, EventLabel *label)
{
    SgStatus status = input->current && input->place.position < input->stop ? SG_OK : SG_END;
    while (status == SG_OK) {
        *label = (EventLabel){input->place.position, input->place.position};
        status = source_read(input->current, events->tables, n_wanted, input->helpers, label,
                             &input->end);
        if (status != SG_END) {
            break;
        }
        status = input_switch(input, input->place.input + 1, &input->end);
    }
    return status;
}

static SgStatus read_event(Input *input, Events *events, uint32_t n_likely)
{
    EventLabel label = {0};
    const SgStatus status =
        read_next(input, events, MAX(n_likely, events->n_events + 1) - events->n_events, &label);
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

static void populate_page(void *start, uint32_t index)
{
    host_populate((char *)start + (size_t)index * HUGE_PAGE, HUGE_PAGE);
}

/* Threads that read into new memory side by side would all wait for the same page to be cleared. */
static void populate_in_parallel(const Input *input, const Events *events)
{
    size_t size;
    void *memory = arena_first_chunk(events->arena, &size);
    if (size >= (size_t)4 * HUGE_PAGE) {
        helpers_run(input->helpers, (uint32_t)(size / HUGE_PAGE), populate_page, memory);
    }
}

/* Makes room for events like the last batch's, so that a long batch is not copied as it grows. If
 * there is none, reading will say so. Returns how many events are likely to be read. */
static uint32_t reserve_as_before(const Input *input, Events *events, uint32_t count,
                                  size_t max_bytes)
{
    const uint32_t n_extents = events->n_tables * N_EXTENTS;
    size_t event_bytes = 1;
    for (uint32_t k = 0; k < n_extents; k++) {
        const Table *table = events->tables[k / N_EXTENTS];
        event_bytes += table ? input->rows_per_event[k] * table_row_bytes(table, k % N_EXTENTS) : 0;
    }
    count = (uint32_t)MIN(count, max_bytes / event_bytes + 1);
    count = (uint32_t)MIN(count, input->stop - input->place.position);
    /* A reader may want room for an event of twice the usual size. */
    const uint64_t roomy_count = count + count / 8 + (count > 1);
    uint64_t *rows = g_newa(uint64_t, n_extents + 1);
    for (uint32_t k = 0; k < n_extents; k++) {
        rows[k] = input->rows_per_event[k] * roomy_count + input->rows_per_event[k] / 8;
    }
    const uint64_t earlier_peak = events->arena->budget->peak;
    if (events_reserve(events, rows) && events->arena->budget->peak > earlier_peak) {
        populate_in_parallel(input, events);
    }
    return event_bytes > 1 ? count : 1;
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
        const uint32_t count = MIN(max_count, input->cycle->n_events - first);
        input->place.position += count;
        return (EventSlice){events_ref(input->cycle), first, count};
    }
    if (input->end.status != SG_OK) {
        return (EventSlice){0};
    }
    Events *events = events_new(input->graph, budget, max_count);
    events->needs_checksums = input->needs_checksums;
    const uint32_t n_likely = reserve_as_before(input, events, max_count, max_bytes);
    while (read_event(input, events, n_likely) == SG_OK && events->n_events < max_count &&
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
