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

/* One source may have added its rows of the event before another failed. */
static void drop_rows(Events *events)
{
    for (uint32_t i = 0; i < events->n_tables; i++) {
        if (events->tables[i]) {
            events->tables[i]->n_events = events->n_events;
        }
    }
}

static void add_skipped(Events *events, SgEventStatus status, char *reason)
{
    events->last_status = status;
    events->skip_reason = reason;
    drop_rows(events);
    for (uint32_t i = 0; i < events->n_tables; i++) {
        if (events->tables[i]) {
            table_end_event(events->tables[i], 0, 0);
        }
    }
}

/* Reads from the next input if need be. */
static SgStatus read_next(Input *input, Events *events, uint32_t n_wanted, EventLabel *label)
{
    SgStatus status = !input->current || input->place.position >= input->stop ? SG_END
                      : input->picks ? input_reach_pick(input, &input->end)
                                     : SG_OK;
    while (status == SG_OK) {
        *label = (EventLabel){input->place.position, input->place.position};
        status = source_read(input->current, events->tables, input->picks ? 1 : n_wanted,
                             input->helpers, label, &input->end);
        if (status != SG_END) {
            break;
        }
        status = input_switch(input, input->place.input + 1, &input->end);
    }
    return status == SG_END && input_is_live(input) && input_check_end(input, &input->end)
               ? input->end.status
               : status;
}

static SgStatus update_conditions(Input *input, uint64_t id)
{
    bool is_new = input->current->has_new_conditions;
    for (guint i = 0; i < input->joins->len; i++) {
        is_new |= input_join(input, i)->current->has_new_conditions;
    }
    ConditionSet *set = is_new ? input_gather_conditions(input, input->current, &input->end) : NULL;
    if (set) {
        condition_set_unref(input->conditions);
        input->conditions = set;
    } else if (is_new) {
        error_prefix(&input->end, "event %" PRIu64 ": ", id);
        return input->end.status = SG_FAILED;
    }
    return SG_OK;
}

static SgStatus read_event(Input *input, Events *events, uint32_t n_likely)
{
    EventLabel label = {0};
    uint64_t joins = 0;
    SgStatus status =
        read_next(input, events, MAX(n_likely, events->n_events + 1) - events->n_events, &label);
    if (input->joins->len > 0 && (status == SG_OK || (is_failure(status) && label.status))) {
        const SgStatus joined = joins_read(input, events->tables, &label, &joins, &input->end);
        status = joined ? joined : status;
    }
    const uint64_t id = input->keeps_ids ? label.id : input->place.position;
    const bool is_lost = is_failure(status) && label.status && input->skips_failed_events;
    if ((status != SG_OK && !is_lost) || update_conditions(input, id)) {
        drop_rows(events);
        const bool is_waiting = status == SG_WAITING;
        input->end.status = is_waiting ? SG_OK : status && !is_lost ? status : SG_FAILED;
        return is_waiting ? SG_WAITING : input->end.status;
    }
    if (is_lost) {
        add_skipped(events, status == SG_OUT_OF_MEMORY ? SG_EVENT_TOO_LARGE : SG_EVENT_FAILED,
                    g_strdup_printf("event %" PRIu64 ": %s", id, input->end.message));
    } else if (label.status) {
        add_skipped(events, label.status,
                    label.skip_reason
                        ? g_strdup(label.skip_reason)
                        : g_strdup_printf("event %" PRIu64 ": by an earlier job", id));
    }
    input->end.status = SG_OK;
    place_advance(&input->place, 1, label.bookmark);
    events_add(events, id, label.source_id, input->place, input->conditions, joins);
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
    count = input->picks ? MIN(count, input->picks->len) : count;
    /* A live input may bring far fewer, whose results would wait while unused room is cleared. */
    count = input_is_live(input) ? MIN(count, 2 * input->last_count + 1) : count;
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
    input->last_count = events->n_events;
    for (uint32_t i = 0; i < events->n_tables; i++) {
        for (Extent extent = ROWS; events->tables[i] && extent < N_EXTENTS; extent++) {
            input->rows_per_event[i * N_EXTENTS + extent] =
                table_rows(events->tables[i], extent) / events->n_events;
        }
    }
}

