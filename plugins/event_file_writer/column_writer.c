#include "plugins/event_file_writer/column_writer.h"

#include "plugins/common/event_format.h"

/* Generous bounds: for a dataset's header and attributes, and for a chunk's entry in its index. */
#define DATASET_OVERHEAD_BYTES (16 << 10)
#define CHUNK_OVERHEAD_BYTES 256

static bool store(ColumnWriter *self, const void *values, size_t size)
{
    const hid_t type = hdf5_native_type(self->column->type);
    const size_t count = size / sg_type_size(self->column->type);
    if (!self->dataset) {
        self->dataset = hdf5_create_dataset(self->group, self->column->name, type, MAX(count, 1),
                                            self->checksums);
        if (!event_format_write_column(self->dataset, self->column, self->position)) {
            return false;
        }
    }
    const uint64_t first = self->n_stored;
    self->n_stored += count;
    return count == 0 || hdf5_append_rows(self->dataset, type, values, first, count);
}

static bool store_buffer(ColumnWriter *self)
{
    const size_t size = self->n_buffered;
    self->n_buffered = 0;
    return store(self, self->buffer, size);
}

bool column_writer_append(ColumnWriter *self, const void *values, size_t count)
{
    if (!self->buffer) {
        self->buffer = g_malloc(CHUNK_BYTES);
    }
    const size_t size = count * sg_type_size(self->column->type);
    for (size_t done = 0; done < size;) {
        const char *const next = (const char *)values + done;
        const size_t part = MIN(size - done, CHUNK_BYTES - self->n_buffered);
        done += part;
        if (part < CHUNK_BYTES) {
            memcpy(self->buffer + self->n_buffered, next, part);
            self->n_buffered += part;
        } else if (!store(self, next, part)) {
            return false;
        }
        if (self->n_buffered == CHUNK_BYTES && !store_buffer(self)) {
            return false;
        }
    }
    return true;
}

uint64_t column_writer_demand(const ColumnWriter *self, uint64_t count)
{
    const uint64_t size = self->n_buffered + count * sg_type_size(self->column->type);
    if (!self->dataset && size < CHUNK_BYTES) {
        return size + DATASET_OVERHEAD_BYTES;
    }
    return (size / CHUNK_BYTES + 1) * (CHUNK_BYTES + CHUNK_OVERHEAD_BYTES) + DATASET_OVERHEAD_BYTES;
}

bool column_writer_close(ColumnWriter *self)
{
    const bool is_stored = store_buffer(self);
    g_clear_pointer(&self->buffer, g_free);
    return hdf5_close(&self->dataset) && is_stored;
}
