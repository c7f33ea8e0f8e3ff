#include "batch.h"

#include <inttypes.h>
#include <time.h>

double monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

Batch *batch_new(const Graph *graph)
{
    const guint n_streams = graph->menu->streams->len;
    Batch *batch = g_malloc0(sizeof(Batch) + graph->products->len * sizeof(Table *) +
                             graph->event_modules->len * sizeof(ModuleRun) +
                             n_streams * (sizeof(Portion) + sizeof(SgBatch *)));
    batch->graph = graph;
    batch->tables = (Table **)(batch + 1);
    batch->runs = (ModuleRun *)(batch->tables + graph->products->len);
    batch->portions = (Portion *)(batch->runs + graph->event_modules->len);
    return batch;
}

void batch_begin(Batch *batch)
{
    const EventSlice *slice = &batch->slice;
    for (uint32_t i = 0; i < slice->events->n_tables; i++) {
        if (slice->events->tables[i]) {
            batch->tables[i] = table_slice(slice->events->tables[i], slice->first, slice->count);
        }
    }
    batch->decisions =
        (Decisions){batch->graph->menu, batch->tables, slice->events->ids + slice->first,
                    slice->count, slice->interval->n_changes};
}

void batch_drop_results(Batch *batch)
{
    for (guint i = 0; i < batch->graph->products->len; i++) {
        g_clear_pointer(&batch->tables[i], table_free);
    }
    for (guint s = 0; s < batch->graph->menu->streams->len; s++) {
        Portion *portion = &batch->portions[s];
        for (uint32_t i = 0; portion->tables && i < portion->public.n_products; i++) {
            table_free(portion->tables[i]);
        }
        g_clear_pointer(&portion->tables, g_free);
    }
    decisions_clear(&batch->decisions);
    g_clear_pointer(&batch->arena, arena_give_back);
}

void batch_free(Batch *batch)
{
    batch_drop_results(batch);
    events_unref(batch->slice.events);
    interval_unref(batch->slice.interval);
    g_free(batch->error);
    g_free(batch);
}

void batch_record_failure(Batch *batch, const SgError *error)
{
    batch_drop_results(batch);
    batch->likely_bytes[HOST] = batch->likely_bytes[DEVICE] = 0; /* memory may be short */
    g_free(batch->error);
    batch->error = g_memdup2(error, sizeof *error);
}

void batch_sum_input(Batch *batch)
{
    batch->input_checksum =
        batch->slice.events->needs_checksums ? checksum_events(&batch->slice) : 0;
}

/* ---- Publishing ---- */

/* Lists the events that the stream takes: those that are flagged, or all if `flags` is NULL, unless
 * its file has them already. Returns their flags, which last as long as the portion. */
static const uint8_t *list_events(Batch *batch, guint stream, const uint8_t *flags,
                                  SgEventStatus status)
{
    const EventStream *wishes = menu_stream(batch->graph->menu, stream);
    const guint n_kept = wishes->kept->len;
    const Events *events = batch->slice.events;
    const uint32_t n_events = batch->slice.count;
    Portion *portion = &batch->portions[stream];
    portion->tables = g_malloc0(n_kept * (2 * sizeof(void *) + sizeof(SgProduct)) +
                                n_events * (2 * sizeof(uint64_t) + 2));
    const SgProduct **pointers = (const SgProduct **)(portion->tables + n_kept);
    SgProduct *products = (SgProduct *)(pointers + n_kept);
    uint64_t *ids = (uint64_t *)(products + n_kept);
    uint64_t *source_ids = ids + n_events;
    uint8_t *statuses = (uint8_t *)(source_ids + n_events);
    uint8_t *is_taken = statuses + n_events;
    for (guint i = 0; i < n_kept; i++) {
        pointers[i] = &products[i];
    }
    uint32_t count = 0;
    for (uint32_t event = 0, at = batch->slice.first; event < n_events; event++, at++) {
        is_taken[event] = (!flags || flags[event]) &&
                          (!wishes->resumed_at || events->ends[at].position > wishes->resumed_at);
        if (is_taken[event]) {
            ids[count] = events->ids[at];
            source_ids[count] = events->source_ids[at];
            statuses[count++] = (uint8_t)status;
        }
    }
    portion->public =
        (SgBatch){sizeof(SgBatch), count, ids, source_ids, statuses, NULL, n_kept, pointers};
    return is_taken;
}

static void describe_portions(Batch *batch, const char *skip_reason)
{
    const guint n_streams = batch->graph->menu->streams->len;
    const SgBatch **streams = (const SgBatch **)(batch->portions + n_streams);
    for (guint s = 0; s < n_streams; s++) {
        Portion *portion = &batch->portions[s];
        for (uint32_t i = 0; i < portion->public.n_products; i++) {
            *(SgProduct *)portion->public.products[i] = table_describe(portion->tables[i]);
        }
        portion->public.skip_reason = skip_reason;
        portion->public.n_conditions = batch->slice.interval->n_conditions;
        portion->public.conditions = batch->slice.interval->conditions;
        portion->public.conditions_checksum = batch->slice.interval->checksum;
        streams[s] = &portion->public;
    }
    batch->public = batch->portions[0].public;
    batch->public.n_streams = n_streams - 1;
    batch->public.streams = streams + 1;
}

