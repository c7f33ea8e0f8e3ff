#include "table_check.h"

#include <math.h>

/* The first element that is not a finite number, or not an index below `limit`; else `count`. */
static uint32_t first_bad_element(const SgColumn *column, const void *values, uint32_t count,
                                  uint32_t limit)
{
    uint32_t i = 0;
    if (column->type == SG_FLOAT32) {
        while (i < count && isfinite(((const float *)values)[i])) {
            i++;
        }
    } else if (column->type == SG_FLOAT64) {
        while (i < count && isfinite(((const double *)values)[i])) {
            i++;
        }
    } else {
        /* Adding 1 brings a signed index's -1 into range. */
        const uint32_t shift = column->type == SG_INT32;
        while (i < count && ((const uint32_t *)values)[i] + shift < limit + shift) {
            i++;
        }
    }
    return i;
}

SgStatus table_check_event(const Table *table, uint32_t event,
                           const Table *(*find_target)(const void *context, const char *label),
                           const void *context, SgError *error)
{
    const Product *product = table->product;
    for (uint32_t c = 0; c < product->schema.n_columns; c++) {
        const SgColumn *column = &product->columns[c];
        const Table *target = column->refers_to ? find_target(context, column->refers_to) : NULL;
        if (!target && column->type != SG_FLOAT32 && column->type != SG_FLOAT64) {
            continue;
        }
        const uint32_t limit =
            !target
                ? 0
                : table_event_rows(target, ROWS, product_is_condition(target->product) ? 0 : event);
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
    return SG_OK;
}
