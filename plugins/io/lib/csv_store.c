#include "plugins/io/lib/csv_store.h"

#include <stdlib.h>
#include <string.h>

#define NO_MEMORY "there is not enough memory to hold the table up to here"

bool csv_check_count(Csv *csv, uint64_t count, uint32_t limit, const char *what)
{
    if (count > limit) {
        csv_fail(csv, CSV_ABSENT, "there are more than %u %s, which is the limit", limit, what);
    }
    return count <= limit;
}

bool csv_list_append(CsvList *list, Csv *csv, const void *item, size_t size, uint32_t limit,
                     const char *what)
{
    if (list->count == list->capacity) {
        if (!csv_check_count(csv, (uint64_t)list->count + 1, limit, what)) {
            return false;
        }
        const uint32_t capacity = MIN(list->count + list->count / 2 + 16, limit);
        void *items = g_try_realloc_n(list->items, capacity, size);
        if (!items) {
            csv_fail(csv, CSV_ABSENT, NO_MEMORY);
            return false;
        }
        list->items = items;
        list->capacity = capacity;
    }
    memcpy((char *)list->items + list->count++ * size, item, size);
    return true;
}

void csv_list_sort(CsvList *list, size_t size, GCompareFunc compare)
{
    if (list->count > 1) {
        qsort(list->items, list->count, size, compare);
    }
}

void csv_list_clear(CsvList *list)
{
    g_free(list->items);
    *list = (CsvList){0};
}

struct CsvSlot {
    uint64_t id;
    uint32_t row;
    bool is_used;
};

/* The id's slot, or the free one where it belongs. Ids are often packed, so hash all bits. */
static struct CsvSlot *find_slot(const CsvIndex *index, uint64_t id)
{
    size_t at = (id ^ id >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 28;
    while (index->slots[at &= index->capacity - 1].is_used && index->slots[at].id != id) {
        at++;
    }
    return &index->slots[at];
}

static bool grow(CsvIndex *index)
{
    CsvIndex larger = {.count = index->count, .capacity = MAX(2 * index->capacity, 16)};
    larger.slots = g_try_new0(struct CsvSlot, larger.capacity);
    if (!larger.slots) {
        return false;
    }
    for (size_t at = 0; at < index->capacity; at++) {
        if (index->slots[at].is_used) {
            *find_slot(&larger, index->slots[at].id) = index->slots[at];
        }
    }
    g_free(index->slots);
    *index = larger;
    return true;
}

uint32_t csv_index_add(CsvIndex *index, Csv *csv, uint64_t id, uint32_t row)
{
    if (4 * index->count >= 3 * index->capacity && !grow(index)) {
        csv_fail(csv, CSV_ABSENT, NO_MEMORY);
        return CSV_NO_ROW;
    }
    struct CsvSlot *slot = find_slot(index, id);
    if (slot->is_used) {
        return slot->row;
    }
    *slot = (struct CsvSlot){id, row, true};
    index->count++;
    return CSV_NO_ROW;
}

uint32_t csv_index_find(const CsvIndex *index, uint64_t id)
{
    const struct CsvSlot *slot = index->count > 0 ? find_slot(index, id) : NULL;
    return slot && slot->is_used ? slot->row : CSV_NO_ROW;
}

void csv_index_clear(CsvIndex *index)
{
    g_free(index->slots);
    *index = (CsvIndex){0};
}
