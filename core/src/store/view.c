/* Binding the views that plugins see to tables, and growing a table through one. */
#include "table.h"

#include <string.h>

/* The handle of a view that is bound, but cannot grow. */
static const Cursor no_cursor;

static SgRows *rows_of(SgView *view, Extent extent)
{
    return extent == ROWS ? &view->rows : &view->items;
}

static void set_member(SgView *view, uint32_t offset, void *array)
{
    memcpy((char *)view + offset, &array, sizeof array);
}

static void bind_members(const Table *table, const Binding *binding, uint32_t event, SgView *view)
{
    for (uint32_t m = 0; m < binding->n_members; m++) {
        set_member(view, binding->members[m].offset,
                   table_event_array(table, binding->members[m].array, event));
    }
}

void view_bind_empty(SgView *view)
{
    view->rows = view->items = (SgRows){.handle = (void *)&no_cursor};
}

void table_bind_event(const Table *table, const Binding *binding, uint32_t event, SgView *view)
{
    for (Extent extent = ROWS; extent < N_EXTENTS; extent++) {
        const uint32_t count = table_event_rows(table, extent, event);
        *rows_of(view, extent) = (SgRows){count, count, NULL, (void *)&no_cursor};
    }
    bind_members(table, binding, event, view);
}

void table_bind_batch(const Table *table, const Binding *binding, SgView *view)
{
    for (Extent extent = ROWS; extent < N_EXTENTS; extent++) {
        const uint32_t count = table_rows(table, extent);
        *rows_of(view, extent) = (SgRows){count, count, table->offsets[extent], (void *)&no_cursor};
    }
    bind_members(table, binding, 0, view);
}

void table_bind_device(const Table *table, const Binding *binding, SgView *view)
{
    for (Extent extent = ROWS; extent < N_EXTENTS; extent++) {
        /* A condition has no offsets on the device, but its length is known. */
        const uint32_t count = product_is_condition(table->product) ? table->capacity[extent] : 0;
        *rows_of(view, extent) = (SgRows){count, table->capacity[extent],
                                          table->device_offsets[extent], (void *)&no_cursor};
    }
    for (uint32_t m = 0; m < binding->n_members; m++) {
        set_member(view, binding->members[m].offset, table->arrays[binding->members[m].array]);
    }
}

static void cursor_bind(Cursor *cursor)
{
    const Table *table = cursor->table;
    for (Extent extent = ROWS; extent < N_EXTENTS; extent++) {
        rows_of(cursor->view, extent)->capacity =
            table->capacity[extent] - table_rows(table, extent);
    }
    bind_members(table, cursor->binding, table->n_events, cursor->view);
}

void cursor_begin(Cursor *cursor)
{
    cursor->view->rows = cursor->view->items = (SgRows){.handle = cursor};
    cursor_bind(cursor);
}

bool cursor_grow(Cursor *cursor, Extent extent, uint64_t count)
{
    Arena *arena = cursor->table->arena;
    const size_t bytes = MIN(count, UINT32_MAX) * table_row_bytes(cursor->table, extent);
    if (bytes > arena->budget->max_event_bytes) {
        arena->refused = bytes;
        return false;
    }
    const size_t earlier = table_rows(cursor->table, extent);
    const bool has_room = table_reserve(cursor->table, extent, earlier + MIN(count, UINT32_MAX),
                                        earlier + rows_of(cursor->view, extent)->count);
    cursor_bind(cursor);
    return has_room;
}

static SgStatus check_room(const Cursor *cursor, SgError *error)
{
    const Table *table = cursor->table;
    const SgView *view = cursor->view;
    if (view->rows.count > table->capacity[ROWS] - table_rows(table, ROWS) ||
        view->items.count > table->capacity[ITEMS] - table_rows(table, ITEMS)) {
        return error_set(error, SG_FAILED,
                         "'%s' has more rows than there is room for; size it with sg_resize()",
                         table->product->label);
    }
    return SG_OK;
}

/* Fills first_item for the table's next event, and returns the sum of its counts. */
static uint64_t place_items(Table *table, uint32_t n_rows)
{
    const Product *product = table->product;
    uint64_t n_items = 0;
    if (product->n_extents > 1) {
        const uint32_t *counts = table_event_array(table, product->count_column, table->n_events);
        uint32_t *first_item = table_event_array(table, product->n_arrays - 1, table->n_events);
        for (uint32_t row = 0; row < n_rows; row++) {
            first_item[row] = (uint32_t)n_items;
            n_items += counts[row];
        }
    }
    return n_items;
}

static SgStatus check_items(const Cursor *cursor, uint64_t counted, SgError *error)
{
    if (counted == cursor->view->items.count) {
        return SG_OK;
    }
    return error_set(error, SG_FAILED,
                     "the list of '%s' has %u items, but its counts add up to %" G_GUINT64_FORMAT,
                     cursor->table->product->label, cursor->view->items.count, counted);
}

SgStatus cursor_end(Cursor *cursor, SgError *error)
{
    const SgView *view = cursor->view;
    if (check_room(cursor, error) ||
        check_items(cursor, place_items(cursor->table, view->rows.count), error)) {
        return error->status;
    }
    table_end_event(cursor->table, view->rows.count, view->items.count);
    return SG_OK;
}

void cursor_begin_batch(Cursor *cursor, uint32_t n_events)
{
    cursor_begin(cursor);
    cursor->view->rows.offsets =
        memset(cursor->table->offsets[ROWS], 0, ((size_t)n_events + 1) * sizeof(uint32_t));
}

SgStatus cursor_end_batch(Cursor *cursor, uint32_t n_events, SgError *error)
{
    Table *table = cursor->table;
    const uint32_t *offsets = table->offsets[ROWS];
    bool are_sound = offsets[0] == 0 && offsets[n_events] == cursor->view->rows.count;
    for (uint32_t event = 0; event < n_events; event++) {
        are_sound &= offsets[event] <= offsets[event + 1];
    }
    if (!are_sound) {
        return error_set(error, SG_FAILED,
                         "the offsets of '%s' must start at 0, never fall, and end at its %u rows",
                         table->product->label, cursor->view->rows.count);
    }
    if (check_room(cursor, error)) {
        return error->status;
    }
    uint64_t counted = 0;
    for (uint32_t event = 0; event < n_events; event++) {
        const uint32_t n_rows = offsets[event + 1] - offsets[event];
        const uint64_t n_items = place_items(table, n_rows);
        table_end_event(table, n_rows, (uint32_t)n_items);
        counted += n_items;
    }
    return check_items(cursor, counted, error);
}
