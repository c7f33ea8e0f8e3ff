/* The rows of one product for a batch of events, on one side. */
#ifndef CORE_STORE_TABLE_H
#define CORE_STORE_TABLE_H

#include "arena.h"
#include "product.h"

/* Row numbers stay well inside 32 bits, so that kernels may add a stride without wrapping. */
#define TABLE_MAX_ROWS ((uint32_t)INT32_MAX)

struct Table {
    const Product *product;
    Arena *arena; /* NULL if the arrays belong to another table */
    uint32_t n_events;
    bool owns_head;
    uint32_t *offsets[N_EXTENTS]; /* in host memory; for a device table, once they are known */
    uint32_t *device_offsets[N_EXTENTS];
    uint32_t capacity[N_EXTENTS];
    void **arrays;
    void *block[N_EXTENTS]; /* if the extent's arrays lie in one; see table_allocate_block() */
};

/* A view of the event that CPU code is adding to a table. */
typedef struct {
    Table *table;
    const Binding *binding;
    SgView *view;
} Cursor;

/* Empty, with room in its offsets for `max_events`. */
Table *table_new(const Product *product, Arena *arena, uint32_t max_events);
/* The same in the caller's memory, of table_head_size() bytes. */
Table *table_init(void *head, const Product *product, Arena *arena, uint32_t max_events);
size_t table_head_size(const Product *product, uint32_t max_events);
void table_free(Table *table);
/* Frees the arrays, and keeps the offsets, which indices into the table are checked against. */
void table_free_rows(Table *table);
/* Borrows some events of a host table. */
Table *table_slice(const Table *table, uint32_t first_event, uint32_t n_events);

/* A copy of the flagged events of a host table, or NULL if the arena has no room. */
Table *table_select(const Table *table, const uint8_t *flags, Arena *arena);
/* Makes its events the flagged ones of `n_events`, and the others empty. */
void table_spread(Table *table, const uint8_t *flags, uint32_t n_events);

static inline uint32_t table_rows(const Table *table, Extent extent)
{
    return table->offsets[extent][table->n_events];
}

static inline uint32_t table_event_rows(const Table *table, Extent extent, uint32_t event)
{
    return table->offsets[extent][event + 1] - table->offsets[extent][event];
}

/* The address of an event's first element. */
void *table_event_array(const Table *table, uint32_t array, uint32_t event);
size_t table_row_bytes(const Table *table, Extent extent);
size_t table_bytes(const Table *table);

/* Gives an empty table its arrays, or only those that are copied. These return false if the
 * table's arena has no room. */
bool table_allocate(Table *table, Extent extent, uint64_t capacity, bool only_copied);
/* Likewise all its arrays, in one block of table_block_size() bytes. Both sides lay it out alike,
 * so one copy moves it. The table cannot grow. */
bool table_allocate_block(Table *table, Extent extent, uint32_t capacity);
size_t table_block_size(const Table *table, Extent extent, uint32_t capacity);
/* Adds events of another host table, or of this one. */
bool table_append(Table *table, const Table *from, uint32_t first_event, uint32_t n_events);
/* Makes room for `needed` rows in all, and keeps the first `used`. */
bool table_reserve(Table *table, Extent extent, uint64_t needed, size_t used);
/* Adds an event, of the rows that follow the last one's. */
void table_end_event(Table *table, uint32_t n_rows, uint32_t n_items);

/* Marks a view as bound, with no rows. */
void view_bind_empty(SgView *view);
void table_bind_event(const Table *table, const Binding *binding, uint32_t event, SgView *view);
/* Shows all events of a host table, as produce_batch() sees them. */
void table_bind_batch(const Table *table, const Binding *binding, SgView *view);
void table_bind_device(const Table *table, const Binding *binding, SgView *view);
SgProduct table_describe(const Table *table);

/* Starts an event without rows, and binds the view to it. */
void cursor_begin(Cursor *cursor);
bool cursor_grow(Cursor *cursor, Extent extent, uint64_t count);
/* Ends the event. Fails if a list's counts do not add up to its items. */
SgStatus cursor_end(Cursor *cursor, SgError *error);
/* The same two for all events of an empty table at once. The view's rows.offsets are the table's.
 */
void cursor_begin_batch(Cursor *cursor, uint32_t n_events);
SgStatus cursor_end_batch(Cursor *cursor, uint32_t n_events, SgError *error);

#endif