bool batch_publish(Batch *batch)
{
    const Menu *menu = batch->graph->menu;
    if (menu->decisions && !(batch->tables[menu->decisions->index] =
                                 decisions_table(&batch->decisions, batch->arena))) {
        return false;
    }
    for (guint s = 0; s < menu->streams->len; s++) {
        const EventStream *stream = menu_stream(menu, s);
        const uint8_t *flags =
            list_events(batch, s, decisions_at_gate(&batch->decisions, stream->gate), SG_EVENT_OK);
        Portion *portion = &batch->portions[s];
        for (guint i = 0; i < stream->kept->len; i++) {
            const Table *all = batch->tables[((const Product *)stream->kept->pdata[i])->index];
            portion->tables[i] = portion->public.n_events == all->n_events
                                     ? table_slice(all, 0, all->n_events)
                                     : table_select(all, flags, batch->arena);
            if (!portion->tables[i]) {
                return false;
            }
        }
    }
    describe_portions(batch, NULL);
    return true;
}

/* Publishes its one event as skipped, in every stream, since any might have taken it. The reason
 * must outlast the batch. */
static void publish_skipped(Batch *batch, SgEventStatus status, const char *reason)
{
    batch_sum_input(batch);
    for (guint s = 0; s < batch->graph->menu->streams->len; s++) {
        const GPtrArray *kept = menu_stream(batch->graph->menu, s)->kept;
        list_events(batch, s, NULL, status);
        for (guint i = 0; i < kept->len; i++) {
            batch->portions[s].tables[i] = table_new(kept->pdata[i], NULL, 1);
            table_end_event(batch->portions[s].tables[i], 0, 0);
        }
    }
    describe_portions(batch, reason);
    batch->state = BATCH_DONE;
}

/* ---- Events that fail ---- */

Batch *batch_take_skipped(const Graph *graph, EventSlice *slice)
{
    Events *events = slice->events;
    if (!events || !events->last_status || slice->first + slice->count < events->n_events) {
        return NULL;
    }
    Batch *batch = batch_new(graph);
    batch->slice = (EventSlice){events, slice->first + --slice->count, 1, slice->interval};
    slice->events = slice->count > 0 ? events_ref(events) : NULL;
    slice->interval = slice->count > 0 ? interval_ref(slice->interval) : NULL;
    publish_skipped(batch, events->last_status, events->skip_reason);
    return batch;
}

Batch *batch_split(Batch *first)
{
    Batch *second = batch_new(first->graph);
    const EventSlice whole = first->slice;
    first->slice.count = whole.count / 2;
    second->slice = (EventSlice){events_ref(whole.events), whole.first + first->slice.count,
                                 whole.count - first->slice.count, interval_ref(whole.interval)};
    if (first->bad_event && first->bad_event >= &whole.events->ids[second->slice.first]) {
        second->bad_event = g_steal_pointer(&first->bad_event);
        second->error = g_steal_pointer(&first->error);
    }
    second->state = first->state;
    first->had_all_memory = false;
    first->repeats++;
    return second;
}

static SgStatus name_events(const Batch *batch, SgError *error)
{
    const uint64_t *ids = batch->slice.events->ids + batch->slice.first;
    return batch->slice.count == 1
               ? error_prefix(error, "event %" PRIu64 ": ", ids[0])
               : error_prefix(error, "in the batch of events %" PRIu64 " to %" PRIu64 ": ", ids[0],
                              ids[batch->slice.count - 1]);
}

SgStatus batch_give_up_event(Batch *batch, bool may_skip, uint64_t memory_limit, SgError *error)
{
    const bool is_too_large = batch->state == BATCH_TOO_LARGE;
    if (is_too_large) {
        g_autofree char *limit = g_format_size_full(memory_limit, G_FORMAT_SIZE_IEC_UNITS);
        error_append(batch->error, ", with --memory at %s", limit);
    }
    name_events(batch, batch->error);
    if (may_skip) {
        publish_skipped(batch, is_too_large ? SG_EVENT_TOO_LARGE : SG_EVENT_FAILED,
                        batch->error->message);
        return SG_OK;
    }
    *error = *batch->error;
    return error->status = is_too_large ? SG_OUT_OF_MEMORY : SG_FAILED;
}

SgStatus batch_give_up_job(const Batch *batch, SgError *error)
{
    *error = *batch->error;
    error->status = error->status == SG_INVALID ? SG_FAILED : error->status; /* events have run */
    return error->status == SG_CANCELLED ? error->status : name_events(batch, error);
}
