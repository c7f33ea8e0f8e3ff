#include "batch.h"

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
    g_free(batch->error);
    batch->error = g_memdup2(error, sizeof *error);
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
    batch->input_checksum = slice->events->needs_checksums ? checksum_events(slice) : 0;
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

void batch_publish_skipped(Batch *batch, SgEventStatus status, const char *reason)
{
    const GPtrArray *kept = batch->graph->kept;
    describe_events(batch, true)[0] = (uint8_t)status;
    batch->public.skip_reason = reason;
    for (guint i = 0; i < kept->len; i++) {
        batch->selected[i] = table_new(kept->pdata[i], NULL, 1);
        table_append_empty(batch->selected[i]);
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
    batch_publish_skipped(batch, events->last_status, events->skip_reason);
    return batch;
}
