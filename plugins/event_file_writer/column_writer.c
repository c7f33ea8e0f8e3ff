#include "plugins/event_file_writer/column_writer.h"

#include "plugins/common/event_format.h"
#include "plugins/common/fletcher32.h"

/* Generous bounds: for a dataset's header and attributes, and for a chunk's entry in its index. */
#define DATASET_OVERHEAD_BYTES (16 << 10)
#define CHUNK_OVERHEAD_BYTES 256

static bool create_dataset(ColumnWriter *self)
{
    const size_t row_bytes = sg_type_size(self->column->type);
    self->chunk_bytes = MAX(self->n_buffered, row_bytes);
    self->dataset =
        hdf5_create_dataset(self->group, self->column->name, hdf5_native_type(self->column->type),
                            self->chunk_bytes / row_bytes, true);
    return event_format_write_column(self->dataset, self->column, self->position);
}

/* The chunk goes to the file as it is, so its checksum is added here. */
static bool store_buffer(ColumnWriter *self)
{
    if (!self->dataset && !create_dataset(self)) {
        return false;
    }
    if (self->n_buffered == 0) {
        return true;
    }
    memset(self->buffer + self->n_buffered, 0, self->chunk_bytes - self->n_buffered);
    const uint32_t checksum = fletcher32(self->buffer, self->chunk_bytes);
    memcpy(self->buffer + self->chunk_bytes, &checksum, sizeof checksum);
    const hsize_t first = self->n_stored;
    self->n_stored += self->n_buffered / sg_type_size(self->column->type);
    self->n_buffered = 0;
    return H5Dset_extent(self->dataset, &(hsize_t){self->n_stored}) >= 0 &&
           H5Dwrite_chunk(self->dataset, H5P_DEFAULT, 0, &first,
                          self->chunk_bytes + sizeof checksum, self->buffer) >= 0;
}

bool column_writer_append(ColumnWriter *self, const void *values, size_t count)
{
    if (!self->buffer) {
        self->buffer = g_malloc(CHUNK_BYTES + sizeof(uint32_t));
    }
    const size_t size = count * sg_type_size(self->column->type);
    for (size_t done = 0, part = 0; done < size; done += part) {
        part = MIN(size - done, CHUNK_BYTES - self->n_buffered);
        memcpy(self->buffer + self->n_buffered, (const char *)values + done, part);
        self->n_buffered += part;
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
