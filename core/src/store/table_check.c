#include "table_check.h"

#include <inttypes.h>
#include <math.h>

/* Whether each word, masked and raised by `shift`, is below `end`, which is at most 2^31. It has no
 * branch, so that it keeps up with memory. */
static bool all_below(const uint32_t *words, uint32_t count, uint32_t mask, uint32_t shift,
                      uint32_t end)
{
    uint32_t signs = 0;
#pragma omp simd reduction(| : signs)
    for (size_t i = 0; i < count; i++) {
        const uint32_t value = (words[i] & mask) + shift;
        signs |= value | (end - 1 - value);
    }
    return signs >> 31 == 0;
}

/* The first element that is not a finite number, or not an index below `limit`; else `count`. */
static uint32_t first_bad_element(const SgColumn *column, const void *values, uint32_t count,
                                  uint32_t limit)
{
    uint32_t i = 0;
    if (column->type == SG_FLOAT64) {
        while (i < count && isfinite(((const double *)values)[i])) {
            i++;
        }
        return i;
    }
    /* Without its sign, a finite float is below the bits of infinity. Adding 1 brings a signed
     * index's -1 into range. */
    const bool is_float = column->type == SG_FLOAT32;
    const uint32_t mask = is_float ? INT32_MAX : UINT32_MAX, shift = column->type == SG_INT32;
    const uint32_t end = is_float ? 0x7f800000 : limit + shift;
    if (all_below(values, count, mask, shift, end)) {
        return count;
    }
    while (all_below((const uint32_t *)values + i, 1, mask, shift, end)) {
        i++;
    }
    return i;
}

static uint32_t rows_in_event(const Table *table, uint32_t event)
{
    return table_event_rows(table, ROWS, product_is_condition(table->product) ? 0 : event);
}

SgStatus table_check_event(const Table *table, uint32_t event, FindTable *find_target,
                           const void *context, SgError *error)
{
    const Product *product = table->product;
    const char *rows_of = product->schema.rows_of;
    const Table *model = rows_of ? find_target(context, rows_of) : NULL;
    if (model && table_event_rows(table, ROWS, event) != rows_in_event(model, event)) {
        return error_set(error, SG_FAILED,
                         "'%s' has %u rows, but needs one for each of the %u of '%s'",
                         product->label, table_event_rows(table, ROWS, event),
                         rows_in_event(model, event), rows_of);
    }
    for (uint32_t c = 0; c < product->schema.n_columns; c++) {
        const SgColumn *column = &product->columns[c];
        const Table *target = column->refers_to ? find_target(context, column->refers_to) : NULL;
        if (!target && column->type != SG_FLOAT32 && column->type != SG_FLOAT64) {
            continue;
        }
        const uint32_t limit = target ? rows_in_event(target, event) : 0;
        const uint32_t count = table_event_rows(table, product->arrays[c].extent, event);
        const uint32_t bad =
            first_bad_element(column, table_event_array(table, c, event), count, limit);
        if (bad < count) {
            error_set(error, SG_FAILED, "element %u of %s/%s ", bad, product->label, column->name);
            return target ? error_append(error, "points beyond the %u rows of '%s'", limit,
                                         column->refers_to)
                          : error_append(error, "is not a finite number");
        }
    }
    return schema_check_event(table, event, find_target, context, error);
}

SgStatus table_check_list(const Table *table, uint32_t event, SgError *error)
{
    const Product *product = table->product;
    if (product->n_extents == 1) {
        return SG_OK;
    }
    const uint32_t *counts = table_event_array(table, product->count_column, event);
    const uint32_t *first_item = table_event_array(table, product->n_arrays - 1, event);
    uint64_t sum = 0;
    for (uint32_t row = 0; row < table_event_rows(table, ROWS, event); sum += counts[row++]) {
        if (first_item[row] != sum) {
            return error_set(error, SG_FAILED,
                             "%s/first_item[%u] is %u, but %" PRIu64 " items come before it",
                             product->label, row, first_item[row], sum);
        }
    }
    const uint32_t n_items = table_event_rows(table, ITEMS, event);
    return sum == n_items
               ? SG_OK
               : error_set(error, SG_FAILED,
                           "the list of '%s' has %u items, but its counts add up to %" PRIu64,
                           product->label, n_items, sum);
}
