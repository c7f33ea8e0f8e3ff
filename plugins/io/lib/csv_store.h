/* Holds what a reader takes from a table. Unlike GLib's containers, these do not abort when memory
 * runs out: like a passed limit, that raises the table's error. Both start zeroed. */
#ifndef PLUGINS_IO_LIB_CSV_STORE_H
#define PLUGINS_IO_LIB_CSV_STORE_H

#include "plugins/io/lib/csv.h"

/* doc/limits.md */
#define CSV_MAX_EVENT_ROWS 10000000u
#define CSV_MAX_TABLE_ROWS 50000000u

/* -1, 0 or 1, for sorting. */
#define CSV_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

typedef struct {
    void *items;
    uint32_t count, capacity;
} CsvList;

/* False, with the table's error raised, unless `count` is at most `limit`. `what` is a plural. */
bool csv_check_count(Csv *csv, uint64_t count, uint32_t limit, const char *what);
/* Copies an item to the end, unless there are `limit` already. */
bool csv_list_append(CsvList *list, Csv *csv, const void *item, size_t size, uint32_t limit,
                     const char *what);
void csv_list_sort(CsvList *list, size_t size, GCompareFunc compare);
void csv_list_clear(CsvList *list);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CsvList, csv_list_clear)

#define CSV_NO_ROW UINT32_MAX

/* From ids to rows. */
typedef struct {
    struct CsvSlot *slots;
    size_t count, capacity;
} CsvIndex;

/* Returns the row that the id has already; or gives it `row`, and returns CSV_NO_ROW. */
uint32_t csv_index_add(CsvIndex *index, Csv *csv, uint64_t id, uint32_t row);
uint32_t csv_index_find(const CsvIndex *index, uint64_t id);
void csv_index_clear(CsvIndex *index);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CsvIndex, csv_index_clear)

#endif
