#include "cli/lib/difference.h"

#include "cli/lib/stored.h"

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

char *first_difference(const SgProduct *a, uint32_t event_of_a, const SgProduct *b,
                       uint32_t event_of_b)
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
        if (memcmp(ours, theirs, count * size) == 0) {
            continue;
        }
        size_t row = 0;
        while (memcmp(ours + row * size, theirs + row * size, size) == 0) {
            row++;
        }
        g_autofree char *first = format_value(column->type, ours + row * size);
        g_autofree char *second = format_value(column->type, theirs + row * size);
        return g_strdup_printf("%s/%s[%zu] is %s against %s", a->label, column->name, row, first,
                               second);
    }
    return NULL;
}
