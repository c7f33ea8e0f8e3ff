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
    const guint n_tables = graph->products->len + graph->kept->len;
    Batch *batch = g_malloc0(sizeof(Batch) + n_tables * sizeof(Table *) +
                             graph->event_modules->len * sizeof(ModuleRun));
    batch->graph = graph;
    batch->tables = (Table **)(batch + 1);
    batch->selected = batch->tables + graph->products->len;
    batch->runs = (ModuleRun *)(batch->tables + n_tables);
    return batch;
}

void batch_drop_results(Batch *batch)
{
    for (guint i = 0; i < batch->graph->products->len; i++) {
        g_clear_pointer(&batch->tables[i], table_free);
    }
    for (guint i = 0; i < batch->graph->kept->len; i++) {
        g_clear_pointer(&batch->selected[i], table_free);
    }
    g_clear_pointer(&batch->arena, arena_give_back);
    g_clear_pointer(&batch->description, g_free);
}

void batch_free(Batch *batch)
{
    batch_drop_results(batch);
    events_unref(batch->slice.events);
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

static bool is_selected(const Batch *batch, uint32_t event)
{
    const Product *filter = batch->graph->filter;
    return !filter || table_event_rows(batch->tables[filter->index], ROWS, event) > 0;
}

/* The selected events of a table; NULL if there is no room. */
static Table *select_events(const Batch *batch, const Table *all)
{
    Table *table = table_new(all->product, batch->arena, batch->slice.count);
    for (uint32_t event = 0; event < batch->slice.count; event++) {
        if (is_selected(batch, event) && !table_append(table, all, event, 1)) {
            table_free(table);
            return NULL;
        }
    }
    return table;
}

/* Points `public` at new memory for its lists, and returns that of the statuses. */
static uint8_t *describe_events(Batch *batch, bool keep_all)
{
    const guint n_kept = batch->graph->kept->len;
    const EventSlice *slice = &batch->slice;
    SgProduct *products = batch->description =
        g_malloc(n_kept * (sizeof(SgProduct) + sizeof(SgProduct *)) +
                 slice->count * (2 * sizeof(uint64_t) + 1));
    const SgProduct **pointers = (const SgProduct **)(products + n_kept);
    uint64_t *ids = (uint64_t *)(pointers + n_kept);
    uint64_t *source_ids = ids + slice->count;
    uint8_t *statuses = (uint8_t *)(source_ids + slice->count);
    for (guint i = 0; i < n_kept; i++) {
        pointers[i] = &products[i];
    }
    uint32_t count = 0;
    for (uint32_t event = 0; event < slice->count; event++) {
        if (keep_all || is_selected(batch, event)) {
            ids[count] = slice->events->ids[slice->first + event];
            source_ids[count] = slice->events->source_ids[slice->first + event];
            statuses[count++] = SG_EVENT_OK;
        }
    }
    batch->public =
        (SgBatch){sizeof(SgBatch), count, ids, source_ids, statuses, NULL, n_kept, pointers};
    return statuses;
}

static void describe_products(Batch *batch)
{
    for (guint i = 0; i < batch->graph->kept->len; i++) {
        ((SgProduct *)batch->description)[i] = table_describe(batch->selected[i]);
    }
}

bool batch_publish(Batch *batch)
{
    const GPtrArray *kept = batch->graph->kept;
    describe_events(batch, false);
    const bool is_whole = batch->public.n_events == batch->slice.count;
    for (guint i = 0; i < kept->len; i++) {
        const Table *all = batch->tables[((const Product *)kept->pdata[i])->index];
        batch->selected[i] =
            is_whole ? table_slice(all, 0, all->n_events) : select_events(batch, all);
        if (!batch->selected[i]) {
            return false;
        }
    }
    describe_products(batch);
    return true;
}

/* Publishes its one event as skipped, whatever the filter. The reason must outlast the batch. */
static void publish_skipped(Batch *batch, SgEventStatus status, const char *reason)
{
    batch_sum_input(batch);
    const GPtrArray *kept = batch->graph->kept;
    describe_events(batch, true)[0] = (uint8_t)status;
    batch->public.skip_reason = reason;
    for (guint i = 0; i < kept->len; i++) {
        batch->selected[i] = table_new(kept->pdata[i], NULL, 1);
        table_end_event(batch->selected[i], 0, 0);
    }
    describe_products(batch);
    batch->state = BATCH_DONE;
}

Batch *batch_take_skipped(const Graph *graph, EventSlice *slice)
{
    Events *events = slice->events;
    if (!events || !events->last_status) {
        return NULL;
    }
    Batch *batch = batch_new(graph);
    batch->slice = (EventSlice){events, --slice->count, 1};
    slice->events = slice->count > 0 ? events_ref(events) : NULL;
    publish_skipped(batch, events->last_status, events->skip_reason);
    return batch;
}

Batch *batch_split(Batch *first)
{
    Batch *second = batch_new(first->graph);
    const EventSlice whole = first->slice;
    first->slice.count = whole.count / 2;
    second->slice = (EventSlice){events_ref(whole.events), whole.first + first->slice.count,
                                 whole.count - first->slice.count};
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
