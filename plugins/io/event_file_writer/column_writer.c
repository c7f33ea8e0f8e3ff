#include "plugins/io/event_file_writer/column_writer.h"

#include "plugins/io/lib/event_format.h"
#include "plugins/io/lib/fletcher32.h"

/* Generous bounds: for a dataset's header and attributes, or undoing changes to them; and for a
 * chunk's entry in its index. */
#define DATASET_OVERHEAD_BYTES (16 << 10)
#define CHUNK_OVERHEAD_BYTES 256

#define MIN_CHUNK_BYTES (16 << 10)

/* For a column that has `size` bytes at its first checkpoint, and will go on growing. */
static size_t roomy_chunk_bytes(uint64_t size)
{
    size_t bytes = MIN_CHUNK_BYTES;
    while (bytes < CHUNK_BYTES && bytes < 16 * size) {
        bytes *= 2;
    }
    return bytes;
}

static bool create_dataset(ColumnWriter *self, size_t chunk_bytes)
{
    const size_t row_bytes = entry_bytes(self->column->type);
    self->chunk_bytes = MAX(chunk_bytes, row_bytes);
    self->dataset =
        hdf5_create_dataset(self->group, self->column->name, hdf5_native_type(self->column->type),
                            self->chunk_bytes / row_bytes, true);
    return event_format_write_column(self->dataset, self->column, self->position);
}

/* The buffer grows with the column, since a file may have thousands of short ones. */
static bool reserve_buffer(ColumnWriter *self, size_t bytes)
{
    if (bytes > self->capacity) {
        const size_t capacity = CLAMP(2 * self->capacity, bytes, CHUNK_BYTES);
        char *buffer = hdf5_try_realloc(self->buffer, capacity + sizeof(uint32_t));
        if (!buffer) {
            return false;
        }
        self->buffer = buffer;
        self->capacity = capacity;
    }
    return true;
}

bool column_writer_reopen(ColumnWriter *self)
{
    const size_t row_bytes = entry_bytes(self->column->type);
    self->dataset = H5Dopen2(self->group, self->column->name, H5P_DEFAULT);
    g_auto(Hdf5Id) properties = H5Dget_create_plist(self->dataset);
    g_auto(Hdf5Id) space = H5Dget_space(self->dataset);
    const hssize_t length = H5Sget_simple_extent_npoints(space);
    hsize_t chunk_rows = 0;
    if (length < 0 || H5Pget_chunk(properties, 1, &chunk_rows) != 1 || chunk_rows == 0 ||
        chunk_rows > CHUNK_BYTES / row_bytes ||
        hdf5_column_type(self->dataset) != self->column->type) {
        return false;
    }
    const uint64_t rest = (uint64_t)length % chunk_rows;
    self->chunk_bytes = chunk_rows * row_bytes;
    self->n_stored = (uint64_t)length - rest;
    self->n_buffered = rest * row_bytes;
    if (!reserve_buffer(self, self->chunk_bytes)) {
        self->n_buffered = 0;
        return false;
    }
    return rest == 0 || hdf5_read_rows(self->dataset, hdf5_native_type(self->column->type),
                                       self->buffer, self->n_stored, rest);
}

/* The chunk goes to the file as it is, so its checksum is added here. */
static bool store_buffer(ColumnWriter *self, size_t new_chunk_bytes)
{
    if (!self->dataset && !create_dataset(self, new_chunk_bytes)) {
        return false;
    }
    if (self->n_buffered == 0) {
        return true;
    }
    if (!reserve_buffer(self, self->chunk_bytes)) {
        return false;
    }
    memset(self->buffer + self->n_buffered, 0, self->chunk_bytes - self->n_buffered);
    const uint32_t checksum = fletcher32(self->buffer, self->chunk_bytes);
    memcpy(self->buffer + self->chunk_bytes, &checksum, sizeof checksum);
    const hsize_t first = self->n_stored;
    self->n_stored += self->n_buffered / entry_bytes(self->column->type);
    self->n_buffered = 0;
    return H5Dset_extent(self->dataset, &(hsize_t){self->n_stored}) >= 0 &&
           H5Dwrite_chunk(self->dataset, H5P_DEFAULT, 0, &first,
                          self->chunk_bytes + sizeof checksum, self->buffer) >= 0;
}

bool column_writer_append(ColumnWriter *self, const void *values, size_t count)
{
    const size_t chunk_bytes = self->dataset ? self->chunk_bytes : CHUNK_BYTES;
    const size_t size = count * entry_bytes(self->column->type);
    for (size_t done = 0, part = 0; done < size; done += part) {
        part = MIN(size - done, chunk_bytes - self->n_buffered);
        if (!reserve_buffer(self, self->n_buffered + part)) {
            return false;
        }
        memcpy(self->buffer + self->n_buffered, (const char *)values + done, part);
        self->n_buffered += part;
        if (self->n_buffered == chunk_bytes && !store_buffer(self, chunk_bytes)) {
            return false;
        }
    }
    return true;
}

uint64_t column_writer_demand(const ColumnWriter *self, uint64_t count)
{
    const uint64_t size = self->n_buffered + count * entry_bytes(self->column->type);
    if (!self->dataset && size < CHUNK_BYTES) {
        return roomy_chunk_bytes(size) + DATASET_OVERHEAD_BYTES;
    }
    const uint64_t chunk_bytes = self->dataset ? self->chunk_bytes : CHUNK_BYTES;
    return (size / chunk_bytes + 1) * (chunk_bytes + CHUNK_OVERHEAD_BYTES) + DATASET_OVERHEAD_BYTES;
}

bool column_writer_close(ColumnWriter *self, bool is_final)
{
    const bool is_stored =
        store_buffer(self, is_final ? self->n_buffered : roomy_chunk_bytes(self->n_buffered));
    g_clear_pointer(&self->buffer, g_free);
    self->capacity = 0;
    return hdf5_close(&self->dataset) && is_stored;
}
