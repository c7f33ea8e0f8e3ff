#include "gpu_audit.h"

bool audit_allocate(Table *table, Extent extent, uint32_t capacity, GArray *guards)
{
    if (!table_allocate(table, extent, (uint64_t)capacity + GUARD_ROWS, false)) {
        return false;
    }
    table->capacity[extent] = capacity;
    const Product *product = table->product;
    for (uint32_t a = 0; a < product->n_arrays; a++) {
        const size_t row_size = product->arrays[a].element_size;
        if (product->arrays[a].extent == extent) {
            const Guard guard = {(const char *)table->arrays[a] + capacity * row_size,
                                 GUARD_ROWS * row_size, product->label,
                                 a < product->schema.n_columns ? product->columns[a].name
                                                               : "first_item"};
            g_array_append_val(guards, guard);
        }
    }
    return true;
}

SgStatus audit_guards(const GArray *guards, const Arena *arena, SgError *error)
{
    for (guint i = 0; i < guards->len; i++) {
        const Guard *guard = &g_array_index(guards, Guard, i);
        g_autofree uint8_t *bytes = g_malloc(guard->size);
        stream_download(arena->stream, bytes, guard->memory, guard->size);
        if (stream_wait(arena->stream, error)) {
            return error->status;
        }
        size_t intact = 0;
        while (intact < guard->size && bytes[intact] == arena->budget->poison_byte) {
            intact++;
        }
        if (intact < guard->size) {
            g_autofree char *array = guard->label
                                         ? g_strjoin("/", guard->label, guard->column, NULL)
                                         : g_strdup("a scratch array");
            return error_set(error, SG_FAILED, "a kernel wrote beyond the capacity of %s", array);
        }
    }
    return SG_OK;
}
