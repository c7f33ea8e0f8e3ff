#include "events.h"

#include "store/table_check.h"

Events *events_new(const Graph *graph, Budget *budget, uint32_t max_events)
{
    const guint n_tables = graph->read->len;
    Events *events = g_malloc(sizeof(Events) + n_tables * sizeof(Table *) +
                              max_events * (2 * sizeof(uint64_t) + sizeof(InputPlace)));
    *events = (Events){.arena = arena_take(budget), .n_tables = n_tables, .progress = -1};
    g_atomic_ref_count_init(&events->references);
    events->tables = (Table **)(events + 1);
    events->ids = (uint64_t *)(events->tables + n_tables);
    events->source_ids = events->ids + max_events;
    events->ends = (InputPlace *)(events->source_ids + max_events);
    /* The products that are read have the lowest indices. */
    for (guint i = 0; i < n_tables; i++) {
        const Product *product = graph->read->pdata[i];
        events->tables[i] =
            product_is_condition(product) ? NULL : table_new(product, events->arena, max_events);
    }
    return events;
}

Events *events_ref(Events *events)
{
    g_atomic_ref_count_inc(&events->references);
    return events;
}

void events_unref(Events *events)
{
    if (events && g_atomic_ref_count_dec(&events->references)) {
        for (uint32_t i = 0; i < events->n_tables; i++) {
            table_free(events->tables[i]);
        }
        arena_give_back(events->arena);
        g_free(events->skip_reason);
        g_free(events);
    }
}

/* Conditions are found in the graph; the rest only if it was read too. */
typedef struct {
    const Graph *graph;
    const Events *events;
} Targets;

static const Table *find_target(const void *context, const char *label)
{
    const Targets *targets = context;
    const Product *product = graph_find_product(targets->graph->products, label);
    if (!product || product_is_condition(product)) {
        return product ? product->condition[HOST] : NULL;
    }
    return product->producer ? NULL : targets->events->tables[product->index];
}

SgStatus events_check(const Graph *graph, const Events *events, uint32_t event, SgError *error)
{
    const Targets targets = {graph, events};
    for (uint32_t i = 0; i < events->n_tables; i++) {
        if (events->tables[i] &&
            table_check_event(events->tables[i], event, find_target, &targets, error)) {
            return error_prefix(error, "in the input, ");
        }
    }
    return SG_OK;
}
