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

static uint8_t status_of(const Batch *batch, uint32_t event)
{
    return batch->slice.events->statuses[batch->slice.first + event];
}

/* An event that an earlier job skipped keeps its row, whatever the filter says. */
static bool is_selected(const Batch *batch, uint32_t event)
{
    const Product *filter = batch->graph->filter;
    return !filter || status_of(batch, event) != SG_EVENT_OK ||
           table_event_rows(batch->tables[filter->index], ROWS, event) > 0;
}

/* The selected events of a table, with skipped ones empty; NULL if there is no room. */
static Table *select_events(const Batch *batch, const Table *all)
{
    Table *table = table_new(all->product, batch->arena, batch->slice.count);
    for (uint32_t event = 0; event < batch->slice.count; event++) {
        if (status_of(batch, event) != SG_EVENT_OK) {
            table_append_empty(table);
        } else if (is_selected(batch, event) && !table_append(table, all, event, 1)) {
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
            statuses[count++] = status_of(batch, event);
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
    bool is_whole = batch->public.n_events == batch->slice.count;
    for (uint32_t event = 0; event < batch->slice.count; event++) {
        is_whole &= status_of(batch, event) == SG_EVENT_OK;
    }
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

void batch_publish_skipped(Batch *batch, SgEventStatus status)
{
    const GPtrArray *kept = batch->graph->kept;
    describe_events(batch, true)[0] = (uint8_t)status;
    batch->public.skip_reason = batch->error->message;
    for (guint i = 0; i < kept->len; i++) {
        batch->selected[i] = table_new(kept->pdata[i], NULL, 1);
        table_append_empty(batch->selected[i]);
    }
    describe_products(batch);
    batch->state = BATCH_DONE;
}
