#include "events.h"

Events *events_new(const Graph *graph, Budget *budget, uint32_t max_events)
{
    const guint n_tables = graph->read->len;
    Events *events =
        g_malloc(sizeof(Events) + n_tables * sizeof(Table *) +
                 max_events * (3 * sizeof(uint64_t) + sizeof(InputPlace) + sizeof(ConditionSet *)));
    *events = (Events){.arena = arena_take(budget), .n_tables = n_tables, .progress = -1};
    g_atomic_ref_count_init(&events->references);
    events->tables = (Table **)(events + 1);
    events->ids = (uint64_t *)(events->tables + n_tables);
    events->source_ids = events->ids + max_events;
    events->joins = events->source_ids + max_events;
    events->ends = (InputPlace *)(events->joins + max_events);
    events->conditions = (ConditionSet **)(events->ends + max_events);
    g_mutex_init(&events->pinning);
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

static bool starts_run(const Events *events, uint32_t event)
{
    return event == 0 || events->conditions[event] != events->conditions[event - 1];
}

void events_add(Events *events, uint64_t id, uint64_t source_id, InputPlace end,
                ConditionSet *conditions, uint64_t joins)
{
    const uint32_t event = events->n_events++;
    events->ids[event] = id;
    events->source_ids[event] = source_id;
    events->ends[event] = end;
    events->conditions[event] = conditions;
    events->joins[event] = joins;
    if (starts_run(events, event)) {
        condition_set_ref(conditions);
    }
}

void events_pin(Events *events)
{
    g_mutex_lock(&events->pinning);
    arena_pin(events->arena);
    g_mutex_unlock(&events->pinning);
}

void events_unref(Events *events)
{
    if (events && g_atomic_ref_count_dec(&events->references)) {
        for (uint32_t i = 0; i < events->n_tables; i++) {
            table_free(events->tables[i]);
        }
        for (uint32_t event = events->n_events; event-- > 0;) {
            condition_set_unref(starts_run(events, event) ? events->conditions[event] : NULL);
        }
        g_mutex_clear(&events->pinning);
        arena_give_back(events->arena);
        g_free(events->skip_reason);
        g_free(events);
    }
}

bool events_reserve(Events *events, const uint64_t *rows)
{
    size_t bytes = 0;
    for (uint32_t k = 0; k < events->n_tables * N_EXTENTS; k++) {
        const Table *table = events->tables[k / N_EXTENTS];
        if (rows[k] > 0) {
            bytes += table_block_size(table, k % N_EXTENTS, (uint32_t)MIN(rows[k], TABLE_MAX_ROWS));
        }
    }
    arena_expect(events->arena, bytes);
    for (uint32_t k = 0; k < events->n_tables * N_EXTENTS; k++) {
        if (rows[k] > 0 &&
            !table_allocate(events->tables[k / N_EXTENTS], k % N_EXTENTS, rows[k], false)) {
            return false;
        }
    }
    return true;
}

size_t events_bytes(const Events *events)
{
    size_t bytes = 0;
    for (uint32_t i = 0; i < events->n_tables; i++) {
        bytes += events->tables[i] ? table_bytes(events->tables[i]) : 0;
    }
    return bytes;
}