/* Waits for a live input in short steps, so as to notice that it is to end. */
static SgStatus await_event(Input *input, Events *events, uint32_t n_likely, gint64 deadline)
{
    enum { MICROSECONDS_TO_END = 200000 };
    if (!input_is_live(input)) {
        return read_event(input, events, n_likely);
    }
    while (!input->is_ending) {
        const gint64 step = MIN(deadline, g_get_monotonic_time() + IDLE_PATIENCE);
        input->first->deadline = step;
        const SgStatus status = read_event(input, events, n_likely);
        input->has_paused = status == SG_WAITING;
        if (!input->has_paused || step == deadline) {
            return status;
        }
    }
    const gint64 now = input->first->deadline = g_get_monotonic_time();
    input->last_call = input->last_call ? input->last_call : now + MICROSECONDS_TO_END;
    const SgStatus status = now < input->last_call ? read_event(input, events, n_likely) : SG_END;
    return input->end.status = status == SG_WAITING ? SG_END : status;
}

Events *input_read_events(Input *input, uint32_t max_count, size_t max_bytes, Budget *budget)
{
    if (input->end.status != SG_OK) {
        return NULL;
    }
    Events *events = events_new(input->graph, budget, max_count);
    events->needs_checksums = input->needs_checksums;
    const uint32_t n_likely = reserve_as_before(input, events, max_count, max_bytes);
    gint64 deadline = input_is_live(input) ? g_get_monotonic_time() + input->patience : 0;
    while (await_event(input, events, n_likely, deadline) == SG_OK &&
           events->n_events < max_count && !events->last_status &&
           events_bytes(events) < max_bytes) {
        if (events->n_events == 1) {
            deadline = g_get_monotonic_time() + input->delay;
        }
    }
    if (events->n_events == 0) {
        events_unref(events);
        return NULL;
    }
    remember_rows(input, events);
    return events;
}

/* ---- Slices of one interval ---- */

/* In a cycle the events' numbers count on, so that changes come as they would in a long run. */
static SgStatus count_changes(const Input *input, const Events *events, uint32_t event,
                              uint32_t *n_changes, SgError *error)
{
    const uint64_t length = input->cycle_length;
    const uint64_t earlier =
        length ? (input->place.position / length + event / length) * length : 0;
    return changes_count(input->graph->changes, events->ids[event] + earlier,
                         events->source_ids[event] + earlier, n_changes, error);
}

/* Takes the events of the first interval out of `rest`. After a failure there are no more. */
static EventSlice take_slice(Input *input, EventSlice *rest)
{
    Events *events = rest->events;
    ConditionSet *given = events->conditions[rest->first];
    const bool has_changes = input->graph->changes->list->children->len > 0;
    EventSlice slice = {NULL, rest->first, 1};
    uint32_t n_changes = 0;
    SgError error;
    if ((has_changes && count_changes(input, events, slice.first, &n_changes, &error)) ||
        !(slice.interval = intervals_get(&input->intervals, given, n_changes, &error))) {
        input->end = error;
        error_prefix(&input->end, "event %" PRIu64 ": ", events->ids[slice.first]);
        input->end.status = SG_FAILED;
        rest->count = 0;
        return (EventSlice){0};
    }
    for (uint32_t own = n_changes; slice.count < rest->count; slice.count++) {
        const uint32_t event = slice.first + slice.count;
        if (events->conditions[event] != given ||
            (has_changes && count_changes(input, events, event, &own, &error)) ||
            own != n_changes) {
            rest->is_cut_short = true;
            break;
        }
    }
    slice.events = events_ref(events);
    slice.is_cut_short = rest->is_cut_short;
    rest->first += slice.count;
    rest->count -= slice.count;
    return slice;
}

EventSlice input_read(Input *input, uint32_t max_count, size_t max_bytes, Budget *budget)
{
    if (input->cycle) {
        const uint32_t first = (uint32_t)(input->place.position % input->cycle_length);
        EventSlice all = {input->cycle, first, MIN(max_count, input->cycle->n_events - first)};
        const EventSlice slice = take_slice(input, &all);
        input->place.position += slice.count;
        return slice;
    }
    EventSlice *rest = &input->rest;
    if (!rest->events) {
        Events *events = input_read_events(input, max_count, max_bytes, budget);
        if (!events) {
            return (EventSlice){0};
        }
        *rest = (EventSlice){events, 0, events->n_events, .is_cut_short = input->has_paused};
    }
    const EventSlice slice = take_slice(input, rest);
    if (rest->count == 0) {
        g_clear_pointer(&rest->events, events_unref);
    }
    return slice;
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
