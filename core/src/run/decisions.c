#include "decisions.h"

#include <string.h>

/* The steps' rows of flags come before the gates'. A byte after each says whether it is filled. */
static uint8_t *row_at(Decisions *decisions, uint32_t row)
{
    const size_t width = (size_t)decisions->n_events + 1;
    const Menu *menu = decisions->menu;
    if (!decisions->flags) {
        decisions->flags = g_malloc0_n(menu->steps->len + menu->gates->len, width);
        memset(decisions->flags, 1, width);
    }
    return decisions->flags + row * width;
}

const uint8_t *decisions_at_step(Decisions *decisions, uint32_t index)
{
    const uint32_t n_events = decisions->n_events;
    uint8_t *flags = row_at(decisions, index);
    if (flags[n_events]) {
        return flags;
    }
    flags[n_events] = true;
    const PathStep *step = menu_step(decisions->menu, index);
    if (step->prescales) {
        const Prescale prescale = step_prescale(step, decisions->n_changes);
        for (uint32_t event = 0; event < n_events; event++) {
            flags[event] = decisions->ids[event] % prescale.every == prescale.offset;
        }
        return flags;
    }
    const uint8_t *before = decisions_at_step(decisions, step->previous);
    const Table *table = decisions->tables[step->product->index];
    for (uint32_t event = 0; event < n_events; event++) {
        const uint32_t rows = table_event_rows(table, ROWS, event);
        flags[event] = before[event] & (rows >= step->least) & (rows <= step->most);
    }
    return flags;
}

const uint8_t *decisions_at_gate(Decisions *decisions, const Gate *gate)
{
    if (!gate) {
        return NULL;
    }
    const uint32_t n_events = decisions->n_events;
    uint8_t *flags = row_at(decisions, decisions->menu->steps->len + gate->index);
    for (guint i = 0; !flags[n_events] && i < gate->steps->len; i++) {
        const uint8_t *own = decisions_at_step(decisions, g_array_index(gate->steps, uint32_t, i));
        for (uint32_t event = 0; event < n_events; event++) {
            flags[event] |= own[event];
        }
    }
    flags[n_events] = true;
    return flags;
}

void decisions_finish(Decisions *decisions)
{
    for (guint step = 1; step < decisions->menu->steps->len; step++) {
        decisions_at_step(decisions, step);
    }
}

Table *decisions_table(Decisions *decisions, Arena *arena)
{
    const Menu *menu = decisions->menu;
    Table *table = table_new(menu->decisions, arena, decisions->n_events);
    if (!table_allocate_block(table, ROWS, decisions->n_events)) {
        table_free(table);
        return NULL;
    }
    for (guint i = 0; i < menu->paths->len; i++) {
        memcpy(table->arrays[i], decisions_at_step(decisions, menu_path(menu, i)->accepted),
               decisions->n_events);
    }
    while (table->n_events < decisions->n_events) {
        table_end_event(table, 1, 0);
    }
    return table;
}

void decisions_clear(Decisions *decisions)
{
    g_clear_pointer(&decisions->flags, g_free);
}

uint32_t count_flags(const uint8_t *flags, uint32_t n_events)
{
    uint32_t count = flags ? 0 : n_events;
    for (uint32_t event = 0; flags && event < n_events; event++) {
        count += flags[event];
    }
    return count;
}
