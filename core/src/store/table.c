#include "table.h"

#include <string.h>

/* An array without memory shows these zeros, so that its padding can be read like any other. */
static const uint64_t no_rows[SG_PADDING_ROWS];

size_t table_head_size(const Product *product, uint32_t max_events)
{
    return sizeof(Table) + product->n_arrays * sizeof(void *) +
           N_EXTENTS * ((size_t)max_events + 1) * sizeof(uint32_t);
}

Table *table_init(void *head, const Product *product, Arena *arena, uint32_t max_events)
{
    Table *table = head;
    void **arrays = (void **)(table + 1);
    uint32_t *offsets = (uint32_t *)(arrays + product->n_arrays);
    *table = (Table){.product = product,
                     .arena = arena,
                     .offsets = {offsets, offsets + max_events + 1},
                     .arrays = arrays};
    for (void **array = arrays; array < (void **)offsets; array++) {
        *array = (void *)no_rows;
    }
    table->offsets[ROWS][0] = table->offsets[ITEMS][0] = 0;
    return table;
}

Table *table_new(const Product *product, Arena *arena, uint32_t max_events)
{
    Table *table =
        table_init(g_malloc(table_head_size(product, max_events)), product, arena, max_events);
    table->owns_head = true;
    return table;
}

static void free_array(Table *table, uint32_t array)
{
    if (table->arrays[array] != no_rows) {
        arena_free(table->arena, table->arrays[array]);
    }
}

void table_free_rows(Table *table)
{
    for (uint32_t a = 0; table->arena && a < table->product->n_arrays; a++) {
        if (!table->block[table->product->arrays[a].extent]) {
            free_array(table, a);
        }
        table->arrays[a] = (void *)no_rows;
    }
    for (Extent extent = ROWS; extent < N_EXTENTS; extent++) {
        if (table->block[extent]) {
            arena_free(table->arena, g_steal_pointer(&table->block[extent]));
        }
    }
}

void table_free(Table *table)
{
    if (!table) {
        return;
    }
    table_free_rows(table);
    if (table->owns_head) {
        g_free(table);
    }
}

void *table_event_array(const Table *table, uint32_t array, uint32_t event)
{
    const Array *layout = &table->product->arrays[array];
    if (table->arrays[array] == no_rows) {
        return table->arrays[array];
    }
    return (char *)table->arrays[array] +
           (size_t)table->offsets[layout->extent][event] * layout->element_size;
}

static void append_offsets(Table *table, const Table *from, uint32_t first_event, uint32_t n_events)
{
    for (Extent extent = ROWS; extent < N_EXTENTS; extent++) {
        uint32_t *end = table->offsets[extent] + table->n_events;
        for (uint32_t e = 0; e < n_events; e++) {
            end[e + 1] = end[e] + table_event_rows(from, extent, first_event + e);
        }
    }
    table->n_events += n_events;
}

Table *table_slice(const Table *table, uint32_t first_event, uint32_t n_events)
{
    Table *slice = table_new(table->product, NULL, n_events);
    append_offsets(slice, table, first_event, n_events);
    for (uint32_t a = 0; a < table->product->n_arrays; a++) {
        slice->arrays[a] = table_event_array(table, a, first_event);
    }
    return slice;
}

size_t table_row_bytes(const Table *table, Extent extent)
{
    size_t bytes = 0;
    for (uint32_t a = 0; a < table->product->n_arrays; a++) {
        const Array *layout = &table->product->arrays[a];
        bytes += layout->extent == extent ? layout->element_size : 0;
    }
    return bytes;
}

size_t table_bytes(const Table *table)
{
    return table_rows(table, ROWS) * table_row_bytes(table, ROWS) +
           table_rows(table, ITEMS) * table_row_bytes(table, ITEMS);
}

/* Before a host array is freed, so that a plugin that kept a pointer into it reads nonsense. */
static void spoil_array(Table *table, uint32_t array)
{
    const Array *layout = &table->product->arrays[array];
    if (table->arrays[array] != no_rows) {
        memset(table->arrays[array], 0xa5,
               (size_t)table->capacity[layout->extent] * layout->element_size);
    }
}

/* Moves the extent's arrays to new memory, keeping their first `used` rows. */
static bool reallocate(Table *table, Extent extent, uint64_t capacity, size_t used,
                       bool only_copied)
{
    if (capacity > TABLE_MAX_ROWS) {
        table->arena->refused = SIZE_MAX;
        return false;
    }
    const size_t padding = table->arena->budget->kind == MEMORY_DEVICE ? 0 : SG_PADDING_ROWS;
    for (uint32_t a = 0; a < table->product->n_arrays; a++) {
        const Array *layout = &table->product->arrays[a];
        if (layout->extent != extent || (only_copied && !layout->is_copied)) {
            continue;
        }
        void *memory =
            arena_allocate(table->arena, (capacity + padding) * layout->element_size, false);
        if (!memory) {
            return false;
        }
        if (used > 0) {
            memcpy(memory, table->arrays[a], used * layout->element_size);
        }
        if (table->arena->budget->starve) {
            spoil_array(table, a);
        }
        free_array(table, a);
        table->arrays[a] = memory;
    }
    table->capacity[extent] = (uint32_t)capacity;
    return true;
}

