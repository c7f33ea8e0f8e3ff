#include "cli/lib/difference.h"

#include "cli/lib/stored.h"

#include <math.h>
#include <string.h>

static char *format_value(SgType type, const void *at)
{
    switch (type) {
    case SG_FLOAT32:
        return g_strdup_printf("%.9g", (double)*(const float *)at);
    case SG_FLOAT64:
        return g_strdup_printf("%.17g", *(const double *)at);
    case SG_INT8:
        return g_strdup_printf("%d", *(const int8_t *)at);
    case SG_INT16:
        return g_strdup_printf("%d", *(const int16_t *)at);
    case SG_INT32:
        return g_strdup_printf("%d", *(const int32_t *)at);
    case SG_INT64:
        return g_strdup_printf("%" PRId64, *(const int64_t *)at);
    default: {
        uint64_t value = 0;
        memcpy(&value, at, sg_type_size(type));
        return g_strdup_printf("%" PRIu64, GUINT64_FROM_LE(value));
    }
    }
}

static double real_at(SgType type, const char *values, size_t row)
{
    return type == SG_FLOAT32 ? (double)((const float *)values)[row]
                              : ((const double *)values)[row];
}

/* Returns `count` if no row differs. */
static size_t first_differing_row(SgType type, const char *ours, const char *theirs, size_t count,
                                  double tolerance)
{
    const size_t size = sg_type_size(type);
    const bool is_exact = tolerance == 0 || type < SG_FLOAT32;
    double largest = 0;
    for (size_t row = 0; !is_exact && row < count; row++) {
        largest = MAX(largest, fabs(real_at(type, theirs, row)));
    }
    size_t row = 0;
    while (row < count && (is_exact ? memcmp(ours + row * size, theirs + row * size, size) == 0
                                    : fabs(real_at(type, ours, row) - real_at(type, theirs, row)) <=
                                          tolerance * largest)) {
        row++;
    }
    return row;
}

char *first_difference(const SgProduct *a, uint32_t event_of_a, const SgProduct *b,
                       uint32_t event_of_b)
{
    return first_large_difference(a, event_of_a, b, event_of_b, 0);
}

char *first_large_difference(const SgProduct *a, uint32_t event_of_a, const SgProduct *b,
                             uint32_t event_of_b, double tolerance)
{
    for (uint32_t c = 0; c < a->schema->n_columns; c++) {
        const SgColumn *column = sg_schema_column(a->schema, c);
        const size_t size = sg_type_size(column->type);
        uint32_t count, other_count;
        const char *ours = event_column(a, c, event_of_a, &count);
        const char *theirs = event_column(b, (uint32_t)sg_schema_find(b->schema, column->name),
                                          event_of_b, &other_count);
        if (count != other_count) {
            return g_strdup_printf("%s/%s has %u elements against %u", a->label, column->name,
                                   count, other_count);
        }
        const size_t row = memcmp(ours, theirs, count * size) == 0
                               ? count
                               : first_differing_row(column->type, ours, theirs, count, tolerance);
        if (row == count) {
            continue;
        }
        g_autofree char *first = format_value(column->type, ours + row * size);
        g_autofree char *second = format_value(column->type, theirs + row * size);
        return g_strdup_printf("%s/%s[%zu] is %s against %s", a->label, column->name, row, first,
                               second);
    }
    return NULL;
}