bool table_allocate(Table *table, Extent extent, uint64_t capacity, bool only_copied)
{
    return reallocate(table, extent, capacity, 0, only_copied);
}

static size_t size_in_block(const Array *layout, Extent extent, uint32_t capacity)
{
    const size_t size = ((size_t)capacity + SG_PADDING_ROWS) * layout->element_size;
    return layout->extent == extent ? (size + HOST_ALIGNMENT - 1) & -(size_t)HOST_ALIGNMENT : 0;
}

size_t table_block_size(const Table *table, Extent extent, uint32_t capacity)
{
    size_t size = 0;
    for (uint32_t a = 0; a < table->product->n_arrays; a++) {
        size += size_in_block(&table->product->arrays[a], extent, capacity);
    }
    return size;
}

bool table_allocate_block(Table *table, Extent extent, uint32_t capacity)
{
    char *next = table->block[extent] =
        arena_allocate(table->arena, table_block_size(table, extent, capacity), false);
    for (uint32_t a = 0; next && a < table->product->n_arrays; a++) {
        const Array *layout = &table->product->arrays[a];
        table->arrays[a] = layout->extent == extent ? next : table->arrays[a];
        next += size_in_block(layout, extent, capacity);
    }
    table->capacity[extent] = capacity;
    return next != NULL;
}

/* Grows by a share of its size at least, so that adding row after row takes linear time. A starved
 * table's share is so small that up to 256 rows it moves with every one. */
bool table_reserve(Table *table, Extent extent, uint64_t needed, size_t used)
{
    const uint64_t capacity = table->capacity[extent];
    if (needed <= capacity) {
        return true;
    }
    const uint64_t step = table->arena->budget->starve ? capacity / 256 : capacity / 2;
    const uint64_t roomy = MIN(capacity + step, TABLE_MAX_ROWS);
    return reallocate(table, extent, MAX(needed, roomy), used, false);
}

bool table_append(Table *table, const Table *from, uint32_t first_event, uint32_t n_events)
{
    size_t added[N_EXTENTS];
    for (Extent extent = ROWS; extent < N_EXTENTS; extent++) {
        const uint32_t *offsets = from->offsets[extent] + first_event;
        const size_t used = table_rows(table, extent);
        added[extent] = offsets[n_events] - offsets[0];
        if (!table_reserve(table, extent, used + added[extent], used)) {
            return false;
        }
    }
    for (uint32_t a = 0; a < table->product->n_arrays; a++) {
        const Array *layout = &table->product->arrays[a];
        if (added[layout->extent] > 0) {
            memcpy(table_event_array(table, a, table->n_events),
                   table_event_array(from, a, first_event),
                   added[layout->extent] * layout->element_size);
        }
    }
    append_offsets(table, from, first_event, n_events);
    return true;
}

static void copy_flagged(void *to, const Table *from, uint32_t array, const uint8_t *flags)
{
    const Array *layout = &from->product->arrays[array];
    const uint32_t *offsets = from->offsets[layout->extent];
    for (uint32_t first = 0, end = 0; first < from->n_events; first = ++end) {
        while (end < from->n_events && flags[end]) {
            end++;
        }
        to = mempcpy(to, table_event_array(from, array, first),
                     (size_t)(offsets[end] - offsets[first]) * layout->element_size);
    }
}

Table *table_select(const Table *table, const uint8_t *flags, Arena *arena)
{
    const Product *product = table->product;
    Table *chosen = table_new(product, arena, table->n_events);
    for (uint32_t event = 0; event < table->n_events; event++) {
        append_offsets(chosen, table, event, flags[event]);
    }
    for (Extent extent = ROWS; extent < product->n_extents; extent++) {
        if (table_rows(chosen, extent) > 0 &&
            !table_allocate_block(chosen, extent, table_rows(chosen, extent))) {
            table_free(chosen);
            return NULL;
        }
    }
    for (uint32_t a = 0; a < product->n_arrays; a++) {
        /* Some columns of a GPU's product may have stayed there. */
        if (table->arrays[a] != no_rows && chosen->arrays[a] != no_rows) {
            copy_flagged(chosen->arrays[a], table, a, flags);
        }
    }
    return chosen;
}

void table_spread(Table *table, const uint8_t *flags, uint32_t n_events)
{
    for (Extent extent = ROWS; extent < N_EXTENTS; extent++) {
        uint32_t *offsets = table->offsets[extent];
        for (uint32_t event = n_events, place = table->n_events; event > 0;
             place -= flags[--event]) {
            offsets[event] = offsets[place];
        }
    }
    table->n_events = n_events;
}

void table_end_event(Table *table, uint32_t n_rows, uint32_t n_items)
{
    table->offsets[ROWS][table->n_events + 1] = table_rows(table, ROWS) + n_rows;
    table->offsets[ITEMS][table->n_events + 1] = table_rows(table, ITEMS) + n_items;
    table->n_events++;
}

SgProduct table_describe(const Table *table)
{
    return (SgProduct){
        .size = sizeof(SgProduct),
        .label = table->product->label,
        .schema = &table->product->schema,
        .offsets = table->offsets[ROWS],
        .item_offsets = table->product->n_extents > 1 ? table->offsets[ITEMS] : NULL,
        .columns = (const void *const *)table->arrays,
    };
}
